"""A model's words: their numbers and their usual spelling."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bools, Bytes, Ints, Ints32, Keys, UInts32
from lect.io.storage.modelfile import ModelFile
from lect.nextword.spelling.case import shapes_of
from lect.nextword.spelling.speller import Speller
from lect.runtime.kernels import kernel
from lect.text.characters import CLASSES, DIGIT
from lect.text.keys import KeyIndex
from lect.text.tokens import EMAIL, HASHTAG, NUMBER, URL, Tokens, normalize, scan, word_keys

UNKNOWN, BREAK = 0, 1
"""Any word outside the vocabulary, and the boundary that both ends a line and starts the next."""
RESERVED = ("<unk>", "<s>")
LONGEST_WORD = 40
_LONGEST_NUMBER = 4
_GROUP_MARKS = np.array([*map(ord, "-‐‑‒–−/()（）－")])
_MOST_GROUP_MARKS = 2
_LEAST_TURKIC_SHARE = 0.05
NUMBER_REACH = _LONGEST_NUMBER * (1 + _MOST_GROUP_MARKS)
"""How many tokens back a digit group can make others part of a long number."""


def fold(text: str) -> str:
    """Text without case, as the tokenizer's keys see it."""
    return text.replace("İ", "I").lower().replace("ς", "σ")


def is_private(tokens: Tokens) -> Bools:
    """Which tokens are addresses, long numbers or too long to be words. None is ever kept."""
    lengths, kinds = tokens.ends - tokens.starts, tokens.kinds
    private: Bools = (lengths > LONGEST_WORD) | (kinds == URL) | (kinds == EMAIL)
    private |= _have_many_digits(tokens.points, tokens.starts, tokens.ends, CLASSES)
    # Addresses count as groups, because a stored profile can't tell their gaps from a number's.
    groups = np.flatnonzero(private | (kinds == NUMBER))
    if len(groups):
        run = _runs(tokens, groups)
        private[groups] |= np.bincount(run, lengths[groups])[run] > _LONGEST_NUMBER
    return private


@kernel
def _have_many_digits(points: UInts32, starts: Ints, ends: Ints, classes: Bytes) -> Bools:
    """Which tokens hold a long number beside letters, as tel5551234 and NW123456 do."""
    found = np.zeros(len(starts), np.bool_)
    for token in range(len(starts)):
        digits = 0
        for at in range(starts[token], ends[token] if ends[token] - starts[token] > 5 else 0):
            digits += classes[points[at]] == DIGIT
        found[token] = digits > _LONGEST_NUMBER + 1
    return found


def _runs(tokens: Tokens, groups: Ints) -> Ints:
    """A number for each digit group, shared by those that read as one, like (020) 7946-0958."""
    between = np.diff(groups) - 1
    same_line = np.diff(np.searchsorted(tokens.bounds, groups, "right")) == 0
    joined = same_line & (between <= _MOST_GROUP_MARKS)
    for step in range(1, _MOST_GROUP_MARKS + 1):
        marked = np.flatnonzero(joined & (between >= step))
        marks = tokens.points[tokens.starts[groups[marked] + step]]
        joined[marked] = (marks[:, None] == _GROUP_MARKS).any(axis=1)
    return np.concatenate([[0], np.cumsum(~joined)])


def are_words(strings: Sequence[str]) -> Bools:
    """Which strings could be suggested: one word, short number or hashtag each."""
    tokens = scan(strings)
    single: Bools = np.diff(tokens.bounds) == 1
    single[single] = (~is_private(tokens) & (tokens.kinds <= HASHTAG))[tokens.bounds[:-1][single]]
    return single


def opens_sentence(tokens: Tokens) -> Bools:
    """Which tokens may owe their capital to their place: those with no word just before."""
    opens = np.ones(len(tokens.kinds) + 1, np.bool_)
    opens[1:] = (tokens.kinds > NUMBER) & (tokens.points[tokens.starts] != ord(","))
    opens[tokens.bounds] = True
    return opens[:-1]


def as_mid_sentence(form: str, turkic: bool = False) -> str:
    """The best guess at the spelling of a word that has only been seen opening a sentence."""
    # Turkish I is the capital of ı, but a word's key reads it as i.
    own_capital = form[0] == "I" if turkic else form.partition("'")[0] == "I"
    return form if own_capital or any(map(str.isupper, form[1:])) else fold(form[0]) + form[1:]


def is_turkic(words: Sequence[str]) -> bool:
    """Whether the words are of a language whose capital of i is İ."""
    text = "".join(words)
    own = sum(map(text.count, "ıİğ" if "ă" in text else "ıİğş"))
    return own > _LEAST_TURKIC_SHARE * len(words)


class WordList:
    """Words are numbered in alphabetical order, so those with one prefix are a span of numbers."""

    def __init__(self, utf8: Bytes, keys: Keys, is_word: Bools) -> None:
        self._utf8, self.keys, self.is_word = utf8, keys, is_word

    @classmethod
    def of(cls, spellings: Sequence[str]) -> tuple[Self, Ints32]:
        """A vocabulary of words that differ by more than case, and each one's number."""
        folded = list(map(fold, spellings))
        order = sorted(range(len(folded)), key=folded.__getitem__)
        ids = np.empty(len(order), np.int32)
        ids[order] = np.arange(len(order)) + len(RESERVED)
        words = [*RESERVED, *(spellings[position] for position in order)]
        utf8 = np.frombuffer("\n".join(words).encode(errors="replace"), np.uint8)
        return cls(utf8, word_keys(words), are_words(words)), ids

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def words(self) -> list[str]:
        """Each word in its usual spelling."""
        return self._utf8.tobytes().decode(errors="replace").split("\n")

    @cached_property
    def folded(self) -> list[str]:
        return fold(self._utf8.tobytes().decode(errors="replace")).split("\n")

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    def find(self, keys: Keys) -> Ints32:
        """The number of each token's word, or -1."""
        return self._index.find(keys)

    def number(self, word: str) -> int:
        """A word's number, whatever its case, or -1."""
        folded = fold(normalize(word))
        at = bisect_left(self.folded, folded, len(RESERVED))
        return at if at < len(self) and self.folded[at] == folded else -1

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.folded, len(RESERVED))

    @cached_property
    def shapes(self) -> Bytes:
        """The case of each word's usual spelling."""
        return shapes_of(self.words)

    @cached_property
    def turkic(self) -> bool:
        return is_turkic(self.words)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"words.utf8": self._utf8, "words.keys": self.keys, "words.is_word": self.is_word}

    @classmethod
    def restore(cls, stored: ModelFile) -> Self:
        utf8 = stored.array("words.utf8", np.uint8)
        ends = np.flatnonzero(utf8 == ord("\n"))
        lengths = np.diff(ends, prepend=-1, append=len(utf8))
        stored.require(len(lengths) > len(RESERVED) and lengths.min() > 1, "a word is empty")
        shape = (len(lengths),)
        keys = stored.array("words.keys", np.uint64, shape)
        return cls(utf8, keys, stored.array("words.is_word", np.bool_, shape))
