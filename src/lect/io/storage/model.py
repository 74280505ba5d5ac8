"""The base of estimators that save to a model file."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self, TypeVar

from numpy.typing import NDArray

from lect.core.estimator import Estimator
from lect.core.results import Result, jsonable
from lect.io.paths import PathLike
from lect.io.storage.modelfile import ModelFile, read_model, write_model

Saved = TypeVar("Saved", bound="Model")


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
