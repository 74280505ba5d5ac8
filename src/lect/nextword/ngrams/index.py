"""The n-gram index: a trie in flat arrays, in the backoff form that ARPA files also have.

Entries stand by order, then by context, then by word, so a context's continuations are one run,
and those with a given prefix are one part of it. The first entries are the words themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bytes, Integers, Ints, Ints16, Ints32, Keys
from lect.io.storage.modelfile import ModelFile
from lect.text.keys import KeyIndex

MIN_ORDER, MAX_ORDER = 2, 6
STEPS = 2048
"""Steps to a factor of ten in a stored logarithm."""
BLOCK = 32
"""Entries that share a peak, by which a search skips them together."""
_LARGE_COUNT = 255


def encode(log10: NDArray[np.floating]) -> Ints16:
    return np.clip(np.rint(log10 * STEPS), -32768, 32767).astype(np.int16)


def entry_bytes(counts: Integers, is_context: bool) -> Ints:
    """What n-grams with these counts take in a model file."""
    return 7 + 6 * is_context + 12 * (counts >= _LARGE_COUNT)


def _pair_keys(first: Integers, second: Integers) -> Keys:
    """A distinct, well-mixed key for each distinct pair."""
    keys = first.astype(np.uint64)
    keys <<= np.uint64(32)
    keys |= second.astype(np.uint32)
    keys *= np.uint64(0x9E3779B97F4A7C15)
    return keys


def number_pairs(first: Ints32, second: Ints32) -> tuple[Ints32, Ints]:
    """Each pair's number, and where each number first stands."""
    return KeyIndex().add(_pair_keys(first, second))


class Trie:
    """Puts n-grams in their places, one order after another."""

    def __init__(self, size: int) -> None:
        self.words = [np.arange(size, dtype=np.int32)]
        self.parents = [np.zeros(size, np.int32)]
        self._indexes: list[KeyIndex] = []

    def child(self, order: int, parents: Ints32, words: Ints32) -> Ints32:
        """The places, among n-grams of this order, of these contexts and words; -1 if absent."""
        if order == 1:
            return words
        if len(self._indexes) < order - 1:
            keys = _pair_keys(self.parents[order - 1], self.words[order - 1])
            self._indexes.append(KeyIndex(keys))
        return self._indexes[order - 2].find(_pair_keys(parents, words))

    def contexts(self, grams: Ints32) -> Ints32:
        """Where each n-gram's context stands in the order below; -1 if it is absent."""
        parents = grams[:, 0]
        for column in range(1, grams.shape[1] - 1):
            parents = self.child(column + 1, parents, grams[:, column])
        return parents

    def add(self, parents: Ints32, words: Ints32) -> NDArray[np.intp]:
        """Add the next order. Gives the rows that it keeps, in order: the first of any repeats."""
        keys = parents.astype(np.int64) << 32 | words
        rows = np.argsort(keys)
        if (keys[rows[1:]] == keys[rows[:-1]]).any():
            rows = np.unique(keys, return_index=True)[1]
        self.extend(parents[rows], words[rows])
        return rows

    def extend(self, parents: Ints32, words: Ints32) -> None:
        """Add the next order, which is sorted by parent and word already."""
        self.parents.append(parents)
        self.words.append(words)

    def pack(
        self, values: list[Ints16], backoffs: list[Ints16], counts: Sequence[Integers]
    ) -> "NgramIndex":
        """The index, given each order's values in the trie's own arrangement."""
        sizes = [len(words) for words in self.words]
        fanouts = [
            np.bincount(p, minlength=n) for p, n in zip(self.parents[1:], sizes, strict=False)
        ]
        exact = np.concatenate(counts)
        large = np.flatnonzero(exact >= _LARGE_COUNT)
        return NgramIndex(
            bounds=np.cumsum([0, *sizes], dtype=np.int64),
            words=np.concatenate(self.words),
            values=np.concatenate(values),
            backoffs=np.concatenate(backoffs[: len(sizes) - 1]),
            children=np.cumsum(np.concatenate([sizes[:1], *fanouts]), dtype=np.int32),
            small_counts=np.minimum(exact, _LARGE_COUNT).astype(np.uint8),
            large_entries=large.astype(np.int32),
            large_counts=exact[large].astype(np.int64),
        )


@dataclass(frozen=True)
class NgramIndex:
    bounds: Ints
    """Entries of order k stand from bounds[k - 1] up to bounds[k]."""
    words: Ints32
    values: Ints16
    """The logarithm of the word's score after its context."""
    backoffs: Ints16
    """For an entry as a context, the logarithm of the weight of the next shorter one."""
    children: Ints32
    """An entry's continuations stand from children[entry] up to children[entry + 1]."""
    small_counts: Bytes
    large_entries: Ints32
    large_counts: Ints

    @property
    def order(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def peaks(self) -> Ints16:
        return np.maximum.reduceat(self.values, np.arange(0, len(self.values), BLOCK))

    def counts(self, entries: Integers) -> Ints:
        """How often the corpus has these n-grams; 0 in an imported model, which doesn't say."""
        counts: Ints = self.small_counts[entries].astype(np.int64)
        large = counts == _LARGE_COUNT
        counts[large] = self.large_counts[np.searchsorted(self.large_entries, entries[large])]
        return counts

    def grams(self, entries: Integers, order: int) -> Ints32:
        """The words of entries of one order, a row each."""
        columns = [self.words[entries]]
        for _ in range(order - 1):
            entries = np.searchsorted(self.children, entries.astype(np.int32), "right") - 1
            columns.append(self.words[entries])
        return np.stack(columns[::-1], axis=1)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {f"ngrams.{name}": getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def restore(cls, stored: ModelFile, size: int) -> Self:
        words = stored.array("ngrams.words", np.int32, below=size)
        bounds = stored.offsets("ngrams.bounds", len(words))
        stored.require(MIN_ORDER < len(bounds) <= MAX_ORDER + 1, "its order is out of range")
        stored.require(np.array_equal(words[: bounds[1]], np.arange(size)), "words are missing")
        children = stored.array("ngrams.children", np.int32, (bounds[-2] + 1,))
        linked = (children[1:] >= children[:-1]).all() and (
            children[bounds[:-1]] == bounds[1:]
        ).all()
        stored.require(linked, "its n-grams are out of order")
        small_counts = stored.array("ngrams.small_counts", np.uint8, words.shape)
        large_entries = stored.array("ngrams.large_entries", np.int32)
        listed = np.array_equal(large_entries, np.flatnonzero(small_counts == _LARGE_COUNT))
        stored.require(listed, "counts are missing")
        return cls(
            bounds,
            words,
            stored.array("ngrams.values", np.int16, words.shape),
            stored.array("ngrams.backoffs", np.int16, (bounds[-2],)),
            children,
            small_counts,
            large_entries,
            stored.array("ngrams.large_counts", np.int64, large_entries.shape),
        )
