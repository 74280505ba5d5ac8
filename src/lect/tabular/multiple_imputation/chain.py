"""One run of chained equations, which gives one completed table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from lect.core.arrays import Bools, Floats, Ints
from lect.runtime.parallel import check_wanted, spans
from lect.stats.regression.formula import Design
from lect.tabular.multiple_imputation.features import MOST_CLASSES, PredictorEncoding, Term
from lect.tabular.multiple_imputation.matching import Donors, Support
from lect.tabular.multiple_imputation.posterior import (
    LinearDraw,
    LogisticMode,
    draw_linear,
    draw_logistic,
    draw_random_intercepts,
)
from lect.tabular.multiple_imputation.residuals import ErrorDensity

_SPARSE = 0.03
_ROUNDS = ((16, 1.0), (100, 0.2), (800, 0.03))
"""How many proposals, and for at most what share of the units."""
_ENOUGH = 3
_PROPOSAL_CELLS = 2_000_000
_Sampler = Callable[[Ints, int], Floats]
"""From positions among the missing units, and a count, to that many values for each."""


@dataclass(frozen=True)
class Conditional:
    """The model of one column given others. Its units are rows or, if `per_group`, groups."""

    column: int
    observed: Ints
    missing: Ints
    per_group: bool
    support: Support | Floats
    """For categories, and numbers with two values: the values, commonest first."""
    features: Ints
    contexts: Ints
    """The features whose group means also count."""
    terms: tuple[Term, ...] = ()
    hints: Floats | None = None
    """Features for this column alone."""


@dataclass(frozen=True)
class Plan:
    """What all chains share."""

    values: Floats
    """A row for each column."""
    groups: Ints | None
    """Each row's group, counting from 0 in order."""
    features: PredictorEncoding
    is_constant: Bools
    """By feature, whether it is the same in all of a group's rows."""
    conditionals: list[Conditional]
    iterations: int
    outcome: Conditional | None = None
    """The substantive model."""
    covariates: list[Conditional] = field(default_factory=list)
    """For the columns that enter it other than linearly, their models without the outcome."""


@dataclass(frozen=True)
class _Likelihood:
    """The outcome's model with drawn parameters, as a function of the covariates."""

    linear: Floats
    slopes: list[Floats]
    """For each term, the coefficients of its columns in their own units."""
    errors: ErrorDensity | None
    """None if logistic."""


class Chain:
    def __init__(self, plan: Plan, random: np.random.Generator) -> None:
        self.plan, self.random, self.values = plan, random, plan.values.copy()
        self.data = dict(zip(plan.features.names, self.values, strict=True))
        self.matrix = np.ones((len(plan.features), self.values.shape[1]))
        if plan.groups is not None:
            self.starts = np.flatnonzero(np.diff(plan.groups, prepend=-1))
            self.sizes = np.bincount(plan.groups)
        for column in np.unique(plan.features.owners[1:]).tolist():
            self._refresh(column)
        self._modes: dict[tuple[int, int, int], LogisticMode] = {}

    def run(self) -> Floats:
        plan, owners = self.plan, self.plan.features.owners
        # Each column starts from those before it, so that cells missing together start in accord.
        waiting = [model.column for model in plan.conditionals]
        for model in plan.conditionals:
            self._impute(model, ~np.isin(owners, waiting))
            waiting.remove(model.column)
        weighed = [model.column for model in plan.covariates]
        for iteration in range(plan.iterations):
            if is_compatible := plan.outcome is not None and iteration > 0:
                for model in plan.covariates:
                    self._impute_compatibly(model, is_start=iteration == 1)
            for model in plan.conditionals:
                # A few missing values hardly move any model, so they needn't keep up with it.
                is_sparse = len(model.missing) < _SPARSE * len(model.observed)
                rests = is_sparse and 0 < iteration < plan.iterations - 1
                # The further passes of compatible imputation are for its own columns.
                rests |= is_compatible and iteration % 2 == 0 and not self._is_outcome(model)
                if not rests and not (is_compatible and model.column in weighed):
                    self._impute(model)
        return self.values

    def _is_outcome(self, model: Conditional) -> bool:
        return self.plan.outcome is not None and model.column == self.plan.outcome.column

    def _refresh(self, column: int) -> None:
        own = np.flatnonzero(self.plan.features.owners == column)
        self.matrix[own] = self.plan.features.values(own, self.values[column])

    def _means(self, matrix: Floats) -> Floats:
        return np.asarray(np.add.reduceat(matrix, self.starts, axis=-1) / self.sizes)

    def _units(self, model: Conditional, cells: Any) -> NDArray[Any]:
        return np.asarray(cells[self.starts] if model.per_group else cells)

    def _store(self, model: Conditional, drawn: Floats) -> None:
        cells = self._units(model, self.values[model.column])
        cells[model.missing] = drawn
        if model.per_group:
            self.values[model.column] = cells.repeat(self.sizes)
        self._refresh(model.column)

    def _predictors(self, model: Conditional, ready: Bools | None = None) -> tuple[Floats, Floats]:
        """A row for each predictor, the terms' last, and what the terms were divided by."""
        features, contexts = model.features, model.contexts
        if ready is not None:
            features, contexts = features[ready[features]], contexts[ready[contexts]]
        blocks, scales = [self.matrix[features]], np.empty(0)
        if len(contexts):
            blocks.append(self._means(self.matrix[contexts]).repeat(self.sizes, axis=1))
        if model.hints is not None:
            blocks.append(model.hints)
        if model.terms and (ready is None or len(self.plan.conditionals) == 1):
            terms = np.array(list(Design((), model.terms).columns(self.data)))
            terms[~np.isfinite(terms)] = 0
            terms -= terms.mean(axis=1, keepdims=True)
            scales = terms.std(axis=1).clip(1e-100)
            blocks.append(terms / scales[:, None])
        matrix = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
        return self._means(matrix) if model.per_group else matrix, scales

    def _intercepts(self, model: Conditional, fitted: Floats, target: Floats, rows: Ints) -> Floats:
        """Each unit's random intercept."""
        groups = self.plan.groups
        if groups is None or model.per_group:
            return np.zeros(self.values.shape[1] if groups is None else len(self.sizes))
        between = int(self.plan.is_constant[model.features].sum()) + len(model.contexts)
        given = fitted, target, groups[rows], len(self.sizes), between
        return draw_random_intercepts(*given, self.random)[groups]

    def _logit(
        self, model: Conditional, step: int, matrix: Floats, target: Floats, rows: Ints
    ) -> tuple[Floats, Floats]:
        """Drawn coefficients, and each unit's offset: its group's effect on the log odds."""
        fitted, key = matrix.take(rows, axis=1), (model.column, step, len(model.features))
        effects = self._intercepts(model, fitted, target, rows)
        # A linear model's intercepts, as one more predictor, carry the groups' differences.
        if is_grouped := bool(effects.any()):
            effects = effects / effects.std()
            fitted = np.vstack([fitted, effects[rows]])
        self._modes[key], drawn = draw_logistic(fitted, target, self._modes.get(key), self.random)
        return (drawn[:-1], drawn[-1] * effects) if is_grouped else (drawn, effects)

    def _linear(self, model: Conditional, matrix: Floats, rows: Ints) -> tuple[LinearDraw, Floats]:
        """A drawn regression on `rows`, and each unit's offset: its group's intercept."""
        fitted, seen = (
            matrix.take(rows, axis=1),
            self._units(model, self.values[model.column])[rows],
        )
        assert isinstance(model.support, Support)
        seen = model.support.scaled(seen)
        offsets = self._intercepts(model, fitted, seen, rows)
        return draw_linear(fitted, seen - offsets[rows], self.random), offsets

    def _sampler(self, model: Conditional, matrix: Floats, rows: Ints) -> _Sampler:
        """The model as fitted on `rows`, with its parameters drawn."""
        check_wanted()
        seen, random = self._units(model, self.values[model.column])[rows], self.random
        if isinstance(support := model.support, Support):
            found, offsets = self._linear(model, matrix, rows)
            centres = (found.coefficients @ matrix + offsets)[model.missing]
            donors = Donors((found.mode @ matrix + offsets)[rows], found.residuals, seen, support)
            return lambda chosen, count: donors.draw(centres[chosen], count, random)
        # Nested dichotomies: each class against all rarer ones. The rarest go by frequency.
        chances = []
        for step, value in enumerate(support[:-1][:MOST_CLASSES]):
            if not (seen == value).all():
                slopes, offsets = self._logit(model, step, matrix, 1.0 * (seen == value), rows)
                chances.append((value, expit((slopes @ matrix + offsets)[model.missing])))
                rows, seen = rows[seen != value], seen[seen != value]

        def draw(chosen: Ints, count: int) -> Floats:
            drawn = random.choice(seen, (count, len(chosen)))
            for value, chance in reversed(chances):
                drawn[random.random(drawn.shape) < chance[chosen]] = value
            return drawn

        return draw

    def _impute(self, model: Conditional, ready: Bools | None = None) -> None:
        draw = self._sampler(model, self._predictors(model, ready)[0], model.observed)
        self._store(model, draw(np.arange(len(model.missing)), 1)[0])

    def _likelihood(self, outcome: Conditional, is_start: bool) -> _Likelihood:
        matrix, scales = self._predictors(outcome)
        rows, errors = outcome.observed, None
        if is_start:  # the first values ignore the outcome's curves, and would flatten them
            blank = np.isnan(self.plan.values[[model.column for model in self.plan.covariates]])
            complete = rows[~self._units(outcome, blank.any(axis=0))[rows]]
            rows = complete if len(complete) > 3 * len(matrix) else rows
        if isinstance(outcome.support, Support):
            found, offsets = self._linear(outcome, matrix, rows)
            slopes, predicted = found.coefficients, (found.mode @ matrix + offsets)[rows]
            errors = ErrorDensity.of(predicted, found.residuals, found.sigma)
        else:
            is_first = self._units(outcome, self.values[outcome.column]) == outcome.support[0]
            slopes, offsets = self._logit(outcome, 0, matrix, 1.0 * is_first[rows], rows)
        widths = [np.prod([len(part.codes or [0]) for part in term]) for term in outcome.terms]
        by_term = np.split(slopes[-len(scales) :] / scales, np.cumsum(widths)[:-1])
        return _Likelihood(slopes @ matrix + offsets, by_term, errors)

    def _impute_compatibly(self, model: Conditional, is_start: bool) -> None:
        """Substantive-model-compatible imputation (Bartlett, Seaman, White and Carpenter 2015).

        Proposals come from the column's model without the outcome. One of them, or the current
        value, is chosen by the outcome's likelihood. Units whose outcome few proposals explain,
        as in a tail, get further rounds of them.
        """
        assert self.plan.outcome is not None
        likelihood = self._likelihood(self.plan.outcome, is_start)
        everyone = np.sort(np.concatenate([model.observed, model.missing]))
        draw = self._sampler(model, self._predictors(model)[0], everyone)
        current = self._units(model, self.values[model.column])[model.missing]
        kept, mass, peak = current.copy(), *np.full((2, len(current)), -np.inf)
        rows_each = int(self.sizes.max()) if model.per_group else 1
        for count, share in _ROUNDS:
            neediest = np.arange(len(current))
            if share < 1:
                neediest = np.argsort(mass - peak)[: max(int(share * len(current)), 4)]
                neediest = neediest[(mass - peak)[neediest] < np.log(_ENOUGH)]
            for span in spans(len(neediest), max(1, _PROPOSAL_CELLS // count // rows_each)):
                at = np.sort(neediest[slice(*span)])
                proposed = np.vstack([current[at], draw(at, count)])
                scores = self._scores(model, likelihood, model.missing[at], proposed)
                proposed[0], best = kept[at], scores[int(is_start) :].max(axis=0)
                # The value kept so far stands for all before it. A first value has no weight,
                # since it may lie where the column's own model would never go.
                if is_start or share < 1:
                    scores[0] = mass[at]
                top = scores.max(axis=0)
                running = np.exp(scores - top).cumsum(axis=0)
                picked = (running < running[-1] * self.random.random(len(at))).sum(axis=0)
                kept[at] = proposed[picked, np.arange(len(at))]
                mass[at], peak[at] = top + np.log(running[-1]), np.maximum(peak[at], best)
        self._store(model, kept)

    def _scores(
        self, model: Conditional, likelihood: _Likelihood, units: Ints, proposed: Floats
    ) -> Floats:
        """The log likelihood of each unit's proposals, of which the first is its current value."""
        outcome, name = self.plan.outcome, self.plan.features.names[model.column]
        assert outcome is not None
        rows = units
        if model.per_group:
            assert self.plan.groups is not None
            rows = np.flatnonzero(np.isin(self.plan.groups, units))
            sizes = self.sizes[units]
            proposed, starts = proposed.repeat(sizes, axis=1), np.cumsum(sizes) - sizes
        change, current = np.zeros(proposed.shape), np.zeros(len(rows))
        for term, slopes in zip(outcome.terms, likelihood.slopes, strict=True):
            if any(name in part.uses for part in term):
                data = {used: self.data[used][rows] for part in term for used in part.uses}
                columns = Design((), (term,)).columns(data | {name: proposed})
                for slope, column in zip(slopes, columns, strict=True):
                    change += slope * column
                    current += slope * np.where(np.isfinite(column[0]), column[0], 0)
        change -= current
        if outcome.per_group:
            change, at = np.add.reduceat(change, starts, axis=1) / sizes, units
        else:
            at = rows
        linear = likelihood.linear[at] + change
        target = self._units(outcome, self.plan.values[outcome.column])[at]
        with np.errstate(all="ignore"):
            if isinstance(outcome.support, Support):
                assert likelihood.errors is not None
                scores = likelihood.errors.log_density(outcome.support.scaled(target), linear)
            else:
                scores = -np.logaddexp(0, np.where(target == outcome.support[0], -linear, linear))
        scores[:, np.isnan(target)] = 0
        # A value at which a term is undefined, such as 0 under a logarithm, can't be the one.
        scores[~np.isfinite(linear)] = -1e300
        if model.per_group and not outcome.per_group:
            return np.asarray(np.add.reduceat(scores, starts, axis=1))
        return np.asarray(scores)
