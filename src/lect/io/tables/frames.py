"""Frames in memory, and Parquet files."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from lect.core.errors import LectError, import_extra
from lect.io.columns.cells import as_series, as_text
from lect.io.options import Conventions, ReadOptions
from lect.io.paths import extension
from lect.io.table import Origin, Table, Variable, unique_names
from lect.io.tables.documents import visible_files

PARQUET_EXTENSIONS = (".parquet", ".pq")
_PARQUET_BATCH_ROWS = 50_000


def from_memory(data: Any, options: ReadOptions | None = None) -> Table:
    """A polars or pandas frame, a dict of columns, a list of records or rows, or an array."""
    variables: dict[str, Variable] = {}
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        names = dict.fromkeys(name for record in data for name in record)
        data = {name: [record.get(name) for record in data] for name in names}
    if isinstance(data, pl.DataFrame):
        pairs: list[tuple[Any, Any]] = [(column.name, column) for column in data]
    elif getattr(data, "ndim", 2) == 1 or isinstance(data, pl.Series):
        raise LectError("Expected a table, but got one column. Pass a frame, or call `predict`.")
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
            order = tuple(as_text(as_series(values.dtype.categories)))
            variables[name] = Variable(level="ordinal", categories=order, literal=True)
        elif str(dtype).lower().startswith("categor"):
            variables[name] = Variable(level="nominal", literal=True)
        elif isinstance(dtype, pl.BaseExtension):
            values = _without_extension(values)
        series.append(as_series(values, name))
    if len({len(column) for column in series}) > 1:
        raise LectError("The columns differ in length. Give each the same number of rows.")
    conventions = Conventions.of(options or ReadOptions())
    return Table(pl.DataFrame(series), variables=variables, conventions=conventions)


def read_parquet(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    """A file, or a folder of parts as Spark and Arrow write them."""
    try:
        files = parquet_parts(path) if path.is_dir() else [path]
        scan = pl.scan_parquet(files, glob=False, hive_partitioning=path.is_dir())
        for frame in scan.collect_batches(chunk_size=_PARQUET_BATCH_ROWS):
            table = from_memory(frame, options)
            extensions = [column for column in frame if isinstance(column.dtype, pl.BaseExtension)]
            origin = Origin(extensions=pl.DataFrame(extensions)) if extensions else None
            yield replace(table, source=str(path), details={"format": "Parquet"}, origin=origin)
    except pl.exceptions.PolarsError as error:
        problem = (
            "has Parquet files that differ in their columns, or one that" if path.is_dir() else ""
        )
        raise LectError(
            f"{f'{path} {problem}'.strip()} is damaged or not a Parquet file. Save it again."
        ) from error


def parquet_parts(folder: Path) -> list[Path]:
    return [file for file in visible_files(folder) if extension(file) in PARQUET_EXTENSIONS]


def _without_extension(column: pl.Series) -> pl.Series:
    """pandas' periods and intervals as pandas prints them; any other as what it is stored as."""
    kind, stored = cast(Any, column.dtype), column.ext.storage()
    if kind.ext_name() == "pandas.period":
        pandas = import_extra("pandas", "stats", "Reading pandas' periods")
        frequency = json.loads(kind.ext_metadata())["freq"]
        periods = pandas.PeriodIndex.from_ordinals(stored.fill_null(0).to_numpy(), freq=frequency)
        return pl.Series(column.name, list(map(str, periods))).set(stored.is_null(), None)
    if kind.ext_name() == "pandas.interval":
        closed = json.loads(kind.ext_metadata())["closed"]
        opening, closing = "(["[closed in ("left", "both")], ")]"[closed in ("right", "both")]
        left, right = map(as_text, stored.struct.unnest())
        return (opening + left + ", " + right + closing).alias(column.name)
    return stored
