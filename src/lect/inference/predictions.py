"""Predictions for every row of a corpus, and how well they agree with the labelled rows."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, counted, listed, quoted
from lect.core.messages import muted, note
from lect.core.results import Estimate
from lect.inference.labelled_sample import NUMBER, SEVERAL, LabelledSample
from lect.io import Table
from lect.io.columns.cells import as_text, codes_among, fold
from lect.io.columns.label_sets import YES_NO, label_matrix
from lect.io.columns.missing import with_nulls
from lect.io.columns.numbers import looks_numeric
from lect.stats.coded_items import label_columns
from lect.stats.intervals import wilson

_MOST_UNUSABLE = 0.5
_TOO_GOOD = 0.98


@dataclass(frozen=True)
class CorpusPredictions:
    """Rows by labels; for a number, one column of values."""

    probabilities: Floats
    labels: Floats
    """1 for each predicted label."""
    source: str | None = None
    """The user's column, unless lect's classifier made them."""
    encoder: str | None = None

    def for_label(self, label: int) -> "CorpusPredictions":
        """One of several labels, against its absence."""
        parts = (part[:, label] for part in (self.probabilities, self.labels))
        probabilities, labels = (np.column_stack([1 - part, part]) for part in parts)
        return replace(self, probabilities=probabilities, labels=labels)

    def agreement(self, sample: LabelledSample) -> dict[str, Estimate | float]:
        """With the labelled rows, weighted to the corpus."""
        ours, theirs, weights = self.labels[sample.rows], sample.truth, sample.weights
        if sample.kind == NUMBER:
            table = np.cov(ours[:, 0], theirs[:, 0], aweights=weights)
            return {
                "correlation": float(table[0, 1] / max(np.sqrt(table[0, 0] * table[1, 1]), 1e-300))
            }
        both, true, claimed = (
            weights @ part / weights.sum() for part in (ours * theirs, theirs, ours)
        )
        found: dict[str, Estimate | float] = {}
        if sample.kind != SEVERAL:
            size, chance = weights.sum() ** 2 / (weights @ weights), true @ claimed
            found["accuracy"] = wilson(both.sum() * size, size)
            found["kappa"] = float((both.sum() - chance) / max(1 - chance, 1e-12))
        return found | {"macro_f1": float(np.mean(2 * both / np.maximum(true + claimed, 1e-12)))}

    def sentence(self, sample: LabelledSample) -> str:
        found = self.agreement(sample)
        whose = (
            "The classifier's predictions"
            if self.source is None
            else f"The predictions in {quoted(self.source)}"
        )
        if self.encoder is not None:
            whose = f"The predictions of a classifier on n-grams and {self.encoder}"
        if "correlation" in found:
            return f"{whose} correlate with the labels at {found['correlation']:.2f}."
        if "accuracy" not in found:
            return f"{whose} agree with the labels at a macro-F1 of {found['macro_f1']:.2f}."
        return (
            f"{whose} match {found['accuracy']:.1%} of the labels; Cohen's kappa is "
            f"{found['kappa']:.2f}, and macro-F1 {found['macro_f1']:.2f}."
        )


def holds_fractions(table: Table, name: str) -> bool:
    with muted():
        cells = with_nulls(as_text(table.column(name))).drop_nulls().unique()
        return bool(
            len(cells)
            and looks_numeric(cells).all()
            and (np.nan_to_num(table.numbers(name)) % 1).any()
        )


def given_predictions(table: Table, predicted: str, sample: LabelledSample) -> CorpusPredictions:
    """From a column of labels, of numbers or of one label's probability; or a column per label."""
    if columns := label_columns(table, predicted):
        values = _by_label(table, columns, sample)
    elif sample.kind == NUMBER:
        values = table.numbers(predicted)[:, None]
    elif sample.kind == SEVERAL:
        matrix, coded, _ = label_matrix(table.label_lists(predicted), sample.names)
        values = np.where(coded[:, None], matrix[:, : len(sample.names)], np.nan)
    elif (
        holds_fractions(table, predicted)
        and (codes_among(table.column(predicted), sample.names) == -2).any()
    ):
        values = _by_label(table, [table.find(predicted)], sample)
    else:
        values = _from_labels(table.column(predicted), sample.names)
    unusable = np.isnan(values.sum(axis=1))
    if unusable.mean() > _MOST_UNUSABLE or unusable[sample.rows].all():
        raise LectError(
            f"{quoted(predicted)} is blank, or none of {listed(sample.names)}, in "
            f"{counted(unusable.sum(), 'row')}. Predict every row, the labelled ones too, and "
            "spell the labels alike."
        )
    if unusable.any():
        note(
            f"{counted(unusable.sum(), 'row has', 'rows have')} no usable prediction, and get the "
            "average one."
        )
        values[unusable] = values[~unusable].mean(axis=0)
    labels = {NUMBER: values, SEVERAL: (values >= 0.5).astype(float)}.get(sample.kind)
    labels = np.eye(len(sample.names))[values.argmax(axis=1)] if labels is None else labels
    right = (labels[sample.rows] == sample.truth).all(axis=1).mean()
    if table.match("prediction_note") and right > _TOO_GOOD:
        raise LectError(
            f"{quoted(predicted)} is right on {right:.0%} of the labelled rows, as it would be if "
            "its model was trained on them, and then they can't measure its errors. Give <<text>> "
            "in place of <<predicted>>, or label a new sample and drop 'prediction_note'."
        )
    return CorpusPredictions(values, labels, predicted)


def _from_labels(cells: pl.Series, names: list[str]) -> Floats:
    codes = codes_among(cells, names)
    meanings = [YES_NO.get(name.casefold()) for name in names]
    if set(meanings) == {"0", "1"} and len(names) == 2:
        codes = codes_among(fold(as_text(cells)).replace(YES_NO), list(map(str, meanings)))
    return np.vstack([np.eye(len(names)), np.full((2, len(names)), np.nan)])[codes]


def _by_label(table: Table, columns: list[str], sample: LabelledSample) -> Floats:
    """Each column's name ends in its label. Of two labels, one column will do."""
    names, values = sample.names, np.full((len(table), len(sample.names)), np.nan)
    folded, is_pair = fold(pl.Series(names)).to_list(), len(names) == 2 and len(columns) == 1
    found = set()
    for column, key in zip(columns, fold(pl.Series(columns)), strict=True):
        owners = [
            at
            for at, name in enumerate(folded)
            if re.search(rf"(^|[\W_]){re.escape(name)}\W?$", key)
        ]
        if not owners and is_pair:
            owners = [at for at, name in enumerate(folded) if YES_NO.get(name) == "1"]
        if owners:
            found.add(owner := max(owners, key=lambda at: len(folded[at])))
            values[:, owner] = table.numbers(column)
    if is_pair and found and sample.kind != SEVERAL:
        values[:, 1 - owner] = 1 - values[:, owner]
    elif len(found) < len(names):
        raise LectError(
            f"Probabilities need a column named for each of {listed(names)}, as in p_{names[-1]}; "
            "of two labels, one will do. Give them as <<predicted=p_*>>."
        )
    if (values < -1e-6).any() or (values > 1 + 1e-6).any():
        raise LectError(f"{listed(columns)} must hold labels, or probabilities from 0 to 1.")
    return values
