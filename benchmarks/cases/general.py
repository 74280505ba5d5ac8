"""Starting up, the demo, and reading and writing tables."""

from functools import partial

from harness import START_UP, Process, case, command, made, script
from peers import files as peer
from visitors import BARE, Start, serving

import lect
from cases.classify import model
from cases.corpora import chinese, first, tweets

READING = (
    "lect parses with the same libraries. It also detects the encoding, finds the header, proves "
    "that no row is cut or dropped, and keeps each cell's type."
)
PYTHON = ("Python alone", lambda _: Process(("-c", "pass")))


@made(".csv")
def survey(bench, path):
    import polars as pl

    rows = pl.read_csv(bench.data / "dialect/harvard/train.csv.gz", infer_schema=False)
    first(rows, 20_000 * bench.scale).write_csv(path)


@made(".csv")
def wide(bench, path):
    """Simulated."""
    import numpy as np
    import polars as pl

    pl.DataFrame(np.random.default_rng(0).integers(9, size=(500, 1000 * bench.scale))).write_csv(
        path
    )


def _convert(bench, path):
    lect.write_table(lect.read_table(tweets(bench, 10_000)).frame, path)


@made(".xlsx")
def workbook(bench, path):
    _convert(bench, path)


@made(".jsonl")
def json_lines(bench, path):
    _convert(bench, path)


case("lect --help", "", lambda _: command("--help"), grows=False).floor(*PYTHON)
case("lect demo", "", lambda b: command("demo", "-o", b.folder / "demo"), grows=False).floor(
    *PYTHON
)
case("lect serve", "until it answers, one classifier", lambda b: Start(serving(model(b)))).floor(
    "a bare server", lambda _: Start(("-c", BARE))
)
case(
    "lect inspect", "20,000 rows by 73", lambda b: command("inspect", survey(b)), limit=START_UP
).peer("pandas", lambda b: script(peer.inspect, survey(b)))
for input, data in {
    "100,000 tweets": lambda b: tweets(b, 100_000),
    "12,000 Chinese reviews": lambda b: chinese(b, 12_000),
    "20,000 rows by 73": survey,
    "500 simulated rows by 1,000": wide,
    "a workbook of 10,000 tweets": workbook,
    "JSON lines of 10,000 tweets": json_lines,
}.items():
    row = case(
        "read_table", input, lambda b, data=data: partial(lect.read_table, data(b)), limit=READING
    )
    for name, read in (("pandas", peer.read), ("polars", peer.read_with_polars)):
        row.peer(name, lambda b, data=data, read=read: partial(read, data(b)))


def writing(suffix, rows, read, write, bench):
    return partial(write, read(tweets(bench, rows)), bench.output(f"o{suffix}"))


for size in ((".csv", 100_000), (".xlsx", 10_000)):
    case(
        "write_table",
        "{1:,} tweets as {0}".format(*size),
        partial(writing, *size, peer.read_with_polars, lambda *given: lect.write_table(*given)),
        limit="lect writes through polars and XlsxWriter, and waits until the file is on disk.",
    ).peer("pandas", partial(writing, *size, peer.read, peer.write)).peer(
        "polars", partial(writing, *size, peer.read_with_polars, peer.write_with_polars)
    )
