"""Cells as text and as categories."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import countOf
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Ints, Ints32
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note


def as_series(values: Any, name: str = "") -> pl.Series:
    """One column from a list, NumPy array, pandas or polars object. NaN becomes null."""
    if isinstance(values, pl.DataFrame) and values.width == 1:
        values = values.to_series()
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        raise LectError(f"Expected a list of values, but got {quoted(values)}. Put it in a list.")
    if not isinstance(values, pl.Series):
        values = _from_python(values, name or str(getattr(values, "name", None) or ""))
    series: pl.Series = values.alias(name) if name else values
    return series.fill_nan(None) if series.dtype.is_float() and series.is_nan().any() else series


def _from_python(values: Any, name: str) -> pl.Series:
    if hasattr(values, "isna"):  # pandas, without needing pyarrow
        plain = isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype != object
        values = values.to_numpy() if plain else values.to_numpy(dtype=object, na_value=None)
    if isinstance(values, np.ndarray):
        if values.ndim != 1 and values.shape[1:] != (1,):
            raise LectError(f"Expected one column, but got shape {values.shape}. Pick a column.")
        if values.dtype.kind in "biuf":
            return pl.Series(name, values.reshape(-1))
        if values.dtype.kind in "Mm":
            return pl.Series(name, values.reshape(-1).astype(f"{values.dtype.kind}8[us]"))
        values = values.reshape(-1).tolist()
    items = values if isinstance(values, list) else list(values)
    if len(kinds := set(map(type, items)) - {type(None)}) > 1 or not kinds <= {str, int, float}:
        items = [item.item() if isinstance(item, np.generic) else item for item in items]
        items = [None if isinstance(item, float) and item != item else item for item in items]
        # Such as pandas' intervals and periods.
        if any(kind.__module__.startswith("pandas") and not hasattr(kind, "min") for kind in kinds):
            items = [None if item is None else str(item) for item in items]
    try:
        return pl.Series(name, items, strict=False)
    except UnicodeError:
        return text_series(name, items)


def text_series(name: str, texts: Sequence[str | None]) -> pl.Series:
    try:
        return pl.Series(name, texts, pl.String)
    except UnicodeError:
        # Half an emoji, as truncated tweets carry, is not valid in a frame.
        return pl.Series(
            name, [text and text.encode("utf-8", "replace").decode() for text in texts]
        )


def as_text(series: pl.Series) -> pl.Series:
    """Cells as text. A whole float loses its `.0`, and a nested value is JSON."""
    dtype = series.dtype
    if dtype == pl.String:
        return series
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        cells = [None if value is None else _spelled(value) for value in series.to_list()]
        return pl.Series(series.name, cells, pl.String)
    if dtype == pl.Duration:
        return _clock_times(series)
    if dtype in (pl.Datetime, pl.Time):
        date, zone = (
            ("%F " if dtype == pl.Datetime else ""),
            ("%:z" if getattr(dtype, "time_zone", 0) else ""),
        )
        return series.dt.to_string(f"{date}%T%.f{zone}")
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if dtype.is_float() else text


def _spelled(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_spelled)
    return value.hex() if isinstance(value, bytes) else str(value)


def _clock_times(durations: pl.Series) -> pl.Series:
    """Durations as a spreadsheet writes and reads them: 36:00:00."""
    micro = pl.first().dt.total_microseconds()
    hours, rest = micro.abs() // 3_600_000_000, micro.abs() % 3_600_000_000
    sign = pl.when(micro < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    text = pl.format("{}{}:{}", sign, hours, (rest * 1000).cast(pl.Time).dt.to_string("%M:%S%.f"))
    return durations.to_frame().select(text.alias(durations.name)).to_series()


def is_whole(floats: pl.Series) -> bool:
    """Whether floats are all whole numbers, and small enough to be exact."""
    return bool(((floats % 1 == 0) & (floats.abs() < 2**53)).all())


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames one below another. A column whose types clash becomes text."""
    if all(frame.schema == frames[0].schema for frame in frames):
        return pl.concat(frames)
    kinds: dict[str, set[Any]] = {}
    for column in (column for frame in frames for column in frame):
        kinds.setdefault(column.name, set()).update([column.dtype] if column.count() > 0 else [])

    def fitted(column: pl.Series) -> pl.Series:
        found = kinds[column.name]
        if len(found) > 1 and not all(dtype.is_numeric() for dtype in found):
            return as_text(column)
        if column.count() or not found:
            return column
        return pl.Series(column.name, dtype=next(iter(found))).clear(len(column))

    return pl.concat([pl.DataFrame(list(map(fitted, f))) for f in frames], how="diagonal_relaxed")


def as_texts(values: Any) -> list[str]:
    """Texts from any column-like value; a missing one is empty."""
    if isinstance(values, list) and countOf(map(type, values), str) == len(values):
        return values
    return as_text(as_series(values)).fill_null("").to_list()


def comma_list(values: str | Iterable[Any] | None) -> list[str] | None:
    """Names, given as a list or as one text with commas between.

    >>> comma_list("low, mid,high"), comma_list([1, 2])
    (['low', 'mid', 'high'], ['1', '2'])
    """
    if isinstance(values, str):
        return [part.strip() for part in values.split(",") if part.strip()]
    return None if values is None else as_texts(list(values))


def fold(text: pl.Series) -> pl.Series:
    """The spelling under which cells count as the same: no case, stray spaces, last stop or .0."""
    # The pattern passes over single spaces, which are most of a text's.
    spaced = text.str.normalize("NFKC").str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()
    plain = spaced.str.to_lowercase().str.replace_all("’", "'", literal=True)
    # Three zeros may be a thousand.
    return plain.str.replace(r"^(-?\d+)[.,](?:0{1,2}|0{4,})$|(\p{L})\.$", "${1}${2}")


@dataclass(frozen=True)
class Categories:
    """A column as integer codes into `names`. A blank cell is -1."""

    codes: Ints32
    names: list[str]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))


def categories(values: Any, what: str = "label", exact: bool = False) -> Categories:
    """Code a column, with names sorted, as numbers if all are.

    Spellings that differ in case or spacing become the commonest of them, with a note.
    `exact` only trims spaces, for ids.

    >>> categories(["No", "NA", "", "no ", "No"]).names
    ['NA', 'No']
    """
    series = as_series(values).alias("cell")
    if series.dtype.is_integer() or exact:
        if not series.dtype.is_integer():
            series = as_text(series).str.strip_chars().replace("", None)
        distinct = _by_name(series.drop_nulls().unique().to_frame("name"))["name"]
        codes = _look_up(series, distinct, pl.int_range(len(distinct), eager=True))
        return Categories(codes, as_text(distinct).to_list())
    text = as_text(series)
    cells = text.drop_nulls().value_counts()
    cells = cells.with_columns(name=pl.col("cell").str.strip_chars(), key=fold(cells["cell"]))
    cells = cells.filter(pl.col("key") != "").sort(["count", "cell"], descending=[True, False])
    groups = _by_name(cells.group_by("key").agg(pl.col("name").first(), pl.col("cell")))
    if (merged := groups.filter(pl.col("cell").list.len() > 1)).height:
        others = (
            f" So did other spellings of {merged.height - 1:,} more." if merged.height > 1 else ""
        )
        note(f"{listed(merged['cell'][0].to_list())} counted as one {what}.{others}")
    lookup = groups.with_row_index("code").explode("cell")
    return Categories(_look_up(text, lookup["cell"], lookup["code"]), groups["name"].to_list())


def _by_name(frame: pl.DataFrame) -> pl.DataFrame:
    numbers = frame["name"].cast(pl.Float64, strict=False)
    plain = numbers.has_nulls() or frame["name"].dtype.is_integer()
    return frame.sort("name") if plain else frame.sort(pl.lit(numbers), "name")


def codes_among(values: Any, names: list[str]) -> Ints32:
    """Code a column by known names, whatever its case and spacing: -1 blank, -2 unknown."""
    text = as_text(as_series(values))
    distinct = text.drop_nulls().unique()
    known: Mapping[str, int] = {
        **{key: code for code, key in enumerate(fold(pl.Series(names, dtype=pl.String)))},
        "": -1,
    }
    return _look_up(text, distinct, pl.Series([known.get(key, -2) for key in fold(distinct)]))


def _look_up(text: pl.Series, cells: pl.Series, codes: pl.Series) -> Ints32:
    if cells.is_empty():
        return np.full(len(text), -1, np.int32)
    coded = text.replace_strict(cells, codes.cast(pl.Int32), default=-1, return_dtype=pl.Int32)
    return coded.fill_null(-1).to_numpy(writable=True)
