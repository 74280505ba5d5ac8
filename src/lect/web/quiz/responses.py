"""The file of collected responses. Its view `export` is a survey for `dialect train`."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from lect.core.errors import LectError, listed
from lect.dialect import Question, Questionnaire
from lect.dialect.survey.questions import loose_key
from lect.io.storage.database import Database, sql_name
from lect.io.table import name_key
from lect.web.quiz.sheets import Reply

KIND, VERSION = "collection of responses", 1
_MOST_QUESTIONS = 1900  # SQLite allows 2,000 columns
_GENERIC_ANSWERS = re.compile(
    r"yes.*|no|maybe|true|false|(the)?same|different|never|rarely|sometimes|often|"
    r"always|other|notsure|i?dontknow|(dis)?agree|(un)?acceptable|ja|nein|nee|oui|non|"
    r"s[ií]|\d+"
)
_FRAMING = re.compile(
    r"an?|the|whats?|which|how|do|does|did|[wc]ould|can|your?|is|are|was|were|to|"
    r"of|for|call(ed)?|say|said|use|word|term|name|ever|usually|please"
)
_TABLES = (
    "CREATE TABLE questions (number INTEGER PRIMARY KEY, id TEXT UNIQUE, text TEXT, answers TEXT)",
    "CREATE TABLE responses (response_id INTEGER PRIMARY KEY AUTOINCREMENT, receipt BLOB UNIQUE, "
    "date TEXT, place TEXT, lat REAL, lon REAL, age INTEGER, gender TEXT, consent TEXT)",
    "CREATE TABLE answers (response INTEGER, question INTEGER, cell TEXT, "
    "PRIMARY KEY (response, question)) WITHOUT ROWID",
)


@dataclass(frozen=True)
class Taker:
    place: str | None
    lat: float | None
    lon: float | None
    age: int | None
    gender: str | None
    consent: str
    """The sentence that they agreed to."""


_DETAILS = ["date", *(field.name for field in fields(Taker))]
_COLUMNS = ["response_id", *_DETAILS]


class Responses:
    def __init__(self, path: Path, questions: Questionnaire) -> None:
        own = set(map(name_key, _COLUMNS))
        if taken := [question.id for question in questions if name_key(question.id) in own]:
            raise LectError(
                f"The responses have their own column for {listed(taken)}, which is also a "
                "question's id. Give that question another id."
            )
        _check_count(len(questions), path)
        self._database = Database(path, KIND, VERSION, _create)
        self.close = self._database.close
        try:
            with self._database.transaction() as connection:
                self._numbers = _admit(connection, questions, path)
        except BaseException:
            self.close()
            raise

    def add(self, receipt: str, taker: Taker, replies: Sequence[Reply]) -> None:
        """Store a response, in place of any with the same receipt. It is on disk on return."""
        row = (_hashed(receipt), datetime.now(UTC).date().isoformat(), *astuple(taker))
        insert = f"INSERT INTO responses (receipt, {', '.join(_DETAILS)}) VALUES "
        with self._database.transaction() as connection:
            _delete(connection, receipt)
            number = connection.execute(f"{insert}({', '.join('?' * len(row))})", row).lastrowid
            cells = [(number, self._numbers[r.question.id], r.cell) for r in replies if r.cell]
            connection.executemany("INSERT INTO answers VALUES (?, ?, ?)", cells)

    def withdraw(self, receipt: str) -> bool:
        with self._database.transaction() as connection:
            return _delete(connection, receipt)

    def places(self) -> list[str]:
        """The home towns so far, as typed."""
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT DISTINCT place FROM responses WHERE place NOT NULL")
            return [place for (place,) in rows]

    def to_frame(self) -> pl.DataFrame:
        return self._database.export()


def _check_count(questions: int, path: Path) -> None:
    if questions > _MOST_QUESTIONS:
        raise LectError(f"{path} can hold {_MOST_QUESTIONS:,} questions at most. Ask fewer.")


def _hashed(receipt: str) -> bytes:
    return hashlib.sha256(receipt.encode()).digest()


def _delete(connection: sqlite3.Connection, receipt: str) -> bool:
    query = "DELETE FROM responses WHERE receipt = ? RETURNING response_id"
    gone = connection.execute(query, [_hashed(receipt)]).fetchall()
    connection.executemany("DELETE FROM answers WHERE response = ?", gone)
    return bool(gone)


def _create(connection: sqlite3.Connection) -> None:
    for table in _TABLES:
        connection.execute(table)


def _admit(connection: sqlite3.Connection, questions: Questionnaire, path: Path) -> dict[str, int]:
    """Give each question its column, and return their numbers. Earlier columns stay."""
    rows = connection.execute("SELECT id, text, answers FROM questions")
    stored = {name: (text, json.loads(answers)) for name, text, answers in rows}
    shared = [question for question in questions if question.id in stored]
    changed = [q.id for q in shared if not _is_same(q, *stored[q.id])]
    if stored and (changed or not shared):
        cause = f"other questions under the ids {listed(changed)}" if changed else "another survey"
        raise LectError(
            f"{path} collects answers to {cause}. Give a changed question a new id, or name a "
            "new file with --collect."
        )
    connection.executemany(
        "INSERT INTO questions (id, text, answers) VALUES (?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET text = excluded.text, answers = excluded.answers",
        [(q.id, q.text, json.dumps(q.answers)) for q in questions],
    )
    numbers = dict(connection.execute("SELECT id, number FROM questions ORDER BY number"))
    _check_count(len(numbers), path)
    cells = [
        f"(SELECT cell FROM answers WHERE response = r.response_id AND question = {number:d}) "
        f"AS {sql_name(name)}"
        for name, number in numbers.items()
    ]
    connection.execute("DROP VIEW IF EXISTS export")
    connection.execute(
        f"CREATE VIEW export AS SELECT {', '.join(_COLUMNS + cells)} FROM responses AS r "
        "ORDER BY response_id"
    )
    return numbers


def _is_same(question: Question, text: str, answers: list[str]) -> bool:
    """A question may be reworded, or get new answers, but not both beyond recognition.

    Write-ins, and answers that fit any question, such as yes and no, show nothing.
    """
    if loose_key(question.text) == loose_key(text) or question.id in (text, question.text):
        return question.text == text or _shared_answers(question, answers) >= min(2, len(answers))
    telling = [answer for answer in answers if not _GENERIC_ANSWERS.fullmatch(loose_key(answer))]
    if len(telling) >= 2 and not question.ordered:
        return _shared_answers(question, telling) >= 2
    return _key_words(question.text) == _key_words(text)


def _shared_answers(question: Question, answers: list[str]) -> int:
    return len({question.find(answer) for answer in answers} - {None, question.other})


def _key_words(text: str) -> set[str]:
    """What a question is about: its words, less those that only frame it."""
    words = re.findall(r"\w+", re.sub("['’]", "", text.casefold()))
    return {word for word in words if not _FRAMING.fullmatch(word)}
