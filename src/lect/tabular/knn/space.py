"""From a table's columns to the features that distances are measured on."""

from statistics import NormalDist

import numpy as np

from lect.core.arrays import Floats
from lect.geo.sphere import EARTH_RADIUS_KM, unit_vectors
from lect.neighbors.mixed import CATEGORY, NUMBER, PLACE, PLACE_REST
from lect.runtime.kernels import kernel
from lect.tabular.schema.encoding import EncodedTable

METRICS = ("learned", "gower", "standard", "euclidean")
_SCORES = np.linspace(-3, 3, 25)
_SHARES = np.array([NormalDist().cdf(score) for score in _SCORES])
_LINEAR_SHARE = 0.3


class FeatureSpace:
    """A feature for each column, then three for the place, if there is one.

    Latitude and longitude count on their own only for a row that lacks the other.
    """

    def __init__(self, table: EncodedTable, metric: str) -> None:
        self.place, self.power = table.place, 1 if metric == "gower" else 2
        self.kinds = np.where(table.nominal, CATEGORY, NUMBER)
        self.warps = np.full((table.width, 2, len(_SCORES) + 1), np.nan)
        """By column, its knots and their scores; then NaN; and last, the raw scale's slope."""
        units = np.ones(table.width)
        for column in np.flatnonzero(~table.nominal).tolist() if metric != "euclidean" else ():
            seen = np.sort(table.seen(column))
            if not len(seen) or seen[0] == seen[-1]:
                units[column] = np.inf
            elif metric == "learned":
                knots, scores, slope = _warp(seen, column in (self.place or ()))
                self.warps[column, :, : len(knots)] = knots, scores
                self.warps[column, 1, -1] = slope
            else:
                units[column] = seen[-1] - seen[0] if metric == "gower" else seen.std()
        if self.place is not None:
            self.kinds = np.append(self.kinds, [PLACE, PLACE_REST, PLACE_REST])
            if metric == "euclidean":
                units[list(self.place)] = 180 / np.pi / EARTH_RADIUS_KM
            units = np.append(units, [self._place_unit(table.values, metric), np.inf, np.inf])
        self.weights = units ** -float(self.power)
        """The weights that put all features on the metric's scale."""

    def _place_unit(self, values: Floats, metric: str) -> float:
        if metric == "euclidean":
            return 1 / EARTH_RADIUS_KM
        points = self._points(values)
        points = points[~np.isnan(points[:, 0])]
        if not len(points) or (points == points[0]).all():
            return np.inf
        if metric == "gower":
            diagonal = np.linalg.norm(np.ptp(points, axis=0))
            return float(2 * np.arcsin(min(diagonal / 2, 1)))
        return float(np.sqrt(points.var(axis=0).sum()))

    def _points(self, values: Floats) -> Floats:
        points = unit_vectors(*values[:, self.place].T)
        points[np.isnan(points[:, 0])] = np.nan  # a latitude alone is no place
        return points

    def features(self, values: Floats) -> Floats:
        is_warped = not np.isnan(self.warps[:, 0, 0]).all()
        features = _warped(np.ascontiguousarray(values), self.warps) if is_warped else values
        return features if self.place is None else np.hstack([features, self._points(values)])

    def counting(self, values: Floats) -> Floats:
        """For each row, 1 for the features that count and 0 for the rest."""
        known = ~np.isnan(values)
        if self.place is not None:
            placed = known[:, self.place].all(axis=1)
            known[np.ix_(np.flatnonzero(placed), np.array(self.place))] = False
            known = np.column_stack([known, placed, np.zeros((len(known), 2), bool)])
        return np.asarray(known & (self.weights > 0), float)

    def from_columns(self, by_column: Floats) -> Floats:
        """A figure for each feature from one for each column. The place gets its columns' sum."""
        if self.place is None:
            return by_column
        both = by_column[:, self.place].sum(axis=1)
        return np.column_stack([by_column, both, both, both])


def _warp(seen: Floats, straight: bool) -> tuple[Floats, Floats, float]:
    """Mostly normal scores, which tame skew, with enough of the raw scale to keep outliers out."""
    knots = np.unique(seen[(_SHARES * len(seen)).astype(int)])
    ranks = (np.searchsorted(seen, knots) + np.searchsorted(seen, knots, "right")) / 2
    scores = np.interp(ranks / len(seen), _SHARES, _SCORES)
    linear = 1.0 if straight else _LINEAR_SHARE
    return knots, (1 - linear) * scores, linear / seen.std()


@kernel
def _warped(values: Floats, warps: Floats) -> Floats:
    """`np.interp` for all columns at once, since a call for each is slow on a few rows."""
    features = values.copy()
    for row in range(len(values)):
        for column in range(len(warps)):
            value, first = values[row, column], warps[column, 0, 0]
            if first != first:
                continue
            at = 0
            for knot in range(1, warps.shape[2]):
                at += warps[column, 0, knot] <= value
            low, high, score = warps[column, 0, at], warps[column, 0, at + 1], warps[column, 1, at]
            if low < value < high:
                score += (warps[column, 1, at + 1] - score) / (high - low) * (value - low)
            features[row, column] = score + (value - first) * warps[column, 1, -1]
    return features
