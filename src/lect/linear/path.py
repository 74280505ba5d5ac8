"""Ridge, lasso and elastic-net paths, and choosing their penalty by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Floats, Integers, Ints
from lect.core.errors import LectError, check_choice
from lect.core.messages import progress
from lect.linear.lanczos import RidgeSolver, ridge_solvers
from lect.linear.rows import row_losses
from lect.linear.solver import FeatureColumns, Solution, Solver
from lect.runtime.parallel import map_threads, spans

FAMILIES = ("logistic", "least-squares")
L1_RATIOS = {"ridge": 0.0, "lasso": 1.0, "elastic-net": 0.5}
RULES = ("minimum", "one-se")
TOLERANCE = 1e-6
_BLOCK_PENALTIES = 5
_LARGEST_DEVIANCE = -2 * np.log(1e-5)
_NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Path:
    """The solutions at falling penalties.

    Numbers and two classes have one output, the latter the log odds of class 1. More classes
    have an output each, which the softmax turns into probabilities.
    """

    penalties: Floats
    intercepts: Floats
    """Penalties by outputs."""
    kept: Ints
    """At each penalty, how many features have a coefficient."""
    _solutions: list[list[Solution]]
    _order: Ints

    def coefficients(self, position: int) -> Floats:
        """Outputs by features, at `penalties[position]`."""
        dense = np.zeros((self.intercepts.shape[1], len(self._order)))
        for row, (members, values, _) in zip(dense, self._solutions[position], strict=True):
            row[self._order[members]] = values
        return dense

    def traces(self, position: int, most: int = 40) -> tuple[Ints, Ints, Floats]:
        """The largest coefficients at one penalty: their outputs, their features, and their
        values along the path, as penalties by coefficients."""
        chosen = np.abs(self.coefficients(position))
        largest = np.argsort(-chosen, axis=None, kind="stable")[
            : min(most, np.count_nonzero(chosen))
        ]
        outputs, features = np.unravel_index(largest, chosen.shape)
        values = [self.coefficients(at)[outputs, features] for at in range(len(self.penalties))]
        return outputs, features, np.array(values)


@dataclass(frozen=True)
class CrossValidatedPath:
    """A path on all rows, with the held-out error at each of its penalties."""

    path: Path
    errors: Floats
    """The mean deviance, or the mean squared error."""
    standard_errors: Floats
    minimum: int
    """The position of the least error."""
    one_se: int
    """The position of the largest penalty whose error is within a standard error of the least."""
    chosen: int
    scores: Floats
    """Rows by outputs: held-out linear scores at the chosen penalty. NaN if never held out."""
    nested_scores: Floats
    """The same, with each fold at the penalty that the other folds' errors choose."""

    @property
    def penalties(self) -> Floats:
        return self.path.penalties

    @property
    def coefficients(self) -> Floats:
        """Outputs by features, at the chosen penalty."""
        return self.path.coefficients(self.chosen)

    @property
    def intercepts(self) -> Floats:
        return np.asarray(self.path.intercepts[self.chosen])


def fit_path(
    matrix: Any,
    targets: NDArray[Any],
    family: str = "logistic",
    l1_ratio: float = 1.0,
    *,
    weights: NDArray[Any] | None = None,
    penalties: Any = None,
    tolerance: float = TOLERANCE,
) -> Path:
    """Minimise mean loss + penalty * (l1_ratio * |b|_1 + (1 - l1_ratio) * |b|^2 / 2).

    Args:
        matrix: Rows by features, sparse or dense. Features are used as they are, not standardised.
        targets: Class numbers from 0 for 'logistic', which is multinomial above two classes; or
            numbers for 'least-squares'.
        l1_ratio: 1 for the lasso, 0 for ridge; see `L1_RATIOS`.
        weights: A weight for each row.
        penalties: Falling and positive. By default they start where no feature is kept.
        tolerance: Stop when a pass gains less than this share of the objective.
    """
    problem = _Problem(matrix, targets, family, l1_ratio, weights, tolerance)
    [solver] = problem.solvers([(problem.weights, _NO_ROWS)])
    whole, grid = _Recorder(problem, solver), problem.grid(solver, penalties)
    with progress("Fitting the path", len(grid)) as advance:
        for start, stop in spans(len(grid), 1):
            whole.follow(grid[start:stop])
            advance()
    return whole.path(grid)


def cross_validate_path(
    matrix: Any,
    targets: NDArray[Any],
    folds: Integers,
    family: str = "logistic",
    l1_ratio: float = 1.0,
    *,
    rule: str = "minimum",
    forward: bool = False,
    weights: NDArray[Any] | None = None,
    penalties: Any = None,
    tolerance: float = TOLERANCE,
) -> CrossValidatedPath:
    """`fit_path` on all rows and without each fold.

    The default penalties end once the error is clearly past its minimum; given ones are all used.

    Args:
        folds: A fold for each row. Rows of a negative fold are never held out.
        rule: 'minimum' or 'one-se'.
        forward: Folds are periods: each but the first is predicted from the earlier ones.
    """
    check_choice("rule", rule, RULES)
    problem = _Problem(matrix, targets, family, l1_ratio, weights, tolerance)
    folds = np.asarray(folds)
    if folds.shape != problem.weights.shape:
        raise LectError(
            f"There are {len(problem.weights):,} rows, but {len(folds):,} fold numbers."
        )
    numbers = np.unique(folds[(folds >= 0) & (problem.weights > 0)])
    if len(numbers) < 2:
        raise LectError(f"Choosing a penalty needs at least 2 folds, not {len(numbers)}.")
    parts = [
        (
            problem.weights * (folds < fold if forward else folds != fold),
            np.flatnonzero(folds == fold),
        )
        for fold in numbers[forward:]
    ]
    first, *rest = problem.solvers([(problem.weights, _NO_ROWS), *parts])
    whole, grid = _Recorder(problem, first), problem.grid(first, penalties)
    held = [_Fold(problem, solver, rows) for solver, (_, rows) in zip(rest, parts, strict=True)]
    sizes = np.array([fold.weights.sum() for fold in held])
    workers: list[_Recorder | _Fold] = [whole, *held]
    with progress("Choosing the penalty", len(grid)) as advance:
        for start, stop in spans(len(grid), _BLOCK_PENALTIES if l1_ratio else 2):
            block = grid[start:stop]
            map_threads(lambda worker, block=block: worker.follow(block), workers)  # type: ignore[misc]
            advance(len(block))
            by_fold = np.array([fold.errors for fold in held])
            errors, standard_errors = _curve(by_fold, sizes)
            if penalties is None and _past_minimum(grid[:stop], errors, standard_errors):
                break
    choices = _choices(errors, standard_errors)
    scores, nested = np.full((2, len(folds), len(problem.targets)), np.nan)
    for position, fold in enumerate(held):
        others = np.arange(len(held)) != position if len(held) > 1 else slice(None)
        scores[fold.rows] = fold.scores[choices[rule]].T
        nested[fold.rows] = fold.scores[_choices(*_curve(by_fold[others], sizes[others]))[rule]].T
    return CrossValidatedPath(
        whole.path(grid[:stop]),
        errors,
        standard_errors,
        choices["minimum"],
        choices["one-se"],
        choices[rule],
        scores,
        nested,
    )


class _Problem:
    """The checked inputs, in the form that the solvers share."""

    def __init__(
        self,
        matrix: Any,
        targets: NDArray[Any],
        family: str,
        l1_ratio: float,
        weights: NDArray[Any] | None,
        tolerance: float,
    ) -> None:
        check_choice("family", family, FAMILIES)
        if not 0 <= l1_ratio <= 1:
            raise LectError(f"l1_ratio is from 0 (ridge) to 1 (lasso), not {l1_ratio}.")
        self.logistic, self.l1_ratio, self.tolerance = (
            family == "logistic",
            float(l1_ratio),
            tolerance,
        )
        values, rows = np.asarray(targets, np.float64), matrix.shape[0]
        self.weights = np.ones(rows) if weights is None else np.asarray(weights, np.float64)
        if not values.shape == self.weights.shape == (rows,):
            raise LectError(f"There are {rows:,} rows. Give one label, and one weight, for each.")
        if not np.isfinite([values, self.weights]).all() or (self.weights < 0).any():
            raise LectError("Labels and weights must be finite numbers, and weights 0 or more.")
        if len(np.unique(values[self.weights > 0])) < 2:
            raise LectError(
                "A regression needs at least 2 different labels. Add rows with another."
            )
        self.targets = values[None]
        if self.logistic:
            if (values % 1).any() or values.min() < 0:
                raise LectError("Classes must be numbered from 0. For numbers, use least-squares.")
            if values.max() > 1:
                self.targets = (values == np.arange(values.max() + 1)[:, None]).astype(np.float64)
        self.design = FeatureColumns.of(matrix)

    def solvers(self, parts: list[tuple[Floats, Ints]]) -> Sequence[Solver | RidgeSolver]:
        """A solver for each pair of row weights and held-out rows."""
        if not self.logistic and not self.l1_ratio:
            return ridge_solvers(self.design, self.targets[0], parts, self.tolerance)
        settings = (self.logistic, self.l1_ratio, self.tolerance)
        return [Solver(self.design, self.targets, w, rows, *settings) for w, rows in parts]

    def grid(self, whole: Solver | RidgeSolver, given: Any) -> Floats:
        if given is not None:
            grid = np.asarray(given, np.float64).reshape(-1)
            if not len(grid) or not (np.diff([np.inf, *grid, 0]) < 0).all():
                raise LectError("Penalties must be above 0 and fall from first to last.")
            return grid
        if self.l1_ratio:
            # The nudge keeps rounding from letting a feature in at the first penalty.
            top = (whole.steepest or 1.0) / self.l1_ratio * (1 + 1e-6)
            return top * np.logspace(0, -4 if self.l1_ratio == 1 else -5, 81)
        # Ridge starts at the loss's total curvature, and ends at a thousandth of one row's.
        rows = len(self.weights)
        curvature = float(np.square(self.design.columns.values).sum(dtype=np.float64)) / rows
        top = (curvature or 1.0) * (0.25 if self.logistic else 1.0)
        return np.asarray(top * 10 ** -np.arange(0, np.log10(1000 * rows), 1 / 3))


class _Recorder:
    """The model on all rows, which keeps its solutions."""

    def __init__(self, problem: _Problem, solver: Solver | RidgeSolver) -> None:
        self.solver, self.order = solver, problem.design.order
        self.solutions: list[list[Solution]] = []
        self.kept: list[int] = []

    def follow(self, penalties: Floats) -> None:
        for penalty in penalties.tolist():
            self.solver.solve(penalty)
            outputs, used = self.solver.solution(), np.zeros(len(self.order), bool)
            for output in outputs:
                used[output.members[output.coefficients != 0]] = True
            self.solutions.append(
                [o._replace(coefficients=o.coefficients.astype(np.float32)) for o in outputs]
            )
            self.kept.append(int(np.count_nonzero(used)))

    def path(self, penalties: Floats) -> Path:
        intercepts = np.array([[o.intercept for o in outputs] for outputs in self.solutions])
        return Path(penalties, intercepts, np.array(self.kept), self.solutions, self.order)


class _Fold:
    """The model without some rows, which keeps their scores and errors."""

    def __init__(self, problem: _Problem, solver: Solver | RidgeSolver, rows: Ints) -> None:
        self.solver, self.rows, self.logistic = solver, rows, problem.logistic
        self.weights, self.targets = problem.weights[rows], problem.targets[:, rows]
        self.scores: list[NDArray[np.floating]] = []
        self.errors: list[float] = []

    def follow(self, penalties: Floats) -> None:
        for penalty in penalties.tolist():
            self.solver.solve(penalty)
            scores = self.solver.held_out_scores()
            errors = 2 * row_losses(scores, self.targets, self.logistic)
            if self.logistic:
                # One row of a class that the other folds lack would otherwise swamp the curve.
                errors = errors.clip(max=_LARGEST_DEVIANCE)
            self.scores.append(scores.astype(np.float32 if self.logistic else np.float64))
            self.errors.append(float((errors * self.weights).sum() / self.weights.sum()))


def _curve(by_fold: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The mean error at each penalty, and its standard error from the spread between folds."""
    mean = np.average(by_fold, axis=0, weights=sizes)
    spread = np.average(np.square(by_fold - mean), axis=0, weights=sizes)
    return mean, np.sqrt(spread / max(len(sizes) - 1, 1))


def _choices(errors: Floats, standard_errors: Floats) -> dict[str, int]:
    least = int(errors.argmin())
    near = errors <= errors[least] + standard_errors[least]
    return {"minimum": least, "one-se": int(near.argmax())}


def _past_minimum(penalties: Floats, errors: Floats, standard_errors: Floats) -> bool:
    least = errors.argmin()
    risen = errors[-1] > max(errors[least] + standard_errors[least], 1.02 * errors[least])
    return bool(risen and penalties[-1] < penalties[least] / 2.5)
