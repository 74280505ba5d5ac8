"""One run of training: the plan, every candidate's held-out scores, and the choices made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from lect.classify.features.ngrams import MethodSettings
from lect.classify.methods.candidates import Candidate
from lect.classify.methods.fitted import Fitted
from lect.classify.methods.registry import AUTO, PRETRAINED, study_methods
from lect.classify.selection.choice import Choice, HeldOut, calibrate, choose, held_out
from lect.classify.selection.decision import Goal
from lect.classify.selection.training_variation import FinalModelShift, training_variance
from lect.classify.training_set import TrainingSet
from lect.core.errors import listed
from lect.core.messages import note, progress
from lect.runtime.parallel import spans
from lect.stats.metrics import ClusterBootstrap, Scores, class_metric, score_classes
from lect.stats.splits import NestedSplit, ValidationPlan, make_plan, make_time_plan, thinned

if TYPE_CHECKING:
    from lect.classify.methods.dictionary import DictionaryScores

_NESTED_ROWS, _NESTED_ROWS_TIMES_CLASSES = 30_000, 60_000
_CURVE_SHARES = (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
_CURVE_TEST_ROWS = _CURVE_INNER_ROWS = 600
_TRAINING_SAMPLE = 3000


def plan_for(corpus: TrainingSet, validation: str, folds: int, repeats: int) -> ValidationPlan:
    """Nested folds while they are cheap; beyond that, a holdout is precise enough."""
    if corpus.times is not None:
        return make_time_plan(corpus.groups, corpus.times, folds)
    large = len(corpus) > _NESTED_ROWS or len(corpus) * corpus.classes > _NESTED_ROWS_TIMES_CLASSES
    if validation == "auto":
        validation = "holdout" if large and len(corpus) > 1500 else "nested"
    strata = corpus.targets if corpus.classes else None
    # With several labels a text, each rare one is calibrated by itself, and needs all of its rows.
    is_ample = len(corpus) * corpus.classes > 150_000 and corpus.label_sets is None
    inner = 1 if validation == "holdout" and is_ample else None
    plan = make_plan(corpus.groups, strata, validation, folds, repeats, corpus.seed, inner)
    if (groups := len(np.unique(corpus.groups))) < folds:
        note(f"There are only {groups} groups of rows, and so {groups} folds.")
    if corpus.classes and corpus.label_sets is None:
        pairs = np.unique(corpus.groups + corpus.targets.astype(np.uint64), return_index=True)[1]
        spread = np.bincount(corpus.targets[pairs], minlength=corpus.classes)
        if rare := [label for label, n in zip(corpus.labels, spread, strict=True) if 0 < n < folds]:
            note(
                f"Scores are rough for {listed(rare)}, with fewer distinct texts or groups than "
                f"the {folds} folds. Label more of them, or merge labels."
            )
    return plan


@dataclass
class ModelSelection:
    corpus: TrainingSet
    settings: MethodSettings
    plan: ValidationPlan
    goal: Goal
    methods: Sequence[str]
    dictionary: "DictionaryScores | None" = None
    with_repeats: "ModelSelection | None" = None
    """The chosen method again, on folds that part the copies of a text, if those are common."""

    def run(self) -> Self:
        """Cross-validate every candidate, and calibrate it within each outer fold."""
        with progress("Training", 1) as advance:
            trials = self.plan.all_trials
            found = study_methods(self.corpus, self.settings, self.methods, trials, advance)
            self._choices = self._calibrate(found, trials)
        return self

    @cached_property
    def resampler(self) -> ClusterBootstrap:
        held = self.held_out()
        return self.corpus.resampler(held.rows, training_variance(self.chosen(), held, self.corpus))

    def shift(self, method: str | None = None) -> FinalModelShift:
        return FinalModelShift(self.chosen(method), self.corpus, self.plan)

    def scores(self) -> Scores:
        """The held-out scores, with intervals for the score of the final model."""
        held, corpus = self.held_out(), self.corpus
        found = score_classes(corpus.targets[held.rows], held.labels, corpus.labels, self.resampler)
        return self.shift().applied(found)

    def chosen(self, method: str | None = None) -> list[Choice]:
        """Each trial's choice, within one method or among all that learn. The last is final."""
        return _chosen(self._choices, method)

    def held_out(self, method: str | None = None) -> HeldOut:
        return held_out(self.chosen(method)[:-1])

    def build(self, method: str | None = None) -> Fitted:
        final = self.chosen(method)[-1]
        assert final.candidate.build is not None
        return final.candidate.build(final.weights)

    def training_score(self, method: str) -> float:
        """The final model's metric on (a sample of) the very rows it was trained on."""
        rows = np.arange(0, len(self.corpus), -(-len(self.corpus) // _TRAINING_SAMPLE))
        final = self.chosen(method)[-1]
        if final.candidate.build is None:
            return final.score
        scores, flags = self.build(method).score([self.corpus.texts[at] for at in rows.tolist()])
        labels = final.decision.labels(final.decision.probabilities(scores, flags), flags)
        return self._metric(rows, labels)

    def learning_curve(self) -> pl.DataFrame:
        """The chosen method's metric, and the dictionary's, by the number of labelled rows."""
        method = self.chosen()[-1].candidate.method
        wanted = -(-_CURVE_TEST_ROWS // int(self.plan.trials[-1].test.sum()))
        trials = self.plan.trials[-min(wanted, 5 if method in (*AUTO, *PRETRAINED) else 1) :]
        least = max(20, 3 * self.corpus.classes)
        shares = [s for s in _CURVE_SHARES if s * trials[0].train.sum() >= least]
        # All sizes are fitted in one run, since they then share passes over the rows.
        fewer = [_smaller(t, share, self.corpus.seed) for share in shares for t in trials]
        choices: list[list[Choice]] = []
        if fewer:
            with progress("Drawing the learning curve", 1) as advance:
                found = study_methods(self.corpus, self.settings, [method], fewer, advance)
                choices = self._calibrate(found, fewer)
        runs = [(fewer[a:b], choices[a:b], a) for a, b in spans(len(fewer), len(trials))]
        first = len(self.plan.trials) - len(trials)
        points = []
        for splits, made, start in [*runs, (trials, self._choices[first:-1], first)]:
            size = round(np.mean([split.train.sum() for split in splits]))
            for name in [method, "dictionary"] if self.dictionary else [method]:
                predicted = held_out(_chosen(made, name), start)
                points.append((name, size, self._metric(predicted.rows, predicted.labels)))
        return pl.DataFrame(points, ["method", "rows", self.goal.metric], orient="row")

    def _calibrate(self, found: list[Candidate], trials: list[NestedSplit]) -> list[list[Choice]]:
        rivals = [self.dictionary.candidate(trials)] if self.dictionary else []
        return calibrate([*found, *rivals], self.corpus, trials, self.goal)

    def _metric(self, rows: np.ndarray, labels: np.ndarray) -> float:
        truth, weights = self.corpus.targets[rows], self.corpus.weights_of(rows)
        return class_metric(self.goal.metric, truth, labels, self.corpus.classes, weights)


def _smaller(trial: NestedSplit, share: float, seed: int) -> NestedSplit:
    """A share of a trial's training rows, with no more inner splits than calibration needs."""
    small = thinned(trial, share, seed)
    needed = np.searchsorted(np.cumsum([s.test.sum() for s in small.inner]), _CURVE_INNER_ROWS) + 1
    return replace(small, inner=small.inner[:needed])


def _chosen(choices: list[list[Choice]], method: str | None) -> list[Choice]:
    def eligible(choice: Choice) -> bool:
        name = choice.candidate.method
        return name == method if method else name != "dictionary"

    return [choose(list(filter(eligible, of_trial))) for of_trial in choices]
