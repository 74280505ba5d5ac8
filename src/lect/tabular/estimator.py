"""What the three table models share: their settings, reading rows, and saving."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.arrays import Floats
from lect.core.errors import LectError
from lect.core.estimator import DEFAULT_SEED
from lect.core.results import Facts
from lect.io import ReadOptions, Table
from lect.io.storage.modelfile import ModelFile
from lect.models.base import Model
from lect.tabular import storage
from lect.tabular.fitted import FittedTable
from lect.tabular.schema.columns import Column
from lect.tabular.schema.inputs import InputTable
from lect.tabular.schema.schema import Schema


class TableModel(Model):
    """Nearest neighbours on a table as it comes. By default it tunes itself.

    Args:
        k: The number of donors; by default chosen by leave-one-out.
        radius: Use the donors within this distance instead, or at most `k` of them.
        metric: 'learned' weighs columns by what they say about the predicted one. 'gower' is
            the mean difference over each column's range, from 0 to 1; 'standard' is Euclidean
            in standard deviations; 'euclidean' is in the columns' own units, and km for places.
        weights: 'uniform', 'distance' or 'kernel'.
        aggregate: 'mean', 'median' or 'mode', for numbers. Categories are voted on.
        correct: Whether to allow for how the donors differ from the row. It is on unless you
            choose any of the settings above.
        plain: Textbook kNN: Gower's distance, 5 donors, equal weights and no tuning.
        types: By column, 'number', 'category', 'boolean', 'date', 'date-dmy' or 'date-mdy', or
            a list of its categories in order. Other columns' types are inferred.
        ignore: Columns to leave out.
        missing: Codes that mean missing, such as -99: a list, or lists by column.
        keep: Values such as 'NA' or 999 that are real here, not missing values.
        lat: The column of latitudes, if it isn't called that or lat.
        lon: The column of longitudes, if it isn't called that, lon, lng or long.
        max_donors: Search a random sample of this many rows, for very large tables.
        seed: The seed of every random choice.

    Example::

        lect.NeighborsRegressor().fit("survey.csv", "income").predict("new.csv")
    """

    fitted_: FittedTable

    def __init__(
        self,
        k: int | None = None,
        *,
        radius: float | None = None,
        metric: str | None = None,
        weights: str | None = None,
        aggregate: str | None = None,
        correct: bool | None = None,
        plain: bool = False,
        types: Mapping[Any, str | Sequence[Any]] | None = None,
        ignore: Sequence[Any] = (),
        missing: Sequence[Any] | Mapping[Any, Any] = (),
        keep: Sequence[str] = (),
        lat: Any = None,
        lon: Any = None,
        max_donors: int | None = None,
        seed: int = DEFAULT_SEED,
    ) -> None:
        self.k, self.radius, self.metric, self.weights = k, radius, metric, weights
        self.aggregate, self.correct, self.plain = aggregate, correct, plain
        self.types, self.ignore, self.missing, self.keep = types, ignore, missing, keep
        self.lat, self.lon, self.max_donors, self.seed = lat, lon, max_donors, seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _adopt(self, fitted: FittedTable) -> None:
        self.fitted_, self.n_features_in_ = fitted, len(fitted.schema.inputs)
        self._evaluation = None
        vars(self).pop("feature_names_in_", None)
        if fitted.schema.named and not all(map(str.isdecimal, fitted.schema.inputs)):
            self.feature_names_in_ = np.array(fitted.schema.inputs, object)

    @property
    def _schema(self) -> Schema:
        self._check_fitted()
        return self.fitted_.schema

    @property
    def columns_(self) -> list[Column]:
        """The columns that rows are compared by, each with `name`, `kind`, `categories` and
        `range`, in the training table's order."""
        return [self._schema.columns[at] for at in self._schema.shown]

    @property
    def column_names_(self) -> list[str]:
        """The names of `columns_`."""
        return [column.name for column in self.columns_]

    def _read(
        self, data: Any, options: ReadOptions | None = None
    ) -> tuple[InputTable, dict[int, str], Floats]:
        """Another table, its name for each of the model's columns, and its values."""
        given = InputTable.of(data, self.column_names_, options)
        names = self._schema.match(given, type(self).__name__)
        return given, names, self._schema.encode(given.table, names)

    def _read_row(self, row: Any) -> Floats:
        if not hasattr(row, "items") or hasattr(row, "columns"):
            values = self._read(row if isinstance(row, Table) or np.ndim(row) == 2 else [row])[2]
            if len(values) != 1:
                raise LectError(f"Explain one row at a time, not {len(values):,}.")
            return values
        known = [*self._schema.inputs, *(column.name for column in self._schema.columns)]
        header = Table(pl.DataFrame(schema=dict.fromkeys(known, pl.String)), "the model")
        given = {header.find(str(name)): value for name, value in row.items()}
        return self._read({name: [given.get(name)] for name in self._schema.inputs})[2]

    def describe(self) -> Facts:
        facts: dict[str, Any] = {"kind": self.kind}
        if (target := self._schema.target) is not None:
            facts["target"] = self._schema.columns[target].name
            facts["k"] = self.fitted_.knn.rules[target].k
        method, rows = self.fitted_.method, len(self.fitted_.table)
        facts |= {"metric": method.metric, "radius": method.radius, "weights": method.weighting}
        facts["training_rows"] = rows
        facts["holds"] = (
            f"every cell of the {rows:,} training rows, but for the columns left out; "
            "share it only as you would share that table"
        )
        headline = f"A nearest-neighbour {self.kind.removeprefix('table-')} for tables."
        return Facts(headline, facts, self.fitted_.column_table(), "columns")

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        metadata, arrays = storage.pack(self.fitted_)
        settings = {**self.get_params(), "missing": self._schema.missing}
        return {**metadata, "settings": settings}, arrays

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        model = cls(**stored.metadata["settings"])
        model._adopt(storage.unpack(stored, cls.role != "transformer"))
        return model
