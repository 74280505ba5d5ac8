"""Weighting a query's features by how much they say about the label.

Short texts are otherwise nearest to those with the same filler words.
"""

import numpy as np

from lect.core.arrays import Floats, Integers, Singles
from lect.text.ngrams import Counts

_PSEUDO_TEXTS = 5
_FLOOR = 0.01  # no feature vanishes, so a text with only neutral ones still has neighbours


class QueryWeighting:
    """The chi distance from the class priors to the shrunk class shares of a feature's texts."""

    def __init__(self, rows: Counts, targets: Integers, priors: Floats) -> None:
        cells = np.repeat(targets, np.diff(rows.bounds)) * rows.width + rows.columns
        self._counts = np.bincount(cells, minlength=len(priors) * rows.width).reshape(
            -1, rows.width
        )
        self._priors, self._texts = priors, self._counts.sum(axis=0)
        self._squares = np.einsum("kf,kf,k->f", self._counts, self._counts, 1 / priors)

    @property
    def weights(self) -> Singles:
        return _distance(self._squares, self._texts)

    def apply(self, queries: Counts, own: Integers) -> Counts:
        """Weighted queries. One that was counted has its label in `own`, and is taken out again;
        the others have -1."""
        factors = np.empty((len(self._priors) + 1, queries.width), np.float32)
        for label, prior in enumerate(self._priors):
            removed = (2 * self._counts[label] - 1) / prior
            factors[label] = _distance(self._squares - removed, self._texts - 1)
        factors[-1] = self.weights
        cells = np.repeat(own * queries.width, np.diff(queries.bounds)) + queries.columns
        return queries.with_values(queries.values * factors.take(cells))


def _distance(squares: Floats, texts: Integers) -> Singles:
    spread = np.sqrt(np.maximum(squares - texts**2, 0)) / (texts + _PSEUDO_TEXTS)
    return np.asarray(spread + _FLOOR, np.float32)
