"""Where a survey's respondents are from."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from lect.core.errors import LectError, counted, listed, quoted
from lect.core.messages import note
from lect.geo import places as geocode
from lect.geo.names import country_code, from_names
from lect.geo.sites import Sites
from lect.geo.towns import COUNTRY, areas_called, name_keys, remoteness_km
from lect.io import Table, as_table, roles
from lect.io.columns.cells import as_text
from lect.io.roles import USUAL_NAMES, usual_column

PLACE_ROLES = ("lat", "lon", "zip", "place")
_AFTER_TOWN = ("county", "state", "province", "country")
_OF_AREAS = re.compile(r"(?i)(?<![a-z])(state|province|region|country|county|canton|bundesland)")
_OF_SITES = re.compile(r"(?i)(?<![a-z])(site|locality)(?![a-z])")
_SETTLED_KM, _DESERTED_KM = 100, 500
_LEAST_ZIP_CODES, _LEAST_US_SHARE = 5, 0.75
"""Four in ten numbers of five digits are US ZIP codes by chance."""
_OWN_SITES = "For other postcodes or your own places, give coordinates with <<sites>>."
_PROBLEMS = {
    "unresolved": "The place is not known in {rows}: {places}.",
    "ambiguous": "The place is ambiguous in {rows}: {places}. Add a state, county or "
    "country, as in 'Portland, OR'.",
    "areas": "The place is a state, region or country, too wide to use, in {rows}: {places}.",
}


def with_coordinates(
    table: Table, named: dict[str, str | None], y: Any
) -> tuple[Table, dict[str, str | None]]:
    """Add scikit-learn's `y`, rows of latitude and longitude, as the table's place columns."""
    if y is None:
        return table, named
    given = as_table(y).frame
    if given.shape != (len(table), 2):
        raise LectError(f"y must have a latitude and a longitude for each of {len(table):,} rows.")
    given.columns = ["latitude of y", "longitude of y"]
    return table.with_frame(table.frame.hstack(given)), {
        "lat": given.columns[0],
        "lon": given.columns[1],
    }


def place_columns(
    table: Table, named: dict[str, str | None], sites: Sites | None = None
) -> dict[str, str]:
    """The columns that give places: those `named` by lat, lon, zip and place, or the usual ones."""
    given = {role: table.find(name) for role, name in named.items() if name is not None}
    if ("lat" in given) != ("lon" in given):
        raise LectError("Coordinates need both <<lat>> and <<lon>>.")
    if given:
        return given
    if sites is not None:
        return {"place": _site_column(table, sites)}
    usual = {role: name for role in PLACE_ROLES if (name := usual_column(table, role))}
    if not ("lat" in usual and "lon" in usual):
        usual = {role: name for role, name in usual.items() if role in ("zip", "place")}
    if usual:
        return usual
    area = table.match_first(_AFTER_TOWN)
    finer = [
        name
        for name in table.frame.columns
        if roles.named_role(name) in (roles.PLACE, roles.CODE) and not _OF_AREAS.search(name)
    ]
    if area and not finer and table.frame[area].n_unique() > 2:
        return {"place": area}
    raise LectError(
        f"Can't tell where the respondents of {table.source} are from: it has "
        f"{listed(table.frame.columns)}. Name the columns with <<lat>> and <<lon>>, <<zip>> or "
        f"<<place>>. {_OWN_SITES}"
    )


def _site_column(table: Table, sites: Sites) -> str:
    """The column that names the most sites. Answer codes and ids may match a site's number too."""

    def fit(column: pl.Series) -> tuple[float, ...]:
        role = roles.named_role(column.name)
        share = sites.share_found(column) if not column.dtype.is_nested() else 0
        is_named = column.name.casefold() in map(str.casefold, sites.names.columns)
        # The respondents' ids may be called what the sites' ids are, and overlap them.
        is_named &= role != roles.ID or share == 1
        is_named |= role in (roles.PLACE, roles.CODE) or bool(_OF_SITES.search(column.name))
        return (share > 0.5) * (1 + is_named), round(share * column.n_unique()), share, not role

    fits = {column.name: fit(column) for column in table.frame[:, :200]}
    best = max(fits, key=fits.__getitem__)
    if not fits[best][0]:
        raise LectError(
            f"No column of {table.source} names the sites of {sites.source}, such as "
            f"{listed(sites.names[:, 0].drop_nulls().head(3).to_list())}. Name it with <<place>>."
        )
    return best


def qualifiers(table: Table, columns: dict[str, str]) -> list[str]:
    """The columns that add a county, state or country to a town."""
    found = filter(None, map(table.match, _AFTER_TOWN))
    return [name for name in found if name not in columns.values()]


def read_places(
    table: Table, columns: dict[str, str], country: str | None, sites: Sites | None = None
) -> geocode.Places:
    """Each row's place. Of coordinates, ZIP code and town, the first that resolves counts."""
    found = None
    given = [role for role in ("lat", "zip", "place") if role in columns]
    for role in given:
        if role == "lat":
            lat, lon = table.column(columns["lat"]), table.column(columns["lon"])
            found = geocode.from_coordinates(lat, lon, table.conventions)
            if _look_swapped(found, columns):
                raise swapped(columns, "they lie nearer to towns")
            continue
        if found is not None and found.found.all():
            break
        cells = as_text(table.column(columns[role]))
        if sites is not None:
            more = sites.locate(_unplaced(cells, found))
            if _look_swapped(more, {"lat": "lat", "lon": "lon"}):
                raise LectError(
                    f"Latitude and longitude look swapped in {sites.source}: the other way round, "
                    "they lie nearer to towns. Exchange them there."
                )
        elif role == "zip":
            more = geocode.from_zip_codes(
                _unplaced(_us_codes(table, cells, country, len(given) == 1), found)
            )
        else:
            more = _from_towns(table, columns, country, found)
        if found is not None:
            if added := int(more.found.sum()):
                note(
                    f"{quoted(columns[role])} gives the place in {counted(added, 'row')} where "
                    f"{quoted(columns[given[0]])} doesn't."
                )
            lats, lons = np.fmax(found.lat, more.lat), np.fmax(found.lon, more.lon)
            extents = None if found.found.any() else more.extents
            more = replace(more, lat=lats, lon=lons, extents=extents)
        found = more
    assert found is not None
    for problem, sentence in _PROBLEMS.items():
        if tally := getattr(found, problem):
            note(sentence.format(rows=counted(sum(tally.values()), "row"), places=listed(tally)))
    if not found.found.any():
        remedy = (
            f"Check that it names the sites of {sites.source}."
            if sites
            else "Check that <<lat>> and <<lon>> name coordinates, <<zip>> US ZIP codes, or "
            f"<<place>> towns. {_OWN_SITES}"
        )
        raise LectError(
            f"No respondent in {table.source} could be located from {listed(columns.values())}. "
            + remedy
        )
    return found


def _unplaced(cells: pl.Series, found: geocode.Places | None) -> pl.Series:
    return cells if found is None else cells.set(pl.Series(found.found), None)


def _us_codes(table: Table, cells: pl.Series, country: str | None, needed: bool) -> pl.Series:
    """The cells that can be ZIP codes. Another country's postcodes often spell some."""
    if column := table.match("country"):
        keys = name_keys(as_text(table.frame[column])).fill_null("")
        abroad = [key for key in keys.unique() if _is_abroad(key)]
        cells = cells.set(keys.is_in(abroad), None)
    if country is not None:
        cause = None if country_code(country) == "US" else f"The survey is of {country}"
    else:
        codes = cells.filter(cells.str.contains(r"\d")).unique()
        known = int(geocode.from_zip_codes(codes).found.sum())
        is_us = len(codes) < _LEAST_ZIP_CODES or known >= _LEAST_US_SHARE * len(codes)
        cause = (
            None
            if is_us
            else f"{known:,} of the {len(codes):,} codes in {quoted(cells.name)} are US ones "
            "(if the survey is of the US, give <<country=US>>)"
        )
    if cause and needed:
        raise LectError(f"{cause}, and lect knows US ZIP codes only. {_OWN_SITES}")
    return cells.clear(len(cells)) if cause else cells


def _is_abroad(key: str) -> bool:
    countries = {area.country for area in areas_called(key) if area.level == COUNTRY}
    return bool(countries - {"US", "PR", "GU", "VI", "AS", "MP"})


def _from_towns(
    table: Table, columns: dict[str, str], country: str | None, found: geocode.Places | None
) -> geocode.Places:
    """By town names, followed by the county, state and country where the table has those."""
    column = columns["place"]
    town, of_areas = as_text(table.column(column)), bool(_OF_AREAS.search(column))
    after = [n for n in qualifiers(table, columns) if not of_areas or n.casefold() != "county"]
    parts = [pl.lit(as_text(table.column(name))) for name in (column, *after)]
    joined = pl.select(pl.concat_str(parts, separator=", ", ignore_nulls=True)).to_series()
    cells = joined.set(town.fill_null("").str.strip_chars() == "", None)
    if found is not None and found.found.any():
        return from_names(_unplaced(cells, found), country, among=cells)
    return from_names(cells, country, of_areas)


def _look_swapped(places: geocode.Places, columns: dict[str, str]) -> bool:
    """Headers can be wrong too, so crossed names only lower the bar for what the values show."""
    lat, lon = places.lat[places.found], places.lon[places.found]
    if not len(lat) or np.abs(lon).max() > 90:
        return False
    given, exchanged = remoteness_km(lat, lon), remoteness_km(lon, lat)
    for role, other in (("lat", "lon"), ("lon", "lat")):
        if set(re.findall("[a-z]+", columns[role].lower())) & set(USUAL_NAMES[other]):
            return exchanged < given
    return given > _DESERTED_KM and exchanged < _SETTLED_KM


def swapped(columns: dict[str, str], evidence: str) -> LectError:
    return LectError(
        f"Latitude and longitude look swapped: the other way round, {evidence}. "
        f"Give <<lat={columns['lon']}>> <<lon={columns['lat']}>>."
    )
