"""Workbooks: the user's own with cells filled and columns added, or else a new one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl
import python_calamine as calamine
import xlsxwriter

from lect.core.errors import LectError, quoted
from lect.core.messages import note
from lect.io.columns.cells import as_text
from lect.io.office import is_padding
from lect.io.table import Table
from lect.io.tables.workbook import is_xlsx, sheet_rows
from lect.io.writing.cell_types import plain_numbers
from lect.io.writing.output import Output
from lect.io.writing.sheet_editor import DATE_FORMATS, WorkbookEditor

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARS = 1_048_576, 16_384, 32_767


def check_sheet_size(rows: int, columns: int) -> None:
    """`rows` are those below the header."""
    if rows >= _SHEET_ROWS or columns > _SHEET_COLUMNS:
        raise LectError(
            f"The table is too large for a workbook, whose sheets hold {_SHEET_ROWS - 1:,} rows "
            f"and {_SHEET_COLUMNS:,} columns. Write .csv or .parquet."
        )


def write_workbook(outputs: Iterator[Output], path: Path) -> None:
    # Writing is slow, so a table that won't fit is found first.
    held, rows = [], 0
    for output in outputs:
        held.append(output)
        rows += output.frame.height
        if output.origin.workbook is None:
            check_sheet_size(rows, output.frame.width)
    # Through memory, so that a full disk is Python's own error, with its cause.
    if len(held) == 1 and (workbook := held[0].origin.workbook) is not None:
        path.write_bytes(_edited(held[0], workbook))
    else:
        path.write_bytes(_new([("Sheet1", _rows(held))]))


def _cells(column: pl.Series, source: Table) -> list[Any]:
    """A column's values in the types that a sheet has. Text never becomes a formula."""
    dtype = column.dtype
    if dtype in (pl.Date, pl.Datetime):
        moments = column if dtype == pl.Date else column.dt.replace_time_zone(None)
        outside = ~moments.dt.year().is_between(1900, 9999).fill_null(True)
        pairs = zip(moments.set(outside, None), as_text(moments).set(~outside, None), strict=True)
        return [moment or text for moment, text in pairs]
    if dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean:
        return list(map(_holdable, column.to_list()))
    texts = as_text(column)
    if (long := texts.filter(texts.str.len_chars() > _CELL_CHARS)).len():
        raise LectError(
            f"{quoted(long[0])} is longer than the {_CELL_CHARS:,} characters that a workbook's "
            "cell holds. Write .csv or .parquet."
        )
    typed, variable = plain_numbers(texts, source), source.variable(column.name)
    if variable.stored_as == "number" and is_padding(variable.display):
        typed = texts.str.replace_all("-", "").cast(pl.Int64, strict=False)
    elif variable.stored_as == "date":
        moments = texts.str.replace(r"^(\d{4}-\d\d-\d\d)$", "${1} 00:00:00")
        typed = moments.str.to_datetime("%F %T%.f", strict=False)
    if typed is None:
        return texts.to_list()
    return [text if value is None else value for text, value in zip(texts, typed, strict=True)]


def _holdable(value: Any) -> Any:
    """A sheet keeps 15 digits and no infinity."""
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    is_long = type(value) is int and abs(value) >= 10**15
    is_infinite = isinstance(value, float) and not math.isfinite(value)
    if is_infinite and math.isnan(value):
        return None
    return str(value) if is_long or is_infinite else value


def _rows(outputs: Iterable[Output]) -> Iterator[tuple[Sequence[Any], Sequence[Any]]]:
    """The header and each row, with the number formats of the source's columns."""
    for position, output in enumerate(outputs):
        frame = output.for_people()
        formats = [output.source.variable(name).display for name in frame.columns]
        if not position:
            yield frame.columns, ()
        for row in zip(*(_cells(column, output.source) for column in frame), strict=True):
            yield row, formats


def _new(sheets: Iterable[tuple[str, Iterable[tuple[Sequence[Any], Sequence[Any]]]]]) -> bytes:
    content = BytesIO()
    book = xlsxwriter.Workbook(content, {"constant_memory": True})
    styles: dict[Any, Any] = {None: None}
    try:
        for name, rows in sheets:
            sheet = book.add_worksheet(name)
            writers = {str: sheet.write_string, bool: sheet.write_boolean}
            writers |= dict.fromkeys((int, float), sheet.write_number)
            for at, (row, formats) in enumerate(rows):
                check_sheet_size(at, len(row))
                if at == 1 and formats:
                    sheet.freeze_panes(1, 0)
                for column, value in enumerate(row):
                    if value is None:
                        continue
                    kind = type(value)
                    code = (
                        None
                        if kind is str
                        else (formats and formats[column]) or DATE_FORMATS.get(kind)
                    )
                    if code not in styles:
                        styles[code] = book.add_format({"num_format": code})
                    writers.get(kind, sheet.write_datetime)(at, column, value, styles[code])
    finally:
        try:
            book.close()
        except xlsxwriter.exceptions.XlsxFileError as error:
            raise LectError(f"Could not make the workbook: {error}") from error
    return content.getvalue()


def _as_xlsx(content: bytes) -> bytes:
    """The values of every sheet of an .xls, .xlsb or .ods file."""
    book = calamine.load_workbook(BytesIO(content))

    def rows(name: str) -> Iterator[tuple[list[Any], tuple[()]]]:
        for row in sheet_rows(book.get_sheet_by_name(name, load_merged_cells=False)):
            yield [c.value if isinstance(c, calamine.CellError) else c for c in row], ()

    return _new((name, rows(name)) for name in book.sheet_names)


def _edited(output: Output, content: bytes) -> bytes:
    source, frame = output.source, output.frame
    if not is_xlsx(content):
        content = _as_xlsx(content)
        note(f"The sheets of {source.source} keep their values, but not their formats or formulas.")
    editor, start = WorkbookEditor(content), 0
    changed = {
        name: ~output.unchanged(name) if name in source.frame.columns else None
        for name in frame.columns
    }
    values = {
        n: _cells(frame[n], source) for n, rows in changed.items() if rows is None or rows.any()
    }
    for where in output.origin.sheets:
        sheet, free = editor.sheet(where.name), where.width
        stop = start + len(where.rows)
        for name, cells in values.items():
            rows, column = changed[name], where.columns.get(name)
            if column is None:
                check_sheet_size(0, free + 1)
                rows, column, free = None, free, free + 1
                if where.header_row:
                    sheet.add_header(where.header_row, column, name, max(where.columns.values()))
            chosen = range(start, stop) if rows is None else (start + rows[start:stop].arg_true())
            sheet.fill(
                column, {int(where.rows[at - start]): cells[at] for at in chosen}, where.rows
            )
        start = stop
    if any(changed[name] is not None for name in values):
        editor.recalculate()
    return editor.save(source.source)
