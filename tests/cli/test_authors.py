from pathlib import Path

import polars as pl


def test_the_demos_addresses_go_to_their_presidents(cli):
    assert cli("demo", "--only", "authors", "-o", ".").status == 0
    found = cli("authors", "authors.csv", "--label", "author", "-o", "out.csv", "--json").json
    assert found["correct"] == found["tested"] == 24
    out = pl.read_csv("out.csv")
    assert out.select("speech", "author", "text").equals(pl.read_csv("authors.csv"))
    assert out.filter(pl.col("author").is_null())["predicted"].to_list() == [
        "none of these",
        "Ronald Reagan",
        "William J. Clinton",
        "George W. Bush",
        "Barack Obama",
    ]
    assert "1863-Lincoln" in Path("authors.html").read_text()


def test_a_folder_with_the_unknown_text_beside_the_authors(cli):
    texts = {"a/1": "on on on the", "a/2": "on on the", "b/1": "upon upon the", "b/2": "upon the"}
    for name, text in {**texts, "who": "upon upon upon the"}.items():
        Path("books", name).parent.mkdir(parents=True, exist_ok=True)
        Path("books", name + ".txt").write_text(text)
    (verdict,) = cli("authors", "books", "--json").json["verdicts"]
    assert (verdict["text"], verdict["nearest"]) == ("who.txt", "b")


def test_too_few_authors(cli):
    Path("a.csv").write_text("text,author\none two,a\ntwo three,a\nfour,\n")
    outcome = cli("authors", "a.csv", "-o", "out.csv")
    assert outcome.status == 2 and "at least 2 authors" in outcome.err
    assert not Path("out.csv").exists()
