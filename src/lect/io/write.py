"""Writing tables, in the format of the file's extension."""

import gzip
import math
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from lect.errors import LectError, quoted
from lect.io.cells import as_text
from lect.io.paths import PathLike, atomic_path, check_output, extension, is_gzipped, scratch_folder
from lect.messages import working

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_CHARS = 1_048_576, 16_384, 32_767
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_JSON_LINES = (".jsonl", ".ndjson")


def check_table_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, a table that couldn't be written."""
    check_output(path, inputs)
    binary = () if is_gzipped(path) else (".xlsx", ".parquet")
    if extension(path) not in (*_SEPARATORS, *_JSON_LINES, *binary):
        raise LectError(
            f"Can't tell which format to write {path} in. "
            "End its name in .csv, .tsv, .xlsx, .parquet or .jsonl."
        )


@working("Writing the table")
def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    """Write a table. An existing file is replaced only once the new one is whole."""
    write_batches([frame], path)


def write_batches(frames: Iterable[pl.DataFrame], path: PathLike) -> None:
    """Write frames with the same columns as one table, holding one at a time."""
    check_table_output(path)
    kind = extension(path)
    with atomic_path(path, is_table=True) as partial:
        if kind == ".xlsx":
            _write_workbook(frames, partial)
        elif kind == ".parquet":
            _write_parquet(iter(frames), partial)
        else:
            opened = gzip.open(partial, "wb", 3) if is_gzipped(path) else partial.open("wb")  # noqa: SIM115
            with opened as stream:
                _write_text(frames, cast(IO[bytes], stream), kind)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(as_text(c) for c in frame if c.dtype.is_nested())


def _write_text(frames: Iterable[pl.DataFrame], stream: IO[bytes], kind: str) -> None:
    for position, frame in enumerate(frames):
        # Through a buffer, so that a full disk is Python's own error, with its cause.
        content = BytesIO()
        if kind in _JSON_LINES:
            frame.write_ndjson(content)
        else:
            _flat(frame).write_csv(
                content, include_header=not position, separator=_SEPARATORS[kind]
            )
        stream.write(content.getbuffer())


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    """Each batch goes to a file of its own, which polars then joins as a stream."""
    with scratch_folder(path.parent) as folder:
        parts = []
        for position, frame in enumerate(frames):
            parts.append(folder / str(position))
            frame.write_ipc(parts[-1], compression="lz4")
        pl.scan_ipc(parts, glob=False).sink_parquet(path)


def _write_workbook(frames: Iterable[pl.DataFrame], path: Path) -> None:
    import xlsxwriter

    with path.open("wb") as stream, xlsxwriter.Workbook(stream, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        row = 0
        for frame in frames:
            if row + frame.height >= _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
                raise LectError("The table is too large for a workbook. Write .csv or .parquet.")
            for cells in chain([] if row else [frame.columns], _flat(frame).iter_rows()):
                for column, value in enumerate(cells):
                    if value is not None:
                        write, cell = _workbook_cell(sheet, value)
                        write(row, column, cell)
                row += 1


def _workbook_cell(sheet: Any, value: Any) -> tuple[Callable[..., None], Any]:
    """Text is written as text, never as a formula; as a number only if that shows the same."""
    if isinstance(value, bool):
        return sheet.write_boolean, value
    if isinstance(value, float) and math.isfinite(value):
        return sheet.write_number, value
    text = str(value)
    if len(text) <= 11 and text.removeprefix("-").replace(".", "", 1).isdecimal():
        if f"{float(text):.11g}" == text != "-0":
            return sheet.write_number, float(text)
    elif len(text) > _SHEET_CELL_CHARS:
        raise LectError(
            f"{quoted(text)} is longer than the {_SHEET_CELL_CHARS:,} characters that a "
            "workbook's cell holds. Write .csv or .parquet."
        )
    return sheet.write_string, text
