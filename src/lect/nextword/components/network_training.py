"""Training the class network, by AdaGrad on a softmax that is sampled from each batch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lect.core.arrays import Ints16, Ints32, Singles
from lect.nextword.components.classes import cluster_words
from lect.nextword.components.network import (
    CLASS_REACH,
    FADE,
    INPUTS,
    UNITS,
    WORD_TABLES,
    ClassNetwork,
    Weights,
    gather,
)
from lect.runtime import simd
from lect.runtime.kernels import kernel
from lect.runtime.parallel import spans

TRAINING_TOKENS = 12_000_000
_CANDIDATES, _STEPS_A_ROUND = 32, 64
_SMALLEST_BATCH, _LARGEST_BATCH, _BATCHES_A_PASS = 512, 2048, 256
_MOST_PASSES = 3
_INPUT_RATE, _LINE_RATE, _OUTPUT_RATE = 0.5, 0.13, 0.07
_INPUT_CAUTION, _OUTPUT_CAUTION = 20.0, 0.01
"""Where AdaGrad's sums of squares start."""
_LARGEST_LOGIT = 40.0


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
        vectors = (CLASS_REACH + 1) * classes + WORD_TABLES * (self.words + classes) + self.pairs
        return 2 * self.width * vectors


def train_network(
    stream: Ints32, size: int, shape: Shape, seed: int, going: Callable[[float], bool]
) -> ClassNetwork:
    """Learn from shuffled lines, for as long as `going(share of the work)` allows."""
    frequencies = np.bincount(stream, minlength=size)
    by_frequency = np.argsort(-frequencies, kind="stable").astype(np.int32)
    classes = cluster_words(stream, by_frequency, shape.alone, shape.shared)
    places = np.argsort(by_frequency)
    ranks = np.where(places < shape.words, places, shape.words + classes).astype(np.int16)
    count, random = int(classes.max()) + 1, np.random.default_rng(seed)
    own = int(ranks.max()) + 1
    rows = CLASS_REACH * count + WORD_TABLES * own + shape.pairs
    # Units beyond the shape's width start at zero, so they never learn.
    inputs, width = (
        simd.aligned_zeros(rows, UNITS // simd.LANES).reshape(rows, -1),
        shape.width,
    )
    inputs[: CLASS_REACH * count, :width] = random.normal(0, 0.03, (CLASS_REACH * count, width))
    outputs = np.zeros((count, UNITS), np.float32)
    outputs[:, 1:width] = random.normal(0, 0.1, (count, width - 1))
    _fit(Weights(classes, ranks, own, inputs, outputs.T.copy()), outputs, stream, going)
    outputs[:, 0] += np.log((np.bincount(classes, frequencies) + 1) / len(stream))
    halves = (part.astype(np.float16, "C") for part in (inputs[:, :width], outputs.T[:width]))
    return ClassNetwork(classes, ranks, *halves)


def _fit(
    weights: Weights, outputs: Singles, stream: Ints32, going: Callable[[float], bool]
) -> None:
    batch = min(max(len(stream) // _BATCHES_A_PASS, _SMALLEST_BATCH), _LARGEST_BATCH)
    batch -= batch % _CANDIDATES
    stream = stream if len(stream) >= batch else np.resize(stream, batch)
    steps = len(stream) // batch * max(1, min(_MOST_PASSES, TRAINING_TOKENS // len(stream)))
    input_history = np.full(len(weights.inputs), _INPUT_CAUTION, np.float32)
    histories = input_history, np.full_like(outputs, _OUTPUT_CAUTION)
    for start, stop in spans(steps, _STEPS_A_ROUND):
        if not going((stop - start) / steps):
            return
        _learn(weights, outputs, histories, stream, (start, stop), steps, batch)


@kernel
def _contrast(
    hidden: Singles, targets: Ints16, outputs: Singles, slopes: Singles, change: Singles
) -> None:
    """The gradients of a sampled softmax, by hidden unit and added up by class.

    A token's class competes with those of tokens spaced evenly through the batch. These negatives
    come at their frequencies, so the logits estimate log P(class | history) / P(class).
    """
    stride, size = len(targets) // _CANDIDATES, _CANDIDATES
    by_unit, errors = np.empty((UNITS, size), np.float32), np.empty((size, size), np.float32)
    vectors = np.empty((size, UNITS), np.float32)
    for first in range(stride):
        for at in range(size):
            target = targets[first + at * stride]
            for unit in range(UNITS):
                by_unit[unit, at] = vectors[at, unit] = outputs[target, unit]
        # Four rows at a time keep the processor's multipliers busy.
        for at in range(0, size, 4):
            a = b = c = d = simd.zeros(errors, _CANDIDATES)
            item = first + at * stride
            for unit in range(UNITS):
                column = simd.load(by_unit, unit * size, size, _CANDIDATES)
                a += hidden[item, unit] * column
                b += hidden[item + stride, unit] * column
                c += hidden[item + 2 * stride, unit] * column
                d += hidden[item + 3 * stride, unit] * column
            for row, logits in enumerate((a, b, c, d)):
                simd.store(errors, (at + row) * size, size, logits)
        for at in range(size):
            logits = simd.load(errors, at * size, size, _CANDIDATES) - errors[at, at]
            logits = simd.where(logits < _LARGEST_LOGIT, logits, _LARGEST_LOGIT)
            # exp(x) is exp(x / 256) squared eight times, which needs no call for each lane.
            small = logits * (1 / 256)
            odds = 1 + small * (1 + 0.5 * small)
            for _ in range(8):
                odds = odds * odds
            odds = simd.where(logits > -_LARGEST_LOGIT, odds, 0)
            simd.store(errors, at * size, size, odds * (1 / simd.total(odds)))
            errors[at, at] -= 1
        for at in range(size):
            slope = moved = simd.zeros(slopes, UNITS)
            for other in range(size):
                units = simd.load(hidden, (first + other * stride) * UNITS, UNITS, UNITS)
                slope += errors[at, other] * simd.load(vectors, other * UNITS, UNITS, UNITS)
                moved += errors[other, at] * units
            item = first + at * stride
            active = simd.load(hidden, item * UNITS, UNITS, UNITS) > 0
            simd.store(slopes, item * UNITS, UNITS, simd.where(active, slope, 0))
            slopes[item, 0] = 0
            place = targets[item] * UNITS
            simd.store(change, place, UNITS, simd.load(change, place, UNITS, UNITS) + moved)


@kernel
def _descend(inputs: Singles, history: Singles, rows: Ints32, slopes: Singles, pace: float) -> None:
    """One AdaGrad step for each input vector, which shares one step size among its units."""
    line = simd.zeros(slopes, UNITS)
    for item in range(len(rows) - 1, -1, -1):
        slope = simd.load(slopes, item * UNITS, UNITS, UNITS)
        square, rate = simd.total(slope * slope), np.float32(pace * _INPUT_RATE)
        line += slope
        for slot in range(INPUTS + 1):
            if slot == INPUTS:
                slope, square, rate = line, simd.total(line * line), np.float32(pace * _LINE_RATE)
            row = np.uint32(rows[item, slot])
            history[row] += square
            vector = simd.load(inputs, row * UNITS, UNITS, UNITS)
            simd.store(inputs, row * UNITS, UNITS, vector - rate / np.sqrt(history[row]) * slope)
        line = line * (np.float32(0) if rows[item, INPUTS + 1] else FADE)


@kernel
def _learn(
    weights: Weights,
    outputs: Singles,
    histories: tuple[Singles, Singles],
    stream: Ints32,
    span: tuple[int, int],
    steps: int,
    batch: int,
) -> None:
    """Take a span of the steps. `outputs` has a row for each class."""
    classes, inputs, (input_history, output_history) = weights.classes, weights.inputs, histories
    rows, targets = np.empty((batch, INPUTS + 2), np.int32), np.empty(batch, np.int16)
    hidden = np.empty((batch, UNITS), np.float32)
    slopes, change = np.empty_like(hidden), np.zeros_like(outputs)
    for step in range(span[0], span[1]):
        start, pace = step % (len(stream) // batch) * batch, min(1.0, 2 * (1 - step / steps))
        for item in range(batch):
            targets[item] = classes[stream[start + item]]
        gather(weights, stream, start, rows, hidden)
        _contrast(hidden, targets, outputs, slopes, change)
        _descend(inputs, input_history, rows, slopes, pace)
        rate = np.float32(_OUTPUT_RATE * pace)
        for group in range(len(outputs)):
            for unit in range(UNITS):
                slope, change[group, unit] = change[group, unit], 0
                output_history[group, unit] += slope * slope
                outputs[group, unit] -= rate * slope / np.sqrt(output_history[group, unit])
