"""A table as read: its observations, what its source declares, and its columns by name."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints
from lect.core.errors import LectError, listed, quoted, unknown
from lect.core.messages import note
from lect.io.columns.cells import as_text, as_texts, stacked
from lect.io.columns.missing import labels_with_nulls
from lect.io.columns.numbers import LARGEST_WEIGHT, numbers
from lect.io.options import PLAIN, Conventions


class DefaultName(str):
    """A column's name that the user didn't give, such as the one a model was trained with."""


def name_key(name: object) -> str:
    """A column name without its case, spacing or underscores."""
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("_", " ").split())


def name_keys(header_cell: object) -> set[str]:
    """Every key that finds this column: MTurk's `Input.text` also answers to `text`."""
    key = name_key(header_cell)
    return {key, key.removeprefix("input.").removeprefix("answer.")}


@dataclass(frozen=True)
class Variable:
    """What a source declares about one column."""

    wording: str = ""
    """The question, or the variable label. The column answers to it."""
    aliases: tuple[str, ...] = ()
    role: str | None = None
    level: str | None = None
    """The measurement level: nominal, ordinal or scale."""
    categories: tuple[str, ...] = ()
    """In the source's order, which ranks them only at the ordinal level."""
    missing: tuple[str, ...] = ()
    """Spellings that stand for a missing value."""
    literal: bool = False
    """Whether a cell such as NA means what it says."""
    multilabel: bool = False
    """Whether a cell may hold several labels."""
    codes: Mapping[str, Any] = field(default_factory=dict)
    """Each category's code in a statistics package."""
    value_labels: Mapping[Any, str] = field(default_factory=dict)
    missing_ranges: tuple[tuple[Any, Any], ...] = ()
    display: str | int | None = None
    """A workbook's number format."""
    print_format: str | None = None
    """SPSS's, such as F8.2."""
    stored_as: str | None = None
    """What the source holds where the column is text: 'json', 'number' or 'date'."""

    def is_missing(self, code: Any) -> bool:
        """Whether a statistics package declares this code missing."""
        ranges = (r for r in self.missing_ranges if isinstance(r[0], str) == isinstance(code, str))
        return any(low <= code <= high for low, high in ranges)


_UNDECLARED = Variable()


@dataclass(frozen=True)
class SheetRange:
    """Where a table's cells are on a sheet. Rows count from 1, and columns from 0."""

    name: str
    header_row: int
    rows: Ints
    columns: Mapping[str, int]
    width: int


@dataclass(frozen=True)
class Origin:
    """What an output needs to give the source back whole, row for row."""

    lines: Ints | None = None
    """Each observation's line in a text file, or row in a sheet."""
    aside: pl.DataFrame | None = None
    aside_lines: Ints | None = None
    """The rows that are no observations, such as totals, and their lines."""
    json: pl.DataFrame | None = None
    """The JSON of the columns that are nested or of mixed types."""
    missing_codes: pl.DataFrame | None = None
    """As text, the code of each cell that a statistics package marks as missing."""
    extensions: pl.DataFrame | None = None
    """The Parquet columns that are shown as text, in their own types."""
    workbook: bytes | None = None
    sheets: tuple[SheetRange, ...] = ()


@dataclass(frozen=True)
class Table:
    """The observations of a source. A text file's cells are text; others keep their types."""

    frame: pl.DataFrame
    source: str = "the data"
    details: Mapping[str, Any] = field(default_factory=dict)
    """How the source was read, for `lect inspect`."""
    variables: Mapping[str, Variable] = field(default_factory=dict)
    text_column: str | None = None
    """The column of texts, where the format has one."""
    conventions: Conventions = PLAIN
    origin: Origin | None = None
    codebook: Any = None
    """A coding round's."""

    def __len__(self) -> int:
        return self.frame.height

    def variable(self, column: str) -> Variable:
        return self.variables.get(column, _UNDECLARED)

    def match(self, name: str) -> str | None:
        """The column called `name`, whatever its case and spacing, or None."""
        columns = self.frame.columns
        if name in columns:
            return str(name)
        key = name_key(name)
        found = [column for column in columns if name_key(column) == key]
        found = found or [column for column in columns if key in name_keys(column)]
        found = found or [
            column
            for column, declared in self.variables.items()
            if key
            and key in map(name_key, (declared.wording, *declared.aliases))
            and column in columns
        ]
        if len(found) > 1:
            raise LectError(
                f"{quoted(name)} could mean {listed(found)} in {self.source}. Name one exactly."
            )
        return found[0] if found else None

    def match_first(self, names: Iterable[str]) -> str | None:
        """The column of the first of these names that has one."""
        return next(filter(None, map(self.match, names)), None)

    def find(self, name: str) -> str:
        """Like `match`, but a missing column is an error that suggests the nearest."""
        found = self.match(name)
        if found is None:
            raise unknown("column", name, self.frame.columns, self.source)
        return found

    def column(self, name: str) -> pl.Series:
        """A column, with null for what the source declares missing."""
        cells = self.frame.get_column(str(name), default=None)
        cells = self.frame[self.find(name)] if cells is None else cells
        missing = self.variable(cells.name).missing
        if not missing or cells.dtype != pl.String:
            return cells
        return cells.replace(list(missing), None)

    def find_text(self, name: str) -> str:
        """Like `find`, but a format's own texts serve where the user named no other column."""
        is_default = isinstance(name, DefaultName) or name_key(name) == "text"
        return self.match(name) or (self.text_column if is_default else None) or self.find(name)

    def texts(self, name: str) -> list[str]:
        """A column of texts; a blank cell is an empty text."""
        return as_texts(self.column(self.find_text(name)))

    def numbers(self, name: str) -> Floats:
        """A column of weights or scores, NaN where a value is missing."""
        return numbers(self.column(name), self.conventions, largest=LARGEST_WEIGHT)

    def labels(
        self, name: str, missing: Collection[str] = (), known: Collection[str] = ()
    ) -> pl.Series:
        """A column of labels, null where a row has none. A doubtful NA is an error.

        `missing` are the labels that mean none, and `known` ones are never doubted.
        """
        cells = self._decoded(name)
        if cells.dtype == pl.List:
            cells = cells.cast(pl.List(pl.String)).list.sort().list.join("|").replace("", None)
        keep = (*self.conventions.keep, *known)
        return labels_with_nulls(cells, missing, keep, self.variable(cells.name).literal)

    def label_lists(self, name: str, missing: Collection[str] = ()) -> pl.Series:
        """A column whose cells may each hold several labels. An empty list stays one."""
        cells = self._decoded(name)
        return cells if cells.dtype == pl.List else self.labels(name, missing)

    def _decoded(self, name: str) -> pl.Series:
        cells = self.column(name)
        if self.variable(cells.name).stored_as == "json":
            with suppress(pl.exceptions.PolarsError):
                return cells.str.json_decode(pl.List(pl.String))
        return cells

    def check_apart(self, text: str, label: str) -> None:
        if self.match(text) == self.find(label):
            raise LectError("The texts and labels are the same column. Name two different ones.")

    def with_frame(self, frame: pl.DataFrame) -> Self:
        """Other rows or columns, under the same declarations."""
        return replace(self, frame=frame, origin=None)

    def detached(self) -> Self:
        """This table as a model for the format of an output whose rows are not its own."""
        return self.with_frame(self.frame)

    def adding(self, added: pl.DataFrame) -> pl.DataFrame:
        """The input's cells, untouched, with these columns after them."""
        names = unique_names([*self.frame.columns, *added.columns])[self.frame.width :]
        renamed = {old: new for old, new in zip(added.columns, names, strict=True) if old != new}
        if renamed:
            note(
                f"{self.source} already has {listed(renamed)}, so the new values are in "
                f"{listed(renamed.values())}."
            )
        return self.frame.hstack(added.rename(renamed))

    @property
    def lines(self) -> Ints:
        """Each observation's line in a text file or sheet; else its position, from 1."""
        known = None if self.origin is None else self.origin.lines
        return np.arange(1, len(self) + 1) if known is None else known

    def setting_aside(self, rows: pl.Series) -> "Table":
        """The table without these rows, which stay in its outputs."""
        if not rows.any():
            return self
        origin, chosen = self.origin or Origin(), rows.to_numpy()
        aside, lines = self.frame.filter(rows), self.lines[chosen]
        if origin.aside is not None and origin.aside_lines is not None:
            aside, lines = stacked([origin.aside, aside]), np.append(origin.aside_lines, lines)
        if origin.missing_codes is not None:
            origin = replace(origin, missing_codes=origin.missing_codes.filter(~rows))
        origin = replace(origin, lines=self.lines[~chosen], aside=aside, aside_lines=lines)
        return replace(self, frame=self.frame.filter(~rows), origin=origin)

    def with_rows_set_aside(self, frame: pl.DataFrame, blank: bool = False) -> pl.DataFrame:
        """A frame with a row per observation, and the other rows back in their places."""
        if self.origin is None or self.origin.aside is None or self.origin.aside_lines is None:
            return frame
        aside = self.origin.aside
        shared = [name for name in aside.columns if name in frame.columns and not blank]
        others = frame.clear(aside.height).with_columns(aside.select(shared).get_columns())
        order = np.argsort(np.append(self.lines, self.origin.aside_lines), kind="stable")
        return stacked([frame, others])[order]


def concatenate(parts: Sequence[Table]) -> Table:
    """Consecutive batches of one source as one table."""
    if len(parts) == 1:
        return parts[0]
    cells = pl.concat([part.frame for part in parts], rechunk=False).get_columns()
    # On a large table, joining a column at a time is quicker than all at once.
    for position, column in enumerate(cells):
        cells[position] = column.rechunk()
    origins = [part.origin for part in parts if part.origin is not None]
    joined: dict[str, Any] = {}
    for name in ("lines", "aside", "aside_lines", "json", "missing_codes", "extensions"):
        if pieces := [piece for o in origins if (piece := getattr(o, name)) is not None]:
            joined[name] = np.concatenate(pieces) if "lines" in name else stacked(pieces)
    return replace(parts[-1], frame=pl.DataFrame(cells), origin=Origin(**joined))


def unique_names(header: Iterable[str | None]) -> list[str]:
    """Column names with blanks filled in and repeats numbered."""
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, cell in enumerate(header, 1):
        name = base = (cell or "").strip() or f"column_{position}"
        while name in names:
            repeats[base] = repeats.get(base, 1) + 1
            name = f"{base}_{repeats[base]}"
        names[name] = None
    return list(names)


def is_unnamed(column: str) -> bool:
    """Whether `unique_names` made this name up."""
    return column.startswith("column_") and column[7:].isdecimal()


def unchanged(new: pl.Series, old: pl.Series) -> pl.Series:
    """For each cell, whether an output has what its source had."""
    if new.dtype != old.dtype:
        new, old = as_text(new), as_text(old)
    return new.eq_missing(old)
