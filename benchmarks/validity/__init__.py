"""How often lect's intervals hold the truth, and how often it calls noise noise.

Each module of this package simulates studies whose truth is known. See `__main__` to run them.
"""

import importlib
import pkgutil
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lect.core.messages import muted


@dataclass(frozen=True)
class Aim:
    """The rate that a figure should have, and the range in which it passes."""

    nominal: float | None
    low: float
    high: float


CI95 = Aim(0.95, 0.92, 0.98)
NOISE = Aim(None, 0.9, 1.0)
"""For "called noise" where there is no signal."""
SIGNAL = Aim(None, 0.0, 0.1)
"""For "called noise" where there is a modest signal."""


def region(level: float) -> Aim:
    """The aim of a prediction interval or region."""
    return Aim(level, level - 0.04, level + 0.04)


@dataclass(frozen=True)
class Design:
    command: str
    title: str
    simulate: Callable[..., Mapping[str, float]]
    aims: Mapping[str, Aim]
    short_runs: int
    needs_data: bool

    @property
    def name(self) -> str:
        return f"{self.command}: {self.title}"

    def rates(self, runs: int, data: Path | None = None) -> dict[str, float]:
        """Each figure's mean over seeded runs."""
        seed, given = zlib.crc32(self.name.encode()), [data] if self.needs_data else []
        with muted():
            found = [self.simulate(np.random.default_rng([seed, n]), *given) for n in range(runs)]
        return {figure: float(np.nanmean([run[figure] for run in found])) for figure in self.aims}


_DESIGNS: list[Design] = []


def design(
    command: str, title: str, aims: Mapping[str, Aim], short_runs: int = 0, needs_data: bool = False
):
    """Register a function that simulates and analyses one study.

    It takes a generator, and the data folder if it `needs_data`. For each of `aims` it returns
    whether the interval held the truth (or the share of them that did), or whether the result was
    called noise. The tests run it `short_runs` times.
    """

    def register(simulate):
        _DESIGNS.append(Design(command, title, simulate, aims, short_runs, needs_data))
        return simulate

    return register


def designs() -> list[Design]:
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}")
    return sorted(_DESIGNS, key=lambda found: found.command)


def holds(estimate, truth: float) -> bool:
    return bool(estimate.low <= truth <= estimate.high)
