"""What made a report or a model: the command, lect's version, the seed and the inputs' hashes."""

import hashlib
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from lect import __version__

# They change no result, and a cluster's address is nobody's business.
_UNRECORDED = ("--jobs", "--cluster")


@dataclass
class _Run:
    arguments: Sequence[str] = ()
    seed: int | None = None
    inputs: list[Path] = field(default_factory=list)

    @cached_property
    def hashes(self) -> dict[str, str]:
        return {
            path.resolve().name: _hash(path)
            for path in self.inputs
            if path.is_file() or path.is_dir()
        }


_run: ContextVar[_Run | None] = ContextVar("run", default=None)


@contextmanager
def running(arguments: Sequence[str]) -> Iterator[None]:
    token = _run.set(_Run(arguments))
    try:
        yield
    finally:
        _run.reset(token)


def record_inputs(paths: Sequence[Path], seed: int) -> None:
    if (run := _run.get()) is not None:
        run.inputs, run.seed = list(paths), seed


def provenance(seed: int | None = None) -> dict[str, Any]:
    """Outside a command there is only the version, and the `seed` that the caller knows."""
    if (run := _run.get()) is None:
        return {"version": __version__, "command": None, "seed": seed, "inputs": {}}
    kept = [
        _without_folders(word)
        for word, before in zip(run.arguments, ("", *run.arguments), strict=False)
        if word.partition("=")[0] not in _UNRECORDED and before not in _UNRECORDED
    ]
    command = shlex.join(["lect", *kept]).encode("utf-8", "replace").decode()
    return {"version": __version__, "command": command, "seed": run.seed, "inputs": run.hashes}


def _without_folders(word: str) -> str:
    """A full path would show who wrote the report."""
    flag, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
    return flag + equals + Path(value).name if Path(value).is_absolute() else word


def _hash(path: Path) -> str:
    """SHA-256; for a folder, that of its visible files' names and hashes."""
    if path.is_dir():
        files = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
        lines = (
            f"{_hash(path / f)}  {f.as_posix()}\n"
            for f in files
            if not any(p.startswith(".") for p in f.parts)
        )
        return hashlib.sha256("".join(lines).encode("utf-8", "replace")).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
