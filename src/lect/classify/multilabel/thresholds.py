"""Each label's own calibration and threshold, fitted to out-of-fold scores."""

from dataclasses import dataclass

import numpy as np

from lect.classify.methods.candidates import NO_EVIDENCE, Candidate, HeldOutScores
from lect.core.arrays import Bools, Bytes, Floats
from lect.runtime.blas import single_blas
from lect.runtime.parallel import map_threads
from lect.stats.calibration import fit_blend


@dataclass(frozen=True)
class Thresholds:
    priors: Floats
    biases: Floats
    thresholds: Floats

    def probabilities(self, scores: Floats, flags: Bytes) -> Floats:
        """Shape (labels, rows). Without evidence, they are the priors."""
        found: Floats = 1 / (1 + np.exp(-(scores + self.biases[:, None]).clip(-60, 60)))
        found[:, flags == NO_EVIDENCE] = self.priors[:, None]
        return found

    def ticks(self, probabilities: Floats, flags: Bytes) -> Bools:
        """Shape (rows, labels)."""
        return np.asarray((self.thresholds <= probabilities.T) & (flags != NO_EVIDENCE)[:, None])


def calibrate(
    candidate: Candidate, inner: HeldOutScores, truth: Bools, weights: Floats | None
) -> tuple[Floats, Thresholds]:
    """Each label's blend of the models, of shape (models, labels), and the rule that follows it."""
    priors = (np.average(truth, axis=0, weights=weights) * len(truth) + 0.5) / (len(truth) + 1)

    def fit(label: int) -> tuple[Floats, float, float]:
        scores = inner.scores[:, label]
        both, shares = (
            np.stack([0 * scores, scores], axis=1),
            np.array([1 - priors[label], priors[label]]),
        )
        blend = fit_blend(both, truth[:, label].astype(int), shares, True, weights, candidate.kinds)
        bias = float(blend.biases[1] - blend.biases[0])
        probabilities = 1 / (1 + np.exp(-(blend.weights @ scores + bias).clip(-60, 60)))
        return blend.weights, bias, _best_threshold(probabilities, weights)

    with single_blas():
        blends, biases, thresholds = map(
            np.array, zip(*map_threads(fit, range(truth.shape[1])), strict=True)
        )
    return blends.T, Thresholds(priors, biases, thresholds)


def _best_threshold(probabilities: Floats, weights: Floats | None) -> float:
    """Half of the best F1 that calibrated probabilities expect (Lipton et al. 2014)."""
    order = np.argsort(-probabilities)
    counts = np.ones(len(order)) if weights is None else weights[order]
    hits = np.cumsum(probabilities[order] * counts)
    return float((hits / (np.cumsum(counts) + hits[-1])).max())
