import numpy as np
import pytest

from lect.neighbors.dense import ProductIndex, TreeIndex, make_index
from lect.neighbors.mixed import CATEGORY, NUMBER, PLACE, PLACE_REST, MixedIndex, Queries


def oracle(index, queries, k, radius=np.inf):
    """Every distance in plain NumPy; for each query, {row: distance} of its neighbours."""
    found, gap_costs = [], index.gap_costs(queries.values)
    for query, weights, gaps, own in zip(
        queries.values, queries.weights, gap_costs, queries.own, strict=True
    ):
        apart = abs(index.values - query)
        apart[:, index.kinds == CATEGORY] = np.sign(apart[:, index.kinds == CATEGORY])
        for at in np.flatnonzero(index.kinds == PLACE):
            chords = np.linalg.norm(apart[:, at : at + 3], axis=1)
            apart[:, at] = 2 * np.arcsin(np.minimum(chords / 2, 1))
        counts = ~np.isnan(query) & (index.kinds != PLACE_REST) & (weights > 0)
        costs = np.where(np.isnan(apart), gaps, apart**index.power)[:, counts]
        distances = (costs @ weights[counts]) ** (1 / index.power)
        distances[np.isnan(apart[:, counts]).all(axis=1)] = np.inf
        if own >= 0:
            distances[own] = np.inf
        edge = min(radius, np.sort(distances)[min(k or len(index), len(index)) - 1])
        near = np.flatnonzero((distances <= edge * (1 + 1e-9)) & np.isfinite(distances))
        found.append(dict(zip(near.tolist(), distances[near], strict=True)))
    return found


def check(index, queries, k, radius=np.inf):
    found = index.search(queries, k, radius)
    for query, expected in enumerate(oracle(index, queries, k, radius)):
        part = slice(found.bounds[query], found.bounds[query + 1])
        assert sorted(found.rows[part]) == sorted(expected)
        np.testing.assert_allclose(found.distances[part], [expected[r] for r in found.rows[part]])
        assert (np.diff(found.distances[part]) >= 0).all()
    return found


def mixed_rows(count, random):
    points = random.normal(size=(count, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    points[random.random(count) < 0.2] = np.nan
    plain = np.column_stack(
        [random.normal(size=count), random.integers(5, size=count), random.integers(3, size=count)]
    )
    plain[random.random(plain.shape) < 0.3] = np.nan
    kinds = np.array([NUMBER, NUMBER, CATEGORY, PLACE, PLACE_REST, PLACE_REST])
    return np.hstack([plain, points]), kinds


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(
    ("donors", "k", "radius"),
    [(1300, 1, np.inf), (1300, 7, np.inf), (1300, 400, np.inf), (9, 20, np.inf), (700, None, 0.6),
     (700, 5, 0.3)],
)  # fmt: skip
def test_mixed_search_equals_the_oracle(power, donors, k, radius):
    random = np.random.default_rng(0)
    values, kinds = mixed_rows(donors, random)
    own = np.arange(min(donors, 60))
    weights = random.random((len(own), 6)) * (random.random((len(own), 6)) > 0.1)
    index, queries = MixedIndex(values, kinds, power), Queries(values[own], weights, own)
    found = check(index, queries, k, radius)
    np.testing.assert_allclose(index.costs(queries, found).sum(axis=1), found.distances**power)


@pytest.mark.parametrize("power", [1, 2])
def test_a_donors_gap_costs_what_a_random_donor_would(power):
    values = np.array([[0.0, 0], [2, 0], [4, 1], [np.nan, np.nan]])
    costs = MixedIndex(values, np.array([NUMBER, CATEGORY]), power).gap_costs(np.array([[1.0, 0]]))
    np.testing.assert_allclose(costs, [[np.mean([1, 1, 9]) ** (power / 2), 4 / 9]])


def numeric_rows(style, width, random):
    if style == "ties":
        return random.integers(3, size=(900, width)) / 10
    values = random.normal(size=(900, width))
    if style == "huge":  # differences far below single precision
        values[:450] += 1.7e9
    return values


@pytest.mark.parametrize("style", ["normal", "ties", "huge"])
@pytest.mark.parametrize(
    ("width", "power", "engine"),
    [(3, 2, TreeIndex), (20, 1, MixedIndex), (7, 2, ProductIndex), (40, 2, ProductIndex)],
)
@pytest.mark.parametrize("leave_out", [False, True])
def test_every_engine_finds_the_same_neighbours(style, width, power, engine, leave_out):
    random = np.random.default_rng(1)
    values, weights = numeric_rows(style, width, random), random.integers(1, 3, width) / 1.0
    index = make_index(values, np.full(width, NUMBER), power, weights)
    assert type(index) is engine
    rows = np.arange(0, 900, 12)
    own = rows if leave_out else np.full(len(rows), -1)
    check(index, Queries(values[rows], np.tile(weights, (len(rows), 1)), own), 4)


@pytest.mark.parametrize("width", [2, 30])
def test_dense_engines_hand_over_queries_with_gaps_or_far_away(width):
    random = np.random.default_rng(2)
    index = make_index(random.normal(size=(200, width)), np.full(width, NUMBER), 2, np.ones(width))
    for odd in (np.nan, 1e60):
        values = random.normal(size=(70, width))
        values[0, 0] = odd
        check(index, Queries(values, np.ones(values.shape), np.full(70, -1)), 3)
