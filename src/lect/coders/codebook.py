"""What coders are asked: the labels, their keys and meanings, and general instructions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from lect.core.errors import LectError, listed
from lect.io import PathLike
from lect.io.codebook import read_codebook
from lect.io.columns.cells import comma_list, fold
from lect.io.paths import extension, read_text

_KEYS = "123456789" + "abcdefghijklmnopqrtvwxyz"  # S skips and U undoes
_MOST_LABELS = 200


@dataclass(frozen=True)
class Codebook:
    labels: Mapping[str, str]
    """Each label with its meaning, which may be empty."""
    instructions: str = ""

    def keys(self) -> list[str | None]:
        """A key per label: the labels themselves if each is one digit, else 1, 2, 3 and so on."""
        if all(re.fullmatch("[0-9]", label) for label in self.labels):
            return list(self.labels)
        return [*_KEYS, *[None] * len(self.labels)][: len(self.labels)]


def make_codebook(
    labels: Sequence[str] | Mapping[str, str] | None, source: PathLike | None = None
) -> Codebook:
    """From labels and a file: a table of label and description, or instructions as plain text."""
    names, instructions = comma_list(labels) or [], ""
    meanings = dict(zip(names, labels.values(), strict=True)) if isinstance(labels, Mapping) else {}
    if source is not None and extension(Path(source)) in (".txt", ".md"):
        instructions = read_text(source).strip()
    elif source is not None:
        entries = read_codebook(source)
        found = [entry.label for entry in entries]
        described = dict(zip(_folded(found), (entry.description for entry in entries), strict=True))
        instructions = "\n\n".join(entry.description for entry in entries if not entry.label)
        names = names or [name for name in found if name]
        meanings = {n: described.get(k, "") for n, k in zip(names, _folded(names), strict=True)}
    if not 2 <= len(names) <= _MOST_LABELS or "" in _folded(names):
        raise LectError(
            f"A round needs 2 to {_MOST_LABELS} labels. Give them as <<labels=yes,no>>."
        )
    if _folded(names).is_duplicated().any():
        raise LectError(f"The labels {listed(names)} name one label twice. Name each once.")
    return Codebook({name: meanings.get(name, "") for name in names}, instructions)


def _folded(names: Sequence[str]) -> pl.Series:
    return fold(pl.Series(names, dtype=pl.String))
