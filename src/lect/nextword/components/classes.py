"""Word classes: words that keep the same company share one, and the commonest have their own."""

import numpy as np

from lect.core.arrays import Ints, Ints16, Ints32, Singles
from lect.nextword.ngrams.vocabulary import BREAK, UNKNOWN
from lect.runtime.kernels import kernel

_ROUNDS = 6
_SMOOTHING = 0.1


@kernel
def _neighbours(stream: Ints32, places: Ints32, count: int) -> tuple[Ints32, Ints]:
    """For the words that have a place, the tokens after them and those before, and their bounds."""
    bounds = np.zeros(2 * count + 1, np.int64)
    for at in range(1, len(stream)):
        for side in range(2):
            place = places[stream[at - 1 + side]]
            if place >= 0:
                bounds[2 * place + side + 1] += 1
    for at in range(2 * count):
        bounds[at + 1] += bounds[at]
    filled, found = bounds.copy(), np.empty(bounds[-1], np.int32)
    for at in range(1, len(stream)):
        for side in range(2):
            place = places[stream[at - 1 + side]]
            if place >= 0:
                found[filled[2 * place + side]] = stream[at - side]
                filled[2 * place + side] += 1
    return found, bounds


@kernel
def _company(
    neighbours: Ints32, bounds: Ints, classes: Ints32, total: int
) -> tuple[Singles, Ints32, Ints32]:
    """A sparse row for each word: how often each class stands after it, and then before it."""
    columns, counts = np.empty(len(neighbours) + 1, np.int32), np.empty(len(neighbours), np.float32)
    starts, tally = np.zeros(len(bounds) // 2 + 1, np.int32), np.zeros(2 * total, np.int32)
    size = 0
    for word in range(len(starts) - 1):
        for side in range(2):
            for at in range(bounds[2 * word + side], bounds[2 * word + side + 1]):
                column = np.uint32(side * total + classes[np.uint32(neighbours[at])])
                columns[size] = column
                size += tally[column] == 0
                tally[column] += 1
        for at in range(starts[word], size):
            counts[at], tally[columns[at]] = tally[columns[at]], 0
        starts[word + 1] = size
    return counts[:size], columns[:size], starts


def cluster_words(stream: Ints32, by_frequency: Ints32, alone: int, shared: int) -> Ints16:
    """Each word's class, by k-means on the classes of its neighbours, under log loss."""
    from scipy import sparse

    size, total = len(by_frequency), alone + shared + 1
    ranked = np.r_[UNKNOWN, BREAK, by_frequency[by_frequency > BREAK]]
    others = ranked[alone:]
    places = np.full(size, -1, np.int32)
    places[others] = np.arange(len(others))
    neighbours = _neighbours(stream, places, len(others))
    classes = np.full(size, total - 1, np.int32)
    classes[ranked[: total - 1]] = np.arange(total - 1)
    for _ in range(_ROUNDS):
        company = sparse.csr_array(_company(*neighbours, classes, total), (len(others), 2 * total))
        cells = np.repeat(2 * total * classes[others], np.diff(company.indptr)) + company.indices
        centres = np.bincount(cells, company.data, 2 * total**2).reshape(total, -1)[alone:-1]
        centres = centres.astype(np.float32)
        overall = centres.sum(axis=0) + _SMOOTHING
        centres += _SMOOTHING * len(overall) * overall / overall.sum()
        costs = np.ascontiguousarray(np.log(centres / centres.sum(axis=1, keepdims=True)).T)
        for start in range(0, len(others), 8192):
            block = slice(start, start + 8192)
            classes[others[block]] = alone + (company[block] @ costs).argmax(axis=1)
        # Words that the stream lacks behave most like other unknown words.
        classes[others[np.diff(company.indptr) == 0]] = classes[UNKNOWN]
    return np.unique(classes, return_inverse=True)[1].astype(np.int16)
