"""What a query's donors say: their average, a local line through them, and its gradient."""

import numpy as np

from lect.core.arrays import Floats, Ints, Ints32
from lect.runtime.kernels import kernel
from lect.runtime.simd import load, store, total, zeros
from lect.tabular.knn.cholesky import SIDES, dot, factor, solve

_STIFFNESS = 12.0
"""One over the prior variance of a local slope, in standard units."""
_SHARPNESS = 0.7


@kernel
def averages(bounds: Ints, weights: Floats, values: Floats) -> Floats:
    """Each query's weighted sum of the rows of `values` in its run."""
    width = values.shape[1]
    sums = np.empty((len(bounds) - 1, width))
    for query in range(len(sums)):
        for first in range(0, width, 8):
            line = zeros(values, 8)
            for entry in range(bounds[query], bounds[query + 1]):
                if weights[entry] != 0:
                    line += weights[entry] * load(values, entry * width + first, width - first, 8)
            store(sums, query * width + first, width - first, line)
    return sums


@kernel
def local_lines(
    bounds: Ints, rows: Ints32, weights: Floats, residuals: Floats, trends: Floats,
    numbers: Floats, query_trends: Floats, query_numbers: Floats,
) -> tuple[Floats, Floats, Floats]:  # fmt: skip
    """Ridge regressions of donors' residuals on their trend and numbers, all in standard units.

    Gives how far each query's line is above its donors' mean residual, and each donor's
    influence on that line and distance from it.
    """
    size = numbers.shape[1] + 1
    rises, influences, left = np.zeros(len(bounds) - 1), np.zeros(len(rows)), np.zeros(len(rows))
    products, sides, centre = np.empty((size, size)), np.zeros((size, SIDES)), np.empty(size + 1)
    longest = 0
    for query in range(len(rises)):
        longest = max(longest, bounds[query + 1] - bounds[query])
    # A row for the trend, each number and the residual, and a column for each donor.
    offsets, weighted = np.empty((size + 1, longest)), np.empty((size + 1, longest))
    for query in range(len(rises)):
        start, count = bounds[query], bounds[query + 1] - bounds[query]
        while count and weights[start + count - 1] == 0:
            count -= 1
        concentration = 0.0
        for donor in range(count):
            entry = start + donor
            offsets[0, donor] = trends[entry] - query_trends[query]
            for at in range(1, size):
                apart = numbers[rows[entry], at - 1] - query_numbers[query, at - 1]
                offsets[at, donor] = apart if apart == apart else 0.0
            offsets[size, donor] = residuals[entry]
            concentration += weights[entry] ** 2
        for at in range(size + 1):
            sums = zeros(weights, 16)
            for donor in range(0, count, 16):
                weight = load(weights, start + donor, count - donor, 16)
                sums += weight * load(offsets, at * longest + donor, count - donor, 16)
            centre[at] = total(sums)
            for donor in range(0, count, 16):
                place, rest = at * longest + donor, count - donor
                offset = load(offsets, place, rest, 16) - centre[at]
                store(offsets, place, rest, offset)
                store(weighted, place, rest, offset * load(weights, start + donor, rest, 16))
        variance = dot(weighted, size, offsets, size, count)
        for at in range(size):
            for other in range(at, size):
                products[at, other] = dot(weighted, at, offsets, other, count)
            products[at, at] += (
                concentration * (_STIFFNESS * variance + 0.1 * products[at, at]) + 1e-12
            )
            sides[at, 0], sides[at, 1] = dot(weighted, at, offsets, size, count), -centre[at]
        factor(products, size)
        solve(products, size, sides, 0)
        for at in range(size):
            rises[query] -= sides[at, 0] * centre[at]
        for donor in range(0, count, 16):
            rest = count - donor
            influence = load(weights, start + donor, rest, 16)
            residual = load(offsets, size * longest + donor, rest, 16)
            for at in range(size):
                influence += load(weighted, at * longest + donor, rest, 16) * sides[at, 1]
                residual -= load(offsets, at * longest + donor, rest, 16) * sides[at, 0]
            store(influences, start + donor, rest, influence)
            store(left, start + donor, rest, residual)
    return rises, influences, left


@kernel
def soft_weights(bounds: Ints, distances: Floats) -> tuple[Floats, Floats, Floats]:
    """Smooth weights from each query's standardised squared distances; those; and their scale."""
    weights, scores = np.empty(len(distances)), np.empty(len(distances))
    scales = np.zeros(len(bounds) - 1)
    for query in range(len(scales)):
        start, stop = bounds[query], bounds[query + 1]
        mean = variance = total = 0.0
        for entry in range(start, stop):
            mean += distances[entry] ** 2 / (stop - start)
        for entry in range(start, stop):
            variance += (distances[entry] ** 2 - mean) ** 2 / (stop - start)
        if variance > 1e-12 * mean * mean:
            scales[query] = 1 / np.sqrt(variance)
        for entry in range(start, stop):
            scores[entry] = (distances[entry] ** 2 - mean) * scales[query]
            weights[entry] = np.exp(-_SHARPNESS * max(scores[entry], -3.0))
            total += weights[entry]
        for entry in range(start, stop):
            weights[entry] /= total
    return weights, scores, scales
