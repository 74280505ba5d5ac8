"""A random sample of rows to label, from which shares can be estimated."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Ints, Ints32, Keys
from lect.core.errors import LectError
from lect.core.estimator import DEFAULT_SEED
from lect.core.frames import is_pandas, with_columns
from lect.core.hashing import shuffled, text_keys
from lect.core.messages import muted, working
from lect.inference.groups import group_rows
from lect.io import ReadOptions, Table, as_table, read_table
from lect.io.columns.cells import as_series, as_text, fold
from lect.io.roles import WEIGHT_COLUMN
from lect.runtime.parallel import map_threads

_BLOCK_ROWS = 10_000


@working("Drawing the sample")
def draw_sample(
    data: Any,
    n: int,
    text: str | None = None,
    *,
    by: str | None = None,
    period: str | None = None,
    seed: int = DEFAULT_SEED,
    options: ReadOptions | None = None,
) -> Any:
    """Draw a random sample to label.

    The rows come in random order, so the first of them are a random sample too, and a larger
    sample with the same seed starts with the smaller one.

    Args:
        data: A file's path or a data frame.
        n: How many rows.
        text: Draw by this column alone, so that changes to other columns don't change the sample.
        by: Draw equally many from each group of this column, and add `sampling_weight`.
        period: If `by` holds dates: 'year', 'quarter', 'month', 'week' or 'day'.
        seed: The seed of every random choice.
        options: How to read a file.

    Returns:
        A frame of the rows, with a blank `label` column if there is none.

    Example::

        lect.write_table(lect.draw_sample("tweets.csv", 500), "to_label.xlsx")
    """
    table = as_table(data, [text, by], options)
    if not 1 <= n <= len(table):
        raise LectError(
            f"{table.source} has {len(table):,} rows. Draw from 1 to that many, not {n:,}."
        )
    content = table.frame if text is None else table.frame.select(table.find_text(text))
    keys = map_threads(_row_keys, content.iter_slices(_BLOCK_ROWS))
    order, added = shuffled(np.concatenate(keys), seed), {}
    if table.match("label") is None:
        added["label"] = pl.Series([None] * n, dtype=pl.String)
    if by is not None:
        groups = group_rows(table.column(by), period, n)
        if n < 2 * len(groups.names):
            raise LectError(
                f"There are {len(groups.names):,} groups, so draw at least "
                f"{2 * len(groups.names):,} rows, or leave out <<by>>."
            )
        order = order[np.argsort(_turns(groups.codes[order]), kind="stable")]
        drawn = groups.codes[order[:n]]
        added[WEIGHT_COLUMN] = pl.Series((groups.counts / np.bincount(drawn))[drawn])
    sample = table.with_frame(table.frame[order[:n]])
    whole = sample.adding(pl.DataFrame(added)) if added else sample.frame
    if is_pandas(data):
        return with_columns(data.iloc[order[:n]], whole[:, table.frame.width :])
    return whole


def _row_keys(rows: pl.DataFrame) -> Keys:
    cells = pl.DataFrame([as_text(as_series(c)).fill_null("").str.strip_chars() for c in rows])
    contents = cells.select(pl.concat_str(pl.all(), separator="\x1f")).to_series()
    return text_keys(fold(contents).to_list())


def check_replaceable(path: Path, corpus: Table) -> None:
    """Refuse to replace a file that holds more than the corpus does, as a labelled sample will."""
    if not path.is_file() or not path.stat().st_size:
        return
    refusal = LectError(
        f"{path} holds labels or other cells that are not in {corpus.source}, and a new sample "
        "would wipe them. Choose another name. With the same seed, a larger sample starts with "
        "the same rows, so you can paste the labels in."
    )
    try:
        with muted():
            earlier = read_table(path, corpus.frame.columns).frame
    except LectError as error:
        raise refusal from error
    shared = [name for name in earlier.columns if name in corpus.frame.columns]
    old, source = (
        pl.DataFrame([fold(as_text(column)).fill_null("") for column in frame])
        for frame in (earlier, corpus.frame.select(shared))
    )
    added = old.drop(*shared, WEIGHT_COLUMN, strict=False)
    entered = any((column != "").any() for column in added)
    if entered or not shared or old.join(source, shared, "anti").height:
        raise refusal


def _turns(codes: Ints32) -> Ints:
    """For each row, how many of its group come before it."""
    turn = pl.int_range(pl.len()).over("group")
    return pl.DataFrame({"group": codes}).select(turn).to_series().to_numpy()
