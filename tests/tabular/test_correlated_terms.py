"""Imputation must not shrink a formula's correlated terms. All tables are simulated."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import gamma, norm

import lect
from lect.tabular.multiple_imputation.posterior import draw_linear, draw_logistic
from lect.tabular.multiple_imputation.residuals import ErrorDensity


def gap(columns, name, formula, term, share=0.25, **settings):
    """How far the estimate is from the complete rows', in its own standard errors."""
    frame = pl.DataFrame(columns)
    gone = np.random.default_rng(9).random(len(frame)) < share
    frame = frame.with_columns(frame[name].set(pl.Series(gone), None))
    row = lect.regress_table(frame, formula, **settings).to_frame().filter(term=term)
    return abs(row["estimate"][0] - row["complete_estimate"][0]) / row["se"][0]


@pytest.mark.parametrize(("missing", "group"), [("x", None), ("y", None), ("x", "none")])
def test_fixed_effects_of_more_than_fifty_states(missing, group):
    random, state = np.random.default_rng(0), np.arange(560) // 8
    level = random.normal(size=70)[state]
    x = level + 0.1 * random.normal(size=560)
    columns = {"state": state, "year": np.arange(560) % 8, "x": x}
    columns["y"] = 3 * level - x + 0.1 * random.normal(size=560)
    assert gap(columns, missing, "y ~ x + C(state)", "x", group=group, draw_count=10) < 0.6


def test_a_missing_outcome_agrees_with_the_complete_rows_though_the_curve_fits_badly():
    random = np.random.default_rng(0)
    age = 21 * random.random(700) ** 2
    columns = {"age": age, "height": 50 + 28 * age**0.5 + (1 + age / 4) * random.normal(size=700)}
    assert gap(columns, "height", "height ~ age + I(age**2) + I(age**3)", "age") < 0.3


def test_a_square_of_a_missing_age_with_skewed_errors():
    random = np.random.default_rng(0)
    age = random.uniform(16, 66, 3000)
    columns = {"age": age, "wage": (age - 0.01 * age**2 - 10) * random.gamma(4, 1 / 4, 3000)}
    assert gap(columns, "age", "wage ~ age + I(age**2)", "age", draw_count=10) < 0.6


def test_a_logistic_outcome_on_raw_years():
    random = np.random.default_rng(0)
    year = random.integers(1980, 2020, 1500)
    columns = {"year": year, "y": random.random(1500) < expit(1 - (year - 2000) ** 2 / 150)}
    assert gap(columns, "y", "y ~ year + I(year**2)", "year", 0.4) < 0.5


def test_draws_are_least_squares_and_stay_finite_where_rows_leave_them_open():
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    features = np.array([np.ones(200), x, x + 0.01 * random.normal(size=200)])
    y = features[1] - features[2] + 0.01 * random.normal(size=200)
    right = np.linalg.lstsq(features.T, y)[0]
    assert draw_linear(features, y, random).mode == pytest.approx(right, rel=1e-6)
    aliased = np.vstack([features, x, np.zeros(200), np.full(200, -0.1)])
    found = draw_linear(aliased, y, random)
    assert found.mode @ aliased == pytest.approx(right @ features, abs=1e-6)
    assert np.abs(found.coefficients).max() < 2
    assert np.abs(draw_logistic(aliased[[0, 1, 3, 4]], 1.0 * (x > 0), None, random)[1]).max() < 50


def test_the_errors_density_against_the_true_one():
    random = np.random.default_rng(0)
    mean, at = random.uniform(5, 20, 20_000), np.array([8.0, 12, 16])
    for law, scale in ((norm(0, 1), lambda m: 3 + 0 * m), (gamma(4, -2, 0.5), lambda m: m / 3)):
        errors = scale(mean) * law.rvs(len(mean), random_state=1)
        found = ErrorDensity.of(mean, errors, errors.std()).log_density(np.full(3, 11.0), at)
        right = law.logpdf((11 - at) / scale(at)) - np.log(scale(at))
        assert found - found[1] == pytest.approx(right - right[1], abs=0.15)
