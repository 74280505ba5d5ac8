"""CSV and its kin, read in blocks. A row that doesn't fit is an error, never dropped or cut."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import polars as pl

from lect.errors import LectError, counted, listed, quoted
from lect.io.header import (
    HEADER_SEARCH_ROWS,
    blank_rows,
    column_names,
    filled,
    named_header,
    steady_header,
)
from lect.io.paths import extension, open_text
from lect.io.table import ReadOptions, Table
from lect.parallel import imap_threads

MAX_CELL_CHARS = 100_000_000
MAX_COLUMNS = 100_000
BLOCK_CHARS = 1 << 20
_SEPARATORS = (",", "\t", ";", "|")
_NO_SEPARATOR = "\x1f"
_STRAY_QUOTE = re.compile(r'(?:^|\t)"(?!(?:[^"\t\r\n]|"")*"(?:[\t\r\n]|$))', re.MULTILINE)

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))


@dataclass(frozen=True)
class _Layout:
    sep: str
    header_line: int
    """Where the header starts, from 1; 0 if there is none."""
    names: list[str]
    padded: bool
    """Each separator has a space after it."""
    quoting: Any

    def reader(self, lines: Any) -> Any:
        return csv.reader(
            lines,
            delimiter=self.sep,
            skipinitialspace=self.padded,
            quoting=self.quoting,
            strict=True,
        )


def is_delimited(path: Path, columns: Collection[str], options: ReadOptions) -> bool:
    """Whether a .txt file is a table, as spreadsheets export them, and not a text per line."""
    if options.sep or options.header_row:
        return True
    with open_text(path, options.encoding, newline="") as stream:
        head = _lines(stream.read(1 << 16))
    if not columns:
        rows = _first_rows(head, "\t")[0][:-1]
        return len(rows) > 1 and len(rows[0]) > 1 and steady_header(rows)[0] == 1
    for sep in _SEPARATORS:
        rows = _first_rows(head, sep)[0]
        found, position = named_header(rows, columns)
        if found and len(rows[position]) > 1 and steady_header(rows[position:])[0] > 0.8:
            return True
    return False


def read_delimited(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    with open_text(path, options.encoding, newline="") as stream:
        layout = _find_layout(stream.read(BLOCK_CHARS), path, columns, options)
        stream.seek(0)
        line = 0
        if layout.header_line:
            line = sum(1 for _ in islice(stream, layout.header_line - 1))
            header = csv.reader(stream, delimiter=layout.sep, quoting=layout.quoting)
            next(header)
            line += header.line_num
        details = {
            "format": "delimited text",
            "encoding": stream.encoding.lower().removesuffix("-sig"),
            "separator": {"\t": "tab", _NO_SEPARATOR: None}.get(layout.sep, layout.sep),
            "header_row": layout.header_line,
        }
        # Each column costs time in each block, so a wider table has larger blocks.
        size = BLOCK_CHARS * min(1 + len(layout.names) // 1000, 8)
        blocks = line_blocks(stream, path, size, layout.quoting != csv.QUOTE_NONE)
        for frame in _parse(blocks, layout, path, line):
            yield Table(frame, str(path), details)


def line_blocks(
    stream: TextIO, path: Path, size: int | None = None, in_quotes: bool = False
) -> Iterator[str]:
    """A stream in blocks of whole lines. Where cells may be `in_quotes`, a block goes on for a
    while if one seems to be open."""
    while block := stream.read(size or BLOCK_CHARS):
        parts, is_open, extra = [block], in_quotes and block.count('"') % 2, 0
        while line := stream.readline(MAX_CELL_CHARS):
            if len(line) == MAX_CELL_CHARS:
                raise LectError(
                    f"{path} has a line of over {MAX_CELL_CHARS:,} characters, the limit. Split it."
                )
            parts.append(line)
            is_open, extra = is_open ^ (in_quotes and line.count('"') % 2), extra + len(line)
            if not is_open or extra > BLOCK_CHARS:
                break
        yield "".join(parts)


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _first_rows(lines: list[str], sep: str) -> tuple[list[list[str]], list[int]]:
    """The first rows under a separator, leniently, and the line on which each starts."""
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    rows, starts = [], [1]
    for row in islice(reader, 4 * HEADER_SEARCH_ROWS):
        rows.append(row)
        starts.append(reader.line_num + 1)
    return rows, starts


def _find_layout(head: str, path: Path, columns: Collection[str], options: ReadOptions) -> _Layout:
    if not head.strip():
        raise LectError(f"{path} is empty. Export or save it again.")
    declared = re.match(r'"?sep=(.)"?[\r\n]', head, re.IGNORECASE)
    given = options.sep or (declared and declared[1])
    given = {"tab": "\t", "\\t": "\t"}.get(given or "", given)
    if given and (len(given) != 1 or given in '"\r\n'):
        raise LectError(f"--sep takes one character or 'tab', not {quoted(given)}.")
    lines = _lines(head)
    skipped = max((options.header_row or 1) - 1, 1 if declared else 0)
    if skipped >= len(lines) or (options.header_row or 0) < 0:
        raise LectError(f"{path} has no line {options.header_row}. Correct --header-row.")

    ranked = []
    for sep in [given] if given else _SEPARATORS:
        rows, starts = _first_rows(lines[skipped:], sep)
        named, position = named_header(rows if options.header_row is None else rows[:1], columns)
        steadiness, steady_position = steady_header(rows)
        if not named:
            position = steady_position if options.header_row is None else 0
        header = rows[position]
        rank = (named, len(header) > 1, round(steadiness, 1))
        ranked.append((rank, sep, header, skipped + starts[position]))
    usual = "\t" if extension(path) in (".tsv", ".tab", ".txt") else ","
    ranked.sort(key=lambda entry: (entry[0], len(entry[2]), entry[1] == usual), reverse=True)
    rank, sep, header, header_line = ranked[0]
    rivals = [entry[1] for entry in ranked if entry[0] == rank and len(entry[2]) == len(header)]
    if len(header) > 1 and len(rivals) > 1 and not rank[0]:
        raise LectError(f"The cells of {path} could be split by {listed(rivals)}. Say with --sep.")
    if len(header) > MAX_COLUMNS:
        raise LectError(f"{path} has over {MAX_COLUMNS:,} columns, the limit. Keep fewer.")
    if len(header) == 1 and not given:
        sep = _NO_SEPARATOR

    header_text = lines[header_line - 1]
    body = [line for line in lines[header_line - 1 : -1] if line.strip()] if sep == "\t" else []
    # Tab-separated exports often don't quote, so a text may simply start with a quotation mark.
    literal = body and {line.count("\t") for line in body} == {len(header) - 1}
    return _Layout(
        sep=sep,
        header_line=0 if options.header_row == 0 else header_line,
        names=column_names(
            [None] * len(header) if options.header_row == 0 else header, columns, path
        ),
        padded=0 < header_text.count(sep) == header_text.count(sep + " "),
        quoting=csv.QUOTE_NONE if literal and _STRAY_QUOTE.search(head) else csv.QUOTE_MINIMAL,
    )


def _parse(blocks: Iterator[str], layout: _Layout, path: Path, line: int) -> Iterator[pl.DataFrame]:
    """The rows of blocks that come after so many lines."""
    parsed = imap_threads(lambda block: (block, _parse_regular(block, layout)), blocks, ahead=3)
    for block, regular in parsed:
        following = (block for block, _ in parsed)
        parts = [regular] if regular else _parse_by_row(block, following, layout, path, line)
        for frame, lines in parts:
            line += lines
            if frame.width > 1 and (blank := blank_rows(frame)).any():
                frame = frame.filter(~blank)
            yield frame


def _parse_regular(block: str, layout: _Layout) -> tuple[pl.DataFrame, int] | None:
    """Parse with polars, which is fast but lenient, if the block is provably well formed.

    Also gives the number of lines.
    """
    width, sep = len(layout.names), rf"\x{{{ord(layout.sep):x}}}"
    if layout.padded or not layout.sep.isascii() or block[0] == "\ufeff" or block[-1] != "\n":
        return None
    in_quotes = '"(?:[^"]|"")*"|' * (layout.quoting != csv.QUOTE_NONE)
    cell = rf'(?:{in_quotes}[^"\r\n{sep}]*)'
    if not pl.Series([block]).str.contains(rf"\A(?:{cell}(?:{sep}|\r?\n))*\z").item():
        return None
    schema, content = dict.fromkeys(layout.names, pl.String), block.encode()
    try:
        frame = pl.read_csv(content, has_header=False, separator=layout.sep, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    codes = np.frombuffer(content, np.uint8)
    separators, lines = (int(np.count_nonzero(codes == ord(mark))) for mark in (layout.sep, "\n"))
    # polars refuses a long row, so if the separators add up, none is short either.
    spare = separators - frame.height * (width - 1)
    if b'"' in content:
        cells = pl.concat(frame.get_columns())
        spare -= int(cells.str.count_matches(layout.sep, literal=True).sum())
        if width > 1 and lines > frame.height and cells.str.contains(rf"\n\d+{sep}").any():
            return None
        if (cells == "").any():
            frame = frame.select(pl.all().replace("", None))
    return None if spare or (width == 1 and blank_rows(frame).any()) else (frame, lines)


def _parse_by_row(
    block: str, following: Iterator[str], layout: _Layout, path: Path, lines_before: int
) -> Iterator[tuple[pl.DataFrame, int]]:
    """Parse blocks until one ends with a row, in batches, each with its number of lines."""
    lines = _lines(block)

    def feed() -> Iterator[str]:
        yield from lines[:]
        for block in following:
            added = _lines(block)
            lines.extend(added)
            yield from added

    while lines:
        frame, used = _parse_first_rows(feed(), lines, layout, path, lines_before)
        yield frame, used
        lines_before += used
        del lines[:used]


def _parse_first_rows(
    feed: Iterator[str], lines: list[str], layout: _Layout, path: Path, lines_before: int
) -> tuple[pl.DataFrame, int]:
    """The rows that start in `lines`, which `feed` adds to, and the number of lines they take."""
    reader, wanted = layout.reader(feed), len(lines)
    width, rows, used = len(layout.names), [], 0
    try:
        for row in reader:
            if len(row) == width:
                # A stray quote further down can close an unclosed one, swallowing numbered rows.
                if reader.line_num > used + 1 and row[0].isdecimal() and len(row[0]) < 20:
                    following = f"\n{int(row[0]) + 1}{layout.sep}"
                    if any(following in cell for cell in row):
                        raise csv.Error
                if width > 1 or filled(row) or '"' in lines[used]:
                    rows.append(row)
            elif filled(row):
                remedy = "Add the missing separators, or join a line that was broken in two."
                if len(row) > width:
                    remedy = f"Put quotes around any cell that contains {quoted(layout.sep)}."
                cells = counted(len(row), "cell")
                raise LectError(
                    f"Line {lines_before + used + 1:,} of {path} has {cells}, but the "
                    f"header has {width}: {quoted(lines[used].strip())}. {remedy}"
                )
            used = reader.line_num
            if used >= wanted:
                break
    except csv.Error as error:
        raise LectError(
            f"Line {lines_before + used + 1:,} of {path} has a quote that isn't closed at the end "
            f'of its cell: {quoted(lines[used].strip())}. Close it, and write a quote inside a cell as "".'  # noqa: E501
        ) from error
    columns = zip(*rows, strict=True) if rows else [()] * width
    frame = pl.DataFrame(
        [
            pl.Series(name, column, pl.String)
            for name, column in zip(layout.names, columns, strict=True)
        ]
    )
    return frame.select(pl.all().replace("", None)), used
