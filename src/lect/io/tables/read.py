"""One way in for every table: whole, in batches, or several files as one."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from lect.core.errors import LectError
from lect.core.messages import working
from lect.io.columns.cells import as_text
from lect.io.exports import line_export
from lect.io.exports.social import x_archive
from lect.io.options import Conventions, ReadOptions
from lect.io.paths import PathLike, existing, extension, open_text
from lect.io.storage import database
from lect.io.table import DefaultName, Table, Variable, concatenate, is_unnamed
from lect.io.tables import delimited, documents, frames, layout, r_data, records, statistical

_Reader = Callable[[Path, Collection[str], ReadOptions], Iterator[Table]]


def _read_workbook(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    from lect.io.tables.workbook import read_workbook  # its libraries would slow every start

    return read_workbook(path, columns, options)


_BINARY_READERS: dict[str, _Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _read_workbook),
    **dict.fromkeys(frames.PARQUET_EXTENSIONS, frames.read_parquet),
    **dict.fromkeys(statistical.PACKAGES, statistical.read_statistical),
    **dict.fromkeys(r_data.EXTENSIONS, r_data.read_r),
    **dict.fromkeys(documents.DOCUMENT_EXTENSIONS, documents.read_document),
}
DELIMITED_EXTENSIONS = (".csv", ".tsv", ".tab", ".psv")
TABLE_EXTENSIONS = (*_BINARY_READERS, *records.EXTENSIONS, *DELIMITED_EXTENSIONS)
_HEAD_CHARS = 1 << 16


def read_batches(
    path: PathLike, columns: Iterable[str | None] = (), options: ReadOptions | None = None
) -> Iterator[Table]:
    """Read a file or folder a megabyte or a few at a time. `columns` help to find the header."""
    source, wanted = existing(path), [column for column in columns if column]
    is_empty = True
    for table in _choose_reader(source)(source, wanted, options or ReadOptions()):
        if len(table):
            is_empty = False
            yield table
    if is_empty:
        raise LectError(f"{path} has no rows of data. Export or save it again.")


@working("Reading the table")
def read_table(
    path: PathLike, columns: Iterable[str | None] = (), options: ReadOptions | None = None
) -> Table:
    """Read a whole file or folder.

    Args:
        path: The file or folder.
        columns: Names that help to find the header and the sheet.
        options: How to read a file.

    Returns:
        A `Table`. Its `frame` has the observations, without titles, totals or empty rows.

    Example::

        lect.read_table("survey.xlsx").frame
    """
    return whole_table(list(read_batches(path, columns, options)))


def whole_table(batches: Sequence[Table]) -> Table:
    table = concatenate(batches)
    # A separator at the end of every line leaves a column with no name and no cells.
    frame = table.frame
    while frame.width > 1 and is_unnamed(last := frame.columns[-1]) and not frame[last].count():
        frame = frame.drop(last)
    return replace(table, frame=frame)


def as_table(
    data: Any, columns: Iterable[str | None] = (), options: ReadOptions | None = None
) -> Table:
    """A table from whatever a Python caller has: a path, a frame, records or an array."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data, columns, options)
    return frames.from_memory(data, options)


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
    names = [name for name in others if name]
    files = list(map(split_source, sources))
    tables = [read_table(path, [text, label, *names], options) for path, _ in files]
    # A name that one of the files has is used, so it may stand for a format's own column too.
    if any(table.match(text) for table in tables):
        text = DefaultName(text)
    if isinstance(label, DefaultName) or any(table.match(label) for table in tables):
        label = DefaultName(label)
    for position, (table, (path, given)) in enumerate(zip(tables, files, strict=True)):
        column = table.match(label)
        if given is not None:
            labels = pl.repeat(given, len(table), eager=True).alias(column or label)
            variables = {**table.variables, labels.name: Variable(literal=True)}
            table = replace(table, frame=table.frame.with_columns(labels), variables=variables)
        elif column is None and table.text_column and "label" not in table.frame.columns:
            if table.frame.width <= 2:
                raise LectError(f"The texts in {path} have no labels. Give one as {path}=LABEL.")
        elif column is None and table.text_column and isinstance(label, DefaultName):
            table = replace(table, frame=table.frame.rename({"label": label}))
        tables[position] = table
    if len(tables) == 1:
        return tables[0]
    names = [n for n in names if not isinstance(n, DefaultName) or all(t.match(n) for t in tables)]
    parts = [
        {name: as_text(table.column(name)) for name in (label, *names)}
        | {text: as_text(table.column(table.find_text(text)))}
        for table in tables
    ]
    frame = pl.concat([pl.DataFrame({str(n): cells for n, cells in p.items()}) for p in parts])
    is_literal = all(table.variable(table.find(label)).literal for table in tables)
    return Table(
        frame,
        ", ".join(table.source for table in tables),
        variables={label: Variable(literal=is_literal)},
        conventions=tables[0].conventions,
    )


def is_plain_text(path: Path, options: ReadOptions) -> bool:
    """Whether a file is running text, and no table, document or export."""
    if extension(path) in TABLE_EXTENSIONS or options.sep or database.is_database(path):
        return False
    with open_text(path, options.encoding) as stream:
        head = stream.read(_HEAD_CHARS)
    return not records.is_json(head) and line_export(head) is None


def is_folder_of_texts(path: Path) -> bool:
    return _choose_reader(path) is documents.read_folder


def _choose_reader(path: Path) -> _Reader:
    if path.is_dir():
        if x_archive.post_files(path):
            return _read_archive
        return frames.read_parquet if frames.parquet_parts(path) else documents.read_folder
    if database.is_database(path):
        return database.read_database
    return _BINARY_READERS.get(extension(path), _read_text)


def _read_archive(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    parts = [t for file in x_archive.post_files(path) for t in _read_text(file, columns, options)]
    frame = pl.concat(
        [part.frame for part in parts if len(part)] or [pl.DataFrame()], how="diagonal_relaxed"
    )
    yield replace(parts[0].with_frame(frame), source=str(path))


def _read_text(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    """A text file's format is told by its content first, as exports often have no extension."""
    with open_text(path, options.encoding, newline="") as stream:
        head = stream.read(_HEAD_CHARS)
        stream.seek(0)
        is_told = options.sep is not None
        if extension(path) in records.EXTENSIONS or (not is_told and records.is_json(head)):
            yield from records.read_json(stream, path, columns, options)
        elif not is_told and (export := line_export(head)) is not None:
            for frame in export.frames(stream):
                details = {"format": export.name}
                yield Table(
                    frame, str(path), details, export.variables, "text", Conventions.of(options)
                )
        elif extension(path) in documents.TEXT_EXTENSIONS and not layout.is_table(
            head, columns, options
        ):
            yield from documents.read_lines(stream, path, columns, options)
        else:
            yield from delimited.read_delimited(stream, path, columns, options)
