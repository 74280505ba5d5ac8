"""The labelled sample of a corpus: its rows, labels and sampling weights."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.classify.sample import WEIGHT_COLUMN
from lect.errors import LectError, listed, quoted
from lect.io import Table
from lect.io.cells import as_series, as_text, categories, fold
from lect.messages import note

LEAST_LABELS = 20


@dataclass(frozen=True)
class Labelled:
    rows: NDArray[np.int64]
    """Positions in the corpus."""
    codes: NDArray[np.int64]
    names: list[str]
    weights: NDArray[np.float64]
    targeted: bool
    """Whether a coding round marked any of them as not drawn at random."""


def read_labels(
    corpus: Table, text: str, label: str, weight: str | None, apart: Table | None, by: str | None
) -> Labelled:
    """The labels in the corpus itself, or in a table `apart` that has some of its texts."""
    table = corpus if apart is None else apart
    table.check_apart(text, label)
    coded = categories(table.column(label))
    rows = np.flatnonzero(coded.codes >= 0)
    if len(rows) < LEAST_LABELS or len(coded.names) < 2:
        raise LectError(
            f"Shares need at least {LEAST_LABELS} labelled rows with at least 2 different labels, "
            f"but {table.source} has {len(rows):,} with {listed(coded.names) or 'none'}. "
            "Draw more with `lect classify sample`."
        )
    if "NA" in coded.names:
        note("'NA' counts as a label. If it marks unlabelled rows, blank those cells.")
    marks = table.match("selection")
    targeted = marks is not None and "uncertain" in as_text(table.frame[marks][rows])
    return Labelled(
        rows if apart is None else _locate(corpus, apart, rows, text, by),
        coded.codes[rows].astype(np.int64),
        coded.names,
        _weights(table, rows, weight),
        targeted,
    )


def _weights(table: Table, rows: NDArray[np.int64], weight: str | None) -> NDArray[np.float64]:
    if weight is None:
        if table.match(WEIGHT_COLUMN) is None:
            return np.ones(len(rows))
        weight = WEIGHT_COLUMN
        note(f"The labelled rows are weighted by {quoted(weight)}.")
    weights = table.numbers(weight)[rows]
    if not (weights > 0).all():
        raise LectError(
            f"Row {rows[~(weights > 0)][0] + 1:,} of {table.source} has a label but no weight "
            "above 0. Give it one over its chance of being drawn."
        )
    return np.asarray(weights / weights.mean())


def _locate(
    corpus: Table, apart: Table, rows: NDArray[np.int64], text: str, by: str | None
) -> NDArray[np.int64]:
    """Each labelled row's place in the corpus. Copies of a text pair off in turn, by group."""

    def keyed(table: Table, rows: NDArray[np.int64], grouped: bool) -> pl.DataFrame:
        # Spreadsheets change line ends and spaces.
        frame = pl.DataFrame({"row": rows, "text": fold(as_series(table.texts(text)).gather(rows))})
        group = fold(as_text(table.column(by))).gather(rows) if by and grouped else pl.lit("")
        frame = frame.with_columns(group=group).fill_null("").sort("group", maintain_order=True)
        return frame.with_columns(copy=pl.int_range(pl.len()).over("text", "group"))

    # A spreadsheet may also have respelled the groups, if they are dates.
    for grouped in (True, False) if by and apart.match(by) else (False,):
        everything = keyed(corpus, np.arange(len(corpus)), grouped)
        keys = ["text", "group", "copy"]
        pairs = keyed(apart, rows, grouped).join(everything, keys, "left").sort("row")
        if not pairs["row_right"].has_nulls():
            return pairs["row_right"].to_numpy()
    lost = pairs.filter(pl.col("row_right").is_null()).row(0, named=True)
    problem = "more often than" if lost["copy"] else "that is not in"
    raise LectError(
        f"Row {lost['row'] + 1:,} of {apart.source} labels a text {problem} {corpus.source}"
        f"{' has it' * bool(lost['copy'])}: {quoted(lost['text'])}. Keep the sample's texts as "
        "they were, with one label each; `lect coders merge` joins several coders' labels."
    )
