"""The labelled sample of a corpus: its rows, labels and sampling weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lect.core.arrays import Floats, Ints, Keys
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import muted, note
from lect.inference.matching import locate
from lect.io.columns.cells import as_text, categories
from lect.io.roles import WEIGHT_COLUMN, named_group, source_columns, usual_column
from lect.io.table import Table
from lect.stats.coded_items import label_parts
from lect.stats.folds import resampling_keys

LEAST_LABELS = 20
_PLAUSIBLE_TOTAL = 3  # how many times the rows, or what part of them, weights may stand for
_CLUSTERED = 0.6  # of the documents that a random sample of rows would touch


@dataclass(frozen=True)
class LabelledSample:
    rows: Ints
    """Positions in the corpus."""
    codes: Ints
    names: list[str]
    truth: Floats
    """Rows by labels, with a tied row shared among its labels."""
    weights: Floats
    targeted: bool
    """Whether a coding round marked any of them as not drawn at random."""
    survey_weights: Floats | None
    clusters: Keys | None
    """These two have a value for every row of the corpus."""


def read_labels(
    corpus: Table,
    text: str,
    label: str,
    weight: str | None,
    apart: Table | None,
    by: str | None,
    missing: Sequence[str] = (),
    survey_weight: str | None = None,
    group: str | None = None,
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
    if group is not None and not corpus.match(group):
        group = named_group(group) or ""
    traits = [corpus.find(name) for name in (by, survey_weight, group) if name]
    places = rows if apart is None else locate(corpus, apart, rows, text, label, traits)
    group = _drawn_whole(corpus, places) if group is None else group
    return LabelledSample(
        places,
        coded.codes[rows].astype(np.int64),
        coded.names,
        label_parts(table, rows, coded.codes[rows].astype(np.int64), coded.names),
        _weights(table, rows, weight, len(corpus)),
        targeted,
        None if survey_weight is None else _survey_weights(corpus, survey_weight, places),
        resampling_keys(corpus.column(group)) if group else None,
    )


def _drawn_whole(corpus: Table, places: Ints) -> str | None:
    """A column of documents, if the labelled rows come from far fewer than chance would give."""
    for name in source_columns(corpus):
        with muted():
            documents = categories(corpus.column(name), exact=True).codes + 1
        touched = (1 - (1 - len(places) / len(corpus)) ** np.bincount(documents)).sum()
        if 1 < len(np.unique(documents[places])) < _CLUSTERED * touched:
            note(
                f"The labelled rows come in clusters of one {quoted(name)}, and the intervals "
                "allow for that. <<group=none>> takes them as drawn one by one."
            )
            return name
    return None


def _survey_weights(corpus: Table, name: str, labelled: Ints) -> Floats:
    weights = corpus.numbers(name)
    if len(odd := np.flatnonzero(~(weights >= 0))):
        raise LectError(
            f"Row {odd[0] + 1:,} of {corpus.source} has a blank or negative {quoted(name)}. Give "
            "every row its survey weight, labelled or not; 0 leaves a row out."
        )
    if np.count_nonzero(weights[labelled]) < LEAST_LABELS:
        raise LectError(f"Under {LEAST_LABELS} labelled rows have a {quoted(name)} above 0.")
    return np.asarray(weights / weights.mean())


def _weights(table: Table, rows: Ints, weight: str | None, corpus_rows: int) -> Floats:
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
    # A sample that lect drew may be labelled only in part.
    least = 0 if table.find(weight) == table.match(WEIGHT_COLUMN) else 1 / _PLAUSIBLE_TOTAL
    if weights.min() < 0.999 or not least <= weights.sum() / corpus_rows <= _PLAUSIBLE_TOTAL:
        raise LectError(
            f"{quoted(weight)} can't be one over each row's chance of being labelled: such "
            f"weights are 1 or more and add up to about the {corpus_rows:,} rows, but these start "
            f"at {weights.min():.3g} and add up to {weights.sum():,.0f}. If they say how much each "
            f"respondent counts, give <<survey_weight={weight}>> in place of <<weight>>."
        )
    return np.asarray(weights / weights.mean())
