"""Texts with their labels, groups and times, from files or a frame."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from lect.classify.targets import Quantity, SeveralLabels, Target
from lect.io import ReadOptions, Table, as_table, read_tables
from lect.io.codebook import read_codebook
from lect.io.roles import cluster_column, named_group, source_columns
from lect.io.tables.read import split_source
from lect.stats.coded_items import one_row_per_item, one_set_per_item

_FEWEST_GROUPS = 15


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
    codebook: Any = None,
) -> Table:
    """A frame, or files that may be `FILE=LABEL`, as one table.

    With a codebook, the column of one of its variables may be absent: then no text is labelled.
    """
    unlabelled = (
        [] if codebook is None else ["label", *(q.name for q in read_codebook(codebook).questions)]
    )
    sources = [data] if isinstance(data, str | os.PathLike) else data
    are_files = isinstance(sources, list | tuple) and all(
        isinstance(s, str | os.PathLike) for s in sources
    )
    if not are_files:
        table = as_table(data, options=options)
    elif unlabelled and len(sources) == 1 and split_source(sources[0])[1] is None:
        table = as_table(sources[0], [text, *others], options)
    else:
        return read_tables(sources, text, label, others, options)
    if label in unlabelled and not table.match(label):
        return table.with_frame(table.frame.with_columns(pl.lit(None, pl.String).alias(label)))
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

    By default a repeating id or document gives the groups, and a `group` of "none" gives none.
    """
    table = labelled_table(data, text, label, [named_group(group), time], options)
    if isinstance(target, SeveralLabels):
        table = one_set_per_item(table, text, label, missing)
    else:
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
    given = labels.drop_nulls()
    # Where the label is the person, holding people out would leave nothing to learn from.
    same = [
        column.name
        for column in labelled.frame.select(source_columns(labelled))
        if pl.DataFrame({"a": column, "b": given}).n_unique()
        == column.n_unique()
        == given.n_unique()
    ]
    return cluster_column(labelled, None, [labels.name, *same], _FEWEST_GROUPS)
