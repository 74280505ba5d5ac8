"""Finding texts that are copies of each other, so that they can share a fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lect.core.arrays import Integers, Ints, Ints32, Keys, UInts32
from lect.runtime.kernels import kernel
from lect.runtime.parallel import map_threads
from lect.text.keys import KeyIndex
from lect.text.ngrams import count_and_learn, text_shards
from lect.text.tokens import EMOJI, HASHTAG, extend_key, scan, word_keys
from lect.text.units import FeatureOptions

_HASHES, _BAND = 32, 4
_LEAST_AGREEMENT = 0.75
_LEAST_WORDS = 6  # shorter texts are alike by chance
# Long runs of words find the text that another is cut from; short ones survive light edits.
_SHINGLES, _LEAST_SHARED_WORDS = (5, 3), 8
_LONG_TEXT_CHARS, _LONG_TEXT_SAMPLING = 1000, 4
_STOCK_WORDS, _STOCK_ROWS = 5, 3
_MOST_VERSIONS = 10


@dataclass(frozen=True)
class Duplicates:
    """Pairs of rows. Case, punctuation, mentions, URLs and a leading "RT" don't count."""

    same: Ints
    near: Ints
    """They share about three quarters of their word pairs, as MinHash estimates (Broder 1997)."""
    contained: Ints
    """Half or more of one is in the other, as when a text is cut, quoted or lightly edited."""
    words: Ints
    """Each text's number of words."""

    def sources(self) -> Ints:
        """For each row, the first of its copies, which together are one source for a feature.

        Many people give a short stock answer, and many versions of a text are a template.
        """
        rows = len(self.words)
        wording = linked_groups(rows, self.same)
        versions = linked_groups(rows, np.concatenate([self.same, self.near, self.contained]))
        few = np.bincount(versions[np.unique(wording)], minlength=rows) <= _MOST_VERSIONS
        is_stock = (self.words <= _STOCK_WORDS) & (np.bincount(wording)[wording] >= _STOCK_ROWS)
        return np.where(is_stock, np.arange(rows), np.where(few[versions], versions, wording))


def find_duplicates(texts: Sequence[str]) -> Duplicates:
    is_long = sum(map(len, texts)) > _LONG_TEXT_CHARS * len(texts)
    sampling = _LONG_TEXT_SAMPLING if is_long else 1
    sketches = map_threads(lambda shard: _sketch_shard(shard, sampling), text_shards(texts))
    wordings, words, signatures, *runs = map(np.concatenate, zip(*sketches, strict=True))
    same = equal_links(wordings, np.flatnonzero(words > 0))
    long = np.flatnonzero(words >= _LEAST_WORDS)
    bands = signatures.view(np.uint64).reshape(len(texts), -1, _BAND // 2)
    candidates = np.concatenate(
        [equal_links(band[:, 0] ^ band[:, 1], long) for band in bands.swapaxes(0, 1)]
    )
    agreement = (signatures[candidates[:, 0]] == signatures[candidates[:, 1]]).mean(axis=1)
    links = []
    for length, shingles, sizes in zip(_SHINGLES, runs[::2], runs[1::2], strict=True):
        least = _LEAST_SHARED_WORDS - length + 1
        hosts = _hosts(KeyIndex().add(shingles)[0], np.append(0, sizes.cumsum()), words, least)
        guests = np.flatnonzero(hosts != np.arange(len(texts)))
        links.append(np.column_stack([hosts[guests], guests]))
    contained = np.concatenate(links)
    return Duplicates(same, candidates[agreement >= _LEAST_AGREEMENT], contained, words)


def surplus_support(
    texts: Sequence[str], sources: Ints, options: FeatureOptions
) -> tuple[Keys, Ints] | None:
    """Features' keys, and how many more texts than sources have each."""
    copies = np.flatnonzero(np.bincount(sources)[sources] > 1)
    if not len(copies):
        return None
    counts, vocabulary = count_and_learn(
        [texts[at] for at in copies.tolist()], options, name_chars=False
    )
    cells = np.sort(
        np.repeat(sources[copies], np.diff(counts.bounds)) * counts.width + counts.columns
    )
    again = cells[1:][cells[1:] == cells[:-1]]
    return vocabulary.keys, np.bincount(again % max(counts.width, 1), minlength=counts.width)


def equal_links(keys: Integers, rows: Ints) -> Ints:
    """Pairs that join each of these rows to the first one with its key."""
    ordered = rows[np.argsort(keys[rows])]
    if not len(ordered):
        return np.empty((0, 2), np.int64)
    opens = np.r_[True, keys[ordered[1:]] != keys[ordered[:-1]]]
    first = np.minimum.reduceat(ordered, np.flatnonzero(opens))[np.cumsum(opens) - 1]
    return np.column_stack([first, ordered]).compress(first != ordered, axis=0)


def linked_groups(rows: int, links: Ints) -> Ints:
    """For each row, the first row that a chain of links leads to."""
    root = np.arange(rows)
    while (apart := root[links[:, 0]] != root[links[:, 1]]).any():
        ends = root[links[apart]]
        np.minimum.at(root, ends.max(axis=1), ends.min(axis=1))
        while (root[root] != root).any():
            root = root[root]
    return root


def _sketch_shard(texts: Sequence[str], sampling: int) -> tuple[Any, ...]:
    tokens = scan(texts)
    keys = tokens.keys()
    counted = ((tokens.kinds <= HASHTAG) | (tokens.kinds == EMOJI)) & (keys != word_keys(["rt"]))
    words, bounds = keys[counted], tokens.select(counted).bounds
    runs = (part for length in _SHINGLES for part in _shingles(words, bounds, length, sampling))
    return *_sketch(words, bounds), *runs


@kernel
def _shingles(words: Keys, bounds: Ints, length: int, sampling: int) -> tuple[Keys, Ints]:
    """The keys of one in `sampling` of all runs of a few words, and how many each text has."""
    keys, sizes, count = np.empty(len(words), np.uint64), np.zeros(len(bounds) - 1, np.int64), 0
    for text in range(len(sizes)):
        for first in range(bounds[text], bounds[text + 1] - length + 1):
            key = np.uint64(1)
            for word in words[first : first + length]:
                key = extend_key(key, word)
            if not key & np.uint64(sampling - 1):
                keys[count] = key
                count, sizes[text] = count + 1, sizes[text] + 1
    return keys[:count], sizes


@kernel
def _hosts(shingles: Ints32, bounds: Ints, words: Ints, least: int) -> Ints:
    """For each text, the longest one that has half of its shingles; otherwise itself."""
    longest, hosts = np.full(len(shingles), -1, np.int32), np.arange(len(words))
    for text in range(len(words)):
        for shingle in shingles[bounds[text] : bounds[text + 1]]:
            if longest[shingle] < 0 or words[text] > words[longest[shingle]]:
                longest[shingle] = text
    shared = np.zeros(len(words), np.int32)
    for text in range(len(words)):
        own = shingles[bounds[text] : bounds[text + 1]]
        for shingle in own:
            host = longest[shingle]
            shared[host] += 1
            if host != text and shared[host] >= max(len(own) / 2, least):
                hosts[text] = host
        for shingle in own:
            shared[longest[shingle]] = 0
    return hosts


@kernel
def _sketch(words: Keys, bounds: Ints) -> tuple[Keys, Ints, UInts32]:
    texts = len(bounds) - 1
    wordings, sizes = np.empty(texts, np.uint64), np.empty(texts, np.int64)
    signatures = np.full((texts, _HASHES), 0xFFFFFFFF, np.uint32)
    multipliers = np.empty(_HASHES, np.uint32)
    for position in range(_HASHES):
        multipliers[position] = extend_key(np.uint64(position), np.uint64(977)) | np.uint64(1)
    for text in range(texts):
        wording = previous = np.uint64(1)
        signature = signatures[text]
        for word in words[bounds[text] : bounds[text + 1]]:
            wording = extend_key(wording, word)
            pair = np.uint32(extend_key(previous * np.uint64(3), word))
            for position in range(_HASHES):
                hashed = np.uint32(pair * multipliers[position])
                signature[position] = min(signature[position], hashed)
            previous = word
        wordings[text], sizes[text] = wording, bounds[text + 1] - bounds[text]
    return wordings, sizes, signatures
