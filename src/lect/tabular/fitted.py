"""A table that has been read for learning: its columns by name, over the model's floats."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints, Keys
from lect.core.errors import LectError, quoted
from lect.core.hashing import shuffled
from lect.core.messages import note
from lect.core.results import format_cell
from lect.stats.folds import group_keys
from lect.tabular.evaluation import ColumnScores
from lect.tabular.groups import keys_by_content, training_groups
from lect.tabular.knn.masking import uniforms
from lect.tabular.knn.model import HeldOutCells, KnnModel
from lect.tabular.knn.predictions import KnnPredictions
from lect.tabular.knn.settings import KnnSettings
from lect.tabular.schema.constants import with_single_records
from lect.tabular.schema.encoding import EncodedTable, row_keys
from lect.tabular.schema.inputs import InputTable
from lect.tabular.schema.schema import Schema, check_width, in_content_order, learn_schema
from lect.tabular.schema.skips import SkipPattern, find_skips, skipped_cells


@dataclass(frozen=True, eq=False)
class FittedTable:
    schema: Schema
    knn: KnnModel
    source_rows: Ints
    """Where each row of the model's table stood in the training table."""
    group: str | None = None
    """The column of groups, or several with commas between."""

    @classmethod
    def read(
        cls,
        given: InputTable,
        settings: Mapping[str, Any],
        target: pl.Series | None = None,
        classes: bool = False,
        groups: Any = None,
    ) -> Self:
        """`groups` is a column's name, or a value for each row."""
        check_width(given.table)
        method, rows = KnnSettings.of(settings), np.arange(len(given.table))
        groups, group, left_out = training_groups(given, groups, settings, target)
        if left_out is not None:
            settings = {**settings, "group": left_out}
        schema, values = learn_schema(given, settings, target, classes)
        if target is not None and (blank := np.isnan(values[:, schema.target])).any():
            name = quoted(target.name)
            note(f"Left out {blank.sum():,} of {len(blank):,} rows, in which {name} is blank.")
            # Read again, so that nothing of those rows stays in the model.
            rest = replace(given, table=given.table.with_frame(given.table.frame.filter(~blank)))
            schema, values = learn_schema(rest, settings, target.filter(~blank), classes)
            rows = rows[~blank]
        schema, values = in_content_order(schema, values)
        order = shuffled(row_keys(values), method.seed)
        keys = None
        if groups is not None:
            keys = keys_by_content(group_keys(groups)[rows], row_keys(values), method.seed)
            order = order[np.argsort(keys[order], kind="stable")]
            keys = keys[order]
        table = replace(schema.coded(np.ascontiguousarray(values).take(order, axis=0)), groups=keys)
        if target is None:
            table = with_single_records(table, schema.columns)
        knn = KnnModel.of(table, method, schema.target)
        return cls(schema, knn, rows[order], group)

    @property
    def table(self) -> EncodedTable:
        return self.knn.base.table

    @property
    def method(self) -> KnnSettings:
        return self.knn.base.method

    @property
    def variables(self) -> list[int]:
        """The columns other than the target and the group."""
        return [at for at in self.schema.shown if self.schema.columns[at].name != self.group]

    @cached_property
    def skips(self) -> list[SkipPattern]:
        return find_skips(self.table, self.schema.columns, self.variables)

    def tune(self, columns: list[int]) -> None:
        if self.table.groups is not None and not self.knn.one_column and self.knn.skipped is None:
            self.knn.skipped = skipped_cells(self.skips, self.table.values)
        for at in set(columns) - set(self.knn.rules) if self.method.k else ():
            donors = len(self.table.having(at)[: self.method.max_donors])
            if (self.method.k or 0) > donors:
                raise LectError(
                    f"k is {self.method.k:,}, but only {donors:,} of the rows can be donors for "
                    f"{quoted(self.schema.columns[at].name)}. Lower k."
                )
        self.knn.tune(columns)

    def points(self, at: int, estimates: Floats) -> Floats:
        """Estimates as they are given out: a filled cell is rounded, and a prediction is not."""
        filling = self.schema.target is None
        return self.schema.columns[at].plausible(estimates) if filling else estimates

    def interval(self, at: int, answers: KnnPredictions, level: float) -> tuple[Floats, Floats]:
        if not 0 < level < 1:
            raise LectError(f"An interval's level lies between 0 and 1, such as 0.9, not {level}.")
        check = self.knn.check([at])[at]
        low, high = self.schema.columns[at].bounds(*check.interval(answers, level))
        point = self.points(at, answers.values)
        return np.minimum(low, point), np.maximum(high, point)

    def scores(self, columns: list[int]) -> list[ColumnScores]:
        how = "cross-validated rows"
        if self.table.groups is not None and self.knn.one_column:
            how += ", with each group held out whole"
        elif self.knn.tuning_rows < len(self.table):
            how = "rows held out from tuning"
        checks = self.knn.check(columns).items()
        return [self._scored(at, self._with_copies(at, cells), how, True) for at, cells in checks]

    def _with_copies(self, at: int, cells: HeldOutCells) -> HeldOutCells:
        """A group's constant is filled without error where another of its rows has it.

        Nothing shows that of a single record, so its error is for the groups that lack it.
        """
        if self.knn.one_column or at not in self.table.constant_columns - self.table.recorded_once:
            return cells
        is_copied = uniforms(np.arange(len(cells.truth)), 1) >= self.knn.unseen_share(at)
        return replace(cells, predicted=np.where(is_copied, cells.truth, cells.predicted))

    def test(self, values: Floats, groups: Keys | None) -> list[ColumnScores]:
        """Each column's scores on the observed cells of another table."""
        self.tune(self.schema.shown)
        other, rows = replace(self.schema.coded(values), groups=groups), np.arange(len(values))
        found = self.knn.score(other, rows, self.schema.shown, False)
        return [
            self._scored(at, HeldOutCells.of(cells), "test rows") for at, cells in found.items()
        ]

    def _scored(
        self, at: int, cells: HeldOutCells, how: str, in_training: bool = False
    ) -> ColumnScores:
        cells = replace(cells, predicted=self.points(at, cells.predicted))
        return ColumnScores(self.schema.columns[at], cells, self.method.seed, how, in_training)

    def column_table(self) -> pl.DataFrame:
        """How each column was read."""
        rows: list[tuple[str, str, str, int | None]] = []
        target = () if self.schema.target is None else (self.schema.target,)
        for at in (*target, *self.schema.shown):
            column = self.schema.columns[at]
            values = " to ".join(map(format_cell, column.range or ()))
            if column.categorical:
                joint = " < " if column.kind == "ordered" else ", "
                more = len(column.categories) - 3
                values = joint.join(name[:20] for name in column.categories[:3])
                if more > 0:
                    values += f" and {more:,} more"
            missing = len(self.table) - len(self.table.having(at))
            rows.append((column.name, column.kind, values, missing))
        rows += [(name, f"left out: {why}", "", None) for name, why in self.schema.left_out.items()]
        types = {"column": str, "type": str, "values": str, "gaps": int}
        return pl.DataFrame(rows, types, orient="row")
