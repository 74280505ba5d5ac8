"""Finding the header among a file's first rows, and tidying the rows below it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lect.errors import LectError, quoted
from lect.io.numbers import file_decimal_mark, looks_numeric, numbers
from lect.io.table import Table, name_key, name_keys, unique_names
from lect.messages import muted, note

HEADER_SEARCH_ROWS = 50
Row = Sequence[str | None]
_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
_MEAN = re.compile(r"(mean|average|mittelwert):?", re.IGNORECASE)
_SOURCE_LINE = re.compile(r"(source|notes?|table|exported)\b[^:]{0,12}: ", re.IGNORECASE)
_REMARK = re.compile(r"\*|[^\W\d][\w ]{0,20}: ")


def filled(row: Row) -> int:
    return len(list(filter(str.strip, filter(None, row))))


def named_header(rows: Sequence[Row], columns: Collection[str]) -> tuple[int, int]:
    """How many of `columns` the best row names, and its position: the first of the fullest."""
    wanted = {name_key(column) for column in columns}
    best = (0, 0, 0)
    for position, row in enumerate(rows[:HEADER_SEARCH_ROWS] if wanted else ()):
        keys = {key for cell in set(row) if cell and len(cell) < 1000 for key in name_keys(cell)}
        if found := len(wanted & keys):
            best = max(best, (found, filled(row) > 1, -position))
    return best[0], -best[2]


def steady_header(rows: Sequence[Row]) -> tuple[float, int]:
    """The share of rows that have the usual width, and the first row that fills that width."""
    widths = Counter(len(row) for row in rows if filled(row))
    if not widths:
        return 0.0, 0
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
    candidates = [(i, row) for i, row in enumerate(rows) if len(row) == width and filled(row)]
    while len(candidates) > 2 and width == 2 and _SOURCE_LINE.match(candidates[0][1][0] or ""):
        del candidates[0]
    fullest = max(filled(row) for _, row in candidates)
    # A header may leave the index column unnamed; titles and group names leave more.
    needed = fullest - (fullest > 2) - (fullest - 1) // 10
    position = next(
        i
        for i, row in candidates
        if filled(row) >= fullest or (filled(row) >= needed and not (fullest < 5 and row[0]))
    )
    # A header that is one cell off from every row is a fault to report, not a title to skip.
    above = rows[position - 1] if position else ()
    if width > 1 and abs(len(above) - width) == 1 and filled(above) == len(above) > 1:
        position -= 1
    return count / widths.total(), position


def blank_rows(frame: pl.DataFrame) -> pl.Series:
    """Which rows hold nothing but spaces. Checks columns only until each row has a value."""
    blank = pl.repeat(True, frame.height, eager=True)
    for column in frame.iter_columns():
        if column.dtype == pl.String:
            blank &= ~column.str.contains(r"\S").fill_null(False)
        else:
            blank &= column.is_null()
        if not blank.any():
            break
    return blank


def without_qualtrics_rows(table: Table) -> Table:
    """Turn the wording and import-id rows under a Qualtrics header into the table's wordings."""
    first = table.frame.head(2).rows()
    if not first:
        return table
    with_ids = len(first) == 2 and str(first[1][0]).startswith('{"ImportId"')
    labels = {name_key(cell) for cell in first[0]} & {name_key(c) for c in table.frame.columns}
    if not with_ids and not {"startdate", "responseid"} <= labels:
        return table
    wordings = {
        name: cell for name, cell in zip(table.frame.columns, first[0], strict=True) if cell
    }
    return replace(
        table,
        frame=table.frame.slice(1 + with_ids),
        wordings=wordings,
        details={**table.details, "export": "Qualtrics"},
    )


def without_repeated_header(table: Table) -> Table:
    """Drop the header where it stands again, as when files were pasted together."""
    frame = table.frame
    if frame.width < 2 or not (frame.to_series() == frame.columns[0]).any():
        return table
    repeated = frame.select(pl.all_horizontal(c == c.name for c in frame)).to_series()
    if repeated.any():
        note(f"The header of {table.source} stands again further down, and was skipped there.")
    return table.with_frame(frame.filter(~repeated.fill_null(False)))


def without_footer(table: Table, is_whole: bool) -> Table:
    """Set aside last rows of totals, means or footnotes, which are no respondents or texts."""
    while len(table) > 2 and table.frame.width > 1 and _is_footer(table.frame, is_whole):
        note(f"Left out the row {quoted(table.frame[-1, 0])} below the data of {table.source}.")
        table = table.with_frame(table.frame.head(-1))
    return table


def _is_footer(frame: pl.DataFrame, is_whole: bool) -> bool:
    first, *rest = frame.row(-1)
    name = str(first).strip()
    if not filled(rest):
        # A lone remark counts only under a column of numbers: elsewhere it may be a text.
        above = frame.to_series().head(-1).drop_nulls()
        remark = _REMARK.match(name) and looks_numeric(above).sum() > 0.7 * len(above)
        return bool(remark or _TOTAL.fullmatch(name))
    if not (_TOTAL.fullmatch(name) or _MEAN.fullmatch(name)):
        return False
    # Total is also a company, so the row must add up.
    for column in frame.get_columns()[1:]:
        if column[-1] is None:
            continue
        try:
            with muted():
                *cells, last = numbers(column, file_decimal_mark(frame))
        except LectError:
            continue
        total = np.nansum(cells)
        expected = total / max(np.isfinite(cells).sum(), 1) if _MEAN.fullmatch(name) else total
        if abs(last - expected) <= 0.005 * abs(expected) or (not is_whole and last > total):
            return True
    return False


def column_names(header: Row, wanted: Collection[str], source: object) -> list[str]:
    """A header's names, made unique. A wanted column must be there only once."""
    counts = Counter(cell.strip() for cell in header if cell)
    keys = set(map(name_key, wanted))
    if twice := [name for name, count in counts.items() if count > 1 and name_key(name) in keys]:
        raise LectError(f"{source} has more than one column {quoted(twice[0])}. Rename the others.")
    return unique_names(header)
