"""Filling a table's missing values from the rows most like each."""

import sys
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.errors import LectError, check_choice
from lect.core.frames import is_pandas, to_pandas
from lect.core.messages import collect_notes
from lect.core.results import follows_input
from lect.io import ReadOptions, Table
from lect.io.storage.modelfile import ModelFile
from lect.stats.evaluation import Evaluation
from lect.tabular.estimator import TableModel
from lect.tabular.evaluation import evaluate_columns
from lect.tabular.evidence import explain
from lect.tabular.explanation import CellExplanation
from lect.tabular.fitted import FittedTable
from lect.tabular.groups import named_columns, scoring_groups
from lect.tabular.imputation import Imputation
from lect.tabular.schema.inputs import InputTable


class NeighborsImputer(TableModel):
    __doc__ = f"Fill missing values from similar rows.\n\n    {TableModel.__doc__}"
    kind, role = "table-imputer", "transformer"

    @follows_input
    def fit(
        self, X: Any, y: Any = None, groups: Any = None, options: ReadOptions | None = None
    ) -> Self:
        """Take a table's rows as donors, and tune the imputation of each column.

        Args:
            X: A file, a frame or an array.
            y: Not used.
            groups: The name of a column, such as a respondent's id, or a value for each row.
                Where whole groups lack a column, it is tuned and scored on held-out groups.
            options: How to read a file.

        Returns:
            The imputer, with its errors in `evaluation_`.

        Example::

            imputer = lect.NeighborsImputer().fit("survey.csv")
        """
        self._take_donors(X, groups, options)
        self._tune_all()
        return self

    def _take_donors(
        self, data: Any, groups: Any, options: ReadOptions | None = None
    ) -> InputTable:
        with collect_notes():
            given = InputTable.of(data, named_columns(groups), options)
            self._adopt(FittedTable.read(given, self.get_params(), groups=groups))
        return given

    def _tune_all(self) -> None:
        self.fitted_.tune(self._schema.shown)

    def _fill_donors(self, given: InputTable, fill_skipped: bool) -> Imputation:
        fitted, order = self.fitted_, self.fitted_.source_rows.argsort()
        names = {at: column.name for at, column in enumerate(fitted.schema.columns)}
        table = fitted.table.take(order)
        return Imputation.of(fitted, given, names, table.values, table.groups, fill_skipped)

    def _fill(
        self, data: Any, fill_skipped: bool, options: ReadOptions | None = None
    ) -> Imputation:
        with collect_notes():
            given, names, values = self._read(data, options)
            groups = scoring_groups(given.table, None, self.fitted_.group)
        return Imputation.of(self.fitted_, given, names, values, groups, fill_skipped)

    def impute(
        self,
        X: Any,
        groups: Any = None,
        options: ReadOptions | None = None,
        *,
        fill_skipped: bool = False,
    ) -> Imputation:
        """Fit on a table and fill it. To be quick, this leaves complete columns to tune later.

        Args:
            X: A file, a frame or an array.
            groups: As for `fit`.
            options: How to read a file.
            fill_skipped: Also fill where a skip pattern shows that a question wasn't asked.

        Returns:
            The filled table, with its cross-validated errors, donors and multiple imputations.

        Example::

            filled = lect.NeighborsImputer().impute("survey.csv").frame
        """
        return self._fill_donors(self._take_donors(X, groups, options), fill_skipped).scored(X)

    def fill(
        self, X: Any, options: ReadOptions | None = None, *, fill_skipped: bool = False
    ) -> Imputation:
        """Fill another table from the rows that `fit` saw.

        Args:
            X: A file, a frame or an array.
            options: How to read a file.
            fill_skipped: As for `impute`.

        Returns:
            The same as `impute`.

        Example::

            filled = imputer.fill("wave_2.csv").frame
        """
        return self._fill(X, fill_skipped, options).scored(X)

    def transform(self, X: Any) -> Any:
        """Fill a table, as a step of a scikit-learn pipeline, which needs skipped cells filled too.

        Args:
            X: A file, a frame or an array.

        Returns:
            A filled copy: pandas for pandas, an array for an array, and otherwise a polars
            frame; or what `set_output` asked for.

        Example::

            filled = imputer.transform(frame)
        """
        return self._output(self._fill(X, fill_skipped=True), X)

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        """Do `fit`, then `transform`, reading the table once.

        Args:
            X: A file, a frame or an array.
            y: Not used.
            groups: As for `fit`.

        Returns:
            A filled copy, as from `transform`.

        Example::

            filled = lect.NeighborsImputer().fit_transform(frame)
        """
        given = self._take_donors(X, groups)
        self._tune_all()
        return self._output(self._fill_donors(given, fill_skipped=True), X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict every missing value.

        Args:
            X: A file, a frame or an array.

        Returns:
            The filled table as an array.

        Example::

            imputer.predict([[39.1, None, 181]])
        """
        return self._fill(X, fill_skipped=True).to_numpy()

    def predict_table(self, data: Any, options: ReadOptions | None = None) -> Any:
        """Fill a table.

        Args:
            data: A file or frame.
            options: How to read a file.

        Returns:
            The rows as they came, with their missing values filled.

        Example::

            imputer.predict_table("wave_2.csv")
        """
        return self._fill(data, False, options).in_form_of(data)

    @follows_input
    def test(self, data: Any, groups: Any = None, options: ReadOptions | None = None) -> Evaluation:
        """Score the imputer on another table, by hiding its observed cells a column at a time.

        Args:
            data: A file, a frame or an array that the imputer has not learned from.
            groups: As for `fit`, so that the confidence intervals resample groups.
            options: How to read a file.

        Returns:
            Each column's RMSE or error rate, beside that of the mean or mode.

        Example::

            imputer.test("wave_2.csv").to_frame()
        """
        with collect_notes():
            given, _, values = self._read(data, options)
        return evaluate_columns(
            self.fitted_.test(values, scoring_groups(given.table, groups, self.fitted_.group))
        )

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` returns, as in scikit-learn.

        Args:
            transform: 'pandas', 'polars', or 'default' for the form of the input.

        Returns:
            The imputer.

        Example::

            imputer.set_output(transform="pandas")
        """
        if transform is not None:
            check_choice("output", transform, ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": transform}  # the name that clone copies
        return self

    def _output(self, filled: Imputation, data: Any) -> Any:
        wanted = "default"
        if (sklearn := sys.modules.get("sklearn")) is not None:
            wanted = sklearn.get_config()["transform_output"]
        wanted = getattr(self, "_sklearn_output_config", {}).get("transform", wanted)
        if wanted == "default":
            return filled.in_form_of(data)
        frame = filled.filled
        if not (filled.given.named and self._schema.named):
            frame = frame.rename(dict(zip(frame.columns, self._schema.inputs, strict=True)))
        if wanted == "polars":
            return frame
        if is_pandas(data):
            return filled.in_form_of(data).set_axis(frame.columns, axis=1)
        return to_pandas(frame)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Name the columns that `transform` returns.

        Args:
            input_features: The input's names, if they are known only to the caller.

        Returns:
            An array of names.

        Example::

            imputer.get_feature_names_out()
        """
        known = self._schema.inputs
        if input_features is not None and len(input_features) != len(known):
            raise LectError(f"input_features should have length equal to {len(known)}.")
        is_named = hasattr(self, "feature_names_in_")
        if input_features is not None and is_named and tuple(input_features) != known:
            raise LectError("input_features is not equal to feature_names_in_.")
        return np.array(known if input_features is None else input_features, object)

    def explain(self, row: Any, column: str, donors: int = 10) -> CellExplanation:
        """Show the evidence for one cell's fill.

        Args:
            row: Values or typed text by column name. A column that is left out is missing.
            column: The column to fill.
            donors: How many of the nearest donors to list.

        Returns:
            The fill, its interval or probabilities, and its donors.

        Example::

            print(imputer.explain({"species": "Gentoo"}, "body_mass_g"))
        """
        header = Table(pl.DataFrame(schema=self.column_names_), "the model")
        at = self._schema.position(header.find(column))
        return explain(self.fitted_, self._read_row(row), at, donors)

    def _evaluate(self) -> Evaluation:
        """Of the columns with missing values or, in a complete table, of all."""
        shown, values = self._schema.shown, self.fitted_.table.values
        incomplete = [at for at in shown if np.isnan(values[:, at]).any()]
        return evaluate_columns(self.fitted_.scores(incomplete or shown))

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        self._tune_all()
        return super()._store()

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        model = super()._restore(stored)
        model._tune_all()
        return model
