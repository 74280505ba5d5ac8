"""A model's out-of-sample scores: what `test` returns, and what `evaluation_` holds."""

from dataclasses import dataclass, field
from typing import Any, Self

import polars as pl

from lect.core.results import Result, jsonable
from lect.stats.metrics import Scores

NO_BETTER = "This model does no better than the baseline, within noise."
CHANCE = "These results can't be told from chance."
"""How a verdict of noise opens: `NO_BETTER` for a model, and this for any other result."""
METRIC_NAMES = {
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "exact_match": "all labels right",
    "balanced_accuracy": "balanced accuracy",
    "weighted_f1": "weighted F1",
    "macro_precision": "macro precision",
    "rmse": "RMSE",
    "mae": "mean absolute error",
    "median_km": "median error, km",
    "mean_km": "mean error, km",
    "coverage_80": "inside the 80% region",
    "top1": "top-1",
    "top3": "top-3",
    "top3_cased": "top-3 with case",
    "score": "3-2-1 score",
    "keystroke_savings": "keystroke savings",
    "baseline_top3": "top-3 of the three commonest words",
}


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric)


def says_noise(sentence: str) -> bool:
    return sentence.startswith((NO_BETTER, CHANCE))


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """Scores on rows that the model had not seen, with 95% confidence intervals and a baseline.

    Attributes:
        findings: The scores and how they were measured, in sentences.
        scores: The metrics. `scores.overall` maps each name to its `Estimate`.
        baseline: By metric, the score of a guess that ignores the input.
        facts: The other keys of `to_dict()`, such as the chosen settings.
        warnings: Reasons not to rely on the model.
        breakdowns: Tables by title, such as the scores by label or by region.
        frame: What `to_frame()` gives, if that is not the table of `scores`.
        held_out: The predictions that were scored, for plots. A saved model leaves them behind.
    """

    findings: list[str]
    scores: Scores = field(default_factory=Scores)
    baseline: dict[str, float] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    breakdowns: dict[str, pl.DataFrame] = field(default_factory=dict)
    frame: pl.DataFrame | None = None
    held_out: Any = None

    @property
    def is_noise(self) -> bool:
        """Whether the model does no better than the baseline."""
        return any(map(says_noise, self.warnings))

    def main_table(self) -> pl.DataFrame:
        return self.scores.to_frame() if self.frame is None else self.frame

    def to_dict(self) -> dict[str, Any]:
        shared = {"baseline": self.baseline, "is_noise": self.is_noise, "warnings": self.warnings}
        return {**self.scores.to_dict(), **self.facts, **shared}

    def summary(self) -> list[str]:
        return sorted([*self.findings, *self.warnings], key=says_noise, reverse=True)

    def tables(self) -> dict[str, pl.DataFrame]:
        return self.breakdowns

    def paper_tables(self) -> dict[str, pl.DataFrame]:
        rows = [
            (metric_name(n), str(e), self.baseline.get(n)) for n, e in self.scores.overall.items()
        ]
        schema = {"metric": pl.String, "score (95% interval)": pl.String, "baseline": pl.Float64}
        scores = {"Out-of-sample scores": pl.DataFrame(rows, schema, orient="row")}
        return scores | {title: frame for title, frame in self.breakdowns.items() if frame.height}

    def store(self) -> dict[str, Any]:
        plain = {n: getattr(self, n) for n in ("findings", "baseline", "facts", "warnings")}
        frames = {title: frame.to_dict(as_series=False) for title, frame in self.breakdowns.items()}
        main = None if self.frame is None else self.frame.to_dict(as_series=False)
        return {**plain, "scores": jsonable(self.scores), "breakdowns": frames, "frame": main}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        return cls(
            list(map(str, saved["findings"])),
            Scores.restore(saved["scores"]),
            dict(saved["baseline"]),
            dict(saved["facts"]),
            list(map(str, saved["warnings"])),
            {str(title): _frame(columns) for title, columns in saved["breakdowns"].items()},
            None if saved["frame"] is None else _frame(saved["frame"]),
        )


def _frame(columns: dict[str, list[Any]]) -> pl.DataFrame:
    return pl.DataFrame(columns, strict=False)
