"""Starting up, the demo, and reading and writing tables."""

from harness import Process, case, command, made

import lect


@made(".csv")
def tweets(bench, path):
    import polars as pl

    rows = pl.read_csv(bench.data / "text/emoji_100k.csv.gz", infer_schema=False)
    rows.head(9_900 * bench.scale).write_csv(path)


def read_with_pandas(bench):
    import pandas as pd

    path = tweets(bench)
    return lambda: pd.read_csv(path, dtype=str)


def read(bench):
    path = tweets(bench)
    return lambda: lect.read_table(path)


case("lect --help", "", lambda _: command("--help"), grows=False).floor(
    "Python alone", lambda _: Process(("-c", "pass"))
)
case("read_table", "9,900 tweets", read).peer("pandas", read_with_pandas)
