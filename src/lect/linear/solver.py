"""One penalised model, carried from each penalty to the next by proximal Newton steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.errors import LectError
from lect.linear.descent import (
    Columns,
    Floats,
    Members,
    add_columns,
    correlations,
    descend,
    penalty,
)
from lect.messages import note

_LEAST_CURVATURE = 1e-7
_LARGEST_SCORE = 200.0
_MOST_STEPS = 500


@dataclass(frozen=True)
class Design:
    """The features, with the heaviest column first, shared by the solvers of all folds."""

    columns: Columns
    order: NDArray[np.int64]
    """Each column's place in the matrix that was given."""
    masses: Floats
    """Minus the sum of each column's sizes, so ascending."""

    @classmethod
    def of(cls, matrix: Any) -> "Design":
        from scipy.sparse import csc_matrix

        by_column = csc_matrix(matrix, dtype=np.float32)
        if not np.isfinite(by_column.data).all():
            raise LectError("The features hold a gap or an infinite value. Fill or remove it.")
        masses = -np.asarray(abs(by_column).sum(axis=0, dtype=np.float64)).ravel()
        order = np.argsort(masses, kind="stable")
        by_column = by_column[:, order]
        by_column.sum_duplicates()
        bounds, rows = by_column.indptr.astype(np.uint64), by_column.indices.astype(np.uint32)
        return cls(Columns(bounds, rows, by_column.data), order, masses[order])

    def slopes(self, pull: Floats, floor: float) -> Floats:
        """The gradient's sizes, up to the last column that is heavy enough to pass `floor`."""
        count = np.searchsorted(self.masses, -floor / max(np.abs(pull).max(), 1e-300))
        return correlations(*self.columns, int(count), pull)


@dataclass
class Output:
    """One linear score: the only one, or one class's."""

    intercept: float
    scores: Floats
    members: Members
    """The columns that are being worked on. All others have no coefficient."""
    coefficients: Floats
    earlier: Floats
    """The members' coefficients at the penalty before."""
    earlier_intercept: float
    slopes: Floats

    def regroup(self, members: Members) -> None:
        """Work on these columns, which include all that have a coefficient."""
        kept = np.flatnonzero(self.coefficients)
        places = np.searchsorted(members, self.members[kept])
        coefficients, earlier = np.zeros((2, len(members)))
        coefficients[places], earlier[places] = self.coefficients[kept], self.earlier[kept]
        self.members, self.coefficients, self.earlier = members, coefficients, earlier


class Solver:
    """Minimises the weighted mean loss plus the elastic-net penalty.

    Rows of weight 0 play no part, but their scores are kept up: they are the held-out rows.

    Args:
        targets: A row per output: numbers, or for each class 1 where it is the label.
    """

    def __init__(
        self,
        design: Design,
        targets: Floats,
        weights: Floats,
        logistic: bool,
        l1_ratio: float,
        tolerance: float,
    ) -> None:
        self.design, self.targets, self.weights = design, targets, weights / weights.sum()
        self.logistic, self.l1_ratio, self.tolerance = logistic, l1_ratio, tolerance
        starts = (targets * self.weights).sum(axis=1)
        if logistic:
            shares = starts.clip(1e-9, 1 - 1e-9)
            starts = np.log(shares / (1 - shares) if len(shares) == 1 else shares)
        members = np.arange(0 if l1_ratio else len(design.order), dtype=np.uint32)
        self.outputs = []
        for start in starts.tolist():
            scores, zeros = np.full(len(weights), start), np.zeros(len(members))
            self.outputs.append(Output(start, scores, members, zeros, zeros, start, zeros[:0]))
        self._penalties: list[float] = []
        self._measure_slopes(0.0 if l1_ratio else np.inf)
        self.steepest = max(float(output.slopes.max(initial=0)) for output in self.outputs)
        """The smallest lasso penalty that keeps no feature."""

    def scores(self) -> Floats:
        """Outputs by rows."""
        return np.array([output.scores for output in self.outputs])

    def solve(self, strength: float) -> None:
        """Move to the solution at this penalty, which is smaller than the last."""
        l1, l2 = strength * self.l1_ratio, strength * (1 - self.l1_ratio)
        if l1:
            # The strong rule: a slope seldom changes faster than the penalty does.
            last = self._penalties[-1] * self.l1_ratio if self._penalties else self.steepest
            self._admit(max(2 * l1 - last, 0.7 * l1), keep_idle=False)
        enough = self.tolerance * self._predict(strength, l1, l2) + 1e-300
        self._penalties.append(strength)
        for _ in range(_MOST_STEPS):
            if self._sweep(l1, l2, enough):
                if not l1:
                    return
                self._measure_slopes(0.7 * l1)
                if not self._admit(l1, keep_idle=True):
                    return
        note("The smallest penalties did not quite converge. Their coefficients are approximate.")

    def _admit(self, threshold: float, keep_idle: bool) -> bool:
        """Work on the columns whose slope passes the threshold. Says whether any are new."""
        grown = False
        for output in self.outputs:
            staying = output.members if keep_idle else output.members[output.coefficients != 0]
            wanted = np.zeros(max(len(output.slopes), int(staying.max(initial=0)) + 1), bool)
            np.greater(output.slopes, threshold, out=wanted[: len(output.slopes)])
            wanted[staying] = True
            members = np.flatnonzero(wanted).astype(np.uint32)
            if len(members) > len(staying) or not keep_idle:
                output.regroup(members)
                grown = True
        return grown

    def _predict(self, strength: float, l1: float, l2: float) -> float:
        """Start from where the last two solutions point, if that is better. Gives the objective."""
        reach = 0.0
        if len(self._penalties) > 1 and self._penalties[-2] > self._penalties[-1]:
            before, last = self._penalties[-2:]
            reach = min(float(np.log(last / strength) / np.log(before / last)), 2.0)
        guesses = []
        for output in self.outputs:
            now = output.coefficients
            guess = now + reach * (now - output.earlier)
            if l1:
                guess[guess * now <= 0] = 0
            intercept = output.intercept + reach * (output.intercept - output.earlier_intercept)
            scores = np.full(len(self.weights), intercept)
            add_columns(*self.design.columns, output.members, guess, scores)
            guesses.append((guess, intercept, scores))
            output.earlier, output.earlier_intercept = now, output.intercept
        stay = self._objective(self.scores(), [o.coefficients for o in self.outputs], l1, l2)
        move = self._objective(np.array([g[2] for g in guesses]), [g[0] for g in guesses], l1, l2)
        if move < stay:
            for output, guessed in zip(self.outputs, guesses, strict=True):
                output.coefficients, output.intercept, output.scores = guessed
        return min(stay, move)

    def _objective(self, scores: Floats, coefficients: list[Floats], l1: float, l2: float) -> float:
        loss = float((self.weights * row_losses(scores, self.targets, self.logistic)).sum())
        return loss + sum(penalty(point, l1, l2) for point in coefficients)

    def _measure_slopes(self, floor: float) -> None:
        fitted = self.scores()
        if self.logistic:
            odds = _odds(fitted)
            fitted = odds / (odds.sum(axis=0) + (len(odds) == 1))
        for output, pull in zip(self.outputs, self.weights * (self.targets - fitted), strict=True):
            output.slopes = self.design.slopes(pull, floor)

    def _sweep(self, l1: float, l2: float, enough: float) -> bool:
        """A Newton step for each output in turn. Says whether none had anything to gain."""
        if not self.logistic:
            return self._step(self.outputs[0], self.targets[0], None, l1, l2, enough)
        if len(self.outputs) == 1:
            return self._step(self.outputs[0], self.targets[0], 1.0, l1, l2, enough)
        # With the other classes fixed, each class is a logistic regression against their odds.
        odds = _odds(self.scores())
        later = np.cumsum(odds[::-1], axis=0)[::-1]
        earlier, settled = np.zeros(len(self.weights)), True
        for position, (output, target) in enumerate(zip(self.outputs, self.targets, strict=True)):
            rivals = earlier + later[position + 1] if position + 1 < len(odds) else earlier
            settled &= self._step(output, target, rivals, l1, l2, enough / len(odds))
            earlier = earlier + _odds(output.scores)
        if not l1:
            self._centre()
        return settled

    def _centre(self) -> None:
        """A shift of all classes leaves the loss as it is, and ridge's penalty is least at 0."""
        for name in ("coefficients", "scores", "intercept"):
            mean = sum(getattr(output, name) for output in self.outputs) / len(self.outputs)
            for output in self.outputs:
                setattr(output, name, getattr(output, name) - mean)

    def _step(
        self,
        output: Output,
        target: Floats,
        rivals: Floats | float | None,
        l1: float,
        l2: float,
        enough: float,
    ) -> bool:
        if rivals is None:
            weights, wanted = self.weights, target - output.scores
        else:
            odds = _odds(output.scores)
            fitted = odds / (odds + rivals)
            curvature = np.maximum(fitted * (1 - fitted), _LEAST_CURVATURE)
            weights, wanted = self.weights * curvature, (target - fitted) / curvature
        residuals, coefficients = wanted.copy(), output.coefficients.copy()
        shift, settled = descend(
            self.design.columns, output.members, coefficients, weights, residuals, l1, l2, enough
        )
        moves = wanted - residuals + shift

        def objective(scores: Floats, point: Floats, rivals: Floats | float) -> float:
            losses = np.log(_odds(scores) + rivals) - target * scores
            return float((self.weights * losses).sum()) + penalty(point, l1, l2)

        # The curvature changes too little over a short step for the step to overshoot.
        if rivals is not None and np.abs(moves).max() > 0.5:
            before = objective(output.scores, output.coefficients, rivals)
            for _ in range(30):
                if objective(output.scores + moves, coefficients, rivals) <= before:
                    break
                moves, shift = moves / 2, shift / 2
                coefficients = (coefficients + output.coefficients) / 2
        output.scores, output.intercept = output.scores + moves, output.intercept + shift
        output.coefficients = coefficients
        return settled


def _odds(scores: Floats) -> Floats:
    return np.asarray(np.exp(scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)))


def row_losses(scores: Floats, targets: Floats, logistic: bool) -> Floats:
    """Each row's negative log likelihood, or half its squared error, from outputs by rows."""
    if not logistic:
        return np.asarray(np.square(targets[0] - scores[0]) / 2)
    total = _odds(scores).sum(axis=0) + (len(scores) == 1)
    return np.asarray(np.log(total) - (targets * scores).sum(axis=0))
