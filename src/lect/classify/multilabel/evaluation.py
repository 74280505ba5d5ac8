"""How well several labels per text are predicted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lect.classify.evaluation import BY_LABEL
from lect.core.arrays import Bools, Floats
from lect.stats.evaluation import NO_BETTER, Evaluation, metric_name
from lect.stats.metrics import ClusterBootstrap, Scores, metrics_from_tally


@dataclass(frozen=True, repr=False)
class PredictedSets:
    """Predictions beside the truth, as rows by labels."""

    labels: list[str]
    texts: list[str]
    truth: Bools
    predicted: Bools
    probabilities: Floats
    training: Any = None
    """The training set, the scored rows' places in it and the final model, unless from a test."""


def evaluate_sets(
    found: PredictedSets, resampler: ClusterBootstrap, opening: str, **facts: Any
) -> Evaluation:
    truth, predicted, rows = found.truth, found.predicted, len(found.truth)
    parts = [
        np.column_stack(list(map(resampler.sums, part.T)))
        for part in (truth & predicted, truth, predicted)
    ]
    drawn, totals = metrics_from_tally(np.stack(parts, axis=1)), resampler.sums(np.ones(rows))
    correct, true, claimed = (part.sum(axis=1) for part in parts)
    overall = {
        "macro_f1": drawn["macro_f1"],
        "micro_f1": 2 * correct / np.maximum(true + claimed, 1e-9),
        "exact_match": resampler.means((truth == predicted).all(axis=1).astype(float)),
    }
    trials = {"precision": predicted, "recall": truth, "f1": truth | predicted}
    by_label = {
        name: [
            resampler.share(drawn[name][:, at], cells[:, at].sum())
            for at in range(len(found.labels))
        ]
        for name, cells in trials.items()
    }
    together = (truth.T.astype(np.float32) @ predicted).astype(np.int64)
    shares = {name: resampler.share(draws, rows) for name, draws in overall.items()}
    scores = Scores(shares, found.labels, truth.sum(axis=0), together, by_label)
    # Guessing does best on F1 by giving every label.
    usual = parts[1][0] / totals[0]
    baseline = {"macro_f1": float((2 * usual / (1 + usual))[usual > 0].mean())}
    baseline["micro_f1"] = float(2 * usual.mean() / (1 + usual.mean()))
    false_alarms = (parts[2] - parts[0]) / np.maximum(totals[:, None] - parts[1], 1e-9)
    informedness = ((drawn["recall"] - false_alarms) * (parts[1] > 0)).mean(axis=1)
    warnings = [f"{NO_BETTER} Don't rely on its labels."] * (
        resampler.interval(informedness).low <= 0
    )
    figures = [
        f"  {metric_name(name)} {scores.overall[name]}; giving every label gives {value:.3f}"
        for name, value in baseline.items()
    ]
    figures.append(f"  all of a text's labels are right for {scores.overall['exact_match']}")
    facts = {**facts, "rows_scored": rows, "metric": "macro_f1"}
    breakdowns = {BY_LABEL: scores.readable_frame()}
    return Evaluation(
        [opening, *figures], scores, baseline, facts, warnings, breakdowns, held_out=found
    )
