"""The distribution of a linear regression's errors, by which an outcome judges proposed values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lect.core.arrays import Floats
from lect.tabular.multiple_imputation.matching import skewness

_CLEAR = 3.5
"""In standard errors."""
_BINS = 128
_MOST_STEPS, _ROWS_A_STEP = 8, 50


@dataclass(frozen=True)
class ErrorDensity:
    """Normal with one variance, unless the residuals clearly show otherwise.

    Errors of an amount such as a wage are skewed, and grow with the prediction. A normal
    likelihood would then misjudge which covariates go with an outcome, and flatten their curves.
    """

    sigma: float
    spreads: tuple[Floats, Floats] | None = None
    """Predictions, and the errors' standard deviation at each."""
    shape: tuple[Floats, Floats] | None = None
    """Standardised errors, and the log of their kernel density at each."""

    @classmethod
    def of(cls, predicted: Floats, residuals: Floats, sigma: float) -> Self:
        count, spreads, shape = len(residuals), None, None
        if count < 2 * _ROWS_A_STEP or sigma <= 1e-9 * predicted.std() or not residuals.any():
            return cls(max(sigma, 1e-100))
        order, steps = np.argsort(predicted), min(_MOST_STEPS, count // _ROWS_A_STEP)
        starts = np.arange(steps) * count // steps
        sizes, errors = np.diff(starts, append=count), np.abs(residuals[order])
        means = np.add.reduceat(errors, starts) / sizes
        # Levene's test, across steps of the prediction.
        between = sizes @ (means - errors.mean()) ** 2 / max(errors.var(), 1e-200)
        scaled = residuals / sigma
        if between > steps + _CLEAR * (2 * steps) ** 0.5:
            deviations = means * sigma / errors.mean()
            spreads = np.add.reduceat(predicted[order], starts) / sizes, deviations.clip(sigma / 10)
            scaled = residuals / np.interp(predicted, *spreads)
        if abs(skewness(scaled)) > _CLEAR * (6 / count) ** 0.5:
            shape = _log_density(scaled)
        return cls(sigma, spreads, shape)

    def log_density(self, outcomes: Floats, predicted: Floats) -> Floats:
        """Up to a constant."""
        spread = self.sigma if self.spreads is None else np.interp(predicted, *self.spreads)
        scaled = (outcomes - predicted) / spread
        if self.shape is None:
            return np.asarray(-(scaled**2) / 2 - np.log(spread))
        grid = self.shape[0]
        beyond = np.abs(scaled - scaled.clip(grid[0], grid[-1]))
        return np.asarray(np.interp(scaled, *self.shape) - beyond**2 / 2 - np.log(spread))


def _log_density(values: Floats) -> tuple[Floats, Floats]:
    """A binned kernel estimate with Silverman's bandwidth, shrunk to keep the values' variance."""
    width = len(values) ** -0.2
    counts, edges = np.histogram(values / np.hypot(1, width), _BINS)
    centres = (edges[1:] + edges[:-1]) / 2
    grid = np.linspace(edges[0] - 1, edges[-1] + 1, _BINS)
    kernels = np.exp(-(((grid[:, None] - centres) * np.hypot(1, width) / width) ** 2) / 2)
    return grid, np.log(kernels @ counts + 1e-3)
