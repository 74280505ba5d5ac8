"""The donors of one column, and finding them for a block of queries."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lect.core.arrays import Floats, Ints, Ints32
from lect.neighbors.dense import make_index
from lect.neighbors.mixed import Queries
from lect.neighbors.votes import Neighbors
from lect.runtime.kernels import kernel
from lect.tabular.knn.local_regression import averages, local_lines
from lect.tabular.knn.settings import KnnSettings
from lect.tabular.knn.space import FeatureSpace
from lect.tabular.knn.trend import Slopes, Trend
from lect.tabular.schema.encoding import EncodedTable

_IMPORTANCE_POWER = 0.8


@dataclass(frozen=True)
class ColumnModel:
    """What was learned about predicting one column."""

    k: int | None
    log_weights: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """Log weights by feature: a first row for all queries, then a row to add for each cue."""
    cues: tuple[int, ...] = ()
    """The columns whose missing values change the weights."""
    local: tuple[int, ...] = ()
    """The numbers that the local line runs through."""
    blend: tuple[float, ...] = (0.0, 0.0, 0.0)
    """How much of each correction to take: along the trend, towards it, along the local line."""
    error: float = 0.25
    """The mean squared leave-one-out error, as a share of the column's variance."""


@dataclass(frozen=True)
class PreparedQueries:
    """Queries as a pool sees them, before a column's feature weights."""

    values: Floats
    queries: Queries
    slopes: Slopes | None
    trends: Floats
    """The trend's value at each query, an output to a column."""

    def take(self, chosen: Ints) -> "PreparedQueries":
        queries = Queries(*(array[chosen] for array in vars(self.queries).values()))
        slopes = self.slopes and replace(self.slopes, patterns=self.slopes.patterns[chosen])
        return PreparedQueries(self.values[chosen], queries, slopes, self.trends[chosen])

    def cued(self, rule: ColumnModel) -> Floats:
        """For each query, which rows of the column's feature weights apply."""
        missing = np.isnan(self.values[:, list(rule.cues)])
        return np.column_stack([np.ones(len(missing)), missing])


@dataclass(frozen=True)
class NearestDonors:
    """Queries with their donors."""

    asked: PreparedQueries
    queries: Queries
    found: Neighbors
    """Its rows are the table's."""
    places: Ints32
    """The same rows, as the index numbers them."""
    targets: Floats
    trends: Floats
    """By entry, the donor's value and its query's trend at it."""


class SearchTable:
    """A table made ready for searching: what the pools of all its columns share."""

    def __init__(self, table: EncodedTable, method: KnnSettings, trend: Trend | None) -> None:
        self.table, self.method, self.trend = table, method, trend
        unlearned = method.metric == "learned" and trend is None
        self.space = FeatureSpace(table, "standard" if unlearned else method.metric)
        self.features = self.space.features(table.values)
        if self.trend is not None:
            self.located = self.trend.complete(table)


class DonorPool:
    """With a trend, a number is handled in standard units: (value − origin) / unit."""

    def __init__(self, base: SearchTable, column: int, donors_before: int | None = None) -> None:
        """With `donors_before`, later rows are held out: no donors, and unseen by the trend."""
        # Only parts of the base are kept, so that nothing waits for the cycle collector.
        self.table, self.method, self.space = base.table, base.method, base.space
        self.column, self.trend, self.all_features = column, base.trend, base.features
        self.classes = int(self.table.levels[column])
        self.having = self.table.having(column)
        self.donors_before = donors_before
        donors = self.having if donors_before is None else self.having[self.having < donors_before]
        self.rows = donors[: self.method.max_donors].astype(np.int32)
        self.seen = self.table.values[self.having, column]
        self.low, self.high = self.seen.min(), self.seen.max()
        self.origin, self.unit = 0.0, 1.0
        if self.trend is not None:
            self.located = base.located
            self.outputs = self.trend.outputs(column, self.classes)
            if not self.classes:
                self.origin = self.trend.basis.knots[self.trend.basis.starts[column]]
                self.unit = self.seen.std() or 1.0
                self.outputs = self.outputs / self.unit
        self.targets = (self.table.values[:, column] - self.origin) / self.unit
        self.circles = self.column in (self.table.place or ())[1:] and self.high - self.low > 180
        self.used = np.flatnonzero(np.arange(len(self.space.kinds)) != column)
        usual = None if self.trend else self._even(self.space.weights[None, self.used])[0]
        features = _without_column(base.features, self.rows, column)
        self.index = make_index(features, self.space.kinds[self.used], self.space.power, usual)
        self._numbers: dict[tuple[int, ...], tuple[Floats, Floats]] = {}

    def _even(self, weights: Floats) -> Floats:
        """Gower's distance is a mean over the query's columns, not a sum."""
        if self.method.metric != "gower":
            return weights
        return np.asarray(weights / (weights > 0).sum(axis=1, keepdims=True).clip(1))

    @property
    def effects(self) -> int:
        """The size of one query's regression."""
        return self.outputs.shape[1] * len(self.trend.means) if self.trend else 0

    @cached_property
    def shares(self) -> Floats:
        """Each class's share of the column."""
        return np.bincount(self.seen.astype(np.int64), minlength=self.classes) / len(self.seen)

    @cached_property
    def variance(self) -> float:
        return float(1 - self.shares @ self.shares if self.classes else self.seen.var())

    def locate(self, values: Floats) -> tuple[Ints32, Floats]:
        """Queries on the trend's levels, to which an unseen category is missing."""
        assert self.trend is not None
        unseen = self.table.nominal & (values >= self.table.levels)
        return self.trend.basis.locate(np.where(unseen, np.nan, values))

    def ask(self, values: Floats, own: Ints | None = None) -> PreparedQueries:
        """`own` are the table's rows that the queries came from, which are left out for them."""
        values = values.copy()
        values[:, self.column] = np.nan
        weights = self._even((self.space.counting(values) * self.space.weights)[:, self.used])
        slopes, trends = None, np.empty((len(values), 0))
        if self.trend is not None:
            located = self.locate(values)
            slopes = self.trend.slopes(located[0], self.column, self.outputs)
            trends = slopes.at_queries(located)
            shares = slopes.importances
            shares = shares / shares.sum(axis=1, keepdims=True).clip(1e-300)
            floor = 0.1 / max(10, len(self.used))
            weights *= (self.space.from_columns(shares)[:, self.used] + floor) ** _IMPORTANCE_POWER
        if own is None:
            features = np.delete(self.space.features(values), self.column, axis=1)
            own = np.full(len(values), -1)
        else:
            # Cells that are hidden in `values` are there, but have no weight.
            features = _without_column(self.all_features, own.astype(np.int32), self.column)
            position = np.searchsorted(self.rows, own.astype(np.int32)).clip(max=len(self.rows) - 1)
            own = np.where(self.rows[position] == own, position, -1)
        return PreparedQueries(values, Queries(features, weights, own), slopes, trends)

    def weigh(self, asked: PreparedQueries, rule: ColumnModel) -> Queries:
        queries = asked.queries
        if not rule.log_weights.size:
            return queries
        weights = queries.weights * np.exp(
            np.einsum("qc,cf->qf", asked.cued(rule), rule.log_weights)
        )
        # Scaled so that a distance of 1 is about one standard deviation in every column.
        total = self.relative(weights).sum(axis=1, keepdims=True)
        return Queries(queries.values, weights / total.clip(1e-300), queries.own)

    def search(self, asked: PreparedQueries, rule: ColumnModel, k: int | None) -> NearestDonors:
        queries = self.weigh(asked, rule)
        radius = np.inf if self.method.radius is None else self.method.radius
        found = self.index.search(queries, k, radius)
        places, found = found.rows, replace(found, rows=self.rows[found.rows])
        targets = self.targets[found.rows]
        if self.circles:
            nearest, turn = targets[found.bounds[found.queries]], 360 / self.unit
            targets -= turn * np.round((targets - nearest) / turn)
        trends = np.empty((len(found.rows), 0))
        if asked.slopes is not None and self.method.correct:
            trends = asked.slopes.at_donors(found, self.located)
        return NearestDonors(asked, queries, found, places, targets, trends)

    def relative(self, weights: Floats) -> Floats:
        """Weights without the features' units."""
        return np.asarray(weights / self.space.weights[self.used].clip(1e-300))

    def costs(self, near: NearestDonors) -> Floats:
        """Each used feature's part in each donor's distance."""
        return self.index.costs(near.queries, replace(near.found, rows=near.places))

    def average(self, near: NearestDonors, weights: Floats) -> Floats:
        """The donors' mean, or their shares of each class."""
        if not self.classes:
            return averages(near.found.bounds, weights, near.targets[:, None])
        each = np.arange(len(weights), dtype=np.int32)
        voters = Neighbors(near.found.bounds, each, near.found.distances)
        return voters.votes(weights, near.targets.astype(np.int64), self.classes)

    def lines(
        self, near: NearestDonors, weights: Floats, rule: ColumnModel
    ) -> tuple[Floats, Floats, Floats]:
        if rule.local not in self._numbers:
            assert self.trend is not None
            self._numbers[rule.local] = self.trend.basis.standardised(self.located, rule.local)
        numbers, units = self._numbers[rule.local]
        trends = near.trends[:, 0]
        return local_lines(
            near.found.bounds, near.found.rows, weights, near.targets - trends, trends, numbers,
            near.asked.trends[:, 0].copy(),
            np.ascontiguousarray(near.asked.values[:, list(rule.local)] / units),
        )  # fmt: skip

    def corrections(
        self, near: NearestDonors, weights: Floats, average: Floats, rule: ColumnModel
    ) -> Floats:
        """The three corrections that `ColumnModel.blend` weighs, as (query, output, correction)."""
        outputs = near.trends.shape[1]
        steps = np.zeros((len(average), outputs, 3))
        around = averages(near.found.bounds, weights, near.trends)
        steps[:, :, 0] = near.asked.trends - around
        steps[:, :, 1] = around - average[:, :outputs]
        if not self.classes:
            steps[:, 0, 2] = self.lines(near, weights, rule)[0]
        return steps

    def within_range(self, numbers: Floats) -> Floats:
        """Numbers in the column's own units, inside its observed range."""
        numbers = numbers * self.unit + self.origin
        if self.circles:
            return np.asarray(self.low + (numbers - self.low) % 360)
        return np.asarray(numbers.clip(self.low, self.high))


@kernel
def _without_column(values: Floats, rows: Ints32, column: int) -> Floats:
    taken = np.empty((len(rows), values.shape[1] - 1))
    for at, row in enumerate(rows):
        for other in range(taken.shape[1]):
            taken[at, other] = values[row, other + (other >= column)]
    return taken
