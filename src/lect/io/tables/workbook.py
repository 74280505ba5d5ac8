"""Excel and OpenDocument workbooks, with each cell's value and type."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import python_calamine as calamine

from lect.core.cleanup import pausing_collection
from lect.core.errors import LectError, listed, quoted, unknown
from lect.core.messages import note
from lect.io.columns.cells import as_text, is_whole, stacked
from lect.io.exports.base import Header
from lect.io.office import Spreadsheet
from lect.io.options import Conventions, ReadOptions
from lect.io.paths import extension
from lect.io.roles import UNCALCULATED
from lect.io.table import Origin, SheetRange, Table, is_unnamed, name_key, unique_names
from lect.io.tables.rows.grid import RowSorter
from lect.io.tables.rows.header import SAMPLE_ROWS, filled, find_header, named_header

MAX_UNPACKED_BYTES = 4 << 30
MAX_CELLS = 100_000_000  # calamine's own limit
ALL_SHEETS = "all"
_LINES_A_SHEET = 1 << 21
_TYPES = {
    frozenset(kinds): dtype
    for kinds, dtype in (
        ((), pl.String),
        ((str,), pl.String),
        ((bool,), pl.Boolean),
        ((float,), pl.Float64),
        ((int,), pl.Float64),
        ((int, float), pl.Float64),
        ((date,), pl.Date),
        ((datetime,), pl.Datetime("us")),
        ((time,), pl.Time),
        ((timedelta,), pl.Duration("us")),
    )
}


@dataclass(frozen=True)
class _Sheet:
    name: str
    rows: list[list[Any]]
    merged: Sequence[Any]

    def head(self, start: int = 0) -> list[list[str | None]]:
        return [list(map(_spelled, row)) for row in self.rows[start : start + SAMPLE_ROWS]]


def read_workbook(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    if unpacked_bytes(path) > MAX_UNPACKED_BYTES:
        raise LectError(f"{path} unpacks to over 4 GB. Save it as CSV or Parquet.")
    content = path.read_bytes()
    package = Spreadsheet(content) if is_xlsx(content) else None
    with pausing_collection():
        sheets = _choose(_load(content, path, options.sheet), path, columns, options)
        tables = [_read_sheet(sheet, package, path, columns, options) for sheet in sheets]
        del sheets
    table = tables[0] if len(tables) == 1 else _together(tables)
    assert table.origin is not None
    yield replace(table, origin=replace(table.origin, workbook=content))


def is_xlsx(content: bytes) -> bool:
    if not zipfile.is_zipfile(stream := BytesIO(content)):
        return False
    return any(name.endswith("workbook.xml") for name in zipfile.ZipFile(stream).namelist())


def unpacked_bytes(path: Path) -> int:
    """The size of a zipped file's contents; 0 for any other file."""
    if not zipfile.is_zipfile(path):
        return 0
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(part.file_size for part in archive.infolist())
    except zipfile.BadZipFile as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> LectError:
    return LectError(
        f"{path} is damaged, protected by a password or not a workbook. Save it again."
    )


def _too_many_cells(path: Path) -> LectError:
    return LectError(
        f"A sheet of {path} spans over {MAX_CELLS:,} cells, the limit. Delete any stray cells far "
        "from the table, name another <<sheet>>, or save it as CSV."
    )


def sheet_rows(sheet: Any) -> list[list[Any]]:
    """A calamine sheet's cells from A1, None where empty."""
    return list(sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True))


def _load(content: bytes, path: Path, wanted: str | None) -> list[_Sheet]:
    """The sheet that was asked for, or else the visible ones."""
    # Finding the merged cells of an .xlsx file takes long, so that waits until it is needed.
    has_merges = extension(path) != ".ods" and not is_xlsx(content)
    try:
        book = calamine.load_workbook(BytesIO(content))
        known = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [s.name for s in known if wanted and name_key(s.name) == name_key(wanted)]
        if not names and wanted is not None and name_key(wanted) != ALL_SHEETS:
            raise unknown("sheet", wanted, [sheet.name for sheet in known], str(path))
        sheets = []
        for name in names or [s.name for s in known if s.visible == s.visible.Visible]:
            sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            if sheet.total_height * sheet.total_width > MAX_CELLS:
                raise _too_many_cells(path)
            if rows := sheet_rows(sheet):
                sheets.append(_Sheet(name, rows, sheet.merged_cell_ranges if has_merges else ()))
    except calamine.CalamineError as error:
        raise (_too_many_cells if "Cell limit" in str(error) else _damaged)(path) from error
    if not sheets:
        raise LectError(f"{path} is empty. Export or save it again.")
    return sheets


def _choose(
    sheets: list[_Sheet], path: Path, columns: Collection[str], options: ReadOptions
) -> list[_Sheet]:
    """The sheet with most of the wanted columns, or else the largest; and any with its columns."""
    if len(sheets) == 1:
        return sheets
    heads = {sheet.name: sheet.head() for sheet in sheets}
    found = {name: named_header(head, columns)[0] for name, head in heads.items()}
    best = max(sheets, key=lambda s: (found[s.name], len(s.rows) * len(s.rows[0])))
    if found[best.name]:
        alike = [sheet for sheet in sheets if found[sheet.name] == found[best.name]]
    else:
        names = _header(best, path, (), options)[1].names
        names = [name for name in names if not is_unnamed(name)]
        scores = {name: named_header(head, names)[0] for name, head in heads.items()}
        alike = [s for s in sheets if s is best or scores[s.name] > max(1, 0.8 * len(names))]
    if options.sheet is None and len(alike) > 1:
        raise LectError(
            f"The sheets {listed([sheet.name for sheet in alike])} of {path} each have the "
            f"columns to read. Name one with <<sheet>>, or give <<sheet={ALL_SHEETS}>> to read "
            "them as one table."
        )
    if len(alike) < len(sheets):
        note(
            f"{path} has the sheets {listed(heads)}. Read {listed([s.name for s in alike])}; "
            "<<sheet>> picks another."
        )
    return alike


def _header(
    sheet: _Sheet, path: Path, columns: Collection[str], options: ReadOptions
) -> tuple[int, Header]:
    if options.header_row == 0:
        return 0, Header(unique_names([None] * len(sheet.rows[0])), rows=0)
    start = (options.header_row or 1) - 1
    if not 0 <= start < len(sheet.rows):
        raise LectError(f"{path} has no row {options.header_row}. Correct <<header_row>>.")
    if options.header_row is None:
        start = next((at for at, row in enumerate(sheet.rows) if any(row)), 0)
    position, header = find_header(sheet.head(start), columns, bool(options.header_row), path)
    return start + position, header


def _read_sheet(
    sheet: _Sheet,
    package: Spreadsheet | None,
    path: Path,
    wanted: Collection[str],
    options: ReadOptions,
) -> Table:
    position, header = _header(sheet, path, wanted, options)
    if not header.rows and options.header_row is None:
        note(
            f"{path} starts with data, so its columns are numbered. <<header_row>> overrides that."
        )
    first, rows = position + header.rows, sheet.rows
    has_blanks = package and None in chain.from_iterable(rows[first:])
    merged = package.merged_ranges(sheet.name) if package and has_blanks else sheet.merged
    for (top, left), (bottom, _) in merged:
        # A cell that is merged downwards stands for each of its rows.
        for row in rows[top + 1 : bottom + 1] if first <= top < len(rows) else ():
            row[left : left + 1] = rows[top][left : left + 1]
    for line, column, code in package.padded_cells(sheet.name) if package else ():
        if first < line <= len(rows) and column < len(rows[0]):
            rows[line - 1][column] = _padded(rows[line - 1][column], code)
    flat, width = list(chain.from_iterable(rows[first:])), len(rows[0])
    grid = [flat[at::width] for at in range(width)]
    places = {
        name: at
        for at, name in enumerate(header.names)
        if not is_unnamed(name) or grid[at].count(None) < len(grid[at])
    }
    types = {name: _types(grid[at]) for name, at in places.items()}
    frame = pl.DataFrame([_column(name, grid[at], types[name]) for name, at in places.items()])
    details = {"format": "workbook", "sheet": sheet.name}
    origin = Origin(np.arange(first, len(rows)) + 1)
    whole = Table(frame, str(path), details, conventions=Conventions.of(options), origin=origin)
    titles = [at + 1 for at, row in enumerate(rows[:position]) if filled(list(map(_spelled, row)))]
    sorter = RowSorter(
        replace(header, names=list(places)), titles, position + 1, options.footer_rows
    )
    [table] = sorter.observations(lambda: iter([whole]))
    places = {name: at for name, at in places.items() if name in table.frame.columns}
    formats = package.column_formats(sheet.name, first + 1) if package else {}
    columns, variables = [], dict(table.variables)
    for name, at in places.items():
        cells, stored_as = grid[at], None
        if frame[name].dtype == pl.String and (kinds := types[name]) - {str}:
            # A total's label is no reason for the numbers above it to be text.
            columns.append(
                _column(name, [cells[line - first - 1] for line in table.lines.tolist()])
            )
            stored_as = "date" if kinds & {date, datetime} else "number"
        variables[name] = replace(
            table.variable(name), display=formats.get(at), stored_as=stored_as
        )
    cells_left = package.uncalculated_cells(sheet.name) if package and has_blanks else []
    lines = set(table.lines.tolist()) if cells_left else set()
    uncalculated = {column for line, column in cells_left if line in lines}
    for name in (name for name, at in places.items() if at in uncalculated):
        if name in map(table.match, wanted):
            raise LectError(
                f"Column {quoted(name)} of {path} has formulas that were never calculated. Open "
                "the file in a spreadsheet and save it."
            )
        variables[name] = replace(variables[name], role=UNCALCULATED)
    assert table.origin is not None
    where = SheetRange(
        sheet.name, (position + 1) * bool(header.rows), table.lines, places, len(grid)
    )
    origin = replace(table.origin, sheets=(where,))
    return replace(
        table, frame=table.frame.with_columns(columns), variables=variables, origin=origin
    )


class _Padded(str):
    """A number as a format with leading zeros shows it."""


def _padded(value: Any, code: str) -> Any:
    if type(value) not in (int, float) or value < 0 or value % 1:
        return value
    digits = f"{int(value):0{code.count('0')}}"
    if "-" not in code or len(digits) > code.count("0"):
        return _Padded(digits)
    each = iter(digits)
    return _Padded(re.sub("0", lambda _: next(each), code.replace("\\", "")))


def _types(cells: Sequence[Any]) -> frozenset[type]:
    return frozenset(map(type, cells)) - {type(None)}


def _column(name: str, cells: Sequence[Any], kinds: frozenset[type] | None = None) -> pl.Series:
    """Cells in their common type, or as text if they have none."""
    kinds = kinds or _types(cells)
    if str in kinds and len(kinds) > 1 and "" in cells:
        return _column(name, [None if cell == "" else cell for cell in cells])
    if kinds == {date, datetime}:
        whole = (datetime.combine(c, time()) if type(c) is date else c for c in cells)
        return _column(name, list(whole))
    if kinds not in _TYPES:
        return pl.Series(name, list(map(_spelled, cells)), pl.String)
    column = pl.Series(name, cells, _TYPES[kinds], strict=False)
    if column.dtype == pl.Float64 and is_whole(column):
        return column.cast(pl.Int64)
    return column.replace("", None) if kinds == {str} and (column == "").any() else column


def _spelled(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return str(cell) if cell else None
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, timedelta):
        return str(as_text(pl.Series([cell]))[0])
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _together(tables: list[Table]) -> Table:
    """Sheets one below another, with the column `sheet`. Names match whatever their case."""
    spellings: dict[str, str] = {}
    for name in (name for table in tables for name in table.frame.columns):
        spellings.setdefault(name_key(name), name)
    label = unique_names([*spellings.values(), "sheet"])[-1]
    frames, lines, aside, aside_lines, ranges = [], [], [], [], []
    for number, table in enumerate(tables):
        assert table.origin is not None
        names = [spellings[name_key(name)] for name in table.frame.columns]
        renamed = dict(zip(table.frame.columns, unique_names(names), strict=True))
        [where], sheet = table.origin.sheets, pl.lit(table.details["sheet"]).alias(label)
        frames.append(table.frame.rename(renamed).with_columns(sheet))
        lines.append(table.lines + number * _LINES_A_SHEET)
        if table.origin.aside is not None and table.origin.aside_lines is not None:
            aside.append(table.origin.aside.rename(renamed, strict=False).with_columns(sheet))
            aside_lines.append(table.origin.aside_lines + number * _LINES_A_SHEET)
        ranges.append(replace(where, columns={renamed[n]: at for n, at in where.columns.items()}))
    origin = Origin(np.concatenate(lines), sheets=tuple(ranges))
    if aside:
        origin = replace(origin, aside=stacked(aside), aside_lines=np.concatenate(aside_lines))
    details = {"format": "workbook", "sheet": ", ".join(where.name for where in ranges)}
    frame = stacked(frames)
    frame = frame.drop(label).hstack([frame[label]])
    return replace(tables[0], frame=frame, details=details, origin=origin)
