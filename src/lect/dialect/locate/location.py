"""Where one speaker is from, and why."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Bools, Floats, Ints, Singles
from lect.core.errors import counted
from lect.core.results import Result
from lect.dialect.locate.locator import Locator
from lect.dialect.surfaces.shares import Clue
from lect.geo.grid import Grid
from lect.geo.sphere import degrees


@dataclass(frozen=True)
class City:
    name: str
    x: float
    y: float
    """Its position on the grid's page."""
    similarity: float
    """The chance that a local answers a question as the speaker did."""
    probability: float
    """The chance that this is the nearest of the map's cities to the speaker's home."""
    clue: Clue
    """The answer that most points to it."""
    counter_clue: Clue
    """The answer that most lowers the similarity."""


@dataclass(frozen=True, repr=False)
class Location(Result):
    """Arrays have a value for each cell of the grid. Each part is worked out when first used."""

    _locator: Locator
    _sheet: Floats
    cities: int = 3
    source: str = ""
    """The survey's credit."""

    @property
    def grid(self) -> Grid:
        return self._locator.grid

    @property
    def answered(self) -> int:
        return round(float(self._sheet.sum()))

    @cached_property
    def _posterior(self) -> Singles:
        return self._locator.posterior(self._sheet)

    @cached_property
    def posterior(self) -> Floats:
        """The chance that the speaker is from each cell."""
        return np.asarray(self._posterior[0] / self._posterior.sum(dtype=float), float)

    @cached_property
    def similarity(self) -> Floats:
        """The chance that a local answers a question as the speaker did."""
        return np.asarray(self._locator.surfaces.similarity(self._sheet)[0])

    @cached_property
    def region(self) -> Bools:
        """The cells of the 80% region."""
        evidence = self._locator.evidence(self._sheet)
        return np.asarray(self._locator.region(self._posterior, evidence)[0])

    @property
    def levels(self) -> Floats:
        """The posterior mass up to which the 80% region takes cells, by `Locator.level_of`."""
        return np.asarray(self._locator.calibration.levels(self._locator.evidence(self._sheet))[0])

    @property
    def region_km2(self) -> float:
        return float(self.region @ self.grid.area_km2)

    @cached_property
    def _guess(self) -> tuple[int, list[float]]:
        cell, vector, xy = self._locator.guess(self._posterior, self._locator.evidence(self._sheet))
        spot = [*degrees(vector[0]), *xy[0]]
        return int(cell[0]), [round(float(value), 4) for value in spot]

    @property
    def place(self) -> str:
        """The best guess, by name. `lat` and `lon`, or `x` and `y` on the page, give its spot."""
        return self.grid.places[self._guess[0]]

    @property
    def lat(self) -> float:
        return self._guess[1][0]

    @property
    def lon(self) -> float:
        return self._guess[1][1]

    @property
    def x(self) -> float:
        return self._guess[1][2]

    @property
    def y(self) -> float:
        return self._guess[1][3]

    @cached_property
    def clues(self) -> list[Clue]:
        """Every answer, from the one that most points to the best guess down."""
        return [self._clue(answer, self._guess[0]) for answer in self._pointing(self._guess[0])]

    @property
    def most_similar(self) -> list[City]:
        return self._top(self.similarity[self.grid.city_cell])

    @property
    def least_similar(self) -> list[City]:
        return self._top(-self.similarity[self.grid.city_cell])

    @property
    def most_likely(self) -> list[City]:
        return self._top(self._city_probability)

    @cached_property
    def _city_probability(self) -> Floats:
        return np.bincount(self.grid.nearest_city, self.posterior, len(self.grid.cities))  # type: ignore[return-value]

    def _pointing(self, cell: int) -> Ints:
        """The pooled rest is no dialect form, so it comes last."""
        surfaces, given = self._locator.surfaces, np.flatnonzero(self._sheet[0])
        lift = surfaces.log_shares[given, cell] - np.log(surfaces.overall[given])
        return given[np.lexsort((-lift, surfaces.questionnaire.is_other[given]))]

    def _against(self, cell: int) -> Ints:
        """From the answer whose share there falls furthest short of its share overall."""
        surfaces, given = self._locator.surfaces, np.flatnonzero(self._sheet[0])
        shortfall = np.exp(surfaces.log_shares[given, cell]) - surfaces.overall[given]
        return given[np.lexsort((shortfall, surfaces.questionnaire.is_other[given]))]

    def _own_clues(self, cells: list[int], pointing: bool) -> list[Clue]:
        """For each city, the strongest answer for or against it that no city before it has."""
        surfaces, chosen = self._locator.surfaces, list[int]()
        for cell in cells:
            ranked = self._pointing(cell) if pointing else self._against(cell)
            there = np.exp(surfaces.log_shares[ranked, cell]) > surfaces.overall[ranked]
            usable = ranked[(there == pointing) & ~surfaces.questionnaire.is_other[ranked]]
            chosen.append(int(next((a for a in usable if a not in chosen), ranked[0])))
        return list(map(self._clue, chosen, cells))

    def _clue(self, answer: int, cell: int) -> Clue:
        surfaces = self._locator.surfaces
        return surfaces.clue(answer, np.exp(surfaces.log_shares[answer, cell]))

    def _top(self, values: Floats) -> list[City]:
        if not self.answered or not self.grid.cities:
            return []
        found = []
        cities = np.argsort(-values, kind="stable")[: self.cities]
        cells = self.grid.city_cell[cities].tolist()
        clues = self._own_clues(cells, True), self._own_clues(cells, False)
        for city, cell, best, worst in zip(cities, cells, *clues, strict=True):
            x, y = self.grid.city_xy[city].round(2).tolist()
            figures = float(self.similarity[cell]), float(self._city_probability[city])
            found.append(City(self.grid.cities[city], x, y, *figures, best, worst))
        return found

    def main_table(self) -> pl.DataFrame:
        """A row per cell."""
        arrays = {"posterior": self.posterior, "similarity": self.similarity, "region": self.region}
        grid = self.grid
        return pl.DataFrame({"lat": grid.lat, "lon": grid.lon, "place": grid.places, **arrays})

    def to_dict(self) -> dict[str, Any]:
        """Everything but the arrays by cell."""
        plain = ("place", "lat", "lon", "x", "y", "region_km2", "answered", "source")
        lists = ("most_likely", "most_similar", "least_similar", "clues")
        return {name: getattr(self, name) for name in plain} | {
            name: [asdict(item) for item in getattr(self, name)] for name in lists
        }

    def summary(self) -> list[str]:
        if not self.answered:
            return ["There is no known answer to go by."]
        share = self.region_km2 / self.grid.area_km2.sum()
        return [
            f"Best guess from {counted(self.answered, 'answer')}: near "
            f"{self.place} ({self.lat:.2f}, {self.lon:.2f}).",
            f"The 80% region covers {self.region_km2:,.0f} km², or {share:.1%} of the map.",
            *([f"Data: {self.source}"] if self.source else []),
        ]

    def tables(self) -> dict[str, pl.DataFrame]:
        def rows(cities: list[City], figure: str) -> pl.DataFrame:
            return pl.DataFrame(
                {
                    "city": [city.name for city in cities],
                    figure: [getattr(city, figure) for city in cities],
                    "points to it": [_if_pointing(city.clue, True) for city in cities],
                    "points away": [_if_pointing(city.counter_clue, False) for city in cities],
                }
            )

        clues = [(_short(c), c.share_there, c.share_overall) for c in self.clues[:5]]
        return {
            "Most likely": rows(self.most_likely, "probability"),
            "Most similar": rows(self.most_similar, "similarity"),
            "Least similar": rows(self.least_similar, "similarity"),
            "What points to the best guess": pl.DataFrame(
                clues, ["answer", "share there", "share overall"], orient="row"
            ),
        }

    def _repr_html_(self) -> str:
        from html import escape

        return f"<pre>{escape(repr(self))}</pre>"


def _if_pointing(clue: Clue, toward: bool) -> str:
    """Blank where even the strongest answer points the other way."""
    return _short(clue) if (clue.share_there > clue.share_overall) == toward else ""


def _short(clue: Clue) -> str:
    return f"{clue.answer} ({clue.question_id})"
