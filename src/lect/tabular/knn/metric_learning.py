"""Learning how much each column counts in a distance, by descent on leave-one-out error."""

from dataclasses import replace

import numpy as np

from lect.core.arrays import Floats, Ints
from lect.neighbors.mixed import PLACE
from lect.runtime.parallel import map_threads, spans
from lect.tabular.knn.donors import ColumnModel, DonorPool, PreparedQueries
from lect.tabular.knn.local_regression import averages, soft_weights
from lect.tabular.knn.masking import MaskedRows

_NEIGHBOURS = 32
_MOST_CUES, _MOST_LOCAL_NUMBERS = 8, 8
_RATE = 0.6
_TRUST = 0.8
"""The share of the donors' residual that the smooth prediction takes."""
_PROBING_STEPS = 6
_CELLS_FOR_THREADS = 200_000


def starting_rule(pool: DonorPool, trials: MaskedRows) -> ColumnModel:
    """Equal log weights, which leaves the weights to the trend's importances for each pattern."""
    asked, _ = trials.ask(np.arange(min(len(trials), 64)))
    assert asked.slopes is not None
    importance, missing = (
        asked.slopes.importances.mean(axis=0),
        np.isnan(trials.values).mean(axis=0),
    )
    ranked = np.argsort(-importance, kind="stable")
    ranked = ranked[importance[ranked] > 0]
    cues = ranked[(missing[ranked] > 0.15) & (missing[ranked] < 0.85)][:_MOST_CUES]
    local = ranked[pool.table.levels[ranked] == 0][:_MOST_LOCAL_NUMBERS]
    log_weights = np.zeros((1 + len(cues), len(pool.used)))
    # What a place says is mostly local, so a smooth trend understates it.
    log_weights[0, pool.index.kinds == PLACE] = 3
    return ColumnModel(None, log_weights, tuple(cues.tolist()), tuple(local.tolist()))


def learn_weights(
    pool: DonorPool, start: ColumnModel, trials: MaskedRows, steps: int, batch: int, patient: bool
) -> ColumnModel:
    """Adam's steps, averaged at the end.

    Where donors know little that the trend doesn't, steps would follow noise, so unless
    `patient` it gives `start` back after a few.
    """
    log_weights, average = start.log_weights, np.zeros_like(start.log_weights)
    momentum, energy = np.zeros_like(log_weights), np.zeros(log_weights.shape[1])
    k, agreements = min(_NEIGHBOURS, len(pool.rows) // 4), []
    for step in range(steps):
        chosen = np.arange(step * batch, (step + 1) * batch) % len(trials)
        gradient, agreement = _gradient(trials, chosen, replace(start, log_weights=log_weights), k)
        agreements.append(agreement)
        if step + 1 == _PROBING_STEPS and not patient and not _informative(agreements):
            return start
        momentum += (gradient - momentum) / 2
        energy += (gradient[0] ** 2 - energy) / min(step + 1, 10)
        change = momentum / np.sqrt(energy + 0.3 * energy.mean() + 1e-300)
        log_weights = log_weights - _RATE * (1 - 0.7 * step / steps) * change.clip(-2, 2)
        average += (log_weights - average) / max(1, step + 1 - steps * 2 // 3)
    return replace(start, log_weights=average)


def _informative(agreements: list[Floats]) -> bool:
    """Whether queries' residuals clearly go with those of their donors."""
    products, own, donors = np.vstack(agreements).T
    correlation = products.sum() / np.sqrt(own.sum() * donors.sum() + 1e-300)
    return bool(correlation > 0.22)


def _gradient(trials: MaskedRows, chosen: Ints, rule: ColumnModel, k: int) -> tuple[Floats, Floats]:
    """The squared error's gradient in the log weights, and the terms for `_informative`."""
    pool = trials.pool
    # Among few donors the time goes to Python, which threads would only wait on.
    size = len(chosen) if pool.index.values.size < _CELLS_FOR_THREADS else 64
    parts = map_threads(
        lambda span: _query_gradients(pool, rule, *trials.ask(chosen[slice(*span)]), k),
        spans(len(chosen), size),
    )
    cued, by_query, agreement = map(np.concatenate, zip(*parts, strict=True))
    # One outlier must not steer a whole step.
    norms = np.sqrt((by_query**2).sum(axis=1, keepdims=True))
    by_query *= (5 * norms.mean()) / np.maximum(norms, 5 * norms.mean() + 1e-300)
    return np.einsum("qc,qf->cf", cued, by_query), agreement


def _query_gradients(
    pool: DonorPool, rule: ColumnModel, asked: PreparedQueries, truth: Floats, k: int
) -> tuple[Floats, Floats, Floats]:
    near = pool.search(asked, rule, k)
    found, outputs = near.found, near.trends.shape[1]
    query = found.queries
    weights, scores, scales = soft_weights(found.bounds, found.distances)
    residual, said = truth.copy(), pool.average(near, weights)
    residual[:, :outputs] -= asked.trends[:, :outputs]
    said[:, :outputs] -= averages(found.bounds, weights, near.trends)
    trust = _TRUST if outputs else 1.0
    if pool.classes:
        errors = trust * said - residual
        along = errors[query, near.targets.astype(np.int64)]
        along -= np.einsum("eo,eo->e", errors[query, :outputs], near.trends)
        pulls = weights * (along - np.einsum("qo,qo->q", errors, said)[query])
    else:
        influences, left = weights, near.targets - said[query, 0]
        if outputs:
            rises, influences, left = pool.lines(near, weights, rule)
            said[:, 0] += rises
        pulls = (trust * said - residual)[query, 0] * influences * left
    # Through the standardising of distances, which makes the weights' overall size irrelevant.
    sizes = np.diff(found.bounds).clip(1)
    shift, tilt = averages(found.bounds, pulls, np.column_stack([np.ones(len(pulls)), scores])).T
    pulls -= (shift / sizes)[query] + scores * (tilt / sizes)[query]
    by_query = averages(found.bounds, -pulls * scales[query], pool.costs(near))
    agreement = np.stack([residual * said, residual**2, said**2]).sum(axis=2).T
    return asked.cued(rule), by_query, agreement
