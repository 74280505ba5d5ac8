"""From what respondents give as their place to coordinates, offline."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, quoted, unknown
from lect.geo.sphere import distance_km, unit_vectors
from lect.geo.towns import divisions, divisions_by_key, key_span, name_keys, towns_by_key
from lect.io.columns.cells import as_text
from lect.io.columns.missing import MISSING_SPELLINGS, with_nulls
from lect.io.columns.numbers import numbers
from lect.io.options import PLAIN, Conventions

_DOMINANCE = 10
"""A town this many times the size of its namesakes is the one that people mean."""
_SAME_TOWN_KM = 15
_HEMISPHERE = r"(?i)^\s*([\d.,]+)\s*°?\s*([NSEW])\s*$"


@dataclass(frozen=True)
class Places:
    """Coordinates for each row, NaN where it has none."""

    lat: Floats
    lon: Floats
    unresolved: dict[str, int]
    """Places that aren't known, with their numbers of rows, commonest first."""
    ambiguous: dict[str, int]

    @property
    def found(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.lat))


def from_coordinates(lat: pl.Series, lon: pl.Series, conventions: Conventions = PLAIN) -> Places:
    north, east = (numbers(_signed(column), conventions, (-180, 180)) for column in (lat, lon))
    for values, column, limit in ((north, lat, 90), (east, lon, 180)):
        if len(beyond := np.flatnonzero(np.abs(values) > limit)):
            swapped = limit == 90 and not (np.abs(east) > 90).any() and np.nanmax(abs(north)) <= 180
            remedy = (
                "Latitude and longitude look swapped: exchange <<lat>> and <<lon>>."
                if swapped
                else "Give decimal degrees, or leave the cell blank."
            )
            raise LectError(
                f"Row {beyond[0] + 1:,} has {values[beyond[0]]:g} in {quoted(column.name)}, out of "
                f"the range -{limit} to {limit}. {remedy}"
            )
    # Geocoders write 0, 0 when they fail.
    failed = (north == 0) & (east == 0)
    gaps = np.isnan(north) | np.isnan(east) | failed
    north[gaps] = east[gaps] = np.nan
    return Places(north, east, {"0, 0": int(failed.sum())} if failed.any() else {}, {})


def _signed(column: pl.Series) -> pl.Series:
    """`71.1° W` as -71.1."""
    if column.dtype != pl.String or not column.str.contains("[°NSEWnsew]").any():
        return column
    marked = column.str.replace(_HEMISPHERE, "${2}${1}").str.replace(r"(?i)^[SW](\d)", "-${1}")
    return marked.str.replace(r"(?i)^[NE](\d)", "${1}").str.replace(r"\s*°\s*$", "")


@cache
def zip_table() -> pl.DataFrame:
    """zip, name, division, lat and lon of the US ZIP codes that have coordinates."""
    import zipcodes

    fields = {"zip_code": "zip", "city": "name", "state": "division", "lat": "lat", "long": "lon"}
    entries = zipcodes.list_all()
    frame = pl.DataFrame({new: [entry[old] for entry in entries] for old, new in fields.items()})
    frame = frame.with_columns(pl.col("lat", "lon").cast(pl.Float64, strict=False))
    return frame.filter((pl.col("lat") != 0) & (pl.col("lon") != 0))


def from_zip_codes(column: pl.Series) -> Places:
    """ZIP codes with or without their leading zeros and last four digits."""
    cells = as_text(with_nulls(column)).str.strip_chars(" '\u00a0")
    bare = cells.str.replace(r"^(\d{1,2})[,. ](\d{3})$", "${1}${2}").str.replace(r"[.,]0+$", "")
    digits = bare.str.extract(r"^(\d{3,5})(?:[- ]?\d{4})?$").str.zfill(5)
    found = digits.to_frame("zip").join(zip_table(), "zip", "left", maintain_order="left")
    lat, lon = (found[name].fill_null(np.nan).to_numpy(writable=True) for name in ("lat", "lon"))
    return Places(lat, lon, _tally(cells.filter(found["lat"].is_null())), {})


class _Town(NamedTuple):
    country: str
    division: str
    lat: float
    lon: float
    population: int
    own: bool


def from_names(column: pl.Series, country: str | None = None) -> Places:
    """Town names, perhaps followed by a state or country, as in `Portland, OR`.

    A name with no state or country is looked for first in `country`, by default the one that
    most names fit.
    """
    cells = as_text(with_nulls(column)).str.strip_chars()
    names = cells.drop_nulls().unique().sort().to_list()
    chosen, candidates = _look_up(names, country)
    spots = np.array([(t.lat, t.lon) if t else (np.nan, np.nan) for t in [*chosen, None]])
    row = cells.replace_strict(names, range(len(names)), default=-1, return_dtype=pl.Int64)
    lat, lon = spots[row.fill_null(-1).to_numpy()].T.copy()
    strange = cells.is_in([n for n, found in zip(names, candidates, strict=True) if not found])
    unclear = ~strange & pl.Series(np.isnan(lat))
    return Places(lat, lon, _tally(cells.filter(strange)), _tally(cells.filter(unclear)))


def find_town(name: str, country: str | None = None) -> tuple[float, float] | None:
    """What `from_names` gives for one name, without the cost of a table."""
    name = name.strip()
    town = None if name.lower() in MISSING_SPELLINGS else _look_up([name], country)[0][0]
    return town and (town.lat, town.lon)


def _look_up(names: list[str], country: str | None) -> tuple[list[_Town | None], list[list[_Town]]]:
    """The town that each name means, and those that it could mean."""
    readings = [_readings(name) for name in names]
    pieces = list({piece for options in readings for parts in options for piece in parts})
    key_of = dict(zip(pieces, name_keys(pl.Series(pieces, dtype=pl.String)), strict=True))
    keyed = [[[key_of[piece] for piece in parts] for parts in options] for options in readings]
    candidates = _candidates(keyed, _by_key(towns_by_key(), set(key_of.values())))
    country = _commonest_country(candidates) if country is None else _country_code(country)
    if country == "US" and not all(candidates):
        postal = _candidates(keyed, _by_key(_postal_towns(), set(key_of.values())))
        candidates = [found or more for found, more in zip(candidates, postal, strict=True)]
    return [_choose(found, country) for found in candidates], candidates


def _readings(name: str) -> list[list[str]]:
    """Ways to cut a place into a town and what follows it, likeliest first."""
    whole, parts = (
        [part for part in re.split(marks, name[:200]) if part.strip()] or [""]
        for marks in ("[,;]", "[,;()]")
    )
    words = parts[0].split()
    cuts = [cut for cut in range(len(words) - 1, len(words) - 4, -1) if cut > 0]
    return [whole, parts] + [[" ".join(words[:c]), " ".join(words[c:]), *parts[1:]] for c in cuts]


@cache
def _postal_towns() -> pl.DataFrame:
    """US places that have a post office but are too small for the gazetteer."""
    places = zip_table().group_by("name", "division").agg(pl.col("lat", "lon").median())
    return places.with_columns(
        key=name_keys(places["name"]), country=pl.lit("US"), population=1, own=True
    ).sort("key")


def _by_key(known: pl.DataFrame, keys: set[str]) -> dict[str, list[_Town]]:
    """The towns under each key, from large to small. `known` is sorted by key."""
    fields = pl.DataFrame([known[name] for name in _Town._fields])
    found = {}
    for key in keys - {""}:
        towns = map(_Town._make, fields[key_span(known["key"], key, key + "\0")].rows())
        found[key] = sorted(towns, key=lambda town: (town.population, town.lat), reverse=True)
    return found


def _candidates(keyed: list[list[list[str]]], known: dict[str, list[_Town]]) -> list[list[_Town]]:
    """For each place, the towns that fit the first reading that any town fits."""
    meanings = divisions_by_key()

    def fitting(town: str, *rest: str) -> list[_Town]:
        found = known.get(town, [])
        for key in rest:
            if key in meanings:
                found = [t for t in found if meanings[key] & {(t.country, ""), t[:2]}]
            elif not meanings.keys() & rest:
                # A county or district that isn't known can't tell namesakes apart.
                found = found if len(found) == 1 else []
        return found

    def first_fit(whole: list[str], parts: list[str], *cut: list[str]) -> list[_Town]:
        fits = (fitting(*keys) for keys in [whole, parts, *(k for k in cut if k[1] in meanings)])
        return next(filter(None, fits), [])

    return [first_fit(*options) for options in keyed]


@lru_cache
def _country_code(name: str) -> str:
    meanings = divisions_by_key().get(name_keys(pl.Series([name]))[0], set())
    for country, division in meanings:
        if not division:
            return country
    countries = divisions().filter(pl.col("division") == pl.col("country"))
    raise unknown("country", name, countries["name"])


def _commonest_country(candidates: list[list[_Town]]) -> str:
    votes = Counter(c for found in candidates for c in sorted({town.country for town in found}))
    return max(votes, key=lambda country: (votes[country], country), default="")


def _choose(found: list[_Town], country: str) -> _Town | None:
    """The town that is meant, or None if that is unclear. `found` runs from large to small."""
    local = [town for town in found if town.country == country] or found
    if not local:
        return None
    best = local[0]
    here = unit_vectors(best.lat, best.lon)
    for rival in local[1:]:
        if rival.population * _DOMINANCE <= best.population or (best.own and not rival.own):
            continue
        if distance_km(here, unit_vectors(rival.lat, rival.lon)) > _SAME_TOWN_KM:
            return None
    # London, Ohio is no safe reading of "London", even in a survey of the US.
    return None if found[0].own and found[0].population > 100 * max(best.population, 5000) else best


def _tally(cells: pl.Series) -> dict[str, int]:
    counts = cells.alias("place").drop_nulls().value_counts()
    return dict(counts.sort(["count", "place"], descending=[True, False]).iter_rows())
