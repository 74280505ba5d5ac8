"""Sources that are texts first: a text per line, PDF and Word documents, and folders of them."""

import zipfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO, Any, TextIO

import polars as pl

from lect.core.errors import LectError, listed
from lect.core.messages import note
from lect.io.columns.cells import text_series
from lect.io.exports.labelling import stylo
from lect.io.options import Conventions, ReadOptions
from lect.io.paths import encoding_name, extension, read_text
from lect.io.table import Table, Variable
from lect.io.tables.delimited import BLOCK_CHARS, line_blocks, plain_lines

TEXT_EXTENSIONS = (".txt", ".text", ".md", "")
DOCUMENT_EXTENSIONS = (".pdf", ".docx")
MAX_UNPACKED_BYTES = 1 << 30
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "p": "\n", "noBreakHyphen": "-"}
# A text box is stored twice, and moved text both where it was and where it is.
_WORD_COPIES = ("{*}Fallback", f"{_WORD}moveFrom", f"{_WORD}del", f"{_WORD}pPr")


def read_lines(
    stream: TextIO, path: Path, columns: Collection[str], options: ReadOptions
) -> Iterator[Table]:
    details = {"format": "one text per line", "encoding": encoding_name(stream)}
    for block in line_blocks(stream, path):
        texts = pl.Series("text", plain_lines(block), pl.String)
        frame = texts.filter(texts.str.contains(r"\S")).to_frame()
        yield Table(frame, str(path), details, {}, "text", Conventions.of(options))


def document_text(path: Path, encoding: str | None = None) -> str:
    """The whole text of a PDF, Word or text file."""
    read: dict[str, Callable[[Path], str]] = {".pdf": _pdf_text, ".docx": _word_text}
    return read[extension(path)](path) if extension(path) in read else read_text(path, encoding)


def _pdf_text(path: Path) -> str:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(path.read_bytes()) as document:
            pages = [page.get_textpage().get_text_range() for page in document]
    except pypdfium2.PdfiumError as error:
        raise LectError(
            f"{path} is damaged, protected by a password or not a PDF. Save it again."
        ) from error
    # PDFium marks the hyphen of a word that a line break split.
    text = "\n".join(pages).replace("\r\n", "\n").replace("\ufffe", "").replace("\x02", "")
    return text.translate(_LIGATURES)


_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


def _word_text(path: Path) -> str:
    """The body with its tables, then the notes, as they read with all changes accepted."""
    from lxml import etree

    from lect.io.office import Package

    try:
        package = Package(path.read_bytes())
        if sum(part.file_size for part in package.archive.infolist()) > MAX_UNPACKED_BYTES:
            raise LectError(f"{path} unpacks to over 1 GB. Save its text as a .txt file.")
        parts = [package.main, *map(package.related, ("/footnotes", "/endnotes"))]
        pieces = (_word_pieces(package.archive.open(part)) for part in parts if part)
        return "".join(map("".join, pieces)).strip()
    except (zipfile.BadZipFile, KeyError, etree.XMLSyntaxError) as error:
        raise LectError(
            f"{path} is damaged, protected by a password or not a Word document. Save it again."
        ) from error


def _word_pieces(stream: IO[bytes]) -> Iterator[str]:
    """The text of one part. Its whole tree would take many times the memory of its XML."""
    from lxml import etree

    tags = [*(f"{{*}}{tag}" for tag in ("t", "tr", *_WORD_MARKS)), *_WORD_COPIES]
    depth = 0  # inside copies
    for event, element in etree.iterparse(
        stream, ("start", "end"), tag=tags, resolve_entities=False, huge_tree=True
    ):
        name = element.tag.rpartition("}")[2]
        if name not in ("t", "tr") and name not in _WORD_MARKS:
            depth += 1 if event == "start" else -1
        elif event == "end":
            if not depth and name != "tr":
                yield _WORD_MARKS.get(name) or element.text or ""
            if name in ("p", "tr"):
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]


def visible_files(folder: Path) -> list[Path]:
    """The files below a folder, in a fixed order, without hidden ones and Word's lock files."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(p.startswith((".", "~$", "__MACOSX")) for p in path.relative_to(folder).parts)
    ]


def text_files(folder: Path) -> list[Path]:
    """The text files and documents below a folder."""
    visible, known = visible_files(folder), (*TEXT_EXTENSIONS, *DOCUMENT_EXTENSIONS)
    if others := [path.name for path in visible if extension(path) not in known]:
        note(f"In {folder}, only texts and documents were read, not {listed(others, 3)}.")
    if len(others) == len(visible):
        raise LectError(
            f"There are no .txt, .pdf or .docx files in {folder}. Name a table, or another folder."
        )
    return [path for path in visible if extension(path) in known]


def read_document(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    text = document_text(path)
    if not text.strip():
        raise LectError(f"{path} holds no text. If it is a scan, run text recognition (OCR) on it.")
    frame = pl.DataFrame([text_series("file", [path.name]), text_series("text", [text])])
    yield Table(frame, str(path), {"format": "document"}, {}, "text", Conventions.of(options))


def read_folder(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    """A text per file, labelled by its subfolder, or as in stylo by the start of its name."""
    files = text_files(path)
    names = [file.relative_to(path) for file in files]
    labels = stylo.authors(names)
    if labels is None:
        labels = [name.parts[0] if len(name.parts) > 1 else None for name in names]
    else:
        note(f"In {path}, each text's label is its file's name up to the first underscore.")
    variables = {"label": Variable(aliases=("author",), literal=True)}
    rows: list[tuple[Any, ...]] = []
    size, empty = 0, []
    for file, name, label in zip(files, names, labels, strict=True):
        text = document_text(file, options.encoding)
        rows.append((name.as_posix(), label, text))
        size += len(text)
        empty += [name.as_posix()] if extension(file) == ".pdf" and not text.strip() else []
        if size > BLOCK_CHARS or file is files[-1]:
            pairs = zip(("file", "label", "text"), zip(*rows, strict=True), strict=True)
            frame = pl.DataFrame([text_series(n, cells) for n, cells in pairs])
            details = {"format": "folder of texts"}
            yield Table(frame, str(path), details, variables, "text", Conventions.of(options))
            rows, size = [], 0
    if empty:
        note(f"In {path}, there is no text in {listed(empty)}. Scans need text recognition (OCR).")
