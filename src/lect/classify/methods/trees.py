"""Scoring random forests, boosting and stochtree's BART on the trials."""

import json
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.classify.features.ngrams import Featurizer, MethodSettings
from lect.classify.methods.candidates import Candidate, HeldOutScores, by_trial
from lect.classify.methods.fitted import Fitted
from lect.classify.methods.tree_growing import grow_boosted, grow_forest
from lect.classify.methods.tree_scorer import Tree, TreeScorer
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Floats, Ints
from lect.core.errors import import_extra
from lect.runtime.parallel import map_shards
from lect.stats.splits import NestedSplit, Split, splits_of
from lect.text.weighting import column_frequencies

_FEATURES = {"forest": 3000, "boosting": 3000, "bart": 300}
_TREES = {"forest": 100, "boosting": 200, "bart": 100}
_BART_DRAWS = 40


def study(
    corpus: TrainingSet,
    settings: MethodSettings,
    methods: Collection[str],
    trials: list[NestedSplit],
    advance: Callable[[float], None],
) -> list[Candidate]:
    # Trees have fixed settings, so one inner split is enough to calibrate them.
    trials = [replace(t, inner=t.inner[-1:] if t.test.any() else t.inner) for t in trials]
    splits = splits_of(trials)
    corpus.counted(settings.options(corpus, likes_chars=False))
    candidates = []
    for method in methods:
        scored, final = [], None
        for found, model in map_shards(_fit, (corpus, settings, method), splits):
            scored.append(found)
            final = model or final
            advance(1 / len(splits) / len(methods))
        scores, build = by_trial(trials, splits, scored), final and partial(_build, *final)
        candidates.append(Candidate(method, {"trees": _TREES[method]}, scores, build or None))
    return candidates


def _build(featurizer: Featurizer, scorer: TreeScorer, blend: Floats) -> Fitted:
    nodes = scorer.nodes._replace(values=scorer.nodes.values * blend[0])
    return Fitted(featurizer, replace(scorer, nodes=nodes))


def _fit(
    shared: tuple[TrainingSet, MethodSettings, str], split: Split
) -> tuple[HeldOutScores, tuple[Featurizer, TreeScorer] | None]:
    corpus, settings, method = shared
    options = settings.options(corpus, likes_chars=False)
    featurizer = Featurizer.learn(corpus, options, settings.weighting, split.train)
    counts, train, test = (
        corpus.counted(options)[0],
        *map(np.flatnonzero, (split.train, split.test)),
    )
    matrix, targets = featurizer.weigh(counts.take(train)).to_scipy(), corpus.targets[train]
    features = _most_informative(matrix, targets, _FEATURES[method])
    trees: list[Tree] = [([0], [0.0], [-1], [-1], [0], [0.0])]
    if len(np.unique(targets)) > 1:
        grow = {"forest": grow_forest, "boosting": grow_boosted, "bart": _bart}[method]
        trees = grow(matrix[:, features], targets, _TREES[method], corpus.seed % 2**31)
    scorer = TreeScorer.join(trees, features, corpus.classes)
    scores, flags = scorer.score(featurizer.weigh(counts.take(test)))
    return HeldOutScores(test, scores[None], flags), (
        featurizer,
        scorer,
    ) if split.train.all() else None


def _most_informative(matrix: Any, targets: NDArray[Any], most: int) -> Ints:
    """The features whose presence depends most on the class, by chi-squared."""
    squares, totals = np.zeros((2, matrix.shape[1]))
    for label, size in zip(*np.unique(targets, return_counts=True), strict=True):
        rows = matrix[targets == label]
        having = column_frequencies(rows.indices[rows.data > 0], len(totals)).astype(float)
        squares += having**2 * (len(targets) / size)
        totals += having
    ranked = np.argsort(totals - squares / np.maximum(totals, 1), kind="stable")
    return np.sort(ranked[totals[ranked] > 0][:most]) if totals.any() else ranked[:1]


def _bart(matrix: Any, targets: NDArray[Any], count: int, seed: int) -> list[Tree]:
    """Probit BART for each class against the rest, averaged over posterior draws."""
    stochtree = import_extra("stochtree", "bart", "The bart method")
    classes, dense, trees = np.unique(targets), matrix.toarray().astype(float), []
    general = {
        "outcome_model": stochtree.OutcomeModel(outcome="binary", link="probit"),
        "sample_sigma2_global": False,
        "random_seed": seed,
    }
    for column in classes if len(classes) > 2 else classes[1:]:
        model = stochtree.BARTModel()
        model.sample(
            dense,
            1.0 * (targets == column),
            num_gfr=5,
            num_mcmc=_BART_DRAWS,
            general_params=general,
            mean_forest_params={"num_trees": count},
        )
        draws = json.loads(model.forest_container_mean.dump_json_string())
        for draw in range(_BART_DRAWS):
            for number in range(count):
                tree = draws[f"forest_{draw}"][f"tree_{number}"]
                shape = (tree[key] for key in ("split_index", "threshold", "left", "right"))
                values = np.array(tree["leaf_value"]) / _BART_DRAWS
                trees.append((*shape, np.full(len(values), column), values))
    return trees
