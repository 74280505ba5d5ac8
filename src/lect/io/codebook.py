"""A codebook's table: each label with its description and examples."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lect.core.errors import LectError, listed, quoted
from lect.io.columns.cells import as_text, fold
from lect.io.tables.read import as_table

_LABEL = ("label", "code", "category", "class", "name", "value")
_DESCRIPTION = ("description", "definition", "meaning", "explanation")
_EXAMPLES = re.compile(r"(?i)examples?[\W_]*\d*")


@dataclass(frozen=True)
class Entry:
    label: str
    """Empty for general instructions."""
    description: str
    examples: tuple[str, ...] = ()


def read_codebook(source: Any) -> list[Entry]:
    """From a file, a frame, a list of labels, or a mapping of labels to descriptions."""
    if isinstance(source, list | tuple):
        source = dict.fromkeys(source, "")
    if isinstance(source, Mapping) and all(isinstance(text, str) for text in source.values()):
        source = {"label": list(map(str, source)), "description": list(source.values())}
    table = as_table(source, ["label", "description"])
    if (label := table.match_first(_LABEL)) is None:
        raise LectError(
            f"A codebook needs the columns 'label' and 'description', but {table.source} has "
            f"{listed(table.frame.columns)}."
        )
    labels = as_text(table.column(label)).str.strip_chars().fill_null("")
    if (twice := labels.filter(fold(labels).is_duplicated() & (labels != ""))).len():
        raise LectError(f"{table.source} has the label {quoted(twice[0])} twice. Keep one row.")
    described = filter(None, map(table.match, ("name", *_DESCRIPTION)))
    parts = [table.texts(name) for name in described if name != label]
    examples = [table.texts(name) for name in table.frame.columns if _EXAMPLES.fullmatch(name)]
    return [
        Entry(
            name,
            ": ".join(filter(None, (part[row].strip() for part in parts))),
            tuple(
                filter(
                    None, (e.strip() for cells in examples for e in re.split(r"[|\n]", cells[row]))
                )
            ),
        )
        for row, name in enumerate(labels)
    ]
