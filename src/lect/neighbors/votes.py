"""Found neighbours, their weights and their votes. No result depends on the rows' order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bools, Floats, Integers, Ints, Ints32
from lect.core.errors import check_choice
from lect.runtime.kernels import kernel

WEIGHTINGS = ("uniform", "distance", "kernel")
TIE_TOLERANCE = 1e-9
"""Distances or votes this close, relative to their size, are equal but for rounding."""


@dataclass(frozen=True)
class Neighbors:
    """For each query, its neighbours from nearest to farthest, with all that tie with the last."""

    bounds: Ints
    """Query i has the entries from bounds[i] up to bounds[i + 1]."""
    rows: Ints32
    distances: Floats

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def queries(self) -> Ints:
        """The query of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))

    @classmethod
    def concatenate(cls, parts: "list[Neighbors]") -> "Neighbors":
        sizes = np.concatenate([[0], *(np.diff(part.bounds) for part in parts)])
        return cls(
            np.cumsum(sizes, dtype=np.int64),
            np.concatenate([np.empty(0, np.int32), *(part.rows for part in parts)]),
            np.concatenate([np.empty(0), *(part.distances for part in parts)]),
        )

    def weights(self, k: int | None = None, weighting: str = "uniform") -> Floats:
        """Each entry's weight among its query's `k` nearest (or all), summing to 1 per query.

        Rows tied at the k-th distance share the places that are left. `distance` weighs by the
        inverse distance, so exact matches take everything; `kernel` is a Gaussian that runs
        from the nearest to the k-th neighbour.
        """
        check_choice("weighting", weighting, WEIGHTINGS)
        most = len(self.rows) if k is None else k
        return _weights(self.bounds, self.distances, most, WEIGHTINGS.index(weighting))

    def votes(self, weights: Floats, labels: Integers, classes: int) -> Floats:
        """The weight that each class gets, one row per query."""
        cells = self.queries * classes + labels[self.rows]
        return np.bincount(cells, weights, len(self) * classes).reshape(-1, classes).astype(float)

    def winners(
        self, weights: Floats, labels: Integers, frequencies: NDArray[np.number]
    ) -> tuple[Ints, Bools]:
        """Each query's class, and whether the vote was tied.

        A tie goes to the class whose voters are nearer, then to the more frequent class.
        `frequencies` should itself be free of ties (see `stats.folds.class_precedence`).
        """
        votes = self.votes(weights, labels, len(frequencies))
        leading = votes >= votes.max(axis=1, keepdims=True) * (1 - TIE_TOLERANCE)
        tied = leading.sum(axis=1) > 1
        spread = self.votes(weights * self.distances, labels, len(frequencies))
        spread[~leading] = np.inf
        leading &= spread <= spread.min(axis=1, keepdims=True) * (1 + TIE_TOLERANCE)
        return np.where(leading, frequencies, -1).argmax(axis=1), tied


@kernel
def _weights(bounds: Ints, distances: Floats, k: int, weighting: int) -> Floats:
    weights = np.zeros(len(distances))
    for query in range(len(bounds) - 1):
        start, stop = bounds[query], bounds[query + 1]
        if start == stop:
            continue
        places = min(k, stop - start)
        nearest, edge = distances[start], distances[start + places - 1]
        inside = end = start
        while end < stop and distances[end] <= edge * (1 + TIE_TOLERANCE):
            inside += distances[end] < edge * (1 - TIE_TOLERANCE)
            end += 1
        share = (places - (inside - start)) / (end - inside)
        total = 0.0
        for entry in range(start, end):
            weight = 1.0 if entry < inside else share
            distance = distances[entry]
            if weighting == 1:
                weight *= nearest / distance if nearest > 0 else 1.0 * (distance == 0)
            elif weighting == 2 and inside > start:
                weight *= np.exp(-2 * (distance**2 - nearest**2) / (edge**2 - nearest**2))
            weights[entry] = weight
            total += weight
        for entry in range(start, end):
            weights[entry] /= total
    return weights
