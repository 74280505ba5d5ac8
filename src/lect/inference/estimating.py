"""Regression from predictions for all rows and labels for a sample.

This is design-based supervised learning (Egami et al. 2023) with the power tuning of PPI++
(Angelopoulos et al. 2023): the labelled rows' score equations, plus λ times the gap between all
rows' and the labelled rows' equations under the predictions.
"""

from dataclasses import dataclass

import numpy as np

from lect.core.arrays import Floats, Ints
from lect.stats.regression.glm import Coefficients, mean_and_variance, solve
from lect.stats.regression.sandwich import Clusters

_MOST_POWER = 1.5


@dataclass(frozen=True)
class Versions:
    """Rows as they would be under each value of the label, with the chance of each."""

    matrices: list[Floats]
    outcomes: list[Floats]
    chances: list[Floats]

    def scores(self, solution: Floats, family: str) -> Floats:
        """Each row's expected term in the score equations."""
        parts = zip(self.matrices, self.outcomes, self.chances, strict=True)
        terms = (
            x * (f * (y - mean_and_variance(x @ solution, family)[0]))[:, None] for x, y, f in parts
        )
        return np.asarray(sum(terms))

    def curvature(self, solution: Floats, family: str, weights: Floats) -> Floats:
        parts = zip(self.matrices, self.chances, strict=True)
        return np.asarray(
            sum(
                x.T * (weights * f * mean_and_variance(x @ solution, family)[1]) @ x
                for x, f in parts
            )
        )


@dataclass(frozen=True)
class CorrectedFit:
    coefficients: Coefficients
    powers: Floats
    labelling_variances: Floats
    """The part of each variance that labelling every row would remove."""


def corrected_fit(
    predicted: Versions,
    labelled: Versions,
    rows: Ints,
    weights: Floats,
    survey: Floats,
    clusters: Clusters | None,
    family: str,
    start: Floats,
    power: float | None = None,
) -> CorrectedFit | None:
    """None if the equations have no root.

    Args:
        rows: Which rows are labelled.
        weights: Proportional to one over each one's chance of that.
        survey: How much every row counts.
        start: The estimate from the labelled rows alone.
        power: A fixed λ. By default each coefficient has the one that leaves the least variance.
    """
    stands_for = weights * survey[rows] * (survey.sum() / (weights @ survey[rows]))
    surplus = -survey
    surplus[rows] += stands_for
    sums = (lambda values: values) if clusters is None else clusters.sums

    def influences(solution: Floats, curvature: Floats) -> tuple[Floats, Floats]:
        """On each coefficient: of the labels, and of the predictions' sampling error."""
        inverse, guessed = (
            np.linalg.pinv(curvature, hermitian=True),
            predicted.scores(solution, family),
        )
        guessed -= survey @ guessed / survey.sum()
        own = np.zeros(guessed.shape)
        own[rows] = labelled.scores(solution, family) * stands_for[:, None]
        return own @ inverse, (guessed * surplus[:, None]) @ inverse

    def tuned(own: Floats, control: Floats) -> Floats:
        own, control = sums(own), sums(control)
        best = (own * control).sum(axis=0) / np.maximum((control**2).sum(axis=0), 1e-300)
        return best.clip(0, _MOST_POWER) if power is None else np.full(len(best), power)

    alone = labelled.curvature(start, family, stands_for)
    shared = min(float(tuned(*influences(start, alone)).mean()), 1) if power is None else power
    stacked = [
        *(-shared * surplus * f for f in predicted.chances),
        *(stands_for * f for f in labelled.chances),
    ]
    matrix, outcome = (
        np.vstack([*predicted.matrices, *labelled.matrices]),
        np.hstack([*predicted.outcomes, *labelled.outcomes]),
    )
    solution = solve(matrix, outcome, family, np.hstack(stacked))
    if solution is None:
        return None
    alone = labelled.curvature(solution, family, stands_for)
    own, control = influences(
        solution, alone - shared * predicted.curvature(solution, family, surplus)
    )
    powers = tuned(own, control)
    terms = own - powers * control
    terms -= survey[:, None] * (terms.sum(axis=0) / survey.sum())
    # Fitted residuals are too small by their leverage, as in HC3.
    inverse = np.linalg.pinv(alone, hermitian=True)
    leverage = stands_for * sum(
        f * mean_and_variance(x @ solution, family)[1] * np.einsum("ij,ij->i", x @ inverse, x)
        for x, f in zip(labelled.matrices, labelled.chances, strict=True)
    )
    terms[rows] /= (1 - np.minimum(leverage, 0.9))[:, None]
    squares = sums(terms) ** 2
    variances = (
        squares.sum(axis=0)
        * len(squares)
        / max(len(squares) - len(solution) * (clusters is not None), 1)
    )
    # Satterthwaite's degrees of freedom: a few wrong predictions can make most of a variance.
    freedom = 3 * squares.sum(axis=0) ** 2 / np.maximum((squares**2).sum(axis=0), 1e-300)
    units = (
        len(rows) - len(solution) if clusters is None else len(np.unique(clusters.of_row[rows])) - 1
    )
    # One Newton step takes each coefficient from the shared λ to its own.
    estimates = solution - (powers - shared) * control.sum(axis=0)
    labelling = (terms[rows] ** 2).T @ (survey[rows] / stands_for < 1).astype(float)
    labelling *= 1 - len(rows) / len(survey)
    found = Coefficients(estimates, variances, freedom.clip(1, max(units, 1)))
    return CorrectedFit(found, powers, np.minimum(labelling, variances))
