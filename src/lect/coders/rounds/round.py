"""A coding round: the items, who is given which, and the codes so far, in one SQLite file."""

import json
import secrets
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
import xxhash

from lect.coders.rounds import turns
from lect.coders.rounds.answers import checked_answers, described_as, make_codebook, summary_of
from lect.coders.rounds.schema import create_tables, item_table, migrate, store_settings
from lect.core.errors import LectError, listed, quoted
from lect.core.estimator import DEFAULT_SEED
from lect.core.hashing import shuffled, text_keys
from lect.core.messages import note
from lect.io import PathLike, ReadOptions, as_table
from lect.io.codebook import ANY_OF, Codebook
from lect.io.columns.cells import codes_among, comma_list, fold
from lect.io.columns.label_sets import NO_LABELS
from lect.io.storage.database import Database

KIND, VERSION = "coding round", 2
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
        if self._database.version < VERSION:
            with self._database.transaction() as connection:
                migrate(connection)
        stored = self._database.rows("SELECT name, value FROM settings")
        self.settings: dict[str, Any] = {name: json.loads(value) for name, value in stored}
        self.codebook = Codebook.restore(self.settings["codebook"])

    @classmethod
    def start(
        cls,
        path: PathLike,
        data: Any,
        text: str,
        labels: Sequence[str] | Mapping[str, str] | None = None,
        *,
        item: str | None = None,
        codebook: Any = None,
        coders: Sequence[str] | None = None,
        adjudicators: Sequence[str] | None = None,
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
            codebook: A table of variables, labels and descriptions, or instructions in a .txt or
                .md file.
            coders: The only names that may code. By default anyone gives their own.
            adjudicators: Who may rule on disputed items, beside the host. They see others' codes.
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
        items = item_table(table, text, item, book)
        digest = xxhash.xxh3_128_hexdigest(np.sort(text_keys(items["text"])).tobytes())
        asked = {"overlap": overlap, "per_item": per_item, "targeted": bool(uncertainty) or None}
        asked = {name: value for name, value in asked.items() if value is not None}
        plan: dict[str, Any] = {"overlap": 0.2, "per_item": 2, "targeted": False} | asked
        if not 0 <= plan["overlap"] <= 1 or plan["per_item"] < 2:
            raise LectError("<<overlap>> is a share from 0 to 1, and <<per_item>> is 2 or more.")

        people = {"coders": comma_list(coders), "adjudicators": comma_list(adjudicators)}

        def create(connection: sqlite3.Connection) -> None:
            order = shuffled(text_keys(items["text"]), seed)
            if uncertainty is not None:
                scores = np.asarray(uncertainty(items["text"].to_list()))
                order = order[np.argsort(-scores[order], kind="stable")]
            create_tables(connection, items[order], plan, book)
            fixed = {"texts": digest, "items": len(items), "token": secrets.token_urlsafe(18)}
            store_settings(
                connection, plan | fixed | {"codebook": book.store()} | dict.fromkeys(people)
            )

        resumed = Path(path).exists()
        Database(path, KIND, VERSION, create).close()
        started = cls(path)
        try:
            started._update(digest, asked, book, codebook is None, people)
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
        people: Mapping[str, list[str] | None],
    ) -> None:
        path = self._database.path
        if digest != self.settings["texts"]:
            raise LectError(f"{path} is a round on other texts. Name a new file with -o.")
        if any(self.settings[name] != value for name, value in asked.items()):
            raise LectError(
                f"The overlap and order of {path} were set when it began. Leave those options "
                "out to resume it, or name a new file with -o."
            )
        if keep_meanings and len(self.codebook.questions) == 1:
            book = described_as(book, self.codebook)
        old, new = (
            [(q.name, q.kind, list(q.when)) for q in b.questions] for b in (self.codebook, book)
        )
        if old != new:
            raise LectError(
                f"{path} asks {listed([name for name, *_ in old])}, and its variables can't "
                "change. Give that codebook, or name a new file with -o."
            )
        for at, question in enumerate(book.questions):
            cells = [
                cell for (cell,) in self._database.rows(f"SELECT DISTINCT v{at} FROM turns") if cell
            ]
            used = {
                p
                for cell in cells
                for p in (cell.split("|") if question.kind == ANY_OF else [cell])
            }
            if question.entries and (lost := sorted(used - {*question.labels, NO_LABELS})):
                raise LectError(f"{path} already has codes of {listed(lost)}. Keep those labels.")
        changes = {
            "codebook": book.store(),
            **{n: given or self.settings[n] for n, given in people.items()},
        }
        with self._database.transaction() as connection:
            store_settings(connection, changes)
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
        invited = [*(self.settings["coders"] or [name]), *(self.settings["adjudicators"] or ())]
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

    def current(self, coder: Coder, *, ruling: bool = False) -> dict[str, Any]:
        """Give a coder their item.

        Args:
            coder: What `join` gave.
            ruling: Give a disputed item that they didn't code, with its `codes`, to rule on.

        Returns:
            The item before this coder (None when they are done) and their progress.

        Example::

            coding.current(ann)["text"]
        """
        with self._database.transaction() as connection:
            return self._state(connection, coder, ruling)

    def code(self, coder: Coder, item: int, label: Any) -> dict[str, Any]:
        """Record a coder's label, or their ruling if that is what they were given the item for.

        Args:
            coder: What `join` gave.
            item: The number of an item that the coder was given.
            label: One of the labels; or each variable's answer by its name, with a list for one
                that takes several; or None to skip the item.

        Returns:
            The coder's next item and progress, as from `current`.

        Example::

            coding.code(ann, coding.current(ann)["item"], "yes")
        """
        cells = (
            [None] * len(self.codebook.questions)
            if label is None
            else checked_answers(self.codebook, label)
        )
        summary = None if label is None else summary_of(self.codebook, cells)
        with self._database.transaction() as connection:
            ruling = turns.record(connection, coder.id, item, summary, cells)
            return self._state(connection, coder, ruling)

    def undo(self, coder: Coder, *, ruling: bool = False) -> dict[str, Any]:
        """Take back the coder's last code or skip, and put its item before them again.

        Args:
            coder: What `join` gave.
            ruling: Take back their last ruling instead.

        Returns:
            The coder's next item and progress, as from `current`.

        Example::

            coding.undo(ann)
        """
        with self._database.transaction() as connection:
            turns.reopen_last(connection, coder.id, ruling, len(self.codebook.questions))
            return self._state(connection, coder, ruling)

    def _state(self, connection: sqlite3.Connection, coder: Coder, ruling: bool) -> dict[str, Any]:
        found, items = turns.open_turn(connection, coder.id, ruling), self.settings["items"]
        own = "FROM turns WHERE coder = ? AND ruling = ?"
        last = connection.execute(
            f"SELECT label {own} AND step ORDER BY step DESC", (coder.id, ruling)
        ).fetchone()
        state = {
            "coder": coder.name,
            "item": found and found[0],
            "text": found and found[1],
            "coded": connection.execute(
                f"SELECT count(label) {own}", (coder.id, ruling)
            ).fetchone()[0],
            "reached": found[0] - 1 if found else items,
            "items": items,
            "last": last and {"label": last[0]},
        }
        if ruling:
            names = [question.name for question in self.codebook.questions]
            codes = turns.codes_of(connection, found[0], len(names)) if found else []
            state["codes"] = [dict(zip(names, cells, strict=True)) for cells in codes]
            state["disputes"] = turns.disputes(connection)
        return state

    def may_rule(self, coder: Coder) -> bool:
        """Say whether a coder is one of the round's adjudicators.

        Args:
            coder: What `join` gave.

        Returns:
            Whether `start` named them as one.

        Example::

            coding.may_rule(cy)
        """
        return bool(codes_among([coder.name], self.settings["adjudicators"] or [])[0] >= 0)

    def disputes(self) -> int:
        """Count the items on which coders differ, and nobody has ruled.

        Returns:
            Their number.

        Example::

            coding.disputes()
        """
        with self._database.transaction() as connection:
            return turns.disputes(connection)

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
            A row per code: item, coder, label or each variable, text, selection, coded_at, the
            data's columns, and ruling.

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
