"""A coding round: the items, who is given which, and the codes so far, in one SQLite file."""

import json
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
import xxhash

from lect.coders.rounds import turns
from lect.coders.rounds.answers import checked_answers, described_as, make_codebook, summary_of
from lect.coders.rounds.revising import revise_codebook
from lect.coders.rounds.roster import Coder, Roster, name_keys
from lect.coders.rounds.schema import create_tables, item_table, migrate, store_settings
from lect.core.errors import LectError
from lect.core.estimator import DEFAULT_SEED
from lect.core.hashing import shuffled, text_keys
from lect.core.messages import note
from lect.io import PathLike, ReadOptions, as_table
from lect.io.codebook import Codebook
from lect.io.columns.cells import comma_list
from lect.io.storage.database import Database

KIND, VERSION = "coding round", 2


class CodingRound(Roster):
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
        self.settings = {name: json.loads(value) for name, value in stored}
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
            named = len(set(name_keys(people["coders"] or [])))
            if asked.keys() - {"targeted"} and plan["overlap"] and 0 < named < plan["per_item"]:
                raise LectError(
                    f"Shared items need {plan['per_item']} coders each, but <<coders>> names "
                    f"{named}. Name more, or lower <<per_item>>, or give <<overlap=0>>."
                )
            order = shuffled(text_keys(items["text"]), seed)
            if uncertainty is not None:
                scores = np.asarray(uncertainty(items["text"].to_list()))
                order = order[np.argsort(-scores[order], kind="stable")]
            create_tables(connection, items[order], plan, book)
            fixed = {"texts": digest, "items": len(items)}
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
            note(f"Resuming {path}, which holds {sum(n for _, n in started.coders()):,} codes.")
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
            raise LectError(
                f"{path} is a round on other texts. Start another round, in a new file."
            )
        if any(self.settings[name] != value for name, value in asked.items()):
            raise LectError(
                f"The overlap and order of {path} were set when it began. Leave those options "
                "out to resume it, or start another round in a new file."
            )
        if keep_meanings and len(self.codebook.questions) == 1:
            book = described_as(book, self.codebook)
        changes = {n: given or self.settings[n] for n, given in people.items()}
        with self._database.transaction() as connection:
            revise_codebook(connection, book, {})
            store_settings(connection, changes)
        self.codebook, self.settings = book, self.settings | changes | {"codebook": book.store()}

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

    def undo(
        self, coder: Coder, item: int | None = None, *, ruling: bool = False
    ) -> dict[str, Any]:
        """Take back the coder's last code or skip, and put its item before them again.

        Args:
            coder: What `join` gave.
            item: The item to take back, so that a call made twice acts once.
            ruling: Take back their last ruling instead.

        Returns:
            The coder's next item and progress, as from `current`.

        Example::

            coding.undo(ann)
        """
        with self._database.transaction() as connection:
            turns.reopen_last(connection, coder.id, ruling, len(self.codebook.questions), item)
            return self._state(connection, coder, ruling)

    def _state(self, connection: sqlite3.Connection, coder: Coder, ruling: bool) -> dict[str, Any]:
        found, items = turns.open_turn(connection, coder.id, ruling), self.settings["items"]
        last = turns.last_closed(connection, coder.id, ruling)
        connection.execute("UPDATE coders SET unclaimed = 0 WHERE id = ? AND unclaimed", [coder.id])
        state = {
            "coder": coder.name,
            "item": found and found[0],
            "text": found and found[1],
            "coded": connection.execute(
                "SELECT count(label) FROM turns WHERE coder = ? AND ruling = ?", (coder.id, ruling)
            ).fetchone()[0],
            "reached": found[0] - 1 if found else items,
            "items": items,
            "counts": turns.counts(connection, items),
            "last": last and {"item": last[0], "label": last[1]},
        }
        if ruling:
            names = [question.name for question in self.codebook.questions]
            codes = turns.codes_of(connection, found[0], len(names)) if found else []
            state["codes"] = [dict(zip(names, cells, strict=True)) for cells in codes]
            state["disputes"] = turns.disputes(connection)
        return state

    def counts(self) -> dict[str, int]:
        """Count the items by how far they have come. Each counts once.

        Returns:
            `done`, with all the codes that they need; `held`, open before a coder; `skipped`, and
            waiting for another coder; and `left`, the rest.

        Example::

            coding.counts()["left"]
        """
        with self._database.transaction() as connection:
            return turns.counts(connection, self.settings["items"])

    def overlap(self) -> tuple[int, int]:
        """Measure the overlap so far, which skips and absent coders keep below the plan.

        Returns:
            The number of items with several codes, and the number with any.

        Example::

            shared, coded = coding.overlap()
        """
        with self._database.transaction() as connection:
            return turns.overlap(connection)

    def disputes(self) -> int:
        """Count the items on which coders differ, and nobody has ruled.

        Returns:
            Their number.

        Example::

            coding.disputes()
        """
        with self._database.transaction() as connection:
            return turns.disputes(connection)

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
