"""The tree grower, beside an exhaustive search and scikit-learn's ensembles."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

from lect.classify.methods.tree_growing import SplitCandidates, grow_boosted, grow_forest, grow_tree
from lect.classify.methods.tree_scorer import TreeScorer
from lect.text.ngrams import Counts


def scores(trees, matrix, classes):
    bounds = matrix.indptr.astype(np.int64)
    rows = Counts(bounds, bounds[1:], matrix.indices, matrix.data, matrix.shape[1])
    return TreeScorer.join(trees, np.arange(matrix.shape[1]), classes).score(rows)[0]


def simulated(rows, classes, seed):
    random = np.random.default_rng(seed)
    matrix = sparse.random(rows, 60, 0.1, "csr", np.float32, random)
    pulls = (matrix > 0) @ np.random.default_rng(0).normal(size=(60, classes))
    return matrix, pulls.argmax(axis=1)


@pytest.mark.parametrize("depth", [1, 4, 200])
def test_a_leaf_holds_the_mean_of_the_rows_that_reach_it(depth):
    matrix, _ = simulated(300, 2, 1)
    random, questions = np.random.default_rng(depth), SplitCandidates.about(matrix)
    values, weights = random.uniform(-1, 1, 300), random.integers(3, size=300).astype(float)
    fitted, sample = np.zeros(300), (np.zeros(300, np.int32), values * weights, weights, weights)
    tree = questions.tree(grow_tree(questions.answers, sample, depth, 7, fitted), 1)
    used, reached = weights > 0, scores([tree], matrix, 1)[0]
    assert reached[used] == pytest.approx(fitted[used])
    leaf = np.unique(reached[used], return_inverse=True)[1]
    means = np.bincount(leaf, (values * weights)[used]) / np.bincount(leaf, weights[used])
    assert means[leaf] == pytest.approx(fitted[used]) and 2 <= len(means) <= 2**depth


def test_a_common_feature_is_also_split_at_its_median():
    matrix = sparse.csr_matrix(np.linspace(0.1, 1, 40, dtype=np.float32)[:, None])
    targets = np.arange(40) // 20
    assert (scores(grow_forest(matrix, targets, 30, 0), matrix, 2).argmax(axis=0) == targets).all()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("grow", "peer"),
    [
        (grow_forest, RandomForestClassifier(50, random_state=0)),
        (
            grow_boosted,
            GradientBoostingClassifier(
                n_estimators=50, max_depth=6, max_features="sqrt", random_state=0
            ),
        ),
    ],
)
def test_as_accurate_as_scikit_learn(grow, peer, classes):
    (known, labels), (unseen, truth) = simulated(600, classes, 1), simulated(2000, classes, 2)
    ours = scores(grow(known, labels, 50, 0), unseen, classes).argmax(axis=0)
    assert (ours == truth).mean() > peer.fit(known > 0, labels).score(unseen > 0, truth) - 0.03
