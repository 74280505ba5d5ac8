"""Cross-validation folds. They derive from the seed and the rows' content, never their order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Integers, Ints, Keys
from lect.core.errors import LectError, counted
from lect.core.hashing import content_keys, distinct_keys, mix, text_keys
from lect.core.messages import note
from lect.io.columns.cells import as_series, categories
from lect.io.roles import check_ids


def group_keys(groups: Any) -> Keys:
    """A key for each row's group, whatever its letter case; 0 for a blank."""
    coded = categories(check_ids(as_series(groups)), "group")
    if not coded.names:
        raise LectError("Every row's group is blank. Check the column of groups.")
    if blank := int((coded.codes < 0).sum()):
        note(f"With no group, {counted(blank, 'row')} can't be held out with related rows.")
    return np.append(text_keys(name.casefold() for name in coded.names), np.uint64(0))[coded.codes]


def resampling_keys(groups: Any) -> Keys:
    """`group_keys`, in which each blank is a group of its own."""
    keys = group_keys(groups)
    return np.where(keys, keys, distinct_keys(keys))


def class_precedence(labels: Integers, keys: Keys, classes: int) -> Ints:
    """A rank for each class: higher if more frequent, then by its rows' content, not its name."""
    content = content_keys(labels, keys, classes)
    return np.argsort(np.lexsort((content, np.bincount(labels, minlength=classes))))


def assign_folds(group_keys: Keys, folds: int, seed: int, strata: Integers | None = None) -> Ints:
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


def time_folds(times: NDArray[np.floating], folds: int) -> Ints:
    """Consecutive periods of about equal size, numbered from 0. Equal times stay together."""
    earlier = np.searchsorted(np.sort(times), times)
    periods = np.unique(earlier * folds // len(times), return_inverse=True)[1]
    if periods.max() == 0:
        raise LectError("Nearly all rows have one time, so none are later. Leave out <<time>>.")
    return periods
