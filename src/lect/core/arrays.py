"""The array types, one for each dtype."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Ints32 = NDArray[np.int32]
Ints16 = NDArray[np.int16]
Integers = NDArray[np.integer]
"""Of any width."""
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
UInts32 = NDArray[np.uint32]
Keys = NDArray[np.uint64]
"""Hashes."""
