"""Shares by polygon, and dialect regions as polygons."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import shapely
from scipy import sparse

from lect.core.arrays import Floats
from lect.core.errors import LectError, listed
from lect.core.messages import note
from lect.dialect.fitted import NO_DATA_BELOW
from lect.dialect.surfaces.area_cells import AreaCells
from lect.dialect.surfaces.regions import DialectRegions
from lect.dialect.survey.ratings import mean_rating
from lect.geo.features import SHIPPED, Features, read_areas
from lect.geo.grid import Grid
from lect.geo.projection import covered_area, shape_to_degrees, shapes_to_page
from lect.geo.sphere import degrees
from lect.io import PathLike
from lect.io.table import unique_names

if TYPE_CHECKING:
    from lect.dialect.model import DialectModel

_LEAST_MAPPED = 0.5
"""An area has shares if this much of it lies on the map."""
_LEAST_MATCH, _FEW_CELLS = 0.6, 4


def _squares(xy: Any) -> Any:
    return shapely.box(*(xy - 0.5).T, *(xy + 0.5).T)


def _overlaps(grid: Grid, placed: Any) -> Any:
    """A sparse row per polygon, with how much of each cell it holds."""
    row, column = np.indices(grid.nearest.shape).reshape(2, -1)
    squares = _squares(np.c_[column, row] + 0.5)
    inside = shapely.intersection(placed, covered_area(grid))
    shapely.prepare(inside)
    polygon, square = shapely.STRtree(squares).query(inside, "intersects")
    sizes, cut = np.ones(len(square)), ~shapely.contains(inside[polygon], squares[square])
    sizes[cut] = shapely.area(shapely.intersection(inside[polygon[cut]], squares[square[cut]]))
    entries = (sizes, (polygon, grid.nearest.ravel()[square]))
    return sparse.csr_array(entries, shape=(len(placed), len(grid)))


def _by_whole_areas(shapes: Any, overlaps: Any, surveyed: AreaCells, density: Floats) -> Any:
    """A polygon made of the survey's own areas takes their cells, and none along its border."""
    lat, lon = degrees(surveyed.centres)
    polygon, unit = shapely.STRtree(shapely.points(lon, lat)).query(shapes, "intersects")
    holds = sparse.csr_array((np.ones(len(unit)), (polygon, unit)), (len(shapes), len(lat) + 1))
    own = holds[:, surveyed.of_cell % (len(lat) + 1)]
    size, shared = overlaps.sum(axis=1), (overlaps * own).sum(axis=1)
    matches = (shared > 0) & ((shared >= _LEAST_MATCH * size) | (size < _FEW_CELLS))
    return own * density * matches[:, None] + overlaps * ~matches[:, None]


def area_shares(
    model: "DialectModel", source: PathLike, questions: Sequence[str] | str, **group: Any
) -> Features:
    """The areas, with the mean of their cells' shares, weighted by where respondents live."""
    areas, grid = read_areas(source), model.grid
    overlaps = _overlaps(grid, shapes_to_page(grid, areas.shapes))
    is_mapped = overlaps @ grid.area_km2 >= _LEAST_MAPPED * _square_km(areas.shapes)
    if not is_mapped.any():
        raise LectError(
            f"None of {areas.source} lies mostly on the model's map. Name other <<areas>>."
        )
    if source in SHIPPED:
        areas, overlaps, is_mapped = (
            areas.where(is_mapped),
            overlaps[is_mapped],
            is_mapped[is_mapped],
        )
    density, surveyed = model.fitted.locator.surfaces.density, model.fitted.areas
    weights = sparse.csr_array(
        overlaps * density
        if surveyed is None
        else _by_whole_areas(areas.shapes, overlaps, surveyed, density)
    )
    weights = weights / np.maximum(weights.sum(axis=1), 1e-300)[:, None]

    def known(values: Any, question: str | None) -> pl.Series:
        enough = is_mapped & (weights @ model.opacity(question) >= NO_DATA_BELOW)
        return pl.Series(values, nan_to_null=True).set(pl.Series(~enough), None)

    regions = model.fitted.regions
    leading = (weights @ np.eye(len(regions.names))[regions.of_cell]).argmax(axis=1)
    columns = [known(np.array(regions.names)[leading], None).alias("dialect_region")]
    names = [questions] if isinstance(questions, str) else list(questions)
    for question in [model.questions[name] for name in names] or model.questions:
        shares = weights @ model.shares(question.id, **group).T
        real = np.arange(len(question.answers)) != question.other
        values = dict(zip(unique_names(question.answers), shares.round(4).T, strict=True))
        # Where the pooled rest leads, the commonest answer may be one of those in it.
        named = pl.Series(question.answers).set(pl.Series(~real), None)
        values["commonest answer"] = named.gather(shares.argmax(axis=1))
        if question.ordered:
            values["mean rating"] = mean_rating(question, shares.T).round(3)
        prefix = "" if len(names) == 1 else f"{question.id}: "
        columns += [
            known(cells, question.id).alias(prefix + name) for name, cells in values.items()
        ]
    if (blank := columns[0].is_null()).any():
        note(
            f"These areas have too few respondents for shares: "
            f"{listed(_labels(areas).filter(blank).to_list())}."
        )
    columns = [*areas.properties, *columns]
    header = unique_names(column.name for column in columns)
    return Features(
        areas.shapes, pl.DataFrame(dict(zip(header, columns, strict=True))), areas.source
    )


def _labels(areas: Features) -> pl.Series:
    named = (column for column in areas.properties if "name" in column.name.casefold())
    return next(named, areas.properties[:, 0])


def _square_km(shapes: Any) -> Any:
    """In the sinusoidal projection, which keeps areas."""
    flat = shapely.transform(
        shapely.segmentize(shapes, 1),
        lambda p: np.c_[p[:, 0] * np.cos(np.radians(p[:, 1])), p[:, 1]],
    )
    return shapely.area(flat) * 111.2**2


def region_shapes(model: "DialectModel", regions: DialectRegions) -> Features:
    """Each dialect region's land, as far as there are respondents enough."""
    grid, density = model.grid, model.fitted.locator.surfaces.density
    label = grid.raster(np.where(model.opacity() >= NO_DATA_BELOW, regions.of_cell, -1))
    ground = covered_area(grid)
    shapes = [
        shape_to_degrees(
            grid,
            shapely.coverage_union_all(_squares(np.argwhere(label == index)[:, ::-1] + 0.5)).buffer(
                0
            )
            & ground,
        )
        for index in range(len(regions.names))
    ]
    shares = np.bincount(regions.of_cell, density).round(4)
    about = pl.DataFrame({"region": regions.names, "share_of_respondents": shares})
    found = Features(np.array(shapes), about, "the dialect regions")
    return found.where(~shapely.is_empty(found.shapes) & ~shapely.is_missing(found.shapes))
