"""Telegram Desktop's result.json, of one chat or of all."""

from collections.abc import Iterator

from lect.io.exports.base import Record, RecordExport
from lect.io.table import Variable


def recognise(record: Record) -> RecordExport | None:
    chats = _chats(record)
    if not chats or not all(isinstance(chat.get("messages"), list) for chat in chats):
        return None
    first = next((message for chat in chats for message in chat["messages"]), None)
    if not isinstance(first, dict) or not ("text" in first and first.keys() & {"from", "actor"}):
        return None
    return RecordExport("Telegram", _rows, "text", {"from": Variable(aliases=("author",))})


def _chats(record: Record) -> list[Record]:
    lists = [record[key] for key in ("chats", "left_chats") if isinstance(record.get(key), dict)]
    chats = [chat for found in lists for chat in found.get("list", ()) if isinstance(chat, dict)]
    return [record] if "messages" in record else chats


def _rows(record: Record) -> Iterator[Record]:
    for chat in _chats(record):
        for message in chat["messages"]:
            # A text with links or bold words is a list of pieces.
            pieces = message.get("text") or ""
            text = "".join(p if isinstance(p, str) else p.get("text", "") for p in pieces)
            yield {"chat": chat.get("name"), **message, "text": text or None}
