"""The XML parts of .docx and .xlsx files, for what readers of plain values leave out."""

import posixpath
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from io import BytesIO
from typing import Any

from lxml import etree

_STYLED_CELL = re.compile(rb'<(?:\w+:)?c (?=[^>]*?\br="([A-Z]+)(\d+)")[^>]*?\bs="(\d+)"')
_UNCALCULATED = re.compile(
    rb'<c [^>]*?\br="([A-Z]+)(\d+)"[^>]*>(?:<f[^>]*>[^<]*</f>|<f [^>]*/>)(?:<v ?/>|<v></v>)?</c>'
)
_MERGED = re.compile(r'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')
_SAMPLE_BYTES = 1 << 15


@cache
def column_index(letters: str) -> int:
    """From 0.

    >>> column_index("A"), column_index("AB")
    (0, 27)
    """
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def is_padding(number_format: object) -> bool:
    """Whether a number format shows leading zeros, as that of ZIP codes does."""
    return bool(re.fullmatch(r"00+(?:\\?-0+)*", str(number_format)))


class Package:
    """An Office Open XML file. Element names are matched in any namespace."""

    def __init__(self, content: bytes) -> None:
        self.archive = zipfile.ZipFile(BytesIO(content))
        self.parsed: dict[str, Any] = {}
        """The parts that have been parsed, by name."""

    def xml(self, part: str) -> Any:
        if part not in self.parsed:
            parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
            self.parsed[part] = etree.fromstring(self.archive.read(part), parser)
        return self.parsed[part]

    def relationships(self, part: str) -> Iterator[tuple[Any, str]]:
        """Each relationship of a part, and the part that it leads to."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        for link in self.xml(listing) if listing in self.archive.namelist() else ():
            yield link, posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:]

    def related(self, kind: str, part: str | None = None) -> str | None:
        links = self.relationships(self.main if part is None else part)
        return next((target for link, target in links if link.get("Type").endswith(kind)), None)

    @cached_property
    def main(self) -> str:
        return self.related("/officeDocument", "") or "xl/workbook.xml"


class Spreadsheet(Package):
    def sheet(self, name: str) -> str:
        """The part of the sheet with this name."""
        entry = next(e for e in self.xml(self.main).iter("{*}sheet") if e.get("name") == name)
        key = next(value for attribute, value in entry.items() if attribute.endswith("}id"))
        return next(part for link, part in self.relationships(self.main) if link.get("Id") == key)

    @cached_property
    def number_formats(self) -> list[str | int]:
        """By style, its number format: a code, or the number of a built-in one."""
        if (part := self.related("/styles")) is None:
            return []
        styles = self.xml(part)
        codes = {e.get("numFmtId"): e.get("formatCode") for e in styles.iterfind("{*}numFmts/*")}
        keys = [style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/*")]
        return [codes.get(key, int(key)) for key in keys]

    def column_formats(self, sheet: str, first_row: int) -> dict[int, str | int]:
        """Each column's commonest number format, in the first rows from this one."""
        if not any(self.number_formats):
            return {}
        with self.archive.open(self.sheet(sheet)) as stream:
            cells = self._styled(stream.read(_SAMPLE_BYTES), range(len(self.number_formats)))
            found = Counter((column, code) for row, column, code in cells if row >= first_row)
        return {column: code for (column, code), _ in reversed(found.most_common()) if code}

    def padded_cells(self, sheet: str) -> Iterator[tuple[int, int, Any]]:
        """The row, column and format of the cells that show leading zeros."""
        styles = {style for style, code in enumerate(self.number_formats) if is_padding(code)}
        return self._styled(self.archive.read(self.sheet(sheet)) if styles else b"", styles)

    def merged_ranges(self, sheet: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
        """The first and last cell of each, as row and column from 0."""
        after_cells = self.archive.read(self.sheet(sheet)).rpartition(b"sheetData")[2].decode()
        for left, top, right, bottom in _MERGED.findall(after_cells):
            yield (int(top) - 1, column_index(left)), (int(bottom) - 1, column_index(right))

    def uncalculated_cells(self, sheet: str) -> list[tuple[int, int]]:
        """The row and column of each formula that was saved without its result."""
        xml = self.archive.read(self.sheet(sheet))
        found = _UNCALCULATED.findall(xml) if b"<f" in xml else []
        return [(int(row), column_index(letters.decode())) for letters, row in found]

    def _styled(self, xml: bytes, styles: Collection[int]) -> Iterator[tuple[int, int, Any]]:
        for letters, row, style in _STYLED_CELL.findall(xml):
            if int(style) in styles:
                yield int(row), column_index(letters.decode()), self.number_formats[int(style)]
