"""Tables that come typed: frames in memory, Parquet, SPSS, Stata and R."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lect.errors import LectError, import_extra, listed, unknown
from lect.io.cells import as_series, as_text
from lect.io.paths import extension
from lect.io.table import ReadOptions, Table, name_key, unique_names

_PARQUET_BATCH_ROWS = 50_000


def from_memory(data: Any) -> Table:
    """A polars or pandas frame, a dict of columns, a list of records or rows, or an array."""
    orders: dict[str, list[str]] = {}
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        names = dict.fromkeys(name for record in data for name in record)
        data = {name: [record.get(name) for record in data] for name in names}
    if isinstance(data, pl.DataFrame):
        pairs: list[tuple[Any, Any]] = [(column.name, column) for column in data]
    elif hasattr(data, "items"):
        pairs = list(data.items())
    else:
        grid = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
        if grid.ndim != 2:
            raise LectError(
                f"Expected a table with rows and columns, but got a {type(data).__name__} of "
                f"shape {grid.shape}. Pass a file's path, a data frame or a list of rows."
            )
        pairs = [(f"x{position}", column) for position, column in enumerate(grid.T)]
    series = []
    for name, (_, values) in zip(unique_names(str(n) for n, _ in pairs), pairs, strict=True):
        dtype = getattr(values, "dtype", None)
        if isinstance(dtype, pl.Enum) or getattr(dtype, "ordered", False):
            orders[name] = as_text(as_series(values.dtype.categories)).to_list()
        series.append(as_series(values, name))
    if len({len(column) for column in series}) > 1:
        raise LectError("The columns differ in length. Give each the same number of rows.")
    return Table(pl.DataFrame(series), value_orders=orders)


def read_parquet(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    try:
        scan = pl.scan_parquet(path, glob=False)
        for frame in scan.collect_batches(chunk_size=_PARQUET_BATCH_ROWS):
            yield replace(from_memory(frame), source=str(path), details={"format": "Parquet"})
    except pl.exceptions.PolarsError as error:
        raise LectError(f"{path} is damaged or not a Parquet file. Save it again.") from error


def read_spss_or_stata(
    path: Path, columns: Collection[str], options: ReadOptions
) -> Iterator[Table]:
    """Codes become their value labels, which also give the values' order."""
    pyreadstat = import_extra("pyreadstat", "stats", "Reading SPSS and Stata files")
    kind = "Stata" if extension(path) == ".dta" else "SPSS"
    read = pyreadstat.read_dta if kind == "Stata" else pyreadstat.read_sav
    try:
        frame, meta = read(str(path), encoding=options.encoding, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise LectError(f"{path} can't be read as {kind} data ({error}). Save it again.") from error
    orders = {}
    for name, labels in meta.variable_value_labels.items():
        present = set(frame[name].drop_nulls())
        # A number with a label or two, such as 0 = "left" and 10 = "right", stays a number.
        if present <= set(labels):
            texts = [None if code is None else labels[code] for code in frame[name]]
            frame = frame.with_columns(pl.Series(name, texts, pl.String))
            orders[name] = [labels[code] for code in sorted(labels, key=_code_order)]
    wordings = {name: text for name, text in meta.column_names_to_labels.items() if text}
    yield Table(from_memory(frame).frame, str(path), {"format": kind}, orders, wordings)


def _code_order(code: Any) -> tuple[bool, Any]:
    return isinstance(code, str), code


def read_r_objects(path: Path, encoding: str | None = None) -> dict[str, Any]:
    """The objects in an .RData or .rds file, by name."""
    rdata = import_extra("rdata", "stats", "Reading R files")
    single = extension(path) == ".rds"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about classes such as tbl_df, which read well
            read = rdata.read_rds if single else rdata.read_rda
            found = read(path, default_encoding=encoding or "utf8")
    except Exception as error:  # the parser has no error type of its own
        raise LectError(f"{path} can't be read as R data ({error}). Save it again.") from error
    return {path.stem: found} if single else {str(name): item for name, item in found.items()}


def read_r(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    objects = read_r_objects(path, options.encoding)
    frames = {name: item for name, item in objects.items() if hasattr(item, "columns")}
    if not frames:
        raise LectError(f"{path} holds no data frame. Save one with saveRDS().")
    if options.sheet is not None and options.sheet not in frames:
        raise unknown("data frame", options.sheet, frames, str(path))
    wanted = set(map(name_key, columns))
    scores = {name: len(wanted & set(map(name_key, f.columns))) for name, f in frames.items()}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if options.sheet is None and len(best) > 1:
        raise LectError(f"{path} holds the data frames {listed(best)}. Pick one with --sheet.")
    name = options.sheet or best[0]
    details = {"format": "R data", "sheet": name}
    yield replace(from_memory(frames[name]), source=str(path), details=details)
