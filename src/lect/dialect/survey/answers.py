"""From a survey's cells to answer sheets, and learning which answers a question has."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from lect.core.arrays import Bools, Floats
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note
from lect.dialect.survey.questions import (
    OTHER,
    Question,
    Questionnaire,
    is_gap,
    loose_key,
    plain_key,
    spelling_hash,
    split_cell,
)
from lect.io import Table
from lect.io.columns.cells import as_text

Sheets = Any
"""A sparse row per respondent and a column per answer. A question's answers share a weight of 1."""
Answers = Mapping[str, Any]

_LEAST_WRITE_INS, _LEAST_WRITE_IN_SHARE = 3, 0.002
_MOST_NEW_ANSWERS = 40
_TYPO_LIKENESS, _TYPO_LEAST_LETTERS, _MOST_TYPOS_CHECKED = 0.85, 5, 5000
_WRITE_IN_COLUMN = r"(?i)[ _.-]+(\d+_)?(text|other|other[ _]text|write[ _-]?in)|\s*\[other\]"


def question_column(table: Table, question: Question) -> str | None:
    return table.match(question.id) or table.match(question.text)


def write_in_columns(table: Table, column: str) -> list[str]:
    """The columns, such as Qualtrics' Q5_7_TEXT, that hold a question's write-ins."""
    longer = (name for name in table.frame.columns if name.startswith(column))
    return [name for name in longer if re.fullmatch(_WRITE_IN_COLUMN, name[len(column) :])]


def question_cells(table: Table, column: str, taken: Sequence[str] = ()) -> pl.Series:
    """A question's cells as text, joined with its write-ins."""
    names = [column, *(name for name in write_in_columns(table, column) if name not in taken)]
    cells = [table.frame[name] for name in names]
    cells = [c.cast(pl.List(pl.String)).list.join("|") if c.dtype == pl.List else c for c in cells]
    if len(cells) == 1:
        return as_text(cells[0])
    joined = pl.concat_str([pl.lit(as_text(c)) for c in cells], separator="|", ignore_nulls=True)
    return pl.select(joined.alias(column)).to_series()


def learn_question(question: Question, cells: pl.Series) -> Question:
    """Add what the cells hold beyond the listed answers.

    Spellings are folded together. Frequent ones become answers, and rare ones count as the
    answer that they misspell, or else as "other".
    """
    counts = dict(cells.drop_nulls().alias("cell").value_counts().iter_rows())
    least = max(_LEAST_WRITE_INS, _LEAST_WRITE_IN_SHARE * sum(counts.values()))
    question = _with_clear_codes(question, counts)
    spellings: dict[str, Counter[str]] = {}
    for part, count in _parts(question, counts, least).items():
        # A number that no list explains is a code for a gap, such as 0 or 99.
        stray_code = question.answers and plain_key(part).lstrip("-").isdecimal()
        if question.find(part) is None and not stray_code:
            spellings.setdefault(loose_key(part), Counter())[part] += count
    ranked = sorted(spellings, key=lambda key: (-spellings[key].total(), key))
    frequent = [key for key in ranked if spellings[key].total() >= least][:_MOST_NEW_ANSWERS]
    rare = ranked[len(frequent) :]
    added = [_usual_spelling(spellings[key]) for key in frequent]
    grown = _adding(question, added)
    known = {loose_key(answer): index for index, answer in enumerate(grown.answers)}
    meant = {key: _misspelt(key, known) for key in rare[:_MOST_TYPOS_CHECKED]}
    if grown.other is None and any(meant.get(key) is None for key in rare):
        grown = _adding(grown, [OTHER])
    counted_as: dict[str, Any] = {
        k: grown.other if meant.get(k) is None else meant[k] for k in rare
    }
    return replace(grown, variants={spelling_hash(key): index for key, index in counted_as.items()})


def _adding(question: Question, answers: list[str]) -> Question:
    return replace(question, answers=question.answers + answers, codes=question.codes + answers)


def _with_clear_codes(question: Question, counts: Mapping[str, int]) -> Question:
    """Where a code is also another answer's wording, go by whichever explains more cells."""
    clashing = any(question.find(answer) != i for i, answer in enumerate(question.answers))
    if not clashing or len(set(question.answers)) < len(question.answers):
        return question

    def explained(names: list[str]) -> int:
        keys = set(map(plain_key, names))
        return sum(count for cell, count in counts.items() if plain_key(cell) in keys)

    by_wording = explained(question.answers) > explained(question.codes)
    return replace(question, codes=question.answers) if by_wording else question


def _parts(question: Question, counts: Mapping[str, int], least: float) -> Counter[str]:
    """How often each single answer was typed."""
    alone: Counter[str] = Counter()
    if not question.answers:
        for cell, count in counts.items():
            for piece in re.split(r"[|;\n]", cell):
                alone[plain_key(piece)] += count

    def is_answer(text: str) -> bool:
        """With no list, an answer is what often stands alone and isn't made of such."""
        key = plain_key(text)
        pieces = [plain_key(piece) for piece in key.split(",")]
        if len(pieces) == 1:
            return key in alone and not is_gap(text)
        return alone[key] >= least and not all(piece in alone for piece in pieces)

    parts: Counter[str] = Counter()
    for cell, count in counts.items():
        for part in question.split(cell) if question.answers else split_cell(cell, is_answer):
            parts[part] += count
    return parts


def _usual_spelling(spellings: Counter[str]) -> str:
    usual = min(spellings, key=lambda text: (-spellings[text], text.swapcase()))
    bare = re.sub(r"(?i)^other\s*:\s*(?=\S)", "", " ".join(usual.split()))
    return plain_key(bare) if plain_key(bare).isdecimal() else bare


def _misspelt(key: str, known: Mapping[str, int]) -> int | None:
    if len(key) < _TYPO_LEAST_LETTERS or len(key) > 100:
        return None
    close = get_close_matches(key, known, 2, _TYPO_LIKENESS)
    return known[close[0]] if len(close) == 1 else None


def read_sheets(
    questionnaire: Questionnaire,
    columns: Sequence[pl.Series | None],
    rows: int,
    seen: Bools | None = None,
) -> Sheets:
    """Code each question's cells. Answers that are unknown, or not `seen`, count as skipped."""
    blocks, strange = [], Counter[str]()
    for position, (question, cells) in enumerate(zip(questionnaire, columns, strict=True)):
        if cells is None:
            blocks.append(sparse.csr_array((rows, len(question.answers)), dtype=np.float32))
            continue
        cells = cells.fill_null("").alias("cell")
        distinct = cells.value_counts()
        weights = np.zeros((distinct.height, len(question.answers)), np.float32)
        usable = None if seen is None else seen[questionnaire.span(position)]
        for index, (cell, count) in enumerate(distinct.iter_rows()):
            chosen, unread = _usable_answers(question, [cell], usable)
            weights[index, chosen] = 1 / max(1, len(chosen))
            strange.update(dict.fromkeys(unread, count))
        code = cells.cast(pl.Enum(distinct["cell"])).to_physical().to_numpy()
        blocks.append(sparse.csr_array(weights)[code.astype(np.int32)])
    _note_unknown(strange)
    return sparse.hstack(blocks, format="csr")


def read_answers(
    questionnaire: Questionnaire, answers: Answers, seen: Bools
) -> tuple[Floats, Bools]:
    """One person's sheet as a dense row, and which questions were put to them."""
    if not isinstance(answers, Mapping):
        raise LectError(
            f"Expected answers by question, such as {{'Q1': 'pop'}}: {quoted(answers)}."
        )
    sheet, asked = np.zeros((1, len(seen))), np.zeros(len(questionnaire), bool)
    strange, choices = Counter[str](), ""
    for name, given in answers.items():
        position = questionnaire.position(str(name))
        values = given if isinstance(given, list | tuple | set | frozenset) else [given]
        cells = [str(value) for value in values if value is not None and value == value]
        span = questionnaire.span(position)
        chosen, unread = _usable_answers(questionnaire[position], cells, seen[span])
        if asked[position]:
            sheet[0, span] = 0
        for index in chosen:
            sheet[0, span.start + index] = 1 / len(chosen)
        asked[position] = True
        for text in unread:
            strange[text] += 1
        if unread:
            question = questionnaire[position]
            known = list(compress(question.answers, seen[span]))
            choices += f" The answers to {quoted(question.id)} are {listed(known, 12)}."
    _note_unknown(strange, choices)
    return sheet, asked


def _usable_answers(
    question: Question, cells: Sequence[str], seen: Bools | None
) -> tuple[list[int], list[str]]:
    chosen, unread = question.read(cells)
    if seen is not None:
        unread += [question.answers[index] for index in chosen if not seen[index]]
        chosen = [index for index in chosen if seen[index]]
    return chosen, [f"{question.id}: {text}" for text in unread]


def _note_unknown(strange: Counter[str], choices: str = "") -> None:
    if strange:
        ranked = sorted(strange, key=lambda text: (-strange[text], text))
        note(
            f"Answers that the model doesn't know count as skipped ({strange.total():,} in all): "
            f"{listed(ranked, 5)}.{choices}"
        )
