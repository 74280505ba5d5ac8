"""Home towns: suggestions while a taker types, and coordinates for what they send."""

import numpy as np
import polars as pl

from lect.geo.grid import Grid
from lect.geo.places import from_names
from lect.geo.towns import divisions, name_keys, towns_by_key

_SUGGESTIONS = 8
_DOMINANCE = 10
"""With no map to go by, a bare name means a town only if it dwarfs its namesakes abroad."""


class Towns:
    def __init__(self, grid: Grid | None) -> None:
        known = towns_by_key()
        self._country = None if grid is None else _country_of(grid, known)
        names = divisions().unique(["country", "division"], keep="first")
        countries = names.filter(pl.col("country") == pl.col("division"))
        named = known.join(countries.select("country", nation="name"), "country")
        named = named.join(
            names.select("country", "division", state="name"), ["country", "division"], "left"
        )
        self._towns = named.sort(
            pl.col("country").eq_missing(self._country),
            "own",
            "population",
            "name",
            descending=True,
        ).select("key", label=pl.format("{}, {}", "name", pl.coalesce("state", "nation")))
        self.locate("Nowhere in particular")  # loads what the first taker would wait for

    def suggest(self, typed: str) -> list[str]:
        key = name_keys(pl.Series([typed.partition(",")[0]]))[0]
        if not key:
            return []
        found = self._towns.filter(pl.col("key").str.starts_with(key))
        whole_first = (
            found.sort(pl.col("key") != key, maintain_order=True) if "," in typed else found
        )
        return whole_first["label"].unique(maintain_order=True).head(_SUGGESTIONS).to_list()

    def locate(self, town: str) -> tuple[float, float] | None:
        country = self._country
        if country is None:
            same = towns_by_key().filter("own", key=name_keys(pl.Series([town]))[0])
            rivals = same.filter(pl.col("population") * _DOMINANCE >= pl.col("population").max())
            if rivals["country"].n_unique() > 1:
                return None
            country = rivals["country"][0] if rivals.height else None
        places = from_names(pl.Series([town]), country)
        return (float(places.lat[0]), float(places.lon[0])) if places.found[0] else None


def _country_of(grid: Grid, known: pl.DataFrame) -> str | None:
    """The country that most of the map's towns are in."""
    cells = pl.DataFrame({"place": grid.places, "north": grid.lat, "east": grid.lon})
    same = cells.with_columns(name=pl.col("place").str.replace(r",.*", "")).join(known, "name")
    near = same.filter(np.hypot(same["lat"] - same["north"], same["lon"] - same["east"]) < 1)
    return str(near["country"].mode().sort()[0]) if near.height else None
