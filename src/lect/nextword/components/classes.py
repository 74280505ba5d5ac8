"""Word classes: words that keep the same company share one, and the commonest have their own."""

import numpy as np

from lect.core.arrays import Ints16, Ints32
from lect.nextword.ngrams.vocabulary import BREAK, UNKNOWN

_ROUNDS = 6
_SMOOTHING = 0.1


def cluster_words(stream: Ints32, by_frequency: Ints32, alone: int, shared: int) -> Ints16:
    """Each word's class, by k-means on the classes of its neighbours, under log loss."""
    from scipy import sparse

    size, total = len(by_frequency), alone + shared + 1
    ones = np.ones(len(stream) - 1, np.float32)
    pairs = sparse.csr_array((ones, (stream[:-1], stream[1:])), (size, size))
    ranked = np.r_[UNKNOWN, BREAK, by_frequency[by_frequency > BREAK]]
    others = ranked[alone:]
    sides = [pairs[others], pairs.T.tocsr()[others]]
    classes = np.full(size, total - 1, np.int32)
    classes[ranked[: total - 1]] = np.arange(total - 1)
    for _ in range(_ROUNDS):
        member = sparse.csr_array(
            (np.ones(size, np.float32), (np.arange(size), classes)), (size, total)
        )
        company = sparse.hstack([side @ member for side in sides], "csr")
        centres = (member[others].T @ company).toarray()[alone:-1]
        overall = centres.sum(axis=0) + _SMOOTHING
        centres += _SMOOTHING * len(overall) * overall / overall.sum()
        costs = np.ascontiguousarray(np.log(centres / centres.sum(axis=1, keepdims=True)).T)
        for start in range(0, len(others), 8192):
            block = slice(start, start + 8192)
            classes[others[block]] = alone + (company[block] @ costs).argmax(axis=1)
        # Words that the stream lacks behave most like other unknown words.
        classes[others[np.diff(company.indptr) == 0]] = classes[UNKNOWN]
    return np.unique(classes, return_inverse=True)[1].astype(np.int16)
