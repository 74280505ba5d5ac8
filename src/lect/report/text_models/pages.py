"""The report of a text classifier, a comparison, a test or a text regressor."""

from typing import Any

import numpy as np
import polars as pl

from lect import __version__
from lect.classify.evaluation import BY_METHOD, BY_PERIOD
from lect.classify.features.ngrams import Featurizer
from lect.classify.methods.fitted import Fitted
from lect.classify.methods.registry import DESCRIPTIONS
from lect.classify.selection.cross_validation import ModelSelection
from lect.classify.selection.disputed import disputed_rows
from lect.classify.top_features import top_features
from lect.classify.training_set import TrainingSet
from lect.core.results import format_cell
from lect.report.page import Report
from lect.report.text_models import figures as plots
from lect.report.text_models.paths import error_figure, path_figure
from lect.stats.evaluation import Evaluation, metric_name

_MISTAKES_SHOWN, _WORDS_KEPT_SHOWN = 12, 60


def classifier_report(result: Evaluation) -> Report:
    found, scores, metric = result.held_out, result.scores, result.facts["metric"]
    study, name, baseline = found.selection, metric_name(metric), result.baseline[metric]
    opening, *remarks = (line for line in result.findings if not line.startswith(" "))
    title = "Text classifier" if result.frame is None else "Text classifiers compared"
    report = Report(title, opening.removesuffix(":") + ".")
    shown = {metric_name(m): scores.overall[m] for m in (metric, "macro_f1", "accuracy")}
    report.headline({**shown, f"baseline {name}": baseline, "texts scored": len(found.truth)})
    report.callouts(result.warnings).paragraphs(*remarks)
    if study is not None:
        _ranking(report, result, name)
    if (periods := result.breakdowns.get(BY_PERIOD)) is not None:
        report.heading("Over time").table(periods, "A falling score is a sign of drift.")

    report.heading("By label").table(scores.readable_frame(), "Brackets hold 95% intervals.")
    cut = (
        f" The {plots.MOST_CLASSES_DRAWN} commonest labels."
        if len(found.labels) > plots.MOST_CLASSES_DRAWN
        else ""
    )
    report.figure(plots.confusion(scores), f"Confusion matrix, shaded by share of the row.{cut}")
    report.heading("Precision and recall").figure(
        plots.precision_recall_curves(found, scores),
        "Precision against recall as the threshold moves. Dots mark the model's own labels.",
    )
    report.heading("Can the probabilities be trusted?").figure(
        plots.calibration(found),
        "On the dashed line, a probability of 0.8 is right 80% of the time. Bars: 95% intervals.",
    )
    if study is not None:
        _learning(report, study, name, baseline)
        fitted = study.build()
        add_top_features(report, study.corpus, fitted)
        for method in study.methods:
            if (details := study.chosen(method)[-1].candidate.details) is not None:
                _path(report, method, details, study.corpus.labels)
    add_mistakes(report, found)
    if study is not None:
        report.methods(_methods(result, study.corpus, fitted))
    return report


def _ranking(report: Report, result: Evaluation, name: str) -> None:
    leaderboard = pl.DataFrame(result.facts["leaderboard"])
    caption = "Held-out score with its 95% interval. Hollow dots are clearly behind the best."
    if "training_score" in leaderboard.columns:
        caption += " Crosses are scores on the training rows: a wide gap is overfitting."
    report.heading("Methods, on the same folds")
    report.figure(plots.leaderboard(leaderboard, result.facts["metric"], name), caption)
    if (frame := result.breakdowns.get(BY_METHOD)) is not None:
        report.table(
            frame.with_columns(leaderboard["settings"]),
            "Each method chose its settings without the rows that score it. Verdicts come from "
            "a paired bootstrap against the best.",
        )


def _learning(report: Report, study: ModelSelection, name: str, baseline: float) -> None:
    curve, metric = study.learning_curve(), study.goal.metric
    report.heading("Would more labels help?")
    if study.dictionary:
        ours, theirs = (
            curve.filter((pl.col("method") == "dictionary") == is_it) for is_it in (False, True)
        )
        behind = ours.filter(ours[metric] <= theirs[metric])["rows"].max() or 0
        ahead = ours.filter(pl.col("rows") > behind)["rows"].min()
        report.paragraphs(
            f"The classifier beats the dictionary from about {format_cell(ahead)} labelled texts."
            if ahead
            else "With all of these labels, the classifier doesn't yet beat the dictionary."
        )
    report.figure(
        plots.learning_curve(curve, metric, name, baseline),
        "Learning curve. If it is still rising at the right, more labels will pay.",
    )


def _path(report: Report, method: str, model: Any, labels: list[str]) -> None:
    featurizer, _, fit = model
    outputs, features, traces = fit.path.traces(fit.chosen, _WORDS_KEPT_SHOWN)
    names, kept = featurizer.vocabulary.names(features), fit.path.kept
    weights = traces[fit.chosen]
    words = pl.DataFrame({"word": pl.Series(names, dtype=pl.String), "coefficient": weights})
    if labels:
        owners = outputs if len(labels) > 2 else 1 * (weights > 0)
        words = words.with_columns(pl.Series("label", labels).gather(owners))
    measure = "Deviance" if labels else "Mean squared error"
    report.heading(f"The {method} path").figure(
        error_figure(
            fit.penalties, kept, fit.errors, fit.standard_errors, fit.minimum, fit.one_se, measure
        ),
        "Cross-validated error by penalty, with one standard error either side.",
    )
    if len(names):
        report.figure(
            path_figure(fit.penalties, kept, traces, names, fit.chosen),
            "The largest coefficients along the path. The dashed line is the chosen penalty.",
        )
        report.table(words, f"The largest of the {kept[fit.chosen]:,} features kept.")


def add_top_features(report: Report, corpus: TrainingSet, fitted: Fitted) -> None:
    groups = top_features(corpus, fitted).group_by("label", maintain_order=True)
    if by_label := {key[0]: part.rows() for key, part in groups}:
        report.heading("Top features").template("top_features.html", by_label=by_label)


def add_mistakes(report: Report, held_out: Any) -> None:
    text = pl.col("text").str.replace_all(r"\s+", " ").str.replace(r"^(.{300}).+", "${1}…")
    report.heading("Confident mistakes").table(
        disputed_rows(held_out).head(_MISTAKES_SHOWN).with_columns(text),
        "The errors that the model was surest of. Some may be errors of labelling.",
    )


def _features(featurizer: Featurizer) -> str:
    options = featurizer.options
    kinds = [
        f"{name} {sizes[0]}- to {sizes[1]}-grams"
        for name, sizes in (("word", options.words), ("character", options.chars))
        if sizes
    ]
    weighting = {"tfidf": "TF-IDF weights", "count": "counts", "binary": "the presence"}
    text = f"{weighting[featurizer.weighting]} of {' and '.join(kinds)}"
    if options.stem:
        text += f", stemmed ({options.stem})"
    return f"{text}, without stop words" if options.stop_words else text


def representation(fitted: Fitted, corpus: TrainingSet) -> str:
    parts = [_features(fitted.featurizer)] if fitted.has_ngrams else []
    if fitted.embedding is not None:
        identity = fitted.embedding.embedder.identity
        parts.append("sentence embeddings that we supplied")
        if identity is not None:
            version = (
                f"revision {identity.revision[:7]}"
                if identity.revision
                else f"SHA-256 {identity.sha256[:12]}"
            )
            parts[-1] = f"frozen sentence embeddings from {identity.name} ({version}, int8 weights)"
        if corpus.has_descriptions and fitted.embedding.store()[1]:
            parts.append("each text's similarity to the categories' descriptions or names")
    return ", and by ".join(parts)


def _methods(result: Evaluation, corpus: TrainingSet, fitted: Fitted) -> str:
    scores, baseline, facts = result.scores.overall, result.baseline, result.facts
    groups = len(np.unique(corpus.groups))
    grouped = (
        f" Related texts were kept together, in {groups:,} groups." if groups < len(corpus) else ""
    )
    return (
        f"We classified texts into {corpus.classes} categories with lect {__version__}, training "
        f"{DESCRIPTIONS[facts['method']]} on {len(corpus):,} labelled texts, represented by "
        f"{representation(fitted, corpus)}. "
        f"We estimated performance by {facts['validation']}; the "
        f"vocabulary, weights, settings and calibration were all fitted without the texts that "
        f"were scored.{grouped} Macro-averaged F1 was {scores['macro_f1']} and accuracy "
        f"{scores['accuracy']}, with 95% bootstrap intervals, against "
        f"{baseline['macro_f1']:.3f} and {baseline['accuracy']:.3f} for always "
        "predicting the commonest category."
    )


def regressor_report(result: Evaluation) -> Report:
    found, scores, facts = result.held_out, result.scores.overall, result.facts
    report = Report("Text regression", result.findings[0].removesuffix(":") + ".")
    shown = {"RMSE": scores["rmse"], "correlation": scores["correlation"]}
    report.headline({**shown, "baseline RMSE": result.baseline["rmse"]}).callouts(result.warnings)
    report.figure(
        plots.observed_against_predicted(found.truth, found.predicted),
        "True against predicted values, for texts that the model hadn't seen.",
    )
    if found.path is not None:
        _path(report, facts["method"], found.path, [])
        stacked = (
            f" We stacked it with ridge regression on {facts['encoder']}."
            if "encoder" in facts
            else ""
        )
        report.methods(
            f"We fitted {facts['method']} regression with lect {__version__} to {facts['rows']:,} "
            f"texts, represented by {_features(found.path[0])}, and chose the penalty by "
            f"cross-validation.{stacked} "
            f"By {facts['validation']}, the RMSE was {scores['rmse']} and the "
            f"correlation {scores['correlation']}, with 95% bootstrap intervals; predicting the "
            f"mean gave an RMSE of {result.baseline['rmse']:.3f}."
        )
    return report
