"""One penalised model, carried from each penalty to the next by proximal Newton steps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Floats, Ints, UInts32
from lect.core.errors import LectError
from lect.core.messages import note
from lect.linear.descent import SparseColumns, combine, descend, penalty, slopes
from lect.linear.rows import linearise, losses_against, moved, odds_of, pulls, row_losses
from lect.runtime.kernels import kernel
from lect.runtime.parallel import check_wanted

_MOST_STEPS = 500
_MOVING = ("coefficients", "scores", "intercept")
NOT_CONVERGED = "The smallest penalties did not quite converge. Their coefficients are approximate."


class Solution(NamedTuple):
    """One output's model, with its columns in the design's order."""

    members: UInts32
    coefficients: NDArray[np.floating]
    intercept: float


@dataclass(frozen=True)
class FeatureColumns:
    """The features, with the heaviest column first, shared by the solvers of all folds."""

    columns: SparseColumns
    order: Ints
    """Each column's place in the matrix that was given."""
    masses: Floats
    """The sum of each column's sizes."""
    height: int

    @classmethod
    def of(cls, matrix: Any) -> "FeatureColumns":
        from scipy.sparse import csc_matrix

        by_column = csc_matrix(matrix, dtype=np.float32)
        if not np.isfinite(by_column.data).all():
            raise LectError("The features hold a missing or infinite value. Fill or remove it.")
        masses = np.asarray(abs(by_column).sum(axis=0, dtype=np.float64)).ravel()
        order = np.argsort(-masses, kind="stable")
        by_column = by_column[:, order]
        by_column.sum_duplicates()
        bounds, rows = by_column.indptr.astype(np.uint64), by_column.indices.astype(np.uint32)
        return cls(
            SparseColumns(bounds, rows, by_column.data), order, masses[order], matrix.shape[0]
        )

    @cached_property
    def every_column(self) -> UInts32:
        return np.arange(len(self.order), dtype=np.uint32)

    @cached_property
    def transposed(self) -> Any:
        from scipy.sparse import csr_matrix

        bounds, rows, values = self.columns
        return csr_matrix((values, rows, bounds), (len(self.order), self.height), np.float64)


@dataclass
class LinearScore:
    """One linear score: the only one, or one class's."""

    intercept: float
    scores: Floats
    members: UInts32
    """The columns that are being worked on. All others have no coefficient."""
    coefficients: Floats
    earlier: Floats
    """The members' coefficients at the penalty before."""
    earlier_intercept: float
    slopes: Floats


class Solver:
    """Minimises the weighted mean loss plus the elastic-net penalty.

    Rows of weight 0 play no part, but their scores are kept up: they are the held-out rows.

    Args:
        targets: A row per output: numbers, or for each class 1 where it is the label.
    """

    def __init__(
        self,
        design: FeatureColumns,
        targets: Floats,
        weights: Floats,
        held_out: Ints,
        logistic: bool,
        l1_ratio: float,
        tolerance: float,
    ) -> None:
        self.design, self.targets, self.weights = design, targets, weights / weights.sum()
        self.logistic, self.l1_ratio, self.tolerance = logistic, l1_ratio, tolerance
        self._held_out = held_out
        starts = (targets * self.weights).sum(axis=1)
        if logistic:
            shares = starts.clip(1e-9, 1 - 1e-9)
            starts = np.log(shares / (1 - shares) if len(shares) == 1 else shares)
        members = np.zeros(0, np.uint32) if l1_ratio else design.every_column
        self.outputs = []
        for start in starts.tolist():
            scores, zeros = np.full(len(weights), start), np.zeros(len(members))
            self.outputs.append(LinearScore(start, scores, members, zeros, zeros, start, zeros[:0]))
        self._penalties: list[float] = []
        self._last_start, self._ones = np.inf, np.ones(len(weights))
        self._measure_slopes(0.0 if l1_ratio else np.inf)
        self.steepest = max(float(output.slopes.max(initial=0)) for output in self.outputs)
        """The smallest lasso penalty that keeps no feature."""

    def scores(self) -> Floats:
        """Outputs by rows."""
        return np.array([output.scores for output in self.outputs])

    def held_out_scores(self) -> Floats:
        return np.array([output.scores[self._held_out] for output in self.outputs])

    def solution(self) -> list[Solution]:
        return [Solution(o.members, o.coefficients, o.intercept) for o in self.outputs]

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
            check_wanted()
            if self._sweep(l1, l2, enough):
                if not l1:
                    return
                self._measure_slopes(0.7 * l1)
                if not self._admit(l1, keep_idle=True):
                    return
        note(NOT_CONVERGED)

    def _admit(self, threshold: float, keep_idle: bool) -> bool:
        """Work on the columns whose slope passes the threshold. Says whether any are new."""
        grown = False
        for output in self.outputs:
            before = (output.members, output.coefficients, output.earlier)
            after = _regroup(*before, output.slopes, threshold, keep_idle)
            grown |= len(after[0]) > len(before[0])
            output.members, output.coefficients, output.earlier = after
        return grown

    def _predict(self, strength: float, l1: float, l2: float) -> float:
        """Start from where the last two solutions point, if that is sound. Gives the objective."""
        reach = 0.0
        if len(self._penalties) > 1:
            before, last = self._penalties[-2:]
            reach = min(math.log(last / strength) / math.log(before / last), 2.0)
        guesses, intercepts = [], []
        scores = np.empty((len(self.outputs), len(self.weights)))
        for output, row in zip(self.outputs, scores, strict=True):
            guesses.append(_extrapolated(output.coefficients, output.earlier, reach, l1 > 0))
            intercepts.append(
                output.intercept + reach * (output.intercept - output.earlier_intercept)
            )
            combine(*self.design.columns, output.members, guesses[-1], intercepts[-1], row)
            output.earlier, output.earlier_intercept = output.coefficients, output.intercept
        # The objective only falls along the path, so the last start is a ceiling.
        start = self._objective(scores, guesses, l1, l2)
        if start < self._last_start:
            for position, output in enumerate(self.outputs):
                output.coefficients, output.intercept = guesses[position], intercepts[position]
                output.scores = scores[position]
        else:
            start = self._objective(self.scores(), [o.coefficients for o in self.outputs], l1, l2)
        self._last_start = start
        return start

    def _objective(self, scores: Floats, coefficients: list[Floats], l1: float, l2: float) -> float:
        loss = float(
            np.einsum("i,i", self.weights, row_losses(scores, self.targets, self.logistic))
        )
        return loss + sum(penalty(point, l1, l2) for point in coefficients)

    def _against(self) -> Iterator[tuple[LinearScore, Floats, Floats, Floats]]:
        """Each output with its targets, its odds, and its rivals' odds as they then stand.

        With the other classes fixed, each class is a logistic regression against their odds.
        """
        if len(self.outputs) == 1:
            yield self.outputs[0], self.targets[0], odds_of(self.outputs[0].scores), self._ones
            return
        odds = odds_of(self.scores())
        later, earlier = np.zeros_like(odds), np.zeros(len(self.weights))
        for position in range(len(odds) - 1, 0, -1):
            np.add(later[position], odds[position], out=later[position - 1])
        for output, target, own, rest in zip(self.outputs, self.targets, odds, later, strict=True):
            scores = output.scores
            yield output, target, own, earlier + rest
            earlier += own if output.scores is scores else odds_of(output.scores)

    def _measure_slopes(self, floor: float) -> None:
        if self.logistic:
            found = (pulls(o, rivals, t, self.weights) for _, t, o, rivals in self._against())
        else:
            found = (self.weights * (self.targets[0] - output.scores) for output in self.outputs)
        for output, pull in zip(self.outputs, found, strict=True):
            output.slopes = slopes(*self.design.columns, self.design.masses, floor, pull)

    def _sweep(self, l1: float, l2: float, enough: float) -> bool:
        """A Newton step for each output in turn. Says whether none had anything to gain."""
        settings = (l1, l2, enough / len(self.outputs))
        if not self.logistic:
            wanted = self.targets[0] - self.outputs[0].scores
            return self._step(self.outputs[0], np.array([self.weights, wanted, wanted]), *settings)[
                0
            ]
        settled = True
        for output, target, odds, rivals in self._against():
            before = replace(output)
            done, far = self._step(output, linearise(odds, rivals, target, self.weights), *settings)
            if far:
                self._retreat(output, before, target, rivals, l1, l2)
            settled &= done
        if not l1 and len(self.outputs) > 1:
            self._centre()
        return settled

    def _step(
        self, output: LinearScore, squares: Floats, l1: float, l2: float, enough: float
    ) -> tuple[bool, int]:
        """Solve a least-squares problem. Says if it was solved before, and how many went far."""
        weights, wanted, residuals = squares
        output.coefficients = output.coefficients.copy()
        shift, settled = descend(
            self.design.columns,
            output.members,
            output.coefficients,
            weights,
            residuals,
            l1,
            l2,
            enough,
        )
        output.intercept += shift
        output.scores, far = moved(output.scores, wanted, residuals, shift)
        return settled, far

    def _retreat(
        self,
        output: LinearScore,
        before: LinearScore,
        target: Floats,
        rivals: Floats,
        l1: float,
        l2: float,
    ) -> None:
        """Halve a long step until the objective has fallen."""

        def objective(point: LinearScore) -> float:
            losses = losses_against(point.scores, rivals, target)
            return float((self.weights * losses).sum()) + penalty(point.coefficients, l1, l2)

        ceiling = objective(before)
        for _ in range(30):
            if objective(output) <= ceiling:
                return
            for name in _MOVING:
                setattr(output, name, (getattr(output, name) + getattr(before, name)) / 2)

    def _centre(self) -> None:
        """A shift of all classes leaves the loss as it is, and ridge's penalty is least at 0."""
        for name in _MOVING:
            mean = sum(getattr(output, name) for output in self.outputs) / len(self.outputs)
            for output in self.outputs:
                setattr(output, name, getattr(output, name) - mean)


@kernel
def _extrapolated(now: Floats, earlier: Floats, reach: float, stop_at_zero: bool) -> Floats:
    guess = np.empty(len(now))
    for member in range(len(now)):
        value = now[member] + reach * (now[member] - earlier[member])
        guess[member] = 0.0 if stop_at_zero and value * now[member] <= 0 else value
    return guess


@kernel
def _regroup(
    members: UInts32,
    coefficients: Floats,
    earlier: Floats,
    sizes: Floats,
    threshold: float,
    keep_idle: bool,
) -> tuple[UInts32, Floats, Floats]:
    """The members that stay, merged in order with the columns whose slope passes the threshold."""
    width = max(len(sizes), int(members[-1]) + 1 if len(members) else 0)
    merged, now, before = np.empty(width, np.uint32), np.empty(width), np.empty(width)
    count = member = 0
    for column in range(width):
        steep = column < len(sizes) and sizes[column] > threshold
        if member < len(members) and members[member] == column:
            if steep or keep_idle or coefficients[member] != 0:
                merged[count], now[count], before[count] = (
                    column,
                    coefficients[member],
                    earlier[member],
                )
                count += 1
            member += 1
        elif steep:
            merged[count], now[count], before[count] = column, 0.0, 0.0
            count += 1
    return merged[:count].copy(), now[:count].copy(), before[:count].copy()
