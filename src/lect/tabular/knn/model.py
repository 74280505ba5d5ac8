"""A coded table with its columns' rules: tuning, predicting and checking, shared out in blocks."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lect.core.arrays import Bools, Floats, Ints, Keys
from lect.core.hashing import distinct_keys
from lect.core.messages import progress
from lect.runtime.blas import single_blas
from lect.runtime.parallel import map_shards
from lect.stats.folds import assign_folds
from lect.stats.intervals import conformal_quantile
from lect.tabular.knn.donors import ColumnModel, DonorPool, SearchTable
from lect.tabular.knn.masking import masked_like_missing, uniforms
from lect.tabular.knn.predictions import KnnPredictions, answer, even_blocks
from lect.tabular.knn.settings import KnnSettings
from lect.tabular.knn.trend import MOST_ROWS, Trend
from lect.tabular.knn.tuning import EVERY_COLUMN, ONE_COLUMN, TuningBudget, tune
from lect.tabular.schema.encoding import EncodedTable, row_keys

_FOLDS = 5
_FEWEST_TO_SET_ASIDE = 2500
_WANTED_CHECKS = 600


@dataclass(frozen=True)
class HeldOutCells:
    """Observed cells of one column, predicted by a model that had not seen them."""

    truth: Floats
    predicted: Floats
    baseline: Floats
    spreads: Floats
    groups: Floats | None = None
    """A number for each cell's group, if rows belong together."""

    @classmethod
    def of(cls, rows: Floats) -> "HeldOutCells":
        """From a row for each field, without the cells that got no prediction."""
        return cls(*rows[:, ~np.isnan(rows[1])])

    def interval(self, answers: KnnPredictions, level: float) -> tuple[Floats, Floats]:
        """Split-conformal bounds; unbounded where there are too few cells for that level."""
        scores = (self.truth - self.predicted) / self.spreads.clip(1e-300)
        below, above = (conformal_quantile(side, (1 + level) / 2) for side in (-scores, scores))
        spreads = answers.spreads.clip(1e-300)
        return answers.values - below * spreads, answers.values + above * spreads


@dataclass(frozen=True)
class _Block:
    column: int
    rule: ColumnModel
    values: Floats
    own: Ints | None = None
    probabilities: bool = False


class KnnModel:
    """The table's rows, or its groups, are in random order, so any run is a random sample."""

    def __init__(
        self, table: EncodedTable, method: KnnSettings, one_column: bool, trend: Trend | None = None
    ):
        with progress("Finding the table's trends"):
            if trend is None and method.learns(len(table)):
                with single_blas():
                    trend = Trend.fit(table, fine=one_column)
            self.base, self.one_column = SearchTable(table, method, trend), one_column
        self.rules: dict[int, ColumnModel] = {}
        self.checks: dict[int, HeldOutCells] = {}
        self.skipped: Bools | None = None
        """The blank cells that are not to be filled."""
        aside = min(len(table) // _FOLDS, 4000 if one_column else 2000)
        holds_out = len(table) >= _FEWEST_TO_SET_ASIDE and table.groups is None
        self.tuning_rows = len(table) - aside if holds_out else len(table)

    def unseen_share(self, column: int) -> float:
        """The share of the cells to be predicted whose group has no value in the column."""
        table = self.base.table
        if table.groups is None:
            return 0.0
        missing = np.isnan(table.values[:, column])
        wanted = missing if self.skipped is None else missing & ~self.skipped[:, column]
        if self.one_column or not wanted.any():
            return 1.0
        return float(1 - np.isin(table.groups[wanted], table.groups[~missing]).mean())

    def _grouped_share(self, column: int) -> float:
        """The same among the cells that need donors. A group's constant is copied if it can be."""
        is_constant = not self.one_column and column in self.base.table.constant_columns
        return 1.0 if is_constant else self.unseen_share(column)

    def tuning_table(self) -> tuple[SearchTable, int | None]:
        """What settings are tuned on, and the row at which held-out groups begin.

        Leave-one-out would find a row's own group among its donors, and learn to rely on that.
        """
        table, trend = self.base.table, self.base.trend
        if table.groups is None:
            return self.base, None
        starts = np.flatnonzero(table.groups[1:] != table.groups[:-1]) + 1
        if not len(starts):
            return self.base, None
        held_out = min(len(table) // 3, ONE_COLUMN.choosing_rows)
        cut = int(starts[np.abs(starts - (len(table) - held_out)).argmin()])
        with single_blas():
            trend = trend and Trend.fit(table.take(np.arange(cut)), trend)
        return SearchTable(table, self.base.method, trend), cut

    def tune(self, columns: Iterable[int]) -> None:
        wanted = [column for column in columns if column not in self.rules]
        if not wanted:
            return
        effort = ONE_COLUMN if self.one_column else EVERY_COLUMN
        for by_group in (False, True):
            chosen = [at for at in wanted if (self._grouped_share(at) >= 0.5) == by_group]
            if chosen:
                self._tune_on(
                    self.tuning_table() if by_group else (self.base, None), chosen, effort
                )

    def _tune_on(
        self, table: tuple[SearchTable, int | None], wanted: list[int], effort: TuningBudget
    ) -> None:
        rules = map_shards(_tune, (*table, self.tuning_rows, effort), wanted)
        with progress("Learning which rows are alike", len(wanted)) as advance, single_blas():
            for column, rule in zip(wanted, rules, strict=True):
                self.rules[column] = rule
                advance()

    def predict(
        self,
        queries: Mapping[int, Floats],
        probabilities: bool = False,
        own: Mapping[int, Ints] | None = None,
        picked: Mapping[int, Ints] | None = None,
    ) -> dict[int, KnnPredictions]:
        """By column, the answers to its queries, of which there must be at least one.

        `own` are the rows that they came from. With `picked`, only those queries are answered.
        """
        self.tune(queries)
        orders: dict[int, Ints | slice] = {}

        def blocks() -> Iterator[_Block]:
            for column, offered in queries.items():
                values = offered if picked is None else offered[picked[column]]
                first, orders[column] = np.arange(len(values)), slice(None)
                if own is None and len(values) > 128 and self.base.table.levels.any():
                    # Equal rows have equal answers, and are the ones with most ties to sort.
                    _, distinct, each = np.unique(row_keys(values), True, True)
                    if len(distinct) < 0.9 * len(values):
                        first, orders[column] = distinct, each
                rule = self.rules[column]
                for span in even_blocks(len(first), self.base.pool(column), rule.k):
                    rows = first[slice(*span)]
                    left_out = None if own is None else own[column][rows]
                    yield _Block(column, rule, values[rows], left_out, probabilities)

        parts: dict[int, list[KnnPredictions]] = {column: [] for column in queries}
        total = sum(map(len, (queries if picked is None else picked).values()))
        with progress("Finding neighbours", total) as advance, single_blas(total > 16):
            for column, answers in map_shards(_predict, self.base, blocks()):
                parts[column].append(answers)
                advance(len(answers.values))
        return {column: KnnPredictions.join(parts[column], orders[column]) for column in queries}

    def check(self, columns: Iterable[int]) -> dict[int, HeldOutCells]:
        """Score columns on one held-out set or, if small or grouped, by cross-validation.

        Whole groups are held out for as large a share of the cells as `unseen_share` says.
        """
        columns = list(columns)
        shares = {at: self._grouped_share(at) for at in columns if at not in self.checks}
        of_rows = [at for at, share in shares.items() if share < 1]
        with single_blas(bool(shares)):
            aside = of_rows and self.tuning_rows < len(self.base.table)
            by_row = [self._check_aside(of_rows)] if aside else self._check_folds(of_rows, False)
            by_group = self._check_folds([at for at, share in shares.items() if share > 0], True)
        for column, share in shares.items():
            parts = []
            for folds, wanted in ((by_row, 1 - share), (by_group, share)):
                cells = (fold[column] for fold in folds if column in fold)
                parts += [c[:, uniforms(np.arange(c.shape[1]), 0) < wanted] for c in cells]
            self.checks[column] = HeldOutCells.of(np.hstack(parts or [np.empty((4, 0))]))
        return {column: self.checks[column] for column in columns}

    @progress("Measuring the error")
    def _check_aside(self, columns: list[int]) -> dict[int, Floats]:
        self.tune(columns)
        table, checker = self.base.table, self
        if self.base.trend is not None and self.tuning_rows < MOST_ROWS:
            unseen = Trend.fit(table.take(np.arange(self.tuning_rows)), self.base.trend)
            checker = KnnModel(table, self.base.method, self.one_column, unseen)
            checker.rules = self.rules
        return checker.score(table, np.arange(self.tuning_rows, len(table)), columns, True)

    def _check_folds(self, columns: list[int], by_group: bool) -> list[dict[int, Floats]]:
        table, method = self.base.table, self.base.method
        if len(table) < 2 or not columns:
            return []
        rows = distinct_keys(row_keys(table.values))
        groups = rows if table.groups is None else table.groups
        count = _FOLDS if len(table) >= 50 else 2 * _FOLDS
        folds = assign_folds(groups if by_group else rows, count, method.seed)
        # A confidence interval needs enough groups, however many rows each has.
        needed = -(-_WANTED_CHECKS * count // len(np.unique(groups)))
        held = [folds == fold for fold in range(min(needed, folds.max() + 1))]
        shared, found = (table, method, self.one_column, columns, by_group), []
        with progress("Measuring the error", len(held)) as advance:
            for fold in map_shards(_check_fold, shared, held):
                found.append(fold)
                advance()
        return found

    def score(
        self, table: EncodedTable, rows: Ints, columns: list[int], among_donors: bool
    ) -> dict[int, Floats]:
        own = {column: np.intersect1d(rows, table.having(column)) for column in columns}
        own = {column: rows for column, rows in own.items() if len(rows)}
        seed = self.base.method.seed
        queries = {c: masked_like_missing(table, c, rows, seed) for c, rows in own.items()}
        scored = {}
        for column, answers in self.predict(queries, own=own if among_donors else None).items():
            truth, predicted = table.values[own[column], column], answers.values
            if column in (table.place or ())[1:]:
                predicted = truth + (predicted - truth + 180) % 360 - 180
            baseline = np.full(len(truth), self.base.table.baseline(column))
            groups = [] if table.groups is None else [_as_floats(table.groups[own[column]])]
            scored[column] = np.array([truth, predicted, baseline, answers.spreads, *groups], float)
        return scored


def _as_floats(keys: Keys) -> Floats:
    return (keys >> np.uint64(12)).astype(float)


def _tune(shared: tuple[SearchTable, int | None, int, TuningBudget], column: int) -> ColumnModel:
    base, cut, before, effort = shared
    return tune(tuning_pool(base, cut, column), before, effort)


def tuning_pool(base: SearchTable, cut: int | None, column: int) -> DonorPool:
    having = base.table.having(column)
    splits = cut is not None and having[0] < cut <= having[-1]
    return DonorPool(base, column, cut) if splits else base.pool(column)


def _predict(base: SearchTable, block: _Block) -> tuple[int, KnnPredictions]:
    pool, rule = base.pool(block.column), block.rule
    near = pool.search(pool.ask(block.values, block.own), rule, rule.k)
    answers = answer(pool, rule, near, near.found.weights(rule.k, base.method.weighting))
    if not block.probabilities:
        answers = replace(answers, probabilities=np.empty((len(block.values), 0)))
    return block.column, answers


def _check_fold(
    shared: tuple[EncodedTable, KnnSettings, bool, list[int], bool], held: Ints
) -> dict[int, Floats]:
    table, method, one_column, columns, by_group = shared
    rest = table.take(~held)
    columns = [column for column in columns if len(rest.having(column)) >= (method.k or 1)]
    if not columns:
        return {}
    scored = KnnModel(rest, method, one_column).score(table, np.flatnonzero(held), columns, False)
    # Between equal classes, the other folds' mode tends to be this fold's rarer class.
    for column in filter(table.levels.__getitem__, scored):
        scored[column][2] = table.baseline(column)
    if rest.groups is not None and not by_group:
        # These cells stand for missing values whose group has the column in another row.
        for column, cells in scored.items():
            scored[column] = cells[
                :, np.isin(cells[4], _as_floats(rest.groups[rest.having(column)]))
            ]
    return scored
