"""Dictionaries as tables: a row per entry and category, or a column per category."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note
from lect.io.columns.cells import as_text, categories, fold
from lect.io.columns.numbers import looks_numeric, numbers
from lect.io.dictionaries.entries import Category, DictionaryEntry, Lexicon
from lect.io.options import ReadOptions
from lect.io.table import Table, is_unnamed, name_key
from lect.io.tables.read import read_table

_HEADINGS = {
    "entry": (
        *("word", "words", "term", "terms", "dicterm", "entry"),
        *("pattern", "phrase", "token", "keyword"),
    ),
    "category": ("category", "cat", "key", "label", "class", "topic", "sentiment", "emotion"),
    "weight": ("weight", "score", "valence", "value", "polarity", "association"),
}
_ALL_HEADINGS = [name for names in _HEADINGS.values() for name in names]
_COMMENT = r"^\s*(?:;(?:[\s;]|\w\w|$)|#(?:[\s#]|$)|//\s)"
_YES, _NO = ("x", "1", "true", "yes", "y"), ("", "0", "false", "no", "n")
_STATISTIC = re.compile(
    r"(seq(uence)?(num|number)|id|n|.*(count|freq|frequency|proportion)|stddev)"
)


def read_dictionary_table(path: Path, options: ReadOptions, lexicon: Lexicon) -> None:
    lexicon.unit, options = "Data row", replace(options, footer_rows=0)
    table = None
    roles: dict[str, pl.Series] = {}
    # What is taken for a header here may be an entry, such as "word". Real faults recur below.
    with suppress(LectError):
        table = read_table(path, _ALL_HEADINGS, options)
    if table is not None:
        roles = _marked(table) or _headed(table.frame)
    if table is None or len(roles) < 2:
        table = read_table(path, options=replace(options, header_row=0))
        roles = _without_headings(table, path.name.partition(".")[0])
    entries = as_text(roles["entry"]).fill_null("").to_list()
    weights = np.ones(len(entries))
    if "weight" in roles:
        weights = numbers(roles["weight"], table.conventions)
    if "category" not in roles:
        for row, (pattern, score) in enumerate(zip(entries, weights.tolist(), strict=True), 1):
            lexicon.add_signed(pattern, score, row)
        return
    coded = categories(roles["category"], "category")
    rows = zip(entries, coded.codes.tolist(), np.nan_to_num(weights, nan=1.0).tolist(), strict=True)
    for row, (pattern, code, weight) in enumerate(rows, 1):
        if code < 0:
            raise lexicon.fault(row, f"gives {quoted(pattern)} no category. Fill it in.")
        category: Category = ()
        for name in coded.names[code].split(" > "):
            category = lexicon.add_category(category, name, row)
        if weight:
            lexicon.add_typed(DictionaryEntry(pattern, category, weight), row)


def _headed(frame: pl.DataFrame, guess: bool = True) -> dict[str, pl.Series]:
    """The columns whose headings say what they are. Of two columns, one heading settles both."""
    by_key = {name_key(column.name): column for column in frame}
    roles = {
        role: next(by_key[name] for name in names if name in by_key)
        for role, names in _HEADINGS.items()
        if by_key.keys() & names
    }
    if "weight" in roles and not looks_numeric(roles["weight"]).any():
        roles.setdefault("category", roles.pop("weight"))
    if guess and frame.width == 2 and len(roles) == 1:
        other = frame.drop(next(iter(roles.values())).name).to_series()
        if other.name not in as_text(other) and not looks_numeric(pl.Series([other.name]))[0]:
            roles["category" if "entry" in roles else "entry"] = other
    if "category" in roles and "weight" not in roles and _is_signed(roles["category"]):
        roles["weight"] = roles.pop("category")
    return roles if "entry" in roles else {}


def _marked(table: Table) -> dict[str, pl.Series]:
    """From a column of entries and one per category, as in LIWC-22's .dicx files.

    A cell is a mark, a weight or, in the General Inquirer, the column's name. In Loughran and
    McDonald's list it is the year that the word was added, negative once it was removed.
    """
    entries = table.match_first(_HEADINGS["entry"])
    if entries is None or (table.frame.width < 3 and len(_headed(table.frame, False)) > 1):
        return {}
    has_years = any(name_key(name).startswith("seq") for name in table.frame.columns)
    weights, marks, others = {}, 0, []
    for column in table.frame.drop(entries):
        cells = fold(as_text(column)).fill_null("")
        own = cells.str.strip_chars("*") == column.name.casefold()
        if own.any() and (own | (cells == "")).all():
            weights[column.name], marks = own.cast(pl.Float64), marks + 1
        elif cells.is_in([*_YES, *_NO]).all() and not _STATISTIC.fullmatch(name_key(column.name)):
            weights[column.name], marks = cells.is_in(_YES).cast(pl.Float64), marks + 1
        elif has_years and cells.str.contains(r"^(-?20\d\d|0|)$").all():
            weights[column.name] = cells.str.starts_with("2").cast(pl.Float64)
        elif (
            has_years
            or _STATISTIC.fullmatch(name_key(column.name))
            or not looks_numeric(column).all()
        ):
            others.append(column.name)
        else:
            weights[column.name] = pl.Series(table.numbers(column.name)).fill_nan(0)
    is_wide = has_years or marks == table.frame.width - 1 or len(_headed(table.frame, False)) < 2
    if not weights or not is_wide or (table.frame.width < 3 and not marks):
        return {}
    if others:
        note(f"In {table.source}, the columns {listed(others)} are no categories.")
    # The General Inquirer numbers a word's senses, as in GOOD#1.
    words = as_text(table.frame[entries]).str.replace(r"(\w)#\d+$", "${1}")
    long = _stacked(dict.fromkeys(weights, words))
    weight = pl.concat(weights.values())
    # The first row names a category that has no entries.
    used = (weight != 0) | long["category"].is_first_distinct()
    return {role: cells.filter(used) for role, cells in (long | {"weight": weight}).items()}


def _stacked(columns: dict[str, pl.Series]) -> dict[str, pl.Series]:
    names = (pl.repeat(name, len(cells), eager=True) for name, cells in columns.items())
    return {"entry": pl.concat(columns.values()), "category": pl.concat(names)}


def _word_list(table: Table, name: str) -> dict[str, pl.Series]:
    """A lone column of entries is one category."""
    entries = as_text(table.frame.to_series()).drop_nulls()
    entries = entries.filter(~entries.str.contains(_COMMENT))
    if table.text_column is None:
        if name_key(entries[0]) not in _HEADINGS["entry"]:
            raise _unclear(table)
        entries = entries[1:]
    paired = entries.filter(entries.str.contains(r"\w *[\t,;:=]\s*\S|\s[-+]?[0-9.]+\s*$"))
    if 2 * len(paired) > len(entries):
        raise LectError(
            f"Can't tell the entries from the categories in {table.source}, which has lines such "
            f"as {quoted(paired[0])}. Give each entry a line of its own, or save a CSV file with "
            "the columns 'word' and 'category'."
        )
    return {"entry": entries, "category": pl.repeat(name, len(entries), eager=True)}


def _without_headings(table: Table, name: str) -> dict[str, pl.Series]:
    """The categories are the column that repeats its first cell, or else the first row."""
    columns = [as_text(column) for column in table.frame]
    if len(columns) == 1:
        return _word_list(table, name)
    if not all(map(is_unnamed, table.frame.columns)):
        columns = [pl.concat([pl.Series(c.name, [c.name]), c]) for c in columns]
    if len(columns) == 2 and _is_signed(columns[1]):
        return {"entry": columns[0], "weight": columns[1]}
    if len(columns) == 2 or (len(columns) == 3 and looks_numeric(columns[2]).all()):
        category, entry = sorted(columns[:2], key=pl.Series.n_unique)
        if category.n_unique() < entry.n_unique() and (category == category[0]).sum() > 1:
            return dict(zip(_HEADINGS, [entry, category, *columns[2:]], strict=False))
    lists = {column[0]: column[1:].drop_nulls() for column in columns if column.count()}
    are_words = all(
        name is not None and 2 * looks_numeric(cells).sum() <= len(cells) <= 1.2 * cells.n_unique()
        for name, cells in lists.items()
    )
    # Two full columns of a few rows could as well be entries and their categories.
    is_pairs = len(columns) == 2 and len(table) < 5 and not any(c.has_nulls() for c in columns)
    if not are_words or is_pairs or len(lists) < 2:
        raise _unclear(table)
    note(f"Read the columns of {table.source} as the categories {listed(lists)}.")
    return _stacked(lists)


def _unclear(table: Table) -> LectError:
    return LectError(
        f"Can't tell the entries from the categories in {table.source}, whose first line is "
        f"{listed(table.frame.row(0))}. Head the columns 'word' and 'category'."
    )


def _is_signed(column: pl.Series) -> bool:
    return bool(looks_numeric(column).all() and as_text(column).str.contains("^ *[-−]").any())
