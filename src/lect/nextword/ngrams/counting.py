"""Counting n-grams a partition at a time, and pruning them to fit as they come."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from lect.core.arrays import Integers, Ints, Ints32, UInts32
from lect.nextword.ngrams.index import MAX_ORDER, entry_bytes, number_pairs
from lect.nextword.ngrams.partitions import NONE
from lect.runtime.parallel import map_shards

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
        keep = np.flatnonzero(self.raw >= least_count(level, self.words.shape[1]))
        return Grams._make(column[keep] for column in self)


@dataclass(frozen=True)
class NgramCounts:
    raw: Ints
    adjusted: Ints
    """By word."""
    grams: list[Grams]
    """From order 2 up."""
    spectra: Ints
    """By order from 2, the `spectrum` of adjusted counts before pruning."""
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


def _count(continuations: bool, item: tuple[int, Ints32, int]) -> _Counted:
    group, rows, level = item
    columns = np.ascontiguousarray(rows.T)
    order = len(columns)
    numbered = [number_pairs(columns[0], columns[1])]
    for column in columns[2:]:
        numbered.append(number_pairs(numbered[-1][0], column))
    # Rows that the line's start cuts short get numbers too, and a count of 0.
    whole = [c[first] != NONE for c, (_, first) in zip(columns[1:], numbered, strict=True)]
    grams, spectra, context = [], np.zeros((order - 1, 6), np.int64), columns[1]
    for at, (numbers, first) in enumerate(numbered):
        adjusted = raw = np.bincount(numbers) * whole[at]
        if continuations and at + 2 < order:
            longer = numbered[at + 1][1][whole[at + 1]]
            continued = np.bincount(numbers[longer], minlength=len(first))
            adjusted = np.where(continued > 0, continued, raw)
        if at:
            context = number_pairs(context, columns[at + 1])[0]
            spectra[at] = spectrum(adjusted)
        kept = np.flatnonzero(raw >= (least_count(level, at + 2) if at else 1))
        totals = np.bincount(context[first], adjusted)[context[first[kept]]]
        counts = (column.astype(np.uint32) for column in (raw[kept], adjusted[kept], totals))
        grams.append(Grams(rows[first[kept], at + 1 :: -1], *counts))
    return _Counted(group, grams, spectra)


def _merge_bigrams(one: Grams, other: Grams) -> Grams:
    """Add up the bigrams of two files of one word."""
    both = _joined([one, other])
    numbers, first = number_pairs(both.words[:, 0], both.words[:, 1])
    raw, adjusted = (np.bincount(numbers, c).astype(np.uint32) for c in (both.raw, both.adjusted))
    return Grams(both.words[first], raw, adjusted, np.full(len(first), adjusted.sum(), np.uint32))


class _Kept:
    """The n-grams so far. The level rises whenever they outgrow their room."""

    def __init__(self, order: int, level: int, room: float) -> None:
        self.order, self.level, self._room = order, level, room
        self.parts: dict[int, list[Grams]] = {length: [] for length in range(2, order + 1)}
        self._bytes = np.zeros(_LEVELS)

    def add(self, grams: Grams) -> None:
        grams, length = grams.from_level(self.level), grams.words.shape[1]
        self.parts[length].append(grams)
        levels = np.minimum(level_of(grams.raw, length), _LEVELS - 1)
        self._bytes += np.bincount(levels, entry_bytes(grams.raw, length < self.order), _LEVELS)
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
    raw, preceded = np.zeros((2, words), np.int64)
    spectra = np.zeros((order - 1, 6), np.int64)
    items = ((group, rows, kept.level) for group, rows in partitions)
    for _, files in groupby(map_shards(_count, continuations, items), lambda file: file.group):
        bigrams = None
        for file in files:
            bigrams = file.grams[0] if bigrams is None else _merge_bigrams(bigrams, file.grams[0])
            spectra += file.spectra
            for grams in file.grams[1:]:
                kept.add(grams)
        assert bigrams is not None
        spectra[0] += spectrum(bigrams.adjusted)
        np.add.at(raw, bigrams.words[:, 1], bigrams.raw.astype(np.int64))
        np.add.at(preceded, bigrams.words[:, 1], 1)
        kept.add(bigrams)
    joined = [_joined(kept.parts.pop(length)) for length in range(2, order + 1)]
    return NgramCounts(raw, preceded if continuations else raw, joined, spectra, kept.level)
