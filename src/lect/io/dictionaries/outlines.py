"""Formats with a category or an entry on each line: WordStat's .cat and Lexicoder's .lc3."""

import re

from lect.core.errors import quoted
from lect.io.dictionaries.entries import Category, DictionaryEntry, Lexicon, Outline, numbered_lines

_WEIGHT = re.compile(r"\((-?[0-9]*[.,]?[0-9]+)\)$")
_COLOUR = re.compile(r"#[0-9A-Fa-f]{6}$")


def read_wordstat(text: str, lexicon: Lexicon) -> None:
    """Indentation nests. An entry ends in its weight, in brackets, and a phrase joins with _."""
    outline = Outline()
    previous_entry: Category | None = None
    # A bare line between two entries of its own category is an entry that has lost its weight.
    bare: tuple[int, str, Category] | None = None
    for number, line in numbered_lines(text):
        parent, name = outline.parent(line), line.strip()
        weight = _WEIGHT.search(name)
        if name.startswith("@") and "[" in name:
            raise lexicon.fault(
                number, "is a proximity rule, which lect can't count. Make it a phrase or cut it."
            )
        if weight is None:
            if name.count("(") != name.count(")"):
                raise lexicon.fault(number, f"has an open bracket in {quoted(name)}. Close it.")
            category = lexicon.add_category(parent, name, number)
            outline.open(line, category)
            bare = (number, name, parent) if previous_entry == parent else None
            continue
        if bare and bare[2] == parent:
            raise lexicon.fault(bare[0], f"has {quoted(bare[1])} with no weight. Add (1) after it.")
        previous_entry, bare = parent, None
        if not parent:
            raise lexicon.fault(number, f"has {quoted(name)} in no category. Indent it under one.")
        pattern = name[: weight.start()].replace("_", " ").strip()
        lexicon.add(DictionaryEntry(pattern, parent, float(weight[1].replace(",", "."))), number)


def read_lexicoder(text: str, lexicon: Lexicon) -> None:
    """A line that starts with + names a category, perhaps with a colour after #."""
    category: Category = ()
    for number, line in numbered_lines(text):
        name = line.strip()
        if name.startswith("+"):
            category = lexicon.add_category((), _COLOUR.sub("", name[1:]), number)
        elif category:
            lexicon.add(DictionaryEntry(name, category), number)
        else:
            raise lexicon.fault(
                number, f"has {quoted(name)} in no category. Put a line such as +name above it."
            )
