"""Questions with their answers, and recognising an answer however it is typed."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from lect.core.arrays import Bools, Ints
from lect.core.errors import LectError, listed, quoted, unknown
from lect.dialect.survey.transcriptions import exact_key, nearest_variant, split_forms
from lect.io import ReadOptions, Table, as_table
from lect.io.columns.cells import as_text
from lect.io.columns.missing import MISSING_SPELLINGS
from lect.io.table import name_key

OTHER = "other"
WRITTEN = "Other: "
"""Marks a write-in in collected responses, where a bare "2" would be an answer's code."""
_OTHER_KEYS = {"other", "otherpleasespecify", "otherspecify", "somethingelse"}
_OTHER_PREFIX = re.compile(r"^other\s*(\([^)]*\))?\s*[:–-]\s*", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"^0*(\d+)(?:[.,]0+)?$")
_SEPARATOR = re.compile(r"([|;,\n]| / )")
_INNER = (",", " / ")
"""Separators that may also stand inside an answer."""
_MOST_PIECES = 64
IDENTIFIER = re.compile(r"\w@[\w-]+\.[a-z]{2}|(\d\W{0,2}){6}\d")
"""An e-mail address or long number. Even its hash could be traced, so it is just "other"."""
# Many people call their grandmother Nan, and "na" is a word too.
_GAPS = MISSING_SPELLINGS - {"na", "nan"} | {""}
_EXACT_GAPS = ("NA", "NaN")
_FILE_COLUMNS = {
    "question_id": ("question_id", "id", "qid", "column", "variable"),
    "question": ("question", "question_text", "wording", "text"),
    "answer_code": ("answer_code", "code", "answer_id", "value"),
    "answer": ("answer", "answer_text", "label", "option"),
}


def plain_key(text: str) -> str:
    """A spelling without case, stray spaces or a spreadsheet's `.0`."""
    spaced = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return _WHOLE_NUMBER.sub(r"\1", spaced.replace("’", "'"))


def loose_key(text: str) -> str:
    """A spelling without punctuation or spaces either. Accents stay: they may be the dialect.

    >>> {loose_key(text) for text in ("Y’all", "ya'll", "yall!", "Other: y all")}
    {'yall'}
    """
    plain = plain_key(_OTHER_PREFIX.sub("", text.strip()) or text)
    if plain.lstrip("-").isdecimal():
        return plain
    return "".join(c for c in plain if unicodedata.category(c)[0] not in "PZ") or plain


def spelling_hash(key: str) -> int:
    """Stands in for a write-in, so that a model needn't hold its text."""
    return xxhash.xxh32_intdigest(key.encode("utf-8", "surrogatepass"))


def is_gap(text: str) -> bool:
    return text.strip() in _EXACT_GAPS or plain_key(text) in _GAPS


def split_cell(cell: str, is_answer: Callable[[str], bool]) -> list[str]:
    """The answers in a cell. Commas inside a known answer or a write-in don't divide it.

    >>> split_cell("yous, youse, y'all, well, it depends", {"yous, youse", "y'all"}.__contains__)
    ['yous, youse', "y'all", 'well, it depends']
    """
    if cell.count("|") > _MOST_PIECES // 8:
        return [part for piece in cell.split("|") for part in split_cell(piece, is_answer)]
    tokens = _SEPARATOR.split(cell, _MOST_PIECES)
    parts: list[str] = []
    start, open_write_in = 0, False
    while start < len(tokens):
        ends = range(len(tokens), start, -2)
        end = next((e for e in ends if is_answer("".join(tokens[start:e]).strip())), None)
        if end is None and open_write_in and tokens[start - 1] in _INNER:
            parts[-1] += tokens[start - 1] + tokens[start]
        else:
            parts.append("".join(tokens[start : end or start + 1]))
        start, open_write_in = (end or start + 1) + 1, end is None
    return [part.strip() for part in parts if is_answer(part.strip()) or not is_gap(part)]


@dataclass(frozen=True)
class Question:
    """A question with its answers. `codes[i]` always reads as `answers[i]`."""

    id: str
    text: str
    answers: list[str]
    codes: list[str]
    variants: Mapping[int, int] = field(default_factory=dict, repr=False)
    """From the hash of each rare spelling seen in training to the answer that it counts as."""
    transcribed: bool = False
    """Whether the answers are phonetic forms, in which every sign counts."""
    ordered: bool = False
    """Whether the answers are the steps of a rating, from the lowest up."""

    def key(self, text: str) -> str:
        """What the spellings of one answer share."""
        return exact_key(text.removeprefix(WRITTEN)) if self.transcribed else loose_key(text)

    @cached_property
    def other(self) -> int | None:
        """The answer that stands for write-ins, if there is one."""
        return next((i for i, a in enumerate(self.answers) if loose_key(a) in _OTHER_KEYS), None)

    @cached_property
    def _lookups(self) -> list[tuple[Callable[[str], str], dict[str, int]]]:
        # Later entries win: codes over wordings, and the first of two equal wordings.
        named = [*reversed(list(enumerate(self.answers))), *enumerate(self.codes)]
        worded = [(index, name) for index, name in named if any(map(str.isalpha, name))]
        keys = ((str.strip, named), (plain_key, named), (loose_key, worded))
        exact = ((str.strip, named), (self.key, named))
        return [
            (key, {key(name): index for index, name in names})
            for key, names in (exact if self.transcribed else keys)
        ]

    def find(self, text: str) -> int | None:
        """The position of one answer, given as its code or in any spelling."""
        for key, known in self._lookups:
            if (index := known.get(key(text))) is not None:
                return index
            if text.strip() in _EXACT_GAPS:
                return None
        if IDENTIFIER.search(text):
            return self.other
        found = self.variants.get(spelling_hash(self.key(text))) if self.variants else None
        if found is None and self.transcribed and not is_gap(text):
            return nearest_variant(self.key(text), self.answers[: self.other])
        return found

    def index(self, text: object) -> int:
        """Like `find`, but an unknown answer is an error that suggests the nearest."""
        found = self.find(str(text))
        if found is None:
            raise unknown("answer", text, self.answers, f"question {quoted(self.id)}")
        return found

    def split(self, cell: str) -> list[str]:
        if self.transcribed:
            return [form for form in split_forms(cell) if not is_gap(form)]
        return split_cell(cell, lambda text: self.find(text) is not None)

    def read(self, cells: Sequence[str]) -> tuple[list[int], list[str]]:
        """The answers that one person gave, and what wasn't recognised.

        An answer counts as often as it was recorded, as where a cell pools a site's informants.
        """
        if len(cells) == 1 and cells[0] in self._lookups[0][1]:
            return [self._lookups[0][1][cells[0]]], []
        found: list[int | None] = []
        strange, written_in = [], False
        for part in (part for cell in cells for part in self.split(cell)):
            index = self.find(part)
            found.append(index)
            if index is None:
                strange.append(part)
            else:
                written_in |= index != self.other and self.codes[index] == self.answers[index]
        chosen = sorted(index for index in found if index is not None)
        if self.transcribed:
            return chosen, strange
        # "Other" counts once, and beside a write-in that is an answer of its own, not at all.
        rest = [] if written_in else [i for i in chosen if i == self.other][:1]
        return [i for i in chosen if i != self.other] + rest, strange


class Questionnaire(Sequence[Question]):
    """Questions in order, with all their answers numbered in one row."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self._questions = list(questions)
        sizes = [len(question.answers) for question in questions]
        self.starts: Ints = np.cumsum([0, *sizes], dtype=np.int64)
        """Question q has the answers from starts[q] up to starts[q + 1]."""
        self.question_of: Ints = np.repeat(np.arange(len(sizes)), sizes)

    def __len__(self) -> int:
        return len(self._questions)

    def __getitem__(self, index: Any) -> Any:
        """A question by its position, id or wording."""
        return self._questions[self.position(index) if isinstance(index, str) else index]

    def __iter__(self) -> Iterator[Question]:
        return iter(self._questions)

    def __repr__(self) -> str:
        return f"Questionnaire({listed([question.id for question in self])})"

    @cached_property
    def _positions(self) -> dict[str, int]:
        numbered = list(enumerate(self))
        return {
            **{name_key(question.text): index for index, question in reversed(numbered)},
            **{name_key(question.id): index for index, question in numbered},
            **{question.id: index for index, question in numbered},
        }

    @cached_property
    def is_other(self) -> Bools:
        """For each answer, whether it is its question's pooled rest."""
        return np.array([i == q.other for q in self for i in range(len(q.answers))], bool)

    def position(self, name: str) -> int:
        """Where the question with this id or wording stands. An unknown one is an error."""
        found = self._positions.get(name)
        found = self._positions.get(name_key(name)) if found is None else found
        if found is None:
            raise unknown("question", name, (question.id for question in self))
        return found

    def span(self, position: int) -> slice:
        """The numbers of one question's answers."""
        return slice(int(self.starts[position]), int(self.starts[position + 1]))

    def per_question(self, values: NDArray[Any], axis: int = -1) -> NDArray[Any]:
        """Values by answer, summed over each question's answers."""
        if axis == 0 and values.ndim > 1:  # where reduceat walks down columns, slowly
            return np.array([part.sum(axis=0) for part in np.split(values, self.starts[1:-1])])
        return np.add.reduceat(values, self.starts[:-1], axis=axis)

    def wording(self, answer: int) -> tuple[Question, str]:
        position = int(self.question_of[answer])
        return self[position], self[position].answers[answer - self.starts[position]]


def read_questions(source: Any, options: ReadOptions | None = None) -> Questionnaire:
    """Read a survey's questions.

    Args:
        source: A file or frame with a row per answer: question_id, question, answer_code and
            answer. Without codes, a survey gives answers as words; without answers, they are taken
            from the survey.
        options: How to read a file.

    Returns:
        The questions, by position or id.

    Example::

        lect.read_questions("questions.csv")["Q1"].answers
    """
    if isinstance(source, Questionnaire):
        return source
    table = as_table(source, _FILE_COLUMNS, options)
    ids, texts, codes, answers = (_file_column(table, names) for names in _FILE_COLUMNS.values())
    if not any(ids) and not any(texts):
        raise LectError(
            f"{table.source} has the columns {listed(table.frame.columns)}, but a questions file "
            f"needs {listed(_FILE_COLUMNS)}, with a row per answer."
        )
    found: dict[str, tuple[str, str, dict[str, tuple[str, str]]]] = {}
    current = ""
    for name, text, code, answer in zip(
        ids if any(ids) else texts, texts, codes, answers, strict=True
    ):
        current = name or current  # people name a question on its first row only
        if not current:
            raise LectError(f"The first answer in {table.source} has no question. Fill it in.")
        _, worded, options_of = found.setdefault(name_key(current), (current, text or current, {}))
        if text and worded == current:
            found[name_key(current)] = (current, text, options_of)
        elif text and loose_key(text) != loose_key(worded):
            raise LectError(
                f"In {table.source}, the id {quoted(current)} stands for both {quoted(worded)} and "
                f"{quoted(text)}. Give each question its own id."
            )
        if code or answer:
            key = plain_key(code) if code else answer
            option = (key if key.isdecimal() else code or answer, answer or code)
            if plain_key(options_of.setdefault(key, option)[1]) != plain_key(option[1]):
                raise LectError(
                    f"In {table.source}, code {quoted(code)} of {quoted(current)} stands for both "
                    f"{quoted(options_of[key][1])} and {quoted(answer)}. Give each its own code."
                )
    return Questionnaire(
        [
            Question(name, text, [a for _, a in given.values()], [c for c, _ in given.values()])
            for name, text, given in found.values()
        ]
    )


def _file_column(table: Table, names: Sequence[str]) -> list[str]:
    column = table.match_first(names)
    if column is None:
        return [""] * len(table)
    return as_text(table.frame[column]).fill_null("").str.strip_chars().to_list()
