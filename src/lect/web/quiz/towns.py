"""Home towns: suggestions while a taker types, and the town that they mean."""

import numpy as np
import polars as pl

from lect.geo.grid import Grid
from lect.geo.names import Town, country_of, find_town
from lect.geo.towns import (
    COUNTRY,
    COUNTY,
    STATE,
    area_names,
    key_span,
    name_keys,
    towns_by_key,
)

_SUGGESTIONS = 8
_LAST_POINT = chr(0x10FFFF)
_WITH_STATES = ("US", "CA", "AU", "GB")
_ENOUGH_TO_SETTLE, _MOST_TO_SETTLE = 5, 100


class Towns:
    """A bare name means a town of the map's country; with no map, of the other respondents'."""

    def __init__(self, grid: Grid | None, earlier: list[str]) -> None:
        self._typed = set(earlier)
        self._is_mapped = grid is not None
        self._home = country_of(pl.Series(grid.cities, dtype=pl.String)) if grid else None
        self._settle()
        self._known = towns_by_key()
        self._keys = self._known["key"]
        self._sizes = self._known["population"].to_numpy() + 1e9 * self._known["own"].to_numpy()
        self._areas = [area_names(level) for level in (COUNTRY, STATE, COUNTY)]
        self.find("Nowhere in particular, USA")  # loads what the first taker would wait for

    def add(self, typed: str) -> None:
        if typed not in self._typed and len(self._typed) < _MOST_TO_SETTLE:
            self._typed = self._typed | {typed}  # another thread may be reading the old set
            self._settle()

    def _settle(self) -> None:
        if self._typed and not self._is_mapped:
            self._home = country_of(pl.Series(sorted(self._typed)), _ENOUGH_TO_SETTLE)

    def find(self, typed: str) -> Town | None:
        return find_town(typed, self._home)

    def suggest(self, typed: str) -> list[str]:
        key = name_keys(pl.Series([typed.partition(",")[0]]))[0]
        if not key:
            return []
        # After a comma the name is complete, so towns of just that name come first.
        ends = (["\0"] if "," in typed else []) + [_LAST_POINT]
        found: dict[str, None] = {}
        for end in ends:
            span = key_span(self._keys, key, key + end)
            at_home = self._known["country"][span].eq_missing(self._home).to_numpy()
            best = np.argsort(-self._sizes[span] - 1e10 * at_home, kind="stable")[
                : 2 * _SUGGESTIONS
            ]
            for town in self._known[span][best].select(Town._fields).rows():
                if len(found) < _SUGGESTIONS:
                    found[self.label(Town._make(town))] = None
        return list(found)

    def label(self, town: Town) -> str:
        """The town with its state or country, and its county too if it has namesakes there."""
        holds = (pl.col("first") <= town.district) & (pl.col("last") >= town.district)
        country, state, county = (
            names.filter(holds).sort(pl.col("last") - pl.col("first"))["name"].head(1).to_list()
            for names in self._areas
        )
        short = state if town.country in _WITH_STATES and state else country
        for wider in (short, state + country, county + short):
            label = ", ".join([town.name, *wider])
            if (found := self.find(label)) and (found.lat, found.lon) == (town.lat, town.lon):
                return label
        return ", ".join([town.name, *short])
