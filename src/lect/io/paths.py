"""Opening inputs, and writing outputs so that a failure leaves the old file whole."""

import gzip
import io
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias, cast

from lect.errors import LectError, quoted

PathLike: TypeAlias = str | os.PathLike[str]
_DETECTION_BYTES = 64 << 20


def extension(path: PathLike) -> str:
    """The lower-case extension, looking through `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def existing(path: PathLike) -> Path:
    if not Path(path).exists():
        raise LectError(f"There is no file {path}. Check its name and folder.")
    return Path(path)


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

            # DOS and mainframe code pages only ever win by mistake.
            era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
            head = stream.read(_DETECTION_BYTES)
            encoding = chardet.detect(head, max_bytes=len(head) + 1, encoding_era=era)["encoding"]
            del head
            stream.seek(0)
        if encoding is None:
            raise LectError(f"{path} doesn't look like text. If it is, name its --encoding.")
        if encoding.lower() in ("ascii", "utf-8", "utf8"):
            encoding = "utf-8-sig"
        try:
            text = io.TextIOWrapper(stream, encoding, newline=newline)
        except LookupError as error:
            raise LectError(
                f"{quoted(encoding)} is not a known encoding. Try --encoding utf-8 or cp1252."
            ) from error
        try:
            yield text
        except UnicodeError as error:
            raise LectError(
                f"{path} is not valid {encoding.removesuffix('-sig')} throughout. "
                "Name its encoding with --encoding, for example cp1252."
            ) from error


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
            raise LectError(f"Writing {output} would overwrite {source}. Choose another name.")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block succeeds."""
    check_output(path)
    target = Path(path).resolve()
    partial = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    try:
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
    finally:
        partial.unlink(missing_ok=True)
