"""Bases of every estimator: scikit-learn's conventions without its import time, and saving."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self, TypeVar

from numpy.typing import NDArray

from lect.errors import unknown
from lect.io.modelfile import ModelFile, read_model, write_model
from lect.io.paths import PathLike
from lect.results import Result, jsonable

DEFAULT_SEED = 0

Saved = TypeVar("Saved", bound="Model")


class Estimator:
    """Settings are the constructor's arguments, kept as given. Fitted attributes end in `_`."""

    role: ClassVar[str | None] = None
    """'classifier', 'regressor' or 'transformer', for scikit-learn's tags."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self._defaults():
                raise unknown("setting", name, self._defaults(), type(self).__name__)
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") and not name.startswith("_") for name in vars(self))

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        supervised = self.role in ("classifier", "regressor")
        return utils.Tags(
            estimator_type=self.role if supervised else None,
            target_tags=utils.TargetTags(required=supervised),
            classifier_tags=utils.ClassifierTags() if self.role == "classifier" else None,
            regressor_tags=utils.RegressorTags() if self.role == "regressor" else None,
            transformer_tags=utils.TransformerTags() if self.role == "transformer" else None,
        )

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")


class Model(Estimator, ABC):
    """An estimator that saves to a model file."""

    kind: ClassVar[str]

    @abstractmethod
    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The fitted state, as metadata and arrays."""

    @classmethod
    @abstractmethod
    def _restore(cls, stored: ModelFile) -> Self:
        """Rebuild from `_store`'s state, checking every index that a kernel will follow."""

    @abstractmethod
    def describe(self) -> Result:
        """What the model holds, including any of its training data."""

    def save(self, path: PathLike) -> None:
        """Write the model. An existing file is replaced only once the new one is whole."""
        self._check_fitted()
        metadata, arrays = self._store()
        write_model(path, self.kind, jsonable(metadata), arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a saved model, which must be of this class's kind."""
        return load_one_of(path, cls)

    @classmethod
    def from_file(cls, stored: ModelFile) -> Self:
        with stored.checking():
            return cls._restore(stored)


def load_one_of(path: PathLike, *classes: type[Saved]) -> Saved:
    """Open a saved model, which must be of one of these classes' kinds."""
    by_kind = {model.kind: model for model in classes}
    stored = read_model(path, by_kind)
    return by_kind[stored.kind].from_file(stored)
