"""The shipped gazetteer: towns, their other names, states and countries. See data/CREDITS.md."""

from functools import cache
from pathlib import Path

import polars as pl

_DATA = Path(__file__).parent / "data"
_SHORTENED = {"saint": "st", "sainte": "ste", "sankt": "st", "fort": "ft", "mount": "mt"}


def name_keys(names: pl.Series) -> pl.Series:
    """Names without case, accents, spaces or punctuation.

    >>> name_keys(pl.Series(["St. Louis", "SaintLouis", "Zürich"])).to_list()
    ['stlouis', 'stlouis', 'zurich']
    """
    spaced = names.str.replace_all(r"(\p{Ll})(\p{Lu})", "${1} ${2}")
    plain = spaced.str.normalize("NFKD").str.to_lowercase().str.replace_all("ß", "ss")
    for word, short in _SHORTENED.items():
        plain = plain.str.replace_all(rf"\b{word}\b", short)
    return plain.str.replace_all(r"[^\p{L}\p{N}]", "")


def _read(name: str) -> pl.DataFrame:
    frame = pl.read_parquet(_DATA / f"{name}.parquet", glob=False)
    return frame.with_columns(pl.col("^(lat|lon)$") / 100)


@cache
def towns() -> pl.DataFrame:
    """name, country, division, lat, lon and population, from the largest town down."""
    parts = [_read(f"towns_{part}") for part in ("americas", "europe", "elsewhere")]
    return pl.concat(parts).sort("population", descending=True, maintain_order=True)


@cache
def towns_by_key() -> pl.DataFrame:
    """Each town under the key of each of its names. `own` marks its main name."""
    known = towns()
    own = known.with_columns(key=name_keys(known["name"]), own=True)
    sites = known.unique(["lat", "lon"], keep="first")
    others = sites.join(_read("other_names"), on=["lat", "lon"]).with_columns(own=False)
    return pl.concat([own, others])


@cache
def divisions() -> pl.DataFrame:
    """country, division and name of states and provinces. A country is its own division."""
    return _read("divisions")


@cache
def divisions_by_key() -> dict[str, set[tuple[str, str]]]:
    """What each name or abbreviation may mean, as (country, division); '' is the whole country."""
    known = divisions()
    meanings: dict[str, set[tuple[str, str]]] = {}
    for column in ("name", "division"):
        keys = name_keys(known[column])
        for key, country, division in zip(keys, known["country"], known["division"], strict=True):
            meanings.setdefault(key, set()).add((country, "" if division == country else division))
    return meanings
