"""Tables with several codes for an item, such as a coding round, as one row for each item."""

from collections.abc import Collection

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints
from lect.core.errors import counted
from lect.core.estimator import DEFAULT_SEED
from lect.core.hashing import text_keys
from lect.core.messages import muted, note
from lect.io import Table
from lect.io.columns.cells import as_series, as_text, categories, codes_among, comma_list, fold
from lect.io.columns.numbers import numbers
from lect.io.roles import usual_column
from lect.stats.votes import plurality

_CODER, _ITEM, _RIVALS = "\0coder", "\0item", "\0rivals"
_SHORT_ANSWER_CHARS = 30


def coder_columns(table: Table, label: str) -> list[str]:
    """The columns that a label such as `ann,bo` names; none if it names one."""
    names = [] if table.match(label) else comma_list(str(label)) or []
    return list(map(table.find, names)) if len(names) > 1 else []


def stacked_codes(table: Table, label: str) -> Table:
    """A table with a column for each of the coders in `label`, as one with a row for each code."""
    if not (names := coder_columns(table, label)):
        return table
    rest = table.frame.drop(names).with_row_index(_ITEM)
    parts = [
        rest.with_columns(as_text(table.column(name)).alias(label), pl.lit(name).alias(_CODER))
        for name in names
    ]
    return table.with_frame(pl.concat(parts))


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
    item, parts = table.match(_ITEM) or usual_column(table, "item"), {}
    if table.match(text) or table.text_column:
        parts["text"] = fold(as_series(table.texts(text)))
    if item is not None:
        parts["item"] = as_text(table.column(item))
    elif parts:
        # Many people give the same short answer.
        is_short = parts["text"].str.len_chars() < _SHORT_ANSWER_CHARS
        parts["row"] = pl.int_range(1, len(table) + 1, eager=True) * is_short
    if not parts:
        return table
    # One coder's codes of equal texts are of different items, as with a survey's stock answers.
    copy = pl.int_range(pl.len()).over(*parts, "coder")
    named = pl.DataFrame({**parts, "coder": as_text(table.column(coder))}).fill_null("")
    names = named.select(pl.concat_str(*parts, copy, separator="\x1f")).to_series().to_list()
    keys, firsts, items = np.unique(text_keys(names), return_index=True, return_inverse=True)
    if len(keys) == len(table):
        return table
    with muted():
        labels = table.labels(label, missing, known)
        codes = categories(labels).codes
    if not len(coded := np.flatnonzero(codes >= 0)):
        return table
    chosen, rivals = (coded[at] for at in plurality(items[coded], codes[coded], keys, DEFAULT_SEED))
    firsts[items[chosen]] = chosen
    firsts.sort()
    frame, votes = table.frame[firsts], np.bincount(items[coded], minlength=len(keys))
    tied = pl.DataFrame({_ITEM: items[rivals], _RIVALS: as_text(labels).gather(rivals)})
    tied = pl.DataFrame({_ITEM: items[firsts]}).join(
        tied.group_by(_ITEM).agg(_RIVALS), _ITEM, "left", maintain_order="left"
    )
    frame = frame.with_columns(tied[_RIVALS])
    if numeric:
        sums = np.bincount(items[coded], numbers(labels, table.conventions)[coded], len(keys))
        means = (sums / np.where(votes, votes, np.nan))[items[firsts]]
        frame = frame.with_columns(pl.Series(table.find(label), means, nan_to_null=True))
    if several := int((votes > 1).sum()):
        rule = "their mean" if numeric else "the commonest, and ties are shared out evenly"
        texts = counted(several, "text has", "texts have")
        note(f"{texts} several codes. Each counts once, with {rule}.")
    return table.with_frame(frame.drop(_CODER, _ITEM, strict=False))
