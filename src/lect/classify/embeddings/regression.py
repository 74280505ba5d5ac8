"""A number predicted from n-grams and embeddings, stacked by non-negative least squares."""

from dataclasses import replace

import numpy as np

from lect.classify.embeddings.candidates import blended, cross_validated
from lect.classify.methods.fitted import Fitted
from lect.classify.methods.penalized import PathFit
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Floats, Ints
from lect.stats.splits import NestedSplit

_PENALTIES = (0.3, 1.0, 4.0, 16.0)


def stack_numbers(
    corpus: TrainingSet, trials: list[NestedSplit], fits: list[PathFit]
) -> tuple[Floats, list[tuple[Ints, Floats]], Fitted]:
    """The predictions for the trials' test rows; their inner folds'; and the last one's model."""
    from scipy.optimize import nnls

    scored, models = cross_validated(corpus, trials, _PENALTIES)
    predicted, within = [], []
    for fit, trial, (inner, test) in zip(fits, trials, scored, strict=True):
        rows, theirs, ours = np.intersect1d(fit.inner.rows, inner.rows, return_indices=True)
        mean, blend = (
            corpus.mean(trial.train),
            np.full(len(_PENALTIES) + 1, 1 / (len(_PENALTIES) + 1)),
        )
        columns = np.vstack([fit.inner.scores[0][:, theirs], inner.scores[:, 0, ours]]) - mean
        if len(rows) > len(blend):
            roots = np.ones(len(rows)) if corpus.weights is None else np.sqrt(corpus.weights[rows])
            blend = nnls((columns * roots).T, (corpus.targets[rows] - mean) * roots)[0]
        within.append((rows, blend @ columns + mean))
        intercept = mean * (1 - blend.sum())
        predicted.append(blend @ np.vstack([fit.test.scores[0], test.scores[:, 0]]) + intercept)
    assert fit.model is not None
    featurizer, scorer, _ = fit.model
    weights, intercepts = (
        scorer.weights * np.float32(blend[0]),
        scorer.intercepts * blend[0] + intercept,
    )
    scorer = replace(scorer, weights=weights, intercepts=intercepts)
    return (
        np.concatenate(predicted),
        within[:-1],
        Fitted(featurizer, scorer, blended(corpus, models, blend[1:])),
    )
