"""How well a table's columns are predicted out of sample."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import counted, listed
from lect.core.hashing import distinct_keys
from lect.core.results import Estimate, estimate_frame, format_cell
from lect.stats.evaluation import CHANCE, NO_BETTER, Evaluation
from lect.stats.intervals import Z95
from lect.stats.metrics import ClusterBootstrap, Scores, score_classes, score_numbers
from lect.tabular.knn.model import HeldOutCells
from lect.tabular.schema.columns import Column
from lect.tabular.schema.encoding import row_keys

_FEW_GROUPS = 20
_MEANS = ("accuracy", "rmse", "mae")
# Variance that resampling the scored rows misses, as multiples of what it finds. The validity
# benchmark set them. Training adds some, the more so the less the model gains on the baseline, and
# more again to F1 and correlations. A few groups seldom show how large an error can be.
_TRAINING_CLASSES, _TRAINING_NUMBERS, _TRAINING_RATIOS = 0.5, 0.3, 0.5
_SKEWED_ERRORS = 10


@dataclass(frozen=True, repr=False)
class ColumnScores:
    """One column's held-out predictions, and their metrics."""

    column: Column
    check: HeldOutCells
    seed: int
    how: str
    """Which rows were scored."""
    in_training: bool = False
    """Whether these rows were also each other's donors."""

    @property
    def rows(self) -> int:
        return len(self.check.truth)

    @cached_property
    def _resampler(self) -> ClusterBootstrap:
        return self._bootstrap(0.0)

    def _bootstrap(self, allowance: float) -> ClusterBootstrap:
        check = self.check
        if check.groups is not None:
            keys = check.groups.astype(np.uint64)
        else:
            pairs = np.column_stack([check.truth, check.predicted.astype(np.float32)])
            keys = distinct_keys(row_keys(pairs))
        if self.in_training:
            loss, baseline = (self._losses(g).mean() for g in (check.predicted, check.baseline))
            left = min(loss / baseline, 1.0) if baseline else 0.0
            allowance += left * (
                _TRAINING_CLASSES if self.column.categorical else _TRAINING_NUMBERS
            )
        if not self.column.categorical or check.groups is not None:
            allowance += _SKEWED_ERRORS / len(np.unique(keys))
        return ClusterBootstrap(keys, self.seed, training_variance=allowance)

    def _scores(self, resampler: ClusterBootstrap) -> Scores:
        truth, predicted = self.check.truth, self.check.predicted
        if not self.column.categorical:
            return score_numbers(truth, predicted, resampler)
        labels = list(self.column.categories)
        if truth.max() >= len(labels):
            labels.append("(unseen)")
        return score_classes(truth.astype(int), predicted.astype(int), labels, resampler)

    @cached_property
    def scores(self) -> Scores:
        found = self._scores(self._resampler)
        if not self.in_training:
            return found
        wider = self._scores(self._bootstrap(_TRAINING_RATIOS))
        means = {name: found.overall[name] for name in _MEANS if name in found.overall}
        return replace(wider, overall=wider.overall | means)

    @cached_property
    def error(self) -> Estimate:
        """The RMSE, or the share of wrong categories."""
        if not self.rows:
            return Estimate(np.nan, np.nan, np.nan)
        if self.column.categorical:
            wrong = self._resampler.means(self._losses(self.check.predicted))
            return self._resampler.share(wrong, self.rows)
        squares = self._resampler.means(self._losses(self.check.predicted))
        return self._resampler.error(np.sqrt(squares))

    def _losses(self, guesses: Floats) -> Floats:
        misses = self.check.truth - guesses
        return 1.0 * (misses != 0) if self.column.categorical else misses**2

    def few_groups(self) -> list[str]:
        if self.check.groups is None or self._resampler.groups >= _FEW_GROUPS:
            return []
        return [
            f"The scores rest on {counted(self._resampler.groups, 'group')}, too few for a "
            "reliable confidence interval. Other groups may score quite differently."
        ]

    @cached_property
    def gain(self) -> Estimate:
        """How far the mean loss is below the baseline's."""
        gains = self._losses(self.check.baseline) - self._losses(self.check.predicted)
        return self._resampler.interval(self._resampler.means(gains))

    @property
    def is_noise(self) -> bool:
        """Whether the gain over the baseline is within its own margin of error."""
        return not self.gain.low > 0

    @property
    def baseline_error(self) -> float:
        """The same for always answering with the mean or mode."""
        loss = float(self._losses(self.check.baseline).mean()) if self.rows else np.nan
        return loss if self.column.categorical else loss**0.5

    def evaluation(self, coverage: Estimate | None = None) -> Evaluation:
        """`coverage` is the share of these rows that their 90% prediction intervals cover."""
        name = self.column.name
        facts: dict[str, object] = {"target": name, "rows": self.rows}
        if not self.rows:
            return Evaluation(
                [f"Too few donors remain beside each fold to score {name}."], facts=facts
            )
        metrics, breakdowns = self.scores.overall, {}
        opening = f"On {self.rows:,} {self.how}, {name} is predicted with"
        if self.column.categorical:
            baseline = {"accuracy": 1 - self.baseline_error}
            breakdowns[""] = self.scores.readable_frame()
            findings = [
                f"{opening} accuracy {metrics['accuracy']} and macro-F1 {metrics['macro_f1']}.",
                f"Always answering with the commonest class scores {baseline['accuracy']:.3f}.",
            ]
        else:
            baseline = {"rmse": self.baseline_error}
            unit = " days" if self.column.kind == "date" else ""
            findings = [
                f"{opening} an RMSE of {readable(self.error)}{unit} and a mean absolute error of "
                f"{format_cell(metrics['mae'].value)}{unit}.",
                f"Always answering with the mean has an RMSE of {format_cell(baseline['rmse'])}.",
            ]
        if coverage is not None:
            facts["coverage_90"] = coverage.value
            findings.append(f"The 90% intervals cover {coverage:.1%}.")
        frame, warnings = estimate_frame(metrics), [NO_BETTER] * self.is_noise + self.few_groups()
        return Evaluation(findings, self.scores, baseline, facts, warnings, breakdowns, frame, self)


def evaluate_columns(scored: list[ColumnScores]) -> Evaluation:
    """An imputer's evaluation. Its metrics are named `<column>.rmse` or `<column>.error_rate`."""
    measured = {
        f"{s.column.name}.{'error_rate' if s.column.categorical else 'rmse'}": s
        for s in scored
        if s.rows
    }
    # Columns with as many scored cells share their bootstrap draws, if they come in turn.
    errors = {
        name: measured[name].error for name in sorted(measured, key=lambda n: measured[n].rows)
    }
    scores = Scores({name: errors[name] for name in measured})
    baseline = {name: s.baseline_error for name, s in measured.items()}
    frame = scores.to_frame().with_columns(baseline=pl.Series(baseline.values(), dtype=pl.Float64))
    findings = [
        "Errors are measured on observed cells, hidden as the missing values are: the RMSE of "
        "numbers, and the share of wrong categories. The baseline fills in the mean or mode."
    ]
    warnings = [warning for s in measured.values() for warning in s.few_groups()][:1]
    varying = [s for s in measured.values() if s.baseline_error > 0]
    weak = [s.column.name for s in varying if s.is_noise or s.error.value > 0.97 * s.baseline_error]
    if varying and _is_chance(varying):
        warnings.insert(0, f"{CHANCE} The fills are no better than the baseline, the mean or mode.")
    elif weak:
        warnings.insert(
            0, f"The fills are little or no better than the baseline in {listed(weak)}."
        )
    return Evaluation(findings, scores, baseline, {}, warnings, {"": frame}, frame)


def _is_chance(scored: list[ColumnScores]) -> bool:
    """Whether no more columns beat their baseline than one in 40, as chance allows, and none does
    after Bonferroni's correction."""
    gains = [s.gain for s in scored if not s.is_noise]
    widening = NormalDist().inv_cdf(1 - 0.025 / len(scored)) / Z95
    is_clear = any(gain.value > widening * (gain.value - gain.low) for gain in gains)
    return len(gains) <= len(scored) // 40 and not is_clear


def readable(estimate: Estimate) -> str:
    value, low, high = map(format_cell, (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low} to {high})" if value else ""
