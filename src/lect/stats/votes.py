"""One label for each item from several votes, with ties that favour no label."""

import numpy as np

from lect.core.arrays import Floats, Integers, Ints, Keys
from lect.core.hashing import content_keys, mix


def leaders(items: Integers, scores: Floats) -> Ints:
    """The entries with their item's highest score, to within rounding."""
    best = np.full(items.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, items, scores)
    return np.flatnonzero(scores >= best[items] - 1e-9)


def deal_ties(items: Integers, label_keys: Keys, item_keys: Keys, seed: int) -> Ints:
    """One entry for each item. Items that tie between the same labels get them in turn, in a
    random order, so that each label has its fair part to within one item.

    Args:
        items: Each entry's item.
        label_keys: A key for each entry's label.
        item_keys: A key for each item.
    """
    order = np.lexsort((label_keys, items))
    present, firsts, sizes = np.unique(items[order], return_index=True, return_counts=True)
    tied = np.flatnonzero(sizes > 1)
    rivals = content_keys(items, label_keys, len(item_keys))[present[tied]]
    dealt = np.lexsort((mix(item_keys[present[tied]], seed), rivals))
    tied, rivals = tied[dealt], rivals[dealt]
    turns = np.arange(len(tied)) - np.searchsorted(rivals, rivals)
    starts = (mix(rivals, seed) >> np.uint64(32)).astype(np.int64)
    firsts[tied] += (turns + starts) % sizes[tied]
    return order[firsts]


def plurality(items: Integers, labels: Integers, item_keys: Keys, seed: int) -> tuple[Ints, Ints]:
    """For each item that has votes, a row with its commonest label; and a row for every label
    that is, or ties as, its item's commonest."""
    count = int(labels.max()) + 1
    cells, rows, votes = np.unique(
        items * np.int64(count) + labels, return_index=True, return_counts=True
    )
    best = leaders(cells // count, votes.astype(float))
    label_keys = content_keys(labels, item_keys[items], count)
    chosen = deal_ties(cells[best] // count, label_keys[cells[best] % count], item_keys, seed)
    return rows[best[chosen]], rows[best]
