"""Hashes of rows, so that random choices follow their content and never their order."""

from collections.abc import Iterable

import numpy as np
import xxhash

from lect.core.arrays import Integers, Ints, Keys


def mix(keys: Integers, seed: int = 0) -> Keys:
    """A pseudo-random 64-bit number for each key (the SplitMix64 finalizer)."""
    mixed = keys.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def text_keys(texts: Iterable[str]) -> Keys:
    """A hash of each text that is the same on every machine and in every version."""
    hashes = (xxhash.xxh3_64_intdigest(text.encode("utf-8", "surrogatepass")) for text in texts)
    return np.fromiter(hashes, np.uint64)


def distinct_keys(keys: Keys) -> Keys:
    """Keys made unique by numbering the copies of each, so that equal rows can part ways."""
    order = np.argsort(keys, kind="stable")
    copy = np.empty(len(keys), np.int64)
    copy[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return mix(keys ^ mix(copy))


def shuffled(keys: Keys, seed: int) -> Ints:
    """The rows in a random order. Its first n are a random sample."""
    return np.argsort(mix(distinct_keys(keys), seed))


def content_keys(members: Integers, keys: Keys, count: int) -> Keys:
    """A key for each of `count` sets, from its rows' keys in any order."""
    content = np.zeros(count, np.uint64)
    np.add.at(content, members, mix(keys))
    return content
