"""Laying a grid over the places of a survey."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np
import polars as pl
import shapely
from scipy.ndimage import binary_dilation, distance_transform_edt
from scipy.spatial import cKDTree

from lect.core.arrays import Bools, Floats, Ints, Ints32, Singles
from lect.geo.extent import Area, find_areas
from lect.geo.grid import LAYERS, Grid, Panel
from lect.geo.outlines import land, state_lines
from lect.geo.projection import Box, Projection, rings_of, windows
from lect.geo.sphere import EARTH_RADIUS_KM, unit_vectors
from lect.geo.towns import towns
from lect.runtime.parallel import map_threads

_MOST_POSITIONS = 30_000
_INSET_SIZE = 0.2
"""The most that an inset measures, relative to the main map."""
_CITIES = 150
_TOWNS_AROUND, _NAME_REACH, _FARTHEST_NAME_KM = 40, 0.65, 100
_DETAIL = 0.04
"""Outlines are simplified to this share of a cell."""


@dataclass(frozen=True)
class _ProjectedArea:
    """An area with its shapes in kilometres."""

    area: Area
    points: Floats
    covered: Any
    countries: list[Any]


def lay_grid(lat: Floats, lon: Floats, counts: Ints, cells: int) -> Grid:
    """About `cells` square cells of equal area over the land where these sites are."""
    parts = map_threads(lambda area: _shapes(area, lat, lon), find_areas(lat, lon, counts))
    width, height = _size(parts[0].area.box)
    cell_km = max(parts[0].covered.area / cells, width * height / _MOST_POSITIONS) ** 0.5
    panels = [_panel(parts[0].area, cell_km)]
    masks = [_cells(parts[0], panels[0])]
    taken = masks[0].copy()
    for part in parts[1:]:
        scale = max(cell_km, max(_size(part.area.box)) / (_INSET_SIZE * max(masks[0].shape)))
        panel = _panel(part.area, scale)
        masks.append(_cells(part, panel))
        taken, top, left = _make_room(taken, panel.height, panel.width)
        panels.append(replace(panel, top=top, left=left))

    spots, places = [], []
    for index, (part, panel, mask) in enumerate(zip(parts, panels, masks, strict=True)):
        row, column = (np.argwhere(mask) + np.array([panel.top, panel.left])).T
        centres = panel.to_km(np.c_[column, row] + 0.5)
        spots.append(np.c_[row, column, np.full(len(row), index)])
        places.append(np.column_stack(part.area.projection.inverse(centres)))
    on_globe = np.isfinite(np.vstack(places)).all(axis=1)
    row, column, panel_of = np.vstack(spots)[on_globe].T.astype(np.int32, order="C")
    north, east = np.vstack(places)[on_globe].T.copy()
    index_image = np.full(taken.shape, -1, np.int32)
    index_image[row, column] = np.arange(len(row))

    def outlines() -> dict[str, list[Singles]]:
        main, page = _to_page_end(parts[0], panels[0], len(taken))
        return _outlines([main, *parts[1:]], [page, *panels[1:]])

    jobs: list[Callable[[], Any]] = [
        outlines,
        partial(_towns, parts, panels, index_image, unit_vectors(north, east), panel_of),
    ]
    paths, (population, names, cities) = map_threads(call, jobs)
    return Grid(
        _nearest_cells(index_image, panels),
        row,
        column,
        panel_of,
        north,
        east,
        population,
        names,
        panels,
        paths,
        cities["label"].to_list(),
        cities["cell"].to_numpy().astype(np.int32),
        cities.select("x", "y").to_numpy().astype(float).reshape(-1, 2),
    )


def _size(box: Box) -> tuple[float, float]:
    return box[2] - box[0], box[3] - box[1]


def _shapes(area: Area, lat: Floats, lon: Floats) -> _ProjectedArea:
    world, span = land(), max(_size(area.box))
    points = area.projection.forward(lat[area.sites], lon[area.sites])
    shapes, countries = _land_in(area.projection, area.box)
    own = shapely.union_all([countries.get(code) for code in area.countries])
    tiles = np.unique((points / (span / 150)).round(), axis=0) * (span / 150)
    gaps = cKDTree(tiles).query(tiles, [2])[0]
    reach = float(np.clip(2 * np.quantile(np.minimum(gaps, span), 0.9), span / 30, span / 5))
    near = shapely.union_all(shapely.buffer(shapely.points(tiles), reach * 1.5, quad_segs=6))
    near = near.buffer(-reach / 2) & shapely.box(*area.box)
    ashore = shapely.dwithin(_prepared(own), shapely.points(tiles), span / 50).mean() > 0.7
    if ashore and len(area.whole):
        # Across the border, lone respondents would draw specks and arms.
        home = shapely.union_all(
            [countries[code] for code in np.unique(world.countries[area.whole])]
        )
        near = (near & home) | near.buffer(-1.25 * reach).buffer(1.25 * reach)
    covered = shapely.union_all([near & own if ashore else near, *shapes[area.whole]])
    return _ProjectedArea(area, points, covered, list(countries.values()))


def _land_in(projection: Projection, box: Box) -> tuple[Any, dict[str, Any]]:
    """What shows of each landmass, and of each country."""
    shapes, codes = projection.view(land().polygons, box), land().countries
    shown = ~shapely.is_empty(shapes)
    return shapes, {
        c: shapely.union_all(shapes[shown & (codes == c)]) for c in np.unique(codes[shown])
    }


def _to_page_end(part: _ProjectedArea, panel: Panel, rows: int) -> tuple[_ProjectedArea, Panel]:
    """Where insets add rows to the page, the land goes on beside them, with no false coast."""
    if rows == panel.height:
        return part, panel
    west, _, east, north = part.area.box
    area = replace(part.area, box=(west, panel.north_km - rows * panel.cell_km, east, north))
    countries = list(_land_in(area.projection, area.box)[1].values())
    return replace(part, area=area, countries=countries), replace(panel, height=rows)


def _prepared(shape: Any) -> Any:
    shapely.prepare(shape)
    return shape


def _panel(area: Area, cell_km: float) -> Panel:
    width, height = (max(1, round(size / cell_km)) for size in _size(area.box))
    west = (area.box[0] + area.box[2] - width * cell_km) / 2
    north = (area.box[1] + area.box[3] + height * cell_km) / 2
    view = area.projection
    return Panel(view.lat, view.lon, view.world, cell_km, west, north, 0, 0, width, height)


def _cells(part: _ProjectedArea, panel: Panel) -> Bools:
    """The panel's cells that lie on the covered land or hold a respondent."""
    row, column = np.indices((panel.height, panel.width)).reshape(2, -1)
    centres = shapely.points(panel.to_km(np.c_[column, row] + 0.5))
    near = shapely.dwithin(_prepared(part.covered), centres, panel.cell_km / 4)
    mask = np.asarray(near).reshape(panel.height, panel.width)
    x, y = panel.to_page(part.points).astype(int).T
    mask[y.clip(0, panel.height - 1), x.clip(0, panel.width - 1)] = True
    return mask


def _make_room(taken: Bools, height: int, width: int) -> tuple[Bools, int, int]:
    """Claim the lowest, leftmost free spot for an inset, adding rows below until there is one."""
    while True:
        if height <= len(taken):
            crowded = binary_dilation(taken, np.ones((3, 3)))
            windows = np.lib.stride_tricks.sliding_window_view
            shape = (height, min(width, taken.shape[1]))
            free = ~np.asarray(windows(crowded, shape).any(axis=(2, 3)))
            if free[-1].any():
                top, left = len(free) - 1, int(free[-1].argmax())
                taken[top:, left : left + width] = True
                return taken, top, left
        taken = np.pad(taken, ((0, 1), (0, 0)))


def _nearest_cells(index_image: Ints32, panels: list[Panel]) -> Ints32:
    def filled(image: Ints32) -> Ints32:
        where = distance_transform_edt(image < 0, return_distances=False, return_indices=True)
        return np.asarray(image[tuple(where)])

    nearest = filled(index_image)
    for panel in panels[1:]:
        window = np.s_[panel.top : panel.top + panel.height, panel.left : panel.left + panel.width]
        nearest[window] = filled(index_image[window])
    return nearest


def _outlines(parts: list[_ProjectedArea], panels: list[Panel]) -> dict[str, list[Singles]]:
    frames = windows(panels)
    layers: dict[str, list[Singles]] = {layer: [] for layer in LAYERS}
    for part, panel, window in zip(parts, panels, frames, strict=True):
        lines = part.area.projection.view(state_lines(), part.area.box)
        pieces = [part.countries, shapely.boundary(part.countries), lines]
        ground, edges, states = map_threads(shapely.union_all, pieces)
        inside = shapely.box(*part.area.box).buffer(-panel.cell_km / 100)
        shapes = {
            "land": ground,
            "area": part.covered,
            "borders": shapely.line_merge(edges & inside),
            "states": shapely.line_merge(states & ground),
        }
        for layer, shape in shapes.items():
            placed = shapely.transform(shape, panel.to_page).simplify(_DETAIL)
            if not placed.is_valid:
                placed = shapely.make_valid(placed, method="structure", keep_collapsed=False)
            layers[layer] += _paths(placed & window, rings=layer in ("land", "area"))
    layers["frames"] = [path for frame in frames[1:] for path in _paths(frame, rings=True)]
    return layers


def _paths(shape: Any, rings: bool) -> list[Singles]:
    lines = map(shapely.get_coordinates, shapely.get_parts(shapely.get_parts(shape)))
    paths = (path.astype(np.float32) for path in (rings_of(shape) if rings else lines))
    return [path for path in paths if len(path) > 1 and np.ptp(path, axis=0).max() > 4 * _DETAIL]


def _towns(
    parts: list[_ProjectedArea],
    panels: list[Panel],
    index_image: Ints32,
    vectors: Floats,
    panel_of: Ints32,
) -> tuple[Floats, list[str], pl.DataFrame]:
    """Each cell's population and name, and the cities."""
    codes = {code for part in parts for code in part.area.countries}
    known = towns().filter(pl.col("country").is_in(codes))
    known = known if known.height else towns()
    short = pl.col("country").is_in(["US", "CA", "AU"]) & (pl.col("division") != "")
    label = pl.when(short).then(pl.col("name") + ", " + pl.col("division")).otherwise("name")
    lat, lon = known["lat"].to_numpy(), known["lon"].to_numpy()
    cell, page = np.full(known.height, -1), np.zeros((known.height, 2))
    for part, panel in zip(parts, panels, strict=True):
        xy = panel.to_page(part.area.projection.forward(lat, lon))
        corner = np.array([panel.left, panel.top])
        inside = ((xy >= corner) & (xy < corner + (panel.width, panel.height))).all(axis=1)  # noqa: RUF005
        found = np.full(known.height, -1)
        found[inside] = index_image[xy[inside, 1].astype(int), xy[inside, 0].astype(int)]
        # Behind an inset lies land that isn't the inset's.
        apart = np.linalg.norm(vectors[found] - unit_vectors(lat, lon), axis=1) * EARTH_RADIUS_KM
        here = (found >= 0) & (apart < 4 * panel.cell_km)
        cell[here], page[here] = found[here], xy[here]
    known = known.with_columns(label=label, cell=cell, x=page[:, 0], y=page[:, 1])
    mapped = known.filter(pl.col("cell") >= 0)
    nearest = known[np.unique(cKDTree(unit_vectors(lat, lon)).query(vectors)[1])]
    largest = mapped.unique("cell", keep="first", maintain_order=True)
    sizes = np.array([panel.cell_km for panel in panels])[panel_of]
    names = _best_known(pl.concat([largest, nearest]), vectors, sizes)
    population = np.bincount(mapped["cell"].to_numpy(), mapped["population"], len(vectors))
    spacing = np.sqrt(len(vectors) / _CITIES) / 2
    return (
        population.astype(float),
        names,
        _spread(
            largest.filter(pl.col("label") == pl.Series(names).gather(largest["cell"])), spacing
        ),
    )


def _best_known(known: pl.DataFrame, vectors: Floats, cell_km: Floats) -> list[str]:
    """For each cell, the town with the most inhabitants, discounted by a Gaussian of its distance.

    So a suburb takes its city's name on a coarse grid, and keeps its own on a fine one.
    """
    sites = unit_vectors(known["lat"].to_numpy(), known["lon"].to_numpy())
    chord, near = cKDTree(sites).query(vectors, range(1, min(_TOWNS_AROUND, len(sites)) + 1))
    reach = np.minimum(_NAME_REACH * cell_km, _FARTHEST_NAME_KM)[:, None]
    scores = np.log(known["population"].to_numpy()[near] + 500.0)
    scores -= 0.5 * (chord * EARTH_RADIUS_KM / reach) ** 2
    return known["label"].gather(near[np.arange(len(near)), scores.argmax(axis=1)]).to_list()


def _spread(candidates: pl.DataFrame, spacing: float) -> pl.DataFrame:
    """The largest towns that are no larger one's suburb, then smaller ones to fill the gaps."""
    xy = candidates.select("x", "y").to_numpy()
    apart, chosen = np.full(len(xy), np.inf), list[int]()
    while len(chosen) < _CITIES:
        free = apart > (0.45 * spacing if len(chosen) < _CITIES / 2 else spacing)
        if not free.any():
            break
        chosen.append(int(free.argmax()))
        apart = np.minimum(apart, np.hypot(*(xy - xy[chosen[-1]]).T))
    return candidates.select(pl.all().gather(pl.Series(chosen, dtype=pl.Int64)))
