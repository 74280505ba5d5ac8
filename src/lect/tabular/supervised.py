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
from lect.core.messages import collect_notes, muted, note, progress
from lect.core.results import format_cell
from lect.io import PathLike, ReadOptions, Table
from lect.io.columns.cells import as_series
from lect.io.storage.modelfile import ModelFile
from lect.io.stream import extend_files
from lect.io.table import unique_names
from lect.io.tables.read import read_batches
from lect.runtime.blas import single_blas
from lect.stats.intervals import wilson
from lect.tabular.estimator import TableModel
from lect.tabular.evidence import REMARKS, column_shares, explain, remarks
from lect.tabular.fitted import FittedTable
from lect.tabular.knn.model import HeldOutCells
from lect.tabular.knn.predictions import FROM_DONORS, KnnPredictions
from lect.tabular.knn.tuning import error_curve
from lect.tabular.results import CellExplanation, ColumnScores, Training
from lect.tabular.schema.columns import Column
from lect.tabular.schema.inputs import InputTable
from lect.tabular.schema.schema import find_column, kept_values, missing_codes, training_cells
from lect.tabular.schema.type_inference import MOST_CATEGORIES, guess_type


class SupervisedTableModel(TableModel):
    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a table or a file. `y` is the values to predict, or their column's name."""
        with collect_notes():
            given = InputTable.of(X, (y,) if isinstance(y, str) else ())
            target = self._target(given, y)
            fitted = FittedTable.read(given, self.get_params(), target, self.role == "classifier")
        fitted.tune([fitted.schema.position(target.name)])
        self._adopt(fitted)
        return self

    def _target(self, given: InputTable, y: Any) -> pl.Series:
        if y is None:
            raise LectError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Pass the values to predict, or the name of their column."
            )
        if isinstance(y, str):
            return given.table.column(y)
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
        return self.fitted_.learner.rules[self._at].k

    def _answers(self, values: Floats, probabilities: bool = False) -> KnnPredictions:
        answers = self.fitted_.learner.predict({self._at: values}, probabilities)[self._at]
        for source in np.unique(answers.sources[answers.sources != FROM_DONORS]).tolist():
            note(f"For some rows, {REMARKS[source]}.")
        return answers

    def explain(self, row: Any, donors: int = 10) -> CellExplanation:
        """The prediction for one row, with its nearest donors.

        `row` maps column names to values or typed text; a column left out is a gap.
        """
        values = self._read_row(row)
        return explain(self.fitted_, values, self._at, donors)

    def evaluate(self) -> Training:
        """The score on training rows that played no part in tuning, and what was learned."""
        at, method = self._at, self.fitted_.method
        rule, columns = self.fitted_.learner.rules[at], self.fitted_.column_table()
        for name, shares in zip(("weight", "trend"), column_shares(self.fitted_, at), strict=True):
            if shares:
                column = pl.Series(name, list(map(shares.get, columns["column"])), pl.Float64)
                columns = columns.with_columns(column.round(3))
        donors = len(self.fitted_.learner.base.pool(at).rows)
        reach = "all" if not rule.k else "the nearest" if rule.k == 1 else f"the {rule.k:,} nearest"
        within = "" if method.radius is None else f" within {format_cell(float(method.radius))}"
        sentence = (
            f"Each prediction draws on {reach} of {donors:,} "
            f"rows{within}, by the {method.metric} distance, with {method.weighting} weights"
            f"{', and allows for how they differ from the row' * any(rule.blend)}."
        )
        facts = {"k": rule.k, "metric": method.metric, "corrected": any(rule.blend)}
        return Training(self.fitted_.scores([at])[0], sentence, columns, facts)

    def error_curve(self) -> pl.DataFrame:
        """By k, the leave-one-out RMSE or error rate of the donors alone, and once corrected."""
        self._check_fitted()
        learner = self.fitted_.learner
        with progress("Trying each k"), single_blas():
            trials = error_curve(learner.base.pool(self._at), learner.rules[self._at])
        rows = [(trial.k, trial.uncorrected, trial.wrong) for trial in trials]
        return pl.DataFrame(rows, ["k", "donors_alone", "error"], orient="row")

    def test(self, data: Any, y: Any = None) -> ColumnScores:
        """Score on other rows. The true values are `y`, or else the target's column in `data`."""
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
            answers = self._answers(values)
        scored = ~np.isnan(truth) & ~np.isnan(answers.values)
        if not scored.all():
            note(f"Left out {(~scored).sum():,} rows with no true value or no prediction.")
        baseline = np.full(len(truth), self.fitted_.table.baseline(self._at))
        check = HeldOutCells(
            *np.array([truth, answers.values, baseline, answers.spreads])[:, scored]
        )
        coverage = None
        if not self.target_.categorical and scored.any():
            low, high = self.fitted_.interval(self._at, answers, 0.9)
            coverage = wilson(int(((low <= truth) & (truth <= high)).sum()), int(scored.sum()))
        return ColumnScores(self.target_, check, self.seed, "test rows", coverage)

    def predict_frame(self, X: Any, interval: float | None = None) -> pl.DataFrame:
        """The columns that `lect table predict` adds.

        They are `predicted`; `p_<label>` for classes; `low` and `high` for numbers, given an
        `interval` such as 0.9; and `remark`, which flags ties, fallbacks and rows out of reach.
        """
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
                    "Classes have probabilities, not intervals. Leave out the interval."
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
        """Write files' rows with `predict_frame`'s columns, in flat memory, and count the rows."""
        names = [column.name for column in self.columns_]
        try:
            return extend_files(sources, output, _predict_batch, (self, interval), names, options)
        except LectError:
            for source in sources:
                self._check_cells(source, options)
            raise

    def _check_cells(self, source: PathLike, options: ReadOptions | None) -> None:
        """Raise for a file's first bad cell, with its row in the file and not in its batch."""
        rows, names = 0, [column.name for column in self.columns_]
        with muted():
            for batch in read_batches(source, names, options):
                matched = self._schema.match(InputTable.of(batch), type(self).__name__)
                try:
                    self._schema.encode(batch, matched, rows)
                except LectError as error:
                    raise LectError(f"In {source}: {error}") from None
                rows += len(batch)

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        self.fitted_.learner.check([self._at])
        return super()._store()

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        model = super()._restore(stored)
        fitting = model.target_.categorical == (cls.role == "classifier")
        stored.require(fitting and model._at in model.fitted_.learner.rules, "its target is wrong")
        return model


class NeighborsRegressor(SupervisedTableModel):
    __doc__ = f"Predict a number or date from similar rows. {TableModel.__doc__}"
    kind, role = "table-regressor", "regressor"

    def predict(self, X: Any) -> NDArray[Any]:
        """A number for each row; NaN where no donor lies within the radius."""
        with collect_notes():
            values = self._read(X)[2]
            return self.target_.typed(self._answers(values).values).to_numpy(writable=True)

    def score(self, X: Any, y: Any = None) -> float:
        """The share of the variance that is explained (R²)."""
        check = self.test(X, y).check
        misses, total = ((check.truth - check.predicted) ** 2).mean(), check.truth.var()
        return float(1 - misses / total) if total else float(misses == 0)


class NeighborsClassifier(SupervisedTableModel):
    __doc__ = f"Predict a category from similar rows. {TableModel.__doc__}"
    kind, role = "table-classifier", "classifier"

    def _target(self, given: InputTable, y: Any) -> pl.Series:
        target = super()._target(given, y)
        if _is_continuous(target):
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
        """A label for each row; None where no donor lies within the radius."""
        with collect_notes():
            values = self._read(X)[2]
            codes = self._answers(values).values
        labels = (
            np.append(self._labels, np.array([None])) if np.isnan(codes).any() else self._labels
        )
        return labels[np.nan_to_num(codes, nan=-1).astype(np.int64)]

    def predict_proba(self, X: Any) -> Floats:
        with collect_notes():
            values = self._read(X)[2]
            return self._answers(values, True).probabilities.take(np.argsort(self._labels), axis=1)

    def score(self, X: Any, y: Any = None) -> float:
        """The accuracy."""
        return 1 - self.test(X, y).error.value


def _predict_batch(job: tuple[SupervisedTableModel, float | None], batch: Table) -> pl.DataFrame:
    model, interval = job
    return model.predict_frame(batch, interval)


def _is_continuous(cells: pl.Series) -> bool:
    return cells.dtype.is_float() and not ((cells % 1) == 0).all()


def train(data: Any, target: str, **settings: Any) -> SupervisedTableModel:
    """Fit a classifier if the target holds categories or just two values, else a regressor."""
    given = InputTable.of(data, (target,))
    table, name = given.table, given.table.find(target)
    types = {find_column(table, key): kind for key, kind in (settings.get("types") or {}).items()}
    kind = types.get(name)
    if kind is None:
        with muted():
            missing = missing_codes(table, settings.get("missing")).get(name, [])
            cells = training_cells(table, name, kept_values(table, settings), missing, None)
            two_valued = cells.n_unique() - cells.has_nulls() <= 2 and not _is_continuous(cells)
            declared = replace(table.variable(name), role=None)
            kind = "category" if two_valued else guess_type(cells, declared, table.conventions)
        if kind in ("an id", "free text"):
            raise LectError(
                f"The target {quoted(name)} looks like {kind}. Choose another, or give its --type."
            )
    numeric = isinstance(kind, str) and kind.startswith(("number", "date"))
    return (NeighborsRegressor if numeric else NeighborsClassifier)(**settings).fit(given, name)
