"""Telling a survey's questions from its other columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from lect.core.arrays import Ints
from lect.dialect.survey.answers import write_in_columns
from lect.geo.towns import divisions, name_keys, towns
from lect.io import Table, roles
from lect.io.columns.cells import as_text
from lect.io.columns.numbers import looks_numeric

_REASONS = {
    **dict.fromkeys((roles.ID, roles.PERSON), "id"),
    **dict.fromkeys((roles.PLACE, roles.CODE), "place"),
    **dict.fromkeys((roles.DEMOGRAPHIC, roles.WEIGHT), "about the respondent"),
    **dict.fromkeys((roles.PARADATA, roles.REMARKS), "about the form"),
    roles.DATE: "timestamp",
}
_SAMPLE = 20_000


@dataclass(frozen=True)
class SurveyColumns:
    questions: list[str]
    others: dict[str, str]
    """Why each other column is not a question."""


def find_questions(table: Table, taken: Mapping[str, str], site: Ints) -> SurveyColumns:
    """Sort the columns that aren't `taken`, by name and content. `site` numbers rows' places."""
    others = dict(taken)
    for name in table.frame.columns:
        if name not in others and (reason := _why_no_question(table, name)):
            others[name] = reason
    for name in table.frame.columns:
        if name not in others:
            for extra in write_in_columns(table, name):
                others[extra] = taken.get(extra, "write-ins")
    questions = [name for name in table.frame.columns if name not in others]
    others |= dict.fromkeys(_fixed_by_place(table, questions, site), "place")
    ordered = {name: others[name] for name in table.frame.columns if name in others}
    return SurveyColumns([name for name in questions if name not in others], ordered)


def _why_no_question(table: Table, name: str) -> str | None:
    column, declared = table.column(name), table.variable(name)
    if role := roles.named_role(name) or declared.role:
        return _REASONS[role]
    if column.dtype.is_temporal():
        return "timestamp"
    if column.dtype.is_nested():
        return None
    counts = as_text(column).drop_nulls().alias("cell").value_counts()
    if counts.height < 2:
        return "one value" if counts.height else "empty"
    cells, filled = counts["cell"], int(counts["count"].sum())
    if cells.str.contains(r"^\s*\d{1,2}(\.0)?(\|\d{1,2})*\s*$").all() and counts.height < 25:
        return "id" if counts.height == filled > 15 else None
    role = roles.column_role(column, declared)
    if role in (roles.DATE, roles.REMARKS):
        return _REASONS[role]
    if cells.str.contains(r"^\s*\d\d?:\d\d").all():
        return "timestamp"
    single = cells.filter(~cells.str.contains(r"[|;]|^\d\d?(,\d\d?)+$|, "))
    if len(single) > 40 and looks_numeric(single).sum() > 0.9 * len(single):
        return "id" if counts.height > 0.9 * filled else "a measurement"
    if (
        role in (roles.ID, roles.TEXT)
        and filled > 15
        and not cells.str.contains("|", literal=True).any()
    ):
        return "id or free text"
    return "place" if _names_places(counts) else None


def _names_places(counts: pl.DataFrame) -> bool:
    """Whether nearly all cells name states, countries or sizeable towns, and many of them."""
    if counts.height < 8:
        return False
    keys = name_keys(counts["cell"].str.replace(r",.*", ""))
    named = counts["count"].filter(keys.is_in(_place_keys().implode()))
    return len(named) >= 8 and int(named.sum()) >= 0.8 * int(counts["count"].sum())


@cache
def _place_keys() -> pl.Series:
    known = divisions()
    states = known.filter(pl.col("division") != pl.col("country"))["division"]
    return name_keys(pl.concat([known["name"], states, towns().head(40_000)["name"]]))


def _fixed_by_place(table: Table, names: list[str], site: Ints) -> list[str]:
    """Columns that never differ within a place, as a district does, while most columns do."""
    order = np.argsort(site, kind="stable")
    paired = np.flatnonzero((np.diff(site[order]) == 0) & (site[order][1:] >= 0))[:_SAMPLE]
    if len(paired) < 50 or len(names) < 3:
        return []
    first, second = table.frame[order[paired]], table.frame[order[paired + 1]]
    alike = {name: (first[name] == second[name]).drop_nulls().to_numpy() for name in names}
    fixed = [name for name, same in alike.items() if len(same) >= 50 and same.all()]
    varied = [name for name in fixed if table.frame[name].drop_nulls().n_unique() >= 4]
    return varied if len(fixed) <= len(names) / 4 else []
