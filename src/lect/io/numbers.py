"""Numbers as people type them: decimal commas, thousands marks, currency and percent signs."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.errors import LectError, quoted
from lect.io.cells import as_series, as_text, without_gaps


def _spelling(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"  # noqa: E501
    return rf"^[+-]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?$"


_SPELLINGS = {".": _spelling(".", ", '’"), ",": _spelling(",", ". '’")}


def _bare(text: pl.Series) -> pl.Series:
    plain = text.str.normalize("NFKC").str.replace_all("−", "-", literal=True)
    unsigned = plain.str.replace_all(r"\s*[\p{Sc}%]\s*", "").str.strip_chars()
    return unsigned.str.replace(r"^\(([\d.,]+)\)$", "-${1}")


def looks_numeric(series: pl.Series) -> pl.Series:
    """For each cell, whether it spells a number in some convention. Blanks give null."""
    bare = _bare(as_text(series))
    return bare.str.contains(_SPELLINGS["."]) | bare.str.contains(_SPELLINGS[","])


def decimal_mark(series: pl.Series, hint: str | None = None) -> str:
    """The decimal mark of a column without gap spellings.

    Where every cell fits both marks, `hint` decides. Without one, 1.234 is a decimal, and
    1,234 is ambiguous unless smaller whole numbers beside it show a thousands mark.
    """
    cells = as_text(series).drop_nulls().unique(maintain_order=True)
    bare = _bare(cells)
    point, comma = (bare.str.contains(_SPELLINGS[mark]) for mark in ".,")
    if not (point | comma).all():
        raise _not_a_number(series, cells.filter(~(point | comma))[0])
    if point.all() != comma.all():
        return "." if point.all() else ","
    if not point.all():
        raise LectError(
            f"Column {quoted(series.name)} mixes decimal commas ({quoted(cells.filter(~point)[0])})"
            f" and points ({quoted(cells.filter(~comma)[0])}). Use one of them throughout."
        )
    has_comma = bare.str.contains(",", literal=True)
    if hint is None and has_comma.all():
        raise LectError(
            f"In column {quoted(series.name)}, the comma in {quoted(cells[0])} could mark "
            "thousands or decimals. Save the column without thousands marks, with decimal points."
        )
    return hint or "."


def numbers(values: Any, hint: str | None = None) -> NDArray[np.float64]:
    """A column as floats, NaN for gaps. Any other cell is an error that names it.

    `hint` is the decimal mark that the rest of the file uses (`file_decimal_mark`).

    >>> numbers(["1.234,5", "12 %", "NA"]).tolist()
    [1234.5, 12.0, nan]
    """
    series = as_series(values)
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        parsed = series.cast(pl.Float64)
    else:
        series = without_gaps(as_text(series))
        parsed = series.cast(pl.Float64, strict=False)
        if hint == "," or parsed.null_count() > series.null_count():
            mark = decimal_mark(series, hint)
            digits = _bare(series).str.replace_all(rf"[^\d{mark}eE+-]", "")
            parsed = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if parsed.is_infinite().any():
        raise _not_a_number(series, as_text(series).filter(parsed.is_infinite())[0])
    return parsed.fill_null(np.nan).to_numpy(writable=True)


def file_decimal_mark(frame: pl.DataFrame, separator: str | None = None) -> str | None:
    """The decimal mark that a table's clear cells agree on, to settle the unclear ones."""
    head = frame.head(2000).select(pl.col(pl.String))
    cells = pl.concat(head.get_columns()).drop_nulls() if head.width else pl.Series(dtype=pl.String)
    bare = _bare(cells.filter(cells.str.len_bytes() < 40).unique())
    point, comma = (bare.str.contains(_SPELLINGS[mark]) for mark in ".,")
    points, commas = (point & ~comma).any(), (comma & ~point).any()
    if points != commas:
        return "." if points else ","
    return {",": ".", ";": ","}.get(separator or "") if not points else None


def _not_a_number(series: pl.Series, cell: str) -> LectError:
    row = int((as_text(series) == cell).arg_true()[0]) + 1
    return LectError(
        f"Column {quoted(series.name)} should hold numbers, but row {row:,} has {quoted(cell)}. "
        "Correct that cell or leave it blank."
    )
