"""Long tables, wide tables and one file per coder, as one row per code."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import polars as pl

from lect.coders.coder_columns import are_counts, candidate_columns, coder_columns
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note
from lect.io import ReadOptions, Table, as_table
from lect.io.columns.cells import as_text
from lect.io.roles import ID, USUAL_NAMES, check_ids, named_role, ruling_column, usual_column
from lect.io.table import Variable, name_key
from lect.io.tables.read import split_source
from lect.stats.coded_items import label_columns, ticked_columns

_ROLES = ("item", "coder", "label")


@dataclass(frozen=True)
class LongTable:
    """Three aligned columns, and the rest of each code's row."""

    item: pl.Series
    coder: pl.Series
    label: pl.Series
    others: Table
    declared: Variable
    """What the source says of the labels."""
    wide: bool = False
    anonymous: bool = False
    """Whether the source only counts the codes, so that `coder` just numbers them."""

    def filter(self, keep: pl.Series) -> "LongTable":
        frame = self.others.frame
        others = self.others.with_frame(frame.filter(keep) if frame.width else frame)
        columns = (column.filter(keep) for column in (self.item, self.coder, self.label))
        item, coder, label = columns
        return replace(self, item=item, coder=coder, label=label, others=others)


Source = tuple[Table, str | None]
"""A table, and the coder whose file it is."""


def read_sources(
    data: Any, named: Sequence[str | None], options: ReadOptions | None
) -> list[Source]:
    """A file's coder is the NAME of `FILE=NAME`, its coder column, or else the file's name."""
    wanted = named if any(named) else list(_ROLES)
    if isinstance(data, list | tuple) and data and isinstance(data[0], str | os.PathLike):
        if len(data) > 1:
            return _read_files(data, wanted, options)
        data = data[0]
    try:
        table = as_table(data, wanted, options)
    except LectError as error:
        if "sheet" not in error.parameters or (options and options.sheet):
            raise
        table = as_table(data, wanted, replace(options or ReadOptions(), sheet="all"))
        if any(table.match(name) for name in (*USUAL_NAMES["coder"], *filter(None, named[1:2]))):
            raise
    if not len(table):
        raise LectError(f"There are no rows in {table.source}, so there are no codes to compare.")
    has_sheets = table.details.get("format") == "workbook" and "sheet" in table.frame
    lacks_coders = not (named[1] or usual_column(table, "coder"))
    if has_sheets and lacks_coders and (any(named[2:]) or usual_column(table, "label")):
        note("Read each sheet as one coder's codes. <<sheet>> reads one alone.")
        table = table.with_frame(table.frame.rename({"sheet": "coder"}))
    return [(table, None)]


def _read_files(
    sources: Sequence[Any], wanted: Sequence[str | None], options: ReadOptions | None
) -> list[Source]:
    files = [split_source(source) for source in sources]
    if len({path.resolve() for path, _ in files}) < len(files):
        raise LectError("A file is named twice, and would agree with itself. Name each once.")
    stems = [path.name.removesuffix(".gz").rsplit(".", 1)[0] for path, _ in files]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [str(path) for path, _ in files]
    found: list[Source] = []
    for (path, given), stem in zip(files, stems, strict=True):
        table = as_table(path, wanted, options)
        has_coders = wanted[1] not in (None, "coder") or usual_column(table, "coder")
        found.append((table, given or (None if has_coders else stem)))
    return found


def from_tables(
    sources: list[Source],
    item: str | None,
    coder: str | None,
    label: str | None,
    coders: Sequence[str] | None,
) -> LongTable:
    if coders and (coder or label):
        raise LectError(
            "<<coders>> is for a table with a column per coder, and <<coder>> and <<label>> are "
            "for one with a row per code. Give one or the other."
        )
    if len(sources) > 1:
        return _from_files(sources, item, coder, label)
    table = sources[0][0]
    people = table.find(coder) if coder else usual_column(table, "coder")
    if not coders and (people or label or usual_column(table, "label")):
        is_bare = not (item or label or usual_column(table, "item") or usual_column(table, "label"))
        if people and is_bare and table.frame.width > 2 and table.frame[people].is_unique().all():
            return _from_coder_rows(table, people)
        return _from_long(table, item, coder, label)
    return _from_wide(table, table.find(item) if item else usual_column(table, "item"), coders)


def _from_coder_rows(table: Table, coder: str) -> LongTable:
    note(f"Read a row for each {quoted(coder)}, and each other column as an item.")
    cells = pl.DataFrame([as_text(table.column(name)) for name in table.frame.columns])
    rows = cells.unpivot(index=coder, variable_name="\0item", value_name="\0label")
    others = table.with_frame(pl.DataFrame())
    return LongTable(
        rows["\0item"].alias("item"),
        rows[coder],
        rows["\0label"].alias("label"),
        others,
        Variable(),
        wide=True,
    )


def _column(table: Table, role: str, name: str | None) -> str:
    found = table.find(name) if name else usual_column(table, role)
    if found is None and role != "coder":
        coder = usual_column(table, "coder")
        ids = [n for n in table.frame.columns if named_role(n) == ID and n != coder]
        found = table.match("value") if role == "label" else ids[0] if len(ids) == 1 else None
    if found is None:
        others = ", name each coder's column with <<coders>>, or give one file per coder"
        several = ", or several with <<variables>>" * (role == "label")
        raise LectError(
            f"Which of {listed(table.frame.columns)} in {table.source} holds the {role}? "
            f"Name it with <<{role}>>{others if role == 'coder' else several}."
        )
    return found


def _from_long(table: Table, item: str | None, coder: str | None, label: str | None) -> LongTable:
    if label and (ticks := label_columns(table, label)):
        joined = ticked_columns(table, label).alias(label)
        declared = {**table.variables, label: Variable(literal=True, multilabel=True)}
        frame = table.frame.drop(ticks).with_columns(joined)
        table = replace(table.with_frame(frame), variables=declared)
    names = [_column(table, *pair) for pair in zip(_ROLES, (item, coder, label), strict=True)]
    if len(set(names)) < 3:
        raise LectError("<<item>>, <<coder>> and <<label>> must name three different columns.")
    if label is None and name_key(names[2]) != "label":
        note(f"The codes are read from {quoted(names[2])}. <<label>> names another column.")
    items, coders, labels = map(table.column, names)
    others = table.with_frame(table.frame.drop(names))
    return LongTable(
        check_ids(items), check_ids(coders), labels, others, table.variable(labels.name)
    )


def _from_files(
    sources: list[Source], item: str | None, coder: str | None, label: str | None
) -> LongTable:
    parts = []
    for table, name in sources:
        column = (table.find(coder) if coder else usual_column(table, "coder")) or "coder"
        if name is not None:
            table = table.with_frame(table.frame.with_columns(pl.lit(name).alias(column)))
        parts.append(_from_long(table, item, column, label))
    items, coders, labels = (
        pl.concat([as_text(getattr(part, role)) for part in parts]) for role in _ROLES
    )
    # A column of row numbers keeps the height of a file that has no other columns.
    rest = [
        pl.DataFrame([part.item.is_null().alias("\0"), *map(as_text, part.others.frame)])
        for part in parts
    ]
    conventions = parts[0].others.conventions
    others = Table(pl.concat(rest, how="diagonal").drop("\0"), "the files", conventions=conventions)
    return LongTable(items, coders, labels, others, parts[0].declared)


def _from_wide(table: Table, item: str | None, coders: Sequence[str] | None) -> LongTable:
    frame = table.frame
    items = check_ids(frame[item]) if item else pl.int_range(1, len(table) + 1, eager=True)
    if coders:
        names = list(dict.fromkeys(name for given in coders for name in _matching(table, given)))
    elif are_counts(cells := candidate_columns(table, item)):
        return _from_counts(table, items, cells)
    else:
        names = coder_columns(table, item, cells)
        note(f"Read {listed(names)} as one coder each. <<coders>> names other columns.")
    if item in names:
        raise LectError(f"Column {quoted(item)} can't be both the item and a coder.")
    columns = list(map(table.column, names))
    if len({column.dtype for column in columns}) > 1:
        columns = list(map(as_text, columns))
    rest, ruling = frame.drop([*names, item] if item else names), ruling_column(table, names)
    others = pl.concat([rest] * (len(names) + bool(ruling)))
    if ruling is not None:
        columns = list(map(as_text, (*columns, table.column(ruling))))
        is_ruling = pl.int_range(others.height) >= len(names) * len(table)
        others, names = others.with_columns(is_ruling.alias(ruling)), [*names, ruling]
    return LongTable(
        pl.concat([items] * len(names)),
        pl.concat([pl.repeat(name, len(table), eager=True) for name in names]),
        pl.concat(columns).alias(", ".join(names[:3])),
        table.with_frame(others),
        _shared_declaration(list(map(table.variable, names))),
        wide=True,
    )


def _from_counts(table: Table, items: pl.Series, cells: dict[str, pl.Series]) -> LongTable:
    note(
        f"Read {listed(cells)} as labels, with the number of coders who chose each. If they are "
        "coders, name them with <<coders>>."
    )
    counts = pl.DataFrame(cells).fill_null("0").cast(pl.Int64).to_numpy()
    rows, labels = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(cells))
    turns = pl.Series(np.arange(len(rows)) - np.searchsorted(rows, rows) + 1)
    rest = table.frame.drop(*cells, items.name, strict=False)
    others = table.with_frame(rest[rows] if rest.width else rest)
    said = pl.Series("label", list(cells)).gather(labels)
    return LongTable(
        items.gather(rows), turns, said, others, Variable(literal=True), anonymous=True
    )


def _shared_declaration(variables: list[Variable]) -> Variable:
    """The fullest list of categories, at a level only if every coder's column has that level."""
    fullest = max(variables, key=lambda variable: len(variable.categories))
    return fullest if len({v.level for v in variables}) == 1 else replace(fullest, level=None)


def _matching(table: Table, pattern: str) -> list[str]:
    """The column of that name, or the columns that a pattern such as `rater*` matches."""
    columns = table.frame.columns if "*" in pattern and not table.match(pattern) else []
    found = [name for name in columns if fnmatchcase(name.casefold(), pattern.casefold())]
    return found or [table.find(pattern)]
