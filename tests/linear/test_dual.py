import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from lect.linear import dual
from lect.runtime.simd import LANES, aligned_zeros
from lect.text.ngrams import count_and_learn
from lect.text.units import FeatureOptions


@pytest.mark.parametrize("logistic", [False, True])
def test_each_lane_equals_liblinear_on_its_own_rows_and_scales(logistic):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(list("abcdefgh"), 12)) for _ in range(80)]
    rows, vocabulary = count_and_learn(texts, FeatureOptions((1, 2), (3, 3)))
    scales = random.uniform(0, 1, (rows.width, LANES)).astype(np.float32)
    row_scales = random.uniform(0.1, 0.4, (80, 2, LANES)).astype(np.float32)
    signs = random.choice([-1, 0, 1], (80, LANES)).astype(np.float32)
    table = dual.new_table(rows.width)
    table[:, 1] = scales**2
    *_, intercepts = dual.solve_path(
        rows, table, row_scales, signs, [0.1, 0.5], logistic, 0, 1e-5, 500
    )
    scores = dual.lane_scores(rows, table, row_scales) + intercepts

    kinds = 1 * (np.arange(rows.width) >= vocabulary.word_features)
    peer = LogisticRegression(solver="liblinear") if logistic else LinearSVC()
    for lane in range(LANES):
        matrix = rows.to_scipy().toarray() * scales[:, lane] * row_scales[:, kinds, lane]
        used = signs[:, lane] != 0
        peer.set_params(C=0.5, tol=1e-8).fit(matrix[used], signs[used, lane])
        assert scores[:, lane] == pytest.approx(peer.decision_function(matrix), abs=2e-3)


def test_lane_counts_equal_a_matrix_product():
    rows, _ = count_and_learn(["a b a", "b c", ""], FeatureOptions((1, 1), None))
    marks = aligned_zeros(3, 2)
    marks[:] = np.random.default_rng(0).integers(2, size=marks.shape)
    expected = np.einsum("rf,rkl->fkl", rows.to_scipy().toarray() > 0, marks)
    assert (dual.lane_counts(rows, marks) == expected).all()
