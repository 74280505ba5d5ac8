"""JSON in and out, and tables as downloads."""

import asyncio
import json
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lect.core.errors import LectError, check_choice
from lect.core.messages import collect_notes, listening
from lect.core.results import jsonable
from lect.io import Table, write_table
from lect.io.paths import scratch_folder
from lect.web.settings import Settings

MOST_JSON_BYTES = 1 << 20
PRIVATE = {"cache-control": "no-store"}
_BODY_SECONDS = 120
_REQUIRED: Any = object()
_TYPE_NAMES = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    dict: "an object",
    list: "a list",
}
_DOWNLOAD_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class Body:
    """A JSON object whose fields are checked as they are read. A mistake becomes a 400."""

    def __init__(self, fields: Any) -> None:
        if not isinstance(fields, dict):
            raise LectError('Expected a JSON object, such as {"text": "hello"}.')
        self.fields = fields

    def get(self, name: str, kind: type, default: Any = _REQUIRED) -> Any:
        value = self.fields.get(name)
        if value is None and default is not _REQUIRED:
            return default
        if type(value) is not kind:
            verb = "is missing. It must" if value is None else "must"
            raise LectError(f"The field '{name}' {verb} be {_TYPE_NAMES[kind]}.")
        return value

    def text(self, name: str, longest: int, default: Any = _REQUIRED) -> str:
        return checked_text(name, self.get(name, str, default), longest)

    def line(self, name: str, longest: int) -> str:
        """An optional field that a visitor typed, on one line and without stray spaces."""
        return " ".join(self.text(name, longest, "").replace("\0", "").split())

    def integer(self, name: str, low: int, high: int, default: Any = _REQUIRED) -> int:
        value = self.get(name, int, default)
        if not low <= value <= high:
            raise LectError(f"The field '{name}' must be from {low:,} to {high:,}.")
        return int(value)


def checked_text(name: str, text: str, longest: int) -> str:
    if len(text) > longest:
        raise LectError(f"The field '{name}' is longer than {longest:,} characters. Shorten it.")
    # JSON can spell half an emoji, which no database or frame accepts.
    return text.encode("utf-8", "replace").decode()


async def read_bytes(request: Request, most: int) -> bytes:
    stated = request.headers.get("content-length", "")
    size, chunks = 0, []
    too_large = f"The request is larger than the {most >> 20} MB accepted here. Send it in parts."
    if stated.isdecimal() and int(stated) > most:
        raise HTTPException(413, too_large)
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                if (size := size + len(chunk)) > most:
                    raise HTTPException(413, too_large)
                chunks.append(chunk)
    except TimeoutError as error:
        raise HTTPException(408, "The request took too long to arrive.") from error
    return b"".join(chunks)


class _Silence:
    def note(self, message: str) -> None: ...

    def progress(self, description: str, done: float, total: float | None) -> None: ...


@contextmanager
def visitor_notes() -> Iterator[list[str]]:
    """Gather a request's notes for its reply, and keep them out of the host's terminal."""
    with listening(_Silence()), collect_notes() as notes:
        yield notes


def shared_address(settings: Settings, port: int) -> str:
    """This server's address for other machines."""
    if settings.allow_host:
        return f"https://{settings.allow_host[0]}"
    if settings.host in ("0.0.0.0", "::", ""):
        return f"http://{socket.gethostname()}:{port}"
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    return f"http://{host}:{port}"


def reply(value: Any, status: int = 200) -> Response:
    text = json.dumps(jsonable(value), separators=(",", ":"))
    return Response(text, status, PRIVATE, "application/json")


def post(
    path: str,
    handler: Callable[[Request, Body], Any],
    *,
    quick: bool | Callable[[Request], bool] = False,
) -> Route:
    """A JSON route. `handler` returns a response, or a value to send as JSON.

    An object gains `notes`, if there are any.
    The handler runs in a thread, unless it is `quick`: a millisecond or so, and no write to disk.
    """

    def answer(request: Request, body: Body) -> Response:
        with visitor_notes() as notes:
            result = handler(request, body)
        if notes and isinstance(result, dict):
            result = {"notes": notes, **result}
        return result if isinstance(result, Response) else reply(result)

    async def endpoint(request: Request) -> Response:
        raw = await read_bytes(request, MOST_JSON_BYTES)
        try:
            fields = json.loads(raw or "{}")
        except (ValueError, RecursionError) as error:
            raise LectError(f"The request's body is not valid JSON: {error}.") from error
        body = Body(fields)
        if quick(request) if callable(quick) else quick:
            return answer(request, body)
        return await run_in_threadpool(answer, request, body)

    return Route(path, endpoint, methods=["POST"])


def download_format(request: Request) -> str:
    kind = request.query_params.get("format", "csv")
    check_choice("format", kind, _DOWNLOAD_TYPES)
    return kind


def download(
    request: Request, frame: pl.DataFrame, stem: str, like: Table | None = None
) -> Response:
    """A table as `?format=csv` (the default) or `xlsx`. `stem` is ours, never a visitor's."""
    kind = download_format(request)
    with scratch_folder() as folder, visitor_notes():
        path = Path(folder, f"{stem}.{kind}")
        write_table(frame, path, like)
        content = path.read_bytes()
    headers = {"content-disposition": f'attachment; filename="{path.name}"', **PRIVATE}
    return Response(content, 200, headers, _DOWNLOAD_TYPES[kind])
