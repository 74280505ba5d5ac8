"""Cells that hold several labels, such as `economy;health`, in one spelling."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from lect.core.arrays import Bools
from lect.core.errors import LectError, quoted
from lect.io.columns.cells import as_text, categories, codes_among, fold

NO_LABELS = "(none)"
"""A text that was coded, and has none of the labels. A blank one was not coded."""
INAPPLICABLE = "(not applicable)"
"""A text that was coded, and of which the question wasn't asked."""
YES_NO = {"true": "1", "yes": "1", "y": "1", "1": "1", "false": "0", "no": "0", "n": "0", "0": "0"}
_TICKS = YES_NO | dict.fromkeys(("x", "✓", "✔", "checked"), "1") | {"unchecked": "0"}
_MANY_LABELS, _MOST_CELLS = 2000, 100_000_000
_SEPARATORS = ("|", ";", "\n", "#", ",")


def _parts(distinct: Sequence[str]) -> list[list[str]]:
    """Each cell's labels, by the first separator that the column has."""
    are_lists = all(cell.startswith("[") and cell.endswith("]") for cell in distinct)
    cells = [
        cell[1:-1] if are_lists else "" if cell in (NO_LABELS, INAPPLICABLE) else cell
        for cell in distinct
    ]
    present = (mark for mark in _SEPARATORS if any(mark in cell[1:] for cell in cells))
    separator = "," if are_lists else next(present, "|")
    stripped = " \t\r\n" + "'\"" * are_lists
    found = [[p for part in cell.split(separator) if (p := part.strip(stripped))] for cell in cells]
    return _rejoined(found) if separator == "," else found


def _rejoined(cells: list[list[str]]) -> list[list[str]]:
    """A label with a comma of its own shows as parts that recur, and never without each other."""
    alone = Counter(part for cell in cells for part in cell)
    pairs = Counter(pair for cell in cells for pair in pairwise(cell))
    joined = []
    for cell in cells:
        own = cell[:1]
        for first, second in pairwise(cell):
            if 1 < pairs[first, second] == alone[first] == alone[second]:
                own[-1] += f", {second}"
            else:
                own.append(second)
        joined.append(own)
    return joined


def _cells(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List:
        column = column.cast(pl.List(pl.String)).list.join("|").replace("", NO_LABELS)
    return as_text(column).str.strip_chars().replace("", None)


def are_joined(column: pl.Series) -> bool:
    """Whether some cells plainly join labels that other cells have too."""
    distinct = fold(_cells(column)).drop_nulls().unique()
    cells, is_marked = _parts(distinct.to_list()), distinct.str.contains("[|;]").any()
    singles = {cell[0] for cell in cells if len(cell) == 1}
    uses = Counter(part for cell in cells for part in set(cell))
    several = [cell for cell in cells if len(cell) > 1]
    plain = [
        c
        for c in several
        if ((is_marked and len(c) > 2) or singles.intersection(c))
        and all(uses[part] > 1 for part in c)
    ]
    return 2 * len(plain) >= len(several) > 0


def label_matrix(
    column: pl.Series, names: Sequence[str] | None = None
) -> tuple[Bools, Bools, list[str]]:
    """Rows by labels; which rows were coded; and the labels: `names`, then any others."""
    cells = categories(_cells(column), exact=True)
    parts = _parts(cells.names)
    flat = [part for cell in parts for part in cell]
    known = list(names or ())
    if flat:
        others = [p for p, at in zip(flat, codes_among(flat, known), strict=True) if at == -2]
        known += categories(others).names
    if len(known) > _MANY_LABELS and len(column) * len(known) > _MOST_CELLS:
        raise LectError(
            f"{quoted(column.name)} has {len(known):,} different labels, and the limit is "
            f"{_MANY_LABELS:,} for so many rows. Check the label column, or merge rare labels."
        )
    matrix = np.zeros((len(parts) + 1, len(known)), bool)
    if flat:
        rows = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        matrix[rows, codes_among(flat, known)] = True
    return matrix[cells.codes], cells.codes >= 0, known


def joined_labels(matrix: Bools, names: Sequence[str], coded: Bools | None = None) -> pl.Series:
    """Each row's labels with | between them, or `NO_LABELS`; null where it wasn't `coded`."""
    ticked = [
        pl.when(pl.Series(ticks)).then(pl.lit(name))
        for name, ticks in zip(names, matrix.T, strict=True)
    ]
    blank = pl.lit(pl.Series([None] * len(matrix), dtype=pl.String))
    cells = pl.select(pl.concat_str(blank, *ticked, separator="|", ignore_nulls=True)).to_series()
    cells = cells.replace("", NO_LABELS)
    return cells if coded is None else cells.set(pl.Series(~coded), None)


def from_columns(columns: Sequence[pl.Series], names: Sequence[str]) -> pl.Series:
    """One column of joined labels from a column for each label, or for each place in a list."""
    cells = [fold(_cells(column)) for column in columns]
    coded = np.logical_or.reduce([column.is_not_null().to_numpy() for column in cells])
    if all(column.drop_nulls().is_in(list(_TICKS)).all() for column in cells):
        ticks = [(column.replace(_TICKS) == "1").fill_null(False) for column in cells]
        return joined_labels(np.column_stack(ticks), names, coded)
    matrix, _, labels = label_matrix(pl.concat([_cells(column).alias("") for column in columns]))
    return joined_labels(
        np.logical_or.reduce(matrix.reshape(len(cells), len(coded), -1)), labels, coded
    )
