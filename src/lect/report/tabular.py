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
from lect.report.coefficients import add_coefficients
from lect.report.evaluation import draw_confusion
from lect.report.figures import MUTED, PALETTE, drawing, shortened
from lect.report.page import Report
from lect.stats.evaluation import metric_name
from lect.stats.regression.formula import MOST_COEFFICIENTS
from lect.tabular import Column, Imputation, Regression
from lect.tabular.evaluation import ColumnScores
from lect.tabular.regions import DecisionRegions, decision_regions
from lect.tabular.supervised import SupervisedTableModel

_MOST_PANELS, _MOST_POINTS, _MOST_CLASSES = 36, 1000, 8


def imputation_report(result: Imputation) -> Report:
    table = result.given.table
    report = Report(
        "Missing values filled from similar rows", table.source if table.details else ""
    )
    report.headline(
        {
            "cells filled": result.filled_cells,
            "columns": len(result.gaps),
            "rows": len(result.values),
        }
    )
    summary, first = result.summary(), int(result.is_noise)
    report.callouts(summary[:first]).paragraphs(*summary[first + 1 :]).table(result.tables()[""])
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
            "One filled value hides its own uncertainty. For standard errors and tests, use "
            "lect table regress, or pool several draws. Any imputation assumes that values are "
            "missing at random, given the other columns."
        ]
    )


def regression_report(result: Regression) -> Report:
    report = Report(f"{result.family.title()} regression", result.formula)
    counts = {"rows": result.rows}
    if result.draw_count:
        counts |= {"complete rows": result.complete_rows, "imputations": result.draw_count}
    report.headline(counts | ({"clusters": result.clusters} if result.clusters else {}))
    report.callouts([*result.warnings, *result.notes])
    caption = "Missing information is the share of a term's precision that the missing values cost."
    report.table(result.tables()[""], caption * bool(result.draw_count), most=MOST_COEFFICIENTS)
    fits = {"all rows, imputed": result.coefficients}
    if result.draw_count and result.complete_case:
        fits["complete rows only"] = result.complete_case
    add_coefficients(report, fits)
    if result.missing:
        missing = {"variable": list(result.missing), "missing": list(result.missing.values())}
        shares = [f"{count / result.rows:.1%}" for count in result.missing.values()]
        report.heading("Missing values").table(pl.DataFrame(missing | {"share of rows": shares}))
    return report.methods(" ".join(result.method()))


def model_report(model: SupervisedTableModel) -> Report:
    evaluation, name = model.evaluation_, model.target_.name
    [scores] = model.fitted_.scores([model.fitted_.schema.position(name)])
    report = Report(f"Predicting {name} from similar rows")
    shown = (
        ("accuracy", "macro_f1") if model.target_.categorical else ("rmse", "mae", "correlation")
    )
    metrics = {metric_name(n): evaluation.scores.overall[n] for n in shown if scores.rows}
    report.headline({**metrics, **({"donors (k)": model.k_} if model.k_ else {})})
    report.callouts(evaluation.warnings).paragraphs(*evaluation.findings)
    if scores.rows:
        report.figure(_comparisons([scores], "predicted"), f"The {scores.rows:,} {scores.how}.")
    if evaluation.scores.labels:
        report.table(evaluation.scores.readable_frame())
    report.heading("Columns").table(
        evaluation.breakdowns["Columns"],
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
            if scores.column.categorical:
                draw_confusion(axes, scores.scores, _MOST_CLASSES, points=7)
                axes.set(xlabel=verb, ylabel="observed")
            else:
                _scatter(axes, scores)
                axes.set(xlabel="observed", ylabel=verb)
            axes.set(title=shortened(scores.column.name))
            axes.tick_params(labelsize=8)
    return figure


def _scatter(axes: Axes, scores: ColumnScores) -> None:
    truth, predicted = scores.check.truth[:_MOST_POINTS], scores.check.predicted[:_MOST_POINTS]
    ends = [min(truth.min(), predicted.min()), max(truth.max(), predicted.max())]
    axes.plot(ends, ends, color=MUTED, linewidth=0.8)
    axes.scatter(truth, predicted, s=8, alpha=0.4, linewidths=0, rasterized=True)
    for axis in (axes.xaxis, axes.yaxis):
        _label_values(axis, scores.column)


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
    grouped = model.fitted_.table.groups is not None
    title = (
        "Error on the third of the groups that tuning holds out"
        if grouped
        else "Leave-one-out error"
    )
    axes.set(xscale="log", xlabel="donors (k)", ylabel=measure, title=title)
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
