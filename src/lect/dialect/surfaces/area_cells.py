"""The cells of each area, in a survey whose places are states or polygons."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lect.core.arrays import Floats, Ints, Ints32, Keys
from lect.core.hashing import distinct_keys
from lect.geo.grid import Grid
from lect.geo.sphere import degrees, unit_vectors

if TYPE_CHECKING:
    from lect.geo.areal import Extents

_LEAST_CELLS = 4
"""Areas that are typically smaller than so many cells are as good as points."""


@dataclass(frozen=True)
class AreaCells:
    grid: Grid
    centres: Floats
    """As unit vectors."""
    of_cell: Ints
    """Each cell's area, or -1."""

    @classmethod
    def of(cls, extents: "Extents | None", grid: Grid) -> "AreaCells | None":
        if extents is None:
            return None
        lat, lon = np.array(list(extents.by_centre)).T
        unit = extents.under(grid.lat, grid.lon)
        # Along a coast, a cell's centre may lie just outside the area that holds its land.
        beside = grid.around(np.arange(len(grid)), 1)
        filled = np.where(beside >= 0, unit[beside], -1).max(axis=1)
        sizes = np.bincount(unit[unit >= 0], minlength=len(lat))
        if np.median(sizes) < _LEAST_CELLS:
            return None
        unit = np.where((unit < 0) & (beside < 0).any(axis=1), filled, unit)
        cell, on_map = grid.cells_at(lat, lon)
        tiny = np.flatnonzero(on_map & (sizes == 0))
        unit[cell[tiny]] = tiny
        return cls(grid, unit_vectors(lat, lon), unit)

    def centred(self, vectors: Floats) -> Floats:
        """Points moved to the centres of their areas, so that an area has one value throughout."""
        unit = self.of_cell[self.grid.cells_at(*degrees(vectors))[0]]
        return np.where(unit[:, None] >= 0, self.centres[unit], vectors)

    def homes(self, vectors: Floats, cell: Ints32, keys: Keys) -> tuple[Floats, Ints32]:
        """For respondents at the centres, a cell of their area, drawn by its population."""
        from scipy.spatial import cKDTree

        unit, cell = cKDTree(self.centres).query(vectors)[1], cell.copy()
        vectors, luck = vectors.copy(), distinct_keys(keys) / 2.0**64
        for index in np.intersect1d(unit, self.of_cell):
            rows, cells = unit == index, np.flatnonzero(self.of_cell == index)
            people = np.cumsum(self.grid.population[cells] + 1)
            cell[rows] = cells[np.searchsorted(people, luck[rows] * people[-1])]
            vectors[rows] = self.grid.vectors[cell[rows]]
        return vectors, cell
