"""A table's columns as the predictors of imputation models, and the products that clearly count."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from lect.core.arrays import Bools, Floats, Ints
from lect.stats.regression.expressions import Expression
from lect.stats.regression.formula import Part
from lect.tabular.multiple_imputation.matching import skewness
from lect.tabular.schema.encoding import EncodedTable

Term = tuple[Part, ...]
Pair = tuple[int, int]
MOST_CLASSES = 50
_MOST_RANKS = 7
_MOST_CROSSED, _MOST_PRODUCTS = 12, 6


@dataclass(frozen=True)
class PredictorEncoding:
    """A number is standardised, and a category has an indicator for each class but the commonest.

    A skewed amount, such as an income, also has its logarithm. Feature 0 is the intercept.
    """

    names: Sequence[str]
    """Of the columns."""
    owners: Ints
    """Each feature's column."""
    codes: Floats
    """The class that it indicates; NaN for a number."""
    logs: Bools
    centres: Floats
    scales: Floats
    ranges: Floats
    """By column, the least and greatest observed value."""

    @classmethod
    def of(
        cls,
        table: EncodedTable,
        names: Sequence[str],
        columns: Sequence[int],
        analysed: Sequence[int] = (),
    ) -> Self:
        """Of the `analysed` columns, every class has an indicator, as it has in a formula."""
        rows, ranges = [(-1, np.nan, False, 0.0, 1.0)], np.zeros((table.width, 2))
        for at in columns:
            seen = table.seen(at)
            ranges[at] = seen.min(), seen.max()
            most = table.levels[at] if at in analysed else MOST_CLASSES
            if table.nominal[at] or 0 < table.levels[at] <= (
                most if at in analysed else _MOST_RANKS
            ):
                shares = np.bincount(seen.astype(int)) / len(seen)
                common = np.argsort(-shares, kind="stable")[1:most]
                rows += [(at, code, False, shares[code], 1.0) for code in common if shares[code]]
            elif seen.min() < seen.max():
                rows.append((at, np.nan, False, seen.mean(), seen.std()))
                if seen.min() > 0 and skewness(seen) > max(1, 2 * abs(skewness(np.log(seen)))):
                    rows.append((at, np.nan, True, np.log(seen).mean(), np.log(seen).std()))
        owners, codes, logs, centres, scales = np.array(rows).T
        return cls(names, owners.astype(np.int64), codes, logs > 0, centres, scales, ranges)

    def __len__(self) -> int:
        return len(self.owners)

    def values(self, features: Ints, cells: Floats) -> Floats:
        """One column's features, from its cells. A blank is average."""
        codes = self.codes[features, None]
        raw = cells if np.isnan(codes).all() else cells == codes
        if self.logs[features].any():
            least = self.ranges[self.owners[features[0]], 0]
            raw = np.where(self.logs[features, None], np.log(cells.clip(least / 2)), cells)
        scaled = (raw - self.centres[features, None]) / self.scales[features, None]
        return np.where(np.isnan(cells), 0, scaled)

    def part(self, feature: int, clipped: bool = False) -> Part:
        """A feature as a factor: `clipped`, lest columns that predict each other run away."""
        at = self.owners[feature]
        cells, uses = Expression(self.names[at]), frozenset([self.names[at]])
        if not np.isnan(self.codes[feature]):
            return Part(cells, uses, (int(self.codes[feature]),))
        if clipped:
            cells = Expression(np.clip, (cells, *map(Expression, self.ranges[at].tolist())))
        if self.logs[feature]:
            cells = Expression(np.log, (cells,))
        return Part(Expression(np.subtract, (cells, Expression(self.centres[feature]))), uses)

    def products(self, pairs: Sequence[Pair], clipped: bool = True) -> tuple[Term, ...]:
        return tuple(tuple(self.part(feature, clipped) for feature in pair) for pair in pairs)


def suits_logarithm(matrix: Floats, target: Floats) -> bool:
    """Whether Box and Cox's likelihood clearly favours a regression of the target's logarithm.

    Skewness alone would do that, so the regression must also explain most of the variance.
    """
    both = np.column_stack([target, np.log(target) * np.exp(np.log(target).mean())])
    slopes = np.linalg.solve(matrix @ matrix.T + 1e-6 * np.eye(len(matrix)), matrix @ both)
    plain, logged = (both - matrix.T @ slopes).std(axis=0)
    return bool(logged < min(0.85 * plain, 0.6 * both[:, 1].std()))


def clear_products(
    features: PredictorEncoding, matrix: Floats, used: Ints, target: Floats
) -> tuple[list[Pair], float]:
    """The squares and interactions that a forward search finds, and the share of the main
    effects' residual variance that they explain. `matrix` has the `used` features' values.
    """
    room = min(_MOST_PRODUCTS, len(target) // 8 - len(used) // 2)
    if room < 1 or len(used) < 2:
        return [], 0.0
    inverse = np.linalg.inv(matrix @ matrix.T + 1e-6 * np.eye(len(used)))
    slopes = inverse @ (matrix @ target)
    residuals = target - slopes @ matrix
    strongest = 1 + np.argsort(-(slopes**2 / inverse.diagonal())[1:])[:_MOST_CROSSED]
    first, second = (strongest[side] for side in np.triu_indices(len(strongest)))
    is_number = np.isnan(features.codes[used[first]])
    valid = (features.owners[used[first]] != features.owners[used[second]]) | is_number
    first, second = first[valid], second[valid]
    candidates = matrix[first] * matrix[second]
    candidates -= (candidates @ matrix.T) @ inverse @ matrix
    before = residuals @ residuals
    chosen: list[Pair] = []
    if not len(first) or before <= 1e-9 * len(target) * target.var():
        return [], 0.0
    threshold = max(2.5, -ndtri(0.05 / len(first)))
    for _ in range(room + 2):
        sizes = np.einsum("ij,ij->i", candidates, candidates)
        gains = np.where(sizes > 1, (candidates @ residuals) ** 2 / sizes.clip(1), 0)
        best = gains.argmax()
        if gains[best] * len(target) <= threshold**2 * (residuals @ residuals):
            break
        unit = candidates[best] / sizes[best] ** 0.5
        rest = residuals - (unit @ residuals) * unit
        # A heteroskedasticity-robust test (HC3), so that a few extreme rows don't decide.
        variance = ((unit * rest / (1 - unit**2).clip(1e-9)) ** 2).sum()
        if gains[best] > threshold**2 * variance and len(chosen) < room:
            chosen.append((int(used[first[best]]), int(used[second[best]])))
            residuals = rest
            candidates -= np.outer(candidates @ unit, unit)
        else:
            candidates[best] = 0
    return chosen, float(1 - residuals @ residuals / before)
