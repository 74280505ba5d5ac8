"""Adding columns to tables of any size, in flat memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import polars as pl

from lect.errors import LectError, listed
from lect.io.paths import PathLike
from lect.io.read import read_batches
from lect.io.table import ReadOptions, Table
from lect.io.write import check_table_output, write_batches
from lect.messages import collect_notes, progress
from lect.parallel import is_distributed, map_shards

Shared = TypeVar("Shared")


@dataclass(frozen=True)
class _Job(Generic[Shared]):
    new_columns: Callable[[Shared, Table], pl.DataFrame]
    shared: Shared
    columns: Sequence[str]
    options: ReadOptions | None


def extend_files(
    sources: Sequence[PathLike],
    output: PathLike,
    new_columns: Callable[[Shared, Table], pl.DataFrame],
    shared: Shared,
    columns: Sequence[str],
    options: ReadOptions | None = None,
    description: str = "Reading rows",
) -> int:
    """Write the rows of `sources` with `new_columns(shared, batch)` added, and count them.

    On an executor, workers read whole files themselves if there are several.
    """
    if not sources:
        raise LectError("Name at least one file to read.")
    check_table_output(output, sources)
    job = _Job(new_columns, shared, columns, options)
    if is_distributed() and len(sources) > 1:
        done = map_shards(_extend_file, job, [Path(source).resolve() for source in sources])
    else:
        batches = (batch for path in sources for batch in read_batches(path, columns, options))
        done = map_shards(_extend_batch, job, batches)
    rows = 0

    def alike(advance: Callable[[int], None]) -> Iterator[pl.DataFrame]:
        nonlocal rows
        names = None
        for source, frame in done:
            names = names or frame.columns
            if set(frame.columns) != set(names):
                odd = sorted(set(frame.columns) ^ set(names))
                raise LectError(
                    f"{source} and {sources[0]} differ in the columns {listed(odd)}, so they "
                    "don't make one table. Run them one at a time."
                )
            rows += frame.height
            advance(frame.height)
            yield frame.select(pl.nth([frame.get_column_index(name) for name in names]))

    with progress(description) as advance, collect_notes():
        write_batches(alike(advance), output)
    return rows


def _extend_batch(job: _Job[Shared], batch: Table) -> tuple[str, pl.DataFrame]:
    return batch.source, batch.adding(job.new_columns(job.shared, batch))


def _extend_file(job: _Job[Shared], path: Path) -> tuple[str, pl.DataFrame]:
    batches = read_batches(path, job.columns, job.options)
    return str(path), pl.concat([_extend_batch(job, batch)[1] for batch in batches])
