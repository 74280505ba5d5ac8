"""Opening a model file of any kind."""

from collections.abc import Callable
from typing import Any

import lect
from lect.io.paths import PathLike
from lect.io.storage.modelfile import read_model
from lect.models.base import Model

# A model file names its kind, never a class to import. Only that kind's task is loaded.
_CLASSES: dict[str, Callable[[], type[Model]]] = {
    "text-classifier": lambda: lect.TextClassifier,
    "text-multilabel": lambda: lect.MultilabelClassifier,
    "text-regressor": lambda: lect.TextRegressor,
    "table-classifier": lambda: lect.NeighborsClassifier,
    "table-regressor": lambda: lect.NeighborsRegressor,
    "table-imputer": lambda: lect.NeighborsImputer,
    "dialect": lambda: lect.DialectModel,
    "next-word": lambda: lect.NextWordModel,
}


def load(path: PathLike) -> Any:
    """Open a saved model of any kind. Loading never runs code from the file.

    Args:
        path: A file that a model's `save`, or a `train` command, wrote.

    Returns:
        The fitted model.

    Example::

        model = lect.load("party.lect")
    """
    stored = read_model(path, _CLASSES)
    return _CLASSES[stored.kind]()._from_file(stored)
