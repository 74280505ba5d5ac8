"""95% confidence intervals, and conformal bounds for predictions."""

import numpy as np
from numpy.typing import NDArray

from lect.core.results import Estimate

Z95 = 1.959963984540054
BOOTSTRAP_DRAWS = 1000


def wilson(successes: float, trials: float) -> Estimate:
    """A proportion with Wilson's score interval.

    >>> print(wilson(81, 263))
    0.308 (0.255 to 0.366)
    """
    if not trials:
        return Estimate(0.0, 0.0, 1.0)
    trials = float(trials)
    share, pull = float(successes) / trials, Z95**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    margin = Z95 * (share * (1 - share) / trials + pull / (4 * trials)) ** 0.5 / (1 + pull)
    return Estimate(share, max(0.0, centre - margin), min(1.0, centre + margin))


def percentile_interval(value: float, draws: NDArray[np.floating]) -> Estimate:
    """A value with the central 95% of its bootstrap draws. Undefined draws don't count."""
    defined = draws[np.isfinite(draws)]
    low, high = np.quantile(defined, [0.025, 0.975]) if len(defined) else (np.nan, np.nan)
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def conformal_quantile(scores: NDArray[np.floating], level: float) -> float:
    """The bound that a new score stays below with probability `level` (split conformal).

    It is interpolated between order statistics, and infinite if there are too few for that level.
    """
    rank = level * (len(scores) + 1)
    if rank > len(scores) + 1e-9:
        return np.inf
    return float(np.interp(rank, np.arange(1, len(scores) + 1), np.sort(scores)))
