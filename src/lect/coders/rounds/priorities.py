"""Putting chosen texts first in a round, once its random sample is coded."""

from collections.abc import Sequence
from contextlib import closing

import polars as pl

from lect.coders.rounds.round import KIND, VERSION
from lect.coders.rounds.schema import store_settings
from lect.io import PathLike
from lect.io.storage.database import Database


def set_random_sample(path: PathLike, size: int) -> None:
    """The first `size` items go out in their random order, whatever has priority."""
    with closing(Database(path, KIND, VERSION)) as file, file.transaction() as connection:
        store_settings(connection, {"random_first": size})


def untouched(path: PathLike, most: int) -> pl.DataFrame:
    """The place and text of items that nobody was given, from the end of the random order."""
    query = """SELECT place, text FROM items WHERE place NOT IN (SELECT place FROM turns)
               ORDER BY place DESC LIMIT ?"""
    with closing(Database(path, KIND, VERSION)) as file:
        rows = file.rows(query, most)
    return pl.DataFrame(rows, {"place": pl.Int64, "text": pl.String}, orient="row")


def prioritize(path: PathLike, places: Sequence[int]) -> None:
    """Offer these next, in this order. An item that is under way keeps its priority."""
    with closing(Database(path, KIND, VERSION)) as file, file.transaction() as connection:
        connection.execute(
            """UPDATE items SET priority = CASE WHEN place IN (SELECT place FROM turns) THEN -1 END
               WHERE priority IS NOT NULL AND vacancies > 0"""
        )
        connection.executemany("UPDATE items SET priority = ? WHERE place = ?", enumerate(places))


def code_count(path: PathLike) -> tuple[int, float | None, int]:
    """The number of codes, the time of the last, and the coded texts of the random sample."""
    with closing(Database(path, KIND, VERSION)) as file:
        [(count, last)] = file.rows("SELECT count(*), max(at) FROM turns WHERE label IS NOT NULL")
        [(random,)] = file.rows(
            "SELECT count(DISTINCT item) FROM export WHERE selection = 'random'"
        )
    return count, last, random
