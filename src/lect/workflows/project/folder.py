"""A project's folder: its settings, the user's files, and what tells when a file has changed."""

import json
import os
import re
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import xxhash

from lect.coders.rounds.priorities import code_count
from lect.core.errors import LectError, quoted
from lect.io.paths import PathLike, atomic_path

FORMAT_VERSION = 1
SETTINGS, DATA, RESULTS, CACHE = "lect-project.json", "data", "results", ".lect"
CODEBOOK, ROUND, ROUND_ORIGIN = "coding/codebook.csv", "coding/round.db", "coding/round.json"
_DEFAULTS: dict[str, Any] = {
    "format": FORMAT_VERSION,
    "corpus": None,
    "text": None,
    "label_column": None,
    "variable": None,
    "random_sample": 200,
    "pretrained": False,
    "reading": {},
}
_FOLDER_SECONDS = 10


def read_json(path: Path) -> Any:
    """None if there is no such file."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise LectError(f"{path} is damaged. Restore it from a copy, or delete it.") from error


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path, is_table=True) as partial:
        partial.write_text(json.dumps(value, indent=1))


def slug(*parts: Any) -> str:
    """A file's name for these values, which differs if they do."""
    text = " ".join(str(part) for part in parts if part)
    plain = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:50]
    digest = xxhash.xxh32_hexdigest(repr(parts).encode("utf-8", "replace"))[:6]
    return plain if plain == "-".join(map(str, filter(None, parts))) else f"{plain}-{digest}"


class Project:
    def __init__(self, folder: PathLike) -> None:
        self.folder, self._lock = Path(folder).resolve(), threading.Lock()
        saved = read_json(self.folder / SETTINGS)
        if saved is not None and saved.get("format", 0) > FORMAT_VERSION:
            raise LectError(f"{folder} was made by a newer lect. Upgrade lect to open it.")
        self.settings: dict[str, Any] = _DEFAULTS | (saved or {})
        if saved is None:
            for name in (name for name in ("coding", RESULTS) if (self.folder / name).exists()):
                raise LectError(
                    f"A project keeps its own folder {quoted(name)}, but {folder} has one already. "
                    "Name another folder."
                )
            self.update()

    def update(self, **changes: Any) -> None:
        with self._lock:
            write_json(self.folder / SETTINGS, self.settings | changes)
            self.settings = self.settings | changes

    def claim(self) -> sqlite3.Connection:
        """A lock for one app at a time, which ends with the connection or its process."""
        (cache := self.path(CACHE)).mkdir(mode=0o700, exist_ok=True)
        connection = sqlite3.connect(cache / "lock", timeout=0, check_same_thread=False)
        try:
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            connection.close()
            raise LectError(f"{self.folder} is open in another `lect app`. Use that.") from error
        return connection

    def path(self, name: str) -> Path:
        """A place in the folder. No name, and no link, leads out of it."""
        path = self.folder / name
        if "\0" in name or not path.resolve().is_relative_to(self.folder):
            raise LectError(f"{quoted(name)} is outside the project's folder. Copy it in.")
        return path

    def readable(self, name: str) -> str:
        """The name of a visible file or folder that is wholly inside the project."""
        parts, path = PurePosixPath(name).parts, self.path(name)
        is_hidden = name.startswith(("-", "/")) or any(p[0] == "." or len(p) > 255 for p in parts)
        if not parts or is_hidden or not path.exists():
            raise LectError(f"The project has no file {quoted(name)}. Add it on the Data page.")
        for link in (entry for entry in _entries(path) if entry.is_symlink()):
            self.path(os.path.relpath(link.path, self.folder))
        return name

    def files(self) -> list[str]:
        """What the user brought: all that is in data/, and the files beside it."""
        found = [path for path in self.folder.iterdir() if path.is_file() and path.name != SETTINGS]
        found += self.path(DATA).glob("*")
        return sorted(
            path.relative_to(self.folder).as_posix()
            for path in found
            if path.name[0] not in ".-~" and path.resolve().is_relative_to(self.folder)
        )

    def add(self, source: Path) -> str:
        """Move a file or folder into data/, beside any that has its name."""
        (data := self.path(DATA)).mkdir(exist_ok=True)
        stem, dot, ending = source.name.partition(".")
        with self._lock:
            target, count = data / source.name, 1
            while os.path.lexists(target):
                if _content(target) == _content(source):
                    break
                target = data / f"{stem} ({(count := count + 1)}){dot}{ending}"
            else:
                source.rename(target)
        return f"{DATA}/{target.name}"

    def remove(self, name: str) -> None:
        path = self.path(name)
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(True)

    def stamp(self, name: str) -> str | None:
        """Changes when the content does. A round's changes with its codes and codebook alone."""
        if not (path := self.path(name)).exists():
            return None
        return f"{code_count(path)} {self.stamp(CODEBOOK)}" if name == ROUND else _content(path)


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    if folder.is_dir():
        for entry in list(os.scandir(folder)):
            yield entry
            if entry.is_dir(follow_symlinks=False):
                yield from _entries(Path(entry))


def _content(path: Path) -> str:
    status = path.stat()
    # A folder's own time misses edits to its files, so look again now and then.
    period = path.is_dir() and time.monotonic() // _FOLDER_SECONDS
    return _hash(path, (status.st_ino, status.st_size, status.st_mtime_ns, period))


@lru_cache(1024)
def _hash(path: Path, version: object) -> str:
    """A folder's is that of its files' names, sizes and times."""
    digest = xxhash.xxh3_64()
    if path.is_dir():
        files = [entry for entry in _entries(path) if entry.is_file()]
        facts = ((os.path.relpath(f, path), f.stat().st_size, f.stat().st_mtime_ns) for f in files)
        digest.update(ascii(sorted(facts)).encode())
    else:
        with path.open("rb") as stream:
            while block := stream.read(1 << 22):
                digest.update(block)
    return digest.hexdigest()
