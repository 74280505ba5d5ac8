import numpy as np
import pytest
from scipy import sparse

from lect.dialect import Question, Questionnaire
from lect.dialect.locate.network import Network
from lect.dialect.locate.network_training import gradients
from lect.dialect.surfaces import products
from lect.dialect.surfaces.kmeans import cluster
from lect.dialect.surfaces.settings import Smoothing
from lect.dialect.surfaces.smoothing import Smoother
from lect.geo.sphere import distance_km, unit_vectors

QUESTIONS = Questionnaire([Question(str(q), "", list("abc"), list("abc")) for q in range(24)])


@pytest.fixture(scope="module")
def survey():
    """Respondents who share sites, skip questions and give several answers."""
    random = np.random.default_rng(0)
    sites = np.vstack(
        [random.uniform((-2, -2), (2, 2), (14, 2)), [(0, 0), (1, 0), (-1, 0), (0, 1)]]
    )
    vectors = unit_vectors(*sites[np.r_[:18, random.integers(18, size=32)]].T)
    given = (random.random((50, 24, 3)) < 0.35).astype(np.float32)
    sheets = (given / np.maximum(given.sum(axis=2, keepdims=True), 1)).reshape(50, -1)
    return (
        sheets,
        vectors,
        Smoother.of(QUESTIONS, sparse.csr_array(sheets), vectors, np.ones(len(sheets))),
    )


def plain_shares(sheets, vectors, place, k, sigma, alpha):
    km = distance_km(vectors, place).round(7)
    edge = np.sort(km)[k - 1]
    places = np.where(km == edge, (k - (km < edge).sum()) / (km == edge).sum(), km < edge)
    gave = ((places * np.exp(-0.5 * (km / sigma) ** 2)) @ sheets).reshape(-1, 3)
    overall = sheets.sum(axis=0).reshape(-1, 3) + 0.5
    mixed = gave + alpha * overall / overall.sum(axis=1, keepdims=True)
    return (mixed / mixed.sum(axis=1, keepdims=True)).ravel()


@pytest.mark.parametrize("k", [1, 5, 8, 50])
def test_shares_equal_the_formula_and_ties_share_the_last_places(survey, k):
    sheets, vectors, smoother = survey
    places = unit_vectors([0, 0.5, 30], [0, 0, 30])
    expected = [plain_shares(sheets, vectors, place, k, 90, 2) for place in places]
    np.testing.assert_allclose(
        smoother.shares(places, Smoothing(k, 90, 2))[0].T, expected, atol=1e-6
    )


def test_the_search_leaves_out_the_row_itself_not_its_site(survey):
    sheets, vectors, smoother = survey
    options = np.array([1, 2, 7, 49]), np.array([40.0, 300]), np.array([0.1, 5])
    found = smoother.search(np.arange(50), *options)
    for position in np.ndindex(found.losses.shape):
        setting = [values[index] for values, index in zip(options, position, strict=True)]
        total = 0
        for row in range(50):
            others = np.arange(50) != row
            shares = plain_shares(sheets[others], vectors[others], vectors[row], *setting)
            total -= sheets[row] @ np.log(shares)
        assert found.losses[position] == pytest.approx(total / sheets.sum(), rel=1e-5)
    assert found.loss == pytest.approx(found.losses.min(), abs=1e-4)


def test_the_networks_gradients_are_the_slopes_of_its_loss():
    random = np.random.default_rng(0)
    weights = [random.normal(size=shape) for shape in ((6, 4), (4,), (4, 3))]
    sheets, spread, offset = random.random((5, 6)), random.random((3, 3)), random.random((5, 3))
    zone = np.array([0, 1, 2, 1, 0])

    def loss(shift, which, position):
        moved = [array.copy() for array in weights]
        moved[which][position] += shift
        logits = Network(*moved)(sheets) @ spread + offset
        return (np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(5), zone]).sum()

    shown = products.nonzero_rows(sheets.astype(np.float32))
    single = Network(*(array.astype(np.float32) for array in weights))
    spread, offset, kept = (a.astype(np.float32) for a in (spread, offset, np.ones((5, 4))))
    slopes = gradients(single, spread, shown, offset, zone, kept)
    for which, slope in enumerate(slopes):
        for position in np.ndindex(slope.shape):
            rise = loss(1e-6, which, position) - loss(-1e-6, which, position)
            assert slope[position] == pytest.approx(rise / 2e-6, abs=1e-4)


@pytest.mark.parametrize("width", [5, 128, 300])
def test_trainings_sparse_product_equals_numpys(width):
    random = np.random.default_rng(0)
    matrix = random.random((9, 20), np.float32) * (random.random((9, 20)) < 0.2)
    table = random.random((20, width), np.float32)
    found = products.sparse_product(products.nonzero_rows(matrix), table)
    np.testing.assert_allclose(found, matrix @ table, rtol=1e-5)


def test_trainings_interpolation_equals_numpys():
    random = np.random.default_rng(0)
    values, pull = random.random((21, 7), np.float32), random.random((30, 4))
    around = random.integers(0, 7, (30, 4), np.int32)
    expected = (values[:, around] * pull).sum(axis=2)
    np.testing.assert_allclose(products.interpolate(values, around, pull), expected, rtol=1e-5)


def test_a_mean_of_networks_gives_the_mean_of_their_outputs():
    random = np.random.default_rng(0)
    shapes, sheets = ((6, 4), (4,), (4, 3)), random.random((5, 6))
    networks = [Network(*(random.standard_normal(s, np.float32) for s in shapes)) for _ in range(3)]
    expected = np.mean([network(sheets) for network in networks], axis=0)
    np.testing.assert_allclose(Network.mean(networks)(sheets), expected, atol=1e-5)


def test_weighted_clusters_are_as_tight_as_scikit_learns():
    from sklearn.cluster import KMeans

    random = np.random.default_rng(0)
    points, weights = random.normal(size=(600, 3)), random.exponential(size=600) ** 2
    label = cluster(points, weights, 12, 0, tries=5)
    centres = np.array([np.average(points, 0, weights * (label == at)) for at in range(12)])
    theirs = KMeans(12, n_init=5, random_state=0).fit(points, sample_weight=weights).inertia_
    assert weights @ ((points - centres[label]) ** 2).sum(axis=1) < 1.05 * theirs
    assert len(set(cluster(np.repeat(points[:2], 5, axis=0), np.ones(10), 4, 0))) == 2


def test_survey_weights_enter_the_shares_and_the_search(survey):
    sheets, vectors, _ = survey
    weights = np.random.default_rng(1).uniform(0.2, 3, 50)
    scaled = sheets * weights[:, None]
    smoother = Smoother.of(QUESTIONS, sparse.csr_array(sheets), vectors, weights)
    place = unit_vectors([0.3], [0.2])
    found = smoother.shares(place, Smoothing(8, 90, 2))[0][:, 0]
    np.testing.assert_allclose(found, plain_shares(scaled, vectors, place, 8, 90, 2), atol=1e-6)
    total = 0
    for row in range(50):
        others = np.arange(50) != row
        shares = plain_shares(scaled[others], vectors[others], vectors[row], 7, 90, 2)
        total -= scaled[row] @ np.log(shares)
    search = smoother.search(np.arange(50), np.array([7]), np.array([90.0]), np.array([2.0]))
    assert search.loss == pytest.approx(total / scaled.sum(), rel=1e-4)
