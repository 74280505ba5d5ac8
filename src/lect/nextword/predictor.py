"""A trained model's tables at work: from a history to the best words, or to one word's chances."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lect.core.arrays import Floats, Ints, Ints16, Ints32, Singles
from lect.nextword import search
from lect.nextword.blocklist import Blocklist
from lect.nextword.components import mixture
from lect.nextword.components.network import ClassNetwork, Weights, class_probabilities
from lect.nextword.components.pretrained import Pretrained
from lect.nextword.ngrams.index import STEPS, NgramIndex
from lect.nextword.ngrams.vocabulary import WordList
from lect.nextword.search import Tables
from lect.nextword.spelling.case import CaseModel
from lect.nextword.spelling.elision import elides
from lect.nextword.spelling.misspellings import Misspellings
from lect.nextword.spelling.unknown_words import UnknownWords
from lect.runtime.kernels import kernel

RECENT_TOKENS = 128
_LISTED_SHARE = 0.001
"""The weight of a pretrained model's word list beside the corpus's counts."""
_ENGLISH, _LEAST_ENGLISH_SHARE, _FEW_WORDS = ("the", "and", "you", "with"), 0.005, 200
NO_WORDS = np.empty(0, np.int32)


class Recalled(NamedTuple):
    """What `mixture.recall` found."""

    words: Ints32
    shares: Floats
    bounds: Ints


class Context(NamedTuple):
    """All that a history says about the next token."""

    runs: Ints
    odds: Singles
    """Each class's probability."""
    lifts: Floats
    """The same, over its probability in the corpus."""
    recent: Recalled
    features: Floats
    weights: Floats


class Component(NamedTuple):
    """A source of one or more distributions over the next word, which the gate weighs."""

    names: tuple[str, ...]
    probabilities: Callable[[Tables, Context, int], Iterable[float]]


def _ngrams(tables: Tables, context: Context, word: int) -> list[float]:
    return [search.ngram_score(tables.words, tables.values, context.runs, word)]


def _word_classes(tables: Tables, context: Context, word: int) -> list[float]:
    return [context.odds[tables.classes[word]] * tables.shares[word]]


def _cache(tables: Tables, context: Context, word: int) -> Iterable[float]:
    return mixture.shares_of(word, *context.recent).tolist()  # type: ignore[no-any-return]


COMPONENTS = [
    Component(("n-grams",), _ngrams),
    Component(("word classes",), _word_classes),
    Component(("recent words", "recent pairs", "recent phrases"), _cache),
]
"""In the order of the gate's columns."""
PART_NAMES = [name for component in COMPONENTS for name in component.names]


@kernel
def _situate(
    index: tuple[Ints32, Ints32, Ints16, int],
    network: Weights,
    priors: Floats,
    gate: Floats,
    history: Ints32,
) -> tuple[Ints, Singles, Floats, Ints32, Floats, Ints, Floats, Floats]:
    """The fields of a `Context`, in one call from Python instead of four."""
    history = history[-RECENT_TOKENS:]
    runs = search.find_contexts(index[0], index[1], index[2], index[3], history)
    odds = class_probabilities(network, history)
    lifts, words, shares, bounds = mixture.recall_recent(odds, priors, network.classes, history)
    features, weights = mixture.gate_weights(gate, runs, odds, bounds)
    return runs, odds, lifts, words, shares, bounds, features, weights


@dataclass(frozen=True, eq=False)
class MixturePredictor:
    """It never changes, so any number of threads can share one."""

    vocabulary: WordList
    index: NgramIndex
    network: ClassNetwork
    gate: Floats
    punctuation: bool
    """Whether punctuation and emoji are tokens."""
    capitalises: bool
    """Whether the corpus starts its lines with capitals."""
    blocked: Blocklist
    case: CaseModel = field(default_factory=CaseModel.blank)
    pretrained: Pretrained | None = None

    @cached_property
    def frequencies(self) -> Floats:
        """Each word's count, or for an imported model a number that ranks like it."""
        size = len(self.vocabulary)
        counts = self.index.counts(np.arange(size)).astype(np.float64)
        if self.pretrained is not None:
            return counts + _LISTED_SHARE * max(counts.sum(), 1) * self.pretrained.frequencies
        return counts if counts.any() else np.exp(self.index.values[:size] / 1000.0)

    @cached_property
    def misspellings(self) -> Misspellings:
        general = self.frequencies if self.pretrained is None else self.pretrained.frequencies
        return Misspellings(self.vocabulary, general)

    @cached_property
    def unknown_words(self) -> UnknownWords:
        return UnknownWords(self.vocabulary.folded, self.frequencies)

    @cached_property
    def elides(self) -> bool:
        return elides(self.vocabulary)

    @cached_property
    def may_be_english(self) -> bool:
        numbers = [at for word in _ENGLISH if (at := self.vocabulary.number(word)) >= 0]
        share = self.frequencies[numbers].sum() / self.frequencies.sum()
        return bool(share > _LEAST_ENGLISH_SHARE or len(self.vocabulary) < _FEW_WORDS)

    @cached_property
    def _priors(self) -> Floats:
        totals = np.bincount(self.network.classes, self.frequencies, self.network.outputs.shape[1])
        priors: Floats = np.maximum(totals / totals.sum(), 1e-12)
        return priors

    @cached_property
    def tables(self) -> Tables:
        classes, frequencies = self.network.classes, self.frequencies
        shares = frequencies / (self._priors * frequencies.sum())[classes]
        offered = self.vocabulary.is_word & (frequencies > 0) & ~self.blocked.among(self.vocabulary)
        members = np.argsort(classes - shares / 2).astype(np.int32)
        bounds = np.searchsorted(classes[members], np.arange(len(self._priors) + 1))
        index = self.index
        unigrams = 10 ** (index.values[: len(classes)] / STEPS)
        ngrams = (index.words, index.values, index.peaks)
        return Tables(*ngrams, offered, classes, shares, members, bounds, unigrams)

    def situate(self, history: Ints32) -> Context:
        index, network = self.index, self.network
        runs, odds, lifts, words, shares, bounds, features, weights = _situate(
            (index.words, index.children, index.backoffs, index.order),
            network.weights,
            self._priors,
            self.gate,
            history,
        )
        return Context(runs, odds, lifts, Recalled(words, shares, bounds), features, weights)

    def probability(self, situation: Context, word: int) -> float:
        return float(situation.weights @ self.parts(situation, word))

    def parts(self, situation: Context, word: int) -> Floats:
        """A word's probability under each part of the mixture."""
        tables = self.tables
        if word >= len(tables.shares):
            return np.zeros(len(PART_NAMES))
        return np.array([p for c in COMPONENTS for p in c.probabilities(tables, situation, word)])
