import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lect.core.errors import LectError
from lect.io.columns.numbers import holds_codes, looks_numeric, numbers, spell_numbers
from lect.io.options import Conventions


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
        (["49.1 mm", "50", "7MM"], [49.1, 50, 7]),
        (["1 year", "12 years", "3 yrs"], [1, 12, 3]),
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
        (["5 kg", "500 g"], "mixes units"),
        (["1", "1e308"], "'1e308' in row 2, which is too large"),
        (["12%", "0.15"], "mixes units"),
    ],
)
def test_unclear_cells_are_refused(cells, message):
    with pytest.raises(LectError, match=message):
        numbers(pl.Series("age", cells))


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1.688", "1.25"], ";", [1.688, 1.25]),
        (["1.688", "2.100"], ",", [1.688, 2.1]),
        (["1,688", "2,100"], ";", [1.688, 2.1]),
        (["1.200", "950"], ";", [1200, 950]),
        (["1.200 €", "2.400 €"], ";", [1200, 2400]),
        (["52,000", "3,750"], ",", [52000, 3750]),
        (["1,234", "5678"], ",", [1.234, 5678]),
        (["1.688", "2.100"], ";", None),
        (["1,688", "1,389"], ",", None),
        (["1,200", "950"], ";", None),
        (["1.200", "950"], "\t", None),
    ],
)
def test_three_last_digits_are_settled_by_the_column_and_its_separator(cells, separator, expected):
    if expected is not None:
        assert numbers(cells, Conventions(separator)).tolist() == expected
        return
    with pytest.raises(LectError, match=r"thousands or decimals, in \d cells?.*decimal=.*decimal="):
        numbers(cells, Conventions(separator))
    mark, other = ".," if "." in cells[0] else ",."
    small, large = (numbers(cells, Conventions(separator, decimal))[0] for decimal in (mark, other))
    assert large == pytest.approx(1000 * small)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2", "3", "1,2", "2,3"], True),
        (["1", "1,2,4"], True),
        (["1", "2", "1|2"], True),
        (["1", "2", "5", "1,5", "2,5"], False),
        (["1", "2", "3", "1,3", "2,3", "3,3"], False),
        (["1", "2", "1,7", "2,8"], False),
        (["6 months", "1 year", "2 years"], True),
        (["1 year", "2 years"], False),
    ],
)
def test_ticked_codes_are_told_from_decimals(cells, expected):
    assert holds_codes(pl.Series(cells), Conventions(",")) == expected


def test_ticked_codes_that_could_be_decimals_stop():
    cells = pl.Series("race", ["1", "2", "3", "1,2", "1,2", "2,3"])
    with pytest.raises(
        LectError, match=r"'race', '1,2' could be a decimal or two ticked codes.* 3 cells"
    ):
        holds_codes(cells, Conventions(";"))
    assert [holds_codes(cells, Conventions(";", mark)) for mark in ".,"] == [True, False]


@pytest.mark.parametrize(
    ("like", "spelled"),
    [
        (["1.5", "22.25"], ["1200", "-3.5"]),
        (["1.0", "22.0"], ["1200.0", "-3.5"]),
        (["$1,000.00", "$2.50"], ["$1,200.00", "-$3.50"]),
        (["1 000,5 %", "2 %"], ["1 200 %", "-3,5 %"]),
        (["49.1 mm", "7.0 mm"], ["1200.0 mm", "-3.5 mm"]),
        ([], ["1200", "-3.5"]),
    ],
)
def test_numbers_are_written_as_their_column_is(like, spelled):
    assert spell_numbers(np.array([1200, -3.5]), pl.Series(like, dtype=pl.String), ".") == spelled


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text("0123456789.,' -+()eE$%٣²", max_size=9), st.sampled_from(".,"))
def test_a_cell_that_looks_numeric_is_never_read_as_a_gap(cell, hint):
    series = pl.Series("x", [cell])
    try:
        value = numbers(series, Conventions(decimal=hint))[0]
    except LectError:
        assert not looks_numeric(series)[0] or "e" in cell.lower()
    else:
        assert np.isfinite(value) == bool(looks_numeric(series)[0])


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.floats(-1e12, 1e12), st.sampled_from(["1.234,5 €", "$1,234.5", "1 234,5", "0.5"]))
def test_what_is_written_reads_back(value, like):
    spelled = spell_numbers(np.array([value]), pl.Series([like]), ".")
    assert numbers([like, *spelled])[1] == value
