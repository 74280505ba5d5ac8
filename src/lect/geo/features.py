"""Named points and polygons: from KML, GeoJSON or GIS files, or the shipped ones."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from lect.core.errors import LectError, import_extra
from lect.geo import outlines
from lect.geo.towns import COUNTRY, area_names
from lect.io.paths import PathLike, existing, extension, open_bytes, read_text

SHIPPED = ("states", "countries")
_GIS_EXTENSIONS = (".shp", ".gpkg", ".zip", ".fgb", ".topojson")
EXTENSIONS = (".kml", ".kmz", ".geojson", ".json", *_GIS_EXTENSIONS)
_LARGEST_KML = 200 << 20


@dataclass(frozen=True)
class Features:
    shapes: NDArray[Any]
    """Shapely geometries, in degrees."""
    properties: pl.DataFrame
    source: str

    def where(self, chosen: NDArray[np.bool_]) -> "Features":
        return Features(self.shapes[chosen], self.properties.filter(chosen), self.source)


def read_areas(source: PathLike) -> Features:
    """The polygons of a file, or the shipped 'states' of the US or 'countries'."""
    if source == "states":
        return Features(*outlines.states(), "the states of the US")
    if source == "countries":
        land, known = outlines.land(), dict(area_names(COUNTRY)["country", "name"].iter_rows())
        codes = np.unique(land.countries).tolist()
        shapes = [shapely.multipolygons(land.polygons[land.countries == code]) for code in codes]
        names = pl.DataFrame({"name": [known.get(code, code) for code in codes], "code": codes})
        return Features(np.array(shapes), names, "the countries")
    found = read_features(source)
    polygons = found.where(shapely.get_dimensions(found.shapes) == 2)
    if not len(polygons.shapes):
        raise LectError(f"{source} has no polygons. Name a file of areas, or 'states'.")
    return polygons


def read_features(path: PathLike) -> Features:
    kind = extension(existing(path))
    if kind not in EXTENSIONS:
        raise LectError(
            f"Can't tell which format {path} is. Give KML, GeoJSON, a shapefile or a GeoPackage."
        )
    read = _kml if kind in (".kml", ".kmz") else _gis if kind in _GIS_EXTENSIONS else _geojson
    shapes, records = read(path)
    whole = np.array(shapes, object)
    if not len(whole) or shapely.is_empty(whole).all():
        raise LectError(f"{path} has no points or polygons.")
    if not (np.abs(shapely.get_coordinates(whole)) <= (360, 90)).all():
        raise LectError(
            f"The coordinates in {path} are not longitudes and latitudes. Export it in WGS 84 "
            "(EPSG:4326)."
        )
    names = list(dict.fromkeys(name for record in records for name in record))
    columns = {name: [_as_text(record.get(name)) for record in records] for name in names}
    numbered = columns or {"number": list(map(str, range(1, len(whole) + 1)))}
    properties = pl.DataFrame(numbered, dict.fromkeys(numbered, pl.String))
    valid = shapely.make_valid(whole, method="structure")
    return Features(valid, properties, str(path)).where(~shapely.is_empty(valid))


def _as_text(value: Any) -> str | None:
    return None if value is None or value != value else str(value).strip()


def _geojson(path: PathLike) -> tuple[list[Any], list[dict[str, Any]]]:
    try:
        content = json.loads(read_text(path))
        if content["type"] == "Topology":
            return _gis(path)
        features = content["features"] if content["type"] == "FeatureCollection" else [content]
        drawn = [feature for feature in features if feature.get("geometry", feature)]
        shapes = [shapely.geometry.shape(feature.get("geometry", feature)) for feature in drawn]
        ids = [{"id": feature["id"]} if "id" in feature else {} for feature in drawn]
        return shapes, [i | (f.get("properties") or {}) for i, f in zip(ids, drawn, strict=True)]
    except LectError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        shapely.errors.ShapelyError,
    ) as error:
        raise LectError(f"{path} is not valid GeoJSON ({error}). Export it again.") from error


def _kml(path: PathLike) -> tuple[list[Any], list[dict[str, Any]]]:
    from lxml import etree

    def points(element: Any) -> list[list[float]]:
        text = (element.findtext(".//{*}coordinates") or "").replace(", ", ",")
        return [list(map(float, point.split(",")[:2])) for point in text.split()]

    def shape(mark: Any) -> Any:
        polygons = [
            shapely.Polygon(
                points(polygon.find("{*}outerBoundaryIs")),
                [points(ring) for ring in polygon.iterfind("{*}innerBoundaryIs/{*}LinearRing")],
            )
            for polygon in mark.iterfind(".//{*}Polygon")
        ]
        spots = [spot for point in mark.iterfind(".//{*}Point") for spot in points(point)]
        return shapely.MultiPolygon(polygons) if polygons else shapely.MultiPoint(spots)

    def record(mark: Any) -> dict[str, Any]:
        data = (*mark.iterfind(".//{*}Data"), *mark.iterfind(".//{*}SimpleData"))
        fields = {field.get("name"): field.findtext("{*}value", field.text) for field in data}
        return {"name": mark.findtext("{*}name"), **fields}

    try:
        root = etree.fromstring(_kml_bytes(path), etree.XMLParser(resolve_entities=False))
        marks = list(root.iterfind(".//{*}Placemark"))
        return list(map(shape, marks)), list(map(record, marks))
    except LectError:
        raise
    except (
        etree.XMLSyntaxError,
        zipfile.BadZipFile,
        ValueError,
        AttributeError,
        StopIteration,
    ) as error:
        raise LectError(f"{path} is not valid KML ({error}). Export it again.") from error


def _kml_bytes(path: PathLike) -> bytes:
    with open_bytes(path) as stream:
        if extension(path) == ".kml":
            content = stream.read(_LARGEST_KML + 1)
        else:
            archive = zipfile.ZipFile(stream)
            name = next(name for name in archive.namelist() if name.lower().endswith(".kml"))
            content = archive.open(name).read(_LARGEST_KML + 1)
    if len(content) > _LARGEST_KML:
        raise LectError(
            f"{path} holds more than the limit of {_LARGEST_KML >> 20} MB of KML. "
            "Simplify its shapes, or save it as GeoJSON."
        )
    return content.lstrip()


def _gis(path: PathLike) -> tuple[list[Any], list[dict[str, Any]]]:
    import pyproj

    pyogrio = import_extra("pyogrio", "gis", f"Reading {path}")
    try:
        about, _, encoded, fields = pyogrio.raw.read(Path(path).resolve(), force_2d=True)
    except RuntimeError as error:
        raise LectError(f"Can't read {path}: {error}") from error
    shapes = shapely.from_wkb([] if encoded is None else encoded)
    if about["crs"]:
        to_degrees = pyproj.Transformer.from_crs(about["crs"], "EPSG:4326", always_xy=True)
        shapes = shapely.transform(shapes, to_degrees.transform, interleaved=False)
    drawn = [row for row, shape in enumerate(shapes) if shape is not None]
    named = list(zip(about["fields"], fields, strict=True))
    return list(shapes[drawn]), [{name: cells[row] for name, cells in named} for row in drawn]
