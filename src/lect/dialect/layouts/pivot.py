"""From a row per answer to a column per question."""

import re

import polars as pl

from lect.core.errors import LectError, quoted
from lect.io.columns.cells import as_text
from lect.io.table import unique_names

_MOST_QUESTIONS = 20_000


def widened(frame: pl.DataFrame, keys: list[str], question: str, answer: str) -> pl.DataFrame:
    """A row for each value of the `keys`, and a column for each question."""
    named = frame.select(*keys, as_text(frame[question]).str.strip_chars(), as_text(frame[answer]))
    named = named.filter(pl.col(question) != "")
    if (count := named[question].n_unique()) > _MOST_QUESTIONS:
        raise LectError(
            f"{quoted(question)} has {count:,} questions, and the limit is {_MOST_QUESTIONS:,}. "
            "Check that this column names the questions, or keep fewer."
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
