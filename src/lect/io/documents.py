"""Sources that are texts first: a text per line, folders of files, JSON and Twitter archives."""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from lect.errors import LectError, listed
from lect.io.cells import as_series
from lect.io.delimited import BLOCK_CHARS, line_blocks
from lect.io.paths import extension, open_text, read_text
from lect.io.table import ReadOptions, Table
from lect.messages import note

TEXT_EXTENSIONS = (".txt", ".text", ".md", "")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read_lines(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    with open_text(path, options.encoding) as stream:
        details = {"format": "one text per line", "encoding": stream.encoding.removesuffix("-sig")}
        for block in line_blocks(stream, path):
            texts = pl.Series("text", block.split("\n"), pl.String)
            frame = texts.filter(texts.str.contains(r"\S")).to_frame()
            yield Table(frame, str(path), details, text_column="text")


def text_files(folder: Path) -> list[Path]:
    """The text files below a folder, in a fixed order, without hidden ones."""
    visible = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    ]
    if others := [path.name for path in visible if extension(path) not in TEXT_EXTENSIONS]:
        note(f"In {folder}, only text files were read, not {listed(others, 3)}.")
    if len(others) == len(visible):
        raise LectError(f"There are no .txt files in {folder}. Name a table, or another folder.")
    return [path for path in visible if extension(path) in TEXT_EXTENSIONS]


def read_folder(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    """A text per file, labelled by its subfolder."""
    schema = dict.fromkeys(("file", "label", "text"), pl.String)
    files, rows, size = text_files(path), [], 0
    for file in files:
        name, text = file.relative_to(path), read_text(file, options.encoding)
        rows.append((name.as_posix(), name.parts[0] if len(name.parts) > 1 else None, text))
        size += len(text)
        if size > BLOCK_CHARS or file is files[-1]:
            frame = pl.DataFrame(rows, schema, orient="row")
            yield Table(frame, str(path), {"format": "folder of texts"}, text_column="text")
            rows, size = [], 0


def _json_lines(stream: TextIO, path: Path) -> Iterator[Table]:
    def batches() -> Iterator[list[dict[str, Any]]]:
        stream.seek(0)
        line = 1
        for block in line_blocks(stream, path):
            lines = block.split("\n")
            yield _records(lines, path, line)
            line += len(lines) - 1

    # A first pass finds keys that only later records have, so every batch has the same columns.
    names: dict[str, None] = {}
    count, records = 0, []
    for records in batches():
        names, count = names | dict.fromkeys(chain.from_iterable(records)), count + 1
    for batch in batches() if count > 1 else [records]:
        yield Table(_to_frame(batch, names), str(path), {"format": "JSON Lines"})


def read_json(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    """A record per line, or a list of them, bare or as the `tweets.js` of a Twitter archive."""
    with open_text(path, options.encoding) as stream:
        text = stream.read(4096)
        archive = text.startswith("window.YTD")
        if not archive and not text.lstrip().startswith("["):
            yield from _json_lines(stream, path)
            return
        text += stream.read()
    records = _decode(text.partition("=")[2] if archive else text, path, 1)
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise LectError(f"{path} is not a list of records. Save an object for each row.")
    if archive:
        records = [_tweet(record.get("tweet", record)) for record in records]
    frame = _to_frame(records, dict.fromkeys(name for record in records for name in record))
    details = {"format": "Twitter archive" if archive else "JSON"}
    yield Table(frame, str(path), details, text_column="text" if archive else None)


def _tweet(tweet: dict[str, Any]) -> dict[str, Any]:
    plain = {key: value for key, value in tweet.items() if not isinstance(value, dict | list)}
    return {"text": plain.pop("full_text", None), **plain}


def _records(lines: list[str], path: Path, first_line: int) -> list[dict[str, Any]]:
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
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise LectError(f"Line {line:,} of {path} is not valid JSON: {error.msg}.") from error
    except RecursionError as error:
        raise LectError(f"{path} is nested too deeply. Save it as flat records.") from error


def _to_frame(records: list[dict[str, Any]], names: Iterable[str]) -> pl.DataFrame:
    columns = []
    for name in names:
        cells = [record.get(name) for record in records]
        if not set(map(type, cells)) <= {str, type(None)}:
            cells = [
                cell if isinstance(cell, str | None) else json.dumps(cell, ensure_ascii=False)
                for cell in cells
            ]
        columns.append(as_series(cells, name).cast(pl.String))
    return pl.DataFrame(columns)
