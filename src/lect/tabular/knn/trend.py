"""The table's overall trends: an additive regression of any column on any others.

Every column is expanded into levels (categories, or hat functions over a number's knots), and
one covariance matrix of all levels is estimated by EM. Its inverse gives, in closed form, the
ridge regression of a column on whichever columns a row has.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bools, Floats, Ints, Ints32
from lect.neighbors.votes import Neighbors
from lect.runtime.kernels import kernel
from lect.runtime.parallel import imap_threads, map_threads, spans
from lect.runtime.simd import load, store, zeros
from lect.tabular.knn.cholesky import SIDES, dot, factor, solve
from lect.tabular.schema.encoding import EncodedTable

_MOST_KNOTS, _MOST_CATEGORIES = 10, 48
_MOST_LEVELS, _MOST_MISSING_LEVELS = 500, 80
MOST_ROWS, _BLOCK_ROWS = 30_000, 1024
MANY, _MOST_LEVELS_OF_MANY = 40, 320
"""With more columns than that to predict, each gets less effort."""
_EM_WORK = 3e9
_RAREST_OUTPUT = 0.005
_MOST_LEVERAGE = 0.5
# Powers of two, so that a load finds the very same penalty.
_EASED, _CLEAR_GAIN = 32.0 ** -np.arange(1, 5), 0.75


@dataclass(frozen=True)
class Basis:
    """Each cell lies on a level, or part of the way from one to the next."""

    starts: Ints
    """Column j has the levels from starts[j] up to starts[j + 1]."""
    knots: Floats
    """The value at each level."""
    nominal: Bools
    stiffness: Floats | None = None
    """By column, a factor on the penalty of its effects."""

    @classmethod
    def of(cls, table: EncodedTable, fine: bool) -> Self:
        """`fine` affords a knot at each of many recurring values, for one column to predict."""
        missing = max(float(np.isnan(table.values).mean()), 0.01)
        budget = min(_MOST_LEVELS, _MOST_MISSING_LEVELS / missing, len(table) / 4)
        if not fine and table.width > MANY:
            budget = min(budget, _MOST_LEVELS_OF_MANY)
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

    def by_size(self) -> Iterator[tuple[Ints, Ints]]:
        """Columns with equally many levels, and a row of levels for each."""
        sizes = np.diff(self.starts)
        for size in set(sizes.tolist()):
            columns = np.flatnonzero(sizes == size)
            yield columns, self.starts[columns, None] + np.arange(size)

    def locate(self, values: Floats) -> tuple[Ints32, Floats]:
        """Each cell's level (-1 for a missing value), and how far it is towards the next."""
        return _locate(np.ascontiguousarray(values), self.starts, self.knots)

    def standardised(
        self, located: tuple[Ints32, Floats], columns: tuple[int, ...]
    ) -> tuple[Floats, Floats]:
        """Some columns of complete located rows, as values over their standard deviations;
        and those."""
        return _standardised(*located, np.array(columns, np.int64), self.knots)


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
    """Each query's pattern of missing values."""
    variances: Floats
    """(pattern, column): the variance of each column's effect."""

    @property
    def importances(self) -> Floats:
        """Those by query."""
        return self.variances[self.patterns]

    def at(self, bounds: Ints, rows: Ints32, located: tuple[Ints32, Floats]) -> Floats:
        """Each query's regression at the rows in its run of `rows`."""
        return _evaluate(self.effects, self.intercepts, self.patterns, bounds, rows, *located)

    def at_donors(self, found: Neighbors, located: tuple[Ints32, Floats]) -> Floats:
        return self.at(found.bounds, found.rows, located)

    def at_queries(self, located: tuple[Ints32, Floats]) -> Floats:
        count = len(self.patterns)
        return self.at(np.arange(count + 1), np.arange(count, dtype=np.int32), located)


class Trend:
    def __init__(
        self,
        basis: Basis,
        means: Floats,
        covariance: Floats,
        rows: int,
        penalty: Floats | None = None,
    ) -> None:
        self.basis, self.means, self.covariance, self.rows = basis, means, covariance, rows
        self.penalty = _penalty(basis, means) / rows if penalty is None else penalty
        self.precision: Any = np.linalg.inv(covariance + self.penalty)
        seconds = covariance + np.outer(means, means)
        self._moments = np.array([seconds.diagonal(), np.append(0, 2 * seconds.diagonal(1))])
        self.leverage = min(_MOST_LEVERAGE, float((self.precision * covariance).sum()) / rows)
        """How much, on average, a training row pulls the trend at itself towards its own value."""

    @classmethod
    def fit(cls, table: EncodedTable, start: "Trend | None" = None, fine: bool = False) -> "Trend":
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
        is_many = not fine and table.width > MANY
        rounds = _rounds(levels, size, fresh=start is None)
        order = np.argsort(_pattern_keys(levels), kind="stable")
        levels, parts = levels[order], parts[order]
        for left in range(rounds, 0, -1):
            if left == 2 and start is None and is_many:
                basis = replace(basis, stiffness=(3 * trend._unexplained()).clip(0.05, 3))
                trend = cls(basis, trend.means, trend.covariance, count)
            # The penalty hardly moves with the means, but the last must be as a load finds it.
            trend = trend._improved(levels, parts, is_many and start is None and left > 1)
        return trend

    def suited_to(self, column: int, classes: int) -> "Trend":
        """With less penalty while that clearly helps one column: where it follows almost exactly
        from the others, or from small differences between collinear ones."""
        outputs, best = self.outputs(column, classes), self
        for scale in _EASED:
            basis = replace(self.basis, stiffness=np.full(len(self.basis.nominal), scale))
            eased = Trend(basis, self.means, self.covariance, self.rows, scale * self.penalty)
            gains = eased._error(column, outputs) < _CLEAR_GAIN * best._error(column, outputs)
            if not gains or eased.leverage >= _MOST_LEVERAGE:
                break
            best = eased
        return best

    def _error(self, column: int, outputs: Floats) -> float:
        """Of a column's regression on all others, by generalised cross-validation."""
        own = self.basis.block(column)
        residuals = self.precision[:, own] @ np.linalg.solve(self.precision[own, own], outputs)
        return float((residuals * (self.covariance @ residuals)).sum()) / (1 - self.leverage) ** 2

    def _unexplained(self) -> Floats:
        """The share of each column's variance that the others leave.

        Where that is small a regression needs little penalty, and where it is large, much.
        """
        shares = np.empty(len(self.basis.nominal))
        for columns, levels in self.basis.by_size():
            blocks = levels[:, :, None], levels[:, None]
            knots = self.basis.knots[levels] - self.basis.knots[levels[:, :1]]
            is_nominal = self.basis.nominal[columns, None, None]
            lines = np.where(
                is_nominal, np.eye(levels.shape[1]), knots[:, :, None] * knots[:, None]
            )
            left = np.linalg.inv(self.precision[blocks]) - self.penalty[blocks]
            left, whole = ((lines * of).sum(axis=(1, 2)) for of in (left, self.covariance[blocks]))
            shares[columns] = left / whole.clip(1e-300)
        return shares

    def _expected(self, levels: Ints32, parts: Floats, conditional: bool) -> tuple[Floats, Floats]:
        return _expect(levels, parts, self.basis.starts, self.means, self.precision, conditional)

    def _improved(self, levels: Ints32, parts: Floats, keeps_penalty: bool) -> "Trend":
        def moments(span: tuple[int, int]) -> tuple[Floats, Floats]:
            centred, conditional = self._expected(levels[slice(*span)], parts[slice(*span)], True)
            return centred.sum(axis=0), centred.T @ centred + conditional + np.tril(
                conditional, -1
            ).T

        shift, products = np.zeros_like(self.means), np.zeros_like(self.covariance)
        for sums, squares in imap_threads(moments, spans(len(levels), _BLOCK_ROWS)):
            shift += sums / len(levels)
            products += squares / len(levels)
        # The penalty acts as noise on every level, which is no part of a cell's own variance.
        missing = np.repeat((levels < 0).mean(axis=0), np.diff(self.basis.starts))
        covariance = products - np.outer(shift, shift) - self.penalty * missing
        penalty = self.penalty if keeps_penalty else None
        return Trend(self.basis, self.means + shift, covariance, len(levels), penalty)

    def complete(self, table: EncodedTable) -> tuple[Ints32, Floats]:
        """The table, located and roughly imputed, so that any donor has a trend."""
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
        return np.eye(len(knots), min(len(knots) - pooled, common.max(initial=0) + 1, SIDES))

    def slopes(self, levels: Ints32, column: int, outputs: Floats) -> Slopes:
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
        return Slopes(effects, intercepts, patterns, importances)


def _rounds(levels: Ints32, size: int, fresh: bool) -> int:
    """EM converges at about the rate of missing information, so emptier tables take longer."""
    rate = min(0.88, 2 * (levels < 0).mean(axis=0).max())
    if not rate:
        return 1
    needed = min(np.log(0.01) / np.log(rate), _EM_WORK / (len(levels) * size**2))
    return max(5, round(needed)) if fresh else max(3, round(0.6 * needed))


def _pattern_keys(levels: Ints32) -> NDArray[np.void]:
    packed = np.packbits(levels < 0, axis=1)
    return packed.view(f"V{packed.shape[1]}")[:, 0]


def _penalty(basis: Basis, means: Floats) -> Floats:
    """The inverse of the effects' prior covariance, in rows. Straight lines are nearly free."""
    penalty = np.eye(len(means))
    for columns, every in basis.by_size():
        levels, size = every[~basis.nominal[columns]], every.shape[1]
        if size == 1 or not len(levels):
            continue
        steps = np.arange(size)
        knots, shares = basis.knots[levels], means[levels].clip(1e-9)
        lines = (knots - knots[:, :1]) / (knots[:, -1:] - knots[:, :1])
        lines -= ((shares * lines).sum(axis=1) / shares.sum(axis=1))[:, None]
        variances = (shares * lines**2).sum(axis=1).clip(1e-4)[:, None, None]
        prior = 0.3 * np.eye(size) + np.exp(-0.25 * (steps[:, None] - steps) ** 2)
        prior = prior + 4 * lines[:, :, None] * lines[:, None] / variances
        penalty[levels[:, :, None], levels[:, None]] = np.linalg.inv(prior)
    if basis.stiffness is not None:
        penalty *= basis.stiffness.repeat(np.diff(basis.starts))
    return penalty * len(basis.nominal)


@kernel
def _locate(values: Floats, starts: Ints, knots: Floats) -> tuple[Ints32, Floats]:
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
def _standardised(
    levels: Ints32, parts: Floats, columns: Ints, knots: Floats
) -> tuple[Floats, Floats]:
    values = np.empty((len(levels), len(columns)))
    means, units = np.zeros(len(columns)), np.zeros(len(columns))
    for row in range(len(levels)):
        for at, column in enumerate(columns):
            level, part = levels[row, column], parts[row, column]
            value = values[row, at] = knots[level] + part * (
                knots[level + (part > 0)] - knots[level]
            )
            step = value - means[at]
            means[at] += step / (row + 1)
            units[at] += step * (value - means[at])
    for at in range(len(columns)):
        units[at] = max(np.sqrt(units[at] / len(levels)), 1e-300)
    for row in range(len(levels)):
        for at in range(len(columns)):
            values[row, at] /= units[at]
    return values, units


@kernel
def _factor_gaps(
    levels: Ints32, row: int, starts: Ints, precision: Floats, missing: Ints, factored: Floats
) -> int:
    """List the levels of a row's missing values, and factor their part of the precision."""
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
    levels: Ints32, parts: Floats, starts: Ints, means: Floats, precision: Floats, conditional: bool
) -> tuple[Floats, Floats]:
    """EM's expectations: rows as centred levels, and half of the missing cells' covariance."""
    count, width = len(means), levels.shape[1]
    centred, covariance = np.empty((len(levels), count)), np.zeros((count * conditional, count))
    missing, factored = np.empty(count, np.int64), np.empty((count, count))
    sides = np.zeros((count, SIDES))
    start = 0
    while start < len(levels):
        # Rows with one pattern of missing values share the work.
        size, stop = _factor_gaps(levels, start, starts, precision, missing, factored), start + 1
        while stop < len(levels) and _same_gaps(levels, start, stop):
            stop += 1
        for first in range(start, stop, SIDES):
            for row in range(first, min(first + SIDES, stop)):
                for level in range(count):
                    centred[row, level] = -means[level]
                for column in range(width):
                    level, part = levels[row, column], parts[row, column]
                    if level >= 0:
                        centred[row, level] += 1 - part
                        centred[row, level + (part > 0)] += part
                for at in range(size):
                    centred[row, missing[at]] = 0
                for at in range(size):
                    sides[at, row - first] = -dot(precision, missing[at], centred, row, count)
            solve(factored, size, sides, 0)
            for at in range(size):
                for row in range(first, min(first + SIDES, stop)):
                    centred[row, missing[at]] = sides[at, row - first]
                store(sides, at * SIDES, SIDES, zeros(sides, SIDES))
        for first in range(0, size * conditional, SIDES):
            for at in range(first, min(first + SIDES, size)):
                sides[at, at - first] = stop - start
            solve(factored, size, sides, first)
            for at in range(first, size):
                for other in range(first, min(first + SIDES, at + 1)):
                    covariance[missing[at], missing[other]] += sides[at, other - first]
                store(sides, at * SIDES, SIDES, zeros(sides, SIDES))
        start = stop
    return centred, covariance


@kernel
def _same_gaps(levels: Ints32, row: int, other: int) -> bool:
    differences = 0
    for column in range(levels.shape[1]):
        differences += (levels[row, column] < 0) != (levels[other, column] < 0)
    return not differences


@kernel
def _slopes(
    levels: Ints32, target: int, outputs: Floats, starts: Ints, precision: Floats,
    means: Floats, moments: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    count, width = len(precision), levels.shape[1]
    effects = np.zeros((len(levels), count, outputs.shape[1]))
    importances = np.zeros((len(levels), width))
    missing, factored = np.empty(count, np.int64), np.empty((count, count))
    sides, line = np.empty((count, SIDES)), np.empty(count)
    for query in range(len(levels)):
        size = _factor_gaps(levels, query, starts, precision, missing, factored)
        for at in range(size):
            own = missing[at] - starts[target]
            given = outputs.shape[1] if 0 <= own < len(outputs) else 0
            store(sides, at * SIDES, SIDES, load(outputs, own * given, given, SIDES))
        solve(factored, size, sides, 0)
        for output in range(outputs.shape[1]):
            for first in range(0, count, 64):
                sums = zeros(line, 64)
                for at in range(size):
                    source = load(precision, missing[at] * count + first, count - first, 64)
                    sums -= sides[at, output] * source
                store(line, first, count - first, sums)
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
    effects: Floats, intercepts: Floats, patterns: Ints, bounds: Ints, rows: Ints32,
    levels: Ints32, parts: Floats,
) -> Floats:  # fmt: skip
    _, count, outputs = effects.shape
    trends = np.empty((len(rows), outputs))
    for query, pattern in enumerate(patterns):
        for entry in range(bounds[query], bounds[query + 1]):
            row = np.uint64(rows[entry])
            if outputs == 1:
                trend = intercepts[pattern, 0]
                for column in range(levels.shape[1]):
                    level, part = levels[row, column], parts[row, column]
                    if level >= 0:
                        below = effects[pattern, np.uint64(level), 0]
                        trend += below + part * (
                            effects[pattern, np.uint64(level + (part > 0)), 0] - below
                        )
                trends[entry, 0] = trend
                continue
            for first in range(0, outputs, 8):
                left, table = outputs - first, pattern * count * outputs + first
                sums = load(intercepts, pattern * outputs + first, left, 8)
                for column in range(levels.shape[1]):
                    level, part = levels[row, column], parts[row, column]
                    if level >= 0:
                        low = load(effects, table + level * outputs, left, 8)
                        high = load(effects, table + (level + (part > 0)) * outputs, left, 8)
                        sums += low + part * (high - low)
                store(trends, entry * outputs + first, left, sums)
    return trends
