"""Spellings that a dictionary looks through: full-width forms, and elided words as in l'Europe.

The tokenizer itself leaves both alone, since stored models depend on its tokens.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from lect.core.arrays import Bools, Bytes, Ints, UInts32
from lect.runtime.kernels import kernel
from lect.text.characters import CLASSES, FOLDED, LETTER, code_points
from lect.text.tokens import Tokens, scan

# French, Italian and Catalan.
_ELIDED = (
    "c d j l m n s t qu jusqu lorsqu puisqu quoiqu "
    "un all coll dall dell nell sull quell quest anch senz nessun"
)
_BEFORE_ELISION = "aeiouyhàáâäæèéêëìíîïòóôöœùúûü"
_LONGEST, _APOSTROPHE, _SPACE = 6, ord("'"), ord(" ")
_FULL_WIDTH, _FULL_WIDTH_END, _FULL_WIDTH_SHIFT = 0xFF01, 0xFF5E, 0xFEE0


@cache
def _tables() -> tuple[Ints, Bools]:
    code_points("".join(map(chr, range(128))))  # full-width forms become these
    words = np.array([int.from_bytes(word.encode(), "little") for word in _ELIDED.split()])
    vowels = np.zeros(512, np.bool_)
    vowels[list(map(ord, _BEFORE_ELISION))] = True
    return words, vowels


def scan_for_matching(texts: Sequence[str]) -> Tokens:
    """Tokenize with full-width forms as plain ones, and each elided word as a word of its own."""
    return scan(
        texts, lambda points, lengths: _adjust(points, lengths, CLASSES, FOLDED, *_tables())
    )


@kernel
def _adjust(
    points: UInts32,
    lengths: Ints,
    classes: Bytes,
    folded: UInts32,
    elided: Ints,
    vowels: Bools,
) -> None:
    for at in range(len(points)):
        is_wide = (points[at] >= _FULL_WIDTH) & (points[at] <= _FULL_WIDTH_END)
        points[at] -= _FULL_WIDTH_SHIFT * is_wide
    start = 0
    for length in lengths:
        text = points[start : start + length]
        start += length
        for at in range(len(text)):
            if text[at] != _APOSTROPHE:
                continue
            # An entry may end in the apostrophe, or have a wildcard after it.
            following = folded[text[at + 1]] if at + 1 < len(text) else 0x10000
            if following != 0x10000 and not vowels[min(following, len(vowels) - 1)]:
                continue
            first, word = at, 0
            while first > 0 and at - first <= _LONGEST and classes[text[first - 1]] == LETTER:
                first -= 1
                word = word << 8 | min(folded[text[first]], 255)
            if (elided == word).any():
                text[at] = _SPACE
