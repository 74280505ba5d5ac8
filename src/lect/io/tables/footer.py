"""Telling totals and footnotes below a table from its last observations."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from lect.core.errors import LectError, quoted
from lect.core.messages import muted
from lect.io.columns.cells import as_text
from lect.io.columns.numbers import numbers
from lect.io.roles import is_prose
from lect.io.table import Table

MOST_ROWS, _SAMPLE_ROWS = 25, 500
_SUMMARY = re.compile(
    r"(?:(?P<total>(?:grand |sub|column )?totals?|totale?s?|totaal|sum(?:me|a)?|somme"
    r"|(?:ins)?gesamt(?:ergebnis|summe)?)|(?P<overall>overall|all(?: \w+)?)"
    r"|(?P<mean>(?:overall |grand )?(?:mean|average)|avg\.?|mittelwert|durchschnitt|moyenne|media)"
    r"|median|sd|std\.?(?: ?dev\.?)?|standard deviation|min(?:imum)?|max(?:imum)?|count|n)"
    r"\s*(?P<qualifier>\(.{1,40}\)|,? ?n ?= ?[\d,.]+)?:?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"(?:[*†‡©]|# |(?:data )?(?:sources?|notes?|base|quellen?|anmerkung(?:en)?|fuente|nota)\s?[:.]"
    r"|(?:exported|generated|downloaded|last updated)\b|n ?= ?\d)",
    re.IGNORECASE,
)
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


def footer_length(table: Table, earlier: Callable[[], Iterable[Table]]) -> int:
    """How many of the last rows are totals or footnotes. `earlier` reads the batches before."""
    if table.frame.width < 2:
        return 0
    tail = pl.DataFrame(list(map(as_text, table.frame.tail(MOST_ROWS)))).rows()
    cells = [{at: c.strip() for at, c in enumerate(row) if c and c.strip()} for row in tail]
    first, start, width = len(table) - len(cells), len(cells), table.frame.width
    while start and first + start > 2 and _may_be_footer(cells[start - 1], width):
        start -= 1
    above = table.frame.head(first + start).tail(_SAMPLE_ROWS)
    for position in range(start, len(cells)):
        if _is_footer(table, above, first + position, cells[position], earlier):
            # Loose words below a table belong together, whichever column they stray into.
            is_loose = not any(
                is_footnote(list(row.values())) for row in cells[start : position + 1]
            )
            return len(cells) - (start if is_loose and width > 3 else position)
    return 0


def _may_be_footer(cells: dict[int, str], width: int) -> bool:
    is_words = 2 * len(cells) < width and all(any(map(str.isalpha, c)) for c in cells.values())
    return len(cells) == 1 or is_words or is_footnote(list(cells.values()))


def _is_footer(
    table: Table,
    above: pl.DataFrame,
    row: int,
    cells: dict[int, str],
    earlier: Callable[[], Iterable[Table]],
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
            "observation or a summary of the rows above. If it is a summary, give --footer-rows "
            f"{len(table) - row}; if it is an observation, --footer-rows 0."
        )
    return False


def _follows_blank(table: Table, row: int) -> bool:
    aside = None if table.origin is None else table.origin.aside_lines
    return aside is not None and table.lines[row] - 1 in aside


def _figures(
    table: Table, row: int, cells: dict[int, str], earlier: Callable[[], Iterable[Table]]
) -> list[tuple[float, str, _Totals]]:
    """The row's numbers, each with its cell and the totals above it, where those vary."""
    totals = {table.frame.columns[at]: _Totals() for at in cells}
    values = {}
    with muted():
        for part in (*earlier(), table):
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
