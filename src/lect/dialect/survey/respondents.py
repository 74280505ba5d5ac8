"""Reading a survey: its places, its questions and its answer sheets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Bools, Floats, Ints, Ints32, Keys
from lect.core.errors import LectError, counted, listed, quoted
from lect.core.hashing import mix
from lect.core.messages import note, progress, working
from lect.dialect.survey.answers import Sheets, question_cells, question_column, read_sheets
from lect.dialect.survey.columns import SurveyColumns, find_questions
from lect.dialect.survey.places import PLACE_ROLES, read_places
from lect.dialect.survey.questions import Question, Questionnaire
from lect.dialect.survey.ratings import as_rating
from lect.dialect.survey.repeats import find_copies, sheet_keys
from lect.dialect.survey.traits import Trait
from lect.dialect.survey.transcriptions import looks_transcribed
from lect.dialect.survey.variants import Grouping, learn_question, variant_table
from lect.geo import places as geocode
from lect.geo.sites import Sites
from lect.geo.sphere import unit_vectors
from lect.io import Table
from lect.io.columns.cells import as_text
from lect.io.roles import WEIGHT, named_role
from lect.io.table import name_key

_MOST_ANSWERS = 20_000
_MUCH_POOLED = 0.25


@dataclass(frozen=True)
class Respondents:
    """People with a place and answers. `groups` has a column per trait, -1 where it's unknown."""

    sheets: Sheets
    lat: Floats
    lon: Floats
    groups: Ints32
    weights: Floats
    """Survey weights, with a mean of 1."""

    def __len__(self) -> int:
        return len(self.lat)

    def __getitem__(self, rows: Any) -> "Respondents":
        return Respondents(*(getattr(self, part.name)[rows] for part in fields(self)))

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
    variants: pl.DataFrame

    @property
    def answered(self) -> Bools:
        return np.asarray(np.diff(self.everyone.sheets.indptr) > 0)


@dataclass(frozen=True)
class Reading:
    """How to read a survey. See `DialectModel.fit`."""

    listing: Questionnaire | None = None
    ignore: Sequence[str] = ()
    country: str | None = None
    keep_repeats: bool = False
    sites: Sites | None = None
    ratings: Sequence[str] = ()
    transcribed: bool | None = None
    groupings: Mapping[str, Grouping] = field(default_factory=dict)


def stated_source(table: Table) -> str:
    """The credit that a survey carries in a constant column named source."""
    if table.details.get("credit"):
        return str(table.details["credit"])
    name = table.match("source")
    values = as_text(table.frame[name]).drop_nulls().unique().to_list() if name else []
    return str(values[0]).strip() if len(values) == 1 else ""


def read_survey(table: Table, columns: dict[str, str], reading: Reading) -> Survey:
    """`columns` gives the column of each role: lat, lon, zip, place, age, gender and weight."""
    places = read_places(table, columns, reading.country, reading.sites)
    taken = {table.find(name): "ignored" for name in reading.ignore}
    taken |= {name: "place" if role in PLACE_ROLES else role for role, name in columns.items()}
    if reading.listing is None:
        site = np.unique(places.lat + 1j * places.lon, return_inverse=True)[1]
        roles = find_questions(table, taken, np.where(places.found, site, -1), reading.transcribed)
        asked = {
            name: Question(name, table.variable(name).wording or name, known, known)
            for name in roles.questions
            for known in [list(table.variable(name).categories)]
        }
    else:
        asked = _listed_columns(table, reading.listing, taken)
        others = {n: taken.get(n, "not in the questions file") for n in table.frame.columns}
        roles = SurveyColumns(
            list(asked), {name: why for name, why in others.items() if name not in asked}
        )

    learned = _learn_questions(table, asked, [*asked, *taken], reading)
    questionnaire = Questionnaire([question for question, _ in learned])
    _check_size(questionnaire, table, roles)
    with working("Reading answers"):
        sheets = read_sheets(questionnaire, [cells for _, cells in learned], len(table))
    pooled = (sheets @ questionnaire.is_other.astype(np.float32)).sum()
    if pooled > _MUCH_POOLED * sheets.data.sum():
        remedy = " If they are phonetic forms, <<transcribed>> groups them by edit distance."
        note(
            f'{pooled / sheets.data.sum():.0%} of the answers are pooled as "other".'
            + ("" if "counted" in table.details or questionnaire[0].transcribed else remedy)
        )
    traits = [Trait.learn(r, table.frame[columns[r]]) for r in ("age", "gender") if r in columns]
    codes = [trait.codes(table.frame[columns[trait.name]]) for trait in traits]
    groups = np.column_stack([np.empty((len(table), 0), np.int32), *codes])
    everyone = Respondents(sheets, places.lat, places.lon, groups, _weights(table, columns))
    copies = np.zeros(len(table), bool)
    if not reading.keep_repeats and not table.details.get("counted"):
        copies = find_copies(sheets, questionnaire, everyone.vectors)
    return Survey(questionnaire, everyone, traits, roles, places, copies, variant_table(learned))


def _learn_questions(
    table: Table, asked: dict[str, Question], taken: list[str], reading: Reading
) -> list[tuple[Question, pl.Series]]:
    """Each question that has answers, with its cells."""
    cells = {name: question_cells(table, name, taken) for name in asked}
    unlisted = [name for name, question in asked.items() if not question.answers]
    transcribed = set(unlisted if reading.transcribed else ())
    if reading.transcribed is None:
        transcribed = {name for name in unlisted if looks_transcribed(cells[name])}
        # A short word may be transcribed in plain letters everywhere.
        pooled = table.details.get("items") and _are_forms([cells[name] for name in unlisted])
        if pooled or table.details.get("wordlist") or 2 * len(transcribed) >= len(unlisted):
            transcribed |= {n for n in unlisted if not cells[n].str.contains(r"^[\d\W]+$").all()}
        if transcribed:
            note(
                f"The answers to {counted(len(transcribed), 'question')} are transcriptions, so "
                "case and signs count. <<transcribed>> overrides that."
            )
    rated = (
        set(asked) if list(reading.ratings) == ["all"] else set(map(table.find, reading.ratings))
    )
    learned = []
    with progress("Learning the answers", len(asked)) as advance:
        for name, question in asked.items():
            declared = table.variable(name).level == "ordinal"
            question = as_rating(question, cells[name], declared, name in rated)
            question = replace(question, transcribed=name in transcribed and not question.ordered)
            grouping = reading.groupings.get(name_key(question.id), {})
            if (question := learn_question(question, cells[name], grouping)).answers:
                learned.append((question, cells[name]))
            advance()
    if strange := reading.groupings.keys() - {name_key(q.id) for q in asked.values()}:
        note(
            f"The table of variants has questions that the survey lacks: {listed(sorted(strange))}."
        )
    return learned


def _are_forms(items: list[pl.Series]) -> bool:
    """Whether an atlas is transcribed in signs of its own: hardly two sites then spell alike."""
    words = [item.str.split("|").explode().drop_nulls() for item in items]
    distinct = sum(found.filter(~found.str.contains(" ")).n_unique() for found in words)
    return bool(items) and (
        distinct > 0.4 * sum(map(len, words)) or looks_transcribed(pl.concat(items), 3)
    )


def _weights(table: Table, columns: dict[str, str]) -> Floats:
    if "weight" not in columns:
        for name in table.frame.columns:
            if named_role(name) == WEIGHT:
                note(f"Every respondent counts alike. <<weight={name}>> weights the maps.")
        return np.ones(len(table))
    weights = np.nan_to_num(table.numbers(columns["weight"]))
    if weights.min() < 0 or not weights.any():
        raise LectError(
            f"The weights in {quoted(columns['weight'])} must be 0 or more, and not all 0."
        )
    return np.asarray(weights / np.sort(weights[weights > 0]).mean())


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
