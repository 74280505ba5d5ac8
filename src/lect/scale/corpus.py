"""Texts, or a table of their word counts, as a matrix whose order doesn't depend on the rows'."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.arrays import Ints
from lect.core.errors import LectError, quoted
from lect.core.hashing import text_keys
from lect.io import Table
from lect.io.columns.cells import as_text, categories
from lect.io.columns.missing import with_nulls
from lect.io.columns.numbers import numbers
from lect.io.roles import row_titles
from lect.text.ngrams import count_and_learn
from lect.text.units import FeatureOptions


@dataclass(frozen=True)
class DocumentTermMatrix:
    table: Table
    """A row per text."""
    titles: list[str]
    counts: Any
    """Sparse: texts by words."""
    words: list[str]
    order: Ints
    """The texts in an order of their content."""


def from_texts(
    table: Table, text: str, name: str | None, taken: list[str | None], options: FeatureOptions
) -> DocumentTermMatrix:
    texts = table.texts(text)
    counts, vocabulary = count_and_learn(texts, options)
    matrix = counts.to_scipy().astype(np.float64)
    titles = row_titles(table, name, [text, *taken])
    return DocumentTermMatrix(
        table, titles, matrix, vocabulary.names(), np.argsort(text_keys(texts))
    )


def from_long_counts(table: Table, name: str, word: str, count: str) -> DocumentTermMatrix:
    """A row per text and word. Columns that never change within a text are kept."""
    texts, words = (
        categories(table.column(name), exact=True),
        categories(table.column(word), "word"),
    )
    no_count = with_nulls(table.column(count)).is_null().to_numpy()
    for column, blank in ((name, texts.codes < 0), (word, words.codes < 0), (count, no_count)):
        if blank.any():
            row = int(blank.argmax()) + 1
            raise LectError(f"Row {row:,} of {table.source} has no {quoted(column)}. Fill it in.")
    _, firsts = np.unique(texts.codes, return_index=True)
    by_appearance = np.argsort(firsts)
    steady = [
        column
        for column in table.frame.drop(table.find(word), table.find(count))
        if column.name == table.find(name)
        or column.eq_missing(column.gather(firsts[texts.codes])).all()
    ]
    rows = np.argsort(by_appearance)
    shape = (len(texts.names), len(words.names))
    matrix = _matrix(table, table.column(count), rows[texts.codes], words.codes, shape)
    described = table.with_frame(pl.DataFrame(steady)[firsts[by_appearance]])
    return DocumentTermMatrix(
        described, [texts.names[at] for at in by_appearance], matrix, words.names, rows
    )


def from_wide_counts(table: Table, name: str, taken: list[str | None]) -> DocumentTermMatrix:
    """A row per text and a column per word."""
    others = [table.find(column) for column in (name, *taken) if column]
    words = sorted(set(table.frame.columns) - set(others))
    if not words:
        raise LectError(f"{table.source} has no columns of counts. Give each word a column.")
    cells = table.frame.select(words)
    if not all(dtype.is_numeric() for dtype in cells.dtypes):
        cells = cells.cast(pl.String)
    values = pl.concat(
        cells.get_columns() if cells.dtypes[0] == pl.String else list(cells.cast(pl.Float64))
    )
    columns, rows = np.divmod(np.arange(len(values)), len(table))
    try:
        matrix = _matrix(table, values.alias("counts"), rows, columns, (len(table), len(words)))
    except LectError:
        for column in cells:
            numbers(column, table.conventions)  # names the column and row at fault
        raise
    titles = as_text(table.column(name)).fill_null("").to_list()
    return DocumentTermMatrix(
        table, titles, matrix, words, np.argsort(text_keys(titles), kind="stable")
    )


def _matrix(
    table: Table,
    cells: pl.Series,
    rows: NDArray[Any],
    columns: NDArray[Any],
    shape: tuple[int, int],
) -> Any:
    from scipy.sparse import csr_matrix

    counts = np.nan_to_num(numbers(cells, table.conventions))
    if (odd := (counts < 0) | (counts % 1 != 0)).any():
        raise LectError(
            f"Row {int(odd.argmax()) % len(table) + 1:,} of {table.source} has the count "
            f"{counts[odd][0]:g}. Give whole counts of 0 or more, not rates or weights."
        )
    used = counts > 0
    return csr_matrix((counts[used], (rows[used], columns[used])), shape)
