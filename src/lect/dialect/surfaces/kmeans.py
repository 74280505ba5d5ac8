"""Weighted k-means. SciPy's has no weights, and scikit-learn's takes a second to import."""

import numpy as np
from scipy import sparse

from lect.core.arrays import Floats, Ints32
from lect.runtime.blas import single_blas

_MOST_ROUNDS = 100


def cluster(points: Floats, weights: Floats, count: int, seed: int, tries: int = 1) -> Ints32:
    """The tightest of some runs of Lloyd's algorithm, numbered from 0 with no cluster empty."""
    from scipy.cluster.vq import vq

    points, random, runs = points - points.mean(axis=0), np.random.default_rng(seed), []
    with single_blas():
        for _ in range(tries):
            label, distances = vq(points, _first_centres(points, weights, count, random))
            for _ in range(_MOST_ROUNDS):
                label = np.unique(label, return_inverse=True)[1]
                members = sparse.csr_array((weights, (label, np.arange(len(points)))))
                before = label
                label, distances = vq(points, members @ points / members.sum(axis=1)[:, None])
                if np.array_equal(label, before):
                    break
            runs.append((weights @ distances**2, label))
    return np.unique(min(runs, key=lambda run: run[0])[1], return_inverse=True)[1].astype(np.int32)


def _first_centres(
    points: Floats, weights: Floats, count: int, random: np.random.Generator
) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007). It stops early if no point is left."""
    norms, chosen = (points**2).sum(axis=1), list[int]()
    nearest, chances = np.full(len(points), np.inf), weights
    while len(chosen) < min(count, len(points)) and chances.any():
        drawn = random.choice(len(points), 2 + int(np.log(count)), p=chances / chances.sum())
        squares = np.clip(norms[drawn, None] + norms - 2 * points[drawn] @ points.T, 0, nearest)
        best = (squares @ weights).argmin()
        chosen.append(drawn[best])
        nearest, chances = squares[best], squares[best] * weights
    return points[chosen]
