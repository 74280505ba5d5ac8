"""Joining a pretrained language model to a next-word model: its words, and its weight."""

from typing import Any

import numpy as np

from lect.core.arrays import Floats
from lect.core.messages import progress
from lect.io.paths import PathLike
from lect.nextword import evaluation
from lect.nextword.blocklist import Blocklist
from lect.nextword.components import mixture
from lect.nextword.components.network import ClassNetwork
from lect.nextword.components.pretrained import Pretrained, default_gate, english_words
from lect.nextword.ngrams.smoothing import unigram_index
from lect.nextword.ngrams.vocabulary import WordList
from lect.nextword.predictor import MixturePredictor
from lect.nextword.suggestions.query import Query
from lect.pretrained import hub
from lect.pretrained.language_model.model import LanguageModel
from lect.text.tokens import normalize, word_keys

SCORE_WORDS = 800
_FIT_WORDS, _LEAST_FIT_WORDS = 2000, 150
_WORD_LIST_TOKENS = 1_000_000
"""How much text the English word list's frequencies count for, beside the corpus's."""


class Pretraining:
    """A pretrained model, and the words that it adds to any corpus's."""

    def __init__(self, source: PathLike) -> None:
        self.files = hub.resolve(source)
        self.model = LanguageModel(self.files)
        self.words = english_words(self.model)

    def shares(self, vocabulary: WordList) -> Floats:
        """Each word's frequency in English, with a floor for those that the list lacks."""
        shares = np.full(len(vocabulary), min(self.words.values()) / 2)
        numbers = vocabulary.find(word_keys(list(self.words)))
        shares[numbers[numbers >= 0]] = np.array(list(self.words.values()))[numbers >= 0]
        return shares / shares.sum()  # type: ignore[no-any-return]

    def part(self, vocabulary: WordList, counts: Any = 0) -> Pretrained:
        counts = counts + _WORD_LIST_TOKENS * self.shares(vocabulary)
        identity, opened = self.files.identity, {"model": self.model}
        return Pretrained(identity, vocabulary, counts / counts.sum(), default_gate(), opened)


def without_corpus(source: PathLike, most_words: int, blocked: Blocklist) -> MixturePredictor:
    """A pretrained model beside the frequencies of English words."""
    pretraining = Pretraining(source)
    vocabulary, _ = WordList.of(list(pretraining.words)[:most_words])
    part = pretraining.part(vocabulary)
    counted = (unigram_index(part.frequencies), ClassNetwork.blank(len(vocabulary)))
    return MixturePredictor(
        vocabulary, *counted, mixture.even_gate(1), True, True, blocked, pretrained=part
    )


def fit_pretrained_gate(
    predictor: MixturePredictor, lines: list[str]
) -> tuple[Floats, float | None]:
    """The gate between the pretrained model and the rest, and the former's mean weight."""
    lines, rows = first_words(lines, _FIT_WORDS), []
    with progress("Weighing the pretrained model", len(lines)) as advance:
        for line in map(normalize, lines):
            for start, end in evaluation.word_spans(line):
                number = predictor.vocabulary.number(line[start:end])
                if number >= 0 and predictor.tables.offered[number]:
                    query = Query(predictor, line[:start])
                    rows.append((query.features, query.by_part(number)))
            advance()
    if len(rows) < _LEAST_FIT_WORDS:
        return default_gate(), None
    features, probabilities = map(np.array, zip(*rows, strict=True))
    gate, means = mixture.fit_gate(features, np.ones_like(probabilities, bool), probabilities)
    return gate, float(means[1])


def first_words(lines: list[str], count: int) -> list[str]:
    """As many lines as have about this many words, with a long line cut to a tenth of them."""
    kept = [line[: 6 * count // 10] for line in lines]
    return kept[: 1 + np.searchsorted(np.cumsum([len(line) / 5.5 for line in kept]), count)]
