"""Ridge regression on embeddings, at several penalties from one decomposition."""

from collections.abc import Sequence

import numpy as np

from lect.core.arrays import Floats, Singles

LinearModels = tuple[Singles, Singles]
"""Weights of shape (models, dimensions, outputs), and intercepts of shape (models, outputs)."""


class Ridge:
    """Rows are centred and scaled to a mean length of 1, so that penalties suit every encoder."""

    def __init__(self, vectors: Singles, weights: Floats | None = None) -> None:
        self._weights = (
            np.ones(len(vectors), np.float32) if weights is None else weights.astype(np.float32)
        )
        self._centre = np.average(vectors, axis=0, weights=self._weights)
        roots = np.sqrt(self._weights)[:, None]
        rows = (vectors - self._centre) * roots
        self._scale = max(float(np.linalg.norm(rows)) / len(rows) ** 0.5, 1e-6)
        rows /= self._scale
        # With few rows, the Gram matrix of the rows is the smaller one.
        few = len(rows) < rows.shape[1]
        values, axes = np.linalg.eigh(rows @ rows.T if few else rows.T @ rows)
        used = values > 1e-5 * values[-1]
        self._values, self._axes = values[used], axes[:, used]
        if few:
            self._axes = rows.T @ self._axes / np.sqrt(self._values)
        self._weighted = rows * roots

    def fit(self, targets: Singles, penalties: Sequence[float]) -> LinearModels:
        """`targets` has a column for each output."""
        weights, intercepts = self.whitened(self._weighted.T @ targets, penalties)
        means = np.average(targets, axis=0, weights=self._weights).astype(np.float32)
        return weights, intercepts + means

    def discriminant(self, members: Singles, penalty: float) -> LinearModels:
        """Shrunken linear discriminant analysis, in which, unlike ridge, no class masks another.

        `members` has a column for each class. The scatter within classes is the total one less
        that of their means, so Woodbury's identity inverts it.
        """
        sizes = self._weights @ members
        means = self._weighted.T @ members / np.maximum(sizes, 1e-9)
        total = self.whitened(means, [penalty])[0][0] * np.float64(self._scale)
        between = np.eye(len(sizes)) - sizes[:, None] * (means.T @ total)
        weights = np.linalg.solve(between.T, total.T).T * sizes.mean()
        intercepts = -(means * weights).sum(axis=0) / 2
        intercepts[sizes == 0] = intercepts.min()
        weights /= self._scale
        intercepts -= self._centre @ weights
        return weights[None].astype(np.float32), intercepts[None].astype(np.float32)

    def whitened(self, directions: Singles, penalties: Sequence[float]) -> LinearModels:
        """Similarity to some directions, with the rows' own main axes played down."""
        along = self._axes.T @ directions
        weights = np.array(
            [
                directions / penalty
                + self._axes @ (along * (1 / (self._values + penalty) - 1 / penalty)[:, None])
                for penalty in penalties
            ],
            np.float32,
        ) / np.float32(self._scale)
        return weights, -self._centre @ weights


def linear_scores(models: LinearModels, vectors: Singles) -> Singles:
    """Shape (models, outputs, rows)."""
    weights, intercepts = models
    return np.asarray(weights.swapaxes(1, 2) @ vectors.T + intercepts[:, :, None], np.float32)
