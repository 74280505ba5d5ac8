"""Exact search among rows of numbers, categories and places, with missing values anywhere.

A fast pass in single precision screens all donors. The few that could be among the nearest,
given a bound on its rounding, are then measured in double precision.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lect.core.arrays import Bools, Floats, Ints, Ints32, Singles
from lect.neighbors.votes import TIE_TOLERANCE, Neighbors
from lect.runtime.kernels import kernel
from lect.runtime.simd import count_true, flags, load, magnitude, root, store, total, where, zeros

Found = tuple[Ints, Ints32, Floats]

NUMBER, CATEGORY, PLACE, PLACE_REST = range(4)
"""Kinds of feature. A place is a unit vector: one PLACE, with its weight, and two PLACE_REST."""
ROUNDING = float(np.finfo(np.float32).eps)
LANES = 64
"""The donors in a tile."""
_MINIMA, _MOST_RANKED = 512, 600
_INFINITE_BITS = 0x7F800000
_QUERIES_A_TILE = 16


@dataclass(frozen=True)
class Queries:
    """Rows to find neighbours for. Each array has a row per query."""

    values: Floats
    weights: Floats
    """What each feature's difference counts for. A query's own missing values count for nothing."""
    own: Ints
    """The donor that each query is, and so must not find; -1 for none."""


class MixedIndex:
    """Donors, under the distance (sum of weight × difference ** power) ** (1 / power).

    Categories are whole numbers that differ by 0 or 1, and places differ by their arc in radians.
    A donor's NaN costs what a random donor would, so that no donor becomes close by being empty.
    """

    def __init__(self, values: Floats, kinds: Ints, power: int = 2) -> None:
        self.values, self.kinds, self.power = np.ascontiguousarray(values), kinds, power
        low, high, counts, sums, squares = _summary(self.values)
        self.has_gaps = bool((counts < len(values)).any())
        self.centres = np.where(kinds == CATEGORY, 0, low / 2 + high / 2)
        counts = counts.clip(1)
        self._means = low + sums / counts
        self._variances = (squares / counts - (sums / counts) ** 2).clip(0)
        self.scales = np.where((kinds == NUMBER) & (high > low), high / 2 - low / 2, 1.0)
        self.reaches = (high / 2 - low / 2) / self.scales

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _tiles(self) -> Singles:
        return tiled(self.values, self.centres, self.scales)

    @cached_property
    def _spreads(self) -> Floats:
        """For each feature, the mean cost between a donor and their mean (or another donor)."""
        spreads: Floats = self._variances.copy()
        for feature in np.flatnonzero(self.kinds == CATEGORY):
            column = self.values[:, feature]
            counts = np.bincount(column[~np.isnan(column)].astype(np.int64))
            spreads[feature] = 1 - ((counts / max(counts.sum(), 1)) ** 2).sum()
        return spreads

    def gap_costs(self, values: Floats) -> Floats:
        """For each query and feature, the cost of a donor that lacks it."""
        if not self.has_gaps:
            return np.zeros(values.shape)
        values, means, spreads = np.ascontiguousarray(values), self._means, self._spreads
        categorical = self.kinds == CATEGORY
        costs: Floats = np.fmax((values - means) ** 2, 0) * ~categorical + spreads
        for place in np.flatnonzero(self.kinds == PLACE):
            costs[:, place] = costs[:, place : place + 3].sum(axis=1)
        return costs if self.power == 2 else np.where(categorical, costs, np.sqrt(costs))

    def _counting(self, queries: Queries) -> Floats:
        idle = np.isnan(queries.values) | (self.kinds == PLACE_REST)
        return np.ascontiguousarray(np.where(idle, 0.0, queries.weights))

    def search(self, queries: Queries, k: int | None, radius: float = np.inf) -> Neighbors:
        """The `k` nearest donors within `radius`, and all that tie with the last.

        A donor that shares no feature with the query is no neighbour.
        """
        values, weights = np.ascontiguousarray(queries.values), self._counting(queries)
        missing = self.gap_costs(values)
        screen, totals, slack = _scaled(
            values,
            weights,
            missing,
            self.kinds,
            self.power,
            self.centres,
            self.scales,
            self.reaches,
        )
        found = _search(
            self._tiles, screen, totals, slack, self.values, self.kinds, self.power,
            values, weights, missing, queries.own, min(k or len(self), len(self)), float(radius),
        )  # fmt: skip
        return Neighbors(*found)

    def costs(self, queries: Queries, found: Neighbors, summed: bool = False) -> Floats:
        """Each feature's part in each found distance ** power, a row per entry."""
        values = np.ascontiguousarray(queries.values)
        return _costs(
            self.values, self.kinds, self.power, values, self._counting(queries),
            self.gap_costs(values), found.bounds, found.rows, 1 if summed else len(self.kinds),
        )  # fmt: skip


@kernel
def aligned(size: int) -> Singles:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    room = np.empty(size + 16, np.float32)
    start = np.int64(room.ctypes.data % 64) // 4
    return room[16 - start : 16 - start + size]


@kernel
def _summary(values: Floats) -> Floats:
    """By feature: its least, greatest and number of values, and their sum and sum of squares
    from the least. Without any value, all are 0."""
    width = values.shape[1]
    found = np.empty((5, width))
    for at in range(0, width, 16):
        left, counts = width - at, zeros(values, 16)
        low, high, sums, squares = counts + np.inf, counts - np.inf, counts, counts
        for row in range(len(values)):
            cells = load(values, row * width + at, left, 16)
            low, high = where(cells < low, cells, low), where(cells > high, cells, high)
        for row in range(len(values)):
            cells = load(values, row * width + at, left, 16) - low
            counts, cells = where(cells == cells, counts + 1, counts), where(cells > 0, cells, 0)
            sums, squares = sums + cells, squares + cells * cells
        for kind, figure in enumerate((low, high, counts, sums, squares)):
            store(found, kind * width + at, left, where(counts > 0, figure, 0))
    return found


@kernel
def tiled(values: Floats, centres: Floats, scales: Floats) -> Singles:
    """The donors as (tile, feature, lane), so that a tile stays in the processor's cache."""
    count, width = -(-len(values) // LANES), len(centres)
    tiles = aligned(count * width * LANES).reshape(count, width, LANES)
    for row in range(count * LANES):
        for at in range(width):
            cell = values[min(row, len(values) - 1), at]
            tiles[row // LANES, at, row % LANES] = (cell - centres[at]) / scales[at]
    return tiles


@kernel
def _scaled(
    queries: Floats, weights: Floats, missing: Floats, kinds: Ints, power: int, centres: Floats,
    scales: Floats, reaches: Floats,
) -> tuple[Singles, Floats, Floats]:  # fmt: skip
    """Queries on the tiles' scale, as (query, feature, [value, share of weight, cost of a NaN]);
    their total weights; and the most that rounding can add to their distances."""
    screen = np.empty((len(queries), len(kinds), 3), np.float32)
    totals, slack = np.empty(len(queries)), np.empty(len(queries))
    for query in range(len(queries)):
        whole, error, rest = 1e-300, 0.0, 0.0
        for at in range(len(kinds)):
            whole += weights[query, at] * scales[at] * (scales[at] if power == 2 else 1.0)
        for at in range(len(kinds) - 1, -1, -1):
            unit = scales[at] * (scales[at] if power == 2 else 1.0)
            value = (queries[query, at] - centres[at]) / scales[at]
            value, share = value if value == value else 0.0, weights[query, at] * unit / whole
            screen[query, at, 0], screen[query, at, 1] = value, share
            screen[query, at, 2] = missing[query, at] / unit
            own = rest + ROUNDING * (abs(value) + reaches[at]) * (kinds[at] != CATEGORY)
            rest = own if kinds[at] == PLACE_REST else 0.0
            error += share * own * (own if power == 2 else 1.0)
        totals[query], slack[query] = whole, np.sqrt(error) if power == 2 else error
    return screen, totals, slack


@kernel
def _measure(
    donors: Floats, rows: Ints32, kinds: Ints, power: int, query: Floats,
    weights: Floats, missing: Floats, costs: Floats, shared: Bools,
) -> None:  # fmt: skip
    """Put each feature's cost between a query and some donors into `costs`, which is all 0.

    It has a row for each donor, and a column for each feature or one for all.
    """
    width = len(kinds)
    for at in range(0, width, 16):
        left = width - at
        kind, value, gap = (
            load(kinds, at, left, 16),
            load(query, at, left, 16),
            load(missing, at, left, 16),
        )
        weight = where(kind == PLACE, 0, load(weights, at, left, 16))
        most, counting = where(kind == CATEGORY, 1, zeros(missing, 16) + np.inf), flags(weight > 0)
        for entry in range(len(rows)):
            apart = magnitude(load(donors, rows[entry] * width + at, left, 16) - value)
            apart = where(apart > most, most, apart)
            known = apart == apart
            cost = weight * where(known, apart * apart if power == 2 else apart, gap)
            cost = where(weight > 0, cost, 0)
            shared[entry] |= flags(known) & counting != 0
            if costs.shape[1] == 1:
                costs[entry, 0] += total(cost)
            else:
                store(costs, entry * width + at, left, cost)
    for at in range(width):
        for entry in range(len(rows) if kinds[at] == PLACE and weights[at] > 0 else 0):
            line = load(donors, rows[entry] * width + at, 3, 4) - load(query, at, 3, 4)
            chord = np.sqrt(total(line * line))
            arc = np.pi if chord > 2 else 2 * np.arcsin(chord / 2)
            arc *= arc if power == 2 else 1.0
            shared[entry] |= arc == arc
            costs[entry, min(at, costs.shape[1] - 1)] += weights[at] * (
                arc if arc == arc else missing[at]
            )


@kernel
def _costs(
    donors: Floats, kinds: Ints, power: int, queries: Floats, weights: Floats, missing: Floats,
    bounds: Ints, rows: Ints32, width: int,
) -> Floats:  # fmt: skip
    costs, shared = np.zeros((len(rows), width)), np.zeros(len(rows), np.bool_)
    for query in range(len(queries)):
        start, stop = bounds[query], bounds[query + 1]
        _measure(
            donors, rows[start:stop], kinds, power, queries[query], weights[query], missing[query],
            costs[start:stop], shared[start:stop],
        )  # fmt: skip
    return costs


@kernel
def _screen(tiles: Singles, screen: Singles, kinds: Ints, power: int, rough: Singles) -> None:
    """Rough distances ** power from a few queries. Chords stand in for arcs, being shorter."""
    one = zeros(tiles, LANES) + 1
    for tile in range(len(tiles)):
        for query in range(len(screen)):
            sums = zeros(tiles, LANES)
            for at in range(len(kinds)):
                value, weight, gap = (
                    screen[query, at, 0],
                    screen[query, at, 1],
                    screen[query, at, 2],
                )
                if weight == 0:
                    continue
                place = (tile * len(kinds) + at) * LANES
                cells = load(tiles, place, LANES, LANES)
                x = cells - value
                if kinds[at] == CATEGORY:
                    sums += weight * where(cells == cells, where(x * x < one, x * x, one), gap)
                elif kinds[at] == PLACE:
                    y = load(tiles, place + LANES, LANES, LANES) - screen[query, at + 1, 0]
                    z = load(tiles, place + 2 * LANES, LANES, LANES) - screen[query, at + 2, 0]
                    cost = x * x + y * y + z * z
                    sums += weight * where(cost == cost, cost if power == 2 else root(cost), gap)
                elif power == 2:
                    sums += weight * where(cells == cells, x * x, gap)
                else:
                    sums += weight * where(cells == cells, magnitude(x), gap)
            store(rough, query * rough.shape[1] + tile * LANES, LANES, sums)


@kernel
def _search(
    tiles: Singles, screen: Singles, totals: Floats, slack: Floats, donors: Floats, kinds: Ints,
    power: int, queries: Floats, weights: Floats, missing: Floats, own: Ints, k: int, radius: float,
) -> Found:  # fmt: skip
    rough = aligned(_QUERIES_A_TILE * len(tiles) * LANES).reshape(_QUERIES_A_TILE, -1)
    bounds = np.zeros(len(queries) + 1, np.int64)
    size = len(queries) * min(k + 8, _MINIMA) + len(donors)
    rows, distances = np.empty(size, np.int32), np.empty(size)
    for first in range(0, len(queries), _QUERIES_A_TILE):
        last = min(first + _QUERIES_A_TILE, len(queries))
        _screen(tiles, screen[first:last], kinds, power, rough)
        for query in range(first, last):
            start = bounds[query]
            rows, distances = with_room(rows, distances, start, len(donors))
            bounds[query + 1] = start + select(
                rough[query - first], totals[query], slack[query], 0.0, donors, kinds, power,
                queries, weights, missing, query, own[query], k, radius,
                rows[start:], distances[start:],
            )  # fmt: skip
    return bounds, rows[: bounds[-1]], distances[: bounds[-1]]


@kernel
def with_room(rows: Ints32, distances: Floats, used: int, more: int) -> tuple[Ints32, Floats]:
    if used + more <= len(rows):
        return rows, distances
    new_rows, new_distances = np.empty(2 * used + more, np.int32), np.empty(2 * used + more)
    for entry in range(used):
        new_rows[entry], new_distances[entry] = rows[entry], distances[entry]
    return new_rows, new_distances


@kernel
def _first_limit(bits: Ints32, k: int) -> int:
    """A limit that more than `k` values are within, from the least of every so-manieth value.

    Floats that aren't negative order as their bits do.
    """
    lanes = 128 if k < 20 else _MINIMA * (1 + 3 * k // _MINIMA)
    minima = aligned(lanes).view(np.int32)
    minima[:] = _INFINITE_BITS
    lane = 0
    for start in range(0, len(bits) - 63, 64):
        least, more = load(minima, lane, 64, 64), load(bits, start, 64, 64)
        store(minima, lane, 64, where(more < least, more, least))
        lane = lane + 64 if lane + 64 < lanes else 0
    low, high = 0, _INFINITE_BITS
    while high - low > 1 << 14:
        middle, within = (low + high) // 2, 0
        for lane in range(0, lanes, 64):
            within += count_true(load(minima, lane, 64, 64) < middle)
        # One to spare mostly saves a second look.
        low, high = (low, middle) if within > k else (middle, high)
    return high


@kernel
def select(
    rough: Singles, whole: float, slack: float, margin: float, donors: Floats, kinds: Ints,
    power: int, queries: Floats, weights: Floats, missing: Floats, query: int, own: int, k: int,
    radius: float, rows: Ints32, distances: Floats,
) -> int:  # fmt: skip
    """Write one query's neighbours to `rows` and `distances`, and give their number.

    `rough` is at most ((distance / whole ** (1 / power) + slack) ** power + margin).
    """
    rough[len(donors) :] = np.inf
    if own >= 0:
        rough[own] = np.inf
    bits, cell = rough.view(np.int32), np.empty(1, np.float32)
    limit = _first_limit(bits, k)
    done, count, edge = -1, 0, radius
    for look in range(2):
        cell[0] = ((edge / whole ** (1 / power) + slack) ** power + margin) * (
            1 + (len(kinds) + 16) * ROUNDING
        ) + 1e-30
        needed = int(cell.view(np.int32)[0])
        limit = needed if look else min(limit, needed)
        if limit <= done:
            break
        first = end = count
        for start in range(0, len(donors), 64):
            near = ~flags(load(bits, start, len(donors) - start, 64) > limit)
            while near:
                row, near = start + trailing_zeros(near), near & (near - 1)
                if row < len(donors) and row != own and (not look or bits[row] > done):
                    rows[end] = row
                    end += 1
        sums, shared = np.zeros((end - first, 1)), np.zeros(end - first, np.bool_)
        _measure(
            donors, rows[first:end], kinds, power, queries[query], weights[query], missing[query],
            sums, shared,
        )  # fmt: skip
        for entry in range(end - first):
            rows[count] = rows[first + entry]
            distances[count] = np.sqrt(sums[entry, 0]) if power == 2 else sums[entry, 0]
            count += shared[entry]
        _sort_entries(rows, distances, count)
        done = limit
        edge = (min(radius, distances[k - 1]) if count >= k else radius) * (1 + TIE_TOLERANCE)
    while count and distances[count - 1] > edge:
        count -= 1
    return count


@kernel
def _sort_entries(rows: Ints32, distances: Floats, count: int) -> None:
    """Shell's sort by distance, then row. It needs no memory, and compiles quickly."""
    if 8 < count <= _MOST_RANKED:
        _place_by_rank(rows, distances, count)
    step = 1
    while 16 * step < count:
        step = 5 * step + 1
    while step:
        for entry in range(step, count):
            row, distance, at = rows[entry], distances[entry], entry
            while at >= step and (
                distances[at - step] > distance
                or (distances[at - step] == distance and rows[at - step] > row)
            ):
                rows[at], distances[at] = rows[at - step], distances[at - step]
                at -= step
            rows[at], distances[at] = row, distance
        step //= 5


@kernel
def _place_by_rank(rows: Ints32, distances: Floats, count: int) -> None:
    """Sort by counting the nearer entries: more steps than comparing takes, but no branches."""
    given, names, taken = np.empty(count + 32), np.empty(count, np.int32), np.zeros(count, np.int32)
    given[count:] = np.inf
    for entry in range(count):
        given[entry], names[entry] = distances[entry], rows[entry]
    for entry in range(count):
        rank = 0
        for at in range(0, count, 32):
            rank += count_true(load(given, at, 32, 32) < given[entry])
        rows[rank + taken[rank]], distances[rank + taken[rank]] = names[entry], given[entry]
        taken[rank] += 1
