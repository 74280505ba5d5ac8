"""Opening inputs, and writing outputs so that a failure leaves the old file whole."""

import codecs
import gzip
import io
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO, TypeAlias, cast

from lect.core.cleanup import cleaning_up
from lect.core.errors import LectError, quoted
from lect.core.messages import note

PathLike: TypeAlias = str | os.PathLike[str]
_DETECTION_BYTES = 64 << 20
# What spreadsheets and text editors save. Rarer code pages win only by mistake, and the Baltic
# and Macintosh ones win for most Western tables that have few accents.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1257))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "iso-8859-2"),
)
_DATA_EXTENSIONS = (
    *(".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".jsonl", ".parquet"),
    *(".sav", ".dta", ".sas7bdat", ".rds", ".rdata", ".docx"),
)
SQLITE_MAGIC = b"SQLite format 3\0"


def extension(path: PathLike) -> str:
    """The lower-case extension, looking through `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def existing(path: PathLike) -> Path:
    if not Path(path).exists():
        raise LectError(f"There is no file {path}. Check its name and folder.")
    return Path(path)


def starts_with(path: PathLike, magic: bytes, offset: int = 0) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        return stream.read(offset + len(magic))[offset:] == magic


@contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    source = existing(path)
    if not source.is_file():
        raise LectError(f"{path} is not a regular file. Save the data to a file and name that.")
    try:
        with gzip.open(source) if is_gzipped(source) else source.open("rb") as stream:
            yield cast(IO[bytes], stream)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise LectError(f"{path} is cut short or not a gzip file. Copy it again.") from error


@contextmanager
def open_text(
    path: PathLike, encoding: str | None = None, newline: str | None = None
) -> Iterator[io.TextIOWrapper]:
    """Open a text file, gzipped or not, decoding strictly."""
    with open_bytes(path) as stream:
        if encoding is None:
            import chardet

            head = stream.read(_DETECTION_BYTES)
            found = chardet.detect(head, max_bytes=len(head) + 1, include_encodings=_ENCODINGS)
            encoding = found["encoding"]
            if len(head) < _DETECTION_BYTES:
                stream = io.BytesIO(head)  # spares unzipping it again
            stream.seek(0)
            if encoding and not encoding.lower().startswith("utf") and not head.isascii():
                note(
                    f"Read {path} as {encoding}. If its accents look wrong, name its <<encoding>>."
                )
            del head
        if encoding is None:
            raise LectError(f"{path} doesn't look like text. If it is, name its <<encoding>>.")
        if encoding.lower() in ("ascii", "utf-8", "utf8"):
            encoding = "utf-8-sig"
        try:
            text = io.TextIOWrapper(stream, encoding, newline=newline)
        except LookupError as error:
            raise LectError(
                f"{quoted(encoding)} is not a known encoding. Try <<encoding=utf-8>> or cp1252."
            ) from error
        try:
            yield text
        except UnicodeError as error:
            raise LectError(
                f"{path} is not valid {encoding.removesuffix('-sig')} throughout. "
                "Name its encoding with <<encoding>>, for example cp1252."
            ) from error


def encoding_name(stream: TextIO) -> str:
    return stream.encoding.lower().removesuffix("-sig")


def has_byte_order_mark(path: PathLike) -> bool:
    return starts_with(path, codecs.BOM_UTF8)


def read_text(path: PathLike, encoding: str | None = None) -> str:
    with open_text(path, encoding) as stream:
        return stream.read()


def check_output(output: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, an output that can't be written or is an input."""
    target = Path(output)
    if target.exists() and not target.is_file():
        raise LectError(f"{output} is a folder or device. Name a file to write.")
    if not target.parent.is_dir():
        raise LectError(f"There is no folder {target.parent} to write {target.name} in. Make it.")
    for source in map(Path, inputs):
        linked = source.exists() and target.exists() and source.samefile(target)
        if linked or source.resolve() == target.resolve():
            raise LectError(
                f"{output} is already one of this command's files, and writing would overwrite it. "
                "Choose another name."
            )


def check_page_output(output: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Like `check_output`, for HTML, which must not pass under another format's name."""
    check_output(output, inputs)
    if Path(output).suffix.lower() not in (".html", ".htm", ""):
        raise LectError(
            f"A report is a web page, so end the name {output} in .html. For a PDF, print the "
            "page from a browser."
        )


@contextmanager
def atomic_path(path: PathLike, is_table: bool = False) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block succeeds.

    Nothing replaces a database, and only a table replaces a table.
    """
    check_output(path)
    target = Path(path).resolve()
    holds_data = extension(path) in _DATA_EXTENSIONS and target.is_file() and target.stat().st_size
    if starts_with(target, SQLITE_MAGIC) or (holds_data and not is_table):
        raise LectError(f"{path} holds data that this would overwrite. Choose another name.")
    partial = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    try:
        with cleaning_up(lambda: partial.unlink(missing_ok=True)):
            partial.touch()
            if target.exists():
                shutil.copymode(target, partial)
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
    except OSError as error:
        if error.filename not in (None, str(partial)):
            raise
        raise LectError(f"Could not write {path}: {error.strerror or error}.") from error


@contextmanager
def scratch_folder(inside: Path | None = None) -> Iterator[Path]:
    """A private folder for the block, in the system's temporary one by default."""
    from tempfile import mkdtemp

    folder = mkdtemp(prefix=".lect-", dir=inside)
    with cleaning_up(lambda: shutil.rmtree(folder, ignore_errors=True)):
        yield Path(folder)
