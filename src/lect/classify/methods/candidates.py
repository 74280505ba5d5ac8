"""What every method provides: held-out scores for each trial, and a final scorer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from lect.classify.features.ngrams import Featurizer
from lect.core.arrays import Bools, Bytes, Floats, Ints
from lect.io.storage.modelfile import ModelFile
from lect.stats.splits import NestedSplit, Split
from lect.text.ngrams import Counts

if TYPE_CHECKING:
    from lect.classify.methods.fitted import Fitted

FINE, NO_EVIDENCE, TIED, OUT_OF_REACH = range(4)
FLAG_NOTES = (None, "no evidence", "tied vote", "no neighbour inside the radius")


class Scorer(ABC):
    """The fitted part of a model: from weighted features to a score for each class."""

    name: ClassVar[str]

    @abstractmethod
    def score(self, rows: Counts) -> tuple[Floats, Bytes]:
        """Scores of shape (classes, rows), and a flag for each row."""

    @abstractmethod
    def contributions(self, row: Counts, label: int, rival: int) -> Floats:
        """How far each of one row's features moves its score from `rival` toward `label`."""

    def query(self, rows: Counts) -> Counts:
        """Rows as the model searches for their neighbours."""
        return rows

    @abstractmethod
    def store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]: ...

    @classmethod
    @abstractmethod
    def restore(cls, stored: ModelFile, featurizer: Featurizer, classes: int) -> Self: ...


@dataclass(frozen=True)
class HeldOutScores:
    """Scores of rows by models that weren't trained on them."""

    rows: Ints
    scores: NDArray[np.floating]
    """Shape (models, classes, rows)."""
    flags: Bytes

    def part(self, keep: Bools) -> "HeldOutScores":
        return HeldOutScores(self.rows[keep], self.scores[:, :, keep], self.flags[keep])

    def of_models(self, models: Sequence[int]) -> "HeldOutScores":
        return HeldOutScores(self.rows, self.scores[list(models)], self.flags)

    @classmethod
    def join(cls, parts: Sequence["HeldOutScores"]) -> "HeldOutScores":
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.scores for part in parts], axis=2),
            np.concatenate([part.flags for part in parts]),
        )


@dataclass(frozen=True)
class Candidate:
    """A method with one choice of settings."""

    method: str
    settings: dict[str, Any]
    scored: list[tuple[HeldOutScores, HeldOutScores]]
    """For each trial, its training rows out of fold, then its test rows."""
    build: "Callable[[Floats], Fitted] | None"
    """The model of all rows, given the weights of the candidate's models."""
    plain: bool = False
    """Whether the highest score must win, as in a textbook vote."""
    details: Any = None
    """Whatever else the report can show of this method."""
    kinds: Sequence[tuple[int, float]] = ()
    """If its models are of several kinds: each kind's number, and its expected part in a blend."""


def evidence_flags(has_evidence: Bools) -> Bytes:
    return np.where(has_evidence, FINE, NO_EVIDENCE).astype(np.uint8)


def has_features(rows: Counts) -> Bools:
    seen = np.logical_or.reduceat(np.append(rows.values > 0, False), rows.bounds[:-1])
    return np.asarray(seen & (np.diff(rows.bounds) > 0))


def by_trial(
    trials: list[NestedSplit], splits: list[Split], scored: list[HeldOutScores]
) -> list[tuple[HeldOutScores, HeldOutScores]]:
    """Hand the scores of `splits_of(trials)` out to the trials."""
    known = {split.train.tobytes(): found for split, found in zip(splits, scored, strict=True)}

    def held_out(split: Split) -> HeldOutScores:
        found = known[split.train.tobytes()]
        return found.part(split.test[found.rows])

    nothing = scored[0].part(np.zeros(len(scored[0].rows), bool))
    return [(HeldOutScores.join([nothing, *map(held_out, t.inner)]), held_out(t)) for t in trials]
