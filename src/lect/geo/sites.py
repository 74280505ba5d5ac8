"""A user's own list of places, such as an atlas's sites or a country's postcodes."""

import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import shapely

from lect.core.arrays import Floats
from lect.core.errors import LectError, listed, quoted
from lect.geo import features
from lect.geo.areal import Polygons
from lect.geo.places import Places, by_row, from_coordinates
from lect.geo.sphere import distance_km, mean_position, unit_vectors
from lect.geo.towns import name_keys
from lect.io import ReadOptions, Table, as_table
from lect.io.columns.cells import as_text
from lect.io.paths import extension, open_text
from lect.io.roles import USUAL_NAMES
from lect.io.table import name_key

_SAME_PLACE_KM = 30
_NEARLY = 0.9
_COORDINATES = {"lat": (*USUAL_NAMES["lat"], "y"), "lon": (*USUAL_NAMES["lon"], "x")}
_GEONAMES_POSTCODE = re.compile(r"[A-Z]{2}(\t[^\t]*){8}(\t-?[\d.]+){2}\t\d?\s*")


@dataclass(frozen=True)
class Sites:
    names: pl.DataFrame
    """Any of these columns may be the one by which a survey names its places."""
    lat: Floats
    lon: Floats
    source: str
    polygons: Any = None
    """Their shapes, if all of them are areas."""

    @cached_property
    def _keys(self) -> list[pl.Series]:
        return [_keys(column) for column in self.names]

    def share_found(self, cells: pl.Series) -> float:
        """The share of these distinct cells that name a site."""
        return max(self._shares_found(cells))

    def _shares_found(self, cells: pl.Series) -> list[float]:
        typed = as_text(cells).drop_nulls().unique()
        whole, outward = _keys(typed), _keys(_outward(typed))
        return [
            int((whole.is_in(keys.implode()) | outward.is_in(keys.implode())).sum())
            / max(len(typed), 1)
            for keys in self._keys
        ]

    def _key_column(self, cells: pl.Series) -> int:
        """The column that these cells refer to. Row numbers may fit as well as the sites' own."""
        shares, names = np.array(self._shares_found(cells)), self.names.columns
        best = int(shares.argmax())
        rivals = np.flatnonzero(shares > max(0.5, _NEARLY * shares[best])).tolist()
        for index in rivals:
            if name_key(names[index]) == name_key(cells.name):
                return index
        for index in rivals:
            if (self._keys[index] == self._keys[best]).sum() < len(self.names) / 2:
                raise LectError(
                    f"{quoted(cells.name)} fits both {quoted(names[best])} and "
                    f"{quoted(names[index])} of {self.source}, which give different places. "
                    "Give the two columns that belong together the same name."
                )
        return best

    def locate(self, column: pl.Series) -> Places:
        """By exact name, then whatever the case, accents and spaces, then by a postcode's start."""
        cells = as_text(column).str.strip_chars().replace("", None)
        position, typed = self._key_column(cells), cells.drop_nulls().unique().sort()
        exact = _rows_by(self.names[:, position].str.strip_chars(), typed)
        whole, outward = _keys(typed), _keys(_outward(typed))
        loose = _rows_by(self._keys[position], pl.concat([whole, outward]))
        rows = {
            text: exact.get(text) or loose.get(key) or loose.get(start) or []
            for text, key, start in zip(typed, whole, outward, strict=True)
        }
        outcomes = {text: self._spot(found) for text, found in rows.items()}
        places = by_row(cells, outcomes)
        if self.polygons is None:
            return places
        shapes = {
            spot: shapely.union_all(self.polygons[rows[text]])
            for text, spot in outcomes.items()
            if not isinstance(spot, str)
        }
        return replace(places, extents=Polygons(shapes))

    def _spot(self, rows: list[int]) -> tuple[float, float] | str:
        """A postcode may be listed for several villages; namesakes lie further apart."""
        if len(rows) < 2:
            return (self.lat[rows[0]], self.lon[rows[0]]) if rows else "unresolved"
        vectors = unit_vectors(self.lat[rows], self.lon[rows])
        centre = mean_position(vectors)
        together = distance_km(vectors, unit_vectors(*centre)).max() <= _SAME_PLACE_KM
        return centre if together else "ambiguous"


def _keys(cells: pl.Series) -> pl.Series:
    """A spreadsheet's 1067 and 1067.0 are the postcode 01067."""
    plain = cells.str.strip_chars().str.replace(r"^(\d+)[.,]0+$", "${1}")
    return name_keys(plain).str.replace(r"^0+(\d+)$", "${1}").replace("", None)


def _outward(cells: pl.Series) -> pl.Series:
    """The M14 of M14 5RB, the K1A of K1A 0B1, and the 1012 of 1012 AB."""
    forms = r"([A-Z]{1,2}\d[A-Z\d]?)\s*\d[A-Z]{2}|([A-Z]\d[A-Z])\s*\d[A-Z]\d|(\d{4})\s*[A-Z]{2}"
    return cells.str.replace(rf"(?i)^\s*(?:{forms}|(\d{{4,5}})-\d{{3,4}})\s*$", "${1}${2}${3}${4}")


def _rows_by(keys: pl.Series, wanted: pl.Series) -> dict[str, list[int]]:
    rows = keys.to_frame("key").with_row_index().filter(keys.is_in(wanted.implode()))
    return dict(rows.group_by("key").agg("index").iter_rows())


def read_sites(source: Any) -> Sites:
    """From a table with latitudes and longitudes, or a file of points or polygons."""
    if isinstance(source, Sites):
        return source
    is_file = isinstance(source, str | os.PathLike)
    if is_file and extension(source) in features.EXTENSIONS:
        return _of_features(features.read_features(source))
    table = _geonames_postcodes(source) if is_file else None
    if table is None:
        table = as_table(source, [name for names in _COORDINATES.values() for name in names])
    lat, lon = (table.match_first(names) for names in _COORDINATES.values())
    if lat is None or lon is None or table.frame.width < 3:
        raise LectError(
            f"{table.source} has the columns {listed(table.frame.columns)}, but a table of sites "
            "needs one of names or postcodes, lat and lon."
        )
    found = from_coordinates(table.column(lat), table.column(lon), table.conventions)
    names = pl.DataFrame([as_text(column) for column in table.frame.drop(lat, lon)])
    known = found.found
    return Sites(names.filter(known), found.lat[known], found.lon[known], table.source)


def _geonames_postcodes(path: Any) -> Table | None:
    """GeoNames' lists of postcodes, such as DE.txt, have no header."""
    if extension(path) != ".txt":
        return None
    with open_text(path) as stream:
        if not _GEONAMES_POSTCODE.fullmatch(stream.readline(2000)):
            return None
    table = as_table(path, (), ReadOptions(sep="tab", header_row=0))
    frame = table.frame[:, [1, 2, 9, 10]]
    frame.columns = ["postcode", "place", "lat", "lon"]
    return table.with_frame(frame)


def _of_features(found: features.Features) -> Sites:
    # Beside points, a polygon is the outline of the map, and may share a town's name.
    is_point = shapely.get_dimensions(found.shapes) == 0
    found = found.where(is_point) if 2 * is_point.sum() >= len(is_point) else found
    lon, lat = shapely.get_coordinates(shapely.point_on_surface(found.shapes)).T
    polygons = found.shapes if (shapely.get_dimensions(found.shapes) == 2).all() else None
    return Sites(found.properties, lat, (lon + 180) % 360 - 180, found.source, polygons)
