"""Shares in a finite corpus, from predictions for all rows and labels for a sample of them."""

from typing import Any

import numpy as np

from lect.core.arrays import Floats, Ints
from lect.stats.intervals import Z95

_UNSEEN_ERRORS = 2.0
# Each fold's labels train the other folds' models, so the folds' errors aren't quite independent.
_CROSS_FITTING_ALLOWANCE = 1.15
_FALSE_ALARMS = 0.001


def power_tuning(truth: Floats, predicted: Floats, weights: Floats) -> float:
    """The factor on the predictions that leaves the least variance; 0 if they are useless.

    One factor for all classes keeps the shares summing to 1.
    """
    true, guessed = (
        part - np.average(part, axis=0, weights=weights) for part in (truth, predicted)
    )
    spread = float(weights**2 @ np.square(guessed).sum(axis=1))
    together = float(weights**2 @ (true * guessed).sum(axis=1))
    return min(max(together / spread, 0.0), 1.5) if spread > 1e-12 else 0.0


def corrected_shares(
    truth: Floats, predicted: Floats, weights: Floats, mean_predicted: Floats, rows: int
) -> Floats:
    """The mean prediction plus the sample's mean error: estimates, lows and highs, by classes.

    With no predictions and equal weights, the interval is Wilson's for a finite population.

    Args:
        truth: The sample's rows by classes, 1 where the class is the label.
        predicted: Their predictions, by models that didn't see them.
        weights: Proportional to how many rows each stands for.
        mean_predicted: The mean prediction over all `rows` rows.
    """
    stands_for = weights * (rows / weights.sum())
    errors = truth - predicted
    bias = stands_for @ errors / rows
    least, most = truth.sum(axis=0) / rows, 1 - (1 - truth).sum(axis=0) / rows
    # What the labels leave open is shared out in proportion, so that the shares sum to 1.
    open_part = (mean_predicted + bias - least).clip(min=0)
    shares = least + open_part * (1 - len(truth) / rows) / max(open_part.sum(), 1e-300)
    # Finite-population correction: weight 1 adds no variance.
    variance_weights = stands_for * (stands_for - 1).clip(min=0) / rows**2
    if len(truth) == rows or not variance_weights.any():
        return np.array([shares] * 3)
    assisted = bool(mean_predicted.any())
    pull = Z95**2 * variance_weights.sum() * (_CROSS_FITTING_ALLOWANCE if assisted else 1)
    squares, cubes = (
        np.average((errors - bias) ** n, axis=0, weights=variance_weights) for n in (2, 3)
    )
    # If the truth were d further out, the errors' variance would be squares + skew * d - d^2.
    # Where the predictions have yet to be caught out, a few whole errors could lie either way.
    unseen = _UNSEEN_ERRORS / len(truth) * assisted
    ends = []
    for side in (-1, 1):
        evidence = squares + unseen
        skew = np.divide(
            side * cubes + unseen, evidence, np.ones(len(shares)), where=evidence > 1e-15
        )
        half = pull * skew / 2
        ends.append(
            shares + side * (half + np.sqrt(half**2 + (1 + pull) * pull * squares)) / (1 + pull)
        )
    return np.array([shares, np.maximum(ends[0], least), np.minimum(ends[1], most)])


def plainest_difference(
    traits: Any, sample: Ints, weights: Floats
) -> tuple[int, float, float] | None:
    """The trait that most plainly sets a sample apart, with its mean there and in all rows.

    None if chance explains every difference. A random sample fails once in a thousand at most.

    Args:
        traits: A sparse matrix of rows by traits, each from 0 to 1.
    """
    from scipy.special import ndtri, rel_entr

    rows, shares = traits.shape[0], weights / weights.sum()
    squares = traits.multiply(traits).tocsr()
    overall, mean_square = (np.asarray(m.sum(axis=0)).ravel() / rows for m in (traits, squares))
    found = traits[sample].T @ shares
    # The variance of `found`: from all rows, or from the sample if weights make that larger.
    variance_weights = shares * (shares - 1 / rows).clip(min=0)
    own = (
        squares[sample].T @ variance_weights
        - 2 * overall * (traits[sample].T @ variance_weights)
        + overall**2 * variance_weights.sum()
    )
    variance = (mean_square - overall**2) * variance_weights.sum()
    variance = np.maximum(variance, own) if np.ptp(weights) else variance
    # The binomial deviance in place of a squared gap, since rare traits have long tails.
    inside, centre = found.clip(0, 1), overall.clip(1e-12, 1 - 1e-12)
    deviance = 2 * (rel_entr(inside, centre) + rel_entr(1 - inside, 1 - centre))
    surprise = deviance * centre * (1 - centre) / np.where(variance > 1e-14, variance, np.inf)
    # Of two mirror images, which only rounding sets apart, name the one that the sample favours.
    trait = int((surprise * (1 + 1e-6 * (found > overall))).argmax())
    if surprise[trait] <= ndtri(_FALSE_ALARMS / 2 / len(surprise)) ** 2:
        return None
    return trait, float(found[trait]), float(overall[trait])
