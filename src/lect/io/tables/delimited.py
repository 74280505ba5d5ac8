"""CSV and its kin, read in blocks. A row that doesn't fit is an error, never dropped or cut."""

import csv
from collections.abc import Collection, Iterator
from dataclasses import replace
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import polars as pl

from lect.core.arrays import Ints
from lect.core.errors import LectError, counted, quoted
from lect.core.messages import note
from lect.io.options import Conventions, ReadOptions
from lect.io.paths import encoding_name, has_byte_order_mark
from lect.io.table import Origin, Table
from lect.io.tables.formulas import unguarded
from lect.io.tables.layout import NO_SEPARATOR, DelimitedLayout, find_layout, split_lines
from lect.io.tables.rows import footer
from lect.io.tables.rows.grid import RowSorter
from lect.io.tables.rows.header import SEARCH_ROWS, filled
from lect.io.tables.strict.csv_block import Rows, parse_strictly
from lect.runtime.parallel import imap_threads

MAX_CELL_CHARS = 100_000_000
BLOCK_CHARS = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))


def read_delimited(
    stream: TextIO, path: Path, columns: Collection[str], options: ReadOptions
) -> Iterator[Table]:
    heads = [stream.read(BLOCK_CHARS)]
    layout = find_layout(heads[0], path, columns, options)
    if not layout.header.rows and options.header_row is None:
        note(
            f"{path} starts with data, so its columns are numbered. <<header_row>> overrides that."
        )
    separator = None if layout.sep == NO_SEPARATOR else layout.sep
    details = {
        "format": "delimited text",
        "encoding": encoding_name(stream),
        "separator": "tab" if separator == "\t" else separator,
    }
    conventions = replace(
        Conventions.of(options),
        separator=separator,
        byte_order_mark=has_byte_order_mark(path),
        untyped=True,
    )
    grid = RowSorter(layout.header, layout.titles, layout.header_line, options.footer_rows)
    # Each column costs time in each block, so a wider table has larger blocks.
    size = BLOCK_CHARS * min(1 + len(layout.header.names) // 1000, 8)

    def batches() -> Iterator[Table]:
        start = StringIO(heads.pop() if heads else "", newline="")
        above = sum(1 for _ in islice(start, layout.data_line - 1))
        if not (rest := start.read()):  # for a second time, or past a very long header
            stream.seek(0)
            above = sum(1 for _ in islice(stream, layout.data_line - 1))
        blocks = line_blocks(stream, path, size, layout.quoting != csv.QUOTE_NONE, rest)
        parser = _Parser(layout, path, above + 1, options)
        for frame, lines in parser.parse(map(layout.standard, blocks)):
            yield Table(frame, str(path), details, conventions=conventions, origin=Origin(lines))
        grid.short_line = parser.short_line

    return grid.observations(batches)


def line_blocks(
    stream: TextIO, path: Path, size: int | None = None, in_quotes: bool = False, start: str = ""
) -> Iterator[str]:
    """A stream in blocks of whole lines. Where cells may be `in_quotes`, a block goes on for a
    while if one seems to be open. Empty lines at the end are left off. `start` has been read."""
    held = ""
    while block := start or stream.read(size or BLOCK_CHARS):
        start = ""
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
        if held:
            yield held
        held = "".join(parts)
    if held := held.rstrip("\r\n"):
        yield held + "\n"


def plain_lines(block: str) -> list[str]:
    """Split at any line end, but not at the other separators that Unicode has."""
    return (block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block).split("\n")


class _Parser:
    def __init__(
        self, layout: DelimitedLayout, path: Path, line: int, options: ReadOptions
    ) -> None:
        self.layout, self.path, self.line, self.options = layout, path, line, options
        self.short_line: int | None = None
        self._short: list[LectError] = []
        """The errors to raise unless the short lines so far prove to be the file's last."""

    def parse(self, blocks: Iterator[str]) -> Iterator[tuple[pl.DataFrame, Ints]]:
        """Batches of rows, each row with its line."""
        parsed = imap_threads(lambda block: (block, self._regular(block)), blocks, ahead=3)
        for block, regular in parsed:
            following = (block for block, _ in parsed)
            if regular and self._short:
                raise self._short[0]
            for frame, starts, lines in [regular] if regular else self._by_row(block, following):
                yield frame, starts + self.line
                self.line += lines

    def _regular(self, block: str) -> Rows | None:
        layout = self.layout
        if layout.padded or (layout.quoting == csv.QUOTE_NONE and '"' in block):
            return None
        return parse_strictly(block, layout.header.names, layout.sep, self.options.verbatim)

    def _by_row(self, block: str, following: Iterator[str]) -> Iterator[Rows]:
        """Parse blocks until one ends with a row."""
        lines = split_lines(block)

        def feed() -> Iterator[str]:
            yield from lines[:]
            for block in following:
                added = split_lines(block)
                lines.extend(added)
                yield from added

        while lines:
            frame, starts, used = self._first_rows(self.layout.reader(feed()), lines)
            yield Rows(frame if self.options.verbatim else unguarded(frame), starts, used)
            del lines[:used]

    def _first_rows(self, reader: Any, lines: list[str]) -> Rows:
        """The rows that start in `lines`, which the reader's feed adds to."""
        names, sep = self.layout.header.names, self.layout.sep
        width, wanted, rows, starts, used = len(names), len(lines), [], [], 0
        try:
            for row in reader:
                if len(row) != width:
                    row = self._misfit(row, lines, used)
                elif self._short and filled(row):
                    raise self._short[0]
                # A stray quote further down can close an unclosed one, swallowing numbered rows.
                elif reader.line_num > used + 1 and row[0].isdecimal() and len(row[0]) < 20:
                    following = f"\n{int(row[0]) + 1}{sep}"
                    if any(following in cell for cell in row):
                        raise csv.Error
                if row:
                    rows.append(row)
                    starts.append(used)
                used = reader.line_num
                if used >= wanted:
                    break
        except csv.Error as error:
            where = "at the end of its cell"
            if "field limit" in str(error):
                where = f"within {MAX_CELL_CHARS:,} characters, the limit of a cell"
            raise LectError(
                f"Line {self.line + used:,} of {self.path} has a quote that isn't closed {where}: "
                f'{quoted(lines[used].strip())}. Close it, and write a quote inside a cell as "".'
            ) from error
        columns = zip(*rows, strict=True) if rows else [()] * width
        frame = pl.DataFrame(
            [pl.Series(name, cells, pl.String) for name, cells in zip(names, columns, strict=True)]
        )
        return Rows(frame.select(pl.all().replace("", None)), np.array(starts, np.int64), used)

    def _misfit(self, row: list[str], lines: list[str], at: int) -> list[str]:
        """A row of another width than the header: filled up, or nothing for an empty line."""
        header, sep = self.layout.header, self.layout.sep
        width = len(header.names)
        if not filled(row):
            return [""] * width if width == 1 or len(row) > 1 else []
        if len(row) < width <= len(row) + header.optional:
            return row + [""] * (width - len(row))
        remedy = "Add the missing separators, or join a line that was broken in two."
        if len(row) > width:
            remedy = f"Put quotes around any cell that contains {quoted(sep)}."
        if self.line + at < self.layout.data_line + SEARCH_ROWS and len(row) > width:
            remedy += " If the table starts further down, name its <<header_row>>."
        elif len(lines) - at <= footer.MOST_ROWS:
            remedy += " If the table ends above this line, give its <<footer_rows>>."
        error = LectError(
            f"Line {self.line + at:,} of {self.path} has {counted(len(row), 'cell')}, but the "
            f"header has {width}: {quoted(lines[at].strip())}. {remedy}"
        )
        is_apart = at > 0 and not lines[at - 1].strip() and len(lines[at].split()) > 2
        is_footer = self._short or is_apart or footer.is_footnote(row) or self.options.footer_rows
        most = footer.MOST_ROWS if self.options.footer_rows is None else self.options.footer_rows
        self._short.append(error)
        if not is_footer or len(self._short) > most:
            raise self._short[0]
        self.short_line = self.short_line or self.line + at
        # The commas of a footnote separate nothing.
        cells = row if len(row) < width else [lines[at].strip()]
        return cells + [""] * (width - len(cells))
