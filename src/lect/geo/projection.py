"""Equal-area projections, and bringing outlines into them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyproj
import shapely

from lect.core.arrays import Floats
from lect.geo.grid import Grid
from lect.geo.sphere import EARTH_RADIUS_KM, distance_km, mean_position, unit_vectors

Box = tuple[float, float, float, float]
_WORLD_FROM_KM = 7000
_WORLD_DETAIL = 0.15  # degrees


@dataclass(frozen=True)
class Projection:
    """Lambert's azimuthal projection around a centre, or Equal Earth. Units are kilometres."""

    lat: float
    lon: float
    world: bool = False

    @classmethod
    def fitting(cls, lat: Floats, lon: Floats) -> "Projection":
        """The projection that shows these points with north up in their middle."""
        vectors = unit_vectors(lat, lon)
        rough = cls(*mean_position(vectors))
        points = rough.forward(lat, lon).clip(-2 * EARTH_RADIUS_KM, 2 * EARTH_RADIUS_KM)
        centre = rough.inverse((points.min(axis=0) + points.max(axis=0))[None] / 2)
        if distance_km(vectors, unit_vectors(*centre)).max() <= _WORLD_FROM_KM:
            return cls(round(float(centre[0][0]), 3), round(float(centre[1][0]), 3))
        return cls(0.0, 0.0, world=True)

    @cached_property
    def _proj(self) -> pyproj.Proj:
        name = "eqearth" if self.world else "laea"
        radius = EARTH_RADIUS_KM * 1000
        return pyproj.Proj(proj=name, lat_0=self.lat, lon_0=self.lon, R=radius, units="km")

    def forward(self, lat: Floats, lon: Floats) -> Floats:
        return np.column_stack(self._proj(np.array(lon), np.array(lat)))

    def inverse(self, points: Floats) -> tuple[Floats, Floats]:
        lon, lat = self._proj(points[:, 0].copy(), points[:, 1].copy(), inverse=True)
        return np.atleast_1d(lat), np.atleast_1d(lon)

    def project(self, shapes: Any) -> Any:
        """Shapely geometries from degrees to kilometres."""
        flat = shapely.transform(
            shapely.segmentize(shapes, 1.0), lambda points: self.forward(points[:, 1], points[:, 0])
        )
        return shapely.make_valid(flat, method="structure", keep_collapsed=False)

    def view(self, shapes: Any, box: Box) -> Any:
        """What shows of each geometry within a box of kilometres."""
        if self.world:
            shapes = shapely.simplify(shapes, _WORLD_DETAIL, preserve_topology=False)
        else:
            # The far side of the globe can't be projected, so it is cut away first.
            window = self._window(box)
            shapes = shapely.intersection(shapes, window)
        return shapely.intersection(self.project(shapes), shapely.box(*box))

    def _window(self, box: Box) -> Any:
        """An area in degrees that holds the box."""
        xs, ys = np.meshgrid(np.linspace(box[0], box[2], 40), np.linspace(box[1], box[3], 40))
        lat, lon = self.inverse(np.c_[xs.ravel(), ys.ravel()])
        on_globe = np.isfinite(lat)
        lat, turn = lat[on_globe], (lon[on_globe] - self.lon + 180) % 360 - 180
        pad = 0.05 * np.ptp(lat) + 0.01
        west, east = self.lon + turn.min() - 2 * pad, self.lon + turn.max() + 2 * pad
        south, north = lat.min() - pad, lat.max() + pad
        return shapely.union_all(
            [shapely.box(west + lap, south, east + lap, north) for lap in (-360, 0, 360)]
        )


def cell_corners(grid: Grid) -> Floats:
    """Each cell's outline as longitudes and latitudes, closed and anticlockwise."""
    square = np.array([(-1, 1), (1, 1), (1, -1), (-1, -1), (-1, 1)]) / 2
    corners = np.empty((len(grid), len(square), 2))
    for index, panel in enumerate(grid.panels):
        here = grid.panel == index
        km = panel.to_km((grid.xy[here, None] + square).reshape(-1, 2))
        lat, lon = Projection(panel.lat, panel.lon, panel.world).inverse(km)
        corners[here] = np.c_[lon, lat].reshape(-1, len(square), 2)
    corners = np.where(np.isfinite(corners), corners, np.c_[grid.lon, grid.lat][:, None])
    # A cell on the antimeridian stops there, instead of wrapping around the world.
    centre = grid.lon[:, None]
    corners[..., 0] = np.clip(centre + (corners[..., 0] - centre + 180) % 360 - 180, -180, 180)
    return corners
