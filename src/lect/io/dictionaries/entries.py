"""What every dictionary format comes down to: nested categories, and entries in them."""

import re
from dataclasses import dataclass, field, replace

from lect.core.errors import LectError, quoted
from lect.core.messages import note
from lect.io.columns.numbers import LARGEST_WEIGHT

MAX_DEPTH = 20
MAX_ENTRY_CHARS = 500
_LIST_COMMA = re.compile(r"(?<!\\),(?!(?<=\d,)\d)")  # neither escaped nor in a number
Category = tuple[str, ...]
"""The names from the outermost category to the innermost."""


@dataclass(frozen=True, slots=True)
class Condition:
    """LIWC's test of the next word, or else of the categories of the word before."""

    next_word: str = ""
    after: tuple[Category, ...] = ()
    wanted: bool = True


@dataclass(frozen=True, slots=True)
class DictionaryEntry:
    pattern: str
    category: Category
    weight: float = 1.0
    condition: Condition | None = None


@dataclass
class Lexicon:
    """A dictionary as read, in the order of its source."""

    source: str
    unit: str = "Line"
    """What the source's positions are called."""
    categories: dict[Category, None] = field(default_factory=dict)
    entries: dict[tuple[str, Category, Condition | None], DictionaryEntry] = field(
        default_factory=dict
    )
    has_lists: bool = False

    def fault(self, line: int | None, problem: str) -> LectError:
        place = f"{self.unit} {line:,} of {self.source}" if line else self.source
        return LectError(f"{place[0].upper() if line else place[0]}{place[1:]} {problem}")

    def add_category(self, parent: Category, name: str, line: int | None) -> Category:
        if not name.strip():
            raise self.fault(line, "has a category with no name. Name it.")
        if len(parent) >= MAX_DEPTH:
            raise self.fault(line, f"nests categories more than {MAX_DEPTH} deep. Flatten them.")
        category = (*parent, name.strip())
        self.categories[category] = None
        return category

    def add(self, entry: DictionaryEntry, line: int | None) -> None:
        pattern = " ".join(entry.pattern.split()).lower()
        if not pattern:
            raise self.fault(line, "has an empty entry. Fill it in or remove it.")
        if len(pattern) > MAX_ENTRY_CHARS:
            raise self.fault(
                line, f"has an entry of over {MAX_ENTRY_CHARS} characters. Give each its own place."
            )
        if not abs(entry.weight) <= LARGEST_WEIGHT:
            raise self.fault(
                line,
                f"gives {quoted(pattern)} no finite weight within ±{LARGEST_WEIGHT:g}. Correct it.",
            )
        earlier = self.entries.setdefault((pattern, entry.category, entry.condition), entry)
        if earlier.weight != entry.weight:
            raise self.fault(
                line,
                f"gives {quoted(pattern)} a second weight in {quoted(entry.category[-1])}. "
                "Keep one of them.",
            )

    def add_typed(self, entry: DictionaryEntry, line: int | None) -> None:
        """An entry, or several with commas between. An emoticon such as :,( stays whole."""
        parts = [part for part in _LIST_COMMA.split(entry.pattern) if part.strip()]
        if not any(map(str.isalnum, entry.pattern)):
            parts = [entry.pattern]
        if len(parts) > 1 and not self.has_lists:
            self.has_lists = True
            note(
                f"Commas part the entries of {self.source}, as in {quoted(entry.pattern)}. "
                "For a comma inside a phrase, write \\, instead."
            )
        for part in parts:
            self.add(replace(entry, pattern=part.replace("\\,", ",")), line)

    def add_signed(self, pattern: str, score: float, line: int | None, typed: bool = True) -> None:
        """An entry of a list of scores, which counts as positive or negative."""
        sides = [self.add_category((), name, line) for name in ("positive", "negative")]
        if score:
            add = self.add_typed if typed else self.add
            add(DictionaryEntry(pattern, sides[score < 0], abs(score)), line)


class Outline:
    """Follows indentation, to say which category a line is in."""

    def __init__(self) -> None:
        self._open: list[tuple[int, Category]] = []

    def parent(self, line: str) -> Category:
        while self._open and self._open[-1][0] >= _indent(line):
            self._open.pop()
        return self._open[-1][1] if self._open else ()

    def open(self, line: str, category: Category) -> None:
        self._open.append((_indent(line), category))


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that aren't blank, with their numbers."""
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
