"""Screening a wide table's predictors, so that no model has more than a few dozen.

Sure independence screening (Fan and Lv 2008) finds each column's strong predictors. What the many
weak ones say in common is kept as principal components. Columns with much the same predictors
share a subtable, and so the work of estimating a trend.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from lect.core.arrays import Bools, Floats, Ints, Singles
from lect.runtime.parallel import map_threads, spans
from lect.tabular.knn.components import (
    MOST_COMPONENTS,
    Components,
    principal_components,
    ridge_components,
)
from lect.tabular.knn.trend import Basis
from lect.tabular.schema.encoding import EncodedTable

WIDEST_TO_IMPUTE, WIDEST_TO_TRAIN = 100, 250
"""The most columns that are used without screening."""
_SAMPLE = 3000
_MOST_CLASSES, _RAREST_CLASS, _MOST_UNSCREENED = 24, 5, 4
_TO_IMPUTE, _TO_TRAIN = (4, 10), (60, 120)
"""The most predictors by marginal correlation, and by partial correlation."""
_CELLS_TO_TRAIN, _MOST_REGRESSIONS = 12_000_000, 6
_SUBTABLE_COLUMNS = (40, 56)


@dataclass(frozen=True)
class Subtable:
    """Some of a table's columns, in their order, then the components of all the others.

    A column is never in the components that predict it.
    """

    columns: Ints
    components: Components | None = None
    """None for a whole table."""

    @property
    def width(self) -> int:
        return len(self.columns) + (0 if self.components is None else len(self._outside[0]))

    def position(self, column: int) -> int:
        return int(np.searchsorted(self.columns, column))

    @cached_property
    def _outside(self) -> tuple[Ints, Floats]:
        """The components that don't lie mostly in the subtable, and their share outside it."""
        assert self.components is not None
        shares = self.components.shares
        left = shares.sum(axis=0) - shares[self.columns].sum(axis=0)
        return np.flatnonzero(left > 0.25), left[left > 0.25]

    def values(self, whole: Floats, totals: Floats | None = None) -> Floats:
        """A score is by least squares on the cells that a row has, and missing if those are few.

        Subtables can share the rows' `totals`, which keeps their time linear in the columns.
        """
        if self.components is None:
            return whole
        kept, left = self._outside
        totals = self.components.sums(whole) if totals is None else totals
        sums = (totals - self.components.sums(whole, self.columns))[:, :, kept]
        scores = sums[:, 0] / np.where(sums[:, 1] > 0.1 * left, sums[:, 1], np.nan)
        return np.hstack([whole.take(self.columns, axis=1), scores])

    def of(self, table: EncodedTable, totals: Floats | None = None) -> EncodedTable:
        if self.components is None:
            return table
        values, place = self.values(table.values, totals), table.place
        added = (0, self.width - len(self.columns))
        levels = np.pad(table.levels[self.columns], added)
        ordered = np.pad(table.ordered[self.columns], added)
        place = place and (self.position(place[0]), self.position(place[1]))
        return EncodedTable(values, levels, ordered, place, table.groups)

    def by_column(self, figures: Floats) -> Floats:
        """Figures for the table's columns from the subtable's. A component's is shared out by its
        squared loadings."""
        if self.components is None:
            return figures
        kept, left = self._outside
        spread: Floats = self.components.shares[:, kept] @ (figures[len(self.columns) :] / left)
        spread[self.columns] = figures[: len(self.columns)]
        return spread


@dataclass(frozen=True)
class Screening:
    subtables: list[Subtable]
    homes: Ints
    """For each column that is predicted, the number of its subtable."""
    offsets: Floats | None = None
    """(row, component): what makes the first rows' sums those of a fit that left each out."""

    @classmethod
    def whole(cls, width: int) -> Self:
        return cls([Subtable(np.arange(width))], np.zeros(width, np.int64))

    @classmethod
    def of(cls, table: EncodedTable, rows: int, target: int | None) -> Self:
        """From the first `rows` alone, to predict the `target` or else every column."""
        if table.width <= (WIDEST_TO_IMPUTE if target is None else WIDEST_TO_TRAIN):
            return cls.whole(table.width)
        most = _SAMPLE if target is None else max(_SAMPLE, _CELLS_TO_TRAIN // table.width)
        features = _Features.of(sample := table.head(min(rows, most)))
        lines = features.matrix[:, ~features.is_curve]
        scores, loadings = principal_components(lines)
        # Correlations miss what a place, or one of very many classes, says.
        many = np.argsort(-table.levels, kind="stable")[:_MOST_UNSCREENED]
        always = [*many[table.levels[many] > 2 * _MOST_CLASSES].tolist(), *(table.place or ())]
        offsets = None
        if target is None:
            wanted = features.predictors(np.arange(table.width), scores, _TO_IMPUTE)
            room = int(np.clip(rows // 8, *_SUBTABLE_COLUMNS))
            members, homes = _packed(wanted, always, room, table.width)
        else:
            wanted = features.predictors(np.array([target]), scores, _TO_TRAIN)
            members, homes = _packed(wanted, always, table.width, table.width)
            owners = np.arange(table.width).repeat(np.diff(features.starts))[~features.is_curve]
            outputs = lines[:, owners == target][:, :_MOST_REGRESSIONS]
            slopes, offsets = ridge_components(
                lines * ~np.isin(owners, members[0]), outputs, sample
            )
            loadings = np.hstack([slopes, loadings])[:, :MOST_COMPONENTS]
        components = features.components(loadings)
        return cls([Subtable(columns, components) for columns in members], homes, offsets)

    @property
    def components(self) -> Components | None:
        return self.subtables[0].components

    def totals(self, values: Floats, columns: Ints | None = None) -> Floats:
        """The components' sums, of which a whole table has none."""
        if self.components is None:
            return np.empty((len(values), 2, 0))
        return self.components.sums(values, columns)


@dataclass(frozen=True)
class _Features:
    """For each column, its standardised number and that number's size, or its common classes."""

    matrix: Singles
    """(row, feature), with 0 for a missing value, and each feature of length 1."""
    starts: Ints
    """Column j has the features from starts[j] up to starts[j + 1], at least one."""
    is_curve: Bools
    known: Singles
    basis: Basis
    at_knots: list[Floats]
    """For each column, the features other than curves at each level of the basis."""

    @classmethod
    def of(cls, table: EncodedTable) -> Self:
        blocks, knots, at_knots, is_curve = [], [], [], []
        for cells, classes in zip(table.values.T.copy(), table.levels * table.nominal, strict=True):
            is_known = ~np.isnan(cells)
            seen = cells[is_known]
            if not len(seen):
                seen, is_known = np.zeros(len(cells)), ~is_known
            if classes:
                levels = np.arange(min(classes, _MOST_CLASSES + 1), dtype=float)
                counts = np.bincount(seen.astype(np.int64), minlength=classes)[:_MOST_CLASSES]
                common = np.flatnonzero(counts >= _RAREST_CLASS)
                # The commonest class follows from the others, if those are all there.
                if len(common) > 1 and counts[common].sum() > 0.9 * len(seen):
                    common = np.delete(common, counts[common].argmax())
                codes = common if len(common) else np.array([-1])
                raw = 1.0 * (np.append(seen, levels) == codes[:, None])
            else:
                reach = seen.mean() + seen.std() * np.array([-3, 3])
                levels = np.unique(reach.clip(seen.min(), seen.max()))
                line = np.append(seen.clip(levels[0], levels[-1]), levels) - levels[0]
                raw = np.array([line, abs(line - line.mean())])
            raw -= raw[:, : len(seen)].mean(axis=1, keepdims=True)
            raw /= np.linalg.norm(raw[:, : len(seen)], axis=1, keepdims=True).clip(1e-150)
            block = np.zeros((len(raw), len(cells)), np.float32)
            block[:, is_known] = raw[:, : len(seen)]
            curves = [False] * len(raw) if classes else [False, True]
            blocks.append(block)
            knots.append(levels)
            at_knots.append(raw[: len(raw) - sum(curves), len(seen) :].T)
            is_curve += curves
        basis = Basis(np.cumsum([0, *map(len, knots)]), np.concatenate(knots), table.nominal)
        starts, known = np.cumsum([0, *map(len, blocks)]), ~np.isnan(table.values)
        matrix = np.concatenate(blocks).T
        return cls(matrix, starts, np.array(is_curve), known.astype(np.float32), basis, at_knots)

    def components(self, loadings: Floats) -> Components:
        bounds = np.cumsum([0, *(levels.shape[1] for levels in self.at_knots)])
        effects = [
            levels @ loadings[start:stop]
            for levels, (start, stop) in zip(self.at_knots, pairwise(bounds), strict=True)
        ]
        shares = np.add.reduceat(loadings**2, bounds[:-1])
        return Components(self.basis, *map(np.ascontiguousarray, (np.vstack(effects), shares)))

    def predictors(self, targets: Ints, scores: Singles, counts: tuple[int, int]) -> list[Ints]:
        """Each target, with the columns most clearly related to it: some as they are, and some
        once the components' `scores` are allowed for."""
        rest = self.matrix - scores @ (scores.T @ self.matrix)
        rest /= np.linalg.norm(rest, axis=0).clip(1e-3)
        width, sizes, seen = len(self.at_knots), np.diff(self.starts), self.known.sum(axis=0)
        # About what the strongest of so many unrelated columns would reach.
        threshold = np.sqrt(2 * np.log(width)) - 0.5

        def screen(span: tuple[int, int]) -> list[Ints]:
            chosen = targets[slice(*span)]
            found: list[Ints] = []
            own = slice(self.starts[chosen[0]], self.starts[chosen[-1] + 1])
            pairs = (self.known[:, chosen].T @ self.known).clip(1)
            freedom = np.outer(sizes[chosen], sizes).astype(np.float32)
            for matrix, count in zip((self.matrix, rest), counts, strict=True):
                squares = (matrix[:, own].T @ matrix) ** 2
                squares = np.add.reduceat(squares, self.starts[chosen] - own.start)
                chi2 = np.add.reduceat(squares, self.starts[:-1], axis=1)
                chi2 *= np.outer(seen[chosen], seen) / pairs
                # Wilson and Hilferty's normal score of a chi-squared statistic.
                z = (np.cbrt(chi2 / freedom) - 1 + 2 / 9 / freedom) * np.sqrt(4.5 * freedom)
                z[np.arange(len(chosen)), chosen] = -np.inf
                best = np.argpartition(-z, (0, count))[:, :count]
                is_clear = np.take_along_axis(z, best, axis=1) > threshold
                # The best of all stays, so that no column is without a predictor.
                is_clear[:, 0] |= not found
                found.append(np.where(is_clear, best, chosen[:, None]))
            return list(map(np.unique, np.column_stack([chosen, *found])))

        return [row for rows in map_threads(screen, spans(len(targets), 128)) for row in rows]


def _packed(
    wanted: list[Ints], always: Sequence[int], room: int, width: int
) -> tuple[list[Ints], Ints]:
    """Sets of about `room` columns such that each of `wanted` lies in one, and which that is.

    A set takes next whichever adds the fewest columns to it.
    """
    homes = np.zeros(width, np.int64)
    members: list[Ints] = []
    is_wanted = np.zeros((width, len(wanted)), bool)
    for at, columns in enumerate(wanted):
        is_wanted[columns, at] = True
    sizes = is_wanted.sum(axis=0).astype(float)
    while np.isfinite(sizes).any():
        is_in = np.zeros(width, bool)
        is_in[list(always)] = True
        added, at = sizes - is_wanted[is_in].sum(axis=0), int(np.isfinite(sizes).argmax())
        while True:
            new = wanted[at][~is_in[wanted[at]]]
            is_in[new], homes[at], sizes[at], added[at] = True, len(members), np.inf, np.inf
            added -= is_wanted[new].sum(axis=0)
            at = int(added.argmin())
            if added[at] > max(room - is_in.sum(), 0):
                break
        members.append(np.flatnonzero(is_in))
    return members, homes
