"""A column is read by its own cells, and a doubtful reading stops with its remedies."""

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lect import LectError, NeighborsImputer, coder_agreement, read_table
from lect.io.columns.missing import check_missing_codes, real_values

AGES, RATINGS = list(range(18, 80)), [1, 2, 3, 4, 5] * 10
INCOMES = [0] * 90 + [500, 3000, 5000, 15_000, 41_000]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (AGES, [-99]),
        (AGES, [-9, -8]),
        (AGES, [999]),
        (AGES, [-1, -1]),
        (RATINGS, [99]),
        (RATINGS, [8, 8, 8, 9, 9, 9]),
        (list(range(1950, 2000)), [9999]),
        (list(np.linspace(-3, 3, 40)), [-99.9]),
    ],
)
def test_a_code_far_outside_its_column_stops(values, codes):
    column = np.array(values + codes, float)
    with pytest.raises(LectError, match=rf"'x' has .*{codes[-1]} in \d rows?.*missing=.*keep="):
        check_missing_codes(column, "x")
    check_missing_codes(column, "x", keep=list(map(str, codes)))


@pytest.mark.parametrize(
    "values",
    [
        [*AGES, 88, 99],
        [*RATINGS, 9],
        list(range(-1, 9)),
        list(range(-12, 30)),
        [*INCOMES, 99_999],
        [*AGES, 500],
        list(range(1, 10)) * 5,
    ],
)
def test_ordinary_values_that_look_like_codes_pass(values):
    assert check_missing_codes(np.array(values, float), "x") is None


@pytest.mark.parametrize(
    ("cells", "as_feature", "as_label"),
    [
        (["+", "-"], ["-"], ["-"]),
        (["EU", "AS", "NA"], ["NA"], ["NA"]),
        (["DE", "FR", "NA", None], ["NA"], ["NA"]),
        (["DE", "FR", "NA"], None, None),
        (["male", "female", "NA"], [], None),
        (["M", "F", "NA"], [], None),
        (["A+", "A-", "-"], [], None),
        (["1", "2", "NA"], [], []),
        (["tax", "war", "#N/A"], [], []),
    ],
)
def test_which_spellings_are_real_values(cells, as_feature, as_label):
    for are_labels, expected in ((False, as_feature), (True, as_label)):
        if expected is None:
            with pytest.raises(LectError, match=r"in 1 row.*missing=.*keep="):
                real_values(pl.Series("x", cells), are_labels=are_labels)
        else:
            assert real_values(pl.Series("x", cells), are_labels=are_labels) == expected


def test_r_shows_its_missing_values_by_leaving_off_the_quotes(write):
    rows = [(n // 2, "ab"[n % 2], ['"tax"', '"war"', "NA"][n * 7 // 5 % 3]) for n in range(40)]
    text = '"item","coder","label","land"\n' + "".join(
        f'{i},"{c}",{label},"NA"\n' for i, c, label in rows
    )
    blank = coder_agreement(write(text.replace(",NA,", ",,"))).alpha
    assert coder_agreement(write(text)).alpha == blank
    assert read_table(write(text)).labels("land").unique().to_list() == ["NA"]


COLUMNS = {
    "three decimals": ["1.688", "1.389", "2.100"],
    "decimal commas": ["0,5", "12,25", "7"],
    "ticks": ["1", "2", "3", "1,2", "2,3"],
    "thousands": ["52,000", "950", "3,750"],
    "points": ["0.5", "1.25", "NA"],
    "regions": ["NA", "EU", "AS"],
    "blood": ["+", "-"],
    "day first": ["31/01/2024", "01/02/2024"],
    "month first": ["01/31/2024", "01/02/2024"],
    "lengths": ["49.1 mm", "50.2 mm", "7.5 mm"],
}


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.permutations(list(COLUMNS)), st.integers(2, 6), st.sampled_from(",;\t"))
def test_no_column_changes_how_another_is_read(write, names, count, separator):
    def reading(chosen):
        frame = pl.DataFrame(
            {"n": range(30)} | {name: (COLUMNS[name] * 15)[:30] for name in chosen}
        )
        model = NeighborsImputer(plain=True).fit(write(frame.write_csv(separator=separator)))
        return {
            column.name: (column.kind, set(column.categories), column.range)
            for column in model.columns_
        }

    alone = {}
    for name in names[:count]:
        try:
            alone |= reading([name])
        except LectError as error:
            assert separator == ";" and name in str(error) and "decimal=" in str(error)
    assert reading([name for name in alone if name != "n"]) == (alone or reading([]))
