"""Ranking questions by what each adds to those before it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints
from lect.core.messages import progress
from lect.core.results import Result
from lect.dialect.held_out import HeldOutSheets, outcomes
from lect.dialect.survey.questions import Questionnaire
from lect.runtime.blas import single_blas
from lect.runtime.parallel import map_threads
from lect.stats.calibration import softmax

CURVE_LENGTHS = (1, 2, 3, 5, 8, 12, 18, 25, 35, 50, 80, 150)
_GREEDY_STEPS = 70
_PSEUDO_COUNT = 20
"""A question's gain is averaged as if so many more respondents had gained nothing from it."""


@dataclass(frozen=True, repr=False)
class Ranking(Result):
    """The questions from most to least revealing."""

    questionnaire: Questionnaire
    order: Ints
    gains: Floats
    """The nats that each adds to those before it."""
    errors: Floats
    """The median error in km with the questions up to each. NaN where it wasn't measured."""
    keep: int
    source: str = ""

    @property
    def kept(self) -> list[str]:
        return [self.questionnaire[position].id for position in self.order[: self.keep]]

    def main_table(self) -> pl.DataFrame:
        questions = [self.questionnaire[position] for position in self.order]
        columns = {
            "rank": np.arange(1, len(questions) + 1),
            "question_id": [question.id for question in questions],
            "question": [question.text for question in questions],
            "added_bits": self.gains / np.log(2),
            "median_km": self.errors,
        }
        return pl.DataFrame(columns, nan_to_null=True).head(self.keep)

    def to_dict(self) -> dict[str, Any]:
        return {"kept": self.kept, "questions": self.main_table().to_dicts()}

    def summary(self) -> list[str]:
        sentences = [f"The {self.keep} most revealing of {len(self.order)} questions."]
        measured = np.flatnonzero(np.isfinite(self.errors[: self.keep]))
        if len(measured) and np.isfinite(self.errors[-1]) and measured[-1] < len(self.order) - 1:
            sentences.append(
                f"The first {measured[-1] + 1} miss by a median {self.errors[measured[-1]]:,.0f} "
                f"km, and all of them by {self.errors[-1]:,.0f} km."
            )
        if len(measured) < self.keep:
            sentences.append(
                "A blank median_km wasn't measured. Name a table of other respondents to measure "
                "more lengths."
            )
        return sentences + ([f"Data: {self.source}"] if self.source else [])


def rank_questions(trials: list[HeldOutSheets]) -> tuple[Ints, Floats]:
    """Take, again and again, the question that most raises the chance of people's true zones."""
    locator = trials[0].locator
    questionnaire, settings = locator.surfaces.questionnaire, locator.calibration
    states = [_Greedy(trial) for trial in trials]
    answered = np.sum([state.answered for state in states], axis=0)
    order, gains = list[int](), list[float]()
    for _ in range(min(len(questionnaire), _GREEDY_STEPS)):
        evidence = locator.information[order] @ answered[order] / sum(map(len, trials))
        weight = min(
            1.0, settings.at(settings.surfaces + settings.network, np.array([evidence]))[0]
        )
        gain = np.sum([state.gains(weight) for state in states], axis=0) / (
            answered + _PSEUDO_COUNT
        )
        gain[order] = -np.inf
        order.append(int(gain.argmax()))
        gains.append(gain[order[-1]])
        for state in states:
            state.add(order[-1])
    gain[order] = -np.inf
    rest = np.argsort(-gain, kind="stable")[: len(gain) - len(order)]
    return np.r_[order, rest].astype(np.int64), np.maximum(np.r_[gains, gain[rest]], 0)


class _Greedy:
    """One trial's log likelihood by zone, as questions are added."""

    def __init__(self, trial: HeldOutSheets) -> None:
        surfaces = trial.locator.surfaces
        self.questionnaire = surfaces.questionnaire
        self.logs = surfaces.zone_log_shares.astype(np.float32)
        self.prior = np.log(surfaces.zones.total(surfaces.density)).astype(np.float32)
        self.by_answer, self.given = trial.sheets.tocsc(), trial.sheets.tocoo()
        self.question = self.questionnaire.question_of[self.given.col]
        self.at_truth = self.logs[
            self.given.col, surfaces.zones.of_cell[trial.cell][self.given.row]
        ]
        self.answered = np.bincount(self.question, self.given.data, len(self.questionnaire))
        self.total = np.zeros((len(trial), len(self.prior)), np.float32)

    def gains(self, weight: float) -> Floats:
        power = np.float32(weight)
        expected = softmax(self.prior + power * self.total, axis=1) @ np.exp(power * self.logs).T
        gain = power * self.at_truth - np.log(expected[self.given.row, self.given.col])
        return np.bincount(self.question, self.given.data * gain, len(self.answered)).astype(float)

    def add(self, position: int) -> None:
        span = self.questionnaire.span(position)
        self.total += self.by_answer[:, span] @ self.logs[span]


def error_curve(trials: list[HeldOutSheets], order: Ints, lengths: list[int]) -> Floats:
    """The median error with the first questions of `order`, at these lengths and with all."""
    errors, rank = np.full(len(order), np.nan), np.argsort(order)
    measured = [length for length in lengths if length < len(order)] + [len(order)]

    def measure(length: int) -> None:
        errors[length - 1] = np.median(outcomes([t.keeping(rank < length) for t in trials])[1])
        advance()

    with progress("Measuring the error curve", len(measured)) as advance, single_blas():
        map_threads(measure, measured)
    return errors
