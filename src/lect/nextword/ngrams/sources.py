"""The lines of whatever a caller names as text: files, folders, a table's column or strings."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from typing import Any

from lect.core.errors import LectError, listed, quoted
from lect.io import ReadOptions, Table, as_table, read_batches
from lect.io.paths import existing, extension, open_text
from lect.io.roles import usual_column
from lect.io.table import DefaultName
from lect.io.tables.documents import text_files
from lect.io.tables.read import TABLE_EXTENSIONS, is_folder_of_texts, is_plain_text

_BATCH_CHARS = 1 << 20
_LONGEST_LINE = 10_000
_PIECE = re.compile(rf".{{1,{_LONGEST_LINE}}}(?:\s|$)|.{{{_LONGEST_LINE}}}", re.DOTALL)


def read_lines(
    texts: Any, column: str | None = None, options: ReadOptions | None = None
) -> Iterator[list[str]]:
    """Lines that aren't blank, about a megabyte at a time. Very long ones are cut at a space."""
    batch, size = [], 0
    for text in _texts(texts, _for_each(texts, column), options or ReadOptions()):
        lines = text.splitlines()
        if len(text) > _LONGEST_LINE and max(map(len, lines)) > _LONGEST_LINE:
            lines = [piece for line in lines for piece in _pieces(line)]
        # Lines are added in runs, since a loop over each would hold up the other threads.
        step = max(1, len(lines) * _BATCH_CHARS // (8 * len(text) + 1))
        for start in range(0, len(lines), step):
            run = list(filter(None, map(str.strip, lines[start : start + step])))
            batch += run
            size += sum(map(len, run))
            if size >= _BATCH_CHARS:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def _pieces(line: str) -> list[str]:
    return [line] if len(line) <= _LONGEST_LINE else _PIECE.findall(line)


@dataclass(frozen=True)
class Source:
    """The arguments of `read_lines`, to read now or on another machine."""

    texts: Any
    column: str | None = None
    options: ReadOptions | None = None

    def batches(self) -> Iterator[list[str]]:
        return read_lines(self.texts, self.column, self.options)

    def files(self) -> "list[Source]":
        """A source for each file, if there is nothing but files and folders."""
        paths = self.texts if isinstance(self.texts, list | tuple) else [self.texts]
        named = isinstance(self.texts, str) and _is_file(self.texts)
        if not named and not all(isinstance(path, os.PathLike) for path in paths):
            return []
        return [
            Source(file.absolute(), _for_each(paths, self.column), self.options)
            for path in map(existing, paths)
            for file in (text_files(path) if is_folder_of_texts(path) else [path])
        ]


def _for_each(sources: Any, column: str | None) -> str | None:
    """Where tables stand beside text files, a column's name is meant for the tables."""
    paths = sources if isinstance(sources, list | tuple) else ()
    has_table = any(isinstance(p, os.PathLike) and extension(p) in TABLE_EXTENSIONS for p in paths)
    return DefaultName(column) if column and has_table else column


def check_not_names(texts: Any) -> None:
    """Refuse a list of files' names, which would otherwise be learned as if they were the text."""
    if isinstance(texts, list | tuple) and texts:
        names = (
            isinstance(text, str) and extension(text[:4096]) and _is_file(text) for text in texts
        )
        if all(names):
            raise LectError(
                f"{quoted(texts[0])} names a file, but strings in a list are texts. "
                "To read files, pass each as a pathlib.Path."
            )


def _texts(source: Any, column: str | None, options: ReadOptions) -> Iterator[str]:
    if isinstance(source, str) and len(source.split(maxsplit=1)) > 1 and not _is_file(source):
        raise LectError(
            f"There is no file {quoted(source)}. If that is the text itself, put it in a list."
        )
    if isinstance(source, str | os.PathLike):
        yield from _read(existing(source), column, options)
    elif isinstance(source, Table | dict) or hasattr(source, "columns"):
        yield from _column(as_table(source), column)
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        # Strings in a collection are always texts, so that no user's text can name a file to read.
        for item in source:
            if isinstance(item, str):
                yield item
            elif isinstance(item, os.PathLike):
                yield from _texts(item, column, options)
            elif isinstance(item, Iterable):
                raise LectError(f"Each text must be a string, not {type(item).__name__}.")
            elif isinstance(item, Number) and item == item:
                yield str(item)
    else:
        raise LectError(
            f"Expected texts, paths or a table, but got a {type(source).__name__}. "
            "Pass a list of strings, or of pathlib.Path."
        )


def _is_file(name: str) -> bool:
    return os.path.exists(name)  # noqa: PTH110 (pathlib raises on a name as long as a text)


def _read(path: Path, column: str | None, options: ReadOptions) -> Iterator[str]:
    if is_folder_of_texts(path):
        for file in text_files(path):
            yield from _read(file, column, options)
    elif column is None and is_plain_text(path, options):
        with open_text(path, options.encoding) as stream:
            while block := stream.read(_BATCH_CHARS):
                yield block + stream.readline(_BATCH_CHARS)
    else:
        for table in read_batches(path, [column or "text"], options):
            yield from _column(table, column)


def _column(table: Table, column: str | None) -> list[str]:
    only = table.frame.columns[0] if table.frame.width == 1 else None
    name = column or usual_column(table, "text") or only
    if name is None:
        raise LectError(
            f"Which column of {table.source} holds the text? Name one of "
            f"{listed(table.frame.columns)} with <<text>>."
        )
    return table.texts(name)
