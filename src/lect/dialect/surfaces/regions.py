"""Dialect regions: cells whose answer shares are alike."""

from dataclasses import dataclass

import numpy as np

from lect.core.arrays import Bools, Floats, Ints32
from lect.dialect.surfaces.shares import Surfaces
from lect.dialect.surfaces.zones import cluster
from lect.geo.grid import Grid

_DIMENSIONS = 24
_SECOND_PART, _TYPICAL = 0.25, 0.9


@dataclass(frozen=True)
class DialectRegions:
    of_cell: Ints32
    names: list[str]
    """Each has the name of its core's largest town. The one with most respondents is first."""


def dialect_space(surfaces: Surfaces) -> Floats:
    """Coordinates for each cell, whose distances are near the Hellinger distances of its shares."""
    real = ~surfaces.questionnaire.is_other
    roots = np.sqrt(surfaces.zone_shares[real])
    centre = roots.mean(axis=1, keepdims=True)
    axes = np.linalg.svd(roots - centre, full_matrices=False)[0][:, :_DIMENSIONS]
    cells = np.exp(surfaces.log_shares[real] / 2) - centre
    return np.asarray(cells.T @ axes / np.sqrt(2 * len(surfaces.questionnaire)))


def find_regions(grid: Grid, surfaces: Surfaces, count: int, seed: int) -> DialectRegions:
    # Blurring the weights keeps one crowded town from taking a region for itself.
    weights = np.sqrt(grid.blur(surfaces.density[None], 1.5)[0])
    space = dialect_space(surfaces).round(6)
    found = cluster(space, weights, count, seed, tries=5)
    label = np.argsort(np.argsort(-np.bincount(found, surfaces.density), kind="stable"))[found]
    names: list[str] = []
    for region in range(label.max() + 1):
        name = _name(grid, label == region, space, weights)
        names.append(f"{name} ({region + 1})" if name in names else name)
    return DialectRegions(label.astype(np.int32), names)


def _name(grid: Grid, members: Bools, space: Floats, weights: Floats) -> str:
    """The largest town of each sizeable connected part, leaving out the part's fringe."""
    from scipy import ndimage

    image = ndimage.label((grid.index >= 0) & members[grid.index])[0]
    part = image[grid.row, grid.column]
    sizes = np.bincount(part, weights * members)
    apart = np.linalg.norm(space - np.average(space, 0, weights * members), axis=1)
    names = []
    for index in np.argsort(-sizes, kind="stable")[:2]:
        if sizes[index] >= _SECOND_PART * sizes.max():
            cells = np.flatnonzero(part == index)
            inner = (members[grid.around(cells, 1)] | (grid.around(cells, 1) < 0)).mean(axis=1)
            typical = apart[cells] <= np.quantile(apart[cells], _TYPICAL)
            standing = (grid.population[cells] + 1) * inner**2 * np.where(typical, 1, 0.5)
            names.append(grid.places[cells[np.lexsort((weights[cells], standing))[-1]]])
    return " and ".join(dict.fromkeys(names))
