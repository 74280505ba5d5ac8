"""Sixteen L2-penalised linear classifiers in one pass over the rows.

The cost of sparse coordinate descent is fetching each feature's weight from memory. Sixteen
weights fill one cache line, so folds, classes and penalties are solved side by side for about
the price of one. Each lane has its own training rows and its own scaling of the features, and
so its own vocabulary and IDF. The method is dual coordinate descent (Hsieh et al. 2008; for
the logistic loss, Yu, Huang and Lin 2011), with a penalised intercept as in LIBLINEAR.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from lect.core.arrays import Bools, Floats, Ints, Ints32, Singles
from lect.runtime.kernels import kernel
from lect.runtime.parallel import check_wanted
from lect.runtime.simd import LANES, aligned_zeros, line, set_line, zeros
from lect.text.ngrams import Counts

Sparse = tuple[Ints, Ints, Ints32, Singles]


def new_table(features: int) -> Singles:
    """Shape (features, 2, lanes): each feature's weights, then its squared scales."""
    return aligned_zeros(features, 2)


def lane_counts(rows: Counts, marks: Singles) -> Singles:
    """For each feature, the sum of `marks`, of shape (rows, 2, lanes), over the rows with it."""
    table = new_table(rows.width)
    _tally(rows.bounds, rows.columns, marks, table)
    return table


def lane_squares(rows: Counts, table: Singles) -> Singles:
    """Shape (rows, 2, lanes): Σ value² · squared scale, over words and over characters."""
    return _lane_sums(rows, table, 1)


def lane_scores(rows: Counts, table: Singles, row_scales: Singles) -> Singles:
    """Shape (rows, lanes): Σ row scale · value · weight, without an intercept."""
    sums = _lane_sums(rows, table, 0) * row_scales
    return np.asarray(sums[:, 0] + sums[:, 1])


def solve_path(
    rows: Counts,
    table: Singles,
    row_scales: Singles,
    signs: Singles,
    costs: Sequence[float],
    logistic: bool,
    seed: int,
    tolerance: float = 0.05,
    most_passes: int = 5,
) -> Iterator[Singles]:
    """Minimise ½‖w‖² + cost · Σ loss in each lane, with the squared hinge or logistic loss.

    For each of the rising `costs`, it leaves the weights in `table` and yields the intercepts.

    Args:
        rows: Unscaled feature values.
        table: From `new_table`, with the squared scales filled in.
        row_scales: Shape (rows, 2, lanes): factors for a row's words and characters.
        signs: Shape (rows, lanes): a row's weight, signed by its class; 0 leaves it out.
        tolerance: A lane stops once the root mean square of its dual gradient is below this.
        most_passes: For each cost. With warm starts, more changed no held-out score.
    """
    sparse = (rows.bounds, rows.splits, rows.columns, rows.values)
    squares = lane_squares(rows, table) * row_scales**2
    curvatures = squares[:, 0] + squares[:, 1] + 1
    state = (np.zeros_like(curvatures), np.zeros(LANES, np.float32), table)
    trained, used = np.count_nonzero(signs, axis=0), np.flatnonzero(signs.any(axis=1))
    for step, cost in enumerate(costs):
        running, priced = trained > 0, signs * np.float32(cost)
        random = np.random.default_rng([seed, step])
        for _ in range(most_passes):
            check_wanted()
            order = random.permutation(used)
            gradients = _descend(
                sparse, order, row_scales, priced, curvatures, running, logistic, state
            )
            running &= gradients > tolerance**2 * trained
            if not running.any():
                break
        yield state[1].copy()


def _lane_sums(rows: Counts, table: Singles, part: int) -> Singles:
    sums = aligned_zeros(len(rows), 2)
    _sums((rows.bounds, rows.splits, rows.columns, rows.values), table, part, sums)
    return sums


@kernel
def _tally(bounds: Ints, columns: Ints32, marks: Singles, table: Singles) -> None:
    for row in range(len(marks)):
        first, second = line(marks, 2 * row), line(marks, 2 * row + 1)
        for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            at = 2 * columns[entry]
            set_line(table, at, line(table, at) + first)
            set_line(table, at + 1, line(table, at + 1) + second)


@kernel
def _dot(sparse: Sparse, row: int, table: Singles, part: int, sums: Singles, at: int) -> None:
    bounds, splits, columns, values = sparse
    edges = np.uint64(bounds[row]), np.uint64(splits[row]), np.uint64(bounds[row + 1])
    for kind in range(2):
        total = zeros(table, LANES)
        for entry in range(edges[kind], edges[kind + 1]):
            value = values[entry] * values[entry] if part else values[entry]
            total += value * line(table, 2 * columns[entry] + part)
        set_line(sums, 2 * at + kind, total)


@kernel
def _sums(sparse: Sparse, table: Singles, part: int, sums: Singles) -> None:
    for row in range(len(sums)):
        _dot(sparse, row, table, part, sums, row)


@kernel
def _logistic_dual(dual: float, margin: float, curvature: float, cost: float) -> float:
    """The dual value at which log(new / (cost - new)) + margin + curvature · change = 0."""
    logit = -margin
    if dual > 0:
        logit = np.log(dual / max(cost - dual, 1e-30))
    for _ in range(20):
        share = 1 / (1 + np.exp(-logit))
        residual = logit + margin + curvature * (cost * share - dual)
        step = residual / (1 + curvature * cost * share * (1 - share))
        logit -= max(-2.0, min(2.0, step))
        if abs(step) < 1e-2:
            break
    return float(cost / (1 + np.exp(-max(-15.0, min(15.0, logit)))))


@kernel
def _descend(
    sparse: Sparse,
    order: Ints,
    row_scales: Singles,
    costs: Singles,
    curvatures: Singles,
    running: Bools,
    logistic: bool,
    state: tuple[Singles, Singles, Singles],
) -> Floats:
    """One pass over the rows. Gives each lane's sum of squared projected gradients."""
    bounds, splits, columns, values = sparse
    duals, intercepts, table = state
    sums, steps = np.empty((1, 2, LANES), np.float32), np.empty(LANES, np.float32)
    gradients = np.zeros(LANES)
    first = len(sums) - 1  # a literal 0 would compile `_dot` again
    for row in order:
        _dot(sparse, row, table, first, sums, first)
        moved = False
        for lane in range(LANES):
            steps[lane] = 0
            if costs[row, lane] == 0 or not running[lane]:
                continue
            sign, cost, dual = np.sign(costs[row, lane]), abs(costs[row, lane]), duals[row, lane]
            margin = sign * (
                sums[0, 0, lane] * row_scales[row, 0, lane]
                + sums[0, 1, lane] * row_scales[row, 1, lane]
                + intercepts[lane]
            )
            if logistic:
                new = _logistic_dual(dual, margin, curvatures[row, lane], cost)
                curvature = curvatures[row, lane] + 4 / cost
            else:
                curvature = curvatures[row, lane] + 0.5 / cost
                new = max(0.0, dual - (margin - 1 + dual * 0.5 / cost) / curvature)
            gradients[lane] += ((new - dual) * curvature) ** 2
            duals[row, lane], steps[lane] = new, (new - dual) * sign
            intercepts[lane] += steps[lane]
            moved = moved or new != dual
        if not moved:
            continue
        edges = np.uint64(bounds[row]), np.uint64(splits[row]), np.uint64(bounds[row + 1])
        for kind in range(2):
            step = line(steps, 0) * line(row_scales, 2 * row + kind)
            for entry in range(edges[kind], edges[kind + 1]):
                at = 2 * columns[entry]
                set_line(table, at, line(table, at) + step * values[entry] * line(table, at + 1))
    return gradients
