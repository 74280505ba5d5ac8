"""The product's one tokenizer.

A word keeps its inner apostrophes and a number its inner points and commas. A hashtag, mention,
URL, e-mail address, emoji sequence or run of one punctuation mark is one token. In scripts
written without spaces, each character is a word.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from html import unescape

import numpy as np

from lect.core.arrays import Bools, Bytes, Integers, Ints, Keys, UInts32
from lect.runtime.kernels import kernel
from lect.text.characters import (
    CLASSES,
    COMPOSES,
    DIGIT,
    FLAG,
    FOLDED,
    JOINER,
    LETTER,
    MARK,
    PICTURE,
    SPACE,
    UNSPACED,
    code_points,
)

WORD, NUMBER, HASHTAG, MENTION, URL, EMAIL, EMOJI, PUNCTUATION = range(8)


_ENTITY = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_unescape = lru_cache(1024)(unescape)
_APOSTROPHE, _AT, _HASH, _POINT, _COMMA, _HYPHEN, _PLUS = map(ord, "'@#.,-+")
_AMPERSAND, _SOFT_HYPHEN = map(ord, "&\xad")
_APOSTROPHES = tuple(map(ord, "’ʼ"))
_QUOTE, _LESS, _GREATER = map(ord, '"<>')
_URL_STARTS = np.array([[*s.encode().ljust(9, b"\0")] for s in ("http://", "https://", "www.")])
_NOT_URL_ENDS = tuple(map(ord, ".,;:!?)]}'…”»"))
_LONGEST_EMAIL_PART = 64


def normalize(text: str) -> str:
    """The form that is tokenized: entities decoded, accents composed, one apostrophe."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: _unescape(entity[0]), text)
    if text.isascii():
        return text
    for apostrophe in _APOSTROPHES:
        text = text.replace(chr(apostrophe), "'")
    return unicodedata.normalize("NFC", text.replace(chr(_SOFT_HYPHEN), ""))


@dataclass(frozen=True)
class Tokens:
    """The tokens of some texts, as spans of the normalized texts end to end."""

    points: UInts32
    starts: Ints
    ends: Ints
    kinds: Bytes
    bounds: Ints
    """Text i has the tokens from bounds[i] up to bounds[i + 1]."""

    @cached_property
    def text(self) -> str:
        return str(self.points.data, "utf-32-le", "surrogatepass")

    def keys(self, lowercase: bool = True) -> Keys:
        """A 64-bit hash for each token. Stored models depend on it, so it never changes."""
        return _span_keys(self.points, self.starts, self.ends, FOLDED, lowercase)

    def strings(self, which: Integers | slice = slice(None)) -> list[str]:
        """Tokens as written."""
        spans = zip(self.starts[which].tolist(), self.ends[which].tolist(), strict=True)
        text = self.text
        return [text[start:end] for start, end in spans]

    def select(self, keep: Bools) -> "Tokens":
        kept = np.flatnonzero(keep)
        starts, ends, kinds = self.starts.take(kept), self.ends.take(kept), self.kinds.take(kept)
        return Tokens(self.points, starts, ends, kinds, kept.searchsorted(self.bounds))


def scan(texts: Sequence[str], adjust: Callable[[UInts32, Ints], None] | None = None) -> Tokens:
    """Tokenize many texts at once. Memory is some 20 bytes a character, so pass a few MB.

    `adjust` may first change the normalized texts' characters in place, given their lengths.
    """
    points, lengths = _joined(texts)
    # `normalize` holds the GIL, so it sees only the few texts that need more than apostrophes.
    if len(unsettled := _settle(points, lengths, COMPOSES)):
        normal = _joined([normalize(texts[at]) for at in unsettled.tolist()])
        points = _replaced(points, lengths, unsettled, *normal)
    if adjust is not None:
        adjust(points, lengths)
    return Tokens(points, *_scan(points, lengths, CLASSES))


def _joined(texts: Sequence[str]) -> tuple[UInts32, Ints]:
    return code_points("".join(texts)), np.fromiter(map(len, texts), np.int64, len(texts))


def tokenize(text: str, lowercase: bool = True) -> list[str]:
    """Split a text into tokens.

    Args:
        text: The text.
        lowercase: Whether to lower-case them.

    Returns:
        Its words, numbers and punctuation, in order.

    Example:
        >>> tokenize("Won’t pay $1,200 &amp; more... #NoWay")
        ["won't", 'pay', '$', '1,200', '&', 'more', '...', '#noway']
    """
    tokens = scan([text]).strings()
    return [token.lower() for token in tokens] if lowercase else tokens


def word_keys(words: Sequence[str], lowercase: bool = True) -> Keys:
    """The key that each string has as one whole token."""
    normalized = list(map(normalize, words))
    bounds = np.cumsum([0, *map(len, normalized)], dtype=np.int64)
    points = code_points("".join(normalized))
    return _span_keys(points, bounds[:-1], bounds[1:], FOLDED, lowercase)


@kernel
def extend_key(key: np.uint64, value: np.uint64) -> np.uint64:
    """The hash of a sequence, from the hash of its start and its next value."""
    mixed = (np.uint64(key) ^ np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(29))


@kernel
def _span_keys(points: UInts32, starts: Ints, ends: Ints, folded: UInts32, lowercase: bool) -> Keys:
    keys = np.empty(len(starts), np.uint64)
    for token in range(len(starts)):
        key = np.uint64(0x243F6A8885A308D3)
        for position in range(np.uint64(starts[token]), np.uint64(ends[token])):
            point = points[position]
            key = extend_key(key, np.uint64(folded[point] if lowercase else point))
        keys[token] = key
    return keys


@kernel
def _settle(points: UInts32, lengths: Ints, composes: Bools) -> Ints:
    """Straighten apostrophes in place, and list the texts that `normalize` may change further."""
    unsettled, count, start = np.empty(len(lengths), np.int64), 0, 0
    for text in range(len(lengths)):
        own, changes = points[start : start + lengths[text]], False
        for at in range(len(own)):
            point = own[at]
            if point > 127:
                changes |= composes[point] or point == _SOFT_HYPHEN
                if point in _APOSTROPHES:
                    own[at] = _APOSTROPHE
            elif point == _AMPERSAND:
                changes |= at + 1 < len(own) and own[at + 1] > 32
        unsettled[count] = text
        count, start = count + changes, start + len(own)
    return unsettled[:count]


@kernel
def _replaced(
    points: UInts32, lengths: Ints, which: Ints, new: UInts32, new_lengths: Ints
) -> UInts32:
    """The texts' points with some texts replaced. `lengths` change in place."""
    joined = np.empty(len(points) + len(new), np.uint32)
    done = start = new_start = size = 0
    for text in range(len(lengths)):
        own = points[start : start + lengths[text]]
        start += len(own)
        if done < len(which) and which[done] == text:
            own = new[new_start : new_start + new_lengths[done]]
            done, new_start, lengths[text] = done + 1, new_start + len(own), len(own)
        target = joined[size : size + len(own)]
        for at in range(len(own)):
            target[at] = own[at]
        size += len(own)
    return joined[:size]


@kernel
def _is_alphanumeric(kind: int) -> bool:
    return kind == LETTER or kind == DIGIT


@kernel
def _word_end(points: UInts32, at: int, stop: int, classes: Bytes) -> tuple[int, bool]:
    """Where the word that starts at `at` ends, and whether it has a letter."""
    has_letter = False
    while at < stop:
        point = points[at]
        kind = classes[point]
        if kind == LETTER:
            has_letter = True
        elif kind != DIGIT and kind != MARK:
            following = classes[points[at + 1]] if at + 1 < stop else SPACE
            if point == _APOSTROPHE or kind == JOINER:
                if following != LETTER:
                    break
            elif not (point in (_POINT, _COMMA) and following == DIGIT and not has_letter):
                break
        at += 1
    return at, has_letter


@kernel
def _url_end(points: UInts32, start: int, stop: int, classes: Bytes) -> int:
    """Where the URL that starts at `start` ends; `start` if there is none."""
    for prefix in range(len(_URL_STARTS)):
        at = start
        while at < stop and (points[at] | 32) == _URL_STARTS[prefix, at - start]:
            at += 1
        if _URL_STARTS[prefix, at - start] or at == stop or classes[points[at]] == SPACE:
            continue
        body = at
        while at < stop and points[at] not in (_QUOTE, _LESS, _GREATER):
            if classes[points[at]] in (SPACE, UNSPACED, PICTURE, FLAG):
                break
            at += 1
        while at > body and points[at - 1] in _NOT_URL_ENDS:
            at -= 1
        if at > body:
            return at
    return start


@kernel
def _domain_end(points: UInts32, at: int, stop: int, classes: Bytes) -> int:
    """Where the dotted name that starts at `at` ends; 0 if there is none."""
    end, dotted = 0, False
    for position in range(at, min(stop, at + 4 * _LONGEST_EMAIL_PART)):
        if _is_alphanumeric(classes[points[position]]):
            end = position + 1 if dotted else 0
        elif position > at and points[position] in (_POINT, _HYPHEN):
            if points[position - 1] == _POINT:
                break
            dotted = dotted or points[position] == _POINT
        else:
            break
    return end


@kernel
def _symbol_end(points: UInts32, start: int, stop: int, classes: Bytes) -> int:
    """Where the emoji, unspaced character or run of punctuation at `start` ends."""
    kind, at = classes[points[start]], start + 1
    if kind == FLAG and at < stop and classes[points[at]] == FLAG:
        return at + 1
    while at < stop:
        following = classes[points[at]]
        if kind == PICTURE and following == JOINER and at + 1 < stop:
            at += 2 if classes[points[at + 1]] == PICTURE else 1
        elif following == MARK:
            at += 1
        elif kind in (PICTURE, UNSPACED) or points[at] != points[start]:
            break
        else:
            at += 1
    return at


@kernel
def _scan(points: UInts32, lengths: Ints, classes: Bytes) -> tuple[Ints, Ints, Bytes, Ints]:
    starts = np.empty(len(points), np.int64)
    ends = np.empty(len(points), np.int64)
    kinds = np.empty(len(points), np.uint8)
    bounds = np.zeros(len(lengths) + 1, np.int64)
    count = at = 0
    for text in range(len(lengths)):
        stop = at + lengths[text]
        while at < stop:
            start, point = at, points[np.uint64(at)]
            character = classes[point]
            if character == SPACE or character == JOINER:
                at += 1
                continue
            # Most tokens are letters up to a space, and needn't pay for a call.
            end, following = at, character
            while following == LETTER:
                end += 1
                following = classes[points[np.uint64(end)]] if end < stop else np.uint8(SPACE)
            if following == SPACE:
                at, kind = end, WORD
            elif _is_alphanumeric(character):
                kind = URL
                if (point | 32) == 104 or (point | 32) == 119:  # h, w
                    at = _url_end(points, start, stop, classes)
                if at == start:
                    at, has_letter = _word_end(points, start, stop, classes)
                    kind = WORD if has_letter else NUMBER
            else:
                at = _symbol_end(points, start, stop, classes)
                kind = PUNCTUATION
                if character == UNSPACED:
                    kind = WORD
                elif character in (PICTURE, FLAG):
                    kind = EMOJI
                elif point in (_AT, _HASH) and at == start + 1 and at < stop:
                    joined = count > bounds[text] and ends[count - 1] == start
                    domain = 0
                    if point == _AT and joined and kinds[count - 1] <= NUMBER:
                        domain = _domain_end(points, at, stop, classes)
                    if domain:
                        # The tokens just before the @ are the start of the address.
                        sign, at, kind = start, domain, EMAIL
                        while count > bounds[text] and ends[count - 1] == start:
                            first = points[starts[count - 1]]
                            fits = _is_alphanumeric(classes[first]) and kinds[count - 1] <= NUMBER
                            if sign - start > _LONGEST_EMAIL_PART or not (
                                fits or first in (_POINT, _HYPHEN, _PLUS)
                            ):
                                break
                            count -= 1
                            start = starts[count]
                    elif _is_alphanumeric(classes[points[at]]):
                        at = _word_end(points, at, stop, classes)[0]
                        kind = MENTION if point == _AT else HASHTAG
            starts[count], ends[count], kinds[count] = start, at, kind
            count += 1
        bounds[text + 1] = count
    return starts[:count].copy(), ends[:count].copy(), kinds[:count].copy(), bounds
