"""Reports on coders' agreement and on merged labels."""

from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lect.coders import Agreement, Agreements, MergedCodes, MergedVariables
from lect.coders.aggregation.reliability import crowd_curve, crowd_sentence
from lect.coders.agreement.interpretation import RELIABLE, TENTATIVE, title
from lect.coders.codes import Codes
from lect.core.errors import counted
from lect.report.figures import MUTED, PALETTE, drawing, shortened
from lect.report.page import Report

_MOST_PLOTTED, _MOST_LISTED = 25, 20


def _subtitle(codes: Codes) -> str:
    return (
        f"{counted(len(codes.item), 'code')} of {counted(len(codes.items), 'item')} by "
        f"{counted(len(codes.coders), 'coder')}, from {Path(codes.table.others.source).name}"
    )


def agreement_report(result: Agreement) -> Report:
    return _agreement(Report("How far the coders agree", _subtitle(result.codes)), result)


def agreements_report(result: Agreements) -> Report:
    report = Report("How far the coders agree").paragraphs(*result.summary()[:-1])
    report.table(result.main_table()).figure(
        _category_plot(result.main_table().rename({"variable": "label"})),
        "Alpha for each variable, with its 95% interval.",
    )
    for name, found in result.variables.items():
        _agreement(report.section(name), found)
    return report


def merges_report(result: MergedVariables) -> Report:
    report = Report("Merged labels").paragraphs(*result.summary()).table(result.tables()[""])
    return report.heading("Coders").table(result.by_coder, "Each coder's estimated quality.")


def _agreement(report: Report, result: Agreement) -> Report:
    codes = result.codes
    leading = list(result.coefficients.items())[:4]
    report.headline({title(n, codes).partition(" (")[0]: e or "undefined" for n, e in leading})
    report.paragraphs(*result.findings()).callouts(result.cautions())
    report.methods(result.sentence)
    report.heading("Coefficients").table(
        result.main_table(), "Low and high bound a 95% interval, from resampling the items."
    )
    if result.alpha is None:
        return report
    if categories := result.by_category.height:
        report.heading("Categories")
        if categories > 2:
            report.figure(
                _category_plot(result.by_category),
                "Alpha for each label against all others, with its 95% interval.",
            )
        report.table(
            result.by_category,
            "Agreement is how often a second coder gives the label when one coder has.",
        )
    if result.by_coder.height:
        report.heading("Coders").table(
            result.by_coder,
            "A coder whose absence raises alpha differs from the rest.",
            _MOST_LISTED,
        )
    if result.by_coder.height > 2:
        report.heading("Pairs").table(
            result.by_pair.rename(lambda name: name.removeprefix("cohen_").replace("_", " ")),
            "Of the pairs that share most items, those that agree least. The interval is for the "
            "last coefficient.",
            _MOST_LISTED,
        )
    if result.disputed.height:
        report.heading("Most disputed items").table(
            result.disputed, "A disagreement of 1 is what guessing would give.", 15
        )
    return report if codes.scale.sets is not None else _with_crowd(report, crowd_curve(codes))


def merge_report(result: MergedCodes) -> Report:
    report = Report("Merged labels", _subtitle(result.codes))
    items = result.items
    figures = {"Items": items.height, "Mean confidence": items["confidence"].mean()}
    report.headline(figures | ({} if result.method == "mean" else {"Tied": items["tied"].sum()}))
    report.paragraphs(*result.summary())
    if result.label_counts().height:
        report.heading("Labels").table(result.label_counts())
    _with_crowd(report, result.crowd)
    meaning = (
        "Quality is the reliability of one rating once the coder's bias is taken off."
        if result.method == "mean"
        else "Quality is the estimated share of a coder's labels that are right. Skill, where "
        "given, is 0 for a coder who ignores the item and 1 for a perfect one."
    )
    report.heading("Coders").figure(
        _coder_plot(result.by_coder), "Each coder's estimated quality, by how much they coded."
    )
    report.table(result.by_coder, meaning, _MOST_LISTED)
    shown = [name for name in ("item", "label", "confidence", "tied", "text") if name in items]
    doubtful = items.select(shown).drop_nulls("label").sort("confidence", maintain_order=True)
    return report.heading("Items to look at again").table(doubtful.head(15))


def _with_crowd(report: Report, curve: pl.DataFrame) -> Report:
    if curve.is_empty():
        return report
    report.heading("More coders or more items?").paragraphs(crowd_sentence(curve, RELIABLE))
    return report.figure(
        _crowd_plot(curve),
        "Alpha between the labels of two separate panels of coders, each merged by its majority "
        "or mean. Dots split the real coders into panels; the line is projected.",
    )


def _crowd_plot(curve: pl.DataFrame) -> Figure:
    with drawing() as figure:
        axes = figure.subplots()
        sizes = curve["coders_per_item"].to_numpy()
        axes.plot(sizes, curve["projected"].to_numpy(), label="projected", linewidth=2)
        if curve["observed"].count():
            axes.plot(sizes, curve["observed"].to_numpy(), "o", label="observed", clip_on=False)
        axes.axhline(RELIABLE, color=MUTED, linestyle=":", label=f"reliable ({RELIABLE})")
        budgets = curve["items_per_1000_codes"]
        axes.set_xticks(sizes, [f"{n}\n{m:,}" for n, m in zip(sizes, budgets, strict=True)])
        axes.set(
            xlabel="Coders per item, and the items that 1,000 codes then cover",
            ylabel="Reliability of the merged label",
            ylim=(0, 1.02),
        )
        axes.legend(loc="best")
    return figure


def _category_plot(table: pl.DataFrame) -> Figure:
    rows = table.drop_nulls("alpha").sort("alpha", maintain_order=True).head(_MOST_PLOTTED)
    with drawing(height=1 + 0.3 * rows.height) as figure:
        axes: Axes = figure.subplots()
        places = np.arange(rows.height)
        axes.hlines(places, rows["low"].to_numpy(), rows["high"].to_numpy(), PALETTE[0])
        axes.plot(rows["alpha"].to_numpy(), places, "o")
        for bar in (TENTATIVE, RELIABLE):
            axes.axvline(bar, color=MUTED, linestyle=":")
        axes.set_yticks(places, list(map(shortened, rows["label"])))
        axes.set(
            xlabel=f"Alpha (dotted: {TENTATIVE} and {RELIABLE})",
            xlim=(min(0, axes.get_xlim()[0]), 1.02),
            ylim=(rows.height - 0.5, -0.5),
        )
    return figure


def _coder_plot(table: pl.DataFrame) -> Figure:
    with drawing(height=3) as figure:
        axes = figure.subplots()
        codes, quality = table["codes"].to_numpy(), table["quality"].to_numpy()
        axes.scatter(codes, quality, alpha=0.6, linewidths=0, rasterized=table.height > 2000)
        for name, count, value in (
            table.select("coder", "codes", "quality").head(2).drop_nulls().rows()
        ):
            axes.annotate(shortened(name), (count, value), (5, 3), textcoords="offset points")
        axes.set(xlabel="Codes", ylabel="Quality", xlim=(0, 1.12 * codes.max()), ylim=(0, 1.03))
    return figure
