"""Candidates that learn from embeddings: linear, stacked with n-grams, or a vote."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lect.classify.embeddings.ridge import LinearModels, Ridge, linear_scores
from lect.classify.embeddings.scorers import EmbeddingVotes, EmbeddingWeights, nearest
from lect.classify.features.ngrams import MethodSettings
from lect.classify.methods.candidates import (
    Candidate,
    HeldOutScores,
    by_trial,
    evidence_flags,
)
from lect.classify.methods.fitted import Fitted
from lect.classify.methods.knn import log_votes, neighbor_counts
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Floats
from lect.core.errors import LectError
from lect.neighbors.votes import WEIGHTINGS
from lect.runtime.blas import single_blas
from lect.runtime.parallel import map_threads
from lect.stats.splits import NestedSplit, Split, splits_of

PENALTIES = (0.3, 1.0, 4.0)
_DISCRIMINANT_PENALTY = 2.0
_DESCRIPTION_PENALTY = 0.03  # for each row
# Each kind of model's expected part in a blend, which carries small samples.
_NGRAMS, _EMBEDDINGS, _DESCRIPTIONS = 0.2, 0.7, 0.3


def cross_validated(
    corpus: TrainingSet, trials: list[NestedSplit], penalties: tuple[float, ...] = PENALTIES
) -> tuple[list[tuple[HeldOutScores, HeldOutScores]], LinearModels | None]:
    """Every linear model's scores in each trial, and the models of all rows if a trial has them."""
    assert corpus.embedded is not None
    vectors, directions, splits = (
        corpus.embedded.vectors,
        corpus.embedded.directions,
        splits_of(trials),
    )
    targets = np.column_stack(
        list(map(corpus.members, range(corpus.classes))) or [corpus.targets]
    ).astype(np.float32)

    def fit(split: Split) -> tuple[HeldOutScores, LinearModels | None]:
        ridge = Ridge(vectors[split.train], corpus.weights_of(split.train))
        parts = [ridge.fit(targets[split.train], penalties)]
        if corpus.classes and corpus.label_sets is None:
            parts.append(ridge.discriminant(targets[split.train], _DISCRIMINANT_PENALTY))
        if directions is not None:
            penalty = _DESCRIPTION_PENALTY * split.train.sum()
            parts.append(ridge.whitened(directions.T * np.float32(penalty), [penalty]))
        weights, intercepts = map(np.vstack, zip(*parts, strict=True))
        models, unseen = (weights, intercepts), vectors[split.test]
        scores, flags = linear_scores(models, unseen), evidence_flags(np.any(unseen != 0, axis=1))
        return HeldOutScores(
            np.flatnonzero(split.test), scores, flags
        ), models if split.train.all() else None

    with single_blas():
        scored, models = zip(*map_threads(fit, splits), strict=True)
    return by_trial(trials, splits, list(scored)), next(filter(None, models), None)


def blended(corpus: TrainingSet, models: LinearModels | None, blend: Floats) -> EmbeddingWeights:
    assert models is not None and corpus.embedded is not None
    blend = np.broadcast_to(blend.reshape(len(blend), -1), models[1].shape)
    weights = np.einsum("mk,mdk->dk", blend, models[0]).astype(np.float32)
    return EmbeddingWeights(corpus.embedded.embedder, weights, (blend * models[1]).sum(axis=0))


def linear_candidates(
    corpus: TrainingSet,
    methods: Collection[str],
    trials: list[NestedSplit],
    ngrams: Candidate | None,
) -> list[Candidate]:
    """`ngrams` is the ensemble to stack with, if 'stacked' is among the methods."""
    scored, models = cross_validated(corpus, trials)
    assert corpus.embedded is not None
    count, described = len(scored[0][0].scores), corpus.embedded.directions is not None
    kinds = [(count - described, _EMBEDDINGS), *[(1, _DESCRIPTIONS)] * described]

    def build(blend: Floats) -> Fitted:
        return Fitted.of_embeddings(blended(corpus, models, blend), corpus.classes)

    found = [Candidate("embeddings", {"models": count}, scored, build, kinds=kinds)]
    if ngrams is not None:
        own = len(ngrams.scored[0][0].scores)

        def build_stacked(blend: Floats) -> Fitted:
            assert ngrams.build is not None
            return replace(
                ngrams.build(blend[:own]), embedding=blended(corpus, models, blend[own:])
            )

        both = [
            (_stacked(theirs[0], ours[0]), _stacked(theirs[1], ours[1]))
            for theirs, ours in zip(ngrams.scored, scored, strict=True)
        ]
        settings = {"models": own + count}
        found.append(
            Candidate("stacked", settings, both, build_stacked, kinds=[(own, _NGRAMS), *kinds])
        )
    return [candidate for candidate in found if candidate.method in methods]


def _stacked(ngrams: HeldOutScores, embeddings: HeldOutScores) -> HeldOutScores:
    scores = np.concatenate([ngrams.scores, embeddings.scores])
    return HeldOutScores(ngrams.rows, scores, np.minimum(ngrams.flags, embeddings.flags))


def vote_candidates(
    corpus: TrainingSet, settings: MethodSettings, trials: list[NestedSplit]
) -> list[Candidate]:
    """One search per trial scores every k: each training row against all outside its group."""
    assert corpus.embedded is not None
    if settings.distance != "cosine":
        raise LectError("Embeddings are compared by cosine distance. Leave out <<distance>>.")
    embedded, sizes, plain = (
        corpus.embedded,
        neighbor_counts(corpus, settings),
        settings.k is not None,
    )
    votes = [settings.vote] if settings.vote else WEIGHTINGS[: 1 if plain else 3]
    choices = [(k, vote) for k in sizes for vote in votes]

    def score(trial: NestedSplit) -> list[tuple[HeldOutScores, HeldOutScores]]:
        asked = np.flatnonzero(np.any([trial.test, *(s.test for s in trial.inner)], axis=0))
        groups = corpus.groups[asked], corpus.groups[trial.train]
        found = nearest(embedded.vectors[asked], embedded.vectors[trial.train], max(sizes), groups)
        scored = []
        for k, vote in choices:
            scores, flags = log_votes(found, k, vote, corpus.targets[trial.train], corpus.classes)
            result = HeldOutScores(asked, scores[None].astype(np.float32), flags)
            scored.append((result.part(trial.train[asked]), result.part(trial.test[asked])))
        return scored

    def build(k: int, vote: str, blend: Floats) -> Fitted:
        voters = embedded.vectors, corpus.targets.astype(np.int64), corpus.classes
        scorer = EmbeddingVotes(embedded.embedder, *voters, k, vote, float(blend[0]))
        return Fitted.of_embeddings(scorer, corpus.classes)

    with single_blas():
        by_choice: Any = zip(*map(score, trials), strict=True)
    return [
        Candidate(
            "knn",
            {"k": k, "vote": vote, "distance": "cosine"},
            list(scored),
            partial(build, k, vote),
            plain,
        )
        for (k, vote), scored in zip(choices, by_choice, strict=True)
    ]
