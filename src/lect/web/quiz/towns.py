"""Home towns: suggestions while a taker types, and coordinates for what they send."""

import numpy as np
import polars as pl

from lect.geo.grid import Grid
from lect.geo.places import find_town
from lect.geo.towns import divisions, key_span, name_keys, towns_by_key

_SUGGESTIONS = 8
_LAST_POINT = chr(0x10FFFF)
_DOMINANCE = 10
"""With no map to go by, a bare name means a town only if it dwarfs its namesakes abroad."""


class Towns:
    def __init__(self, grid: Grid | None) -> None:
        known = towns_by_key()
        self._country = None if grid is None else _country_of(grid, known)
        names = divisions().unique(["country", "division"], keep="first")
        countries = names.filter(pl.col("country") == pl.col("division"))
        named = known.with_row_index("row").join(
            countries.select("country", nation="name"), "country"
        )
        named = named.join(
            names.select("country", "division", state="name"), ["country", "division"], "left"
        )
        ranked = named.sort(
            pl.col("country").eq_missing(self._country),
            "own",
            "population",
            "name",
            descending=True,
        )
        self._labels = ranked.select(pl.format("{}, {}", "name", pl.coalesce("state", "nation")))[
            :, 0
        ]
        by_key = ranked.select("row", "key").with_row_index("rank").sort("row")
        self._keys, self._ranks = by_key["key"], by_key["rank"].to_numpy()
        self.locate("Nowhere in particular")  # loads what the first taker would wait for

    def suggest(self, typed: str) -> list[str]:
        key = name_keys(pl.Series([typed.partition(",")[0]]))[0]
        if not key:
            return []
        # After a comma the name is complete, so towns of just that name come first.
        ends = (["\0"] if "," in typed else []) + [_LAST_POINT]
        found: dict[str, None] = {}
        for end in ends:
            for rank in np.sort(self._ranks[key_span(self._keys, key, key + end)]):
                found[self._labels[int(rank)]] = None
                if len(found) == _SUGGESTIONS:
                    return list(found)
        return list(found)

    def locate(self, town: str) -> tuple[float, float] | None:
        country = self._country
        if country is None:
            known, key = towns_by_key(), name_keys(pl.Series([town]))[0]
            same = known[key_span(known["key"], key, key + "\0")].filter("own")
            rivals = same.filter(pl.col("population") * _DOMINANCE >= pl.col("population").max())
            if rivals["country"].n_unique() > 1:
                return None
            country = rivals["country"][0] if rivals.height else None
        return find_town(town, country)


def _country_of(grid: Grid, known: pl.DataFrame) -> str | None:
    """The country that most of the map's towns are in."""
    cells = pl.DataFrame({"place": grid.places, "north": grid.lat, "east": grid.lon})
    same = cells.with_columns(name=pl.col("place").str.replace(r",.*", "")).join(known, "name")
    near = same.filter(np.hypot(same["lat"] - same["north"], same["lon"] - same["east"]) < 1)
    return str(near["country"].mode().sort()[0]) if near.height else None
