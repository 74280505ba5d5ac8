"""Choosing each column's imputation model, and drawing completed tables from them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lect.core.arrays import Floats, Ints
from lect.core.errors import LectError
from lect.core.messages import progress
from lect.runtime.blas import single_blas
from lect.runtime.parallel import map_shards
from lect.tabular.multiple_imputation.chain import Chain, Conditional, Plan
from lect.tabular.multiple_imputation.features import (
    Pair,
    PredictorEncoding,
    Term,
    clear_products,
    suits_logarithm,
)
from lect.tabular.multiple_imputation.matching import ANALYSED_OUTCOME, Support
from lect.tabular.schema.encoding import EncodedTable
from lect.tabular.schema.skips import SkipPattern, skipped_cells

MOST_DRAWS = 1000
_ITERATIONS, _COMPATIBLE_ITERATIONS = 5, 10
_MOST_PREDICTORS = 100
_SAMPLE = 3000
_CELLS_FOR_THREADS = 50_000
_MOST_OUTCOMES = 40
_STRONG_PRODUCTS = 0.1


@dataclass(frozen=True)
class Analysis:
    """The regression that the imputations are for."""

    outcome: int
    terms: tuple[Term, ...]
    weight: int | None = None


def check_draw_count(count: int, least: int = 1) -> None:
    if not isinstance(count, int | np.integer) or not least <= count <= MOST_DRAWS:
        raise LectError(f"Ask for {least} to {MOST_DRAWS:,} draws, not {count}.")


def draw_tables(
    table: EncodedTable,
    names: Sequence[str],
    columns: Sequence[int],
    skips: Sequence[SkipPattern],
    count: int,
    seed: int,
    analysis: Analysis | None = None,
) -> Iterator[Floats]:
    """Copies of a table's values in which `columns` are imputed from one another."""
    with progress("Drawing imputations", count) as advance, single_blas():
        plan = _Planner(table, names, columns, skips, analysis).plan(seed)
        # On a small table the steps are too brief for threads, which would contend for the GIL.
        is_large = len(table) * len(plan.features) >= _CELLS_FOR_THREADS
        alone = map(partial(_complete, (plan, seed)), range(count))
        for values in map_shards(_complete, (plan, seed), range(count)) if is_large else alone:
            for skip in skips:
                skip.enforce(table.values, values)
            yield values
            advance()


def _complete(shared: tuple[Plan, int], number: int) -> Floats:
    plan, seed = shared
    return Chain(plan, np.random.default_rng([seed, 1, number])).run().T


class _Planner:
    def __init__(
        self,
        table: EncodedTable,
        names: Sequence[str],
        columns: Sequence[int],
        skips: Sequence[SkipPattern],
        analysis: Analysis | None,
    ) -> None:
        self.constants = table.constant_columns
        self.table = table = table.with_constants_copied(self.constants)
        self.names, self.columns, self.skips = names, sorted(columns), skips
        self.analysis, self.outcome = analysis, None if analysis is None else analysis.outcome
        analysed = [] if analysis is None else self._used(analysis.terms)
        self.features = PredictorEncoding.of(table, names, self.columns, analysed)
        self.groups = None if table.groups is None else table.group_numbers
        self.is_constant = np.isin(self.features.owners, [-1, *self.constants])
        self.wanted = np.isnan(table.values) & ~skipped_cells(skips, table.values)
        self.base = Plan(table.values.T.copy(), self.groups, self.features, self.is_constant, [], 0)
        self._sample_from(Chain(self.base, np.random.default_rng(0)))

    def _sample_from(self, chain: Chain) -> None:
        self.sample = chain.matrix[:, :_SAMPLE]
        self.lengths = np.linalg.norm(self.sample, axis=1).clip(1e-9)

    def plan(self, seed: int) -> Plan:
        analysis, counts = self.analysis, self.wanted.sum(axis=0)
        incomplete = sorted((at for at in self.columns if counts[at]), key=counts.__getitem__)
        forced = [] if analysis is None else [analysis.outcome, *self._used(analysis.terms)]
        if analysis is not None and analysis.weight is not None:
            forced.append(analysis.weight)
        models = {at: self._conditional(at, forced) for at in incomplete}
        first = replace(self.base, conditionals=list(models.values()), iterations=2)
        if len(models) > 1:  # products are sought in a table completed by main effects
            chain = Chain(first, np.random.default_rng([seed, 0]))
            chain.run()
            self._sample_from(chain)
        models = {
            at: replace(m, terms=self.features.products(self._products(m)[0]))
            for at, m in models.items()
        }
        if analysis is None:
            analysis = self._nonlinear_outcome(models)
            forced = [] if analysis is None else [analysis.outcome, *self._used(analysis.terms)]
        if analysis is None:
            iterations = _ITERATIONS if len(models) > 1 else 0
            return replace(self.base, conditionals=list(models.values()), iterations=iterations)
        return self._compatible(models, analysis, forced)

    def _used(self, terms: Sequence[Term]) -> list[int]:
        return sorted({self.names.index(n) for term in terms for part in term for n in part.uses})

    def _own(self, columns: Sequence[int]) -> Ints:
        return np.flatnonzero(np.isin(self.features.owners, columns))

    def _conditional(
        self, at: int, forced: Sequence[int], without: int | None = None
    ) -> Conditional:
        cells, wanted = self.table.values[:, at], self.wanted[:, at]
        groups, per_group = self.groups, at in self.constants
        if per_group and groups is not None:
            starts = np.flatnonzero(np.diff(groups, prepend=-1))
            cells, wanted = cells[starts], np.logical_or.reduceat(wanted, starts)
        observed = np.flatnonzero(~np.isnan(cells))
        distinct, repeats = np.unique(cells[observed], return_counts=True)
        support: Support | Floats = distinct[np.argsort(-repeats, kind="stable")]
        if not self.table.nominal[at] and len(distinct) > 2:
            is_coded = self.table.ordered[at] or at in (self.table.place or ())
            support = (
                ANALYSED_OUTCOME if at == self.outcome else Support.of(cells[observed], is_coded)
            )
        ranked = self._ranked(at, forced, without)
        needed = np.isin(self.features.owners[ranked], forced).sum()
        most = min(_MOST_PREDICTORS, len(observed) // 3)
        chosen = ranked[: max(most, min(needed, len(observed) - 4))]
        contexts = chosen[:0]
        if groups is not None and not per_group:
            # What differs only between groups is learned from as many cases as there are groups.
            count = len(np.unique(groups[observed]))
            is_between = self.is_constant[chosen]
            is_spare = is_between & (np.cumsum(is_between) > count // 3)
            chosen = chosen[~is_spare | np.isin(self.features.owners[chosen], forced)]
            room = max(count // 5 - self.is_constant[chosen].sum(), 0)
            contexts = chosen[~self.is_constant[chosen]][:room]
        followers = [skip.column for skip in self.skips if skip.gate == at]
        hints = np.isnan(self.table.values[:, followers]).T - 0.5 if followers else None
        features = np.append(0, chosen)
        if isinstance(support, Support) and self.features.logs[self._own([at])].any():
            cells = self.table.values[:_SAMPLE, at]
            given = self.sample[features][:, ~np.isnan(cells)], cells[~np.isnan(cells)]
            logged = (
                at != self.outcome and len(given[1]) > 2 * len(features) and suits_logarithm(*given)
            )
            support = replace(support, logged=logged)
        missing = np.flatnonzero(wanted)
        return Conditional(at, observed, missing, per_group, support, features, contexts, (), hints)

    def _ranked(self, at: int, forced: Sequence[int], without: int | None) -> Ints:
        """The other columns' features: those of `forced`, then by their correlation with this
        column, or with its being missing."""
        owners = self.features.owners
        absent = self.wanted[:_SAMPLE, at] - self.wanted[:_SAMPLE, at].mean()
        targets = np.vstack([self.sample[owners == at], absent])
        sizes = np.linalg.norm(targets, axis=1, keepdims=True).clip(1e-9)
        sizes[-1] *= 2
        strength = np.abs(targets / sizes @ self.sample.T).max(axis=0)
        strength /= self.lengths
        order = np.argsort(-(strength + np.isin(owners, forced)), kind="stable")
        return order[~np.isin(owners[order], [-1, at, -1 if without is None else without])]

    def _products(self, model: Conditional, complete: bool = False) -> tuple[list[Pair], float]:
        cells = self.table.values[:_SAMPLE, model.column]
        is_used = ~np.isnan(cells)
        if model.per_group and self.groups is not None:
            is_used &= np.diff(self.groups[:_SAMPLE], prepend=-1) > 0
        # Values imputed without a product understate it, so `complete` rows serve if they are many.
        fewest = max(is_used.sum() / 3, 60)
        for owner in self.features.owners[model.features[1:7]] if complete else ():
            has_it = is_used & ~self.wanted[:_SAMPLE, owner]
            is_used = has_it if has_it.sum() >= fewest else is_used
        target = cells[is_used]
        if isinstance(model.support, Support):
            target = model.support.scaled(target)
        else:
            target = 1.0 * (target == model.support[0])
        matrix = self.sample[model.features][:, is_used]
        return clear_products(self.features, matrix, model.features, target)

    def _nonlinear_outcome(self, models: dict[int, Conditional]) -> Analysis | None:
        """The number that products explain best, if they are strong and involve missing values.

        Regressing such a product's factors on that number, as plain chains do, would flatten it.
        """
        best, analysis = _STRONG_PRODUCTS, None
        for at in self.columns if len(self.columns) <= _MOST_OUTCOMES else models:
            if self.table.levels[at]:
                continue
            model = models.get(at) or self._conditional(at, [])
            if isinstance(model.support, Support):
                pairs, gain = self._products(model, complete=True)
                if gain > best:
                    best, analysis = gain, Analysis(at, self.features.products(pairs, False))
        return analysis if analysis and set(self._used(analysis.terms)) & set(models) else None

    def _compatible(
        self, models: dict[int, Conditional], analysis: Analysis, forced: Sequence[int]
    ) -> Plan:
        """Every model gets the terms of the analysis that don't involve its own column.

        That is compatible with it for a column that enters linearly. Other columns are drawn by
        the outcome's likelihood.
        """
        at = analysis.outcome
        curved = [t for t in analysis.terms if len(t) > 1 or (t and t[0].expression.arguments)]
        outcome = models.get(at) or self._conditional(at, forced)
        weighed = [
            column
            for column in self._used(curved)
            if column in models and (models[column].per_group or not outcome.per_group)
        ]
        terms = list(curved)
        if analysis.weight is not None:
            # Slopes that vary with the weights are what sets a weighted analysis apart.
            plain = [(self.features.part(f, clipped=True),) for f in self._own([at])]
            plain += [(self.features.part(f),) for f in self._own(self._used(analysis.terms))]
            weight = [self.features.part(f) for f in self._own([analysis.weight])]
            terms += [(*term, part) for term in [*plain, *curved] for part in weight]

        def extended(model: Conditional, *absent: int) -> Conditional:
            offered = dict.fromkeys([*terms, *model.terms])
            usable = [t for t in offered if not {model.column, *absent} & {*self._used([t])}]
            room = max(len(model.observed) // 5 - len(model.features), 0)
            return replace(model, terms=tuple(usable[: room + len(curved) * (model.column == at)]))

        # How the outcome depends on the analysis's own variables is for the analysis to say.
        found = self.features.products(self._products(outcome)[0])
        further = [t for t in found if not {*self._used([t])} <= {*forced}]
        outcome = extended(replace(outcome, terms=tuple(further)))
        models = {column: extended(model) for column, model in models.items()}
        if at in models:  # it is drawn first, since the covariates' step leaves it out of date
            models = {at: outcome} | {column: m for column, m in models.items() if column != at}
        if not weighed:
            iterations = _ITERATIONS if len(models) > 1 else 0
            return replace(self.base, conditionals=list(models.values()), iterations=iterations)
        moving = self._own(weighed)
        outcome = replace(
            outcome,
            features=outcome.features[~np.isin(outcome.features, moving)],
            terms=(*outcome.terms, *((self.features.part(f),) for f in moving)),
        )
        covariates = [self._conditional(column, forced, at) for column in weighed]
        covariates = [extended(replace(m, terms=models[m.column].terms), at) for m in covariates]
        return replace(
            self.base,
            conditionals=list(models.values()),
            iterations=_COMPATIBLE_ITERATIONS,
            outcome=outcome,
            covariates=covariates,
        )
