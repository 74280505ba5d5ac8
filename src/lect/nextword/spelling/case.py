"""A word's case in its context, by multinomial logistic regression on hashed features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bools, Bytes, Floats, Ints, Ints32, UInts32
from lect.io.storage.modelfile import ModelFile
from lect.runtime.kernels import kernel
from lect.text.characters import CLASSES, FOLDED, LETTER, code_points

LOWER, TITLE, UPPER, UNCASED = range(4)
"""A token's shape. Its first two letters decide, so iPhone is LOWER and McCain TITLE."""
SHAPES = 3
SENTENCE_ENDS = ".!?"
TRAINING_TOKENS = 16_000_000
_FEATURES, _REACH = 8, 10
_USUAL_LOGIT = 4.0
_STEP = 1 / 12
_RATE, _CAUTION, _NEGLIGIBLE = 0.45, 0.3, 0.01
_MOST_BITS, _MOST_PASSES = 20, 4
_BREAK = 1
_FINAL_SIGMA = ord("ς")
Weights = NDArray[np.int8]


@kernel
def shape_of(points: UInts32, start: int, end: int, classes: Bytes, folded: UInts32) -> int:
    first = points[start]
    if folded[first] == first:
        return LOWER if classes[first] == LETTER else UNCASED
    for at in range(start + 1, end):
        if classes[points[at]] == LETTER:
            capital = folded[points[at]] != points[at] and points[at] != _FINAL_SIGMA
            # A capital after an apostrophe may start a name, as in O'Brien.
            if not capital or at == start + 1 or at == end - 1:
                return UPPER if capital else TITLE
    return TITLE


@kernel
def _shapes(points: UInts32, bounds: Ints, classes: Bytes, folded: UInts32) -> Bytes:
    shapes = np.full(len(bounds) - 1, UNCASED, np.uint8)
    for at in range(len(shapes)):
        if bounds[at + 1] > bounds[at]:
            shapes[at] = shape_of(points, bounds[at], bounds[at + 1], classes, folded)
    return shapes


def shapes_of(words: Sequence[str]) -> Bytes:
    bounds = np.cumsum([0, *map(len, words)], dtype=np.int64)
    return _shapes(code_points("".join(words)), bounds, CLASSES, FOLDED)


@kernel
def _rows(
    usual: Bytes, words: Ints32, shapes: Bytes, end: int, word: int, size: int, rows: Ints
) -> None:
    """The table's row for each feature of a word that follows `words[:end]`."""
    states = marked = seen = 0
    for back in range(1, min(end, _REACH) + 1):
        before, shape = words[end - back], shapes[end - back]
        if before == _BREAK:
            break
        # A capital says more where the word seldom has one.
        unusual = shape != usual[before] and shape != UNCASED
        if back <= 3:
            states += (1 + shape + 4 * unusual) << (4 * (back - 1))
        marked, seen = marked + unusual, seen + (shape != UNCASED)
    last, second = np.int64(words[end - 1]), np.int64(words[end - 2] if end > 1 else _BREAK)
    own, style = np.int64(usual[word]), min(marked, 4) + 5 * (4 * marked // max(seen, 1))
    token = np.int64(word)
    features = (
        (token, 0, 0),
        (token, last, 0),
        (token, last, states & 15),
        (token, last, second),
        (token, states & 255, min(marked, 3)),
        (own, states, style),
        (own, last, states & 255),
        (token, style, 0),
    )
    for at in range(_FEATURES):
        key = np.uint64(at + 1)
        for part in features[at]:
            key = (key ^ np.uint64(part)) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
        rows[at] = (key >> np.uint64(32)) & np.uint64(size - 1)


@kernel
def _softmax(table: NDArray[Any], rows: Ints, step: float, usual: int, out: Floats) -> None:
    total = 0.0
    for shape in range(SHAPES):
        logit = _USUAL_LOGIT * (shape == usual % UNCASED)
        for row in rows:
            logit += step * table[row, shape]
        out[shape] = np.exp(np.float32(logit))
        total += out[shape]
    for shape in range(SHAPES):
        out[shape] /= total


@kernel
def _train(
    usual: Bytes, words: Ints32, shapes: Bytes, stops: Bools, size: int, passes: int
) -> tuple[NDArray[Any], Ints32]:
    """AdaGrad, whose sums of squares are the last column. Also counts each row's examples."""
    table, examples = np.zeros((size, SHAPES + 1), np.float32), np.zeros(size, np.int32)
    rows, odds = np.empty(_FEATURES, np.int64), np.empty(SHAPES)
    for done in range(passes):
        for at in range(1, len(words)):
            word, shape = int(words[at]), shapes[at]
            # A sentence's first word says nothing of its case elsewhere.
            opens = stops[words[at - 1]] or (shapes[at - 1] == UNCASED and stops[words[at - 2]])
            if word <= _BREAK or shape == UNCASED or opens:
                continue
            _rows(usual, words, shapes, at, word, size, rows)
            _softmax(table, rows, 1.0, usual[word], odds)
            odds[shape] -= 1
            if odds[shape] < -_NEGLIGIBLE:
                for row in rows:
                    examples[row] += done == 0
                    table[row, SHAPES] += odds[shape] ** 2
                    rate = _RATE / np.sqrt(_CAUTION + table[row, SHAPES])
                    for column in range(SHAPES):
                        table[row, column] -= rate * odds[column]
    return table, examples


@kernel
def is_shouting(usual: Bytes, history: Ints32, shapes: Bytes) -> bool:
    """Whether the line ends in capitals: two words of them that aren't acronyms, or all of it."""
    count = 0
    for at in range(len(history) - 1, 0, -1):
        if history[at] == _BREAK or count == 2:
            break
        if shapes[at] == UPPER:
            count += usual[history[at]] != UPPER
        elif shapes[at] == LOWER:
            return False
    return count == 2


@kernel
def shape_probabilities(
    table: Weights, usual: Bytes, history: Ints32, shapes: Bytes, words: Ints32
) -> Floats:
    out, rows = np.empty((len(words), SHAPES)), np.empty(_FEATURES, np.int64)
    for at in range(len(words)):
        word = int(words[at]) if words[at] < len(usual) else 0
        _rows(usual, history, shapes, len(history), word, len(table), rows)
        _softmax(table, rows, _STEP, usual[word], out[at])
    return out


@dataclass(frozen=True)
class CaseModel:
    table: Weights

    @classmethod
    def blank(cls) -> Self:
        """Each word has its usual spelling."""
        return cls(np.zeros((1, SHAPES), np.int8))

    @staticmethod
    def size_for(tokens: int, room: float) -> int:
        """How many rows the table has, at three bytes each."""
        most = max(1, int(room / SHAPES)).bit_length() - 1
        return 1 << min(_MOST_BITS, most, max(10, tokens.bit_length()))

    @classmethod
    def train(
        cls, spellings: Sequence[str], words: Ints32, shapes: Bytes, size: int, min_count: int
    ) -> Self:
        """Learn from a stream of tokens. A weight with under `min_count` examples is dropped."""
        stops = np.array([word[0] in SENTENCE_ENDS for word in spellings])
        stops[_BREAK] = True
        passes = max(1, min(_MOST_PASSES, 10_000 // len(words)))
        table, examples = _train(shapes_of(spellings), words, shapes, stops, size, passes)
        table = table[:, :SHAPES] * (examples >= min_count)[:, None]
        return cls(np.clip(np.rint(table / _STEP), -127, 127).astype(np.int8))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"case.table": self.table}

    @classmethod
    def restore(cls, stored: ModelFile) -> Self:
        if "case.table" not in stored.arrays:
            return cls.blank()
        table = stored.array("case.table", np.int8, (None, SHAPES))
        stored.require(len(table).bit_count() == 1, "its case model is garbled")
        return cls(table)


def with_shape(word: str, shape: int, turkic: bool = False) -> str:
    """A word in a shape that is not its usual one.

    >>> with_shape("us", UPPER), with_shape("iyi", TITLE, turkic=True), with_shape("May", LOWER)
    ('US', 'İyi', 'may')
    """
    if shape == UPPER:
        return (word.replace("i", "İ") if turkic else word).upper()
    if word.partition("'")[0] == "I" and not turkic:
        return word
    lower = (word.replace("I", "ı") if turkic else word).replace("İ", "i").lower()
    if shape == LOWER:
        return lower
    if word != lower and not word.isupper():
        return word
    return ("İ" if turkic and lower[0] == "i" else lower[0].title()) + lower[1:]


def keep_capitals(word: str, typed: str, turkic: bool = False) -> str:
    """A word with the capitals that were typed.

    >>> keep_capitals("the", "Teh"), keep_capitals("London", "lo"), keep_capitals("the", "TH")
    ('The', 'London', 'THE')
    """
    if typed.islower() or word.startswith(typed):
        return word
    if typed.isupper() and sum(map(str.isupper, typed)) > 1:
        return with_shape(word, UPPER, turkic)
    # A correction may shift the letters, so a later capital stays only on the letter that had it.
    pairs = enumerate(zip(typed, word, strict=False))
    capitals = ((with_shape(b, UPPER, turkic), at, a, b) for at, (a, b) in pairs)
    start = (big if a == big or (a.isupper() and not at) else b for big, at, a, b in capitals)
    return "".join(start) + word[len(typed) :]
