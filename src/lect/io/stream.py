"""Adding columns to tables of any size, in flat memory."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import polars as pl

from lect.errors import LectError, listed
from lect.io.paths import PathLike, existing
from lect.io.read import read_batches
from lect.io.table import ReadOptions, Table
from lect.io.write import check_table_output, write_batches
from lect.messages import collect_notes, progress
from lect.parallel import is_distributed, map_shards

Shared = TypeVar("Shared")
_Extended = tuple[str, pl.DataFrame, list[Any]]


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
        done = map_shards(_extend_file, job, [Path(source).resolve() for source in sources])
    else:
        for source in sources:
            existing(source)
        batches = (batch for path in sources for batch in read_batches(path, columns, options))
        done = map_shards(_extend_batch, job, batches)
    rows = 0

    def alike(advance: Callable[[int], None]) -> Iterator[pl.DataFrame]:
        nonlocal rows
        names = None
        for source, frame, extras in done:
            names = names or frame.columns
            if set(frame.columns) != set(names):
                odd = sorted(set(frame.columns) ^ set(names))
                raise LectError(
                    f"{source} and {sources[0]} differ in the columns {listed(odd)}, so they "
                    "don't make one table. Run them one at a time."
                )
            for extra in extras:
                collect(extra)
            rows += frame.height
            advance(frame.height)
            yield frame.select(pl.nth([frame.get_column_index(name) for name in names]))

    with progress(description) as advance, collect_notes():
        if output is None:
            deque(alike(advance), maxlen=0)
        else:
            write_batches(alike(advance), output)
    return rows


def _extend_batch(job: _Job[Shared], batch: Table) -> _Extended:
    made = job.new_columns(job.shared, batch)
    columns, *extras = made if isinstance(made, tuple) else (made,)
    return batch.source, batch.adding(columns) if job.keeps_rows else columns, extras


def _extend_file(job: _Job[Shared], path: Path) -> _Extended:
    parts = [_extend_batch(job, batch) for batch in read_batches(path, job.columns, job.options)]
    return str(path), pl.concat([p[1] for p in parts]), [extra for p in parts for extra in p[2]]
