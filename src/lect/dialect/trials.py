"""Respondents whose places are known, with a locator to try on them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.dialect.answers import Sheets
from lect.dialect.guesses import Groups, Guesses, guess_all, only
from lect.dialect.locator import Locator
from lect.evaluate.folds import Keys
from lect.geo.sphere import Floats, distance_km


@dataclass(frozen=True)
class Trial:
    """Sheets, and a locator that was trained without them."""

    locator: Locator
    sheets: Sheets
    groups: Groups
    cell: NDArray[np.int32]
    vectors: Floats
    keys: Keys

    def __len__(self) -> int:
        return len(self.cell)

    def __getitem__(self, rows: Any) -> "Trial":
        parts = (self.sheets, self.groups, self.cell, self.vectors, self.keys)
        return Trial(self.locator, *(part[rows] for part in parts))

    def using(self, **changes: Any) -> "Trial":
        return replace(self, locator=replace(self.locator, **changes))

    def keeping(self, questions: NDArray[np.bool_]) -> "Trial":
        return replace(self, sheets=only(self.sheets, self.locator, questions))

    @property
    def evidence(self) -> Floats:
        return np.asarray(self.locator.evidence(self.sheets))


def sample(trials: list[Trial], rows: int) -> list[Trial]:
    """About so many of the rows, at random."""
    keys = np.sort(np.concatenate([trial.keys for trial in trials]))
    chosen = [trial[trial.keys <= keys[min(rows, len(keys)) - 1]] for trial in trials]
    return [trial for trial in chosen if len(trial)]


def outcomes(trials: list[Trial]) -> tuple[Guesses, Floats]:
    """The guesses for all rows, and their errors in kilometres."""
    parts = [guess_all(t.locator, t.sheets, t.groups, t.cell) for t in trials if len(t)]
    guesses = Guesses.joined(parts)
    return guesses, distance_km(guesses.vectors, np.concatenate([t.vectors for t in trials]))
