"""A vocabulary in a language model's tokens, and its words' probabilities as far as they are known.

One pass of the model gives only the first token's probability. The words under a node of the trie
share the node's probability by their frequencies, until the model is run on that node too.
"""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from lect.core.arrays import Floats, Ints32, Singles
from lect.nextword.ngrams.vocabulary import WordList
from lect.nextword.spelling.case import LOWER, SHAPES, TITLE, UNCASED, with_shape
from lect.pretrained.language_model.model import LanguageModel
from lect.runtime.kernels import kernel

DEPTH = 8
END = -1
_UNUSUAL_SHARE = 0.1


@dataclass(frozen=True)
class TokenTrie:
    """A form is a word in one case. Forms are sorted by their tokens, so a node is a run."""

    tokens: Ints32
    """By depth and form, with END after a form's last."""
    masses: Floats
    places: Ints32
    """By word and shape, its form, or else the number of forms."""

    @classmethod
    def of(cls, model: LanguageModel, vocabulary: WordList, frequencies: Floats, lead: str) -> Self:
        """`lead` is what comes before a word: a space or nothing."""
        usual = vocabulary.shapes % UNCASED
        words = np.flatnonzero(vocabulary.is_word)
        spellings = [vocabulary.words[word] for word in words.tolist()]
        others = np.where(usual[words] == LOWER, TITLE, LOWER)
        recased = list(map(with_shape, spellings, others.tolist()))
        differs = np.flatnonzero([a != b for a, b in zip(spellings, recased, strict=True)])
        spellings += [recased[at] for at in differs.tolist()]
        shapes = np.r_[usual[words], others[differs]]
        masses = np.r_[frequencies[words], _UNUSUAL_SHARE * frequencies[words[differs]]]
        words = np.r_[words, words[differs]]
        tokens = np.full((len(words), DEPTH + 1), END, np.int32)
        for start in range(0, len(words), 20_000):
            batch = model.encode([lead + word for word in spellings[start : start + 20_000]])
            lengths = np.minimum(np.fromiter(map(len, batch), int), DEPTH)
            filled = np.arange(DEPTH + 1) < lengths[:, None]
            tokens[start : start + len(batch)][filled] = [*chain(*(ids[:DEPTH] for ids in batch))]
        order = np.lexsort(tokens.T[::-1])
        places = np.full((len(vocabulary), SHAPES), len(order), np.int32)
        places[words[order], shapes[order]] = np.arange(len(order))
        return cls(np.ascontiguousarray(tokens[order].T), np.maximum(masses[order], 1e-30), places)

    def node(self, form: int, depth: int) -> tuple[int, int]:
        """The run of forms that share this one's first tokens."""
        low, high = 0, len(self.masses)
        for level in self.tokens[:depth]:
            ends = level[low:high].searchsorted(np.array([0, 1], np.int32) + level[form])
            low, high = (low + ends).tolist()
        return low, high


@kernel
def spread(
    tokens: Ints32, masses: Floats, following: Singles, ends: float, mass: float, out: Floats
) -> None:
    """Share a node's probability among its forms, given their next tokens' probabilities."""
    start = 0
    while start < len(tokens):
        stop, total = start, 0.0
        while stop < len(tokens) and tokens[stop] == tokens[start]:
            total += masses[stop]
            stop += 1
        scale = mass * (ends if tokens[start] == END else following[tokens[start]]) / total
        for form in range(start, stop):
            out[form] = scale * masses[form]
        start = stop


@kernel
def weigh_shapes(by_form: Floats, places: Ints32, words: Ints32, weights: Floats) -> Floats:
    """For each word, a weighted sum over its shapes. One past the vocabulary gets 0."""
    out = np.zeros(len(words))
    for at in range(len(words)):
        for shape in range(SHAPES if words[at] < len(places) else 0):
            out[at] += weights[shape] * by_form[places[words[at], shape]]
    return out
