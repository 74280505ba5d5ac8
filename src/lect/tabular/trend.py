"""The table's overall trends: an additive regression of any column on any others.

Every column is expanded into levels (categories, or hat functions over a number's knots), and
one covariance matrix of all levels is estimated by EM. Its inverse gives, in closed form, the
ridge regression of a column on whichever columns a row has.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.compiled import kernel
from lect.neighbors.mixed import Ints
from lect.neighbors.votes import Floats, Neighbors
from lect.parallel import imap_threads, map_threads, spans
from lect.tabular.coded import Coded

Places = NDArray[np.int32]
_MOST_KNOTS, _MOST_CATEGORIES, _MOST_OUTPUTS = 10, 48, 16
_MOST_LEVELS, _MOST_MISSING_LEVELS = 500, 80
MOST_ROWS, _BLOCK_ROWS = 30_000, 1024
_EM_WORK = 3e9
_RAREST_OUTPUT = 0.005


@dataclass(frozen=True)
class Basis:
    """Each cell lies on a level, or part of the way from one to the next."""

    starts: Ints
    """Column j has the levels from starts[j] up to starts[j + 1]."""
    knots: Floats
    """The value at each level."""
    nominal: NDArray[np.bool_]

    @classmethod
    def of(cls, table: Coded, fine: bool) -> Self:
        """`fine` affords a knot at each of many recurring values, for one column to predict."""
        missing = max(float(np.isnan(table.values).mean()), 0.01)
        budget = min(_MOST_LEVELS, _MOST_MISSING_LEVELS / missing, len(table) / 4)
        each = max(2, int(budget / table.width))
        finest = min(128, 2000 // table.width) if fine and each >= _MOST_KNOTS else 0
        knots = [
            np.arange(count if ordered else min(count, _MOST_CATEGORIES, 2 * each), dtype=float)
            if count
            else _knots(table.seen(column), min(each, _MOST_KNOTS), finest)
            for column, (count, ordered) in enumerate(zip(table.levels, table.ordered, strict=True))
        ]
        return cls(np.cumsum([0, *map(len, knots)]), np.concatenate(knots), table.nominal)

    def block(self, column: int) -> slice:
        return slice(self.starts[column], self.starts[column + 1])

    def locate(self, values: Floats) -> tuple[Places, Floats]:
        """Each cell's level (-1 for a gap), and how far it is towards the next."""
        return _locate(np.ascontiguousarray(values), self.starts, self.knots)

    def values_at(self, located: tuple[Places, Floats], columns: tuple[int, ...]) -> Floats:
        """Some columns of located rows without gaps, as values again."""
        values, rises = np.empty((len(located[0]), len(columns))), np.diff(self.knots, append=0)
        for at, column in enumerate(columns):
            levels, parts = located[0][:, column], located[1][:, column]
            values[:, at] = self.knots[levels] + parts * rises[levels]
        return values


def _knots(seen: Floats, count: int, finest: int) -> Floats:
    distinct, repeats = np.unique(seen, return_counts=True)
    if len(distinct) <= max(count, min(finest, len(seen) / 100)):
        return distinct if len(distinct) else np.zeros(1)
    # A value that fills most of a column, such as 0, must leave knots for the rest.
    mass = np.cumsum(np.minimum(repeats, len(seen) / count) ** 0.5)
    shares = (1 - np.cos(np.linspace(0, np.pi, count))) / 2
    return np.unique(distinct[np.searchsorted(mass / mass[-1], shares * (1 - 1e-12))])


@dataclass(frozen=True)
class Slopes:
    """For each query, the regression of a target on the columns that the query has."""

    effects: Floats
    """(pattern, level, output). A number has one output, and a category one for each class."""
    intercepts: Floats
    patterns: Ints
    """Each query's pattern of gaps."""
    importances: Floats
    """(query, column): the variance of each column's effect."""

    def at(self, bounds: Ints, rows: Places, located: tuple[Places, Floats]) -> Floats:
        """Each query's regression at the rows in its run of `rows`."""
        return _evaluate(self.effects, self.intercepts, self.patterns, bounds, rows, *located)

    def at_donors(self, found: Neighbors, located: tuple[Places, Floats]) -> Floats:
        return self.at(found.bounds, found.rows, located)

    def at_queries(self, located: tuple[Places, Floats]) -> Floats:
        count = len(self.patterns)
        return self.at(np.arange(count + 1), np.arange(count, dtype=np.int32), located)


class Trend:
    def __init__(self, basis: Basis, means: Floats, covariance: Floats, rows: int) -> None:
        self.basis, self.means, self.covariance, self.rows = basis, means, covariance, rows
        self.penalty = _penalty(basis, means) / rows
        self.precision: Any = np.linalg.inv(covariance + self.penalty)
        seconds = covariance + np.outer(means, means)
        self._moments = np.array([seconds.diagonal(), np.append(0, 2 * seconds.diagonal(1))])
        self.leverage = min(0.5, float((self.precision * covariance).sum()) / rows)
        """How much, on average, a training row pulls the trend at itself towards its own value."""

    @classmethod
    def fit(cls, table: Coded, start: "Trend | None" = None, fine: bool = False) -> "Trend":
        """Estimate from rows in a random order, or carry on from a trend of similar rows."""
        basis = Basis.of(table, fine) if start is None else start.basis
        levels, parts = basis.locate(table.values[:MOST_ROWS])
        count, size = len(levels), len(basis.knots)
        if start is None:
            known = levels >= 0
            sums = np.bincount(levels[known], 1 - parts[known], size + 1)
            sums += np.bincount(levels[known] + 1, parts[known], size + 1)
            means = sums[:size] / np.repeat(known.sum(axis=0).clip(1), np.diff(basis.starts))
            owner = np.repeat(np.arange(table.width), np.diff(basis.starts))
            apart = (np.diag(means) - np.outer(means, means)) * (owner[:, None] == owner)
            trend = cls(basis, means, apart, count)
        else:
            trend = start
        rounds = _rounds(levels, size, fresh=start is None)
        order = np.argsort(_pattern_keys(levels), kind="stable")
        levels, parts = levels[order], parts[order]
        for _ in range(rounds):
            trend = trend._improved(levels, parts)
        return trend

    def _expected(self, levels: Places, parts: Floats, doubt: bool) -> tuple[Floats, Floats]:
        return _expect(levels, parts, self.basis.starts, self.means, self.precision, doubt)

    def _improved(self, levels: Places, parts: Floats) -> "Trend":
        def moments(span: tuple[int, int]) -> tuple[Floats, Floats]:
            centred, doubt = self._expected(levels[slice(*span)], parts[slice(*span)], True)
            return centred.sum(axis=0), centred.T @ centred + doubt + np.tril(doubt, -1).T

        shift, products = np.zeros_like(self.means), np.zeros_like(self.covariance)
        for sums, squares in imap_threads(moments, spans(len(levels), _BLOCK_ROWS)):
            shift += sums / len(levels)
            products += squares / len(levels)
        # The penalty acts as noise on every level, which is no part of a gap's own variance.
        missing = np.repeat((levels < 0).mean(axis=0), np.diff(self.basis.starts))
        covariance = products - np.outer(shift, shift) - self.penalty * missing
        return Trend(self.basis, self.means + shift, covariance, len(levels))

    def complete(self, table: Coded) -> tuple[Places, Floats]:
        """The table, located, with a rough value in every gap so that any donor has a trend."""

        levels, parts = np.empty(table.values.shape, np.int32), np.empty(table.values.shape)

        def fill(span: tuple[int, int]) -> None:
            values = table.values[slice(*span)].copy()
            gaps = np.isnan(values)
            if gaps.any():
                expected = self._expected(*self.basis.locate(values), False)[0] + self.means
                for column in np.flatnonzero(gaps.any(axis=0)).tolist():
                    block = self.basis.block(column)
                    shares, knots = expected[gaps[:, column], block], self.basis.knots[block]
                    values[gaps[:, column], column] = (
                        shares.argmax(axis=1)
                        if table.nominal[column]
                        else (shares @ (knots - knots[0]) + knots[0]).clip(knots[0], knots[-1])
                    )
            levels[slice(*span)], parts[slice(*span)] = self.basis.locate(values)

        map_threads(fill, spans(len(table), _BLOCK_ROWS))
        return levels, parts

    def outputs(self, column: int, levels: int) -> Floats:
        """What each of a column's levels stands for: its value, or one of the common classes."""
        knots = self.basis.knots[self.basis.block(column)]
        if not levels:
            return np.asarray(knots - knots[0])[:, None]
        pooled = len(knots) < levels
        common = np.flatnonzero(self.means[self.basis.block(column)] >= _RAREST_OUTPUT)
        return np.eye(
            len(knots), min(len(knots) - pooled, common.max(initial=0) + 1, _MOST_OUTPUTS)
        )

    def slopes(self, levels: Places, column: int, outputs: Floats) -> Slopes:
        """For located queries, which must lack `column`."""
        _, first, patterns = np.unique(_pattern_keys(levels), True, True)
        effects, importances = _slopes(
            levels[first],
            column,
            outputs,
            self.basis.starts,
            self.precision,
            self.means,
            self._moments,
        )
        average = self.means[self.basis.block(column)] @ outputs
        intercepts = average - self.means @ effects
        return Slopes(effects, intercepts, patterns, importances[patterns])


def _rounds(levels: Places, size: int, fresh: bool) -> int:
    """EM closes in at about the rate of missing information, so more gaps take more rounds."""
    rate = min(0.88, 2 * (levels < 0).mean(axis=0).max())
    if not rate:
        return 1
    needed = min(np.log(0.01) / np.log(rate), _EM_WORK / (len(levels) * size**2))
    return max(5, round(needed)) if fresh else max(3, round(0.6 * needed))


def _pattern_keys(levels: Places) -> NDArray[np.void]:
    packed = np.packbits(levels < 0, axis=1)
    return packed.view(f"V{packed.shape[1]}")[:, 0]


def _penalty(basis: Basis, means: Floats) -> Floats:
    """The inverse of the effects' prior covariance, in rows. Straight lines are nearly free."""
    width = len(basis.nominal)
    penalty = np.zeros((len(means), len(means)))
    for column, nominal in enumerate(basis.nominal):
        block = basis.block(column)
        knots, shares = basis.knots[block], means[block].clip(1e-9)
        prior = np.eye(len(knots))
        if not nominal and len(knots) > 1:
            steps = np.arange(len(knots))
            prior = 0.3 * prior + np.exp(-0.25 * (steps[:, None] - steps) ** 2)
            line = (knots - knots[0]) / (knots[-1] - knots[0])
            line -= shares @ line / shares.sum()
            prior += 4 * np.outer(line, line) / max(shares @ line**2, 1e-4)
        penalty[block, block] = np.linalg.inv(prior) * width
    return penalty


@kernel
def _locate(values: Floats, starts: Ints, knots: Floats) -> tuple[Places, Floats]:
    levels, parts = np.empty(values.shape, np.int32), np.zeros(values.shape)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            value, level, last = values[row, column], starts[column], starts[column + 1] - 1
            while level < last and knots[level + 1] <= value:
                level += 1
            if level < last and value > knots[level]:
                parts[row, column] = (value - knots[level]) / (knots[level + 1] - knots[level])
            levels[row, column] = level if value == value else -1
    return levels, parts


@kernel
def factor(matrix: Floats, size: int) -> None:
    """Cholesky's U, with U'U the top left of `matrix`, in place of its upper triangle."""
    for pivot in range(size):
        top = matrix[pivot, pivot:size]
        scale = 1 / np.sqrt(max(top[0], 1e-300))
        for at in range(len(top)):
            top[at] *= scale
        for below in range(1, len(top)):
            line, rest, times = matrix[pivot + below, pivot + below : size], top[below:], top[below]
            for at in range(len(line)):
                line[at] -= times * rest[at]


@kernel
def solve(factored: Floats, size: int, vector: Floats, first: int) -> None:
    """Solve in place, for the entries from `first` on. Those before it must be 0."""
    for pivot in range(first, size):
        vector[pivot] /= factored[pivot, pivot]
        line, rest, times = factored[pivot, pivot + 1 : size], vector[pivot + 1 :], vector[pivot]
        for at in range(len(line)):
            rest[at] -= times * line[at]
    for pivot in range(size - 1, first - 1, -1):
        line, rest, value = factored[pivot, pivot + 1 : size], vector[pivot + 1 :], vector[pivot]
        for at in range(len(line)):
            value -= line[at] * rest[at]
        vector[pivot] = value / factored[pivot, pivot]


@kernel
def _factor_gaps(
    levels: Places, row: int, starts: Ints, precision: Floats, missing: Ints, factored: Floats
) -> int:
    """List the levels of a row's gaps, and factor their part of the precision."""
    size = 0
    for column in range(levels.shape[1]):
        if levels[row, column] < 0:
            for level in range(starts[column], starts[column + 1]):
                missing[size] = level
                size += 1
    for first in range(size):
        for second in range(first, size):
            factored[first, second] = precision[missing[first], missing[second]]
    factor(factored, size)
    return size


@kernel
def _expect(
    levels: Places, parts: Floats, starts: Ints, means: Floats, precision: Floats, doubt: bool
) -> tuple[Floats, Floats]:
    """EM's expectations: rows as centred levels, and the lower half of their gaps' covariance."""
    count = len(means)
    centred, doubts = np.zeros((len(levels), count)), np.zeros((count, count))
    missing, factored, vector = np.empty(count, np.int64), np.empty((count, count)), np.empty(count)
    # The pull of each column's mean on every level, so that a row needs only its own levels.
    pulls = np.zeros((count, levels.shape[1]))
    for level in range(count):
        for column in range(levels.shape[1]):
            for other in range(starts[column], starts[column + 1]):
                pulls[level, column] += precision[level, other] * means[other]
    size = run = 0
    for row in range(len(levels)):
        if not run:
            size = _factor_gaps(levels, row, starts, precision, missing, factored)
        run += 1
        vector[:size] = 0
        for column in range(levels.shape[1]):
            level, part = levels[row, column], parts[row, column]
            if level < 0:
                continue
            following = level + (part > 0)
            for other in range(starts[column], starts[column + 1]):
                centred[row, other] = -means[other]
            centred[row, level] += 1 - part
            centred[row, following] += part
            for at in range(size):
                gap = missing[at]
                vector[at] += pulls[gap, column] - (
                    (1 - part) * precision[level, gap] + part * precision[following, gap]
                )
        solve(factored, size, vector, 0)
        for at in range(size):
            centred[row, missing[at]] = vector[at]
        same = row + 1 < len(levels)
        for column in range(levels.shape[1]):
            same = same and (levels[row, column] < 0) == (levels[row + 1, column] < 0)
        if same:  # rows with one pattern of gaps share the work below
            continue
        for first in range(size if doubt else 0):
            vector[:size] = 0
            vector[first] = 1
            solve(factored, size, vector, first)
            for at in range(first, size):
                doubts[missing[at], missing[first]] += run * vector[at]
        run = 0
    return centred, doubts


@kernel
def _slopes(
    levels: Places, target: int, outputs: Floats, starts: Ints, precision: Floats,
    means: Floats, moments: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    count, width = len(precision), levels.shape[1]
    effects = np.zeros((len(levels), count, outputs.shape[1]))
    importances = np.zeros((len(levels), width))
    missing, factored = np.empty(count, np.int64), np.empty((count, count))
    vector, line = np.empty(count), np.empty(count)
    for query in range(len(levels)):
        size = _factor_gaps(levels, query, starts, precision, missing, factored)
        for output in range(outputs.shape[1]):
            for at in range(size):
                inside = starts[target] <= missing[at] < starts[target + 1]
                vector[at] = outputs[missing[at] - starts[target], output] if inside else 0.0
            solve(factored, size, vector, 0)
            line[:] = 0
            for at in range(size):
                times, source = vector[at], precision[missing[at]]
                for level in range(count):
                    line[level] -= times * source[level]
            for column in range(width):
                if levels[query, column] >= 0:
                    # A cell is on two levels at most, so only neighbouring levels meet.
                    mean = square = previous = 0.0
                    for level in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                        effect = effects[query, level, output] = line[level]
                        mean += means[level] * effect
                        square += effect * (
                            moments[0, level] * effect + moments[1, level] * previous
                        )
                        previous = effect
                    importances[query, column] += max(square - mean * mean, 0.0)
    return effects, importances


@kernel
def _evaluate(
    effects: Floats, intercepts: Floats, patterns: Ints, bounds: Ints, rows: Places,
    levels: Places, parts: Floats,
) -> Floats:  # fmt: skip
    outputs = effects.shape[2]
    trends = np.empty((len(rows), outputs))
    for query, pattern in enumerate(patterns):
        table = effects[pattern]
        for entry in range(bounds[query], bounds[query + 1]):
            row = rows[entry]
            # Two outputs at a time share the look-ups.
            for output in range(0, outputs, 2):
                one, other = np.uint64(output), np.uint64(min(output + 1, outputs - 1))
                first, second = intercepts[pattern, one], intercepts[pattern, other]
                for column in range(levels.shape[1]):
                    level, part = levels[row, column], parts[row, column]
                    if level >= 0:
                        low = np.uint64(level)
                        high = low + np.uint64(part > 0)
                        first += (1 - part) * table[low, one] + part * table[high, one]
                        second += (1 - part) * table[low, other] + part * table[high, other]
                trends[entry, one], trends[entry, other] = first, second
    return trends
