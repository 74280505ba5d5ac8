"""Giving frames back in the library that they came in. Inside, every frame is polars."""

import sys
from typing import Any

import polars as pl


def is_pandas(data: Any) -> bool:
    """Whether this is a pandas frame or series, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def to_pandas(frame: pl.DataFrame, index: Any = None) -> Any:
    """Through NumPy, since polars' own conversion needs pyarrow."""
    import pandas

    return pandas.DataFrame({c.name: c.to_numpy(writable=True) for c in frame}, index)


def with_columns(data: Any, added: pl.DataFrame) -> Any:
    """A pandas frame, untouched, with these columns after its own."""
    return data.assign(**dict(to_pandas(added, data.index).items()))


def by_row_of(data: Any, frame: pl.DataFrame) -> Any:
    """A frame with a row for each of `data`'s: for pandas, in pandas and with the same index."""
    return to_pandas(frame, data.index) if is_pandas(data) else frame
