"""Maps as PNG, SVG or PDF, and their data as GeoJSON or tables."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import polars as pl
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from lect.core.errors import LectError
from lect.dialect import DialectModel, Location, SiteAnswers
from lect.dialect.fitted import NO_DATA_BELOW
from lect.geo import CREDIT
from lect.io import write_table
from lect.io.paths import PathLike, atomic_path, extension
from lect.report.dialect import layers
from lect.report.dialect.colours import Palette
from lect.report.dialect.drawing import draw_layer
from lect.report.dialect.layers import Layer
from lect.report.dialect.view import chosen_view
from lect.report.figures import save_figure

if TYPE_CHECKING:
    from lect.geo.features import Features

_PICTURES, _TABLES = (".png", ".svg", ".pdf"), (".csv", ".tsv", ".xlsx", ".parquet")
_NOISE = "The survey's answers show no relation to place, so this pattern is chance"


@dataclass(frozen=True, kw_only=True)
class MapStyle:
    """How a map looks. The functions that draw take these as keywords."""

    title: str | None = None
    """The map's title."""
    palette: str | Sequence[str] | Mapping[str, str] | None = None
    """Colours in the legend's order or by answer, or the name of a matplotlib colour map."""
    width: float | None = None
    height: float | None = None
    """In inches, of the whole figure."""
    crop: str | Sequence[Any] | None = None
    """West, south, east and north in degrees; names of areas; or 'none' for all of the map."""
    labels: int | str | Sequence[str] | None = None
    """How many towns to name, or which."""
    areas: PathLike | None = None
    """Polygons to clip to and outline: a file, 'states' of the US, or 'countries'."""

    def draw(self, model: DialectModel, layer: Layer) -> Figure:
        layer = layer if self.title is None else replace(layer, title=self.title)
        if model.fitted.is_noise:
            layer = replace(layer, subtitle=f"{_NOISE}. {layer.subtitle}")
        view = chosen_view(model.grid, model.opacity(), self.crop, self.areas)
        size: dict[str, Any] = {"width": self.width, "height": self.height}
        return draw_layer(model.grid, layer, model.source, view=view, labels=self.labels, **size)


def write_map(
    model: DialectModel,
    path: PathLike,
    question: str,
    answer: Any = None,
    *,
    age: Any = None,
    gender: Any = None,
    sites: SiteAnswers | None = None,
    **style: Any,
) -> None:
    """Write the map of one answer, or of all of a question's.

    Args:
        model: A fitted `DialectModel`.
        path: A .png, .svg, .pdf or .geojson file; with `areas`, also a table of their shares.
        question: A question's id or wording.
        answer: An answer's code or wording; by default all.
        age: An age or age group, for a model that knows of ages.
        gender: A gender, likewise.
        sites: What `model.site_answers` gives, to show the sites and their raw answers.
        style: `title=`, `palette=`, `width=` and `height=` in inches, `crop=`, `labels=`, and
            `areas=`: polygons to clip to, as a file, 'states' or 'countries'.

    Example::

        lect.write_map(model, "pop.png", "drink", "pop", crop="Ohio,Michigan", labels=8)
    """
    look, kind = MapStyle(**style), _format(path)
    if kind in _PICTURES:
        figure = draw_map(model, question, answer, age=age, gender=gender, sites=sites, **style)
        save_figure(figure, path)
    elif look.areas is not None:
        write_areas(model, path, look.areas, question, age=age, gender=gender)
    elif kind == ".geojson":
        layer = _layer(model, question, answer, look, None, age=age, gender=gender)
        _write_geojson(path, model, _cell_features(model, layer, question), layer)
    else:
        raise LectError("A table of shares has a row per area. Name them with <<areas=states>>.")


def draw_map(
    model: DialectModel,
    question: str,
    answer: Any = None,
    *,
    age: Any = None,
    gender: Any = None,
    sites: SiteAnswers | None = None,
    **style: Any,
) -> Figure:
    """What `write_map` draws, as a matplotlib figure."""
    look = MapStyle(**style)
    return look.draw(model, _layer(model, question, answer, look, sites, age=age, gender=gender))


def draw_location(location: Location) -> Figure:
    """A speaker's posterior, best guess and 80% region."""
    return draw_layer(location.grid, layers.location_layer(location), location.source, location)


def write_areas(
    model: DialectModel,
    path: PathLike,
    areas: PathLike,
    questions: Sequence[str] | str = (),
    **group: Any,
) -> pl.DataFrame:
    """Write `model.area_shares` as a table, or with its polygons as GeoJSON."""
    from lect.dialect.areas import area_shares

    kind = _format(path, (".geojson", *_TABLES))
    found = area_shares(model, areas, questions, **group)
    if kind == ".geojson":
        _write_geojson(path, model, _polygon_features(found))
    else:
        write_table(found.properties, path)
    return found.properties


def write_regions(
    model: DialectModel, path: PathLike, *, regions: int | None = None, **style: Any
) -> list[str]:
    """Write the dialect regions: as a map, as polygons, or as a table with a row per cell.

    Args:
        model: A fitted `DialectModel`.
        path: A .png, .svg, .pdf, .geojson, .csv or .xlsx file.
        regions: How many, from 2 to 12; by default, those of training.
        style: As for `write_map`.

    Returns:
        Their names.

    Example::

        lect.write_regions(model, "regions.geojson", regions=5)
    """
    look, kind, found = MapStyle(**style), _format(path), layers.chosen_regions(model, regions)
    layer, grid = layers.regions_layer(model, found, Palette.of(look.palette)), model.grid
    if kind in _PICTURES:
        save_figure(look.draw(model, layer), path)
    elif kind == ".geojson":
        from lect.dialect.areas import region_shapes

        shapes = region_shapes(model, found)
        fills = shapes.properties["region"].replace_strict(dict(layer.swatches))
        filled = replace(shapes, properties=shapes.properties.with_columns(fill=fills))
        _write_geojson(path, model, _polygon_features(filled), layer)
    else:
        names = pl.Series(found.names).gather(found.of_cell)
        cells = {"place": grid.places, "lat": grid.lat.round(4), "lon": grid.lon.round(4)}
        frame = pl.DataFrame({**cells, "region": names})
        write_table(frame.filter(model.opacity() >= NO_DATA_BELOW), path)
    return found.names


def _format(path: PathLike, known: Sequence[str] = (*_PICTURES, ".geojson", *_TABLES)) -> str:
    if extension(path) not in known:
        endings = f"{', '.join(known[:-1])} or {known[-1]}"
        raise LectError(f"Can't tell which format {path} is. End it in {endings}.")
    return extension(path)


def _layer(
    model: DialectModel,
    question: str,
    answer: Any,
    look: MapStyle,
    sites: SiteAnswers | None,
    **group: Any,
) -> Layer:
    palette = Palette.of(look.palette)
    for name in palette.by_answer or ():
        model.questions[question].index(name)
    if answer is None:
        return layers.question_layer(model, question, palette, sites, **group)
    return layers.answer_layer(model, question, answer, palette, sites, **group)


def _write_geojson(
    path: PathLike, model: DialectModel, features: list[Any], layer: Layer | None = None
) -> None:
    about = {"name": layer.title, "description": layer.subtitle} if layer else {}
    about |= {"source": model.source, "credit": CREDIT}
    listed = [{"type": "Feature", "geometry": g, "properties": p} for g, p in features]
    collection = {"type": "FeatureCollection", **about, "features": listed}
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(collection, separators=(",", ":")), encoding="utf-8")


def _polygon_features(found: "Features") -> list[Any]:
    import shapely

    shapes = shapely.orient_polygons(shapely.transform(found.shapes, lambda xy: xy.round(5)))
    return list(
        zip(map(shapely.geometry.mapping, shapes), found.properties.to_dicts(), strict=True)
    )


def _cell_features(model: DialectModel, layer: Layer, question: str) -> list[Any]:
    """A square per cell, where it really is, with its shares."""
    from lect.geo.projection import cell_corners

    grid, opacity = model.grid, model.opacity(question)
    corners = cell_corners(grid).round(4).tolist()
    values = {name: shares.round(4).tolist() for name, shares in layer.values.items()}
    return [
        (
            {"type": "Polygon", "coordinates": [corners[cell]]},
            {
                "place": grid.places[cell],
                **{name: shares[cell] for name, shares in values.items()},
                "support": round(float(opacity[cell]), 2),
                "fill": to_hex(layer.colours[cell].clip(0, 1)),
            },
        )
        for cell in range(len(grid))
    ]
