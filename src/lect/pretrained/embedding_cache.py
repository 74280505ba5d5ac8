"""Embeddings on disk, by a hash of the text and the encoder. The oldest make way for new ones."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.errors import LectError, quoted
from lect.core.messages import note
from lect.io.storage.database import SQLiteFile
from lect.pretrained.hub import cache_folder

_DEFAULT_MB = 1000
_KEYS_AT_ONCE = 900  # SQLite's limit on parameters
_ROW_OVERHEAD = 1.35


def cache_file() -> Path:
    return cache_folder("embeddings") / "embeddings-1.db"


def cache_limit() -> int:
    """In bytes."""
    given = os.environ.get("LECT_CACHE_MB", str(_DEFAULT_MB))
    if not given.isdecimal():
        raise LectError(f"LECT_CACHE_MB is a whole number of megabytes, not {quoted(given)}.")
    return int(given) * 1_000_000


class EmbeddingCache:
    """A cache that can't be read or written costs time, and never a result."""

    def __init__(self, encoder_hash: str, enabled: bool = True) -> None:
        self._salt, self._limit = bytes.fromhex(encoder_hash), cache_limit() * enabled
        self._file: SQLiteFile | None = None

    def __enter__(self) -> Self:
        if self._limit:
            with self._optional():
                cache_file().touch(0o600)
                self._file = SQLiteFile(cache_file())
                self._file.rows("PRAGMA synchronous = OFF")
                self._file.rows(
                    "CREATE TABLE IF NOT EXISTS embeddings (key BLOB UNIQUE, vector BLOB)"
                )
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    @contextmanager
    def _optional(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            note(f"The cache of embeddings is not used ({error}). `lect cache` can clear it.")
            self.__exit__()

    def _key(self, text: str) -> bytes:
        encoded = text.encode("utf-8", "surrogatepass")
        return hashlib.blake2b(encoded, digest_size=16, key=self._salt).digest()

    def fill(self, texts: Sequence[str], vectors: NDArray[Any]) -> list[int]:
        """Write the known texts' rows, and list the others."""
        if self._file is None:
            return list(range(len(texts)))
        wanted = {self._key(text): at for at, text in enumerate(texts)}
        keys = list(wanted)
        with self._optional():
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = keys[start : start + _KEYS_AT_ONCE]
                query = f"SELECT * FROM embeddings WHERE key IN ({','.join('?' * len(some))})"
                for key, vector in self._file.rows(query, *some):
                    if len(vector) == vectors[0].nbytes:
                        vectors[wanted.pop(key)] = np.frombuffer(vector, vectors.dtype)
        return list(wanted.values())

    def add(self, texts: Sequence[str], vectors: NDArray[Any]) -> None:
        if self._file is None:
            return
        rows = zip(map(self._key, texts), map(np.ndarray.tobytes, vectors), strict=True)
        most = int(self._limit / (vectors[0].nbytes * _ROW_OVERHEAD + 64))
        with self._optional(), self._file.transaction() as connection:
            # Room is made first, so that the file reuses it and doesn't grow.
            oldest = "(SELECT max(rowid) FROM embeddings) - ?"
            connection.execute(
                f"DELETE FROM embeddings WHERE rowid <= {oldest}", [most - len(texts)]
            )
            connection.executemany("REPLACE INTO embeddings VALUES (?, ?)", list(rows)[:most])
