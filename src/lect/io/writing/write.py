"""Writing tables, in the format of the file's extension."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from lect.core.errors import LectError, import_extra
from lect.core.messages import working
from lect.io.paths import PathLike, atomic_path, check_output, extension, is_gzipped, scratch_folder
from lect.io.table import Table
from lect.io.tables.frames import from_memory
from lect.io.writing import statistical, text
from lect.io.writing.output import Output


def _write_workbook(outputs: Iterator[Output], path: Path, name: PathLike) -> None:
    from lect.io.writing.workbook import write_workbook  # its libraries would slow every start

    write_workbook(outputs, path)


def _write_parquet(outputs: Iterator[Output], path: Path, name: PathLike) -> None:
    """Each batch goes to a file of its own, which polars then joins as a stream."""
    with scratch_folder(path.parent) as folder:
        parts = []
        for position, output in enumerate(outputs):
            frame = output.with_extension_types()
            frame.write_ipc(folder / str(position), compression="lz4")
            parts.append(pl.scan_ipc(folder / str(position), glob=False))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(path)


_TEXT_WRITERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), text.write_delimited),
    **dict.fromkeys((".jsonl", ".ndjson"), text.write_json_lines),
}
_WRITERS: dict[str, Callable[[Iterator[Output], Path, PathLike], None]] = {
    **_TEXT_WRITERS,
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
    **dict.fromkeys((".sav", ".dta"), statistical.write_statistical),
}


def check_table_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, a table that couldn't be written."""
    check_output(path, inputs)
    if extension(path) not in (_TEXT_WRITERS if is_gzipped(path) else _WRITERS):
        raise LectError(
            f"Can't tell which format to write {path} in. "
            "End its name in .csv, .tsv, .xlsx, .parquet, .jsonl, .sav or .dta."
        )
    if extension(path) in (".sav", ".dta"):
        import_extra("pyreadstat", "stats", "Writing SPSS and Stata files")


def check_room(path: PathLike | None, rows: int, columns: int, like: Table | None = None) -> None:
    """Refuse, before slow work, a table that the format won't hold."""
    keeps_sheets = like is not None and like.origin is not None and like.origin.workbook is not None
    if path is not None and extension(path) == ".xlsx" and not keeps_sheets:
        from lect.io.writing.workbook import check_sheet_size

        check_sheet_size(rows, columns)


@working("Writing the table")
def write_table(
    frame: Any, path: PathLike, like: Table | None = None, verbatim: bool = False
) -> None:
    """Write a table. An existing file is replaced only once the new one is whole.

    Args:
        frame: The table, or what `read_table` gave.
        path: The file, whose extension picks the format.
        like: What `read_table` gave for the source, if `frame` has its rows in their order, with
            cells filled or columns added. The output then keeps the source's separator, decimal
            mark, value labels and totals, and a workbook its sheets and formats.
        verbatim: Write a CSV cell as it is, even if a spreadsheet would calculate it.

    Example::

        lect.write_table(model.predict_table("tweets.csv"), "labelled.xlsx")
    """
    if isinstance(frame, Table):
        like = frame if like is None else like
        frame = frame.frame
    elif not isinstance(frame, pl.DataFrame):
        frame = from_memory(frame).frame
    write_outputs([Output.of(frame, like, verbatim)], path)


def write_outputs(outputs: Iterable[Output], path: PathLike) -> None:
    """Write batches with the same columns as one table, one at a time where the format allows."""
    check_table_output(path)
    with atomic_path(path, is_table=True) as partial:
        _WRITERS[extension(path)](iter(outputs), partial, path)
