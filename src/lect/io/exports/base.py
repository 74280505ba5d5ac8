"""What a platform's module gives back when it recognises one of its exports."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import polars as pl

from lect.io.table import Table, Variable, name_key

Row = Sequence[str | None]
Record = dict[str, Any]
_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class Header:
    """The header of a sheet or a delimited file."""

    names: list[str]
    rows: int = 1
    export: str | None = None
    variables: Mapping[str, Variable] = field(default_factory=dict)
    optional: int = 0
    """How many of the last columns a row may lack."""
    no_responses: Callable[[Table], pl.Series] | None = None
    """Which rows the platform marks as previews or spam."""
    unpack: Callable[[Table], Table] = lambda table: table


@dataclass(frozen=True)
class RecordExport:
    """A kind of JSON file."""

    name: str
    rows: Callable[[Record], Iterable[Record]] | None = None
    """The rows that one record holds, if it isn't one itself."""
    text_column: str | None = None
    variables: Mapping[str, Variable] = field(default_factory=dict)
    label_lists: tuple[str, ...] = ()
    """The columns whose lists are labels, to show with | between."""


@dataclass(frozen=True)
class LineExport:
    """A kind of plain text file, whose rows have the column `text`."""

    name: str
    columns: tuple[str, ...]
    rows: Callable[[Iterable[str]], Iterator[Row]]
    variables: Mapping[str, Variable] = field(default_factory=dict)

    def frames(self, lines: Iterable[str]) -> Iterator[pl.DataFrame]:
        rows, schema = self.rows(lines), dict.fromkeys(self.columns, pl.String)
        while batch := list(islice(rows, _BATCH_ROWS)):
            yield pl.DataFrame(batch, schema, orient="row")


def first_keys(row: Row) -> list[str]:
    """The keys of a row's first cells, where platforms put their own columns."""
    return [name_key((cell or "")[:100]) for cell in row[:30]]
