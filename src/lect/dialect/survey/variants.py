"""Learning which answers a question has, and which of them each rare form counts as."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import polars as pl

from lect.core.errors import LectError, listed
from lect.dialect.survey.questions import (
    IDENTIFIER,
    OTHER,
    Question,
    is_gap,
    loose_key,
    plain_key,
    spelling_hash,
    split_cell,
)
from lect.dialect.survey.transcriptions import choose_variants, nearest_variant
from lect.io import as_table
from lect.io.columns.cells import as_text
from lect.io.table import name_key

_LEAST_WRITE_INS, _LEAST_WRITE_IN_SHARE = 3, 0.002
_MOST_NEW_ANSWERS = 40
_TYPO_LIKENESS, _TYPO_LEAST_LETTERS, _MOST_TYPOS_CHECKED = 0.85, 5, 5000
_COLUMNS = {"question_id": pl.String, "form": pl.String, "count": pl.Int64, "answer": pl.String}
_INNER = r",| / "

Grouping = Mapping[str, str]
"""From a form to the answer that the user wants it to count as."""


def learn_question(
    question: Question, cells: pl.Series, grouping: Grouping | None = None
) -> Question:
    """Add what the cells hold beyond the listed answers.

    Spellings are folded together, unless they are transcriptions. Frequent ones become answers,
    and rare ones count as the answer that they are nearest to, or else as "other".
    """
    counts = _cell_counts(cells)
    least = max(_LEAST_WRITE_INS, _LEAST_WRITE_IN_SHARE * sum(counts.values()))
    question = _with_clear_codes(question, counts)
    wanted = {question.key(form): answer for form, answer in (grouping or {}).items()}
    # Wordings alone: a transcribed question would also find the nearest.
    known = {question.key(answer) for answer in question.answers}
    spellings: dict[str, Counter[str]] = {}
    parts = _parts(question, counts, least)
    private = {part for part in parts if IDENTIFIER.search(part)}
    for part, count in parts.items():
        # A number that no list explains is a code for a gap, such as 0 or 99.
        stray_code = question.answers and plain_key(part).lstrip("-").isdecimal()
        is_new = (
            question.key(part) not in known if question.transcribed else question.find(part) is None
        )
        if is_new and not stray_code and part not in private:
            spellings.setdefault(question.key(part), Counter())[part] += count
    totals = {key: found.total() for key, found in spellings.items() if key not in wanted}
    ranked = sorted(totals, key=lambda key: (-totals[key], key))
    if question.transcribed:
        frequent = added = choose_variants(totals, least, _MOST_NEW_ANSWERS)
    else:
        frequent = [key for key in ranked if totals[key] >= least][:_MOST_NEW_ANSWERS]
        added = [_usual_spelling(spellings[key]) for key in frequent]
    grown = _adding(question, [*added, *(wanted[key] for key in sorted(spellings.keys() & wanted))])
    meant = _nearest_answers(grown, [key for key in ranked if key not in frequent])
    meant |= {key: _position(grown, wanted[key]) for key in spellings if key in wanted}
    if grown.other is None and (
        None in meant.values() or any(grown.find(p) is None for p in private)
    ):
        grown = replace(grown, answers=[*grown.answers, OTHER], codes=[*grown.codes, OTHER])
    counted_as: dict[str, Any] = {k: grown.other if i is None else i for k, i in meant.items()}
    return replace(grown, variants={spelling_hash(key): index for key, index in counted_as.items()})


def _cell_counts(cells: pl.Series) -> dict[str, int]:
    return dict(cells.drop_nulls().alias("cell").value_counts().iter_rows())


def _adding(question: Question, answers: list[str]) -> Question:
    """With those of these answers that are new. A transcribed "other" comes last of all."""
    known = {question.key(answer) for answer in question.answers} | (
        {OTHER} if question.transcribed else set()
    )
    new = list(
        {question.key(a): a for a in reversed(answers) if question.key(a) not in known}.values()
    )
    new.sort(key=answers.index)
    return replace(question, answers=question.answers + new, codes=question.codes + new)


def _position(question: Question, answer: str) -> int | None:
    keys = [question.key(known) for known in question.answers]
    return keys.index(question.key(answer)) if question.key(answer) in keys else None


def _nearest_answers(question: Question, keys: list[str]) -> dict[str, int | None]:
    if question.transcribed:
        return {key: nearest_variant(key, question.answers[: question.other]) for key in keys}
    known = {loose_key(answer): index for index, answer in enumerate(question.answers)}
    checked = {key: _misspelt(key, known) for key in keys[:_MOST_TYPOS_CHECKED]}
    return dict.fromkeys(keys) | checked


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
    is_free = not question.answers and not question.transcribed
    alone: Counter[str] = Counter()
    for cell, count in counts.items() if is_free else ():
        for piece in re.split(r"[|;\n]", cell):
            alone[plain_key(piece)] += count

    def is_answer(text: str) -> bool:
        """With no list, an answer is what often stands alone and isn't made of such."""
        key = plain_key(text)
        if not re.search(_INNER, key):
            return key in alone and not is_gap(text)
        return alone[key] >= least and not _is_made_of(key, alone, least)

    parts: Counter[str] = Counter()
    for cell, count in counts.items():
        for part in split_cell(cell, is_answer) if is_free else question.split(cell):
            parts[part] += count
    return parts


def _is_made_of(key: str, alone: Counter[str], least: float) -> bool:
    """Whether a cell is two or more answers that stand alone too, with or without commas."""
    tokens = re.split(f"({_INNER})", key, maxsplit=64)
    reached = {0}
    for start in range(0, len(tokens), 2):
        for end in range(start + 1, len(tokens) + 1, 2) if start in reached else ():
            piece = plain_key("".join(tokens[start:end]))
            if piece != key and alone[piece] >= (1 if end == start + 1 else least):
                reached.add(end + 1)
    return len(tokens) + 1 in reached


def _usual_spelling(spellings: Counter[str]) -> str:
    usual = min(spellings, key=lambda text: (-spellings[text], text.swapcase()))
    bare = re.sub(r"(?i)^other\s*:\s*(?=\S)", "", " ".join(usual.split()))
    return plain_key(bare) if plain_key(bare).isdecimal() else bare


def _misspelt(key: str, known: Mapping[str, int]) -> int | None:
    if len(key) < _TYPO_LEAST_LETTERS or len(key) > 100:
        return None
    close = get_close_matches(key, known, 2, _TYPO_LIKENESS)
    return known[close[0]] if len(close) == 1 else None


def variant_table(asked: list[tuple[Question, pl.Series]]) -> pl.DataFrame:
    """Each form that was typed, other than a listed answer, with the answer that it counts as."""
    rows = []
    for question, cells in asked:
        forms: Counter[str] = Counter()
        for cell, count in _cell_counts(cells).items():
            for part in question.split(cell):
                forms[part] += count
        found = [(question.find(form), -count, form) for form, count in forms.items()]
        rows += [
            (question.id, form, -count, question.answers[index])
            for index, count, form in sorted(entry for entry in found if entry[0] is not None)
            if index is not None
            and (question.codes[index] == question.answers[index] or form not in question.codes)
        ]
    return pl.DataFrame(rows, _COLUMNS, orient="row")


def read_groupings(source: Any) -> dict[str, Grouping]:
    """An edited `variant_table`, by the `name_key` of each question's id."""
    table, names = as_table(source, _COLUMNS), [name for name in _COLUMNS if name != "count"]
    if not all(map(table.match, names)):
        raise LectError(
            f"{table.source} has the columns {listed(table.frame.columns)}, but a table of "
            f"variants needs {listed(names)}."
        )
    groupings: dict[str, dict[str, str]] = {}
    columns = [as_text(table.frame[table.find(name)]).str.strip_chars() for name in names]
    for name, form, answer in zip(*columns, strict=True):
        if name and form and answer:
            groupings.setdefault(name_key(name), {})[form] = answer
    return dict(groupings)
