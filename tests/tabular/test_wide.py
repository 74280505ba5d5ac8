"""Tables so wide that each column's predictors are screened first."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import lect
from lect import LectError, NeighborsImputer, NeighborsRegressor
from lect.io.storage.modelfile import read_model, write_model
from lect.tabular.knn.components import ridge_components
from lect.tabular.knn.screening import Screening
from lect.tabular.schema.encoding import EncodedTable

ROWS, WIDTH = 250, 120


def simulated(rows=ROWS, width=WIDTH, seed=0):
    """Columns 0 and 1 predict each other alone. The rest weakly follow one trait."""
    random = np.random.default_rng(seed)
    values = 0.5 * random.normal(size=(rows, 1)) + random.normal(size=(rows, width))
    values[:, 0] = random.normal(size=rows)
    values[:, 1] = values[:, 0] + 0.2 * random.normal(size=rows)
    return values


def framed(values):
    return pl.DataFrame(values, [f"v{at}" for at in range(values.shape[1])], nan_to_null=True)


def with_gaps(values):
    return np.where(np.random.default_rng(9).random(values.shape) < 0.1, np.nan, values)


def coded(values):
    width = values.shape[1]
    return EncodedTable(values, np.zeros(width, np.int64), np.zeros(width, bool))


@pytest.fixture(scope="module")
def imputed():
    whole = simulated()
    gappy = framed(with_gaps(whole)).with_columns(
        sign=pl.when(pl.Series(whole[:, 0] > 0)).then(pl.lit("up")).otherwise(pl.lit("down"))
    )
    imputer = NeighborsImputer()
    return whole, gappy, imputer, imputer.impute(gappy)


def test_one_strong_predictor_and_many_weak_ones_are_both_used(imputed):
    whole, gappy, _, result = imputed
    misses = np.where(np.isnan(gappy[:, :WIDTH]), result.frame[:, :WIDTH] - framed(whole), np.nan)
    assert np.nanmean(misses[:, 1][gappy["v0"].is_not_null().to_numpy()] ** 2) ** 0.5 < 0.3
    # Knowing the trait leaves an error of 1, and the mean one of 1.118.
    error = np.nanmean(misses[:, 2:] ** 2) ** 0.5
    assert error < 1.07 and not result.is_noise
    assert result.to_frame()["error"][2:].mean() == pytest.approx(error, rel=0.04)
    bounds = result.intervals(0.9)
    inside = [
        c.is_between(bounds[f"{c.name}_low"], bounds[f"{c.name}_high"]) for c in framed(whole)
    ]
    assert pl.concat(inside).mean() == pytest.approx(0.9, abs=0.025)


def test_wide_noise_is_called_noise():
    codes = np.random.default_rng(60).integers(2, size=(60, 300))
    answers = np.where(np.isnan(with_gaps(codes)), None, np.array(["a", "b"])[codes])
    result = NeighborsImputer().impute({f"v{at}": list(c) for at, c in enumerate(answers.T)})
    assert result.is_noise and result.to_frame()["error"].mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("rows", "width"), [(100, 1000), (2500, 260)])
def test_screening_never_sees_the_rows_that_are_scored(rows, width):
    noise = np.random.default_rng(0).normal(size=(rows, width))
    model = NeighborsRegressor().fit(noise[:, 1:], noise[:, 0])
    assert model.evaluation_.is_noise
    assert abs(model.evaluation_.scores.overall["correlation"].value) < 2.5 / min(rows, 500) ** 0.5


def test_the_error_allows_for_a_module_that_is_missing_whole():
    whole = simulated(400)
    gappy = whole.copy()
    gappy[:100, 2:] = np.nan
    errors = NeighborsImputer().impute(gappy).to_frame()[2:]
    assert errors["error"].mean() > 0.99 * errors["baseline"].mean()


def test_a_subtable_has_least_squares_scores_of_the_other_columns():
    values = with_gaps(simulated().clip(-2, 2))
    screening = Screening.of(coded(values), ROWS, None)
    subtable = screening.subtables[screening.homes[5]]
    assert 5 in subtable.columns and len(subtable.columns) <= 40
    centred = values - np.nanmean(values, axis=0)
    scaled = np.nan_to_num(centred / np.sqrt(np.nansum(centred**2, axis=0)))
    loadings = np.linalg.svd(scaled)[2][0]
    loadings[subtable.columns] = 0
    expected = scaled @ loadings / (~np.isnan(values) @ loadings**2)
    found = subtable.values(values)[:, len(subtable.columns)]
    np.testing.assert_allclose(found * np.sign(found @ expected), expected, atol=1e-4)


def test_order_threads_and_saving_change_nothing(imputed, tmp_path):
    _, gappy, imputer, result = imputed
    order = np.random.default_rng(0).permutation(ROWS)
    with ThreadPoolExecutor(2) as executor, lect.using(jobs=1, executor=executor):
        found = NeighborsImputer().fit_transform(gappy[order][:, ::-1])
    assert_frame_equal(found[np.argsort(order)][gappy.columns], result.frame)
    imputer.save(tmp_path / "m.lect")
    for copy in (lect.load(tmp_path / "m.lect"), pickle.loads(pickle.dumps(imputer))):
        assert_frame_equal(copy.transform(gappy[:20]), result.frame[:20])


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("screening.homes", lambda homes: homes + 999),
        ("screening.homes", lambda homes: homes[::-1]),
        ("screening.columns", lambda columns: columns[::-1]),
        ("screening.effects", lambda effects: effects[1:]),
        ("screening.shares", lambda shares: shares * np.nan),
        ("trend.1.stiffness", lambda factors: -factors),
    ],
)
def test_damaged_screening_is_refused(imputed, tmp_path, name, damage):
    imputed[2].save(path := tmp_path / "m.lect")
    stored = read_model(path, ["table-imputer"])
    arrays = {**stored.arrays, name: damage(stored.arrays[name])}
    write_model(path, "table-imputer", stored.metadata, arrays)
    with pytest.raises(LectError, match="damaged"):
        lect.load(path)


def test_evidence_names_the_tables_own_columns(imputed):
    _, gappy, imputer, result = imputed
    row = int((gappy["v1"].is_null() & gappy["v0"].is_not_null()).arg_true()[0])
    strong = imputer.explain(gappy.row(row, named=True), "v1")
    assert strong.predicted == pytest.approx(result.frame["v1"][row])
    assert next(iter(strong.weights)) == "v0" and sum(strong.weights.values()) == pytest.approx(1)
    listed = result.donors().filter(row=row + 1, column="v1")
    assert listed["donor_row"][:10].to_list() == strong.donors["row"].to_list()
    assert listed["value"][:10].cast(float).to_list() == pytest.approx(list(strong.donors["v1"]))
    assert "other columns" in imputer.explain(gappy.row(row, named=True), "v7").corrections


def test_groups_and_a_place_go_with_every_subtable():
    random = np.random.default_rng(0)
    person, places = np.arange(240) // 4, random.uniform(0, 10, (240, 2))
    values = with_gaps(simulated(240) + random.normal(size=(60, WIDTH))[person])
    rows = framed(values).with_columns(lat=places[:, 0], lon=places[:, 1], person=person)
    imputer = NeighborsImputer(types={"person": "category"}).fit(rows, groups="person")
    assert imputer.transform(rows).null_count().sum_horizontal().item() == 0
    assert {"lat", "person"} <= set(
        imputer.explain(rows.drop_nulls("v4").row(0, named=True), "v3").weights
    )


def test_a_wide_target_is_predicted_from_screened_columns():
    values = simulated(500, 400)
    strong, weak = (NeighborsRegressor().fit(framed(values[:200]), c) for c in ("v1", "v2"))
    new = framed(values[200:])
    assert strong.score(new) > 0.9 and weak.score(new) > 0.08
    columns = strong.evaluation_.to_frame()
    assert columns.sort("weight", nulls_last=True, descending=True)["column"][0] == "v0"


def test_many_small_independent_effects_are_not_screened_away(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(1000, 260))
    y = x @ random.choice([-1, 1], 260) / 16 + 0.5 * random.normal(size=1000)
    model = NeighborsRegressor().fit(x[:700], y[:700])
    assert model.score(x[700:], y[700:]) > 0.6
    model.save(tmp_path / "m.lect")
    np.testing.assert_array_equal(lect.load(tmp_path / "m.lect").predict(x), model.predict(x))


@pytest.mark.parametrize(("width", "size"), [(10, 1), (90, 1), (90, 4)])
def test_ridge_scores_are_those_of_a_fit_without_the_rows_group(width, size):
    random = np.random.default_rng(0)
    x = random.normal(size=(60, width)) + random.normal(size=(60, 1))
    y = x.mean(axis=1, keepdims=True) + 0.3 * random.normal(size=(60, 1))
    x, y = ((c := a - a.mean(axis=0)) / np.linalg.norm(c, axis=0) for a in (x, y))
    groups = np.arange(60, dtype=np.uint64) // size
    slopes, offsets = ridge_components(x, y, replace(coded(x), groups=groups if size > 1 else None))
    fits = [Ridge(width / 60 * 4.0**power).fit(x, y[:, 0]) for power in range(-2, 4)]
    best = max(fits, key=lambda fit: np.corrcoef(fit.coef_, slopes[:, 0])[0, 1])
    expected = cross_val_predict(best, x, y[:, 0], groups=groups, cv=LeaveOneGroupOut())
    found = (x @ slopes + offsets)[:, 0] * np.linalg.norm(best.coef_)
    np.testing.assert_allclose(found, expected, atol=1e-8)
