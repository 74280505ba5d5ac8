"""Linear and logistic regression, with survey weights and clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, stdtr, stdtrit

from lect.core.arrays import Bools, Floats
from lect.core.errors import LectError, counted
from lect.stats.regression.sandwich import Clusters, sandwich

FAMILIES = ("linear", "logistic")
_COLLINEAR = 1e-8
_MOST_STEPS = 30


@dataclass(frozen=True)
class Coefficients:
    """Estimates with their standard errors. What the data can't determine is NaN."""

    estimates: Floats
    variances: Floats
    freedom: Floats
    """The degrees of freedom of each one's t distribution."""

    def margins(self, level: float = 0.95) -> Floats:
        return np.asarray(stdtrit(self.freedom, (1 + level) / 2) * np.sqrt(self.variances))

    def to_frame(self, terms: tuple[str, ...]) -> pl.DataFrame:
        se, margins = np.sqrt(self.variances), self.margins()
        with np.errstate(divide="ignore", invalid="ignore"):
            p = 2 * stdtr(self.freedom, -np.abs(self.estimates / se))
        columns = {"term": terms, "estimate": self.estimates, "se": se}
        columns |= {"low": self.estimates - margins, "high": self.estimates + margins}
        return pl.DataFrame(columns | {"p": p, "df": self.freedom}).fill_nan(None)


@dataclass(frozen=True)
class Fit:
    coefficients: Coefficients
    aliases: dict[int, list[int]]
    """For each column that was left out, the earlier ones that it is a linear combination of."""
    penalized: bool
    """Whether Firth's penalty was used, as it is if the outcome is separated."""


def fit_regression(
    matrix: Floats,
    outcome: Floats,
    family: str,
    weights: Floats | None = None,
    clusters: Clusters | None = None,
    penalized: bool = False,
) -> Fit:
    """Standard errors are CR2 or HC2, but for a logistic fit without weights or clusters."""
    kept, aliases, root = independent_columns(matrix)
    if len(matrix) <= kept.sum() or not kept.any():
        raise LectError(
            f"{counted(len(matrix), 'row')} can't determine {counted(len(kept), 'coefficient')} "
            "and their standard errors. Use fewer terms."
        )
    scales = np.ones(len(matrix)) if weights is None else weights / weights.mean()
    back = np.linalg.inv(root)
    basis = (matrix if kept.all() else matrix[:, kept]) @ back
    solution = solve(basis, outcome, family, scales, penalized)
    if solution is None:
        if penalized:
            raise LectError("The logistic regression doesn't converge. Use fewer terms.")
        return fit_regression(matrix, outcome, family, weights, clusters, penalized=True)
    mean, variance = mean_and_variance(basis @ solution, family)
    basis *= np.sqrt(scales * variance)[:, None]
    turn = np.linalg.inv(np.linalg.cholesky(basis.T @ basis))
    contrasts = turn @ back.T
    variances = (contrasts**2).sum(axis=0)
    freedom = np.full(len(variances), float(len(matrix) - len(variances)))
    if family == "linear" or weights is not None or clusters is not None:
        residuals = (outcome - mean) * np.sqrt(scales / variance)
        covariance, freedom = sandwich(basis @ turn.T, contrasts, residuals, scales, clusters)
        # Separated rows have next to no residuals, from which a sandwich would claim certainty.
        variances = np.maximum(covariance.diagonal(), variances * penalized)
    spread = np.full((3, len(kept)), np.nan)
    spread[:, kept] = back @ solution, variances, freedom
    return Fit(Coefficients(*spread), aliases, penalized)


def mean_and_variance(linear: Floats, family: str) -> tuple[Floats, Floats]:
    if family == "linear":
        return linear, np.ones(len(linear))
    mean = expit(linear)
    return mean, (mean * (1 - mean)).clip(1e-12)


def solve(
    matrix: Floats, outcome: Floats, family: str, weights: Floats, penalized: bool = False
) -> Floats | None:
    """The root of the weighted score equations by Newton's method, or None if there is none.

    Outcomes may be fractions and weights negative, as in a prediction-powered estimate.
    `penalized` adds Firth's (1993) term, which gives a separated outcome finite estimates.
    """
    solution = np.zeros(matrix.shape[1])
    for _ in range(_MOST_STEPS * (10 if penalized else 1)):
        mean, variance = mean_and_variance(matrix @ solution, family)
        weighted = matrix * (weights * variance)[:, None]
        inverse = np.linalg.pinv(matrix.T @ weighted, 1e-15, hermitian=True)
        scores = weights * (outcome - mean)
        if penalized:
            leverage = np.einsum("ij,ij->i", matrix @ inverse, weighted)
            scores += leverage * (0.5 - mean)
        step = inverse @ (scores @ matrix)
        moved = np.abs(matrix @ step).max()
        if family == "linear" or moved < 1e-6:
            return np.asarray(solution + step)
        # Whole steps overshoot where the penalty is as large as the likelihood's own curvature.
        solution += step * (min(0.6, 5 / moved) if penalized else 1)
    return None


def independent_columns(matrix: Floats) -> tuple[Bools, dict[int, list[int]], Floats]:
    """The columns that earlier ones don't span, the others' aliases, and the kept ones' R."""
    whole: Any = np.linalg.qr(matrix, mode="r")
    norms = np.linalg.norm(whole, axis=0)
    kept, root = np.ones(len(norms), bool), whole
    aliases: dict[int, list[int]] = {}
    while True:
        columns, diagonal = np.flatnonzero(kept), np.abs(root.diagonal())
        small = np.flatnonzero(diagonal <= _COLLINEAR * norms[columns[: len(diagonal)]])
        if not len(small):
            return kept, aliases, root
        at, earlier = small[0], columns[: small[0]]
        parts = np.abs(np.linalg.solve(root[:at, :at], root[:at, at])) * norms[earlier]
        aliases[int(columns[at])] = earlier[parts > 1e-6 * norms[columns[at]]].tolist()
        kept[columns[at]] = False
        root = np.linalg.qr(whole[:, kept], mode="r")
