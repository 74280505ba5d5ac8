"""SQLite files that lect fills as people answer: coding rounds and responses.

Each is one self-contained file, whose kind and format version are in its table `lect`. Its view
`export`, if it has one, is what every command reads as the file's table.
"""

import json
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from lect.core.errors import LectError
from lect.io.options import Conventions, ReadOptions
from lect.io.paths import SQLITE_MAGIC, PathLike, atomic_path, check_output, extension, starts_with
from lect.io.table import Table, Variable, unique_names

if TYPE_CHECKING:
    from lect.io.codebook import Codebook

_BUSY_SECONDS = 20
_NOT_DATABASES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".parquet")


def is_database(path: PathLike) -> bool:
    return starts_with(path, SQLITE_MAGIC)


def sql_name(name: str) -> str:
    """A user's column name, quoted for SQL."""
    return '"' + name.replace('"', '""').replace("\0", "") + '"'


def connect(path: PathLike | None) -> sqlite3.Connection:
    """Open a file that exists, or with None a database in memory. Transactions are explicit."""
    address = ":memory:" if path is None else f"{Path(path).resolve().as_uri()}?mode=rw"
    connection = sqlite3.connect(
        address, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    # The default rollback journal, not WAL: after a kill, the one file holds every commit.
    try:
        for setting in ("synchronous = EXTRA", "secure_delete = ON", "trusted_schema = OFF"):
            connection.execute(f"PRAGMA {setting}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


class SQLiteFile:
    """One connection that threads take turns on. With no path, it is in memory."""

    def __init__(self, path: PathLike | None) -> None:
        self._connection, self._lock = connect(path), threading.RLock()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the block or none of it, and on disk when the block ends."""
        with self._lock, self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def rows(self, query: str, *parameters: Any) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, parameters).fetchall()

    def close(self) -> None:
        with self._lock:
            self._connection.close()


class Database(SQLiteFile):
    """A file with the table `lect`. `create` fills one that doesn't exist yet."""

    def __init__(
        self,
        path: PathLike,
        kind: str,
        version: int,
        create: Callable[[sqlite3.Connection], object] | None = None,
    ) -> None:
        self.path = Path(path)
        if create is not None and not self.path.exists():
            _create(self.path, kind, version, create)
        if not is_database(self.path):
            raise LectError(f"{path} is not a {kind} that lect made. Name another file.")
        with _explained(self.path):
            super().__init__(self.path)
            found, self.version = self.rows("SELECT * FROM lect")[0]
        if found != kind or self.version > version:
            self.close()
            if found != kind:
                raise LectError(f"{path} holds a {found}, not a {kind}. Name another file.")
            raise LectError(f"{path} was made by a newer lect. Upgrade lect to open it.")

    def export(self) -> pl.DataFrame:
        with self._lock:
            return _exported(self._connection)


def _create(
    path: Path, kind: str, version: int, create: Callable[[sqlite3.Connection], object]
) -> None:
    check_output(path)
    if extension(path) in _NOT_DATABASES:
        raise LectError(
            f"A {kind} is a database, not a {extension(path)} file. Name it {path.stem}.db; "
            "lect's commands read it as a table."
        )
    with atomic_path(path) as partial, _explained(path), closing(connect(partial)) as connection:
        partial.chmod(0o600)
        connection.execute("BEGIN")
        connection.execute("CREATE TABLE lect (kind TEXT, version INTEGER)")
        connection.execute("INSERT INTO lect VALUES (?, ?)", (kind, version))
        create(connection)
        connection.commit()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise LectError(
            f"Can't use {path} ({error}). Name a whole, writable database that lect made."
        ) from error


def _exported(connection: sqlite3.Connection) -> pl.DataFrame:
    cursor = connection.execute("SELECT * FROM export")
    names = unique_names(column[0] for column in cursor.description)
    rows = [[None if cell is None else str(cell) for cell in row] for row in cursor]
    return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")


def read_database(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    with _explained(path), closing(connect(path)) as connection:
        (kind,) = connection.execute("SELECT kind FROM lect").fetchone()
        frame = _exported(connection)
        book = _codebook(connection) if kind == "coding round" else None
    if frame.is_empty():
        raise LectError(f"The {kind} in {path} is still empty. Come back when people have used it.")
    # A round's labels are the buttons that its coders had, whatever they are called.
    variables, details = {"label": Variable(literal=True, level="nominal")}, {"format": kind}
    if book is not None:
        variables = {question.name: question.declaration() for question in book.questions}
    conventions = replace(Conventions.of(options), untyped=True)
    yield Table(frame, str(path), details, variables, None, conventions, codebook=book)


def _codebook(connection: sqlite3.Connection) -> "Codebook | None":
    from lect.io.codebook import Codebook

    (stored,) = connection.execute("SELECT value FROM settings WHERE name = 'codebook'").fetchone()
    saved = json.loads(stored)
    return Codebook.restore(saved) if "questions" in saved else None
