"""Faster ways to the same neighbours where all features are numbers and donors have no gaps."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Floats, Ints, Singles
from lect.neighbors.mixed import (
    LANES,
    NUMBER,
    ROUNDING,
    Found,
    MixedIndex,
    Queries,
    aligned,
    select,
    tiled,
    with_room,
)
from lect.neighbors.votes import TIE_TOLERANCE, Neighbors
from lect.runtime.kernels import kernel
from lect.runtime.simd import load, store

_TREE_MOST_FEATURES = 6
_FEWEST_QUERIES = 64
_QUERIES_A_TILE = 32


def make_index(values: Floats, kinds: Ints, power: int, weights: Floats | None) -> MixedIndex:
    """The fastest index for these donors. `weights` are those that most queries will have."""
    if weights is not None and (kinds == NUMBER).all() and not np.isnan(values).any():
        if 0 < len(kinds) <= _TREE_MOST_FEATURES:
            return TreeIndex(values, kinds, power, weights)
        if len(kinds) and power == 2:
            return ProductIndex(values, kinds, power, weights)
    return MixedIndex(values, kinds, power)


class _DenseIndex(MixedIndex):
    """Serves complete queries with the usual weights, and leaves others to the general kernel."""

    def __init__(self, values: Floats, kinds: Ints, power: int, weights: Floats) -> None:
        super().__init__(values, kinds, power)
        self.weights = weights

    def _stretched(self, values: Floats) -> Floats:
        points = values - self.centres
        points *= self.weights ** (1 / self.power)
        return np.asarray(points)

    def _suits(self, queries: Queries) -> bool:
        usual = (queries.weights == self.weights).all() and not np.isnan(queries.values).any()
        return bool(usual and len(queries.own) >= _FEWEST_QUERIES and self.weights.any())


class TreeIndex(_DenseIndex):
    """A k-d tree, for few features."""

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self._stretched(self.values), balanced_tree=False, compact_nodes=False)

    def search(self, queries: Queries, k: int | None, radius: float = np.inf) -> Neighbors:
        if k is None or radius < np.inf or k + 2 > len(self) or not self._suits(queries):
            return super().search(queries, k, radius)
        points = self._stretched(queries.values)
        leaving_out = bool((queries.own >= 0).any())
        rough, rows = self._tree.query(points, k + 1 + leaving_out, p=self.power)
        if leaving_out:
            others = np.argsort(rows == queries.own[:, None], axis=1, kind="stable")[:, :-1]
            rough, rows = (np.take_along_axis(a, others, axis=1) for a in (rough, rows))
        # Where two distances are within the tree's rounding, the general kernel settles the tie.
        rounding = 1e-14 * (abs(points).sum(axis=1, keepdims=True) + rough[:, 1:])
        unclear = np.diff(rough) <= 2 * TIE_TOLERANCE * rough[:, 1:] + rounding
        tied = np.flatnonzero(unclear.any(axis=1) | ~np.isfinite(rough[:, -1]))
        rows[tied] = 0
        clear = Neighbors(np.arange(len(rows) + 1) * k, rows[:, :k].astype(np.int32).ravel(), rough)
        distances = self.costs(queries, clear, summed=True)[:, 0] ** (1 / self.power)
        clear = Neighbors(clear.bounds, clear.rows, distances)
        if not len(tied):
            return clear
        again = Queries(queries.values[tied], queries.weights[tied], queries.own[tied])
        return _replacing(clear, tied, super().search(again, k))


def _replacing(found: Neighbors, queries: NDArray[np.intp], better: Neighbors) -> Neighbors:
    kept = ~np.isin(found.queries, queries)
    owners = np.concatenate([found.queries[kept], queries[better.queries]])
    order = np.argsort(owners, kind="stable")
    return Neighbors(
        np.searchsorted(owners[order], np.arange(len(found) + 1)),
        np.concatenate([found.rows[kept], better.rows])[order],
        np.concatenate([found.distances[kept], better.distances])[order],
    )


class ProductIndex(_DenseIndex):
    """Screens with one multiplication for each feature: |q − x|² = |q|² − 2 q·x + |x|²."""

    @cached_property
    def _factors(self) -> tuple[Singles, Singles, float]:
        """The donors in tiles, shrunk to lengths within 1; their squares; the largest unshrunk."""
        points = self._stretched(self.values)
        squares = np.einsum("ij,ij->i", points, points)
        longest = max(float(squares.max()), 1e-300)
        tiles = tiled(points, np.zeros(len(self.kinds)), np.full(len(self.kinds), longest**0.5))
        return tiles, np.resize(squares / longest, len(tiles) * LANES).astype(np.float32), longest

    def search(self, queries: Queries, k: int | None, radius: float = np.inf) -> Neighbors:
        if not self._suits(queries):
            return super().search(queries, k, radius)
        tiles, donor_squares, longest = self._factors
        points = self._stretched(queries.values) / np.sqrt(longest)
        squares = np.einsum("ij,ij->i", points, points)
        if squares.max() > 1e30:
            return super().search(queries, k, radius)
        left = np.zeros((len(points) + -len(points) % 4, len(self.kinds) + 1), np.float32)
        left[: len(points), :-1], left[: len(points), -1] = -2 * points, squares
        margins = (len(self.kinds) + 8) * ROUNDING * (np.sqrt(squares) + 1) ** 2
        found = _search(
            tiles, donor_squares, left, longest, margins, self.values, self.kinds, self.power,
            np.ascontiguousarray(queries.values), self._counting(queries), queries.own,
            min(k or len(self), len(self)), float(radius),
        )  # fmt: skip
        return Neighbors(*found)


@kernel
def _multiply(tiles: Singles, squares: Singles, left: Singles, rough: Singles) -> None:
    """Four queries at a time share each load."""
    width, stride = tiles.shape[1], rough.shape[1]
    for tile in range(len(tiles)):
        own = load(squares, tile * LANES, LANES, LANES)
        for query in range(0, len(left), 4):
            first, second = own + left[query, width], own + left[query + 1, width]
            third, fourth = own + left[query + 2, width], own + left[query + 3, width]
            for at in range(width):
                cells = load(tiles, (tile * width + at) * LANES, LANES, LANES)
                first += left[query, at] * cells
                second += left[query + 1, at] * cells
                third += left[query + 2, at] * cells
                fourth += left[query + 3, at] * cells
            place = query * stride + tile * LANES
            store(rough, place, LANES, first)
            store(rough, place + stride, LANES, second)
            store(rough, place + 2 * stride, LANES, third)
            store(rough, place + 3 * stride, LANES, fourth)


@kernel
def _search(
    tiles: Singles, squares: Singles, left: Singles, longest: float, margins: Floats,
    donors: Floats, kinds: Ints, power: int, queries: Floats, weights: Floats, own: Ints, k: int,
    radius: float,
) -> Found:  # fmt: skip
    rough = aligned(_QUERIES_A_TILE * len(squares)).reshape(_QUERIES_A_TILE, -1)
    bounds = np.zeros(len(queries) + 1, np.int64)
    rows, distances = np.empty(0, np.int32), np.empty(0)
    for query in range(len(queries)):
        if not query % _QUERIES_A_TILE:
            _multiply(tiles, squares, left[query : query + _QUERIES_A_TILE], rough)
        start = bounds[query]
        rows, distances = with_room(rows, distances, start, len(donors))
        # No donor has a gap, so the weights can stand in for the costs of gaps.
        bounds[query + 1] = start + select(
            rough[query % _QUERIES_A_TILE], longest, 0.0, margins[query], donors, kinds, power,
            queries, weights, weights, query, own[query], k, radius,
            rows[start:], distances[start:],
        )  # fmt: skip
    return bounds, rows[: bounds[-1]], distances[: bounds[-1]]
