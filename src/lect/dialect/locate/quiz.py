"""Choosing one taker's next question."""

import numpy as np

from lect.core.arrays import Bools, Floats
from lect.core.errors import LectError
from lect.core.hashing import mix
from lect.dialect.locate.locator import Locator

_VARIATION = 0.3
"""A taker's seed lowers each question's expected gain by up to this share."""
_NEAR = 1 / 25


def choose_question(
    locator: Locator,
    sheet: Floats,
    unasked: Bools,
    seed: int | None,
    stop_at: float | None,
    within_km: float | None,
) -> int | None:
    if stop_at is not None and not 0 < stop_at <= 1:
        raise LectError(f"stop_at is a probability above 0 and up to 1, not {stop_at}.")
    if not unasked.any():
        return None
    beliefs = locator.beliefs(sheet)
    if stop_at is not None and sheet.any():
        reach = _NEAR * locator.grid.span_km if within_km is None else within_km
        if (beliefs @ (locator.surfaces.zones.apart_km <= reach + 1e-3)).max() >= stop_at:
            return None
    gains = locator.surfaces.information_gain(beliefs)[0]
    if seed is not None:
        gains *= 1 - _VARIATION * (mix(np.arange(len(gains)), int(seed)) / 2.0**64)
    return int(np.where(unasked, gains, -1).argmax())
