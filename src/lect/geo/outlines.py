"""The shipped coasts and borders, in degrees. See data/CREDITS.md."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from lect.core.arrays import Bools, Floats, Ints

STEPS_A_DEGREE = 250
_DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Land:
    """The world as landmasses: each one country's part of a continent or island."""

    polygons: NDArray[Any]
    countries: NDArray[np.str_]
    tree: Any

    def under(self, lat: Floats, lon: Floats) -> Ints:
        """The landmass under each point, or else the nearest."""
        points = shapely.points(lon, lat)
        found = np.full(len(points), -1)
        masses, inside = shapely.STRtree(points).query(self.polygons, "intersects")
        found[inside] = masses
        # The search for the nearest is slow, so close points at sea share one.
        at_sea = np.flatnonzero(found < 0)
        precision = 2 if len(at_sea) < 2000 else 0
        spots, spot = np.unique(
            np.c_[lon, lat][at_sea].round(precision), axis=0, return_inverse=True
        )
        found[at_sea] = self.tree.nearest(shapely.points(spots))[spot]
        return found


def _paths(frame: pl.DataFrame) -> tuple[Floats, Ints]:
    """All points of the paths, which are stored as steps, and the path of each."""
    steps = frame.select("east", "north").with_row_index("path").explode("east", "north")
    points = steps.select(pl.col("east", "north").cum_sum().over("path")).to_numpy()
    return points / STEPS_A_DEGREE, steps["path"].to_numpy().astype(np.int64)


def _polygons(frame: pl.DataFrame) -> tuple[NDArray[Any], Bools]:
    """The polygons of some rings, and which rings are their shells."""
    points, ring = _paths(frame)
    is_shell = ~frame["hole"].to_numpy()
    rings = shapely.linearrings(points, indices=ring)
    return shapely.polygons(rings, indices=np.cumsum(is_shell) - 1), is_shell


@cache
def states() -> tuple[NDArray[Any], pl.DataFrame]:
    """The states of the US, and each one's name, code and fips."""
    frame = pl.read_parquet(_DATA / "states.parquet", glob=False)
    polygons, is_shell = _polygons(frame)
    names = frame.filter(is_shell).select("name", "code", "fips")
    shapes = shapely.multipolygons(polygons, indices=names["fips"].rle_id().to_numpy())
    return shapes, names.unique(maintain_order=True)


@cache
def land() -> Land:
    frame = pl.read_parquet(_DATA / "land.parquet", glob=False)
    polygons, is_shell = _polygons(frame)
    countries = frame["country"].to_numpy()[is_shell].astype(str)
    return Land(polygons, countries, shapely.STRtree(polygons))


@cache
def state_lines() -> NDArray[Any]:
    """The borders between states of the US."""
    points, line = _paths(pl.read_parquet(_DATA / "state_lines.parquet", glob=False))
    lines = np.asarray(shapely.linestrings(points, indices=line))
    return np.asarray(lines[shapely.length(lines) > 0])
