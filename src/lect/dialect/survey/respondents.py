"""Reading a survey: its places, its questions and its answer sheets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Bools, Floats, Ints, Ints32, Keys
from lect.core.errors import LectError, listed, quoted
from lect.core.hashing import mix
from lect.core.messages import note, progress
from lect.dialect.survey.answers import (
    Sheets,
    learn_question,
    question_cells,
    question_column,
    read_sheets,
)
from lect.dialect.survey.columns import SurveyColumns, find_questions
from lect.dialect.survey.questions import Question, Questionnaire
from lect.dialect.survey.repeats import find_copies, sheet_keys
from lect.dialect.survey.traits import Trait
from lect.geo import places as geocode
from lect.geo.sphere import unit_vectors
from lect.geo.towns import remoteness_km
from lect.io import Table, as_table
from lect.io.columns.cells import as_text
from lect.io.roles import USUAL_NAMES, usual_column

_PLACE_ROLES = ("lat", "lon", "zip", "place")
_AFTER_TOWN = ("state", "province", "country")
_MOST_ANSWERS = 20_000
_SETTLED_KM, _DESERTED_KM = 100, 500


@dataclass(frozen=True)
class Respondents:
    """People with a place and answers. `groups` has a column per trait, -1 where it's unknown."""

    sheets: Sheets
    lat: Floats
    lon: Floats
    groups: Ints32

    def __len__(self) -> int:
        return len(self.lat)

    def __getitem__(self, rows: Any) -> "Respondents":
        return Respondents(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def vectors(self) -> Floats:
        return unit_vectors(self.lat, self.lon)

    def keys(self, rows: Ints) -> Keys:
        """A hash of the content of each of these rows, which must have places."""
        keys = sheet_keys(self.sheets)[rows]
        for values in (self.lat[rows], self.lon[rows]):
            keys = mix(keys ^ mix(np.round(values * 1e5).astype(np.int64)))
        return keys


@dataclass(frozen=True)
class Survey:
    """A survey as read, with a row for each of the table's."""

    questionnaire: Questionnaire
    everyone: Respondents
    traits: list[Trait]
    roles: SurveyColumns
    places: geocode.Places
    copies: Bools

    @property
    def answered(self) -> Bools:
        return np.asarray(np.diff(self.everyone.sheets.indptr) > 0)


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


def place_columns(table: Table, named: dict[str, str | None]) -> dict[str, str]:
    """The columns that give places: those `named` by lat, lon, zip and place, or the usual ones."""
    given = {role: table.find(name) for role, name in named.items() if name is not None}
    if ("lat" in given) != ("lon" in given):
        raise LectError("Coordinates need both <<lat>> and <<lon>>.")
    if given:
        return given
    usual = {role: usual_column(table, role) or "" for role in _PLACE_ROLES}
    for roles in (("lat", "lon"), ("zip",), ("place",)):
        if all(usual[role] for role in roles):
            return {role: usual[role] for role in roles}
    raise LectError(
        f"Can't tell where the respondents of {table.source} are from. Name the columns with "
        "<<lat>> and <<lon>>, <<zip>> or <<place>>."
    )


def read_places(table: Table, columns: dict[str, str], country: str | None) -> geocode.Places:
    """Each row's place. Of coordinates, ZIP code and town, the first that resolves counts."""
    frame, found = table.frame, None
    for role in (role for role in ("lat", "zip", "place") if role in columns):
        if role == "lat":
            lat, lon = table.column(columns["lat"]), table.column(columns["lon"])
            found = geocode.from_coordinates(lat, lon, table.conventions)
            if _look_swapped(found, columns):
                raise swapped(columns, "they lie nearer to towns")
            continue
        cells = as_text(frame[columns[role]]) if role == "zip" else _towns(table, columns[role])
        cells = cells if found is None else cells.set(pl.Series(found.found), None)
        more = (
            geocode.from_zip_codes(cells) if role == "zip" else geocode.from_names(cells, country)
        )
        if found is not None:
            more = replace(more, lat=np.fmax(found.lat, more.lat), lon=np.fmax(found.lon, more.lon))
        found = more
    assert found is not None
    for problem, tally in (("not known", found.unresolved), ("ambiguous", found.ambiguous)):
        if tally:
            remedy = (
                " Add a state or country, as in 'Portland, OR'." if problem == "ambiguous" else ""
            )
            note(
                f"The place is {problem} in {sum(tally.values()):,} rows: {listed(tally)}.{remedy}"
            )
    if not found.found.any():
        raise LectError(
            f"No respondent in {table.source} could be located from {listed(columns.values())}. "
            "Check that <<lat>> and <<lon>> name coordinates, <<zip>> US ZIP codes, or <<place>> "
            "towns."
        )
    return found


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


def _towns(table: Table, column: str) -> pl.Series:
    """Town names, followed by the state and country where the table has those."""
    town = as_text(table.frame[column])
    after = [name for name in filter(None, map(table.match, _AFTER_TOWN)) if name != column]
    parts = [pl.lit(as_text(table.frame[name])) for name in (column, *after)]
    joined = pl.select(pl.concat_str(parts, separator=", ", ignore_nulls=True)).to_series()
    return joined.set(town.fill_null("").str.strip_chars() == "", None)


def stated_source(table: Table) -> str:
    """The credit that a survey carries in a constant column named source."""
    name = table.match("source")
    values = as_text(table.frame[name]).drop_nulls().unique().to_list() if name else []
    return str(values[0]).strip() if len(values) == 1 else ""


def read_survey(
    table: Table,
    columns: dict[str, str],
    listing: Questionnaire | None,
    ignore: Sequence[str],
    country: str | None,
    keep_repeats: bool,
) -> Survey:
    """`columns` gives the column of each role: lat, lon, zip, place, age and gender."""
    places = read_places(table, columns, country)
    taken = {table.find(name): "ignored" for name in ignore}
    taken |= {name: "place" if role in _PLACE_ROLES else role for role, name in columns.items()}
    if listing is None:
        site = np.unique(places.lat + 1j * places.lon, return_inverse=True)[1]
        roles = find_questions(table, taken, np.where(places.found, site, -1))
        asked = {
            name: Question(name, table.variable(name).wording or name, known, known)
            for name in roles.questions
            for known in [list(table.variable(name).categories)]
        }
    else:
        asked = _listed_columns(table, listing, taken)
        others = {n: taken.get(n, "not in the questions file") for n in table.frame.columns}
        roles = SurveyColumns(
            list(asked), {name: why for name, why in others.items() if name not in asked}
        )

    questions, cells = [], []
    with progress("Reading answers", 2 * len(asked)) as advance:
        for name, question in asked.items():
            column = question_cells(table, name, [*asked, *taken])
            if (learned := learn_question(question, column)).answers:
                questions.append(learned)
                cells.append(column)
            advance()
        questionnaire = Questionnaire(questions)
        _check_size(questionnaire, table, roles)
        sheets = read_sheets(questionnaire, cells, len(table))
    traits = [Trait.learn(r, table.frame[columns[r]]) for r in ("age", "gender") if r in columns]
    codes = [trait.codes(table.frame[columns[trait.name]]) for trait in traits]
    groups = np.column_stack([np.empty((len(table), 0), np.int32), *codes])
    everyone = Respondents(sheets, places.lat, places.lon, groups)
    copies = np.zeros(len(table), bool)
    if not keep_repeats:
        copies = find_copies(sheets, questionnaire, everyone.vectors)
    return Survey(questionnaire, everyone, traits, roles, places, copies)


def _listed_columns(
    table: Table, listing: Questionnaire, taken: dict[str, str]
) -> dict[str, Question]:
    matched = [(question_column(table, question), question) for question in listing]
    missing = [question.id for column, question in matched if column is None]
    if len(missing) == len(listing):
        raise LectError(
            f"None of the questions {listed(missing, 4)} is a column of {table.source}. "
            "The questions file's question_id must be the survey's column name."
        )
    if missing:
        note(f"{table.source} has no column for the questions {listed(missing)}.")
    return {name: question for name, question in matched if name is not None and name not in taken}


def _check_size(questionnaire: Questionnaire, table: Table, roles: SurveyColumns) -> None:
    if not len(questionnaire):
        reasons = ", ".join(f"{quoted(n)} ({why})" for n, why in list(roles.others.items())[:12])
        raise LectError(
            f"There is no column of answers in {table.source}. Set aside: {reasons}. "
            "List the questions in a file, and name it with <<questions>>."
        )
    if questionnaire.starts[-1] > _MOST_ANSWERS:
        raise LectError(
            f"The questions have {questionnaire.starts[-1]:,} answers between them, and the limit "
            f"is {_MOST_ANSWERS:,}. Leave some out with <<ignore>>, or list fewer in <<questions>>."
        )
