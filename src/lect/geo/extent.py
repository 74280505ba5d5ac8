"""Which parts of the world a survey is about: a main area, and insets for far parts of it."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial import cKDTree

from lect.core.arrays import Bools, Floats, Ints
from lect.geo.outlines import land
from lect.geo.projection import Box, Projection
from lect.geo.sphere import EARTH_RADIUS_KM, degrees, unit_vectors

_HOME_SHARE = 0.9
"""The countries with the most respondents, until they hold this share, are the survey's own."""
_FENCE = 0.6
"""How far past the central 90% of respondents the main area reaches, relative to their span."""
_NATIONWIDE = 0.6
"""A survey covers a landmass if its respondents span this share of the landmass's box."""
_INSET_SHARE, _INSET_RESPONDENTS, _MOST_INSETS = 0.03, 20, 5
_MINOR_COUNTRY_SHARE = 0.01
_INTERNATIONAL = 5
"""With so many countries of its own, a survey maps every country inside its frame."""
_LEAST_SPAN_KM = 1.0
_MOST_ATLAS_SITES = 1000


@dataclass(frozen=True)
class Area:
    """One part of the map."""

    projection: Projection
    box: Box
    sites: Bools
    """The sites that shape it."""
    whole: Ints
    """The landmasses that are mapped whole, not only near respondents."""
    countries: list[str]


def find_areas(lat: Floats, lon: Floats, counts: Ints) -> list[Area]:
    """The main area, then the insets, for distinct sites with `counts` respondents each."""
    mass = land().under(lat, lon)
    country = land().countries[mass]
    names, code = np.unique(country, return_inverse=True)
    shares = np.bincount(code, counts) / counts.sum()
    order = np.argsort(-shares, kind="stable")
    at_home = np.isin(code, order[: np.searchsorted(shares[order].cumsum(), _HOME_SHARE) + 1])

    centre = degrees(_quantiles(unit_vectors(lat, lon), counts, 0.5))
    rough = Projection(float(centre[0]), float(centre[1]))
    points = rough.forward(lat, lon).clip(-2 * EARTH_RADIUS_KM, 2 * EARTH_RADIUS_KM)
    low, high = _quantiles(points[at_home], counts[at_home], [0.05, 0.95])
    reach = _FENCE * np.maximum(high - low, (high - low).max() / 3)
    core = at_home & ((points >= low - reach) & (points <= high + reach)).all(axis=1)
    if core.sum() < 3:
        core = at_home if at_home.sum() >= 3 else np.ones(len(lat), bool)
    whole = _covered(mass[core], lat[core], lon[core], counts[core])
    nationwide = np.isin(country, land().countries[whole])
    core = (core & ~nationwide) | np.isin(mass, whole)
    core |= nationwide & _within(points, _box(points[core], 0.06))

    insets: list[Bools] = []
    span = np.ptp(points[core], axis=0) + _LEAST_SPAN_KM
    outside = ~_within(points, _box(points[core], 0.03))
    for group in _clusters(points, outside, counts, 0.3 * float(np.hypot(*span))):
        if counts[group].sum() < max(_INSET_RESPONDENTS, _INSET_SHARE * counts.sum()):
            group &= nationwide
        if not group.any():
            continue
        # Hokkaido joins the main map, though it widens it. Alaska is too far.
        gap = cKDTree(points[core]).query(points[group])[0].min()
        growth = 2.0 if gap < 0.1 * np.hypot(*span) else 1.2
        if np.ptp(points[core | group], axis=0).prod() <= growth * span.prod():
            core |= group
        elif len(insets) < _MOST_INSETS:
            insets.append(group)

    # A neighbouring country joins in if its respondents are many, and mostly inside the frame.
    framed = _within(points, _box(points[core], 0.05))
    present = np.bincount(code[framed], counts[framed], len(names)) / counts.sum()
    joins = present >= np.maximum(_MINOR_COUNTRY_SHARE, 0.5 * shares)
    international = len(np.unique(code[at_home])) >= _INTERNATIONAL
    core |= framed & (at_home | joins[code] | international)
    if len(lat) <= _MOST_ATLAS_SITES and counts.mean() < 2:
        core = _with_adjoining(points, core, np.any([core, *insets], axis=0))
    if international and Projection.fitting(lat[core], lon[core]).world:
        # The far side of the rough projection is outside every frame, but on a map of the world.
        core, insets = np.ones(len(lat), bool), []
    whole = np.union1d(whole, mass[core & nationwide & _is_island(mass, whole)])
    areas = [_area(lat, lon, core, whole, country)]
    for group in insets:
        own = np.setdiff1d(mass[group & nationwide], whole)
        areas.append(_area(lat, lon, group, own, country, least_km=0.08 * span.max()))
    return areas


def _with_adjoining(points: Floats, core: Bools, mapped: Bools) -> Bools:
    """An atlas follows its dialects over a border, so sites join if they continue its network."""
    spacing = np.quantile(cKDTree(points[core]).query(points[core], [2])[0], 0.9)
    within = ~mapped & _within(points, _box(points[core], 0.2))
    for _ in range(10):
        core = core | (within & (cKDTree(points[core]).query(points)[0] <= 3 * spacing))
    return core


def _quantiles(points: Floats, counts: Ints, shares: float | list[float]) -> Floats:
    return np.asarray(np.quantile(points, shares, axis=0, weights=counts, method="inverted_cdf"))


def _box(points: Floats, margin: float, least_km: float = _LEAST_SPAN_KM) -> Box:
    low, high = points.min(axis=0), points.max(axis=0)
    size = max(float((high - low).max()), least_km)
    half = np.maximum(high - low, max(least_km, size / 4)) / 2 + margin * size
    (west, south), (east, north) = (low + high) / 2 - half, (low + high) / 2 + half
    return float(west), float(south), float(east), float(north)


def _within(points: Floats, box: Box) -> Bools:
    return np.asarray(((points >= box[:2]) & (points <= box[2:])).all(axis=1))


def _covered(mass: Ints, lat: Floats, lon: Floats, counts: Ints) -> Ints:
    """The landmasses that hold a good part of the respondents, who spread over much of them."""
    covered = []
    for index in np.flatnonzero(np.bincount(mass, counts) >= 0.05 * counts.sum()):
        west, south, east, north = land().polygons[index].bounds
        here = mass == index
        spanned = np.ptp(lat[here].clip(south, north)) * np.ptp(lon[here].clip(west, east))
        if spanned >= _NATIONWIDE * (east - west) * (north - south):
            covered.append(index)
    # An island alone doesn't make a survey nationwide, if most of it is on a part of the mainland.
    largest = np.bincount(mass, counts).argmax()
    if largest not in covered and 2 * counts[mass == largest].sum() > counts.sum():
        countries = land().countries
        covered = [index for index in covered if countries[index] != countries[largest]]
    return np.array(covered, np.int64)


def _is_island(mass: Ints, whole: Ints) -> Bools:
    """Whether each landmass is smaller than the largest that is mapped whole."""
    areas = shapely.area(land().polygons)
    return np.asarray(areas[mass] < areas[whole].max(initial=0))


def _clusters(points: Floats, chosen: Bools, counts: Ints, km: float) -> list[Bools]:
    """The chosen sites, in groups that are `km` apart, from the largest group down."""
    if not chosen.any():
        return []
    tiles, tile = np.unique((points[chosen] / (km / 4)).round(), axis=0, return_inverse=True)
    labels = fcluster(linkage(tiles), 4, "distance") if len(tiles) > 1 else np.ones(1, int)
    label = np.zeros(len(points), int)
    label[chosen] = labels[tile]
    sizes = np.bincount(label, counts * chosen)
    return [label == index for index in np.argsort(-sizes, kind="stable")[:200] if sizes[index]]


def _area(
    lat: Floats,
    lon: Floats,
    sites: Bools,
    whole: Ints,
    country: NDArray[np.str_],
    least_km: float = _LEAST_SPAN_KM,
) -> Area:
    coast = shapely.get_coordinates(land().polygons[whole])
    north, east = np.r_[lat[sites], coast[:, 1]], np.r_[lon[sites], coast[:, 0]]
    projection = Projection.fitting(north, east)
    box = _box(projection.forward(north, east), 0.03, least_km)
    return Area(projection, box, sites, whole, sorted(set(country[sites].tolist())))
