"""A visitor's table in, and the same table out with a model's columns added."""

import asyncio
import json
import re
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lect.core.errors import LectError
from lect.core.parameters import as_query, naming_parameters
from lect.io import ReadOptions, Table, read_batches
from lect.io.paths import scratch_folder
from lect.io.storage.database import is_database
from lect.io.tables.read import whole_table
from lect.io.tables.workbook import unpacked_bytes
from lect.web.api import PRIVATE, download, download_format, read_bytes, visitor_notes
from lect.web.guards import is_host

MOST_BYTES = 20 << 20
_MOST_UNPACKED_BYTES = 200 << 20
_MOST_ROWS, _MOST_CELLS = 200_000, 5_000_000
_AT_ONCE = 4
# Python also knows codecs, such as punycode, that no table is saved in and that take very long.
_ENCODING = re.compile(r"(utf|cp|windows|iso|latin|mac|koi8|shift|euc|gb|big5)[\w-]*", re.I | re.A)
_TEXT_TYPES = (".csv", ".tsv", ".txt", ".jsonl")
_WITH_NOTES = "multipart/form-data"
# The form's fields, by the parameters that messages name.
_FIELDS = {
    "text": "Column of texts",
    "sheet": "Sheet",
    "header_row": "Header row",
    "footer_rows": "Footer rows",
    "sep": "Separator",
    "decimal": "Decimal mark",
    "encoding": "Encoding",
    "keep": "Not a missing value",
}


def _accepted_types(request: Request) -> tuple[str, ...]:
    """A small workbook can describe a sheet that fills the memory, so only the host sends one."""
    return (*_TEXT_TYPES, ".xlsx") if is_host(request) else _TEXT_TYPES


def upload_form(request: Request) -> dict[str, Any]:
    """What upload.html needs."""
    return {"types": _accepted_types(request), "captions": _FIELDS}


def upload_route(
    path: str,
    columns: Callable[[Request], Sequence[str]],
    extend: Callable[[Request, Table], pl.DataFrame],
) -> Route:
    """The request's body is the file, and `?name=` gives its type. `columns` find its header."""
    places, turn = asyncio.Semaphore(_AT_ONCE), asyncio.Lock()

    def answer(request: Request, content: bytes, suffix: str) -> Response:
        given = request.query_params
        if not _ENCODING.fullmatch(given.get("encoding", "utf-8")):
            raise LectError("That is not a known encoding. Try utf-8 or cp1252.")
        named: dict[str, Any] = {
            name: given.get(name) for name in ("sep", "encoding", "sheet", "decimal")
        }
        for name in set(given) & {"header_row", "footer_rows"}:
            if not re.fullmatch(r"[0-9]{1,6}", given[name]):
                raise LectError(f"?{name}= takes a whole number.")
            named[name] = int(given[name])
        is_page = _WITH_NOTES in request.headers.get("accept", "")
        wording = _as_field if is_page else as_query
        with scratch_folder() as folder, visitor_notes() as notes, naming_parameters(wording):
            source = Path(folder, f"table{suffix}")
            source.write_bytes(content)
            try:
                options = ReadOptions(**named, keep=given.getlist("keep"))
                table = _read(source, columns(request), options)
                response = download(request, extend(request, table), "labelled", table)
            except LectError as error:
                raise LectError(str(error).replace(str(source), "your file")) from error
        notes = [note.replace(str(source), "your file") for note in notes]
        return _with_notes(response, notes) if is_page else response

    async def endpoint(request: Request) -> Response:
        suffix = Path(request.query_params.get("name", "table.csv")).suffix.lower()
        if suffix not in (types := _accepted_types(request)):
            raise HTTPException(415, f"Save the table as {' or '.join(types)}, and send that.")
        download_format(request)
        if places.locked():
            raise HTTPException(429, "The server is busy with other tables. Try again shortly.")
        async with places:
            content = await read_bytes(request, MOST_BYTES)
            async with turn:
                return await run_in_threadpool(answer, request, content, suffix)

    return Route(path, endpoint, methods=["POST"])


def _as_field(name: str, value: str | None) -> str:
    if (field := _FIELDS.get(name.removesuffix("_value"))) is None:
        return as_query(name, value)
    return f"“{field}”" if value is None else f"“{field}” = {value}"


def _with_notes(table: Response, notes: list[str]) -> Response:
    """Both as a form, which browsers parse. Notes in a header would overflow a proxy's buffer."""
    boundary = secrets.token_hex(16)
    part = f"--{boundary}\r\ncontent-disposition: form-data; name="
    opening = (
        f'{part}"notes"\r\n\r\n{json.dumps(notes)}\r\n'
        f'{part}"table"; filename="table"\r\ncontent-type: {table.media_type}\r\n\r\n'
    )
    content = b"".join([opening.encode(), table.body, f"\r\n--{boundary}--\r\n".encode()])
    return Response(content, 200, PRIVATE, f"{_WITH_NOTES}; boundary={boundary}")


def _read(source: Path, columns: Sequence[str], options: ReadOptions) -> Table:
    if is_database(source):
        raise LectError("That file is a database, not a table. Export it as CSV.")
    if unpacked_bytes(source) > _MOST_UNPACKED_BYTES:
        raise _too_large(f"workbooks that unpack to {_MOST_UNPACKED_BYTES >> 20} MB at most")
    batches, rows = [], 0
    for batch in read_batches(source, columns, options):
        batches.append(batch)
        rows += len(batch)
        if rows > _MOST_ROWS or rows * batch.frame.width > _MOST_CELLS:
            raise _too_large(f"up to {_MOST_ROWS:,} rows and {_MOST_CELLS:,} cells")
    return whole_table(batches)


def _too_large(limit: str) -> HTTPException:
    return HTTPException(
        413, f"This page takes {limit}. Split the table, or use lect's predict command."
    )
