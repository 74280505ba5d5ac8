"""Numbers as people type them: decimal commas, thousands marks, currencies and units.

A column is read by its own cells and its file's separator, never by another column.
"""

from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, counted, quoted
from lect.core.messages import muted
from lect.io.columns.cells import as_series, as_text
from lect.io.columns.missing import with_nulls
from lect.io.options import PLAIN, Conventions

LARGEST = 1e100
"""Beyond this, sums of squares overflow."""
LARGEST_WEIGHT = 1e15
"""Of weights, scores and labels, which some solvers square in single precision."""
_SIGN = r"(?:[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_MEASURE = (
    r"(?i:[mck]?m|ft|in|mi(?:les?)?|[mk]?g|lbs?|oz|[mcd]?l|m?s|secs?|seconds?|mins?|minutes?|h|hrs?"
    r"|hours?|days?|weeks?|months?|years?|yrs?|°[cf]|kcal|k?hz|db|bpm|mmhg|km/h|mph|kwh?|ha|ppm)\.?"
)
UNIT = f"(?:{_SIGN}|{_MEASURE})"
_FOREIGN_DIGITS = {chr(zero + n): str(n) for zero in (0x660, 0x6F0, 0x966) for n in range(10)}
_LOOKALIKES = {**_FOREIGN_DIGITS, "−": "-", "–": "-", "’": "'"}
_CODE_LIST = r"^\s*[0-9]{1,2}(?:\s*[,;|]\s*[0-9]{1,2})*\s*$"
_MOST_CATEGORIES_WITH_UNITS = 12


def _spelling(decimal: str, thousands: str) -> str:
    # Groups of three, or India's lakhs and crores.
    grouped = "|".join(
        rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+|[1-9]\d?(?:[{mark}]\d\d)+[{mark}]\d{{3}}"
        for mark in thousands
    )
    number = rf"^[+-]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?$"
    return number.replace(r"\d", "[0-9]")


_SPELLINGS = {".": _spelling(".", ", '"), ",": _spelling(",", ". '")}


def _are_plain(text: pl.Series) -> bool:
    """Whether cells are all digits, with at most a minus and a point, and so need no cleaning."""
    return bool(text.str.contains(r"^-?[0-9]*\.?[0-9]+$").all())


def _bare(text: pl.Series) -> pl.Series:
    """Cells without their unit, and with a plain sign and digits."""
    if _are_plain(text):
        return text
    # NFKC would turn 5² into 52.
    plain = text.str.replace_all(r"\p{No}", "?").str.normalize("NFKC")
    plain = plain.str.replace_many(_LOOKALIKES).str.strip_chars()
    plain = plain.str.replace(rf"^([+(-]?) *{_SIGN} *", "${1}")
    plain = plain.str.replace(rf" *{UNIT}(\)?)$", "${1}")
    return plain.str.replace(r"^\(([0-9.,' ]+)\)$|^([0-9][0-9.,' ]*[.,][0-9]+)-$", "-${1}${2}")


def looks_numeric(series: pl.Series) -> pl.Series:
    """For each cell, whether it spells a number in some convention. Blanks give null."""
    bare = _bare(as_text(series))
    return bare.str.contains(_SPELLINGS["."]) | bare.str.contains(_SPELLINGS[","])


def holds_codes(series: pl.Series, conventions: Conventions = PLAIN) -> bool:
    """Whether cells that start as numbers do are categories: ticked codes, as `1,3`, or a few
    spans in different units, as `6 months` and `1 year`. A doubtful `1,3` is an error."""
    if series.dtype != pl.String:
        return False
    cells = series.drop_nulls().unique().sort()
    if not cells.str.contains(_CODE_LIST).all():
        is_few = len(cells) <= _MOST_CATEGORIES_WITH_UNITS
        return is_few and _measures(cells).drop_nulls().n_unique() > 1
    several = cells.filter(cells.str.contains("[,;|]"))
    if several.is_empty():
        return False
    if not looks_numeric(several).all():
        return True
    if conventions.decimal:
        return conventions.decimal == "."
    pairs = [cell.strip().split(",") for cell in several]
    firsts = {cell.strip().partition(",")[0] for cell in cells}
    seconds = {second for _, second in pairs}
    # Nobody ticks a box twice, or a box 0; and halves are a scale's.
    if seconds == {"5"} or any(a == b or "0" in (a[0], b[0]) for a, b in pairs):
        return False
    ascending = all(int(first) < int(second) for first, second in pairs)
    if 2 * len(seconds & firsts) < len(seconds) or not (ascending or seconds <= firsts):
        return False
    if ascending and conventions.separator != ";":
        return True
    raise LectError(
        f"In column {quoted(series.name)}, {quoted(several[0])} could be a decimal or two ticked "
        f"codes, as could {counted(series.is_in(several.implode()).sum(), 'cell')} in all. Give "
        "<<decimal=,>> if they are decimals, or <<decimal=.>> if they are codes."
    )


def _measures(cells: pl.Series) -> pl.Series:
    """Each cell's unit of measurement, under one spelling."""
    units = cells.str.extract(rf"[0-9]\s*({_MEASURE})\s*$").str.to_lowercase().str.strip_suffix(".")
    singular = units.str.replace(r"^(..+)s$", "${1}")
    return singular.replace(
        {"yr": "year", "hr": "h", "hour": "h", "minute": "min", "second": "s", "sec": "s"}
    )


def decimal_mark(
    series: pl.Series, conventions: Conventions = PLAIN, usual: tuple[float, float] | None = None
) -> str:
    """The decimal mark of a column whose NAs are null.

    Where every cell fits both marks, as 1.234 does, the whole numbers beside them and the file's
    separator decide, and after them the column's `usual` range. Else it is an error.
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
    is_marked = bare.str.contains("[.,]")
    if conventions.decimal or not is_marked.any():
        return conventions.decimal or "."
    marked, doubtful = bare.filter(is_marked), cells.filter(is_marked)
    mark, other = ",." if "," in marked[0] else ".,"
    if not marked.str.contains(other, literal=True).any():
        whole = bare.filter(~is_marked).cast(pl.Float64, strict=False).abs()
        is_money = bool(doubtful.str.contains(r"\p{Sc}").any())
        is_decimal = _marks_decimals(mark, marked, whole, is_money, conventions.usual_decimal)
        if is_decimal is None and usual is not None:
            size = float(marked.str.replace(",", ".").cast(pl.Float64).abs().to_numpy().mean())
            is_decimal = max(map(abs, usual)) < 30 * size
        if is_decimal is not None:
            return mark if is_decimal else other
    raise LectError(
        f"In column {quoted(series.name)}, the {'comma' if mark == ',' else 'point'} in "
        f"{quoted(doubtful[0])} could mark thousands or decimals, in "
        f"{counted(as_text(series).is_in(doubtful.implode()).sum(), 'cell')} in all. Give "
        f"<<decimal={mark}>> for decimals, or <<decimal={other}>> for thousands."
    )


def _marks_decimals(
    mark: str, marked: pl.Series, whole: pl.Series, is_money: bool, usual: str | None
) -> bool | None:
    """Whether the mark before three last digits is decimal, beside these whole numbers."""
    if (whole >= 1000).any():
        return True
    hundreds, is_round = bool((whole >= 100).any()), marked.str.ends_with("0")
    if mark == "." and usual != ",":
        return None if usual is None and hundreds and is_round.any() else True
    if mark == usual:
        return None if hundreds else True
    if is_money or hundreds or (mark == "," and (whole >= 10).any()):
        return False
    # Between commas, a comma is quoted text from a spreadsheet of either convention.
    is_large = marked.str.contains("^[+-]?[0-9]{2}").any() or 2 * is_round.sum() >= len(marked)
    return False if usual == "." and is_large else None


def numbers(
    values: Any,
    conventions: Conventions = PLAIN,
    usual: tuple[float, float] | None = None,
    largest: float = LARGEST,
) -> Floats:
    """A column as floats, NaN for missing values. Any other cell is an error that names it.

    >>> numbers(["1.234,5", "12 %", "NA"]).tolist()
    [1234.5, 12.0, nan]
    """
    series = values if isinstance(values, pl.Series) else as_series(values)
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        parsed = series if series.dtype == pl.Float64 else series.cast(pl.Float64)
    else:
        series = with_nulls(as_text(series))
        parsed = series.cast(pl.Float64, strict=False)
        unread = parsed.null_count() > series.null_count() or parsed.is_nan().any()
        if unread or may_group_by_points(series, conventions):
            mark = decimal_mark(series, conventions, usual)
            digits = _bare(series).str.replace_all(rf"[^0-9{mark}eE+-]", "")
            parsed = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            _check_units(series, parsed)
    floats = parsed.to_numpy(writable=True)
    if (huge := np.abs(floats) > largest).any():
        row = int(huge.argmax())
        raise LectError(
            f"Column {quoted(series.name)} has {quoted(as_text(series)[row])} in row {row + 1:,}, "
            f"which is too large: numbers lie within ±{largest:g}. Correct that cell or leave it "
            "blank."
        )
    return floats


def may_group_by_points(series: pl.Series, conventions: Conventions) -> bool:
    """Whether text that parses as plain numbers might still have points as thousands marks."""
    if series.dtype != pl.String or conventions.usual_decimal == ".":
        return False
    return bool(series.str.contains(r"^[+-]?[0-9]{1,3}(?:\.[0-9]{3})?$").all())


def _check_units(cells: pl.Series, parsed: pl.Series) -> None:
    """Refuse $5 beside €5, and 12% beside 0.12: a unit is dropped only if it says nothing."""
    plain = cells.str.normalize("NFKC")
    units = plain.str.extract(r"([\p{Sc}%])").fill_null(_measures(plain))
    clashing = cells.filter(units.is_first_distinct() & units.is_not_null()).to_list()
    unsigned = units.is_null() & (parsed != 0).fill_null(False)
    if (units == "%").any() and unsigned.any() and (parsed.filter(unsigned).abs() < 1).all():
        clashing.append(cells.filter(unsigned)[0])
    if len(clashing) > 1:
        raise LectError(
            f"Column {quoted(cells.name)} mixes units: {quoted(clashing[0])} and "
            f"{quoted(clashing[1])}. Convert it to one unit."
        )


def output_decimal_mark(frame: pl.DataFrame, conventions: Conventions) -> str:
    """The mark for new numbers beside a text file's: the one that most of its columns use."""
    if conventions.decimal or not conventions.untyped:
        return conventions.decimal or "."
    votes = {".": 0, ",": 0}
    for column in frame[:500, :200]:
        cells = column.drop_nulls() if column.dtype == pl.String else column.clear().cast(pl.String)
        if 2 * cells.str.contains(r"^\W{0,2}[0-9][0-9.,]*\s*\S{0,3}$").sum() <= len(cells):
            continue
        try:
            with muted():
                cells = with_nulls(cells)
                if cells.str.contains("[.,]").any() and not holds_codes(cells, conventions):
                    votes[decimal_mark(cells, conventions)] += 1
        except LectError:
            continue
    if votes["."] == votes[","]:
        return conventions.usual_decimal or "."
    return max(votes, key=votes.__getitem__)


def spell_numbers(values: Floats, like: pl.Series, mark: str) -> list[str]:
    """Numbers with the grouping, decimals and unit of a column without missing values.

    `mark` is its decimal mark, should its cells fit both.

    >>> spell_numbers(np.array([1234.5]), pl.Series(["2.000,00 €", "3,25 €"]), ".")
    ['1.234,50 €']
    """
    cells = like.drop_nulls().unique().sort()
    cells = cells.gather_every(len(cells) // 1000 + 1)
    bare, before, after, group = cells, "", "", ""
    if mark != "." or not _are_plain(cells):
        mark, bare = decimal_mark(cells, Conventions(decimal=mark)), _bare(cells)
        before = _commonest(cells.str.extract(rf"^\s*[+(-]?({_SIGN}\s*)").fill_null(""))
        after = _commonest(cells.str.extract(rf"[0-9](\s*{UNIT})\)?\s*$").fill_null(""))
        group = _commonest(bare.str.extract(rf"[0-9]([^0-9eE+{mark}-])[0-9]{{2}}").drop_nulls())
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
