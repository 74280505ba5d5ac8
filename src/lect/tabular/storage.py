"""A fitted table model as metadata and arrays, and back with every index checked."""

from dataclasses import asdict, astuple, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.io.storage.modelfile import ModelFile
from lect.tabular.fitted import FittedTable
from lect.tabular.knn.donors import ColumnModel
from lect.tabular.knn.model import HeldOutCells, KnnModel
from lect.tabular.knn.settings import KnnSettings
from lect.tabular.knn.trend import Basis, Trend
from lect.tabular.schema.columns import KINDS, NATIVE, Column
from lect.tabular.schema.constants import with_single_records
from lect.tabular.schema.encoding import EncodedTable
from lect.tabular.schema.schema import MOST_COLUMNS, Schema


def pack(fitted: FittedTable) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    schema, knn, source_rows = fitted.schema, fitted.knn, fitted.source_rows
    base, trend = knn.base, knn.base.trend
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
    if trend is not None:
        metadata["trend"] = {"rows": trend.rows}
        arrays |= {"trend.starts": trend.basis.starts, "trend.knots": trend.basis.knots}
        arrays |= {"trend.means": trend.means, "trend.covariance": trend.covariance}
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
    trend = _trend(stored, table) if "trend" in stored.metadata else None
    knn = KnnModel(table, KnnSettings(**stored.metadata["method"]), supervised, trend)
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


def _trend(stored: ModelFile, table: EncodedTable) -> Trend:
    knots = stored.array("trend.knots", np.float64)
    starts = stored.offsets("trend.starts", len(knots), table.width)
    means = stored.array("trend.means", np.float64, knots.shape)
    covariance = stored.array("trend.covariance", np.float64, knots.shape * 2)
    sizes, rows = np.diff(starts), stored.metadata["trend"]["rows"]
    fitting = sizes.min() > 0 and ((table.levels == 0) | (sizes <= table.levels)).all()
    finite = all(np.isfinite(array).all() for array in (knots, means, covariance))
    stored.require(fitting and finite and rows >= 1, "its trend doesn't fit its columns")
    return Trend(Basis(starts, knots, table.nominal), means, covariance, rows)


def _rule(stored: ModelFile, key: str, fields: dict[str, Any], knn: KnnModel) -> ColumnModel:
    rule = ColumnModel(
        log_weights=stored.array(f"emphasis.{key}", np.float64, (None, None)), **_tuples(fields)
    )
    base = knn.base
    shape = (1 + len(rule.cues), len(base.space.kinds) - 1)
    stored.require(
        (rule.k is None or (type(rule.k) is int and rule.k >= 1))
        and all(type(at) is int and 0 <= at < base.table.width for at in rule.cues + rule.local)
        and (not rule.log_weights.size or rule.log_weights.shape == shape)
        and np.isfinite([*rule.blend, rule.error, *rule.log_weights.ravel()]).all()
        and len(rule.blend) == 3
        and (not any(rule.blend) or (base.trend is not None and base.method.correct)),
        "a column's rule is wrong",
    )
    return rule
