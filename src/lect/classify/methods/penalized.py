"""Lasso, elastic net and ridge paths on texts, with the penalty chosen inside each trial."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lect.classify.features.ngrams import Featurizer, MethodSettings
from lect.classify.methods.candidates import (
    Candidate,
    HeldOutScores,
    evidence_flags,
    has_features,
)
from lect.classify.methods.fitted import Fitted
from lect.classify.methods.linear_scorer import LinearScorer, all_classes
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Floats
from lect.linear.path import L1_RATIOS, CrossValidatedPath, cross_validate_path
from lect.runtime.parallel import map_shards
from lect.stats.folds import assign_folds, time_folds
from lect.stats.splits import NestedSplit

_FOLDS = 5
_TOLERANCE = 1e-4  # ample for predictions; the paths' default is for comparing objectives
_ABSENT_CLASS = -20.0


@dataclass(frozen=True)
class PathFit:
    """One trial's path. Only the final trial keeps the model."""

    inner: HeldOutScores
    test: HeldOutScores
    error: float
    settings: dict[str, float]
    model: tuple[Featurizer, LinearScorer, CrossValidatedPath] | None


def fit_trials(
    corpus: TrainingSet,
    settings: MethodSettings,
    method: str,
    trials: list[NestedSplit],
    advance: Callable[[float], None],
) -> list[PathFit]:
    corpus.counted(settings.options(corpus, likes_chars=method == "ridge"))
    fits = []
    for fit in map_shards(_fit, (corpus, settings, method), trials):
        fits.append(fit)
        advance(1 / len(trials))
    return fits


def study(
    corpus: TrainingSet,
    settings: MethodSettings,
    methods: Collection[str],
    trials: list[NestedSplit],
    advance: Callable[[float], None],
) -> list[Candidate]:
    candidates = []
    for method in methods:
        fits = fit_trials(corpus, settings, method, trials, lambda s: advance(s / len(methods)))
        scored, final = [(fit.inner, fit.test) for fit in fits], fits[-1].model
        build = None if final is None else partial(_build, *final[:2])
        candidates.append(Candidate(method, fits[-1].settings, scored, build, details=final))
    return candidates


def _build(featurizer: Featurizer, scorer: LinearScorer, blend: Floats) -> Fitted:
    weights = scorer.weights * np.float32(blend[0])
    return Fitted(
        featurizer, replace(scorer, weights=weights, intercepts=scorer.intercepts * blend[0])
    )


def _fit(shared: tuple[TrainingSet, MethodSettings, str], trial: NestedSplit) -> PathFit:
    corpus, settings, method = shared
    options = settings.options(corpus, likes_chars=method == "ridge")
    featurizer = Featurizer.learn(corpus, options, settings.weighting, trial.train)
    train, test = np.flatnonzero(trial.train), np.flatnonzero(trial.test)
    rows, unseen = (featurizer.weigh(corpus.counted(options)[0].take(r)) for r in (train, test))
    targets, columns = corpus.targets[train], corpus.classes if corpus.classes > 2 else 1
    weights, intercepts = np.zeros((rows.width, columns), np.float32), np.zeros(columns)
    scores, path = np.full((len(train), columns), np.nan), None
    if not corpus.classes:
        intercepts += corpus.mean(trial.train)

    times = (
        None if corpus.times is None or np.ptp(corpus.times[train]) == 0 else corpus.times[train]
    )
    if np.ptp(targets) > 0 and len(np.unique(corpus.groups[train])) > 1:
        strata = targets if corpus.classes else None
        folds = assign_folds(corpus.groups[train], _FOLDS, corpus.seed, strata)
        path = cross_validate_path(
            rows.to_scipy(),
            targets,
            folds if times is None else time_folds(times, _FOLDS),
            "logistic" if corpus.classes else "least-squares",
            L1_RATIOS[method],
            rule="one-se" if settings.penalty_rule == "1se" else "minimum",
            forward=times is not None,
            weights=corpus.weights_of(train),
            tolerance=_TOLERANCE,
        )
        # The training rows may lack the rarest classes, which come last.
        found = len(path.intercepts)
        fitted = slice(1, 2) if found == 1 < columns else slice(0, found)
        intercepts[fitted.stop :], scores[:] = _ABSENT_CLASS, 0
        scores += intercepts
        weights[:, fitted], intercepts[fitted] = path.coefficients.T, path.intercepts
        scores[:, fitted] = path.scores

    scorer = LinearScorer(weights, intercepts, corpus.classes)
    test_scores, test_flags = scorer.score(unseen)
    inner = HeldOutScores(
        train, all_classes(scores.T, corpus.classes)[None], evidence_flags(has_features(rows))
    )
    chosen = {}
    if path is not None:
        chosen = {
            "penalty": float(path.penalties[path.chosen]),
            "features": int(path.path.kept[path.chosen]),
        }
    return PathFit(
        inner.part(~np.isnan(scores).any(axis=1)),
        HeldOutScores(test, test_scores[None], test_flags),
        np.inf if path is None else path.errors[path.chosen],
        chosen,
        (featurizer, scorer, path) if path is not None and trial.train.all() else None,
    )
