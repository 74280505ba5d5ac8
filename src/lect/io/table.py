"""A table as read, and finding its columns by name."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.errors import LectError, listed, quoted, unknown
from lect.io.cells import as_texts
from lect.io.numbers import file_decimal_mark, numbers
from lect.messages import note


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what the reader otherwise works out."""

    sep: str | None = None
    """The separator between cells, such as ';' or 'tab'."""
    encoding: str | None = None
    """The text encoding, such as utf-8 or cp1252."""
    header_row: int | None = None
    """The line that holds the column names, counting from 1; 0 if there is none."""
    sheet: str | None = None
    """The sheet of a workbook, or the data frame in an R file."""


def name_key(name: object) -> str:
    """A column name without its case, spacing or underscores."""
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("_", " ").split())


def name_keys(header_cell: object) -> set[str]:
    """Every key that finds this column: MTurk's `Input.text` also answers to `text`."""
    key = name_key(header_cell)
    return {key, key.removeprefix("input.").removeprefix("answer.")}


@dataclass(frozen=True)
class Table:
    """Cells from text files and workbooks are text; typed sources keep their types."""

    frame: pl.DataFrame
    source: str = "the data"
    details: Mapping[str, Any] = field(default_factory=dict)
    """How the source was read, for `lect inspect`."""
    value_orders: Mapping[str, list[str]] = field(default_factory=dict)
    """By column, the order of its values where the source states one."""
    wordings: Mapping[str, str] = field(default_factory=dict)
    """By column, the question's wording where the source states it."""
    text_column: str | None = None
    """The texts of a source with no header, which answer to any text column's name."""

    def __len__(self) -> int:
        return self.frame.height

    def match(self, name: str) -> str | None:
        """The column called `name`, whatever its case and spacing, or None."""
        columns = self.frame.columns
        if name in columns:
            return name
        key = name_key(name)
        found = [column for column in columns if name_key(column) == key]
        found = found or [column for column in columns if key in name_keys(column)]
        found = found or [c for c, wording in self.wordings.items() if name_key(wording) == key]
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
        return self.frame[self.find(name)]

    def find_text(self, name: str) -> str:
        """Like `find`, but the texts of a source with no header answer to any name."""
        return self.match(name) or self.text_column or self.find(name)

    def texts(self, name: str) -> list[str]:
        """A column of texts; a blank cell is an empty text."""
        return as_texts(self.frame[self.find_text(name)])

    def decimal_hint(self, cells: pl.DataFrame | None = None) -> str | None:
        """The decimal mark that the table's clear cells, or these of them, agree on."""
        frame = self.frame if cells is None else cells
        return file_decimal_mark(frame, self.details.get("separator"))

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A column of numbers, NaN for gaps. The other columns settle an unclear decimal mark."""
        return numbers(self.column(name), self.decimal_hint())

    def check_apart(self, text: str, label: str) -> None:
        if self.match(text) == self.find(label):
            raise LectError("The texts and labels are the same column. Name two different ones.")

    def with_frame(self, frame: pl.DataFrame) -> Self:
        return replace(self, frame=frame)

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
