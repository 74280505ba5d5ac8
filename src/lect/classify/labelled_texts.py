"""Texts with their labels, groups and times, from files or a frame."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from lect.classify.targets import Quantity, Target
from lect.core.errors import quoted
from lect.core.messages import note
from lect.io import ReadOptions, Table, as_table, read_tables
from lect.io.columns.cells import as_text
from lect.io.roles import named_group, repeating_id
from lect.io.tables.read import split_source
from lect.stats.coded_items import one_row_per_item


class LabelledTexts(NamedTuple):
    texts: list[str]
    labels: pl.Series
    groups: pl.Series | None
    times: pl.Series | None


def labelled_table(
    data: Any,
    text: str,
    label: str,
    others: list[str | None],
    options: ReadOptions | None,
    may_lack_labels: bool = False,
) -> Table:
    """A frame, or files that may be `FILE=LABEL`, as one table."""
    sources = [data] if isinstance(data, str | os.PathLike) else data
    are_files = isinstance(sources, list | tuple) and all(
        isinstance(s, str | os.PathLike) for s in sources
    )
    if not are_files:
        table = as_table(data, options=options)
    elif may_lack_labels and len(sources) == 1 and split_source(sources[0])[1] is None:
        table = as_table(sources[0], [text, *others], options)
    else:
        return read_tables(sources, text, label, others, options)
    if may_lack_labels and label == "label" and not table.match(label):
        return table.with_frame(table.frame.with_columns(label=pl.lit(None, pl.String)))
    return table


def labelled_columns(
    data: Any,
    text: str,
    label: str,
    group: str | None,
    time: str | None,
    options: ReadOptions | None,
    target: Target,
    missing: Sequence[str] = (),
    known: Sequence[str] = (),
) -> LabelledTexts:
    """Labels are null where they are `missing`. The `known` ones are never doubted.

    By default a repeating id gives the groups, and a `group` of "none" gives none.
    """
    table = labelled_table(data, text, label, [named_group(group), time], options)
    table = one_row_per_item(table, text, label, missing, isinstance(target, Quantity), known)
    table.check_apart(text, label)
    labels = target.read(table, table.labels(label, missing, known))
    if group is None and time is None:
        group = _default_group(table, labels)
    elif group is not None and not table.match(group):
        group = named_group(group)
    groups, times = (None if name is None else table.column(name) for name in (group, time))
    return LabelledTexts(table.texts(text), labels, groups, times)


def _default_group(table: Table, labels: pl.Series) -> str | None:
    labelled = table.with_frame(table.frame.filter(labels.is_not_null()))
    if (group := repeating_id(labelled, [labels.name])) is None:
        return None
    # Where the label is the person, holding people out would leave nothing to learn from.
    pairs = pl.DataFrame({"group": as_text(labelled.column(group)), "label": labels.drop_nulls()})
    if pairs.n_unique() == pairs["group"].n_unique() == pairs["label"].n_unique():
        return None
    note(
        f"{quoted(group)} repeats, so rows that share it are scored as one group. <<group=none>> "
        "scores them apart."
    )
    return group
