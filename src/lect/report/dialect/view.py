"""What part of the page a map shows, what it is clipped to, and which towns it names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.path import Path

from lect.core.arrays import Bools, Floats
from lect.core.errors import LectError, listed, quoted, unknown
from lect.dialect.fitted import NO_DATA_BELOW
from lect.geo.grid import Grid
from lect.io import PathLike
from lect.io.columns.cells import comma_list

Box = tuple[float, float, float, float]
"""Left, top, right and bottom on the page."""
Label = tuple[str, float, float, bool]
"""A town's name and position, and whether the name goes to its left."""
LABELLED_CITIES = 24
_MARGIN = 0.04


@dataclass(frozen=True)
class View:
    box: Box
    clip: list[Floats] | None = None
    """The rings of the user's polygons, outside which nothing is coloured."""
    lines: list[Floats] | None = None

    @property
    def width(self) -> float:
        return self.box[2] - self.box[0]

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]

    def shows(self, xy: Floats) -> Bools:
        """Whether each point is in or beside the polygons, if there are any."""
        if self.clip is None:
            return np.ones(len(xy), bool)
        around = xy[:, None] + 0.3 * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
        rings = [Path(ring).contains_points(around.reshape(-1, 2)) for ring in self.clip]
        return np.asarray((np.sum(rings, axis=0) % 2).reshape(-1, 5).any(axis=1))


def _around(grid: Grid, points: Floats, margin: float = _MARGIN) -> Box:
    low, high = points.min(axis=0), points.max(axis=0)
    pad = margin * (high - low).max()
    (left, top), (right, bottom) = (
        np.maximum(low - pad, 0),
        np.minimum(high + pad, (grid.width, grid.height)),
    )
    return float(left), float(top), float(right), float(bottom)


def data_view(grid: Grid, opacity: Floats | None = None) -> View:
    """The cells that have data. All of the map, if that is not much more."""
    whole = View((0, 0, grid.width, grid.height))
    if opacity is None or (opacity >= NO_DATA_BELOW).sum() < 10:
        return whole
    spots = grid.xy[opacity >= NO_DATA_BELOW]
    cropped = View(_around(grid, np.r_[spots - 1, spots + 1]))
    return cropped if cropped.width * cropped.height < 0.8 * grid.width * grid.height else whole


def chosen_view(grid: Grid, opacity: Floats, crop: Any, areas: PathLike | None) -> View:
    """`crop` is 'none', four bounds in degrees, or names of areas: by default, of shipped ones."""
    parts = comma_list(crop) or []
    if parts in ([], ["none"]) and areas is None:
        return data_view(grid, None if parts else opacity)
    import shapely

    from lect.geo.projection import covered_area, rings_of, shapes_to_page, windows

    is_box = len(parts) == 4 and all(re.fullmatch(r"-?\d+(\.\d*)?", part) for part in parts)
    names = [] if is_box or parts == ["none"] else parts
    box, clip, lines = data_view(grid, None if parts else opacity).box, None, None
    if areas is not None or names:
        placed = shapes_to_page(grid, _named_shapes(areas, names))
        union = shapely.union_all(placed)
        if not union.area:
            raise LectError(f"{listed(names) or areas} lies off the model's map.")
        clip, lines = rings_of(union & covered_area(grid)) or rings_of(union), rings_of(placed)
        if names or (not parts and areas not in ("states", "countries")):
            box = _around(grid, shapely.get_coordinates(union))
    if is_box:
        west, south, east, north = map(float, parts)
        valid = west < east and -90 <= south < north <= 90
        shown = shapes_to_page(grid, [shapely.box(west, south, east, north)] * valid)
        if not shapely.area(shown).any():
            raise LectError(
                f"<<crop>> takes west,south,east,north in degrees, and {quoted(','.join(parts))} "
                "shows nothing of the map."
            )
        largest = max((shown[0] & window for window in windows(grid.panels)), key=shapely.area)
        box = _around(grid, shapely.get_coordinates(largest), 0)
    return View(box, clip, lines)


def _named_shapes(areas: PathLike | None, names: list[str]) -> Any:
    from lect.geo.features import SHIPPED, read_areas
    from lect.geo.towns import name_keys

    sources = [read_areas(source) for source in (SHIPPED if areas is None else [areas])]
    if not names:
        return sources[0].shapes
    shapes = []
    for name, key in zip(names, name_keys(pl.Series(names)), strict=True):
        matches = (
            found.shapes[np.any([name_keys(c).eq_missing(key) for c in found.properties], axis=0)]
            for found in sources
        )
        if (chosen := next(filter(len, matches), None)) is None:
            known = (text for found in sources for c in found.properties for text in c if text)
            raise unknown("area", name, known, " or ".join(found.source for found in sources))
        shapes += list(chosen)
    return np.array(shapes)


def labels_for(
    grid: Grid, view: View, scale: float, wanted: int | str | Sequence[str] | None
) -> list[Label]:
    """So many large towns as fit at `scale` inches a cell, or else the named ones."""
    if isinstance(wanted, str) and wanted.strip().isdecimal():
        wanted = int(wanted)
    if wanted is None or isinstance(wanted, int):
        shown = (grid.panel[grid.city_cell] == 0) & view.shows(grid.city_xy)
        towns = [(grid.cities[city], *grid.city_xy[city]) for city in np.flatnonzero(shown)]
        return _fitting(towns, view, scale, 0.3)[
            : LABELLED_CITIES if wanted is None else max(wanted, 0)
        ]
    from lect.geo.names import country_of, find_town
    from lect.geo.projection import points_to_page

    home, towns = country_of(pl.Series(grid.cities, dtype=pl.String)), []
    for name in [wanted] if isinstance(wanted, str) else wanted:
        town = find_town(name, home)
        xy = town and points_to_page(grid, np.array([town.lat]), np.array([town.lon]))[0]
        if xy is None or np.isnan(xy).any():
            raise LectError(
                f"Can't tell where {quoted(name)} is on the map. Add its state or country, and "
                "give <<labels>> one town at a time."
            )
        towns.append((name, *xy))
    return _fitting(towns, view, scale, -np.inf)


def _fitting(towns: list[Any], view: View, scale: float, gap: float) -> list[Label]:
    boxes: list[tuple[float, float, float]] = []
    labels: list[Label] = []
    room, edge = gap / scale, 0.06 / scale
    for name, x, y in towns:
        name = name.partition(",")[0]
        length = (0.06 * len(name) + 0.08) / scale
        leftward = bool(x + length > view.box[2])
        left = x - length * leftward
        clear = all(
            abs(y - other) > room or left > stop + room or left + length < start - room
            for start, stop, other in boxes
        )
        if clear and view.box[0] < x < view.box[2] and view.box[1] + edge < y < view.box[3] - edge:
            boxes.append((left, left + length, y))
            labels.append((name, float(x), float(y), leftward))
    return labels
