"""Long tables, with a row per answer, and tables of counts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints
from lect.core.errors import LectError, listed, quoted
from lect.core.hashing import mix, text_keys
from lect.core.messages import note
from lect.io import Table, roles
from lect.io.columns.cells import as_text
from lect.io.columns.numbers import numbers
from lect.io.table import name_key, unique_names

_QUESTIONS = (
    *("question_id", "question", "item", "concept", "parameter_id", "parameter", "feature"),
    *("variable", "gloss", "stimulus", "prompt", "word"),
)
_ANSWERS = ("answer", "response", "variant", "transcription", "form", "ipa", "value", "rating")
_COUNTS = ("count", "n", "freq", "frequency", "percent", "percentage", "share", "proportion")
_MOST_PEOPLE, _PEOPLE_A_PERCENTAGE = 60_000, 100
_MOST_QUESTIONS = 20_000


def long_columns(table: Table) -> tuple[str, str] | None:
    """The columns of questions and answers, if they have usual names and the questions repeat."""
    question, answer = table.match_first(_QUESTIONS), table.match_first(_ANSWERS)
    if question is None or answer is None or table.frame.width > 25:
        return None
    repeats = 2 * table.frame[question].n_unique() <= len(table)
    return (question, answer) if repeats else None


def widened(frame: pl.DataFrame, keys: list[str], question: str, answer: str) -> pl.DataFrame:
    """A row for each value of the `keys`, and a column for each question."""
    named = frame.select(*keys, as_text(frame[question]).str.strip_chars(), as_text(frame[answer]))
    named = named.filter(pl.col(question) != "")
    if (count := named[question].n_unique()) > _MOST_QUESTIONS:
        raise LectError(
            f"{quoted(question)} has {count:,} questions, and the limit is {_MOST_QUESTIONS:,}."
        )
    asked = named[question].unique(maintain_order=True).to_list()
    free = dict(zip(asked, unique_names([*keys, *asked])[len(keys) :], strict=True))
    joined = named.group_by(*keys, pl.col(question).replace_strict(free), maintain_order=True).agg(
        pl.col(answer).drop_nulls().sort().str.join("|").replace("", None)
    )
    wide = joined.pivot(question, index=keys, values=answer)
    # So that the order of rows changes nothing; Q2 comes before Q10.
    return wide.select(*keys, *sorted(free.values(), key=_natural_order))


def _natural_order(name: str) -> list[tuple[int, str]]:
    return [
        (len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", name)
    ]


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
    count = count or (None if respondent else table.match_first(_COUNTS))
    respondent = respondent or (None if count else _respondent_column(table, [*columns, *places]))
    answered = frame.drop_nulls(answer)
    several = len(answered) > 1.5 * answered.select(*places, question).n_unique()
    if count or (several and not respondent):
        return _from_tallies(table, columns, places, count, weight)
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


def _from_tallies(
    table: Table, columns: tuple[str, str], places: list[str], count: str | None, weight: str | None
) -> Table:
    sizes = np.nan_to_num(table.numbers(weight)) if weight else np.zeros(len(table))
    tallies = table.frame.select(
        *places,
        as_text(table.frame[columns[0]]).alias("\0question"),
        as_text(table.column(columns[1])).alias("\0answer"),
        pl.Series("\0count", _counts(table, count) if count else np.ones(len(table))),
        pl.Series("\0people", sizes),
    )
    return _as_people(
        table, tallies.drop_nulls(["\0question", "\0answer"]), places, count is not None
    )


def from_counts(
    table: Table, groups: Mapping[str, Sequence[str]], places: list[str], weight: str | None
) -> Table:
    """`groups` gives each question's columns, one for each of its answers."""
    sizes = np.nan_to_num(table.numbers(weight)) if weight else np.zeros(len(table))
    parts = [
        table.frame.select(
            *places,
            pl.lit(question).alias("\0question"),
            pl.lit(_answer_name(question, column)).alias("\0answer"),
            pl.Series("\0count", _counts(table, column)),
            pl.Series("\0people", sizes),
            pl.int_range(pl.len()).alias("\0row"),
        )
        for question, columns in groups.items()
        for column in map(table.find, columns)
    ]
    return _as_people(table, pl.concat(parts), places, True)


def _answer_name(question: str, column: str) -> str:
    """The pop of drink_pop."""
    return re.sub(rf"(?i)^{re.escape(question)}[\W_]+(?=.)", "", column)


def _counts(table: Table, column: str) -> Floats:
    counts = np.nan_to_num(numbers(table.column(column), table.conventions))
    if (counts < 0).any():
        raise LectError(
            f"Column {quoted(column)} has the count {counts.min():g}, which is below 0."
        )
    return counts


def _as_people(
    table: Table, tallies: pl.DataFrame, places: list[str], may_be_shares: bool
) -> Table:
    """A row for each person counted. Which answers went together isn't known, so that is random."""
    keys = [*places, *(["\0row"] if "\0row" in tallies else [])]
    cell, count, people = [*keys, "\0question"], pl.col("\0count"), pl.col("\0people")
    tallies = tallies.group_by(*cell, "\0answer").agg(count.sum(), people.max()).filter(count > 0)
    if tallies.is_empty():
        raise LectError(f"All the counts in {table.source} are 0 or blank.")
    tallies = tallies.sort(*places, "\0question", "\0answer", "\0count")
    totals = tallies.select(count.sum().over(cell)).to_series().to_numpy()
    counts, sizes = tallies["\0count"].to_numpy(), tallies["\0people"].to_numpy()
    fractional = bool((counts % 1 > 0).any())
    are_shares = may_be_shares and (fractional or bool(np.mean(np.abs(totals - 100) <= 2) > 0.9))
    if are_shares and not sizes.any():
        note(
            f"The numbers are shares, so each place counts as {_PEOPLE_A_PERCENTAGE} people. Name "
            "the column of its real number with <<weight>>."
        )
    wanted = (
        sizes
        if sizes.any()
        else np.full(len(counts), _PEOPLE_A_PERCENTAGE)
        if are_shares
        else totals
    )
    largest = tallies.with_columns(n=wanted).group_by(keys).agg(pl.col("n").max())["n"].sum()
    if (scale := min(1.0, _MOST_PEOPLE / max(float(largest), 1))) < 1:
        note(f"The counts are scaled down to {_MOST_PEOPLE:,} people in all.")
    # Rounding the running total keeps each place's sum.
    exact = pl.lit(pl.Series(counts / totals * np.maximum(wanted * scale, wanted > 0)))
    running = (
        tallies.with_columns(exact.alias("\0count")).select(count.cum_sum().over(cell)).to_series()
    )
    tallies = tallies.with_columns((running + 0.5 + 1e-9).floor().alias("\0count"))
    whole = tallies.select(count - count.shift(fill_value=0).over(cell)).to_series().to_numpy()
    rows = tallies[np.repeat(np.arange(len(whole)), whole.astype(np.int64))]
    rows = rows.with_columns(pl.Series("\0luck", _luck(rows["\0question"])))
    rows = rows.with_columns(pl.col("\0luck").rank("ordinal").over(cell).alias("\0person"))
    wide = widened(rows, [*keys, "\0person"], "\0question", "\0answer")
    asked = wide.columns[len(keys) + 1 :]
    note(
        f"Read {table.source} as counts by place, which give {len(wide):,} respondents. Their "
        "answers are paired at random, so the errors are those of people who answer each "
        "question independently."
    )
    details = {"questions": asked, "counted": True}
    return replace(
        Table(wide.select(*places, *asked), table.source),
        details=details,
        conventions=table.conventions,
    )


def _luck(questions: pl.Series) -> Ints:
    names = questions.unique().sort()
    keys = text_keys(names)[questions.cast(pl.Enum(names)).to_physical().to_numpy()]
    return np.asarray(mix(keys ^ mix(np.arange(len(questions)))) >> np.uint64(1), np.int64)
