"""Ratings: questions whose answers are the steps of a scale."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, listed, quoted
from lect.dialect.survey.questions import Question, is_gap, plain_key

_NAMED = re.compile(r"(?i)rating|likert|acceptab|[^a-z]scale|^scale")
_NUMBERED = re.compile(r"[-+]?\d+(?=$|[ .:)=-])")
_MOST_STEPS = 21
_SCALES = [
    scale.split("<")
    for scale in (
        "never<very rarely<rarely<seldom<occasionally<sometimes<often<frequently<usually"
        "<very often<always",
        "strongly disagree<disagree<somewhat disagree<slightly disagree<neutral"
        "<neither agree nor disagree<slightly agree<somewhat agree<agree<strongly agree",
        "completely unacceptable<totally unacceptable<unacceptable<somewhat unacceptable<marginal"
        "<neutral<somewhat acceptable<acceptable<totally acceptable<completely acceptable",
    )
]


def as_rating(question: Question, cells: pl.Series, declared: bool, named: bool) -> Question:
    """The question with its steps in order, if it is a rating.

    It is one if the user `named` it so, if the file `declared` it ordinal, if its name says so
    and its answers are numbers, or if its answers are the words of a usual scale.
    """
    if question.answers:
        is_rating = (
            named
            or declared
            or _in_words(question.answers) in (question.answers, question.answers[::-1])
        )
        return replace(question, ordered=is_rating)
    distinct = cells.drop_nulls().unique().sort()
    if len(distinct) > 4 * _MOST_STEPS and not named:
        return question
    typed = {plain_key(cell): cell.strip() for cell in distinct if not is_gap(cell)}
    steps = _in_words(list(typed.values()))
    numbers = [_NUMBERED.match(key) for key in typed]
    is_numeric = all(numbers) and len(typed) <= _MOST_STEPS
    if steps is None and is_numeric and (named or declared or _NAMED.search(question.id)):
        steps = [key if key.isdecimal() else typed[key] for key in sorted(typed, key=step_value)]
    if steps is None and named:
        raise LectError(
            f"Can't tell the order of the answers to {quoted(question.id)}: {listed(typed, 6)}. "
            "List them from the lowest up in <<questions>>."
        )
    return question if not steps else replace(question, answers=steps, codes=steps, ordered=True)


def step_value(answer: str) -> float:
    """The number that an answer such as '5 - perfect' starts with."""
    found = _NUMBERED.match(answer)
    return float(found[0]) if found else float("nan")


def step_values(question: Question) -> list[float]:
    """Each answer's own number, or else its rank. NaN for "other"."""
    own = list(map(step_value, question.answers))
    steps = [index for index in range(len(own)) if index != question.other]
    is_numbered = all(own[index] == own[index] for index in steps)
    values = {index: own[index] if is_numbered else rank for rank, index in enumerate(steps, 1)}
    return [values.get(index, float("nan")) for index in range(len(own))]


def mean_rating(question: Question, shares: Floats) -> Floats:
    """From a row of shares for each answer."""
    steps = np.array(step_values(question))
    real = np.isfinite(steps)
    return np.asarray(steps[real] @ shares[real] / np.maximum(shares[real].sum(axis=0), 1e-300))


def _in_words(answers: list[str]) -> list[str] | None:
    for scale in _SCALES:
        if len(answers) >= 3 and all(plain_key(answer) in scale for answer in answers):
            return sorted(answers, key=lambda answer: scale.index(plain_key(answer)))
    return None
