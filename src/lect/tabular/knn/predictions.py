"""From donors to predictions."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bools, Floats, Ints
from lect.neighbors.votes import TIE_TOLERANCE, Neighbors
from lect.runtime.parallel import spans
from lect.tabular.knn.donors import ColumnModel, DonorPool, NearestDonors
from lect.tabular.knn.local_regression import averages

FROM_DONORS, FALLBACK, OUT_OF_REACH = range(3)
_PRIOR_SHARE = 0.01


@dataclass(frozen=True)
class KnnPredictions:
    """A row for each query. Categories are codes."""

    values: Floats
    sources: NDArray[np.int8]
    tied: Bools
    spreads: Floats
    """For numbers, the scale of the likely error."""
    probabilities: Floats
    """For categories, if asked for; else it has no columns."""

    @classmethod
    def join(cls, parts: list[Self], order: Ints | slice) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(p, name) for p in parts])[order] for name in names))


def block_size(pool: DonorPool, k: int | None) -> int:
    """How many queries to take at once, so that a block is quick and small."""
    cells = pool.effects + 4 * pool.classes + 8 * (k or 1 + len(pool.rows) // 4)
    by_time = 2_000_000_000 // (len(pool.rows) * max(len(pool.used), 1))
    # With categories alone, a large share of the donors may tie.
    by_ties = 16_000_000 // len(pool.rows) if pool.table.levels.all() else 2048
    return max(16, min(2048, 1_000_000 // cells, max(by_time, 128), by_ties))


def even_blocks(count: int, pool: DonorPool, k: int | None) -> list[tuple[int, int]]:
    """Blocks of one size, in a number that threads can share out evenly."""
    blocks = -(-count // block_size(pool, k))
    if count >= 512:
        blocks += -blocks % (4 if count >= 2048 else 2)
    return spans(count, -(-count // blocks)) if count else []


def summarise(pool: DonorPool, near: NearestDonors, weights: Floats) -> Floats:
    """The donors' mean, median or mode as one column; for categories, each class's share."""
    if pool.classes or pool.method.aggregate == "mean":
        return pool.average(near, weights)
    pick = _medians if pool.method.aggregate == "median" else _modes
    return pick(near.found, weights, near.targets)[:, None]


def _medians(found: Neighbors, weights: Floats, values: Floats) -> Floats:
    query, medians = found.queries, np.zeros(len(found))
    order = np.lexsort((values, query))
    order = order[weights[order] > 0]
    if len(order):
        answered = np.diff(found.bounds) > 0
        # Each answered query's weights sum to 1, so its half-way point is known.
        running, half = np.cumsum(weights[order]), np.arange(answered.sum()) + 0.5
        below, above = (np.searchsorted(running, half + slack) for slack in (-1e-9, 1e-9))
        medians[answered] = (values[order[below]] + values[order[above]]) / 2
    return medians


def _modes(found: Neighbors, weights: Floats, values: Floats) -> Floats:
    """The value with most weight; of several, the one whose donors are nearer."""
    pairs, group = np.unique(np.column_stack([found.queries, values]), axis=0, return_inverse=True)
    votes, spread = (
        np.bincount(group, w, len(pairs)) for w in (weights, weights * found.distances)
    )
    order = np.lexsort((spread.astype(np.float32), -votes.astype(np.float32), pairs[:, 0]))
    queries, first = np.unique(pairs[order, 0], return_index=True)
    modes = np.zeros(len(found))
    modes[queries.astype(np.int64)] = pairs[order[first], 1]
    return modes


def _scores(pool: DonorPool, rule: ColumnModel, near: NearestDonors, weights: Floats) -> Floats:
    scores = summarise(pool, near, weights)
    if any(rule.blend):
        steps = pool.corrections(near, weights, scores, rule)
        scores[:, : steps.shape[1]] += np.einsum("qoc,c->qo", steps, rule.blend)
    return scores


def answer(
    pool: DonorPool, rule: ColumnModel, near: NearestDonors, weights: Floats
) -> KnnPredictions:
    scores, alone = _scores(pool, rule, near, weights), np.diff(near.found.bounds) == 0
    tied, spreads = np.zeros(len(alone), bool), np.zeros(len(alone))
    if pool.classes:
        values, tied, probabilities = _vote(pool, rule, near, weights, scores)
        probabilities[alone] = pool.shares
    else:
        values, probabilities = pool.within_range(scores[:, 0]), np.empty((len(alone), 0))
        deviations = _deviations(rule, near, weights)[:, None]
        local = averages(near.found.bounds, weights, deviations**2)[:, 0] * pool.unit**2
        # The fewer the donors, the less their own spread says and the more the column's does.
        fewness = averages(near.found.bounds, weights, weights[:, None])[:, 0]
        spreads = np.sqrt(
            np.where(alone, pool.variance, local + fewness * rule.error * pool.variance)
        )
    missed = OUT_OF_REACH if pool.method.radius is not None else FALLBACK
    if alone.any():
        values[alone] = np.nan if missed == OUT_OF_REACH else pool.table.baseline(pool.column)
    probabilities[np.isnan(values)] = np.nan
    sources = np.where(alone, missed, FROM_DONORS).astype(np.int8)
    return KnnPredictions(values, sources, tied & ~alone, spreads, probabilities)


def _vote(
    pool: DonorPool, rule: ColumnModel, near: NearestDonors, weights: Floats, scores: Floats
) -> tuple[Floats, Bools, Floats]:
    found = near.found
    if pool.method.correct and rule.log_weights.size:
        np.maximum(scores, 0, out=scores)
        scores += _PRIOR_SHARE * pool.shares
        scores /= scores.sum(axis=1, keepdims=True)
        leading = scores >= scores.max(axis=1, keepdims=True) * (1 - TIE_TOLERANCE)
        return leading.argmax(axis=1).astype(float), leading.sum(axis=1) > 1, scores
    if pool.method.aggregate == "median" and pool.table.ordered[pool.column]:
        middles = _medians(found, weights, near.targets)
        lower = (scores.cumsum(axis=1) >= 0.5 - 1e-9).argmax(axis=1)
        return lower.astype(float), lower != middles, scores
    voters = Neighbors(found.bounds, np.arange(len(weights), dtype=np.int32), found.distances)
    precedence = np.argsort(np.lexsort((-np.arange(pool.classes), pool.shares)))
    winners, tied = voters.winners(weights, near.targets.astype(np.int64), precedence)
    # So that the largest probability is always the winner's.
    scores[tied, winners[tied]] *= 1 + 4 * TIE_TOLERANCE
    scores[tied] /= scores[tied].sum(axis=1, keepdims=True).clip(1e-300)
    return winners.astype(float), tied, scores


def _deviations(rule: ColumnModel, near: NearestDonors, weights: Floats) -> Floats:
    """How far each donor is from its query's other donors, once the trend is allowed for."""
    residuals = near.targets
    if any(rule.blend):
        residuals = residuals - rule.blend[0] * near.trends[:, 0]
    means = averages(near.found.bounds, weights, residuals[:, None])[:, 0]
    return np.asarray(residuals - means[near.found.queries])
