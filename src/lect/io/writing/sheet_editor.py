"""Setting cells in an .xlsx file's own XML, so that all else in it stays as it is.

Libraries that load and save a whole workbook lose its formulas' results, and most charts.
"""

import re
import zipfile
from bisect import bisect
from collections.abc import Iterable, Mapping
from copy import deepcopy
from datetime import date, datetime, time, timedelta
from io import BytesIO
from typing import Any

from lxml import etree
from xlsxwriter.utility import xl_col_to_name

from lect.core.messages import note
from lect.io.office import Spreadsheet, column_index

DATE_FORMATS: Mapping[type, str] = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_WORKBOOK_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
_DAY = timedelta(days=1)


class WorkbookEditor:
    def __init__(self, content: bytes) -> None:
        self.package = Spreadsheet(content)
        self._date_styles: dict[type, str] = {}
        self._dropped: set[str] = set()
        settings = self.package.xml(self.package.main).find("{*}workbookPr")
        from_1904 = settings is not None and settings.get("date1904") in ("1", "true")
        self.epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)

    def sheet(self, name: str) -> "_SheetEditor":
        return _SheetEditor(self, self.package.xml(self.package.sheet(name)))

    def date_style(self, kind: type) -> str | None:
        if kind not in self._date_styles and (part := self.package.related("/styles")):
            styles = self.package.xml(part)
            if (formats := styles.find("{*}numFmts")) is None:
                styles.insert(0, formats := etree.Element(_beside(styles, "numFmts")))
            key = str(max([163, *(int(entry.get("numFmtId")) for entry in formats)]) + 1)
            code = {"numFmtId": key, "formatCode": DATE_FORMATS[kind]}
            etree.SubElement(formats, _beside(styles, "numFmt"), code)
            cell_styles = styles.find("{*}cellXfs")
            cell_styles.append(deepcopy(cell_styles[0]))
            cell_styles[-1].attrib.update({"numFmtId": key, "applyNumberFormat": "1"})
            for listing in (formats, cell_styles):
                listing.set("count", str(len(listing)))
            self._date_styles[kind] = str(len(cell_styles) - 1)
        return self._date_styles.get(kind)

    def drop(self, kind: str) -> bool:
        """Remove the workbook's part of this kind, if it has one."""
        package = self.package
        for link, part in list(package.relationships(package.main)):
            if link.get("Type").endswith(kind):
                link.getparent().remove(link)
                self._dropped.add(part)
                for entry in package.xml("[Content_Types].xml"):
                    if entry.get("PartName") == f"/{part}":
                        entry.getparent().remove(entry)
                return True
        return False

    def recalculate(self) -> None:
        """Have the spreadsheet update the formulas that depend on changed cells."""
        self.drop("/calcChain")
        if (settings := self.package.xml(self.package.main).find("{*}calcPr")) is not None:
            settings.set("fullCalcOnLoad", "1")

    def save(self, source: str) -> bytes:
        package = self.package
        if self.drop("/vbaProject"):
            note(f"An .xlsx file can't hold the macros of {source}, so the output has none.")
        for entry in package.xml("[Content_Types].xml"):
            if entry.get("PartName") == f"/{package.main}":
                entry.set("ContentType", _WORKBOOK_TYPE)
        content = BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
            for part in dict.fromkeys(package.archive.namelist()):
                if part in package.parsed:
                    xml = etree.tostring(package.parsed[part], encoding="UTF-8", standalone=True)
                    archive.writestr(part, xml)
                elif part not in self._dropped:
                    archive.writestr(part, package.archive.read(part))
        return content.getvalue()


def _beside(element: Any, name: str) -> str:
    """A tag in an element's namespace."""
    return f"{{{etree.QName(element).namespace}}}{name}"


class _SheetEditor:
    def __init__(self, book: WorkbookEditor, root: Any) -> None:
        self.book, self.root, self.data = book, root, root.find("{*}sheetData")
        self.tags = {name: _beside(root, name) for name in ("row", "c", "v", "is", "t", "f")}
        self.rows: dict[int, Any] = {}
        number = 0
        for row in self.data.iterchildren(self.tags["row"]):
            # Rows and cells may leave their addresses implied.
            number = int(row.get("r", number + 1))
            row.set("r", str(number))
            row.attrib.pop("spans", None)
            self.rows[number] = row
            if len(row) and not all(cell.get("r") for cell in (row[0], row[-1])):
                column = -1
                for cell in row.iterchildren(self.tags["c"]):
                    column = _column_of(cell) if cell.get("r") else column + 1
                    cell.set("r", f"{xl_col_to_name(column)}{number}")
        self._numbers = list(self.rows)

    def fill(self, column: int, values: Mapping[int, Any], table_rows: Iterable[int]) -> None:
        """Set a column's cells by row, in the style of the first number above or below them."""
        style = None
        for row in table_rows if values else ():
            cell = self._find(int(row), column)[0]
            if cell is not None and cell.get("t", "n") == "n" and len(cell):
                style = cell.get("s")
                break
        for row, value in values.items():
            self._write(row, column, value, style)

    def add_header(self, row: int, column: int, text: str, styled_as: int) -> None:
        """Add a header cell in the style of another, and widen the sheet's stated range."""
        model = self._find(row, styled_as)[0]
        self._write(row, column, text, None if model is None else model.get("s"))
        if (extent := self.root.find("{*}dimension")) is not None:
            first = extent.get("ref", "A1").partition(":")[0]
            last = re.match(r"[A-Z]*", extent.get("ref", "A1").rpartition(":")[2])
            widest = max(column, column_index(last[0] if last else "A"))
            extent.set("ref", f"{first}:{xl_col_to_name(widest)}{self._numbers[-1]}")

    def _find(self, row: int, column: int) -> tuple[Any, Any]:
        """The cell at an address or None, and the last cell before it or None."""
        found = self.rows.get(row)
        for cell in () if found is None else found.iterchildren(self.tags["c"], reversed=True):
            if (at := _column_of(cell)) <= column:
                return (cell, None) if at == column else (None, cell)
        return None, None

    def _cell(self, row: int, column: int) -> Any:
        if row not in self.rows:
            position = bisect(self._numbers, row)
            self.rows[row] = etree.Element(self.tags["row"], r=str(row))
            self.data.insert(position, self.rows[row])
            self._numbers.insert(position, row)
        cell, before = self._find(row, column)
        if cell is None:
            cell = etree.SubElement(
                self.rows[row], self.tags["c"], r=f"{xl_col_to_name(column)}{row}"
            )
            if before is None:
                self.rows[row].insert(0, cell)
            elif before.getnext() is not cell:
                before.addnext(cell)
        return cell

    def _write(self, row: int, column: int, value: Any, style: str | None) -> None:
        if value is None and self._find(row, column)[0] is None:
            return
        cell = self._cell(row, column)
        if (formula := cell.find(self.tags["f"])) is not None and formula.get("t") == "shared":
            self._unshare(formula.get("si"))
        del cell[:]
        cell.attrib.pop("t", None)
        if type(value) in DATE_FORMATS:
            style, value = style or self.book.date_style(type(value)), self._serial(value)
        if style is not None:
            cell.set("s", style)
        if isinstance(value, str):
            cell.set("t", "inlineStr")
            text = etree.SubElement(etree.SubElement(cell, self.tags["is"]), self.tags["t"])
            text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
            text.text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        elif value is not None:
            if isinstance(value, bool):
                cell.set("t", "b")
            etree.SubElement(cell, self.tags["v"]).text = repr(value + 0).removesuffix(".0")

    def _serial(self, value: Any) -> float:
        if isinstance(value, time):
            return (datetime.combine(date.min, value) - datetime.min) / _DAY
        if type(value) is date:
            value = datetime.combine(value, time())
        return float((value if isinstance(value, timedelta) else value - self.book.epoch) / _DAY)

    def _unshare(self, group: str) -> None:
        """Give each cell of a shared formula its own, as only the first one spells it out."""
        from openpyxl.formula.translate import Translator

        members = [f for f in self.data.iter(self.tags["f"]) if f.get("si") == group]
        first = next(formula for formula in members if formula.text)
        translator = Translator(f"={first.text}", first.getparent().get("r"))
        for formula in members:
            formula.attrib.clear()
            formula.text = translator.translate_formula(formula.getparent().get("r"))[1:]


def _column_of(cell: Any) -> int:
    return column_index(cell.get("r").rstrip("0123456789"))
