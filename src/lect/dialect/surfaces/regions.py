"""Dialect regions: cells whose answer shares are alike."""

from dataclasses import dataclass

import numpy as np

from lect.core.arrays import Floats, Ints32
from lect.dialect.surfaces.shares import Surfaces
from lect.dialect.surfaces.zones import cluster
from lect.geo.grid import Grid

_DIMENSIONS = 24


@dataclass(frozen=True)
class DialectRegions:
    of_cell: Ints32
    names: list[str]
    """Each is named after its largest town. The one with the most respondents comes first."""


def dialect_space(surfaces: Surfaces) -> Floats:
    """Coordinates for each cell, whose distances are near the Hellinger distances of its shares."""
    roots = np.sqrt(surfaces.zone_shares)
    centre = roots.mean(axis=1, keepdims=True)
    axes = np.linalg.svd(roots - centre, full_matrices=False)[0][:, :_DIMENSIONS]
    cells = np.exp(surfaces.log_shares / 2) - centre
    return np.asarray(cells.T @ axes / np.sqrt(2 * len(surfaces.questionnaire)))


def find_regions(grid: Grid, surfaces: Surfaces, count: int, seed: int) -> DialectRegions:
    # Blurring the weights keeps one crowded town from taking a region for itself.
    weights = np.sqrt(grid.blur(surfaces.density[None], 1.5)[0])
    found = cluster(dialect_space(surfaces).round(6), weights, count, seed, tries=5)
    label = np.argsort(np.argsort(-np.bincount(found, surfaces.density), kind="stable"))[found]
    names: list[str] = []
    for region in range(label.max() + 1):
        cells = np.flatnonzero(label == region)
        name = grid.places[cells[np.lexsort((surfaces.density[cells], grid.population[cells]))[-1]]]
        names.append(f"{name} ({region + 1})" if name in names else name)
    return DialectRegions(label.astype(np.int32), names)
