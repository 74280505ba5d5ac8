"""Scores of predictions against the truth, with intervals that resample whole groups."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.arrays import Floats, Integers, Ints, Keys
from lect.core.hashing import mix
from lect.core.results import Estimate, estimate_frame, with_intervals
from lect.stats.intervals import BOOTSTRAP_DRAWS, Z95, percentile_interval, wilson

CLASS_METRICS = ("macro_f1", "accuracy", "balanced_accuracy", "weighted_f1", "macro_precision")
_MOST_CLUSTERS = 500
_MOST_MEDIAN_STEPS = 400
_TINY = 1e-300


def confusion_matrix(truth: Integers, predicted: Integers, classes: int) -> Ints:
    """Counts with a row per true class and a column per predicted class."""
    cells = (truth.astype(np.int64) * classes + predicted)[predicted >= 0]
    return np.bincount(cells, minlength=classes * classes).reshape(classes, classes)


def tally(
    truth: Integers, predicted: Integers, classes: int, weights: Floats | None = None
) -> NDArray[Any]:
    """For each class, its correct, true and predicted rows: all that the metrics need.

    A prediction of -1 is none, and counts as a miss.
    """
    parts = ((truth, truth == predicted), (truth, slice(None)), (predicted, predicted >= 0))
    return np.stack(
        [np.bincount(of[at], None if weights is None else weights[at], classes) for of, at in parts]
    )


def metrics_from_tally(counts: NDArray[Any]) -> dict[str, Floats]:
    """Every metric from tallies of shape (..., 3, classes). Absent classes don't count."""
    correct, true, predicted = np.moveaxis(counts, -2, 0)
    precision, recall = correct / np.maximum(predicted, _TINY), correct / np.maximum(true, _TINY)
    f1 = 2 * correct / np.maximum(true + predicted, _TINY)
    present = np.maximum((true + predicted > 0).sum(axis=-1), 1)
    rows = np.maximum(true.sum(axis=-1), _TINY)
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


def class_metric(
    name: str, truth: Integers, predicted: Integers, classes: int, weights: Floats | None = None
) -> float:
    return float(metrics_from_tally(tally(truth, predicted, classes, weights))[name])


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

    Args:
        training_variance: For cross-validated predictions, the variance that comes from training,
            as a multiple of that from the scored rows. Each row also trains the models of the
            others, so it nears 1 where the model fits mostly noise (Bates et al. 2023).
    """

    def __init__(
        self,
        group_keys: Keys,
        seed: int,
        sample_weights: Floats | None = None,
        training_variance: float = 0.0,
    ) -> None:
        self.sample_weights, self.training_variance = sample_weights, training_variance
        distinct, group = np.unique(mix(group_keys, seed), return_inverse=True)
        self.clusters = min(len(distinct), _MOST_CLUSTERS)
        self.groups = len(distinct)
        self.cluster = group % self.clusters
        self.weights = _bootstrap_weights(self.clusters, seed)

    @cached_property
    def widening(self) -> float:
        """The factor on an interval's width, for training and for few or unequal groups."""
        from scipy.special import stdtrit

        sizes = np.bincount(self.cluster, self.sample_weights)
        effective = max(sizes.sum() ** 2 / (sizes @ sizes), 2)  # Kish's number of groups
        variance = (1 + self.training_variance) * effective / (effective - 1)
        return float(stdtrit(effective - 1, 0.975) / Z95 * variance**0.5)

    def interval(self, draws: Floats, low: float = -np.inf, high: float = np.inf) -> Estimate:
        """The observed figure, with its widened percentile interval."""
        found = estimate(draws)
        if self.groups < 2:
            return Estimate(found.value, low, high)
        ends = found.value + self.widening * (np.array([found.low, found.high]) - found.value)
        return Estimate(found.value, *ends.clip(low, high).tolist())

    def error(self, draws: Floats) -> Estimate:
        """The same for a size, such as an RMSE: symmetric in logs, since large errors are rare."""
        if self.groups < 2 or not (draws > 0).all():
            return self.interval(draws, 0)
        factor = float(np.exp(Z95 * self.widening * np.log(draws[1:]).std()))
        return Estimate(float(draws[0]), float(draws[0] / factor), float(draws[0] * factor))

    def share(self, draws: Floats, trials: float) -> Estimate:
        """A share of `trials` rows, with Wilson's interval at the effective sample size (after Korn
        and Graubard 1998). That is at most `trials`, as a few perfect rows show no variance."""
        value, defined = float(draws[0]), draws[1:][np.isfinite(draws[1:])]
        if self.groups < 2 or not trials or not len(defined):
            return Estimate(value, 0.0, 1.0)
        if (variance := defined.var()) > 0 and np.ptp(defined) > 1e-9 and 0 < value < 1:
            trials = min(trials, value * (1 - value) / variance)
        else:
            trials = min(trials, len(self.cluster)) * self.groups / len(self.cluster)
        trials /= self.widening**2
        return replace(wilson(value * trials, trials), value=value)

    def sums(self, values: NDArray[Any]) -> Floats:
        """The sum of a value per row: first as observed, then in each draw."""
        if self.sample_weights is not None:
            values = values * self.sample_weights
        return np.asarray(self.weights @ np.bincount(self.cluster, values, self.clusters))

    def means(self, values: Floats) -> Floats:
        return self.sums(values) / self.sums(np.ones(len(values)))

    def medians(self, values: Floats) -> Floats:
        """The median of a value per row: first as observed, then in each draw."""
        order = np.argsort(values, kind="stable")
        # A draw's median lies near the observed one, so the rows far below it are only counted.
        reach = int(6 * len(values) / self.clusters**0.5) + 1
        first = max(len(values) // 2 - reach, 0)
        near = order[first : len(values) // 2 + reach : -(-2 * reach // _MOST_MEDIAN_STEPS)]
        steps = np.searchsorted(values[near], values).clip(max=len(near) - 1)
        counts = np.bincount(self.cluster * len(near) + steps, None, self.clusters * len(near))
        below = self.weights @ counts.reshape(self.clusters, -1).cumsum(axis=1).astype(float)
        draws: Floats = values[near][(below >= below[:, -1:] / 2).argmax(axis=1)]
        draws[0] = np.median(values)
        return draws

    def class_metrics(
        self, truth: Integers, predicted: Integers, classes: int
    ) -> dict[str, Floats]:
        """Each metric: first as observed, then in each draw."""
        offset = self.cluster * classes
        claimed = np.where(predicted >= 0, offset + predicted, -1)
        counts = tally(offset + truth, claimed, self.clusters * classes, self.sample_weights)
        by_cluster = counts.reshape(3, self.clusters, classes).swapaxes(0, 1)
        drawn = self.weights @ by_cluster.reshape(self.clusters, -1).astype(float)
        return metrics_from_tally(drawn.reshape(-1, 3, classes))


def estimate(observed_then_draws: Floats) -> Estimate:
    return percentile_interval(observed_then_draws[0], observed_then_draws[1:])


@dataclass(frozen=True)
class Scores:
    """A model's metrics. All but `overall` are empty unless it predicts classes.

    Attributes:
        overall: Each metric, such as "accuracy" or "rmse", as an `Estimate`.
        labels: The classes.
        rows: The number of rows in each class.
        confusion: Counts with a row per true class and a column per predicted class.
        by_class: For "precision", "recall" and "f1", an `Estimate` for each class.
    """

    overall: dict[str, Estimate] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    rows: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    confusion: Ints = field(default_factory=lambda: np.zeros((0, 0), np.int64))
    by_class: dict[str, list[Estimate]] = field(default_factory=dict)

    def to_frame(self) -> pl.DataFrame:
        if not self.labels:
            return estimate_frame(self.overall)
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
        found = with_intervals(self.overall)
        if self.labels:
            found |= {"classes": self.to_frame().to_dicts(), "confusion": self.confusion.tolist()}
        return found

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        classes = len(saved["labels"])
        return cls(
            {name: Estimate.restore(found) for name, found in saved["overall"].items()},
            list(map(str, saved["labels"])),
            np.array(saved["rows"], np.int64).reshape(classes),
            np.array(saved["confusion"], np.int64).reshape(classes, classes),
            {name: list(map(Estimate.restore, row)) for name, row in saved["by_class"].items()},
        )


def score_classes(
    truth: Integers, predicted: Integers, labels: list[str], resampler: ClusterBootstrap
) -> Scores:
    classes = len(labels)
    drawn = resampler.class_metrics(truth, predicted, classes)
    correct, true, claimed = tally(truth, predicted, classes)
    # A draw without any of a class's groups says nothing about that class.
    for name in ("precision", "recall", "f1"):
        drawn[name][1:][(drawn["rows"][1:] == 0) & (true > 0)] = np.nan
    trials = {"precision": claimed, "recall": true, "f1": true + claimed - correct}
    return Scores(
        {name: resampler.share(drawn[name], len(truth)) for name in CLASS_METRICS},
        labels,
        true,
        confusion_matrix(truth, predicted, classes),
        {
            name: [resampler.share(drawn[name][:, label], sizes[label]) for label in range(classes)]
            for name, sizes in trials.items()
        },
    )


def regression_draws(
    truth: Floats, predicted: Floats, resampler: ClusterBootstrap
) -> dict[str, Floats]:
    """RMSE, mean absolute error and Pearson's r: first as observed, then in each draw."""
    x, y, error = truth - truth.mean(), predicted - predicted.mean(), predicted - truth
    mean_x, mean_y, xx, yy, xy, squared, absolute = (
        resampler.means(values) for values in (x, y, x * x, y * y, x * y, error**2, abs(error))
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = (xy - mean_x * mean_y) / np.sqrt((xx - mean_x**2) * (yy - mean_y**2))
    return {"rmse": np.sqrt(squared), "mae": absolute, "correlation": correlation}


def score_numbers(truth: Floats, predicted: Floats, resampler: ClusterBootstrap) -> Scores:
    drawn = regression_draws(truth, predicted, resampler)
    errors = {name: resampler.error(drawn[name]) for name in ("rmse", "mae")}
    return Scores({**errors, "correlation": resampler.interval(drawn["correlation"], -1, 1)})


def r_squared(truth: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    """The share of the variance that is explained; 1 or 0 for a constant, as in scikit-learn."""
    residual, total = (
        np.average((truth - guess) ** 2, weights=weights)
        for guess in (predicted, np.average(truth, weights=weights))
    )
    return float(1 - residual / total) if total else float(residual == 0)
