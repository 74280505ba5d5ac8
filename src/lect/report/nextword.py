"""Reports of a next-word model, its test, and a comparison of settings."""

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from lect.nextword import NextWordModel
from lect.nextword.comparison import Comparison
from lect.report.evaluation import evaluation_report
from lect.report.figures import drawing
from lect.report.page import Report
from lect.stats.evaluation import Evaluation

_AXES = {
    "order": ("order", "Longest n-gram"),
    "sample size": ("tokens", "Tokens of training text"),
    "model size": ("model_mb", "Megabytes"),
}
_EXAMPLE_STARTS, _EXAMPLE_WORDS = 4, 3
_MEASURES = (
    "Top-1 and top-3 are the shares of words that were the first suggestion, or among three, "
    "before any of their letters was typed. With case, their capitals must be right too. The 3-2-1 "
    "score gives points by rank. Keystroke savings are the share of keys not pressed, where taking "
    "a suggestion costs one key and supplies the space."
)


def model_report(model: NextWordModel) -> Report:
    facts = model.describe()
    opening, *details = facts.summary()[len(facts.warnings) :]
    report = Report("Next-word model", opening)
    report.callouts(facts.warnings)
    if facts.held_out:
        names = {"Top-3": "top3", "Top-1": "top1", "Commonest words, top-3": "baseline_top3"}
        report.headline({label: facts.estimate(name) for label, name in names.items()})
    report.paragraphs(*details).heading("What it suggests")
    report.table(
        _examples(model), "The likeliest openings, each continued by the first suggestion."
    )
    return report.heading("What it keeps").table(facts.main_table())


def _examples(model: NextWordModel) -> pl.DataFrame:
    rows = []
    for text in model.suggest("", _EXAMPLE_STARTS):
        for _ in range(_EXAMPLE_WORDS):
            words = model.suggest(f"{text} ")
            rows.append((f"{text} …", "  ·  ".join(words)))
            text = " ".join([text, *words[:1]])
    return pl.DataFrame(rows, ["text", "suggestions"], orient="row")


def test_report(evaluation: Evaluation) -> Report:
    return evaluation_report(evaluation, "Next-word test").paragraphs(_MEASURES)


def comparison_report(comparison: Comparison) -> Report:
    report = Report("Next-word models compared", *comparison.summary())
    report.figure(
        _curves(comparison.frame),
        "The share of words that were among three suggestions, with 95% intervals. All models "
        "type the same words, so their differences are surer than the bands suggest.",
    )
    for title, frame in comparison.tables().items():
        if not frame.is_empty():
            report.heading(title).table(frame)
    return report


def _curves(frame: pl.DataFrame) -> Figure:
    shown = frame["varied"].unique(maintain_order=True).to_list()
    with drawing(8.4, 3.4) as figure:
        panels = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
        for axes, varied in zip(panels, shown, strict=True):
            column, label = _AXES[varied]
            for rows in frame.filter(varied=varied).partition_by("method"):
                x, top3, low, high = rows.sort(column).select(column, "top3", "low", "high")
                (line,) = axes.plot(x, top3, marker="o", markersize=4, label=rows["method"][0])
                axes.fill_between(x, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
            axes.set(title=f"By {varied}", xlabel=label)
            if column == "order":
                axes.set_xticks(frame.filter(varied=varied)["order"].unique())
            else:
                axes.set_xscale("log")
                axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
                axes.xaxis.set_major_formatter(FuncFormatter(_short))
                axes.xaxis.set_minor_formatter(NullFormatter())
        panels[0].yaxis.set_major_formatter(PercentFormatter(1))
        panels[0].set_ylabel("Top-3 accuracy")
        panels[0].legend(loc="lower right")
    return figure


def _short(value: float, _: int) -> str:
    for unit, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if value >= unit:
            return f"{value / unit:g}{suffix}"
    return f"{value:g}"
