"""The ARPA format of backoff n-gram models, as SRILM and KenLM read and write it."""

import gzip
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.errors import LectError, quoted
from lect.io.paths import PathLike, atomic_path, is_gzipped, open_text
from lect.messages import progress

BATCH = 200_000
_COUNT = re.compile(r"ngram\s+(\d{1,3})\s*=\s*(\d{1,12})")
_FIELD = r"[^ \t\r\n]+"


class Section(NamedTuple):
    """N-grams of one order. Scores are logarithms to base 10."""

    grams: NDArray[np.int32]
    """A row of positions in the list of words for each n-gram."""
    probabilities: NDArray[np.floating]
    backoffs: NDArray[np.floating] | None


def write_arpa(
    path: PathLike, words: Sequence[str], sizes: Sequence[int], sections: Iterable[Section]
) -> None:
    """Write sections, or consecutive pieces of them, that have `sizes` n-grams by order."""
    spellings, order = pl.Series(words, dtype=pl.String), 0
    counts = "".join(f"ngram {length}={size}\n" for length, size in enumerate(sizes, 1))
    with (
        atomic_path(path) as partial,
        gzip.open(partial, "wb", 3) if is_gzipped(path) else partial.open("wb") as stream,
        progress("Writing n-grams", sum(sizes)) as advance,
    ):
        stream.write(f"\\data\\\n{counts}".encode())
        for grams, probabilities, backoffs in sections:
            if grams.shape[1] > order:
                order = grams.shape[1]
                stream.write(f"\n\\{order}-grams:\n".encode())
            joined = pl.concat_str([spellings.gather(column) for column in grams.T], separator=" ")
            frame = pl.select(probability=pl.Series(probabilities), gram=joined)
            if backoffs is not None:
                frame = frame.with_columns(backoff=pl.Series(backoffs))
            lines = frame.write_csv(
                include_header=False, separator="\t", quote_style="never", float_precision=5
            )
            stream.write(lines.encode())
            advance(len(grams))
        stream.write(b"\n\\end\\\n")


def read_arpa(
    path: PathLike, max_order: int, encoding: str | None = None
) -> tuple[list[str], list[Section]]:
    """The words of the 1-grams, and a section for each order."""
    with open_text(path, encoding) as stream:
        return _Reader(path, stream).read(max_order)


class _Reader:
    def __init__(self, path: PathLike, stream: IO[str]) -> None:
        self.path = path
        self.lines: Iterator[tuple[int, str]] = (
            (number, line) for number, line in enumerate(stream, 1) if line.strip(" \t\r\n")
        )

    def fault(self, problem: str, line: int | None = None) -> LectError:
        place = f"Line {line:,} of {self.path}" if line else str(self.path)
        return LectError(f"{place} {problem}. Export the ARPA file again.")

    def next(self) -> tuple[int, str]:
        for number, line in self.lines:
            return number, line.strip()
        raise self.fault("is cut short")

    def expect(self, found: tuple[int, str], heading: str) -> None:
        if found[1].lower() != heading:
            raise self.fault(f"should be {heading}, by the counts at the top", found[0])

    def read(self, max_order: int) -> tuple[list[str], list[Section]]:
        if not any(line.strip().lower() == "\\data\\" for _, line in islice(self.lines, 10_000)):
            raise self.fault("is not an ARPA file: it has no \\data\\ line")
        sizes: list[int] = []
        while count := _COUNT.fullmatch((found := self.next())[1].lower()):
            if int(count[1]) != len(sizes) + 1:
                raise self.fault(f"should count the {len(sizes) + 1}-grams", found[0])
            sizes.append(int(count[2]))
        if not sizes or not sizes[0]:
            raise self.fault("counts no 1-grams at its top")
        if len(sizes) > max_order:
            raise LectError(f"{self.path} has order {len(sizes)}. Use order {max_order} or less.")
        sections = []
        with progress("Reading n-grams", sum(sizes)) as advance:
            for order, size in enumerate(sizes, 1):
                self.expect(found, f"\\{order}-grams:")
                frames = []
                for start in range(0, max(size, 1), BATCH):
                    frames.append(self.batch(order, min(BATCH, size - start)))
                    advance(frames[-1].height)
                sections.append(self.section(pl.concat(frames), order))
                found = self.next()
        self.expect(found, "\\end\\")
        return self.words, sections

    def batch(self, order: int, size: int) -> pl.DataFrame:
        rows = list(islice(self.lines, size))
        if len(rows) < size and not any(line.startswith("\\") for _, line in rows):
            raise self.fault("is cut short")
        texts = pl.Series([line for _, line in rows], dtype=pl.String)
        fields = texts.str.extract_all(_FIELD).list
        probability, backoff = (fields.get(at, null_on_oob=True) for at in (0, order + 1))
        frame = pl.DataFrame(
            {
                "probability": probability.cast(pl.Float32, strict=False),
                "backoff": backoff.fill_null("0").cast(pl.Float32, strict=False),
                **{str(at): fields.get(at + 1, null_on_oob=True) for at in range(order)},
            }
        )

        def require(sound: pl.Series, problem: str) -> None:
            for row in (~sound.fill_null(False)).arg_true().head(1):
                raise self.fault(f"{problem}: {quoted(rows[row][1].strip())}", rows[row][0])

        require(
            ~texts.str.starts_with("\\"), f"comes before all the {order}-grams counted at the top"
        )
        require(fields.len().is_between(order + 1, order + 2), f"is not a {order}-gram")
        require(frame["probability"] <= 0, "doesn't start with the logarithm of a probability")
        require(frame["backoff"] < np.inf, "doesn't end with the logarithm of a backoff weight")
        for column in frame.columns[2:] if order > 1 else ():
            frame = frame.with_columns(frame[column].cast(self.known, strict=False))
            require(frame[column].is_not_null(), "has a word that the 1-grams lack")
        return frame

    def section(self, frame: pl.DataFrame, order: int) -> Section:
        if order == 1:
            for word in frame["0"].filter(frame["0"].is_duplicated()).head(1):
                raise self.fault(f"lists {quoted(word)} twice among its 1-grams")
            self.words: list[str] = frame["0"].to_list()
            self.known = pl.Enum(self.words)
        grams = frame[:, 2:].select(pl.all().cast(self.known).to_physical().cast(pl.Int32))
        return Section(
            grams.to_numpy(), frame["probability"].to_numpy(), frame["backoff"].to_numpy()
        )
