"""The report of a scaling: a plot of positions and a plot of words."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from lect.report.figures import MUTED, PALETTE, drawing, shortened
from lect.report.page import Report
from lect.scale import Scaling

_MOST_NAMED = 60
_MOST_DRAWN = 1500
_WORDS_TRIED = 45


def build(result: Scaling) -> Report:
    report = Report(result.method.title(), result.table.source)
    figures: dict[str, Any] = {"Texts": len(result.titles), "Words": result.words.height}
    if validity := result.validity():
        figures["Correlation with the given scores"] = validity
    report.headline(figures).paragraphs(*result.summary()).callouts(result.notes)
    report.heading("Positions").figure(
        positions_figure(result),
        "Positions with 95% intervals, which allow for words' coming in bursts.",
    )
    if result.groups is not None:
        report.table(result.by_group(), "Mean position by group")
    report.heading("Words").figure(
        words_figure(result),
        "Each dot is a word. The named ones do most to place the texts: read them to see what "
        "the scale measures.",
    )
    return report.heading("Texts").table(result.tables()[""])


def positions_figure(result: Scaling) -> Figure:
    ranked = result.tables()[""].with_row_index("rank", 1)
    named = ranked.height <= _MOST_NAMED
    shown = ranked[np.unique(np.linspace(0, ranked.height - 1, _MOST_DRAWN).round().astype(int))]
    series = {"": shown}
    if result.groups is not None:
        largest = result.by_group().sort("texts", descending=True, maintain_order=True)
        coloured = sorted(largest["group"].head(len(PALETTE)))
        series = {name: shown.filter(pl.col("group") == name) for name in coloured}
        series["Others"] = shown.filter(~pl.col("group").is_in(coloured).fill_null(False))
    elif result.method == "wordscores":
        series = {
            "Scored text": shown.filter(pl.col("score").is_null()),
            "Reference text": shown.drop_nulls("score"),
        }
    with drawing(7.0, 1.4 + 0.21 * ranked.height if named else 5.0) as figure:
        axes, legend = figure.subplots(), {}
        for (name, rows), colour in zip(series.items(), [*PALETTE, MUTED], strict=False):
            if rows.height:
                axes.hlines(
                    rows["rank"], rows["low"], rows["high"], colour, lw=1.6 if named else 0.5
                )
                size = 22 if named else 6
                legend[shortened(name)] = axes.scatter(rows["position"], rows["rank"], size, colour)
        if named:
            axes.set_yticks(
                ranked["rank"], [shortened(title, 32) for title in ranked["text"]], size=9
            )
            axes.set_ylim(0.3, ranked.height + 0.7)
        else:
            axes.set_ylabel("Rank of the text")
        axes.set_xlabel("Position")
        if len(legend) > 1:
            figure.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=5)
    return figure


def words_figure(result: Scaling) -> Figure:
    words = result.words
    halo = [withStroke(linewidth=2, foreground="white")]
    with drawing(7.0, 5.2) as figure:
        axes = figure.subplots()
        # As a picture, tens of thousands of dots stay small.
        axes.scatter(words["weight"], words["count"], 5, MUTED, alpha=0.25, lw=0, rasterized=True)
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.set(xlabel="Weight" if result.method == "wordfish" else "Score", ylabel="Times used")
        axes.margins(x=0.12)
        figure.draw_without_rendering()
        taken: list[Any] = []
        for informative, colour in zip(result.top_words(_WORDS_TRIED), PALETTE, strict=False):
            for word, count, weight in informative.select("word", "count", "weight").iter_rows():
                label = axes.text(weight, count, shortened(word, 18), color=colour, size=8.5)
                label.set(ha="center", va="center", path_effects=halo, in_layout=False)
                box = label.get_window_extent().padded(0.5)
                if box.count_overlaps(taken):
                    label.remove()
                else:
                    taken.append(box)
    return figure
