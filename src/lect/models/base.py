"""The base of all models: their evaluation, predictions beside a table's rows, and saving."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import polars as pl
from numpy.typing import NDArray

from lect.core.estimator import Estimator
from lect.core.frames import is_pandas, with_columns
from lect.core.provenance import provenance
from lect.core.results import Result, jsonable
from lect.io import PathLike, ReadOptions, Table, as_table
from lect.io.storage.modelfile import ModelFile, read_model, write_model
from lect.io.stream import extend_files
from lect.stats.evaluation import Evaluation

Saved = TypeVar("Saved", bound="Model")


class Model(Estimator, ABC):
    """An estimator that scores itself out of sample, explains its predictions and saves.

    Every model also has `fit`, `predict`, `predict_table`, `test` and `explain`, whose arguments
    depend on the task.
    """

    kind: ClassVar[str]
    _evaluation: Evaluation | None = None
    _from_pandas = False
    _provenance: dict[str, Any] | None = None
    """What made the file that the model was loaded from."""

    @abstractmethod
    def describe(self) -> Result:
        """Say what the model holds, including any of its training data.

        Returns:
            What `lect inspect` prints of the model's file.

        Example::

            print(lect.load("model.lect").describe())
        """

    @abstractmethod
    def _evaluate(self) -> Evaluation:
        """The evaluation, where `fit` or the model's file has not supplied one."""

    def _new_columns(self, table: Table, **settings: Any) -> pl.DataFrame:
        """The predictions for a table's rows, for the models that add columns to it."""
        raise NotImplementedError

    @abstractmethod
    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The fitted state, as metadata and arrays."""

    @classmethod
    @abstractmethod
    def _restore(cls, stored: ModelFile) -> Self:
        """Rebuild from `_store`'s state, checking every index that a kernel will follow."""

    @property
    def evaluation_(self) -> Evaluation:
        """The scores on training rows that had no part in any choice. They are saved too."""
        self._check_fitted()
        if self._evaluation is None:
            self._evaluation = self._evaluate()
        object.__setattr__(self._evaluation, "_from_pandas", self._from_pandas)
        return self._evaluation

    def _predict_table(
        self, data: Any, columns: Sequence[str], options: ReadOptions | None, **settings: Any
    ) -> Any:
        table = as_table(data, columns, options)
        whole = table.adding(self._new_columns(table, **settings))
        return with_columns(data, whole[:, table.frame.width :]) if is_pandas(data) else whole

    def _predict_files(
        self, sources: Sequence[PathLike], output: PathLike, columns: Sequence[str],
        options: ReadOptions | None, **settings: Any,
    ) -> int:  # fmt: skip
        job = (self, settings)
        return extend_files(sources, output, _predict_batch, job, columns, options, "Predicting")

    def save(self, path: PathLike) -> None:
        """Write the model and its evaluation.

        Args:
            path: The file. An existing one is replaced only once the new one is whole.

        Example::

            model.save("model.lect")
        """
        evaluation = self.evaluation_.store()
        metadata, arrays = self._store()
        made = self.provenance_
        write_model(
            path,
            self.kind,
            jsonable({**metadata, "evaluation": evaluation, "provenance": made}),
            arrays,
        )

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a saved model.

        Args:
            path: A file that `save` wrote, from a model of this class.

        Returns:
            The fitted model.

        Example::

            model = lect.TextClassifier.load("model.lect")
        """
        return load_one_of(path, cls)

    @classmethod
    def _from_file(cls, stored: ModelFile) -> Self:
        with stored.checking():
            model = cls._restore(stored)
            model._provenance = dict(stored.metadata.get("provenance") or {"version": "0.1.0"})
            if "evaluation" in stored.metadata:
                model._evaluation = Evaluation.restore(stored.metadata["evaluation"])
        return model

    @property
    def provenance_(self) -> dict[str, Any]:
        """lect's version and the seed; and for a command's model, it and its inputs' SHA-256."""
        return self._provenance or provenance(getattr(self, "seed", None))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle, like a model file, leaves the held-out rows behind."""
        if self._evaluation is None:
            return vars(self)
        return {**vars(self), "_evaluation": replace(self._evaluation, held_out=None)}


def _predict_batch(job: tuple[Model, dict[str, Any]], batch: Table) -> pl.DataFrame:
    model, settings = job
    return model._new_columns(batch, **settings)


def load_one_of(path: PathLike, *classes: type[Saved]) -> Saved:
    """Open a saved model, which must be of one of these classes' kinds."""
    by_kind = {model.kind: model for model in classes}
    stored = read_model(path, by_kind)
    return by_kind[stored.kind]._from_file(stored)
