import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lect.errors import LectError
from lect.io.numbers import looks_numeric, numbers, spell_numbers
from lect.messages import collect_notes


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "-2", "+3", "1e3", ".5", " 7 "], [1.5, -2, 3, 1000, 0.5, 7]),
        (["1,5", "-0,25", "1,5E+03"], [1.5, -0.25, 1500]),
        (["1,234,567.5", "12"], [1234567.5, 12]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1 234,5", "1\u00a0234", "1\u202f234"], [1234.5, 1234, 1234]),
        (["1'234.50", "1’000"], [1234.5, 1000]),
        (["12,34,567", "999"], [1234567, 999]),
        (["1,234", "12"], [1234, 12]),
        (["$1,200.50", "-$3", "$-4", "($5.00)", "$ 6", "US$7"], [1200.5, -3, -4, -5, 6, 7]),
        (["3.50-", "1.5"], [-3.5, 1.5]),
        (["3,50 €", "EUR 4", "5"], [3.5, 4, 5]),
        (["12%", "7.5 %", "0"], [12, 7.5, 0]),
        (["−3", "１２", "٤٢"], [-3, 12, 42]),
        (["1", "", "NA", "n/a", None, "#N/A"], [1, *[np.nan] * 5]),
        ([None, ""], [np.nan, np.nan]),
        ([True, False], [1, 0]),
    ],
)
def test_spellings(cells, expected):
    np.testing.assert_array_equal(numbers(cells), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "two"], "'age' should hold numbers, but row 2 has 'two'"),
        (["1", "1$2"], "row 2"),
        (["1", "5²"], "row 2"),
        (["1", "1,234 567"], "row 2"),
        (["1", "inf"], "row 2"),
        (["1", "-nan"], "row 2"),
        (["1", "1e999"], "row 2"),
        (["1,5", "2.5"], "mixes decimal commas"),
        (["1,234", "5,678"], "thousands or decimals"),
        (["$5", "€5"], "mixes units"),
        (["12%", "0.15"], "mixes units"),
    ],
)
def test_unclear_cells_are_refused(cells, message):
    with pytest.raises(LectError, match=message):
        numbers(pl.Series("age", cells))


def test_the_rest_of_the_file_settles_unclear_marks():
    german = pl.DataFrame({"a": ["1.234", "5.678"], "b": ["0,5", "x"]})
    assert numbers(german["a"], file_decimal_mark(german, ",")).tolist() == [1234, 5678]
    assert numbers(["1,234"], ",").tolist() == [1.234]
    assert numbers(["1.5"], ",").tolist() == [1.5]
    whole = pl.DataFrame({"a": ["1"]})
    assert [file_decimal_mark(whole, sep) for sep in (",", ";", "tab")] == [".", LIKELY_COMMA, None]
    assert file_decimal_mark(pl.DataFrame({"a": [1.5]})) is None


@pytest.mark.parametrize(
    ("like", "spelled"),
    [
        (["1.5", "22.25"], ["1200", "-3.5"]),
        (["1.0", "22.0"], ["1200.0", "-3.5"]),
        (["$1,000.00", "$2.50"], ["$1,200.00", "-$3.50"]),
        (["1 000,5 %", "2 %"], ["1 200 %", "-3,5 %"]),
        ([], ["1200", "-3.5"]),
    ],
)
def test_numbers_are_written_as_their_column_is(like, spelled):
    assert spell_numbers(np.array([1200, -3.5]), pl.Series(like, dtype=pl.String), None) == spelled


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text("0123456789.,' -+()eE$%٣²", max_size=9), st.sampled_from(".,"))
def test_a_cell_that_looks_numeric_is_never_read_as_a_gap(cell, hint):
    series = pl.Series("x", [cell])
    try:
        value = numbers(series, hint)[0]
    except LectError:
        assert not looks_numeric(series)[0] or "e" in cell.lower()
    else:
        assert np.isfinite(value) == bool(looks_numeric(series)[0])


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.floats(-1e12, 1e12), st.sampled_from(["1.234,5 €", "$1,234.5", "1 234,5", "0.5"]))
def test_what_is_written_reads_back(value, like):
    spelled = spell_numbers(np.array([value]), pl.Series([like]), None)
    assert numbers([like, *spelled])[1] == value


def test_a_comma_among_whole_numbers_needs_more_than_a_semicolon():
    frame = pl.DataFrame({"y": ["950", "1,200"], "clear": ["0,5", "1"], "dots": ["1.200", "950"]})
    hint = file_decimal_mark(frame.drop("clear"), ";")
    with pytest.raises(LectError, match="'1,200' could mark thousands or decimals"):
        numbers(frame["y"], hint)
    assert numbers(frame["dots"], hint).tolist() == [1200, 950]
    assert numbers(["950", "1,2000", "2,400"], hint).tolist() == [950, 1.2, 2.4]
    with collect_notes() as notes:
        assert numbers(frame["y"], file_decimal_mark(frame, ";")).tolist() == [950, 1.2]
    assert "'1,200' is read with a decimal comma" in notes[0]
