"""Counting n-grams a partition at a time, and pruning them to fit as they come.

Every count has two columns: one for all lines, and one without the held-out lines.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from lect.core.arrays import Integers, Ints, Ints32, UInts32
from lect.nextword.ngrams.index import MAX_ORDER, entry_bytes, number_pairs
from lect.nextword.ngrams.partitions import NONE
from lect.runtime.kernels import kernel
from lect.runtime.parallel import map_shards

ALL, TRAINING = 0, 1
_LEVELS = 1 << 16
_RANKS = MAX_ORDER + 1


class Grams(NamedTuple):
    """N-grams of one order."""

    words: Ints32
    raw: UInts32
    adjusted: UInts32
    """Kneser-Ney's count: how many distinct words come before it, where any can."""
    totals: UInts32
    """The sum of adjusted counts after the same context, those of pruned n-grams included."""

    def from_level(self, level: int) -> "Grams":
        keep = np.flatnonzero(self.raw[:, ALL] >= least_count(level, self.words.shape[1]))
        return self if len(keep) == len(self.raw) else Grams._make(c.take(keep, 0) for c in self)


@dataclass(frozen=True)
class NgramCounts:
    raw: Ints
    adjusted: Ints
    """By column and word."""
    grams: list[Grams]
    """From order 2 up."""
    spectra: Ints
    """By order from 2 and column, the `spectrum` of adjusted counts before pruning."""
    level: int


def level_of(count: Integers | int, order: int) -> Ints:
    """Pruning keeps n-grams from some level up: commoner first, then shorter.

    No part of an n-gram has a lower level than the whole, so what is kept has no gaps.
    """
    return np.asarray(count, np.int64) * _RANKS + MAX_ORDER - order


def least_count(level: int, order: int) -> int:
    """The count that an n-gram of this order needs to reach a level."""
    return max(1, -((MAX_ORDER - order - level) // _RANKS))


def spectrum(counts: Integers) -> Ints:
    """How many counts are 0, 1, 2, 3, 4, and more."""
    return np.bincount(np.minimum(counts, 5), minlength=6)


def _joined(parts: Sequence[Grams]) -> Grams:
    return Grams._make(map(np.concatenate, zip(*parts, strict=True)))


class _Counted(NamedTuple):
    group: int
    grams: list[Grams]
    """The bigrams are unpruned, and may go on in the group's other files."""
    spectra: Ints


@kernel
def _sort_by_context(rows: Ints32, words: int) -> Ints32:
    """The rows as columns, sorted by the word before the token, then by the one before that."""
    places, moved = np.arange(len(rows), dtype=np.uint32), np.empty(len(rows), np.uint32)
    keys, starts = np.empty(len(rows), np.uint32), np.empty(words + 1, np.uint32)
    for column in range(rows.shape[1] - 1, 0, -1):
        starts[:] = 0
        for at in range(len(rows)):
            keys[at] = rows[places[at], column] - NONE
            starts[keys[at]] += 1
        start = 0
        for key in range(len(starts)):
            starts[key], start = start, start + starts[key]
        for at in range(len(rows)):
            moved[starts[keys[at]]] = places[at]
            starts[keys[at]] += 1
        places, moved = moved, places
    columns = np.empty((rows.shape[1], len(rows)), np.int32)
    for at in range(len(rows)):
        for column in range(rows.shape[1]):
            columns[column, at] = rows[places[at], column]
    return columns


@kernel
def _tally(
    tokens: Ints32, bounds: Ints, extensions: Ints32, words: int, least: int, spectra: Ints
) -> tuple[Ints, UInts32]:
    """Count the tokens of each context, and add the adjusted counts to `spectra`.

    `bounds` has each context's start and stop, and `extensions` numbers the longer contexts. For
    each n-gram seen `least` times, gives its first row and its raw, adjusted and total counts.
    """
    firsts, counts = np.empty(len(tokens), np.int64), np.empty((len(tokens), 3, 2), np.uint32)
    slots, latest = np.zeros(words, np.uint32), np.empty((len(tokens), 2), np.int32)
    seen, kept, stamp = np.empty(len(tokens), np.uint32), 0, 1
    for context in range(len(bounds)):
        size = total = trained = 0
        for row in range(np.uint64(bounds[context, 0]), np.uint64(bounds[context, 1])):
            token, extension = tokens[row], extensions[row]
            word, is_training = np.uint32(max(token, ~token)), token >= 0
            slot = slots[word] - stamp
            if slot < 0:
                slot, size = size, size + 1
                slots[word], seen[slot] = stamp + slot, row
                for column in range(2):
                    counts[kept + slot, 0, column] = counts[kept + slot, 1, column] = 0
                    latest[slot, column] = -1
            own, entry = np.uint64(slot), np.uint64(kept + slot)
            is_new = latest[own, ALL] != extension
            counts[entry, 0, ALL] += 1
            counts[entry, 1, ALL] += is_new
            latest[own, ALL], total = extension, total + is_new
            if is_training:
                is_new = latest[own, TRAINING] != extension
                counts[entry, 0, TRAINING] += 1
                counts[entry, 1, TRAINING] += is_new
                latest[own, TRAINING], trained = extension, trained + is_new
        start, stamp = kept, stamp + size
        for slot in range(size):
            entry, target = np.uint64(start + slot), np.uint64(kept)
            kept += counts[entry, 0, ALL] >= least
            for column in range(2):
                adjusted = counts[entry, 1, column]
                spectra[column, min(adjusted, 5)] += 1
                counts[target, 0, column] = counts[entry, 0, column]
                counts[target, 1, column] = adjusted
            counts[target, 2, ALL], counts[target, 2, TRAINING] = total, trained
            firsts[target] = seen[slot]
    return firsts[:kept], counts[:kept]


def _count(settings: tuple[int, bool], item: tuple[int, Ints32, int]) -> _Counted:
    (words, continuations), (group, rows, level) = settings, item
    columns = _sort_by_context(rows, words)
    order, tokens = len(columns), columns[0]
    changes = np.ones((order - 1, len(rows) + 1), np.bool_)
    changes[:, 1:-1] = columns[1:, 1:] != columns[1:, :-1]
    for at in range(1, order - 1):
        changes[at] |= changes[at - 1]
    grams, spectra = [], np.zeros((order - 1, 2, 6), np.int64)
    for at in range(order - 1):
        edges = np.flatnonzero(changes[at])
        bounds = np.column_stack([edges[:-1], edges[1:]])
        bounds = bounds.compress(columns[at + 1].take(edges[:-1]) != NONE, 0)
        if continuations and at + 2 < order:
            # Nothing stands before a line's start, so there each token counts.
            is_new = changes[at + 1, :-1] | (columns[at + 2] == NONE)
            extensions = is_new.cumsum(dtype=np.int32)
        else:
            extensions = np.arange(len(rows), dtype=np.int32)
        least = least_count(level, at + 2) if at else 1
        firsts, counts = _tally(tokens, bounds, extensions, words, least, spectra[at])
        found = columns[at + 1 :: -1].take(firsts, 1)
        found[-1] = np.maximum(found[-1], ~found[-1])
        grams.append(Grams(found.T.copy(), *counts.swapaxes(0, 1).copy()))
    spectra[0] = 0
    return _Counted(group, grams, spectra)


def _merge_bigrams(one: Grams, other: Grams) -> Grams:
    """Add up the bigrams of two files of one word."""
    both = _joined([one, other])
    numbers, first = number_pairs(both.words[:, 0], both.words[:, 1])
    raw, adjusted = (
        np.column_stack([np.bincount(numbers, column) for column in counts.T]).astype(np.uint32)
        for counts in (both.raw, both.adjusted)
    )
    totals = np.tile(adjusted.sum(axis=0, dtype=np.uint32), (len(first), 1))
    return Grams(both.words[first], raw, adjusted, totals)


class _Kept:
    """The n-grams so far. The level rises whenever they outgrow their room."""

    def __init__(self, order: int, level: int, room: float) -> None:
        self.order, self.level, self._room = order, level, room
        self.parts: dict[int, list[Grams]] = {length: [] for length in range(2, order + 1)}
        self._bytes = np.zeros(_LEVELS)

    def add(self, grams: Grams) -> None:
        grams, length = grams.from_level(self.level), grams.words.shape[1]
        self.parts[length].append(grams)
        raw = grams.raw[:, ALL]
        levels = np.minimum(level_of(raw, length), _LEVELS - 1)
        self._bytes += np.bincount(levels, entry_bytes(raw, length < self.order), _LEVELS)
        if self._bytes[self.level :].sum() > self._room:
            self.level = int(np.count_nonzero(np.cumsum(self._bytes[::-1]) > self._room))
            for parts in self.parts.values():
                for at, part in enumerate(parts):
                    parts[at] = part.from_level(self.level)


def count_ngrams(
    partitions: Iterable[tuple[int, Ints32]],
    words: int,
    order: int,
    continuations: bool,
    level: int,
    room: float,
) -> NgramCounts:
    """Count, keeping n-grams from `level` up, or from as far above it as fits in `room` bytes."""
    kept = _Kept(order, level, room)
    raw, preceded = np.zeros((2, 2, words), np.int64)
    spectra = np.zeros((order - 1, 2, 6), np.int64)
    items = ((group, rows, kept.level) for group, rows in partitions)
    counted = map_shards(_count, (words, continuations), items)
    for _, files in groupby(counted, lambda file: file.group):
        bigrams = None
        for file in files:
            bigrams = file.grams[0] if bigrams is None else _merge_bigrams(bigrams, file.grams[0])
            spectra += file.spectra
            for grams in file.grams[1:]:
                kept.add(grams)
        assert bigrams is not None
        for column in (ALL, TRAINING):
            spectra[0, column] += spectrum(bigrams.adjusted[:, column])
            seen = bigrams.raw[:, column].astype(np.int64)
            np.add.at(raw[column], bigrams.words[:, 1], seen)
            np.add.at(preceded[column], bigrams.words[:, 1], np.minimum(seen, 1))
        kept.add(bigrams)
    joined = [_joined(kept.parts.pop(length)) for length in range(2, order + 1)]
    return NgramCounts(raw, preceded if continuations else raw, joined, spectra, kept.level)
