"""A group's constants that were recorded at some occasions only, as at a panel's first wave."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from lect.core.arrays import Bools
from lect.core.errors import listed
from lect.io.columns.panels import names_a_sex, names_a_time
from lect.tabular.schema.columns import Column
from lect.tabular.schema.encoding import EncodedTable

_BEYOND_CHANCE = 7
"""How many groups chance would have given a second value."""
_MOST_GROUPS, _NEARLY_ALL = 0.7, 0.95


def is_occasion(table: EncodedTable, columns: Sequence[Column], at: int) -> bool:
    """Whether a column says when a group's row was recorded: by name, or by never repeating."""
    if table.groups is None or at in table.constant_columns:
        return False
    if names_a_time(columns[at].name) or columns[at].kind == "date":
        return True
    rows = table.having(at)
    cells, groups = table.values[rows, at], table.group_numbers[rows]
    order = np.lexsort((cells, groups))
    is_repeat = np.diff(groups) == 0
    return bool(is_repeat.any() and np.diff(cells[order])[is_repeat].all())


def with_single_records(
    table: EncodedTable, columns: Sequence[Column], excepted: Collection[int] = ()
) -> EncodedTable:
    """With `recorded_once` set, unless the groups are of several people, as households are."""
    if table.groups is None or any(
        names_a_sex(column.name) and _varies(table, at) for at, column in enumerate(columns)
    ):
        return table
    groups, found = table.group_numbers, set()
    sizes = np.bincount(groups)
    for at in set(range(table.width)) - set(excepted):
        has_it = ~np.isnan(table.values[:, at])
        counts, rate = np.bincount(groups, has_it), has_it.mean()
        seconds = 1 - (1 - rate) ** (sizes - 1) * (1 + (sizes - 1) * rate)
        if counts.max() > 1 or seconds.sum() < _BEYOND_CHANCE:
            continue
        # The few who have a cause of death have it once too, but at no set occasion.
        if counts.mean() >= _MOST_GROUPS or _has_set_occasion(table, columns, has_it):
            found.add(at)
    return replace(table, recorded_once=frozenset(found))


def _varies(table: EncodedTable, at: int) -> bool:
    rows = table.having(at)
    is_repeat = np.diff(table.group_numbers[rows]) == 0
    return bool(np.count_nonzero(np.diff(table.values[rows, at])[is_repeat]) > is_repeat.sum() / 10)


def _has_set_occasion(table: EncodedTable, columns: Sequence[Column], rows: Bools) -> bool:
    """Whether these rows are their groups' first, or all of one wave."""
    starts = np.flatnonzero(np.diff(table.group_numbers, prepend=-1))
    for at in (at for at in range(table.width) if is_occasion(table, columns, at)):
        cells = table.values[:, at]
        first = np.fmin.reduceat(cells, starts)[table.group_numbers]
        commonest = np.unique(cells[rows], return_counts=True, equal_nan=False)[1].max()
        if max((cells == first)[rows].sum(), commonest) >= _NEARLY_ALL * rows.sum():
            return True
    return False


def describe_carried(names: Sequence[str]) -> str:
    return (
        "Recorded only once for each group, and carried to its other rows: "
        f"{listed(sorted(names))}. Such a value stands for the time when it was recorded, as a "
        "baseline does, and shows no change."
    )
