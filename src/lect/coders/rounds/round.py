"""A coding round: the items, who is given which, and the codes so far, in one SQLite file."""

import json
import secrets
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
import xxhash

from lect.coders.codebook import Codebook, make_codebook
from lect.coders.rounds.schema import create_tables, item_table
from lect.core.errors import LectError, check_choice, listed, quoted
from lect.core.estimator import DEFAULT_SEED
from lect.core.hashing import shuffled, text_keys
from lect.core.messages import note
from lect.io import PathLike, ReadOptions, as_table
from lect.io.columns.cells import comma_list, fold
from lect.io.storage.database import Database

KIND, VERSION = "coding round", 1
_HELD_SECONDS = 1800
_MOST_CODERS = 1000


@dataclass(frozen=True)
class Coder:
    id: int
    name: str
    key: str
    """The secret by which the coder's browser is known."""


class CodingRound:
    """Hands items to coders and keeps their codes. Every method has written when it returns.

    Any command that reads a table reads the round's file as a row per code.

    Args:
        path: The file of a round that `start` made.

    Example::

        codes = lect.CodingRound("round.db").to_frame()
    """

    def __init__(self, path: PathLike) -> None:
        self._database = Database(path, KIND, VERSION)
        stored = self._database.rows("SELECT name, value FROM settings")
        self.settings: dict[str, Any] = {name: json.loads(value) for name, value in stored}
        self.codebook = Codebook(**self.settings["codebook"])

    @classmethod
    def start(
        cls,
        path: PathLike,
        data: Any,
        text: str,
        labels: Sequence[str] | Mapping[str, str] | None = None,
        *,
        item: str | None = None,
        codebook: PathLike | None = None,
        coders: Sequence[str] | None = None,
        overlap: float | None = None,
        per_item: int | None = None,
        uncertainty: Callable[[list[str]], Any] | None = None,
        seed: int = DEFAULT_SEED,
        options: ReadOptions | None = None,
    ) -> Self:
        """Start a round, or resume the one at `path` if it has the same texts.

        Args:
            path: The round's file.
            data: A file or frame with a row per item.
            text: The column of texts.
            labels: The labels, or a mapping from each to its meaning. A resumed round may
                gain labels, and keeps every label that has been used.
            item: A column that names each item. By default, items are numbered by row.
            codebook: A table of label and description, or instructions in a .txt or .md file.
            coders: The only names that may code. By default anyone gives their own.
            overlap: The share of items that several coders get; 0.2 by default.
            per_item: How many coders get each of those; 2 by default.
            uncertainty: A function that scores texts. The highest come first, and their codes
                are marked as no random sample. By default the order is random.
            seed: The seed of every random choice.
            options: How to read a file.

        Returns:
            The open round.

        Example::

            coding = lect.CodingRound.start("round.db", "tweets.csv", "text", ["yes", "no"])
        """
        book = make_codebook(labels, codebook)
        table = as_table(data, [text, item], options)
        items = item_table(table, text, item)
        digest = xxhash.xxh3_128_hexdigest(np.sort(text_keys(items["text"])).tobytes())
        asked = {"overlap": overlap, "per_item": per_item, "targeted": bool(uncertainty) or None}
        asked = {name: value for name, value in asked.items() if value is not None}
        plan: dict[str, Any] = {"overlap": 0.2, "per_item": 2, "targeted": False} | asked
        if not 0 <= plan["overlap"] <= 1 or plan["per_item"] < 2:
            raise LectError("<<overlap>> is a share from 0 to 1, and <<per_item>> is 2 or more.")

        def create(connection: sqlite3.Connection) -> None:
            order = shuffled(text_keys(items["text"]), seed)
            if uncertainty is not None:
                scores = np.asarray(uncertainty(items["text"].to_list()))
                order = order[np.argsort(-scores[order], kind="stable")]
            create_tables(connection, items[order], plan)
            fixed = {"texts": digest, "items": len(items), "token": secrets.token_urlsafe(18)}
            _store(connection, plan | fixed | {"codebook": asdict(book), "coders": None})

        resumed = Path(path).exists()
        Database(path, KIND, VERSION, create).close()
        started = cls(path)
        try:
            started._update(
                digest, asked, book, keep_meanings=codebook is None, coders=comma_list(coders)
            )
        except LectError:
            started.close()
            raise
        if resumed:
            note(f"Resuming {path}, which holds {started.to_frame().height:,} codes.")
        return started

    def _update(
        self,
        digest: str,
        asked: Mapping[str, Any],
        book: Codebook,
        keep_meanings: bool,
        coders: list[str] | None,
    ) -> None:
        path = self._database.path
        if digest != self.settings["texts"]:
            raise LectError(f"{path} is a round on other texts. Name a new file with -o.")
        if any(self.settings[name] != value for name, value in asked.items()):
            raise LectError(
                f"The overlap and order of {path} were set when it began. Leave those options "
                "out to resume it, or name a new file with -o."
            )
        used = self._database.rows("SELECT DISTINCT label FROM turns WHERE label IS NOT NULL")
        if lost := [label for (label,) in used if label not in book.labels]:
            raise LectError(f"{path} already has codes of {listed(lost)}. Keep them in <<labels>>.")
        if keep_meanings:
            old = self.codebook
            meanings = {
                name: text or old.labels.get(name, "") for name, text in book.labels.items()
            }
            book = Codebook(meanings, old.instructions)
        changes = {
            "codebook": asdict(book),
            "coders": coders or self.settings["coders"],
        }
        with self._database.transaction() as connection:
            _store(connection, changes)
        self.codebook, self.settings = book, self.settings | changes

    def join(self, name: str, *, again: bool = True) -> Coder:
        """Let a coder in.

        Args:
            name: The coder's name.
            again: Whether to allow a name that is in use.

        Returns:
            The coder of this name, who is added if new.

        Example::

            ann = coding.join("ann")
        """
        name = " ".join(name.split())
        if not name or not name.isprintable():
            raise LectError("Give a name, so that your codes can be told from the others'.")
        invited = self.settings["coders"] or [name]
        folded, *allowed = fold(pl.Series([name, *invited]))
        if folded not in allowed:
            raise LectError(f"{quoted(name)} is not one of this round's coders: {listed(invited)}.")
        with self._database.transaction() as connection:
            find = "SELECT id, name, key FROM coders WHERE folded = ?"
            if found := connection.execute(find, [folded]).fetchone():
                if again:
                    return Coder(*found)
                raise LectError(
                    f"{quoted(name)} is already coding in another browser. If that is you, ask "
                    "the host for your own link."
                )
            name, key = invited[allowed.index(folded)], secrets.token_urlsafe(18)
            added = connection.execute(
                "INSERT INTO coders VALUES (NULL, ?, ?, ?)", (name, folded, key)
            )
            if (number := added.lastrowid or 0) > _MOST_CODERS:
                raise LectError(f"A round takes at most {_MOST_CODERS:,} coders.")
            return Coder(number, name, key)

    def coder_with(self, key: str) -> Coder | None:
        """Find a coder by their secret key.

        Args:
            key: The key that the coder's browser keeps.

        Returns:
            The coder, or None.

        Example::

            coding.coder_with(ann.key)
        """
        found = self._database.rows("SELECT id, name, key FROM coders WHERE key = ?", key)
        return Coder(*found[0]) if found else None

    def current(self, coder: Coder) -> dict[str, Any]:
        """Give a coder their item.

        Args:
            coder: What `join` gave.

        Returns:
            The item before this coder (None when they are done) and their progress.

        Example::

            coding.current(ann)["text"]
        """
        with self._database.transaction() as connection:
            return self._state(connection, coder)

    def code(self, coder: Coder, item: int, label: str | None) -> dict[str, Any]:
        """Record a coder's label.

        Args:
            coder: What `join` gave.
            item: The number of an item that the coder was given.
            label: One of the labels, or None to skip the item.

        Returns:
            The coder's next item and progress, as from `current`.

        Example::

            coding.code(ann, coding.current(ann)["item"], "yes")
        """
        if label is not None:
            check_choice("label", label, self.codebook.labels)
        with self._database.transaction() as connection:
            turn = connection.execute(
                "SELECT step, label FROM turns WHERE coder = ? AND place = ?", (coder.id, item)
            ).fetchone()
            if turn is None:
                raise LectError("That item is not, or is no longer, yours. Reload the page.")
            if turn[0] is None:
                connection.execute(
                    """UPDATE turns SET label = ?3, at = ?4,
                       step = (SELECT coalesce(max(step), 0) + 1 FROM turns WHERE coder = ?1)
                       WHERE coder = ?1 AND place = ?2""",
                    (coder.id, item, label, time.time()),
                )
                _vacate(connection, item, int(label is None))
            elif turn[1] != label:  # the same label again is only a repeated request
                raise LectError("You have already coded that item. Reload the page, then undo.")
            return self._state(connection, coder)

    def undo(self, coder: Coder) -> dict[str, Any]:
        """Take back the coder's last code or skip, and put its item before them again.

        Args:
            coder: What `join` gave.

        Returns:
            The coder's next item and progress, as from `current`.

        Example::

            coding.undo(ann)
        """
        with self._database.transaction() as connection:
            last = connection.execute(
                "SELECT place, label FROM turns WHERE coder = ? AND step ORDER BY step DESC",
                [coder.id],
            ).fetchone()
            if last is None:
                raise LectError("There is nothing to undo.")
            _release(connection, "coder = ?", coder.id)
            connection.execute(
                "UPDATE turns SET label = NULL, step = NULL, at = ? WHERE coder = ? AND place = ?",
                (time.time(), coder.id, last[0]),
            )
            _vacate(connection, last[0], -int(last[1] is None))
            return self._state(connection, coder)

    def _state(self, connection: sqlite3.Connection, coder: Coder) -> dict[str, Any]:
        def first(query: str) -> Any:
            return connection.execute(query, [coder.id]).fetchone()

        held = """SELECT place, text FROM turns JOIN items USING (place)
                  WHERE coder = ? AND step IS NULL"""
        # The first vacancy, so that the coded items are always a start of the round's order.
        vacant = """SELECT place, text FROM items WHERE vacancies > 0 AND NOT EXISTS
                    (SELECT 1 FROM turns WHERE coder = ? AND place = items.place) ORDER BY place"""
        if (found := first(held)) is None:
            if (found := first(vacant)) is None:
                _release(connection, "at < ?", time.time() - _HELD_SECONDS)
                found = first(vacant)
            if found is not None:
                turn = (found[0], coder.id, time.time())
                connection.execute("INSERT INTO turns VALUES (?, ?, NULL, NULL, ?)", turn)
                _vacate(connection, found[0], -1)
        last = first("SELECT label FROM turns WHERE coder = ? AND step ORDER BY step DESC")
        return {
            "coder": coder.name,
            "item": found and found[0],
            "text": found and found[1],
            "coded": first("SELECT count(label) FROM turns WHERE coder = ?")[0],
            "reached": found[0] - 1 if found else self.settings["items"],
            "items": self.settings["items"],
            "last": last and {"label": last[0]},
        }

    def coders(self) -> list[tuple[Coder, int]]:
        """List the coders.

        Returns:
            Each coder, with their number of codes.

        Example::

            {coder.name: count for coder, count in coding.coders()}
        """
        rows = self._database.rows(
            "SELECT id, name, key, (SELECT count(label) FROM turns WHERE coder = id) FROM coders"
        )
        return [(Coder(*row[:3]), row[3]) for row in rows]

    def to_frame(self) -> pl.DataFrame:
        """Export the codes.

        Returns:
            A row per code: item, coder, label, text, selection, coded_at and the data's columns.

        Example::

            lect.coder_agreement(coding.to_frame())
        """
        return self._database.export()

    def close(self) -> None:
        """Close the round's file.

        Example::

            coding.close()
        """
        self._database.close()


def _store(connection: sqlite3.Connection, settings: Mapping[str, Any]) -> None:
    pairs = [(name, json.dumps(value)) for name, value in settings.items()]
    connection.executemany("REPLACE INTO settings VALUES (?, ?)", pairs)


def _vacate(connection: sqlite3.Connection, place: int, change: int) -> None:
    connection.execute(
        "UPDATE items SET vacancies = vacancies + ? WHERE place = ?", (change, place)
    )


def _release(connection: sqlite3.Connection, condition: str, value: float) -> None:
    """Give the items of some open turns back to the round."""
    where = f"FROM turns WHERE step IS NULL AND {condition}"
    for (place,) in connection.execute(f"SELECT place {where}", [value]).fetchall():
        _vacate(connection, place, 1)
    connection.execute(f"DELETE {where}", [value])
