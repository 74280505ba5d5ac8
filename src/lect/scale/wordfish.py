"""Wordfish: count[i, j] ~ Poisson(exp(length[i] + frequency[j] + weight[j] * position[i]))."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from lect.core.arrays import Floats
from lect.core.errors import LectError
from lect.core.messages import note, progress
from lect.scale.uncertainty import residual_variance
from lect.stats.intervals import Z95

_WEIGHT_PRECISION, _POSITION_PRECISION = 1 / 3**2, 1.0
_TOLERANCE = 1e-5
_MOST_ROUNDS = 1000
_GRID = 96
_MOST_NOISE = 0.7
_LONGEST_STEP = 1.0
_FEW_CELLS = 100_000
_BLOCK_CELLS = 1 << 16


class Wordfish(NamedTuple):
    positions: Floats
    errors: Floats
    robust_errors: Floats
    weights: Floats
    frequencies: Floats
    """The log of each word's expected count in an average text at position 0."""


def fit_wordfish(counts: Any) -> Wordfish:
    """Fit a sparse matrix of texts by words that has no empty row or column."""
    by_word = counts.T.tocsr()
    lengths, totals = (np.asarray(counts.sum(axis=axis)).ravel() for axis in (1, 0))
    positions = _standardised(_first_axis(counts, lengths, totals))
    sizes, weights = np.log(lengths), np.zeros(len(totals))
    with progress("Fitting Wordfish") as advance:
        for _ in range(_MOST_ROUNDS):
            curve = _Curve(sizes, positions, weights)
            weights = _improve(weights, totals, by_word @ positions, _WEIGHT_PRECISION, curve)
            frequencies = np.log(totals) - curve(weights)[0]
            # The likelihood ignores a shift of all weights, and their prior is best at mean 0.
            weights -= weights.mean()
            curve = _Curve(frequencies, weights, positions)
            moved = _improve(positions, lengths, counts @ weights, _POSITION_PRECISION, curve)
            moved = _standardised(moved)
            change, positions = np.abs(moved - positions).max(), moved
            level, mean, variance = curve(positions)
            sizes = np.log(lengths) - level
            advance()
            if change < _TOLERANCE:
                break
        else:
            note(
                "Wordfish did not settle, so no one scale stands out. Don't rely on the positions."
            )
    errors = (lengths * variance + _POSITION_PRECISION) ** -0.5
    fit = Wordfish(positions, errors, errors, weights, frequencies + sizes.mean())
    return fit._replace(
        robust_errors=_robust_errors(counts.tocoo(), fit, sizes - sizes.mean(), mean)
    )


def _robust_errors(cells: Any, fit: Wordfish, sizes: Floats, mean_weights: Floats) -> Floats:
    """Sandwich errors, raised for what the weights have learned of each text's own noise."""
    from scipy.special import stdtrit

    positions, errors, _, weights, frequencies = fit
    texts, totals = len(positions), np.bincount(cells.col, cells.data)
    expected = np.exp(
        sizes[cells.row] + frequencies[cells.col] + weights[cells.col] * positions[cells.row]
    )
    # Sums of squared expected counts are the same curves with everything doubled.
    level, mean, variance = _Curve(2 * frequencies, weights, 2 * positions)(2 * positions)
    squares = np.exp(2 * sizes + level) * (variance + (mean - mean_weights) ** 2)
    middle = residual_variance(cells, weights, mean_weights, expected, squares, errors**-2)
    by_word = np.exp(2 * frequencies + _Curve(2 * sizes, positions, 2 * weights)(2 * weights)[0])
    by_word += np.bincount(cells.col, cells.data * (cells.data - 2 * expected))
    noise = (by_word / totals).sum() * texts**2 / (texts - 1) / (texts - 2) / (errors**-2).sum()
    factor = stdtrit(texts - 2, 0.975) / Z95 / (1 - min(noise, _MOST_NOISE))
    return np.asarray(factor * np.sqrt(middle) * errors**2)


def rough_positions(counts: Any) -> Floats:
    """The first axis alone, weighted so that short texts don't stand out; NaN for an empty text."""
    lengths, totals = (np.asarray(counts.sum(axis=axis)).ravel() for axis in (1, 0))
    rows, columns, found = lengths > 0, totals > 0, np.full(len(lengths), np.nan)
    if rows.sum() > 2:
        with suppress(LectError):
            axis = _first_axis(counts[rows][:, columns], lengths[rows], totals[columns])
            found[rows] = axis * np.sqrt(lengths[rows])
    return found


def _standardised(positions: Floats) -> Floats:
    return np.asarray((positions - positions.mean()) / positions.std(ddof=1))


def _first_axis(counts: Any, lengths: Floats, totals: Floats) -> Floats:
    """Correspondence analysis, which Wordfish's model approximates, gives the start."""
    from scipy.sparse import diags
    from scipy.sparse.linalg import LinearOperator, eigsh

    scaled = (diags(lengths**-0.5) @ counts @ diags(totals**-0.5)).tocsr()
    trivial = np.sqrt(lengths / lengths.sum())

    def apply(vector: Floats) -> Floats:
        # Adding the vector itself keeps the operator from being all zero.
        return np.asarray(scaled @ (scaled.T @ vector) - trivial * (trivial @ vector) + vector)

    start = np.random.default_rng(0).normal(size=len(lengths))
    operator = LinearOperator((len(lengths), len(lengths)), apply, dtype=np.float64)
    strength, axis = eigsh(operator, 1, which="LA", v0=start, tol=1e-5)
    if strength[0] < 1 + 1e-9:
        raise LectError("All texts use words at the same rates, so there is no scale. Add others.")
    return np.asarray(axis[:, 0] / trivial)


class _Curve:
    """K(s) = log(sum(exp(offsets + s * values))) and its first two derivatives.

    Texts and words play the same part: with the other side's offsets and values fixed, the best
    intercept for a slope is log(total) - K(slope). K is one smooth curve, so many slopes are read
    off a grid, and the cost follows the number of texts plus that of words, not their product.

    Args:
        near: The slopes from which steps will be taken.
    """

    def __init__(self, offsets: Floats, values: Floats, near: Floats) -> None:
        self._offsets, self._values, self.reach = offsets, values, float(np.ptp(values))
        self._spline = None
        if len(near) > _GRID and len(near) * len(values) > _FEW_CELLS:
            from scipy.interpolate import CubicHermiteSpline

            ends = np.arcsinh([near.min() - _LONGEST_STEP, near.max() + _LONGEST_STEP])
            self._grid = np.sinh(np.linspace(ends[0], ends[1], _GRID))
            self._exact = _exact_cumulants(self._grid, offsets, values)
            self._spline = CubicHermiteSpline(self._grid, self._exact[:2].T, self._exact[1:].T)

    def __call__(self, slopes: Floats) -> Floats:
        if self._spline is None:
            return _exact_cumulants(slopes, self._offsets, self._values)
        return np.array([*self._spline(slopes).T, np.interp(slopes, self._grid, self._exact[2])])


def _improve(
    slopes: Floats, totals: Floats, observed: Floats, precision: float, curve: _Curve
) -> Floats:
    """A Newton step for the slope of every text, or of every word, halved until it gains."""
    level, mean, variance = curve(slopes)
    steps = (observed - totals * mean - precision * slopes) / (totals * variance + precision)
    steps = steps.clip(-_LONGEST_STEP, _LONGEST_STEP)
    doubtful = np.arange(len(slopes))
    # A short step can't overshoot, and its gain is lost in rounding.
    while len(doubtful := doubtful[np.abs(steps[doubtful]) * curve.reach > 0.5]):
        old, step = slopes[doubtful], steps[doubtful]
        gain = step * observed[doubtful] - totals[doubtful] * (
            curve(old + step)[0] - level[doubtful]
        )
        doubtful = doubtful[gain < precision * step * (old + step / 2)]
        steps[doubtful] /= 2
    return np.asarray(slopes + steps)


def _exact_cumulants(slopes: Floats, offsets: Floats, values: Floats) -> Floats:
    powers, found = np.stack([np.ones(len(values)), values, values**2], axis=1), []
    block = max(1, _BLOCK_CELLS // len(values))
    for start in range(0, len(slopes), block):
        terms = slopes[start : start + block, None] * values
        terms += offsets
        peak = terms.max(axis=1, keepdims=True)
        terms -= peak
        total, first, second = (np.exp(terms, out=terms) @ powers).T
        mean = first / total
        found.append([np.log(total) + peak[:, 0], mean, (second / total - mean**2).clip(min=0)])
    return np.concatenate(found, axis=1)
