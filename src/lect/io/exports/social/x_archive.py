"""An X or Twitter archive: tweets.js, with the whole of each long post in note-tweet.js."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from lect.io.exports.base import Record, RecordExport
from lect.io.exports.social.twarc import VARIABLES, unescaped

_NAME = "Twitter archive"
_SECONDS_APART = (0, -1, 1, -2, 2)


def post_files(folder: Path) -> list[Path]:
    """The files of posts, if this is an archive's folder or its `data`."""
    places = (folder, folder / "data")
    names = ("tweet.js", "tweets.js", "tweet-part*.js", "tweets-part*.js")
    return [file for place in places for name in names for file in sorted(place.glob(name))]


def long_post_files(posts: Path) -> list[Path]:
    return sorted(posts.parent.glob("note-tweet*.js"))


def recognise(record: Record) -> RecordExport | None:
    """Each of an archive's files wraps its records in one key."""
    if len(record) == 1 and isinstance(record.get("tweet"), dict):
        return with_long_posts([])
    if len(record) == 1 and isinstance(record.get("noteTweet") or record.get("like"), dict):
        return RecordExport(_NAME, _other_rows, "text", VARIABLES)
    return None


def with_long_posts(records: Sequence[Record]) -> RecordExport:
    """A long post has an id of its own, so only its time ties it to the post that was cut."""
    texts: dict[int, list[str]] = {}
    for record in records:
        for post in _other_rows(record):
            if post.get("createdAt") and post["text"]:
                second = int(datetime.fromisoformat(post["createdAt"]).timestamp())
                texts.setdefault(second, []).append(post["text"])
    return RecordExport(_NAME, partial(_rows, texts), "text", VARIABLES)


def _other_rows(record: Record) -> Iterator[Record]:
    for fields in record.values():
        text = fields.get("fullText") or fields.get("core", {}).get("text") or ""
        yield {"text": unescaped(text), **{k: v for k, v in fields.items() if k != "fullText"}}


def _rows(long_texts: dict[int, list[str]], record: Record) -> Iterator[Record]:
    post = dict(record.get("tweet", record))
    text = unescaped(post.pop("full_text", None) or post.pop("text", None) or "")
    if long_texts and "…" in text:
        second = int(datetime.strptime(post["created_at"], "%a %b %d %H:%M:%S %z %Y").timestamp())
        # The cut post starts with the accounts that it replies to; the long one doesn't.
        mentions = ""
        for word in text.split(" "):
            if not word.startswith("@"):
                break
            mentions += f"{word} "
        near = [whole for apart in _SECONDS_APART for whole in long_texts.get(second + apart, ())]
        start = text.removeprefix(mentions).partition("…")[0][:40]
        text = next((mentions + whole for whole in near if whole.startswith(start)), text)
        text = next(
            (whole for whole in near if mentions and whole.startswith(mentions + start)), text
        )
    yield {"text": text, **post}
