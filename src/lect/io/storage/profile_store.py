"""A writer's profile on disk: one SQLite file of passages, blocked words and entries."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lect.core.errors import LectError
from lect.io.paths import PathLike, check_output
from lect.io.storage.database import SQLiteFile, is_database

FORMAT_VERSION = 2
"""Version 2 adds the table of entries. A file has version 1 until its first entry."""
_APPLICATION_ID = int.from_bytes(b"lecp")
_APPLICATION_ID_AT = 68
_SCHEMA = (
    "CREATE TABLE passages (id INTEGER PRIMARY KEY, new_line INTEGER, tokens TEXT)",
    "CREATE TABLE blocked (word TEXT PRIMARY KEY)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "PRAGMA user_version = 1",
)
_TO_VERSION_2 = (
    "CREATE TABLE entries (text TEXT, shortcut TEXT, UNIQUE (text, shortcut))",
    "PRAGMA user_version = 2",
)

Passage = tuple[bool, list[str]]
"""Whether it starts a line, and its tokens."""


def is_profile(path: PathLike) -> bool:
    if not is_database(path):
        return False
    with Path(path).open("rb") as stream:
        stream.seek(_APPLICATION_ID_AT)
        return int.from_bytes(stream.read(4)) == _APPLICATION_ID


class ProfileStore(SQLiteFile):
    """Every change is on the disk when its call returns."""

    def __init__(self, path: PathLike | None) -> None:
        self.name = "The profile" if path is None else str(path)
        if path is not None and not Path(path).is_file():
            check_output(path)
            Path(path).touch(0o600)
        with self._explaining():
            super().__init__(path)
        try:
            self._open()
        except LectError:
            self.close()
            raise

    def _open(self) -> None:
        with self._explaining():
            if not self._pragma("schema_version"):
                with self._writing():
                    for statement in () if self._pragma("schema_version") else _SCHEMA:
                        self.rows(statement)
            if self._pragma("application_id") != _APPLICATION_ID:
                raise sqlite3.DatabaseError("another program's database")
            if self._pragma("user_version") > FORMAT_VERSION:
                raise LectError(f"{self.name} was saved by a newer lect. Upgrade lect to open it.")

    def _pragma(self, name: str) -> int:
        return int(self.rows(f"PRAGMA {name}")[0][0])

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, sqlite3.ProgrammingError) as error:
            raise LectError(f"{self.name} can't be used: {error}") from error
        except sqlite3.DatabaseError as error:
            raise LectError(
                f"{self.name} is not a lect profile, or is damaged ({error}). "
                "Name a file that `lect nextword learn` wrote, or a new one."
            ) from error

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._explaining(), self.transaction():
            yield

    def outside_changes(self) -> int:
        """A number that moves when another connection changes the file."""
        with self._explaining():
            return self._pragma("data_version")

    def passages(self) -> list[Passage]:
        with self._explaining():
            rows = self.rows("SELECT new_line, tokens FROM passages ORDER BY id")
            return [(bool(new_line), str(tokens).split(" ")) for new_line, tokens in rows]

    def blocked(self) -> set[str]:
        with self._explaining():
            return {str(word) for (word,) in self.rows("SELECT word FROM blocked")}

    def entries(self) -> list[tuple[str, str]]:
        """Each text and its shortcut, oldest first."""
        with self._explaining():
            if self._pragma("user_version") < 2:
                return []
            rows = self.rows("SELECT text, shortcut FROM entries ORDER BY rowid")
            return [(str(text), str(shortcut)) for text, shortcut in rows]

    def change_entries(
        self, removed: Sequence[tuple[str, str]], added: Sequence[tuple[str, str]]
    ) -> None:
        if not removed and not added:
            return
        with self._writing():
            for statement in _TO_VERSION_2 if self._pragma("user_version") < 2 else ():
                self.rows(statement)
            run = self._connection.executemany
            run("DELETE FROM entries WHERE text = ? AND shortcut = ?", removed)
            run("INSERT OR IGNORE INTO entries VALUES (?, ?)", added)

    def append(self, passages: Iterable[Passage]) -> None:
        with self._writing():
            self._insert(passages)

    def _insert(self, passages: Iterable[Passage]) -> None:
        rows = ((new_line, " ".join(tokens)) for new_line, tokens in passages)
        self._connection.executemany("INSERT INTO passages (new_line, tokens) VALUES (?, ?)", rows)

    def rewrite(self, change: Callable[[list[Passage]], list[Passage]]) -> None:
        """Replace the passages, leaving no trace of the old ones in the file."""
        with self._writing():
            passages = change(self.passages())
            self.rows("DELETE FROM passages")
            self._insert(passages)
        with self._explaining():
            self.rows("VACUUM")

    def set_blocked(self, words: Iterable[str], blocked: bool) -> None:
        add, remove = (
            "INSERT OR IGNORE INTO blocked VALUES (?)",
            "DELETE FROM blocked WHERE word = ?",
        )
        with self._writing():
            self._connection.executemany(add if blocked else remove, ((word,) for word in words))
