"""The class model: a small network that predicts the next word's class from the last few tokens.

N-grams know nothing of a context that they haven't seen. The network sums a vector for each of
the last tokens' classes, for the last two words, for the last pair of classes and, fading with
distance, for every word of the line, which tells it the topic and style.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Ints16, Ints32, Singles
from lect.io.storage.modelfile import ModelFile
from lect.nextword.components.classes import cluster_words
from lect.nextword.ngrams.vocabulary import BREAK, UNKNOWN
from lect.runtime.kernels import kernel

TRAINING_TOKENS = 8_000_000
_CLASS_REACH, _WORD_REACH = 5, 2
_WORD_TABLES = _WORD_REACH + 1
_INPUTS = _CLASS_REACH + _WORD_TABLES
_FADE, _LINE_REACH = np.float32(0.93), 64
_BATCH = 512
_MOST_PASSES = 3
_INPUT_RATE, _LINE_RATE, _OUTPUT_RATE = 0.6, 0.15, 0.08
_INPUT_CAUTION, _OUTPUT_CAUTION = 20.0, 0.01
"""Where AdaGrad's sums of squares start."""
_LARGEST_LOGIT = 60.0


class Shape(NamedTuple):
    alone: int
    """Words that are a class to themselves."""
    shared: int
    """Classes for the other words."""
    words: int
    """Words with a vector of their own."""
    pairs: int
    """Vectors that pairs of classes share."""
    width: int

    @classmethod
    def suited_to(cls, tokens: int, words: int, room: float) -> "Shape":
        """A network as large as the text can train, in about `room` bytes at most."""
        scale = min(1.0, tokens / 2e6, room / 4.4e6)
        side = scale ** (1 / 3)
        alone, shared = (max(2, min(int(most * side), words // 4)) for most in (160, 224))
        own, pairs = min(words, 2 + int(6000 * scale)), 1 + int(12_000 * scale)
        return cls(alone, shared, own, pairs, 8 * max(1, round(8 * side)))

    @property
    def most_bytes(self) -> int:
        classes = self.alone + self.shared + 1
        vectors = (_CLASS_REACH + 1) * classes + _WORD_TABLES * (self.words + classes) + self.pairs
        return 2 * self.width * vectors


class Weights(NamedTuple):
    """A network as its kernels take it."""

    classes: Ints16
    ranks: Ints16
    """Each word's place in a table of `own` vectors. Rare words go by their class."""
    own: int
    inputs: Singles
    outputs: Singles


@kernel
def _gather(weights: Weights, stream: Ints32, start: int, rows: Ints32, sums: Singles) -> None:
    """For each position from `start`, find the input vectors of its history and add them up.

    A row of `rows` ends with the last token's fading vector, and whether the line starts here.
    """
    classes, ranks, own, inputs, outputs = weights
    count = outputs.shape[1]
    first_word = _CLASS_REACH * count
    first_fading, first_pair = first_word + _WORD_REACH * own, first_word + _WORD_TABLES * own
    line = np.zeros(len(outputs), np.float32)
    for item in range(-min(start, _LINE_REACH), len(rows)):
        word = stream[start + item - 1] if start + item else BREAK
        fading = first_fading + ranks[word]
        vector, fade = inputs[fading], np.float32(0) if word == BREAK else _FADE
        for unit in range(len(line)):
            line[unit] = fade * line[unit] + vector[unit]
        if item < 0:
            continue
        rows[item, _INPUTS], rows[item, _INPUTS + 1] = fading, word == BREAK
        word = UNKNOWN
        for back in range(_CLASS_REACH):
            at = start + item - 1 - back
            word = BREAK if word == BREAK or at < 0 else stream[at]
            rows[item, back] = back * count + classes[word]
            if back < _WORD_REACH:
                rows[item, _CLASS_REACH + back] = first_word + back * own + ranks[word]
        pair = rows[item, 0] * 7919 + rows[item, 1] * 104729
        rows[item, _INPUTS - 1] = first_pair + pair % (len(inputs) - first_pair)
        total = sums[item]
        for unit in range(len(total)):
            total[unit] = line[unit]
        for slot in range(_INPUTS):
            vector = inputs[rows[item, slot]]
            for unit in range(len(total)):
                total[unit] += vector[unit]
        for unit in range(len(total)):
            total[unit] = max(total[unit], np.float32(0))
        total[0] = 1  # the bias


@kernel
def class_probabilities(weights: Weights, history: Ints32) -> Singles:
    outputs = weights.outputs
    hidden = np.empty((1, len(outputs)), np.float32)
    _gather(weights, history, len(history), np.empty((1, _INPUTS + 2), np.int32), hidden)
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


@kernel
def _descend(
    inputs: Singles, history: Singles, rows: Ints32, slopes: Singles, squares: Singles, pace: float
) -> None:
    """One AdaGrad step for each input vector, which shares one step size among its units."""
    line = np.zeros(slopes.shape[1], np.float32)
    for item in range(len(rows) - 1, -1, -1):
        slope, square = slopes[item], np.float32(0)
        for unit in range(len(line)):
            line[unit] += slope[unit]
        for unit in range(len(line)):
            square += line[unit] * line[unit]
        row, fade = rows[item, _INPUTS], np.float32(0) if rows[item, _INPUTS + 1] else _FADE
        history[row] += square
        step, vector = np.float32(pace * _LINE_RATE) / np.sqrt(history[row]), inputs[row]
        for unit in range(len(line)):
            vector[unit] -= step * line[unit]
            line[unit] *= fade
        for slot in range(_INPUTS):
            row = rows[item, slot]
            history[row] += squares[item]
            step, vector = np.float32(pace * _INPUT_RATE) / np.sqrt(history[row]), inputs[row]
            for unit in range(len(slope)):
                vector[unit] -= step * slope[unit]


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
            zeros, zeros, np.zeros((_INPUTS + 1, 1), np.float16), np.zeros((1, 1), np.float16)
        )

    @classmethod
    def train(
        cls, stream: Ints32, size: int, shape: Shape, seed: int, going: Callable[[float], bool]
    ) -> Self:
        """Learn from shuffled lines, for as long as `going(share of the work)` allows."""
        frequencies = np.bincount(stream, minlength=size)
        by_frequency = np.argsort(-frequencies, kind="stable").astype(np.int32)
        classes = cluster_words(stream, by_frequency, shape.alone, shape.shared)
        places = np.argsort(by_frequency)
        ranks = np.where(places < shape.words, places, shape.words + classes).astype(np.int16)
        count, random = int(classes.max()) + 1, np.random.default_rng(seed)
        own = int(ranks.max()) + 1
        rows = _CLASS_REACH * count + _WORD_TABLES * own + shape.pairs
        inputs = np.zeros((rows, shape.width), np.float32)
        inputs[: _CLASS_REACH * count] = random.normal(0, 0.03, (_CLASS_REACH * count, shape.width))
        outputs = random.normal(0, 0.1, (shape.width, count)).astype(np.float32)
        outputs[0] = np.log((np.bincount(classes, frequencies) + 1) / len(stream))
        _fit(Weights(classes, ranks, own, inputs, outputs), stream, going)
        return cls(classes, ranks, inputs.astype(np.float16), outputs.astype(np.float16))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {f"network.{name}": getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def restore(cls, stored: ModelFile, size: int) -> Self:
        outputs = stored.array("network.outputs", np.float16, (None, None))
        width, count = outputs.shape
        inputs = stored.array("network.inputs", np.float16, (None, width))
        # At least one vector must be left for the pairs.
        own = (len(inputs) - 1 - _CLASS_REACH * count) // _WORD_TABLES
        # Half-precision numbers are slow to compare, so this reads their exponents.
        finite = all((array.view(np.uint16) & 0x7C00).max() < 0x7C00 for array in (inputs, outputs))
        stored.require(finite, "its network is garbled")
        classes = stored.array("network.classes", np.int16, (size,), below=count)
        return cls(classes, stored.array("network.ranks", np.int16, (size,), own), inputs, outputs)


def _fit(weights: Weights, stream: Ints32, going: Callable[[float], bool]) -> None:
    classes, _, _, inputs, outputs = weights
    batch = min(_BATCH, len(stream))
    batches = len(stream) // batch
    steps = batches * max(1, min(_MOST_PASSES, TRAINING_TOKENS // len(stream)))
    input_history = np.full(len(inputs), _INPUT_CAUTION, np.float32)
    output_history = np.full_like(outputs, _OUTPUT_CAUTION)
    rows, hidden = (
        np.empty((batch, _INPUTS + 2), np.int32),
        np.empty((batch, len(outputs)), np.float32),
    )
    errors = np.empty((batch, outputs.shape[1]), np.float32)
    items, ones = np.arange(batch), np.ones(outputs.shape[1], np.float32)
    for step in range(steps):
        if not going(1 / steps):
            return
        start, pace = step % batches * batch, min(1.0, 2 * (1 - step / steps))
        _gather(weights, stream, start, rows, hidden)
        np.matmul(hidden, outputs, out=errors)
        if errors.max() > _LARGEST_LOGIT:
            errors -= errors.max(axis=1, keepdims=True)
        np.exp(errors, out=errors)
        # The softmax's divisor is applied to the narrow matrices, where it costs less.
        totals = (errors @ ones)[:, None]
        errors[items, classes[stream[start : start + batch]]] -= totals[:, 0]
        slopes = errors @ outputs.T
        slopes *= (hidden > 0) / totals
        slopes[:, 0] = 0
        squares = np.einsum("ij,ij->i", slopes, slopes)
        _descend(inputs, input_history, rows, slopes, squares, pace)
        change = (hidden / totals).T @ errors
        output_history += change * change
        outputs -= _OUTPUT_RATE * pace * change / np.sqrt(output_history)
