"""A few sums that keep what a wide table's many weak predictors say."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lect.core.arrays import Floats, Ints, Singles
from lect.runtime.kernels import kernel
from lect.runtime.simd import load, store, zeros
from lect.tabular.knn.trend import Basis
from lect.tabular.schema.encoding import EncodedTable

MOST_COMPONENTS = 16


@dataclass(frozen=True)
class Components:
    """Weighted sums of a table's standardised numbers and indicators: its principal components
    and, for a single target, its ridge regressions on the columns that screening passed over."""

    basis: Basis
    effects: Floats
    """(level, component): what a cell on that level adds to the score."""
    shares: Floats
    """(column, component): the squared loadings."""

    def sums(self, values: Floats, columns: Ints | None = None) -> Floats:
        """(row, [effects, shares], component), summed over the cells that a row has."""
        columns = np.arange(len(self.shares)) if columns is None else columns
        basis, values = self.basis, np.ascontiguousarray(values)
        return _sums(values, columns, basis.starts, basis.knots, self.effects, self.shares)


@kernel
def _sums(
    values: Floats, columns: Ints, starts: Ints, knots: Floats, effects: Floats, shares: Floats
) -> Floats:
    count = shares.shape[1]
    sums = np.empty((len(values), 2, count))
    for row in range(len(values)):
        effect = share = zeros(effects, MOST_COMPONENTS)
        for column in columns:
            value, low, last = values[row, column], starts[column], starts[column + 1] - 1
            if value != value:
                continue
            while low < last - 1 and knots[low + 1] <= value:
                low += 1
            high = min(low + 1, last)
            part = min(max((value - knots[low]) / max(knots[high] - knots[low], 1e-300), 0.0), 1.0)
            effect += (1 - part) * load(effects, low * count, count, MOST_COMPONENTS)
            effect += part * load(effects, high * count, count, MOST_COMPONENTS)
            share += load(shares, column * count, count, MOST_COMPONENTS)
        store(sums, 2 * row * count, count, effect)
        store(sums, (2 * row + 1) * count, count, share)
    return sums


def principal_components(matrix: Singles) -> tuple[Singles, Floats]:
    """Unit scores and loadings of those that stand above noise, by the Marchenko-Pastur law."""
    rows, width = matrix.shape
    scores = np.random.default_rng(0).standard_normal((rows, 2 * MOST_COMPONENTS), np.float32)
    for _ in range(4):  # subspace iteration
        scores = np.linalg.qr(matrix @ (matrix.T @ scores))[0]
    rotation, sizes, loadings = np.linalg.svd(scores.T @ matrix, full_matrices=False)
    variances = sizes[:MOST_COMPONENTS] ** 2
    left = np.einsum("ij,ij->j", matrix, matrix).sum() - variances.cumsum()
    edge = 1.1 * (1 + (width / rows) ** 0.5) ** 2 * (left + variances) / width
    count = np.logical_and.accumulate(variances > np.maximum(edge, 1)).sum()
    return scores @ rotation[:, :count], loadings[:count].T.astype(float)


def ridge_components(
    matrix: Singles, outputs: Singles, table: EncodedTable
) -> tuple[Floats, Floats]:
    """Slopes of length 1 for the outputs that a ridge regression predicts out of sample, and how
    each row's fit changes when it, or its group, is left out."""
    rows, width = matrix.shape
    is_dual = rows < width
    variances, scores = np.linalg.eigh(matrix @ matrix.T if is_dual else matrix.T @ matrix)
    is_real = variances > 1e-4
    variances, scores = variances[is_real].astype(float), scores[:, is_real]
    scores = scores.astype(float) if is_dual else matrix @ scores / np.sqrt(variances)
    along, bounds = scores.T @ outputs, np.arange(0)
    if table.groups is not None:
        bounds = np.flatnonzero(np.diff(table.group_numbers, prepend=-1, append=-1))

    def left_out(penalty: float) -> tuple[float, float, Floats, Floats]:
        kept = variances / (variances + penalty)
        fitted = scores @ (kept[:, None] * along)
        # The intercept's leverage counts, or centring would give a row away.
        misses = (outputs - fitted) / (1 - 1 / rows - scores**2 @ kept)[:, None]
        for start, stop in pairwise(bounds if len(bounds) > 2 else ()):
            own = scores[start:stop]
            freedom = np.eye(len(own)) - 1 / rows - (own * kept) @ own.T
            misses[start:stop] = np.linalg.solve(freedom, (outputs - fitted)[start:stop])
        return float((misses**2).sum()), penalty, misses, outputs - misses - fitted

    tried = map(left_out, width / rows * 4.0 ** np.arange(-2, 4))
    _, penalty, misses, offsets = min(tried, key=lambda found: found[0])
    slopes = matrix.T @ (scores @ (along / (variances + penalty)[:, None]))
    lengths = np.linalg.norm(slopes, axis=0)
    is_useful = ((misses**2).sum(axis=0) < 0.99) & (lengths > 1e-9)
    return slopes[:, is_useful] / lengths[is_useful], offsets[:, is_useful] / lengths[is_useful]
