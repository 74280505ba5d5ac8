"""Adding columns to tables of any size, in flat memory."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar

import polars as pl

from lect.core.errors import LectError, listed
from lect.core.messages import collect_notes, progress
from lect.io.options import ReadOptions
from lect.io.paths import PathLike, existing
from lect.io.table import Table
from lect.io.tables.read import read_batches
from lect.io.writing.output import Output
from lect.io.writing.write import check_table_output, write_outputs
from lect.runtime.parallel import is_distributed, map_shards

Shared = TypeVar("Shared")
_Extended = tuple[Table, pl.DataFrame, list[Any]]
"""A batch, its new columns, and what there is to collect."""


@dataclass(frozen=True)
class _Job(Generic[Shared]):
    new_columns: Callable[[Shared, Table], Any]
    shared: Shared
    columns: Sequence[str]
    options: ReadOptions | None
    keeps_rows: bool


def extend_files(
    sources: Sequence[PathLike],
    output: PathLike | None,
    new_columns: Callable[[Shared, Table], Any],
    shared: Shared,
    columns: Sequence[str],
    options: ReadOptions | None = None,
    description: str = "Reading rows",
    collect: Callable[[Any], None] = lambda extra: None,
) -> int:
    """Write the rows of `sources` with `new_columns(shared, batch)` added, and count them.

    On an executor, workers read whole files themselves if there are several. With `collect`,
    `new_columns` gives (columns, extra), and each batch's extra is passed to it here, in order.
    Without an `output`, that is all.
    """
    if not sources:
        raise LectError("Name at least one file to read.")
    if output is not None:
        check_table_output(output, sources)
    job = _Job(new_columns, shared, columns, options, output is not None)
    if is_distributed() and len(sources) > 1:
        files = map_shards(_extend_file, job, [Path(source).resolve() for source in sources])
        done: Iterator[_Extended] = chain.from_iterable(files)
    else:
        for source in sources:
            existing(source)
        batches = (batch for path in sources for batch in read_batches(path, columns, options))
        done = map_shards(_extend_batch, job, batches)
    rows = 0

    def alike(advance: Callable[[int], None]) -> Iterator[Output]:
        nonlocal rows
        names = None
        for batch, added, extras in done:
            frame = batch.adding(added) if job.keeps_rows else added
            names = names or frame.columns
            if set(frame.columns) != set(names):
                odd = sorted(set(frame.columns) ^ set(names))
                raise LectError(
                    f"{batch.source} and {sources[0]} differ in the columns {listed(odd)}, so they "
                    "don't make one table. Run them one at a time."
                )
            for extra in extras:
                collect(extra)
            rows += frame.height
            advance(frame.height)
            yield Output.of(pl.DataFrame(list(map(frame.get_column, names))), batch)

    with progress(description) as advance, collect_notes():
        if output is None:
            deque(alike(advance), maxlen=0)
        else:
            write_outputs(alike(advance), output)
    return rows


def _extend_batch(job: _Job[Shared], batch: Table) -> _Extended:
    made = job.new_columns(job.shared, batch)
    columns, *extras = made if isinstance(made, tuple) else (made,)
    return batch if job.keeps_rows else batch.with_frame(pl.DataFrame()), columns, extras


def _extend_file(job: _Job[Shared], path: Path) -> list[_Extended]:
    return [_extend_batch(job, batch) for batch in read_batches(path, job.columns, job.options)]
