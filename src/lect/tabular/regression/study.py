"""A table read for one formula: its variables as floats, its clusters and its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lect.core.arrays import Floats
from lect.core.errors import LectError, counted, listed, quoted
from lect.core.hashing import shuffled
from lect.core.messages import muted, note
from lect.io import Table, roles
from lect.io.columns.panels import PanelStructure, UnitColumns
from lect.stats.folds import group_keys
from lect.stats.regression.formula import Design, Formula
from lect.tabular.groups import chosen_columns, group_cells, keys_by_content
from lect.tabular.schema.columns import TRUTH, Column
from lect.tabular.schema.constants import describe_carried, with_single_records
from lect.tabular.schema.encoding import EncodedTable, row_keys
from lect.tabular.schema.inputs import InputTable
from lect.tabular.schema.schema import (
    Schema,
    as_list,
    find_column,
    in_content_order,
    learn_schema,
)
from lect.tabular.schema.skips import SkipPattern, describe_skips, find_skips, skipped_cells


@dataclass(frozen=True)
class RegressionProblem:
    formula: Formula
    columns: tuple[Column, ...]
    table: EncodedTable
    """In an order that follows from its content. A category's codes follow its terms' order."""
    skips: list[SkipPattern]
    group: str | None
    weight: str | None
    left_out: int
    """The rows to which the formula doesn't apply."""

    @classmethod
    def read(
        cls,
        given: InputTable,
        text: str,
        group: str | None,
        weight: str | None,
        settings: Mapping[str, Any],
    ) -> Self:
        table = given.table
        weight = None if weight is None else find_column(table, weight)
        ignored = [find_column(table, name) for name in as_list(settings["ignore"])]
        types = {find_column(table, n): kind for n, kind in (settings["types"] or {}).items()}
        clusters = _clusters(table, group, text, [weight, *ignored])
        group, unit = ",".join(clusters) or None, clusters[-1] if clusters else None
        formula = Formula.parse(text, table, [unit, weight, *ignored])
        needed = [*formula.outcome.columns.values(), *formula.predictors, *filter(None, [weight])]
        if both := [name for name in needed if name in ignored]:
            raise LectError(f"{listed(both)} is ignored, but also named for use. Choose one.")
        for factor in (formula.outcome, *formula.factors):
            if factor.as_category and factor.column is not None:
                types.setdefault(factor.column, "category")
        if weight is not None:
            types[weight] = "number"
        table = _with_ticks_as_answers(table, [name for name in needed if name not in types])
        schema, values = _read_columns(table, needed, types, settings)
        if np.isnan(values).any():
            others = [n for n in table.frame.columns if n not in (*needed, *ignored, unit)]
            schema, values = _with_auxiliaries(schema, values, table, others, types, settings)
        schema, values = in_content_order(schema, values)
        columns = tuple(
            _in_order(c, table, v) for c, v in zip(schema.columns, values.T, strict=True)
        )
        order, keys = shuffled(row_keys(values), settings["seed"]), None
        if group is not None:
            keys = group_keys(group_cells(table, clusters))
            if keys.all() and len(np.unique(keys)) < 2:
                raise LectError(f"All rows have one {quoted(group)}, so there are no clusters.")
            keys = keys_by_content(keys, row_keys(values), settings["seed"])
            order = order[np.argsort(keys[order], kind="stable")]
        if weight is not None:
            _check_weights(values[:, schema.position(weight)], weight)
        coded = replace(schema.coded(values), groups=keys).take(order)
        # An outcome is never carried to other rows, since that would invent its follow-up.
        outcomes = [schema.position(name) for name in formula.outcome.columns.values()]
        coded = with_single_records(coded, columns, outcomes)
        usable = [at for at, column in enumerate(columns) if column.name != unit]
        skips = [] if settings["fill_skipped"] else find_skips(coded, columns, usable)
        study = cls(formula, columns, coded, skips, group, weight, 0)
        return study._with_records_carried()._applicable(needed)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def data(self, values: Floats) -> dict[str, Floats]:
        return dict(zip(self.names, values.T, strict=False))

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        return {column.name: column.categories for column in self.columns if column.categorical}

    def design(self) -> Design:
        return self.formula.design(self.data(self.table.values), self.levels)

    def _with_records_carried(self) -> Self:
        once = self.table.recorded_once
        if used := [self.names[at] for at in once if self.names[at] in self.formula.predictors]:
            note(describe_carried(used))
        table = self.table.with_constants_copied(once)
        table.values[skipped_cells(self.skips, self.table.values)] = np.nan
        return replace(self, table=table)

    def _applicable(self, needed: list[str]) -> Self:
        """Without the rows that were never asked a variable, or that have no weight."""
        used = [self.names.index(name) for name in needed]
        skips = [skip for skip in self.skips if skip.column in used]
        skipped = skipped_cells(skips, self.table.values)
        for clause in describe_skips(skips, self.columns, skipped):
            note(
                f"{clause}. That is a skip pattern, so those rows are left out. To impute them, "
                "give <<fill_skipped=True>>."
            )
        kept = np.asarray(~skipped.any(axis=1))
        if self.weight is not None:
            has_weight = self.table.values[:, self.names.index(self.weight)] > 0
            if count := (kept & ~has_weight).sum():
                note(f"Left out {counted(count, 'row')} with a weight of 0.")
            kept &= has_weight
        if not kept.any():
            raise LectError(
                "No row was asked all of the formula's variables. Use fewer, or give "
                "<<fill_skipped=True>>."
            )
        if kept.all():
            return self
        table, columns, skips = self.table.take(kept), list(self.columns), self.skips
        for at in (at for at in used if columns[at].categorical):
            present = np.unique(table.seen(at))
            cells, names = table.values[:, at], columns[at].categories
            table.values[:, at] = np.where(np.isnan(cells), np.nan, np.searchsorted(present, cells))
            columns[at] = replace(columns[at], categories=tuple(names[int(c)] for c in present))
            skips = [
                replace(s, answers=tuple(np.flatnonzero(np.isin(present, s.answers)).tolist()))
                if s.gate == at
                else s
                for s in skips
            ]
        left_out = int((~kept).sum())
        return replace(self, columns=tuple(columns), table=table, skips=skips, left_out=left_out)


def _clusters(
    table: Table, group: str | None, text: str, unused: list[str | None]
) -> tuple[str, ...]:
    """The columns of clusters: as named, or else the likeliest units that suit the formula."""
    if group is not None:
        return () if roles.named_group(group) is None else chosen_columns(table, group)
    for units in PanelStructure(table).units():
        if _suits(units, Formula.parse(text, table, [units.columns[-1], *unused]), table):
            note(
                f"{units.evidence()}, so rows that share it are one cluster. If the rows are "
                "independent, give <<group=none>>."
            )
            return units.columns
    return ()


def _suits(units: UnitColumns, formula: Formula, table: Table) -> bool:
    name = units.columns[-1]
    if name in formula.outcome.columns.values():
        return False
    if name in formula.predictors and not units.is_named:
        # A panel's fixed effects are clustered. A dose, or the one factor under study, is not.
        is_factor = any(factor.as_category and factor.column == name for factor in formula.factors)
        is_factor |= table.column(name).drop_nulls().cast(float, strict=False).has_nulls()
        return is_factor and units.time is not None and len(formula.predictors) > 1
    # People who merely share a place are a cluster for what is the place's own (Moulton 1990).
    is_shared = bool({*units.constants} & {*formula.predictors})
    return not units.is_place or units.time is not None or is_shared


def _with_ticks_as_answers(table: Table, names: list[str]) -> Table:
    boxes = [n for n in names if roles.is_tick_box(table.column(n), table.variable(n))]
    if not boxes:
        return table
    note(f"Read {listed(boxes)} as ticked or not, for having one value and blanks.")
    return table.with_frame(table.frame.with_columns(table.column(n).is_not_null() for n in boxes))


def _learn(
    table: Table, names: list[str], types: Mapping[str, Any], settings: Mapping[str, Any]
) -> tuple[Schema, Floats]:
    ignore = [name for name in table.frame.columns if name not in names]
    chosen = {name: kind for name, kind in types.items() if name in names}
    # Coordinates are numbers like any other here.
    place = (roles.usual_column(table, role) for role in ("lat", "lon"))
    chosen |= {n: "number" for n in place if n in names and n not in chosen}
    whole = {**settings, "ignore": ignore, "types": chosen, "lat": None, "lon": None}
    return learn_schema(InputTable(table, True), whole, None, False)


def _read_columns(
    table: Table, needed: list[str], types: dict[str, Any], settings: Mapping[str, Any]
) -> tuple[Schema, Floats]:
    """The formula's own columns, none of which may be left out."""
    for name in needed:
        cells = table.column(name)
        if cells.null_count() == len(cells):
            raise LectError(f"{quoted(name)} has no values. Leave it out of the formula.")
        role = roles.column_role(cells, table.variable(name))
        if name not in types and role in (roles.WEIGHT, roles.PARADATA):
            is_number = cells.cast(float, strict=False).null_count() == cells.null_count()
            types[name] = "number" if is_number else "category"
    schema, values = _learn(table, needed, types, settings)
    for name in needed:
        if name in schema.left_out:
            raise LectError(
                f"{quoted(name)} looks like {schema.left_out[name]}. Leave it out of the formula, "
                f"or give its type, as in <<types={name}=category>>."
            )
    return schema, values


def _with_auxiliaries(
    schema: Schema,
    values: Floats,
    table: Table,
    others: list[str],
    types: Mapping[str, Any],
    settings: Mapping[str, Any],
) -> tuple[Schema, Floats]:
    """With the table's other columns, which may predict the missing values. One that can't be
    read without asking is left out, since the analysis doesn't need it."""
    columns, blocks, unread = list(schema.columns), [values], []
    pending = [others] if others else []
    while pending:
        names = pending.pop()
        try:
            with muted():
                found, cells = _learn(table, names, types, settings)
        except LectError as error:
            if len(names) > 1:
                pending += [names[: len(names) // 2], names[len(names) // 2 :]]
            elif "No column is left" not in error.args[0]:
                unread += names
        else:
            columns += found.columns
            blocks.append(cells)
    if unread:
        note(
            f"{listed(sorted(unread))} can't help to impute, for unclear cells such as a code for "
            "missing values. `lect table impute` names them."
        )
    return replace(schema, columns=tuple(columns)), np.hstack(blocks)


def _in_order(column: Column, table: Table, codes: Floats) -> Column:
    """A column with its reference category first. `codes` are changed to match."""
    if not column.categorical:
        return column
    declared = list(table.variable(column.name).categories)

    def rank(code: int) -> tuple[float, str]:
        name = column.categories[code]
        if column.kind == "ordered":
            return code, ""
        if name in declared:
            return declared.index(name), ""
        if column.kind == "boolean":
            return TRUTH[name.strip().casefold()], ""
        try:
            return float(name), ""
        except ValueError:
            return np.inf, name.casefold()

    is_seen = ~np.isnan(codes)
    order = sorted(np.unique(codes[is_seen]).astype(int).tolist(), key=rank)
    ranks = np.zeros(len(column.categories))
    ranks[order] = np.arange(len(order))
    codes[is_seen] = ranks[codes[is_seen].astype(int)]
    return replace(column, categories=tuple(column.categories[code] for code in order))


def _check_weights(weights: Floats, name: str) -> None:
    if len(bad := np.flatnonzero(~(weights >= 0))):
        raise LectError(
            f"{quoted(name)} is blank or negative in {counted(len(bad), 'row')}, first in row "
            f"{bad[0] + 1:,}. Give each row a survey weight, or 0 to leave it out."
        )
    if not weights.any():
        raise LectError(f"Every {quoted(name)} is 0. Name the column of survey weights.")
