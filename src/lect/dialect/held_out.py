"""Respondents whose places are known, with a locator to try on them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lect.core.arrays import Bools, Floats, Ints32, Keys
from lect.dialect.locate.batches import Locations, guess_all, only
from lect.dialect.locate.locator import Locator
from lect.dialect.survey.answers import Sheets
from lect.geo.sphere import distance_km


@dataclass(frozen=True)
class HeldOutSheets:
    """Sheets, and a locator that was trained without them."""

    locator: Locator
    sheets: Sheets
    groups: Ints32
    cell: Ints32
    vectors: Floats
    keys: Keys

    def __len__(self) -> int:
        return len(self.cell)

    def __getitem__(self, rows: Any) -> "HeldOutSheets":
        parts = (self.sheets, self.groups, self.cell, self.vectors, self.keys)
        return HeldOutSheets(self.locator, *(part[rows] for part in parts))

    def using(self, **changes: Any) -> "HeldOutSheets":
        return replace(self, locator=replace(self.locator, **changes))

    def keeping(self, questions: Bools) -> "HeldOutSheets":
        return replace(self, sheets=only(self.sheets, self.locator, questions))

    @property
    def evidence(self) -> Floats:
        return np.asarray(self.locator.evidence(self.sheets))


def sample(trials: list[HeldOutSheets], rows: int) -> list[HeldOutSheets]:
    """About so many of the rows, at random."""
    keys = np.sort(np.concatenate([trial.keys for trial in trials]))
    chosen = [trial[trial.keys <= keys[min(rows, len(keys)) - 1]] for trial in trials]
    return [trial for trial in chosen if len(trial)]


def outcomes(trials: list[HeldOutSheets]) -> tuple[Locations, Floats]:
    """The guesses for all rows, and their errors in kilometres."""
    parts = [guess_all(t.locator, t.sheets, t.groups, t.cell) for t in trials if len(t)]
    guesses = Locations.joined(parts)
    return guesses, distance_km(guesses.vectors, np.concatenate([t.vectors for t in trials]))
