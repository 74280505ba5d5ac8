"""Dialect regions: cells whose answer shares are alike."""

from dataclasses import dataclass

import numpy as np

from lect.core.arrays import Bools, Floats, Ints32
from lect.dialect.surfaces.kmeans import cluster
from lect.dialect.surfaces.shares import Surfaces
from lect.geo.grid import Grid

_DIMENSIONS = 24
_SECOND_PART = 0.25


@dataclass(frozen=True)
class DialectRegions:
    of_cell: Ints32
    names: list[str]
    """Each has the name of a city at its core. The one with most respondents is first."""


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
    """The city that stands for the largest connected part, and for the second if that is sizeable.

    It is large, has many respondents, and answers as the region does.
    """
    from scipy import ndimage

    image = ndimage.label((grid.index >= 0) & members[grid.index])[0]
    part = image[grid.row, grid.column]
    sizes = np.bincount(part, weights * members)
    # Blurred, a city that spans several cells counts whole.
    inhabitants = grid.blur((grid.population * members)[None], 0.7)[0]
    apart = ((space - np.average(space, 0, weights * members)) ** 2).sum(axis=1)
    typical = 1 / (1 + apart / (np.average(apart, weights=weights * members) + 1e-12))
    standing = inhabitants * weights**2 * typical
    names = []
    for index in np.argsort(-sizes, kind="stable")[:2]:
        if sizes[index] >= _SECOND_PART * sizes.max():
            cells = np.flatnonzero(part == index)
            names.append(grid.places[cells[np.lexsort((weights[cells], standing[cells]))[-1]]])
    return " and ".join(dict.fromkeys(names))
