import numpy as np
import pandas as pd
import polars as pl
import pytest

from lect.core.messages import collect_notes
from lect.io.columns.cells import categories, codes_among
from lect.io.columns.missing import with_nulls


def test_only_blanks_are_unlabelled():
    coded = categories(["None", "NA", "No", "0", "", " ", None])
    assert coded.names == ["0", "NA", "No", "None"]
    assert coded.codes.tolist() == [3, 1, 2, 0, -1, -1, -1]


def test_spellings_of_one_label_merge_with_a_note():
    with collect_notes() as notes:
        coded = categories(["Yes", "yes ", "Yes", "café", "cafe\u0301", "1", "1.0"])
    assert (len(coded.names), coded.counts.tolist()) == (3, [2, 3, 2])
    assert "Yes" in coded.names
    assert "counted as one label" in notes[0]


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pl.Series])
def test_numeric_labels_sort_as_numbers(make):
    coded = categories(make([10.0, 2.0, np.nan]))
    assert (coded.names, coded.codes.tolist()) == (["2", "10"], [1, 0, -1])


def test_known_names_match_whatever_their_case():
    assert codes_among(["B ", "a", "", None, "c"], ["A", "b"]).tolist() == [1, 0, -1, -1, -2]


def test_gaps_and_their_overrides():
    cells = pl.Series(["NA", "n/a", "-99", "None", " "])
    assert with_nulls(cells).to_list() == [None, None, "-99", "None", None]
    assert with_nulls(cells, ["-99"], ["na"]).to_list() == ["NA", None, None, "None", None]
