"""Dates in the spellings that spreadsheets and exports use."""

from datetime import datetime, timedelta
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, counted, quoted
from lect.io.columns.cells import as_series, as_text
from lect.io.columns.missing import with_nulls

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.? "
_ZONE_HOURS = {
    **dict.fromkeys(("z", "utc", "gmt", "wet"), 0.0),
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "ast": -4,
    "adt": -3,
    "akst": -9,
    "akdt": -8,
    "hst": -10,
    "bst": 1,
    "west": 1,
    "cet": 1,
    "mez": 1,
    "cest": 2,
    "mesz": 2,
    "eet": 2,
    "eest": 3,
    "msk": 3,
    "jst": 9,
    "kst": 9,
    "awst": 8,
    "acst": 9.5,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
}
_TIME = (
    r"[ t](?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])(?::(?<second>[0-6][0-9](?:\.[0-9]+)?))?"
    rf" ?(?:(?<half>[ap])\.? ?m\b\.?)? ?(?:(?<zone>{'|'.join(_ZONE_HOURS)})\b)? ?"
    r"(?:(?<sign>[+-])(?<hours>[0-9]{2}|[0-9]):?(?<minutes>[0-9]{2})?)?"
)
_YEAR, _DAY, _NAME = r"(?<year>[0-9]{4}|[0-9]{2})", r"(?<day>[0-9]{1,2})", r"(?<month>[a-z]{3,9})"
_SHAPES = (
    r"(?<year>[0-9]{4})(?:[-/](?<month>[0-9]{2}))(?<day>)",
    rf"(?<year>[0-9]{{4}})[-/.](?<month>[0-9]{{1,2}}|[a-z]{{3}})[-/.]{_DAY}",
    rf"{_DAY}\. ?(?<month>[0-9]{{1,2}})\. ?{_YEAR}",
    rf"{_DAY}\.?[-/ ]?{_NAME}\.?[-/ ]?{_YEAR}",
    rf"{_NAME}\.?[-/ ]{_DAY}[-/ ]{_YEAR}",
    rf"{_NAME}\.?[- ](?<year>[0-9]{{4}})(?<day>)",
)
_EITHER_WAY = rf"{_DAY}[-/](?<month>[0-9]{{1,2}})[-/]{_YEAR}"
_DATE_LIKE = r"[0-9][-/. ]+\w+[-/., ]+[0-9]|[A-Za-z][-/., ]*[0-9]|[0-9]{4}[-/]"
"""A quick screen that every date passes, and most numbers and words don't."""
_WRITTEN_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%Y-%m")
_WRITTEN_TIMES = ("", " %H:%M", " %H:%M:%S", "T%H:%M:%S", "T%H:%M:%SZ")
_EPOCH = datetime(1970, 1, 1)
_SECONDS_A_DAY = 86_400
# The range of values, the value at 1970 and the units a day: a spreadsheet's serial days from
# 1927, then Unix time in seconds and in milliseconds from 1973.
_COUNTS = ((1e4, 8e4, 25_569, 1), (1e8, 5e9, 0, 86_400), (1e11, 5e12, 0, 86_400_000))


def _moments(parts: pl.DataFrame, seconds: pl.Series) -> pl.Series:
    """Days since 1970 from year, month and day as text; null where they make no date."""
    year, month = pl.col("year").cast(pl.Int32), pl.col("month")
    named = month.replace_strict(_MONTH_NUMBERS, default=None, return_dtype=pl.Int32)
    # Two-digit years pivot as in spreadsheets.
    century = pl.when(year < 30).then(2000).otherwise(1900) * (pl.col("year").str.len_bytes() == 2)
    day = pl.col("day").cast(pl.Int32, strict=False).fill_null(1)
    number = month.cast(pl.Int32, strict=False).fill_null(named)
    text = pl.format("{}-{}-{}", year + century, number, day)
    days = parts.select(text.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32)).to_series()
    return days + seconds / _SECONDS_A_DAY


def _seconds(text: pl.Series) -> pl.Series:
    """The time of day in UTC: 0 where there is none, null where it is impossible."""
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Float64).fill_null(0)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half")
    possible = pl.when(half.is_null()).then(hour < 24).otherwise(hour <= 12)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    ahead = (hours * 60 + minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    ahead += 60 * pl.col("zone").replace_strict(_ZONE_HOURS, default=0, return_dtype=pl.Float64)
    seconds = pl.when(possible).then((hour * 60 + minute - ahead) * 60 + second)
    return text.str.extract_groups(_TIME).struct.unnest().select(seconds).to_series()


def _readings(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's days since 1970 if slashed dates are day-first, and if they are month-first."""
    text = cells.str.to_lowercase().str.replace_all(r"[\s,]+", " ").str.strip_chars()
    # Some locales part hours and minutes by a full stop.
    text = text.str.replace(
        r"([0-9]{4}|[-/][0-9]{2}) ([0-9]{1,2})\.([0-5][0-9])$", "${1} ${2}:${3}"
    )
    text = text.str.replace(_WEEKDAY, "").str.replace(r"([0-9])(?:st|nd|rd|th)\b(?: of)?", "${1}")
    seconds, days = _seconds(text), text.str.replace(_TIME, " ").str.replace_all(" +", " ")

    def parts(shape: str) -> pl.DataFrame:
        return days.str.extract_groups(f"^{shape} ?$").struct.unnest()

    clear = pl.Series([None] * len(cells), dtype=pl.Float64)
    for shape in _SHAPES:
        if days.str.contains(f"^{shape} ?$").any():
            clear = clear.fill_null(_moments(parts(shape), seconds))
    if not clear.has_nulls():
        return clear, clear
    slashed = parts(_EITHER_WAY)
    swapped = slashed.rename({"day": "month", "month": "day"})
    return clear.fill_null(_moments(slashed, seconds)), clear.fill_null(_moments(swapped, seconds))


def _is_typed(series: pl.Series) -> bool:
    return series.dtype in (pl.Date, pl.Datetime)


def looks_like_dates(series: pl.Series) -> bool:
    """Whether most of a column's distinct cells spell dates."""
    if _is_typed(series) or series.dtype.is_numeric():
        return _is_typed(series)
    cells = as_text(series).drop_nulls().unique().sort()
    cells = cells.gather_every(len(cells) // 200 + 1)
    if 2 * cells.str.contains(_DATE_LIKE).sum() <= len(cells):
        return False
    day_first, month_first = _readings(cells)
    return 2 * day_first.fill_null(month_first).null_count() < len(cells)


def _time_counts(cells: pl.Series) -> tuple[pl.Series, int, int] | None:
    """If all cells are serial days or Unix times: the values, that of 1970, and a day's."""
    if cells.dtype == pl.String:
        cells = cells.str.strip_chars().str.replace(",", ".", literal=True)
    elif not cells.dtype.is_numeric():
        return None
    values = cells.cast(pl.Float64, strict=False)
    for least, most, epoch, daily in _COUNTS if values.count() == cells.count() > 0 else ():
        if values.is_between(least, most).all():
            return values, epoch, daily
    return None


def can_be_dates(series: pl.Series) -> bool:
    """Whether `dates` can be asked for a column: its cells spell dates, or count time."""
    return looks_like_dates(series) or _time_counts(with_nulls(series)) is not None


def as_counts(days: Floats, like: pl.Series) -> pl.Series | None:
    """Dates as serial days or Unix times, if a column without missing values has them so."""
    if (counts := _time_counts(like)) is None:
        return None
    values, epoch, daily = counts
    return pl.Series(like.name, days * daily + epoch).round(6 if (values % 1 != 0).any() else 0)


def _read(series: pl.Series, day_first: bool | None) -> tuple[pl.Series, pl.Series, bool | None]:
    """A column's distinct cells, their days, and the order of day and month if it mattered."""
    cells = series.drop_nulls().unique(maintain_order=True)
    by_day, by_month = _readings(cells)
    if by_day.has_nulls() and by_month.has_nulls():
        neither = by_day.is_null() & by_month.is_null()
        if neither.any():
            cell = cells.filter(neither)[0]
            raise LectError(
                f"Column {quoted(series.name)} should hold dates, but row "
                f"{(series == cell).arg_true()[0] + 1:,} has {quoted(cell)}. "
                "Write dates like 2024-01-31."
            )
        raise LectError(
            f"Column {quoted(series.name)} mixes day-first dates "
            f"({quoted(cells.filter(by_month.is_null())[0])}) and month-first ones "
            f"({quoted(cells.filter(by_day.is_null())[0])}). Write dates like 2024-01-31."
        )
    if by_day.has_nulls() or by_month.has_nulls():
        day_first = by_month.has_nulls()
    elif day_first is None and (by_day != by_month).any():
        doubtful = cells.filter(by_day != by_month)
        count = counted(series.is_in(doubtful.implode()).sum(), "cell")
        raise LectError(
            f"In column {quoted(series.name)}, {quoted(doubtful[0])} could be day-first or "
            f"month-first, as could {count} in all. Write dates like 2024-01-31."
        )
    return cells, by_day if day_first else by_month, day_first


def dates(values: Any, day_first: bool | None = None) -> Floats:
    """A column as days since 1970, NaN for missing values.

    01/02/2024 follows the column's other dates, then `day_first`; else it is an error. Numbers
    are a spreadsheet's serial days or Unix times.

    >>> dates(["1970-01-11", "12 Jan 1970", "13/01/1970"]).tolist()
    [10.0, 11.0, 12.0]
    """
    series = as_series(values)
    if _is_typed(series):
        days = series.dt.epoch("ms") / (1000 * _SECONDS_A_DAY)
    else:
        series = with_nulls(as_text(series))
        if series.null_count() == len(series):
            return np.full(len(series), np.nan)
        if counts := _time_counts(series):
            days = (counts[0] - counts[1]) / counts[2]
        else:
            cells, read, _ = _read(series, day_first)
            days = series.replace_strict(cells, read, default=None, return_dtype=pl.Float64)
    return days.fill_null(np.nan).to_numpy(writable=True)


def is_day_first(series: pl.Series, day_first: bool | None = None) -> bool | None:
    """How `dates` reads 01/02/2024 in a column whose NAs are null; None if nothing says."""
    if _is_typed(series) or _time_counts(series):
        return day_first
    return _read(as_text(series), day_first)[2]


def moment(days: float) -> datetime:
    """Days since 1970 as a moment, to the second."""
    return _EPOCH + timedelta(seconds=round(days * _SECONDS_A_DAY))


def spell_dates(
    days: Floats, like: pl.Series | None = None, day_first: bool | None = None
) -> list[str]:
    """Dates as a complete column spells them, if that is a common way; else as in ISO 8601.

    >>> spell_dates(np.array([10.0]), pl.Series(["31.01.2024"])), spell_dates(np.array([10.5]))
    (['11.01.1970'], ['1970-01-11 12:00:00'])
    """
    if like is not None and (counts := as_counts(days, like)) is not None:
        return as_text(counts).to_list()
    spelling = "%Y-%m-%d" + (" %H:%M:%S" if (days % 1).any() else "")
    if like is not None and like.null_count() < len(like):
        cells, read, day_first = _read(like, day_first)
        first, second = "dm" if day_first else "md"
        examples = list(zip(cells.head(30), map(moment, read.head(30)), strict=True))
        spellings = product(
            (f"%{first}/%{second}/%Y", f"%{first}-%{second}-%Y", *_WRITTEN_DAYS), _WRITTEN_TIMES
        )
        for candidate in map("".join, spellings):
            if all(when.strftime(candidate) == cell for cell, when in examples):
                spelling = candidate
                break
    return [moment(day).strftime(spelling) for day in days.tolist()]
