"""Equal-area projections, and bringing outlines into them."""

from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pyproj
import shapely
from scipy.spatial import cKDTree

from lect.core.arrays import Floats
from lect.geo.grid import Grid, Panel
from lect.geo.sphere import EARTH_RADIUS_KM, distance_km, mean_position, unit_vectors

Box = tuple[float, float, float, float]
_WORLD_FROM_KM = 7000
_FADE_CELLS = 3.5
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
        lat, lon = _projection(panel).inverse(km)
        corners[here] = np.c_[lon, lat].reshape(-1, len(square), 2)
    corners = np.where(np.isfinite(corners), corners, np.c_[grid.lon, grid.lat][:, None])
    # A cell on the antimeridian stops there, instead of wrapping around the world.
    centre = grid.lon[:, None]
    corners[..., 0] = np.clip(centre + (corners[..., 0] - centre + 180) % 360 - 180, -180, 180)
    return corners


def _projection(panel: Panel) -> Projection:
    return Projection(panel.lat, panel.lon, panel.world)


def _frame(panel: Panel) -> Any:
    return shapely.box(panel.left, panel.top, panel.left + panel.width, panel.top + panel.height)


def windows(panels: list[Panel]) -> list[Any]:
    """The part of the page that each panel shows: insets hide some of the main map."""
    main, *insets = map(_frame, panels)
    return [main - shapely.union_all(insets) if insets else main, *insets]


def shapes_to_page(grid: Grid, shapes: Any) -> Any:
    """What shows of each polygon, from degrees to page coordinates."""
    parts = []
    for panel, window in zip(grid.panels, windows(grid.panels), strict=True):
        (west, north), (east, south) = panel.to_km(np.reshape(_frame(panel).bounds, (2, 2)))
        seen = _projection(panel).view(shapes, (west, south, east, north))
        placed = shapely.make_valid(shapely.transform(seen, panel.to_page), method="structure")
        parts.append(shapely.intersection(placed, window))
    return shapely.union_all(parts, axis=0)


def shape_to_degrees(grid: Grid, shape: Any) -> Any:
    """A polygon on the page, in degrees. It is cut at the antimeridian."""
    parts = []
    for panel, window in zip(grid.panels, windows(grid.panels), strict=True):

        def unproject(page: Floats, panel: Panel = panel) -> Floats:
            lat, lon = _projection(panel).inverse(panel.to_km(page))
            east = panel.lon + (lon - panel.lon + 180) % 360 - 180
            return np.asarray(np.nan_to_num(np.c_[east, lat]))

        part = shapely.transform(shapely.segmentize(shape & window, 1), unproject)
        part = shapely.make_valid(part, method="structure", keep_collapsed=False)
        laps = (shapely.transform(part, partial(np.add, (lap, 0))) for lap in (-360, 0, 360))
        parts += [lap & shapely.box(-180, -90, 180, 90) for lap in laps]
    pieces = shapely.get_parts(shapely.get_parts(shapely.union_all(parts)))
    return shapely.multipolygons(pieces[shapely.area(pieces) > 0])


def points_to_page(grid: Grid, lat: Floats, lon: Floats) -> Floats:
    """Each point's x and y, or NaN if it is off the map."""
    cell, on_map = grid.cells_at(lat, lon)
    page = np.full((len(lat), 2), np.nan)
    for index, panel in enumerate(grid.panels):
        if (here := on_map & (grid.panel[cell] == index)).any():
            page[here] = panel.to_page(_projection(panel).forward(lat[here], lon[here]))
    return page


def covered_area(grid: Grid) -> Any:
    """The land that the cells cover, on the page."""
    rings = [shapely.Polygon(ring) for ring in grid.outlines["area"] if len(ring) > 3]
    valid = shapely.make_valid(rings, method="structure", keep_collapsed=False)
    return reduce(shapely.symmetric_difference, valid, shapely.Polygon())


def edge_fade(grid: Grid) -> Floats:
    """By cell, from 0 where the mapped area ends in open country to 1 a few cells inside.

    A sharp edge there would look like a coast or a border.
    """
    lines = [shapely.linestrings(path) for path in grid.outlines["borders"]]
    real = shapely.multilinestrings([*lines, *(_frame(panel).exterior for panel in grid.panels)])
    rings = [shapely.linestrings(ring) for ring in grid.outlines["area"]]
    edge = shapely.points(shapely.get_coordinates(shapely.segmentize(rings, 0.5)))
    shapely.prepare(real)
    loose = edge[~shapely.dwithin(real, edge, 0.75)]
    if not len(loose):
        return np.ones(len(grid))
    apart = cKDTree(shapely.get_coordinates(loose)).query(grid.xy)[0]
    return np.asarray(np.clip((apart - 0.5) / _FADE_CELLS, 0, 1) ** 1.5)


def rings_of(shape: Any) -> list[Floats]:
    """Shells and holes wind opposite ways, so that any fill rule gives the same picture."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return list(map(shapely.get_coordinates, shapely.get_rings(shapely.orient_polygons(parts))))
