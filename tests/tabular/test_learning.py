"""The self-tuning parts: each against a plain oracle, and the whole on data with a known shape."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

from lect import NeighborsClassifier, NeighborsImputer, NeighborsRegressor, load
from lect.tabular import pool_estimates
from lect.tabular.knn import local_regression, metric_learning, space
from lect.tabular.knn.masking import MaskedRows, masked_like_missing
from lect.tabular.knn.trend import Trend
from lect.tabular.schema.encoding import EncodedTable


def coded(values, levels):
    return EncodedTable(values, np.array(levels), np.zeros(len(levels), bool))


def design(trend, values):
    levels, parts = trend.basis.locate(values)
    rows, matrix = np.arange(len(values)), np.zeros((len(values), len(trend.means) + 1))
    for level, part in zip(levels.T, parts.T, strict=True):
        matrix[rows, level] += 1 - part
        matrix[rows, level + 1] += part * (level >= 0)
    return matrix[:, :-1]


def test_the_trend_is_a_ridge_regression_on_the_columns_that_a_row_has():
    random = np.random.default_rng(0)
    values = np.column_stack([random.normal(size=(300, 3)), random.integers(3, size=300)])
    values[:, 0] += values[:, 1] ** 2 + values[:, 2] + (values[:, 3] == 1)
    trend = Trend.fit(coded(values, [0, 0, 0, 3]))
    full = design(trend, values)
    np.testing.assert_allclose(
        full[:, trend.basis.block(1)] @ trend.basis.knots[trend.basis.block(1)], values[:, 1]
    )
    queries = values[:6].copy()
    queries[:, 0] = queries[::2, 2] = np.nan
    located = trend.basis.locate(queries)
    slopes = trend.slopes(located[0], 0, trend.outputs(0, 0))
    found = slopes.at_queries(located)[:, 0] + values[:, 0].min()
    for row, query in enumerate(queries):
        used = np.repeat(~np.isnan(query), np.diff(trend.basis.starts))
        x = full[:, used] - full[:, used].mean(axis=0)
        beta = np.linalg.solve(
            x.T @ x + 300 * trend.penalty[np.ix_(used, used)], x.T @ values[:, 0]
        )
        assert found[row] == pytest.approx(values[:, 0].mean() + x[row] @ beta)
        last = x[:, -3:] @ beta[-3:]
        assert slopes.importances[row, 3] == pytest.approx(last.var())


def test_em_recovers_a_covariance_that_gaps_would_hide():
    random = np.random.default_rng(0)
    whole = random.multivariate_normal([0, 0, 0], 0.8 + 0.2 * np.eye(3), 3000)
    gappy = np.where(random.random(whole.shape) < 0.25, np.nan, whole)
    trend = Trend.fit(coded(gappy, [0, 0, 0]))
    owner = np.repeat(np.arange(3), np.diff(trend.basis.starts))
    lines = (owner[:, None] == np.arange(3)) * trend.basis.knots[:, None]
    np.testing.assert_allclose(lines.T @ trend.covariance @ lines, np.cov(whole.T), atol=0.04)


def test_features_are_interpolated_normal_scores():
    random = np.random.default_rng(0)
    values = np.column_stack([random.lognormal(size=2000), random.integers(3, size=(2000, 2))])
    queries = np.vstack([values[:50], [[-5, 9, 1], [np.nan, 0.5, 2], [1e3, np.nan, np.nan]]])
    expected = queries.copy()
    for at in (0, 1):
        knots, scores, slope = space._warp(np.sort(values[:, at]), straight=False)
        expected[:, at] = np.interp(queries[:, at], knots, scores)
        expected[:, at] += (queries[:, at] - knots[0]) * slope
    found = space.FeatureSpace(coded(values, [0, 0, 3]), "learned").features(queries)
    np.testing.assert_allclose(found, expected)


def test_local_lines_equal_a_weighted_ridge():
    random = np.random.default_rng(0)
    x, residuals, weights = random.normal(size=(20, 3)), random.normal(size=20), random.random(20)
    weights /= weights.sum()
    query = np.array([[0.3, -0.2, 1.0]])
    rises, influences, left = local_regression.local_lines(
        np.array([0, 20]), np.arange(20, dtype=np.int32), weights, residuals, x[:, 0].copy(),
        x[:, 1:].copy(), query[:, 0].copy(), query[:, 1:].copy(),
    )  # fmt: skip
    variances = np.cov(np.vstack([residuals, x.T]), aweights=weights, ddof=0).diagonal()
    scales = np.sqrt(weights @ weights * (12 * variances[0] + 0.1 * variances[1:]))
    ridge = Ridge(1).fit(x / scales, residuals, weights)
    expected = ridge.predict(query / scales)[0]
    assert weights @ residuals + rises[0] == pytest.approx(expected)
    assert influences @ residuals == pytest.approx(expected)
    np.testing.assert_allclose(left, residuals - ridge.predict(x / scales), atol=1e-9)


@pytest.mark.parametrize("model", [NeighborsRegressor, NeighborsClassifier])
def test_the_weights_gradient_equals_finite_differences(survey, model):
    target = "steps" if model is NeighborsRegressor else "job"
    fitted = model(correct=False).fit(survey(60)[0], target).fitted_
    pool = fitted.knn.base.pool(fitted.schema.target)
    trials = MaskedRows(pool, pool.having)
    rule, (asked, truth) = metric_learning.starting_rule(pool, trials), trials.ask(np.arange(1))

    def loss(change):
        near = pool.search(asked, metric_learning.replace(rule, log_weights=change[None]), 59)
        weights = local_regression.soft_weights(near.found.bounds, near.found.distances)[0]
        return ((pool.average(near, weights) - truth) ** 2).sum()

    numeric = np.array([loss(step) - loss(-step) for step in 1e-5 * np.eye(4)])
    found = metric_learning._gradient(trials, np.arange(1), rule, 59)[0][0]
    np.testing.assert_allclose(found / abs(found).max(), numeric / abs(numeric).max(), atol=1e-4)


def test_trial_cells_are_hidden_as_real_gaps_occur():
    random = np.random.default_rng(0)
    values = random.normal(size=(4000, 3))
    values[random.random(4000) < 0.3, :2] = np.nan
    values[random.random(4000) < 0.2, 2] = np.nan
    table = coded(values, [0, 0, 0])
    rates = np.isnan(masked_like_missing(table, 0, table.having(0), 0)).mean(axis=0)
    assert rates[1] == 1 and rates[2] == pytest.approx(0.2, abs=0.03)


def test_learned_weights_find_an_interaction_that_no_trend_shows():
    x = np.random.default_rng(0).uniform(-1, 1, (2000, 8))
    y = (x[:, 0] * x[:, 1] > 0).astype(int)
    plain, tuned = (NeighborsClassifier(plain=p).fit(x[:1500], y[:1500]) for p in (True, False))
    assert tuned.score(x[1500:], y[1500:]) > 0.94 > 0.88 > plain.score(x[1500:], y[1500:])
    table = np.column_stack([x, y])
    table[1500:, -1] = np.nan
    assert (NeighborsImputer().fit_transform(table)[1500:, -1] == y[1500:]).mean() > 0.92


@pytest.fixture(scope="module")
def imputed(survey):
    whole, gappy = survey(4000)
    return whole, gappy, NeighborsImputer().impute(gappy)


@pytest.mark.parametrize("gaps", [0, 0.02])
def test_a_small_difference_between_collinear_columns_is_learned(gaps, tmp_path):
    rng = np.random.default_rng(0)
    values = 10 * rng.normal(size=(500, 1)) + 0.3 * rng.normal(size=(500, 12))
    margin = values[:, 0] - values[:, 1] + 0.02 * rng.normal(size=500)
    known = np.where(rng.random((300, 12)) < gaps, np.nan, values[:300])
    model = NeighborsRegressor().fit(known, margin[:300])
    predicted = model.predict(values[300:])
    error = np.sqrt(np.mean((predicted - margin[300:]) ** 2))
    assert error < 0.3 * margin.std()
    model.save(tmp_path / "margin.lect")
    assert load(tmp_path / "margin.lect").predict(values[300:]).tolist() == predicted.tolist()


def test_fills_beat_plain_knn_stay_plausible_and_are_scored_honestly(imputed):
    whole, gappy, result = imputed
    plain = NeighborsImputer(plain=True).fit_transform(gappy)
    claimed = dict(result.to_frame().select("column", "error").rows())
    for name in ("age", "steps", "pace"):
        gaps = gappy[name].is_null()
        ours, theirs = (
            ((f[name] - whole[name]).filter(gaps) ** 2).mean() ** 0.5 for f in (result.frame, plain)
        )
        assert ours < 0.9 * theirs and claimed[name] == pytest.approx(ours, rel=0.2)
        assert result.frame[name].is_between(gappy[name].min(), gappy[name].max()).all()
    assert result.frame.schema == gappy.schema
    assert (result.frame["pace"].round(1) == result.frame["pace"]).all()
    assert "baseline in 'luck'" in result.summary()[-1]


def test_intervals_cover_what_they_say(imputed):
    whole, _, result = imputed
    for level in (0.5, 0.9):
        bounds = result.intervals(level)
        inside = [
            whole[name].is_between(bounds[f"{name}_low"], bounds[f"{name}_high"]).mean()
            for name in ("steps", "pace", "luck")
        ]
        assert np.mean(inside) == pytest.approx(level, abs=0.03)


def test_too_few_rows_give_the_whole_range_as_an_interval():
    result = NeighborsImputer().impute({"x": [1, 2, 3, 4], "y": [1, 5, 9, None]})
    assert result.intervals().row(3) == (1, 9)


def test_listed_donors_give_the_plain_fill(survey):
    gappy = survey(100)[1]
    result = NeighborsImputer(plain=True).impute(gappy)
    donors = result.donors().filter(column="luck").cast({"value": float})
    assert (gappy["luck"].gather(donors["donor_row"] - 1) == donors["value"]).all()
    means = donors.group_by("row").agg((pl.col("value") * pl.col("weight")).sum())
    np.testing.assert_allclose(result.frame["luck"].gather(means["row"] - 1), means["value"])
    assert result.mask()["luck"].is_not_null().equals(gappy["luck"].is_null())
    assert result.donors(1).height == result.filled_cells


def test_an_explanation_accounts_for_its_prediction(survey):
    whole = survey(300)[0]
    model = NeighborsRegressor().fit(whole, "steps")
    row = {"age": 25, "job": "field", "pace": 125.0, "luck": 0.1}
    explained = model.explain(row, donors=1000)
    assert explained.predicted == pytest.approx(model.predict([row])[0])
    assert explained.average == pytest.approx(
        explained.donors["weight"].dot(explained.donors["steps"])
    )
    assert whole["steps"].gather(explained.donors["row"] - 1).equals(explained.donors["steps"])
    assert explained.interval[0] < explained.predicted < explained.interval[1]
    assert sum(explained.weights.values()) == pytest.approx(1)
    assert (
        explained.corrections["pace"]
        * (125 - explained.donors["weight"].dot(explained.donors["pace"]))
        > 0
    )


def test_draws_cover_under_rubins_rules():
    """y goes missing more often where x is high, so its observed mean is far too low."""
    covered, naive = [], []
    for seed in range(80):
        random = np.random.default_rng(seed)
        x, noise = random.normal(size=(2, 200))
        y = np.where(random.random(200) < 1 / (1 + np.exp(0.5 - x)), np.nan, x + noise)
        result = NeighborsImputer(seed=seed).impute({"x": x, "y": y})
        draws = [draw.to_numpy() for draw in result.draws(5)]
        mean = pool_estimates([d[:, 1].mean() for d in draws], [d[:, 1].var() / 200 for d in draws])
        slopes = [np.polyfit(*d.T, 1, cov=True) for d in draws]
        slope = pool_estimates([s[0][0] for s in slopes], [s[1][0, 0] for s in slopes])
        covered.append((mean.low < 0 < mean.high, slope.low < 1 < slope.high))
        single = result.frame["y"]
        naive.append(abs(single.mean()) < 1.96 * single.std() / 200**0.5)
    assert (np.mean(covered, axis=0) >= 0.89).all()
    assert np.mean(naive) < np.mean(covered, axis=0)[0]


def test_draws_keep_a_rows_cells_together_and_ignore_row_order(survey):
    whole = survey(400, gaps=0)[0]
    hidden = pl.Series(np.arange(400) < 200)
    gappy = whole.with_columns(whole[name].set(hidden, None) for name in ("steps", "pace"))
    gappy = gappy.drop("age").with_columns(gappy["job"].set(pl.Series(np.arange(400) < 20), None))
    first, second = NeighborsImputer().impute(gappy).draws(2)
    assert first[:200].select(pl.corr("steps", "pace")).item() > 0.9
    assert not first.equals(second) and first[200:].equals(gappy[200:])
    assert NeighborsImputer().impute(gappy.reverse()).draws(1)[0].reverse().equals(first)
