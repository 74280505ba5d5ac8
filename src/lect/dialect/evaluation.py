"""How well respondents were located."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints32
from lect.core.results import Estimate
from lect.dialect.locate.batches import Locations
from lect.dialect.locate.locator import Locator
from lect.dialect.surfaces.regions import DialectRegions
from lect.geo.sphere import distance_km
from lect.stats.evaluation import NO_BETTER, Evaluation
from lect.stats.metrics import ClusterBootstrap, Scores

_TRAINING_VARIANCE = 0.25
_CALIBRATION_VARIANCE = 1.5
"""One half of the rows calibrates and the other measures, but the saved model is calibrated on
both. Its coverage then differs from the measured one by 2.5 times a half's variance."""


def km(distance: float) -> str:
    """A distance with as many digits as it deserves."""
    return f"{distance:,.{1 if distance < 20 else 0}f} km"


@dataclass(frozen=True)
class LocationScore:
    asked: int | None
    """The length of the adaptive quiz, or None for whole sheets."""
    respondents: int
    median_km: Estimate
    mean_km: Estimate
    coverage_80: Estimate
    baseline_km: float
    """The median error of one guess for everybody."""
    regions: list[dict[str, Any]]
    beats_baseline: bool = True

    @property
    def _figures(self) -> dict[str, Estimate]:
        return {name: getattr(self, name) for name in ("median_km", "mean_km", "coverage_80")}

    def store(self) -> dict[str, Any]:
        return {**vars(self), "intervals": self._figures}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> "LocationScore":
        figures = {name: Estimate(**value) for name, value in stored["intervals"].items()}
        plain = {name: stored[name] for name in ("asked", "respondents", "baseline_km", "regions")}
        return cls(**plain, **figures, beats_baseline=bool(stored.get("beats_baseline", True)))  # type: ignore[arg-type]

    def evaluation(self, source: str = "") -> Evaluation:
        """`source` is the credit of the survey that trained the model."""
        basis = "all their answers" if self.asked is None else f"{self.asked} adaptive questions"
        median, regions = self.median_km, pl.DataFrame(self.regions)
        findings = [
            f"From {basis}, {self.respondents:,} respondents are placed a median "
            f"{km(median.value)} from home (95%: {km(median.low)} to {km(median.high)}), and a "
            f"mean {km(self.mean_km.value)}. One guess for everybody misses by "
            f"{km(self.baseline_km)}.",
            f"The 80% region holds {self.coverage_80:.1%} of them.",
        ]
        if source:
            findings.append(f"Model trained on: {source}")
        return Evaluation(
            findings,
            Scores(self._figures),
            {"median_km": self.baseline_km},
            {n: getattr(self, n) for n in ("baseline_km", "asked", "respondents", "regions")},
            breakdowns={"By dialect region, named after a city at its core": regions},
            warnings=[] if self.beats_baseline else [NO_BETTER],
            frame=regions,
        )


def score(
    locator: Locator,
    guesses: Locations,
    vectors: Floats,
    cell: Ints32,
    regions: DialectRegions,
    asked: int | None,
    seed: int,
    of_training: bool = False,
) -> LocationScore:
    """`cell` is each respondent's true cell, or -1 off the map.

    Scores `of_training` stand for a model that is then trained on every row.
    """
    errors = distance_km(guesses.vectors, vectors).round(6)
    covered = locator.covers(guesses.mass_before, guesses.evidence, cell) & (cell >= 0)
    region = np.where(cell >= 0, regions.of_cell[cell], len(regions.names))
    rows = [
        {
            "region": name,
            "respondents": int(here.sum()),
            "median_km": float(np.median(errors[here])),
            "mean_km": float(np.sort(errors[here]).mean()),
            "coverage_80": float(covered[here].mean()),
        }
        for index, name in enumerate([*regions.names, "off the map"])
        if (here := region == index).any()
    ]
    blind = distance_km(_best_single_guess(locator), vectors).round(6)
    order = np.lexsort((covered, blind, errors))  # so that the order of rows changes no draw
    keys = np.arange(len(order), dtype=np.uint64)
    resampler, for_coverage = (
        ClusterBootstrap(keys, seed, training_variance=variance * of_training)
        for variance in (_TRAINING_VARIANCE, _CALIBRATION_VARIANCE)
    )
    medians = resampler.medians(errors[order])
    return LocationScore(
        asked,
        len(errors),
        resampler.interval(medians, 0),
        resampler.error(resampler.means(errors[order])),
        for_coverage.share(resampler.means(covered[order].astype(float)), len(order)),
        float(np.median(blind)),
        rows,
        resampler.interval(resampler.medians(blind[order]) - medians).low > 0,
    )


def _best_single_guess(locator: Locator) -> Floats:
    """The zone with the least median distance to the training respondents."""
    zones = locator.surfaces.zones
    weights = zones.total(locator.surfaces.density)
    medians = np.quantile(zones.apart_km, 0.5, axis=1, weights=weights, method="inverted_cdf")
    return np.asarray(zones.centres[medians.argmin()])
