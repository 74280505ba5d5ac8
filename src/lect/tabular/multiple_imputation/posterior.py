"""Draws from the posteriors of regressions. `features` has a row for each, the intercept first."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dtrtri, dtrtrs
from scipy.special import expit

from lect.core.arrays import Floats, Ints

_PRIOR_PRECISION, _INTERCEPT_PRECISION = 0.25, 0.01
"""On standardised features."""
_RANK_TOLERANCE = 1e-11


@dataclass(frozen=True)
class LinearDraw:
    mode: Floats
    coefficients: Floats
    sigma: float
    residuals: Floats
    """Of the mode, and scaled to the drawn `sigma`."""


@dataclass(frozen=True)
class LogisticMode:
    """Where the next fit of the same model can start."""

    coefficients: Floats
    prior: Floats
    """The prior's precision matrix."""


def _ridge(count: int) -> Floats:
    return np.append(_INTERCEPT_PRECISION, np.full(count - 1, _PRIOR_PRECISION))


def _null_space_prior(products: Floats) -> Floats:
    """A ridge prior's precision on only what the rows leave open, such as an unseen class.

    A ridge on all coefficients would bias those of correlated features, as of a polynomial or
    beside fixed effects, however many rows there are.
    """
    sizes, directions = np.linalg.eigh(products)
    null = directions[:, sizes <= _RANK_TOLERANCE * products.diagonal().max()]
    pull = null.T * _ridge(len(products))
    return np.asarray(pull.T @ np.linalg.solve(pull @ null, pull))


def _is_singular(root: Floats, products: Floats) -> bool:
    return bool(root.diagonal().min() ** 2 <= 1e3 * _RANK_TOLERANCE * products.diagonal().max())


def _solve(products: Floats, target: Floats) -> tuple[Floats, Floats]:
    """The least-squares solution, and the Cholesky factor of its precision."""
    root, solution, failed = dposv(products, target)
    if failed or _is_singular(root, products):
        root, solution, _ = dposv(products + _null_space_prior(products), target)
    return solution, root


def _noise(root: Floats, random: np.random.Generator) -> Floats:
    return np.asarray(dtrtrs(root, random.standard_normal(len(root)))[0])


def draw_linear(features: Floats, target: Floats, random: np.random.Generator) -> LinearDraw:
    centre = target.mean()
    mode, root = _solve(features @ features.T, features @ (target - centre))
    mode[0] += centre
    residuals = target - mode @ features
    variance = 1 / random.chisquare(max(len(target) - len(mode), 3))
    sigma = float(np.sqrt(variance * (residuals @ residuals)))
    residuals *= np.sqrt(variance * len(target))
    return LinearDraw(mode, mode + sigma * _noise(root, random), sigma, residuals)


def _logistic_prior(features: Floats) -> Floats:
    """A ridge that keeps separated classes finite. Each feature's is divided by its variance
    inflation factor, so that it shrinks correlated features no more than independent ones."""
    products = features @ features.T
    null, (root, failed) = np.zeros_like(products), dpotrf(products)
    if failed or _is_singular(root, products):
        null = _null_space_prior(products)
        root = dpotrf(products + null)[0]
    inflation = (dtrtri(root)[0] ** 2).sum(axis=1) * products.diagonal()
    return np.asarray(null + np.diag(_ridge(len(features)) / inflation.clip(1)))


def draw_logistic(
    features: Floats, target: Floats, start: LogisticMode | None, random: np.random.Generator
) -> tuple[LogisticMode, Floats]:
    """The mode, and a draw from the normal approximation around it."""
    if start is None or len(start.coefficients) != len(features):
        start = LogisticMode(np.zeros(len(features)), _logistic_prior(features))
    mode, prior = start.coefficients, start.prior
    for _ in range(30):
        chances = expit(mode @ features)
        scaled = features * np.sqrt(chances * (1 - chances))
        gradient = features @ (target - chances) - prior @ mode
        root, step, _ = dposv(scaled @ scaled.T + prior, gradient)
        # Within a few standard errors of the mode, one step of Newton's lands close enough.
        if step @ gradient < 2 + len(mode) / 2:
            mode = mode + step
            break
        mode = mode + step * min(1, 2 / (step @ features).std().clip(1e-9))
    return LogisticMode(mode, prior), mode + _noise(root, random)


def draw_random_intercepts(
    features: Floats,
    target: Floats,
    groups: Ints,
    count: int,
    between_terms: int,
    random: np.random.Generator,
) -> Floats:
    """An intercept for each of `count` groups, in a linear mixed model. `groups` is sorted.

    The variances come from an analysis of variance, and the slopes are integrated out, so that a
    draw doesn't depend on the one before. `between_terms` features are constant within groups.
    """
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    sizes = np.diff(starts, append=len(groups))
    if len(starts) in (1, len(groups)):
        return np.zeros(count)
    target = target - target.mean()
    means = np.add.reduceat(features, starts, axis=1) / sizes
    levels = np.add.reduceat(target, starts) / sizes
    products = features @ features.T - (means * sizes) @ means.T
    moments = features @ target - (means * sizes) @ levels
    within_freedom = max(len(groups) - len(starts) - len(features) + between_terms, 3)
    between_freedom = max(len(starts) - between_terms, 3)
    ratio = 1.0
    for is_last in (False, True):
        weighted = means / (ratio + 1 / sizes)
        slopes = _solve(products + weighted @ means.T, moments + weighted @ levels)[0]
        apart = levels - slopes @ means
        residuals = target - slopes @ features - apart.repeat(sizes)
        freedom = np.array([within_freedom, between_freedom])
        noise, total = np.array([residuals @ residuals, apart @ apart]) / (
            random.chisquare(freedom) if is_last else freedom
        )
        noise = max(noise, 1e-6 * total, 1e-200)
        ratio = max(total / noise - (1 / sizes).mean(), 0)
    weighted = means / (ratio + 1 / sizes)
    slopes, root = _solve(products + weighted @ means.T, moments + weighted @ levels)
    apart = levels - (slopes + noise**0.5 * _noise(root, random)) @ means
    reliability = ratio / (ratio + 1 / sizes)
    intercepts = random.standard_normal(count) * (ratio * noise) ** 0.5
    seen = groups[starts]
    intercepts[seen] = reliability * apart + np.sqrt(1 - reliability) * intercepts[seen]
    return np.asarray(intercepts)
