"""A coded table with its columns' rules: tuning, predicting and checking, shared out in blocks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lect.core.arrays import Bools, Floats, Ints, Keys
from lect.core.hashing import distinct_keys
from lect.core.messages import progress
from lect.runtime.blas import single_blas
from lect.runtime.parallel import map_shards
from lect.stats.folds import assign_folds
from lect.stats.intervals import conformal_quantile
from lect.tabular.knn.donors import ColumnModel, DonorPool
from lect.tabular.knn.masking import masked_like_missing, uniforms
from lect.tabular.knn.predictions import KnnPredictions, answer, even_blocks
from lect.tabular.knn.screening import Screening
from lect.tabular.knn.settings import KnnSettings
from lect.tabular.knn.subtables import Subtables
from lect.tabular.knn.trend import MANY, MOST_ROWS
from lect.tabular.knn.tuning import (
    EVERY_COLUMN,
    MANY_COLUMNS,
    MANY_SHORT_COLUMNS,
    ONE_COLUMN,
    TuningBudget,
    tune,
)
from lect.tabular.schema.encoding import EncodedTable, row_keys

_FOLDS = 5
_SHORT = 600
_FEWEST_TO_SET_ASIDE = 2500
_WANTED_CHECKS, _FEWEST_CHECKS, _CHECKED_CELLS = 600, 100, 24_000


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

    def __init__(self, base: Subtables, target: int | None) -> None:
        """Without a `target`, any column may be predicted."""
        self.base, self.target, self.one_column = base, target, target is not None
        self.rules: dict[int, ColumnModel] = {}
        self.checks: dict[int, HeldOutCells] = {}
        self.skipped: Bools | None = None
        """The blank cells that are not to be filled."""
        self.tuning_rows = _tuning_rows(base.table, self.one_column)

    @classmethod
    def of(cls, table: EncodedTable, method: KnnSettings, target: int | None) -> "KnnModel":
        screening = Screening.whole(table.width)
        if method.learns(len(table)):
            with single_blas():
                screening = Screening.of(table, _tuning_rows(table, target is not None), target)
        return cls(Subtables(table, method, screening, target), target)

    @property
    def _is_many(self) -> bool:
        """Whether so many columns are to be predicted that each gets less effort."""
        return not self.one_column and self.base.table.width > MANY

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

    def tuning_table(self) -> tuple[Subtables, int | None]:
        """What settings are tuned on, and the row at which held-out groups begin.

        Leave-one-out would find a row's own group among its donors, and learn to rely on that.
        """
        table = self.base.table
        if table.groups is None:
            return self.base, None
        starts = np.flatnonzero(table.groups[1:] != table.groups[:-1]) + 1
        if not len(starts):
            return self.base, None
        held_out = min(len(table) // 3, ONE_COLUMN.choosing_rows)
        cut = int(starts[np.abs(starts - (len(table) - held_out)).argmin()])
        return self.base.with_trends_of(cut), cut

    def tune(self, columns: Iterable[int]) -> None:
        wanted = self.base.in_order(column for column in columns if column not in self.rules)
        if not wanted:
            return
        with progress("Finding the table's trends"):
            self.base.prepare(wanted)
        effort = ONE_COLUMN if self.one_column else EVERY_COLUMN
        if self._is_many:
            effort = MANY_SHORT_COLUMNS if len(self.base.table) < _SHORT else MANY_COLUMNS
        for by_group in (False, True):
            chosen = [at for at in wanted if (self._grouped_share(at) >= 0.5) == by_group]
            if chosen:
                self._tune_on(
                    self.tuning_table() if by_group else (self.base, None), chosen, effort
                )

    def _tune_on(
        self, table: tuple[Subtables, int | None], wanted: list[int], effort: TuningBudget
    ) -> None:
        table[0].prepare(wanted)
        rules = map_shards(_tune, (*table, self.tuning_rows, effort), wanted)
        with progress("Learning which rows are alike", len(wanted)) as advance, single_blas():
            for column, rule in zip(wanted, rules, strict=True):
                self.rules[column] = rule
                advance()

    def predict(self, column: int, values: Floats, probabilities: bool = False) -> KnnPredictions:
        """The answers to some queries, of which there must be at least one."""
        narrowed = self.base.subtable(column).values(values)
        return self._answers(lambda _: narrowed, {column: len(values)}, probabilities)[column]

    def fill(self, values: Floats, rows: Mapping[int, Ints]) -> dict[int, KnnPredictions]:
        """By column, the answers for its `rows` of `values`."""
        totals = self.base.screening.totals(values)
        return self._answers(
            lambda at: self.base.subtable(at).values(values[rows[at]], totals[rows[at]]),
            {at: len(chosen) for at, chosen in rows.items()},
        )

    def _answers(
        self,
        queries: Callable[[int], Floats],
        counts: Mapping[int, int],
        probabilities: bool = False,
        own: Mapping[int, Ints] | None = None,
    ) -> dict[int, KnnPredictions]:
        """`queries` gives a column's, as rows of its subtable, and `counts` their number. `own` are
        the table's rows that they came from."""
        self.tune(counts)
        orders: dict[int, Ints | slice] = {}

        def blocks() -> Iterator[_Block]:
            for column in self.base.in_order(counts):
                values = queries(column)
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

        parts: dict[int, list[KnnPredictions]] = {column: [] for column in counts}
        total = sum(counts.values())
        with progress("Finding neighbours", total) as advance, single_blas(total > 16):
            for column, answers in map_shards(_predict, self.base, blocks()):
                parts[column].append(answers)
                advance(len(answers.values))
        return {column: KnnPredictions.join(parts[column], orders[column]) for column in counts}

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
        if self.base.trends and self.tuning_rows < MOST_ROWS:
            checker = KnnModel(self.base.with_trends_of(self.tuning_rows), self.target)
            checker.base.prepare(columns)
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
        wanted = _WANTED_CHECKS
        if self._is_many:
            wanted = min(wanted, max(_CHECKED_CELLS // table.width, _FEWEST_CHECKS))
        needed = -(-wanted * count // len(np.unique(groups)))
        held = [folds == fold for fold in range(min(needed, folds.max() + 1))]
        shared, found = (table, method, self.target, columns, by_group), []
        with progress("Measuring the error", len(held)) as advance:
            for fold in map_shards(_check_fold, shared, held):
                found.append(fold)
                advance()
        return found

    def score(
        self, table: EncodedTable, rows: Ints, columns: list[int], among_donors: bool
    ) -> dict[int, Floats]:
        is_known = ~np.isnan(table.values[rows])
        own = {at: rows[is_known[:, at]] for at in columns if is_known[:, at].any()}
        screening, seed = self.base.screening, self.base.method.seed
        totals = screening.totals(table.values[rows])

        def queries(at: int) -> Floats:
            """Cells are hidden in the whole row, so that the components lose them too."""
            values, sums = masked_like_missing(table, at, own[at], seed), totals[is_known[:, at]]
            if sums.size:
                hidden = np.flatnonzero((np.isnan(values) & is_known[is_known[:, at]]).any(axis=0))
                sums -= screening.totals(table.values[own[at]], hidden)
                sums += screening.totals(values, hidden)
            return self.base.subtable(at).values(values, sums)

        counts = {at: len(chosen) for at, chosen in own.items()}
        found = self._answers(queries, counts, own=own if among_donors else None)
        scored = {}
        for column, answers in found.items():
            truth, predicted = table.values[own[column], column], answers.values
            if column in (table.place or ())[1:]:
                predicted = truth + (predicted - truth + 180) % 360 - 180
            baseline = np.full(len(truth), self.base.table.baseline(column))
            groups = [] if table.groups is None else [_as_floats(table.groups[own[column]])]
            scored[column] = np.array([truth, predicted, baseline, answers.spreads, *groups], float)
        return scored


def _tuning_rows(table: EncodedTable, one_column: bool) -> int:
    """How many of the first rows may be learned from. Any others are for scoring."""
    if len(table) < _FEWEST_TO_SET_ASIDE or table.groups is not None:
        return len(table)
    return len(table) - min(len(table) // _FOLDS, 4000 if one_column else 2000)


def _as_floats(keys: Keys) -> Floats:
    return (keys >> np.uint64(12)).astype(float)


def _tune(shared: tuple[Subtables, int | None, int, TuningBudget], column: int) -> ColumnModel:
    base, cut, before, effort = shared
    return tune(tuning_pool(base, cut, column), before, effort)


def tuning_pool(base: Subtables, cut: int | None, column: int) -> DonorPool:
    having = base.table.having(column)
    splits = cut is not None and having[0] < cut <= having[-1]
    return base.pool(column, cut if splits else None)


def _predict(base: Subtables, block: _Block) -> tuple[int, KnnPredictions]:
    pool, rule = base.pool(block.column), block.rule
    near = pool.search(pool.ask(block.values, block.own), rule, rule.k)
    answers = answer(pool, rule, near, near.found.weights(rule.k, base.method.weighting))
    if not block.probabilities:
        answers = replace(answers, probabilities=np.empty((len(block.values), 0)))
    return block.column, answers


def _check_fold(
    shared: tuple[EncodedTable, KnnSettings, int | None, list[int], bool], held: Ints
) -> dict[int, Floats]:
    table, method, target, columns, by_group = shared
    rest = table.take(~held)
    columns = [column for column in columns if len(rest.having(column)) >= (method.k or 1)]
    if not columns:
        return {}
    scored = KnnModel.of(rest, method, target).score(table, np.flatnonzero(held), columns, False)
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
