"""The words, phrases and abbreviations that a writer has added to their profile."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from lect.core.errors import LectError, quoted
from lect.nextword.ngrams.vocabulary import fold
from lect.nextword.spelling.errors import base_letter
from lect.text.tokens import normalize, tokenize

LONGEST_ENTRY, LONGEST_SHORTCUT = 500, 40
MOST_ENTRIES = 10_000
_STARTS = re.compile(r"(?<![\w'’@.])\S|(?<=[^\x00-\u0dff])\S")
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


class Entry(NamedTuple):
    text: str
    shortcut: str
    """What may be typed for it, or ''."""


class Match(NamedTuple):
    text: str
    typed: int
    """How many characters before the cursor it replaces."""
    by_shortcut: bool


def checked(text: str, shortcut: str | None) -> Entry:
    if not isinstance(text, str) or not isinstance(shortcut, str | None):
        raise LectError("An entry and its shortcut must be strings.")
    text, shortcut = text.replace("\r\n", "\n").strip(), (shortcut or "").strip()
    if not 0 < len(text) <= LONGEST_ENTRY or _FORBIDDEN.search(text + shortcut):
        raise LectError(
            f"An entry must be plain text of 1 to {LONGEST_ENTRY} characters, not {quoted(text)}."
        )
    if len(shortcut) > LONGEST_SHORTCUT or len(shortcut.split()) > 1:
        raise LectError(
            f"A shortcut has no spaces and at most {LONGEST_SHORTCUT} characters, so "
            f"{quoted(shortcut)} can't be one."
        )
    return Entry(text, shortcut)


def _key(text: str) -> str:
    """Text without case or accents."""
    folded = fold(normalize(text))
    return folded if folded.isascii() else "".join(map(base_letter, folded))


class Entries:
    def __init__(self, entries: Iterable[tuple[str, str]], blocked: Collection[str]) -> None:
        self.listed = [Entry(*entry) for entry in entries]
        offered = [entry for entry in self.listed if fold(entry.text) not in blocked]
        self._by_start = sorted({(_key(entry.text), entry.text) for entry in offered})
        self._by_shortcut: dict[str, list[str]] = {}
        for text, shortcut in offered:
            self._by_shortcut.setdefault(_key(shortcut), []).append(text)
        self._longest = max((len(part) for entry in self.listed for part in entry), default=0)
        tokens = (tokenize(entry.text, lowercase=False) for entry in self.listed)
        self.words = {fold(found[0]) for found in tokens if len(found) == 1}
        """The entries that are one word."""

    def matches(self, text: str, most: int) -> Iterator[Match]:
        """The entries that the end of a text abbreviates or begins, the longest match first."""
        # Accents may have been typed as characters of their own.
        first = max(0, len(text) - 2 * self._longest)
        for start in _STARTS.finditer(text, first):
            end = text[start.start() :]
            key = _key(end)
            for expansion in self._by_shortcut.get(key, ()) if key else ():
                yield Match(expansion, len(end), True)
            at = bisect_left(self._by_start, (key, ""))
            for other, entry in self._by_start[at : at + most] if key else ():
                if other.startswith(key) and entry != end:
                    yield Match(entry, len(end), False)
