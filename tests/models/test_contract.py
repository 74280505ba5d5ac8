"""What every model promises."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import lect
from lect.core.results import Result, jsonable

STORED = sorted(Path(__file__).parent.parent.glob("*/stored/*.lect"))


def saved(model, path):
    model.save(path)
    return path.read_bytes()


def test_test_and_evaluation_are_one_type_with_intervals_and_a_baseline(task):
    for found in (task.model.evaluation_, task.model.test(task.new)):
        assert type(found) is lect.Evaluation and found.baseline
        assert set(found.baseline) <= set(found.scores.overall)
        assert all(e.low <= e.value <= e.high for e in found.scores.overall.values())
        printed = json.loads(json.dumps(jsonable(found), allow_nan=False))
        assert set(printed["intervals"]) == set(found.scores.overall)
        assert found.to_frame().height and found.findings[0][:40] in str(found)


def test_the_evaluation_and_the_predictions_survive_saving_and_pickling(task, tmp_path):
    model = task.model
    model.save(tmp_path / "model.lect")
    for copy in (lect.load(tmp_path / "model.lect"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is type(model) and copy.evaluation_.held_out is None
        assert jsonable(copy.evaluation_) == jsonable(model.evaluation_)
        assert str(copy.evaluation_) == str(model.evaluation_)
        assert copy.evaluation_.to_frame().equals(model.evaluation_.to_frame())
        assert copy.predict_table(task.new).equals(model.predict_table(task.new))


def test_predicting_explaining_and_testing_change_nothing(task, tmp_path):
    model, before = task.model, saved(task.model, tmp_path / "before.lect")
    assert len(model.predict(task.inputs(task.new))) == task.new.height
    for result in (model.explain(*task.explained), model.describe(), model.test(task.new)):
        assert isinstance(result, Result) and str(result) and json.dumps(jsonable(result))
    assert saved(model, tmp_path / "after.lect") == before


def test_a_table_comes_back_in_the_library_that_it_came_in(task, tmp_path):
    rows = task.new.to_pandas().set_index(pd.Index(np.arange(60)[::-1] // 2, name="case"))
    ours, theirs = task.model.predict_table(task.new), task.model.predict_table(rows)
    assert isinstance(ours, pl.DataFrame) and ours.columns[: task.new.width] == task.new.columns
    assert theirs.index.equals(rows.index) and list(theirs) == ours.columns
    assert pl.from_pandas(theirs).rows() == ours.rows()
    assert isinstance(task.model.test(rows).to_frame(), pd.DataFrame)
    task.new.write_parquet(tmp_path / "new.parquet")
    assert task.model.predict_table(tmp_path / "new.parquet").equals(ours)


def test_a_clone_is_unfitted_and_learns_the_same(task):
    copy = clone(task.model)
    assert copy.get_params() == task.model.get_params()
    with pytest.raises(NotFittedError):
        _ = copy.evaluation_
    task.fit(copy, task.train.head(150))
    assert jsonable(copy.evaluation_) != jsonable(task.model.evaluation_)
    task.fit(copy, task.train)
    assert jsonable(copy.evaluation_) == jsonable(task.model.evaluation_)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_stored_files_have_an_evaluation_or_say_why_not(path, tmp_path):
    model = lect.load(path)
    found = model.evaluation_
    assert found.scores.overall or found.warnings
    assert ("saved without its evaluation" in str(found)) == (
        model.kind.startswith("text") and path.stem.endswith("1")
    )
    model.save(tmp_path / "again.lect")
    assert str(lect.load(tmp_path / "again.lect").evaluation_) == str(found)


def test_an_imputer_is_tuned_by_fit_and_never_by_transform(monkeypatch):
    whole = lect.datasets.load_penguins().drop_nulls()
    imputer = lect.NeighborsImputer().fit(whole)
    monkeypatch.setattr("lect.tabular.knn.model.tune", pytest.fail)
    blank = whole.head(5).with_columns(sex=None, body_mass_g=None)
    assert imputer.transform(blank).null_count().sum_horizontal().item() == 0


def test_printing_an_imputation_computes_nothing(monkeypatch):
    result = lect.NeighborsImputer().impute(lect.datasets.load_penguins())
    monkeypatch.setattr("lect.tabular.knn.model.KnnModel._answers", pytest.fail)
    monkeypatch.setattr("lect.tabular.evaluation.ClusterBootstrap", pytest.fail)
    assert "Filled 19 cells" in str(result)
