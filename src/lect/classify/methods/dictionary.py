"""A dictionary as a classifier, to be scored on the same folds as those that learn."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lect.classify.methods.candidates import Candidate, HeldOutScores
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Floats
from lect.core.errors import LectError, listed, unknown
from lect.io.columns.cells import codes_among
from lect.stats.splits import NestedSplit
from lect.text.dictionary import Dictionary


@dataclass(frozen=True)
class DictionaryScores:
    """Each class's score for each text: its categories' matches, over the root of the length."""

    scores: Floats
    mapping: dict[str, str]

    @classmethod
    def count(
        cls, corpus: TrainingSet, dictionary: Dictionary, mapping: Mapping[str, object] | None
    ) -> "DictionaryScores":
        names = dictionary.categories
        labels = codes_among(names, corpus.labels)
        for category, label in (mapping or {}).items():
            source, target = (
                codes_among([category], names)[0],
                codes_among([label], corpus.labels)[0],
            )
            if source < 0:
                raise unknown("category", category, names, dictionary.source)
            if target < 0:
                raise unknown("label", label, corpus.labels)
            labels[source] = target
        if (labels < 0).all():
            raise LectError(
                f"No category of the dictionary ({listed(names)}) is named like a label "
                f"({listed(corpus.labels)}). Pair them: <<mapping={names[0]}={corpus.labels[0]}>>."
            )
        tally = dictionary.tally(corpus.texts)
        belongs = labels == np.arange(corpus.classes)[:, None]
        scores = belongs @ np.abs(tally.counts).T / np.sqrt(np.maximum(tally.words, 1))
        used = {name: corpus.labels[at] for name, at in zip(names, labels, strict=True) if at >= 0}
        return cls(scores, used)

    def candidate(self, trials: list[NestedSplit]) -> Candidate:
        """Only the thresholds are learned, from each trial's training rows."""

        def scored(rows: np.ndarray) -> HeldOutScores:
            return HeldOutScores(rows, self.scores[None, :, rows], np.zeros(len(rows), np.uint8))

        pairs = [(scored(np.flatnonzero(t.train)), scored(np.flatnonzero(t.test))) for t in trials]
        return Candidate("dictionary", self.mapping, pairs, None)
