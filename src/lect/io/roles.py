"""What each column is for: an id, a place, a date, a weight or a text. Every task asks here."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from lect.core.errors import LectError, counted, quoted
from lect.core.messages import note
from lect.io.columns.cells import as_text, as_texts, fold
from lect.io.columns.dates import looks_like_dates
from lect.io.columns.label_sets import YES_NO
from lect.io.table import Table, Variable, is_unnamed

ID, DATE, TEXT, WEIGHT, PLACE = "id", "date", "text", "weight", "place"
PERSON, DEMOGRAPHIC = "person", "demographic"
CODE = "code"
"""Digits that name something and measure nothing, as a ZIP code does."""
REMARKS, PARADATA = "remarks", "paradata"
"""A margin's notes; and what a survey platform records about a response."""

UNCALCULATED = "uncalculated"
"""Formulas that were saved without their results."""

WEIGHT_COLUMN = "sampling_weight"
USUAL_NAMES = {
    "lat": ("lat", "latitude"),
    "lon": ("lon", "long", "lng", "longitude"),
    "zip": ("zip", "zipcode"),
    "place": ("place", "town", "city", "hometown"),
    "item": ("item", "item_id", "id", "unit", "unit_id", "task", "subject", "hit_id"),
    "coder": tuple(
        name + ending
        for name in ("coder", "rater", "annotator", "worker", "labeler", "labeller")
        for ending in ("", "_id", "_name")
    ),
    "label": ("label", "code", "rating"),
    "weight": (WEIGHT_COLUMN,),
    "ruling": ("ruling", "adjudicated"),
    "text": ("text",),
}
"""The names under which a command finds a column that the user didn't name, likeliest first."""

# Matched against a name in lower case, with only its letters and digits.
_NAMES = {
    ID: r"(resp|respondent|response|participant|user|subject|speaker|informant|worker|case|session"
    r"|row|record|hit|assignment|hittype|hh|p)(id|uuid|number|num|no|nr)|u{0,2}id|seqn|nr"
    r"|respondent|unnamed\d+|column1|rownames?|indexlevel\d+",
    PERSON: r"participant|informant|speaker|subject|index|number|no|(recipient|first|last|user"
    r"|full)*name|(recipient)?e?mail(address)?|ip(address)?|externalreference",
    DATE: r"(start|end|recorded|submit|accept|creation|submission|completion)?"
    r"(date|time|datetime|timestamp)|(created|submitted|updated|started)(at|on)?|year|month|day"
    r"|duration.*|worktimeinseconds",
    PLACE: r"(home|birth|current|childhood|location)?(lat|latitude|lon|lng|long|longitude|city|town"
    r"|village|parish|place|location|county|state|province|region|district|country|municipality"
    r"|canton|commune)(name|code)?",
    CODE: r"(home|birth|current|childhood|location)?(zip|postcode|postal|fips|plz)(code)?",
    WEIGHT: r"(sampling|sample|survey|design|case|p)?(weights?|wgt|wt)",
    DEMOGRAPHIC: r"age(group|band|range)?|gender|sex|birthyear|yearofbirth|education|income|race"
    r"|ethnicity|occupation",
    REMARKS: r"comments?|notes?|remarks?|.*pleasespecify|q\d+text",
    PARADATA: r"status|progress|finished|distributionchannel|userlanguage|consent|source|split"
    r"|simulated|feedback",
}
_ID_WORD = re.compile(r"[^a-z](id|uid|uuid|seqn)$|^id[^a-z]|^\.\.\.1$")
_POSTCODE_WORD = re.compile(r"(^|[^a-z])(zip|zipcode|postcode|postal|fips|plz)([^a-z]|$)")
_PLACE_QUESTION = re.compile(r"\b(where (did|do|were|are) you (grow up|live|born|from)|your home)")
_UNIT_ID = re.compile(
    r"(p|u|hh|case|panel|resp)?id|seqn|(respondent|participant|person|subject|speaker|informant"
    r"|patient|user|worker|household|interviewee)(id|number|num|no|nr)?|(user|screen)name"
)
_DOCUMENT = re.compile(
    r"(book|novel|work|title|source|doc|document|file|play|speech|article|essay|manifesto|thread"
    r"|interview)(id|name|title)?"
)
_FINER_LABEL = re.compile(
    r"topic|code|categor|label|class|intent|theme|predict|score|rating|confidence|probab|^p_"
)
_FEWEST_UNITS, _MOST_DISTINCT_UNITS = 15, 0.9
_LONGEST_ID_NAME, _LONGEST_TITLE = 30, 80
_DISTINCT_SHARE = 0.8


def usual_column(table: Table, role: str) -> str | None:
    """The column that has one of a role's `USUAL_NAMES`."""
    found = table.match_first(USUAL_NAMES[role])
    if role == "label" and table.details.get("export") == "MTurk":
        # An Input column is the requester's own, and the same for all workers.
        answers = [name for name in table.frame.columns if name.lower().startswith("answer.")]
        return found if found in answers else answers[0] if len(answers) == 1 else None
    return found or (table.text_column if role == TEXT else None)


def named_role(name: str) -> str | None:
    """The role that a column's name suggests."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold()
    words = words.removeprefix("input.").removeprefix("answer.")
    if _ID_WORD.search(words) and len(name) < _LONGEST_ID_NAME:
        return ID
    key = re.sub(r"[\W_]", "", words)
    named = next((role for role, names in _NAMES.items() if re.fullmatch(names, key)), None)
    if named is None and _POSTCODE_WORD.search(words):
        return CODE
    return PLACE if named is None and _PLACE_QUESTION.search(words) else named


def column_role(cells: pl.Series, declared: Variable) -> str | None:
    """The role that the source declares or the cells show, for a column whose NAs are null.

    None is a variable: a measurement or a category. A name alone never sets one aside.
    """
    if declared.role is not None or declared.categories:
        return declared.role
    seen, named = cells.drop_nulls(), named_role(cells.name)
    if seen.dtype in (pl.Date, pl.Datetime):
        return DATE
    is_margin = is_unnamed(cells.name) and 4 * len(seen) < len(cells)
    is_margin = is_margin and (len(seen) < 5 or as_text(seen).str.contains(r"\p{L}").any())
    if is_margin or (named == REMARKS and as_text(seen).str.contains(r"\p{L}{3}").any()):
        return TEXT if len(seen) >= 10 and is_prose(as_text(seen)) else REMARKS
    if seen.dtype not in (pl.String, pl.Categorical) and not seen.dtype.is_numeric():
        return None
    if seen.dtype.is_numeric() or not as_text(seen).cast(pl.Float64, strict=False).has_nulls():
        return _role_of_digits(seen, named)
    distinct = as_text(seen).unique()
    if distinct.str.contains(r"\d").any() and looks_like_dates(distinct):
        return DATE
    if named == CODE:
        return CODE
    # Numbers as people type them, and several ticked answers, differ from row to row too.
    if 2 * distinct.str.contains(r"^\W{0,3}\d[\d\W]*[\p{L}/]{0,7}\W?$|\|").sum() > len(distinct):
        return ID if named == ID and len(distinct) > max(2, len(seen) / 2) else None
    if len(distinct) < 10 or len(distinct) <= _DISTINCT_SHARE * len(seen):
        return None
    count = fold(distinct).n_unique()
    if count < len(seen) and (count <= _DISTINCT_SHARE * len(seen) or len(seen) <= 15):
        return None
    return TEXT if is_prose(distinct) else ID


def repeating_id(table: Table, taken: Iterable[str] = ()) -> str | None:
    """The column that names a person or household, if enough of them have several rows."""
    for cells in table.frame:
        if _UNIT_ID.fullmatch(re.sub(r"[\W_]", "", cells.name.casefold())):
            seen = cells.drop_nulls()
            is_whole = not seen.dtype.is_float() or (seen % 1 == 0).all()
            repeats = _FEWEST_UNITS <= seen.n_unique() <= _MOST_DISTINCT_UNITS * len(seen)
            if is_whole and repeats and cells.name not in taken:
                return cells.name
    return None


def source_columns(table: Table) -> list[str]:
    """The columns that name a row's document or person."""
    keys = {name: re.sub(r"[\W_]", "", name.casefold()) for name in table.frame.columns}
    return [
        name for name, key in keys.items() if _DOCUMENT.fullmatch(key) or _UNIT_ID.fullmatch(key)
    ]


def cluster_column(
    table: Table, group: str | None, taken: Iterable[str] = (), fewest: int = 5
) -> str | None:
    """The column that the user named as clusters; by default, a document or person that repeats."""
    if group is not None:
        return table.match(group) or (named_group(group) and table.find(group))
    for name in source_columns(table):
        seen = table.column(name).drop_nulls()
        if name not in taken and fewest <= seen.n_unique() <= _MOST_DISTINCT_UNITS * len(seen):
            note(
                f"{quoted(name)} repeats, so rows that share it count as one group. <<group=none>> "
                "takes them apart."
            )
            return name
    return None


def determining_column(table: Table, labels: pl.Series, taken: Iterable[str]) -> str | None:
    """A repeating column, such as a speaker's name, within which the label never changes."""
    chance = (
        math.log(np.square(labels.unique_counts().to_numpy() / len(labels)).sum())
        if len(labels)
        else 0
    )
    found = {}
    for name in (name for name in table.frame.columns if name not in taken):
        if (
            name[:1] == "\0"
            or _FINER_LABEL.search(name.casefold())
            or table.frame[name].dtype.is_nested()
            or _has_fractions(table.frame[name])
        ):
            continue
        pairs = pl.DataFrame({"unit": table.frame[name], "label": labels}).drop_nulls()
        units = pairs["unit"].n_unique()
        repeats = (
            max(_FEWEST_UNITS, 2 * labels.n_unique())
            <= units
            <= _MOST_DISTINCT_UNITS * pairs.height
        )
        if (
            repeats
            and 2 * pairs.height > len(labels)
            and (pairs.height - units) * chance < -10
            and pairs.n_unique() == units
        ):
            found[name] = units
    if not found:
        return None
    name = min(found, key=found.__getitem__)
    note(
        f"Rows that share {quoted(name)} always share their label, so they count as one group. "
        "<<group=none>> takes them apart."
    )
    return name


def _has_fractions(cells: pl.Series) -> bool:
    values = as_text(cells).drop_nulls().cast(pl.Float64, strict=False)
    return not values.has_nulls() and bool((values % 1 != 0).any())


def named_group(group: str | None) -> str | None:
    """The column that the user gave as the groups, where "none" turns the default off."""
    return None if str(group).lower() == "none" else group


def ruling_rows(table: Table) -> pl.Series | None:
    """Which rows of a table of codes are an adjudicator's, if any are."""
    if (name := usual_column(table, "ruling")) is None:
        return None
    marks = fold(as_text(table.column(name))).replace("", None).replace(YES_NO)
    are_marks = marks.drop_nulls().is_in(["0", "1"]).all() and (marks == "1").any()
    return (marks == "1").fill_null(False) if are_marks else None


def ruling_column(table: Table, coders: Sequence[str]) -> str | None:
    """In a table with a column for each coder, the column of an adjudicator's labels."""
    if (name := usual_column(table, "ruling")) is None or name in coders:
        return None
    ruled, *codes = (fold(as_text(table.column(n))).replace("", None) for n in (name, *coders))
    is_agreed = pl.DataFrame(
        [(c == codes[0]).alias(str(n)) for n, c in enumerate(codes)]
    ).min_horizontal()
    overruled = 10 * (is_agreed & (ruled != codes[0])).sum() > is_agreed.sum()
    if (
        overruled
        or not ruled.drop_nulls().is_in(pl.concat(c.alias("") for c in codes).implode()).all()
    ):
        raise LectError(
            f"{quoted(name)} should hold the label that the adjudicator chose, where the coders "
            "differ. Give it those, or rename it."
        )
    return name


def targeted_rows(table: Table) -> pl.Series:
    """Which rows a coding round marked as chosen by a classifier, and not at random."""
    marks = table.match("selection")
    cells = as_text(table.frame[marks]) if marks else pl.repeat("", len(table), eager=True)
    return (cells == "uncertain").fill_null(False)


def is_tick_box(cells: pl.Series, declared: Variable) -> bool:
    """Whether a column has one value and blanks, as a box does that some people ticked."""
    if cells.null_count() < 3 or len(declared.categories) > 1:
        return False
    seen = cells.drop_nulls()
    return seen.head(20).n_unique() == 1 == seen.n_unique() and not column_role(cells, declared)


def is_prose(distinct: pl.Series) -> bool:
    """Whether most of a column's distinct cells have three words or more."""
    return 2 * distinct.str.strip_chars().str.contains(r"\s\S+\s").sum() > len(distinct)


def _role_of_digits(seen: pl.Series, named: str | None) -> str | None:
    if named in (ID, CODE) and ((seen.cast(pl.Float64) % 1) == 0).all():
        return ID if named == ID and seen.n_unique() > max(2, len(seen) / 2) else CODE
    if seen.dtype == pl.String:
        is_code = seen.str.contains(r"^(0[0-9]{3,}|[0-9]{17,})$").any()
    else:
        is_code = seen.dtype.is_integer() and (seen.cast(pl.Float64).abs() >= 1e16).any()
    if not is_code:
        return None
    return ID if seen.n_unique() == len(seen) >= 10 else CODE


def check_ids(cells: pl.Series) -> pl.Series:
    """Refuse ids that a spreadsheet has rounded, since different ones have become equal."""
    if cells.dtype.is_float():
        rounded = cells.abs() >= 2.0**53
    elif cells.dtype == pl.String:
        rounded = cells.str.contains(r"^\s*[0-9](?:[.,][0-9]+)?[eE]\+(?:1[1-9]|[2-9][0-9])\s*$")
    else:
        return cells
    if rounded.any():
        raise LectError(
            f"Column {quoted(cells.name)} has ids such as {quoted(cells.filter(rounded)[0])} in "
            f"{counted(rounded.sum(), 'row')}: they were rounded, so different ids may have become "
            "one. Export the file again with that column as text, or name another column."
        )
    return cells


def row_titles(table: Table, name: str | None, taken: Iterable[str | None] = ()) -> list[str]:
    """The column `name`; or the first short one whose cells all differ; or the rows' numbers."""
    if name is not None:
        return as_texts(table.column(name))
    used = {table.text_column, *(table.match(column) for column in taken if column)}
    for column in (as_text(column) for column in table.frame if column.name not in used):
        if (
            column.drop_nulls().n_unique() == len(table)
            and (column.str.len_chars() <= _LONGEST_TITLE).all()
        ):
            return column.to_list()
    return [f"row {number}" for number in range(1, len(table) + 1)]
