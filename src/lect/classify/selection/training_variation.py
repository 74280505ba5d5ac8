"""How far the saved model's score may lie from the cross-validated one, through training alone."""

from dataclasses import replace

import numpy as np

from lect.classify.selection.choice import Choice, HeldOut
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Floats, Ints
from lect.core.results import Estimate
from lect.stats.metrics import Scores, metrics_from_tally, tally
from lect.stats.splits import ValidationPlan

# Both were set by the validity benchmark.
_VARIANCE_PER_CHANGE, _MOST_VARIANCE = 0.6, 0.6
_CURVE_ALLOWANCE = 1.9  # inner scores are flattered by the choices that were made on them


def _inner(chosen: list[Choice], trials: range) -> tuple[Ints, Ints]:
    """Rows and their labels by the inner folds of these trials."""
    rows = [chosen[at].candidate.scored[at][0].rows for at in trials]
    return np.concatenate(rows), np.concatenate([chosen[at].labels for at in trials])


def training_variance(chosen: list[Choice], held: HeldOut, corpus: TrainingSet) -> float:
    """As a multiple of the variance from the scored rows: from how often a row is right under
    one training set and wrong under another."""
    right = np.full(len(corpus), np.nan)
    right[held.rows] = held.labels == corpus.targets[held.rows]
    rows, labels = _inner(chosen, range(len(chosen) - 1))
    changes = np.abs(right[rows] - (labels == corpus.targets[rows]))
    if np.isnan(changes).all():  # a holdout's rows train no model
        return 0.0
    ratio = np.nanmean(changes) / (np.nanvar(right) + 1e-9)
    return float(min(_VARIANCE_PER_CHANGE * ratio, _MOST_VARIANCE))


def curve_factor(corpus: TrainingSet, plan: ValidationPlan) -> float:
    """What the final model gains on an outer fold's, for each unit that this gains on an inner
    one's: the learning curve, carried on in the log of the rows. Over time there is no curve."""
    trial = plan.trials[0]
    if corpus.times is not None or not trial.inner:
        return 0.0
    outer, inner = trial.train.sum(), np.mean([split.train.sum() for split in trial.inner])
    return float(_CURVE_ALLOWANCE * np.log(len(corpus) / outer) / np.log(outer / inner))


class FinalModelShift:
    """Stretches intervals toward the saved model, which has more rows and its own thresholds."""

    def __init__(self, chosen: list[Choice], corpus: TrainingSet, plan: ValidationPlan) -> None:
        def metrics(rows: Ints, labels: Ints) -> dict[str, Floats]:
            if corpus.scored is not None:
                rows, labels = (part[corpus.scored[rows]] for part in (rows, labels))
            counts = tally(corpus.targets[rows], labels, corpus.classes, corpus.weights_of(rows))
            return metrics_from_tally(counts)

        last, self._slope = len(chosen) - 1, curve_factor(corpus, plan)
        self._final = metrics(*_inner(chosen, range(last, last + 1)))
        self._inner = metrics(*_inner(chosen, range(last)))

    def stretched(self, name: str, found: Estimate, label: int | tuple[()] = ()) -> Estimate:
        if not self._slope:
            return found
        # Halved, since the final thresholds are scored on the rows that chose them.
        shift = (self._final[name][label] - found.value) / 2
        gain = self._slope * (found.value - self._inner[name][label])
        low, high = found.low + min(shift, 0), found.high + max(shift, gain, 0)
        return Estimate(found.value, float(max(low, 0)), float(min(high, 1)))

    def applied(self, scores: Scores) -> Scores:
        overall = {name: self.stretched(name, found) for name, found in scores.overall.items()}
        by_class = {
            name: [self.stretched(name, found, label) for label, found in enumerate(row)]
            for name, row in scores.by_class.items()
        }
        return replace(scores, overall=overall, by_class=by_class)
