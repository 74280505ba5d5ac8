"""Hiding e-mail addresses, phone numbers and other long numbers from a model's features."""

from dataclasses import replace

import numpy as np

from lect.core.arrays import Bools, Bytes, Ints, UInts32
from lect.runtime.kernels import kernel
from lect.text.characters import CLASSES, DIGIT
from lect.text.tokens import EMAIL, PUNCTUATION, URL, Tokens

_LONG_NUMBER = 7  # digits, as in a local phone number
_SEPARATORS = tuple(map(ord, "-‐‑‒–−.()/（）－"))
_AT, _NUMERO = ord("@"), ord("№")


def joined_identifiers(tokens: Tokens) -> Tokens:
    """The tokens with each identifier as one, of the kind `EMAIL`."""
    keep = _join(tokens.points, tokens.starts, tokens.ends, tokens.kinds, tokens.bounds, CLASSES)
    return tokens if keep.all() else tokens.select(keep)


def masked_identifiers(tokens: Tokens) -> Tokens:
    """Joined tokens with @ for each address and № for each number, so that having one counts."""
    if not len(found := np.flatnonzero(tokens.kinds == EMAIL)):
        return tokens
    points, ends = tokens.points.copy(), tokens.ends.copy()
    _mask(points, tokens.starts, ends, found)
    return replace(tokens, points=points, ends=ends)


@kernel
def _join(
    points: UInts32, starts: Ints, ends: Ints, kinds: Bytes, bounds: Ints, classes: Bytes
) -> Bools:
    """Stretch the first token of each long number over the rest, and say which tokens remain."""
    keep = np.ones(len(starts), np.bool_)
    for text in range(len(bounds) - 1):
        first, total = -1, 0
        for token in range(bounds[text], bounds[text + 1]):
            start, end, digits = starts[token], ends[token], 0
            for at in range(np.uint64(start), np.uint64(end)):
                digits += classes[points[at]] == DIGIT
            if kinds[token] == URL and _AT in points[start:end]:
                kinds[token] = EMAIL
            if digits and 2 * digits >= end - start:
                first, total = (token, digits) if first < 0 else (first, total + digits)
                if total >= _LONG_NUMBER:
                    # Only the few tokens since the last digits are still to drop.
                    back = token
                    while back > first and keep[back]:
                        keep[back], back = False, back - 1
                    ends[first], kinds[first] = end, EMAIL
            elif kinds[token] != PUNCTUATION or points[start] not in _SEPARATORS:
                first = -1
                if digits >= _LONG_NUMBER:
                    kinds[token] = EMAIL
    return keep


@kernel
def _mask(points: UInts32, starts: Ints, ends: Ints, found: Ints) -> None:
    for token in found:
        start = starts[token]
        points[start] = _AT if _AT in points[start + 1 : ends[token]] else _NUMERO
        ends[token] = start + 1
