"""The methods by name, and the module that studies each."""

from collections.abc import Callable, Sequence
from importlib import import_module

from lect.classify.candidates import Candidate
from lect.classify.corpus import Corpus
from lect.classify.features import Settings
from lect.evaluate.plans import Trial

_MODULES = {
    "margins": ("ensemble", "svm", "nbsvm", "ridge", "bayes"),
    "nearest": ("knn", "radius"),
    "penalized": ("lasso", "elastic-net"),
    "trees": ("forest", "boosting", "bart"),
}
METHODS = tuple(method for methods in _MODULES.values() for method in methods)
AUTO = ("ensemble", "svm", "nbsvm", "bayes")
"""What `auto` chooses among. None of them keeps the training texts."""
DESCRIPTIONS = {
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
    corpus: Corpus,
    settings: Settings,
    methods: Sequence[str],
    trials: list[Trial],
    advance: Callable[[float], None],
) -> list[Candidate]:
    """Every candidate of these methods, scored on the trials. `advance` gets 1 in all."""
    homes = {method: name for name, offered in _MODULES.items() for method in offered}
    if settings.penalty_rule is not None:
        # The multinomial path gives the same accuracy at nine times the cost, so it is on request.
        homes["ridge"] = "penalized"
    modules = list(dict.fromkeys(homes[method] for method in methods))
    candidates = []
    for name in modules:
        own = [method for method in methods if homes[method] == name]
        study = import_module(f"lect.classify.{name}").study
        candidates += study(
            corpus, settings, own, trials, lambda done: advance(done / len(modules))
        )
    return candidates
