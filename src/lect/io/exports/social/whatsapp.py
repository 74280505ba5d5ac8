"""WhatsApp's exported chats, from Android and iOS: a message may run over several lines."""

import re
from collections.abc import Iterable, Iterator

from lect.io.exports.base import LineExport, Row
from lect.io.table import Variable

_WHEN = (
    r"(?P<day>\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4})\.?,?\s(?:à\s|um\s|klo\s)?"
    r"(?P<time>\d\d?[:.]\d\d(?:[:.]\d\d)?)(?:\s?(?P<half>[AaPp])\.?\s?[Mm]\.?)?"
)
_START = re.compile(rf"[\ufeff\u200e\u200f]*(?P<ios>\[)?{_WHEN}(?(ios)\]|\s[-–])\s")
_AUTHOR = re.compile(r'([^:"“\n]{1,80}):\s?')
# What the app writes in place of a message. iOS marks all of it with a left-to-right mark.
_NOTICE = re.compile(
    r"\u200e.*|<[^<>\n]{3,40}>|null|(?:This message was|You) deleted(?: this message)?\.?"
    r"|\S+\.\w{3,4} \([^()\n]{5,25}\)"
)
_EDITED = re.compile(r"\s*\u200e?<This message was edited>$")


def recognise(head: str) -> LineExport | None:
    lines = [line for line in head.splitlines()[:50] if line.strip()]
    starts = [start for line in lines if (start := _START.match(line))]
    if not starts or not _START.match(lines[0]):
        return None
    if not any(_AUTHOR.match(start.string, start.end()) for start in starts):
        return None
    variables = {"author": Variable(aliases=("sender",), literal=True)}
    return LineExport("WhatsApp", ("date", "author", "text", "notice"), _rows, variables)


def _rows(lines: Iterable[str]) -> Iterator[Row]:
    start, parts = None, []
    for line in lines:
        line = line.rstrip("\r\n")
        if found := _START.match(line):
            if start:
                yield _message(start, "\n".join(parts))
            start, parts = found, [line[found.end() :]]
        else:
            parts.append(line)
    if start:
        yield _message(start, "\n".join(parts))


def _message(start: re.Match[str], body: str) -> Row:
    half = f" {start['half'].upper()}M" if start["half"] else ""
    date = f"{start['day']} {start['time'].replace('.', ':')}{half}"
    author = _AUTHOR.match(body)
    if author is None:
        return date, None, None, body.strip("\u200e\n")
    name = author[1].strip("\u200e\u202a\u202c\u202f~ ")
    text = _EDITED.sub("", body[author.end() :].rstrip("\n"))
    first, _, caption = text.partition("\n")
    if _NOTICE.fullmatch(first):
        return date, name, caption or None, first.strip("\u200e")
    return date, name, text or None, None
