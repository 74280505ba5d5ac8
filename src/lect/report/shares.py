"""The report of label shares: each estimate with its interval, beside the naive count."""

import re
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lect.inference.groups import BLANK
from lect.inference.shares import Shares
from lect.report.figures import MUTED, PALETTE, drawing, shortened
from lect.report.page import Report
from lect.workflows.cross_fitting import FOLDS

_MOST_LABELS = 8
_MOST_ROWS = 40
_TIME = re.compile(r"\d{4}(-[\dQW-]+)?s?")


def build(result: Shares) -> Report:
    opening, *remarks = result.summary()
    report = Report("Label shares", result.source)
    report.headline({"Texts": result.rows, "Labelled": result.labelled})
    if result.difference:
        report.paragraphs(opening).callouts(remarks)
    else:
        report.paragraphs(opening, *remarks)
    overall, by_group, differences = result.tables().values()
    marks = (
        "Estimates"
        + (" with 95% intervals" if not result.difference else "")
        + ", and the naive count."
    )
    report.callouts(result.notes).figure(overall_figure(result), marks).table(overall)
    if result.by:
        report.heading(f"By {result.by}")
        for label in _plotted(result):
            report.figure(
                groups_figure(result, label), f"The share of {shortened(label, 60)}. {marks}"
            )
        report.table(by_group, most=1000).table(differences, "Differences between groups.", 1000)
    if not result.difference:
        source = (
            "a model"
            if result.predicted
            else f"a text classifier, with {FOLDS}-fold cross-fitting,"
        )
        report.methods(
            f"We labelled a random sample of {result.labelled:,} of the {result.rows:,} texts. "
            f"Shares were estimated by prediction-powered inference: {source} predicted every "
            "text, and its mean error on labelled texts that it had not been trained on corrected "
            f"the mean prediction. {result.agreement_sentence} The 95% intervals reflect the "
            "sampling of texts to label, and take the labels as correct."
        )
    return report


def overall_figure(result: Shares) -> Figure:
    shares = result.overall.sort("estimate", descending=True).head(_MOST_ROWS)
    if result.is_binary:
        shares = shares.tail(1)
    with drawing(7.0, 1.3 + 0.3 * shares.height) as figure:
        _draw_rows(figure, shares, "label")
    return figure


def groups_figure(result: Shares, label: str) -> Figure:
    shares = result.groups.filter(pl.col("label") == label)
    periods = shares.filter(pl.col("group") != BLANK)
    in_time = periods.height > 2 and all(map(_TIME.fullmatch, periods["group"]))
    if not in_time:
        shares = shares.sort("rows", descending=True, maintain_order=True).head(_MOST_ROWS)
        shares = shares.sort("estimate", descending=True, nulls_last=True, maintain_order=True)
    with drawing(7.0, 3.4 if in_time else 1.5 + 0.27 * shares.height) as figure:
        axes = _draw_periods(figure, periods) if in_time else _draw_rows(figure, shares, "group")
        axes.set_title(shortened(label, 60))
    return figure


def _plotted(result: Shares) -> list[str]:
    """The commonest labels; of two, only the rarer, since the other mirrors it."""
    labels = result.overall.sort("estimate", descending=True)["label"].to_list()
    return labels[1:] if result.is_binary else labels[:_MOST_LABELS]


def _values(shares: pl.DataFrame) -> Any:
    return shares.select("estimate", "low", "high", "naive").to_numpy().T


def _draw_rows(figure: Figure, shares: pl.DataFrame, name: str) -> Any:
    axes, places = figure.subplots(), np.arange(shares.height)
    estimate, low, high, naive = _values(shares)
    axes.hlines(places, low, high, PALETTE[0], linewidth=1.8)
    axes.plot(estimate, places, "o", label="Estimate", clip_on=False)
    axes.plot(naive, places, "x", color=MUTED, label="Naive count", clip_on=False)
    axes.set_yticks(places, [shortened(title, 30) for title in shares[name]])
    axes.set(xlim=(0, None), ylim=(shares.height - 0.4, -0.6))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=2)
    return axes


def _draw_periods(figure: Figure, shares: pl.DataFrame) -> Any:
    axes, names = figure.subplots(), shares["group"].to_list()
    years = all(map(str.isdecimal, names))
    places = np.array(names, int) if years else np.arange(shares.height)
    estimate, low, high, naive = _values(shares)
    axes.fill_between(places, low, high, alpha=0.18, linewidth=0)
    axes.plot(places, estimate, "o-", markersize=4, label="Estimate")
    axes.plot(places, naive, "x--", color=MUTED, linewidth=0.9, markersize=4, label="Naive count")
    step = -(-shares.height // (12 if years else 6))
    axes.set_xticks(places[::step], names[::step])
    axes.set_ylim(0, None)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=2)
    return axes
