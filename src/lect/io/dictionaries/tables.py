"""Dictionaries as tables: an entry and its category, its weight, or both."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from lect.errors import LectError, listed, quoted
from lect.io.cells import as_text, categories
from lect.io.dictionaries.entries import Category, Entry, Lexicon
from lect.io.numbers import looks_numeric, numbers
from lect.io.read import read_table
from lect.io.table import ReadOptions, Table, name_key

_HEADINGS = {
    "entry": ("word", "words", "term", "terms", "entry", "pattern", "phrase", "token", "keyword"),
    "category": ("category", "cat", "key", "label", "class", "topic", "sentiment", "emotion"),
    "weight": ("weight", "score", "valence", "value", "polarity", "association"),
}


def read_dictionary_table(path: Path, options: ReadOptions, lexicon: Lexicon) -> None:
    lexicon.unit = "Data row"
    roles: dict[str, pl.Series] = {}
    # What is taken for a header here may be an entry, such as "word". Real faults recur below.
    with suppress(LectError):
        table = read_table(path, [name for names in _HEADINGS.values() for name in names], options)
        roles = _headed(table.frame)
    if len(roles) < 2:
        table = read_table(path, options=options)
        roles = _headed(table.frame)
    if table.frame.width == 1 and (roles or table.text_column):
        roles = _word_list(table, path.name.partition(".")[0])
    if len(roles) < 2:
        roles = _unheaded(table, options)
    entries = as_text(roles["entry"]).fill_null("").to_list()
    weights = np.ones(len(entries))
    if "weight" in roles:
        weights = numbers(roles["weight"], table.decimal_hint())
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
            lexicon.add_typed(Entry(pattern, category, weight), row)


def _headed(frame: pl.DataFrame) -> dict[str, pl.Series]:
    """The columns whose headings say what they are. Of two columns, one heading settles both."""
    by_key = {name_key(column.name): column for column in frame}
    roles = {
        role: next(by_key[name] for name in names if name in by_key)
        for role, names in _HEADINGS.items()
        if by_key.keys() & names
    }
    if "weight" in roles and not looks_numeric(roles["weight"]).any():
        roles.setdefault("category", roles.pop("weight"))
    if frame.width == 2 and len(roles) == 1:
        other = frame.drop(next(iter(roles.values())).name).to_series()
        if other.name not in as_text(other) and not looks_numeric(pl.Series([other.name]))[0]:
            roles["category" if "entry" in roles else "entry"] = other
    if "category" in roles and "weight" not in roles and _is_signed(roles["category"]):
        roles["weight"] = roles.pop("category")
    return roles if "entry" in roles else {}


def _word_list(table: Table, name: str) -> dict[str, pl.Series]:
    """A lone column of entries is one category."""
    entries = as_text(table.frame.to_series()).drop_nulls()
    paired = entries.filter(entries.str.contains(r"\w *[\t,;:=]\s*\S|\s[-+]?[0-9.]+\s*$"))
    if 2 * len(paired) > len(entries):
        raise LectError(
            f"Can't tell the entries from the categories in {table.source}, which has lines such "
            f"as {quoted(paired[0])}. Give each entry a line of its own, or save a CSV file with "
            "the columns 'word' and 'category'."
        )
    return {"entry": entries, "category": pl.repeat(name, len(entries), eager=True)}


def _unheaded(table: Table, options: ReadOptions) -> dict[str, pl.Series]:
    """Without a header, the categories are the column that repeats its first cell."""
    columns = [as_text(column) for column in table.frame]
    if options.header_row != 0:
        columns = [pl.concat([pl.Series(c.name, [c.name]), c]) for c in columns]
    if len(columns) == 2 and _is_signed(columns[1]):
        return {"entry": columns[0], "weight": columns[1]}
    if len(columns) == 2 or (len(columns) == 3 and looks_numeric(columns[2]).all()):
        category, entry = sorted(columns[:2], key=pl.Series.n_unique)
        if category.n_unique() < entry.n_unique() and (category == category[0]).sum() > 1:
            return dict(zip(_HEADINGS, [entry, category, *columns[2:]], strict=False))
    raise LectError(
        f"Can't tell the entries from the categories in {table.source}, whose first line is "
        f"{listed(table.frame.columns)}. Head the columns 'word' and 'category'."
    )


def _is_signed(column: pl.Series) -> bool:
    return bool(looks_numeric(column).all() and as_text(column).str.contains("^ *[-−]").any())
