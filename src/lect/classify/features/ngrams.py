"""What a method is told, and the frozen mapping from texts to its weighted features."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.classify.training_set import TrainingSet
from lect.core.arrays import Bools, Singles
from lect.core.errors import check_choice
from lect.io.storage.modelfile import ModelFile
from lect.text.ngrams import Counts, Vocabulary, count_known
from lect.text.units import FeatureOptions
from lect.text.weighting import WEIGHTINGS, inverse_frequency, texts_with, weigh

_LONG_TEXT_CHARS = 1000


@dataclass(frozen=True)
class MethodSettings:
    features: FeatureOptions
    auto_chars: bool
    """Whether each method decides for itself about character n-grams."""
    weighting: str = "tfidf"
    k: int | None = None
    radius: float | None = None
    distance: str = "cosine"
    vote: str | None = None
    penalty_rule: str | None = None

    def options(self, corpus: TrainingSet, likes_chars: bool = True) -> FeatureOptions:
        """Long texts have words enough: characters then cost much and add nothing."""
        short = sum(map(len, corpus.texts)) <= _LONG_TEXT_CHARS * len(corpus)
        if self.auto_chars and self.features.words and not (likes_chars and short):
            return replace(self.features, chars=None)
        return self.features


@dataclass(frozen=True)
class Featurizer:
    """Weighted word and character n-grams."""

    options: FeatureOptions
    weighting: str
    vocabulary: Vocabulary
    idf: Singles

    @classmethod
    def learn(
        cls,
        corpus: TrainingSet,
        options: FeatureOptions,
        weighting: str,
        train: Bools | None = None,
    ) -> "Featurizer":
        """The vocabulary and IDF of the training rows. Other features get an IDF of 0."""
        counts, vocabulary = corpus.counted(options)
        used = counts if train is None or train.all() else counts.take(np.flatnonzero(train))
        idf = inverse_frequency(texts_with(used), len(used), corpus.min_df)
        return cls(options, weighting, vocabulary, idf)

    def weigh(self, counts: Counts) -> Counts:
        return weigh(counts, self.weighting, self.idf)

    def transform(self, texts: Sequence[str]) -> Counts:
        return self.weigh(count_known(texts, self.options, self.vocabulary))

    def describe(self) -> dict[str, Any]:
        sizes = {"word_ngrams": self.options.words, "character_ngrams": self.options.chars}
        return {"features": len(self.vocabulary), **sizes}

    def store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Features are stored as hashes, without their spelling."""
        metadata = {"options": asdict(self.options), "weighting": self.weighting}
        return metadata, {"keys": self.vocabulary.keys, "idf": self.idf}

    @classmethod
    def restore(cls, stored: ModelFile) -> "Featurizer":
        metadata, keys = stored.metadata["features"], stored.array("keys", np.uint64)
        stored.require((keys[1:] > keys[:-1]).all(), "its features are out of order")
        check_choice("weighting", metadata["weighting"], WEIGHTINGS)
        options = FeatureOptions(**metadata["options"]).checked()
        idf = stored.array("idf", np.float32, (len(keys),))
        return cls(options, metadata["weighting"], Vocabulary(keys), idf)
