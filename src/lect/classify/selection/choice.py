"""Choosing among candidates inside each trial, and scoring that choice on the trial's test rows."""

from dataclasses import dataclass, replace

import numpy as np

from lect.classify.methods.candidates import NO_EVIDENCE, OUT_OF_REACH, Candidate, HeldOutScores
from lect.classify.selection.decision import Decision, Goal, best_tilt, threshold_for
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Bytes, Floats, Ints
from lect.runtime.blas import single_blas
from lect.runtime.parallel import map_threads
from lect.stats.calibration import fit_blend
from lect.stats.metrics import class_metric
from lect.stats.splits import NestedSplit

_MOST_CALIBRATION_CELLS = 400_000


@dataclass(frozen=True)
class Choice:
    """A candidate, calibrated on one trial's training rows out of fold."""

    candidate: Candidate
    weights: Floats
    decision: Decision
    score: float
    labels: Ints

    def apply(self, scored: HeldOutScores) -> tuple[Floats, Ints]:
        blended = np.einsum("m,mkn->kn", self.weights, scored.scores)
        probabilities = self.decision.probabilities(blended, scored.flags)
        return probabilities, self.decision.labels(probabilities, scored.flags)


@dataclass(frozen=True)
class HeldOut:
    """Predictions for rows that had no part in training or choosing the model."""

    rows: Ints
    trial: Ints
    probabilities: Floats
    labels: Ints
    flags: Bytes


def calibrate(
    candidates: list[Candidate], corpus: TrainingSet, trials: list[NestedSplit], goal: Goal
) -> list[list[Choice]]:
    """For each trial, each candidate calibrated."""

    def one(job: tuple[int, Candidate]) -> Choice:
        at, candidate = job
        return _calibrated(candidate, candidate.scored[at][0], corpus, trials[at], goal)

    with single_blas():
        flat = map_threads(one, [(at, c) for at in range(len(trials)) for c in candidates])
    return [flat[at : at + len(candidates)] for at in range(0, len(flat), len(candidates))]


def choose(choices: list[Choice]) -> Choice:
    """The best by the metric. The fullest ensemble, being steadier, yields only to a clear lead."""
    steadiest = "stacked" if any(c.candidate.method == "stacked" for c in choices) else "ensemble"
    best = max(choices, key=lambda choice: choice.score)
    for choice in choices:
        if choice.candidate.method == steadiest and len(choice.labels) == len(best.labels):
            noise = 2 * np.sqrt((choice.labels != best.labels).sum()) / max(len(best.labels), 1)
            if best.score - choice.score <= noise:
                return choice
    return best


def held_out(chosen: list[Choice], first: int = 0) -> HeldOut:
    """The test rows of the trials from `first` on, each predicted by that trial's choice."""
    tests = [choice.candidate.scored[at][1] for at, choice in enumerate(chosen, first)]
    applied = [choice.apply(test) for choice, test in zip(chosen, tests, strict=True)]
    return HeldOut(
        np.concatenate([test.rows for test in tests]),
        np.repeat(np.arange(len(tests)), [len(test.rows) for test in tests]),
        np.concatenate([probabilities for probabilities, _ in applied], axis=1),
        np.concatenate([labels for _, labels in applied]),
        np.concatenate([test.flags for test in tests]),
    )


def _calibrated(
    candidate: Candidate, inner: HeldOutScores, corpus: TrainingSet, trial: NestedSplit, goal: Goal
) -> Choice:
    priors, truth = corpus.priors(trial.train), corpus.targets[inner.rows]
    # A class with one group is never in training when it is scored, so its scores say nothing.
    groups = np.unique(corpus.groups[trial.train], return_index=True)[1]
    learnable = np.bincount(corpus.targets[trial.train][groups], minlength=corpus.classes) != 1
    learnable |= bool(candidate.kinds) and corpus.has_descriptions
    usable = (inner.flags != NO_EVIDENCE) & (inner.flags != OUT_OF_REACH) & learnable[truth]
    stride = -(-len(truth) * corpus.classes // _MOST_CALIBRATION_CELLS) or 1
    usable &= np.arange(len(truth)) % stride == 0
    weights, usable_weights = corpus.weights_of(inner.rows), corpus.weights_of(inner.rows[usable])
    blend = fit_blend(
        inner.scores[:, :, usable],
        truth[usable],
        priors,
        not candidate.plain,
        usable_weights,
        candidate.kinds,
    )

    decision = Decision(priors, blend.biases)
    blended = np.einsum("m,mkn->kn", blend.weights, inner.scores)
    probabilities = decision.probabilities(blended, inner.flags)
    if goal.positive is not None:
        threshold = threshold_for(goal, probabilities, truth, weights)
        decision = replace(decision, positive=goal.positive, threshold=threshold)
    elif not candidate.plain and len(truth):
        decision = replace(decision, tilt=best_tilt(probabilities, priors, goal.metric, weights))
    labels = decision.labels(probabilities, inner.flags)
    score = class_metric(goal.metric, truth, labels, corpus.classes, weights)
    return Choice(candidate, blend.weights, decision, score, labels)
