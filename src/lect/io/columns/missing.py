"""Missing values: their spellings, when such a spelling is a real value, and numeric codes."""

import shlex
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, counted, listed, quoted
from lect.core.messages import note
from lect.io.columns.cells import as_series, as_text, fold

_PROGRAM_SPELLINGS = frozenset(
    {
        "<na>",
        "#n/a",
        "#div/0!",
        "#value!",
        "#ref!",
        "#num!",
        "#null!",
        "#name?",
        "#spill!",
        "#calc!",
    }
)
MISSING_SPELLINGS = (
    _PROGRAM_SPELLINGS | {"na", "n/a", "n.a", "nan", "null", ".", "?"} | {*"-—–", "--"}
)
_WORLD_REGIONS = r"^(AF|AN|AS|EU|OC|SA|LA|CA|ME|AP|EMEA|APAC|APJ|LATAM|MENA|ROW|OCE|EUW|EUNE)$"
_CODES = np.array(
    [-1, -7, -8, -9, 8, 9, -99.9, -99.99, -999.9, -999.99, 999.9, 999.99]
    + [
        sign * int(digit * length + last)
        for sign in (1, -1)
        for length in range(1, 9)
        for digit, last in ("99", "98", "97", "88", "77")
    ]
)


def _keys(values: Collection[Any]) -> set[str]:
    return set(fold(pl.Series(list(map(str, values)), dtype=pl.String))) if values else set()


def with_nulls(
    series: pl.Series, missing: Collection[str] = (), keep: Collection[str] = ()
) -> pl.Series:
    """Null in place of blanks, `NA` and its kin (less `keep`), and the `missing` codes."""
    if series.dtype != pl.String and not missing:
        return series
    extra, kept = _keys(missing), _keys(keep)
    text = as_text(series)
    distinct = text.drop_nulls().unique()
    folded = fold(distinct)
    spelled = sorted(distinct.filter(folded.is_in(list(MISSING_SPELLINGS - kept - extra))))
    if spelled:
        note(f"Read {listed(spelled)} as missing.")
    gaps = distinct.filter(folded.is_in(list((MISSING_SPELLINGS - kept) | extra | {""})))
    return series.set(text.is_in(gaps.to_list()).fill_null(False), None) if len(gaps) else series


def without_missing(labels: Any, missing: Collection[str]) -> pl.Series:
    """Labels, null only where `missing` says so."""
    series, codes = as_series(labels), [missing] if isinstance(missing, str) else missing
    return with_nulls(series, codes, keep=MISSING_SPELLINGS) if codes else series


def real_values(
    cells: pl.Series, settled: Collection[str] = (), are_labels: bool = False
) -> list[str]:
    """The spellings of a missing value that are a column's own categories, as `-` is beside `+`.

    One that could be either is an error, unless it is `settled`. Among words, a label NA could be
    either, since coders use it; a feature's NA is missing.
    """
    if cells.dtype != pl.String:
        return []
    distinct = cells.drop_nulls().unique()
    if not (distinct.str.strip_chars().str.len_chars() <= 8).any():
        return []
    keys = fold(distinct)
    spelled = keys.is_in(list(MISSING_SPELLINGS))
    candidates = sorted(distinct.filter(spelled & ~keys.is_in(list(_keys(settled)))))
    if not candidates:
        return []
    others = distinct.filter(~spelled & (keys != "") & ~keys.is_in(list(_keys(settled))))
    others, has_blanks = others.str.strip_chars(), cells.has_nulls() or bool((keys == "").any())
    real = []
    for spelling in candidates:
        verdict = _is_real(spelling.strip(), others, has_blanks, are_labels)
        if verdict is None:
            typed = shlex.quote(spelling.strip())
            raise LectError(
                f"Column {quoted(cells.name)} has {quoted(spelling)} in "
                f"{counted((cells == spelling).sum(), 'row')}, which could be a missing value or "
                f"a category beside {listed(others.sort().to_list(), 3)}. If it is missing, give "
                f"<<missing={typed}>>; if it is a category, give <<keep_value={typed}>>."
            )
        real += [spelling] * verdict
    return real


def _is_real(spelling: str, others: pl.Series, has_blanks: bool, is_label: bool) -> bool | None:
    def mostly(pattern: str) -> bool:
        return 2 * others.str.contains(pattern).sum() > len(others)

    if spelling.lower() in _PROGRAM_SPELLINGS or spelling == "NaN" or others.is_empty():
        return False
    if set(spelling) <= set("-—–") and others.str.contains(r"^\++$").any():
        return True
    if mostly(r"^\W{0,2}\d[\d\W]*[a-zA-Z]{0,5}$|^\d+[-/.]\d+[-/.]\d+"):
        return False
    if spelling.lower() == "na" and len(others) > 1:
        written = (
            str.upper if spelling.isupper() else str.lower if spelling.islower() else str.title
        )
        alike = others.filter(others.map_elements(lambda o: o == written(o), pl.Boolean))
        if 2 * alike.str.to_uppercase().str.contains(_WORLD_REGIONS).sum() > len(others):
            return True
        codes = alike.str.contains(r"^\p{L}{1,2}$") & ~alike.str.contains("(?i)^(y|n|no|m|f|ja)$")
        if 2 * codes.sum() > len(others) and (alike.str.len_chars() == 2).any():
            return True if has_blanks else None
    if spelling in ("Nan", "Null", "Na") and mostly(r"^\p{Lu}\p{Ll}"):
        return True if has_blanks else None
    return None if is_label else False


def labels_with_nulls(
    cells: pl.Series, missing: Collection[str], keep: Collection[str], literal: bool = False
) -> pl.Series:
    """Labels, null where a row has none. Where cells are `literal`, only `missing` says so."""
    missing = [missing] if isinstance(missing, str) else missing
    if literal or cells.dtype != pl.String:
        return without_missing(cells, missing)
    real = real_values(cells, [*missing, *keep], are_labels=True)
    return with_nulls(cells, missing, [*keep, *real])


def check_missing_codes(
    values: Floats,
    name: str,
    keep: Collection[str] = (),
    scale: bool = True,
    usual: tuple[float, float] | None = None,
    prefix: str = "",
) -> None:
    """Refuse a code such as -99 or 999 that lies far outside its column.

    On a short `scale`, 8 and 9 are such codes too. New data is held against its `usual` range.
    `prefix` goes before the code in the suggested remedy.
    """
    seen = values[~np.isnan(values)]
    if not len(seen):
        return
    ends = np.array([seen.min(), seen.max()])
    if not np.isin(ends if usual is None else ends[ends != ends.clip(*usual)], _CODES).any():
        return
    kept = pl.Series(list(keep), dtype=pl.String).cast(pl.Float64, strict=False).to_numpy()
    is_code = np.isin(seen, _CODES)
    if usual is None:
        rest = seen[~is_code]
        # Lesser codes close to the other values, as 88 is among ages, are values themselves.
        if len(rest):
            reach = np.ptp(rest) / 2
            near = is_code & (seen > rest.min() - reach) & (seen < rest.max() + reach)
            rest = seen[~is_code | (near & ((seen > 0) | (rest.min() < 0)) & (seen != 9))]
    else:
        rest = np.array(usual)
    if len(rest) < 2 or not np.ptp(rest):
        return
    codes, counts = np.unique(seen[is_code & ~np.isin(seen, kept)], return_counts=True)
    far = {
        f"{code:.10g}": count
        for code, count in zip(codes.tolist(), counts.tolist(), strict=True)
        if _is_far(code, count, rest, scale, usual is not None)
    }
    if not far:
        return
    found = " and ".join(f"{code} in {counted(count, 'row')}" for code, count in far.items())
    coded = f"<<missing={prefix}{','.join(far)}>>"
    real = f"<<keep_value={','.join(far)}>>"
    remedy = f"give {coded}" if usual is None else "blank those cells, or train with <<missing>>"
    raise LectError(
        f"Column {quoted(name)} has {found}, far outside its "
        f"{'other' if usual is None else 'training'} values ({rest.min():.10g} to "
        f"{rest.max():.10g}). If that is a code for a missing value, {remedy}; if it is a real "
        f"value, give {real}."
    )


def _is_far(code: float, count: int, rest: Floats, scale: bool, is_new: bool) -> bool:
    low, high = float(rest.min()), float(rest.max())
    gap, span = max(low - code, code - high), high - low
    if gap <= 0:
        return False
    if code == -1:
        return low >= 1 and (count > 1 or is_new)
    if code < 0 <= low:
        return True
    if code in (8, 9):
        is_short = low >= 0 and high <= 5 and not (rest % 1).any()
        # A count's tail thins out, so several cells beyond a break are no part of it.
        return scale and is_short and count >= max(3, len(rest) / 100) and not is_new
    if not is_new and len(rest) < (3 if count > 1 else 10):
        return False
    if gap > 3 * span:
        return True
    # A long tail, as of incomes, reaches further.
    return not is_new and gap > span and bool(span <= 4 * np.ptp(np.quantile(rest, [0.05, 0.95])))
