"""What the table models report: scores, the quality of fills, and the evidence for one cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lect.core.hashing import distinct_keys
from lect.core.results import Estimate, Result, estimate_frame, format_cell, with_intervals
from lect.io.columns.cells import as_text
from lect.stats.intervals import wilson
from lect.stats.metrics import ClassScores, ClusterBootstrap, score_classes, score_numbers
from lect.tabular.knn.model import HeldOutCells
from lect.tabular.schema.columns import Column
from lect.tabular.schema.encoding import row_keys

_PRINTED_COLUMNS = 8


@dataclass(frozen=True, repr=False)
class ColumnScores(Result):
    """How well one column was predicted in rows that played no part in tuning."""

    column: Column
    check: HeldOutCells
    seed: int
    how: str
    coverage: Estimate | None = None
    """The share of these rows that their 90% intervals cover."""

    @property
    def rows(self) -> int:
        return len(self.check.truth)

    @cached_property
    def _resampler(self) -> ClusterBootstrap:
        pairs = np.column_stack([self.check.truth, self.check.predicted.astype(np.float32)])
        return ClusterBootstrap(distinct_keys(row_keys(pairs)), self.seed)

    @cached_property
    def classes(self) -> ClassScores:
        labels = list(self.column.categories)
        truth, predicted = self.check.truth.astype(np.int64), self.check.predicted.astype(np.int64)
        labels += ["(unseen)"] * bool(truth.max() >= len(labels))
        return score_classes(truth, predicted, labels, self._resampler)

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """Accuracy and macro-F1, or RMSE, mean absolute error and correlation."""
        if not self.rows:
            return {}
        if self.column.categorical:
            return {name: self.classes.overall[name] for name in ("accuracy", "macro_f1")}
        return score_numbers(self.check.truth, self.check.predicted, self._resampler)

    @property
    def error(self) -> Estimate:
        """The RMSE, or the share of wrong categories."""
        if not self.rows:
            return Estimate(np.nan, np.nan, np.nan)
        if self.column.categorical:
            return wilson(int((self.check.truth != self.check.predicted).sum()), self.rows)
        return self.metrics["rmse"]

    @property
    def baseline_error(self) -> float:
        """The same for always answering with the mean or mode."""
        misses = self.check.truth - self.check.baseline
        if not self.rows:
            return np.nan
        return float(
            (misses != 0).mean() if self.column.categorical else np.sqrt((misses**2).mean())
        )

    @property
    def baseline(self) -> dict[str, float]:
        if self.column.categorical:
            return {"accuracy": 1 - self.baseline_error}
        return {"rmse": self.baseline_error}

    def to_frame(self) -> pl.DataFrame:
        return estimate_frame(self.metrics)

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.column.name,
            "rows": self.rows,
            **with_intervals(self.metrics),
            "baseline": self.baseline,
            **({} if self.coverage is None else {"coverage_90": self.coverage.value}),
        }

    def summary(self) -> list[str]:
        if not self.rows:
            return [f"There are too few rows to measure the error on {self.column.name}."]
        opening = f"On {self.rows:,} {self.how}, {self.column.name} is predicted with"
        if self.column.categorical:
            return [
                f"{opening} accuracy {self.metrics['accuracy']} and macro-F1 "
                f"{self.metrics['macro_f1']}.",
                f"Always answering with the commonest class scores {1 - self.baseline_error:.3f}.",
            ]
        unit = " days" * (self.column.kind == "date")
        return [
            f"{opening} an RMSE of {readable(self.error)}{unit} and a mean absolute error of "
            f"{format_cell(self.metrics['mae'].value)}{unit}.",
            f"Always answering with the mean has an RMSE of {format_cell(self.baseline_error)}.",
            *([f"The 90% intervals cover {self.coverage:.1%}."] if self.coverage else []),
        ]

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"": self.classes.readable_frame()} if self.column.categorical and self.rows else {}


def readable(estimate: Estimate) -> str:
    value, low, high = map(format_cell, (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low} to {high})" if value else ""


@dataclass(frozen=True, repr=False)
class Training(Result):
    """A model's score, its settings and how it read each column."""

    scores: ColumnScores
    method: str
    columns: pl.DataFrame
    facts: dict[str, Any]

    def to_frame(self) -> pl.DataFrame:
        return self.columns

    def to_dict(self) -> dict[str, Any]:
        return {**self.scores.to_dict(), **self.facts, "columns": self.columns.to_dicts()}

    def summary(self) -> list[str]:
        return [*self.scores.summary(), self.method]

    def tables(self) -> dict[str, pl.DataFrame]:
        return {**self.scores.tables(), "Columns": self.columns}


@dataclass(frozen=True, repr=False)
class CellExplanation(Result):
    """One cell's prediction and the donors behind it. Values are numbers or text."""

    column: str
    predicted: Any
    """None where no donor lies within the radius."""
    average: Any
    """What the donors say before any correction."""
    interval: tuple[Any, Any] | None
    """The 90% interval of a number."""
    probabilities: dict[str, float]
    """Of a category's classes, the likeliest first."""
    remark: str | None
    """Why there is no prediction, or that it is a fallback or a tie."""
    weights: dict[str, float]
    """Each column's share in the distance, the largest first."""
    corrections: dict[str, float]
    """For a number, how far each column moved it from the average, along the table's trend."""
    donors: pl.DataFrame
    """The nearest: their row in the training table (from 1), weight, distance and cells."""
    donor_count: int

    def to_frame(self) -> pl.DataFrame:
        return self.donors

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "donors": self.donors.to_dicts()}

    def summary(self) -> list[str]:
        if self.predicted is None:
            return [f"{self.column}: no prediction; {self.remark}."]
        lines = [f"{self.column}: {format_cell(self.predicted)}"]
        if self.interval is not None:
            lines[0] += f" (90% interval {' to '.join(map(format_cell, self.interval))})"
        if self.probabilities:
            lines.append(f"Probabilities: {_shares(self.probabilities)}.")
        if self.remark:
            lines.append(f"{self.remark[0].upper()}{self.remark[1:]}.")
        if self.donor_count:
            said = f"Its {self.donor_count:,} donors say {format_cell(self.average)}"
            if format_cell(self.average) != format_cell(self.predicted):
                said += ", before allowing for how they differ from this row"
            lines += [f"{said}.", f"Rows were compared by {_shares(self.weights)}."]
        if self.corrections:
            largest = list(self.corrections.items())[:4]
            moves = (f"{name} {'+' * (by > 0)}{format_cell(by)}" for name, by in largest)
            lines.append(f"The largest allowances: {', '.join(moves)}.")
        return lines

    def tables(self) -> dict[str, pl.DataFrame]:
        shown = self.donors[:, :_PRINTED_COLUMNS]
        return {"Nearest donors": shown.with_columns(map(as_text, shown[:, 3:]))}


def _shares(shares: dict[str, float]) -> str:
    return ", ".join(
        f"{name} {share:.0%}" for name, share in list(shares.items())[:6] if share >= 0.005
    )
