"""Counting word and character n-grams, a shard of texts at a time.

A feature is known by a 64-bit hash of its units, whose top bit is set for characters. Columns
are in the order of these keys, so words come first and the texts' order plays no part.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lect.core.arrays import Bools, Bytes, Integers, Ints, Ints32, Keys, Singles, UInts32
from lect.core.errors import LectError, quoted
from lect.runtime.kernels import kernel
from lect.runtime.parallel import imap_threads, map_threads, spans
from lect.text.characters import FOLDED
from lect.text.keys import KeyIndex
from lect.text.tokens import extend_key
from lect.text.units import FeatureOptions, Units, make_units

CHARACTER_BIT = np.uint64(1 << 63)
MOST_TEXT_CHARS = 10_000_000
_SHARD_CHARS = 150_000  # a shard's table then stays in the processor's cache


@dataclass(frozen=True)
class Counts:
    """Sparse rows. Each has its word features, then from `splits` on its character features."""

    bounds: Ints
    splits: Ints
    columns: Ints32
    values: Singles
    width: int

    def __len__(self) -> int:
        return len(self.splits)

    def with_values(self, values: Singles) -> "Counts":
        return Counts(self.bounds, self.splits, self.columns, values, self.width)

    def take(self, rows: Integers) -> "Counts":
        return self._spans(self.bounds[rows], self.splits[rows], self.bounds[rows + 1])

    def words(self) -> "Counts":
        """The rows without their character features."""
        return self._spans(self.bounds[:-1], self.splits, self.splits)

    def _spans(self, starts: Ints, splits: Ints, ends: Ints) -> "Counts":
        bounds = np.concatenate([[0], np.cumsum(ends - starts)])
        columns, values = np.empty(bounds[-1], np.int32), np.empty(bounds[-1], np.float32)
        _copy_spans(self.columns, starts, bounds, columns)
        _copy_spans(self.values.view(np.int32), starts, bounds, values.view(np.int32))
        return Counts(bounds, splits - starts + bounds[:-1], columns, values, self.width)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix((self.values, self.columns, self.bounds), (len(self), self.width))


@dataclass(frozen=True)
class Vocabulary:
    keys: Keys
    """Ascending."""
    spellings: tuple[UInts32, Ints, Ints] | None = None
    """Code points, and each feature's span of them."""

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @property
    def word_features(self) -> int:
        return int(np.searchsorted(self.keys, CHARACTER_BIT))

    def names(self, columns: Integers | slice = slice(None)) -> list[str]:
        """Word n-grams as they are; character n-grams in square brackets."""
        assert self.spellings is not None
        points, starts, ends = self.spellings
        text = points.tobytes().decode("utf-32-le", "surrogatepass")
        places = zip(
            starts[columns].tolist(),
            ends[columns].tolist(),
            (self.keys[columns] >= CHARACTER_BIT).tolist(),
            strict=True,
        )
        return [f"[{text[a:b]}]" if chars else text[a:b] for a, b, chars in places]


@dataclass
class _ShardCounts:
    """One shard's counts of one kind of unit, with features numbered within the shard."""

    bounds: Ints
    features: Ints32
    counts: Singles
    keys: Keys
    texts_with: Ints32
    first_units: Ints32
    lengths: Bytes
    units: Units | None
    are_words: bool

    def shrink(self) -> None:
        """Keep only what `_assemble` needs. The arrays are the starts of roomier ones."""
        self.units, self.texts_with = None, self.texts_with.copy()
        self.keys, self.first_units = self.keys[:0].copy(), self.first_units[:0].copy()
        self.lengths = self.lengths[:0].copy()
        if self.are_words:  # a long text repeats most of its words
            self.features, self.counts = self.features.copy(), self.counts.copy()


def count_and_learn(
    texts: Sequence[str],
    options: FeatureOptions,
    min_texts: int = 1,
    most_features: int | None = None,
    name_chars: bool = True,
    surplus: tuple[Keys, Ints] | None = None,
) -> tuple[Counts, Vocabulary]:
    """Count the features that at least `min_texts` texts have; the commonest, if too many.

    `surplus` holds features' keys, and how many of the texts with each don't count toward that.
    """
    index, shards, numbers, texts_with = KeyIndex(), [], [], np.zeros(0, np.int32)
    spelled, lengths = [np.empty(0, np.uint32)], [np.zeros(1, np.int64)]
    for parts in imap_threads(lambda shard: _count_shard(shard, options), text_shards(texts)):
        shards.append(parts)
        for part in parts:
            numbered, new = index.add(part.keys)
            numbers.append(numbered)
            if len(index) > len(texts_with):
                texts_with = np.pad(texts_with, (0, len(index)))
            texts_with[numbered] += part.texts_with
            assert part.units is not None
            if part.are_words or name_chars:
                points, sizes = spell(part.units, part.first_units[new], part.lengths[new])
                spelled.append(points)
            else:
                sizes = np.zeros(len(new), np.int64)
            lengths.append(sizes)
            part.shrink()

    texts_with = texts_with[: len(index)]
    if surplus is not None:
        texts_with[index.find(surplus[0])] -= surplus[1]
    is_kept = texts_with >= min_texts
    if most_features is not None and np.count_nonzero(is_kept) > most_features:
        kept = np.flatnonzero(is_kept)
        is_kept[kept[np.lexsort((index.keys[kept], -texts_with[kept]))[most_features:]]] = False
    vocabulary, column_of = _vocabulary(index, is_kept, spelled, lengths)
    columns = iter(map_threads(column_of.take, numbers))
    mapped = [[(part, next(columns)) for part in parts] for parts in shards]
    del shards, numbers, columns  # so that each shard is freed once it is in the matrix
    return _assemble(mapped, len(vocabulary)), vocabulary


def _vocabulary(
    index: KeyIndex, is_kept: Bools, spelled: list[UInts32], lengths: list[Ints]
) -> tuple[Vocabulary, Ints32]:
    """The kept features in the order of their keys, and each feature's column or -1."""
    keys, sizes, points = (
        np.sort(index.keys[is_kept]),
        np.concatenate(lengths),
        np.concatenate(spelled),
    )
    if len(keys) < len(index):
        # Only the kept features' spellings stay: the others could give a text away.
        points = points[np.repeat(is_kept, sizes[1:])]
        sizes[1:] *= is_kept
    edges, column_of = np.cumsum(sizes), np.full(len(index), -1, np.int32)
    starts, ends = np.empty((2, len(keys)), np.int64)

    def place(span: tuple[int, int]) -> None:
        numbers = index.find(keys[slice(*span)])
        column_of[numbers] = np.arange(*span)
        starts[slice(*span)], ends[slice(*span)] = edges.take(numbers), edges[1:].take(numbers)

    map_threads(place, spans(len(keys), 1 << 16))
    return Vocabulary(keys, (points, starts, ends)), column_of


def count_known(texts: Sequence[str], options: FeatureOptions, vocabulary: Vocabulary) -> Counts:
    """Count the features of a vocabulary."""
    index = vocabulary.index

    def count(shard: Sequence[str]) -> list[tuple[_ShardCounts, Ints32]]:
        found = [(part, index.find(part.keys)) for part in _count_shard(shard, options)]
        for part, _ in found:
            part.shrink()
        return found

    return _assemble(map_threads(count, text_shards(texts)), len(vocabulary))


def occurrences(units: Units) -> tuple[Keys, Ints, Ints]:
    """Every n-gram of a single text: its key, its first unit and its length."""
    shortest, longest = units.sizes
    count = len(units.keys)
    keys = np.empty(count * (longest - shortest + 1), np.uint64)
    made = _ngram_keys(units.keys, shortest, longest, units.are_words, keys)
    first, length = np.divmod(np.arange(len(keys)), longest - shortest + 1)
    fits = first + length + shortest <= count
    return keys[:made], first[fits], length[fits] + shortest


def spell(units: Units, first: Integers, lengths: Bytes) -> tuple[UInts32, Ints]:
    """The code points of n-grams end to end, and how many each has."""
    if units.spelling is not None:
        points, sizes = _gather(*units.spelling, first.astype(np.int64), lengths)
        return FOLDED[points] if units.folded else points, sizes
    sizes = lengths.astype(np.int64)
    shift = first - (np.cumsum(sizes) - sizes)
    return units.keys[np.repeat(shift, sizes) + np.arange(sizes.sum())].astype(np.uint32), sizes


def text_shards(texts: Sequence[str], size: int = _SHARD_CHARS) -> Iterator[Sequence[str]]:
    """Consecutive runs of texts, each a convenient amount of work. There is at least one."""
    start, count = 0, size // 100 + 1
    while True:
        shard = texts[start : start + count]
        chars = sum(map(len, shard)) + len(shard)
        # The next try has as many texts as would fit, were they like these.
        count = max(1, len(shard) * size // max(chars, 1))
        if len(shard) < 2 or chars < 1.5 * size:
            yield shard
            start += len(shard)
            if start == len(texts):
                return


def check_lengths(texts: Sequence[str]) -> None:
    if len(longest := max(texts, key=len, default="")) > MOST_TEXT_CHARS:
        raise LectError(
            f"The text {quoted(longest)} has {len(longest):,} characters; the limit is "
            f"{MOST_TEXT_CHARS:,}. Cut it into chapters or passages."
        )


def _count_shard(texts: Sequence[str], options: FeatureOptions) -> list[_ShardCounts]:
    check_lengths(texts)
    return [
        _ShardCounts(
            *_count(units.keys, units.bounds, *units.sizes, units.are_words), units, units.are_words
        )
        for units in make_units(texts, options)[1]
    ]


def _assemble(shards: list[list[tuple[_ShardCounts, Ints32]]], width: int) -> Counts:
    """Join shards' parts into one matrix, given each part's map from features to columns."""
    sizes = [sum(int(part.texts_with[to >= 0].sum()) for part, to in parts) for parts in shards]
    entries = np.cumsum([0, *sizes])
    rows = np.cumsum([0, *(len(parts[0][0].bounds) - 1 for parts in shards)])
    bounds, splits = np.zeros(rows[-1] + 1, np.int64), np.empty(rows[-1], np.int64)
    columns, values = np.empty(entries[-1], np.int32), np.empty(entries[-1], np.float32)

    def fill(shard: int) -> None:
        by_kind = {p.are_words: (p.bounds, p.features, p.counts, to) for p, to in shards[shard]}
        start, stop = rows[shard], rows[shard + 1]
        absent = (np.zeros(stop - start + 1, np.int64), columns[:0], values[:0], columns[:0])
        words, chars = by_kind.get(True, absent), by_kind.get(False, absent)
        ends = bounds[start + 1 : stop + 1]
        _interleave(words, chars, entries[shard], splits[start:stop], ends, columns, values)
        shards[shard] = []

    map_threads(fill, range(len(shards)))
    return Counts(bounds, splits, columns, values, width)


@kernel
def _ngram_keys(units: Keys, shortest: int, longest: int, are_words: bool, keys: Keys) -> int:
    """Write a text's n-gram keys, by first unit and then by length."""
    flag = np.uint64(0) if are_words else CHARACTER_BIT
    made = 0
    for first in range(len(units)):
        key = np.uint64(0x13198A2E03707344)
        for length in range(1, min(longest, len(units) - first) + 1):
            key = extend_key(key, units[np.uint64(first + length - 1)])
            if length >= shortest:
                keys[np.uint64(made)] = (key >> np.uint64(1)) | flag
                made += 1
    return made


@kernel
def _count(
    units: Keys, texts: Ints, shortest: int, longest: int, are_words: bool
) -> tuple[Ints, Ints32, Singles, Keys, Ints32, Ints32, Bytes]:
    each = longest - shortest + 1
    most = len(units) * each
    size = 16
    while size < most:
        size *= 2
    # One slot more than there can be features, so that a search always ends.
    slots = np.full(2 * size if size == most else size, -1, np.int32)
    mask = np.uint64(len(slots) - 1)
    bounds = np.zeros(len(texts), np.int64)
    features, counts = np.empty(most, np.int32), np.empty(most, np.float32)
    known, texts_with = np.empty(most, np.uint64), np.empty(most, np.int32)
    first_units, lengths = np.empty(most, np.int32), np.empty(most, np.uint8)
    latest_entry, keys = np.empty(most, np.int32), np.empty(most, np.uint64)
    distinct = entries = 0
    for text in range(len(texts) - 1):
        start, stop, row_start = texts[text], texts[text + 1], entries
        made = _ngram_keys(units[start:stop], shortest, longest, are_words, keys)
        first, length = start, shortest
        for position in range(made):
            key = keys[position]
            slot = (key >> np.uint64(24)) & mask
            while slots[slot] >= 0 and known[np.uint32(slots[slot])] != key:
                slot = (slot + np.uint64(1)) & mask
            if slots[slot] < 0:
                slots[slot] = distinct
                new = np.uint32(distinct)
                known[new], texts_with[new], latest_entry[new] = key, 0, -1
                first_units[new], lengths[new] = first, length
                distinct += 1
            feature = np.uint32(slots[slot])
            if latest_entry[feature] >= row_start:
                counts[np.uint32(latest_entry[feature])] += 1
            else:
                latest_entry[feature] = entries
                texts_with[feature] += 1
                features[np.uint32(entries)], counts[np.uint32(entries)] = feature, 1
                entries += 1
            length += 1
            if length > longest or first + length > stop:
                first, length = first + 1, shortest
        bounds[text + 1] = entries
    return (
        bounds,
        features[:entries],
        counts[:entries],
        known[:distinct],
        texts_with[:distinct],
        first_units[:distinct],
        lengths[:distinct],
    )


@kernel
def _interleave(
    words: tuple[Ints, Ints32, Singles, Ints32],
    chars: tuple[Ints, Ints32, Singles, Ints32],
    at: int,
    splits: Ints,
    ends: Ints,
    columns: Ints32,
    values: Singles,
) -> None:
    for row in range(len(ends)):
        for kind in range(2):
            bounds, features, counts, column_of = chars if kind else words
            splits[row] = at
            for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
                column = column_of[np.uint32(features[entry])]
                if column >= 0:
                    columns[np.uint64(at)], values[np.uint64(at)] = column, counts[entry]
                    at += 1
        ends[row] = at


@kernel
def _copy_spans(source: Ints32, starts: Ints, bounds: Ints, target: Ints32) -> None:
    for span in range(len(starts)):
        given, wanted = source[starts[span] :], target[bounds[span] : bounds[span + 1]]
        for at in range(len(wanted)):
            wanted[at] = given[at]


@kernel
def _gather(
    points: UInts32, starts: Ints, ends: Ints, first: Ints, lengths: Bytes
) -> tuple[UInts32, Ints]:
    """Runs of spans, with a space between the spans of a run."""
    sizes = np.empty(len(first), np.int64)
    total = 0
    for run in range(len(first)):
        sizes[run] = lengths[run] - 1
        for span in range(first[run], first[run] + lengths[run]):
            sizes[run] += ends[span] - starts[span]
        total += sizes[run]
    gathered, at = np.empty(total, np.uint32), 0
    for run in range(len(first)):
        for span in range(first[run], first[run] + lengths[run]):
            if span > first[run]:
                gathered[at] = 32
                at += 1
            for position in range(starts[span], ends[span]):
                gathered[at] = points[position]
                at += 1
    return gathered, sizes
