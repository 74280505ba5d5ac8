"""Scores of predictions against the truth, with intervals that resample whole groups."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.arrays import Floats, Integers, Ints, Keys
from lect.core.hashing import mix
from lect.core.results import Estimate, with_intervals
from lect.stats.intervals import BOOTSTRAP_DRAWS, percentile_interval, wilson

CLASS_METRICS = ("macro_f1", "accuracy", "balanced_accuracy", "weighted_f1", "macro_precision")
_MOST_CLUSTERS = 500


def confusion_matrix(truth: Integers, predicted: Integers, classes: int) -> Ints:
    """Counts with a row per true class and a column per predicted class."""
    cells = (truth.astype(np.int64) * classes + predicted)[predicted >= 0]
    return np.bincount(cells, minlength=classes * classes).reshape(classes, classes)


def tally(truth: Integers, predicted: Integers, classes: int) -> Ints:
    """For each class, its correct, true and predicted rows: all that the metrics need.

    A prediction of -1 is none, and counts as a miss.
    """
    parts = (truth[truth == predicted], truth, predicted[predicted >= 0])
    return np.stack([np.bincount(part, minlength=classes) for part in parts])


def metrics_from_tally(counts: NDArray[Any]) -> dict[str, Floats]:
    """Every metric from tallies of shape (..., 3, classes). Absent classes don't count."""
    correct, true, predicted = np.moveaxis(counts, -2, 0)
    precision, recall = correct / np.maximum(predicted, 1), correct / np.maximum(true, 1)
    f1 = 2 * correct / np.maximum(true + predicted, 1)
    present = np.maximum((true + predicted > 0).sum(axis=-1), 1)
    rows = np.maximum(true.sum(axis=-1), 1)
    return {
        "macro_f1": f1.sum(axis=-1) / present,
        "accuracy": correct.sum(axis=-1) / rows,
        "balanced_accuracy": recall.sum(axis=-1) / np.maximum((true > 0).sum(axis=-1), 1),
        "weighted_f1": (f1 * true).sum(axis=-1) / rows,
        "macro_precision": precision.sum(axis=-1) / present,
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "rows": true,
    }


def class_metric(name: str, truth: Integers, predicted: Integers, classes: int) -> float:
    return float(metrics_from_tally(tally(truth, predicted, classes))[name])


@lru_cache(4)
def _bootstrap_weights(clusters: int, seed: int) -> Floats:
    """How often each cluster counts: first as observed, then in each draw."""
    even = np.full(clusters, 1 / clusters)
    drawn = np.random.default_rng(seed).multinomial(clusters, even, BOOTSTRAP_DRAWS)
    weights = np.vstack([np.ones(clusters), drawn])
    weights.flags.writeable = False
    return weights


class ClusterBootstrap:
    """Bootstrap draws of groups of rows. One resampler gives paired draws for several models.

    Groups are pooled at random into a few hundred clusters, which leaves the variance as it
    is and makes the cost independent of the number of rows.
    """

    def __init__(self, group_keys: Keys, seed: int) -> None:
        distinct, group = np.unique(mix(group_keys, seed), return_inverse=True)
        self.clusters = min(len(distinct), _MOST_CLUSTERS)
        self.groups = len(distinct)
        self.cluster = group % self.clusters
        self.weights = _bootstrap_weights(self.clusters, seed)

    def sums(self, values: NDArray[Any]) -> Floats:
        """The sum of a value per row: first as observed, then in each draw."""
        return np.asarray(self.weights @ np.bincount(self.cluster, values, self.clusters))

    def share(self, draws: Floats, trials: float) -> Estimate:
        """A share of `trials` rows. A bootstrap of a few perfect rows shows no doubt at all, so
        Wilson's interval is the floor."""
        found = estimate(draws)
        if found.low == found.high:
            trials *= self.groups / len(self.cluster)
        floor = wilson(found.value * trials, trials)
        return Estimate(found.value, min(found.low, floor.low), max(found.high, floor.high))

    def class_metrics(
        self, truth: Integers, predicted: Integers, classes: int
    ) -> dict[str, Floats]:
        """Each metric: first as observed, then in each draw."""
        offset = self.cluster * classes
        claimed = np.where(predicted >= 0, offset + predicted, -1)
        counts = tally(offset + truth, claimed, self.clusters * classes)
        by_cluster = counts.reshape(3, self.clusters, classes).swapaxes(0, 1)
        drawn = self.weights @ by_cluster.reshape(self.clusters, -1).astype(float)
        return metrics_from_tally(drawn.reshape(-1, 3, classes))


def estimate(observed_then_draws: Floats) -> Estimate:
    return percentile_interval(observed_then_draws[0], observed_then_draws[1:])


@dataclass(frozen=True)
class ClassScores:
    """How well predicted classes match the true ones."""

    labels: list[str]
    rows: Ints
    confusion: Ints
    overall: dict[str, Estimate]
    by_class: dict[str, list[Estimate]]
    """Precision, recall and F1."""

    def to_frame(self) -> pl.DataFrame:
        columns: dict[str, Any] = {"label": self.labels, "rows": self.rows}
        for name, estimates in self.by_class.items():
            columns[name] = [item.value for item in estimates]
            columns[f"{name}_low"] = [item.low for item in estimates]
            columns[f"{name}_high"] = [item.high for item in estimates]
        return pl.DataFrame(columns)

    def readable_frame(self) -> pl.DataFrame:
        shown = {name: list(map(str, values)) for name, values in self.by_class.items()}
        return pl.DataFrame({"label": self.labels, "rows": self.rows, **shown})

    def to_dict(self) -> dict[str, Any]:
        return {
            **with_intervals(self.overall),
            "classes": self.to_frame().to_dicts(),
            "confusion": self.confusion.tolist(),
        }


def score_classes(
    truth: Integers, predicted: Integers, labels: list[str], resampler: ClusterBootstrap
) -> ClassScores:
    classes = len(labels)
    drawn = resampler.class_metrics(truth, predicted, classes)
    correct, true, claimed = tally(truth, predicted, classes)
    # A draw without any of a class's groups says nothing about that class.
    for name in ("precision", "recall", "f1"):
        drawn[name][1:][(drawn["rows"][1:] == 0) & (true > 0)] = np.nan
    trials = {"precision": claimed, "recall": true, "f1": true + claimed - correct}
    return ClassScores(
        labels,
        true,
        confusion_matrix(truth, predicted, classes),
        {name: resampler.share(drawn[name], len(truth)) for name in CLASS_METRICS},
        {
            name: [resampler.share(drawn[name][:, label], sizes[label]) for label in range(classes)]
            for name, sizes in trials.items()
        },
    )


def regression_draws(
    truth: Floats, predicted: Floats, resampler: ClusterBootstrap
) -> dict[str, Floats]:
    """RMSE, mean absolute error and Pearson's r: first as observed, then in each draw."""
    rows = resampler.sums(np.ones(len(truth)))
    x, y, error = truth - truth.mean(), predicted - predicted.mean(), predicted - truth
    mean_x, mean_y, xx, yy, xy, squared, absolute = (
        resampler.sums(values) / rows
        for values in (x, y, x * x, y * y, x * y, error**2, abs(error))
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = (xy - mean_x * mean_y) / np.sqrt((xx - mean_x**2) * (yy - mean_y**2))
    return {"rmse": np.sqrt(squared), "mae": absolute, "correlation": correlation}


def score_numbers(
    truth: Floats, predicted: Floats, resampler: ClusterBootstrap
) -> dict[str, Estimate]:
    drawn = regression_draws(truth, predicted, resampler)
    return {name: estimate(draws) for name, draws in drawn.items()}
