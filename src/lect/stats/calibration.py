"""Scores to probabilities, and curves that show how good probabilities are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bools, Floats, Integers, Ints

_MOST_STEPS = 30
_ROWS_TO_MIX = 1500
_KIND_FIRMNESS = 5.0


def softmax(logits: NDArray[Any], axis: int = 0) -> NDArray[Any]:
    """Probabilities from logits, in place. Classes run along `axis`."""
    logits -= logits.max(axis=axis, keepdims=True)
    # The floor keeps single precision clear of subnormal numbers, which are slow.
    np.exp(np.maximum(logits, -60, out=logits), out=logits)
    logits /= logits.sum(axis=axis, keepdims=True)
    return logits


@dataclass(frozen=True)
class Blend:
    """A class's logit is its bias plus a weighted sum of the scores that some models give it."""

    weights: Floats
    biases: Floats

    def logits(self, scores: NDArray[np.floating]) -> Floats:
        """From scores of shape (models, classes, rows)."""
        return np.asarray(np.einsum("m,mkn->kn", self.weights, scores) + self.biases[:, None])


def fit_blend(
    scores: NDArray[np.floating],
    truth: Integers,
    priors: Floats,
    biased: bool = True,
    sample_weights: Floats | None = None,
    kinds: Sequence[tuple[int, float]] = (),
) -> Blend:
    """Fit a blend to out-of-fold scores: stacking, or for one model Platt's calibration.

    A weak prior pulls toward equal positive weights, which carries tiny samples. If the models are
    of several `kinds`, each with its number and expected total weight, it does so within each.
    """
    models, classes, rows = scores.shape
    log_priors = np.log(priors) * biased
    if rows < 2:
        return Blend(np.full(models, 2 / models), log_priors)
    centred = scores - scores.mean(axis=1, keepdims=True, dtype=np.float64)
    offsets = centred.mean(axis=2) * biased
    centred -= offsets[:, :, None]
    spreads = np.maximum(np.sqrt((centred**2).mean(axis=(1, 2))), 1e-3)
    centred /= spreads[:, None, None]
    sizes, parts = np.array(kinds or [(models, 0.5)]).T
    kind = np.repeat(np.arange(len(sizes)), sizes.astype(int))
    alike = kind[:, None] == kind
    expected = np.concatenate([(parts / sizes)[kind], log_priors])
    for_biases = (_KIND_FIRMNESS if kinds else 0.5) if biased else 1e12
    prior = np.diag(np.concatenate([np.full(models, 2.0), np.full(classes, for_biases)]))
    # Small samples may set how sure the blend is, but hardly how like models are mixed.
    prior[:models, :models] += (_ROWS_TO_MIX / rows) ** 2 * (np.eye(models) - alike / sizes[kind])
    prior[:models, :models] += _KIND_FIRMNESS * bool(kinds) * alike
    fitted = _newton(
        centred, truth, np.ones(rows) if sample_weights is None else sample_weights, expected, prior
    )
    weights, flat = fitted[:models], centred.reshape(models, -1)
    if weights @ flat @ flat.sum(axis=0) <= 0:
        # Without signal, folds leave scores slightly backwards. Don't learn to invert them.
        weights, fitted = np.full(models, 0.02 / models), expected
    weights = weights / spreads
    return Blend(weights, fitted[models:] - weights @ offsets)


def _newton(
    scores: Floats, truth: Integers, counts: Floats, expected: Floats, prior: Floats
) -> Floats:
    models, classes, rows = scores.shape
    flat, cells = scores.reshape(models, -1), truth * rows + np.arange(rows)
    observed = np.concatenate([flat[:, cells] @ counts, np.bincount(truth, counts, classes)])

    def assess(point: Floats) -> tuple[float, Floats]:
        shares = softmax((point[:models] @ flat).reshape(classes, rows) + point[models:, None])
        log_loss = -np.log(shares.reshape(-1)[cells] + 1e-300) @ counts
        return log_loss + 0.5 * (point - expected) @ prior @ (point - expected), shares

    point = expected
    loss, shares = assess(point)
    for _ in range(_MOST_STEPS):
        weighted = scores * (shares * counts)
        sums = np.vstack([weighted.sum(axis=1), shares * counts])
        totals = sums.sum(axis=1)
        hessian = prior + np.diag(np.concatenate([np.zeros(models), totals[models:]]))
        hessian[:models, :models] += weighted.reshape(models, -1) @ flat.T
        hessian[:models, models:] = weighted.sum(axis=2)
        hessian[models:, :models] = hessian[:models, models:].T
        gradient = totals - observed + prior @ (point - expected)
        step = np.linalg.solve(hessian - (sums / counts) @ sums.T, gradient)
        if gradient @ step < 0.02:
            return np.asarray(point - step)
        while (tried := assess(point - step))[0] > loss and np.abs(step).max() > 1e-9:
            step /= 2
        point, (loss, shares) = point - step, tried
    return point


def precision_recall(
    is_positive: Bools, scores: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Precision and recall at each distinct score taken as the threshold, highest first."""
    order = np.argsort(-scores)
    last = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    counts = np.ones(len(order)) if weights is None else weights[order]
    hits = np.cumsum(is_positive[order] * counts)[last]
    return hits / np.cumsum(counts)[last], hits / (hits[-1] or 1), scores[order][last]


def reliability(correct: Bools, confidence: Floats, bins: int = 10) -> tuple[Floats, Floats, Ints]:
    """Mean confidence, share correct and number of rows, in the even bins that have rows."""
    position = np.minimum((confidence * bins).astype(int), bins - 1)
    sizes = np.bincount(position, minlength=bins)
    used = sizes > 0
    claimed, found = (np.bincount(position, values, bins)[used] for values in (confidence, correct))
    return claimed / sizes[used], found / sizes[used], sizes[used]
