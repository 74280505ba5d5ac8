"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from lect.errors import LectError, listed, unknown
from lect.io.header import HEADER_SEARCH_ROWS, blank_rows, column_names, named_header, steady_header
from lect.io.table import ReadOptions, Table, name_key
from lect.messages import note

MAX_UNPACKED_BYTES = 4 << 30


def read_workbook(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    """The chosen sheet, or else the one with most of the wanted columns, or the largest."""
    sheets = _load_sheets(path, options.sheet)
    heads = {name: grid.head(4 * HEADER_SEARCH_ROWS).rows() for name, grid in sheets.items()}
    sizes = {name: 0 if columns else grid.height * grid.width for name, grid in sheets.items()}
    name = max(sheets, key=lambda name: (named_header(heads[name], columns)[0], sizes[name]))
    if len(sheets) > 1:
        note(f"{path} has the sheets {listed(sheets)}. Read {name!r}; --sheet picks another.")
    found, position = named_header(heads[name], columns)
    if options.header_row is not None:
        position = options.header_row - 1
    elif not found:
        position = steady_header(heads[name])[1]
    grid = sheets[name]
    if not -1 <= position < grid.height:
        raise LectError(f"{path} has no row {options.header_row}. Correct --header-row.")
    header = grid.row(position) if position >= 0 else [None] * grid.width
    body = grid.slice(position + 1)
    body.columns = column_names(header, columns, path)
    # A date cell is a moment at midnight to the workbook's reader.
    body = body.select(pl.all().str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}"))
    used = [c for c, cell in zip(body, header, strict=True) if cell or c.null_count() < len(c)]
    body = pl.DataFrame(used)
    details = {"format": "workbook", "sheet": name, "header_row": position + 1}
    yield Table(body.filter(~blank_rows(body)), str(path), details)


def unpacked_bytes(path: Path) -> int:
    """The size of a zipped workbook's contents; 0 for any other file."""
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


def _load_sheets(path: Path, wanted: str | None) -> dict[str, pl.DataFrame]:
    import fastexcel

    if unpacked_bytes(path) > MAX_UNPACKED_BYTES:
        raise LectError(f"{path} unpacks to over 4 GB. Save it as CSV or Parquet.")
    try:
        book = fastexcel.read_excel(path)
        names = [n for n in book.sheet_names if wanted is None or name_key(n) == name_key(wanted)]
        if not names:
            raise unknown("sheet", wanted, book.sheet_names, str(path))
        grids = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in names
        }
    except fastexcel.FastExcelError as error:
        raise _damaged(path) from error
    if all(grid.is_empty() for grid in grids.values()):
        raise LectError(f"{path} is empty. Export or save it again.")
    return {name: grid for name, grid in grids.items() if not grid.is_empty()}
