"""Exact nearest neighbours on the globe, with distances in kilometres."""

import numpy as np
from scipy.spatial import cKDTree

from lect.core.arrays import Floats, Ints
from lect.geo.sphere import chord_to_km
from lect.neighbors.votes import TIE_TOLERANCE, Neighbors


class SphereIndex:
    """Sites as unit vectors. A site may stand for several rows, as a ZIP code does."""

    def __init__(self, vectors: Floats, sizes: Ints | None = None) -> None:
        self._tree = cKDTree(vectors)
        self._sizes = np.ones(len(vectors), np.int64) if sizes is None else sizes

    def nearest(self, queries: Floats, k: int) -> Neighbors:
        """The nearest sites that hold `k` rows between them, and all that tie with the last."""
        sites = len(self._sizes)
        asked = int(k / self._sizes.mean() * (1 if self._sizes.max() == 1 else 1.25)) + 8
        pending = np.arange(len(queries))
        rows = [np.empty(0, np.int32)] * len(queries)
        chords = [np.empty(0)] * len(queries)
        while len(pending):
            asked = min(asked, sites)
            chord, site = self._tree.query(queries[pending], asked)
            chord, site = chord.reshape(-1, asked), site.reshape(-1, asked)
            last = (self._sizes[site].cumsum(axis=1) < k).sum(axis=1).clip(max=asked - 1)
            edge = np.take_along_axis(chord, last[:, None], axis=1)
            lengths = (chord <= edge * (1 + TIE_TOLERANCE)).sum(axis=1)
            done = (lengths < asked) | (asked == sites)
            for index in np.flatnonzero(done):
                rows[pending[index]] = site[index, : lengths[index]].astype(np.int32)
                chords[pending[index]] = chord[index, : lengths[index]]
            pending, asked = pending[~done], 2 * asked
        return Neighbors(
            np.cumsum([0, *map(len, rows)], dtype=np.int64),
            np.concatenate([np.empty(0, np.int32), *rows]),
            chord_to_km(np.concatenate([np.empty(0), *chords])),
        )
