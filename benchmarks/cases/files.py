"""Reading tables."""

from functools import partial

from harness import case, made
from peers import files as peer

import lect
from cases.corpora import first, tweets

READING = (
    "lect parses with the same libraries. It also detects the encoding and decodes on one thread, "
    "which alone takes several times as long as polars' whole read of a mapped UTF-8 file; then it "
    "finds the header, proves that no row is cut or dropped, and keeps each cell's type."
)


@made(".csv")
def survey(bench, path):
    import polars as pl

    rows = pl.read_csv(bench.data / "dialect/harvard/train.csv.gz", infer_schema=False)
    first(rows, 20_000 * bench.scale).write_csv(path)


@made(".jsonl")
def records(bench, path):
    import polars as pl

    pl.read_csv(tweets(bench, 100_000)).with_row_index("id").write_ndjson(path)


@made(".xlsx")
def workbook(bench, path):
    lect.write_table(lect.read_table(tweets(bench, 10_000)).frame, path)


for input, data in {
    "100,000 tweets": lambda b: tweets(b, 100_000),
    "100,000 tweets as JSON Lines": records,
    "20,000 rows by 73": survey,
    "a workbook of 10,000 tweets": workbook,
}.items():
    row = case(
        "read_table", input, lambda b, data=data: partial(lect.read_table, data(b)), limit=READING
    )
    for name, read in (("pandas", peer.read), ("polars", peer.read_with_polars)):
        row.peer(name, lambda b, data=data, read=read: partial(read, data(b)))
