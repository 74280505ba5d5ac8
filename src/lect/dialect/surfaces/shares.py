"""Every answer's share in every cell of the map."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lect.core.arrays import Floats, Singles
from lect.dialect.surfaces.zones import Zones
from lect.dialect.survey.questions import Questionnaire


@dataclass(frozen=True)
class Clue:
    """An answer, with its share in a place and everywhere."""

    question_id: str
    question: str
    answer: str
    share_there: float
    share_overall: float


@dataclass(frozen=True)
class Surfaces:
    questionnaire: Questionnaire
    zones: Zones
    density: Floats
    """The share of respondents in each cell."""
    log_shares: Singles
    """A row per answer, a column per cell."""

    @cached_property
    def _tilted(self) -> dict[bytes, Self]:
        return {}

    def tilted(self, factors: Floats) -> Self:
        """The shares of a group that favours each answer by its factor."""
        if (key := factors.tobytes()) not in self._tilted:
            shares = np.exp(self.log_shares) * factors.astype(np.float32)[:, None]
            shares /= self.questionnaire.per_question(shares, 0)[self.questionnaire.question_of]
            self._tilted[key] = replace(self, log_shares=np.log(shares))
        return self._tilted[key]

    @cached_property
    def zone_shares(self) -> Floats:
        return self.zones.mean(np.exp(self.log_shares), self.density)

    @cached_property
    def zone_log_shares(self) -> Floats:
        return np.log(self.zone_shares)

    @cached_property
    def _zone_entropy(self) -> Floats:
        return -self.questionnaire.per_question(self.zone_shares * self.zone_log_shares, 0)

    @cached_property
    def overall(self) -> Floats:
        return np.asarray(self.zone_shares @ self.zones.total(self.density))

    def zone_tables(self, precision: Any) -> tuple[NDArray[Any], ...]:
        """By zone, the shares, their logarithms and each question's entropy."""
        if precision == np.float32:
            return self._single_zone_tables
        return self.zone_shares, self.zone_log_shares, self._zone_entropy

    @cached_property
    def _single_zone_tables(self) -> tuple[Singles, ...]:
        return tuple(table.astype(np.float32) for table in self.zone_tables(float))

    def information_gain(self, beliefs: Floats) -> Floats:
        """What each question is expected to tell, in nats, for each row of beliefs by zone."""
        shares, _, entropies = self.zone_tables(beliefs.dtype)
        expected = beliefs @ shares.T
        entropy = -self.questionnaire.per_question(expected * np.log(expected))
        return np.asarray(np.maximum(entropy - beliefs @ entropies.T, 0))

    @cached_property
    def information(self) -> Floats:
        """What each question tells if it is asked first."""
        return np.asarray(self.information_gain(self.zones.total(self.density)[None])[0])

    def clue(self, answer: int, share: float) -> Clue:
        question, wording = self.questionnaire.wording(answer)
        return Clue(question.id, question.text, wording, float(share), float(self.overall[answer]))

    def similarity(self, sheets: Floats) -> Floats:
        """The chance that a local answers one of these questions in the same way."""
        used = np.flatnonzero(sheets.any(axis=0))
        answered = np.maximum(sheets.sum(axis=1, keepdims=True), 1)
        return np.asarray(sheets[:, used] / answered @ np.exp(self.log_shares[used]))


def summed(sheets: NDArray[Any], table: NDArray[Any]) -> NDArray[Any]:
    """`sheets @ table` in the table's precision. No row's rounding depends on the other rows."""
    if sheets.dtype == np.float32:
        from lect.dialect.surfaces.products import nonzero_rows, sparse_product

        return sparse_product(nonzero_rows(sheets), np.ascontiguousarray(table))
    given = np.flatnonzero(sheets != 0)
    if len(sheets) == 1:  # the same sums in the same order, without building a matrix
        return np.asarray((sheets.T[given].astype(table.dtype) * table[given]).sum(axis=0)[None])
    bounds = np.searchsorted(given, np.arange(len(sheets) + 1) * sheets.shape[1])
    entries = (sheets.take(given).astype(table.dtype), given % sheets.shape[1], bounds)
    return np.asarray(sparse.csr_array(entries, sheets.shape) @ table)
