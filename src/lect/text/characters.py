"""What each Unicode character is to the tokenizer, worked out when it is first seen."""

from functools import cache
from typing import Any

import numpy as np

from lect.core.arrays import Bytes, UInts32
from lect.runtime.kernels import kernel

UNSEEN, SPACE, LETTER, DIGIT, MARK, UNSPACED, PICTURE, FLAG, JOINER, SYMBOL = range(10)

# Untouched pages of these tables cost nothing, and filling them whole would slow start-up.
CLASSES = np.zeros(0x110000, np.uint8)
FOLDED = np.zeros(0x110000, np.uint32)
COMPOSES = np.zeros(0x110000, np.bool_)
"""Whether NFC may change a text that has the character."""

_PATTERNS = {
    JOINER: r"[\u200c\u200d]",
    MARK: r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]",
    SPACE: r"[\s\p{Cc}\p{Cf}\p{Cs}]",
    FLAG: r"\p{Regional_Indicator}",
    PICTURE: r"\p{Extended_Pictographic}",
    UNSPACED: r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}\u30fc]",
    DIGIT: r"\p{Nd}",
    LETTER: r"[\p{L}\p{N}_]",
    SYMBOL: r"(?s:.)",
}


@cache
def _matchers() -> tuple[Any, Any]:
    import regex

    kinds = "|".join(f"({pattern})" for pattern in _PATTERNS.values())
    return regex.compile(kinds).match, regex.compile(r"[\P{NFC_QC=Yes}\P{ccc=0}]").match


@kernel
def _unseen(points: UInts32, classes: Bytes) -> UInts32:
    """The points that have no class yet, with few repeats."""
    least = np.uint8(SYMBOL)
    for position in range(len(points)):
        least = min(least, classes[points[position]])
    if least != UNSEEN:
        return points[:0]
    found, latest, count = np.empty_like(points), np.full(1 << 14, -1, np.int64), 0
    for point in points:
        if classes[point] == UNSEEN and latest[point % len(latest)] != point:
            found[count] = latest[point % len(latest)] = point
            count += 1
    return found[:count]


def code_points(text: str) -> UInts32:
    """A text's code points, each of which then has an entry in the tables."""
    points = np.array([text]).view(np.uint32)[: len(text)]
    if len(unseen := _unseen(points, CLASSES)):
        kinds, (kind_of, composes) = list(_PATTERNS), _matchers()
        for point in set(unseen.tolist()):
            character = chr(point)
            # One character for one keeps positions valid. The class goes last, as the sign to
            # other threads that the entry is complete.
            FOLDED[point] = ord(character.lower().replace("ς", "σ")[0])
            COMPOSES[point] = composes(character) is not None
            CLASSES[point] = kinds[kind_of(character).lastindex - 1]
    return points
