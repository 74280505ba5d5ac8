"""Applying a trained model to a table of answer sheets."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from lect.core.arrays import Bools, Ints32
from lect.core.errors import LectError, listed
from lect.core.messages import note, working
from lect.dialect.evaluation import LocationScore, score
from lect.dialect.fitted import FittedDialect
from lect.dialect.held_out import HeldOutSheets
from lect.dialect.locate.batches import guess_all
from lect.dialect.ranking import CURVE_LENGTHS, Ranking, error_curve
from lect.dialect.sites import SiteAnswers
from lect.dialect.surfaces.area_cells import AreaCells
from lect.dialect.survey.answers import Sheets, question_cells, question_column, read_sheets
from lect.geo.sphere import degrees, unit_vectors
from lect.io import ReadOptions, Table, as_table
from lect.io.columns.cells import as_text
from lect.io.roles import usual_column

if TYPE_CHECKING:
    from lect.geo.places import Places

_ABOUT_PEOPLE = ("age", "gender", "weight")
_EVERY_LENGTH_UP_TO = 50


@dataclass(frozen=True)
class TablePredictor:
    """A model with the options of one call."""

    fitted: FittedDialect
    remembered: dict[str, str]
    """The training survey's columns, by role."""
    named: dict[str, str]
    """The columns that the caller names instead."""
    country: str | None
    pool: Bools
    ask: int | None
    options: ReadOptions | None
    layout: dict[str, Any]

    def predict(self, data: Any) -> pl.DataFrame:
        locator, table = self.fitted.locator, self._table(data)
        sheets, groups = self._sheets(table)
        guesses = guess_all(locator, sheets, groups, None, self._quiz, shardable=True)
        lat, lon = degrees(guesses.vectors)
        cells, which = np.unique(guesses.cell, return_inverse=True)
        places = pl.Series([locator.grid.places[cell] for cell in cells], dtype=pl.String)
        frame = pl.DataFrame(
            {
                "predicted_lat": lat.round(4),
                "predicted_lon": lon.round(4),
                "predicted_place": places.gather(which),
                "region_km2": guesses.region_km2.round(1),
            }
        )
        if not guesses.answered.all():
            note("Rows with no known answer get no prediction.")
        frame = frame.select(pl.when(pl.Series(guesses.answered > 0)).then(pl.all()))
        return frame.with_columns(answers_used=guesses.answered)

    def test(self, data: Any, y: Any, seed: int) -> LocationScore:
        trial, on_map = self._trial(data, y)
        rows = (trial.sheets, trial.groups, trial.cell)
        guesses = guess_all(trial.locator, *rows, self._quiz, shardable=True)
        cell = np.where(on_map, trial.cell, -1).astype(np.int32)
        return score(
            trial.locator, guesses, trial.vectors, cell, self.fitted.regions, self.ask, seed
        )

    def curve(self, data: Any, ranking: Ranking) -> Ranking:
        lengths = {*range(1, _EVERY_LENGTH_UP_TO), *CURVE_LENGTHS, ranking.keep}
        wanted = sorted(length for length in lengths if length <= ranking.keep)
        errors = error_curve([self._trial(data, None)[0]], ranking.order, wanted)
        return replace(ranking, errors=errors)

    def _table(self, data: Any) -> Table:
        ids = [question.id for question in self.fitted.locator.surfaces.questionnaire]
        table = as_table(data, [*self.named.values(), *ids], self.options)
        if not len(table):
            raise LectError(f"There are no rows in {table.source}.")
        return table

    def _cells(self, table: Table) -> list[pl.Series | None]:
        questionnaire = self.fitted.locator.surfaces.questionnaire
        columns = [question_column(table, question) for question in questionnaire]
        missing = [q.id for q, column in zip(questionnaire, columns, strict=True) if column is None]
        if len(missing) == len(columns):
            raise LectError(
                f"{table.source} has none of the model's questions. Name its columns as in the "
                f"survey: {listed(missing, 4)}."
            )
        if missing:
            note(f"Questions with no column in {table.source} count as skipped: {listed(missing)}.")
        present = list(filter(None, columns))
        return [None if name is None else question_cells(table, name, present) for name in columns]

    def _sheets(self, table: Table) -> tuple[Sheets, Ints32]:
        questionnaire, cells = self.fitted.locator.surfaces.questionnaire, self._cells(table)
        with working("Reading answers"):
            sheets = read_sheets(questionnaire, cells, len(table), self.fitted.counts > 0)
        groups = np.full((len(table), len(self.fitted.effects)), -1, np.int32)
        for index, effect in enumerate(self.fitted.effects):
            role = effect.trait.name
            name = table.find(self.named[role]) if role in self.named else None
            name = name or table.match(self.remembered[role])
            if effect.used and name is None:
                note(f"{table.source} has no column for {role}, so it isn't adjusted for.")
            elif effect.used and name is not None:
                groups[:, index] = effect.trait.codes(table.frame[name])
        return sheets, groups

    @property
    def _quiz(self) -> tuple[int, Bools] | None:
        return None if self.ask is None else (min(self.ask, len(self.pool)), self.pool)

    def _placed(self, data: Any, y: Any) -> tuple[Table, dict[str, str], "Places"]:
        """A survey in any layout, with its place columns by role, and its places."""
        from lect.dialect.layouts.arrange import Layout, arrange
        from lect.dialect.survey.places import place_columns, read_places, with_coordinates

        layout = Layout(**self.layout).with_sites_read()
        named, known = (
            {role: name for role, name in columns.items() if role not in _ABOUT_PEOPLE}
            for columns in (self.named, self.remembered)
        )
        ids = [question.id for question in self.fitted.locator.surfaces.questionnaire]
        table = arrange(data, layout, named, self.named.values(), self.options, ids)
        if not len(table):
            raise LectError(f"There are no rows in {table.source}.")
        if known.pop("sites", None) and layout.sites is None and not named and y is None:
            raise LectError("The model's places came from a file of sites. Name it with <<sites>>.")
        fallback = known if all(map(table.match, known.values())) else {}
        table, roles = with_coordinates(table, dict(named or fallback), y)
        columns = place_columns(table, roles, layout.sites)
        return table, columns, read_places(table, columns, self.country, layout.sites)

    def sites(self, data: Any) -> SiteAnswers:
        table, columns, places = self._placed(data, None)
        locator, cells = self.fitted.locator, self._cells(table)
        name = columns.get("place") or columns.get("zip") or usual_column(table, "place")
        weight = self.layout.get("weight") or self.remembered.get("weight", "")
        weight = None if "counted" in table.details else table.match(weight)
        return SiteAnswers.of(
            locator.surfaces.questionnaire,
            locator.grid,
            cells,
            places.lat,
            places.lon,
            as_text(table.frame[name]) if name else None,
            np.nan_to_num(table.numbers(weight)) if weight else np.ones(len(table)),
        )

    def _trial(self, data: Any, y: Any) -> tuple[HeldOutSheets, Bools]:
        """The rows that have a place and an answer, and which of them are on the map."""
        from lect.dialect.survey.places import swapped
        from lect.dialect.survey.respondents import Respondents

        table, columns, places = self._placed(data, y)
        sheets, groups = self._sheets(table)
        usable = places.found & (np.diff(sheets.indptr) > 0)
        if not usable.any():
            raise LectError(f"No row of {table.source} has both a place and a known answer.")
        if not usable.all():
            note(f"{(~usable).sum():,} rows have no place or no known answer, and aren't scored.")
        locator, lat, lon = self.fitted.locator, places.lat[usable], places.lon[usable]
        cell, on_map = locator.grid.cells_at(lat, lon)
        if "lat" in columns and on_map.mean() < 0.5 < locator.grid.cells_at(lon, lat)[1].mean():
            raise swapped(columns, "most places are on the model's map")
        vectors = unit_vectors(lat, lon)
        if areas := AreaCells.of(places.extents, locator.grid):
            people = Respondents(sheets[usable], lat, lon, groups[usable], np.ones(len(lat)))
            vectors, cell = areas.homes(vectors, cell, people.keys(np.arange(len(lat))))
        rows = (sheets[usable], groups[usable], cell, vectors)
        return HeldOutSheets(locator, *rows, np.zeros(len(cell), np.uint64)), on_map
