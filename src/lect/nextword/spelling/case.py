"""A word's case in its context, by multinomial logistic regression on hashed features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bools, Bytes, Floats, Ints, Ints32, UInts32
from lect.io.storage.modelfile import ModelFile
from lect.runtime import simd
from lect.runtime.kernels import kernel
from lect.text.characters import CLASSES, FOLDED, LETTER, code_points
from lect.text.tokens import extend_key

LOWER, TITLE, UPPER, UNCASED = range(4)
"""A token's shape. Its first two letters decide, so iPhone is LOWER and McCain TITLE."""
SHAPES = 3
SENTENCE_ENDS = ".!?"
TRAINING_TOKENS = 16_000_000
_FEATURES, _REACH = 8, 10
_USUAL_LOGIT = 4.0
_STEP = 1 / 12
_RATE, _CAUTION, _NEGLIGIBLE = 0.45, 0.3, 0.01
_SAFE_LEAD = np.log(2 / _NEGLIGIBLE)
_MOST_BITS, _MOST_PASSES = 20, 4
_BREAK = 1
_BLOCK = 256
_FINAL_SIGMA = ord("ς")
_SET_BITS = np.array([bits.bit_count() for bits in range(1 << _REACH)])
_STYLES = np.array(
    [[min(m, 4) + 5 * (4 * m // max(n, 1)) for n in range(_REACH + 1)] for m in range(_REACH + 1)]
)
"""By how many of the last tokens have unusual capitals, and how many have case."""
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
    usual: Bytes, stream: Ints32, shapes: Bytes, ends: Ints, words: Ints32, size: int
) -> UInts32:
    """The table's row for each feature of each word, after the stream up to its end. Ends rise."""
    rows = np.empty((len(words), _FEATURES), np.uint32)
    # The line's last tokens, the latest lowest: four bits each for three, and one each for ten.
    states = marks = cased = 0
    read = max(0, ends[0] - _REACH) if len(ends) else 0
    for item in range(len(words)):
        end = ends[item]
        while read < end:
            before, shape = np.uint32(stream[read]), shapes[read]
            # A capital says more where the word seldom has one.
            unusual = (shape != usual[before]) & (shape != UNCASED)
            kept = (before != _BREAK) * ((1 << _REACH) - 1)
            states = (states << 4 | 1 + shape + 4 * unusual) & (before != _BREAK) * 0xFFF
            marks, cased = (marks << 1 | unusual) & kept, (cased << 1 | (shape != UNCASED)) & kept
            read += 1
        marked, seen = _SET_BITS[marks], _SET_BITS[cased]
        last, second = np.int64(stream[end - 1]), np.int64(stream[end - 2] if end > 1 else _BREAK)
        token = np.int64(words[item])
        own, style = np.int64(usual[token]), _STYLES[marked, seen]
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
                key = extend_key(key, np.uint64(part))
            rows[item, at] = (key >> np.uint64(32)) & np.uint64(size - 1)
    return rows


@kernel
def _softmax(lower: float, title: float, upper: float, usual: int) -> tuple[float, float, float]:
    """The shapes' probabilities, from their weights' sums. The usual shape has a head start."""
    lower += _USUAL_LOGIT * (usual % UNCASED == LOWER)
    title = np.exp(title + _USUAL_LOGIT * (usual == TITLE) - lower)
    upper = np.exp(upper + _USUAL_LOGIT * (usual == UPPER) - lower)
    share = 1 / (1 + title + upper)
    return share, title * share, upper * share


@kernel
def _train(
    usual: Bytes, words: Ints32, shapes: Bytes, stops: Bools, size: int, passes: int
) -> tuple[NDArray[Any], Ints32]:
    """AdaGrad, whose sums of squares are the last column. Also counts each row's examples."""
    table, examples = np.zeros((size, SHAPES + 1), np.float32), np.zeros(size, np.int32)
    ends, own = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int32)
    sums = np.empty((_BLOCK, SHAPES + 1), np.float32)
    for done in range(passes):
        for start in range(1, len(words), _BLOCK):
            count = 0
            for at in range(start, min(start + _BLOCK, len(words))):
                # A sentence's first word says nothing of its case elsewhere.
                opens = stops[words[at - 1]] | ((shapes[at - 1] == UNCASED) & stops[words[at - 2]])
                ends[count], own[count] = at, words[at]
                count += (words[at] > _BREAK) & (shapes[at] != UNCASED) & ~opens
            rows = _rows(usual, words, shapes, ends[:count], own[:count], size)
            # A loop without branches waits for many rows of the table at once.
            for item in range(count):
                total = simd.zeros(table, 4)
                for feature in range(_FEATURES):
                    total += simd.load(table, 4 * rows[item, feature], 4, 4)
                simd.store(sums, 4 * item, 4, total)
            for item in range(count):
                shape, expected = shapes[ends[item]], usual[own[item]]
                # Most words are in their usual shape, and far enough ahead to teach nothing.
                rival = max(sums[item, (shape + 1) % SHAPES], sums[item, (shape + 2) % SHAPES])
                if shape == expected and sums[item, shape] + _USUAL_LOGIT - rival > _SAFE_LEAD:
                    continue
                lower = title = upper = 0.0
                for feature in range(_FEATURES):
                    row = rows[item, feature]
                    lower, title = lower + table[row, LOWER], title + table[row, TITLE]
                    upper += table[row, UPPER]
                odds = _softmax(lower, title, upper, expected)
                error = 1 - odds[shape]
                if error > _NEGLIGIBLE:
                    for feature in range(_FEATURES):
                        row = rows[item, feature]
                        examples[row] += done == 0
                        table[row, SHAPES] += error**2
                        rate = np.float32(_RATE) / np.sqrt(
                            np.float32(_CAUTION) + table[row, SHAPES]
                        )
                        for column in range(SHAPES):
                            table[row, column] -= rate * (odds[column] - (column == shape))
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
    known, ends = np.empty(len(words), np.int32), np.empty(len(words), np.int64)
    for at in range(len(words)):
        known[at], ends[at] = words[at] if words[at] < len(usual) else 0, len(history)
    rows, out = (
        _rows(usual, history, shapes, ends, known, len(table)),
        np.empty((len(words), SHAPES)),
    )
    for at in range(len(words)):
        lower = title = upper = 0.0
        for row in rows[at]:
            lower, title = lower + _STEP * table[row, LOWER], title + _STEP * table[row, TITLE]
            upper += _STEP * table[row, UPPER]
        out[at, LOWER], out[at, TITLE], out[at, UPPER] = _softmax(
            lower, title, upper, usual[known[at]]
        )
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
