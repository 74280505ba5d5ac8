from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lect import LectError, NeighborsClassifier, NeighborsImputer, NeighborsRegressor
from lect import train_table_model as train

X = [str(n / 2) for n in range(12)]


def types_of(table, **settings):
    frame = NeighborsImputer(plain=True, **settings).fit(table).describe().to_frame()
    return dict(frame.select("column", "type").rows())


def test_types_are_inferred():
    table = {
        "caseId": [str(n) for n in range(12)],
        "name": [f"person-{n}" for n in range(12)],
        "comment": [f"it was fine on day {n}" for n in range(12)],
        "pay": ["$1,200.50", "$3", "NA"] * 4,
        "smokes": ["Yes", "no", "Y"] * 4,
        "born": ["31/01/2000", "01/02/2000"] * 6,
        "zip": ["2134", "10001"] * 6,
        "code": ["00123", "45678"] * 6,
        "paid": X,
        "band": ["18-24", "25-34", "65+"] * 4,
        "Latitude": X,
        "lng": X,
        "level": pl.Series(["lo", "hi"] * 6, dtype=pl.Enum(["lo", "hi"])),
    }
    assert list(types_of(table).values()) == [
        "number", "boolean", "date", "category", "category", "number", "category", "latitude",
        "longitude", "ordered", "left out: an id", "left out: an id", "left out: free text",
    ]  # fmt: skip


def test_types_can_be_overridden():
    table = {"id": list(range(12)), "a": [1, 2, 3] * 4, "b": ["lo", "HI"] * 6, "c": X}
    types = {"ID": "number", "a": "category", "b": ["lo", "mid", "hi"]}
    assert types_of(table, types=types, ignore=["c"]) == {
        "id": "number",
        "a": "category",
        "b": "ordered",
        "c": "left out: ignored",
    }


def test_ordered_categories_are_near_their_neighbours_in_the_order():
    table = {"level": ["lo", "mid", "top"], "y": [1, 2, 30]}
    model = NeighborsRegressor(2, types={"level": ["lo", "mid", "top"]}).fit(table, "y")
    assert model.predict({"level": ["lo"]}).tolist() == [1.5]


@pytest.mark.parametrize(
    ("cells", "filled"),
    [
        (["1.200,50 €", "3,00 €"], "1.200,50 €"),
        (["12%", "7%"], "12%"),
        (["31/01/2000", "01/02/2000"], "31/01/2000"),
        (["TRUE", "FALSE"], "TRUE"),
        ([True, False], True),
        ([date(2000, 1, 31), date(1960, 1, 1)], date(2000, 1, 31)),
        ([datetime(2000, 1, 31, 12, 30), datetime(1960, 1, 1)], datetime(2000, 1, 31, 12, 30)),
        ([3, 9], 3),
    ],
)
def test_fills_are_written_as_their_column_is(cells, filled):
    frame = pl.DataFrame({"x": [0, 9, 0], "y": [*cells, None]})
    found = NeighborsImputer(1).fit_transform(frame)
    assert found["y"].to_list() == [*cells, filled] and found.schema == frame.schema


def test_pandas_keeps_its_types():
    table = pd.DataFrame(
        {
            "x": [0.0, 9, 0],
            "count": pd.array([3, 9, None], "Int64"),
            "small": np.array([0.1, 0.7, np.nan], np.float32),
            "flag": pd.array([True, False, None], "boolean"),
            "kind": pd.Categorical(["b", "a", None], ["b", "a"], ordered=True),
            "day": pd.to_datetime(["2020-01-31", "2021-01-01", None]),
        }
    )
    filled = NeighborsImputer(1).fit_transform(table)
    assert filled.dtypes.equals(table.dtypes) and filled.iloc[2].equals(table.iloc[0])


def test_named_codes_are_gaps_and_na_can_be_kept():
    table = {
        "x": ["1", "9", "1", "1"],
        "y": ["5", "7", "-99.00", "NA"],
        "z": ["NA", "EU", "", "NA"],
    }
    filled = NeighborsImputer(1, missing={"y": [-99]}, keep=["NA"])
    assert filled.fit_transform(table)[2:].rows() == [("1", "5", "NA"), ("1", "5", "NA")]
    assert NeighborsImputer(1, missing=[-99]).fit_transform([[1, 5], [9, 7], [1, -99]])[2, 1] == 5


def test_numbers_mixed_with_words_are_never_silently_retyped(caplog):
    with pytest.raises(LectError, match="'age' holds numbers, but row 3 has 'refused'"):
        types_of({"age": ["31", "45", "refused"], "x": X[:3]})
    assert types_of({"pet": ["cat", "dog", "7"], "x": X[:3]})["pet"] == "category"
    assert "'pet' has numbers, such as '7'" in caplog.text


def test_new_rows_are_read_as_training_was():
    table = {"day": ["13/01/2020", "01/03/2020"], "ok": ["yes", "no"], "y": [1, 2]}
    model = NeighborsRegressor(1).fit(table, "y")
    assert model.explain({"day": "02/03/2020"}).predicted == 2
    assert model.explain({"OK": "TRUE"}).predicted == 1
    assert model.predict({"extra": [0], "ok": [False], "Day": [None]}).tolist() == [2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"k": 0}, "k must be a whole number from 1"),
        ({"k": 1.5}, "k must be"),
        ({"radius": -1}, "radius must be"),
        ({"radius": 1, "metric": "learned"}, "no fixed unit"),
        ({"metric": "gover"}, "Did you mean 'gower'"),
        ({"correct": True, "plain": True}, "needs the learned metric"),
        ({"types": {"a": "numeric"}}, "no type 'numeric'"),
        ({"types": {"a": 3}}, "no type '3'"),
        ({"types": {"b": ["x"]}}, "'y', which its order lacks"),
        ({"types": {"b": "boolean"}}, "should hold yes or no"),
        ({"ignore": ["aa"]}, "Did you mean 'a'"),
        ({"ignore": ["a", "b"]}, "No column is left"),
        ({"lat": "a"}, "both `lat` and `lon`"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(LectError, match=message):
        NeighborsImputer(**settings).fit({"a": [1, 2, None], "b": ["x", "y", "x"]})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "1", "NA"], NeighborsClassifier),
        (["a", "b", "c"], NeighborsClassifier),
        (["1,5", "2", "3"], NeighborsRegressor),
        (["2020-01-01", "2020-01-02", "2020-01-09"], NeighborsRegressor),
    ],
)
def test_train_chooses_by_the_target(cells, expected):
    model = train({"x": X, "y": cells * 4}, "y")
    assert type(model) is expected and len(model.predict_frame({"x": X})) == 12


@pytest.mark.parametrize("cell", ["soon", "1e200"])
def test_a_bad_cell_is_named_by_its_row_in_the_file(tmp_path, monkeypatch, cell):
    monkeypatch.setattr("lect.io.tables.delimited.BLOCK_CHARS", 256)
    model = NeighborsRegressor(plain=True).fit({"x": X, "y": X}, "y")
    good, bad = tmp_path / "good.csv", tmp_path / "bad.csv"
    good.write_text("x,z\n" + "1.5,a\n" * 20)
    bad.write_text("x,z\n" + "1.5,a\n" * 300 + f"{cell},a\n" + "1.5,a\n" * 20)
    with pytest.raises(LectError, match=r"bad\.csv: Column 'x'.* row 301\b"):
        model.predict_files([good, bad], tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_a_cell_is_read_alike_whether_or_not_its_column_needs_tidying():
    table = {"x": X, "size": ["low", "NA", "high"] * 4, "job": ["a", "b"] * 6, "y": X}
    model = NeighborsRegressor(2, types={"size": ["low", "NA", "high"]}).fit(table, "y")
    tidy = {"x": ["1.5", None], "size": ["low", "NA"], "job": ["b", None]}
    untidy = {name: [*cells, " n/a"] for name, cells in tidy.items()}
    np.testing.assert_array_equal(model._read(tidy)[2], model._read(untidy)[2][:2])
