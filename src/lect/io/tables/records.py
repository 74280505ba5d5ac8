"""JSON and JSON Lines: a row per record, with each value's type."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from lect.core.cleanup import pausing_collection
from lect.core.errors import LectError, quoted
from lect.io.columns.cells import as_series, text_series
from lect.io.exports import record_export
from lect.io.exports.base import Record, RecordExport
from lect.io.exports.social import x_archive
from lect.io.options import Conventions, ReadOptions
from lect.io.paths import extension, read_text
from lect.io.table import Origin, Table, Variable, name_key
from lect.io.tables.delimited import line_blocks, plain_lines
from lect.io.tables.layout import check_width
from lect.io.tables.strict import json_block
from lect.runtime.parallel import imap_threads

EXTENSIONS = (".jsonl", ".ndjson", ".json", ".js")
_ASSIGNMENT = re.compile(r"\s*(?:var |const )?[\w.$]+\s*=\s*(?=[\[{])")
_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:|window\.YTD\.')
_OPENS_DOCUMENT = re.compile(rf"\[|\{{$|{_ASSIGNMENT.pattern}")
_HELD_CHARS, _HELD_BYTES = 48 << 20, 128 << 20
"""A file is decoded only once up to this size: as text, or as the columns of flat records."""
_FAST_CHARS = 1 << 19
"""From this size on, the fast path repays compiling its pattern."""
MAX_SPARSE_CELLS = 100_000_000
"""Of a table in which under 1% of the cells are given, as when words or ids are the keys."""
_Columns = dict[str, list[Any]]
_encode = json.JSONEncoder(ensure_ascii=False).encode


@dataclass
class _Extent:
    """The size of the table so far, known before its cells are laid out."""

    names: set[str] = field(default_factory=set)
    rows: int = 0
    given: int = 0

    def add(self, records: list[Record], names: Iterable[str], path: Path) -> None:
        self.names.update(names)
        self.rows += len(records)
        self.given += sum(map(len, records))
        check_width(len(self.names), path)
        if self.rows * len(self.names) > max(MAX_SPARSE_CELLS, 100 * self.given):
            raise LectError(
                f"The records of {path} share few of their {len(self.names):,} keys, and would "
                f"make over {MAX_SPARSE_CELLS:,} cells, the limit for a nearly empty table. "
                "Save a record for each key, or put the keys that vary inside one field."
            )


def is_json(head: str) -> bool:
    return bool(_START.match(head))


def read_json(
    stream: TextIO, path: Path, columns: Collection[str], options: ReadOptions
) -> Iterator[Table]:
    """A record per line, or one document: a list of records, or an object that holds them."""
    head = stream.read(1 << 16)
    stream.seek(0)
    first = plain_lines(head.lstrip())[0].rstrip()
    is_whole = first.endswith("}") or extension(path) in (".jsonl", ".ndjson")
    by_line = not _OPENS_DOCUMENT.match(first) and (is_whole or "\n" not in head.strip())

    def blocks() -> Iterator[tuple[list[Record], int]]:
        stream.seek(0)
        if not by_line:
            yield _document(stream.read(), path), 0
            return
        line = 1
        for block in line_blocks(stream, path):
            lines = plain_lines(block)
            yield _records(lines, path, line), len(block)
            line += len(lines) - 1

    decoded = blocks()
    start = next(decoded, ([], 0))
    export = record_export(start[0][:20]) or _plain(
        "JSON Lines" if by_line else "JSON", start[0], columns
    )
    if head.startswith("window.YTD.tweet"):
        files = x_archive.long_post_files(path)
        long_posts = [r for file in files for r in _document(read_text(file, "utf-8"), file)]
        export = x_archive.with_long_posts(long_posts)
    if export == RecordExport("JSON Lines") and start[1] >= _FAST_CHARS:
        if frames := _flat_frames(stream, path, _columns(start[0], export, path)):
            conventions = Conventions.of(options)
            for frame in frames:
                yield Table(frame, str(path), {"format": export.name}, conventions=conventions)
            return
        decoded = islice(blocks(), 1, None)
    # A first pass finds each key's types, so that every batch has the same columns.
    kinds: dict[str, set[Any]] = {}
    held: list[_Columns] = []
    size, extent = 0, _Extent()
    with pausing_collection():
        for records, length in chain([start], decoded):
            cells, size = _columns(records, export, path, extent), size + length
            for name, values in cells.items():
                kinds.setdefault(name, set()).update(_kinds(values))
            held = [*held, cells] if size <= _HELD_CHARS else []
    for cells in held or (_columns(records, export, path) for records, _ in blocks()):
        table = _table(cells, kinds, export)
        yield replace(table, source=str(path), conventions=Conventions.of(options))


def _flat_frames(stream: TextIO, path: Path, first: _Columns) -> Iterable[pl.DataFrame] | None:
    """The batches of a file whose records are all like those of its `first` block, and flat."""
    schema = {name: _dtype(_kinds(values)) for name, values in first.items()}
    if (pattern := json_block.record_pattern(schema)) is None:
        return None

    def frames() -> Iterator[Any]:
        stream.seek(0)
        parse = partial(json_block.parse_records, schema=schema, pattern=pattern)
        return imap_threads(parse, line_blocks(stream, path))

    held: list[pl.DataFrame] = []
    size = 0.0
    for frame in frames():
        if frame is None:
            return None
        size += frame.estimated_size()
        held = [*held, frame] if size <= _HELD_BYTES else []
    return held or frames()


def _plain(name: str, records: list[Record], columns: Collection[str]) -> RecordExport:
    """Records as they are; but a lone object that only wraps a table gives that table's rows."""
    only = records[0] if len(records) == 1 else {}
    plain = {name_key(key) for key, value in only.items() if not isinstance(value, list | dict)}
    if plain & set(map(name_key, columns)):
        return RecordExport(name)
    lists = [key for key, v in only.items() if isinstance(v, list) and v and type(v[0]) is dict]
    lists = ["data"] if "data" in lists else lists
    if {"columns", "data"} <= only.keys():  # pandas' split
        rows = [dict(zip(map(str, only["columns"]), row, strict=False)) for row in only["data"]]
    elif len(lists) == 1 and not isinstance(only.get("text"), str):
        rows = only[lists[0]]
    elif len(only) > 1 and all(isinstance(value, dict) for value in only.values()):
        inner = dict.fromkeys(chain.from_iterable(only.values()))
        if all(key.isdecimal() for key in inner):  # pandas' default
            rows = [{column: cells.get(key) for column, cells in only.items()} for key in inner]
        else:
            rows = [{"key": key, **record} for key, record in only.items()]
    elif len(only) > 1 and all(isinstance(value, list) for value in only.values()):
        if len(set(map(len, only.values()))) > 1:
            return RecordExport(name)
        rows = [dict(zip(only, row, strict=True)) for row in zip(*only.values(), strict=True)]
    else:
        return RecordExport(name)
    return RecordExport("JSON", rows=lambda record: rows if record == only else [record])


def _document(text: str, path: Path) -> list[Record]:
    if assignment := _ASSIGNMENT.match(text):
        text = "\n" * assignment[0].count("\n") + text[assignment.end() :].rstrip().rstrip(";")
    found = _decode(text, path, 1) if text.strip() else []
    records = found if isinstance(found, list) else [found]
    if not all(isinstance(record, dict) for record in records):
        raise LectError(f"{path} is not a list of records. Save an object for each row.")
    return records


def _records(lines: list[str], path: Path, first_line: int) -> list[Record]:
    """The lines are decoded as one list; one by one only to find a fault."""
    filled = list(filter(None, map(str.strip, lines)))
    joined = ",\n".join(filled)
    with suppress(LectError):
        records: list[Any] = _decode(f"[{joined}]", path, first_line)
        is_each_whole = len(records) == len(filled) == joined.count("},\n{") + 1
        if is_each_whole and set(map(type, records)) <= {dict}:
            return records
    records = []
    for number, line in enumerate(lines, first_line):
        if line.strip():
            # Files that were joined may each have had a byte-order mark.
            records.append(_decode(line.rstrip().removeprefix("\ufeff"), path, number))
            if not isinstance(records[-1], dict):
                raise LectError(f"Line {number:,} of {path} is not a JSON object. Correct it.")
    return records


def _decode(text: str, path: Path, first_line: int) -> Any:
    try:
        with pausing_collection():
            return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise LectError(f"Line {line:,} of {path} is not valid JSON: {error.msg}.") from error
    except ValueError as error:
        raise LectError(f"{path} has a number of over 4,300 digits. Put it in quotes.") from error
    except RecursionError as error:
        raise LectError(f"{path} is nested too deeply. Save it as flat records.") from error


def _columns(
    records: list[Record], export: RecordExport, path: Path, extent: _Extent | None = None
) -> _Columns:
    try:
        if export.rows is not None:
            records = list(chain.from_iterable(map(export.rows, records)))
        shapes = dict.fromkeys(map(tuple, records))
        names = dict.fromkeys(chain.from_iterable(shapes))
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise LectError(
            f"{path} starts as {export.name} does, but a record has another shape "
            f"({quoted(repr(error))}). Export it again, or save it as flat records."
        ) from error
    (extent or _Extent()).add(records, names, path)
    if len(shapes) == 1:
        return {name: list(map(itemgetter(name), records)) for name in names}
    return {name: [record.get(name) for record in records] for name in names}


def _kinds(values: list[Any]) -> set[Any]:
    """The values' Python types, and the sizes that their whole numbers exceed."""
    kinds: set[Any] = set(map(type, values)) - {type(None)}
    if int in kinds:
        whole = (
            values
            if len(kinds) == 1 and None not in values
            else [v for v in values if type(v) is int]
        )
        largest = max(max(whole), -min(whole))
        kinds.update(bits for bits in (53, 63) if largest >> bits)
    return kinds


def _dtype(kinds: set[Any]) -> type[pl.DataType] | None:
    """The type that holds every value of these kinds exactly, if one does."""
    if kinds <= {str}:
        return pl.String
    if kinds == {bool}:
        return pl.Boolean
    if kinds <= {int, 53}:
        return pl.Int64
    return pl.Float64 if kinds <= {int, float} else None


def _table(cells: _Columns, kinds: dict[str, set[Any]], export: RecordExport) -> Table:
    height = max(map(len, cells.values()), default=0)
    columns, encoded, variables = [], [], dict(export.variables)
    for name, found in kinds.items():
        values = cells.get(name, [None] * height)
        if (dtype := _dtype(found)) == pl.String:
            columns.append(text_series(name, values))
        elif dtype is not None:
            columns.append(as_series(pl.Series(name, values, dtype, strict=False)))
        else:
            texts = [None if value is None else _encode(value) for value in values]
            encoded.append(text_series(name, texts))
            if str in found or name in export.label_lists:
                joins = name in export.label_lists
                shown = [_shown(v, text, joins) for v, text in zip(values, texts, strict=True)]
                columns.append(text_series(name, shown))
            else:
                columns.append(encoded[-1])
                variables[name] = Variable(stored_as="json")
    return Table(
        pl.DataFrame(columns),
        details={"format": export.name},
        variables=variables,
        text_column=export.text_column if export.text_column in kinds else None,
        origin=Origin(json=pl.DataFrame(encoded)) if encoded else None,
    )


def _shown(value: Any, encoded: str | None, joins_lists: bool) -> str | None:
    if joins_lists and isinstance(value, list) and all(type(v) in (str, int) for v in value):
        return "|".join(sorted(map(str, value))) or None
    return value if isinstance(value, str) else encoded
