"""Krippendorff's alpha, in time and memory that grow with the number of codes alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lect.coders.agreement.bootstrap import ItemBootstrap, matching_pairs, ratio
from lect.coders.codes import Codes, tabulate
from lect.coders.levels import SETS
from lect.core.arrays import Floats, Integers
from lect.runtime.parallel import spans

_QUADRATURE_STEP = 0.3
_BLOCK_CELLS = 2_000_000
_MOST_CODERS_RERANKED = 50


def midranks(counts: Any) -> Floats:
    return np.asarray(np.cumsum(counts) - counts / 2)


class Distance:
    """Sums of the squared difference between labels, with a label-by-label table only for sets."""

    def __init__(self, codes: Codes, level: str) -> None:
        self.level, self.values = level, codes.scale.values
        self.table = codes.scale.set_distances if level == SETS else None
        self.totals = np.bincount(codes.label[codes.paired], minlength=len(codes.scale.names))

    def _terms(self) -> Iterator[tuple[Floats, Floats]]:
        """Weights w and positions x; the distance from a to b sums w[a] w[b] (x[a] - x[b])²."""
        assert self.values is not None
        values = midranks(self.totals) if self.level == "ordinal" else self.values
        used = values[self.totals > 0]
        if used.min() == used.max():
            return
        if self.level != "ratio":
            yield (
                np.ones(len(values)),
                (values - np.average(values, weights=self.totals)) / np.ptp(used),
            )
            return
        # 1 / (a + b)² is the integral of t exp(-ta) exp(-tb), which parts a from b.
        low, high = -np.log(used.max()) - 14, -np.log(used[used > 0].min()) + 4
        for rate in np.exp(np.arange(low, high, _QUADRATURE_STEP)):
            weights = np.exp(-rate * values)
            centre = np.average(values, weights=weights * self.totals)
            yield weights * _QUADRATURE_STEP**0.5, rate * (values - centre)

    def within(self, counts: Any, draws: Floats | None = None) -> Floats:
        """Over all ordered pairs of codes in each row of counts, or in each draw of the rows."""

        def summed(values: Floats) -> Floats:
            return np.asarray(counts @ values if draws is None else draws @ (counts @ values))

        if self.table is not None:
            return self._by_table(
                counts if draws is None else csr_array(draws @ counts), self.table
            )
        sizes = summed(np.ones(counts.shape[1]))
        if self.level == "nominal":
            if draws is None:
                return np.asarray(sizes**2 - counts.power(2).sum(axis=1))
            return sizes**2 - matching_pairs(draws, counts, counts)
        total = np.zeros(len(sizes))
        for weights, x in self._terms():
            squares = summed(weights) * summed(weights * x * x)
            spread = squares - summed(weights * x) ** 2
            total += 2 * np.where(spread > 1e-13 * squares, spread, 0)
        return total

    @staticmethod
    def _by_table(counts: Any, table: Floats) -> Floats:
        blocks = (
            counts[start:stop]
            for start, stop in spans(counts.shape[0], _BLOCK_CELLS // len(table) + 1)
        )
        # Draws have most sets, and an item has few.
        products = (
            (b, b.toarray() @ table if b.nnz > 20 * b.shape[0] else b @ table) for b in blocks
        )
        return np.concatenate([block.multiply(reach).sum(axis=1) for block, reach in products])

    def toward(self, counts: Any, rows: Integers, labels: Integers) -> Floats:
        """From each of `labels` to all codes in its row of counts."""
        if self.table is not None:
            cells = counts[rows].tocoo()
            return np.bincount(
                cells.row, cells.data * self.table[labels[cells.row], cells.col], len(rows)
            ).astype(float)
        if self.level == "nominal":
            return np.asarray(counts.sum(axis=1)[rows] - counts[rows, labels])
        total = np.zeros(len(rows))
        for weights, x in self._terms():
            size, first, second = ((counts @ (weights * x**power))[rows] for power in range(3))
            total += weights[labels] * (size * x[labels] ** 2 - 2 * first * x[labels] + second)
        return total


def item_disagreement(codes: Codes, distance: Distance) -> Floats:
    """Each item's part of the observed disagreement."""
    return distance.within(codes.counts) / np.maximum(codes.per_item - 1, 1)


def alpha(codes: Codes, level: str) -> float:
    """NaN where no two comparable codes differ."""
    if not codes.paired.any():
        return np.nan
    distance = Distance(codes, level)
    expected = distance.within(_one_row(distance.totals))[0]
    observed = item_disagreement(codes, distance).sum()
    return float(1 - ratio((distance.totals.sum() - 1) * observed, expected))


def alpha_draws(codes: Codes, level: str, draws: ItemBootstrap) -> Floats:
    distance = Distance(codes, level)
    counts = draws.label_counts(codes.item[codes.paired], codes.label[codes.paired])
    observed = draws.sums(item_disagreement(codes, distance))
    pairable = draws.weights @ counts.sum(axis=1)
    return 1 - ratio((pairable - 1) * observed, distance.within(counts, draws.weights))


def alpha_without_each_coder(codes: Codes, level: str) -> Floats:
    """By subtracting each coder's part from the sums, in one pass over the codes."""
    everyone = range(len(codes.coders))
    if level == "ordinal" and len(everyone) <= _MOST_CODERS_RERANKED:
        # Ordinal distances follow the labels' frequencies, which one of a few coders can shift.
        return np.array([alpha(codes.only(codes.coder != coder), level) for coder in everyone])
    codes = codes.only(codes.paired)
    distance = Distance(codes, level)
    sizes = codes.per_item[codes.item]
    before = item_disagreement(codes, distance)
    own = distance.toward(codes.counts, codes.item, codes.label)
    after = np.where(sizes > 2, before[codes.item] * (sizes - 1) - 2 * own, 0)
    observed = before.sum() + codes.by_coder(after / np.maximum(sizes - 2, 1) - before[codes.item])
    # An item with two codes loses both: the other has nothing left to be compared with.
    twos = np.flatnonzero(sizes == 2)
    partners = twos.reshape(-1, 2)[:, ::-1].ravel()
    lost = tabulate(
        np.concatenate([codes.coder, codes.coder[twos]]),
        np.concatenate([codes.label, codes.label[partners]]),
        (len(everyone), len(distance.totals)),
    )
    totals, labels = _one_row(distance.totals), np.arange(len(distance.totals))
    reach = distance.toward(totals, np.zeros_like(labels), labels)
    whole = distance.within(totals)[0]
    expected = whole - 2 * (lost @ reach) + distance.within(lost)
    expected[expected < 1e-9 * whole] = 0
    return 1 - ratio((distance.totals.sum() - lost.sum(axis=1) - 1) * observed, expected)


def _one_row(totals: Integers) -> Any:
    labels = np.arange(len(totals))
    return tabulate(np.zeros_like(labels), labels, (1, len(totals)), totals.astype(float))
