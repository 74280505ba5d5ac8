"""The shipped gazetteer: towns, their other names, and areas. See data/CREDITS.md."""

from bisect import bisect_left
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.geo.sphere import distance_km, unit_vectors

_DATA = Path(__file__).parent / "data"
_SIZEABLE_TOWNS, _SAMPLED_POINTS = 20_000, 100
_SHORTENED = {"saint": "st", "sainte": "ste", "sankt": "st", "fort": "ft", "mount": "mt"}


def name_keys(names: pl.Series) -> pl.Series:
    """Names without case, accents, spaces or punctuation.

    >>> name_keys(pl.Series(["St. Louis", "SaintLouis", "Zürich"])).to_list()
    ['stlouis', 'stlouis', 'zurich']
    """
    spaced = pl.lit(names).str.replace_all(r"(\p{Ll})(\p{Lu})", "${1} ${2}")
    plain = spaced.str.normalize("NFKD").str.to_lowercase().str.replace_all("ß", "ss")
    for word, short in _SHORTENED.items():
        plain = plain.str.replace_all(rf"\b{word}\b", short)
    return pl.select(plain.str.replace_all(r"[^\p{L}\p{N}]", "")).to_series()


def _read(name: str) -> pl.DataFrame:
    frame = pl.read_parquet(_DATA / f"{name}.parquet", glob=False)
    return frame.with_columns(pl.col("^(lat|lon)$") / 100)


@cache
def towns() -> pl.DataFrame:
    """name, country, division, district, lat, lon and population, from the largest town down."""
    parts = [_read(f"towns_{part}") for part in ("americas", "europe", "elsewhere")]
    return pl.concat(parts).sort("population", descending=True, maintain_order=True)


def remoteness_km(lat: Floats, lon: Floats) -> float:
    """The median distance to a sizeable town, over an even sample of the points."""
    spots = np.sort(lat + 1j * lon)[:: 1 + len(lat) // _SAMPLED_POINTS]
    known = towns().head(_SIZEABLE_TOWNS)
    points = unit_vectors(spots.real, spots.imag)
    sites = unit_vectors(known["lat"].to_numpy(), known["lon"].to_numpy())
    return float(np.median(distance_km(points, sites[(points @ sites.T).argmax(axis=1)])))


@cache
def towns_by_key() -> pl.DataFrame:
    """Each town under the key of each of its names, sorted by key. `own` marks its main name."""
    known = towns()
    own = known.with_columns(key=name_keys(known["name"]), own=True)
    sites = known.unique(["lat", "lon"], keep="first")
    others = sites.join(_read("other_names"), on=["lat", "lon"]).with_columns(own=False)
    return pl.concat([own, others]).sort("key", maintain_order=True).rechunk()


def key_span(keys: pl.Series, low: str, high: str) -> slice:
    """Where sorted keys run from `low` up to `high`."""
    start = bisect_left(keys, low)
    return slice(start, bisect_left(keys, high, start))


COUNTRY, STATE, COUNTY = range(3)


class Division(NamedTuple):
    """A country, state or county. It holds the districts from `first` to `last`.

    A British county has several such ranges, under one `area` number.
    """

    area: int
    country: str
    level: int
    first: int
    last: int
    short: bool
    """Whether it was found by an abbreviation."""

    def holds(self, district: int) -> bool:
        return self.first <= district <= self.last


@cache
def areas() -> pl.DataFrame:
    """Each `Division` under the key of each of its names, by key. One has its usual `name`."""
    return _read("areas").sort("key", maintain_order=True).rechunk()


@lru_cache(maxsize=4096)
def areas_called(key: str) -> list[Division]:
    rows = areas()[key_span(areas()["key"], key, key + "\0")]
    return list(map(Division._make, rows.select(Division._fields).rows()))


def area_names(level: int) -> pl.DataFrame:
    """The rows with the usual names of this level's areas."""
    return areas().filter(pl.col("level") == level, pl.col("name") != "")


def towns_in(ranges: list[Division]) -> pl.DataFrame:
    """From the largest down."""
    districts = towns()["district"].to_numpy()
    return towns().filter(
        np.any([(districts >= r.first) & (districts <= r.last) for r in ranges], 0)
    )
