"""The plots of a classifier's report."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from lect.classify.evaluation import BASELINE, Predictions
from lect.core.arrays import Floats
from lect.report.evaluation import draw_confusion
from lect.report.figures import INK, MUTED, PALETTE, drawing, shortened
from lect.stats.calibration import precision_recall, reliability
from lect.stats.intervals import wilson
from lect.stats.metrics import Scores

MOST_CLASSES_DRAWN = 30


def leaderboard(frame: pl.DataFrame, metric: str, name: str) -> Figure:
    with drawing(7, 0.9 + 0.32 * frame.height) as figure:
        axes = figure.subplots()
        for at, row in enumerate(frame.iter_rows(named=True)):
            colour = MUTED if row["method"] == BASELINE else PALETTE[0]
            axes.plot([row["low"], row["high"]], [at, at], color=colour, linewidth=2)
            fill = "white" if row["verdict"] == "worse" else colour
            axes.plot(row[metric], at, "o", color=colour, markerfacecolor=fill)
        if "training_score" in frame.columns:
            trained = frame["training_score"].to_numpy()
            axes.plot(trained, range(frame.height), "x", color=PALETTE[1])
        axes.set_yticks(range(frame.height), frame["method"].to_list(), color=INK)
        axes.set(ylim=(frame.height - 0.5, -0.5), xlabel=name)
    return figure


def confusion(scores: Scores) -> Figure:
    side = min(8.5, 2.2 + 0.55 * len(scores.labels))
    with drawing(side + max(len(shortened(name)) for name in scores.labels) / 16, side) as figure:
        draw_confusion(figure.subplots(), scores, MOST_CLASSES_DRAWN)
    return figure


def precision_recall_curves(found: Predictions, scores: Scores) -> Figure:
    with drawing(7, 3.9) as figure:
        axes, lines, names = figure.subplots(), [], []
        for label in np.flatnonzero(scores.rows)[: len(PALETTE)]:
            precision, recall, _ = precision_recall(
                found.truth == label, found.probabilities[label]
            )
            kept = np.unique(np.linspace(0, len(recall) - 1, 400).astype(int))
            lines += axes.plot(recall[kept], precision[kept], linewidth=1.5)
            names.append(shortened(found.labels[label]))
            used = (scores.by_class[name][label].value for name in ("recall", "precision"))
            axes.plot(*used, "o", color=lines[-1].get_color(), markeredgecolor="white")
        axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02))
        figure.legend(lines, names, loc="outside right upper")
    return figure


def calibration(found: Predictions) -> Figure:
    if len(found.labels) == 2:
        outcome, claim = found.truth == 1, found.probabilities[1]
        names = f"Probability of {shortened(found.labels[1])}", "Share that have that label"
    else:
        outcome, claim = (
            found.probabilities.argmax(axis=0) == found.truth,
            found.probabilities.max(axis=0),
        )
        names = "Probability of the likeliest label", "Share that have that label"
    claimed, shares, sizes = reliability(outcome, claim)
    bands = [wilson(share * size, size) for share, size in zip(shares, sizes, strict=True)]
    with drawing(4.8, 3.9) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=1)
        axes.vlines(claimed, [b.low for b in bands], [b.high for b in bands], PALETTE[0], alpha=0.5)
        axes.plot(claimed, shares, "o-", markersize=4)
        axes.set(xlabel=names[0], ylabel=names[1], xlim=(0, 1.01), ylim=(0, 1.02))
    return figure


def learning_curve(curve: pl.DataFrame, metric: str, name: str, baseline: float) -> Figure:
    with drawing(7, 3.4) as figure:
        axes = figure.subplots()
        for (method,), points in curve.group_by("method", maintain_order=True):
            axes.plot(points["rows"], points[metric], "o-", markersize=4, label=method)
        axes.axhline(baseline, color=MUTED, linestyle="--", linewidth=1, label=BASELINE)
        axes.set(xscale="log", xlabel="Labelled texts", ylabel=name)
        axes.set_xticks(curve["rows"].unique().to_list())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.tick_params(which="minor", length=0)
        figure.legend(loc="outside right upper")
    return figure


def observed_against_predicted(truth: Floats, predicted: Floats) -> Figure:
    step = -(-len(truth) // 1500)
    with drawing(5.2, 4.2) as figure:
        axes = figure.subplots()
        axes.axline((truth.mean(), truth.mean()), slope=1, color=MUTED, linestyle="--", linewidth=1)
        axes.plot(
            predicted[::step], truth[::step], "o", markersize=3, alpha=0.35, markeredgewidth=0
        )
        axes.set(xlabel="Predicted", ylabel="True")
    return figure
