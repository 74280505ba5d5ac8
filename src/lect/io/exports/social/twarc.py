"""Posts from X's API as twarc saves them: pages of version 2, flattened posts, or version 1.1."""

from collections.abc import Iterator

from lect.io.exports.base import Record, RecordExport
from lect.io.table import Variable

VARIABLES = {"text": Variable(aliases=("full_text",))}


def unescaped(text: str) -> str:
    """X escapes just these three."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def recognise(record: Record) -> RecordExport | None:
    posts = _posts(record)
    is_page = bool(record.keys() & {"includes", "meta", "__twarc"}) and all(
        isinstance(post, dict) and {"id", "text"} <= post.keys() for post in posts
    )
    is_flat = "text" in record and ("__twarc" in record or isinstance(record.get("author"), dict))
    is_flat &= bool(record.keys() & {"author_id", "conversation_id", "__twarc"})
    is_old = "id_str" in record and isinstance(record.get("user"), dict)
    if (posts and is_page) or is_flat or is_old:
        return RecordExport("X posts", _rows, "text", VARIABLES)
    return None


def _posts(page: Record) -> list[Record]:
    data = page.get("data")
    return data if isinstance(data, list) else [data] if isinstance(data, dict) else []


def _rows(record: Record) -> Iterator[Record]:
    includes = record.get("includes", {})
    users = {user["id"]: user for user in includes.get("users", ())}
    originals = {post["id"]: post for post in includes.get("tweets", ())}
    # Lines with no post are errors, and notices of limits or deletions.
    for post in [record] if record.keys() & {"text", "full_text"} else _posts(record):
        text, original = _whole_text(post), post.get("retweeted_status")
        for other in post.get("referenced_tweets", ()):
            if other.get("type") == "retweeted":
                original = originals.get(other["id"], other)
        # A retweet is cut at 140 characters.
        if original and _whole_text(original) and text.startswith("RT @"):
            text = f"{text.partition(':')[0]}: {_whole_text(original)}"
        author = post.get("author") or post.get("user") or users.get(post.get("author_id"), {})
        name = author.get("username") or author.get("screen_name")
        fields = {key: value for key, value in post.items() if key != "full_text"}
        yield fields | {"text": text} | ({"username": name} if name else {})


def _whole_text(post: Record) -> str:
    longer = post.get("note_tweet", {}).get("text") or post.get("extended_tweet", {}).get(
        "full_text"
    )
    return unescaped(longer or post.get("full_text") or post.get("text") or "")
