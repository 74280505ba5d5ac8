"""Working beside pandas and scikit-learn."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

import lect

PENGUINS = lect.datasets.load_penguins().to_pandas().set_index(np.arange(344) + 1000)


def mixed_texts(rows=300):
    """The word 'maybe' has both labels equally often."""
    random = np.random.default_rng(0)
    labels = random.integers(2, size=rows)
    cues = np.where(np.arange(rows) % 2, np.array(["no", "yes"])[labels], "maybe")
    return [f"{cue} {random.integers(10**6)}" for cue in cues], labels


def test_tasks_give_pandas_for_pandas():
    codes = pd.DataFrame({"a": list("xxyy"), "b": list("xxyx")})
    for task in (lect.coder_agreement, lect.merge_codes):
        assert isinstance(task(codes, coders=["a", "b"]).to_frame(), pd.DataFrame)
        assert isinstance(task(pl.from_pandas(codes), coders=["a", "b"]).to_frame(), pl.DataFrame)
    sample = lect.draw_sample(PENGUINS, 20)
    assert sample.drop(columns="label").equals(PENGUINS.loc[sample.index])
    result = lect.NeighborsImputer().impute(PENGUINS)
    for frame in (result.frame, result.mask(), result.intervals(), *result.draws(2)):
        assert frame.index.equals(PENGUINS.index)
    assert result.frame.dtypes.equals(PENGUINS.dtypes) and not result.frame.isna().any(axis=None)
    assert isinstance(result.donors(1), pd.DataFrame) and len(result.stacked_draws(2)) == 688


def test_binned_columns_keep_their_categories():
    binned = PENGUINS.assign(bin=pd.cut(PENGUINS["bill_length_mm"], 3))
    filled = lect.NeighborsImputer().fit_transform(binned)["bin"]
    assert filled.dtype == binned["bin"].dtype and filled.notna().all()


def test_columns_named_by_numbers_are_matched_by_name():
    numbered = PENGUINS.set_axis(range(10, 18), axis=1)
    model = lect.train_table_model(numbered, 10, group=17)
    assert (model.predict(numbered.iloc[:, ::-1]) == model.predict(numbered)).all()
    assert list(model.predict_table(numbered))[:9] == [*range(10, 18), "predicted"]
    assert isinstance(model.evaluation_.to_frame(), pd.DataFrame)
    assert list(lect.NeighborsImputer().impute(numbered).mask()) == list(numbered)
    texts = pd.DataFrame(dict(enumerate(mixed_texts(60))))
    assert len(lect.train_text_model(texts, 0, 1).predict_table(texts)) == 60


def test_text_models_take_tables_where_they_take_texts(tmp_path):
    texts, labels = mixed_texts(80)
    frame, path = pl.DataFrame({"text": texts, "tone": labels}), tmp_path / "texts.parquet"
    frame.write_parquet(path)
    plain = lect.TextClassifier().fit(texts, labels)
    for table in (frame, path, str(path)):
        model = lect.TextClassifier().fit(table, "tone")
        assert (model.predict_proba(table) == plain.predict_proba(texts)).all()
    assert model.test(texts, labels).scores.overall == model.test(frame).scores.overall


def test_table_models_take_the_reading_options_that_their_errors_name(write):
    path = write("a;b\n" + "".join(f"{n}.600;{n if n % 9 else ''}\n" for n in range(1, 40)))
    with pytest.raises(lect.LectError, match="ReadOptions") as raised:
        lect.NeighborsImputer().impute(path)
    result = lect.NeighborsImputer().impute(path, options=lect.ReadOptions(decimal="."))
    assert raised.value.parameters == ["decimal"] and result.filled_cells == 4


def test_set_output_in_a_pipeline_and_globally():
    x = PENGUINS.select_dtypes("number").to_numpy()
    pipeline = clone(make_pipeline(lect.NeighborsImputer()).set_output(transform="pandas"))
    assert list(pipeline.fit_transform(x)) == ["x0", "x1", "x2", "x3", "x4"]
    with sklearn.config_context(transform_output="polars"):
        assert isinstance(lect.NeighborsImputer(plain=True).fit_transform(PENGUINS), pl.DataFrame)


@pytest.mark.parametrize(
    "check",
    [
        checks.check_set_output_transform,
        checks.check_set_output_transform_polars,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_scikit_learns_checks_of_output(check):
    assert check("NeighborsImputer", lect.NeighborsImputer(plain=True)) is None


@pytest.mark.parametrize(
    "check",
    [
        checks.check_estimator_cloneable,
        checks.check_estimator_repr,
        checks.check_valid_tag_types,
        checks.check_no_attributes_set_in_init,
        checks.check_parameters_default_constructible,
        checks.check_get_params_invariance,
        checks.check_set_params,
        checks.check_do_not_raise_errors_in_init_or_set_params,
    ],
)
@pytest.mark.parametrize(
    "model",
    [
        *(lect.TextClassifier, lect.TextRegressor, lect.TextVectorizer),
        *(lect.DialectModel, lect.NextWordModel),
    ],
)
def test_scikit_learns_checks_that_need_no_matrix(check, model):
    assert check(model.__name__, model()) is None


def test_metadata_is_routed(monkeypatch):
    texts, labels = mixed_texts(90)
    seen, fit = [], lect.TextClassifier._prepare
    monkeypatch.setattr(
        lect.TextClassifier, "_prepare", lambda *given: seen.append(given[3:]) or fit(*given)
    )
    metadata = {"groups": np.arange(90) // 3, "sample_weight": 1 + labels}
    with sklearn.config_context(enable_metadata_routing=True):
        model = lect.TextClassifier("bayes").set_fit_request(groups=True, sample_weight=True)
        model.set_score_request(sample_weight=True)
        found = cross_validate(model, texts, labels, cv=GroupKFold(3), params=metadata)
        steps = lect.NeighborsImputer(plain=True).set_fit_request(groups=True), Ridge()
        x = np.random.default_rng(0).normal(size=(90, 2))
        pipeline = make_pipeline(*steps).fit(x, labels, groups=metadata["groups"])
    assert [(len(groups), len(weights)) for groups, _, weights, *_ in seen] == [(60, 60)] * 3
    assert found["test_score"].min() > 0.6 and len(set(pipeline[0].fitted_.table.groups)) == 30


@pytest.mark.parametrize("method", ["auto", "bayes", "ridge", "lasso"])
def test_weights_move_probabilities_as_repeated_rows_would(method):
    texts, labels = mixed_texts()
    model = lect.TextClassifier(method, chars=None).fit(texts, labels, sample_weight=1 + 3 * labels)
    assert model.predict_proba(["maybe"])[0, 1] == pytest.approx(0.8, abs=0.07)
    assert model.evaluation_.baseline["accuracy"] == pytest.approx(0.8, abs=0.04)


def test_weights_in_a_regressor():
    texts, labels = mixed_texts()
    model = lect.TextRegressor(chars=None).fit(texts, labels, sample_weight=1 + 3 * labels)
    assert model.predict(["maybe"])[0] == pytest.approx(0.8, abs=0.07)


def test_a_weight_of_zero_removes_a_row_and_equal_weights_change_nothing():
    texts, labels = mixed_texts(120)
    plain = lect.TextClassifier().fit(texts[:80], labels[:80]).predict_proba(texts)
    weights = [7] * 80 + [0] * 40
    labels[-1] = 2
    weighted = lect.TextClassifier().fit(texts, labels, sample_weight=weights)
    assert (weighted.predict_proba(texts) == plain).all()
    with pytest.raises(lect.LectError, match="knn takes no `sample_weight`"):
        lect.TextClassifier("knn").fit(texts, labels, sample_weight=np.arange(120))


def test_importing_requests_does_not_warn():
    done = subprocess.run([sys.executable, "-W", "error", "-c", "import requests"], check=False)
    assert done.returncode == 0
