"""The bias-reduced sandwich variance (CR2, or HC2 without clusters) and its degrees of freedom.

Bell and McCaffrey (2002), "Bias reduction in standard errors for linear regression with
multi-stage samples".
"""

from typing import Any

import numpy as np

from lect.core.arrays import Floats, Ints

_FULL_LEVERAGE = 1e-8
_MANY_DEGREES = 200


class Clusters:
    """Rows by cluster. Clusters of one size are stacked, so that they are worked on at once."""

    def __init__(self, keys: Any) -> None:
        _, self.of_row, self.sizes = np.unique(keys, return_inverse=True, return_counts=True)
        self._order = np.argsort(self.of_row, kind="stable")
        self._starts = np.cumsum(self.sizes) - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def sums(self, values: Floats) -> Floats:
        """The sum of each cluster's rows."""
        return np.add.reduceat(values[self._order], self._starts)

    def stacks(self) -> list[Ints]:
        """For each size, the rows of its clusters, with shape (clusters, size)."""
        sizes = np.unique(self.sizes)
        return [self._order[self._starts[self.sizes == n, None] + np.arange(n)] for n in sizes]


def sandwich(
    basis: Floats, contrasts: Floats, residuals: Floats, scales: Floats, clusters: Clusters | None
) -> tuple[Floats, Floats]:
    """The covariance of `contrasts.T @ basis.T @ outcome`, and each one's degrees of freedom.

    `basis` has orthonormal columns, and `scales` are the working variances of the `residuals`.
    An estimate that one cluster alone decides has no variance to measure, and gets NaN.
    """
    adjusted, lost = _adjusted(basis, clusters)
    loadings = adjusted @ contrasts
    sums = (lambda values: values) if clusters is None else clusters.sums
    influence = sums(loadings * residuals[:, None])
    covariance = influence.T @ influence
    diagonal = sums(loadings**2 * scales[:, None])
    freedom = diagonal.sum(axis=0) ** 2 / (diagonal**2).sum(axis=0).clip(1e-300)
    # Satterthwaite's formula. With many degrees of freedom its diagonal part, above, is enough.
    few = np.flatnonzero(freedom < _MANY_DEGREES)
    weighted = basis * scales[:, None] if len(few) else basis[:0]
    middle = basis[: len(weighted)].T @ weighted
    for at in few:
        plain = sums(basis * loadings[:, at, None])
        cross = plain @ middle / 2 - sums(weighted * loadings[:, at, None])
        own, mixed = 2 * (plain * cross).sum(axis=1), plain.T @ cross
        squares = 2 * ((mixed * mixed.T).sum() + ((plain.T @ plain) * (cross.T @ cross)).sum())
        squares += diagonal[:, at] @ (diagonal[:, at] + 2 * own)
        freedom[at] = (diagonal[:, at] + own).sum() ** 2 / max(squares, 1e-300)
    alone = ((lost @ contrasts) * contrasts).sum(axis=0) > 0.01 * (contrasts**2).sum(axis=0)
    covariance[alone], covariance[:, alone] = np.nan, np.nan
    most = len(basis) - basis.shape[1] if clusters is None else len(clusters) - 1
    return covariance, freedom.clip(1, max(most, 1))


def _inflation(leverage: Floats) -> Floats:
    room = 1 - leverage
    return np.where(room > _FULL_LEVERAGE, room.clip(_FULL_LEVERAGE) ** -0.5, 0)


def _adjusted(basis: Floats, clusters: Clusters | None) -> tuple[Floats, Floats]:
    """Each cluster's rows times (I - H)^(-1/2), and the projection on what has no such inverse."""
    if clusters is None:
        inflation = _inflation(np.einsum("ij,ij->i", basis, basis))
        return basis * inflation[:, None], basis[inflation == 0].T @ basis[inflation == 0]
    adjusted, lost = np.empty(basis.shape), np.zeros((basis.shape[1],) * 2)
    for rows in clusters.stacks():
        block = basis[rows]
        # H and the cross-products have the same eigenvalues, so the smaller one serves.
        tall = rows.shape[1] > basis.shape[1]
        block = block.swapaxes(1, 2) if tall else block
        hat = block @ block.swapaxes(1, 2)
        if np.trace(hat, axis1=1, axis2=2).max() < 1e-3:
            block = block + hat @ block / 2
        else:
            leverage, vectors = np.linalg.eigh(hat)
            turned, inflation = vectors.swapaxes(1, 2) @ block, _inflation(leverage)
            full = (vectors.swapaxes(1, 2) if tall else turned)[inflation == 0]
            lost += full.T @ full
            block = vectors @ (turned * inflation[:, :, None])
        adjusted[rows] = block.swapaxes(1, 2) if tall else block
    return adjusted, lost
