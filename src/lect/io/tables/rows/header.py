"""Finding the header among the first rows of a sheet or a delimited file."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from lect.core.errors import LectError, listed, quoted
from lect.io.columns.missing import MISSING_SPELLINGS
from lect.io.columns.numbers import UNIT
from lect.io.exports import export_header
from lect.io.exports.base import Header, Row
from lect.io.table import Variable, name_key, name_keys, unique_names

SEARCH_ROWS = 50
SAMPLE_ROWS = 200
_SAMPLED_ROWS, _SAMPLE_COLUMNS, _ROWS_BELOW = 100, 60, 40
_FIGURE = re.compile(r"[-+−(]?[$€£]?\s?[.,]?\d[\d.,:/' T-]*(?:[eE][+-]?\d+)?\s?[%€Z]?\)?")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d(?:[-/]\d{1,4})?|\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4}")
_CAPTION = re.compile(
    r"(?:source|notes?|table|title|exported|quelle|tabelle|fuente)\b[^:]{0,12}: |#+ \w", re.I
)
_UNIT = re.compile(rf"[(\[].{{1,30}}[)\]]|{UNIT}".replace(r"\p{Sc}", "[$€£¥]"))
HEADER, DATA, DOUBTFUL = "header", "data", "doubtful"


def filled(row: Row) -> int:
    return len(list(filter(str.strip, filter(None, row))))


def named_header(rows: Sequence[Row], columns: Collection[str]) -> tuple[int, int]:
    """How many of `columns` the best row names, and its position: the first of the fullest."""
    wanted = {name_key(column) for column in columns}
    best = (0, 0, 0)
    for position, row in enumerate(rows[:SEARCH_ROWS] if wanted else ()):
        keys = {key for cell in set(row) if cell and len(cell) < 1000 for key in name_keys(cell)}
        if found := len(wanted & keys):
            best = max(best, (found, filled(row) > 1, -position))
            if best[:2] == (len(wanted), True):
                break
    return best[0], -best[2]


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if any(row))
    if not widths:
        return 0, 0.0
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
    return width, count / widths.total()


@dataclass(frozen=True)
class _Sample:
    """The first rows that aren't blank, cut to their first columns."""

    rows: list[list[str]]
    positions: list[int]
    widths: list[int]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "_Sample":
        cut = [
            [(cell or "").strip() for cell in row[:_SAMPLE_COLUMNS]] for row in rows[:_SAMPLED_ROWS]
        ]
        positions = [position for position, row in enumerate(cut) if any(row)]
        width = max(map(len, cut), default=0)
        padded = [cut[at] + [""] * (width - len(cut[at])) for at in positions]
        return cls(padded, positions, [len(rows[at]) for at in positions])

    def follows_blank(self, at: int) -> bool:
        return at > 0 and self.positions[at] > self.positions[at - 1] + 1

    def kind(self, at: int) -> str | None:
        """What a row is, going by the columns below it; None if they don't tell."""
        row = self.rows[at]
        below = [other for other in self.rows[at + 1 : at + 1 + _ROWS_BELOW] if other != row]
        words, figures, repeats = 0, [], False
        for cell, column in zip(row, zip(*below, strict=True), strict=False):
            cells = [other for other in column if other and other.lower() not in MISSING_SPELLINGS]
            if not cell or not cells or cell.lower() in MISSING_SPELLINGS:
                continue
            if 5 * sum(1 for other in cells if _FIGURE.fullmatch(other)) < 4 * len(cells):
                repeats |= 1 < cells.count(cell) < len(cells)
            elif not _FIGURE.fullmatch(cell) or (_YEAR.fullmatch(cell) and not _has_years(cells)):
                words += 1
            else:
                figures.append(cell)
        if words:
            return HEADER
        if not figures:
            return DOUBTFUL if repeats else None
        if len(figures) > 1 and all(map(str.isdecimal, figures)) and max(map(len, figures)) < 9:
            steps = {int(second) - int(first) for first, second in pairwise(figures)}
            # Columns are often just numbered.
            if steps == {1} and (len(figures) > 2 or figures[0] == "0"):
                return HEADER
            if min(steps) > 0:
                return DOUBTFUL
        return DATA if len(figures) > 1 or not figures[0].isdecimal() or repeats else DOUBTFUL

    def first_full_row(self) -> int:
        """The first row with a cell above each column that most rows fill."""
        body = self.rows[len(self.rows) // 4 :]
        uses = [sum(map(bool, column)) for column in zip(*body, strict=True)]
        usual = [at for at, count in enumerate(uses) if 2 * count > len(body)]
        used = [at for at, count in enumerate(uses) if count >= min(3, len(body))]
        for at, row in enumerate(self.rows[:SEARCH_ROWS]):
            unnamed = [column for column in usual if not row[column]]
            # An index column has no name, and in a wide table a few others may have none.
            is_full = len(unnamed) <= (unnamed[:1] == usual[:1]) + len(usual) // 10
            is_caption = len(used) > 1 and sum(map(bool, row)) == 1 and bool(row[used[0]])
            if is_full and not is_caption and 2 * sum(bool(row[c]) for c in used) >= len(used):
                return at
        return 0

    def header(self, width: int) -> int:
        at = self.first_full_row()
        while at + 2 < len(self.rows) and self._is_preamble(at, width):
            at += 1
        if at == 0 or (kind := self.kind(at)) == HEADER:
            return at
        above, count = self.rows[at - 1], sum(map(bool, self.rows[at - 1]))
        # A header with unnamed columns, or one cell short of its rows, is still the header.
        is_short = 1 < count == self.widths[at - 1] == width - 1 and not self.follows_blank(at)
        is_sparse = kind is not None and (count > 1 or not self.follows_blank(at))
        if (is_short or is_sparse) and not _CAPTION.match(above[0]):
            return at - 1
        return at

    def _is_preamble(self, at: int, width: int) -> bool:
        """Whether a row as wide as a header is a caption, with the real one further down."""
        first, *others = filter(None, self.rows[at])
        is_pair = first.endswith(":") and others and not others[0].endswith(":")
        if _CAPTION.match(first) or is_pair:
            return self.kind(at + 1) in (HEADER, None)
        for later in range(at + 1, min(at + 20, len(self.rows) - 1)):
            is_apart = self.follows_blank(later) or self.widths[at] != width == self.widths[later]
            # Several short lines, each set apart, may come before a header of the usual width.
            if is_apart and self.widths[later] <= self.widths[at] < width - 1:
                continue
            if is_apart:
                covers = sum(map(bool, self.rows[later])) >= min(len(others) + 1, width) > 1
                between = (self.kind(row) for row in range(at + 1, later))
                return covers and self.kind(later) == HEADER and DATA not in between
        return False


def _has_years(cells: Sequence[str]) -> bool:
    return any(map(_YEAR.fullmatch, cells))


def find_header(
    rows: Sequence[Row], columns: Collection[str], is_given: bool, source: object
) -> tuple[int, Header]:
    """The position of the header among the first rows, and what it says.

    If it `is_given`, it is the first row. Without one, the position is that of the first data.
    """
    sample = _Sample.of(rows)
    at = 0 if is_given or not sample.rows else sample.header(usual_width(rows)[0])
    for position in [0] if is_given else sample.positions[: at + 1]:
        if (header := export_header(rows[position:])) is not None:
            return position, header
    if is_given or not sample.rows:
        return 0, Header(column_names(rows[0], columns, source))
    found, named = named_header(rows, columns)
    if found and named in sample.positions:
        other = sample.positions.index(named)
        # A text that happens to be a column's name doesn't make its row the header.
        is_titled = other <= at + 2 or sample.follows_blank(other)
        is_plausible = is_titled and sample.kind(other) in (HEADER, None)
        if found > 1 or other <= at or (is_plausible and sample.kind(at) != HEADER):
            return _header(rows, sample, other, columns, source)
    position, kind = sample.positions[at], sample.kind(at)
    if kind == DATA:
        return position, Header(unique_names([None] * len(rows[position])), rows=0)
    if kind == DOUBTFUL:
        raise LectError(
            f"The first row of {source}, {listed(list(filter(None, sample.rows[at])), 4)}, could "
            "be column names or data. If it has the names, give its line with <<header_row>>; if "
            "there are none, give <<header_row=0>>."
        )
    return _header(rows, sample, at, columns, source)


def _header(
    rows: Sequence[Row], sample: _Sample, at: int, columns: Collection[str], source: object
) -> tuple[int, Header]:
    """The names in a row of the sample, with any row of groups above or of units below."""
    position = sample.positions[at]
    if at and not sample.follows_blank(at) and (both := _two_rows(*rows[position - 1 :][:2])):
        return position - 1, both
    names = column_names(rows[position], columns, source)
    if at + 2 >= len(sample.rows) or sample.follows_blank(at + 1):
        return position, Header(names)
    units, first = sample.rows[at + 1 : at + 3]
    spans = any(
        not name and below for name, below in zip(sample.rows[at][1:], units[1:], strict=True)
    )
    spans = spans or (not sample.rows[at][0] and all(map(_YEAR.fullmatch, sample.rows[at][1:])))
    has_figures = any(_FIGURE.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in units)
    if (
        spans
        and not has_figures
        and sample.kind(at + 1) == HEADER
        and (both := _two_rows(*rows[position:][:2]))
    ):
        return position, both
    are_units = all(_UNIT.fullmatch(cell) or cell == "-" for cell in filter(None, units))
    # Dashes alone could be a row of missing values, but that would have its other cells.
    is_partial = not all(units) and set(units) <= {"", "-"} and "-" not in first
    has_units = are_units and (is_partial or sample.kind(at + 1) == HEADER)
    return position, Header(names, 1 + has_units)


def _two_rows(upper: Row, lower: Row) -> Header | None:
    """Groups above their columns, if the lower row alone leaves columns unnamed or alike."""
    groups, names = (
        [(cell or "").strip() for cell in row]
        for row in zip(*zip_longest(upper[: len(lower)], lower), strict=True)
    )
    if not any(groups[1:]) or _CAPTION.match(groups[0]) or groups[0].endswith(":"):
        return None
    is_unnamed = any(group and not name for group, name in zip(groups, names, strict=True))
    if not is_unnamed and len(set(filter(None, names))) == filled(names):
        return None
    joined, group = [], ""
    for above, name in zip(groups, names, strict=True):
        group = above if name and above else group if name else ""
        joined.append(f"{group} - {name}" if group else name or above)
    joined = unique_names(joined)
    aliases = {full: Variable(aliases=(n,)) for full, n in zip(joined, names, strict=True) if n}
    return Header(joined, 2, variables=aliases)


def column_names(header: Row, wanted: Collection[str], source: object) -> list[str]:
    """A header's names, made unique. A wanted column must be there only once."""
    counts = Counter(cell.strip() for cell in header if cell)
    keys = set(map(name_key, wanted))
    if twice := [name for name, count in counts.items() if count > 1 and name_key(name) in keys]:
        raise LectError(f"{source} has more than one column {quoted(twice[0])}. Rename the others.")
    return unique_names(header)
