"""Coordinate descent on a penalised weighted least-squares problem, a sparse column at a time."""

from typing import NamedTuple

import numpy as np

from lect.core.arrays import Floats, Keys, Singles, UInts32
from lect.runtime.kernels import kernel

_ONE, _TWO = np.uint64(1), np.uint64(2)
_BLOCK_PASSES = 10
_MOST_BLOCKS = 100


class SparseColumns(NamedTuple):
    """A sparse matrix by columns. Unsigned indices spare the kernels a test for negative ones."""

    bounds: Keys
    rows: UInts32
    values: Singles


def descend(
    columns: SparseColumns,
    members: UInts32,
    coefficients: Floats,
    weights: Floats,
    residuals: Floats,
    l1: float,
    l2: float,
    enough: float,
) -> tuple[float, bool]:
    """Minimise sum(weights * (residuals - shift)^2) / 2 plus the penalty, over `members`.

    Changes `coefficients` and `residuals` in place, until a pass gains less than `enough`.
    Gives the intercept's shift, and whether the first pass already gained that little.
    """
    moments = np.empty((len(members), 2))
    problem = (*columns, members, coefficients, weights, residuals, moments, l1, l2, enough)
    for block in range(_MOST_BLOCKS):
        passes, shift = _passes(*problem, block == 0)
        if passes <= _BLOCK_PASSES:
            break
    return shift, block == 0 and passes == 1


@kernel
def penalty(coefficients: Floats, l1: float, l2: float) -> float:
    total = 0.0
    for value in coefficients:
        total += l1 * abs(value) + l2 / 2 * value * value
    return total


@kernel
def slopes(
    bounds: Keys,
    rows: UInts32,
    values: Singles,
    masses: Floats,
    floor: float,
    vector: Floats,
) -> Floats:
    """The size of each column's product with `vector`, until they are too light to pass `floor`."""
    largest, count = 0.0, 0
    for value in vector:
        largest = max(largest, abs(value))
    while count < len(masses) and masses[count] * largest > floor:
        count += 1
    sizes = np.empty(count)
    for column in range(count):
        at, stop, even, odd = bounds[column], bounds[column + 1], 0.0, 0.0
        while at + _ONE < stop:
            even += values[at] * vector[rows[at]]
            odd += values[at + _ONE] * vector[rows[at + _ONE]]
            at += _TWO
        if at < stop:
            even += values[at] * vector[rows[at]]
        sizes[column] = abs(even + odd)
    return sizes


@kernel
def combine(
    bounds: Keys,
    rows: UInts32,
    values: Singles,
    members: UInts32,
    amounts: Floats,
    intercept: float,
    vector: Floats,
) -> None:
    """Fill `vector` with the intercept plus so much of each member."""
    for row in range(len(vector)):
        vector[row] = intercept
    for member in range(len(members)):
        if amounts[member]:
            for at in range(bounds[members[member]], bounds[members[member] + 1]):
                vector[rows[at]] += amounts[member] * values[at]


@kernel
def _passes(
    bounds: Keys,
    rows: UInts32,
    values: Singles,
    members: UInts32,
    coefficients: Floats,
    weights: Floats,
    residuals: Floats,
    moments: Floats,
    l1: float,
    l2: float,
    enough: float,
    fresh: bool,
) -> tuple[int, float]:
    """A block of passes. Gives how many it took, or one more if they weren't enough.

    Columns are centred in the arithmetic only, which keeps them sparse and the intercept optimal.
    """
    pull = total = 0.0
    for position in range(len(weights)):
        total += weights[position]
        pull += weights[position] * residuals[position]
    for done in range(1, _BLOCK_PASSES + 1):
        gain = pull * pull / total if fresh and done == 1 else 0.0
        for member in range(len(members)):
            old = coefficients[member]
            if old == 0.0 and done > 1:
                continue
            start, stop = bounds[members[member]], bounds[members[member] + 1]
            # Two sums let the processor add to one while the other waits.
            at, even, odd = start, 0.0, 0.0
            if fresh and done == 1:
                first = second = 0.0
                for at in range(start, stop):
                    weighted = values[at] * weights[rows[at]]
                    first += weighted
                    second += weighted * values[at]
                    even += weighted * residuals[rows[at]]
                moments[member, 0] = first
                moments[member, 1] = max(second - first * first / total, 1e-9 * second)
            else:
                while at + _ONE < stop:
                    row, other = rows[at], rows[at + _ONE]
                    even += values[at] * weights[row] * residuals[row]
                    odd += values[at + _ONE] * weights[other] * residuals[other]
                    at += _TWO
                if at < stop:
                    even += values[at] * weights[rows[at]] * residuals[rows[at]]
            curvature = moments[member, 1]
            target = even + odd - moments[member, 0] * pull / total + curvature * old
            excess = abs(target) - l1
            new = np.copysign(excess, target) / (curvature + l2) if excess > 0 else 0.0
            change = new - old
            if change != 0.0:
                for at in range(start, stop):
                    residuals[rows[at]] -= change * values[at]
                pull -= change * moments[member, 0]
                gain += (curvature + l2) * change * change
                coefficients[member] = new
        if gain / 2 < enough:
            return done, pull / total
    return _BLOCK_PASSES + 1, pull / total
