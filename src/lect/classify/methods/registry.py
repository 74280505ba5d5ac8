"""The methods by name, and the function that cross-validates each."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from lect.classify.features.ngrams import MethodSettings
from lect.classify.methods import knn, linear_ensemble, penalized, trees
from lect.classify.methods.candidates import Candidate
from lect.classify.training_set import TrainingSet
from lect.core.errors import LectError
from lect.stats.splits import NestedSplit


class Method(Protocol):
    """Cross-validates some related methods, and gives a candidate for each choice of settings."""

    def __call__(
        self,
        corpus: TrainingSet,
        settings: MethodSettings,
        methods: Collection[str],
        trials: list[NestedSplit],
        advance: Callable[[float], None],
    ) -> list[Candidate]: ...


_FAMILIES: dict[str, Method] = {
    **dict.fromkeys(("ensemble", "svm", "nbsvm", "ridge", "bayes"), linear_ensemble.study),
    **dict.fromkeys(("knn", "radius"), knn.study),
    **dict.fromkeys(("lasso", "elastic-net"), penalized.study),
    **dict.fromkeys(("forest", "boosting", "bart"), trees.study),
}
PRETRAINED = ("stacked", "embeddings")
"""The methods that need an encoder."""
METHODS = tuple(_FAMILIES)
AUTO = ("ensemble", "svm", "nbsvm", "bayes")
"""What `auto` chooses among. None of them keeps the training texts."""
DESCRIPTIONS = {
    "stacked": "a stacked ensemble of linear models of n-grams and of sentence embeddings",
    "embeddings": "a stacked ensemble of ridge classifiers",
    "ensemble": "a stacked ensemble of linear support vector machines, NBSVM and naive Bayes",
    "svm": "a linear support vector machine",
    "nbsvm": "a support vector machine on naive Bayes log-count ratios (NBSVM)",
    "ridge": "ridge logistic regression",
    "bayes": "naive Bayes",
    "knn": "a vote of the nearest labelled texts",
    "radius": "a vote of the labelled texts within a radius",
    "lasso": "lasso logistic regression",
    "elastic-net": "elastic-net logistic regression",
    "forest": "a random forest",
    "boosting": "gradient-boosted trees",
    "bart": "Bayesian additive regression trees",
}


def study_methods(
    corpus: TrainingSet,
    settings: MethodSettings,
    methods: Sequence[str],
    trials: list[NestedSplit],
    advance: Callable[[float], None],
) -> list[Candidate]:
    """Every candidate of these methods, scored on the trials. `advance` gets 1 in all."""
    own = [m for m in methods if m in PRETRAINED or (m == "knn" and corpus.embedded is not None)]
    if not own:
        return _study_ngrams(corpus, settings, methods, trials, advance)
    from lect.classify.embeddings.candidates import linear_candidates, vote_candidates

    others = [method for method in methods if method not in own]
    needed = list(dict.fromkeys([*others, "ensemble"])) if "stacked" in own else others
    ngrams = _study_ngrams(corpus, settings, needed, trials, advance)
    found = [candidate for candidate in ngrams if candidate.method in others]
    if "knn" in own:
        _check_unweighted(corpus, ["knn"])
        found += vote_candidates(corpus, settings, trials)
    if own != ["knn"]:
        ensemble = next((c for c in ngrams if c.method == "ensemble"), None)
        found += linear_candidates(corpus, own, trials, ensemble)
    return found


def _check_unweighted(corpus: TrainingSet, methods: Sequence[str]) -> None:
    if corpus.weights is not None and methods:
        raise LectError(f"{methods[0]} takes no <<sample_weight>>. Choose a linear <<method>>.")


def _study_ngrams(
    corpus: TrainingSet,
    settings: MethodSettings,
    methods: Sequence[str],
    trials: list[NestedSplit],
    advance: Callable[[float], None],
) -> list[Candidate]:
    homes = dict(_FAMILIES)
    if settings.penalty_rule is not None:
        # The multinomial path gives the same accuracy at nine times the cost, so it is on request.
        homes["ridge"] = penalized.study
    families = list(dict.fromkeys(homes[method] for method in methods))
    _check_unweighted(corpus, [m for m in methods if homes[m] in (knn.study, trees.study)])
    candidates = []
    for study in families:
        own = [method for method in methods if homes[method] == study]
        candidates += study(
            corpus, settings, own, trials, lambda done: advance(done / len(families))
        )
    return candidates
