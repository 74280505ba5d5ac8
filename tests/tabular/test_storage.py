import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import lect
from lect import LectError, NeighborsClassifier, NeighborsImputer, NeighborsRegressor
from lect.io.storage.modelfile import read_model, write_model

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (NeighborsRegressor(), "steps"),
        (NeighborsClassifier(missing={"age": [-99]}), "job"),
        (NeighborsRegressor(radius=0.1, types={"job": ["desk", "shop", "field"]}), "pace"),
    ],
)
def test_saving_changes_no_prediction(survey, tmp_path, model, target):
    new = survey(40, seed=1)[1]
    model.fit(survey(120)[1], target).save(tmp_path / "m.lect")
    loaded = lect.load(tmp_path / "m.lect")
    level = None if model.role == "classifier" else 0.8
    assert_frame_equal(
        loaded.predict_frame(new, level), model.predict_frame(new, level), check_exact=True
    )
    assert str(loaded.evaluate()) == str(model.evaluate())
    assert "every cell of the" in loaded.describe().to_dict()["holds"]


def test_a_saved_imputer_fills_columns_that_had_no_gaps(survey, tmp_path):
    whole, gappy = survey(120)
    imputer = NeighborsImputer().fit(whole.with_columns(gappy["age"]))
    imputer.save(tmp_path / "m.lect")
    assert_frame_equal(lect.load(tmp_path / "m.lect").transform(gappy), imputer.transform(gappy))


def test_left_out_columns_and_rows_are_not_stored(tmp_path):
    table = {"name": ["SECRET", "b", "c"], "x": ["u", "v", "HIDDEN"], "y": [1, 2, None]}
    NeighborsRegressor(ignore=["name"]).fit(table, "y").save(tmp_path / "m.lect")
    saved = (tmp_path / "m.lect").read_bytes()
    assert b"SECRET" not in saved and b"HIDDEN" not in saved


def rule(metadata):
    return next(iter(metadata["rules"].values()))


@pytest.mark.parametrize(
    "damage",
    [
        lambda m, a: a.update(values=a["values"] + 7),
        lambda m, a: a.update(values=a["values"][:, 1:]),
        lambda m, a: a.update(values=a["values"] * np.nan),
        lambda m, a: a.update(source_rows=a["source_rows"][1:]),
        lambda m, a: a.update({"trend.starts": a["trend.starts"] * 2}),
        lambda m, a: a.update({"trend.covariance": a["trend.covariance"][1:]}),
        lambda m, a: rule(m).update(local=[99]),
        lambda m, a: rule(m).update(cues=[0, 1, 2]),
        lambda m, a: rule(m).update(k=-1),
        lambda m, a: rule(m).update(blend=[1]),
        lambda m, a: m.update(rules={}),
        lambda m, a: m["schema"].update(target=99),
        lambda m, a: m["schema"]["columns"][0].update(kind="other"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    stored = read_model(STORED / "regressor.lect", ["table-regressor"])
    damage(stored.metadata, stored.arrays)
    write_model(tmp_path / "m.lect", stored.kind, stored.metadata, stored.arrays)
    with pytest.raises(LectError, match="is damaged"):
        lect.load(tmp_path / "m.lect")


def test_stored_files_still_open_and_predict():
    penguin = {"bill_length_mm": 49, "bill_depth_mm": 15, "flipper_length_mm": 220}
    assert lect.load(STORED / "classifier.lect").explain(penguin).predicted == "Gentoo"
    assert 4800 < lect.load(STORED / "regressor.lect").explain(penguin).predicted < 5600
    assert lect.load(STORED / "imputer.lect").explain(penguin, "island").predicted == "Biscoe"


def test_predicting_imports_no_heavy_library():
    code = (
        "import sys, lect; lect.load(sys.argv[1]).explain({'sex': 'male'}); "
        "print({'sklearn', 'matplotlib', 'pandas', 'scipy.stats'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, STORED / "regressor.lect"]
    assert subprocess.check_output(command, text=True).strip() == "set()"
