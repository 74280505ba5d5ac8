"""Exact search among rows of numbers, categories and places, with gaps anywhere.

A fast pass in single precision screens all donors. The few that could be among the nearest,
given a bound on its rounding, are then measured in double precision.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lect.compiled import kernel
from lect.neighbors.votes import TIE_TOLERANCE, Floats, Neighbors
from lect.parallel import spans

Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Found = tuple[Ints, NDArray[np.int32], Floats]

NUMBER, CATEGORY, PLACE, PLACE_REST = range(4)
"""Kinds of feature. A place is a unit vector: one PLACE, with its weight, and two PLACE_REST."""
ROUNDING = float(np.finfo(np.float32).eps)
_LANES, _SUMMED_ROWS = 512, 4096
_INFINITE_BITS = 0x7F800000
_QUERIES_A_TILE = 8


@dataclass(frozen=True)
class Queries:
    """Rows to find neighbours for. Each array has a row per query."""

    values: Floats
    weights: Floats
    """What each feature's difference counts for. A query's own gaps count for nothing."""
    own: Ints
    """The donor that each query is, and so must not find; -1 for none."""


class MixedIndex:
    """Donors, under the distance (sum of weight × difference ** power) ** (1 / power).

    Categories are whole numbers that differ by 0 or 1, and places differ by their arc in radians.
    A donor's gap costs what a random donor would, so that no donor becomes close by being empty.
    """

    def __init__(self, values: Floats, kinds: Ints, power: int = 2) -> None:
        self.values, self.kinds, self.power = np.ascontiguousarray(values), kinds, power
        low, high = (f.reduce(values, initial=np.nan) for f in (np.fmin, np.fmax))
        self.has_gaps = bool(np.isnan(values).any())
        self.centres = np.where(kinds == CATEGORY, 0, np.nan_to_num(low / 2 + high / 2))
        self.scales = np.where((kinds == NUMBER) & (high > low), high / 2 - low / 2, 1.0)
        self.reaches = np.nan_to_num(high / 2 - low / 2) / self.scales

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _tiles(self) -> Singles:
        """The donors as (tile, feature, lane), so that a tile stays in the processor's cache."""
        count, width = -(-len(self) // _LANES), len(self.kinds)
        tiles = _aligned(count * width * _LANES).reshape(count, width, _LANES)
        tiles[-1:] = 0
        for tile, (start, stop) in enumerate(spans(len(self), _LANES)):
            tiles[tile, :, : stop - start] = (
                (self.values[start:stop] - self.centres) / self.scales
            ).T
        return tiles

    @cached_property
    def _typical(self) -> tuple[Floats, Floats]:
        """Each feature's mean, and the mean cost between a donor and that (or another donor)."""
        counts, sums, squares = np.zeros((3, len(self.kinds)))
        for start, stop in spans(len(self), _SUMMED_ROWS):
            centred = self.values[start:stop] - self.centres
            known = ~np.isnan(centred)
            centred = np.where(known, centred, 0)
            counts += known.sum(axis=0)
            sums += centred.sum(axis=0)
            squares += np.einsum("ij,ij->j", centred, centred)
        counts = counts.clip(1)
        means, spreads = (
            self.centres + sums / counts,
            (squares / counts - (sums / counts) ** 2).clip(0),
        )
        for feature in np.flatnonzero(self.kinds == CATEGORY):
            column = self.values[:, feature]
            shares = np.bincount(column[~np.isnan(column)].astype(np.int64)) / counts[feature]
            spreads[feature] = 1 - (shares**2).sum()
        return means, spreads

    def gap_costs(self, values: Floats) -> Floats:
        """For each query and feature, the cost of a donor that lacks it."""
        if not self.has_gaps:
            return np.zeros(values.shape)
        means, spreads = self._typical
        categorical = self.kinds == CATEGORY
        costs = np.where(categorical, 0, np.nan_to_num(values - means) ** 2) + spreads
        for place in np.flatnonzero(self.kinds == PLACE):
            costs[:, place] = costs[:, place : place + 3].sum(axis=1)
        return costs if self.power == 2 else np.where(categorical, costs, np.sqrt(costs))

    def _counting(self, queries: Queries) -> Floats:
        return np.where(np.isnan(queries.values) | (self.kinds == PLACE_REST), 0, queries.weights)

    def search(self, queries: Queries, k: int | None, radius: float = np.inf) -> Neighbors:
        """The `k` nearest donors within `radius`, and all that tie with the last.

        A donor that shares no feature with the query is no neighbour.
        """
        values, weights = np.ascontiguousarray(queries.values), self._counting(queries)
        gaps, units = self.gap_costs(values), self.scales**self.power
        totals = np.maximum(weights @ units, 1e-300)
        scaled = np.nan_to_num((values - self.centres) / self.scales)
        shares = weights * units / totals[:, None]
        errors = np.where(self.kinds == CATEGORY, 0, ROUNDING * (abs(scaled) + self.reaches))
        for place in np.flatnonzero(self.kinds == PLACE):
            errors[:, place] = errors[:, place : place + 3].sum(axis=1)
        slack = (shares * errors**self.power).sum(axis=1) ** (1 / self.power)
        with np.errstate(over="ignore"):
            screen = np.stack([scaled, shares, gaps / units], axis=1).astype(np.float32)
        found = _search(
            self._tiles, screen, totals, slack, self.values, self.kinds, self.power,
            values, weights, gaps, queries.own, min(k or len(self), len(self)), float(radius),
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
def _aligned(size: int) -> Singles:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    room = np.empty(size + 16, np.float32)
    start = np.int64(room.ctypes.data % 64) // 4
    return room[16 - start : 16 - start + size]


@kernel
def _cost(apart: float, kind: int, power: int) -> float:
    """From the difference of two cells, or the chord between two places. NaN stays NaN."""
    if kind == PLACE:
        apart = np.pi if apart > 2 else 2 * np.arcsin(apart / 2)
    most = 1.0 if kind == CATEGORY else np.inf
    apart = most if apart > most else apart
    return apart * (apart if power == 2 else 1.0)


@kernel
def _measure(
    donors: Floats, rows: NDArray[np.int32], kinds: Ints, power: int, query: Floats,
    weights: Floats, gaps: Floats, costs: Floats, shared: NDArray[np.bool_],
) -> None:  # fmt: skip
    """Add each feature's cost between a query and some donors to `costs`.

    It has a row for each donor, and a column for each feature or one for all.
    """
    for at in range(len(kinds)):
        kind, value, weight, gap = kinds[at], query[at], weights[at], gaps[at]
        into = min(at, costs.shape[1] - 1)
        for entry in range(len(rows) if weight > 0 else 0):
            row = np.uint64(rows[entry])
            apart = abs(donors[row, at] - value)
            if kind == PLACE:
                y, z = donors[row, at + 1] - query[at + 1], donors[row, at + 2] - query[at + 2]
                apart = np.sqrt(apart * apart + y * y + z * z)
            cost = _cost(apart, kind, power)
            shared[entry] |= cost == cost
            costs[entry, into] += weight * (cost if cost == cost else gap)


@kernel
def _costs(
    donors: Floats, kinds: Ints, power: int, queries: Floats, weights: Floats, gaps: Floats,
    bounds: Ints, rows: NDArray[np.int32], width: int,
) -> Floats:  # fmt: skip
    costs, shared = np.zeros((len(rows), width)), np.zeros(len(rows), np.bool_)
    for query in range(len(queries)):
        start, stop = bounds[query], bounds[query + 1]
        _measure(
            donors, rows[start:stop], kinds, power, queries[query], weights[query], gaps[query],
            costs[start:stop], shared[start:stop],
        )  # fmt: skip
    return costs


@kernel
def _screen_tile(
    tiles: Singles, tile: int, screen: Singles, query: int, kinds: Ints, power: int, sums: Singles
) -> None:
    """Rough distances ** power from a query to a tile. Chords stand in for arcs, being shorter."""
    for lane in range(_LANES):
        sums[lane] = 0
    for at in range(len(kinds)):
        value, weight = screen[query, 0, at], screen[query, 1, at]
        if weight == 0:
            continue
        gap = weight * screen[query, 2, at]
        if kinds[at] == CATEGORY:
            for lane in range(_LANES):
                cell = tiles[tile, at, lane]
                cost = weight if cell != value else np.float32(0)
                sums[lane] += cost if cell == cell else gap
        elif kinds[at] == PLACE:
            second, third = screen[query, 0, at + 1], screen[query, 0, at + 2]
            for lane in range(_LANES):
                x = tiles[tile, at, lane] - value
                y = tiles[tile, at + 1, lane] - second
                z = tiles[tile, at + 2, lane] - third
                cost = x * x + y * y + z * z
                cost = cost if power == 2 else np.sqrt(cost)
                sums[lane] += weight * cost if cost == cost else gap
        elif power == 2:
            for lane in range(_LANES):
                x = tiles[tile, at, lane] - value
                sums[lane] += weight * x * x if x == x else gap
        else:
            for lane in range(_LANES):
                x = tiles[tile, at, lane] - value
                sums[lane] += weight * abs(x) if x == x else gap


@kernel
def _search(
    tiles: Singles, screen: Singles, totals: Floats, slack: Floats, donors: Floats, kinds: Ints,
    power: int, queries: Floats, weights: Floats, gaps: Floats, own: Ints, k: int, radius: float,
) -> Found:  # fmt: skip
    rough = _aligned(_QUERIES_A_TILE * len(tiles) * _LANES).reshape(_QUERIES_A_TILE, -1)
    bounds = np.zeros(len(queries) + 1, np.int64)
    size = len(queries) * min(k + 8, _LANES) + len(donors)
    rows, distances = np.empty(size, np.int32), np.empty(size)
    for first in range(0, len(queries), _QUERIES_A_TILE):
        last = min(first + _QUERIES_A_TILE, len(queries))
        for tile in range(len(tiles)):
            for query in range(first, last):
                sums = rough[query - first, tile * _LANES :]
                _screen_tile(tiles, tile, screen, query, kinds, power, sums)
        for query in range(first, last):
            start = bounds[query]
            rows, distances = with_room(rows, distances, start, len(donors))
            bounds[query + 1] = start + select(
                rough[query - first], totals[query], slack[query], 0.0, donors, kinds, power,
                queries, weights, gaps, query, own[query], k, radius,
                rows[start:], distances[start:],
            )  # fmt: skip
    return bounds, rows[: bounds[-1]], distances[: bounds[-1]]


@kernel
def with_room(
    rows: NDArray[np.int32], distances: Floats, used: int, more: int
) -> tuple[NDArray[np.int32], Floats]:
    if used + more <= len(rows):
        return rows, distances
    new_rows, new_distances = np.empty(2 * used + more, np.int32), np.empty(2 * used + more)
    for entry in range(used):
        new_rows[entry], new_distances[entry] = rows[entry], distances[entry]
    return new_rows, new_distances


@kernel
def _lane_minima(bits: NDArray[np.int32], k: int) -> tuple[NDArray[np.int32], int]:
    """The least of every so-manieth value, and a limit that at least `k` of those are within.

    Floats that aren't negative order as their bits do, and integers make these loops vectors.
    """
    lanes = _LANES * (1 + 3 * k // _LANES)
    minima = _aligned(lanes).view(np.int32)
    minima[:] = _INFINITE_BITS
    for start in range(0, len(bits), lanes):
        part = bits[start : start + lanes]
        for lane in range(len(part)):
            minima[lane] = min(minima[lane], part[lane])
    low, high = 0, _INFINITE_BITS
    while high - low > 1 << 10:
        middle, within = np.int32((low + high) // 2), np.int32(0)
        for lane in range(lanes):
            within = np.int32(within + (minima[lane] <= middle))
        if within > k:  # one to spare, which mostly saves a second look
            high = int(middle)
        else:
            low = int(middle)
    return minima, high


@kernel
def select(
    rough: Singles, total: float, slack: float, margin: float, donors: Floats, kinds: Ints,
    power: int, queries: Floats, weights: Floats, gaps: Floats, query: int, own: int, k: int,
    radius: float, rows: NDArray[np.int32], distances: Floats,
) -> int:  # fmt: skip
    """Write one query's neighbours to `rows` and `distances`, and give their number.

    `rough` is at most ((distance / total ** (1 / power) + slack) ** power + margin).
    """
    rough[len(donors) :] = np.inf
    if own >= 0:
        rough[own] = np.inf
    bits, cell = rough.view(np.int32), np.empty(1, np.float32)
    minima, limit = _lane_minima(bits, k)
    done, count, edge = -(1 << 32), 0, radius
    for look in range(2):
        cell[0] = ((edge / total ** (1 / power) + slack) ** power + margin) * (
            1 + (len(kinds) + 16) * ROUNDING
        ) + 1e-30
        needed = int(cell.view(np.int32)[0])
        limit = needed if look else min(limit, needed)
        if limit <= done:
            break
        first = end = count
        for lane in range(len(minima)):
            if minima[lane] <= limit:
                for row in range(lane, len(donors), len(minima)):
                    if done < bits[row] <= limit and row != own:
                        rows[end] = row
                        end += 1
        sums, shared = np.zeros((end - first, 1)), np.zeros(end - first, np.bool_)
        _measure(
            donors, rows[first:end], kinds, power, queries[query], weights[query], gaps[query],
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
def _sort_entries(rows: NDArray[np.int32], distances: Floats, count: int) -> None:
    """Shell's sort by distance, then row. It needs no memory, and compiles quickly."""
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
