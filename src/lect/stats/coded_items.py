"""Tables with several codes for an item, such as a coding round, as one row for each item."""

from collections.abc import Collection
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Bools, Floats, Ints, Keys
from lect.core.errors import LectError, counted, listed, quoted
from lect.core.estimator import DEFAULT_SEED
from lect.core.hashing import mix, text_keys
from lect.core.messages import muted, note
from lect.io import Table
from lect.io.codebook import NUMBER, read_codebook
from lect.io.columns.cells import as_series, as_text, categories, codes_among, comma_list, fold
from lect.io.columns.label_sets import (
    INAPPLICABLE,
    are_joined,
    from_columns,
    joined_labels,
    label_matrix,
)
from lect.io.columns.missing import without_missing
from lect.io.columns.numbers import holds_codes, looks_numeric, numbers
from lect.io.roles import ruling_column, ruling_rows, usual_column
from lect.io.table import Variable, name_key
from lect.stats.votes import plurality

_CODER, _ITEM, _RIVALS = "\0coder", "\0item", "\0rivals"
_SHORT_ANSWER_CHARS = 30


def label_columns(table: Table, label: str) -> list[str]:
    """The columns that a label such as `ann,bo` or `topic_*` names; none if it names one."""
    if table.match(label):
        return []
    if "*" in str(label):
        return [
            name for name in table.frame.columns if fnmatchcase(name.casefold(), label.casefold())
        ]
    names = comma_list(str(label)) or []
    return list(map(table.find, names)) if len(names) > 1 else []


def stacked_codes(table: Table, label: str) -> Table:
    """A table with a column for each of the coders in `label`, as one with a row for each code."""
    if not (names := label_columns(table, label)):
        return table
    ruling = [name for name in [ruling_column(table, names)] if name]
    rest = table.frame.drop(*names, *ruling).with_row_index(_ITEM)
    parts = [
        rest.with_columns(
            as_text(table.column(name)).alias(label),
            pl.lit(name).alias(_CODER),
            *(pl.lit(name in ruling).alias(column) for column in ruling),
        )
        for name in (*names, *ruling)
    ]
    return table.with_frame(pl.concat(parts))


def ticked_columns(table: Table, label: str, missing: Collection[str] = ()) -> pl.Series:
    """The columns that `label` names, a label each, as one column of joined labels."""
    names, stem = label_columns(table, label), label.partition("*")[0] if "*" in label else ""
    titles = [name[len(stem) :].strip(" _-:.[]") or name for name in names]
    return from_columns([without_missing(table.column(name), missing) for name in names], titles)


def is_multilabel(table: Table, label: str, multilabel: bool | None) -> bool:
    """Whether texts have several labels. Cells that plainly join some stop the command."""
    if multilabel is not None or not table.match(label):
        return bool(multilabel)
    declared = table.variable(table.find(label))
    if declared.multilabel or declared.level is not None:
        return declared.multilabel
    with muted():
        cells = table.labels(label, known=as_text(table.column(label)).drop_nulls().unique()[:1000])
        distinct = as_text(cells).drop_nulls().unique()
        are_numbers = looks_numeric(distinct).all() and not holds_codes(distinct, table.conventions)
    if not are_numbers and are_joined(cells):
        joined = distinct.filter(distinct.str.contains(r"[|;#,\n]")).sort().to_list()
        raise LectError(
            f"Cells of {quoted(label)} such as {listed(joined, 2)} seem to hold several labels. "
            "Give <<multilabel=True>>, or <<multilabel=False>> if each combination is a class."
        )
    return False


def _items(table: Table, text: str, coder: str | None, by_text: bool) -> tuple[Keys, Ints, Ints]:
    """Each item's key and first row, and each row's item. With a `coder`, none codes one twice."""
    item, parts = table.match(_ITEM) or usual_column(table, "item"), {}
    if table.match(text) or table.text_column:
        parts["text"] = fold(as_series(table.texts(text)))
    # A column such as `subject` may be a variable with a few values.
    if item is not None and table.frame[item].n_unique() ** 2 >= len(table):
        parts["item"] = as_text(table.column(item))
    else:
        # Many people give the same short answer.
        is_apart = (
            parts["text"].str.len_chars() < _SHORT_ANSWER_CHARS * (not by_text) if parts else 1
        )
        parts["row"] = pl.int_range(1, len(table) + 1, eager=True) * is_apart
    named, copies = pl.DataFrame(parts).fill_null(""), []
    if coder is not None:
        copies = [pl.int_range(pl.len()).over(*parts, as_text(table.column(coder)).alias(_CODER))]
    names = named.select(pl.concat_str(*parts, *copies, separator="\x1f")).to_series().to_list()
    return np.unique(text_keys(names), return_index=True, return_inverse=True)


def _counted(table: Table, items: Ints, coded: Bools) -> Ints:
    """The rows whose codes count: only the rulings, for an item that has one."""
    if (rulings := ruling_rows(table)) is None:
        return np.flatnonzero(coded)
    # In a round, a ruling's blank says that the variable doesn't apply.
    ruled = rulings.to_numpy() & (coded | (table.codebook is not None))
    return np.flatnonzero(coded & (ruled | ~np.isin(items, items[ruled])))


def with_inapplicable(table: Table, label: str, codebook: Any) -> Table:
    """Where a coded text's variable didn't apply, a label says so: it is part of the sample too."""
    if (stated := table.codebook or codebook) is None or not (name := table.match(label)):
        return table
    book = read_codebook(stated)
    question = next((q for q in book.questions if name_key(q.name) == name_key(name)), None)
    if question is None or not question.when or not table.match(question.when[0]):
        return table
    if question.kind == NUMBER:
        raise LectError(f"{quoted(name)} is a number that some texts lack. Keep only the others.")
    gate = with_inapplicable(table, question.when[0], book).column(question.when[0])
    skipped = pl.Series(~book.applies(question, gate)) & (as_text(gate).fill_null("") != "")
    filled = as_text(table.column(name)).set(skipped, INAPPLICABLE)
    return table.with_frame(table.frame.with_columns(filled))


def without_inapplicable(table: Table, label: str) -> Table:
    """A model learns only from the texts of which its question was asked."""
    if (name := table.match(label)) is None or table.frame[name].dtype != pl.String:
        return table
    if INAPPLICABLE not in table.frame[name]:
        return table
    return table.with_frame(table.frame.with_columns(pl.col(name).replace(INAPPLICABLE, None)))


def one_row_per_item(
    table: Table, text: str, label: str, missing: Collection[str] = (), numeric: bool = False,
    known: Collection[str] = (),
) -> Table:  # fmt: skip
    """Each item once, with its coders' commonest label or, if `numeric`, their mean.

    A table that names no coder is returned as it is. The seed is fixed, since labels are data.
    """
    table = stacked_codes(table, label)
    coder = table.match(_CODER) or usual_column(table, "coder")
    if coder is None or coder == table.find(label):
        return table
    keys, firsts, items = _items(table, text, coder, by_text=False)
    if len(keys) == len(table):
        return table
    with muted():
        labels = table.labels(label, missing, known)
        codes = categories(labels).codes
    if not len(coded := _counted(table, items, codes >= 0)):
        return table
    chosen, rivals = (coded[at] for at in plurality(items[coded], codes[coded], keys, DEFAULT_SEED))
    firsts[items[chosen]] = chosen
    firsts.sort()
    frame, votes = table.frame[firsts], np.bincount(items[coded], minlength=len(keys))
    tied = pl.DataFrame({_ITEM: items[rivals], _RIVALS: as_text(labels).gather(rivals)})
    tied = pl.DataFrame({_ITEM: items[firsts]}).join(
        tied.group_by(_ITEM).agg(_RIVALS), _ITEM, "left", maintain_order="left"
    )
    is_coded = pl.Series(votes[items[firsts]] > 0)
    frame = frame.with_columns(tied[_RIVALS], pl.when(is_coded).then(frame[table.find(label)]))
    if numeric:
        sums = np.bincount(items[coded], numbers(labels, table.conventions)[coded], len(keys))
        means = (sums / np.where(votes, votes, np.nan))[items[firsts]]
        frame = frame.with_columns(pl.Series(table.find(label), means, nan_to_null=True))
    _note_several(
        votes, "their mean" if numeric else "the commonest, and ties are shared out evenly"
    )
    return table.with_frame(frame.drop(_CODER, _ITEM, strict=False))


def one_set_per_item(table: Table, text: str, label: str, missing: Collection[str] = ()) -> Table:
    """Each item once, with its labels joined in one cell: those that most of its coders gave."""
    if names := label_columns(table, label):
        cells = ticked_columns(table, label, missing)
    else:
        cells, label = table.label_lists(label, missing), table.find(label)
    matrix, coded, labels = label_matrix(cells)
    coder = usual_column(table, "coder")
    # Where no cell has two labels, a text's rows are its labels.
    is_row_per_label = not names and not (matrix.sum(axis=1) > 1).any()
    keys, firsts, items = _items(table, text, None, by_text=is_row_per_label)
    rows = _counted(table, items, coded)
    # Otherwise each row is a whole set, and so another coder's.
    people = 0 * rows if is_row_per_label else rows
    if coder is not None:
        with muted():
            people = categories(table.column(coder)).codes[rows].astype(np.int64)
    pairs, pair = np.unique(np.column_stack([items[rows], people]), axis=0, return_inverse=True)
    # Only the ticks are counted, as there may be thousands of labels.
    row, which = matrix[rows].nonzero()
    width = max(len(labels), 1)
    by_pair, which = np.divmod(np.unique(pair.ravel()[row] * width + which), width)
    places, sums = np.unique(pairs[by_pair, 0].astype(np.int64) * width + which, return_counts=True)
    item, which = np.divmod(places, width)
    votes = np.bincount(pairs[:, 0], minlength=len(keys))
    lots = (mix(keys[item] ^ text_keys(labels)[which]) & np.uint64(1)) - 0.5
    won = np.zeros((len(keys), len(labels)), bool)
    won[item, which] = 2 * sums + lots > votes[item]
    order = np.argsort(firsts)
    joined = joined_labels(won[order], labels, votes[order] > 0)
    _note_several(votes, "the labels that most gave, and ties drawn by lot")
    merged = table.with_frame(table.frame[firsts[order]].with_columns(joined.alias(label)))
    return replace(
        merged, variables={**table.variables, label: Variable(literal=True, multilabel=True)}
    )


def _note_several(votes: Ints, rule: str) -> None:
    if several := int((votes > 1).sum()):
        note(
            f"{counted(several, 'text has', 'texts have')} several codes. Each counts once, with "
            f"{rule}."
        )


def label_parts(table: Table, rows: Ints, codes: Ints, names: list[str]) -> Floats:
    """Rows by labels: 1 for a row's label, unless its coders tied, when it is shared among them."""
    parts, frame = np.eye(len(names))[codes], table.frame[rows]
    columns = [table.match(f"p_{name}") for name in names]
    if _RIVALS in frame:
        rivals = frame.select(_RIVALS).with_row_index().explode(_RIVALS)
        labels = codes_among(rivals[_RIVALS], names)
        parts[rivals["index"].to_numpy()[labels >= 0], labels[labels >= 0]] = 1
    elif table.match("tied") and all(columns):  # as `lect coders merge` writes
        given = np.column_stack([table.numbers(str(column))[rows] for column in columns])
        tied = fold(as_text(frame[table.find("tied")])).is_in(["true", "1"]).fill_null(False)
        shared = tied.to_numpy() & (given[np.arange(len(rows)), codes] > 0.05) & (given >= 0).all(1)
        parts[shared] = given[shared]
    return np.asarray(parts / parts.sum(axis=1, keepdims=True))
