"""From a survey's cells to answer sheets."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from lect.core.arrays import Bools, Floats
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note
from lect.dialect.survey.questions import Question, Questionnaire
from lect.io import Table
from lect.io.columns.cells import as_text

Sheets = Any
"""A sparse row per respondent and a column per answer. A question's answers share a weight of 1."""
Answers = Mapping[str, Any]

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
            for answer in chosen:
                weights[index, answer] += 1 / len(chosen)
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
            sheet[0, span.start + index] += 1 / len(chosen)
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
