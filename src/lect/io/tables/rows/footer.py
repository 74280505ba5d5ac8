"""Telling totals and footnotes below a table from its last observations."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from lect.core.errors import LectError, quoted
from lect.core.messages import muted
from lect.io.columns.cells import as_text
from lect.io.columns.numbers import numbers
from lect.io.roles import is_prose
from lect.io.table import Table

MOST_ROWS, _SAMPLE_ROWS, _SCREENED_COLUMNS = 25, 500, 30
_Earlier = Callable[[], Iterable[Table]]
_SUMMARY = re.compile(
    r"(?:(?P<total>(?:grand |sub|column )?totals?|totale?s?|totaal|sum(?:me|a)?|somme"
    r"|(?:ins)?gesamt(?:ergebnis|summe)?)|(?P<overall>overall|all(?: \w+)?)"
    r"|(?P<mean>(?:overall |grand )?(?:mean|average)|avg\.?|mittelwert|durchschnitt|moyenne|media)"
    r"|median|sd|std\.?(?: ?dev\.?)?|standard deviation|min(?:imum)?|max(?:imum)?|count|n)"
    r"\s*(?P<qualifier>\(.{1,40}\)|,? ?n ?= ?[\d,.]+)?:?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"(?:[*†‡©]|# |[_=-]{4}"
    r"|(?:data )?(?:sources?|notes?|base|quellen?|anmerkung(?:en)?|fuente|nota)\s?[:.]"
    r"|(?:exported|generated|downloaded|last updated)\b|n ?= ?\d)",
    re.IGNORECASE,
)
_TALLY = re.compile(r"(?:total|count|sum|mean|number of|share|percent|%|n)\W", re.IGNORECASE)
_FIGURE = r"^\W{0,2}[0-9][0-9\W]*$"


def is_footnote(row: Sequence[str | None]) -> bool:
    """Whether a line that is shorter than the header starts as notes and totals do."""
    first = next(filter(None, row), "").strip()
    return bool(_FOOTNOTE.match(first) or _SUMMARY.fullmatch(first))


@dataclass
class _Totals:
    """Of a column's numbers."""

    count: int = 0
    sum: float = 0.0
    least: float = np.inf
    most: float = -np.inf

    def add(self, values: np.ndarray) -> None:
        if len(seen := values[~np.isnan(values)]):
            self.count, self.sum = self.count + len(seen), self.sum + float(seen.sum())
            self.least, self.most = min(self.least, seen.min()), max(self.most, seen.max())


def footer_length(table: Table, earlier: _Earlier) -> int:
    """How many of the last rows are totals or footnotes. `earlier` reads the batches before."""
    if table.frame.width < 2:
        return 0
    tail = pl.DataFrame(list(map(as_text, table.frame.tail(MOST_ROWS)))).rows()
    cells = [{at: c.strip() for at, c in enumerate(row) if c and c.strip()} for row in tail]
    first, start, width = len(table) - len(cells), len(cells), table.frame.width
    kinds = _column_kinds(cells[: -min(5, len(cells) // 2) or None])
    while start and first + start > 2:
        if not (_may_be_footer(cells[start - 1], width) or _is_odd(cells[start - 1], kinds)):
            break
        start -= 1
    above = table.frame.head(first + start).tail(_SAMPLE_ROWS)
    for position in range(start, len(cells)):
        row, own = first + position, cells[position]
        if _is_odd(own, kinds) and _is_tally(table, above, row, own, earlier):
            return len(cells) - position
        if _may_be_footer(own, width) and _is_footer(table, above, row, own, earlier):
            # Loose words below a table belong together, whichever column they stray into.
            is_loose = not any(
                is_footnote(list(row.values())) for row in cells[start : position + 1]
            )
            return len(cells) - (start if is_loose and width > 3 else position)
    return 0


def _column_kinds(rows: list[dict[int, str]]) -> dict[int, float | None]:
    """For each column of figures, their sum in these rows; None for each column of words."""
    kinds: dict[int, float | None] = {}
    for at in range(_SCREENED_COLUMNS):
        values = [_rough_value(row[at]) for row in rows if at in row]
        if len(values) > 2 and values.count(None) in (0, len(values)):
            kinds[at] = None if values[0] is None else sum(filter(None, values))
    return kinds


def _rough_value(cell: str) -> float | None:
    """A figure without its marks. It only picks out rows for a closer look."""
    if not re.match(_FIGURE, cell):
        return None
    digits = re.sub(r"[.,]\d{1,2}\D*$|[.,]\d{4,}\D*$", "", cell)
    return float(re.sub(r"\D", "", digits)[:300] or 0)


def _is_odd(cells: dict[int, str], kinds: dict[int, float | None]) -> bool:
    """Whether a row has figures below words, or figures as large as the sums above them."""
    figures = [(_rough_value(cell), kinds[at]) for at, cell in cells.items() if at in kinds]
    odd = sum(v is not None and (above is None or v >= above > 0) for v, above in figures)
    return odd > 1 and 2 * odd >= len(cells)


def _is_tally(
    table: Table, above: pl.DataFrame, row: int, cells: dict[int, str], earlier: _Earlier
) -> bool:
    """Whether a row counts the words above it, or adds the figures up, whatever it is called."""
    figures = {at: cell for at, cell in cells.items() if re.match(_FIGURE, cell)}
    below_words = sum(
        not as_text(above.to_series(at)).str.contains(_FIGURE).any() for at in figures
    )
    if below_words > 1 and 2 * below_words >= len(cells) and len(above) > 4:
        return 0 not in cells or not re.match(_FIGURE, cells[0])
    return _adds_up(_figures(table, row, figures, earlier))


def _adds_up(figures: list[tuple[float, str, _Totals]]) -> bool:
    sums = sum(t.count > 4 and t.sum > t.most and _is_near(v, t.sum, c) for v, c, t in figures)
    return sums > 1 and 2 * sums > len(figures)


def starts_with_total(first: Table, others: Iterable[Table]) -> bool:
    """Whether the first row is called a total, and is the sum of the rest, as in official tables.

    `others` are the later batches, which are read only if it is called so.
    """
    row = first.frame[:1, :_SCREENED_COLUMNS].row(0)
    label = next((cell for cell in row if cell is not None), None)
    summary = _SUMMARY.fullmatch(label.strip()) if isinstance(label, str) else None
    if summary is None or not (summary["total"] or summary["overall"]):
        return False
    top = first.with_frame(first.frame.head(1))
    cells = {at: str(cell) for at, cell in enumerate(row) if cell is not None}
    # With subtotals among the rest, they add up to twice as much.
    figures = _figures(top, 0, cells, lambda: chain([first.with_frame(first.frame[1:])], others))
    halves = [(value * 2, cell, totals) for value, cell, totals in figures]
    exact = [t.sum > t.most and _is_near(value, t.sum, cell) for value, cell, t in figures]
    return _adds_up(figures) or _adds_up(halves) or exact == [True]


def _may_be_footer(cells: dict[int, str], width: int) -> bool:
    is_words = 2 * len(cells) < width and all(any(map(str.isalpha, c)) for c in cells.values())
    is_tally = bool(cells and _TALLY.match(next(iter(cells.values()))))
    return len(cells) == 1 or is_words or is_tally or is_footnote(list(cells.values()))


def _is_footer(
    table: Table,
    above: pl.DataFrame,
    row: int,
    cells: dict[int, str],
    earlier: _Earlier,
) -> bool:
    (at, label), *rest = cells.items()
    own = as_text(above.to_series(at)).drop_nulls()
    under_figures = own.str.contains(_FIGURE).sum() > 0.7 * len(own) > 0 and not re.match(
        _FIGURE, label
    )
    left_blank = sum(
        column.count() > 0.8 * len(above)
        for position, column in enumerate(above.iter_columns())
        if position not in cells
    )
    is_apart = _follows_blank(table, row)
    summary = _SUMMARY.fullmatch(label)
    if label in own:
        return False
    if under_figures and _TALLY.match(label):
        return True
    if summary is None or not rest:
        if under_figures:
            return bool(
                summary or _FOOTNOTE.match(label) or len(label.split()) > 2 or left_blank > 2
            )
        # In a column of texts, a lone cell may be one more text that nobody has labelled.
        if summary or _FOOTNOTE.match(label):
            is_name = not is_prose(own) and not label.islower()
            return left_blank > 0 and (is_apart or (is_name and left_blank + len(rest) > 1))
        return is_apart and left_blank > 1 and not is_prose(own) and len(label.split()) > 2
    if under_figures or summary["qualifier"]:
        return True
    figures = _figures(table, row, dict(rest), earlier)
    sums = [_is_near(value, t.sum, cell) and t.sum != t.most for value, cell, t in figures]
    means = [_is_near(value, t.sum / t.count, cell) for value, cell, t in figures]
    agreeing = sum(a or b for a, b in zip(sums, means, strict=True))
    looks_set = is_apart or (left_blank > 0 and not label.islower())
    if 2 * agreeing > len(figures):
        if any(sums) or agreeing > 1 or looks_set or any(value % 1 for value, _, _ in figures):
            return True
        is_doubtful = not label.islower()
    elif looks_set and (figures or left_blank > 1):
        return True
    elif summary["total"]:
        is_doubtful = bool(figures) and all(value > t.most for value, _, t in figures)
    else:
        # A weighted mean needn't be the mean of the rows.
        is_inside = all(t.least < value < t.most or value > 2 * t.most for value, _, t in figures)
        is_doubtful = bool(figures and summary["overall"]) and is_inside
    if is_doubtful and not label.islower():
        raise LectError(
            f"Line {table.lines[row]:,} of {table.source}, {quoted(label)}, could be an "
            "observation or a summary of the rows above. If it is a summary, give "
            f"<<footer_rows={len(table) - row}>>; if it is an observation, <<footer_rows=0>>."
        )
    return False


def _follows_blank(table: Table, row: int) -> bool:
    aside = None if table.origin is None else table.origin.aside_lines
    return aside is not None and table.lines[row] - 1 in aside


def _figures(
    table: Table, row: int, cells: dict[int, str], earlier: _Earlier
) -> list[tuple[float, str, _Totals]]:
    """The row's numbers, each with its cell and the totals above it, where those vary."""
    totals = {table.frame.columns[at]: _Totals() for at in cells}
    values = {}
    with muted():
        for part in chain(earlier(), [table]):
            for name in list(totals):
                try:
                    column = part.frame[name].head(row + 1 if part is table else len(part))
                    found = numbers(column, table.conventions)
                except LectError:
                    del totals[name]
                    continue
                totals[name].add(found[:-1] if part is table else found)
                values[name] = float(found[-1])
    return [
        (values[name], cells[table.frame.get_column_index(name)], found)
        for name, found in totals.items()
        if found.least < found.most and not np.isnan(values[name])
    ]


def _is_near(value: float, expected: float, cell: str) -> bool:
    """Whether a cell shows a figure, give or take its own rounding and that of the rows."""
    decimals = re.search(r"[.,](\d{1,2})\D*$", cell)
    rounding = 0.51 * 10.0 ** -len(decimals[1]) if decimals else 0.0
    return abs(value - expected) <= max(rounding, 0.005 * abs(expected))
