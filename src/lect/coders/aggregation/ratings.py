"""Ratings on a scale: an item's value, plus its coder's bias, plus that coder's noise."""

from dataclasses import dataclass

import numpy as np

from lect.coders.agreement.bootstrap import ratio
from lect.coders.codes import Codes, tabulate
from lect.core.arrays import Floats
from lect.core.messages import progress

_MOST_STEPS, _TOLERANCE = 200, 1e-5
_PRIOR_CODES = 20
_LEAST_VARIANCE = 1e-9


@dataclass(frozen=True)
class RatingModel:
    value: Floats
    error: Floats
    """The standard error of each item's value."""
    reliability: Floats
    bias: Floats
    noise: Floats
    quality: Floats
    """Per coder, the reliability of one bias-corrected rating."""


@progress("Weighing the coders")
def corrected_means(codes: Codes) -> RatingModel:
    """Fit crossed random effects by variational EM."""
    centre, unit = codes.values.mean(), codes.values.std() or 1.0
    ratings, item, coder = (codes.values - centre) / unit, codes.item, codes.coder
    gold = np.full(len(codes.items), np.nan) if codes.gold is None else (codes.gold - centre) / unit
    known, coded = ~np.isnan(gold), codes.per_item > 0
    # Bias and noise show only beside another code or a right answer.
    informative = codes.paired | known[item]
    counts = codes.by_coder(informative)
    bias, noise = np.zeros(len(counts)), np.full(len(counts), 0.5)
    level, between_items, between_coders = 0.0, 0.5, 0.1
    shape = (len(codes.items), len(counts))
    coded_by, rated = (tabulate(item, coder, shape, values) for values in (None, ratings))
    compared, by_coder, rated_by_coder = (codes.per_item > 1) | known, coded_by.T, rated.T
    sums, sums_of_squares = (codes.by_coder(ratings**power * informative) for power in (1, 2))
    for _ in range(_MOST_STEPS):
        precision = coded_by @ (1 / noise)
        total = rated @ (1 / noise) - coded_by @ (bias / noise)
        truth_variance = np.where(known, 0, 1 / (precision + 1 / between_items))
        truth = np.where(known, gold, (total + level / between_items) * truth_variance)
        level = truth[coded].mean()
        between_items = max(((truth - level) ** 2 + truth_variance)[coded].mean(), _LEAST_VARIANCE)
        off = sums - by_coder @ (truth * compared)
        bias_variance = 1 / (counts / noise + 1 / between_coders)
        previous = np.concatenate([bias, noise])
        bias = off / noise * bias_variance
        if not known.any():
            bias -= bias[counts > 0].mean() * (counts > 0)
        # MacKay's step has EM's fixed point, and doesn't crawl where there is next to no bias.
        between_coders = max(
            (bias**2).sum() / (counts / noise * bias_variance).sum(), _LEAST_VARIANCE
        )
        # The expected sum of (rating - truth - bias)², multiplied out.
        squares = sums_of_squares - 2 * (rated_by_coder @ (truth * compared)) - 2 * bias * off
        squares += by_coder @ ((truth**2 + truth_variance) * compared) + counts * (
            bias**2 + bias_variance
        )
        usual = max(squares.sum() / counts.sum(), _LEAST_VARIANCE)
        noise = (squares + _PRIOR_CODES * usual) / (counts + _PRIOR_CODES)
        if abs(np.concatenate([bias, noise]) - previous).max() < _TOLERANCE:
            break
    # Equal weights: a coder who uses the whole scale looks noisy, and would count for less.
    value = ratio(codes.by_item(ratings - bias[coder]), codes.per_item) * unit + centre
    variance = ratio(codes.by_item((noise + bias_variance)[coder]), codes.per_item**2)
    variance[known] = 0
    value = np.clip(value, codes.values.min(), codes.values.max())
    return RatingModel(
        value if codes.gold is None else np.where(known, codes.gold, value),
        np.sqrt(variance) * unit,
        between_items / (between_items + variance),
        bias * unit,
        np.sqrt(noise) * unit,
        between_items / (between_items + noise),
    )
