from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lect.core.errors import LectError
from lect.io.columns.dates import (
    can_be_dates,
    dates,
    is_day_first,
    looks_like_dates,
    moment,
    spell_dates,
)

DAYS = [
    "2024-01-31", "2024/1/31", "2024.01.31", "31.01.2024", "31.1.24", "31. 1. 2024", "31/01/2024",
    "1/31/2024", "1/31/24", "31-01-2024", "31 Jan 2024", "31-JAN-24", "31jan2024", "Jan. 31, 2024",
    "January 31st, 2024", "Wednesday, 31 January 2024", "31st of January 2024", " 2024-01-31 ",
]  # fmt: skip
MOMENTS = [
    "2024-01-31 14:30", "2024-01-31T14:30:00Z", "2024-01-31T14:30:00.000+00:00",
    "2024-01-31 16:30:00+0200", "2024-01-31 09:30:00 -05", "2024-01-31 14:30:00 UTC",
    "1/31/2024 2:30:00 PM", "31.01.2024, 14:30", "Wed Jan 31 14:30:00 +0000 2024",
    "2024/01/31 3:30:00 pm GMT+01", "Wed, 31 Jan 2024 14:30:00 GMT",
]  # fmt: skip


@pytest.mark.parametrize("cell", DAYS + MOMENTS)
def test_spellings(cell):
    expected = datetime(2024, 1, 31) if cell in DAYS else datetime(2024, 1, 31, 14, 30)
    assert moment(dates([cell])[0]) == expected
    assert looks_like_dates(pl.Series([cell, None]))


def test_months_midnight_and_two_digit_years():
    cells = ["2024-03", "Sept 2024", "1/13/1970 12:00 AM", "13.01.29", "13.01.30"]
    found = [str(moment(day)) for day in dates(cells)]
    days = ["2024-03-01", "2024-09-01", "1970-01-13", "2029-01-13", "1930-01-13"]
    assert found == [f"{day} 00:00:00" for day in days]


def test_typed_dates_and_gaps():
    np.testing.assert_array_equal(dates([date(1970, 1, 3), None]), [2, np.nan])
    np.testing.assert_array_equal(dates([datetime(1970, 1, 1, 12)]), [0.5])
    np.testing.assert_array_equal(dates(["", "NA", "1970-01-02"]), [np.nan, np.nan, 1])
    assert np.isnan(dates([None, ""])).all()


def test_the_order_of_day_and_month_comes_from_the_column_then_the_hint():
    assert dates(["02/01/1970", "13/01/1970"], day_first=False).tolist() == [1, 12]
    assert dates(["01/02/1970", "01/13/1970"]).tolist() == [1, 12]
    assert dates(["02/01/1970"], day_first=True).tolist() == [1]
    assert is_day_first(pl.Series(["13/01/1970"])) is True
    assert is_day_first(pl.Series(["1970-01-13"])) is None


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024"], "could be day-first or month-first"),
        (["13/01/2024", "01/13/2024"], "mixes day-first"),
        (["2024-01-31", "2024-02-30"], "'born' should hold dates, but row 2 has '2024-02-30'"),
        (["2024-01-31", "soon"], "row 2"),
        (["2024-01-31 25:00"], "row 1"),
    ],
)
def test_unclear_dates_are_refused(cells, message):
    with pytest.raises(LectError, match=message):
        dates(pl.Series("born", cells))


@pytest.mark.parametrize(
    "cells",
    [["2024", "1999"], ["1.5", "2.25"], ["18-24", "25-34"], ["Room 1204"], ["1.234.567"], [None]],
)
def test_other_columns_are_not_dates(cells):
    assert not looks_like_dates(pl.Series(cells, dtype=pl.String))


@pytest.mark.parametrize(
    ("like", "spelled"),
    [
        ("31/01/2024", "02/01/1970"),
        ("01/31/2024", "01/02/1970"),
        ("31 Jan 2024", "02 Jan 1970"),
        ("2024-01-31T10:00:00", "1970-01-02T00:00:00"),
        ("January 31st, 2024", "1970-01-02"),
    ],
)
def test_dates_are_written_as_their_column_is(like, spelled):
    assert spell_dates(np.array([1.0]), pl.Series([like])) == [spelled]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"0123/-.: T+٣", "12", "2024", "jan", "pm"]), max_size=10))
def test_any_text_is_a_date_a_gap_or_a_clear_error(pieces):
    cell = "".join(pieces)
    try:
        day = dates([cell], day_first=True)[0]
    except LectError as error:
        assert "Write dates like" in str(error)
    else:
        assert np.isfinite(day) == can_be_dates(pl.Series([cell]))
