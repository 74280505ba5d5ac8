"""How well a classifier does on rows it hasn't seen, and how its rivals compare."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from lect.classify.methods.candidates import NO_EVIDENCE, OUT_OF_REACH
from lect.classify.methods.registry import PRETRAINED
from lect.classify.selection.cross_validation import ModelSelection
from lect.classify.selection.decision import Decision
from lect.core.arrays import Bytes, Floats, Ints
from lect.core.errors import quoted
from lect.core.parameters import worded
from lect.core.results import format_cell, with_intervals
from lect.stats.evaluation import NO_BETTER, Evaluation, metric_name
from lect.stats.metrics import ClusterBootstrap, Scores, class_metric, score_classes

BASELINE = "majority baseline"
BY_METHOD, BY_PERIOD = "Methods, on the same folds", "By period"
BY_LABEL = "By label, with 95% confidence intervals"


@dataclass(frozen=True, repr=False)
class Predictions:
    """Predictions beside the truth. Classes are numbered as in `labels`."""

    labels: list[str]
    texts: list[str]
    truth: Ints
    predicted: Ints
    probabilities: Floats
    flags: Bytes
    majority: Ints
    """What always answering the training rows' commonest label predicts."""
    selection: ModelSelection | None = None
    """The cross-validation that made them, unless they come from a test."""


def evaluate(
    found: Predictions, resampler: ClusterBootstrap, opening: str, metric: str
) -> Evaluation:
    """Scores beside those of the majority baseline, with `metric` named first."""
    baseline = score_classes(found.truth, found.majority, found.labels, resampler)
    if found.selection is None:
        scores = score_classes(found.truth, found.predicted, found.labels, resampler)
    else:
        scores = found.selection.scores()
    figures = [
        f"  {metric_name(name)} {scores.overall[name]}; "
        f"always guessing the commonest label gives {baseline.overall[name].value:.3f}"
        for name in dict.fromkeys([metric, "macro_f1", "accuracy"])
    ]
    return Evaluation(
        [opening, *figures],
        scores,
        {name: score.value for name, score in baseline.overall.items()},
        {"rows_scored": len(found.truth), "metric": metric},
        _warnings(found, scores, resampler),
        {BY_LABEL: scores.readable_frame()},
        held_out=found,
    )


def evaluate_study(study: ModelSelection, is_comparison: bool = False) -> Evaluation:
    corpus, held, final = study.corpus, study.held_out(), study.chosen()[-1]
    majority = np.array([corpus.priors(trial.train).argmax() for trial in study.plan.trials])
    found = Predictions(
        corpus.labels,
        [corpus.texts[row] for row in held.rows.tolist()],
        corpus.targets[held.rows],
        held.labels,
        held.probabilities,
        held.flags,
        majority[held.trial],
        study,
    )
    method, settings = final.candidate.method, final.candidate.settings
    size = f"{len(corpus):,} texts with {corpus.classes} labels"
    verb = "Chose" if study.methods[1:] else "Trained"
    what = f"{verb} {method} ({format_cell(settings)}) for {size}."
    if is_comparison:
        what = f"Compared {len(study.methods)} methods on {size}, and would pick {method}."
    opening = f"{what} By {study.plan.description}, with 95% confidence intervals:"
    facts: dict[str, Any] = {
        "method": method,
        "settings": settings,
        "rows": len(corpus),
        "validation": study.plan.description,
    }
    uses_encoder = corpus.embedded is not None and method in ("knn", *PRETRAINED)
    if corpus.embedded is not None and uses_encoder:
        facts["encoder"] = corpus.embedded.embedder.name
    if final.decision.positive is not None:
        facts["threshold"] = final.decision.threshold
    metric, leaderboard = study.goal.metric, _leaderboard(study, found, is_comparison)
    facts["leaderboard"], breakdowns = leaderboard.to_dicts(), {}
    if leaderboard.height > 2:
        shown = {metric: metric_name(metric), "training_score": "on training rows"}
        breakdowns[BY_METHOD] = leaderboard.rename(shown, strict=False).drop("settings")
    if corpus.times is not None:
        breakdowns[BY_PERIOD] = _periods(study, found)
        facts["periods"] = breakdowns[BY_PERIOD].to_dicts()
    scored = evaluate(found, study.resampler, opening, metric)
    remarks = _decision_remarks(final.decision, corpus.labels, metric)
    verdicts = dict(leaderboard.select("method", "verdict").rows())
    if BY_METHOD in breakdowns and verdicts.get(method) == "within noise":
        leader = leaderboard["method"][0]
        remarks.append(f"The lead of {leader} over {method} is within noise: no reason to switch.")
    if corpus.embedded is not None and {"stacked", "ensemble"} <= set(study.methods):
        ours, theirs = (_drawn(study, found, name)[metric] for name in ("stacked", "ensemble"))
        gain = study.resampler.interval(ours - theirs)
        facts["encoder_gain"] = asdict(gain)
        remarks.insert(
            0,
            f"Over the n-gram ensemble, the embeddings ({corpus.embedded.embedder.name}) add "
            f"{gain} to {metric_name(metric)}.",
        )
    if study.with_repeats is not None:
        like_this = study.with_repeats.scores().overall
        facts["with_repeats"] = with_intervals(like_this)
        remarks.insert(
            0,
            (
                "Those scores are on new wordings. On data like this, in which wordings recur, "
                f"macro-F1 is {like_this['macro_f1']} and accuracy {like_this['accuracy']}."
            ),
        )
    return replace(
        scored,
        findings=[*scored.findings, *remarks],
        facts={**scored.facts, **facts},
        breakdowns={**breakdowns, **scored.breakdowns},
        frame=leaderboard if is_comparison else None,
    )


def _drawn(study: ModelSelection, found: Predictions, method: str) -> dict[str, Floats]:
    predicted = found.majority if method == BASELINE else study.held_out(method).labels
    return study.resampler.class_metrics(found.truth, predicted, len(found.labels))


def _leaderboard(study: ModelSelection, found: Predictions, with_training: bool) -> pl.DataFrame:
    """Methods by their held-out score, with a paired comparison against the best."""
    metric, methods = study.goal.metric, list(study.methods)
    if study.dictionary:
        methods.append("dictionary")
    drawn = {method: _drawn(study, found, method) for method in (*methods, BASELINE)}
    ranked = sorted(drawn, key=lambda method: -drawn[method][metric][0])
    rows = []
    for method in ranked:
        score = study.resampler.share(drawn[method][metric], len(found.truth))
        if method != BASELINE:
            score = study.shift(method).stretched(metric, score)
        behind = study.resampler.interval(drawn[ranked[0]][metric] - drawn[method][metric])
        row = {"method": method, metric: score.value, "low": score.low, "high": score.high}
        row.setdefault("accuracy", drawn[method]["accuracy"][0])
        if with_training:
            row["training_score"] = None if method == BASELINE else study.training_score(method)
        row["verdict"] = (
            "best" if method == ranked[0] else "worse" if behind.low > 0 else "within noise"
        )
        settings = {} if method == BASELINE else study.chosen(method)[-1].candidate.settings
        rows.append({**row, "settings": format_cell(settings)})
    return pl.DataFrame(rows)


def _periods(study: ModelSelection, found: Predictions) -> pl.DataFrame:
    trial, metric, rows = study.held_out().trial, study.goal.metric, []
    for at, split in enumerate(study.plan.trials):
        truth, predicted = found.truth[trial == at], found.predicted[trial == at]
        score = class_metric(metric, truth, predicted, len(found.labels))
        rows.append((at + 1, int(split.train.sum()), len(truth), score))
    return pl.DataFrame(rows, ["period", "earlier_rows", "rows", metric], orient="row")


def _decision_remarks(decision: Decision, labels: list[str], metric: str) -> list[str]:
    if decision.positive is not None:
        label, threshold = labels[decision.positive], decision.threshold
        return [f"A text is labelled {quoted(label)} from a probability of {threshold:.3f}."]
    if not decision.tilt:
        return []
    rule = "A rare label can win without being the likeliest"
    if len(labels) == 2:
        odds = decision.priors**decision.tilt
        share = odds[1] / odds.sum()
        rule = f"A text is labelled {quoted(labels[1])} from a probability of {share:.2f}"
    other = worded("<<metric=accuracy>> takes the likeliest.")
    return [f"{rule}, which improves {metric_name(metric)}. {other}"]


def _warnings(found: Predictions, scores: Scores, resampler: ClusterBootstrap) -> list[str]:
    warnings, rows = [], len(found.truth)
    # Any guess that ignores the text has the baseline's balanced accuracy, if not its macro-F1.
    ours, theirs = (
        resampler.class_metrics(found.truth, labels, len(found.labels))["balanced_accuracy"]
        for labels in (found.predicted, found.majority)
    )
    if resampler.interval(ours - theirs).low <= 0:
        warnings.append(
            f"{NO_BETTER} Don't rely on its labels: "
            "label more texts, or check that the texts tell the labels apart."
        )
    claimed = scores.confusion.sum(axis=0) / rows
    if claimed.max() >= 0.95 and 1 - claimed.max() < (1 - scores.rows[claimed.argmax()] / rows) / 2:
        label = quoted(found.labels[claimed.argmax()])
        warnings.append(f"It predicts {label} for nearly everything: {claimed.max():.0%} of texts.")
    if (blank := int((found.flags == NO_EVIDENCE).sum())) > rows / 20:
        warnings.append(f"{blank:,} texts had no known word, and got the commonest label.")
    if lost := int((found.flags == OUT_OF_REACH).sum()):
        warnings.append(f"{lost:,} texts had no neighbour inside the radius, and count as misses.")
    return warnings
