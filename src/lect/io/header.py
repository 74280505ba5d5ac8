"""Finding the header among a file's first rows, and tidying the rows below it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from lect.io.numbers import looks_numeric
from lect.io.table import Table, name_key, name_keys
from lect.messages import note

HEADER_SEARCH_ROWS = 50
Row = Sequence[str | None]
_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell and not cell.isspace())


def named_header(rows: Sequence[Row], columns: Collection[str]) -> tuple[int, int]:
    """How many of `columns` the best row names, and its position: the first of the fullest."""
    wanted = {name_key(column) for column in columns}
    best = (0, 0, 0)
    for position, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        keys = {key for cell in row if cell and len(cell) < 1000 for key in name_keys(cell)}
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


def without_totals_row(table: Table) -> Table:
    """Set aside a last row such as `Total,,1234`, which is no respondent or text."""
    if len(table) < 3 or table.frame.width < 2:
        return table
    first, *rest = table.frame.row(-1)
    if not _TOTAL.fullmatch(str(first).strip()) or (table.frame.to_series() == first).sum() > 1:
        return table
    if not looks_numeric(pl.Series([cell for cell in rest if cell], dtype=pl.String)).all():
        return table
    note(f"The last row of {table.source} holds totals, and was left out.")
    return table.with_frame(table.frame.head(-1))
