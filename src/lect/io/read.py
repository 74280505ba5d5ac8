"""One way in for every table: whole, in batches, or several files as one."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from lect.errors import LectError
from lect.io import database, delimited, documents, frames, workbook
from lect.io.cells import as_text
from lect.io.header import without_footer, without_qualtrics_rows, without_repeated_header
from lect.io.paths import PathLike, existing, extension
from lect.io.table import ReadOptions, Table
from lect.messages import working

_Reader = Callable[[Path, list[str], ReadOptions], Iterator[Table]]
_READERS: dict[str, _Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), workbook.read_workbook),
    **dict.fromkeys((".parquet", ".pq"), frames.read_parquet),
    **dict.fromkeys((".sav", ".zsav", ".dta"), frames.read_spss_or_stata),
    **dict.fromkeys((".rds", ".rda", ".rdata"), frames.read_r),
    **dict.fromkeys((".jsonl", ".ndjson", ".json", ".js"), documents.read_json),
}
TABLE_EXTENSIONS = (*_READERS, ".csv", ".tsv", ".tab", ".psv")


def read_batches(
    path: PathLike, columns: Iterable[str | None] = (), options: ReadOptions | None = None
) -> Iterator[Table]:
    """Read a file or folder a megabyte or a few at a time. `columns` help to find the header."""
    source, options = existing(path), options or ReadOptions()
    wanted = [column for column in columns if column]
    reader = _choose_reader(source, wanted, options)
    hand_made = reader in (delimited.read_delimited, workbook.read_workbook)
    held, is_whole = None, True
    for table in reader(source, wanted, options):
        if held is None and hand_made:
            table = without_qualtrics_rows(table)
        table = without_repeated_header(table) if hand_made else table
        if not len(table):
            continue
        if held is not None:
            table, is_whole = held.with_frame(table.frame), False
            yield held
        held = table
    if held is None:
        raise LectError(f"{path} has no rows of data. Export or save it again.")
    yield without_footer(held, is_whole) if hand_made else held


@working("Reading the table")
def read_table(
    path: PathLike, columns: Iterable[str | None] = (), options: ReadOptions | None = None
) -> Table:
    """Read a whole file or folder. `columns` help to find the header."""
    batches = read_batches(path, columns, options)
    first = next(batches)
    cells = pl.concat(
        [first.frame, *(batch.frame for batch in batches)], rechunk=False
    ).get_columns()
    # On a large table, joining a column at a time is quicker than all at once.
    for position, column in enumerate(cells):
        cells[position] = column.rechunk()
    frame = pl.DataFrame(cells)
    # A separator at the end of every line leaves a column with no name and no cells.
    while re.fullmatch(r"column_\d+", last := frame.columns[-1]) and frame[last].is_null().all():
        if frame.width == 1:
            break
        frame = frame.drop(last)
    return first.with_frame(frame)


def as_table(
    data: Any, columns: Iterable[str | None] = (), options: ReadOptions | None = None
) -> Table:
    """A table from whatever a Python caller has: a path, a frame, records or an array."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data, columns, options)
    return frames.from_memory(data)


def split_source(source: PathLike) -> tuple[Path, str | None]:
    """`FILE=LABEL` as its two parts. A file whose name has `=` in it is just a file."""
    name, _, label = os.fspath(source).rpartition("=")
    return (Path(source), None) if not name or Path(source).exists() else (Path(name), label)


def read_tables(
    sources: Sequence[PathLike],
    text: str,
    label: str,
    others: Iterable[str | None] = (),
    options: ReadOptions | None = None,
) -> Table:
    """Several files as one table of texts. `FILE=LABEL` gives all of a file's rows that label."""
    if not sources:
        raise LectError("Name at least one file of texts.")
    other_names = [name for name in others if name]
    tables = []
    for path, given in map(split_source, sources):
        table = read_table(path, [text, label, *other_names], options)
        found = table.find_text(text)
        frame = table.frame.rename({found: text} if table.text_column or len(sources) > 1 else {})
        if given is not None:
            frame = frame.with_columns(pl.lit(given).alias(table.match(label) or label))
        elif table.text_column and table.match(label) is None:
            if "label" not in frame.columns:
                raise LectError(f"The texts in {path} have no labels. Give one as {path}=LABEL.")
            frame = frame.rename({"label": label})
        tables.append(table.with_frame(frame))
    if len(tables) == 1:
        return tables[0]
    aligned = [t.frame.rename({t.find(n): n for n in [label, *other_names]}) for t in tables]
    frame = pl.concat([pl.DataFrame([as_text(c) for c in f]) for f in aligned], how="diagonal")
    return replace(tables[0], frame=frame, source=", ".join(t.source for t in tables))


def _choose_reader(path: Path, columns: list[str], options: ReadOptions) -> _Reader:
    if path.is_dir():
        return documents.read_folder
    if database.is_database(path):
        return database.read_database
    if extension(path) in documents.TEXT_EXTENSIONS:
        is_table = delimited.is_delimited(path, columns, options)
        return delimited.read_delimited if is_table else documents.read_lines
    return _READERS.get(extension(path), delimited.read_delimited)
