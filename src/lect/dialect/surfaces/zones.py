"""Zones: a few hundred groups of cells, small where respondents are many.

Questions are chosen and the network is trained at this coarser level, which is far faster.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lect.core.arrays import Floats, Ints32, Singles
from lect.dialect.surfaces.kmeans import cluster
from lect.geo.grid import Grid
from lect.geo.sphere import chord_to_km

_ZONES, _CELLS_A_ZONE = 320, 6
_AROUND = 4
_BLUR_WIDTHS = (0.7, 2.0, 6.0)


@dataclass(frozen=True)
class Zones:
    centres: Floats
    around: Ints32
    """For each cell, its own zone and the next nearest."""
    pull: Floats
    """How much each of those counts, when values by zone are spread over the cells."""

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def of_cell(self) -> Ints32:
        return self.around[:, 0]

    @cached_property
    def apart_km(self) -> Floats:
        return chord_to_km(np.sqrt(np.maximum(2 - 2 * self.centres @ self.centres.T, 0)))

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.of_cell, values, len(self)).astype(float)

    def mean(self, values: NDArray[Any], weights: Floats) -> Floats:
        """Rows of values by cell, as weighted means by zone."""
        shares = weights / self.total(weights)[self.of_cell]
        members = sparse.csr_array((shares, (self.of_cell, np.arange(len(weights)))))
        return np.ascontiguousarray((members @ values.T).T)

    @cached_property
    def _spreader(self) -> Any:
        bounds = np.arange(len(self.around) + 1) * self.around.shape[1]
        entries = (self.pull.ravel().astype(np.float32), self.around.ravel(), bounds)
        return sparse.csr_array(entries, shape=(len(self.around), len(self)))

    def spread(self, values: Floats) -> Singles:
        """Rows of values by zone, interpolated to the cells."""
        if values.dtype == np.float32:
            from lect.dialect.surfaces.products import interpolate

            return interpolate(values, self.around, self.pull)  # type: ignore[arg-type]
        return np.asarray((self._spreader @ values.T.astype(np.float32, order="C")).T)


def make_zones(grid: Grid, density: Floats, seed: int) -> Zones:
    from scipy.spatial import cKDTree

    count = min(_ZONES, max(2, len(grid) // _CELLS_A_ZONE))
    label = cluster(grid.vectors, density, count, seed)
    sums = np.column_stack([np.bincount(label, density * axis) for axis in grid.vectors.T])
    centres = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    centres = centres[np.unique(cKDTree(centres).query(grid.vectors)[1])]
    chord, around = cKDTree(centres).query(grid.vectors, range(1, min(_AROUND, len(centres)) + 1))
    pull = (chord_to_km(chord) + grid.cell_km / 4) ** -3.0
    return Zones(centres, around.astype(np.int32), pull / pull.sum(axis=1, keepdims=True))


def respondent_density(grid: Grid, cell: Ints32, weights: Floats) -> Floats:
    """The share of respondents to expect in each cell.

    It mixes the counts, blurred counts and a flat map, as best predicts each left-out respondent.
    """
    heads = np.bincount(cell, minlength=len(grid))
    counts = np.bincount(cell, weights / weights.mean(), len(grid)).astype(float)
    layers, itself = [counts], [np.ones(len(grid))]
    for width in _BLUR_WIDTHS:
        itself.append(1 / grid.blur(np.ones((1, len(grid))), width)[0])
        layers.append(grid.blur((counts * itself[-1])[None], width)[0])
    layers.append(np.full(len(grid), (len(cell) - 1) / len(grid)))
    held = counts > 0
    own = np.array([*itself, np.zeros(len(grid))]) * counts / np.maximum(heads, 1)
    others = np.maximum(np.array(layers) - own, 0)[:, held]
    mix = np.full(len(layers), 1 / len(layers))
    for _ in range(50):
        parts = mix[:, None] * others
        mix = (parts / parts.sum(axis=0)) @ counts[held] + 1
        mix /= mix.sum()
    density = mix @ np.array(layers)
    return np.asarray(density / density.sum())
