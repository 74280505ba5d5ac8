"""The labelled sample of a corpus: its rows, labels and sampling weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lect.core.arrays import Bools, Floats, Ints, Keys
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import muted, note
from lect.core.parameters import worded
from lect.inference.matching import locate
from lect.io.columns.cells import categories
from lect.io.columns.label_sets import label_matrix
from lect.io.columns.numbers import numbers
from lect.io.roles import WEIGHT_COLUMN, named_group, source_columns, targeted_rows, usual_column
from lect.io.table import Table
from lect.stats.coded_items import label_parts
from lect.stats.folds import resampling_keys

ONE, SEVERAL, NUMBER = "one label", "several labels", "number"
LEAST_LABELS, _MOST_LABELS = 20, 2000
_PLAUSIBLE_TOTAL = 3  # how many times the rows, or what part of them, weights may stand for
_CLUSTERED = 0.6  # of the documents that a random sample of rows would touch


@dataclass(frozen=True)
class LabelledSample:
    rows: Ints
    """Positions in the corpus."""
    codes: Ints
    names: list[str]
    truth: Floats
    """Rows by labels, with a tied row shared among its labels; or one column of numbers."""
    kind: str
    weights: Floats
    targeted: bool
    """Whether a coding round marked any of them as not drawn at random."""
    survey_weights: Floats | None
    clusters: Keys | None
    """These two have a value for every row of the corpus."""
    extra: "LabelledSample | None" = None
    """Labelled rows outside the random sample, which only train."""

    def among(self, keep: Bools) -> "LabelledSample":
        own = {name: getattr(self, name)[keep] for name in ("rows", "codes", "truth", "weights")}
        return replace(self, **own)

    def for_label(self, label: int, names: list[str]) -> "LabelledSample":
        """One of several labels, against its absence."""
        ticks = self.truth[:, label]
        truth, codes = np.column_stack([1 - ticks, ticks]), ticks.astype(np.int64)
        extra = self.extra and self.extra.for_label(label, names)
        return replace(self, truth=truth, codes=codes, names=names, kind=ONE, extra=extra)


def not_random(difference: str) -> str:
    return (
        f"The labelled rows are no random sample: {difference}. So there is no interval, and the "
        "estimates may be far off. Draw rows to label with "
    ) + worded(
        "`lect classify sample`, give their sampling weights with <<weight>> or, if whole "
        "documents were drawn, name those with <<group>>."
    )


def _coded(
    table: Table, label: str, missing: Sequence[str], kind: str
) -> tuple[Ints, Ints, list[str], Floats]:
    """The labelled rows, their codes, the labels, and the rows by labels."""
    if kind == SEVERAL:
        matrix, coded, names = label_matrix(table.column(label))
        return (
            np.flatnonzero(coded),
            np.zeros(coded.sum(), np.int64),
            names,
            matrix[coded].astype(float),
        )
    cells = table.labels(label, missing)
    found = categories(cells)
    rows = np.flatnonzero(found.codes >= 0)
    codes = found.codes[rows].astype(np.int64)
    if kind == NUMBER:
        return rows, codes, found.names, numbers(cells, table.conventions)[rows, None]
    if len(found.names) > _MOST_LABELS:
        raise LectError(
            f"{quoted(label)} has {len(found.names):,} different labels; the limit is "
            f"{_MOST_LABELS:,}. Check the label column, or merge rare labels."
        )
    return rows, codes, found.names, label_parts(table, rows, codes, found.names)


def read_labels(
    corpus: Table, apart: Table | None, text: str, label: str, weight: str | None,
    survey_weight: str | None, group: str | None, columns: Sequence[str], missing: Sequence[str],
    kind: str,
) -> LabelledSample:  # fmt: skip
    """The labels in the corpus itself, or in a table `apart` that has some of its rows.

    `columns` are the corpus's others on which the result depends.
    """
    table = corpus if apart is None else apart
    table.check_apart(text, label)
    rows, codes, names, truth = _coded(table, label, missing, kind)
    if len(rows) < LEAST_LABELS or len(names) < 2:
        raise LectError(
            f"An estimate needs at least {LEAST_LABELS} labelled rows with at least 2 different "
            f"labels, but {table.source} has {len(rows):,} with {listed(names) or 'none'}. "
            "Draw more with `lect classify sample`."
        )
    targeted = targeted_rows(table).to_numpy()[rows]
    drawn = ~targeted if (~targeted).sum() >= LEAST_LABELS else np.ones(len(rows), bool)
    if group is not None and not corpus.match(group):
        group = named_group(group) or ""
    traits = [corpus.find(name) for name in (*columns, survey_weight, group) if name]
    places = rows if apart is None else locate(corpus, apart, rows, text, label, traits)
    group = _drawn_whole(corpus, places[drawn]) if group is None else group
    found = LabelledSample(
        places,
        codes,
        names,
        truth,
        kind,
        _weights(table, rows, weight, len(corpus)),
        bool(targeted[drawn].any()),
        None if survey_weight is None else _survey_weights(corpus, survey_weight, places),
        resampling_keys(corpus.column(group)) if group else None,
    )
    if drawn.all():
        return found
    note(
        f"The estimate rests on the {drawn.sum():,} texts of the random sample. The other "
        f"{(~drawn).sum():,} were chosen for being hard, and only train."
    )
    return replace(found.among(drawn), extra=found.among(~drawn))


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
    if (
        weights.max() <= 1
        and 1 / _PLAUSIBLE_TOTAL <= (1 / weights).sum() / corpus_rows <= _PLAUSIBLE_TOTAL
        and weights.min() < 0.999
    ):
        note(f"{quoted(weight)} is read as each row's chance of being labelled.")
        weights = 1 / weights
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
