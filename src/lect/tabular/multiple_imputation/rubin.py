"""Rubin's rules: one estimate from the analyses of several imputed tables."""

from collections.abc import Sequence

import numpy as np

from lect.core.errors import LectError
from lect.core.results import Estimate


def pool_estimates(
    estimates: Sequence[float], variances: Sequence[float], level: float = 0.95
) -> Estimate:
    """Pool the estimates from multiple imputations by Rubin's rules.

    Args:
        estimates: The estimate from each imputed table.
        variances: Its squared standard error in each.
        level: The interval's confidence level.

    Returns:
        The pooled estimate with its confidence interval.

    Example:
        >>> print(pool_estimates([1.0, 2.0, 3.0], [0.5, 0.5, 0.5]))
        2.000 (-1.847 to 5.847)
    """
    from scipy.special import stdtrit

    count = len(estimates)
    if count < 2 or len(variances) != count:
        raise LectError("Pooling needs an estimate and a variance from each of 2 or more draws.")
    between = (1 + 1 / count) * float(np.var(estimates, ddof=1))
    mean, total = float(np.mean(estimates)), float(np.mean(variances)) + between
    freedom = (count - 1) * min(total / between, 1e6) ** 2 if between else 1e12
    margin = float(stdtrit(freedom, (1 + level) / 2)) * total**0.5
    return Estimate(mean, mean - margin, mean + margin)
