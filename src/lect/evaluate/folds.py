"""Folds and subsamples. They derive from the seed and the rows' content, never their order."""

from collections.abc import Iterable

import numpy as np
import xxhash
from numpy.typing import NDArray

from lect.errors import LectError

Keys = NDArray[np.uint64]
Codes = NDArray[np.integer]


def mix(keys: NDArray[np.integer], seed: int = 0) -> Keys:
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


def shuffled(keys: Keys, seed: int) -> NDArray[np.int64]:
    """The rows in a random order. Its first n are a random sample."""
    return np.argsort(mix(distinct_keys(keys), seed))


def class_precedence(labels: Codes, keys: Keys, classes: int) -> NDArray[np.int64]:
    """A rank for each class: higher if more frequent, then by its rows' content, not its name."""
    content = np.zeros(classes, np.uint64)
    np.add.at(content, labels, mix(keys))
    return np.argsort(np.lexsort((content, np.bincount(labels, minlength=classes))))


def assign_folds(
    group_keys: Keys, folds: int, seed: int, strata: Codes | None = None
) -> NDArray[np.int64]:
    """A fold for each row. Rows with one key stay together, and each stratum is spread evenly.

    There are fewer folds if there are fewer groups, so that none is empty.
    """
    keys, group, sizes = np.unique(group_keys, return_inverse=True, return_counts=True)
    if folds < 2:
        raise LectError(f"Cross-validation needs at least 2 folds, not {folds}.")
    if len(keys) < 2:
        raise LectError("Cross-validation needs at least 2 distinct rows or groups. Add more.")
    folds = min(folds, len(keys))
    if strata is None:
        strata = np.zeros(len(group), np.int64)
    count = int(strata.max()) + 1
    strata = class_precedence(strata, group_keys, count)[strata]
    cells, rows = np.unique(group * count + strata, return_counts=True)
    bounds = np.searchsorted(cells // count, np.arange(len(keys) + 1))
    members, totals = cells % count, np.bincount(strata)
    order = np.lexsort((mix(keys, seed), -sizes))
    fold_of = np.empty(len(keys), np.int64)
    load = np.zeros((folds, count), np.int64)

    # Groups go, largest first, to the fold that most lacks their strata.
    several = int((sizes > 1).sum())
    fold_sizes = np.zeros(folds)
    for index in order[:several].tolist():
        part = slice(bounds[index], bounds[index + 1])
        crowding = load[:, members[part]] @ (rows[part] / totals[members[part]])
        fold_of[index] = fold = np.argmin(crowding + 1e-12 * fold_sizes)
        load[fold, members[part]] += rows[part]
        fold_sizes[fold] += sizes[index]

    # Single rows then level each stratum off.
    singles = order[several:]
    for stratum in np.unique(members[bounds[singles]]):
        dealt = singles[members[bounds[singles]] == stratum]
        emptiest = np.argsort(load.sum(axis=1), kind="stable")
        heights = load[emptiest, stratum] + np.arange(len(dealt))[:, None]
        fold_of[dealt] = emptiest[
            np.argsort(heights, axis=None, kind="stable")[: len(dealt)] % folds
        ]
        load[:, stratum] += np.bincount(fold_of[dealt], minlength=folds)
    return fold_of[group]


def time_folds(times: NDArray[np.floating], folds: int) -> NDArray[np.int64]:
    """Consecutive periods of about equal size, numbered from 0. Equal times stay together."""
    earlier = np.searchsorted(np.sort(times), times)
    periods = np.unique(earlier * folds // len(times), return_inverse=True)[1]
    if periods.max() == 0:
        raise LectError("Nearly all rows have one time, so none are later. Leave out --time.")
    return periods
