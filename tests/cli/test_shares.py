from pathlib import Path

import polars as pl


def test_draw_label_and_estimate(cli):
    rows = [f"{n:04},{'tax' if n % 4 == 0 else 'war'} w{n % 37} x{n % 41}" for n in range(600)]
    Path("all.csv").write_text("\n".join(["id,text", *rows]))
    assert cli("classify", "sample", "all.csv", "-n", 100, "-o", "s.csv").status == 0
    sample = pl.read_csv("s.csv", infer_schema=False)
    assert {f"{id},{text}" for id, text, _ in sample.rows()} < set(rows) and len(sample) == 100
    sample.with_columns(label=pl.col("text").str.slice(0, 3)).write_csv("s.csv", separator=";")
    found = cli(
        "classify", "shares", "all.csv", "--labels", "s.csv", "--report", "r.html", "--json"
    )
    tax = found.json["shares"][0]
    assert tax["label"] == "tax" and 0.2 < tax["low"] < 0.25 < tax["high"] < 0.3
    assert "Naive count" in Path("r.html").read_text()


def test_a_sample_larger_than_the_corpus(cli):
    Path("all.csv").write_text("text\na\nb\n")
    outcome = cli("classify", "sample", "all.csv", "-n", 3, "-o", "s.csv")
    assert outcome.status == 2 and "has 2 rows" in outcome.err
