import krippendorff
import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from lect import coder_agreement
from lect.coders.levels import LEVELS

NAN = np.nan
# Krippendorff (2011), Computing Krippendorff's Alpha-Reliability: four coders by twelve units.
KRIPPENDORFF = [
    [1, 2, 3, 3, 2, 1, 4, 1, 2, NAN, NAN, NAN],
    [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, NAN, 3],
    [NAN, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, NAN],
    [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, NAN],
]
# Stuart (1953): the grades of 7,477 women's right and left eyes.
STUART = [[1520, 266, 124, 66], [234, 1512, 432, 78], [117, 362, 1772, 205], [36, 82, 179, 492]]
# Fleiss (1971): six diagnoses for each of thirty patients.
FLEISS = (
    "444444 222555 233335 555555 222444 113333 333355 113334 114444 555555 "
    "144444 124444 222333 144444 224445 333335 111455 111112 224444 133555 "
    "555555 244444 224555 114444 144445 222224 111155 224444 133333 555555"
)

quick = settings(max_examples=30, deadline=None, derandomize=True)


def agreement(grid, **options):
    columns = {f"c{coder:02}": np.array(row, float) for coder, row in enumerate(grid)}
    return coder_agreement(columns, coders=list(columns), **options)


def two_coders(table):
    first, second = np.indices(np.shape(table)).reshape(2, -1)
    return np.repeat(first, np.ravel(table)), np.repeat(second, np.ravel(table))


@st.composite
def grids(draw, gaps=True, coders=None):
    shape = (coders or draw(st.integers(3, 6)), draw(st.integers(5, 25)))
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    values = draw(st.sampled_from([[0, 1], [0, 1, 2, 3], [0, 0.001, 2.5, 7, 900]]))
    grid = np.where(
        random.random(shape) < 0.5, *(random.choice(values, s) for s in (shape, shape[1]))
    )
    grid = np.where(random.random(shape) < 0.3 * gaps, NAN, grid)
    assume(all(len(set(row[~np.isnan(row)])) > 1 for row in grid))
    return grid


@pytest.mark.parametrize(
    ("level", "published"), list(zip(LEVELS, [0.743421, 0.815388, 0.849107, 0.797403], strict=True))
)
def test_krippendorffs_example(level, published):
    assert agreement(KRIPPENDORFF, level=level).alpha.value == pytest.approx(published, abs=5e-7)


def test_fleiss_diagnoses():
    result = agreement(np.array([list(patient) for patient in FLEISS.split()]).T)
    assert result["fleiss_kappa"].value == pytest.approx(0.430245, abs=5e-7)
    assert result.alpha.value == pytest.approx(0.433410, abs=5e-7)
    assert result["gwet_ac1"].value == pytest.approx(0.44788, abs=5e-6)


def test_stuarts_eye_grades_and_the_width_of_their_interval():
    result = agreement(two_coders(STUART), level="ordinal")
    published = {"": 0.595389, "_linear": 0.652380, "_quadratic": 0.702334}
    for weights, value in published.items():
        found = result[f"cohen_kappa{weights}"]
        assert found.value == pytest.approx(value, abs=5e-7)
        error = inter_rater.cohens_kappa(np.array(STUART), wt=weights[1:] or None).std_kappa
        assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.2)


def test_kappa_and_ac1_differ_where_one_label_dominates_and_the_reading_says_why():
    result = agreement(two_coders([[118, 5], [2, 0]]))
    assert result["cohen_kappa"].value == pytest.approx(-0.02339, abs=5e-6)
    assert result["gwet_ac1"].value == pytest.approx(0.94078, abs=5e-6)
    assert "differ because 97% of codes are '0'" in str(result)


@quick
@given(grids(), st.sampled_from(LEVELS))
def test_alpha_with_and_without_each_coder_equals_the_krippendorff_package(grid, level):
    def theirs(rows):
        paired = rows[:, (~np.isnan(rows)).sum(axis=0) > 1]
        if len(np.unique(paired[~np.isnan(paired)])) < 2:
            return None
        return pytest.approx(krippendorff.alpha(rows, level_of_measurement=level), abs=1e-8)

    assume(theirs(grid) is not None)
    result = agreement(grid, level=level)
    assert result.alpha.value == theirs(grid)
    without = result.by_coder.sort("coder")["alpha_without"].to_list()
    assert without == [theirs(np.delete(grid, coder, 0)) for coder in range(len(grid))]


@quick
@given(grids(gaps=False))
def test_fleiss_kappa_and_alpha_by_category_equal_their_peers(grid):
    result = agreement(grid, level="nominal")
    table, _ = inter_rater.aggregate_raters(grid.T)
    assert result["fleiss_kappa"].value == pytest.approx(inter_rater.fleiss_kappa(table))
    for label, alpha in result.by_category.select("label", "alpha").rows():
        marked = (grid == float(label)).astype(int)
        assert alpha == pytest.approx(krippendorff.alpha(marked, level_of_measurement="nominal"))


@quick
@given(grids(gaps=False, coders=2))
def test_two_coders_coefficients_equal_scipy_and_scikit_learn(grid):
    result = agreement(grid, level="interval")
    peers = {"pearson_r": stats.pearsonr, "spearman_rho": stats.spearmanr}
    for name, peer in (peers | {"kendall_tau_b": stats.kendalltau}).items():
        assert result[name].value == pytest.approx(peer(*grid).statistic, abs=1e-9)
    ranks = np.unique(grid, return_inverse=True)[1].reshape(grid.shape)
    result = agreement(ranks, level="ordinal")
    for weights in ("", "_linear", "_quadratic"):
        expected = cohen_kappa_score(*ranks, weights=weights[1:] or None)
        assert result[f"cohen_kappa{weights}"].value == pytest.approx(expected, abs=1e-9)


def test_intervals_match_a_plain_bootstrap_of_items():
    random = np.random.default_rng(1)
    grid = np.clip(np.round(random.normal(2, 1, 150) + random.normal(0, 0.8, (2, 150))), 0, 4)
    samples = [grid[:, random.integers(150, size=150)] for _ in range(400)]
    result = agreement(grid, level="ordinal")
    peers = {
        "krippendorff_alpha": lambda s: krippendorff.alpha(s, level_of_measurement="ordinal"),
        "spearman_rho": lambda s: stats.spearmanr(*s).statistic,
        "kendall_tau_b": lambda s: stats.kendalltau(*s).statistic,
    }
    for name, peer in peers.items():
        expected = np.quantile(list(map(peer, samples)), [0.025, 0.975])
        assert [result[name].low, result[name].high] == pytest.approx(expected, abs=0.025), name


def test_thousands_of_distinct_large_values():
    random = np.random.default_rng(0)
    grid = 1.7e9 + random.normal(0, 1, 2500) + random.normal(0, 0.5, (2, 2500))
    expected = 1 - ((grid[0] - grid[1]) ** 2).mean() / (2 * grid.var(ddof=1))
    result = agreement(grid)
    assert result.level == "interval"
    assert result.alpha.value == pytest.approx(expected)
    assert agreement(grid, level="ratio").alpha.value == pytest.approx(expected, abs=1e-5)
    assert agreement(grid, level="nominal").alpha.value == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("level", LEVELS)
def test_one_category_is_undefined_with_a_reason(level):
    result = agreement([[1, 1, 1, 2], [1, 1, 1, NAN]], level=level)
    found = result.to_dict()
    assert found["krippendorff_alpha"]["value"] is None
    assert "only label on items coded twice is '1'" in found["krippendorff_alpha"]["undefined"]
    assert found["percent_agreement"]["value"] == 1
    assert "undefined" in str(result)
    assert "nan" not in str(result).casefold().split()


def test_test_questions_are_pointed_out_and_can_be_left_out():
    random = np.random.default_rng(0)
    rows = [(i, c, random.integers(2), False) for i in range(60) for c in range(3)]
    rows += [(100 + i, c, i % 2, True) for i in range(6) for c in range(20)]
    frame = pl.DataFrame(rows, ["item", "coder", "label", "screener"], orient="row")
    result, plain = coder_agreement(frame), coder_agreement(frame.filter(~pl.col("screener")))
    assert "exclude=['screener'] leaves them out" in str(result)
    assert result.heavy_items.alpha_without == pytest.approx(plain.alpha.value)
    assert coder_agreement(frame.drop("screener")).heavy_items.remedy == "max_codes=9"
    for options in ({"exclude": "screener"}, {"exclude": ["Screener=TRUE"]}, {"max_codes": 9}):
        assert coder_agreement(frame, **options).alpha.value == pytest.approx(plain.alpha.value)


def test_the_careless_coder_the_disputed_item_and_gold_scores_are_found():
    codes = {
        "ann": list("aabbcc"),
        "bo": list("aabbca"),
        "cy": list("abbacb"),
        "gold": [*"aab", *[None] * 3],
    }
    result = coder_agreement(codes, coders="ann,bo,cy", gold="gold")
    assert result.by_coder.select("coder", "gold_accuracy").row(0) == ("cy", pytest.approx(2 / 3))
    assert result.gold_accuracy.value == pytest.approx(8 / 9)
    assert result.disputed.select("item", "codes").row(0) == ("6", "a ×1, b ×1, c ×1")
    assert result.by_pair.select("coder", "other").row(-1) == ("ann", "bo")
