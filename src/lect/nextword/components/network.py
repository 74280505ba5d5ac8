"""The class model: a small network that predicts the next word's class from the last few tokens.

N-grams know nothing of a context that they haven't seen. The network sums a vector for each of
the last tokens' classes, for the last two words, for the last pair of classes and, fading with
distance, for every word of the line, which tells it the topic and style.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Ints16, Ints32, Singles
from lect.io.storage.modelfile import ModelFile
from lect.nextword.ngrams.vocabulary import BREAK, UNKNOWN
from lect.runtime import simd
from lect.runtime.kernels import kernel

CLASS_REACH, _WORD_REACH = 5, 2
WORD_TABLES = _WORD_REACH + 1
INPUTS = CLASS_REACH + WORD_TABLES
FADE, _LINE_REACH = np.float32(0.93), 64
UNITS = 64
"""The most hidden units. They are one vector in the kernels."""


class Weights(NamedTuple):
    """A network as its kernels take it."""

    classes: Ints16
    ranks: Ints16
    """Each word's place in a table of `own` vectors. Rare words go by their class."""
    own: int
    inputs: Singles
    outputs: Singles


@kernel
def gather(weights: Weights, stream: Ints32, start: int, rows: Ints32, sums: Singles) -> None:
    """For each position from `start`, find the input vectors of its history and add them up.

    A row of `rows` ends with the last token's fading vector, and whether the line starts here.
    """
    classes, ranks, own, inputs, outputs = weights
    count = outputs.shape[1]
    first_word = CLASS_REACH * count
    first_fading, first_pair = first_word + _WORD_REACH * own, first_word + WORD_TABLES * own
    width, pairs = inputs.shape[1], np.uint32(len(inputs) - first_pair)
    line = simd.zeros(inputs, UNITS)
    for item in range(-min(start, _LINE_REACH), len(rows)):
        word = stream[start + item - 1] if start + item else BREAK
        fading = first_fading + ranks[word]
        fade = np.float32(0) if word == BREAK else FADE
        line = fade * line + simd.load(inputs, fading * width, width, UNITS)
        if item < 0:
            continue
        rows[item, INPUTS], rows[item, INPUTS + 1] = fading, word == BREAK
        word = UNKNOWN
        for back in range(CLASS_REACH):
            at = start + item - 1 - back
            word = BREAK if word == BREAK or at < 0 else stream[at]
            rows[item, back] = back * count + classes[word]
            if back < _WORD_REACH:
                rows[item, CLASS_REACH + back] = first_word + back * own + ranks[word]
        pair = np.uint32(rows[item, 0] * 7919 + rows[item, 1] * 104729)
        rows[item, INPUTS - 1] = first_pair + pair % pairs
        total = line
        for slot in range(INPUTS):
            total += simd.load(inputs, rows[item, slot] * width, width, UNITS)
        simd.store(sums, item * UNITS, UNITS, simd.where(total > 0, total, 0))
        sums[item, 0] = 1  # the bias


@kernel
def class_probabilities(weights: Weights, history: Ints32) -> Singles:
    outputs = weights.outputs
    hidden = np.empty((1, UNITS), np.float32)
    gather(weights, history, len(history), np.empty((1, INPUTS + 2), np.int32), hidden)
    logits = np.zeros(outputs.shape[1], np.float32)
    for unit in range(len(outputs)):
        strength, row = hidden[0, unit], outputs[unit]
        if strength > 0:
            for group in range(len(logits)):
                logits[group] += strength * row[group]
    top, total = logits[0], np.float32(0)
    for group in range(len(logits)):
        top = max(top, logits[group])
    for group in range(len(logits)):
        logits[group] = np.exp(logits[group] - top)
        total += logits[group]
    for group in range(len(logits)):
        logits[group] /= total
    return logits


@dataclass(frozen=True)
class ClassNetwork:
    classes: Ints16
    ranks: Ints16
    inputs: NDArray[np.float16]
    outputs: NDArray[np.float16]

    @cached_property
    def weights(self) -> Weights:
        inputs, outputs = self.inputs.astype(np.float32), self.outputs.astype(np.float32)
        return Weights(self.classes, self.ranks, int(self.ranks.max()) + 1, inputs, outputs)

    @classmethod
    def blank(cls, size: int) -> Self:
        """One class for every word, which says nothing."""
        zeros = np.zeros(size, np.int16)
        return cls(
            zeros, zeros, np.zeros((INPUTS + 1, 1), np.float16), np.zeros((1, 1), np.float16)
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {f"network.{name}": getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def restore(cls, stored: ModelFile, size: int) -> Self:
        outputs = stored.array("network.outputs", np.float16, (None, None))
        width, count = outputs.shape
        inputs = stored.array("network.inputs", np.float16, (None, width))
        # At least one vector must be left for the pairs.
        own = (len(inputs) - 1 - CLASS_REACH * count) // WORD_TABLES
        # Half-precision numbers are slow to compare, so this reads their exponents.
        finite = all((array.view(np.uint16) & 0x7C00).max() < 0x7C00 for array in (inputs, outputs))
        stored.require(finite and width <= UNITS, "its network is garbled")
        classes = stored.array("network.classes", np.int16, (size,), below=count)
        return cls(classes, stored.array("network.ranks", np.int16, (size,), own), inputs, outputs)
