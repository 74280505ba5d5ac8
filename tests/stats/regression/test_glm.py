import numpy as np
import pytest
import statsmodels.api as sm

from lect.stats.regression.glm import fit_regression
from lect.stats.regression.sandwich import Clusters

ROW = np.arange(1, 61)
GROUP, X, Z = np.floor(ROW**0.5), np.sin(ROW), np.cos(ROW**2)
Y, MATRIX = X + np.sin(7 * ROW) + np.cos(GROUP), np.column_stack([ROW**0, X, Z])


@pytest.mark.parametrize(
    ("outcome", "groups", "se", "freedom"),
    [
        (Y, GROUP, [0.336852851, 0.276449456, 0.149400103], [4.90892035, 5.09262742, 4.71184921]),
        (Y, None, [0.140521336, 0.195352634, 0.162375048], [43.0705589, 38.2017495, 33.2064357]),
        (Y > 0.3, GROUP, [0.554941, 0.396002, 0.280403], [4.89396, 5.07920, 4.69144]),
    ],
)
def test_cr2_matches_clubsandwich(outcome, groups, se, freedom):
    """The figures are from coef_test in R's clubSandwich 0.5.8, which scales a logit otherwise."""
    family, within = ("logistic", 0.005) if outcome.dtype == bool else ("linear", 1e-7)
    clusters = None if groups is None else Clusters(groups)
    found = fit_regression(MATRIX, 1.0 * outcome, family, None, clusters).coefficients
    assert found.variances**0.5 == pytest.approx(se, rel=within)
    assert found.freedom == pytest.approx(freedom, rel=within)


def test_weighted_and_logistic_fits_match_statsmodels():
    weights = 1.0 + ROW % 5
    for ours, theirs in (
        (
            fit_regression(MATRIX, Y, "linear", weights),
            sm.WLS(Y, MATRIX, weights).fit(cov_type="HC2"),
        ),
        (fit_regression(MATRIX, 1.0 * (Y > 0), "logistic"), sm.Logit(Y > 0, MATRIX).fit(disp=0)),
    ):
        assert ours.coefficients.estimates == pytest.approx(theirs.params)
        assert ours.coefficients.variances**0.5 == pytest.approx(theirs.bse)


def test_many_small_clusters_match_the_plain_formula():
    random = np.random.default_rng(0)
    groups = random.permutation(np.arange(60_000) // 3)
    matrix = np.column_stack([np.ones(60_000), random.uniform(size=60_000)])
    outcome = random.normal(size=20_000)[groups] + random.normal(size=60_000)
    ours = fit_regression(matrix, outcome, "linear", None, Clusters(groups)).coefficients
    theirs = sm.OLS(outcome, matrix).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert ours.variances**0.5 == pytest.approx(theirs.bse, rel=1e-3)


def test_firths_estimate_of_a_separated_table_adds_a_half_to_each_cell():
    exposed = np.repeat([0.0, 0.0, 1.0], [7, 3, 6])
    outcome = np.repeat([0.0, 1.0, 1.0], [7, 3, 6])
    fit = fit_regression(np.column_stack([np.ones(16), exposed]), outcome, "logistic")
    assert fit.penalized
    assert fit.coefficients.estimates[1] == pytest.approx(np.log(6.5 / 0.5 * 7.5 / 3.5), abs=1e-4)


def test_a_collinear_column_is_left_out_and_years_squared_are_not():
    year = 1990.0 + ROW % 30
    matrix = np.column_stack([MATRIX, 2 * X - Z, year, year**2])
    fit = fit_regression(matrix, Y, "linear")
    assert fit.aliases == {3: [1, 2]} and np.isnan(fit.coefficients.estimates[3])
    assert fit.coefficients.estimates[5] == pytest.approx(
        sm.OLS(Y, np.column_stack([MATRIX, year - 2005, (year - 2005) ** 2])).fit().params[4]
    )


def test_a_clusters_own_dummy_has_no_standard_error_but_a_slope_within_has():
    dummies = GROUP[:, None] == np.unique(GROUP)
    fit = fit_regression(np.column_stack([X, dummies]), Y, "linear", None, Clusters(GROUP))
    assert np.isfinite(fit.coefficients.variances).tolist() == [True] + [False] * 7
