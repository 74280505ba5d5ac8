"""Sums over items: first as observed, then in each bootstrap draw of the items."""

from typing import Any

import numpy as np

from lect.coders.codes import Codes, tabulate
from lect.core.arrays import Floats, Integers
from lect.core.results import Estimate
from lect.stats.metrics import ClusterBootstrap


class ItemBootstrap:
    """Every coefficient is a function of such sums, so all draws cost one matrix product."""

    def __init__(self, codes: Codes) -> None:
        resampler = self._resampler = ClusterBootstrap(codes.item_keys, codes.seed)
        self._compared = int((codes.per_item > 1).sum())
        shares = np.bincount(codes.label) / len(codes.label)
        self.chance_disagreement = (
            float(1 - shares @ shares) if codes.scale.level == "nominal" else 0.5
        )
        self.weights, self._cluster = resampler.weights, resampler.cluster
        self._labels = len(codes.scale.names)

    def interval(self, draws: Floats, unit: float | None = None, items: int = 0) -> Estimate:
        """A coefficient's interval, from Wilson's for the share of disagreement behind it.

        Args:
            unit: That share where the coefficient is 0; by default, what chance gives.
            items: How many items the coefficient rests on, if not all that were coded twice.
        """
        if np.isnan(draws[0]):
            return Estimate(np.nan, np.nan, np.nan)
        unit = min(unit or self.chance_disagreement or 1, 1 / max(1 - draws[0], 1))
        trials = np.inf if np.nanvar(draws) > 1e-9 else items or self._compared
        found, value = self._resampler.share(unit * (1 - draws), trials), float(draws[0])
        low, high = max(1 - found.high / unit, -1.0), 1 - found.low / unit
        return Estimate(value, min(low, value), max(high, value))

    def sums(self, values: Any, items: Integers | None = None) -> Floats:
        """Of a value per item, or per entry of `items`."""
        cluster = self._cluster if items is None else self._cluster[items]
        return np.asarray(self.weights @ np.bincount(cluster, values, self.weights.shape[1]))

    def label_counts(
        self, items: Integers, labels: Integers, values: Any = None, width: int = 0
    ) -> Any:
        """A sparse table that `weights` turns into each draw's count of each label."""
        shape = (self.weights.shape[1], width or self._labels)
        return tabulate(self._cluster[items], labels, shape, values)


def matching_pairs(weights: Floats, first: Any, second: Any) -> Floats:
    """Per draw, the sum over labels of the product of two label counts."""
    # Two coders may share only a few items and labels.
    rows = np.flatnonzero(np.diff(first.indptr) + np.diff(second.indptr))
    labels = np.intersect1d(first.indices, second.indices)
    if len(rows) < first.shape[0]:
        weights, first, second = weights.take(rows, axis=1), first[rows], second[rows]
    if len(labels) < first.shape[1]:
        first, second = first[:, labels], second[:, labels]
    if first.shape[1] <= first.shape[0]:
        left, right = weights @ first.toarray(), weights @ second.toarray()
    else:
        left, right = weights @ (first @ second.T).toarray(), weights
    return np.asarray(np.einsum("ij,ij->i", left, right))


def ratio(top: Any, bottom: Any) -> Floats:
    """A quotient that is NaN where the divisor is zero, to within rounding."""
    return np.asarray(top / np.where(bottom > 1e-12, bottom, np.nan))
