"""A round's file: its items, tables and export, and the migration of older ones."""

import json
import secrets
import sqlite3
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from lect.coders.rounds.turns import SET_STATUS
from lect.core.errors import LectError, quoted
from lect.core.messages import note, progress
from lect.io import Table
from lect.io.codebook import DEFAULT_VARIABLE, ONE_OF, Code, Codebook, CodingQuestion
from lect.io.columns.cells import as_text
from lect.io.roles import check_ids
from lect.io.storage.database import sql_name
from lect.io.table import name_key

_MOST_COLUMNS = 1000
_OWN_COLUMNS = ("item", "coder", "label", "text", "selection", "coded_at", "ruling")
# A turn is an item that was put before a coder. It is open until it is coded or skipped.
# Its label sums up the answers, which have a column each.
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE coders (id INTEGER PRIMARY KEY, name TEXT, folded TEXT UNIQUE, key TEXT UNIQUE)",
    """CREATE TABLE turns (place INTEGER, coder INTEGER, label TEXT, step INTEGER, at REAL,
       PRIMARY KEY (coder, place))""",
    "CREATE INDEX steps ON turns (coder, step)",
    "CREATE INDEX open_turns ON turns (at) WHERE step IS NULL",
    "CREATE INDEX wanted ON items (place) WHERE vacancies > 0",
)
_VERSION_2 = (
    "ALTER TABLE turns ADD ruling INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE turns ADD targeted INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE items ADD priority INTEGER",
    "ALTER TABLE items ADD status TEXT",
    "ALTER TABLE items ADD codes INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE items ADD disputed INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE coders ADD first_vacancy INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE coders ADD unclaimed INTEGER NOT NULL DEFAULT 0",
    """CREATE TABLE expired (place INTEGER, coder INTEGER, ruling INTEGER, targeted INTEGER,
       PRIMARY KEY (coder, place))""",
    "CREATE INDEX by_place ON turns (place)",
    "CREATE INDEX by_coder ON turns (coder, ruling, step, label)",
    "CREATE INDEX by_status ON items (status) WHERE status IS NOT NULL",
    "CREATE INDEX by_codes ON items (codes) WHERE codes > 0",
    "CREATE INDEX disputes ON items (place) WHERE disputed",
    "CREATE INDEX queued ON items (priority) WHERE priority IS NOT NULL AND vacancies > 0",
)
# An item that had priority joins the random sample once the random order reaches it.
_SELECTION = """CASE WHEN place <= (SELECT max(place) FROM turns WHERE NOT targeted AND NOT ruling)
    THEN 'random' ELSE 'uncertain' END"""


def item_table(table: Table, text: str, item: str | None, book: Codebook) -> pl.DataFrame:
    """Item, text and the other columns, without the rows that have no text."""
    column = table.find_text(text)
    named = table.find(item) if item else None
    ids = as_text(
        check_ids(table.frame[named]) if named else pl.int_range(1, len(table) + 1, eager=True)
    )
    others = [as_text(cells) for cells in table.frame if cells.name not in (column, named)]
    if len(others) > _MOST_COLUMNS:
        raise LectError(f"A round keeps at most {_MOST_COLUMNS:,} columns. Drop some.")
    variables = [question.name for question in book.questions]
    if taken := [
        n for n in variables if name_key(n) in map(name_key, _OWN_COLUMNS) and n != "label"
    ]:
        raise LectError(
            f"A round has a column {quoted(taken[0])} of its own. Rename that variable."
        )
    own = set(map(name_key, (*_OWN_COLUMNS, *variables)))
    others = [c.alias(f"data_{c.name}") if name_key(c.name) in own else c for c in others]
    items = pl.DataFrame({"item": ids.str.strip_chars(), "text": as_text(table.frame[column])})
    items = Table(items).adding(pl.DataFrame(others)) if others else items
    items = items.filter(pl.col("text").str.contains(r"\S"))
    if items.is_empty():
        raise LectError(f"Column {quoted(column)} holds no text. Name another with <<text>>.")
    if blank := len(table) - items.height:
        note(f"Left out {blank:,} rows that have no text.")
    if items["item"].is_duplicated().any() or (items["item"].fill_null("") == "").any():
        raise LectError(
            f"Column {quoted(named)} has blanks or repeats, so it can't name the items."
        )
    return items


@progress("Storing the texts")
def create_tables(
    connection: sqlite3.Connection, items: pl.DataFrame, plan: Mapping[str, Any], book: Codebook
) -> None:
    extra = {f"c{position}": name for position, name in enumerate(items.columns[2:])}
    connection.execute(
        "CREATE TABLE items (place INTEGER PRIMARY KEY, vacancies INTEGER, item TEXT, text TEXT"
        + "".join(f", {column} TEXT" for column in extra)
        + ")"
    )
    # Shared items are evenly spread, so that a round stopped early has its share of them too.
    shared = np.diff(np.ceil(np.arange(len(items) + 1) * plan["overlap"] - 1e-9)) > 0
    wanted = np.where(shared, plan["per_item"], 1).tolist()
    connection.executemany(
        f"INSERT INTO items VALUES (NULL, ?{', ?' * items.width})",
        ((count, *row) for count, row in zip(wanted, items.iter_rows(), strict=True)),
    )
    for statement in _SCHEMA:
        connection.execute(statement)
    _extend(connection, book, plan["targeted"], extra)
    secret = {"token": secrets.token_urlsafe(18), "id": secrets.token_hex(4)}
    store_settings(connection, secret)


def _extend(
    connection: sqlite3.Connection, book: Codebook, targeted: bool, extra: Mapping[str, str]
) -> None:
    """What version 2 added: rulings, priorities, statuses, a column per variable, and the view."""
    for statement in _VERSION_2:
        connection.execute(statement)
    answers = {f"v{at}": question.name for at, question in enumerate(book.questions)}
    for column in answers:
        connection.execute(f"ALTER TABLE turns ADD {column} TEXT")

    def named(columns: Mapping[str, str]) -> str:
        return "".join(f", {column} AS {sql_name(name)}" for column, name in columns.items())

    connection.execute(
        f"""CREATE VIEW export AS SELECT item, name AS coder{named(answers)}, text,
            {"'uncertain'" if targeted else _SELECTION} AS selection,
            strftime('%Y-%m-%dT%H:%M:%SZ', at, 'unixepoch') AS coded_at{named(extra)},
            CASE WHEN ruling THEN 'yes' END AS ruling
            FROM turns JOIN items USING (place) JOIN coders ON coders.id = turns.coder
            WHERE turns.label IS NOT NULL ORDER BY place, turns.ruling, coders.id"""
    )


def migrate(connection: sqlite3.Connection) -> None:
    """From format 1, which had one list of labels and no rulings."""
    if connection.execute("SELECT version FROM lect").fetchone()[0] > 1:
        return
    settings = {
        name: json.loads(value) for name, value in connection.execute("SELECT * FROM settings")
    }
    entries = [Code(*pair) for pair in settings["codebook"]["labels"].items()]
    book = Codebook(
        [CodingQuestion(DEFAULT_VARIABLE, ONE_OF, entries)], settings["codebook"]["instructions"]
    )
    names = [row[1] for row in connection.execute("PRAGMA table_info(export)")][6:]
    extra = {f"c{at}": f"data_{n}" if name_key(n) == "ruling" else n for at, n in enumerate(names)}
    connection.execute("DROP VIEW export")
    _extend(connection, book, settings["targeted"], extra)
    connection.execute("UPDATE turns SET v0 = label")
    connection.execute(f"UPDATE items SET {SET_STATUS} WHERE place IN (SELECT place FROM turns)")
    # With no id, its coders' cookies keep their names.
    store_settings(connection, {"codebook": book.store(), "adjudicators": None, "id": ""})
    connection.execute("UPDATE lect SET version = 2")


def store_settings(connection: sqlite3.Connection, settings: Mapping[str, Any]) -> None:
    pairs = [(name, json.dumps(value)) for name, value in settings.items()]
    connection.executemany("REPLACE INTO settings VALUES (?, ?)", pairs)
