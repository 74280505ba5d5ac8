"""How a delimited file is laid out, from its first lines: separator, quoting and header."""

import csv
import io
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from lect.core.errors import LectError, listed, quoted
from lect.io.exports.base import Header
from lect.io.options import ReadOptions
from lect.io.paths import extension
from lect.io.table import Variable, name_key, unique_names
from lect.io.tables.formulas import unguarded
from lect.io.tables.rows.header import SAMPLE_ROWS, filled, find_header, named_header, usual_width

MAX_COLUMNS = 100_000
NO_SEPARATOR = "\x1f"
_SEPARATORS = (",", "\t", ";", "|")
_STRAY_QUOTE = re.compile(r'(?:^|\t)"(?!(?:[^"\t\r\n]|"")*"(?:[\t\r\n]|$))', re.MULTILINE)
_QUOTED_NAMES = re.compile(r'"[^"]*"(?:[,;\t ]"[^"]*")*\s*')
_SPACED_NAMES = re.compile(r'"[^"]*"(?: "[^"]*")+\s*')
_ESCAPED_INSIDE = re.compile(r'\\"(?:[^",;|\t\r\n]|"[,;|\t\r\n])')
_ESCAPED_QUOTE = re.compile(r'(?<!\\)\\"')


@dataclass(frozen=True)
class DelimitedLayout:
    sep: str
    header: Header
    header_line: int = 1
    data_line: int = 2
    """Where the header and the rows below it start, from 1."""
    titles: tuple[int, ...] = ()
    padded: bool = False
    """Each separator has a space after it."""
    quoting: Any = csv.QUOTE_MINIMAL
    backslashes: bool = False
    """A quote inside a cell is written \\", as by R and MySQL."""

    aligned: bool = False
    """Runs of spaces separate the cells."""

    def reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(
            lines,
            delimiter=self.sep,
            skipinitialspace=self.padded,
            quoting=self.quoting,
            strict=True,
        )

    def standard(self, text: str) -> str:
        """A block of the file with single separators, and quotes escaped in the usual way."""
        if self.aligned:
            return re.sub(r"(?m)^ | (?=\r?$)", "", re.sub(r"[ \t]+", " ", text))
        return _ESCAPED_QUOTE.sub('""', text) if self.backslashes else text


def split_lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def is_table(head: str, columns: Collection[str], options: ReadOptions) -> bool:
    """Whether a .txt file is a table, as spreadsheets and R export it, and not a text per line."""
    if options.sep or options.header_row:
        return True
    lines = split_lines(head)
    if lines and name_key(lines[0].strip().strip('"')) in map(name_key, columns):
        return True
    for sep in _separators(lines):
        rows = _first_rows(lines, sep)[0]
        found, position = named_header(rows, columns)
        width, steadiness = usual_width(rows[position:])
        if found and width > 1 and len(rows[position]) > 1 and steadiness > 0.8:
            return True
        # Without a name to go by, only what prose never does: as many tabs on every line.
        width, steadiness = usual_width(rows[sep == " " : -1 if len(rows) > 2 else None])
        if sep in "\t " and len(rows) > 1 and width > 1 and steadiness == 1:
            return True
    return False


def _separators(lines: list[str]) -> tuple[str, ...]:
    return (" ",) if lines and _SPACED_NAMES.fullmatch(lines[0]) else _SEPARATORS


def _first_rows(lines: list[str], sep: str) -> tuple[list[list[str]], list[int]]:
    """The first rows under a separator, leniently, and the line on which each starts."""
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=sep != " ")
    rows, starts = [], [1]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        starts.append(reader.line_num + 1)
    return rows, starts


def check_width(columns: int, path: Path) -> None:
    if columns > MAX_COLUMNS:
        raise LectError(f"{path} has over {MAX_COLUMNS:,} columns, the limit. Keep fewer.")


def find_layout(
    head: str, path: Path, columns: Collection[str], options: ReadOptions
) -> DelimitedLayout:
    if not head.strip():
        raise LectError(f"{path} is empty. Export or save it again.")
    declared = re.match(r'"?sep=(.)"?[\r\n]', head, re.IGNORECASE)
    given = options.sep or (declared and declared[1])
    given = {"tab": "\t", "\\t": "\t"}.get(given or "", given)
    if given and (len(given) != 1 or given in '"\r\n'):
        raise LectError(f"<<sep>> takes one character or 'tab', not {quoted(given)}.")
    lines = split_lines(head)
    skipped = max((options.header_row or 1) - 1, 1 if declared else 0)
    if skipped >= len(lines) or (options.header_row or 0) < 0:
        raise LectError(f"{path} has no line {options.header_row}. Correct <<header_row>>.")
    titles = [n for n, line in enumerate(lines[:skipped], 1) if line.strip() and not declared]
    lines = lines[skipped:]
    sep = given or _find_separator(lines, path, columns, options)
    layout = DelimitedLayout(sep, Header([]))
    if sep in (NO_SEPARATOR, " ") and _is_aligned(lines):
        layout = DelimitedLayout(sep := " ", Header([]), aligned=True)
        lines = list(map(layout.standard, lines))
    if _ESCAPED_INSIDE.search(head) and _failing_line(layout, lines) is not None:
        escaped = replace(layout, backslashes=True)
        standard = list(map(escaped.standard, lines))
        if _failing_line(escaped, standard) is None:
            layout, lines = escaped, standard
    rows, starts = _first_rows(lines, sep)
    if options.header_row == 0:
        position, header = 0, Header(unique_names([None] * len(next(filter(None, rows)))), rows=0)
    else:
        position, header = find_header(rows, columns, options.header_row is not None, path)
    check_width(len(header.names), path)
    titles += [
        skipped + start for row, start in zip(rows[:position], starts, strict=False) if filled(row)
    ]
    header_text, first = lines[starts[position] - 1], starts[position + header.rows] - 1
    header = _fitted(header, header_text, rows[position + header.rows :], lines[first:], sep)
    if not options.verbatim and any(name.startswith("'") for name in header.names):
        names = unguarded(pl.Series(header.names).to_frame()).to_series()
        header = replace(header, names=unique_names(names))
    # Tab-separated exports often don't quote, so a text may simply start with a quotation mark.
    whole = lines[first:] if head.endswith("\n") or len(lines) < SAMPLE_ROWS else lines[first:-1]
    body = list(filter(str.strip, whole)) if sep == "\t" else []
    is_unquoted = body and {line.count("\t") for line in body} == {len(header.names) - 1}
    return replace(
        layout,
        header=header,
        header_line=skipped + starts[position],
        data_line=skipped + first + 1,
        titles=tuple(titles),
        padded=sep != " " and 0 < header_text.count(sep) == header_text.count(sep + " "),
        quoting=csv.QUOTE_NONE
        if is_unquoted and not layout.backslashes and _STRAY_QUOTE.search(head)
        else csv.QUOTE_MINIMAL,
    )


def _find_separator(
    lines: list[str], path: Path, columns: Collection[str], options: ReadOptions
) -> str:
    usual = "\t" if extension(path) in (".tsv", ".tab", ".txt") else ","
    start = "".join(lines[:SAMPLE_ROWS])
    ranked = []
    present = [sep for sep in _separators(lines) if sep in start]
    # One column's name may hold any of them.
    for sep in present + ([NO_SEPARATOR] if bool(columns) or not present else []):
        rows = _first_rows(lines, sep)[0]
        named, position = named_header(rows if options.header_row is None else rows[:1], columns)
        width, steadiness = usual_width(rows)
        first = next(filter(filled, rows[position:]), [])
        if named or options.header_row is not None:
            width = len(first)
        elif len(first) > 1 and width == 1:
            width, steadiness = len(first), 1 - steadiness
        elif len(first) == 1 and _is_lone_name(first[0], rows):
            width = 1
        rank = (named, width > 1, round(steadiness, 1))
        ranked.append((rank, width, sep == usual, sep))
    rank, width, _, sep = max(ranked)
    rivals = [entry[3] for entry in ranked if entry[:2] == (rank, width)]
    if width > 1 and len(rivals) > 1 and not rank[0]:
        raise LectError(
            f"The cells of {path} could be split by {listed(rivals)}. Say with <<sep>>."
        )
    return sep if width > 1 else NO_SEPARATOR


def _is_aligned(lines: list[str]) -> bool:
    """Whether the lines are as many figures each, padded with spaces."""
    rows = [line.split() for line in lines[:SAMPLE_ROWS][:-1] if line.strip()]
    if len(rows) < 3 or len(rows[0]) < 3 or len(set(map(len, rows))) > 1:
        return False
    figures = sum(bool(re.fullmatch(r"[-+]?\d*\.?\d+", cell)) for row in rows for cell in row)
    return 2 * figures > len(rows) * len(rows[0]) and not any('"' in line for line in lines[:9])


def _is_lone_name(name: str, rows: list[list[str]]) -> bool:
    """Whether a first line heads one column, whose cells happen to hold the separator."""
    below = list(filter(filled, rows))[1:]
    is_decimal = all(len(row) <= 2 and all(map(str.isdecimal, row[1:])) for row in below)
    is_ragged = usual_width([row for row in below if len(row) > 1])[1] < 0.7
    return is_decimal or (len(name.split()) < 3 and is_ragged)


def _failing_line(layout: DelimitedLayout, lines: list[str]) -> int | None:
    """The first line with a misplaced quote. The end of the lines may cut a cell short."""
    reader = layout.reader(lines)
    try:
        for _ in reader:
            pass
    except csv.Error as error:
        if "end of data" not in str(error) or len(lines) < SAMPLE_ROWS:
            return int(reader.line_num)
    return None


def _fitted(header: Header, text: str, rows: list[list[str]], lines: list[str], sep: str) -> Header:
    """Allow for what programs do to every row: R's row names and NA, and a last separator."""
    names, rows = header.names, list(filter(filled, rows[: SAMPLE_ROWS - 2 - header.rows]))
    is_quoted = bool(_QUOTED_NAMES.fullmatch(text))
    if len(rows) > 1 and {len(row) for row in rows} == {len(names) + 1}:
        firsts = [row[0] for row in rows]
        is_counted = firsts == list(map(str, range(1, len(rows) + 1)))
        if not any(row[-1] for row in rows):
            names = unique_names([*names, None])
        elif len(set(firsts)) == len(rows) and (is_counted or is_quoted or sep == "\t"):
            names = unique_names([*names, "row_name"])
            names = [names[-1], *names[:-1]]
    optional = header.optional or (text.rstrip("\r\n").endswith(sep) and header.rows == 1)
    header = replace(header, names=names, optional=int(optional))
    if not is_quoted or header.variables:
        return header
    return replace(header, variables=_declared_by_quotes(names, lines, sep))


def _declared_by_quotes(names: list[str], lines: list[str], sep: str) -> dict[str, Variable]:
    """R puts quotes around every text, so a bare NA is missing and "NA" is a word."""
    marked = (line.replace('"NA"', '"\x1eNA"') for line in lines if "NA" in line)
    rows = [row for row in csv.reader(islice(marked, 500), delimiter=sep) if len(row) == len(names)]
    columns = [set(column) for column in zip(*rows, strict=True)]
    if not any("NA" in column for column in columns):
        return {}
    return {
        name: Variable(literal=True) if "\x1eNA" in column else Variable(missing=("NA",))
        for name, column in zip(names, columns, strict=True)
        if not {"NA", "\x1eNA"} <= column
    }
