"""A table's columns as a model knows them, and reading any table by them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, check_choice, counted, listed, quoted
from lect.core.messages import muted, note, progress
from lect.io.columns.cells import as_text
from lect.io.columns.dates import looks_like_dates
from lect.io.columns.missing import MISSING_SPELLINGS, check_missing_codes, real_values, with_nulls
from lect.io.columns.numbers import looks_numeric
from lect.io.roles import is_tick_box, usual_column
from lect.io.table import Table, Variable
from lect.tabular.schema.columns import Column, plain_numbers
from lect.tabular.schema.encoding import EncodedTable, content_order
from lect.tabular.schema.inputs import InputTable
from lect.tabular.schema.type_inference import TYPES, guess_type, read_column

MOST_COLUMNS = 2000
THE_GROUP = "the group"


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    """In the coded table's order."""
    inputs: tuple[str, ...]
    """Every column that training was given, in its order, but for the target."""
    left_out: dict[str, str]
    """Why each unused one is."""
    missing: dict[str, list[str]]
    """By column, the codes that mean missing."""
    keep: tuple[str, ...]
    named: bool
    target: int | None

    def position(self, name: str) -> int:
        return [column.name for column in self.columns].index(name)

    @property
    def shown(self) -> list[int]:
        """The positions of the columns other than the target, in the order they were given."""
        positions = {column.name: position for position, column in enumerate(self.columns)}
        return [positions[name] for name in self.inputs if name not in self.left_out]

    def coded(self, values: Floats) -> EncodedTable:
        kinds = [column.kind for column in self.columns]
        placed = "latitude" in kinds and "longitude" in kinds
        return EncodedTable(
            values,
            np.array([len(column.categories) for column in self.columns], np.int64),
            np.array([kind == "ordered" for kind in kinds], bool),
            (kinds.index("latitude"), kinds.index("longitude")) if placed else None,
        )

    def cells(self, at: int, series: pl.Series) -> pl.Series:
        """A column of another table, with null for its missing values."""
        column = self.columns[at]
        return cells_with_nulls(
            series, self.missing.get(column.name, []), self.keep, column.categories
        )

    def match(self, given: InputTable, owner: str) -> dict[int, str]:
        """By position, each column's name in another table."""
        table = given.table
        if not (given.named and self.named):
            if table.frame.width != len(self.inputs):
                raise LectError(
                    f"X has {table.frame.width} features, but {owner} is expecting "
                    f"{len(self.inputs)} features as input. Pass the columns that it was fitted on."
                )
            theirs = dict(zip(self.inputs, table.frame.columns, strict=True))
            return {at: theirs[self.columns[at].name] for at in self.shown}
        return {at: table.find(self.columns[at].name) for at in self.shown}

    def encode(self, table: Table, names: Mapping[int, str], rows_before: int = 0) -> Floats:
        """Another table's values. The target, and any column not in `names`, is all missing values.

        For a part of a file, `rows_before` lets an error give the file's row.
        """
        values, conventions = np.full((len(self.columns), len(table)), np.nan), table.conventions
        for at, name in names.items():
            column, series = self.columns[at], table.column(name)
            is_coded = column.name in self.missing
            found = None if is_coded else column.as_they_stand(series, conventions)
            if found is None:
                cells = self.cells(at, series)
                try:
                    found = column.encode(cells, conventions)
                except LectError:
                    if rows_before:
                        column.encode(pl.concat([cells.clear(rows_before), cells]), conventions)
                    raise
            if column.kind == "number" and self.named:
                keep = (*self.keep, *conventions.keep)
                check_missing_codes(found, name, keep, usual=column.observed)
            values[at] = found
        return np.ascontiguousarray(values.T)


def kept_values(table: Table, settings: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*map(str, as_list(settings.get("keep"))), *table.conventions.keep)))


def training_cells(
    table: Table, name: str, keep: tuple[str, ...], missing: list[str], kind: Any
) -> pl.Series:
    """A column with null for its missing values. An NA that may be a category is an error."""
    series = table.column(name)
    if table.variable(name).literal and series.dtype == pl.String:
        return cells_with_nulls(series, missing, keep, MISSING_SPELLINGS)
    if not isinstance(kind, str | None):
        return cells_with_nulls(series, missing, keep, list(map(str, kind)))
    is_word = kind in (None, "category") and plain_numbers(series) is None
    return cells_with_nulls(
        series, missing, keep, real_values(series, [*missing, *keep]) if is_word else ()
    )


def cells_with_nulls(
    series: pl.Series, missing: list[str], keep: tuple[str, ...], categories: Collection[str] = ()
) -> pl.Series:
    """Null for every missing value. A numeric code matches in any spelling: -99.00, -99,0."""
    if series.dtype in (pl.Time, pl.Duration):
        series = series.cast(pl.Duration("us")).dt.total_microseconds() / 1e6
    elif not (
        series.dtype.is_numeric() or series.dtype in (pl.Date, pl.Datetime, pl.Boolean, pl.Null)
    ):
        series = as_text(series)
    if not missing and (series.dtype != pl.String or plain_numbers(series) is not None):
        return series
    if keep and series.dtype == pl.String:
        with muted():
            rest = with_nulls(series, missing).drop_nulls()
        if len(rest) and (looks_numeric(rest).all() or looks_like_dates(rest)):
            keep = ()  # NA can be a country, but not an age
    series = with_nulls(series, missing, (*keep, *categories))
    if not missing:
        return series
    codes = pl.Series(missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    if len(codes) and series.dtype == pl.String:
        plain = series.str.strip_chars().str.replace(r",(0{1,2}|0{4,})$", "")
        coded = plain.cast(pl.Float64, strict=False).is_in(codes.to_list())
        series = series.set(coded.fill_null(False), None)
    return series


def check_width(table: Table) -> None:
    if table.frame.width > MOST_COLUMNS:
        raise LectError(f"A table can have at most {MOST_COLUMNS:,} columns. Keep fewer.")


@progress("Reading the columns")
def learn_schema(
    given: InputTable, settings: Mapping[str, Any], target: pl.Series | None, classes: bool
) -> tuple[Schema, Floats]:
    """The columns of a training table, and its values.

    `target` is one of its columns or stands beside them. `classes` says whether it holds
    categories or numbers.
    """
    table = given.table
    check_width(table)
    inputs = tuple(name for name in table.frame.columns if target is None or name != target.name)
    if target is not None:
        beside = table.frame if target.name in table.frame.columns else table.frame.hstack([target])
        table = table.with_frame(beside)
    types: dict[str, Any] = {
        find_column(table, name): kind for name, kind in (settings["types"] or {}).items()
    }
    for given_type in filter(np.isscalar, types.values()):
        check_choice("type", given_type, TYPES)
    left_out = {find_column(table, name): "ignored" for name in as_list(settings["ignore"])}
    if "group" in settings:
        left_out[settings["group"]] = THE_GROUP
    missing = missing_codes(table, settings["missing"])
    keep = kept_values(table, settings)
    conventions = replace(table.conventions, keep=keep)
    cells = {
        name: training_cells(table, name, keep, missing.get(name, []), types.get(name))
        for name in table.frame.columns
        if name not in left_out
    }
    if target is not None and target.name in left_out:
        raise LectError(f"The target {quoted(target.name)} can't be ignored. Keep it.")
    types |= _place(table, cells, settings, types)
    if unused := [name for name in types if name in left_out]:
        raise LectError(
            f"{listed(unused)} is ignored, but also named for use. Leave out one of the two."
        )
    read, doubts = [], []
    for name, series in cells.items():
        is_target = target is not None and name == target.name
        if series.null_count() == len(series):
            if is_target:
                raise LectError(f"The target {quoted(name)} has no values. Choose another.")
            left_out[name] = "empty"
            note(f"Column {quoted(name)} has no values, so it stays blank and is not used.")
            continue
        if is_target:
            types[name] = _target_type(series, types.get(name), table.variable(name), classes)
        elif name not in types and given.named and is_tick_box(series, table.variable(name)):
            types[name] = "a tick box, whose blanks are answers"
        elif name not in types:
            types[name] = guess_type(series, table.variable(name), conventions)
        if isinstance(types[name], str) and types[name] not in (*TYPES, "latitude", "longitude"):
            left_out[name] = types[name]
            continue
        read.append(read_column(series, types[name], conventions))
        # A bare matrix has been prepared by a program, which marks its missing values as NaN.
        if types[name] == "number" and given.named and series.dtype == table.frame[name].dtype:
            try:
                check_missing_codes(read[-1][1], name, keep, prefix=f"{name}=")
            except LectError as error:
                doubts.append(error.args[0])
    if doubts:
        others = f" {counted(len(doubts) - 3, 'more column has', 'more columns have')} such codes."
        remedy = (
            " A code without its column's name holds for all columns." if len(doubts) > 1 else ""
        )
        raise LectError(" ".join(doubts[:3]) + others * (len(doubts) > 3) + remedy)
    for reason in dict.fromkeys(
        why for why in left_out.values() if why not in ("empty", "ignored", THE_GROUP)
    ):
        names = listed([name for name, why in left_out.items() if why == reason])
        note(f"Left out {names} as {reason}. To use a column, give its <<types>>.")
    if len(read) <= (target is not None):
        raise LectError(
            "No column is left to compare rows by. Add some"
            + (f", or give one of {listed(left_out)} values or a <<types>>." if left_out else ".")
        )
    columns = tuple(column for column, _ in read)
    schema = Schema(columns, inputs, left_out, missing, keep, given.named, None)
    if target is not None:
        schema = replace(schema, target=schema.position(target.name))
    return schema, np.array([values for _, values in read]).T


def in_content_order(schema: Schema, values: Floats) -> tuple[Schema, Floats]:
    order, category_orders = content_order(schema.coded(values))
    columns, ordered = [], np.empty(values.shape[::-1])
    for at, old in enumerate(order):
        column, cells = schema.columns[old], values[:, old]
        if column.categorical:
            ranks = np.append(np.argsort(category_orders[old]), np.nan)
            cells = ranks[np.nan_to_num(cells, nan=-1).astype(np.int64)]
            names = tuple(column.categories[code] for code in category_orders[old])
            column = replace(column, categories=names)
        columns.append(column)
        ordered[at] = cells
    target = None if schema.target is None else order.tolist().index(schema.target)
    return replace(schema, columns=tuple(columns), target=target), ordered.T


def _target_type(cells: pl.Series, given: Any, declared: Variable, classes: bool) -> Any:
    if given is None and declared.level == "ordinal" and declared.categories:
        given = list(declared.categories)
    if classes:
        return given if given == "boolean" or not isinstance(given, str | None) else "category"
    if isinstance(given, str) and given not in ("category", "boolean"):
        return given
    return "date" if looks_like_dates(cells) else "number"


def as_list(value: Any) -> list[Any]:
    return [] if value is None else [value] if np.isscalar(value) else list(value)


def find_column(table: Table, name: Any) -> str:
    """A column by its name or, in Python, its position."""
    if isinstance(name, int) and not table.match(str(name)) and 0 <= name < table.frame.width:
        return table.frame.columns[name]
    return table.find(str(name))


def missing_codes(table: Table, missing: Any) -> dict[str, list[str]]:
    """From codes for every column, or a mapping by column in which None stands for all."""
    codes: dict[str, list[str]] = {}
    for name, listing in missing.items() if isinstance(missing, Mapping) else [(None, missing)]:
        for column in table.frame.columns if name is None else [find_column(table, name)]:
            codes[column] = [*codes.get(column, []), *map(str, as_list(listing))]
    return {column: found for column, found in codes.items() if found}


def _place(
    table: Table,
    cells: Mapping[str, pl.Series],
    settings: Mapping[str, Any],
    types: Mapping[str, Any],
) -> dict[str, str]:
    """The types of the latitude and longitude: as named, or else the columns called so."""
    lat, lon = settings["lat"], settings["lon"]
    if (lat is None) != (lon is None) or (lat is not None and lat == lon):
        raise LectError("A place needs two columns. Give both <<lat>> and <<lon>>, or neither.")
    if lat is not None:
        return {find_column(table, lat): "latitude", find_column(table, lon): "longitude"}
    usual = {
        usual_column(table, "lat") or "": "latitude",
        usual_column(table, "lon") or "": "longitude",
    }
    found = {name: kind for name, kind in usual.items() if name in cells and name not in types}
    if len(found) < 2:
        return {}
    note(
        f"Took {' and '.join(map(quoted, found))} as a place. <<types=COLUMN=number>> undoes that."
    )
    return found
