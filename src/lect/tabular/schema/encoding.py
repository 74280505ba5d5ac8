"""A table as one matrix of floats, in an order that follows from its content alone."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lect.core.arrays import Bools, Floats, Integers, Ints, Keys
from lect.core.hashing import content_keys, mix

_PATTERN_ROWS = 20_000


@dataclass(frozen=True)
class EncodedTable:
    """Categories are codes from 0, and missing values are NaN."""

    values: Floats
    levels: Ints
    """By column, its number of categories; 0 for numbers."""
    ordered: Bools
    place: tuple[int, int] | None = None
    """The columns of latitude and longitude."""
    groups: Keys | None = None
    """Each row's group, if rows belong together. A group's rows are consecutive."""
    recorded_once: frozenset[int] = frozenset()
    """The columns that a group has in one row by design, and that stand for all of its rows."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def nominal(self) -> Bools:
        return (self.levels > 0) & ~self.ordered

    @cached_property
    def missing_pattern(self) -> Bools:
        """Of enough rows to show which columns tend to be missing together."""
        return np.isnan(self.values[:_PATTERN_ROWS])

    @cached_property
    def missing_counts(self) -> Ints:
        """By column, in `missing_pattern`."""
        return np.asarray(self.missing_pattern.sum(axis=0))

    @cached_property
    def group_numbers(self) -> Ints:
        """Each row's group, counting from 0."""
        assert self.groups is not None
        return np.cumsum(np.append(False, self.groups[1:] != self.groups[:-1]))

    @cached_property
    def constant_columns(self) -> frozenset[int]:
        """Those that never change within a group, where chance wouldn't have kept them so."""
        found = set(self.recorded_once)
        for column in range(self.width if self.groups is not None else 0):
            rows = self.having(column)
            cells, is_repeat = self.values[rows, column], np.diff(self.group_numbers[rows]) == 0
            if is_repeat.sum() >= 3 and not np.diff(cells)[is_repeat].any():
                shares = np.unique(cells, return_counts=True)[1] / len(cells)
                if (shares @ shares) ** is_repeat.sum() < 1e-3:
                    found.add(column)
        return frozenset(found)

    def with_constants_copied(self, columns: Iterable[int]) -> Self:
        """With a group's value of these columns in each of its rows that lacks it."""
        values = self.values.copy()
        for column in columns:
            rows, own = self.having(column), np.full(self.group_numbers[-1] + 1, np.nan)
            own[self.group_numbers[rows]] = values[rows, column]
            values[:, column] = own[self.group_numbers]
        return replace(self, values=values)

    def take(self, rows: Integers | Bools | slice) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, values=self.values[rows], groups=groups)

    def head(self, rows: int) -> Self:
        return self.take(slice(rows))

    def having(self, column: int) -> Ints:
        return np.flatnonzero(~np.isnan(self.values[:, column]))

    def seen(self, column: int) -> Floats:
        cells = self.values[:, column].copy()
        return np.asarray(cells[~np.isnan(cells)])

    def baseline(self, column: int) -> float:
        """The column's mean or mode."""
        seen = self.seen(column)
        return float(np.bincount(seen.astype(int)).argmax() if self.levels[column] else seen.mean())


def _bits(column: Floats) -> Keys:
    """One pattern of bits for each value: 0 and -0 are alike, as are all NaNs."""
    return np.asarray(np.fmin(column + 0.0, np.inf).view(np.uint64))


def row_keys(values: Floats) -> Keys:
    """A hash of each row of a coded table."""
    keys = np.zeros(len(values), np.uint64)
    for column in values.T:
        keys = mix(keys ^ _bits(column))
    return keys


def content_order(table: EncodedTable) -> tuple[Ints, list[Ints]]:
    """An order of the columns, and of each one's categories, that ignores names and positions.

    A column is known by its cells, a category by its rows and a row by both, so each is refined
    from the others. Learning in this order makes shuffling and renaming change nothing.
    """
    rows = np.zeros(len(table), np.uint64)
    columns = np.zeros(table.width, np.uint64)
    orders = [np.arange(count) for count in table.levels]
    if not table.nominal.any():
        sums = np.array([mix(_bits(values)).sum() for values in table.values.T])
        if len(set(sums)) == len(sums):
            return np.argsort(sums), orders
    for _ in range(3):
        refined = rows.copy()
        for column, values in enumerate(table.values.T):
            if table.nominal[column]:
                count = table.levels[column]
                codes = np.nan_to_num(values, nan=count).astype(np.int64)
                members = content_keys(codes, rows, count + 1)
                members[count] = 0
                sizes = np.bincount(codes, minlength=count + 1)
                orders[column] = np.lexsort((members[:count], -sizes[:count]))
                cells = members[codes]
            else:
                cells = mix(_bits(values))
            columns[column] = mix(cells ^ rows).sum()
            refined += mix(cells ^ columns[column])
        rows = refined
    return np.argsort(columns, kind="stable"), orders
