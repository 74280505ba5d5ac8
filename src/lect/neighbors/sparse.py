"""Exact top-k and radius search among sparse rows with non-negative values.

A query is scored against all rows in single precision through an inverted index, in which the
commonest features are dense so that they add in SIMD. The rows that could be among the nearest,
allowing for rounding, are then measured exactly.
"""

from typing import Any

import numpy as np

from lect.core.arrays import Floats, Integers, Ints, Ints32, Singles
from lect.core.errors import LectError, check_choice
from lect.neighbors.votes import TIE_TOLERANCE, Neighbors
from lect.runtime.kernels import kernel
from lect.runtime.parallel import map_threads, spans, thread_count
from lect.runtime.simd import LANES, aligned_zeros, count_true, load, store, where, zeros
from lect.text.weighting import column_frequencies

Sparse = tuple[Ints, Ints32, Singles]
Inverted = tuple[Sparse, Ints32, Singles]
DISTANCES = ("cosine", "euclidean", "manhattan", "jaccard")
_COSINE, _EUCLIDEAN, _MANHATTAN, _JACCARD = range(4)
_DENSE_SHARE = 12  # a feature in one row in 12 is quicker to add densely
_TILE = 4 * LANES
_LOWEST = -3e38  # above the -inf that marks a skipped row
_GROUP_QUERIES = 48
_BLOCK_QUERIES = 96


class SparseIndex:
    """Rows to search: a SciPy CSR matrix, or (bounds, columns, values) and a width.

    Jaccard compares sets of features, and Manhattan on binary rows is the Hamming distance.
    Under cosine and Jaccard, rows with nothing in common are not neighbours.
    """

    def __init__(self, rows: Any, distance: str = "cosine", width: int | None = None) -> None:
        check_choice("distance", distance, DISTANCES)
        self.metric = DISTANCES.index(distance)
        self.width = rows.shape[1] if width is None else width
        self.rows = self._plain(rows)
        self.size = len(self.rows[0]) - 1
        self.sizes = _sizes(self.rows, self.metric)
        frequencies = column_frequencies(self.rows[1], self.width)
        dense = (frequencies > self.size // _DENSE_SHARE + 8) & (self.metric != _MANHATTAN)
        dense_row = np.full(self.width, -1, np.int32)
        dense_row[dense] = np.arange(dense.sum())
        frequencies[dense] = 0
        bounds = np.concatenate([[0], np.cumsum(frequencies)])
        postings = (bounds, np.empty(bounds[-1], np.int32), np.empty(bounds[-1], np.float32))
        tiles = aligned_zeros(-(-self.size // _TILE), dense.sum(), _TILE // LANES)
        self._inverted = (postings, dense_row, tiles)
        parts = thread_count() if len(self.rows[1]) > 500_000 else 1
        map_threads(
            lambda span: _invert(self.rows, self.sizes, self.metric, self._inverted, *span),
            spans(self.width, -(-self.width // parts) or 1),
        )

    def search(
        self,
        queries: Any,
        k: int | None = None,
        radius: float | None = None,
        exclude: tuple[Integers, Integers] | None = None,
    ) -> Neighbors:
        """The `k` nearest rows and any tied with the last, or all within `radius`, or both.

        `exclude` gives a group for each query and for each row: a query skips its own group.
        An empty query has no neighbours.
        """
        if k is None and radius is None:
            raise LectError("A search needs k or a radius.")
        if k is not None and not 1 <= k <= self.size:
            raise LectError(f"k must be from 1 to the {self.size:,} rows there are, not {k}.")
        bounds, columns, values = self._plain(queries)
        count = len(bounds) - 1
        own, groups = exclude or (np.full(count, -1), np.zeros(0))
        own, groups = own.astype(np.int64), groups.astype(np.int64)
        limits = (k or 0, np.inf if radius is None else float(radius))

        def block(span: tuple[int, int]) -> Neighbors:
            part = (bounds[span[0] : span[1] + 1], columns, values)
            skipped = (own[slice(*span)], groups)
            found = _search(
                part, self.rows, self.sizes, self._inverted, self.metric, limits, skipped
            )
            return _nearest_first(*found, *limits)

        return Neighbors.concatenate(map_threads(block, spans(count, _BLOCK_QUERIES)))

    def _plain(self, rows: Any) -> Sparse:
        if not isinstance(rows, tuple):
            if rows.shape[1] != self.width:
                raise LectError(f"The rows have {rows.shape[1]} features, not {self.width}.")
            rows = rows.tocsr()
            rows = (rows.indptr, rows.indices, rows.data)
        bounds, columns, values = rows
        if not (values >= 0).all():
            raise LectError("Sparse search needs values of 0 or more.")
        values = values > 0 if self.metric == _JACCARD else values
        return (
            np.ascontiguousarray(bounds, np.int64),
            np.ascontiguousarray(columns, np.int32),
            np.ascontiguousarray(values, np.float32),
        )


def _nearest_first(
    counts: Ints, rows: Ints32, distances: Floats, k: int, radius: float
) -> Neighbors:
    query = np.repeat(np.arange(len(counts)), counts)
    order = np.argsort(query + 1j * distances, kind="stable")  # quicker than a lexsort here
    rows, distances = rows[order], distances[order]
    edge = np.full(len(counts), radius)
    if k:
        full = np.flatnonzero(counts >= k)
        edge[full] = np.minimum(radius, distances[(np.cumsum(counts) - counts)[full] + k - 1])
    kept = distances <= edge[query] * (1 + TIE_TOLERANCE)
    bounds = np.concatenate([[0], np.cumsum(np.bincount(query[kept], minlength=len(counts)))])
    return Neighbors(bounds, rows[kept], distances[kept])


@kernel
def _sizes(rows: Sparse, metric: int) -> Floats:
    """Each row's sum of values under Manhattan, and of their squares otherwise."""
    bounds, _, values = rows
    sizes = np.zeros(len(bounds) - 1)
    for row in range(len(sizes)):
        for entry in range(bounds[row], bounds[row + 1]):
            value = np.float64(values[entry])
            sizes[row] += value if metric == _MANHATTAN else value * value
    return sizes


@kernel
def _invert(
    rows: Sparse, sizes: Floats, metric: int, inverted: Inverted, low: int, high: int
) -> None:
    """Fill in the features from `low` up to `high`."""
    bounds, columns, values = rows
    (starts, posted_rows, posted_values), dense_row, tiles = inverted
    longest = 0
    for row in range(len(sizes)):
        longest = max(longest, bounds[row + 1] - bounds[row])
    free, own = starts[low:high].copy(), np.empty(longest + 1, np.int64)
    for row in range(len(sizes)):
        scale = 1 / np.sqrt(sizes[row]) if metric == _COSINE and sizes[row] > 0 else 1.0
        # Listing this part's entries first spares a branch that can't be predicted.
        count = 0
        for entry in range(bounds[row], bounds[row + 1]):
            own[np.uint32(count)] = entry
            count += (low <= columns[entry]) & (columns[entry] < high)
        for entry in own[:count]:
            column, value = np.uint32(columns[entry]), values[entry] * scale
            if dense_row[column] >= 0:
                tiles[row // _TILE, dense_row[column], row % _TILE // LANES, row % LANES] = value
            else:
                at = np.uint64(free[column - low])
                posted_rows[at], posted_values[at] = row, value
                free[column - low] += 1


@kernel
def _dense_overlaps(queries: Sparse, dense_row: Ints32, tiles: Singles, sums: Singles) -> None:
    """Set each query's dot products over the dense features. A tile stays in the cache for all."""
    bounds, columns, values = queries
    count = len(bounds) - 1
    places = np.empty(bounds[-1] - bounds[0] + 1, np.int64)
    factors, ends = np.empty(len(places), np.float32), np.zeros(count + 1, np.uint64)
    listed = 0
    for query in range(count):
        for entry in range(bounds[query], bounds[query + 1]):
            places[listed], factors[listed] = _TILE * dense_row[columns[entry]], values[entry]
            listed += places[listed] >= 0
        ends[query + 1] = listed
    for tile in range(len(tiles)):
        base = _TILE * tile * tiles.shape[1]
        for query in range(count):
            total = zeros(tiles, _TILE)
            for entry in range(ends[query], ends[query + 1]):
                total += factors[entry] * load(tiles, base + places[entry], _TILE, _TILE)
            store(sums, _TILE * (query * len(tiles) + tile), _TILE, total)


@kernel
def _sparse_overlaps(
    columns: Ints32, values: Singles, postings: Sparse, metric: int, sums: Singles
) -> None:
    """Add to `sums` each row's dot product with a query; under Manhattan, its sum of minima."""
    starts, posted_rows, posted_values = postings
    # Fetching every list's bounds first lets their cache misses overlap.
    edges = np.empty((len(columns), 2), np.uint64)
    for entry in range(len(columns)):
        edges[entry, 0], edges[entry, 1] = starts[columns[entry]], starts[columns[entry] + 1]
    for entry in range(len(columns)):
        value = values[entry]
        if metric == _MANHATTAN:
            for at in range(edges[entry, 0], edges[entry, 1]):
                sums[np.uint32(posted_rows[at])] += min(value, posted_values[at])
        else:
            for at in range(edges[entry, 0], edges[entry, 1]):
                sums[np.uint32(posted_rows[at])] += value * posted_values[at]


@kernel
def _kth_bound(closeness: Singles, k: int) -> float:
    """A lower bound on the k-th largest value: the k-th largest of the lanes' maxima."""
    most, maxima = load(closeness, 0, _TILE, _TILE), np.empty(_TILE, np.float32)
    for start in range(_TILE, len(closeness), _TILE):
        tile = load(closeness, start, _TILE, _TILE)
        most = where(tile > most, tile, most)
    store(maxima, 0, _TILE, most)
    bound = np.float32(-np.inf)
    for value in maxima:
        is_reached = _TILE - count_true(most < value) >= k
        bound = max(bound, value if is_reached else bound)
    return float(bound)


@kernel
def _shortlist(closeness: Singles, floor: float, slack: float, k: int, listed: Ints32) -> int:
    """List the rows at or above `floor` that are within `slack` of the k-th closest."""
    best = np.full(max(k, 1), -np.inf, np.float32)
    bar, count = (
        np.float32(max(floor, _kth_bound(closeness, k) - slack if k else floor, _LOWEST)),
        0,
    )
    for start in range(0, len(closeness), _TILE):
        chunk, above = closeness[start : start + _TILE], False
        for value in range(_TILE):
            above |= chunk[value] >= bar
        if not above:
            continue
        for row in range(start, start + _TILE):
            if closeness[row] >= bar:
                listed[count] = row
                count += 1
                if k and closeness[row] > best[0]:
                    at = 0
                    while at + 1 < k and best[at + 1] < closeness[row]:
                        best[at] = best[at + 1]
                        at += 1
                    best[at] = closeness[row]
                    bar = max(bar, np.float32(best[0] - slack))
    kept = 0
    for at in range(count):
        if closeness[listed[at]] >= bar:
            listed[kept] = listed[at]
            kept += 1
    return kept


@kernel
def _distance(
    query: Singles, size: float, rows: Sparse, row: int, row_size: float, metric: int
) -> float:
    bounds, columns, values = rows
    # Taking turns among four sums spares each addition the wait for the last.
    first = second = third = fourth = 0.0
    for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
        ours, theirs = np.float64(query[np.uint32(columns[entry])]), np.float64(values[entry])
        shared = min(ours, theirs) if metric == _MANHATTAN else ours * theirs
        first, second, third, fourth = second, third, fourth, first + shared
    overlap = (first + second) + (third + fourth)
    if metric == _COSINE:
        apart, scale = 1 - overlap / np.sqrt(size * row_size), 1.0
    elif metric == _JACCARD:
        apart, scale = 1 - overlap / (size + row_size - overlap), 1.0
    else:
        apart, scale = size + row_size - 2 * overlap, size + row_size
    if apart < 1e-13 * scale:
        return 0.0
    return float(np.sqrt(apart) if metric == _EUCLIDEAN else apart)


@kernel
def _search(
    queries: Sparse,
    rows: Sparse,
    row_sizes: Floats,
    inverted: Inverted,
    metric: int,
    limits: tuple[int, float],
    skipped: tuple[Ints, Ints],
) -> tuple[Ints, Ints32, Floats]:
    (bounds, columns, values), (k, radius), (own, groups) = queries, limits, skipped
    sizes, short_sizes = _sizes(queries, metric), row_sizes.astype(np.float32)
    largest = 0.0
    for row_size in row_sizes:
        largest = max(largest, row_size)
    postings, dense_row, tiles = inverted
    overlaps = np.empty((min(_GROUP_QUERIES, len(sizes)), len(tiles) * _TILE), np.float32)
    scattered, listed = np.zeros(len(dense_row), np.float32), np.empty(len(row_sizes), np.int32)
    counts = np.zeros(len(sizes), np.int64)
    found, distances, total = np.empty(1024, np.int32), np.empty(1024), 0
    for query in range(len(sizes)):
        start, stop, size = bounds[query], bounds[query + 1], sizes[query]
        if query % _GROUP_QUERIES == 0:
            group = (bounds[query : query + _GROUP_QUERIES + 1], columns, values)
            _dense_overlaps(group, dense_row, tiles, overlaps)
        if size == 0:
            continue
        closeness = overlaps[query % _GROUP_QUERIES]
        _sparse_overlaps(columns[start:stop], values[start:stop], postings, metric, closeness)
        # Closeness falls as distance rises. The slack bounds its single-precision error.
        slack = 2.4e-7 * (stop - start + 8)
        if metric == _COSINE:
            slack *= np.sqrt(size)
            floor = max(1e-30, (1 - radius) * np.sqrt(size) - slack)
        elif metric == _JACCARD:
            floor = max(1e-30, 1 - radius - slack)
            for row in range(len(row_sizes)):
                closeness[row] /= np.float32(size) + short_sizes[row] - closeness[row]
        else:
            slack *= size + largest
            floor = size - (radius**2 if metric == _EUCLIDEAN else radius) - slack
            for row in range(len(row_sizes)):
                closeness[row] += closeness[row] - short_sizes[row]
        closeness[len(row_sizes) :], group_id = -np.inf, own[query]
        for row in range(len(groups)):
            closeness[row] = -np.inf if groups[row] == group_id else closeness[row]
        counts[query] = _shortlist(closeness, floor, slack, k, listed)
        while total + counts[query] > len(found):
            found, distances = (
                np.concatenate((found, found)),
                np.concatenate((distances, distances)),
            )
        for entry in range(start, stop):
            scattered[columns[entry]] = values[entry]
        for row in listed[: counts[query]]:
            found[total] = row
            distances[total] = _distance(scattered, size, rows, row, row_sizes[row], metric)
            total += 1
        for entry in range(start, stop):
            scattered[columns[entry]] = 0
    return counts, found[:total], distances[:total]
