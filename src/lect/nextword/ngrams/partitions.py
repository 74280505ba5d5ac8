"""Spreading a corpus over files that are each small enough to count in memory.

A token goes to a file by the word before it. An n-gram, its rivals and the longer n-grams that end
in it all share that word, so a file can be counted and pruned alone. A word too common for one
file has a group of them, chosen by the word before it, and only its bigrams have to be merged.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from lect.core.arrays import Ints, Ints32
from lect.nextword.ngrams.vocabulary import BREAK
from lect.runtime.kernels import kernel
from lect.runtime.parallel import map_shards, thread_count

NONE = -1
"""What stands before the start of a line."""
_CACHED_ROWS = 200_000
_MOST_FILES = 4096
_SHARD_TOKENS = 1_000_000
_WORKING_BYTES = 40
"""Memory for each cell of a row, while it waits and while it is counted."""


@dataclass(frozen=True)
class Partitions:
    order: int
    first_files: Ints
    """By word, the first file of its group."""
    file_counts: Ints
    shard_tokens: int

    @classmethod
    def plan(cls, frequencies: Ints, order: int, memory: float) -> Self:
        """Files that fit the processor's cache if they can, and `memory` bytes in any case."""
        affordable = max(1, int(memory / (_WORKING_BYTES * order * thread_count())))
        rows = min(affordable, max(_CACHED_ROWS, int(frequencies.sum()) // _MOST_FILES))
        common = frequencies > rows // 2
        file_counts = np.where(common, -(-frequencies // rows), 1)
        first_files = np.cumsum(frequencies * ~common) // rows
        sizes = file_counts[common]
        first_files[common] = first_files[-1] + 1 + np.cumsum(sizes) - sizes
        return cls(order, first_files, file_counts, min(_SHARD_TOKENS, affordable))

    @property
    def files(self) -> int:
        return int((self.first_files + self.file_counts).max())

    def groups(self) -> Ints:
        """Each file's group."""
        starts = np.unique(self.first_files)
        return np.searchsorted(starts, np.arange(self.files), "right")


@kernel
def _occurrences(
    stream: Ints32, order: int, first_files: Ints, file_counts: Ints, files: int
) -> tuple[Ints32, Ints]:
    """A row per token, holding it and then the words before it, and where each file's rows are.

    A held-out token stands as ~word in the stream, and in the first column.
    """
    words = np.maximum(stream, ~stream)
    homes, bounds = np.empty(len(stream), np.int32), np.zeros(files + 1, np.int64)
    for at in range(len(stream)):
        before = words[at - 1] if at else BREAK
        homes[at] = first_files[before]
        if file_counts[before] > 1:
            # Where only a bigram ends here, any file of the group will do.
            other = at if before == BREAK or order == 2 else (words[at - 2] if at > 1 else BREAK)
            homes[at] += ((other * 0x9E3779B1) & 0xFFFFFFFF) * file_counts[before] >> 32
        bounds[homes[at] + 1] += 1
    for file in range(files):
        bounds[file + 1] += bounds[file]
    filled, rows = bounds.copy(), np.empty((len(stream), order), np.int32)
    for at in range(len(stream)):
        row = filled[homes[at]]
        filled[homes[at]] += 1
        rows[row, 0], ended = stream[at], False
        for back in range(1, order):
            word = words[at - back] if at >= back else BREAK
            rows[row, back] = NONE if ended else word
            ended = ended or word == BREAK
    return rows, bounds


def _spread(layout: Partitions, stream: Ints32) -> tuple[Ints32, Ints]:
    return _occurrences(stream, layout.order, layout.first_files, layout.file_counts, layout.files)


def _joined(streams: Iterable[Ints32], tokens: int) -> Iterator[Ints32]:
    """Fewer, longer streams, because each costs a write to every file."""
    waiting: list[Ints32] = []
    for stream in streams:
        if waiting and sum(map(len, waiting)) + len(stream) > tokens:
            yield np.concatenate(waiting)
            waiting = []
        waiting.append(stream)
    if waiting:
        yield np.concatenate(waiting)


def partition(
    streams: Iterable[Ints32], layout: Partitions, folder: Path
) -> Iterator[tuple[int, Ints32]]:
    """Each file's group and rows. A group's files come together."""
    files = [folder / f"rows{number}" for number in range(layout.files)]
    for rows, bounds in map_shards(_spread, layout, _joined(streams, layout.shard_tokens)):
        for number in np.flatnonzero(np.diff(bounds)).tolist():
            with files[number].open("ab") as stream:
                stream.write(rows[bounds[number] : bounds[number + 1]].data)
    for group, file in zip(layout.groups().tolist(), files, strict=True):
        if file.exists():
            rows = np.fromfile(file, np.int32).reshape(-1, layout.order)
            file.unlink()
            yield group, rows
