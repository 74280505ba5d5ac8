"""The variables of a table of codes, each as a table of its own."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from lect.coders.coder_columns import candidate_columns, is_coder_name
from lect.coders.layouts import LongTable, from_tables, read_sources
from lect.core.errors import LectError, listed, quoted, unknown
from lect.core.messages import muted, note
from lect.io import ReadOptions, Table
from lect.io.codebook import NOTE, Codebook, CodingQuestion, read_codebook
from lect.io.columns.cells import as_text, categories
from lect.io.roles import usual_column
from lect.io.table import is_unnamed, name_key
from lect.stats.coded_items import label_columns

_CLEARLY_APART, _CLEARLY_ALIKE = 0.4, 0.75


def read_variables(
    data: Any,
    item: str | None,
    coder: str | None,
    label: str | None,
    coders: Sequence[str] | None,
    variables: Sequence[str] | None,
    codebook: Any,
    options: ReadOptions | None,
) -> dict[str, LongTable]:
    """By name, the variables that were asked for, that the codebook has, or that plainly show."""
    if label and variables:
        raise LectError("Give <<label>> for one variable, or <<variables>> for several.")
    sources = read_sources(data, [item, coder, label, *(coders or ()), *(variables or ())], options)
    table = sources[0][0]
    stated = codebook if codebook is not None else table.codebook
    book = None if stated is None else read_codebook(stated)
    coded = [] if book is None else [q.name for q in book.questions if q.kind != NOTE]
    names = list(variables or ([] if label or len(coded) < 2 else coded))
    is_long = bool(sources[1:] or coder or usual_column(table, "coder"))
    if (
        is_long
        and (stacked := table.match("variable"))
        and not all(map(table.match, names or [""]))
    ):
        found = _by_row(from_tables(sources, item, coder, label, coders), stacked, names)
    elif is_long and names:
        found = {
            name: _alone(from_tables(sources, item, coder, _spread(table, name), coders), names)
            for name in names
        }
    elif not is_long and (names or not (coders or label)) and (grid := _grid(table, item, names)):
        found = {name: from_tables(sources, item, None, None, own) for name, own in grid.items()}
    else:
        only = label or (coded[0] if coded and is_long and table.match(coded[0]) else None)
        codes = from_tables(sources, item, coder, only, coders)
        found = {only or (coded[0] if coded else "label"): codes}
    if book is None:
        return found
    by_key = {name_key(name): name for name in found}
    for question in (q for q in book.questions if q.when and name_key(q.name) in by_key):
        if gate := by_key.get(name_key(question.when[0])):
            name = by_key[name_key(question.name)]
            found[name] = _where_asked(found[name], found[gate], book, question)
    return {
        name: replace(
            codes,
            declared=replace(book.question(name).declaration(), literal=codes.declared.literal),
        )
        for name, codes in found.items()
    }


def _spread(table: Table, name: str) -> str:
    """A variable's column, or the pattern of its columns if each of its labels has one."""
    has_several = not table.match(name) and len(label_columns(table, f"{name}*")) > 1
    return f"{name}*" if has_several else name


def _alone(codes: LongTable, names: list[str]) -> LongTable:
    """Without the other variables' columns."""
    others = codes.others
    rest = others.frame.drop(filter(None, map(others.match, names)))
    return replace(codes, others=others.with_frame(rest))


def _where_asked(
    codes: LongTable, gate: LongTable, book: Codebook, question: CodingQuestion
) -> LongTable:
    """Blank what a coder typed where, by their own earlier answer, the variable doesn't apply."""
    if not (codes.item.equals(gate.item) and len(codes.label) == len(gate.label)):
        return codes
    asked = pl.Series(book.applies(question, gate.label))
    return replace(codes, label=pl.select(pl.when(asked).then(codes.label)).to_series())


def _by_row(codes: LongTable, column: str, names: list[str]) -> dict[str, LongTable]:
    """A row for each item, coder and variable."""
    variables = categories(codes.others.column(column), "variable")
    keys = list(map(name_key, variables.names))
    for name in (name for name in names if name_key(name) not in keys):
        raise unknown("variable", name, variables.names, quoted(column))
    return {
        name: codes.filter(pl.Series(variables.codes == keys.index(name_key(name))))
        for name in names or variables.names
    }


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold())


def _grid(table: Table, item: str | None, names: list[str]) -> dict[str, list[str]]:
    """Each variable's columns, in a table with one for each variable and coder."""
    cells = candidate_columns(table, table.find(item) if item else usual_column(table, "item"))
    if names:
        return _named(table, list(cells), names)
    if all(map(is_unnamed, cells)):
        return _pairs(cells)
    grid: dict[str, list[str]] = {}
    for column in cells:
        # "Rater 1" and "coder_A" are one word.
        words = _words(column)
        for at in range(len(words) - 1, 0, -1):
            if (
                is_coder_name(words[at - 1])
                and words[at - 1].isalpha()
                and re.fullmatch(r"\d+|\w", words[at])
            ):
                words[at - 1 : at + 1] = [words[at - 1] + words[at]]
        own = [word for word in words if not is_coder_name(word)]
        if 0 < len(own) < len(words):
            grid.setdefault("_".join(own), []).append(column)
    is_whole = len({len(own) for own in grid.values()}) == 1 and 2 * len(grid) <= sum(
        map(len, grid.values())
    )
    if len(grid) < 2 or not is_whole:
        return {}
    note(f"Read {listed(grid)} as variables, with a column for each coder.")
    return grid


def _named(table: Table, columns: list[str], names: list[str]) -> dict[str, list[str]]:
    grid: dict[str, list[str]] = {name: [] for name in names}
    for column in columns:
        spaced = " ".join(re.findall(r"\d+|[^\W\d_]+", " ".join(_words(column))))
        owners = [
            n
            for n in names
            if f" {' '.join(_words(n))} " in f" {spaced} {' '.join(_words(column))} "
        ]
        if owners:
            grid[max(owners, key=len)].append(column)
    for name in (name for name, own in grid.items() if len(own) < 2):
        raise LectError(
            f"{table.source} has no two columns for the variable {quoted(name)}, such as "
            f"{name}_ann and {name}_bo. For a row per item and coder, name <<coder>>."
        )
    return grid


def _pairs(cells: dict[str, pl.Series]) -> dict[str, list[str]]:
    """ReCal2's layout: two columns for each variable. ReCal3's has one for each coder."""
    names = list(cells)
    if len(names) < 4 or len(names) % 2:
        return {}
    with muted():
        codes = categories(pl.concat([as_text(c).alias("") for c in cells.values()])).codes
    columns = codes.reshape(len(names), -1)

    def excess(first: int, second: int) -> float:
        matches = (columns[first] == columns[second]).mean()
        shares = [np.bincount(columns[at] + 1, minlength=codes.max() + 2) for at in (first, second)]
        return float(matches - shares[0] @ shares[1] / columns.shape[1] ** 2)

    pairs = list(combinations(range(len(names[:12])), 2))
    within, across = (
        np.mean([excess(a, b) for a, b in pairs if (a // 2 == b // 2) == own])
        for own in (True, False)
    )
    if across > _CLEARLY_ALIKE * within:
        return {}
    if across > _CLEARLY_APART * within:
        raise LectError(
            "These unnamed columns could be a coder each, or two coders for each variable. Add a "
            "header such as tone_coder1, tone_coder2, or name the coders with <<coders=column*>>."
        )
    note("Read each two columns as one variable, as ReCal2 does. <<coders>> takes them as coders.")
    return {f"variable {at // 2 + 1}": names[at : at + 2] for at in range(0, len(names), 2)}
