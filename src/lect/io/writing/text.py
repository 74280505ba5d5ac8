"""CSV as the source's spreadsheet expects it, and JSON Lines."""

import codecs
import gzip
import json
import shutil
from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl

from lect.io.columns.cells import as_text, is_whole
from lect.io.columns.numbers import output_decimal_mark
from lect.io.paths import PathLike, extension, is_gzipped, scratch_folder
from lect.io.tables.formulas import guarded
from lect.io.writing.output import Output


def _open(path: Path, name: PathLike) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path, "wb", 3) if is_gzipped(name) else path.open("wb"))


def write_delimited(outputs: Iterator[Output], path: Path, name: PathLike) -> None:
    first = next(outputs)
    source, conventions = first.source, first.source.conventions
    separator = "\t"
    if extension(name) == ".csv":
        # A .tsv file's tabs say nothing about what its owner wants of a .csv file.
        follows = extension(source.source) == ".csv" or conventions.separator == ";"
        separator = conventions.separator or "," if follows else ","
    has_commas = output_decimal_mark(source.frame, conventions) == ","
    if has_commas and conventions.separator is None and separator == ",":
        separator = ";"
    # Without a byte order mark, Excel reads UTF-8 as the local code page. Other programs can trip
    # over one, so a file gets it only if it needs it.
    is_marked, needs_mark = False, conventions.byte_order_mark
    with _open(path, name) as stream:
        for output in chain([first], outputs):
            content = _delimited(output, separator, has_commas, output is first)
            needs_mark = (needs_mark or not content.isascii()) and not is_gzipped(name)
            if needs_mark and output is first:
                is_marked = bool(stream.write(codecs.BOM_UTF8))
            stream.write(content)
    if needs_mark and not is_marked:
        with scratch_folder(path.parent) as folder:
            unmarked = shutil.copyfile(path, folder / "unmarked")
            with unmarked.open("rb") as rest, path.open("wb") as whole:
                whole.write(codecs.BOM_UTF8)
                shutil.copyfileobj(rest, whole)


def _delimited(output: Output, separator: str, has_commas: bool, with_header: bool) -> bytes:
    frame = output.for_people()
    frame = frame.with_columns(
        as_text(column)
        for column in frame
        if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean))
    )
    # Statistics packages have only floats.
    frame = frame.with_columns(
        column.cast(pl.Int64)
        for column in frame
        if column.dtype.is_float()
        and column.name in output.source.frame.columns
        and is_whole(column)
    )
    header = pl.DataFrame([frame.columns], dict.fromkeys(frame.columns, pl.String), orient="row")
    # Through a buffer, so that a full disk is Python's own error, with its cause.
    content = BytesIO()
    for part in [header] * with_header + [frame]:
        part = part if output.source.conventions.verbatim else guarded(part)
        if part.width == 1:  # an empty line at the end would be no row
            part = (
                part.select(as_text(part.to_series()).fill_null(""))
                if part.to_series().has_nulls()
                else part
            )
        part.write_csv(content, include_header=False, separator=separator, decimal_comma=has_commas)
    return content.getvalue()


def write_json_lines(outputs: Iterator[Output], path: Path, name: PathLike) -> None:
    with _open(path, name) as stream:
        for output in outputs:
            stream.write(_json_lines(output))


def _json_lines(output: Output) -> bytes:
    frame = output.frame.with_columns(
        as_text(column) for column in output.frame if column.dtype in (pl.Duration, pl.Binary)
    )
    # Values that were nested, or of mixed types, go back as the JSON that they came as.
    encoded = {
        name: frame[name]
        for name in frame.columns
        if output.source.variable(name).stored_as == "json" and frame[name].dtype == pl.String
    }
    for stored in () if output.origin.json is None else output.origin.json:
        is_same = output.unchanged(stored.name)
        encoded[stored.name] = (
            stored if is_same.all() else stored.zip_with(is_same, _encoded(frame[stored.name]))
        )
    if not encoded:
        content = BytesIO()
        output.source.with_rows_set_aside(frame).write_ndjson(content)
        return content.getvalue()
    members = [
        f"{json.dumps(column.name, ensure_ascii=False)}:"
        + (encoded[column.name] if column.name in encoded else _encoded(column)).fill_null("null")
        for column in frame
    ]
    lines = pl.select(
        pl.concat_str([m.alias(str(at)) for at, m in enumerate(members)], separator=",")
    )
    return "".join("{" + lines.to_series() + "}\n").encode()


def _encoded(column: pl.Series) -> pl.Series:
    wrapped = column.alias("v").to_frame().to_struct().struct.json_encode()
    return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
