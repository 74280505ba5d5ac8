"""Drawing a number from its regression, with the help of donors whose predictions are close."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lect.core.arrays import Floats, Ints

_DONORS = 10
_FEW_VALUES = 20
_TAIL = 0.1
_BANDWIDTH = 0.4


def skewness(values: Floats) -> float:
    centred = values - values.mean()
    scaled = centred / ((centred @ centred / len(values)) ** 0.5 or 1)
    return float((scaled * scaled) @ scaled / len(values))


def _has_tails(residuals: Floats) -> bool:
    """False if their kurtosis is clearly low, as that of adults' ages is."""
    squares = residuals**2
    least = 3 - max(0.5, 3 * (24 / len(squares)) ** 0.5)
    return bool(squares @ squares * len(squares) >= least * squares.sum() ** 2)


def _fits(residuals: Floats) -> bool:
    """Whether some donors' residuals could well average 0."""
    count, total = len(residuals), float(residuals.sum())
    return total**2 <= 16 * (float(residuals @ residuals) - total**2 / count)


@dataclass(frozen=True)
class Support:
    """The values that a column of numbers can take, as far as its observed ones show."""

    low: float
    high: float
    observed_only: bool
    """For codes, ratings, and amounts with a spike such as no income at all."""
    logged: bool = False
    """Whether the regression is of the logarithm."""
    centred: bool = False
    """Whether draws must average the regression's own prediction, even where that fits badly."""

    def scaled(self, values: Floats) -> Floats:
        return np.log(values) if self.logged else values

    @classmethod
    def of(cls, seen: Floats, observed_only: bool = False) -> Self:
        distinct, repeats = np.unique(seen, return_counts=True)
        few = len(distinct) <= min(_FEW_VALUES, len(seen) / 3)
        spike = repeats.max() >= max(5, len(seen) / 4)
        least, most, spread = distinct[0], distinct[-1], seen.std()
        low, high = 2 * least - most, 2 * most - least
        if least >= 0:
            low = least if least < spread / 2 else max(low, least / 2)
        if most <= 0:
            high = most
        for ceiling in (1, 100):  # of shares and percentages
            if least >= 0 and ceiling - spread / 4 < most <= ceiling:
                high = ceiling
        # Values pile up at a limit, as at the ends of a scale or under top-coding.
        piled = repeats >= max(3, len(seen) / 100)
        low, high = least if piled[0] else low, most if piled[-1] else high
        return cls(float(low), float(high), bool(observed_only or few or spike))


ANALYSED_OUTCOME = Support(-np.inf, np.inf, observed_only=False, centred=True)
"""No one sees these draws. Limits, or the donors' lack of fit, would only move the estimates."""


class Donors:
    """The observed cells of a regression, in the order of their predictions.

    Predictive mean matching (Little 1988) can't reach past its donors, and reuses the few at the
    edge. So a donor lends its residual (Schenker and Taylor 1996). Near the edges a wide window
    of centred residuals serves, unless the regression is plainly only a rough guide there.
    """

    def __init__(self, predicted: Floats, residuals: Floats, observed: Floats, support: Support):
        order, self.support = np.argsort(predicted), support
        self.predicted, self.residuals = predicted[order], residuals[order]
        self.observed = observed[order]

    def draw(self, wanted: Floats, count: int, random: np.random.Generator) -> Floats:
        """`count` values for each prediction. Several are proposals, which reach further."""
        support, residuals, size = self.support, self.residuals, len(self.predicted)
        ranks = np.searchsorted(self.predicted, wanted)
        chances = random.random((count, len(wanted)))
        if support.centred:
            return wanted + self._centred_residuals(wanted, chances, random)
        near = min(_DONORS, max(size // 4, 3), size)
        tail, wide = max(near, int(_TAIL * size)), min(size, max(3 * near, size // 3))
        if count > 1:
            near = max(near, size // 10) if support.observed_only else wide
        donors = (ranks - near // 2).clip(0, size - near) + (chances * near).astype(np.int64)
        donors = self._among_ties(wanted, ranks, donors, random)
        if support.observed_only:
            return self.observed[donors]
        lent = residuals[donors]
        is_symmetric = abs(skewness(residuals)) < max(0.4, 3 * (6 / size) ** 0.5)
        if count > 1 or (is_symmetric and not support.logged):
            picked, low, high = (chances * wide).astype(np.int64), ranks < tail, ranks > size - tail
            for edge, inward in ((low, residuals), (high, residuals[::-1])):
                if count > 1 or (_fits(inward[:near]) and _fits(inward[:tail])):
                    lent[:, edge] = (inward[:wide] - inward[:wide].mean())[picked[:, edge]]
        # A smoothed bootstrap, since the donors may lack the tail that is missing.
        if count > 1 and _has_tails(residuals):
            lent += _BANDWIDTH * residuals.std() * random.standard_normal(lent.shape)
            lent /= np.hypot(1, _BANDWIDTH)
        drawn = np.exp((wanted + lent).clip(max=700)) if support.logged else wanted + lent
        is_possible = (drawn >= support.low) & (drawn <= support.high)
        return np.where(is_possible, drawn, self.observed[donors])

    def _centred_residuals(
        self, wanted: Floats, chances: Floats, random: np.random.Generator
    ) -> Floats:
        """From a window of donors, so that spread and skewness are local, less its mean."""
        size = len(self.predicted)
        width = min(size, max(3 * _DONORS, size // 10))
        low, high = (np.searchsorted(self.predicted, wanted, side) for side in ("left", "right"))
        first = (random.integers(low, high + 1) - width // 2).clip(0, size - width)
        sums = np.append(0, self.residuals.cumsum())
        means = (sums[first + width] - sums[first]) / width
        lent = self.residuals[first + (chances * width).astype(np.int64)] - means
        return np.asarray(
            lent * (width / (width - 1) * (size - 1) / size) ** 0.5 if size > 1 else lent
        )

    def _among_ties(
        self, wanted: Floats, ranks: Ints, donors: Ints, random: np.random.Generator
    ) -> Ints:
        """With categories as predictors, many donors share a prediction. Any of them may serve."""
        predicted = self.predicted
        is_new = np.append(True, predicted[1:] != predicted[:-1])
        if is_new.all():
            return donors
        starts, block = np.flatnonzero(is_new), np.cumsum(is_new) - 1
        sizes = np.diff(starts, append=len(predicted))
        below, above = (ranks - 1).clip(0), ranks.clip(max=len(predicted) - 1)
        nearest = block[
            np.where(wanted - predicted[below] < predicted[above] - wanted, below, above)
        ]
        chosen = np.where(sizes[nearest] >= _DONORS, nearest, block[donors])
        return np.asarray(starts[chosen] + random.integers(sizes[chosen], size=donors.shape))
