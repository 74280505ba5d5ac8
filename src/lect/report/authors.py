"""The report of an attribution: verdicts, their steadiness and words, and a map of styles."""

from itertools import product
from typing import Any

import numpy as np
import polars as pl
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import PercentFormatter

from lect.authors import Attribution
from lect.authors.delta import MEASURES, RULES
from lect.authors.result import METHOD_NAMES
from lect.report.figures import INK, PALETTE, RULE, drawing, shortened
from lect.report.page import Report

_MAP_WORDS = 100
_MOST_SHOWN = 40
_MOST_EXPLAINED = 6
_MOST_IN_LEGEND = 24  # colours and markers then repeat
_MARKERS = "osD^vP"


def build(result: Attribution) -> Report:
    unknown = result.unknown()
    report = Report("Authorship", result.table.source)
    report.headline(
        {
            "Leave-one-out accuracy": result.accuracy,
            "Always the most prolific": result.baseline,
            "Candidates": len(result.authors),
            "Texts to attribute": unknown.height,
        }
    )
    report.paragraphs(*result.summary()).callouts(result.notes)
    judged = unknown.drop_nulls("steadiness")  # the others are too short
    if unknown.height:
        report.heading("Verdicts")
        report.table(
            unknown.drop("row", "distance").rename(lambda name: name.replace("_", " ")),
            "Steadiness is the share of settings that find the same nearest author. Fit is the "
            "share of that author's texts that would be at least as far from them. A word has + "
            "if the nearest author uses it more than the runner-up.",
        )
    if judged.height:
        report.figure(
            steadiness_figure(result, judged.head(_MOST_SHOWN)),
            "The nearest author under each measure, rule and number of words. A row of one colour "
            "is a steady verdict."
            + (f" The first {_MOST_SHOWN} texts." if judged.height > _MOST_SHOWN else ""),
        )
    report.heading("Map of styles").figure(
        map_figure(result, unknown),
        f"The first two principal components of the {min(_MAP_WORDS, len(result.words))} commonest "
        "words. Crosses are texts of unknown authorship. Verdicts use more than these two axes.",
    )
    report.heading("Known texts").figure(
        accuracy_figure(result), "The share of known texts that go to their author when left out."
    )
    report.table(result.by_author())
    if judged.height:
        report.heading("The words that decide")
        report.paragraphs(
            "Rates per 1,000 words, for the words that most favour the nearest author."
        )
        for row, title in judged.select("row", "text").head(_MOST_EXPLAINED).iter_rows():
            report.table(result.explain(row, 6), title)
    return report


def map_figure(result: Attribution, unknown: pl.DataFrame) -> Figure:
    points, variances = result.styles.plane(_MAP_WORDS)
    halo = [withStroke(linewidth=2.5, foreground="white")]
    few = len(result.authors) <= _MOST_IN_LEGEND
    with drawing(7.0, 5.2 + few * len(result.authors) / 14) as figure:
        axes: Any = figure.subplots()
        handles = []
        for author, name in enumerate(result.authors):
            own, colour = points[result.styles.authors == author], PALETTE[author % len(PALETTE)]
            marker = _MARKERS[author % len(_MARKERS)]
            handles.append(axes.scatter(*own.T, 26, colour, marker=marker, alpha=0.7, linewidths=0))
            if not few:
                centre = own.mean(axis=0)
                axes.text(
                    *centre, shortened(name), color=colour, size=7, ha="center", path_effects=halo
                )
        spots = points[result.places[unknown["row"].to_numpy()]]
        crosses = axes.scatter(*spots.T, 34, INK, marker="x", linewidths=1.2)
        for title, spot in zip(unknown["text"].head(_MOST_SHOWN), spots, strict=False):
            axes.annotate(shortened(title, 16), spot, (4, 3), textcoords="offset points", size=8)
        if few:
            names = [*map(shortened, result.authors), "Unknown"][: len(handles) + bool(len(spots))]
            figure.legend(
                [*handles, crosses][: len(names)], names, loc="outside lower center", ncols=3
            )
        axes.set_xlabel(f"Component 1 ({variances[0]:.0%} of the variance)")
        axes.set_ylabel(f"Component 2 ({variances[1]:.0%})")
    return figure


def steadiness_figure(result: Attribution, unknown: pl.DataFrame) -> Figure:
    choices = result.choices[result.places[unknown["row"].to_numpy()]]
    votes = np.bincount(choices.ravel(), minlength=len(result.authors))
    if len(votes) <= len(PALETTE):
        named = np.arange(len(votes))
    else:
        named = np.argsort(-votes, kind="stable")[: len(PALETTE)]
    shade = np.full(len(votes), len(PALETTE))
    shade[named] = np.arange(len(named))
    colours = ListedColormap([*PALETTE, RULE])
    with drawing(7.0, 1.9 + 0.2 * len(choices)) as figure:
        panels = figure.subplots(1, len(METHOD_NAMES), sharey=True)
        by_method = choices.reshape(len(choices), len(METHOD_NAMES), -1).swapaxes(0, 1)
        for axes, method, cells in zip(panels, product(MEASURES, RULES), by_method, strict=True):
            axes.pcolormesh(
                shade[cells], cmap=colours, vmin=0, vmax=len(PALETTE), ec="white", lw=0.5
            )
            axes.set_title(METHOD_NAMES[method].replace(" by", "\nby"), size=9)
            axes.set_xticks(np.arange(len(result.sizes)) + 0.5, result.sizes, rotation=90, size=8)
            axes.spines[:].set_visible(False)
            axes.tick_params(length=0)
            axes.grid(False)
        panels[0].set_yticks(np.arange(len(choices)) + 0.5, map(shortened, unknown["text"]), size=9)
        panels[0].invert_yaxis()
        legend = [(PALETTE[shade[a]], shortened(result.authors[a])) for a in named if votes[a]]
        legend += [(RULE, "Others")] * int(votes[named].sum() < votes.sum())
        patches = [Patch(color=colour) for colour, _ in legend]
        figure.legend(patches, [name for _, name in legend], loc="outside lower center", ncols=3)
    return figure


def accuracy_figure(result: Attribution) -> Figure:
    with drawing() as figure:
        axes = figure.subplots()
        for method, rows in result.accuracy_by_setting().group_by(
            "measure", "rule", maintain_order=True
        ):
            axes.plot(
                rows["words"],
                rows["accuracy"],
                "o-" if method[1] == "centroid" else "s--",
                color=PALETTE[MEASURES.index(method[0])],
                markersize=4,
                label=METHOD_NAMES[method[0], method[1]],
            )
        axes.set_xscale("log")
        axes.set_xticks(result.sizes, [f"{size:,}" for size in result.sizes])
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.set(xlabel="Commonest words used", ylabel="Right when left out")
        figure.legend(loc="outside lower center", ncols=2)
    return figure
