from pathlib import Path

import polars as pl
import pytest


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


@pytest.fixture
def corpus(cli):
    labels = ["tax" if n % 4 == 0 else "war" for n in range(200)]
    texts = [f"{label} w{n % 37} x{n % 41}" for n, label in enumerate(labels)]
    frame = pl.DataFrame({"id": [f"{n:04}" for n in range(200)], "text": texts, "label": labels})
    frame.drop("label").write_csv("all.csv")
    return frame


@pytest.mark.parametrize("blank_column", [None, "label", "code"])
def test_a_new_sample_never_wipes_labels(cli, corpus, blank_column):
    if blank_column:
        corpus.select("id", "text", pl.lit(None).alias(blank_column)).write_csv("all.csv")
    for size in (20, 30):
        assert cli("classify", "sample", "all.csv", "-n", size, "-o", "s.csv").status == 0
    sample = pl.read_csv("s.csv", infer_schema=False)
    sample[0, blank_column or "label"] = "tax"
    sample.write_csv("s.csv", separator=";")
    before = Path("s.csv").read_bytes()
    outcome = cli("classify", "sample", "all.csv", "-n", 40, "-o", "s.csv")
    assert outcome.status == 2 and "wipe" in outcome.err
    assert Path("s.csv").read_bytes() == before


def test_the_blank_of_r(cli, corpus):
    partly = corpus.with_columns(pl.when(pl.int_range(200) % 5 == 0).then("label").alias("label"))
    partly.write_csv("r.csv", null_value="NA")
    outcome = cli("classify", "shares", "r.csv")
    assert outcome.status == 2 and "--missing NA" in outcome.err
    found = cli("classify", "shares", "r.csv", "--missing", "NA", "--method", "svm", "--json").json
    assert found["labelled"] == 40 and [row["label"] for row in found["shares"]] == ["tax", "war"]


def test_labels_without_texts_are_found_by_id(cli, corpus):
    sample = corpus[::5].reverse()
    sample.write_csv("texts.csv")
    sample.select(pl.col("id").cast(int).alias("ID"), "label").write_csv("ids.csv")
    command = ["classify", "shares", "all.csv", "--method", "svm", "--json", "--labels"]
    assert cli(*command, "ids.csv").json["shares"] == cli(*command, "texts.csv").json["shares"]
    pl.concat([sample, sample[0]]).drop("text").write_csv("twice.csv")
    outcome = cli(*command, "twice.csv")
    assert outcome.status == 2 and "labelled twice" in outcome.err + outcome.out
