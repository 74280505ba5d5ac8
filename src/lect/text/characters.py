"""What each Unicode character is to the tokenizer, worked out when it is first seen."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.compiled import kernel

UNSEEN, SPACE, LETTER, DIGIT, MARK, UNSPACED, PICTURE, FLAG, JOINER, SYMBOL = range(10)

# Untouched pages of these tables cost nothing, and filling them whole would slow start-up.
CLASSES = np.zeros(0x110000, np.uint8)
FOLDED = np.zeros(0x110000, np.uint32)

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
def _matcher() -> Any:
    import regex

    return regex.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()))


@kernel
def _first_unseen(points: NDArray[np.uint32], classes: NDArray[np.uint8]) -> int:
    for position in range(len(points)):
        if classes[points[position]] == UNSEEN:
            return position
    return -1


def code_points(text: str) -> NDArray[np.uint32]:
    """A text's code points, each of which then has an entry in `CLASSES` and `FOLDED`."""
    points = np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.uint32)
    if _first_unseen(points, CLASSES) >= 0:
        kinds = list(_PATTERNS)
        present = np.flatnonzero(np.bincount(points))
        for point in present[CLASSES[present] == UNSEEN].tolist():
            character = chr(point)
            # One character for one keeps positions valid. The class goes last, as the sign to
            # other threads that the entry is complete.
            FOLDED[point] = ord(character.lower().replace("ς", "σ")[0])
            CLASSES[point] = kinds[_matcher().match(character).lastindex - 1]
    return points
