"""Whatever a Python caller passes, as a table, and a filled table back in the caller's form."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.arrays import Ints
from lect.core.errors import LectError
from lect.core.frames import is_pandas
from lect.io import ReadOptions, Table, as_table


@dataclass(frozen=True)
class InputTable:
    table: Table
    named: bool
    """Whether its columns have names, or only positions."""

    @classmethod
    def of(cls, data: Any, wanted: Iterable[Any] = (), options: ReadOptions | None = None) -> Self:
        """`wanted` may hold names of columns, which help to find a file's header."""
        if isinstance(data, cls):
            return data
        if type(data).__module__.startswith("scipy.sparse"):
            raise LectError("A sparse matrix is not supported. Pass its .toarray().")
        records = isinstance(data, list | tuple) and data and isinstance(data[0], Mapping)
        sources = (str, os.PathLike, Table, Mapping, pl.DataFrame, pl.LazyFrame)
        named = bool(records) or isinstance(data, sources)
        if is_pandas(data) and data.ndim == 2:
            named = True
        elif not named:
            data = _as_grid(data)
        table = as_table(data, [name for name in wanted if isinstance(name, str)], options)
        if not len(table) or not table.frame.width:
            raise LectError("The table is empty. Give it at least one row and column.")
        return cls(table, named)


def _as_grid(data: Any) -> Any:
    """The first sentence of each error is the one that scikit-learn's users know."""
    grid = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if grid.dtype.kind == "c":
        raise LectError("Complex data not supported. Pass real numbers.")
    if grid.ndim != 2:
        raise LectError(
            f"Reshape your data: it has the shape {grid.shape}, not rows and columns. "
            "Pass a file's path, a data frame or a list of rows of one length."
        )
    if not grid.shape[1]:
        raise LectError(
            f"Found 0 feature(s) (shape={grid.shape}) while a minimum of 1 is required."
        )
    return grid


def in_form_of(data: Any, named: bool, frame: pl.DataFrame, filled: Mapping[str, Ints]) -> Any:
    """A filled `frame` as pandas if `data` is, as an array if it had no names, or else as it is.

    `filled` gives, by column, the rows that differ from `data`.
    """
    if is_pandas(data):
        copy = data.copy()
        for name, rows in filled.items():
            position, new = frame.get_column_index(name), frame[name].gather(rows).to_list()
            column = copy.iloc[:, position].copy()
            if hasattr(column, "cat"):
                own = {str(category): category for category in column.cat.categories}
                new = [own.get(str(value), value) for value in new]
                column = column.cat.add_categories(sorted(set(new) - set(column.cat.categories)))
            try:
                column.iloc[rows] = new
            except (TypeError, ValueError):  # such as words for a column that came all blank
                column = column.astype(object)
                column.iloc[rows] = new
            copy.isetitem(position, column)
        return copy
    return frame if named else as_array(frame)


def as_array(frame: pl.DataFrame) -> NDArray[Any]:
    if all(dtype.is_numeric() or dtype == pl.Null for dtype in frame.dtypes):
        return frame.cast(pl.Float32 if set(frame.dtypes) == {pl.Float32} else pl.Float64).to_numpy(
            writable=True
        )
    return np.array(frame.rows(), object)
