"""SVM, NBSVM, logistic ridge and naive Bayes, one class against the rest, and their ensemble.

All of them are linear in the same weighted features, and differ in how they scale each feature
while learning. So any blend of them is again a single matrix of weights.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lect.classify.features.ngrams import Featurizer, MethodSettings
from lect.classify.methods.candidates import (
    Candidate,
    HeldOutScores,
    by_trial,
    evidence_flags,
)
from lect.classify.methods.fitted import Fitted
from lect.classify.methods.linear_scorer import LinearScorer, all_classes
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Bools, Floats, Singles
from lect.linear import dual
from lect.runtime.parallel import map_shards, map_threads
from lect.runtime.simd import LANES, aligned_zeros
from lect.stats.splits import NestedSplit, Split, splits_of
from lect.text.ngrams import Counts
from lect.text.weighting import term_frequencies

_HEAVY_WORK = 100_000_000  # stored counts times classes


@dataclass(frozen=True)
class _Family:
    """Models that scale a feature by idf^idf_power · |log count ratio|^ratio_power."""

    method: str
    costs: tuple[float, ...] = ()
    """Empty for naive Bayes, whose weights are the signed scales themselves."""
    idf_power: float = 1
    ratio_power: float = 0
    smoothing: float = 1
    words_only: bool = False

    @property
    def members(self) -> list[dict[str, float]]:
        return [{"C": cost} for cost in self.costs] or [{"smoothing": self.smoothing}]


_BAYES = (_Family("bayes", (), 0, 1), _Family("bayes", (), 1, 1, 0.3))
_STACKED = (_Family("svm", (0.05, 0.3, 3)), _Family("nbsvm", (0.3, 3), 0, 1), *_BAYES)
_STACKED_WHEN_HEAVY = (_Family("svm", (0.1, 1)), _Family("nbsvm", (0.5,), 0, 1), *_BAYES)
_WORDS_APART = _Family("ensemble", (1,), 0.5, 0.5, words_only=True)
_RIDGE = _Family("ridge", (1, 3, 10, 30, 100))


@dataclass(frozen=True)
class _Fitting:
    rows: Counts
    word_features: int
    tfidf: bool
    members: dict[int, Bools]
    weights: Floats | None
    splits: list[Split]
    families: list[_Family]
    min_df: int
    seed: int

    def narrowed_to(self, splits: Collection[int]) -> "_Fitting":
        """Without the rows that these splits don't use, if those are many."""
        used = np.any([self.splits[at].train | self.splits[at].test for at in splits], axis=0)
        if used.mean() > 0.8:
            return self
        return replace(
            self,
            rows=self.rows.take(np.flatnonzero(used)),
            members={target: rows[used] for target, rows in self.members.items()},
            weights=None if self.weights is None else self.weights[used],
            splits=[Split(split.train[used], split.test[used]) for split in self.splits],
        )


@dataclass(frozen=True)
class _SplitFit:
    """What each member learned from one split about one class."""

    scores: Singles
    has_evidence: Bools
    weights: Singles | None
    """Only for the split that trains on every row and tests on none."""
    intercepts: Singles


def study(
    corpus: TrainingSet,
    settings: MethodSettings,
    methods: Collection[str],
    trials: list[NestedSplit],
    advance: Callable[[float], None],
) -> list[Candidate]:
    options = settings.options(corpus)
    counts, vocabulary = corpus.counted(options)
    targets = [1] if corpus.classes == 2 and corpus.label_sets is None else range(corpus.classes)
    heavy = len(counts.values) * len(targets) > _HEAVY_WORK
    families = list(_STACKED_WHEN_HEAVY if heavy else _STACKED)
    if options.words and options.chars and not heavy:
        families.append(_WORDS_APART)
    families = [f for f in families if f.method in methods or "ensemble" in methods]
    stacked = sum(len(family.members) for family in families)
    if "ridge" in methods:
        families.append(_RIDGE)

    splits = splits_of(trials)
    rows = term_frequencies(counts, settings.weighting)
    problem = _Fitting(
        rows, vocabulary.word_features, settings.weighting == "tfidf",
        {target: corpus.members(target) for target in targets},
        corpus.weights, splits, families, corpus.min_df, corpus.seed,
    )  # fmt: skip
    pairs = [(split, target) for split in range(len(splits)) for target in targets]
    batches = [pairs[start : start + LANES] for start in range(0, len(pairs), LANES)]
    lanes: list[_SplitFit] = []
    for solved in map_shards(_solve_batch, problem, batches):
        lanes += solved
        advance(1 / len(batches))

    per_split = [lanes[at : at + len(targets)] for at in range(0, len(lanes), len(targets))]
    scored = [
        HeldOutScores(
            np.flatnonzero(split.test),
            all_classes(np.stack([lane.scores for lane in found], axis=1), corpus.classes),
            evidence_flags(found[0].has_evidence),
        )
        for split, found in zip(splits, per_split, strict=True)
    ]
    trial_scores = by_trial(trials, splits, scored)

    def build(models: list[int], blend: Floats) -> Fitted:
        final = [(lane.weights, lane.intercepts) for lane in lanes if lane.weights is not None]
        # With several labels to a text, each label has a blend of its own.
        blends = np.broadcast_to(blend.T, (len(final), len(models)))
        weights = np.column_stack(
            [b.astype(np.float32) @ w[models] for b, (w, _) in zip(blends, final, strict=True)]
        )
        intercepts = np.array([b @ i[models] for b, (_, i) in zip(blends, final, strict=True)])
        featurizer = Featurizer.learn(corpus, options, settings.weighting)
        return Fitted(featurizer, LinearScorer(weights, intercepts, corpus.classes))

    members = [(family.method, member) for family in families for member in family.members]
    choices: list[tuple[str, dict[str, float], list[int]]]
    choices = [("ensemble", {"models": stacked}, list(range(stacked)))]
    choices += [(method, member, [at]) for at, (method, member) in enumerate(members)]
    return [
        Candidate(
            method,
            member,
            [(inner.of_models(models), test.of_models(models)) for inner, test in trial_scores],
            partial(build, models),
        )
        for method, member, models in choices
        if method in methods and (method != "ensemble" or len(models) > 1)
    ]


@dataclass(frozen=True)
class _Statistics:
    """What the lanes' own training rows say about each feature and row."""

    signs: Singles
    having: Singles
    """Shape (features, lanes): training rows with the feature; 0 if too few to use it."""
    in_class: Singles
    idf: Singles
    row_scales: Singles
    totals: Floats
    """Over the features: rows inside the class, rows outside it, and features in use."""
    idf_mass: Singles


def _statistics(problem: _Fitting, batch: list[tuple[int, int]]) -> _Statistics:
    marks = aligned_zeros(len(problem.rows), 2)
    for lane, (split, target) in enumerate(batch):
        train = problem.splits[split].train
        marks[:, 0, lane], marks[:, 1, lane] = train, train & problem.members[target]
    table = dual.lane_counts(problem.rows, marks)
    used = table[:, 0] >= problem.min_df
    having, in_class, trained = table[:, 0] * used, table[:, 1] * used, marks[:, 0].sum(axis=0)
    idf = used.astype(np.float32)
    if problem.tfidf:
        idf *= np.log((1 + trained) / (1 + having)) + 1
    np.square(idf, out=table[:, 1])
    squares = dual.lane_squares(problem.rows, table)
    present = squares > 0
    if problem.tfidf:
        squares *= present.sum(axis=1, keepdims=True, dtype=np.float32)
    else:
        # Rows keep their own lengths, but on a scale that suits the same costs.
        squares[:] = (squares.sum(axis=1) * marks[:, 0]).sum(axis=0) / np.maximum(trained, 1)
    row_scales = (present / np.sqrt(np.maximum(squares, 1e-12))).astype(np.float32)
    if problem.weights is not None:
        # The vocabulary and IDF count texts; the class statistics and the costs weigh them.
        marks *= problem.weights[:, None, None].astype(np.float32)
        having, in_class = (dual.lane_counts(problem.rows, marks) * used[:, None]).swapaxes(0, 1)
    inside, anywhere, in_use = (part.sum(axis=0, dtype=float) for part in (in_class, having, used))
    totals, signs = np.array([inside, anywhere - inside, in_use]), 2 * marks[:, 1] - marks[:, 0]
    return _Statistics(signs, having, in_class, idf, row_scales, totals, _mass(having, idf))


def _feature_scales(family: _Family, found: _Statistics, word_features: int) -> Singles:
    scales = found.idf**family.idf_power if family.idf_power else np.sign(found.idf)
    if family.ratio_power:
        ratio, outside = found.in_class + family.smoothing, found.having - found.in_class
        outside += family.smoothing
        totals = found.totals[:2] + family.smoothing * found.totals[2] + 1e-6
        outside *= (totals[0] / totals[1]).astype(np.float32)
        np.log(np.divide(ratio, outside, out=ratio), out=ratio)
        if family.costs:
            np.abs(ratio, out=ratio)
            ratio **= family.ratio_power
        scales *= ratio
    if family.words_only:
        scales[word_features:] = 0
    # Every family's rows are as long as TF-IDF rows on average, so that costs compare.
    scales *= np.sqrt(found.idf_mass / np.maximum(_mass(found.having, scales), np.float32(1e-12)))
    return np.asarray(scales)


def _mass(having: Singles, scales: Singles) -> Singles:
    return np.asarray(np.einsum("fl,fl,fl->l", having, scales, scales))


def _solve_batch(problem: _Fitting, batch: list[tuple[int, int]]) -> list[_SplitFit]:
    final = [lane for lane, (split, _) in enumerate(batch) if problem.splits[split].train.all()]
    problem = problem.narrowed_to({split for split, _ in batch})
    found, splits = _statistics(problem, batch), [problem.splits[split] for split, _ in batch]
    # From weights on raw term frequencies to weights on the featurizer's values.
    units = 1 / np.maximum(found.idf[:, final], 1)
    if not problem.tfidf:
        units *= found.row_scales[:, :, final].max(axis=(0, 1))

    def solve(family: _Family) -> list[tuple[NDArray[np.floating], ...]]:
        rows = problem.rows.words() if family.words_only else problem.rows
        table = dual.new_table(rows.width)
        scales = _feature_scales(family, found, problem.word_features)
        if family.costs:
            np.square(scales, out=table[:, 1])
            path = dual.solve_path(
                rows, table, found.row_scales, found.signs, family.costs,
                family.method == "ridge", problem.seed,
            )  # fmt: skip
        else:
            table[:, 0], path = scales, iter([np.zeros(LANES, np.float32)])
        return [
            (
                dual.lane_scores(rows, table, found.row_scales) + intercepts,
                table[:, 0, final] * units,
                intercepts,
            )
            for intercepts in path
        ]

    members = [member for path in map_threads(solve, problem.families) for member in path]
    return [
        _SplitFit(
            np.stack([scores[split.test, lane] for scores, _, _ in members]),
            found.row_scales[split.test, :, lane].sum(axis=1) > 0,
            np.stack([w[:, final.index(lane)] for _, w, _ in members]) if lane in final else None,
            np.array([intercepts[lane] for _, _, intercepts in members]),
        )
        for lane, split in enumerate(splits)
    ]
