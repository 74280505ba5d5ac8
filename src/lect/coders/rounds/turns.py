"""Whose turn each item is, for coding or for a ruling. Every function runs in a transaction."""

import sqlite3
import time
from collections.abc import Sequence
from typing import Any

from lect.core.errors import LectError

_HELD_SECONDS = 1800
_NOT_MINE = "NOT EXISTS (SELECT 1 FROM turns WHERE coder = ?1 AND place = items.place)"
# The first vacancy, so that the coded items are always a start of the round's order.
_VACANT = f"SELECT place, text FROM items WHERE vacancies > 0 AND {_NOT_MINE} ORDER BY place"
_QUEUED = f"""SELECT place, text FROM items INDEXED BY queued
    WHERE priority IS NOT NULL AND vacancies > 0 AND {_NOT_MINE} AND ?2 > coalesce(
        (SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'random_first'), 0)
    ORDER BY priority"""
_DISPUTED = """SELECT place FROM turns GROUP BY place
    HAVING count(DISTINCT label) > 1 AND NOT max(ruling AND label IS NOT NULL)"""
# A dispute waits until all of its coders are done, and goes to one adjudicator at a time.
_UNRULED = f"""SELECT place, text FROM items WHERE place IN ({_DISPUTED} AND min(step IS NOT NULL))
    AND vacancies <= 0 AND {_NOT_MINE} ORDER BY place"""


def open_turn(connection: sqlite3.Connection, coder: int, ruling: bool) -> Any:
    """The place and text of the item before a coder, who gets a new one if need be; or None."""
    held = """SELECT place, text FROM turns JOIN items USING (place)
              WHERE coder = ? AND step IS NULL AND ruling = ?"""
    if found := connection.execute(held, (coder, ruling)).fetchone():
        return found
    query = _UNRULED if ruling else _VACANT
    if (found := connection.execute(query, [coder]).fetchone()) is None:
        _release(connection, "at < ?", time.time() - _HELD_SECONDS)
        found = connection.execute(query, [coder]).fetchone()
    if found is not None:
        queued = None if ruling else connection.execute(_QUEUED, (coder, found[0])).fetchone()
        found = queued or found
        connection.execute(
            "INSERT INTO turns (place, coder, at, ruling, targeted) VALUES (?, ?, ?, ?, ?)",
            (found[0], coder, time.time(), ruling, queued is not None),
        )
        _vacate(connection, found[0], 0 if ruling else -1)
    return found


def record(
    connection: sqlite3.Connection,
    coder: int,
    place: int,
    label: str | None,
    cells: Sequence[str | None],
) -> bool:
    """Close an open turn with its answers, or with none as a skip. Says whether it is a ruling."""
    mine = "WHERE coder = ?1 AND place = ?2"
    turn = connection.execute(
        f"SELECT step, label, ruling FROM turns {mine}", (coder, place)
    ).fetchone()
    if turn is None:
        raise LectError("That item is not, or is no longer, yours. Reload the page.")
    if turn[0] is None:
        answers = "".join(f", v{at} = ?{at + 5}" for at in range(len(cells)))
        connection.execute(
            f"""UPDATE turns SET label = ?3, at = ?4{answers},
                step = (SELECT coalesce(max(step), 0) + 1 FROM turns WHERE coder = ?1) {mine}""",
            (coder, place, label, time.time(), *cells),
        )
        _vacate(connection, place, int(label is None and not turn[2]))
    elif turn[1] != label:  # the same label again is only a repeated request
        raise LectError("You have already coded that item. Reload the page, then undo.")
    return bool(turn[2])


def reopen_last(connection: sqlite3.Connection, coder: int, ruling: bool, variables: int) -> None:
    last = connection.execute(
        "SELECT place, label FROM turns WHERE coder = ? AND ruling = ? AND step ORDER BY step DESC",
        (coder, ruling),
    ).fetchone()
    if last is None:
        raise LectError("There is nothing to undo.")
    _release(connection, "coder = ? AND ruling = ?", coder, ruling)
    answers = "".join(f", v{at} = NULL" for at in range(variables))
    connection.execute(
        f"""UPDATE turns SET label = NULL, step = NULL, at = ?{answers}
            WHERE coder = ? AND place = ?""",
        (time.time(), coder, last[0]),
    )
    _vacate(connection, last[0], -int(last[1] is None and not ruling))


def codes_of(connection: sqlite3.Connection, place: int, variables: int) -> list[Any]:
    """An item's codes, in an order that doesn't tell whose they are."""
    columns = ", ".join(f"v{at}" for at in range(variables))
    query = f"SELECT {columns} FROM turns WHERE place = ? AND label IS NOT NULL ORDER BY label"
    return connection.execute(query, [place]).fetchall()


def disputes(connection: sqlite3.Connection) -> int:
    return int(connection.execute(f"SELECT count(*) FROM ({_DISPUTED})").fetchone()[0])


def _vacate(connection: sqlite3.Connection, place: int, change: int) -> None:
    connection.execute(
        "UPDATE items SET vacancies = vacancies + ? WHERE place = ?", (change, place)
    )


def _release(connection: sqlite3.Connection, condition: str, *values: float) -> None:
    """Give the items of some open turns back to the round."""
    where = f"FROM turns WHERE step IS NULL AND {condition}"
    for place, ruling in connection.execute(f"SELECT place, ruling {where}", values).fetchall():
        _vacate(connection, place, 0 if ruling else 1)
    connection.execute(f"DELETE {where}", values)
