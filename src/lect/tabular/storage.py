"""A fitted table model as metadata and arrays, and back with every index checked."""

from dataclasses import asdict, astuple, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.io.storage.modelfile import ModelFile
from lect.tabular.fitted import FittedTable
from lect.tabular.knn.components import MOST_COMPONENTS, Components
from lect.tabular.knn.donors import ColumnModel
from lect.tabular.knn.model import HeldOutCells, KnnModel
from lect.tabular.knn.screening import Screening, Subtable
from lect.tabular.knn.settings import KnnSettings
from lect.tabular.knn.subtables import Subtables
from lect.tabular.knn.trend import Basis, Trend
from lect.tabular.schema.columns import KINDS, NATIVE, Column
from lect.tabular.schema.constants import with_single_records
from lect.tabular.schema.encoding import EncodedTable
from lect.tabular.schema.schema import MOST_COLUMNS, Schema


def pack(fitted: FittedTable) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    schema, knn, source_rows = fitted.schema, fitted.knn, fitted.source_rows
    base = knn.base
    metadata: dict[str, Any] = {
        "schema": asdict(schema),
        "method": asdict(base.method),
        "rules": {},
    }
    arrays: dict[str, NDArray[Any]] = {"values": base.table.values, "source_rows": source_rows}
    if base.table.groups is not None:
        metadata["group"] = fitted.group
        arrays["groups"] = base.table.groups
    for column, rule in knn.rules.items():
        fields = asdict(rule)
        arrays[f"emphasis.{column}"] = fields.pop("log_weights")
        metadata["rules"][str(column)] = fields
    for column, check in knn.checks.items():
        arrays[f"check.{column}"] = np.array([row for row in astuple(check) if row is not None])
    for number, trend in sorted(base.trends.items()):
        name = _trend_name(number)
        metadata[name] = {"rows": trend.rows}
        arrays |= {f"{name}.starts": trend.basis.starts, f"{name}.knots": trend.basis.knots}
        arrays |= {f"{name}.means": trend.means, f"{name}.covariance": trend.covariance}
        if trend.basis.stiffness is not None:
            arrays[f"{name}.stiffness"] = trend.basis.stiffness
    if (components := base.screening.components) is not None:
        members = [subtable.columns for subtable in base.screening.subtables]
        parts = {
            "homes": base.screening.homes,
            "columns": np.concatenate(members),
            "bounds": np.cumsum([0, *map(len, members)]),
            "starts": components.basis.starts,
            "knots": components.basis.knots,
            "effects": components.effects,
            "shares": components.shares,
        }
        if base.screening.offsets is not None:
            parts["offsets"] = base.screening.offsets
        arrays |= {f"screening.{name}": array for name, array in parts.items()}
    return metadata, arrays


def unpack(stored: ModelFile, supervised: bool) -> FittedTable:
    schema = _schema(stored)
    stored.require((schema.target is not None) == supervised, "its target is wrong")
    table = schema.coded(stored.array("values", np.float64, (None, len(schema.columns))))
    if "groups" in stored.arrays:
        table = replace(table, groups=stored.array("groups", np.uint64, (len(table),)))
    known = ~np.isnan(table.values)
    stored.require(known.any(axis=0).all() and not np.isinf(table.values).any(), "a column is bad")
    for column in np.flatnonzero(table.levels).tolist():
        valid = np.isin(table.seen(column), np.arange(table.levels[column])).all()
        stored.require(valid, "a category's code is out of range")
    if not supervised:
        table = with_single_records(table, schema.columns)
    screening = _screening(stored, table)
    base = Subtables(table, KnnSettings(**stored.metadata["method"]), screening, schema.target)
    for number, subtable in enumerate(screening.subtables):
        if (name := _trend_name(number)) in stored.metadata:
            base.trends[number] = _trend(stored, name, subtable.of(table.head(1)))
    knn = KnnModel(base, schema.target)
    for key, fields in stored.metadata["rules"].items():
        stored.require(int(key) in range(table.width), "a rule has no column")
        knn.rules[int(key)] = _rule(stored, key, fields, knn)
    for column in range(table.width):
        if f"check.{column}" in stored.arrays:
            knn.checks[column] = HeldOutCells(
                *stored.array(f"check.{column}", np.float64, (None, None))
            )
    group = stored.metadata.get("group")
    stored.require(isinstance(group, str | None), "its group's name is not text")
    return FittedTable(schema, knn, stored.array("source_rows", np.int64, (len(table),)), group)


def _tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}


def _schema(stored: ModelFile) -> Schema:
    fields = _tuples(stored.metadata["schema"])
    columns = tuple(Column(**_tuples(column)) for column in fields["columns"])
    schema = Schema(**{**fields, "columns": columns})
    for column in columns:
        texts = all(isinstance(text, str) for text in (column.name, *column.categories))
        figures = (column.low, column.high, column.cut, column.decimals, *column.steps)
        stored.require(
            texts
            and all(isinstance(figure, int | float | None) for figure in figures)
            and column.kind in KINDS
            and column.native in NATIVE
            and column.mark in (None, ".", ",")
            and column.decimals in (None, *range(16))
            and column.categorical == bool(column.categories),
            "a column's description is wrong",
        )
    targets = [] if schema.target is None else [schema.target]
    complete = sorted([*schema.shown, *targets]) == list(range(len(columns)))
    stored.require(complete and len(columns) <= MOST_COLUMNS + 1, "its columns don't add up")
    codes = [*schema.keep, *(code for codes in schema.missing.values() for code in codes)]
    stored.require(
        all(isinstance(code, str) for code in codes), "a missing value's code is not text"
    )
    return schema


def _trend_name(number: int) -> str:
    return f"trend.{number}" if number else "trend"


def _basis(stored: ModelFile, name: str, table: EncodedTable) -> Basis:
    knots = stored.array(f"{name}.knots", np.float64)
    starts = stored.offsets(f"{name}.starts", len(knots), table.width)
    sizes = np.diff(starts)
    fitting = sizes.min() > 0 and ((table.levels == 0) | (sizes <= table.levels)).all()
    stored.require(fitting and np.isfinite(knots).all(), f"its {name} doesn't fit its columns")
    stiffness = None
    if f"{name}.stiffness" in stored.arrays:
        stiffness = stored.array(f"{name}.stiffness", np.float64, (table.width,))
        stored.require((np.isfinite(stiffness) & (stiffness > 0)).all(), "a penalty is wrong")
    return Basis(starts, knots, table.nominal, stiffness)


def _trend(stored: ModelFile, name: str, table: EncodedTable) -> Trend:
    basis, rows = _basis(stored, name, table), stored.metadata[name]["rows"]
    means = stored.array(f"{name}.means", np.float64, basis.knots.shape)
    covariance = stored.array(f"{name}.covariance", np.float64, basis.knots.shape * 2)
    finite = np.isfinite(means).all() and np.isfinite(covariance).all()
    stored.require(finite and rows >= 1, "its trend doesn't fit its columns")
    return Trend(basis, means, covariance, rows)


def _screening(stored: ModelFile, table: EncodedTable) -> Screening:
    if "screening.homes" not in stored.arrays:
        return Screening.whole(table.width)
    basis = _basis(stored, "screening", table)
    effects = stored.array("screening.effects", np.float64, (len(basis.knots), None))
    shares = stored.array("screening.shares", np.float64, (table.width, effects.shape[1]))
    columns = stored.array("screening.columns", np.int64, below=table.width)
    members = np.split(columns, stored.offsets("screening.bounds", len(columns))[1:-1])
    homes = stored.array("screening.homes", np.int64, (table.width,), below=len(members))
    stored.require(
        effects.shape[1] <= MOST_COMPONENTS
        and np.isfinite(effects).all()
        and np.isfinite(shares).all()
        and all((np.diff(m) > 0).all() and {*(table.place or ())} <= {*m} for m in members),
        "its screening doesn't fit its columns",
    )
    offsets = None
    if "screening.offsets" in stored.arrays:
        offsets = stored.array("screening.offsets", np.float64, (None, None))
        fitting = len(offsets) <= len(table) and offsets.shape[1] <= effects.shape[1]
        stored.require(fitting and np.isfinite(offsets).all(), "its screening has wrong offsets")
    components = Components(basis, effects, shares)
    return Screening([Subtable(chosen, components) for chosen in members], homes, offsets)


def _rule(stored: ModelFile, key: str, fields: dict[str, Any], knn: KnnModel) -> ColumnModel:
    rule = ColumnModel(
        log_weights=stored.array(f"emphasis.{key}", np.float64, (None, None)), **_tuples(fields)
    )
    base, column = knn.base, int(key)
    subtable = base.subtable(column)
    # A place is three more features.
    shape = (1 + len(rule.cues), subtable.width - 1 + 3 * bool(base.table.place))
    has_trend = base.screening.homes[column] in base.trends
    stored.require(
        column in subtable.columns
        and has_trend == base.method.learns(len(base.table))
        and (rule.k is None or (type(rule.k) is int and rule.k >= 1))
        and all(type(at) is int and 0 <= at < subtable.width for at in rule.cues + rule.local)
        and (not rule.log_weights.size or rule.log_weights.shape == shape)
        and np.isfinite([*rule.blend, rule.error, *rule.log_weights.ravel()]).all()
        and len(rule.blend) == 3
        and (not any(rule.blend) or (has_trend and base.method.correct)),
        "a column's rule is wrong",
    )
    return rule
