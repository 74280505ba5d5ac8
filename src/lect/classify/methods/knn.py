"""Votes of the k nearest labelled texts, or of all within a radius."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lect.classify.examples import Examples, sparse_parts
from lect.classify.features.ngrams import Featurizer, MethodSettings
from lect.classify.features.query_weighting import QueryWeighting
from lect.classify.methods.candidates import (
    NO_EVIDENCE,
    OUT_OF_REACH,
    TIED,
    Candidate,
    HeldOutScores,
    Scorer,
    has_features,
)
from lect.classify.methods.fitted import Fitted
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Bytes, Floats, Singles
from lect.core.errors import LectError, check_choice
from lect.io.storage.modelfile import ModelFile
from lect.neighbors.sparse import SparseIndex
from lect.neighbors.votes import TIE_TOLERANCE, WEIGHTINGS, Neighbors
from lect.runtime.parallel import map_shards
from lect.stats.splits import NestedSplit
from lect.text.ngrams import Counts

_KS = (1, 3, 5, 9, 15, 25, 41, 67, 101)
_REACHES = (0.8, 0.95, 0.99)
"""Radii are tried that give these shares of texts a neighbour."""
_VOTE_FLOOR = 0.02


def log_votes(
    found: Neighbors, k: int | None, vote: str, targets: NDArray[Any], classes: int
) -> tuple[Floats, Bytes]:
    """Log vote shares, with a tie's winner a hair ahead."""
    weights = found.weights(k, vote)
    winners, tied = found.winners(weights, targets, np.arange(classes, 0, -1))
    scores = np.log(found.votes(weights, targets, classes) + _VOTE_FLOOR / classes)
    scores[np.flatnonzero(tied), winners[tied]] += 1e-6
    flags = np.where(np.diff(found.bounds) > 0, TIED * tied, NO_EVIDENCE if k else OUT_OF_REACH)
    return scores.T, flags.astype(np.uint8)


@dataclass(frozen=True)
class VoteScorer(Scorer):
    name = "votes"
    examples: Examples
    k: int | None
    radius: float | None
    vote: str
    sharpness: float
    classes: int
    focus: Singles
    """A factor for each feature of a query."""

    def query(self, rows: Counts) -> Counts:
        return rows.with_values(rows.values * self.focus[rows.columns])

    def neighbors(self, rows: Counts) -> Neighbors:
        return self.examples.nearest(self.query(rows), self.k, self.radius)

    def score(self, rows: Counts) -> tuple[Floats, Bytes]:
        found = self.neighbors(rows)
        scores, flags = log_votes(found, self.k, self.vote, self.examples.targets, self.classes)
        flags[~has_features(rows)] = NO_EVIDENCE
        return scores * self.sharpness, flags

    def contributions(self, row: Counts, label: int, rival: int) -> Floats:
        """A feature's part in the likeness to voters for `label`, less that for `rival`."""
        found = self.neighbors(row)
        targets = self.examples.targets[found.rows]
        pull = found.weights(self.k, self.vote) * (1.0 * (targets == label) - (targets == rival))
        voters = self.examples.rows.take(found.rows)
        weights = voters.values * np.repeat(pull, np.diff(voters.bounds))
        shared = np.bincount(voters.columns, weights, row.width)[row.columns]
        return np.asarray(self.query(row).values * shared)

    def store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        names = ("k", "radius", "vote", "sharpness")
        settings = {name: getattr(self, name) for name in names}
        arrays = {**self.examples.store(), "focus": self.focus}
        return {**settings, "distance": self.examples.distance}, arrays

    @classmethod
    def restore(cls, stored: ModelFile, featurizer: Featurizer, classes: int) -> Self:
        saved = stored.metadata["scorer"]
        examples = Examples.restore(stored, featurizer, classes, saved["distance"])
        k, radius = saved["k"] and int(saved["k"]), saved["radius"] and float(saved["radius"])
        focus = stored.array("focus", np.float32, (len(featurizer.vocabulary),))
        return cls(examples, k, radius, saved["vote"], float(saved["sharpness"]), classes, focus)


def neighbor_counts(corpus: TrainingSet, settings: MethodSettings) -> list[int]:
    """The values of k to try."""
    if settings.vote is not None:
        check_choice("vote", settings.vote, WEIGHTINGS)
    if settings.k is None:
        return [k for k in _KS if k == 1 or 3 * k < len(corpus)]
    if not 1 <= settings.k <= len(corpus):
        raise LectError(f"k must be from 1 to the {len(corpus):,} labelled rows, not {settings.k}.")
    return [settings.k]


def study(
    corpus: TrainingSet,
    settings: MethodSettings,
    methods: Collection[str],
    trials: list[NestedSplit],
    advance: Callable[[float], None],
) -> list[Candidate]:
    """One search per trial scores every k: each training row against all outside its group."""
    ks = neighbor_counts(corpus, settings)
    if settings.radius is not None and not 0 <= settings.radius < np.inf:
        raise LectError(f"The radius must be 0 or more, not {settings.radius}.")
    options = settings.options(corpus)
    corpus.counted(options)
    fixed = {"knn": settings.k is not None, "radius": settings.radius is not None}
    sizes: dict[str, list[Any]] = {
        "knn": ks,
        "radius": [settings.radius] if fixed["radius"] else list(_REACHES),
    }
    choices = [
        (method, size, vote)
        for method in methods
        for size in sizes[method]
        for vote in ([settings.vote] if settings.vote else WEIGHTINGS[: 1 if fixed[method] else 3])
    ]
    by_trial = []
    for found in map_shards(_score_trial, (corpus, settings, choices), trials):
        by_trial.append(found.scored)
        advance(1 / len(trials))
    radii, factors = found.radii, found.factors

    def build(chosen: dict[str, Any], blend: Floats) -> Fitted:
        """The last trial has all rows, so its radii and factors are the model's."""
        final = Featurizer.learn(corpus, options, settings.weighting)
        examples = Examples(corpus.texts, corpus.targets, final, settings.distance)
        k, radius, vote = chosen.get("k"), chosen.get("radius"), chosen["vote"]
        return Fitted(
            final, VoteScorer(examples, k, radius, vote, float(blend[0]), corpus.classes, factors)
        )

    candidates = []
    for (method, size, vote), results in zip(choices, zip(*by_trial, strict=True), strict=True):
        chosen = {"k": size} if method == "knn" else {"radius": radii[size]}
        chosen |= {"vote": vote, "distance": settings.distance}
        final = partial(build, chosen)
        candidates.append(Candidate(method, chosen, list(results), final, fixed[method]))
    return candidates


class _TrialScores(NamedTuple):
    scored: list[tuple[HeldOutScores, HeldOutScores]]
    """For each choice of method, size and vote."""
    radii: dict[float, float]
    factors: Singles


def _score_trial(
    shared: tuple[TrainingSet, MethodSettings, list[tuple[str, Any, str]]], trial: NestedSplit
) -> _TrialScores:
    corpus, settings, choices = shared
    options = settings.options(corpus)
    counts, group = corpus.counted(options)[0], np.unique(corpus.groups, return_inverse=True)[1]
    featurizer = Featurizer.learn(corpus, options, settings.weighting, trial.train)
    train = np.flatnonzero(trial.train)
    asked = np.flatnonzero(np.any([trial.test, *(split.test for split in trial.inner)], axis=0))
    voters, queries = (featurizer.weigh(counts.take(rows)) for rows in (train, asked))
    factors = np.ones(counts.width, np.float32)
    # A k or radius of the user's own asks for the textbook method.
    if settings.distance == "cosine" and settings.k is None and settings.radius is None:
        focus = QueryWeighting(voters, corpus.targets[train], corpus.priors(trial.train))
        own = np.where(trial.train[asked], corpus.targets[asked], -1)
        queries, factors = focus.apply(queries, own), focus.weights
    index = SparseIndex(sparse_parts(voters), settings.distance, counts.width)
    search = partial(index.search, sparse_parts(queries), exclude=(group[asked], group[train]))
    ks, reaches = ({size for name, size, _ in choices if name == m} for m in ("knn", "radius"))
    nearest, radii = search(min(len(train), max(ks, default=1))), {}
    if reaches:
        reached = (np.diff(nearest.bounds) > 0) & trial.train[asked]
        closest = nearest.distances[nearest.bounds[:-1][reached]] if reached.any() else [1.0]
        radii = {
            size: float(np.quantile(closest, size)) if settings.radius is None else size
            for size in reaches
        }
        around = search(radius=max(radii.values()))
    blank, scored = ~has_features(queries), []
    for method, size, vote in choices:
        found, k = (nearest, size) if method == "knn" else (_within(around, radii[size]), None)
        scores, flags = log_votes(found, k, vote, corpus.targets[train], corpus.classes)
        flags[blank] = NO_EVIDENCE
        result = HeldOutScores(asked, scores[None].astype(np.float32), flags)
        scored.append((result.part(trial.train[asked]), result.part(trial.test[asked])))
    return _TrialScores(scored, radii, factors)


def _within(found: Neighbors, radius: float) -> Neighbors:
    inside = found.distances <= radius * (1 + TIE_TOLERANCE)
    bounds = np.concatenate([[0], np.cumsum(inside)])[found.bounds]
    return Neighbors(bounds, found.rows[inside], found.distances[inside])
