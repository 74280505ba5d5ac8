"""Rubin's rules: one estimate from the analyses of several imputed tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lect.core.arrays import Floats
from lect.core.errors import LectError
from lect.core.results import Estimate

_MANY = 1e12


def pool(estimates: Floats, variances: Floats, freedom: Any) -> tuple[Any, Any, Any, Any]:
    """From a row for each imputation: the estimate, its variance, its degrees of freedom by
    Barnard and Rubin (1999), and the fraction of missing information.

    `freedom` is what the analysis would have with no value missing.
    """
    count = len(estimates)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    share = (between / np.maximum(total, 1e-300)).clip(0, 1 - 1e-9)
    observed = (freedom + 1) / (freedom + 3) * freedom * (1 - share)
    pooled = 1 / (share**2 / (count - 1) + 1 / observed)
    # The loss of information is relative to the complete table's own, which has finite freedom too.
    kept = (1 - share) * (pooled + 1) / (pooled + 3) * (freedom + 3) / (freedom + 1)
    return estimates.mean(axis=0), total, pooled, 1 - kept


def pool_estimates(
    estimates: Sequence[float],
    variances: Sequence[float],
    level: float = 0.95,
    df: float | None = None,
) -> Estimate:
    """Pool the estimates from multiple imputations by Rubin's rules.

    Args:
        estimates: The estimate from each imputed table.
        variances: Its squared standard error in each.
        level: The interval's confidence level.
        df: The analysis's degrees of freedom in one table, such as its rows less its
            coefficients, for Barnard and Rubin's small-sample interval. By default, very many.

    Returns:
        The pooled estimate with its confidence interval.

    Example:
        >>> print(pool_estimates([1.0, 2.0, 3.0], [0.5, 0.5, 0.5]))
        2.000 (-1.847 to 5.847)
    """
    from scipy.special import stdtrit

    if len(estimates) < 2 or len(variances) != len(estimates):
        raise LectError("Pooling needs an estimate and a variance from each of 2 or more draws.")
    if not 0 < level < 1 or (df is not None and not df > 0):
        raise LectError("Give a <<level>> between 0 and 1, and a <<df>> above 0.")
    given = np.asarray(estimates, float), np.asarray(variances, float)
    mean, total, freedom, _ = map(float, pool(*given, min(df or _MANY, _MANY)))
    margin = float(stdtrit(freedom, (1 + level) / 2)) * total**0.5
    return Estimate(mean, mean - margin, mean + margin)
