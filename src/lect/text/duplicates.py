"""Finding texts that are copies of each other, so that they can share a fold."""

from collections.abc import Sequence

import numpy as np

from lect.core.arrays import Integers, Ints, Keys, UInts32
from lect.runtime.kernels import kernel
from lect.runtime.parallel import map_threads
from lect.text.ngrams import text_shards
from lect.text.tokens import EMOJI, HASHTAG, extend_key, scan, word_keys

_HASHES, _BAND = 32, 4
_LEAST_AGREEMENT = 0.75
_LEAST_WORDS = 6  # shorter texts are alike by chance


def duplicate_links(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """Pairs of rows that are the same text, and pairs that are nearly the same.

    Case, punctuation, mentions, URLs and a leading "RT" don't count. Near-duplicates share
    about three quarters of their word pairs, as MinHash estimates it (Broder 1997).
    """
    sketches = map_threads(_sketch_shard, text_shards(texts))
    wordings, words, signatures = (np.concatenate(parts) for parts in zip(*sketches, strict=True))
    same = equal_links(wordings, np.flatnonzero(words > 0))
    long = np.flatnonzero(words >= _LEAST_WORDS)
    bands = signatures.view(np.uint64).reshape(len(texts), -1, _BAND // 2)
    candidates = np.concatenate(
        [equal_links(band[:, 0] ^ band[:, 1], long) for band in bands.swapaxes(0, 1)]
    )
    agreement = (signatures[candidates[:, 0]] == signatures[candidates[:, 1]]).mean(axis=1)
    return same, candidates[agreement >= _LEAST_AGREEMENT]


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


def _sketch_shard(texts: Sequence[str]) -> tuple[Keys, Ints, UInts32]:
    tokens = scan(texts)
    keys = tokens.keys()
    counted = ((tokens.kinds <= HASHTAG) | (tokens.kinds == EMOJI)) & (keys != word_keys(["rt"]))
    return _sketch(keys[counted], tokens.select(counted).bounds)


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
