"""From a survey in any layout to a table with a row per respondent."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note
from lect.dialect.layouts.cldf import read_cldf
from lect.dialect.layouts.counts import from_counts, from_tallies
from lect.dialect.layouts.gabmap import read_gabmap, transposed
from lect.dialect.layouts.long import count_column, from_long, long_columns, tallied_column
from lect.dialect.survey.places import place_columns, qualifiers
from lect.geo.sites import Sites, read_sites
from lect.io import ReadOptions, Table, as_table
from lect.io.columns.cells import as_text, comma_list
from lect.io.paths import existing
from lect.io.table import is_unnamed

Counts = str | Sequence[str] | Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """What a user says about a survey's shape. See `DialectModel.fit`."""

    sites: Any = None
    long: Sequence[str] | str | None = None
    respondent: str | None = None
    counts: Counts | None = None
    weight: str | None = None

    def with_sites_read(self) -> "Layout":
        return self if self.sites is None else replace(self, sites=read_sites(self.sites))


def arrange(
    survey: Any,
    layout: Layout,
    named: Mapping[str, str | None],
    hints: Iterable[str | None],
    options: ReadOptions | None,
    questions: Sequence[str] = (),
) -> Table:
    """`named` are the place columns by role, and `questions` the ids that are expected.

    Where the layout shows which columns are questions, `details["questions"]` lists them.
    """
    table = None
    if isinstance(survey, str | os.PathLike):
        if (table := read_cldf(existing(survey))) is not None:
            return table
        table = read_gabmap(survey, options) if os.path.isfile(survey) else None  # noqa: PTH113
    pair = comma_list(layout.long)
    if table is None:
        table = as_table(survey, [*hints, *questions, *(pair or ())], options)
    if layout.sites is not None and _has_sites_across(table, layout.sites):
        note(f"Read {table.source} with a column per place and a row per question.")
        return _of_items(transposed(table))
    is_atlas = (
        is_unnamed(table.frame.columns[0])
        and layout.sites
        and pair is None
        and layout.counts is None
    )
    # A data frame's row numbers have no name either, and may match the sites' own numbers.
    is_atlas = is_atlas and as_text(table.frame[:, 0]).str.contains(r"\p{L}").any()
    if is_atlas and layout.sites.share_found(table.frame[:, 0]) > 0.5:
        return _of_items(table)
    if pair is not None and len(pair) != 2:
        raise LectError(
            "<<long>> takes two columns: that of the questions, and that of the answers."
        )
    is_wide = sum(table.match(name) is not None for name in questions) > 1
    columns = (
        (table.find(pair[0]), table.find(pair[1]))
        if pair
        else None
        if is_wide
        else long_columns(table)
    )
    if (
        columns is None
        and not is_wide
        and (people := _of_one_question(table, layout, named)) is not None
    ):
        return people
    if columns is None and layout.counts is None:
        if layout.respondent:
            raise LectError("<<respondent>> is for a long table. Name its columns with <<long>>.")
        return table
    places = _places(table, layout, named)
    if (
        not pair
        and layout.counts is None
        and table.frame.select(places).n_unique() > len(table) / 2
    ):
        return table  # questions that are merely named "word" and "rating"
    weight = layout.weight and table.find(layout.weight)
    if columns is None:
        return from_counts(table, _count_groups(table, layout.counts or ()), places, weight)
    count = table.find(_entries(layout.counts)[0]) if layout.counts else None
    respondent = layout.respondent and table.find(layout.respondent)
    return from_long(table, columns, places, respondent, count, weight)


def _entries(counts: Counts | None) -> list[str]:
    return [counts] if isinstance(counts, str) else list(counts or ())


def _places(table: Table, layout: Layout, named: Mapping[str, str | None]) -> list[str]:
    roles = place_columns(table, dict(named), layout.sites)
    return list(dict.fromkeys([*roles.values(), *qualifiers(table, roles)]))


def _of_one_question(table: Table, layout: Layout, named: Mapping[str, str | None]) -> Table | None:
    """The people of a table of place, answer and count, which needs no column of questions."""
    entries = _entries(layout.counts)
    count = table.match(entries[0]) if len(entries) == 1 else None
    count = count if entries else count_column(table)
    if count is None or isinstance(layout.counts, Mapping):
        return None
    places = _places(table, layout, named)
    if (answer := tallied_column(table, places, count)) is None:
        return None
    asked = table.with_frame(table.frame.with_columns(pl.lit(answer).alias("\0asked")))
    weight = layout.weight and table.find(layout.weight)
    return from_tallies(asked, ("\0asked", answer), places, count, weight)


def _of_items(table: Table) -> Table:
    """In an atlas's table every column but the first is an item, and " / " always divides forms."""
    items = pl.exclude(table.frame.columns[0]).cast(pl.String).str.replace_all(r"\s+/\s+", "|")
    return replace(table, frame=table.frame.with_columns(items), details={"items": True})


def _has_sites_across(table: Table, sites: Sites) -> bool:
    header = pl.Series(table.frame.columns[1:], dtype=pl.String)
    across = sites.share_found(header)
    return len(header) > 1 and across > 0.5 and across > sites.share_found(table.frame[:, 0])


def _count_groups(table: Table, counts: Counts) -> dict[str, Sequence[str]]:
    """From entries such as 'drink=pop,soda', 'pop,soda', or 'drink' for all of drink_*."""
    if isinstance(counts, Mapping):
        return dict(counts)
    entries = _entries(counts)
    if len(entries) > 1 and all(map(table.match, entries)):
        entries = [",".join(entries)]
    groups: dict[str, Sequence[str]] = {}
    for entry in entries:
        name, _, names = entry.rpartition("=")
        columns = comma_list(names) or []
        if len(columns) == 1 and not table.match(names):
            start = names.strip().casefold()
            name, columns = (
                name or names,
                [
                    column
                    for column in table.frame.columns
                    if column.casefold().startswith(start)
                    and not column[len(start) :][:1].isalnum()
                ],
            )
        if not columns:
            raise LectError(
                f"<<counts>> takes the columns of a question, as in drink=pop,soda, not "
                f"{quoted(entry)}. {table.source} has {listed(table.frame.columns)}."
            )
        groups[name.strip() or " or ".join(columns)] = columns
    return groups
