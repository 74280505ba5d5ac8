"""Codes that are sets of labels, as where a coder ticks all that apply."""

from dataclasses import replace

import numpy as np
import polars as pl

from lect.coders.layouts import LongTable
from lect.core.errors import LectError
from lect.core.messages import muted, note
from lect.io.columns.cells import as_text, fold
from lect.io.columns.label_sets import are_joined, joined_labels, label_matrix
from lect.io.columns.numbers import holds_codes, looks_numeric

MOST_SETS = 4000
_REPEATED_SHARE, _FEWEST_REPEATS = 0.15, 3


def holds_sets(table: LongTable) -> bool:
    """Whether the codes plainly have several labels: in a cell, or in a coder's rows."""
    if table.declared.multilabel or table.declared.level is not None:
        return table.declared.multilabel
    distinct = as_text(table.label).drop_nulls().unique()
    with muted():
        are_numbers = looks_numeric(distinct).all() and not holds_codes(
            distinct, table.others.conventions
        )
    if (table.label.dtype == pl.List or not are_numbers) and are_joined(table.label):
        note("The cells hold several labels, in any order. <<multilabel=False>> won't split them.")
        return True
    if table.wide or table.anonymous:
        return False
    rows = pl.DataFrame(
        {"item": table.item, "coder": table.coder, "label": table.label}
    ).drop_nulls()
    pairs = rows.n_unique(["item", "coder"])
    # A coder who codes an item again mostly repeats the label.
    if (
        rows.height - pairs < max(_REPEATED_SHARE * pairs, _FEWEST_REPEATS)
        or rows.is_duplicated().any()
    ):
        return False
    note(
        "Coders gave items several labels, a row each. <<multilabel=False>> takes those as repeats."
    )
    return True


def one_set_per_code(table: LongTable) -> LongTable:
    """A row for each item and coder, whose label is their whole set in one spelling."""
    matrix, coded, names = label_matrix(table.label)
    keys = pl.DataFrame({"item": as_text(table.item), "coder": fold(as_text(table.coder))})
    first = (
        keys.with_row_index()
        .select(pl.col("index").first().over("item", "coder"))
        .to_series()
        .to_numpy()
    )
    np.logical_or.at(matrix, first, matrix.copy())
    np.logical_or.at(coded, first, coded.copy())
    labels = joined_labels(matrix, names, coded).alias(table.label.name)
    if labels.n_unique() > MOST_SETS:
        raise LectError(
            f"The codes are {labels.n_unique():,} different sets of labels, and the limit is "
            f"{MOST_SETS:,}. Part the labels into several variables."
        )
    declared = replace(table.declared, multilabel=True, literal=True)
    return replace(table, label=labels, declared=declared).filter(
        pl.Series(first == np.arange(len(first)))
    )
