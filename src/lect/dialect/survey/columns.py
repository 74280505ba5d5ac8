"""Telling a survey's questions from its other columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from lect.core.arrays import Ints
from lect.core.errors import LectError, listed
from lect.dialect.survey.answers import write_in_columns
from lect.dialect.survey.transcriptions import looks_transcribed
from lect.geo.towns import COUNTY, areas, name_keys, towns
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
_MEASUREMENT = "a measurement"


@dataclass(frozen=True)
class SurveyColumns:
    questions: list[str]
    others: dict[str, str]
    """Why each other column is not a question."""


def find_questions(
    table: Table, taken: Mapping[str, str], site: Ints, transcribed: bool | None = None
) -> SurveyColumns:
    """Sort the columns that aren't `taken`, by name and content. `site` numbers rows' places."""
    if (declared := table.details.get("questions")) is not None:
        asked = set(declared) - taken.keys()
        others = {
            name: taken.get(name, _REASONS[roles.DEMOGRAPHIC]) for name in table.frame.columns
        }
        return SurveyColumns(
            [name for name in declared if name in asked],
            {name: why for name, why in others.items() if name not in asked},
        )
    others = dict(taken)
    for name in table.frame.columns:
        if name not in others and (reason := _why_no_question(table, name, transcribed)):
            others[name] = reason
    _check_no_counts(table, others)
    for name in table.frame.columns:
        if name not in others:
            for extra in write_in_columns(table, name):
                others[extra] = taken.get(extra, "write-ins")
    questions = [name for name in table.frame.columns if name not in others]
    others |= dict.fromkeys(_fixed_by_place(table, questions, site), "place")
    ordered = {name: others[name] for name in table.frame.columns if name in others}
    return SurveyColumns([name for name in questions if name not in others], ordered)


def _why_no_question(table: Table, name: str, transcribed: bool | None) -> str | None:
    column, declared = table.column(name), table.variable(name)
    if table.details.get("items"):
        distinct = column.drop_nulls().unique()
        return _MEASUREMENT if _is_measurement(distinct) else None if len(distinct) else "empty"
    # An atlas may ask for the word "day", and each of its sites may say it differently.
    if column.dtype == pl.String and transcribed is not False and _holds_forms(column):
        return None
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
    if (
        cells.str.contains(r"^\s*\d{1,2}(\.0)?(\|\d{1,2})*\s*$").all()
        and counts.height < 25
        and not _is_measurement(cells)
    ):
        return "id" if counts.height == filled > 15 else None
    if _is_measurement(cells):
        return "id" if counts.height > 0.9 * filled and _runs_on(cells) else _MEASUREMENT
    role = roles.column_role(column, declared)
    if transcribed and role in (roles.ID, roles.TEXT):
        return None
    if role in (roles.DATE, roles.REMARKS):
        return _REASONS[role]
    if cells.str.contains(r"^\s*\d\d?:\d\d").all():
        return "timestamp"
    single = cells.filter(~cells.str.contains(r"[|;]|^\d\d?(,\d\d?)+$|, "))
    if len(single) > 40 and looks_numeric(single).sum() > 0.9 * len(single):
        return "id" if counts.height > 0.9 * filled else _MEASUREMENT
    if (
        role in (roles.ID, roles.TEXT)
        and filled > 15
        and not cells.str.contains("|", literal=True).any()
    ):
        return "id or free text"
    return "place" if _names_places(counts) else None


def _holds_forms(column: pl.Series) -> bool:
    """Ids and addresses have capitals or colons inside, as X-SAMPA has, so it takes more."""
    if not looks_transcribed(column):
        return False
    cells = column.drop_nulls()
    if cells.str.contains(r"[^\x00-\x7f]").any():
        return True
    is_random = cells.n_unique() > 0.9 * len(cells) and cells.str.len_chars().n_unique() <= 2
    is_numeric = 3 * cells.str.count_matches(r"\d").sum() > cells.str.len_chars().sum()
    return not (is_random or is_numeric or roles.named_role(column.name) not in (None, roles.DATE))


def _is_measurement(cells: pl.Series) -> bool:
    """Whether distinct cells are numbers, too many or too far apart to be the codes of answers."""
    values = cells.str.strip_chars(" %").cast(pl.Float64, strict=False).to_numpy()
    if not len(values) or np.isnan(values).mean() > 0.1:
        return False
    usual = values[(values >= 0) & ~np.isin(values, (77, 88, 97, 98, 99, 999))]
    is_scattered = len(usual) >= 8 and np.ptp(usual) > max(30, 1.3 * len(usual))
    return bool(len(usual) >= 25 or is_scattered or (len(usual) >= 8 and (usual % 1 > 0).any()))


def _runs_on(cells: pl.Series) -> bool:
    """Whether distinct numbers are whole and nearly consecutive, or too large to be counts."""
    values = cells.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    if not len(values) or (values % 1 > 0).any():
        return False
    return bool(np.ptp(values) < 1.2 * len(values) or values.min() > 100_000)


def _check_no_counts(table: Table, others: Mapping[str, str]) -> None:
    """Counts by place must not be dropped as measurements while a stray column is mapped."""
    measured = [name for name, why in others.items() if why == _MEASUREMENT]
    if len(measured) < 2 or len(measured) < table.frame.width - len(others):
        return
    whole = [n for n in measured if not as_text(table.frame[n]).str.contains(r"[.,]\d*[1-9]").any()]
    example = ",".join((whole if len(whole) > 1 else measured)[:4])
    raise LectError(
        f"The columns {listed(measured)} hold numbers, not answers. If they are counts or "
        f"percentages by place, name each question's columns, as in <<counts={example}>>. "
        "Otherwise leave them out with <<ignore>>."
    )


def _names_places(counts: pl.DataFrame) -> bool:
    """Whether nearly all cells name states, countries or sizeable towns, and many of them."""
    if counts.height < 8:
        return False
    keys = name_keys(counts["cell"].str.replace(r",.*", ""))
    named = counts["count"].filter(keys.is_in(_place_keys().implode()))
    return len(named) >= 8 and int(named.sum()) >= 0.8 * int(counts["count"].sum())


@cache
def _place_keys() -> pl.Series:
    wide = areas().filter(
        pl.col("level") < COUNTY, ~pl.col("short") | pl.col("country").is_in(["US", "CA", "AU"])
    )
    return pl.concat([wide["key"], name_keys(towns().head(40_000)["name"])])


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
