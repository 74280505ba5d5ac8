"""Dates in the spellings that spreadsheets and exports use."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.errors import LectError, quoted
from lect.io.cells import as_series, as_text, without_gaps

_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z")
_CLEAR = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%B %d %Y", "%d-%B-%Y")
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")
_WHOLE = ("%a %b %d %H:%M:%S %z %Y", "%Y-%m", "%B %Y")
_SHAPE = (
    r"(?i)^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}-\d\d$|\d{1,2}[ -][a-z]{3,9}[ -]\d{2,4}"
    r"|[a-z]{3,9} (\d{1,2} )?\d{4}|[a-z]{3} [a-z]{3} \d\d \d\d:)"
)
_MICROSECONDS_A_DAY = 86_400e6


def _tidy(text: pl.Series) -> pl.Series:
    spaced = text.str.replace_all(r"[\s,]+", " ").str.strip_chars()
    iso = spaced.str.replace(r"(\d)T(\d)", "${1} ${2}").str.replace(r"( UTC|Z)$", "")
    # Two-digit years pivot as in spreadsheets.
    short = r"^(\d{1,2}[-/. ](?:\d{1,2}|[A-Za-z]{3})[-/. ])"
    recent = iso.str.replace(short + r"([0-2]\d)( |$)", "${1}20${2}${3}")
    return recent.str.replace(short + r"(\d\d)( |$)", "${1}19${2}${3}")


def _parse(text: pl.Series, days: tuple[str, ...], whole: tuple[str, ...] = ()) -> pl.Series:
    parsed = pl.Series([None] * len(text), dtype=pl.Int64)
    year_first = text.str.contains(r"^\d{4}")
    for spelling in (*(day + time for day in days for time in _TIMES), *whole):
        candidates = text.set(year_first != spelling.startswith("%Y"), None)
        moments = candidates.str.to_datetime(spelling, time_unit="us", strict=False)
        parsed = parsed.fill_null(moments.dt.epoch("us"))
        if not parsed.has_nulls():
            break
    return parsed


def _readings(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's moment if slashed dates are day-first, and if they are month-first."""
    text = _tidy(cells)
    clear = _parse(text, _CLEAR, _WHOLE)
    if not clear.has_nulls():
        return clear, clear
    return clear.fill_null(_parse(text, _DAY_FIRST)), clear.fill_null(_parse(text, _MONTH_FIRST))


def looks_like_dates(series: pl.Series) -> bool:
    """Whether most of a column's cells spell dates."""
    if series.dtype in (pl.Date, pl.Datetime):
        return True
    cells = as_text(series).drop_nulls().unique().sort()
    cells = cells.gather_every(len(cells) // 200 + 1)
    if 2 * _tidy(cells).str.contains(_SHAPE).sum() <= len(cells):
        return False
    day_first, month_first = _readings(cells)
    return 2 * day_first.fill_null(month_first).null_count() < len(cells)


def dates(values: Any, day_first: bool | None = None) -> NDArray[np.float64]:
    """A column as days since 1970, NaN for gaps.

    01/02/2024 follows the column's other dates, then `day_first`; else it is an error.

    >>> dates(["1970-01-11", "12 Jan 1970", "13/01/1970"]).tolist()
    [10.0, 11.0, 12.0]
    """
    series = as_series(values)
    if series.dtype in (pl.Date, pl.Datetime):
        moments = series.cast(pl.Datetime("us")).dt.epoch("us")
        return (moments / _MICROSECONDS_A_DAY).fill_null(np.nan).to_numpy(writable=True)
    series = without_gaps(as_text(series))
    cells = series.drop_nulls().unique(maintain_order=True)
    by_day, by_month = _readings(cells)
    if by_day.has_nulls() and by_month.has_nulls():
        best = min(by_day, by_month, key=pl.Series.null_count)
        raise LectError(
            f"Column {quoted(series.name)} should hold dates, but has "
            f"{quoted(cells.filter(best.is_null())[0])}. Write dates like 2024-01-31."
        )
    if by_day.has_nulls() or by_month.has_nulls():
        day_first = by_month.has_nulls()
    elif day_first is None and (by_day != by_month).any():
        raise LectError(
            f"In column {quoted(series.name)}, {quoted(cells.filter(by_day != by_month)[0])} "
            "could be day-first or month-first. Write dates like 2024-01-31."
        )
    chosen = (by_day if day_first else by_month).cast(pl.Float64) / _MICROSECONDS_A_DAY
    days = series.replace_strict(cells, chosen, default=None, return_dtype=pl.Float64)
    return days.fill_null(np.nan).to_numpy(writable=True)
