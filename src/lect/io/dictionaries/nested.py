"""Dictionaries as nested mappings, from YAML or from Python."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lect.core.errors import quoted
from lect.io.dictionaries.entries import MAX_DEPTH, Category, DictionaryEntry, Lexicon


class _Scalar(str):
    """YAML's text as typed, so that `no` and `null` stay words, and its line."""

    line: int


def read_yaml(text: str, lexicon: Lexicon) -> None:
    import yaml

    hint = "Put quotes around an entry that starts with * or holds a colon."
    too_deep = f"nests categories more than {MAX_DEPTH} deep. Flatten them."

    def build(event: Any, events: Iterator[Any], depth: int) -> Any:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            scalar = _Scalar(event.value)
            scalar.line = line
            return scalar
        if isinstance(event, yaml.AliasEvent):
            raise lexicon.fault(line, f"has the YAML alias *{event.anchor}. {hint}")
        if depth > 2 * MAX_DEPTH:
            raise lexicon.fault(line, too_deep)
        items = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            items.append(build(inner, events, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return items
        if not all(isinstance(key, str) for key in items[::2]):
            raise lexicon.fault(line, "has a list where a category's name should be. Correct it.")
        # One mapping for each pair keeps a name that is given twice.
        return [{key: value} for key, value in zip(items[::2], items[1::2], strict=True)]

    try:
        events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                read_nested(build(event, events, 0), lexicon)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        line = mark.line + 1 if mark else None
        if "nesting depth" in str(error.problem):
            raise lexicon.fault(line, too_deep) from error
        raise lexicon.fault(line, f"is not valid YAML: {error.problem}. {hint}") from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(max(int(error.character), 0))), 0)) + 1
        raise lexicon.fault(line, "has a control character. Remove it.") from error


def read_nested(value: Any, lexicon: Lexicon, category: Category = ()) -> None:
    """A name leads to entries or to further names. Inside a category, it may lead to a weight."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            line, weight = getattr(key, "line", None), _number(inner)
            if category and weight is not None:
                lexicon.add_typed(DictionaryEntry(str(key), category, weight), line)
            elif category and key == "":  # quanteda's name for entries beside subcategories
                read_nested(inner, lexicon, category)
            else:
                read_nested(inner, lexicon, lexicon.add_category(category, str(key), line))
    elif isinstance(value, Iterable) and not isinstance(value, str):
        for item in value:
            read_nested(item, lexicon, category)
    elif value is not None and value != "":
        line = getattr(value, "line", None)
        if not category:
            raise lexicon.fault(
                line, f"has {quoted(value)} in no category. Write it as category: [entry, entry]."
            )
        lexicon.add_typed(DictionaryEntry(str(value), category), line)


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, str) and value.isalpha() else float(value)
    except (TypeError, ValueError):
        return None
