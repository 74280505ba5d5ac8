"""Learn from examples of how people use language.

Public names load on first use, so that importing the package is instant.
"""

from importlib import import_module
from os import PathLike
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "errors": ("LectError",),
    "parallel": ("using",),
    "io": ("ReadOptions", "read_table", "write_table"),
    "text.tokens": ("tokenize",),
    "text.vectorizer": ("TextVectorizer",),
    "text.dictionary": ("Dictionary",),
    "classify.classifier": ("TextClassifier", "compare_classifiers"),
    "classify.regressor": ("TextRegressor",),
    "classify.sample": ("draw_sample",),
    "classify.shares": ("estimate_shares",),
    "authors": ("attribute_authors",),
    "scale": ("scale_texts",),
    "coders": ("CodingRound", "coder_agreement", "merge_codes"),
    "tabular": ("NeighborsClassifier", "NeighborsImputer", "NeighborsRegressor"),
    "dialect": ("DialectModel", "read_questions"),
    "nextword": ("NextWordModel", "Profile", "compare_next_word_models"),
    "report": ("write_report",),
    "report.dialect": ("write_atlas", "write_map"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = ["datasets", "load", *_HOMES]

# A model file names its kind, never a class to import.
_MODEL_KINDS = {
    "text-classifier": "TextClassifier",
    "text-regressor": "TextRegressor",
    "table-classifier": "NeighborsClassifier",
    "table-regressor": "NeighborsRegressor",
    "table-imputer": "NeighborsImputer",
    "dialect": "DialectModel",
    "next-word": "NextWordModel",
}


def load(path: str | PathLike[str]) -> Any:
    """Open a saved model of any kind. Loading never runs code from the file."""
    from lect.io.modelfile import read_model

    stored = read_model(path, _MODEL_KINDS)
    return __getattr__(_MODEL_KINDS[stored.kind]).from_file(stored)


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("lect.datasets")
    if name not in _HOMES:
        raise AttributeError(f"module 'lect' has no attribute {name!r}")
    return getattr(import_module(f"lect.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
