"""Filling a table's gaps from the rows most like each."""

from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.messages import collect_notes
from lect.io import Table
from lect.tabular.estimator import TableModel
from lect.tabular.evidence import explain
from lect.tabular.fitted import FittedTable
from lect.tabular.imputation import Imputation
from lect.tabular.results import CellExplanation
from lect.tabular.schema.inputs import InputTable


class NeighborsImputer(TableModel):
    __doc__ = f"Fill gaps from similar rows. {TableModel.__doc__}"
    kind, role = "table-imputer", "transformer"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take a table's rows as donors. A column with no gaps is tuned when it first has one."""
        with collect_notes():
            fitted = FittedTable.read(InputTable.of(X), self.get_params())
        fitted.tune(np.flatnonzero(np.isnan(fitted.table.values).any(axis=0)).tolist())
        self._adopt(fitted)
        return self

    def impute(self, X: Any) -> Imputation:
        """Fit on a table or file and fill its gaps. The result says how good the fills are."""
        given = InputTable.of(X)
        fitted = self.fit(given).fitted_
        names = {at: column.name for at, column in enumerate(fitted.schema.columns)}
        return Imputation.of(
            fitted, given, names, fitted.table.values[fitted.source_rows.argsort()]
        )

    def fill(self, X: Any) -> Imputation:
        """Fill another table's gaps from the rows that `fit` saw."""
        with collect_notes():
            read = self._read(X)
        return Imputation.of(self.fitted_, *read)

    def transform(self, X: Any) -> Any:
        """A filled copy: pandas for pandas, an array for an array, and else a polars frame."""
        return self.fill(X).in_form_of(X)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.impute(X).in_form_of(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        self._check_fitted()
        return np.array(self._schema.inputs if input_features is None else input_features, object)

    def explain(self, row: Any, column: str, donors: int = 10) -> CellExplanation:
        """What one row's `column` would be filled with, and its nearest donors.

        `row` maps column names to values or typed text; a column left out is a gap.
        """
        header = Table(pl.DataFrame(schema=[known.name for known in self.columns_]), "the model")
        at = self._schema.position(header.find(column))
        return explain(self.fitted_, self._read_row(row), at, donors)
