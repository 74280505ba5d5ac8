"""The labelled sample of a corpus: its rows, labels and sampling weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note
from lect.io.columns.cells import as_series, as_text, categories, fold
from lect.io.roles import check_ids, usual_column
from lect.io.table import Table, is_unnamed

LEAST_LABELS = 20


@dataclass(frozen=True)
class LabelledSample:
    rows: Ints
    """Positions in the corpus."""
    codes: Ints
    names: list[str]
    weights: Floats
    targeted: bool
    """Whether a coding round marked any of them as not drawn at random."""


def read_labels(
    corpus: Table,
    text: str,
    label: str,
    weight: str | None,
    apart: Table | None,
    by: str | None,
    missing: Sequence[str] = (),
) -> LabelledSample:
    """The labels in the corpus itself, or in a table `apart` that has some of its rows."""
    table = corpus if apart is None else apart
    table.check_apart(text, label)
    coded = categories(table.labels(label, missing))
    rows = np.flatnonzero(coded.codes >= 0)
    if len(rows) < LEAST_LABELS or len(coded.names) < 2:
        raise LectError(
            f"Shares need at least {LEAST_LABELS} labelled rows with at least 2 different labels, "
            f"but {table.source} has {len(rows):,} with {listed(coded.names) or 'none'}. "
            "Draw more with `lect classify sample`."
        )
    marks = table.match("selection")
    targeted = marks is not None and "uncertain" in as_text(table.frame[marks][rows])
    if apart is None:
        places = rows
    elif apart.match(text) or apart.text_column:
        places = _locate(corpus, apart, rows, text, by)
    else:
        places = _locate_by_id(corpus, apart, rows, text, label)
    return LabelledSample(
        places,
        coded.codes[rows].astype(np.int64),
        coded.names,
        _weights(table, rows, weight),
        targeted,
    )


def _weights(table: Table, rows: Ints, weight: str | None) -> Floats:
    if weight is None:
        if (weight := usual_column(table, "weight")) is None:
            return np.ones(len(rows))
        note(f"The labelled rows are weighted by {quoted(weight)}.")
    weights = table.numbers(weight)[rows]
    if not (weights > 0).all():
        raise LectError(
            f"Row {rows[~(weights > 0)][0] + 1:,} of {table.source} has a label but no weight "
            "above 0. Give it one over its chance of being drawn."
        )
    return np.asarray(weights / weights.mean())


def _locate(corpus: Table, apart: Table, rows: Ints, text: str, by: str | None) -> Ints:
    """Each labelled row's place in the corpus. Copies of a text pair off in turn, by group."""

    def keyed(table: Table, rows: Ints, grouped: bool) -> pl.DataFrame:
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


def _locate_by_id(corpus: Table, apart: Table, rows: Ints, text: str, label: str) -> Ints:
    """Each labelled row's place in the corpus, by the shared columns that tell its rows apart."""

    def ids(table: Table, name: str) -> pl.Series:
        # Spreadsheets drop leading zeros.
        return fold(as_text(table.column(name))).str.replace(r"^0+([0-9]+)$", "${1}").alias(name)

    # A column with no name holds row numbers, which R gives anew to each file.
    names = [
        name
        for name in apart.frame.drop(apart.find(label)).columns
        if not is_unnamed(name) and corpus.match(name) and ids(corpus, name).is_unique().all()
    ]
    if not names:
        raise LectError(
            f"{apart.source} has no column {quoted(text)}, and no id that differs in every row of "
            f"{corpus.source}. Keep the sample's texts or ids beside its labels."
        )
    for name in names:
        check_ids(apart.frame[name])
    wanted, known = (pl.DataFrame([ids(t, name) for name in names]) for t in (apart, corpus))
    place_of = {key: place for place, key in enumerate(known.iter_rows())}
    places = []
    for row, key in zip(rows.tolist(), wanted[rows].iter_rows(), strict=True):
        if key not in place_of:
            raise LectError(
                f"Row {row + 1:,} of {apart.source} labels {listed(key)}, which is labelled twice "
                f"or is not in {listed(names)} of {corpus.source}. Keep the sample's ids as they "
                "were, with one label each."
            )
        places.append(place_of.pop(key))
    note(f"The rows of {apart.source} are found by {listed(names)}.")
    return np.array(places, np.int64)
