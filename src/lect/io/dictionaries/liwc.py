"""LIWC's .dic: numbered categories between two lines of %, then entries with their numbers."""

import re

from lect.core.errors import listed, quoted
from lect.core.messages import note
from lect.io.dictionaries.entries import (
    Category,
    Condition,
    DictionaryEntry,
    Lexicon,
    Outline,
    numbered_lines,
)

_CATEGORY = re.compile(r"\s*(?:([0-9]{1,9})\s+)?(.*)")
_CODE = re.compile(
    r"(?:<(?P<next>[^<>\s]+)>|\((?P<after>[0-9]{1,9}(?:\s+[0-9]{1,9})*)\))?"
    r"(?P<then>[0-9]{1,9})(?:/(?P<otherwise>[0-9]{1,9}))?"
)
# A field is a run without spaces, or a bracketed list of numbers and what follows it.
_FIELD = re.compile(r"\([0-9 ]{1,200}\)\S*|\S+")


def read_liwc(text: str, lexicon: Lexicon) -> None:
    lines = numbered_lines(text)
    fences = [index for index, (_, line) in enumerate(lines) if line.strip() == "%"]
    if len(fences) < 2:
        raise lexicon.fault(
            lines[fences[0] if fences else 0][0],
            "should start a list of numbered categories, with a line of just % above and below it.",
        )
    known = _categories(lines[fences[0] + 1 : fences[1]], lexicon)
    unlisted: dict[int, int] = {}
    for number, line in lines[fences[1] + 1 :]:
        pattern, codes = _split(line, number, known, lexicon)
        for code in codes:
            after = tuple(known[n] for n in map(int, (code["after"] or "").split()) if n in known)
            conditional = code["next"] or code["after"]
            if code["otherwise"] and not conditional:
                raise lexicon.fault(number, f"has {quoted(code[0])} with no condition. Add one.")
            for digits, wanted in ((code["then"], True), (code["otherwise"], False)):
                if digits and int(digits) in known:
                    test = Condition(code["next"] or "", after, wanted) if conditional else None
                    lexicon.add(DictionaryEntry(pattern, known[int(digits)], 1.0, test), number)
                elif digits:
                    unlisted.setdefault(int(digits), number)
    if unlisted:
        note(
            f"{lexicon.source} uses category numbers that it doesn't list, first on line "
            f"{min(unlisted.values()):,}: {listed(unlisted)}. They count nowhere."
        )


def _categories(lines: list[tuple[int, str]], lexicon: Lexicon) -> dict[int, Category]:
    known: dict[int, Category] = {}
    outline = Outline()
    for number, line in lines:
        parts = _CATEGORY.match(line)
        assert parts is not None
        category = lexicon.add_category(outline.parent(line), parts[2], number)
        outline.open(line, category)
        if parts[1] and known.setdefault(int(parts[1]), category) != category:
            raise lexicon.fault(number, f"uses the category number {parts[1]} again. Renumber it.")
    return known


def _split(
    line: str, number: int, known: dict[int, Category], lexicon: Lexicon
) -> tuple[str, list[re.Match[str]]]:
    """An entry and its codes. Before a tab, a number that is no category is part of a phrase."""
    head, tab, tail = line.strip().partition("\t")
    words, fields = _FIELD.findall(head), _FIELD.findall(tail)
    while len(words) > 1 and (code := _CODE.fullmatch(words[-1])):
        if tab and int(code["then"]) not in known:
            break
        fields.append(words.pop())
    codes = [code for code in map(_CODE.fullmatch, fields) if code]
    if not codes or len(codes) < len(fields):
        raise lexicon.fault(
            number,
            f"should be an entry and its category numbers, but is {quoted(line.strip())}. "
            "Correct it.",
        )
    return " ".join(words), codes
