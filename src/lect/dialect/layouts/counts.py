"""Counts and percentages by place, as respondents."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints
from lect.core.errors import LectError, listed, quoted
from lect.core.hashing import mix, text_keys
from lect.core.messages import note
from lect.dialect.layouts.pivot import widened
from lect.io import Table
from lect.io.columns.cells import as_text
from lect.io.columns.numbers import numbers

_MOST_PEOPLE, _PEOPLE_A_PERCENTAGE = 60_000, 100
_ROUNDING = 2
"""Rounded percentages miss 100 by up to so much."""
_OF_SHARES = re.compile(r"(?i)%|pct|percent|prozent|(?<![a-z])(share|proportion)(?![a-z])")


def from_tallies(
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
    tallies = tallies.drop_nulls(["\0question", "\0answer"])
    return _as_people(table, tallies, places, [count] if count else [])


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
    used = [table.find(name) for columns in groups.values() for name in columns]
    return _as_people(table, pl.concat(parts), places, used)


def _answer_name(question: str, column: str) -> str:
    """The pop of drink_pop, pct_pop and pop (%)."""
    column = re.sub(r"(?i)^(%|pct|percent)[\W_]+(?=.)|(?<=.)[\W_]+(%|pct|percent)\)?$", "", column)
    return re.sub(rf"(?i)^{re.escape(question)}[\W_]+(?=.)", "", column)


def _counts(table: Table, column: str) -> Floats:
    counts = numbers(table.column(column), table.conventions)
    if (counts < 0).any():
        raise LectError(
            f"Column {quoted(column)} has the count {np.nanmin(counts):g}, which is below 0."
        )
    return counts


def _whole(table: Table, tallies: pl.DataFrame, cell: list[str], columns: list[str]) -> int | None:
    """100 for percentages, 1 for proportions, and None for counts."""
    counts = tallies["\0count"].to_numpy()
    totals = tallies.group_by(cell).agg(pl.col("\0count").sum())["\0count"].to_numpy()
    totals, fractional = totals[totals > 0], (counts % 1 > 0).any()
    if fractional and counts.max() <= 1:
        return 1
    if not columns or counts.max() > 100:
        return None
    full, fits = np.mean(np.abs(totals - 100) <= _ROUNDING), totals.max() <= 100 + _ROUNDING
    is_marked = all(
        _OF_SHARES.search(name) or as_text(table.frame[name]).str.contains("%").any()
        for name in columns
    )
    if is_marked or full > (0.2 if fits else 0.9):
        return 100
    if fractional and fits:
        raise LectError(
            f"The numbers in {listed(columns)} have decimals and don't add up to 100. If they are "
            "percentages, put % in the columns' names. If they are counts, round them."
        )
    return None


def _with_the_rest(tallies: pl.DataFrame, cell: list[str], whole: int) -> pl.DataFrame:
    """What shares leave of the whole is "other", or 36% beside nothing else would become 100%."""
    rest = tallies.group_by(cell).agg(-pl.col("\0count").sum() + whole, pl.col("\0people").max())
    left = rest["\0count"] * 100 / whole
    # Among places that add up, one with nothing but zeros has no data.
    is_empty = (left == 100) & (2 * (left <= _ROUNDING).sum() > len(left))
    rest = rest.filter((left > _ROUNDING) & ~is_empty).with_columns(
        pl.lit("other").alias("\0answer")
    )
    if len(rest):
        note('The shares add up to less than 100% in some places. The rest counts as "other".')
    return pl.concat([tallies, rest.select(tallies.columns)])


def _as_people(table: Table, tallies: pl.DataFrame, places: list[str], columns: list[str]) -> Table:
    """A row for each person counted. Which answers went together isn't known, so that is random.

    `columns` are those that the numbers came from.
    """
    keys = [*places, *(["\0row"] if "\0row" in tallies else [])]
    cell, count, people = [*keys, "\0question"], pl.col("\0count"), pl.col("\0people")
    tallies = tallies.filter(count.is_not_nan())
    if not (tallies["\0count"] > 0).any():
        raise LectError(f"All the counts in {table.source} are 0 or blank.")
    unit = _whole(table, tallies, cell, columns)
    are_shares = unit is not None
    if unit is not None:
        tallies = _with_the_rest(tallies, cell, unit)
    elif (tallies.group_by("\0question").agg(pl.col("\0answer").n_unique())[:, 1] == 1).all():
        raise LectError(
            "Counts of one answer alone give no shares. Name two columns or more, as in "
            f"<<counts=drink=pop,soda>>; or if {listed(columns)} holds percentages, put % in its "
            "name."
        )
    tallies = tallies.group_by(*cell, "\0answer").agg(count.sum(), people.max()).filter(count > 0)
    tallies = tallies.sort(*places, "\0question", "\0answer", "\0count")
    totals = tallies.select(count.sum().over(cell)).to_series().to_numpy()
    counts, sizes = tallies["\0count"].to_numpy(), tallies["\0people"].to_numpy()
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
