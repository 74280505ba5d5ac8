"""A table that has been read for learning: its columns by name, over the learner's floats."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints, Keys
from lect.core.errors import LectError, quoted
from lect.core.hashing import distinct_keys, mix, shuffled
from lect.core.messages import note
from lect.core.results import format_cell
from lect.io.columns.cells import as_series, as_text
from lect.io.roles import repeating_id
from lect.stats.folds import group_keys, resampling_keys
from lect.tabular.evaluation import ColumnScores
from lect.tabular.knn.model import HeldOutCells, KnnModel
from lect.tabular.knn.predictions import KnnPredictions
from lect.tabular.knn.settings import KnnSettings
from lect.tabular.schema.encoding import EncodedTable, row_keys
from lect.tabular.schema.inputs import InputTable
from lect.tabular.schema.schema import (
    THE_GROUP,
    Schema,
    find_column,
    in_content_order,
    learn_schema,
)


@dataclass(frozen=True, eq=False)
class FittedTable:
    schema: Schema
    knn: KnnModel
    source_rows: Ints
    """Where each row of the learner's table stood in the training table."""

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
        method, rows = KnnSettings.of(settings), np.arange(len(given.table))
        taken = [find_column(given.table, name) for name in settings["types"] or ()]
        taken += [] if target is None else [target.name]
        if groups is None and (groups := repeating_id(given.table, taken)) is not None:
            note(
                f"{quoted(groups)} repeats, so rows that share it are scored as one group. To "
                f"treat it as any other column, give <<types={groups}=category>>."
            )
        named = _group_column(given, groups)
        groups = groups if named is None else named
        if named is not None and target is not None and named.name == target.name:
            raise LectError("The target can't also be the group. Name another column.")
        # An imputer fills its own groups' rows, so it may use the column. It never fills that.
        if named is not None and (target is not None or as_text(named).has_nulls()):
            settings = {**settings, "group": named.name}
        if groups is not None and len(groups) != len(rows):
            raise LectError(f"There are {len(rows):,} rows but {len(groups):,} groups.")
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
            keys = _whole_groups(group_keys(groups)[rows], row_keys(values), method.seed)
            order = order[np.argsort(keys[order], kind="stable")]
            keys = keys[order]
        table = replace(schema.coded(np.ascontiguousarray(values).take(order, axis=0)), groups=keys)
        return cls(schema, KnnModel(table, method, one_column=target is not None), rows[order])

    @property
    def table(self) -> EncodedTable:
        return self.knn.base.table

    @property
    def method(self) -> KnnSettings:
        return self.knn.base.method

    def tune(self, columns: list[int]) -> None:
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
        return [
            ColumnScores(
                self.schema.columns[at],
                replace(check, predicted=self.points(at, check.predicted)),
                self.method.seed,
                how,
            )
            for at, check in self.knn.check(columns).items()
        ]

    def test_groups(self, given: InputTable, groups: Any) -> Keys | None:
        """The groups of another table: as given, or by the column that training was given."""
        if groups is None:
            names = (name for name, why in self.schema.left_out.items() if why == THE_GROUP)
            groups = given.table.match_first(names)
        if isinstance(groups, str | int):
            groups = given.table.column(str(groups))
        if groups is not None and len(groups) != len(given.table):
            raise LectError(f"There are {len(given.table):,} rows but {len(groups):,} groups.")
        return None if groups is None else resampling_keys(groups)

    def test(self, values: Floats, groups: Keys | None) -> list[ColumnScores]:
        """Each column's scores on the observed cells of another table."""
        self.tune(self.schema.shown)
        other, rows = replace(self.schema.coded(values), groups=groups), np.arange(len(values))
        scored = []
        for at, found in self.knn.score(other, rows, self.schema.shown, False).items():
            cells = HeldOutCells(*found[:, ~np.isnan(found[1])])
            cells = replace(cells, predicted=self.points(at, cells.predicted))
            scored.append(
                ColumnScores(self.schema.columns[at], cells, self.method.seed, "test rows")
            )
        return scored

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


def _group_column(given: InputTable, groups: Any) -> pl.Series | None:
    """The table's column that `groups` names, or is."""
    if isinstance(groups, str | int):
        return given.table.column(str(groups))
    if (name := getattr(groups, "name", None)) is not None and str(name) in given.table.frame:
        column = given.table.column(str(name))
        return column if as_text(column).equals(as_text(as_series(groups))) else None
    return None


def _whole_groups(groups: Keys, rows: Keys, seed: int) -> Keys:
    """A key for each row's group, from its rows' content and not its name. A blank is its own."""
    group = np.unique(np.where(groups, groups, distinct_keys(rows)), return_inverse=True)[1]
    if not group.any():
        raise LectError("All rows are in one group, so none can be held out. Train without groups.")
    content = np.zeros(group.max() + 1, np.uint64)
    np.add.at(content, group, mix(rows))
    return mix(distinct_keys(content), seed)[group]
