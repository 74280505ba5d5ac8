"""Draws keep a table's relations. benchmarks/validity measures their coverage at length."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from lect import NeighborsImputer
from lect.tabular import pool_estimates


def draws(columns, chances, count=4, groups=None):
    random, whole = np.random.default_rng(9), pl.DataFrame(columns)
    gone = {name: pl.Series(random.random(len(whole)) < p) for name, p in chances.items()}
    gappy = whole.with_columns(whole[name].set(mask, None) for name, mask in gone.items())
    return whole, NeighborsImputer(plain=True).impute(gappy, groups).draws(count)


def slopes(table, *terms):
    matrix = table.select(*(t.alias(str(n)) for n, t in enumerate(terms)), one=1.0).to_numpy()
    return np.linalg.lstsq(matrix, table["y"].to_numpy())[0]


def assert_same_slopes(whole, drawn, *terms, within):
    mean = np.mean([slopes(table, *terms) for table in drawn], axis=0)
    assert mean == pytest.approx(slopes(whole, *terms), abs=within)


def test_barnard_and_rubins_interval_matches_mice():
    """pool.scalar in mice 3.15, with n = 20 and k = 2, gives 4.433696928 degrees of freedom."""
    from scipy.stats import t

    found = pool_estimates([1, 1.5, 2.5, 1.2], [0.4, 0.5, 0.45, 0.6], df=18)
    assert found.high == pytest.approx(1.55 + t.ppf(0.975, 4.433696928) * 1.041666667**0.5)


def test_binary_and_nominal_regressors_keep_their_effects():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 4000))
    b, kind = random.integers(2, size=4000), random.choice(list("pqr"), 4000)
    y = x + b + (kind == "q") + noise
    chances = dict.fromkeys(("x", "b", "kind"), expit(0.6 * y - 1.5))
    whole, drawn = draws({"y": y, "x": x, "b": b, "kind": kind}, chances)
    assert_same_slopes(whole, drawn, pl.col("x"), pl.col("b"), pl.col("kind") == "q", within=0.08)
    assert set(drawn[0]["b"]) == {0, 1} and set(drawn[0]["kind"]) == set("pqr")


@pytest.mark.parametrize("missing", ["y", "x"])
@pytest.mark.parametrize("other", ["x", "z"])
def test_clear_interactions_and_squares_are_kept(missing, other):
    x, z, noise = np.random.default_rng(0).normal(size=(3, 3000))
    y = x + z + x * {"x": x, "z": z}[other] + noise
    chance = expit(x + 0.7 * z - 0.8) if missing == "y" else expit(0.5 * y - 1.5)
    whole, drawn = draws({"y": y, "x": x, "z": z}, {missing: chance})
    assert_same_slopes(
        whole, drawn, pl.col("x"), pl.col("z"), pl.col("x") * pl.col(other), within=0.1
    )


def test_draws_are_values_that_the_column_could_hold():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 600))
    columns = {"x": x, "pay": np.exp(x + noise).round(2), "rating": (3 + x).round().clip(1, 5)}
    columns["share"] = (80 + 20 * x + 5 * noise).clip(0, 100).round(1)
    _, drawn = draws(columns, dict.fromkeys(("pay", "rating", "share"), expit(x - 1)))
    stacked = pl.concat(drawn)
    assert stacked["pay"].min() >= 0 and stacked["share"].max() == 100
    assert set(stacked["rating"]) == {1, 2, 3, 4, 5}


def test_groups_stay_as_alike_as_they_were():
    random, school = np.random.default_rng(0), np.arange(1500) // 15
    own, noise = random.normal(size=100)[school], random.normal(size=(2, 1500))
    for score in (own + noise[0], 1 * (own + noise[0] > 0)):
        columns = {"school": school, "score": score, "other": noise[1]}
        whole, drawn = draws(columns, {"score": 0.5}, groups="school")
        spreads = [t.group_by("school").mean()["score"].var() for t in (whole, *drawn)]
        assert np.mean(spreads[1:]) == pytest.approx(spreads[0], rel=0.15)


def test_another_tables_draws_learn_from_the_fitted_one():
    x = np.random.default_rng(0).normal(size=200).round(2)
    imputer = NeighborsImputer(plain=True).fit({"x": x, "y": 3 * x + np.sin(np.arange(200)) / 10})
    drawn = [d["y"][0] for d in imputer.fill({"x": [1.0, 0.0], "y": [None, 0.1]}).draws(5)]
    assert drawn == pytest.approx([3] * 5, abs=0.3) and len(set(drawn)) > 1
