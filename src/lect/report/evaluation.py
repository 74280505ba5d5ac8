"""The report of an evaluation by itself, and the plots that every task's scores share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lect.report.figures import INK, shortened
from lect.report.page import Report
from lect.stats.evaluation import Evaluation, metric_name
from lect.stats.metrics import Scores

_HEADLINE_METRICS = 4


def evaluation_report(evaluation: Evaluation, title: str = "Out-of-sample scores") -> Report:
    first = list(evaluation.scores.overall.items())[:_HEADLINE_METRICS]
    report = Report(title).headline({metric_name(name): score for name, score in first})
    report.callouts(evaluation.warnings).paragraphs(*evaluation.findings)
    for caption, frame in evaluation.breakdowns.items():
        report.table(frame, caption)
    return report


def draw_confusion(axes: Axes, scores: Scores, most: int, points: int = 10) -> None:
    """The confusion matrix of the `most` commonest classes, shaded by share of the true class."""
    shown = np.sort(np.argsort(-scores.rows, kind="stable")[:most])
    counts = scores.confusion[np.ix_(shown, shown)]
    shares, edges = (
        counts / np.maximum(scores.rows[shown, None], 1),
        np.arange(len(shown) + 1) - 0.5,
    )
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", lw=0.5)
    crowded = len(shown) > 12
    for (row, column), count in np.ndenumerate(counts):
        if not crowded or shares[row, column] >= 0.02:
            axes.text(
                column, row, f"{count:,}", ha="center", va="center", in_layout=False,
                color="white" if shares[row, column] > 0.55 else INK, size=7 if crowded else points,
            )  # fmt: skip
    names = [shortened(scores.labels[at], 24 if points >= 10 else 12) for at in shown]
    long = len(shown) * max(map(len, names)) > 3 * points
    slant: Any = {"rotation": 40, "ha": "right"} if long else {}
    axes.set_xticks(range(len(shown)), names, color=INK, **slant)
    axes.set_yticks(range(len(shown)), names, color=INK)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(len(shown) - 0.5, -0.5))
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
