"""Texts with their labels, groups and times, from files or a frame."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from lect.classify.targets import Quantity, SeveralLabels, Target
from lect.core.arrays import Bools
from lect.core.errors import LectError, quoted
from lect.io import ReadOptions, Table, as_table, read_tables
from lect.io.codebook import read_codebook
from lect.io.columns.cells import as_text, codes_among
from lect.io.columns.numbers import looks_numeric
from lect.io.roles import (
    cluster_column,
    determining_column,
    named_group,
    source_columns,
    targeted_rows,
)
from lect.io.tables.read import split_source
from lect.stats.coded_items import one_row_per_item, one_set_per_item, without_inapplicable

_FEWEST_GROUPS, _FEWEST_SCORED = 15, 20


class LabelledTexts(NamedTuple):
    texts: list[str]
    labels: pl.Series
    groups: pl.Series | None
    times: pl.Series | None
    scored: Bools | None
    """The random sample, if other texts were chosen for being hard."""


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
        names = [name for q in read_codebook(codebook).questions for name in q.labels]
        for column in table.frame:
            cells = as_text(column).drop_nulls().unique().head(500)
            if (
                len(cells) > 1
                and not looks_numeric(cells).all()
                and (codes_among(cells, names) >= 0).mean() > 0.5
            ):
                raise LectError(
                    f"{quoted(column.name)} holds the codebook's labels. Give "
                    f"<<label={column.name}>> to learn from them, or drop that column."
                )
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
    table = without_inapplicable(table, label)
    if isinstance(target, SeveralLabels):
        table = one_set_per_item(table, text, label, missing)
    else:
        table = one_row_per_item(table, text, label, missing, isinstance(target, Quantity), known)
    table.check_apart(text, label)
    labels = target.read(table, table.labels(label, missing, known))
    if group is None and time is None:
        group = _default_group(table, text, labels)
    elif group is not None and not table.match(group):
        group = named_group(group)
    groups, times = (None if name is None else table.column(name) for name in (group, time))
    targeted, coded = targeted_rows(table).to_numpy(), labels.is_not_null().to_numpy()
    is_mixed = (targeted & coded).any() and (coded & ~targeted).sum() >= _FEWEST_SCORED
    return LabelledTexts(table.texts(text), labels, groups, times, ~targeted if is_mixed else None)


def _default_group(table: Table, text: str, labels: pl.Series) -> str | None:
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
    taken = [labels.name, *same]
    named = cluster_column(labelled, None, taken, _FEWEST_GROUPS)
    return named or determining_column(labelled, given, [*taken, table.find_text(text)])
