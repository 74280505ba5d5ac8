"""Sample weights, as a caller gives them."""

from typing import Any

import numpy as np

from lect.core.arrays import Floats
from lect.core.errors import LectError


def sample_weights(given: Any, rows: int) -> Floats:
    """A checked weight for each row; 1 if none are given."""
    weights = np.ones(rows) if given is None else np.asarray(given, float)
    if weights.shape != (rows,):
        raise LectError(f"There are {rows:,} rows. Give one <<sample_weight>> for each.")
    if not np.isfinite(weights).all() or (weights < 0).any() or (rows and not weights.any()):
        raise LectError("Each <<sample_weight>> must be 0 or more, and not all may be zero.")
    return weights
