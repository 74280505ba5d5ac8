"""A text model's fitted parts, from texts to scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from lect.classify.features.ngrams import Featurizer
from lect.classify.methods.candidates import FINE, NO_EVIDENCE, Scorer
from lect.classify.methods.linear_scorer import LinearScorer
from lect.core.arrays import Bytes, Floats
from lect.text.ngrams import Vocabulary
from lect.text.units import FeatureOptions

if TYPE_CHECKING:
    from lect.classify.embeddings.scorers import EmbeddingScorer


@dataclass(frozen=True)
class Fitted:
    """A text's score is that of its n-grams, plus that of its embedding if the model uses one."""

    featurizer: Featurizer
    scorer: Scorer
    embedding: "EmbeddingScorer | None" = None

    @classmethod
    def of_embeddings(cls, embedding: "EmbeddingScorer", classes: int) -> Self:
        """With no n-grams."""
        vocabulary, columns = Vocabulary(np.zeros(0, np.uint64)), classes if classes > 2 else 1
        options = FeatureOptions((1, 1), None, mask_identifiers=True)
        featurizer = Featurizer(options, "tfidf", vocabulary, np.zeros(0, np.float32))
        scorer = LinearScorer(np.zeros((0, columns), np.float32), np.zeros(columns), classes)
        return cls(featurizer, scorer, embedding)

    @property
    def has_ngrams(self) -> bool:
        return len(self.featurizer.vocabulary) > 0

    def score(self, texts: Sequence[str]) -> tuple[Floats, Bytes]:
        """Scores of shape (classes, rows), and a flag for each row."""
        scores, flags = self.scorer.score(self.featurizer.transform(texts))
        if self.embedding is None:
            return scores, flags
        vectors = self.embedding.embedder.embed(texts)
        is_read, is_foreign = self.embedding.embedder.can_read(texts)
        flags = np.where(vectors.any(axis=1) & is_read, FINE, np.minimum(flags, NO_EVIDENCE))
        flags[is_foreign] = NO_EVIDENCE
        return scores + self.embedding.score(vectors), flags.astype(np.uint8)
