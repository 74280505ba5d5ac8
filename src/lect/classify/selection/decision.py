"""From scores to calibrated probabilities, and from probabilities to a label."""

from dataclasses import dataclass

import numpy as np

from lect.classify.methods.candidates import NO_EVIDENCE, OUT_OF_REACH
from lect.core.arrays import Bytes, Floats, Ints
from lect.stats.calibration import precision_recall, softmax
from lect.stats.metrics import metrics_from_tally

_TILTS = (0.0, 0.25, 0.5, 0.75, 1.0)
_LEAST_GAIN = 0.003


@dataclass(frozen=True)
class Goal:
    """What the labels should be good at: a metric, or a precision or recall for one class."""

    metric: str
    positive: int | None = None
    precision: float | None = None
    recall: float | None = None


@dataclass(frozen=True)
class Decision:
    priors: Floats
    biases: Floats
    tilt: float = 0.0
    """The label maximises probability / prior^tilt, which gives rare classes their due."""
    positive: int | None = None
    threshold: float = 0.0
    """If there is a positive class, it is the label exactly from this probability on."""

    def probabilities(self, scores: Floats, flags: Bytes) -> Floats:
        """Shape (classes, rows). Without evidence, they are the priors."""
        found = softmax(scores + self.biases[:, None])
        found[:, (flags == NO_EVIDENCE) | (flags == OUT_OF_REACH)] = self.priors[:, None]
        return found

    def labels(self, probabilities: Floats, flags: Bytes) -> Ints:
        """Class codes; -1 where no neighbour is in reach."""
        merit = probabilities / self.priors[:, None] ** self.tilt
        if self.positive is not None:
            merit[self.positive] = np.where(
                probabilities[self.positive] >= self.threshold, np.inf, -1
            )
        labels: Ints = merit.argmax(axis=0)
        labels[flags == NO_EVIDENCE] = self.priors.argmax()
        labels[flags == OUT_OF_REACH] = -1
        return labels


def best_tilt(
    probabilities: Floats, priors: Floats, metric: str, weights: Floats | None = None
) -> float:
    """The tilt with the best expected metric, if it clearly beats the likeliest label.

    Calibrated probabilities stand in for the true labels, which takes the noise out of the choice.
    """
    classes, rows = probabilities.shape
    counts, expected = np.ones(rows) if weights is None else weights, []
    for tilt in _TILTS:
        labels = (probabilities / priors[:, None] ** tilt).argmax(axis=0)
        correct = np.bincount(labels, probabilities[labels, np.arange(rows)] * counts, classes)
        tally = np.stack([correct, probabilities @ counts, np.bincount(labels, counts, classes)])
        expected.append(metrics_from_tally(tally)[metric] - _LEAST_GAIN * (tilt > 0))
    return _TILTS[int(np.argmax(expected))]


def threshold_for(
    goal: Goal, probabilities: Floats, truth: Ints, weights: Floats | None = None
) -> float:
    """The threshold that meets the goal at least cost, or else comes nearest to it."""
    if not len(truth):
        return 0.5
    precision, recall, thresholds = precision_recall(
        truth == goal.positive, probabilities[goal.positive], weights
    )
    if goal.recall is not None:
        return float(thresholds[np.argmax(recall >= min(goal.recall, recall[-1]))])
    enough = precision >= min(goal.precision or 0, precision.max())
    return float(thresholds[np.flatnonzero(enough)[-1]])
