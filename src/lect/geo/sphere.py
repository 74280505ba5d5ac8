"""Points on the globe, as degrees and as unit vectors."""

import numpy as np
from numpy.typing import ArrayLike

from lect.core.arrays import Floats

EARTH_RADIUS_KM = 6371.0088


def unit_vectors(lat: ArrayLike, lon: ArrayLike) -> Floats:
    north, east = np.radians(np.asarray(lat, float)), np.radians(np.asarray(lon, float))
    ring = np.cos(north)
    return np.stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)], axis=-1)


def degrees(vectors: Floats) -> tuple[Floats, Floats]:
    """The latitude and longitude that vectors of any length point to."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def chord_to_km(chord: ArrayLike) -> Floats:
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(np.asarray(chord) / 2, 1)))


def distance_km(first: Floats, second: Floats) -> Floats:
    """The great-circle distance between unit vectors.

    >>> round(float(distance_km(unit_vectors(48.857, 2.352), unit_vectors(51.507, -0.128))))
    343
    """
    return chord_to_km(np.linalg.norm(first - second, axis=-1))


def mean_position(vectors: Floats, weights: ArrayLike | None = None) -> tuple[float, float]:
    lat, lon = degrees(np.average(vectors, axis=0, weights=weights))  # type: ignore[arg-type]
    return float(lat), float(lon)
