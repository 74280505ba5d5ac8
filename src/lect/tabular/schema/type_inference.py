"""Working out what each column holds, from its cells and its name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, check_choice, listed, quoted
from lect.core.messages import note
from lect.io import roles
from lect.io.columns.cells import as_text, categories, codes_among, fold
from lect.io.columns.dates import is_day_first
from lect.io.columns.numbers import decimal_mark, holds_codes, looks_numeric, may_group_by_points
from lect.io.options import Conventions
from lect.io.table import Variable
from lect.tabular.schema.columns import TRUTH, Column, plain_numbers

TYPES = ("number", "category", "boolean", "date", "date-dmy", "date-mdy")
MOST_CATEGORIES = 1000
_UNUSED = {
    roles.ID: "an id",
    roles.TEXT: "free text",
    roles.REMARKS: "remarks",
    roles.PARADATA: "the platform's own data",
    roles.WEIGHT: "a weight",
    roles.UNCALCULATED: "formulas that were never calculated",
}
_MOST_DECIMALS, _SAMPLE = 6, 64
_FEW_STEPS, _MOST_STEPS, _MOST_NOMINAL_CODES = 20, 200, 30


def guess_type(cells: pl.Series, declared: Variable, conventions: Conventions) -> Any:
    """One of `TYPES`, the categories in their order, or else why the column is of no use."""
    seen = cells.drop_nulls() if cells.has_nulls() else cells
    if declared.role in _UNUSED:
        return _UNUSED[declared.role]
    if declared.level == "ordinal" and declared.categories:
        return list(declared.categories)
    if declared.categories:
        return "category"
    # SPSS calls a new variable nominal until told otherwise, be it an age.
    if declared.level == "nominal" and (declared.literal or seen.n_unique() <= _MOST_NOMINAL_CODES):
        return "category"
    if seen.dtype == pl.Boolean:
        return "boolean"
    role = roles.column_role(cells, declared)
    if role in _UNUSED or role == roles.DATE:
        return _UNUSED.get(role, "date")
    if role != roles.CODE and plain_numbers(seen) is not None:
        return "number"
    if seen.dtype.is_float() and role is None:  # with an infinite cell, which is refused later
        return "number"
    counts = as_text(seen).alias("cell").value_counts().sort("cell")
    distinct, repeats = counts["cell"], counts["count"]
    if {TRUTH.get(word.strip().lower()) for word in distinct[:30]} == {True, False}:
        return "boolean"
    if role == roles.CODE or not distinct.str.contains(r"\d").any():
        return _too_many(distinct, len(seen)) or "category"
    if holds_codes(seen, conventions):
        return "category"
    numeric = looks_numeric(distinct)
    if numeric.all():
        return "number"
    if roles.named_role(cells.name) == roles.ID:
        return _too_many(distinct, len(seen)) or "category"
    word = distinct.filter(~numeric)[0]
    if 2 * repeats.filter(numeric).sum() >= len(seen):
        row, override = (as_text(cells) == word).arg_true()[0] + 1, f"{cells.name}=category"
        raise LectError(
            f"Column {quoted(cells.name)} holds numbers, but row {row:,} has {quoted(word)}. "
            "Correct that cell, name it as missing with <<missing>>, or give "
            f"<<types={override}>>."
        )
    if unusable := _too_many(distinct, len(seen)):
        return unusable
    if numeric.any():
        note(
            f"Column {quoted(cells.name)} has numbers, such as "
            f"{quoted(distinct.filter(numeric)[0])}, among words, such as {quoted(word)}. It is "
            "read as categories; if the words are missing, name them with <<missing>>."
        )
    return "category"


def _too_many(distinct: pl.Series, cells: int) -> str | None:
    if len(distinct) <= min(MOST_CATEGORIES, max(20, 0.6 * cells)):
        return None
    return (
        _UNUSED[roles.TEXT]
        if roles.is_prose(distinct)
        else f"a column of {len(distinct):,} different labels"
    )


def read_column(
    cells: pl.Series, kind: str | Sequence[str], conventions: Conventions
) -> tuple[Column, Floats]:
    """Describe and encode a column with at least one value. A list is its categories' order."""
    if isinstance(kind, str) and kind == "category":
        coded = categories(cells, f"category of {quoted(cells.name)}")
        column = Column(cells.name, kind, tuple(coded.names), native=_native(cells))
        return column, np.where(coded.codes < 0, np.nan, coded.codes)
    if not isinstance(kind, str) or kind == "boolean":
        column = _boolean(cells) if isinstance(kind, str) else _ordered(cells, kind)
        return column, column.encode(cells)
    if kind.startswith("date"):
        check_choice("type", kind, TYPES)
        try:
            day_first = is_day_first(cells, {"date-dmy": True, "date-mdy": False}.get(kind))
        except LectError as error:
            if "day-first or" not in str(error):
                raise
            example = f"{cells.name}=date-dmy"
            raise LectError(
                f"{error.args[0]} Or give <<types={example}>> (or date-mdy)."
            ) from error
        column = Column(cells.name, "date", day_first=day_first)
    else:
        is_plain = plain_numbers(cells) is not None and not may_group_by_points(cells, conventions)
        has_marks = cells.dtype == pl.String and not is_plain and cells.str.contains("[.,]").any()
        column = Column(
            cells.name, kind, mark=decimal_mark(cells, conventions) if has_marks else None
        )
    values = column.encode(cells, conventions)
    seen = values[~np.isnan(values)] if cells.has_nulls() else values
    column = replace(column, low=float(seen.min()), high=float(seen.max()))
    if kind == "longitude":
        column = replace(column, cut=_emptiest_meridian(seen))
        values = column.unwrapped(values)
    decimals = _decimals(seen)
    if column.kind == "date":
        decimals = 0 if decimals == 0 else None
    return replace(column, decimals=decimals, steps=_steps(seen, kind)), values


def _native(cells: pl.Series) -> str:
    if cells.dtype == pl.Boolean:
        return "bool"
    return "int" if cells.dtype.is_integer() else "float" if cells.dtype.is_float() else "text"


def _ordered(cells: pl.Series, names: Sequence[str]) -> Column:
    order = [str(name).removesuffix(".0") for name in names]
    if fold(pl.Series(order, dtype=pl.String)).n_unique() < len(order):
        raise LectError(f"The order of {quoted(cells.name)} names a category twice. Name it once.")
    if (unknown := codes_among(cells, order) == -2).any():
        raise LectError(
            f"Column {quoted(cells.name)} has {listed(sorted(set(cells.filter(unknown))))}, "
            "which its order lacks. Add it to the order, or name it as missing with <<missing>>."
        )
    return Column(cells.name, "ordered", tuple(order), native=_native(cells))


def _boolean(cells: pl.Series) -> Column:
    coded, commonest = categories(cells, f"answer in {quoted(cells.name)}"), {}
    keys = fold(pl.Series(coded.names))
    for code in np.argsort(coded.counts, kind="stable").tolist():
        if keys[code] not in TRUTH:
            raise LectError(
                f"Column {quoted(cells.name)} should hold yes or no, but has "
                f"{quoted(coded.names[code])}. Correct that cell, or make the column a category."
            )
        commonest[TRUTH[keys[code]]] = coded.names[code]
    return Column(cells.name, "boolean", tuple(commonest.values()), native=_native(cells))


def _decimals(seen: Floats) -> int | None:
    def fits(values: Floats, decimals: int) -> bool:
        return bool((np.round(values, decimals) == values).all())

    options = range(_MOST_DECIMALS + 1)
    return next((d for d in options if fits(seen[:_SAMPLE], d) and fits(seen, d)), None)


def _steps(seen: Floats, kind: str) -> tuple[float, ...]:
    """The values of a column that repeats a few, as codes and ratings do."""
    if kind != "number" or len(np.unique(seen[: 4 * _MOST_STEPS])) > _MOST_STEPS:
        return ()
    distinct = np.unique(seen)
    most = max(min(_FEW_STEPS, len(seen) / 3), min(_MOST_STEPS, len(seen) / 5))
    return tuple(distinct.tolist()) if len(distinct) <= most else ()


def _emptiest_meridian(longitudes: Floats) -> float:
    """The middle of the widest band with no places in it, west of them all if it can be."""
    around = np.unique(longitudes)
    widths = np.diff(around, prepend=around[-1] - 360)
    widest = int(widths.argmax())
    return float(around[widest] - widths[widest] / 2)
