"""Working out what each column holds, from its cells and its name."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lect.errors import LectError, check_choice, listed, quoted
from lect.io.cells import as_text, categories, codes_among, fold
from lect.io.dates import is_day_first, looks_like_dates
from lect.io.numbers import LIKELY_COMMA, decimal_mark, looks_numeric
from lect.messages import note
from lect.neighbors.votes import Floats
from lect.tabular.columns import TRUTH, Column

TYPES = ("number", "category", "boolean", "date", "date-dmy", "date-mdy")
MOST_CATEGORIES = 1000
_ID_NAME = re.compile(
    r"(^|[^a-z])(id|uid|uuid|seqn)$|^id[^a-z]|^(case|resp|respondent|response|row|record|user|hh|p)"
    r"[ _.]?(id|no|nr|num|number)$|^(unnamed: \d+|column_1|\.\.\.1|respondent|nr)$"
)
_CODE_NAME = re.compile(r"(^|[^a-z])(zip|zipcode|postcode|postal|fips|plz)([^a-z]|$)")
_MOST_DECIMALS, _MOST_STEPS, _SAMPLE = 6, 20, 64


def guess_type(cells: pl.Series) -> str:
    """One of `TYPES`, or else why the column is of no use: 'an id' or 'free text'."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cells.name).casefold()
    seen = cells.drop_nulls() if cells.has_nulls() else cells
    if seen.dtype == pl.Boolean:
        return "boolean"
    if seen.dtype.is_numeric() or not as_text(seen).cast(pl.Float64, strict=False).has_nulls():
        return _guess_for_digits(seen, name)
    counts = as_text(seen).alias("cell").value_counts().sort("cell")
    distinct, repeats = counts["cell"], counts["count"]
    if {TRUTH.get(word.strip().lower()) for word in distinct[:30]} == {True, False}:
        return "boolean"
    if not distinct.str.contains(r"\d").any():
        return _too_many(distinct, len(seen)) or "category"
    if looks_like_dates(distinct):
        return "date"
    numeric = looks_numeric(distinct)
    if numeric.all() and not _CODE_NAME.search(name):
        return "number"
    if _CODE_NAME.search(name) or _ID_NAME.search(name):
        return _too_many(distinct, len(seen)) or "category"
    word = distinct.filter(~numeric)[0]
    if 2 * repeats.filter(numeric).sum() >= len(seen):
        row, override = (as_text(cells) == word).arg_true()[0] + 1, f"{cells.name}=category"
        raise LectError(
            f"Column {quoted(cells.name)} holds numbers, but row {row:,} has {quoted(word)}. "
            "Correct that cell, name it as a gap with --missing, or give "
            f"--type {quoted(override)}."
        )
    if unusable := _too_many(distinct, len(seen)):
        return unusable
    if numeric.any():
        note(
            f"Column {quoted(cells.name)} has numbers, such as "
            f"{quoted(distinct.filter(numeric)[0])}, among words, such as {quoted(word)}. It is "
            "read as categories; if the words are gaps, name them with --missing."
        )
    return "category"


def _guess_for_digits(seen: pl.Series, name: str) -> str:
    """Numbers, unless the name or a leading zero shows that they are codes."""
    named_id, named_code = _ID_NAME.search(name), _CODE_NAME.search(name)
    if (named_id or named_code) and ((seen.cast(pl.Float64) % 1) == 0).all():
        if named_id and seen.n_unique() > max(2, len(seen) / 2):
            return "an id"
    elif seen.dtype != pl.String or not seen.str.contains(r"^(0[0-9]{3,}|[0-9]{17,})$").any():
        return "number"
    return _too_many(as_text(seen).unique(), len(seen)) or "category"


def _too_many(distinct: pl.Series, cells: int) -> str | None:
    unique = len(distinct) == cells >= 10 or len(distinct) > max(20, 0.6 * cells)
    if not unique and len(distinct) <= MOST_CATEGORIES:
        return None
    if 2 * distinct.str.strip_chars().str.contains(r"\s\S+\s").sum() > len(distinct):
        return "free text"
    return "an id" if unique else f"a column of {len(distinct):,} different labels"


def read_column(
    cells: pl.Series, kind: str | Sequence[str], mark: str | None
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
            example = quoted(f"{cells.name}=date-dmy")
            raise LectError(f"{error} Or give --type {example} (or date-mdy).") from error
        column = Column(cells.name, "date", day_first=day_first)
    else:
        if cells.dtype == pl.String and (mark not in (None, ".") or cells.str.contains(",").any()):
            mark = decimal_mark(cells, mark)
        elif mark == LIKELY_COMMA:
            mark = ","
        column = Column(cells.name, kind, mark=mark)
    values = column.encode(cells)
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
            "which its order lacks. Add it to the order, or name it as a gap with --missing."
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
    if kind != "number" or len(np.unique(seen[:_SAMPLE])) > _MOST_STEPS:
        return ()
    distinct = np.unique(seen)
    return tuple(distinct.tolist()) if len(distinct) <= min(_MOST_STEPS, len(seen) / 3) else ()


def _emptiest_meridian(longitudes: Floats) -> float:
    """The middle of the widest band with no places in it, west of them all if it can be."""
    around = np.unique(longitudes)
    widths = np.diff(around, prepend=around[-1] - 360)
    widest = int(widths.argmax())
    return float(around[widest] - widths[widest] / 2)
