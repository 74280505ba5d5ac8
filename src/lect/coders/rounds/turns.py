"""Whose turn each item is, for coding or for a ruling. Every function runs in a transaction."""

import sqlite3
import time
from collections.abc import Sequence
from typing import Any

from lect.core.errors import LectError

_HELD_SECONDS = 1800
_NOT_MINE = "NOT EXISTS (SELECT 1 FROM turns WHERE coder = ?1 AND place = items.place)"
# The first vacancy, so that the coded items are always a start of the round's order.
_VACANT = f"""SELECT place, text FROM items WHERE vacancies > 0 AND {_NOT_MINE}
    AND place >= (SELECT first_vacancy FROM coders WHERE id = ?1) ORDER BY place"""
_QUEUED = f"""SELECT place, text FROM items INDEXED BY queued
    WHERE priority IS NOT NULL AND vacancies > 0 AND {_NOT_MINE} AND ?2 > coalesce(
        (SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'random_first'), 0)
    ORDER BY priority"""
# A dispute waits until all of its coders are done, and goes to one adjudicator at a time.
_UNRULED = f"""SELECT place, text FROM items WHERE disputed AND {_NOT_MINE} AND vacancies <= 0
    AND NOT EXISTS (SELECT 1 FROM turns WHERE place = items.place AND step IS NULL)
    ORDER BY place"""
# Kept with each item, so that counting reads an index and not every turn.
SET_STATUS = """(status, codes, disputed) = (SELECT
    CASE WHEN vacancies + total(step IS NULL AND NOT ruling) <= 0 THEN 'done'
         WHEN total(step IS NULL AND NOT ruling) THEN 'held'
         WHEN total(label IS NULL AND NOT ruling) THEN 'skipped' END,
    total(label IS NOT NULL AND NOT ruling),
    count(DISTINCT label) > 1 AND NOT total(ruling AND label IS NOT NULL)
    FROM turns WHERE place = items.place)"""


def open_turn(connection: sqlite3.Connection, coder: int, ruling: bool) -> Any:
    """The place and text of the item before a coder, who gets a new one if need be; or None."""
    held = """SELECT place, text FROM turns JOIN items USING (place)
              WHERE coder = ? AND step IS NULL AND ruling = ?"""
    if found := connection.execute(held, (coder, ruling)).fetchone():
        return found
    query = _UNRULED if ruling else _VACANT
    found = connection.execute(query, [coder]).fetchone()
    if found is None and _expire(connection):
        found = connection.execute(query, [coder]).fetchone()
    if not ruling:
        # Or each search would pass every shared item that this coder has had.
        connection.execute(
            """UPDATE coders SET first_vacancy = coalesce(?, (SELECT max(place) + 1 FROM items))
               WHERE id = ?""",
            (found and found[0], coder),
        )
    if found is not None:
        queued = None if ruling else connection.execute(_QUEUED, (coder, found[0])).fetchone()
        found = queued or found
        _hand_out(connection, found[0], coder, ruling, queued is not None)
    return found


def _hand_out(
    connection: sqlite3.Connection, place: int, coder: int, ruling: bool, targeted: bool
) -> None:
    connection.execute(
        "INSERT INTO turns (place, coder, at, ruling, targeted) VALUES (?, ?, ?, ?, ?)",
        (place, coder, time.time(), ruling, targeted),
    )
    connection.execute("DELETE FROM expired WHERE coder = ? AND place = ?", (coder, place))
    _update_item(connection, place, 0 if ruling else -1)


def record(
    connection: sqlite3.Connection,
    coder: int,
    place: int,
    label: str | None,
    cells: Sequence[str | None],
) -> bool:
    """Close an open turn with its answers, or with none as a skip. Says whether it is a ruling."""
    mine = "WHERE coder = ?1 AND place = ?2"
    _resume_expired(connection, coder, place)
    columns = [f"v{at}" for at in range(len(cells))]
    turn = connection.execute(
        f"SELECT step, ruling, label, {', '.join(columns)} FROM turns {mine}", (coder, place)
    ).fetchone()
    if turn is None:
        raise LectError("That item is not, or is no longer, yours, so this was not stored.")
    step, ruling, *stored = turn
    if step is None:
        answers = "".join(f", {column} = ?{at + 5}" for at, column in enumerate(columns))
        connection.execute(
            f"""UPDATE turns SET label = ?3, at = ?4{answers},
                step = (SELECT coalesce(max(step), 0) + 1 FROM turns WHERE coder = ?1) {mine}""",
            (coder, place, label, time.time(), *cells),
        )
        _update_item(connection, place, int(label is None and not ruling))
    elif stored != [label, *cells]:  # the same answers again are only a repeated request
        raise LectError("You have already coded that item, and that code stands. Undo changes it.")
    return bool(ruling)


def _resume_expired(connection: sqlite3.Connection, coder: int, place: int) -> None:
    """A code given after a pause counts, as an extra one if need be. A second ruling doesn't."""
    expired = connection.execute(
        """SELECT ruling, targeted FROM expired WHERE coder = ?1 AND place = ?2 AND NOT (
           ruling AND EXISTS (SELECT 1 FROM turns WHERE place = ?2 AND ruling))""",
        (coder, place),
    ).fetchone()
    if expired is not None:
        _hand_out(connection, place, coder, *expired)


def last_closed(connection: sqlite3.Connection, coder: int, ruling: bool) -> Any:
    """The place and label of a coder's latest code or skip; or None."""
    query = """SELECT place, label FROM turns WHERE coder = ? AND ruling = ? AND step > 0
               ORDER BY step DESC"""
    return connection.execute(query, (coder, ruling)).fetchone()


def reopen_last(
    connection: sqlite3.Connection, coder: int, ruling: bool, variables: int, place: int | None
) -> None:
    """With a `place`, only if that is the last; if it is open, this is a repeated request."""
    is_open = "SELECT 1 FROM turns WHERE coder = ? AND place = ? AND step IS NULL"
    if connection.execute(is_open, (coder, place)).fetchone():
        return
    if (last := last_closed(connection, coder, ruling)) is None:
        raise LectError("There is nothing to undo.")
    if place not in (None, last[0]):
        raise LectError("That item is no longer your last, so nothing was undone.")
    release(connection, "coder = ? AND ruling = ?", coder, ruling)
    answers = "".join(f", v{at} = NULL" for at in range(variables))
    connection.execute(
        f"""UPDATE turns SET label = NULL, step = NULL, at = ?{answers}
            WHERE coder = ? AND place = ?""",
        (time.time(), coder, last[0]),
    )
    _update_item(connection, last[0], -int(last[1] is None and not ruling))


def codes_of(connection: sqlite3.Connection, place: int, variables: int) -> list[Any]:
    """An item's codes, in an order that doesn't tell whose they are."""
    columns = ", ".join(f"v{at}" for at in range(variables))
    query = f"SELECT {columns} FROM turns WHERE place = ? AND label IS NOT NULL ORDER BY label"
    return connection.execute(query, [place]).fetchall()


def _items_where(connection: sqlite3.Connection, condition: str) -> int:
    return int(connection.execute(f"SELECT count(*) FROM items WHERE {condition}").fetchone()[0])


def disputes(connection: sqlite3.Connection) -> int:
    return _items_where(connection, "disputed")


def counts(connection: sqlite3.Connection, items: int) -> dict[str, int]:
    done, skipped, held = (
        _items_where(connection, f"status = '{status}'") for status in ("done", "skipped", "held")
    )
    return {"done": done, "left": items - done - skipped - held, "skipped": skipped, "held": held}


def overlap(connection: sqlite3.Connection) -> tuple[int, int]:
    # SQLite takes a partial index only where the query repeats its condition.
    return _items_where(connection, "codes > 1 AND codes > 0"), _items_where(
        connection, "codes > 0"
    )


def _update_item(connection: sqlite3.Connection, place: int, vacated: int) -> None:
    """After any change to an item's turns."""
    connection.execute(
        "UPDATE items SET vacancies = vacancies + ? WHERE place = ?", (vacated, place)
    )
    connection.execute(f"UPDATE items SET {SET_STATUS} WHERE place = ?", [place])
    if vacated > 0:
        connection.execute("UPDATE coders SET first_vacancy = min(first_vacancy, ?)", [place])


def _expire(connection: sqlite3.Connection) -> bool:
    """Release the turns that have been open too long, and say whether there were any."""
    opened_before = time.time() - _HELD_SECONDS
    expired = connection.execute(
        """REPLACE INTO expired SELECT place, coder, ruling, targeted FROM turns
           WHERE step IS NULL AND at < ?""",
        [opened_before],
    )
    release(connection, "at < ?", opened_before)
    return expired.rowcount > 0


def release(connection: sqlite3.Connection, condition: str, *values: float) -> None:
    """Give the items of some open turns back to the round."""
    where = f"FROM turns WHERE step IS NULL AND {condition}"
    released = connection.execute(f"SELECT place, ruling {where}", values).fetchall()
    connection.execute(f"DELETE {where}", values)
    for place, ruling in released:
        _update_item(connection, place, 0 if ruling else 1)
