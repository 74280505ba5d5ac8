"""The report of a classifier with several labels per text."""

import numpy as np
from matplotlib.figure import Figure

from lect import __version__
from lect.classify.evaluation import BY_LABEL
from lect.classify.methods.registry import DESCRIPTIONS
from lect.report.figures import MUTED, PALETTE, drawing, shortened
from lect.report.page import Report
from lect.report.text_models.pages import add_mistakes, add_top_features, representation
from lect.stats.evaluation import Evaluation
from lect.stats.metrics import Scores

_MOST_DRAWN = 50


def multilabel_report(result: Evaluation) -> Report:
    found, scores = result.held_out, result.scores.overall
    report = Report("Text classifier, several labels", result.findings[0].removesuffix(":") + ".")
    shown = {"macro-F1": scores["macro_f1"], "micro-F1": scores["micro_f1"]}
    report.headline(
        shown | {"baseline macro-F1": result.baseline["macro_f1"], "texts scored": len(found.truth)}
    )
    report.callouts(result.warnings).heading("By label").figure(
        _f1_figure(result.scores, len(found.truth)),
        "F1 with its 95% interval, beside that of giving the label to every text.",
    )
    report.table(
        result.breakdowns[BY_LABEL], "A text gets a label from its threshold's probability on."
    )
    if found.training is not None:
        corpus, _, fitted = found.training
        add_top_features(report, corpus, fitted)
    add_mistakes(report, found)
    if found.training is not None:
        report.methods(
            f"We assigned any of {corpus.classes} labels to each text with lect {__version__}, "
            f"training {DESCRIPTIONS[result.facts['method']]} on {len(corpus):,} labelled texts, "
            f"represented by {representation(fitted, corpus)}. Each label had its own calibration "
            f"and threshold. By {result.facts['validation']}, macro-averaged F1 was "
            f"{scores['macro_f1']} and micro-averaged F1 {scores['micro_f1']}, with 95% intervals."
        )
    return report


def _f1_figure(scores: Scores, rows: int) -> Figure:
    common = np.argsort(-scores.rows, kind="stable")[:_MOST_DRAWN]
    order = sorted(common.tolist(), key=lambda at: -scores.by_class["f1"][at].value)
    found, places, usual = (
        [scores.by_class["f1"][at] for at in order],
        np.arange(len(order)),
        scores.rows[order] / rows,
    )
    with drawing(7.0, 1.2 + 0.24 * len(order)) as figure:
        axes = figure.subplots()
        axes.hlines(
            places,
            [e.low for e in found],
            [e.high for e in found],
            PALETTE[0],
            label="95% interval",
        )
        axes.plot([e.value for e in found], places, "o", label="F1", clip_on=False)
        axes.plot(
            2 * usual / (1 + usual), places, "x", color=MUTED, label="Baseline", clip_on=False
        )
        axes.set_yticks(places, [shortened(scores.labels[at], 30) for at in order])
        axes.set(xlim=(0, 1), ylim=(len(order) - 0.4, -0.6))
        figure.legend(loc="outside lower center", ncols=3)
    return figure
