"""What a query's donors say: their average, a local line through them, and its gradient."""

import numpy as np

from lect.compiled import kernel
from lect.neighbors.mixed import Ints
from lect.neighbors.votes import Floats
from lect.tabular.trend import Places, factor, solve

_STIFFNESS = 12.0
"""One over the prior variance of a local slope, in standard units."""
_SHARPNESS = 0.7


@kernel
def averages(bounds: Ints, weights: Floats, values: Floats) -> Floats:
    """Each query's weighted sum of the rows of `values` in its run."""
    sums = np.zeros((len(bounds) - 1, values.shape[1]))
    for query in range(len(sums)):
        for entry in range(bounds[query], bounds[query + 1]):
            if weights[entry] != 0:
                for output in range(values.shape[1]):
                    sums[query, output] += weights[entry] * values[entry, output]
    return sums


@kernel
def local_lines(
    bounds: Ints, rows: Places, weights: Floats, residuals: Floats, trends: Floats,
    numbers: Floats, query_trends: Floats, query_numbers: Floats,
) -> tuple[Floats, Floats, Floats]:  # fmt: skip
    """Ridge regressions of donors' residuals on their trend and numbers, all in standard units.

    Gives how far each query's line is above its donors' mean residual, and each donor's
    influence on that line and distance from it.
    """
    size = numbers.shape[1] + 1
    rises, influences, left = np.zeros(len(bounds) - 1), np.zeros(len(rows)), np.zeros(len(rows))
    products = np.empty((size, size))
    centre, slopes, reach = np.empty(size), np.empty(size), np.empty(size)
    longest = 0
    for query in range(len(rises)):
        longest = max(longest, bounds[query + 1] - bounds[query])
    offsets = np.empty((longest, size))
    for query in range(len(rises)):
        start, stop = bounds[query], bounds[query + 1]
        while stop > start and weights[stop - 1] == 0:
            stop -= 1
        centre[:], slopes[:], products[:] = 0, 0, 0
        mean = variance = concentration = 0.0
        for entry in range(start, stop):
            offset, weight = offsets[entry - start], weights[entry]
            offset[0] = trends[entry] - query_trends[query]
            for at in range(1, size):
                apart = numbers[rows[entry], at - 1] - query_numbers[query, at - 1]
                offset[at] = apart if apart == apart else 0.0
            for at in range(size):
                centre[at] += weight * offset[at]
            mean += weight * residuals[entry]
            concentration += weight * weight
        for entry in range(start, stop):
            offset, weight, residual = (
                offsets[entry - start],
                weights[entry],
                residuals[entry] - mean,
            )
            variance += weight * residual * residual
            for first in range(size):
                offset[first] -= centre[first]
                weighted = weight * offset[first]
                slopes[first] += weighted * residual
                for second in range(first + 1):
                    products[second, first] += weighted * offset[second]
        for at in range(size):
            products[at, at] += (
                concentration * (_STIFFNESS * variance + 0.1 * products[at, at]) + 1e-12
            )
            reach[at] = -centre[at]
        factor(products, size)
        solve(products, size, slopes, 0)
        solve(products, size, reach, 0)
        for at in range(size):
            rises[query] -= slopes[at] * centre[at]
        for entry in range(start, stop):
            influence, residual = 1.0, residuals[entry] - mean
            for at in range(size):
                influence += offsets[entry - start, at] * reach[at]
                residual -= offsets[entry - start, at] * slopes[at]
            influences[entry], left[entry] = weights[entry] * influence, residual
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
