"""The user's settings, checked, with the defaults that follow from one another filled in."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

from lect.core.errors import LectError, check_choice, quoted
from lect.neighbors.votes import WEIGHTINGS
from lect.tabular.knn.space import METRICS

AGGREGATES = ("mean", "median", "mode")
PLAIN_K = 5
FEWEST_TO_LEARN = 30
"""With fewer rows, learned weights and corrections would only fit noise."""


@dataclass(frozen=True)
class KnnSettings:
    metric: str
    k: int | None
    radius: float | None
    weighting: str
    aggregate: str
    correct: bool
    plain: bool
    max_donors: int | None
    seed: int

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, METRICS)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_choice("aggregate", self.aggregate, AGGREGATES)
        for name, least in (("k", 1), ("max_donors", 1), ("seed", 0)):
            value = getattr(self, name)
            unset = value is None and least
            if not unset and not (isinstance(value, Integral) and least <= int(value) < 2**62):
                raise LectError(f"{name} must be a whole number from {least}, not {quoted(value)}.")
        if self.radius is not None:
            if not (isinstance(self.radius, Real) and 0 <= self.radius < float("inf")):
                raise LectError(f"The radius must be 0 or more, not {quoted(self.radius)}.")
            if self.metric == "learned":
                raise LectError(
                    "Learned distances have no fixed unit. Give a radius another metric."
                )
        if self.correct and (self.metric, self.aggregate) != ("learned", "mean"):
            raise LectError("The correction needs the learned metric and the mean. Leave it off.")

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        k, radius, weights, aggregate = chosen = [
            settings[name] for name in ("k", "radius", "weights", "aggregate")
        ]
        plain = bool(settings["plain"])
        metric = settings["metric"] or ("gower" if plain or radius is not None else "learned")
        # Whoever chooses how donors are combined expects exactly that.
        untouched = metric == "learned" and not plain and all(value is None for value in chosen)
        return cls(
            metric,
            k,
            radius,
            weights or ("kernel" if k is None and radius is None and not plain else "uniform"),
            aggregate or "mean",
            untouched if settings["correct"] is None else bool(settings["correct"]),
            plain,
            settings["max_donors"],
            settings["seed"],
        )

    @property
    def chooses_k(self) -> bool:
        return self.k is None and self.radius is None and not self.plain

    def learns(self, rows: int) -> bool:
        return self.metric == "learned" and rows >= FEWEST_TO_LEARN

    @property
    def tunes(self) -> bool:
        return self.chooses_k or self.metric == "learned"
