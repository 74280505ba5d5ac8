import pickle

import numpy as np
import pytest
from sklearn import neighbors
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from lect import NeighborsClassifier, NeighborsImputer, NeighborsRegressor


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit")
@pytest.mark.parametrize("model", [NeighborsClassifier, NeighborsImputer, NeighborsRegressor])
def test_scikit_learns_checks(model):
    results = check_estimator(model(), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("width", [3, 10, 30])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_textbook_knn_equals_scikit_learns(width, weights):
    random = np.random.default_rng(0)
    x, queries = random.normal(size=(300, width)), random.normal(size=(80, width))
    y, labels = random.normal(size=300), random.integers(3, size=300)
    ours = NeighborsRegressor(7, metric="euclidean", weights=weights).fit(x, y)
    theirs = neighbors.KNeighborsRegressor(7, weights=weights).fit(x, y)
    np.testing.assert_allclose(ours.predict(queries), theirs.predict(queries))
    ours = NeighborsClassifier(7, metric="euclidean", weights=weights).fit(x, labels)
    theirs = neighbors.KNeighborsClassifier(7, weights=weights).fit(x, labels)
    np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), 1e-7)
    reach = 1.6 * width**0.5
    ours = NeighborsRegressor(radius=reach, metric="euclidean", weights=weights).fit(x, y)
    theirs = neighbors.RadiusNeighborsRegressor(reach, weights=weights).fit(x, y)
    np.testing.assert_allclose(ours.predict(queries), theirs.predict(queries))


def test_plain_distances_are_gowers():
    table = {"age": [20, 60, 30], "job": ["a", "a", "b"], "y": [1, 2, 3]}
    donors = NeighborsRegressor(plain=True).fit(table, "y").explain({"age": 20, "job": "b"}).donors
    assert donors["distance"].to_list() == pytest.approx([(10 / 40) / 2, 1 / 2, (1 + 1) / 2])


@pytest.mark.parametrize(
    ("aggregate", "k", "expected"),
    [("mean", 4, 28), ("median", 4, 5.5), ("median", 3, 10), ("mode", 4, 1), ("mode", 3, 10)],
)
def test_mean_median_and_mode(aggregate, k, expected):
    model = NeighborsRegressor(k, aggregate=aggregate).fit([[1], [2], [3], [4]], [10, 100, 1, 1])
    assert model.predict([[0], [0.1]]) == pytest.approx([expected] * 2)


def test_pipelines_grid_searches_and_pickles(survey):
    whole, gappy = survey(90)
    x, y = gappy.drop("job", "steps").to_numpy(), whole["steps"].to_numpy()
    pipeline = make_pipeline(NeighborsImputer(), LinearRegression())
    search = GridSearchCV(pipeline, {"neighborsimputer__k": [1, 8]}, cv=2).fit(x, y)
    assert search.best_score_ > 0.7
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(x), search.predict(x))
