"""Shares in a finite corpus, from predictions for all rows and labels for a sample of them."""

from typing import Any

import numpy as np

from lect.core.arrays import Floats, Ints, Keys
from lect.stats.intervals import Z95, wilson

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
    truth: Floats,
    predicted: Floats,
    weights: Floats,
    mean_predicted: Floats,
    rows: int,
    survey: Floats | None = None,
    clusters: Keys | None = None,
) -> Floats:
    """The mean prediction plus the sample's mean error: estimates, lows and highs, by classes.

    With no predictions and equal weights, the interval is Wilson's for a finite population.

    Args:
        truth: The sample's rows by classes, 1 where the class is the label.
        predicted: Their predictions, by models that didn't see them.
        weights: Proportional to how many rows each stands for.
        mean_predicted: The mean prediction over all `rows` rows.
        survey: The sample's survey weights, on a scale where all rows' have a mean of 1.
        clusters: A key for each of its rows, if those with one key were drawn together.
    """
    survey = np.ones(len(truth)) if survey is None else survey
    stands_for, parts = weights * (rows / weights.sum()), weights * survey / (weights @ survey)
    errors = truth - predicted
    bias = parts @ errors
    least, most = survey @ truth / rows, 1 - survey @ (1 - truth) / rows
    # What the labels leave open is shared out in proportion, so that the shares sum to 1.
    open_part = (mean_predicted + bias - least).clip(min=0)
    shares = least + open_part * (1 - survey.sum() / rows) / max(open_part.sum(), 1e-300)
    # Finite-population correction: weight 1 adds no variance.
    variance_weights = parts**2 * (1 - 1 / stands_for).clip(min=0)
    if len(truth) == rows or not variance_weights.any():
        return np.array([shares] * 3)
    assisted = bool(mean_predicted.any())
    pull = Z95**2 * variance_weights.sum() * (_CROSS_FITTING_ALLOWANCE if assisted else 1)
    pull *= design_effect(errors - bias, variance_weights, clusters)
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


def design_effect(errors: Floats, variance_weights: Floats, clusters: Keys | None) -> Floats:
    """For each column, the factor on its variance from clusters, with Student's t for few."""
    from scipy.special import stdtrit

    if clusters is None:
        return np.ones(errors.shape[1])
    cluster, parts = np.unique(clusters, return_inverse=True)[1], np.sqrt(variance_weights)
    sizes, terms = np.bincount(cluster, parts), parts[:, None] * errors
    totals = np.zeros((len(sizes), errors.shape[1]))
    np.add.at(totals, cluster, terms)
    apart = np.square(terms).sum(axis=0)
    # Where no row has erred, a cluster may yet err as a whole.
    whole = np.full(len(apart), sizes @ sizes / variance_weights.sum())
    effect = np.divide(np.square(totals).sum(axis=0), apart, whole, where=apart > 1e-20)
    count = max(sizes.sum() ** 2 / (sizes @ sizes), 1.5)
    return np.asarray(
        effect.clip(min=1) * count / (count - 1) * (stdtrit(count - 1, 0.975) / Z95) ** 2
    )


def population_interval(
    found: Floats, truth: Floats, weights: Floats, rows: int, survey: Floats, clusters: Keys | None
) -> Floats:
    """The result of `corrected_shares`, widened by the error of the survey that gave the rows."""
    shares, parts = found[0], weights * survey / (weights @ survey)
    variance_weights, errors = parts**2 * weights.sum() / (weights * rows), truth - shares
    effect, ends = design_effect(errors, variance_weights, clusters), found.copy()
    spreads = np.maximum(shares * (1 - shares), 1e-12)
    for label, variance in enumerate(variance_weights @ errors**2):
        size = spreads[label] / variance if variance > 1e-15 else 1 / variance_weights.sum()
        own = wilson(shares[label] * size / effect[label], size / effect[label])
        gaps = np.hypot(found[1:, label] - shares[label], np.array([own.low, own.high]) - own.value)
        ends[1:, label] = shares[label] + gaps * [-1, 1]
    return ends.clip(0, 1)


def plainest_difference(
    traits: Any, sample: Ints, weights: Floats, clusters: Keys | None = None
) -> tuple[int, float, float] | None:
    """The trait that most plainly sets a sample apart, with its mean there and in all rows.

    None if chance explains every difference. A random sample fails once in a thousand at most.

    Args:
        traits: A sparse matrix of rows by traits, each from 0 to 1.
        clusters: A key for every row, if those with one key were drawn together.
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
    if clusters is not None:
        variance = np.maximum(variance, _cluster_variance(traits, overall, sample, clusters))
    # The binomial deviance in place of a squared gap, since rare traits have long tails.
    inside, centre = found.clip(0, 1), overall.clip(1e-12, 1 - 1e-12)
    deviance = 2 * (rel_entr(inside, centre) + rel_entr(1 - inside, 1 - centre))
    surprise = deviance * centre * (1 - centre) / np.where(variance > 1e-14, variance, np.inf)
    # Of two mirror images, which only rounding sets apart, name the one that the sample favours.
    trait = int((surprise * (1 + 1e-6 * (found > overall))).argmax())
    if surprise[trait] <= ndtri(_FALSE_ALARMS / 2 / len(surprise)) ** 2:
        return None
    return trait, float(found[trait]), float(overall[trait])


def _cluster_variance(traits: Any, overall: Floats, sample: Ints, clusters: Keys) -> Floats:
    """The variance of each trait's mean over as many whole clusters as the sample has."""
    from scipy.sparse import csr_matrix

    cluster = np.unique(clusters, return_inverse=True)[1]
    sizes, rows = np.bincount(cluster).astype(float), np.arange(len(cluster))
    totals = csr_matrix((np.ones(len(rows)), (cluster, rows))) @ traits
    squares = np.asarray(totals.multiply(totals).sum(axis=0)).ravel()
    squares += overall**2 * (sizes @ sizes) - 2 * overall * (totals.T @ sizes)
    # Doubled, since a few clusters give the mean long tails.
    return np.asarray(2 * squares * len(sizes) / len(np.unique(cluster[sample])) / len(rows) ** 2)
