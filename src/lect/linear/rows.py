"""Row-by-row arithmetic of a Newton step, fused so that folds on other threads seldom wait.

The exponentials stay with NumPy, whose vector instructions are several times faster.
"""

import numpy as np

from lect.core.arrays import Floats
from lect.runtime.kernels import kernel

_LEAST_CURVATURE = 1e-7
_LARGEST_SCORE = 200.0


def odds_of(scores: Floats) -> Floats:
    odds = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
    return np.asarray(np.exp(odds, out=odds))


def row_losses(scores: Floats, targets: Floats, logistic: bool) -> Floats:
    """Each row's negative log likelihood, or half its squared error, from outputs by rows."""
    if not logistic:
        return np.asarray(np.square(targets[0] - scores[0]) / 2)
    if len(scores) == 1:
        return losses_against(scores[0], 1.0, targets[0])
    capped = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
    return np.asarray(np.log(np.exp(capped).sum(axis=0)) - (targets * capped).sum(axis=0))


def losses_against(scores: Floats, rivals: Floats | float, targets: Floats) -> Floats:
    """The logistic losses against rival odds. Both terms are capped, or a runaway would pay."""
    capped = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
    return np.asarray(np.log(np.exp(capped) + rivals) - targets * capped)


@kernel
def linearise(odds: Floats, rivals: Floats, targets: Floats, weights: Floats) -> Floats:
    """The logistic loss as least squares: each row's weight, and the move it wants, twice."""
    found = np.empty((3, len(odds)))
    for row in range(len(odds)):
        fitted = odds[row] / (odds[row] + rivals[row])
        curvature = max(fitted * (1 - fitted), _LEAST_CURVATURE)
        found[0, row] = weights[row] * curvature
        found[1, row] = found[2, row] = (targets[row] - fitted) / curvature
    return found


@kernel
def pulls(odds: Floats, rivals: Floats, targets: Floats, weights: Floats) -> Floats:
    """Each row's part in the logistic loss's downward slope."""
    found = np.empty(len(odds))
    for row in range(len(odds)):
        found[row] = weights[row] * (targets[row] - odds[row] / (odds[row] + rivals[row]))
    return found


@kernel
def moved(scores: Floats, wanted: Floats, residuals: Floats, shift: float) -> tuple[Floats, int]:
    """The scores after a step, and how many went far enough for the curvature to change much."""
    found, far = np.empty(len(scores)), 0
    for row in range(len(scores)):
        move = wanted[row] - residuals[row] + shift
        found[row] = scores[row] + move
        far += abs(move) > 0.5
    return found, far
