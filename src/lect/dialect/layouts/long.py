"""Long tables, with a row per answer."""

import polars as pl

from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note
from lect.dialect.layouts.counts import from_tallies
from lect.dialect.layouts.pivot import widened
from lect.io import Table, roles
from lect.io.columns.cells import as_text
from lect.io.columns.numbers import looks_numeric
from lect.io.table import is_unnamed, name_key

_QUESTIONS = (
    *("question_id", "question", "item", "concept", "parameter_id", "parameter", "feature"),
    *("variable", "gloss", "stimulus", "prompt", "word"),
)
_ANSWERS = ("answer", "response", "variant", "transcription", "form", "ipa", "value", "rating")
_COUNTS = (
    *("count", "counts", "n", "freq", "frequency", "speakers", "respondents", "informants"),
    *("responses", "tokens", "votes", "percent", "percentage", "pct", "share", "proportion"),
)


def long_columns(table: Table) -> tuple[str, str] | None:
    """The columns of questions and answers, if they have usual names and the questions repeat."""
    question, answer = table.match_first(_QUESTIONS), table.match_first(_ANSWERS)
    if question is None or answer is None or table.frame.width > 25:
        return None
    repeats = 2 * table.frame[question].n_unique() <= len(table)
    return (question, answer) if repeats else None


def count_column(table: Table) -> str | None:
    """The column of numbers that has a usual name for counts."""
    found = filter(None, map(table.match, _COUNTS))
    return next((name for name in found if _holds_numbers(table.frame[name])), None)


def tallied_column(table: Table, places: list[str], count: str) -> str | None:
    """The column of answers, if the table has a row for each place and answer."""
    rest = [column for column in table.frame.drop(places) if not _holds_numbers(column)]
    if len(rest) != 1 or rest[0].name == count:
        return None
    each_once = table.frame.select(*places, rest[0]).n_unique() == len(table)
    repeats = table.frame.select(places).n_unique() < len(table)
    return rest[0].name if each_once and repeats else None


def _holds_numbers(column: pl.Series) -> bool:
    cells = as_text(column).drop_nulls().str.strip_chars(" %")
    return bool(looks_numeric(cells).sum() > 0.9 * len(cells))


def _check_no_counts(table: Table, keys: list[str]) -> None:
    """If no place gives an answer twice, numbers beside the answers may say how often it does."""
    frame = table.frame
    if frame.select(keys).n_unique() < len(frame):
        return
    cells = frame.select(keys[:-1]).n_unique()
    for column in frame.drop(keys):
        varies = frame.select(*keys[:-1], column).n_unique() > cells
        is_id = roles.named_role(column.name) or is_unnamed(column.name)
        if varies and not is_id and _holds_numbers(column):
            raise LectError(
                f"{table.source} has each answer once for a place, beside numbers in "
                f"{quoted(column.name)}. If they are counts or percentages, give "
                f"<<counts={column.name}>>; if they tell people apart, <<respondent>>. Otherwise "
                "delete the column."
            )


def from_long(
    table: Table,
    columns: tuple[str, str],
    places: list[str],
    respondent: str | None,
    count: str | None,
    weight: str | None,
) -> Table:
    """`places` are the columns that say where a row is from."""
    (question, answer), frame = columns, table.frame
    frame = frame.with_columns(table.column(answer), _in_one_spelling(frame[question]))
    table = table.with_frame(frame)
    count = count or (None if respondent else count_column(table))
    respondent = respondent or (None if count else _respondent_column(table, [*columns, *places]))
    answered = frame.drop_nulls(answer)
    several = len(answered) > 1.5 * answered.select(*places, question).n_unique()
    if several and not count and not respondent:
        _check_no_counts(table, [*places, *columns])
    if count or (several and not respondent):
        return from_tallies(table, columns, places, count, weight)
    if respondent:
        frame = frame.with_columns(_in_one_spelling(frame[respondent]))
        # People write a respondent's place on their first row only.
        known = pl.col(places).forward_fill().backward_fill().over(respondent)
        frame = frame.with_columns(
            pl.when(pl.col(respondent).is_null()).then(pl.col(places)).otherwise(known)
        )
    keys = list(dict.fromkeys([respondent, *places] if respondent else places))
    others = frame.drop(*keys, *columns)
    by_person = frame.group_by(keys, maintain_order=True)
    varying = (
        by_person.agg(pl.col(others.columns).drop_nulls().n_unique()) if others.width else None
    )
    constant = [n for n in others.columns if varying is not None and (varying[n] <= 1).all()]
    wide = widened(frame, keys, question, answer)
    asked = wide.columns[len(keys) :]
    about = by_person.agg(
        pl.col(name).drop_nulls().first() for name in constant if name not in asked
    )
    note(
        f"Read {table.source} as a long table: a respondent for each {listed(keys)}, a question "
        f"for each {quoted(question)}, and the answers from {quoted(answer)}."
    )
    wide = about.join(wide, keys, nulls_equal=True, maintain_order="left")
    return Table(wide, table.source, {"questions": asked}, conventions=table.conventions)


def _in_one_spelling(column: pl.Series) -> pl.Series:
    """Names that differ only in case or spacing, in the commonest of their spellings."""
    cells = as_text(column).str.strip_chars()
    tally = cells.drop_nulls().alias("name").value_counts()
    typed = tally.sort("count", "name", descending=[False, False])["name"].to_list()
    usual = {name_key(name): name for name in typed}
    return cells.replace(typed, [usual[name_key(name)] for name in typed])


def _respondent_column(table: Table, taken: list[str]) -> str | None:
    """The id with the most values that still repeats. A place's or a row's id is no person's."""
    named = [
        column
        for column in table.frame
        if roles.named_role(column.name) in (roles.ID, roles.PERSON)
        and column.name not in taken
        and 1 < column.n_unique() < len(table)
        and table.frame.select(column.name, taken[0]).n_unique() > column.n_unique()
    ]
    return max(named, key=pl.Series.n_unique).name if named else None
