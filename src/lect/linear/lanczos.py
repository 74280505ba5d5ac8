"""Least-squares ridge at every penalty, from one Lanczos basis for each set of row weights.

A penalty only shifts the dual system (K + penalty) a = y, which leaves its Krylov space as it is
(multi-shift conjugate gradients; Frommer and Maass 1999). Eight folds share each pass over the
features.
"""

from threading import Lock

import numpy as np

from lect.core.arrays import Floats, Ints, Keys, Singles, UInts32
from lect.core.messages import note
from lect.linear.solver import NOT_CONVERGED, FeatureColumns, Solution
from lect.runtime.kernels import kernel
from lect.runtime.parallel import check_wanted, spans
from lect.runtime.simd import load, store, zeros

_LANES = 8
_MOST_STEPS = 1000


def ridge_solvers(
    design: FeatureColumns, targets: Floats, folds: list[tuple[Floats, Ints]], tolerance: float
) -> list["RidgeSolver"]:
    """A solver for each pair of row weights and held-out rows."""
    solvers = []
    for start, stop in spans(len(folds), _LANES):
        group = _Group(design)
        group.solvers = [RidgeSolver(group, targets, *f, tolerance) for f in folds[start:stop]]
        solvers += group.solvers
    return solvers


class _Group:
    """Solvers whose bases grow together."""

    def __init__(self, design: FeatureColumns) -> None:
        self.design, self.steps, self._lock = design, 0, Lock()
        self.solvers: list[RidgeSolver] = []

    def reach(self, steps: int) -> None:
        with self._lock:
            while self.steps < steps:
                check_wanted()
                vectors, products = np.zeros((2, len(self.solvers[0].roots), _LANES))
                for lane, solver in enumerate(self.solvers):
                    vectors[:, lane] = solver.roots * solver.current
                _gram_products(*self.design.columns, vectors, products)
                for lane, solver in enumerate(self.solvers):
                    solver.extend(products[:, lane].copy())
                self.steps += 1


class RidgeSolver:
    """Minimises half the weighted mean squared error plus the ridge penalty.

    One that holds rows out gives their scores, and one that holds none gives coefficients.
    """

    steepest = 0.0

    def __init__(
        self, group: _Group, targets: Floats, weights: Floats, held_out: Ints, tolerance: float
    ) -> None:
        self._group, self._held_out, self._tolerance = group, held_out, tolerance
        self._weights = weights / weights.sum()
        self.roots, self._mean = np.sqrt(self._weights), _dot(self._weights, targets)
        self.current = np.zeros(len(targets))
        self._diagonal: list[float] = []
        self._norms: list[float] = []
        self._kept: list[Floats] = []
        """For each step, its scores of the held-out rows, or else its basis vector."""
        self._shifts: list[float] = []
        self._amounts: list[float] = []
        self._advance(self.roots * (targets - self._mean))

    def extend(self, scores: Floats) -> None:
        """Take a Lanczos step, given the current vector's scores of all rows."""
        self._shifts.append(_dot(self._weights, scores))
        scores -= self._shifts[-1]
        self._kept.append(scores[self._held_out] if len(self._held_out) else self.current)
        following = self.roots * scores - self._norms[-1] * self._previous
        self._diagonal.append(_dot(following, self.current))
        self._advance(following - self._diagonal[-1] * self.current)

    def _advance(self, vector: Floats) -> None:
        vector -= _dot(vector, self.roots) * self.roots  # or rounding brings the intercept back
        self._norms.append(_dot(vector, vector) ** 0.5)
        self._previous, self.current = self.current, vector / (self._norms[-1] or 1.0)

    def solve(self, strength: float) -> None:
        """Use steps until the duality gap is under the tolerance's share of the objective."""
        pivots: list[float] = []
        residuals, objective = [self._norms[0]], 0.0
        while residuals[-1] ** 2 > self._tolerance * objective:
            if (step := len(pivots)) == _MOST_STEPS:
                note(NOT_CONVERGED)
                break
            self._group.reach(step + 1)
            above = self._norms[step] ** 2 / pivots[-1] if step else 0.0
            pivots.append(self._diagonal[step] + strength - above)
            objective += strength * residuals[-1] ** 2 / pivots[-1]
            residuals.append(-self._norms[step + 1] * residuals[-1] / pivots[-1])
        amounts = [0.0]
        for step in reversed(range(len(pivots))):
            amounts.append((residuals[step] - self._norms[step + 1] * amounts[-1]) / pivots[step])
        self._amounts = amounts[:0:-1]

    def _combined(self, size: int) -> Floats:
        total = np.zeros(size)
        for amount, vector in zip(self._amounts, self._kept, strict=False):
            total += amount * vector
        return total

    def held_out_scores(self) -> Floats:
        return self._mean + self._combined(len(self._held_out))[None]

    def solution(self) -> list[Solution]:
        design = self._group.design
        duals = self.roots * self._combined(len(self.roots))
        shift = sum(a * s for a, s in zip(self._amounts, self._shifts, strict=False))
        return [Solution(design.every_column, design.transposed @ duals, self._mean - shift)]


def _dot(first: Floats, second: Floats) -> float:
    return float(np.einsum("i,i", first, second))  # BLAS would round by its number of threads


@kernel
def _gram_products(
    bounds: Keys, rows: UInts32, values: Singles, vectors: Floats, products: Floats
) -> None:
    """Add X Xᵀ times each column of `vectors` to `products`."""
    for column in range(len(bounds) - 1):
        total = zeros(vectors, _LANES)
        for at in range(bounds[column], bounds[column + 1]):
            total += values[at] * load(vectors, _LANES * rows[at], _LANES, _LANES)
        for at in range(bounds[column], bounds[column + 1]):
            place = _LANES * rows[at]
            store(
                products, place, _LANES, load(products, place, _LANES, _LANES) + values[at] * total
            )
