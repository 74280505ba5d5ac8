"""R's .rds and .RData files: data frames with their factors, dates, labels and row names."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lect.core.errors import LectError, import_extra, listed, unknown
from lect.io.options import ReadOptions
from lect.io.paths import extension
from lect.io.table import Table, name_key
from lect.io.tables.value_labels import CodedVariable, labelled_table

EXTENSIONS = (".rds", ".rda", ".rdata")
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_LATIN_1, _UTF_8 = 1 << 2, 1 << 3


@contextmanager
def _parsing(path: Path) -> Iterator[Any]:
    rdata = import_extra("rdata", "stats", "Reading R files")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about classes such as tbl_df, which read well
            yield rdata
    except LectError:
        raise
    except Exception as error:  # the parser has no error type of its own
        raise LectError(f"{path} can't be read as R data ({error}). Save it again.") from error


def read_r_objects(path: Path) -> dict[str, Any]:
    """The objects in an .RData file by name, with pandas frames for R's."""
    with _parsing(path) as rdata:
        found = rdata.read_rda(path, default_encoding="utf8")
    return {str(name): item for name, item in found.items()}


def read_r(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    with _parsing(path) as rdata:
        parsed = rdata.parser.parse_file(path)
        reader = _ParseTree(options.encoding or "utf8")
        is_single = extension(path) == ".rds"
        objects = {path.stem: parsed.object} if is_single else reader.pairs(parsed.object)
        frames = {
            name: item
            for name, item in objects.items()
            if "data.frame" in reader.get(item, "class")
        }
        if not frames:
            raise LectError(f"{path} holds no data frame. Save one with saveRDS().")
        if options.sheet is not None and options.sheet not in frames:
            raise unknown("data frame", options.sheet, frames, str(path))
        wanted = set(map(name_key, columns))
        scores = {
            name: len(wanted & set(map(name_key, reader.get(frame, "names"))))
            for name, frame in frames.items()
        }
        best = [name for name, score in scores.items() if score == max(scores.values())]
        if options.sheet is None and len(best) > 1:
            raise LectError(
                f"{path} holds the data frames {listed(best)}. Pick one with <<sheet>>."
            )
        name = options.sheet or best[0]
        coded = list(reader.frame(frames[name]))
    yield labelled_table(coded, str(path), {"format": "R data", "sheet": name}, options)


class _ParseTree:
    """Walks rdata's parse tree, whose own conversion drops most classes and attributes."""

    def __init__(self, encoding: str) -> None:
        self.encoding = encoding

    def pairs(self, node: Any) -> dict[str, Any]:
        found = {}
        while node is not None and node.info.type.name == "LIST":
            symbol = node.tag.referenced_object or node.tag
            found[self._string(symbol.value)], node = node.value[0], node.value[1]
        return found

    def get(self, item: Any, attribute: str) -> list[Any]:
        found = self.pairs(item.attributes).get(attribute)
        return [] if found is None else self._vector(found).to_list()

    def frame(self, item: Any, prefix: str = "") -> Iterator[CodedVariable]:
        names = self.get(item, "row.names")
        if not prefix and names and isinstance(names[0], str):
            yield CodedVariable(pl.Series("row_name", names))
        for name, column in zip(self.get(item, "names"), item.value, strict=True):
            name, shape = f"{prefix}{name or ''}", self.get(column, "dim")
            if "data.frame" in self.get(column, "class"):
                yield from self.frame(column, f"{name}.")
            elif len(shape) == 2 and shape[1] > 1:
                cells = self._vector(column)
                for at in range(shape[1]):
                    yield CodedVariable(
                        cells.slice(at * shape[0], shape[0]).alias(f"{name}.{at + 1}")
                    )
            else:
                yield self._column(name, column)

    def _string(self, node: Any) -> Any:
        flags = node.info.gp
        encoding = "cp1252" if flags & _LATIN_1 else "utf8" if flags & _UTF_8 else self.encoding
        try:
            return None if node.value is None else node.value.decode(encoding)
        except UnicodeError as error:
            raise LectError(f"The R data is not in {encoding}. Name its <<encoding>>.") from error

    def _vector(self, node: Any) -> pl.Series:
        kind = node.info.type.name
        if kind == "STR":
            return pl.Series(list(map(self._string, node.value)), dtype=pl.String)
        if kind == "VEC":
            return pl.Series([self._vector(item).to_list() for item in node.value], strict=False)
        if kind not in ("INT", "REAL", "LGL"):
            return pl.Series(dtype=pl.String)
        cells = pl.Series(np.ma.getdata(node.value))
        cells = cells.cast(pl.Int64) if kind == "INT" else cells
        return cells.set(pl.Series(np.ma.getmaskarray(node.value)), None)

    def _column(self, name: str, node: Any) -> CodedVariable:
        classes, cells = self.get(node, "class"), self._vector(node).alias(name)
        wording = next(iter(self.get(node, "label")), None) or ""
        if "integer64" in classes:
            whole = pl.Series(name, np.ma.getdata(node.value).astype(float).view(np.int64))
            return CodedVariable(whole.replace(np.iinfo(np.int64).min, None), wording)
        if "factor" in classes:
            labels = {code: text or "" for code, text in enumerate(self.get(node, "levels"), 1)}
            level = "ordinal" if "ordered" in classes else "nominal"
            return CodedVariable(cells, wording, labels, level, is_factor=True)
        cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
        if "Date" in classes:
            cells = cells.floor().cast(pl.Int32, strict=False).cast(pl.Date)
        elif "POSIXct" in classes:
            zone = next(iter(self.get(node, "tzone")), None) or "UTC"
            cells = _microseconds(cells).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
        elif "difftime" in classes:
            cells = _microseconds(cells * _SECONDS[self.get(node, "units")[0]]).cast(pl.Duration)
        texts = []
        if (named := self.pairs(node.attributes).get("labels")) is not None:
            codes = self._vector(named)
            if codes.dtype == pl.String and cells.dtype.is_numeric():  # as older sjlabelled has it
                codes = codes.cast(pl.Float64, strict=False)
            texts = list(zip(codes, self.get(named, "names"), strict=False))
        ranges = [(code, code) for code in self.get(node, "na_values")]
        ranges += [(span[0], span[1]) for span in [self.get(node, "na_range")] if span]
        labelled = {code: text or "" for code, text in texts if code is not None and code == code}
        return CodedVariable(cells, str(wording), labelled, missing_ranges=ranges)


def _microseconds(seconds: pl.Series) -> pl.Series:
    return (seconds * 1e6).round().cast(pl.Int64, strict=False)
