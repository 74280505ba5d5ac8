"""Predicting one column of a table from the others."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.arrays import Floats
from lect.core.errors import LectError, quoted
from lect.core.frames import by_row_of
from lect.core.messages import collect_notes, muted, note, progress
from lect.core.results import follows_input, format_cell
from lect.io import PathLike, ReadOptions, Table
from lect.io.columns.cells import as_series
from lect.io.storage.modelfile import ModelFile
from lect.io.table import unique_names
from lect.io.tables.read import read_batches
from lect.runtime.blas import single_blas
from lect.stats.evaluation import Evaluation
from lect.stats.intervals import wilson
from lect.stats.metrics import r_squared
from lect.stats.weights import sample_weights
from lect.tabular.estimator import TableModel
from lect.tabular.evaluation import ColumnScores
from lect.tabular.evidence import REMARKS, column_shares, explain, remarks
from lect.tabular.explanation import CellExplanation
from lect.tabular.fitted import FittedTable
from lect.tabular.groups import named_columns, scoring_groups
from lect.tabular.knn.model import HeldOutCells, tuning_pool
from lect.tabular.knn.predictions import FROM_DONORS, KnnPredictions
from lect.tabular.knn.tuning import error_curve
from lect.tabular.schema.columns import Column
from lect.tabular.schema.inputs import InputTable
from lect.tabular.schema.type_inference import MOST_CATEGORIES


class SupervisedTableModel(TableModel):
    @follows_input
    def fit(self, X: Any, y: Any, groups: Any = None, options: ReadOptions | None = None) -> Self:
        """Learn to predict one column from the others.

        Args:
            X: A file, a frame or an array.
            y: The values to predict, or the name of their column.
            groups: The name of a column, such as a respondent's id, or a value for each row.
                Each group is held out whole, in tuning and in cross-validation.
            options: How to read a file.

        Returns:
            The model, with its scores in `evaluation_`.

        Example::

            model.fit("panel.csv", "outcome", groups="person")
        """
        with collect_notes():
            given = InputTable.of(X, (y, *named_columns(groups)), options)
            target, classes = self._target(given, y), self.role == "classifier"
            fitted = FittedTable.read(given, self.get_params(), target, classes, groups)
        fitted.tune([fitted.schema.position(target.name)])
        self._adopt(fitted)
        return self

    def _target(self, given: InputTable, y: Any) -> pl.Series:
        if y is None:
            raise LectError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Pass the values to predict, or the name of their column."
            )
        if isinstance(y, str | int):
            return given.table.column(str(y))
        if hasattr(y, "__array__") and not hasattr(y, "shape"):
            y = np.asarray(y)
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            from sklearn.exceptions import DataConversionWarning

            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        target = as_series(y)
        if len(target) != len(given.table):
            raise LectError(
                f"X has {len(given.table):,} rows and y has {len(target):,}. Give each row a value."
            )
        if target.name in given.table.frame.columns and target.equals(
            given.table.frame[target.name]
        ):
            return target
        return target.alias(unique_names([*given.table.frame.columns, target.name or "target"])[-1])

    @property
    def _at(self) -> int:
        assert self._schema.target is not None
        return self._schema.target

    @property
    def target_(self) -> Column:
        """The column that is predicted."""
        return self._schema.columns[self._at]

    @property
    def k_(self) -> int | None:
        """The number of donors in use."""
        return self.fitted_.knn.rules[self._at].k

    def _answers(self, values: Floats, probabilities: bool = False) -> KnnPredictions:
        answers = self.fitted_.knn.predict(self._at, values, probabilities)
        for source in np.unique(answers.sources[answers.sources != FROM_DONORS]).tolist():
            note(f"For some rows, {REMARKS[source]}.")
        return answers

    def explain(self, row: Any, donors: int = 10) -> CellExplanation:
        """Show the evidence for one row's prediction.

        Args:
            row: Values or typed text by column name. A column that is left out is missing.
            donors: How many of the nearest donors to list.

        Returns:
            The prediction, its interval or probabilities, and its donors.

        Example::

            print(model.explain({"bill_length_mm": 45, "island": "Dream"}))
        """
        values = self._read_row(row)
        return explain(self.fitted_, values, self._at, donors)

    def evaluate(self) -> Evaluation:
        """Cross-validate the model on its training rows. `evaluation_` keeps the result.

        Returns:
            The scores, the chosen settings, and each column's type and weight.

        Example::

            model.evaluate().scores.overall
        """
        at, method = self._at, self.fitted_.method
        rule, columns = self.fitted_.knn.rules[at], self.fitted_.column_table()
        for name, shares in zip(("weight", "trend"), column_shares(self.fitted_, at), strict=True):
            if shares:
                column = pl.Series(name, list(map(shares.get, columns["column"])), pl.Float64)
                columns = columns.with_columns(column.round(3))
        donors = len(self.fitted_.knn.base.pool(at).rows)
        reach = "all" if not rule.k else "the nearest" if rule.k == 1 else f"the {rule.k:,} nearest"
        within = "" if method.radius is None else f" within {format_cell(float(method.radius))}"
        corrected = ", and allows for how they differ from the row" if any(rule.blend) else ""
        sentence = (
            f"Each prediction draws on {reach} of {donors:,} "
            f"rows{within}, by the {method.metric} distance, with {method.weighting} weights"
            f"{corrected}."
        )
        facts = {"k": rule.k, "metric": method.metric, "corrected": any(rule.blend)}
        scored = self.fitted_.scores([at])[0].evaluation()
        return replace(
            scored,
            findings=[*scored.findings, sentence],
            facts={**scored.facts, **facts, "columns": columns.to_dicts()},
            breakdowns={**scored.breakdowns, "Columns": columns.rename({"gaps": "missing"})},
            frame=columns,
        )

    def _evaluate(self) -> Evaluation:
        return self.evaluate()

    def error_curve(self) -> pl.DataFrame:
        """Measure how the error depends on k, by leave-one-out or on held-out groups.

        Returns:
            For each `k`, the RMSE or error rate of the `donors_alone`, and the model's `error`.

        Example::

            model.error_curve().sort("error")
        """
        self._check_fitted()
        knn = self.fitted_.knn
        with progress("Trying each k"), single_blas():
            pool = tuning_pool(*knn.tuning_table(), self._at)
            trials = error_curve(pool, knn.rules[self._at])
        rows = [(trial.k, trial.uncorrected, trial.wrong) for trial in trials]
        return pl.DataFrame(rows, ["k", "donors_alone", "error"], orient="row")

    @follows_input
    def test(
        self, data: Any, y: Any = None, groups: Any = None, options: ReadOptions | None = None
    ) -> Evaluation:
        """Score the model on rows that it has not learned from.

        Args:
            data: A file, a frame or an array.
            y: The true values, or their column's name, if `data` lacks the target's column.
            groups: As for `fit`; by default the column that `fit` was given, if `data` has it.
            options: How to read a file.

        Returns:
            The scores, beside those of always answering with the mean or mode.

        Example::

            model.test("held_out.csv").scores.overall
        """
        given = InputTable.of(data, self.column_names_, options)
        truth, answers = self._beside_truth(given, y)
        scored = ~np.isnan(truth) & ~np.isnan(answers.values)
        if not scored.all():
            note(f"Left out {(~scored).sum():,} rows with no true value or no prediction.")
        baseline = np.full(len(truth), self.fitted_.table.baseline(self._at))
        rows = [truth, answers.values, baseline, answers.spreads]
        if (keys := scoring_groups(given.table, groups, self.fitted_.group)) is not None:
            rows.append(np.unique(keys, return_inverse=True)[1].astype(float))
        cells = np.array(rows)[:, scored]
        coverage = None
        if not self.target_.categorical and scored.any():
            low, high = self.fitted_.interval(self._at, answers, 0.9)
            coverage = wilson(int(((low <= truth) & (truth <= high)).sum()), int(scored.sum()))
        found = ColumnScores(self.target_, HeldOutCells(*cells), self.seed, "test rows")
        return found.evaluation(coverage)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Score in the way that scikit-learn's searches expect.

        Args:
            X: A file, a frame or an array.
            y: The true values, if `X` lacks the target's column.
            sample_weight: How much each row counts.

        Returns:
            The accuracy for categories, and R² for numbers.

        Example::

            model.score(held_out, held_out["outcome"])
        """
        truth, answers = self._beside_truth(X, y)
        scored = ~np.isnan(truth) & ~np.isnan(answers.values)
        weights = sample_weights(sample_weight, len(truth))[scored]
        if self.target_.categorical:
            return float(np.average((truth == answers.values)[scored], weights=weights))
        return r_squared(truth[scored], answers.values[scored], weights)

    def _beside_truth(self, data: Any, y: Any) -> tuple[Floats, KnnPredictions]:
        with collect_notes():
            given, _, values = self._read(data)
            cells = self._target(given, self.target_.name if y is None else y)
            truth = self.target_.encode(
                self._schema.cells(self._at, cells), given.table.conventions
            )
            if np.isnan(truth).all():
                raise LectError(
                    f"No row has a value in {quoted(cells.name)}. Test on rows that do."
                )
            return truth, self._answers(values)

    def predict_frame(self, X: Any, interval: float | None = None) -> Any:
        """Predict, as the columns that `lect table predict` adds.

        Args:
            X: A file, a frame or an array.
            interval: For numbers, the level of a prediction interval, such as 0.9.

        Returns:
            A frame with `predicted`; `p_<label>` for classes; `low` and `high` given an interval;
            and `remark`, which flags ties, fallbacks and rows with no donor in the radius.

        Example::

            model.predict_frame("new.csv", interval=0.9)
        """
        return by_row_of(X, self._predictions(X, interval))

    def predict_table(
        self, data: Any, interval: float | None = None, options: ReadOptions | None = None
    ) -> Any:
        """Predict for each row of a table.

        Args:
            data: A file or frame.
            interval: For numbers, the level of a prediction interval, such as 0.9.
            options: How to read a file.

        Returns:
            The rows as they came, with the columns of `predict_frame` after them.

        Example::

            model.predict_table("new.csv")
        """
        return self._predict_table(data, self.column_names_, options, interval=interval)

    def _new_columns(self, table: Table, **settings: Any) -> pl.DataFrame:
        given = InputTable(table, self._schema.named)
        return self._predictions(given, settings["interval"])

    def _predictions(self, X: Any, interval: float | None) -> pl.DataFrame:
        with collect_notes():
            values = self._read(X)[2]
            answers = self._answers(values, probabilities=True)
        column = self.target_
        added = {"predicted": column.typed(answers.values)}
        for code in np.argsort(column.categories) if column.categorical else ():
            chances = answers.probabilities[:, code]
            added[f"p_{column.categories[code]}"] = pl.Series(chances, nan_to_null=True)
        if interval is not None:
            if column.categorical:
                raise LectError(
                    "Classes have probabilities, not intervals. Leave out <<interval>>."
                )
            low, high = self.fitted_.interval(self._at, answers, interval)
            added |= {"low": column.typed(low), "high": column.typed(high)}
        added["remark"] = remarks(answers)
        return pl.DataFrame(added)

    def predict_files(
        self,
        sources: Sequence[PathLike],
        output: PathLike,
        interval: float | None = None,
        options: ReadOptions | None = None,
    ) -> int:
        """Do as `predict_table` for files of any size, in constant memory.

        Args:
            sources: The files.
            output: The table to write.
            interval: For numbers, the level of a prediction interval, such as 0.9.
            options: How to read the files.

        Returns:
            The number of rows.

        Example::

            model.predict_files(["new.csv"], "predicted.csv")
        """
        try:
            return self._predict_files(
                sources, output, self.column_names_, options, interval=interval
            )
        except LectError:
            for source in sources:
                self._check_cells(source, options)
            raise

    def _check_cells(self, source: PathLike, options: ReadOptions | None) -> None:
        """Raise for a file's first bad cell, with its row in the file and not in its batch."""
        rows = 0
        with muted():
            for batch in read_batches(source, self.column_names_, options):
                matched = self._schema.match(InputTable.of(batch), type(self).__name__)
                try:
                    self._schema.encode(batch, matched, rows)
                except LectError as error:
                    raise LectError(f"In {source}: {error.args[0]}") from None
                rows += len(batch)

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        model = super()._restore(stored)
        fitting = model.target_.categorical == (cls.role == "classifier")
        stored.require(fitting and model._at in model.fitted_.knn.rules, "its target is wrong")
        return model


class NeighborsRegressor(SupervisedTableModel):
    __doc__ = f"Predict a number or date from similar rows.\n\n    {TableModel.__doc__}"
    kind, role = "table-regressor", "regressor"

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's number or date.

        Args:
            X: A file, a frame or an array.

        Returns:
            An array, with NaN where no donor lies within the radius.

        Example::

            model.predict("new.csv")
        """
        with collect_notes():
            values = self._read(X)[2]
            return self.target_.typed(self._answers(values).values).to_numpy(writable=True)


class NeighborsClassifier(SupervisedTableModel):
    __doc__ = f"Predict a category from similar rows.\n\n    {TableModel.__doc__}"
    kind, role = "table-classifier", "classifier"

    def _target(self, given: InputTable, y: Any) -> pl.Series:
        target = super()._target(given, y)
        if is_continuous(target):
            raise LectError(
                "Unknown label type: the target is continuous. Predict it with NeighborsRegressor."
            )
        if target.n_unique() > 10 * MOST_CATEGORIES:
            raise LectError(
                f"{quoted(target.name)} has {target.n_unique():,} different values, and a target "
                f"can have {10 * MOST_CATEGORIES:,} classes. Choose another, or merge some."
            )
        return target

    @property
    def _labels(self) -> NDArray[Any]:
        return self.target_.typed(np.arange(len(self.target_.categories), dtype=float)).to_numpy()

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted, as in the columns of `predict_proba`."""
        return np.sort(self._labels)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's label.

        Args:
            X: A file, a frame or an array.

        Returns:
            An array, with None where no donor lies within the radius.

        Example::

            model.predict("new.csv")
        """
        with collect_notes():
            values = self._read(X)[2]
            codes = self._answers(values).values
        labels = (
            np.append(self._labels, np.array([None])) if np.isnan(codes).any() else self._labels
        )
        return labels[np.nan_to_num(codes, nan=-1).astype(np.int64)]

    def predict_proba(self, X: Any) -> Floats:
        """Predict probabilities.

        Args:
            X: A file, a frame or an array.

        Returns:
            An array with a row for each of `X` and a column for each of `classes_`.

        Example::

            model.predict_proba("new.csv")
        """
        with collect_notes():
            values = self._read(X)[2]
            return self._answers(values, True).probabilities.take(np.argsort(self._labels), axis=1)


def is_continuous(cells: pl.Series) -> bool:
    return cells.dtype.is_float() and not ((cells % 1) == 0).all()
