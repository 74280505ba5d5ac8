"""Wordscores: a word has the mean score of the reference texts, weighted by their use of it."""

from typing import Any, NamedTuple

import numpy as np

from lect.core.arrays import Floats
from lect.core.errors import LectError
from lect.scale.uncertainty import residual_variance

RESCALINGS = ("none", "lbg", "mv")


class Wordscores(NamedTuple):
    positions: Floats
    errors: Floats
    robust_errors: Floats
    scores: Floats
    """Of the words. NaN for one that no reference text has."""
    left_out: Floats
    """Each reference text's position from the other reference texts."""


def fit_wordscores(counts: Any, given: Floats, rescale: str) -> Wordscores:
    """Score a sparse matrix of texts by words. `given` is NaN but for the reference texts."""
    references = np.flatnonzero(~np.isnan(given))
    cells = counts[references].tocoo()
    rates = cells.data / np.bincount(cells.row, cells.data)[cells.row]
    # Centring keeps scores such as years from cancelling in the variance.
    centre = given[references].mean()
    pulls = rates * (given[references] - centre)[cells.row]
    use, pull = (np.bincount(cells.col, part, counts.shape[1]) for part in (rates, pulls))
    shared = np.bincount(cells.col)[cells.col] > 1
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = pull / use
        scored, known = counts @ (use > 0), np.nan_to_num(scores)
        positions = counts @ known / scored
        errors = np.sqrt((counts @ known**2 / scored - positions**2).clip(min=0) / scored)
        without = np.where(shared, (pull[cells.col] - pulls) / (use[cells.col] - rates), 0)
        left_out = np.bincount(cells.row, rates * without) / np.bincount(cells.row, rates * shared)
    robust = np.full(len(positions), np.nan)
    robust[scored > 0] = _robust_errors(
        counts[scored > 0][:, use > 0], scores[use > 0], positions[scored > 0], errors[scored > 0]
    )
    positions += centre
    origin, target, stretch = _rescaling(positions, given, rescale)
    positions = (positions - origin) * stretch + target
    errors, robust = errors * abs(stretch), robust * abs(stretch)
    return Wordscores(positions, errors, robust, scores + centre, left_out + centre)


def _robust_errors(counts: Any, scores: Floats, positions: Floats, errors: Floats) -> Floats:
    """From each word's residuals about a line through its rates by position."""
    lengths, cells = np.asarray(counts.sum(axis=1)).ravel(), counts.tocoo()
    design = np.column_stack([np.ones(len(positions)), positions])
    lines = np.linalg.pinv(design.T * lengths @ design) @ (counts.T @ design).T
    expected = lengths[cells.row] * np.einsum("ck,kc->c", design[cells.row], lines[:, cells.col])
    # (score - position) * (intercept + slope * position) is a quadratic in the position.
    terms = np.array([scores * lines[0], scores * lines[1] - lines[0], -lines[1]])
    powers = positions[:, None] ** np.arange(3)
    squares = lengths**2 * ((powers @ (terms @ terms.T)) * powers).sum(axis=1)
    return np.asarray(
        residual_variance(cells, scores, positions, expected, squares, (errors * lengths) ** 2)
        ** 0.5
        / lengths
    )


def _rescaling(raw: Floats, given: Floats, rescale: str) -> tuple[float, float, float]:
    """A raw position, where it goes, and by how much distances from it grow."""
    if rescale == "lbg":
        others = raw[np.isnan(given) & ~np.isnan(raw)]
        if len(others) < 2 or not np.ptp(others):
            raise LectError(
                "<<rescale=lbg>> needs at least 2 different texts with no score. Add some, or use "
                "mv."
            )
        return others.mean(), others.mean(), float(np.nanstd(given, ddof=1) / others.std(ddof=1))
    if rescale == "mv":
        low, high = float(np.nanmin(given)), float(np.nanmax(given))
        raw_low, raw_high = raw[given == low].mean(), raw[given == high].mean()
        if raw_high - raw_low < 1e-12 * (high - low):
            raise LectError("The outermost reference texts use words alike. Leave out <<rescale>>.")
        return raw_low, low, (high - low) / (raw_high - raw_low)
    return 0.0, 0.0, 1.0
