"""A visitor's table in, and the same table out with a model's columns added."""

import asyncio
import re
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
from lect.core.messages import muted
from lect.core.parameters import as_query, naming_parameters
from lect.io import ReadOptions, Table, read_table
from lect.io.paths import scratch_folder
from lect.io.storage.database import is_database
from lect.io.tables.workbook import unpacked_bytes
from lect.web.api import download, download_format, read_bytes
from lect.web.guards import is_host

MOST_BYTES = 20 << 20
_MOST_UNPACKED_BYTES = 200 << 20
_MOST_ROWS, _MOST_CELLS = 200_000, 5_000_000
_AT_ONCE = 4
# Python also knows codecs, such as punycode, that no table is saved in and that take very long.
_ENCODING = re.compile(r"(utf|cp|windows|iso|latin|mac|koi8|shift|euc|gb|big5)[\w-]*", re.I | re.A)
_TEXT_TYPES = (".csv", ".tsv", ".txt", ".jsonl")


def accepted_types(request: Request) -> tuple[str, ...]:
    """A small workbook can describe a sheet that fills the memory, so only the host sends one."""
    return (*_TEXT_TYPES, ".xlsx") if is_host(request) else _TEXT_TYPES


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
        with scratch_folder() as folder, muted(), naming_parameters(as_query):
            source = Path(folder, f"table{suffix}")
            source.write_bytes(content)
            try:
                options = ReadOptions(**named, keep=given.getlist("keep"))
                table = _read(source, columns(request), options)
                frame = extend(request, table)
            except LectError as error:
                raise LectError(str(error).replace(str(source), "your file")) from error
        return download(request, frame, "labelled", table)

    async def endpoint(request: Request) -> Response:
        suffix = Path(request.query_params.get("name", "table.csv")).suffix.lower()
        if suffix not in (types := accepted_types(request)):
            raise HTTPException(415, f"Save the table as {' or '.join(types)}, and send that.")
        download_format(request)
        if places.locked():
            raise HTTPException(429, "The server is busy with other tables. Try again shortly.")
        async with places:
            content = await read_bytes(request, MOST_BYTES)
            async with turn:
                return await run_in_threadpool(answer, request, content, suffix)

    return Route(path, endpoint, methods=["POST"])


def _read(source: Path, columns: Sequence[str], options: ReadOptions) -> Table:
    too_large = HTTPException(
        413,
        f"This page takes up to {_MOST_ROWS:,} rows and {_MOST_CELLS:,} cells. Split the table, "
        "or use lect's predict command.",
    )
    if is_database(source):
        raise LectError("That file is a database, not a table. Export it as CSV.")
    if unpacked_bytes(source) > _MOST_UNPACKED_BYTES:
        raise too_large
    table = read_table(source, columns, options)
    if len(table) > _MOST_ROWS or len(table) * table.frame.width > _MOST_CELLS:
        raise too_large
    return table
