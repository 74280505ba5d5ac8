"""Cells as text, gaps and categories."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from operator import countOf
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.errors import LectError, listed, quoted
from lect.messages import note

GAP_SPELLINGS = frozenset(
    {"na", "n/a", "n.a", "<na>", "nan", "null", ".", "?", "-", "--", "—", "–"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
)


def as_series(values: Any, name: str = "") -> pl.Series:
    """One column from a list, NumPy array, pandas or polars object. NaN becomes null."""
    if isinstance(values, pl.DataFrame) and values.width == 1:
        values = values.to_series()
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        raise LectError(f"Expected a list of values, but got {quoted(values)}. Put it in a list.")
    if not isinstance(values, pl.Series):
        values = _from_python(values, name or str(getattr(values, "name", None) or ""))
    series: pl.Series = values.alias(name) if name else values
    return series.fill_nan(None) if series.dtype.is_float() else series


def _from_python(values: Any, name: str) -> pl.Series:
    if hasattr(values, "isna"):  # pandas, without needing pyarrow
        plain = isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype != object
        values = values.to_numpy() if plain else values.to_numpy(dtype=object, na_value=None)
    if isinstance(values, np.ndarray):
        if values.ndim != 1 and values.shape[1:] != (1,):
            raise LectError(f"Expected one column, but got shape {values.shape}. Pick a column.")
        if values.dtype.kind in "biuf":
            return pl.Series(name, values.reshape(-1))
        if values.dtype.kind == "M":
            return pl.Series(name, values.reshape(-1).astype("datetime64[us]"))
        values = values.reshape(-1).tolist()
    items = values if isinstance(values, list) else list(values)
    if len(kinds := set(map(type, items)) - {type(None)}) > 1 or not kinds <= {str, int, float}:
        items = [item.item() if isinstance(item, np.generic) else item for item in items]
        items = [None if isinstance(item, float) and item != item else item for item in items]
    try:
        return pl.Series(name, items, strict=False)
    except UnicodeError:
        # Half an emoji, as truncated tweets carry, is not valid in a frame.
        return pl.Series(name, [v and v.encode("utf-8", "replace").decode() for v in items])


def as_text(series: pl.Series) -> pl.Series:
    """Cells as text; a whole float loses its `.0`."""
    if series.dtype.is_nested() or series.dtype == pl.Object:
        cells = [None if value is None else str(value) for value in series.to_list()]
        return pl.Series(series.name, cells, pl.String)
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text


def as_texts(values: Any) -> list[str]:
    """Texts from any column-like value; a missing one is empty."""
    if isinstance(values, list) and countOf(map(type, values), str) == len(values):
        return values
    return as_text(as_series(values)).fill_null("").to_list()


def comma_list(values: str | Iterable[Any] | None) -> list[str] | None:
    """Names, given as a list or as one text with commas between.

    >>> comma_list("low, mid,high"), comma_list([1, 2])
    (['low', 'mid', 'high'], ['1', '2'])
    """
    if isinstance(values, str):
        return [part.strip() for part in values.split(",") if part.strip()]
    return None if values is None else as_texts(list(values))


def fold(text: pl.Series) -> pl.Series:
    """The spelling under which cells count as the same: no case, stray spaces, last stop or .0."""
    # The pattern passes over single spaces, which are most of a text's.
    spaced = text.str.normalize("NFKC").str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()
    plain = spaced.str.to_lowercase().str.replace_all("’", "'", literal=True)
    return plain.str.replace(r"^(-?\d+)[.,]0$|(\p{L})\.$", "${1}${2}")


def without_gaps(
    series: pl.Series, missing: Collection[str] = (), keep: Collection[str] = ()
) -> pl.Series:
    """Null in place of blanks, `NA` and its kin (less `keep`), and the `missing` codes."""
    if series.dtype != pl.String and not missing:
        return series
    extra, kept = (
        set(fold(pl.Series(list(map(str, c)), dtype=pl.String))) for c in (missing, keep)
    )
    text = as_text(series)
    distinct = text.drop_nulls().unique()
    folded = fold(distinct)
    spelled = sorted(distinct.filter(folded.is_in(list(GAP_SPELLINGS - kept - extra))))
    if spelled:
        note(f"Read {listed(spelled)} as a gap.")
    gaps = distinct.filter(folded.is_in(list((GAP_SPELLINGS - kept) | extra | {""})))
    return series.set(text.is_in(gaps.to_list()).fill_null(False), None) if len(gaps) else series


def without_missing(labels: Any, missing: Collection[str]) -> pl.Series:
    """Labels, blank where `missing` says so. NA is a label like any other until then."""
    series, codes = as_series(labels), [missing] if isinstance(missing, str) else missing
    return without_gaps(series, codes, keep=GAP_SPELLINGS) if codes else series


@dataclass(frozen=True)
class Categories:
    """A column as integer codes into `names`. A blank cell is -1."""

    codes: NDArray[np.int32]
    names: list[str]

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))


def categories(values: Any, what: str = "label", exact: bool = False) -> Categories:
    """Code a column, with names sorted, as numbers if all are.

    Spellings that differ in case or spacing become the commonest of them, with a note.
    `exact` only trims spaces, for ids.

    >>> categories(["No", "NA", "", "no ", "No"]).names
    ['NA', 'No']
    """
    series = as_series(values).alias("cell")
    if series.dtype.is_integer() or exact:
        if not series.dtype.is_integer():
            series = as_text(series).str.strip_chars().replace("", None)
        distinct = _by_name(series.drop_nulls().unique().to_frame("name"))["name"]
        codes = _look_up(series, distinct, pl.int_range(len(distinct), eager=True))
        return Categories(codes, as_text(distinct).to_list())
    text = as_text(series)
    cells = text.drop_nulls().value_counts()
    cells = cells.with_columns(name=pl.col("cell").str.strip_chars(), key=fold(cells["cell"]))
    cells = cells.filter(pl.col("key") != "").sort(["count", "cell"], descending=[True, False])
    groups = _by_name(cells.group_by("key").agg(pl.col("name").first(), pl.col("cell")))
    if (merged := groups.filter(pl.col("cell").list.len() > 1)).height:
        others = f" So did other spellings of {merged.height - 1:,} more." * (merged.height > 1)
        note(f"{listed(merged['cell'][0].to_list())} counted as one {what}.{others}")
    lookup = groups.with_row_index("code").explode("cell")
    return Categories(_look_up(text, lookup["cell"], lookup["code"]), groups["name"].to_list())


def _by_name(frame: pl.DataFrame) -> pl.DataFrame:
    numbers = frame["name"].cast(pl.Float64, strict=False)
    plain = numbers.has_nulls() or frame["name"].dtype.is_integer()
    return frame.sort("name") if plain else frame.sort(pl.lit(numbers), "name")


def codes_among(values: Any, names: list[str]) -> NDArray[np.int32]:
    """Code a column by known names, whatever its case and spacing: -1 blank, -2 unknown."""
    text = as_text(as_series(values))
    distinct = text.drop_nulls().unique()
    known: Mapping[str, int] = {
        **{key: code for code, key in enumerate(fold(pl.Series(names, dtype=pl.String)))},
        "": -1,
    }
    return _look_up(text, distinct, pl.Series([known.get(key, -2) for key in fold(distinct)]))


def _look_up(text: pl.Series, cells: pl.Series, codes: pl.Series) -> NDArray[np.int32]:
    if cells.is_empty():
        return np.full(len(text), -1, np.int32)
    coded = text.replace_strict(cells, codes.cast(pl.Int32), default=-1, return_dtype=pl.Int32)
    return coded.fill_null(-1).to_numpy(writable=True)
