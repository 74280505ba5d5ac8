"""Cholesky factors, solves and dot products of small matrices, for use inside kernels."""

import numpy as np

from lect.core.arrays import Floats
from lect.runtime.kernels import kernel
from lect.runtime.simd import load, store, total, zeros

SIDES = 16
"""The right-hand sides that `solve` takes at once, and so the most outputs of a regression."""


@kernel
def factor(matrix: Floats, size: int) -> None:
    """Cholesky's U, with U'U the top left of `matrix`, in place of its upper triangle.

    The diagonal gets its reciprocals.
    """
    stride = matrix.shape[1]
    for pivot in range(size):
        scale = 0.0
        for at in range(pivot, size, 16):
            line, top = load(matrix, pivot * stride + at, size - at, 16), matrix[pivot, pivot]
            for above in range(pivot):
                times = matrix[above, pivot]
                line -= times * load(matrix, above * stride + at, size - at, 16)
                top -= times * times
            scale = scale or 1 / np.sqrt(max(top, 1e-300))
            store(matrix, pivot * stride + at, size - at, line * scale)
        matrix[pivot, pivot] = scale


@kernel
def solve(factored: Floats, size: int, sides: Floats, first: int) -> None:
    """Solve for each of the SIDES columns in place, from row `first` on, as if 0 came before."""
    for pivot in range(first, size):
        line = load(sides, pivot * SIDES, SIDES, SIDES)
        for other in range(first, pivot):
            line -= factored[other, pivot] * load(sides, other * SIDES, SIDES, SIDES)
        store(sides, pivot * SIDES, SIDES, line * factored[pivot, pivot])
    for pivot in range(size - 1, first - 1, -1):
        line = load(sides, pivot * SIDES, SIDES, SIDES)
        for other in range(size - 1, pivot, -1):
            line -= factored[pivot, other] * load(sides, other * SIDES, SIDES, SIDES)
        store(sides, pivot * SIDES, SIDES, line * factored[pivot, pivot])


@kernel
def dot(left: Floats, row: int, right: Floats, other: int, count: int) -> float:
    """Of the first `count` cells in a row of each matrix."""
    sums = zeros(left, 16)
    for at in range(0, count, 16):
        sums += load(left, row * left.shape[1] + at, count - at, 16) * load(
            right, other * right.shape[1] + at, count - at, 16
        )
    return float(total(sums))
