"""Choosing a column's rule: feature weights, then k and the corrections by leave-one-out."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from lect.core.arrays import Floats
from lect.runtime.parallel import map_threads
from lect.tabular.knn.donors import ColumnModel, DonorPool
from lect.tabular.knn.masking import MaskedRows
from lect.tabular.knn.metric_learning import learn_weights, starting_rule
from lect.tabular.knn.predictions import even_blocks, summarise
from lect.tabular.knn.settings import FEWEST_TO_LEARN, PLAIN_K

_MOST_BLEND = (1.25, 0.5, 1.0)
"""The trend never takes more than half of what the donors say."""
_CURVE_KS = (1, 2, 3, 5, 8, 12, 20, 32, 50, 80, 128)


@dataclass(frozen=True)
class TuningBudget:
    steps: int
    batch: int
    choosing_rows: int
    ks: tuple[int, ...]
    patient: bool


ONE_COLUMN = TuningBudget(48, 128, 4000, _CURVE_KS, patient=True)
EVERY_COLUMN = TuningBudget(24, 64, 640, (1, 3, 6, 12, 28, 64), patient=False)
MANY_COLUMNS = TuningBudget(16, 64, 640, (3, 8, 20, 56), patient=False)
MANY_SHORT_COLUMNS = TuningBudget(0, 64, 128, (4, 32), patient=False)
"""A few hundred rows can't tell more about dozens of weights than the trend does."""


@dataclass(frozen=True)
class KScore:
    """How one k did, with the corrections that suit it."""

    k: int
    blend: tuple[float, ...]
    misses: Floats
    """Each query's squared error; for categories, its Brier score."""
    wrong: float
    """The root mean squared error in the column's units, or the error rate."""
    uncorrected: float


def tune(pool: DonorPool, before: int, effort: TuningBudget) -> ColumnModel:
    """Learn from the rows that come before row `before`."""
    method, donors = pool.method, len(pool.rows)
    k = method.k or (None if method.radius is not None else min(PLAIN_K, donors))
    rows = pool.having[(pool.having >= (pool.donors_before or 0)) & (pool.having < before)]
    if not method.tunes or min(len(rows), donors) < 3:
        return ColumnModel(k)
    if not effort.steps:
        rows = rows[: effort.choosing_rows]
    few = not effort.steps or len(rows) <= min(effort.steps * effort.batch, effort.choosing_rows)
    learning = pool.trend is not None and min(len(rows), donors) >= FEWEST_TO_LEARN
    start, stages = ColumnModel(k), [False]
    if learning:
        trials = MaskedRows(pool, rows if few else rows[: effort.steps * effort.batch], few)
        start, stages = (
            starting_rule(pool, trials),
            [False, True] if effort.patient else [effort.steps > 0],
        )

    def rule_after(learned: bool) -> ColumnModel:
        if not learned:
            return start
        batch = min(effort.batch, len(trials))
        # More passes over few rows would learn their accidents.
        steps = min(effort.steps, max(8, 6 * len(trials) // batch))
        return learn_weights(pool, start, trials, steps, batch, effort.patient)

    if not method.chooses_k and not method.correct and len(stages) == 1:
        return replace(rule_after(stages[0]), k=k)
    choosing = trials if learning and few else MaskedRows(pool, rows[-effort.choosing_rows :])
    ks = effort.ks if method.chooses_k or k is None else (k,)

    def attempt(learned: bool) -> list[tuple[ColumnModel, KScore]]:
        rule = rule_after(learned)
        return [(rule, trial) for trial in try_ks(pool, rule, choosing, ks)[::-1]]

    # Learning goes step by step, so trying the start meanwhile gives other threads work.
    tried = [pair for pairs in map_threads(attempt, stages) for pair in pairs]
    rule, best = tried[_first_near_best(np.array([trial.misses for _, trial in tried]))]
    error = best.misses.mean() * pool.unit**2 / (pool.variance or 1)
    return replace(rule, k=best.k, blend=best.blend, error=float(error))


def error_curve(pool: DonorPool, rule: ColumnModel) -> list[KScore]:
    """The held-out error of a range of k, with the rule's weights."""
    ks = sorted({*_CURVE_KS, rule.k or 1})
    rows = pool.having[pool.having >= (pool.donors_before or 0)][: ONE_COLUMN.choosing_rows]
    return try_ks(pool, rule, MaskedRows(pool, rows), tuple(ks))


def try_ks(
    pool: DonorPool, rule: ColumnModel, trials: MaskedRows, ks: tuple[int, ...]
) -> list[KScore]:
    """Score every k from a single search for the largest."""
    ks = tuple(k for k in ks if k < len(pool.rows)) or ks[:1]
    correcting = pool.method.correct and bool(rule.log_weights.size)

    def block(span: tuple[int, int]) -> tuple[Floats, list[Floats], list[Floats]]:
        asked, truth = trials.ask(np.arange(*span))
        near = pool.search(asked, rule, ks[-1])
        answered, plains, steps = np.diff(near.found.bounds) > 0, [], []
        for k in ks:
            weights = near.found.weights(k, pool.method.weighting)
            average = summarise(pool, near, weights)
            plains.append(average[answered])
            if correcting:
                steps.append(pool.corrections(near, weights, average, rule)[answered])
        return truth[answered], plains, steps

    blocks = map_threads(block, even_blocks(len(trials), pool, ks[-1]))
    truth = np.concatenate([truths for truths, _, _ in blocks])
    if not len(truth):
        return [KScore(ks[0], rule.blend, np.ones(1), np.nan, np.nan)]

    def trial(position: int) -> KScore:
        score = np.concatenate([plains[position] for _, plains, _ in blocks])
        misses, wrong = _errors(pool, score, truth)
        if not correcting:
            return KScore(ks[position], (0.0, 0.0, 0.0), misses, wrong, wrong)
        step = np.concatenate([steps[position] for _, _, steps in blocks])
        outputs = step.shape[1]
        blend = _best_blend(step, truth[:, :outputs] - score[:, :outputs])
        score[:, :outputs] += (step.reshape(-1, 3) @ blend).reshape(-1, outputs)
        return KScore(ks[position], tuple(blend.tolist()), *_errors(pool, score, truth), wrong)

    return map_threads(trial, range(len(ks)))


def _errors(pool: DonorPool, scores: Floats, truth: Floats) -> tuple[Floats, float]:
    if pool.classes:
        wrong = (scores.argmax(axis=1) != truth.argmax(axis=1)).mean()
        return ((scores.clip(0, 1) - truth) ** 2).sum(axis=1), float(wrong)
    apart = (pool.within_range(scores) - pool.origin - truth * pool.unit)[:, 0]
    misses = (((apart + 180) % 360 - 180 if pool.circles else apart) / pool.unit) ** 2
    return misses, float(np.sqrt(misses.mean()) * pool.unit)


def _first_near_best(misses: Floats) -> int:
    """The first (smoothest) candidate that the best doesn't clearly beat.

    Huber's loss keeps the choice from resting on one outlier.
    """
    bend = np.quantile(misses.mean(axis=0), 0.99)
    losses = np.where(misses > bend, 2 * np.sqrt(misses * bend) - bend, misses)
    behind = losses - losses[losses.mean(axis=1).argmin()]
    standard_error = behind.std(axis=1) / np.sqrt(behind.shape[1])
    return int(np.argmax(behind.mean(axis=1) <= 0.5 * standard_error + 1e-9 * losses.mean()))


def _best_blend(steps: Floats, wanted: Floats) -> Floats:
    """Least squares within the blend's bounds, by coordinate descent. Outliers count for less."""
    misses = ((wanted - steps[:, :, 0]) ** 2).sum(axis=1) + 1e-300
    cap = np.sort(misses)[int(0.98 * len(misses))]
    weighted = (steps * np.minimum(1, cap / misses)[:, None, None]).reshape(-1, 3)
    products = (weighted.T @ steps.reshape(-1, 3)).tolist()
    targets = (wanted.ravel() @ weighted).tolist()
    # Few rows can't tell, and then the whole trend is safest for rows beyond their donors.
    prior = 10 * float(np.minimum(misses, cap).mean())
    products[0][0], targets[0] = products[0][0] + prior, targets[0] + prior
    blend = [0.0, 0.0, 0.0]
    for _, at in product(range(12), range(3)):
        row = products[at]
        if row[at] > 1e-20:
            rest = targets[at] - (row[0] * blend[0] + row[1] * blend[1] + row[2] * blend[2])
            blend[at] = min(max(blend[at] + rest / row[at], 0), _MOST_BLEND[at])
    return np.array(blend)
