"""Gabmap's tables: tabs, comment lines, no quoting, and a blank corner."""

from itertools import islice

import polars as pl

from lect.core.errors import LectError
from lect.io import PathLike, ReadOptions, Table
from lect.io.columns.cells import text_series
from lect.io.paths import extension, open_text
from lect.io.table import unique_names

_MOST_COMMENTS = 500


def read_gabmap(path: PathLike, options: ReadOptions | None) -> Table | None:
    """The table, or None if the file is laid out in another way."""
    options = options or ReadOptions()
    if extension(path) not in (".txt", ".tsv", ".tab") or options.header_row is not None:
        return None
    with open_text(path, options.encoding) as stream:
        lines = (line.rstrip("\r\n") for line in stream)
        head = list(islice(filter(_is_row, islice(lines, _MOST_COMMENTS)), 2))
        # X-SAMPA's " marks stress, but R quotes every name.
        if len(head) < 2 or "\t" not in head[0] or '\t"' in head[0]:
            return None
        header, first = (line.split("\t") for line in head)
        if header[0].strip() and len(header) != len(first) - 1:
            return None
        rows = [first, *(line.split("\t") for line in lines if _is_row(line))]
    names = unique_names([""] * bool(header[0].strip()) + header)
    for row in rows:
        if any(row[len(names) :]):
            raise LectError(f"In {path}, the row of {row[0]!r} has more cells than the header.")
    columns = (
        text_series(name, [(row[at].strip() or None) if at < len(row) else None for row in rows])
        for at, name in enumerate(names)
    )
    return Table(pl.DataFrame(list(columns)), str(path))


def _is_row(line: str) -> bool:
    return bool(line.strip()) and not line.startswith("#")


def transposed(table: Table) -> Table:
    """A table with a column per place, as one with a row per place."""
    names = unique_names(["place", *table.frame[:, 0].cast(pl.String)])
    cells = table.frame[:, 1:].cast(pl.String)
    frame = cells.transpose(include_header=True, header_name=names[0], column_names=names[1:])
    return Table(frame, table.source, conventions=table.conventions)
