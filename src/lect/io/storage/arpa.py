"""The ARPA format of backoff n-gram models, as SRILM and KenLM read and write it."""

import gzip
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import IO, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.arrays import Ints32
from lect.core.errors import LectError, quoted
from lect.core.messages import progress
from lect.io.paths import PathLike, atomic_path, is_gzipped, open_text
from lect.runtime.parallel import imap_threads

BATCH = 200_000
_COUNT = re.compile(r"ngram\s+(\d{1,3})\s*=\s*(\d{1,12})")
_BLOCK_CHARS = 1 << 22


class Section(NamedTuple):
    """N-grams of one order. Scores are logarithms to base 10."""

    grams: Ints32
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
        atomic_path(path) as draft,
        gzip.open(draft, "wb", 3) if is_gzipped(path) else draft.open("wb") as stream,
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
        return _ArpaParser(path, stream).read(max_order)


def _numbered(block: str, before: int) -> pl.DataFrame:
    lines = pl.Series("text", [block]).str.split("\n").explode().str.strip_chars(" \t")
    return lines.to_frame().with_row_index("number", before + 1).filter(lines != "")


class _ArpaParser:
    def __init__(self, path: PathLike, stream: IO[str]) -> None:
        self.path, self.stream = path, stream
        self.waiting, self.lines_read = _numbered("", 0), 0

    def take(self, count: int) -> pl.DataFrame:
        """The number and text of the next lines that aren't blank. Fewer if the file ends."""
        while self.waiting.height < count and (block := self.stream.read(_BLOCK_CHARS)):
            block += self.stream.readline()
            self.waiting = pl.concat([self.waiting, _numbered(block, self.lines_read)])
            self.lines_read += block.count("\n")
        taken, self.waiting = self.waiting[:count], self.waiting[count:]
        return taken

    def fault(self, problem: str, line: int | None = None) -> LectError:
        place = f"Line {line:,} of {self.path}" if line else str(self.path)
        return LectError(f"{place} {problem}. Export the ARPA file again.")

    def next(self) -> tuple[int, str]:
        for number, line in self.take(1).rows():
            return number, line.strip()
        raise self.fault("is cut short")

    def expect(self, found: tuple[int, str], heading: str) -> None:
        if found[1].lower() != heading:
            raise self.fault(f"should be {heading}, by the counts at the top", found[0])

    def read(self, max_order: int) -> tuple[list[str], list[Section]]:
        opening = (line for _ in range(10_000) for line in self.take(1)["text"])
        if not any(line.strip().lower() == "\\data\\" for line in opening):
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
                for frame in imap_threads(partial(self.parse, order), self.batches(size)):
                    frames.append(frame)
                    advance(frame.height)
                sections.append(self.section(pl.concat(frames), order))
                found = self.next()
        self.expect(found, "\\end\\")
        return self.words, sections

    def batches(self, size: int) -> Iterator[tuple[pl.DataFrame, bool]]:
        """A section's lines in pieces, and whether each piece is whole."""
        for start in range(0, max(size, 1), BATCH):
            lines = self.take(wanted := min(BATCH, size - start))
            yield lines, lines.height == wanted
            if lines.height < wanted:
                return

    def parse(self, order: int, batch: tuple[pl.DataFrame, bool]) -> pl.DataFrame:
        lines, is_whole = batch
        headings = lines["text"].str.starts_with("\\")
        if not is_whole and not headings.any():
            raise self.fault("is cut short")
        texts = lines["text"].str.replace_all("\t", " ", literal=True)
        if texts.str.contains("  ", literal=True).any():
            texts = texts.str.replace_all(" +", " ")
        probability, *words, backoff, rest = texts.str.splitn(" ", order + 3).struct.unnest()
        frame = pl.DataFrame(
            {
                "probability": probability.cast(pl.Float32, strict=False),
                "backoff": backoff.fill_null("0").cast(pl.Float32, strict=False),
                **{str(at): column for at, column in enumerate(words)},
            }
        )

        def require(sound: pl.Series, problem: str) -> None:
            for row in (~sound.fill_null(False)).arg_true().head(1):
                number, text = lines.row(row)
                raise self.fault(f"{problem}: {quoted(text)}", number)

        require(~headings, f"comes before all the {order}-grams counted at the top")
        require(words[-1].is_not_null() & rest.is_null(), f"is not a {order}-gram")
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
