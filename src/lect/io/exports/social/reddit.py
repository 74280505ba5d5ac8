"""Reddit: the API's listings and threads, and dumps with a comment or submission on each line."""

from collections.abc import Iterator
from datetime import UTC, datetime

from lect.io.exports.base import Record, RecordExport


def recognise(record: Record) -> RecordExport | None:
    is_listing = record.get("kind") in ("Listing", "t1", "t3") and "data" in record
    inner = record["data"] if isinstance(record.get("data"), list) else [record]
    is_dump = any(
        isinstance(post, dict) and "subreddit" in post and post.keys() & {"body", "selftext"}
        for post in inner[:1]
    )
    if is_listing:
        return RecordExport("Reddit", _with_text, "text")
    return RecordExport("Reddit", _rows, "body") if is_dump else None


def _rows(record: Record) -> Iterator[Record]:
    """A row per post, and after a comment its replies."""
    kind, data = record.get("kind"), record.get("data")
    if kind == "Listing" or isinstance(data, list):
        for child in data if isinstance(data, list) else record["data"]["children"]:
            yield from _rows(child)
    elif kind != "more":  # only the ids of comments that weren't fetched
        post = dict(record["data"] if kind and isinstance(data, dict) else record)
        replies = post.pop("replies") if isinstance(post.get("replies"), dict) else None
        if post.get("created_utc") and "date" not in post:
            post["date"] = f"{datetime.fromtimestamp(float(post['created_utc']), UTC):%FT%TZ}"
        yield post
        yield from _rows(replies) if replies else ()


def _with_text(record: Record) -> Iterator[Record]:
    """A thread mixes a submission and its comments, which name their texts differently."""
    for post in _rows(record):
        parts = filter(None, (post.get(key) for key in ("title", "selftext", "body")))
        yield {"text": "\n\n".join(parts), **post}
