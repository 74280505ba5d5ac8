"""fastText's training files: a text on each line, with each of its labels as `__label__name`."""

import re
from collections.abc import Iterable, Iterator

from lect.io.exports.base import LineExport, Row
from lect.io.table import Variable

_LABEL = re.compile(r"(?:^|\s)__label__([^\s,]+)(?: ?,)?(?=\s|$)")


def recognise(head: str) -> LineExport | None:
    lines = [line for line in head.splitlines()[:50] if line.strip()]
    if not lines or not _LABEL.search(lines[0]):
        return None
    if 2 * sum(1 for line in lines if _LABEL.search(line)) <= len(lines):
        return None
    return LineExport("fastText", ("label", "text"), _rows, {"label": Variable(literal=True)})


def _rows(lines: Iterable[str]) -> Iterator[Row]:
    for line in filter(str.strip, lines):
        yield "|".join(sorted(_LABEL.findall(line))) or None, _LABEL.sub("", line).strip()
