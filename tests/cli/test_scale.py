from pathlib import Path

import polars as pl


def test_both_methods_part_the_demos_presidents(cli):
    assert cli("demo", "--only", "scale", "-o", ".").status == 0
    assert "Times used" in Path("scale.html").read_text()
    for flags in (["--high", "2003-Bush-1"], ["--method", "wordscores", "--score", "reference"]):
        outcome = cli("scale", "scale.csv", *flags, "-o", "out.csv", "--words-output", "words.csv")
        assert outcome.status == 0, outcome.err
        out = pl.read_csv("out.csv")
        assert out.drop("low", "high", "robust_se", "position", "se").equals(
            pl.read_csv("scale.csv")
        )
        assert out.sort("position")["party"].rle_id().max() == 1
        assert out.sort("position")["party"][-1] == "Republican"
        weights = dict(pl.read_csv("words.csv").select("word", "weight").rows())
        assert weights["terror"] > weights["college"]


def test_a_table_of_counts_with_decimal_commas_in_its_scores(cli):
    rows = ["a;-0,5;x;3", "a;-0,5;y;1", "b;0,5;x;1", "b;0,5;y;3", "c;;y;2"]
    Path("c.csv").write_text("\n".join(["doc;lr;word;n", *rows]))
    found = cli("scale", "c.csv", "--word", "word", "--count", "n", "--score", "lr", "--json").json
    assert [text["position"] for text in found["positions"]] == [-0.125, 0.125, 0.25]
