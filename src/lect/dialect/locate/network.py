"""A small network that corrects what the surfaces get wrong by taking answers one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Floats, Singles
from lect.dialect.surfaces.shares import summed


@dataclass(frozen=True)
class Network:
    """One hidden layer. Its output is added to each zone's log posterior."""

    into: Singles
    bias: Singles
    out: Singles

    @cached_property
    def _exact_out(self) -> Floats:
        """In single precision, a product's rounding would show which rows came with a row."""
        return self.out.astype(float)

    def __call__(self, sheets: Floats) -> Floats:
        hidden = summed(sheets * input_scale(sheets.sum(axis=1))[:, None], self.into) + self.bias
        out = self.out if sheets.dtype == np.float32 else self._exact_out
        return np.asarray(np.maximum(hidden, 0) @ out)

    @classmethod
    def mean(cls, networks: "Sequence[Network]") -> "Network":
        """One wider network, whose output is the mean of theirs."""
        into, bias, out = zip(*((one.into, one.bias, one.out) for one in networks), strict=True)
        return cls(np.hstack(into), np.hstack(bias), np.vstack(out) / len(networks))


def input_scale(answered: NDArray[Any]) -> NDArray[Any]:
    """What keeps the hidden layer's size steady from a few answers to hundreds."""
    return np.asarray((25 / (answered + 5)) ** 0.5)
