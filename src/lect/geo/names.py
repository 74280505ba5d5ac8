"""Finding towns by name. A state, region or country is never taken for a namesake town."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from math import log
from typing import NamedTuple

import numpy as np
import polars as pl

from lect.core.errors import unknown
from lect.core.messages import note
from lect.geo.areal import NamedAreas
from lect.geo.places import Places, by_row, tally, zip_table
from lect.geo.sphere import distance_km, unit_vectors
from lect.geo.towns import (
    COUNTRY,
    COUNTY,
    STATE,
    Division,
    area_names,
    areas_called,
    key_span,
    name_keys,
    towns,
    towns_by_key,
    towns_in,
)
from lect.io.columns.cells import as_text
from lect.io.columns.missing import with_nulls

_DOMINANCE = 10
"""A town this many times the size of its namesakes is the one that people mean."""
_SAME_TOWN_KM, _ACROSS_THE_BORDER_KM = 15, 200
_DWARFS = 100
_WELL_KNOWN, _SIZEABLE = 100_000, 20_000  # inhabitants
_NATIONALLY_KNOWN, _SEAT_SHARE = 0.002, 0.25  # shares of a country's and an area's inhabitants
_SETTLED_SHARE, _NAMES_FOR_COUNTRY = 0.6, 300
_UNSEEN = 1e-7
"""The chance that a name is given in a country that has no such town."""
_FAMOUS_STATES = ("US", "CA", "AU", "GB")
# Each is also a town somewhere.
_NO_PLACES = re.compile(
    r"none|no|yes|na|nan|null|nil|other|unknown|various|many|nowhere|everywhere|"
    r"home|here|test|private|abroad|overseas|rural|city|town|village|country|"
    r"(north|south)?(east|west)?|central|midwest|midlands|europe|asia|africa"
)


class Town(NamedTuple):
    name: str
    country: str
    district: int
    lat: float
    lon: float
    population: int
    own: bool
    """Whether it was found by its main name."""


@dataclass(frozen=True)
class _Name:
    towns: list[Town]
    """Those that it could mean, from large to small."""
    areas: list[Division]
    qualified: bool
    """Whether a known area follows it."""


def from_names(
    column: pl.Series,
    country: str | None = None,
    of_areas: bool = False,
    among: pl.Series | None = None,
) -> Places:
    """Town names, perhaps followed by a county, state or country, as in `Portland, OR`.

    A bare name means a town in `country`; with none, first in the one that best fits all names.
    In a column of areas, by `of_areas` or by its content, each stands for its population's centre.
    `among` are the towns of the whole survey, if these are only some of them.
    """
    cells = as_text(with_nulls(column)).str.strip_chars()
    typed = cells.drop_nulls().unique().sort().to_list()
    names, code = _look_up(typed), None if country is None else country_code(country)
    if among is None and _are_areas(names, of_areas):
        note("The places are states, regions or countries, so maps show no finer detail.")
        meant = _areas_meant(names, code)
        centres = [found if isinstance(found, str) else _centre(found) for found in meant]
        extents = {
            centre: found
            for centre, found in zip(centres, meant, strict=True)
            if not isinstance(centre, str) and not isinstance(found, str)
        }
        places = by_row(cells, dict(zip(typed, centres, strict=True)))
        return replace(places, extents=NamedAreas(extents))
    home = code or (_likeliest_country(names) if among is None else country_of(among))
    if home == "US" and not all(name.towns or name.areas for name in names):
        names = [n if n.towns else p for n, p in zip(names, _look_up(typed, True), strict=True)]
    chosen = [_choose(name, home, strict=code is not None) for name in names]
    local = [town for town in chosen if isinstance(town, Town) and town.country == home]
    outcomes: dict[str, tuple[float, float] | str] = {}
    around = unit_vectors([town.lat for town in local], [town.lon for town in local])
    for text, name, town in zip(typed, names, chosen, strict=True):
        if isinstance(town, Town) and local and town.country != home and not name.qualified:
            # A village that the gazetteer lacks is likelier than its small namesake far abroad.
            far = (
                distance_km(around, unit_vectors(town.lat, town.lon)).min() > _ACROSS_THE_BORDER_KM
            )
            town = "unresolved" if far and town.population < _WELL_KNOWN else town
        outcomes[text] = town if isinstance(town, str) else (town.lat, town.lon)
    return by_row(cells, outcomes)


def find_town(typed: str, home: str | None = None) -> Town | None:
    """The town that one person means, in a survey of the country with the code `home`."""
    name = _look_up([typed])[0]
    if not name.towns and (home == "US" or name.qualified):
        name = _look_up([typed], postal=True)[0]
    town = _choose(name, home, strict=False)
    if isinstance(town, str):
        return None
    if home is None:
        # With no other respondents to go by, Perth may well be the one in Scotland.
        least = max(_SIZEABLE, town.population / _DWARFS)
        rivals = [t for t in name.towns if t.country != town.country and t.population >= least]
        return None if rivals else town
    is_stray = town.country != home and not name.qualified
    return None if is_stray and town.population < _WELL_KNOWN else town


def country_of(typed: pl.Series, least: int = 1) -> str | None:
    """The code of the country that most of these places are in, if `least` of them are known."""
    names = _look_up(list(tally(typed))[:_NAMES_FOR_COUNTRY])
    return _likeliest_country(names) if sum(bool(n.towns) for n in names) >= least else None


@lru_cache
def country_code(name: str) -> str:
    for area in areas_called(name_keys(pl.Series([name]))[0]):
        if area.level == COUNTRY or (area.level, area.country, area.short) == (STATE, "GB", False):
            return area.country
    raise unknown("country", name, area_names(COUNTRY)["name"])


def _look_up(typed: Sequence[str], postal: bool = False) -> list[_Name]:
    readings = [_readings(text) for text in typed]
    pieces = list({piece for options in readings for parts in options for piece in parts})
    key_of = dict(zip(pieces, name_keys(pl.Series(pieces, dtype=pl.String)), strict=True))
    known = _by_key(_postal_towns() if postal else towns_by_key(), set(key_of.values()))
    return [_first_fit([[key_of[p] for p in parts] for parts in r], known) for r in readings]


def _readings(name: str) -> list[list[str]]:
    """Ways to cut a place into a town and what follows it, likeliest first."""
    name = re.sub(r"(?i)(?<=[ ,])co\.? (?=[^\W\d])", "", name[:200])  # as in Co. Cork
    whole, parts = (
        [part for part in re.split(marks, name) if part.strip()] or [""]
        for marks in ("[,;]", "[,;()/]")
    )
    words = parts[0].split()
    cuts = [cut for cut in range(len(words) - 1, len(words) - 4, -1) if cut > 0]
    return [whole, parts] + [[" ".join(words[:c]), " ".join(words[c:]), *parts[1:]] for c in cuts]


def _first_fit(readings: list[list[str]], known: dict[str, list[Town]]) -> _Name:
    """The towns and areas of the first reading that any fits."""
    qualified = False
    for position, (key, *rest) in enumerate(readings):
        wider = list(filter(None, map(areas_called, rest)))
        if (position > 1 and not areas_called(rest[0])) or (
            _NO_PLACES.fullmatch(key) and not wider
        ):
            continue
        found, named = known.get(key, []), areas_called(key)
        for ranges in wider:
            found = [town for town in found if any(r.holds(town.district) for r in ranges)]
            # Ontario, CA is the town: its CA is California, and holds no province.
            ranges = [r for r in ranges if any(r.holds(t.district) for t in found)] or ranges
            named = [a for a in named if any(r.holds(a.first) and r.holds(a.last) for r in ranges)]
        if rest and not wider:
            # A district that isn't known can't tell namesakes apart.
            found, named = found if len(found) == 1 else [], []
        qualified |= bool(wider)
        if found or named:
            return _Name(found, named, bool(wider))
    return _Name([], [], qualified)


@cache
def _postal_towns() -> pl.DataFrame:
    """US places that have a post office but are too small for the gazetteer."""
    places = zip_table().group_by("name", "division").agg(pl.col("lat", "lon").median())
    # A state's first district is that of the towns whose county isn't known.
    states = towns().filter(country="US").group_by("division").agg(pl.col("district").min())
    places = places.join(states, "division")
    return places.with_columns(
        key=name_keys(places["name"]), country=pl.lit("US"), population=1, own=True
    ).sort("key")


def _by_key(known: pl.DataFrame, keys: set[str]) -> dict[str, list[Town]]:
    """The towns under each key, from large to small. `known` is sorted by key."""
    fields = known.select(Town._fields)
    found = {}
    for key in keys - {""}:
        same = map(Town._make, fields[key_span(known["key"], key, key + "\0")].rows())
        found[key] = sorted(same, key=lambda town: (town.population, town.lat), reverse=True)
    return found


@cache
def _inhabitants() -> dict[str, int]:
    people = pl.col("population").cast(pl.Int64).sum()
    return dict(towns().group_by("country").agg(people).iter_rows())


def _likeliest_country(names: list[_Name]) -> str | None:
    """By maximum likelihood, if people name towns in proportion to their size."""
    scores, fitting = Counter[str](), Counter[str]()
    given = [name for name in names if name.towns]
    for name in given:
        for country, size in {t.country: t.population for t in reversed(name.towns)}.items():
            scores[country] += log(1 + (size + 500) / (_inhabitants()[country] + 1e6) / _UNSEEN)  # type: ignore[assignment]
            fitting[country] += _DWARFS * max(size, 5000) >= name.towns[0].population
    best = max(scores, key=lambda country: (scores[country], country), default=None)
    return best if best and fitting[best] >= _SETTLED_SHARE * len(given) else None


def _choose(name: _Name, home: str | None, strict: bool) -> Town | str:
    """The town that is meant, or else the field of `Places` that lists the name."""
    town = _likeliest_town(name, home, strict)
    if _means_area(name, town, home):
        return "areas"
    return town or (
        "ambiguous" if name.towns and not _is_barred(name, home, strict) else "unresolved"
    )


def _is_barred(name: _Name, home: str | None, strict: bool) -> bool:
    return strict and not name.qualified and all(town.country != home for town in name.towns)


def _likeliest_town(name: _Name, home: str | None, strict: bool) -> Town | None:
    local = [town for town in name.towns if town.country == home] or name.towns
    if not local or _is_barred(name, home, strict):
        return None
    best, largest = local[0], name.towns[0]
    for rival in local[1:]:
        if rival.population * _DOMINANCE <= best.population or (best.own and not rival.own):
            continue
        apart = distance_km(unit_vectors(best.lat, best.lon), unit_vectors(rival.lat, rival.lon))
        if apart > _SAME_TOWN_KM:
            return None
    # London, Ohio is no safe reading of "London", even in a survey of the US.
    dwarfed = largest.own and largest.population > _DWARFS * max(best.population, 5000)
    return None if dwarfed and not (strict or name.qualified) else best


def _means_area(name: _Name, town: Town | None, home: str | None) -> bool:
    """Whether an area of that name is known to these people, and not named for the town."""
    countries = [area for area in name.areas if area.level == COUNTRY and not area.short]
    if town is not None and any(_is_seat(town, area) for area in countries or name.areas):
        return False
    if not name.towns:
        return bool(name.areas)
    is_large = (
        town is not None
        and town.own
        and (town.population >= _NATIONALLY_KNOWN * _inhabitants()[town.country])
    )

    def is_known(area: Division) -> bool:
        if area.short:
            return area.level == STATE and area.country == home and not is_large
        if area.level == COUNTY:
            return area.country == home and all(t.country != home for t in name.towns)
        if area.level == COUNTRY or area.country == home:
            return True
        return area.country in _FAMOUS_STATES and not is_large

    return any(map(is_known, name.areas))


def _is_seat(town: Town, area: Division) -> bool:
    """Whether the area is named for this town, as the province of Utrecht is."""
    if area.short or area.level == COUNTY or not area.holds(town.district):
        return False
    sizes = towns_in([area])["population"].to_numpy().astype(float)
    if town.own:
        return bool(town.population * _DOMINANCE >= sizes[0])
    return bool(area.level != COUNTRY and town.population >= _SEAT_SHARE * sizes.sum())


def _are_areas(names: list[_Name], declared: bool) -> bool:
    """Whether most names are those of areas, and of no town that an area is named for."""
    known = [name for name in names if name.towns or name.areas]
    named = [name for name in known if name.areas]
    if declared or 2 * len(named) <= len(known):
        return 2 * len(named) > len(known)
    home = _likeliest_country(names)
    sure = sum(_choose(name, home, strict=False) == "areas" for name in named)
    return sure >= 3 and 2 * sure > len(known)


def _areas_meant(names: list[_Name], code: str | None) -> list[list[Division] | str]:
    """Georgia is a state among states, and a country among countries."""

    def kind(area: Division) -> tuple[str, int]:
        return area.country if area.level else "", -area.level

    votes = Counter(found for name in names for found in set(map(kind, name.areas)))
    outcomes: list[list[Division] | str] = []
    for name in names:
        options = [a for a in name.areas if name.qualified or code in (None, a.country)]
        best = max(((votes[kind(a)], -a.level) for a in options), default=None)
        meant = [a for a in options if (votes[kind(a)], -a.level) == best]
        if len({area.area for area in meant}) != 1:
            outcomes.append("ambiguous" if meant else "unresolved")
        elif meant[0].level == COUNTRY and max(votes, key=votes.__getitem__)[1] < 0:
            outcomes.append("areas")
        else:
            outcomes.append(meant)
    return outcomes


def _centre(ranges: list[Division]) -> tuple[float, float]:
    """The town nearest to the mean position of an area's inhabitants."""
    inside = towns_in(ranges)
    vectors = unit_vectors(inside["lat"].to_numpy(), inside["lon"].to_numpy())
    mean = np.average(vectors, axis=0, weights=inside["population"].to_numpy() + 1.0)
    lat, lon = inside.select("lat", "lon").row(int((vectors @ mean).argmax()))
    return lat, lon
