"""What a round asks of its coders, and checking their answers."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lect.core.errors import LectError, check_choice, listed, quoted, unknown
from lect.io.codebook import ANY_OF, NOTE, NUMBER, Code, Codebook, CodingQuestion, read_codebook
from lect.io.columns.cells import codes_among, comma_list
from lect.io.columns.label_sets import NO_LABELS
from lect.io.paths import extension, read_text

_KEYS = "123456789" + "abcdefghijklmnopqrtvwxyz"  # S skips and U undoes
_MOST_LABELS, _LONGEST_NOTE = 200, 2000


def make_codebook(labels: Sequence[str] | Mapping[str, str] | None, source: Any = None) -> Codebook:
    """From labels and a source: a codebook, or a file of instructions as plain text."""
    is_text = isinstance(source, str | os.PathLike) and extension(Path(source)) in (".txt", ".md")
    given = labels if isinstance(labels, Mapping) else comma_list(labels)
    if (source is None or is_text) and len(given or ()) < 2:
        raise LectError(
            f"A round needs 2 to {_MOST_LABELS} labels. Give them as <<labels=yes,no>>."
        )
    if source is None or is_text:
        book = Codebook(
            read_codebook(_table(given)).questions, read_text(source).strip() if is_text else ""
        )
    else:
        book = read_codebook(source)
        if given and book.questions[1:]:
            raise LectError("The codebook has several variables, so leave out <<labels>>.")
        if given:
            own = replace(
                book.questions[0], entries=read_codebook(_table(given)).questions[0].entries
            )
            book = described_as(replace(book, questions=[own]), book)
    if max(len(question.entries) for question in book.questions) > _MOST_LABELS:
        raise LectError(f"A variable of a round has at most {_MOST_LABELS} labels. Merge some.")
    return book


def _table(labels: Any) -> dict[str, list[str]]:
    descriptions = list(labels.values()) if isinstance(labels, Mapping) else [""] * len(labels)
    return {"label": list(map(str, labels)), "description": descriptions}


def described_as(book: Codebook, other: Codebook) -> Codebook:
    """A codebook of one variable, with what it leaves undescribed taken from another."""
    own, theirs = book.questions[0], other.questions[0]
    entries: list[Code] = [
        entry if entry.description or at < 0 else replace(theirs.entries[at], label=entry.label)
        for entry, at in zip(own.entries, codes_among(own.labels, theirs.labels), strict=True)
    ]
    return Codebook([replace(theirs, entries=entries)], book.instructions or other.instructions)


def shortcut_keys(question: CodingQuestion) -> list[str | None]:
    """A key per label: the labels themselves if each is one digit, else 1, 2, 3 and so on."""
    if all(re.fullmatch("[0-9]", label) for label in question.labels):
        return list(question.labels)
    return [*_KEYS, *[None] * len(question.entries)][: len(question.entries)]


def checked_answers(book: Codebook, given: Any) -> list[str | None]:
    """A cell for each variable; None where it doesn't apply. One variable's answer may be bare."""
    names = [question.name for question in book.questions]
    given = given if isinstance(given, Mapping) else {names[0]: given}
    for name in set(given) - set(names):
        raise unknown("variable", name, names)
    cells: dict[str, str | None] = {}
    for question in book.questions:
        applies = not question.when
        if question.when and (answer := cells[question.when[0]]) is not None:
            parts = (
                answer.split("|") if book.question(question.when[0]).kind == ANY_OF else [answer]
            )
            applies = bool(set(parts) & set(question.when[1:]))
        cells[question.name] = _cell(question, given.get(question.name)) if applies else None
    return list(cells.values())


def _cell(question: CodingQuestion, answer: Any) -> str | None:
    name = quoted(question.name)
    if question.kind == NOTE:
        if not isinstance(answer, str | None) or len(answer or "") > _LONGEST_NOTE:
            raise LectError(f"{name} takes text of at most {_LONGEST_NOTE:,} characters.")
        return (answer or "").encode("utf-8", "replace").decode().strip() or None
    if answer is None:
        raise LectError(f"{name} needs an answer.")
    if question.kind == NUMBER:
        if type(answer) not in (int, float) or abs(answer) > 1e15 or math.isnan(answer):
            raise LectError(f"{name} takes a number.")
        return f"{answer:.15g}"
    chosen = answer if question.kind == ANY_OF and isinstance(answer, list | tuple) else [answer]
    for label in chosen:
        if not isinstance(label, str):
            raise LectError(f"{name} takes {question.kind} the labels {listed(question.labels)}.")
        check_choice("label", label, question.labels)
    return "|".join(label for label in question.labels if label in chosen) or NO_LABELS


def summary_of(book: Codebook, cells: Sequence[str | None]) -> str:
    """The answers in one line, which is the same for two coders exactly if they agree."""
    coded = [cell or "–" for q, cell in zip(book.questions, cells, strict=True) if q.kind != NOTE]
    return " · ".join(coded) or "noted"
