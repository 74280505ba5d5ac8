"""Files of texts that several tasks' cases use."""

from harness import made

import lect


def real(bench, name):
    import polars as pl

    path = bench.data / "text" / f"{name}.csv.gz"
    rows = pl.read_csv(path, infer_schema=False).fill_null("").select("text", "label")
    return rows.sample(fraction=1, shuffle=True, seed=0)


def first(rows, count):
    """So many rows, going round again where there are too few."""
    import numpy as np

    return rows[np.arange(count) % len(rows)]


def column(path, name="text"):
    """A column as a list, without a data frame's memory."""
    import csv

    csv.field_size_limit(1 << 30)
    with path.open(newline="") as stream:
        return [row[name] for row in csv.DictReader(stream)]


@made(".csv")
def tweets(bench, path, usual):
    """Twenty classes."""
    first(real(bench, "emoji_100k"), usual * bench.scale).write_csv(path)


@made(".csv")
def paragraphs(bench, path, usual):
    """Of the State of the Union addresses, labelled by party."""
    import polars as pl

    rows = (
        lect.datasets.load_state_of_the_union()
        .filter(pl.col("party").is_in(["Democratic", "Republican"]))
        .select(pl.col("text").str.split("\n"), label="party")
        .explode("text")
        .filter(pl.col("text").str.len_chars().is_between(100, 1200))
    )
    first(rows.sample(fraction=1, shuffle=True, seed=0), usual * bench.scale).write_csv(path)


@made(".csv")
def addresses(bench, path):
    """At 10x, each copy starts later in its text, so that no two are the same."""
    import polars as pl

    rows = lect.datasets.load_state_of_the_union().select("year", "text", author="president")
    copies = (rows.with_columns(pl.col("text").str.slice(99 * n)) for n in range(bench.scale))
    pl.concat(copies).write_csv(path)
