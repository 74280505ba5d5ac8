"""A column's type, and the way between its cells and the floats that stand for them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note
from lect.io.columns.cells import as_text, codes_among, fold
from lect.io.columns.dates import dates, moment, spell_dates
from lect.io.columns.numbers import (
    LARGEST,
    decimal_mark,
    may_group_by_points,
    numbers,
    spell_numbers,
)
from lect.io.options import PLAIN, Conventions

CATEGORICAL = ("category", "ordered", "boolean")
KINDS = ("number", *CATEGORICAL, "date", "latitude", "longitude")
TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}
NATIVE = {"text": pl.String, "int": pl.Int64, "float": pl.Float64, "bool": pl.Boolean}
_LIMITS = {"latitude": (-90, 90), "longitude": (-180, 360)}


def plain_numbers(cells: pl.Series) -> Floats | None:
    """The cells as floats, if each is null or a finite number as a program would write it."""
    if cells.dtype not in (pl.String, pl.Null) and not cells.dtype.is_numeric():
        return None
    numeric = (
        cells if cells.dtype in (pl.Float64, pl.Int64) else cells.cast(pl.Float64, strict=False)
    )
    values = np.array(numeric.to_numpy(), float)
    return values if np.isfinite(values).sum() == len(cells) - cells.null_count() else None


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """One of number, category, ordered, boolean, date, latitude and longitude."""
    categories: tuple[str, ...] = ()
    """In their order if they have one, else the commonest first."""
    low: float | None = None
    high: float | None = None
    """The observed range; for dates, in days since 1970."""
    decimals: int | None = None
    steps: tuple[float, ...] = ()
    """The only values that occur, if they are few."""
    mark: str | None = None
    day_first: bool | None = None
    cut: float | None = None
    """Longitudes below this are held 360 higher, so that the table's places lie together."""
    native: str = "text"
    """The type that a Python caller gave the categories."""

    @property
    def categorical(self) -> bool:
        return self.kind in CATEGORICAL

    @property
    def range(self) -> tuple[Any, Any] | None:
        """The least and greatest value, as numbers or ISO dates; None for categories."""
        if self.low is None or self.high is None:
            return None
        low, high = self.plain(np.array([self.low, self.high]))
        return low, high

    def encode(self, cells: pl.Series, conventions: Conventions = PLAIN) -> Floats:
        """Floats from cells whose NAs are null. An unseen category gets a code of its own."""
        if self.categorical:
            return self._codes(cells)
        if self.kind == "date":
            return dates(cells, self.day_first)
        conventions, (least, most) = self._conventions(conventions), self._limits
        values = None if may_group_by_points(cells, conventions) else plain_numbers(cells)
        if values is None:
            values = numbers(cells, conventions, self.observed)
        if not self._within_limits(values):
            row = int(np.argmax((values < least) | (values > most)))
            swapped = "Are latitude and longitude swapped? If not, correct that cell."
            raise LectError(
                f"Column {quoted(cells.name)} has {values[row]:g} in row {row + 1:,}, but a "
                f"{self.kind} lies between {least:g} and {most:g}. "
                + (swapped if self.kind == "latitude" else "Correct that cell.")
            )
        return self.unwrapped(values)

    @property
    def observed(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)

    def _conventions(self, given: Conventions) -> Conventions:
        """What is typed into a form is written as the training table was."""
        if given.usual_decimal is None and self.mark == ",":
            return replace(given, decimal=",")
        return given

    def as_they_stand(self, cells: pl.Series, conventions: Conventions) -> Floats | None:
        """What `encode` would give for cells that need no tidying; else None.

        Tidying takes a millisecond a column, which is most of the time for a few rows.
        """
        if self.categorical:
            if cells.dtype != pl.String:
                return None
            codes = cells.cast(self._enum, strict=False)
            known = codes.null_count() == cells.null_count()
            return codes.to_physical().cast(pl.Float64).to_numpy() if known else None
        values = None if self.kind == "date" else plain_numbers(cells)
        if values is None or not self._within_limits(values):
            return None
        doubtful = may_group_by_points(cells, self._conventions(conventions))
        return None if doubtful else self.unwrapped(values)

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.categories)

    @property
    def _limits(self) -> tuple[float, float]:
        return _LIMITS.get(self.kind, (-LARGEST, LARGEST))

    def _within_limits(self, values: Floats) -> bool:
        least, most = self._limits
        return not ((values < least) | (values > most)).any()

    def unwrapped(self, values: Floats) -> Floats:
        if self.cut is None:
            return values
        return np.asarray(values - 360 * np.floor((values - self.cut) / 360))

    def _codes(self, cells: pl.Series) -> Floats:
        names = list(self.categories)
        if self.kind == "boolean":
            by_truth = {
                TRUTH.get(key): name
                for key, name in zip(fold(pl.Series(names)), names, strict=True)
            }
            synonyms = {word: by_truth[truth] for word, truth in TRUTH.items() if truth in by_truth}
            distinct = as_text(cells).drop_nulls().unique()
            cells = as_text(cells).replace(distinct, fold(distinct).replace(synonyms))
        codes = codes_among(cells, names).astype(float)
        if (unseen := codes == -2).any():
            ordered, new = self.kind == "ordered", listed(sorted(set(cells.filter(unseen))), 3)
            note(
                f"Column {quoted(self.name)} has {new}, which training never saw. That counts as "
                f"{'a missing value' if ordered else 'unlike any donor'}."
            )
            codes[unseen] = np.nan if ordered else len(names)
        return np.where(codes == -1, np.nan, codes)

    def plausible(self, values: Floats) -> Floats:
        """Estimates as values that the column could hold: no finer than its cells."""
        if self.steps:
            steps = np.array(self.steps)
            halves = (steps[1:] + steps[:-1]) / 2 - 1e-9 * np.diff(steps)
            nearest = steps[np.searchsorted(halves, values)]
            return np.where(np.isnan(values), np.nan, nearest)
        if self.decimals is None:
            return values
        # Rounding twice keeps the last bits of a sum from deciding an exact half.
        return np.round(np.round(values * 10.0**self.decimals, 6)) / 10.0**self.decimals + 0.0

    def bounds(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """An interval less the values that the column can't hold."""
        if self.cut is None and self.low is not None:
            low, high = low.clip(self.low, self.high), high.clip(self.low, self.high)
        elif self.cut is not None:
            low, high = low.clip(self.cut), high.clip(None, self.cut + 360 - 1e-9)
        if self.decimals is None:
            return low, high
        scale = 10.0**self.decimals
        return np.ceil(low * scale - 1e-6) / scale + 0.0, np.floor(high * scale + 1e-6) / scale

    def _wrapped(self, values: Floats) -> Floats:
        if self.cut is None or self.high is None:
            return values
        west = 0 if self.high > 180 else -180
        inside = (values >= west) & (values <= west + 360)
        return np.where(inside, values, np.round((values - west) % 360 + west, 10))

    def typed(self, values: Floats) -> pl.Series:
        """Floats as numbers, dates or categories; NaN as null."""
        series = pl.Series(self.name, self._wrapped(values), nan_to_null=True)
        if self.kind == "date":
            moments = [None if day is None else moment(day) for day in series]
            stamps = pl.Series(self.name, moments, pl.Datetime("us"))
            return stamps.dt.date() if self.decimals == 0 else stamps
        if not self.categorical:
            return series
        names = pl.Series(self.name, [*self.categories, None], pl.String)
        if self.native == "bool":
            names = names == "true"
        return names.cast(NATIVE[self.native], strict=False).gather(series.cast(pl.Int64))

    def plain(self, values: Floats) -> list[Any]:
        """Floats as JSON can hold them: numbers, ISO dates and the categories' names."""
        if self.kind == "date":
            return [cell and str(cell) for cell in self.typed(values)]
        if self.categorical and self.native != "text":
            return self.typed(values).to_list()
        cells = [None if cell != cell else cell for cell in self._wrapped(values).tolist()]
        if self.categorical:
            return [None if code is None else self.categories[int(code)] for code in cells]
        if self.decimals == 0:
            return [int(cell) if cell is not None and cell % 1 == 0 else cell for cell in cells]
        return cells

    def spelled(self, values: Floats, like: pl.Series, conventions: Conventions) -> list[str]:
        """Floats without NaN as text, written as the cells of `like` are."""
        if self.categorical:
            return [self.categories[int(code)] for code in values]
        if self.kind == "date":
            return spell_dates(values, like, self.day_first)
        distinct, each = np.unique(self._wrapped(values), return_inverse=True)
        mark = decimal_mark(like, self._conventions(conventions), self.observed)
        return list(map(spell_numbers(distinct, like, mark).__getitem__, each.tolist()))
