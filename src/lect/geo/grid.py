"""A map as a raster of cells with its outlines, ready to draw.

Everything is in page coordinates: x runs right and y down, and a cell is one unit wide, so the
cell in row r and column c has its centre at (c + 0.5, r + 0.5). Insets are already in place.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bools, Floats, Integers, Ints, Ints32, Singles
from lect.geo.sphere import chord_to_km, unit_vectors
from lect.io.storage.modelfile import ModelFile, pack_strings

_CACHED_IMAGES = 8
LAYERS = ("land", "area", "borders", "states", "frames")
"""Rings, to fill by the even-odd rule: all `land` in view, and the `area` that the cells cover.
Lines: national `borders` with coasts, `states`, and the `frames` of insets."""


@dataclass(frozen=True)
class Panel:
    """The main map or an inset: its projection, and where its kilometres fall on the page."""

    lat: float
    lon: float
    world: bool
    cell_km: float
    west_km: float
    north_km: float
    left: int
    top: int
    width: int
    height: int

    def to_page(self, km: Floats) -> Floats:
        cells = (km - (self.west_km, self.north_km)) / (self.cell_km, -self.cell_km)
        return np.asarray(cells + np.array([self.left, self.top]))

    def to_km(self, page: Floats) -> Floats:
        km = (page - (self.left, self.top)) * (self.cell_km, -self.cell_km)
        return np.asarray(km + np.array([self.west_km, self.north_km]))


@dataclass(frozen=True)
class Grid:
    """Arrays named for one thing have an entry for each cell."""

    nearest: Ints32
    """For every position of the raster, the nearest cell."""
    row: Ints32
    column: Ints32
    panel: Ints32
    lat: Floats
    lon: Floats
    population: Floats
    places: list[str]
    """The town that a reader would know each cell by."""
    panels: list[Panel]
    outlines: dict[str, list[Singles]]
    """For each of `LAYERS`, its paths as rows of x and y."""
    cities: list[str]
    """Well-known places spread over the map, from the largest down."""
    city_cell: Ints32
    city_xy: Floats

    def __len__(self) -> int:
        return len(self.row)

    @property
    def height(self) -> int:
        return int(self.nearest.shape[0])

    @property
    def width(self) -> int:
        return int(self.nearest.shape[1])

    @property
    def cell_km(self) -> float:
        """The width of a cell on the main map."""
        return self.panels[0].cell_km

    @property
    def span_km(self) -> float:
        """The diagonal of the main map."""
        return float(np.hypot(self.panels[0].width, self.panels[0].height) * self.cell_km)

    @cached_property
    def vectors(self) -> Floats:
        return unit_vectors(self.lat, self.lon)

    @cached_property
    def xy(self) -> Floats:
        return np.asarray(np.c_[self.column, self.row] + 0.5)

    @cached_property
    def area_km2(self) -> Floats:
        return np.asarray(np.array([panel.cell_km**2 for panel in self.panels])[self.panel])

    @cached_property
    def nearest_city(self) -> Ints:
        return np.asarray((self.vectors @ self.vectors[self.city_cell].T).argmax(axis=1))

    @cached_property
    def index(self) -> Ints32:
        """For every position of the raster, its cell or -1."""
        image = np.full(self.nearest.shape, -1, np.int32)
        image[self.row, self.column] = np.arange(len(self))
        return image

    def around(self, cells: Integers, reach: int) -> Ints32:
        """For each cell, the square of cells up to `reach` away in its panel; -1 where none is."""
        down, across = np.indices((2 * reach + 1, 2 * reach + 1)).reshape(2, -1) - reach
        row, column = self.row[cells, None] + down, self.column[cells, None] + across
        inside = (row >= 0) & (row < self.height) & (column >= 0) & (column < self.width)
        near = self.index[row * inside, column * inside]
        return np.where(inside & (self.panel[near] == self.panel[cells, None]), near, -1)

    def with_suburbs_renamed(self) -> Self:
        """For a stored grid whose cells have their own largest town's name: a much larger
        neighbour's takes its place."""
        beside = self.around(np.arange(len(self)), 1)
        sizes = self.population[beside] * (beside >= 0)
        largest = beside[np.arange(len(self)), sizes.argmax(axis=1)]
        source = np.where(sizes.max(axis=1) > 3 * self.population, largest, np.arange(len(self)))
        return replace(self, places=[self.places[cell] for cell in source])

    def raster(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values by cell as an image, continued past the edges so that it can be smoothed."""
        return np.asarray(values[self.nearest])

    def cells_at(self, lat: Floats, lon: Floats) -> tuple[Ints32, Bools]:
        """The nearest cell to each point, and whether the point is on the map."""
        from scipy.spatial import cKDTree

        chord, cell = cKDTree(self.vectors).query(unit_vectors(lat, lon))
        return cell.astype(np.int32), chord_to_km(chord) <= 1.5 * np.sqrt(self.area_km2[cell])

    def blur(self, values: NDArray[Any], width: float, flat_top: bool = False) -> NDArray[Any]:
        """Rows of values by cell, summed under a Gaussian g of `width` cells and height 1.

        With a `flat_top`, under 2g - g²: nearly a disc, and still two separable blurs.
        """
        height, length = self.nearest.shape
        down, across = (_gaussian_band(size, width, values.dtype) for size in (height, length))
        if flat_top:
            narrow = [_gaussian_band(n, width / 2**0.5, values.dtype) for n in (height, length)]
            down, across = np.hstack([2 * down, -narrow[0]]), np.stack([across, narrow[1]])
        padded = np.concatenate([values, np.zeros((len(values), 1), values.dtype)], axis=1)
        places, blurred = self.row * length + self.column, np.empty(values.shape, values.dtype)
        for start in range(0, len(values), _CACHED_IMAGES):
            block = slice(start, start + _CACHED_IMAGES)
            images = padded[block].take(self.index, axis=1)
            images = down @ (images[:, None] @ across).reshape(len(images), -1, length)
            blurred[block] = images.reshape(len(images), -1).take(places, axis=1)
        return blurred

    def to_dict(self) -> dict[str, Any]:
        """What a browser needs to draw the map, as plain lists. A path is x, y, x, y…"""
        outlines = {
            layer: [path.astype(float).round(2).ravel().tolist() for path in paths]
            for layer, paths in self.outlines.items()
        }
        spots = zip(self.cities, self.city_xy.round(2).tolist(), strict=True)
        return {
            "width": self.width,
            "height": self.height,
            "cell_km": self.cell_km,
            "row": self.row.tolist(),
            "column": self.column.tolist(),
            "nearest": self.nearest.ravel().tolist(),
            "outlines": outlines,
            "cities": [{"name": name, "x": x, "y": y} for name, (x, y) in spots],
        }

    def store(self) -> tuple[list[dict[str, Any]], dict[str, NDArray[Any]]]:
        names = ("nearest", "row", "column", "panel", "lat", "lon", "population")
        arrays = {f"grid.{n}": getattr(self, n) for n in (*names, "city_cell", "city_xy")}
        arrays |= pack_strings("grid.places", self.places)
        arrays |= pack_strings("grid.cities", self.cities)
        for layer, paths in self.outlines.items():
            arrays[f"grid.{layer}"] = np.concatenate([np.empty((0, 2), np.float32), *paths])
            arrays[f"grid.{layer}.bounds"] = np.cumsum([0, *map(len, paths)], dtype=np.int64)
        return [asdict(panel) for panel in self.panels], arrays

    @classmethod
    def restore(cls, panels: list[dict[str, Any]], stored: ModelFile) -> Self:
        places, cities = stored.strings("grid.places"), stored.strings("grid.cities")
        each = (len(places),)
        nearest = stored.array("grid.nearest", np.int32, (None, None), below=len(places))
        outlines = {}
        for layer in LAYERS:
            points = stored.array(f"grid.{layer}", np.float32, (None, 2))
            bounds = stored.offsets(f"grid.{layer}.bounds", len(points)).tolist()
            outlines[layer] = [points[start:stop] for start, stop in pairwise(bounds)]
        return cls(
            nearest,
            stored.array("grid.row", np.int32, each, below=nearest.shape[0]),
            stored.array("grid.column", np.int32, each, below=nearest.shape[1]),
            stored.array("grid.panel", np.int32, each, below=len(panels)),
            stored.array("grid.lat", np.float64, each),
            stored.array("grid.lon", np.float64, each),
            stored.array("grid.population", np.float64, each),
            places,
            [Panel(**panel) for panel in panels],
            outlines,
            cities,
            stored.array("grid.city_cell", np.int32, (len(cities),), below=len(places)),
            stored.array("grid.city_xy", np.float64, (len(cities), 2)),
        )


@lru_cache(maxsize=128)
def _gaussian_band(size: int, width: float, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The Gaussian weight between any two of `size` positions in a line."""
    steps = np.arange(size)
    weights = np.exp(-0.5 * (steps / width) ** 2)
    # Tiny numbers are slow to multiply.
    return np.asarray(np.where(weights > 1e-9, weights, 0)[np.abs(steps[:, None] - steps)], dtype)
