"""Numbers as people type them: decimal commas, thousands marks, currency and percent signs."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.errors import LectError, quoted
from lect.io.cells import as_series, as_text, without_gaps
from lect.messages import muted, note

LIKELY_COMMA = ";"
"""The hint of a semicolon file in which no cell shows the decimal mark."""
_UNIT = r"(?:[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_FOREIGN_DIGITS = {chr(zero + n): str(n) for zero in (0x660, 0x6F0, 0x966) for n in range(10)}
_LOOKALIKES = {**_FOREIGN_DIGITS, "−": "-", "–": "-", "’": "'"}


def _spelling(decimal: str, thousands: str) -> str:
    # Groups of three, or India's lakhs and crores.
    grouped = "|".join(
        rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+|[1-9]\d?(?:[{mark}]\d\d)+[{mark}]\d{{3}}"
        for mark in thousands
    )
    number = rf"^[+-]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?$"
    return number.replace(r"\d", "[0-9]")


_SPELLINGS = {".": _spelling(".", ", '"), ",": _spelling(",", ". '")}


def _bare(text: pl.Series) -> pl.Series:
    """Cells without their unit, and with a plain sign and digits."""
    # NFKC would turn 5² into 52.
    plain = text.str.replace_all(r"\p{No}", "?").str.normalize("NFKC")
    plain = plain.str.replace_many(_LOOKALIKES).str.strip_chars()
    plain = plain.str.replace(rf"^([+(-]?) *{_UNIT} *", "${1}")
    plain = plain.str.replace(rf" *{_UNIT}(\)?)$", "${1}")
    return plain.str.replace(r"^\(([0-9.,' ]+)\)$|^([0-9][0-9.,' ]*[.,][0-9]+)-$", "-${1}${2}")


def looks_numeric(series: pl.Series) -> pl.Series:
    """For each cell, whether it spells a number in some convention. Blanks give null."""
    bare = _bare(as_text(series))
    return bare.str.contains(_SPELLINGS["."]) | bare.str.contains(_SPELLINGS[","])


def decimal_mark(series: pl.Series, hint: str | None = None) -> str:
    """The decimal mark of a column without gap spellings.

    Where every cell fits both marks, `hint` decides. Without one, 1.234 is a decimal, and
    1,234 is ambiguous unless smaller whole numbers beside it show a thousands mark. Such
    neighbours also cast doubt on a hint of commas.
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
    if hint is None and len(cells) and has_comma.all():
        raise LectError(
            f"In column {quoted(series.name)}, the comma in {quoted(cells[0])} could mark "
            "thousands or decimals. Save the column without thousands marks, with decimal points."
        )
    if hint not in (",", LIKELY_COMMA):
        return "."
    if has_comma.any() and (whole := bare.str.contains(r"^[+-]?[0-9]+$")).any():
        place, cell = f"In column {quoted(series.name)}", bare.filter(has_comma)[0]
        if hint == LIKELY_COMMA:
            raise LectError(
                f"{place}, the comma in {quoted(cell)} could mark thousands or decimals, beside "
                f"{quoted(bare.filter(whole)[0])}. Remove the thousands marks, or write "
                f"{quoted(cell + '0')} to show a decimal."
            )
        note(f"{place}, {quoted(cell)} is read with a decimal comma, as other numbers have one.")
    return ","


def numbers(values: Any, hint: str | None = None) -> NDArray[np.float64]:
    """A column as floats, NaN for gaps. Any other cell is an error that names it.

    `hint` is the decimal mark that the rest of the file uses (`file_decimal_mark`).

    >>> numbers(["1.234,5", "12 %", "NA"]).tolist()
    [1234.5, 12.0, nan]
    """
    series = values if isinstance(values, pl.Series) else as_series(values)
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        parsed = series if series.dtype == pl.Float64 else series.cast(pl.Float64)
    else:
        series = without_gaps(as_text(series))
        parsed = series.cast(pl.Float64, strict=False)
        unread = parsed.null_count() > series.null_count() or parsed.is_nan().any()
        if unread or hint in (",", LIKELY_COMMA):
            mark = decimal_mark(series, hint)
            digits = _bare(series).str.replace_all(rf"[^0-9{mark}eE+-]", "")
            parsed = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            _check_units(series, parsed)
    floats = parsed.to_numpy(writable=True)
    if (infinite := np.isinf(floats)).any():
        raise _not_a_number(series, as_text(series).filter(infinite)[0])
    return floats


def _check_units(cells: pl.Series, parsed: pl.Series) -> None:
    """Refuse $5 beside €5, and 12% beside 0.12: a sign is dropped only if it says nothing."""
    signs = cells.str.normalize("NFKC").str.extract(r"([\p{Sc}%])")
    clashing = cells.filter(signs.is_first_distinct() & signs.is_not_null()).to_list()
    unsigned = signs.is_null() & (parsed != 0).fill_null(False)
    if (signs == "%").any() and unsigned.any() and (parsed.filter(unsigned).abs() < 1).all():
        clashing.append(cells.filter(unsigned)[0])
    if len(clashing) > 1:
        raise LectError(
            f"Column {quoted(cells.name)} mixes units: {quoted(clashing[0])} and "
            f"{quoted(clashing[1])}. Convert it to one unit."
        )


def file_decimal_mark(frame: pl.DataFrame, separator: str | None = None) -> str | None:
    """The decimal mark that a table's clear cells agree on, to settle the unclear ones."""
    usual = {",": ".", ";": LIKELY_COMMA}.get(separator or "")
    texts = [column for column in frame[:2000] if column.dtype == pl.String]
    if not texts:
        return usual
    cells = pl.concat(texts).drop_nulls()
    marked = cells.filter((cells.str.len_bytes() < 40) & cells.str.contains("[.,]"))
    bare = _bare(marked.unique())
    point, comma = (bare.str.contains(_SPELLINGS[mark]) for mark in ".,")
    points, commas = (point & ~comma).any(), (comma & ~point).any()
    if points != commas:
        return "." if points else ","
    return None if points else usual


def spell_numbers(values: NDArray[np.float64], like: pl.Series, hint: str | None) -> list[str]:
    """Numbers with the decimal mark, grouping, decimals and unit of a column without gaps.

    >>> spell_numbers(np.array([1234.5]), pl.Series(["2.000,00 €", "3,25 €"]), None)
    ['1.234,50 €']
    """
    cells = like.drop_nulls().unique().sort()
    cells = cells.gather_every(len(cells) // 1000 + 1)
    with muted():  # any doubt was raised when the whole column was read
        mark = decimal_mark(cells, "," if hint == LIKELY_COMMA else hint or ".")
    bare = _bare(cells)
    before = _commonest(cells.str.extract(rf"^\s*[+(-]?({_UNIT}\s*)").fill_null(""))
    after = _commonest(cells.str.extract(rf"(\s*{_UNIT})\)?\s*$").fill_null(""))
    group = _commonest(bare.str.extract(rf"[0-9]([^0-9eE{mark}])[0-9]{{2}}").drop_nulls())
    decimals = bare.str.extract(rf"[{mark}]([0-9]*)$").str.len_bytes().fill_null(0)
    fewest = int(decimals[0]) if decimals.n_unique() == 1 else 0

    def spell(value: float) -> str:
        whole, _, part = np.format_float_positional(abs(value), trim="-").partition(".")
        whole, part = f"{int(whole):,}".replace(",", group), part.ljust(fewest, "0")
        return f"{'-' * (value < 0)}{before}{whole}{mark * bool(part)}{part}{after}"

    return list(map(spell, values.tolist()))


def _commonest(texts: pl.Series) -> str:
    return str(texts.mode().sort()[0]) if len(texts) else ""


def _not_a_number(series: pl.Series, cell: str) -> LectError:
    row = int((as_text(series) == cell).arg_true()[0]) + 1
    return LectError(
        f"Column {quoted(series.name)} should hold numbers, but row {row:,} has {quoted(cell)}. "
        "Correct that cell or leave it blank."
    )
