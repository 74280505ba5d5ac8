from pathlib import Path

import polars as pl

NAMED = ("--item", "item", "--coder", "coder", "--label", "label")


def test_the_demo_round_is_measured_merged_and_reported(cli):
    assert cli("demo", "--only", "coders", "-o", ".").status == 0
    found = cli("coders", "agree", "simulated-codes.csv", *NAMED, "--json").json
    alpha = found["krippendorff_alpha"]
    assert alpha["low"] < alpha["value"] < alpha["high"]
    assert found["by_coder"][0]["coder"] == "sim-fay"
    flags = ("-o", "merged.csv", "--quality", "coders.csv", "--report", "merged.html")
    assert cli("coders", "merge", "simulated-codes.csv", *NAMED, *flags).status == 0
    merged = pl.read_csv("merged.csv")
    assert merged.columns[:4] == ["item", "label", "confidence", "tied"]
    assert merged["text"].n_unique() == merged.height == 240
    assert pl.read_csv("coders.csv")["coder"][0] == "sim-fay"
    assert "More coders or more items?" in Path("merged.html").read_text()


def test_one_file_per_coder_and_labels_that_look_like_markup(cli):
    Path("a.csv").write_text("id,code\n1,<script>\n2,[/quote]\n3,$x$\n4,$x$\n")
    Path("b.csv").write_text("ID;Code\n3;$x$\n2;[/quote]\n1;<script>\n4;<script>\n")
    outcome = cli("coders", "agree", "a.csv=Ann", "b.csv", "--report", "report.html")
    assert "[/quote]" in outcome.out and "Ann" in outcome.out
    assert "<script>" not in Path("report.html").read_text()


def test_a_mistake_exits_with_2_and_writes_nothing(cli):
    Path("codes.csv").write_text("item,coder,label\n1,ann,a\n2,ann,b\n")
    outcome = cli("coders", "merge", "codes.csv", "-o", "out.csv")
    assert outcome.status == 2 and "one coder" in outcome.err
    assert not Path("out.csv").exists()
    assert "overwrite" in cli("coders", "merge", "codes.csv", "-o", "codes.csv").err


def test_a_wide_interval_gives_no_verdict(cli):
    Path("c.csv").write_text("item,a,b\n0,p,n\n1,n,n\n2,p,p\n3,q,q\n4,r,r\n5,s,p\n")
    said = " ".join(cli("coders", "agree", "c.csv").out.split())
    assert "too few items to tell" in said
    assert "no better than chance" not in said


def test_skill_is_blank_with_one_label(cli):
    Path("c.csv").write_text("item,a,b\n0,x,x\n1,x,x\n")
    found = cli("coders", "merge", "c.csv", "-o", "o.csv", "--report", "r.html", "--json").json
    assert [coder["skill"] for coder in found["by_coder"]] == [None, None]


def test_a_mechanical_turk_export_needs_no_flags(cli):
    Path("c.csv").write_text("HITId,WorkerId,Answer.label\n1,A,p\n1,B,p\n2,A,n\n2,B,n\n")
    cli("coders", "merge", "c.csv", "-o", "o.csv")
    assert pl.read_csv("o.csv").select("item", "label").rows() == [(1, "p"), (2, "n")]


def test_the_note_on_a_clash_of_names_says_which_column_moved(cli):
    Path("c.csv").write_text("item,coder,code,label\n1,a,x,L\n1,b,x,L\n2,a,y,M\n2,b,y,M\n")
    outcome = cli("coders", "merge", "c.csv", "--label", "code", "-o", "o.csv")
    assert "your own values are in 'label_2'" in " ".join(outcome.err.split())
    assert pl.read_csv("o.csv").select("label", "label_2").rows() == [("x", "L"), ("y", "M")]
