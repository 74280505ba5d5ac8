import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist

from lect.core.errors import LectError
from lect.neighbors.sparse import DISTANCES, SparseIndex
from lect.neighbors.votes import Neighbors

random = np.random.default_rng(0)
# Small counts with a few common features: many ties, and both the dense and the sparse path.
ROWS = random.poisson(1.5 / np.arange(1, 61), (400, 60)).astype(float)
ROWS = ROWS[ROWS.any(axis=1)]


def oracle(distance):
    rows = ROWS > 0 if distance == "jaccard" else ROWS
    found = cdist(rows, rows, distance.replace("manhattan", "cityblock"))
    if distance in ("cosine", "jaccard"):
        found[ROWS @ ROWS.T == 0] = np.inf
    np.fill_diagonal(found, np.inf)
    return found


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("by_radius", [False, True])
def test_search_equals_brute_force_with_all_ties(distance, by_radius):
    expected, own = oracle(distance), np.arange(len(ROWS))
    radius = np.quantile(expected, 0.02, method="lower")
    limits = {"radius": radius} if by_radius else {"k": 5}
    found = SparseIndex(csr_matrix(ROWS), distance).search(
        csr_matrix(ROWS), **limits, exclude=(own, own)
    )
    for query, apart in enumerate(expected):
        part = slice(*found.bounds[query : query + 2])
        edge = radius if by_radius else np.sort(apart)[4]
        inside = np.isfinite(apart) & (apart <= edge + 1e-10)
        assert sorted(found.rows[part]) == np.flatnonzero(inside).tolist()
        assert found.distances[part] == pytest.approx(np.sort(apart[inside]), abs=1e-10)


def test_k_above_the_row_count():
    with pytest.raises(LectError, match="k must be"):
        SparseIndex(csr_matrix(ROWS[:3])).search(csr_matrix(ROWS), k=4)


def neighbors(*distances):
    count = len(distances)
    return Neighbors(
        np.array([0, count]), np.arange(count, dtype=np.int32), np.array(distances, float)
    )


def test_rows_tied_at_the_edge_share_the_remaining_weight():
    assert neighbors(1, 2, 2, 3).weights(2).tolist() == [0.5, 0.25, 0.25, 0]


@pytest.mark.parametrize("k", [1, 2, 3])
def test_exact_matches_take_all_of_the_distance_weight(k):
    assert neighbors(0, 0, 0, 1).weights(k, "distance") @ [0, 10, 50, 5] == pytest.approx(20)


@pytest.mark.parametrize(("distances", "winner"), [((1, 2), 0), ((1, 1), 1)])
def test_a_tied_vote_goes_by_distance_then_frequency(distances, winner):
    found = neighbors(*distances)
    winners, tied = found.winners(found.weights(2), np.array([0, 1]), np.array([3, 9]))
    assert (winners[0], tied[0]) == (winner, True)
