"""Reports on imputations and table models, and the picture of what k does."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lect.core.errors import LectError
from lect.core.results import format_cell
from lect.report.figures import INK, MUTED, PALETTE, drawing, shortened
from lect.report.page import Report
from lect.tabular import Column, Imputation
from lect.tabular.regions import DecisionRegions, decision_regions
from lect.tabular.results import ColumnScores
from lect.tabular.supervised import SupervisedTableModel

_MOST_PANELS, _MOST_POINTS, _MOST_CLASSES = 36, 1000, 8


def imputation_report(result: Imputation) -> Report:
    table = result.given.table
    report = Report("Gaps filled from similar rows", table.source if table.details else "")
    report.headline(
        {
            "cells filled": result.filled_cells,
            "columns": len(result.gaps),
            "rows": len(result.values),
        }
    )
    report.paragraphs(*result.summary()[1:]).table(result.tables()[""])
    scored = sorted((s for s in result.scores if s.rows), key=lambda s: s.column.categorical)
    if scored:
        caption = (
            "Observed cells that were hidden and filled again. Good fills lie on the diagonal. "
            "For categories, shading is the share of each observed category's cells."
        )
        if len(scored) > _MOST_PANELS:
            caption += f" These are the first {_MOST_PANELS} of {len(scored):,} columns."
        report.heading("Observed against filled")
        report.figure(_comparisons(scored[:_MOST_PANELS], "filled"), caption)
    return report.callouts(
        [
            "One filled value hides its own uncertainty. For standard errors and tests, analyse "
            "several draws and pool them. Any imputation assumes that rows with a gap are like "
            "similar rows without one."
        ]
    )


def model_report(model: SupervisedTableModel) -> Report:
    training, name = model.evaluate(), model.target_.name
    scores, labels = training.scores, {"rmse": "RMSE", "mae": "mean absolute error"}
    report = Report(f"Predicting {name} from similar rows")
    metrics = {labels.get(n, n.replace("_f1", "-F1")): e for n, e in scores.metrics.items()}
    report.headline({**metrics, **({"donors (k)": model.k_} if model.k_ else {})})
    report.paragraphs(*training.summary())
    if scores.rows:
        report.figure(_comparisons([scores], "predicted"), f"The {scores.rows:,} {scores.how}.")
    for frame in scores.tables().values():
        report.table(frame)
    report.heading("Columns").table(
        training.columns,
        "Each column's share in the distance (weight) and in the correction (trend).",
    )
    return report.heading("What k does").figure(
        k_figure(model, model.error_curve()),
        "Few donors follow every accident of the data, and many smooth real differences away. "
        "The curve is the whole model's; the regions are plain kNN on those two columns alone.",
    )


def _comparisons(scored: list[ColumnScores], verb: str) -> Figure:
    across = min(3, len(scored))
    down, size = -(-len(scored) // across), 2.9 if across > 1 else 4.2
    with drawing(size * across, 0.95 * size * down) as figure:
        for position, scores in enumerate(scored, 1):
            axes = figure.add_subplot(down, across, position)
            (_confusion if scores.column.categorical else _scatter)(axes, scores)
            axes.set(title=shortened(scores.column.name), xlabel="observed", ylabel=verb)
            axes.tick_params(labelsize=8)
    return figure


def _scatter(axes: Axes, scores: ColumnScores) -> None:
    truth, predicted = scores.check.truth[:_MOST_POINTS], scores.check.predicted[:_MOST_POINTS]
    ends = [min(truth.min(), predicted.min()), max(truth.max(), predicted.max())]
    axes.plot(ends, ends, color=MUTED, linewidth=0.8)
    axes.scatter(truth, predicted, s=8, alpha=0.4, linewidths=0, rasterized=True)
    for axis in (axes.xaxis, axes.yaxis):
        _label_values(axis, scores.column)


def _confusion(axes: Axes, scores: ColumnScores) -> None:
    counts = scores.classes.confusion
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    shares = (counts / counts.sum(axis=1, keepdims=True).clip(1))[np.ix_(shown, shown)]
    axes.pcolormesh(shares.T, cmap="Blues", vmin=0, vmax=1)
    for (across, up), share in np.ndenumerate(shares) if len(shown) <= 6 else ():
        colour = "white" if share > 0.55 else INK
        axes.text(
            across + 0.5, up + 0.5, f"{share:.0%}", ha="center", va="center", size=7, c=colour
        )
    names = [shortened(scores.classes.labels[code], 12) for code in shown]
    axes.set_xticks(np.arange(len(shown)) + 0.5, names, rotation=35, ha="right")
    axes.set_yticks(np.arange(len(shown)) + 0.5, names)
    axes.grid(False)


def _label_values(axis: Any, column: Column) -> None:
    axis.set_major_locator(
        MaxNLocator(3 if column.kind == "date" else 4, integer=column.categorical)
    )

    def label(value: float, position: int) -> str:
        if column.categorical:
            known = value in range(len(column.categories))
            return shortened(column.categories[int(value)], 10) if known else ""
        if column.kind == "date":
            return str(column.plain(np.array([value]))[0])[:10]
        shown = column.typed(np.array([value]))[0]
        return f"{shown:,.0f}" if abs(shown) >= 10_000 else f"{round(shown, 10):g}"

    axis.set_major_formatter(label)


def k_figure(
    model: SupervisedTableModel, curve: pl.DataFrame, x: str | None = None, y: str | None = None
) -> Figure:
    """The error curve over k, above the decision regions if the model has columns for them."""
    try:
        regions = decision_regions(model, x, y)
    except LectError:
        if x is not None or y is not None:
            raise
        regions = None
    with drawing(9, 6.4 if regions else 3) as figure:
        if regions is None:
            _curve(figure.add_subplot(), model, curve)
        else:
            top, bottom = figure.subfigures(2, height_ratios=[1, 1.25], squeeze=False)[:, 0]
            _curve(top.add_subplot(), model, curve)
            _regions(bottom, regions, model.target_)
    return figure


def _curve(axes: Axes, model: SupervisedTableModel, curve: pl.DataFrame) -> None:
    if (curve["error"] != curve["donors_alone"]).any():
        axes.plot(curve["k"], curve["donors_alone"], "o-", c=MUTED, ms=3, label="donors alone")
    axes.plot(curve["k"], curve["error"], "o-", c=PALETTE[0], ms=4, label="the model")
    if model.k_:
        axes.axvline(model.k_, color=PALETTE[1], linestyle=":", label=f"in use: k = {model.k_}")
    measure = "error rate" if model.target_.categorical else "RMSE"
    axes.set(xscale="log", xlabel="donors (k)", ylabel=measure, title="Leave-one-out error")
    axes.set_xticks(curve["k"], list(map(format_cell, curve["k"])))
    axes.minorticks_off()
    axes.legend()


def _regions(figure: SubFigure, regions: DecisionRegions, target: Column) -> None:
    colours: Colormap
    across, up, values = regions.points[:_MOST_POINTS].T
    if target.categorical:
        # Classes past the palette's end share one grey.
        colours = ListedColormap([*PALETTE, MUTED])
        scale = Normalize(-0.5, len(PALETTE) + 0.5, clip=True)
    else:
        colours, scale = colormaps["viridis"], Normalize(values.min(), values.max())
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, (2, len(values)))
    across, up = np.array([across, up]) + jitter * [[axis.categorical] for axis in regions.axes]
    panels = figure.subplots(1, len(regions.grids), sharex=True, sharey=True, squeeze=False)[0]
    style: Any = {"cmap": colours, "norm": scale, "rasterized": True}
    for axes, (k, grid) in zip(panels, regions.grids.items(), strict=True):
        faint = 0.3 if target.categorical else 0.75
        axes.pcolormesh(regions.across, regions.up, grid, alpha=faint, **style)
        dots = axes.scatter(across, up, c=values, s=9, edgecolors="white", linewidths=0.3, **style)
        axes.set(title=f"k = {k}", xlabel=shortened(regions.axes[0].name))
        axes.grid(False)
        _label_values(axes.xaxis, regions.axes[0])
    _label_values(panels[0].yaxis, regions.axes[1])
    panels[0].set_ylabel(shortened(regions.axes[1].name))
    if target.categorical:
        names = [shortened(name, 16) for name in target.categories[: len(PALETTE)]]
        marks = [Line2D([], [], marker="o", linestyle="", c=c) for c in PALETTE[: len(names)]]
        figure.legend(marks, names, loc="outside lower center", ncols=min(len(names), 4))
    else:
        bar = figure.colorbar(dots, ax=panels, label=shortened(target.name), pad=0.02)
        _label_values(bar.ax.yaxis, target)
