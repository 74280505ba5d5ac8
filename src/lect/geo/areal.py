"""Areal data: respondents who gave a state or a polygon, and may live anywhere in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import shapely
from scipy.spatial import cKDTree

from lect.core.arrays import Floats, Ints
from lect.geo import outlines
from lect.geo.sphere import unit_vectors
from lect.geo.towns import Division, towns

Spot = tuple[float, float]
_MOST_POINTS, _LATTICE = 5000, 80


def _lattice(low: Any, high: Any) -> Floats:
    return np.reshape(np.meshgrid(*np.linspace(low, high, _LATTICE).T), (2, -1)).T


@dataclass(frozen=True)
class NamedAreas:
    """Areas of the gazetteer, by their centres. Each reaches as far as its towns are nearest."""

    by_centre: dict[Spot, list[Division]]

    def _of_towns(self) -> Ints:
        districts = towns()["district"].to_numpy()
        unit = np.full(int(districts.max()) + 1, -1)
        ranges = [(r, index) for index, found in enumerate(self.by_centre.values()) for r in found]
        for part, index in sorted(ranges, key=lambda pair: pair[0].level):
            unit[part.first : part.last + 1] = index
        return np.asarray(unit[districts])

    def points(self) -> Floats:
        """Latitudes and longitudes all over the areas."""
        inside = towns().filter(self._of_towns() >= 0).select("lat", "lon").to_numpy()
        inside = inside[:: 1 + len(inside) // _MOST_POINTS]
        spots = _lattice(inside.min(axis=0), inside.max(axis=0))
        land = shapely.STRtree(shapely.points(spots[:, ::-1])).query(
            outlines.land().polygons, "intersects"
        )
        spots = np.r_[inside, spots[np.unique(land[1])]]
        return np.asarray(spots[self.under(*spots.T) >= 0])

    def under(self, lat: Floats, lon: Floats) -> Ints:
        """The area at each point, or -1. The nearest town is never sought over a known border."""
        countries = {part.country for found in self.by_centre.values() for part in found}
        state = pl.when(country="US").then("division").otherwise(pl.lit(""))
        known = towns().with_columns(unit=self._of_towns(), code=pl.col("country") + state)
        known = known.filter(pl.col("country").is_in(countries))
        side = outlines.land().countries[outlines.land().under(lat, lon)].astype(object)
        if "US" in countries:
            shapes, about = outlines.states()
            codes, here = np.array(("US" + about["code"]).to_list()), side == "US"
            states = outlines.Land(shapes, codes, shapely.STRtree(shapes))
            side[here] = codes[states.under(lat[here], lon[here])]
        found = np.full(len(lat), -1)
        for (code,), group in known.group_by("code"):
            here = side == code
            tree = cKDTree(unit_vectors(group["lat"], group["lon"]))
            found[here] = group["unit"].to_numpy()[tree.query(unit_vectors(lat, lon)[here])[1]]
        return found


@dataclass(frozen=True)
class Polygons:
    """A user's own areas, by a point inside each."""

    by_centre: dict[Spot, Any]

    def points(self) -> Floats:
        west, south, east, north = shapely.total_bounds(list(self.by_centre.values()))
        spots = _lattice((south, west), (north, east))
        return np.asarray(spots[self.under(*spots.T) >= 0])

    def under(self, lat: Floats, lon: Floats) -> Ints:
        found = np.full(len(lat), -1)
        tree = shapely.STRtree(shapely.points(lon, lat))
        unit, inside = tree.query(list(self.by_centre.values()), "intersects")
        found[inside] = unit
        return found


Extents = NamedAreas | Polygons
