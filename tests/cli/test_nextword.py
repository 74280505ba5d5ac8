from pathlib import Path

import pytest

from lect import read_table

TEXT = """See you soon, <script>alert(1)</script>.
See you in London [/quote] today.
See you soon, and thank you.
"""


@pytest.fixture
def trained(cli):
    Path("text.txt").write_text(TEXT)
    return cli("nextword", "train", "text.txt", "-o", "m.lect", "--report", "r.html", "--json").json


def test_train_predict_explain_and_inspect(cli, trained):
    assert (trained["lines"], trained["held_out"]) == (3, None)
    assert "<script>alert" not in Path("r.html").read_text("utf-8")
    assert cli("nextword", "predict", "m.lect", "see you ", "-n", 2).out == "soon\nin\n"
    found = cli("nextword", "predict", "m.lect", "- in lo", "--json").json
    assert (found["suggestions"], found["replaces"]) == (["London"], "lo")
    assert cli("nextword", "predict", "m.lect", "").out.startswith("See\n")
    assert "add a space" in cli("nextword", "predict", "m.lect", "qqqq").err
    counts = cli("nextword", "explain", "m.lect", "you ", "--json").json["counts"]
    assert {"word": "soon", "context": "you", "count": 2, "context_count": 4} in counts
    assert "even those seen once" in cli("inspect", "m.lect").out


def test_test_reports_the_fixed_names(cli, trained):
    Path("new.txt").write_text("See you, Zorblat.\n" * 10)
    plain = cli("nextword", "test", "m.lect", "new.txt", "--json", "--report", "t.html").json
    assert [plain[name] for name in ("top1", "top3", "score")] == pytest.approx([2 / 3] * 3)
    assert plain["keystroke_savings"] == pytest.approx(6 / 16)
    assert plain["perplexity"] > 1
    learned = cli("nextword", "test", "m.lect", "new.txt", "--learn", "--json").json
    assert learned["top3"] == pytest.approx(28 / 30)


def test_training_options(cli):
    Path("t.csv").write_text("id;Body\n1;see you soon\n2;see you later\n3;see you later\n")
    Path("block.txt").write_text("Later, never\n")
    flags = ("--text", "body", "--method", "stupid-backoff", "--order", 2, "--words-only")
    facts = cli(
        "nextword", "train", "t.csv", "-o", "m", *flags, "--blocklist", "block.txt", "--json"
    )
    assert (facts.json["method"], len(facts.json["ngrams"])) == ("stupid-backoff", 2)
    assert cli("nextword", "predict", "m", "you ", "-n", 1).out == "soon\n"


def test_a_profile_from_learning_to_forgetting(cli, trained):
    def offered():
        arguments = ("m.lect", "my dog Zo", "--profile", "me.db", "--json")
        return cli("nextword", "predict", *arguments).json["suggestions"]

    Path("mine.txt").write_text("my dog Zorblat\nmy dog Zorblat\n")
    assert cli("nextword", "learn", "me.db", "mine.txt", "--json").json["tokens"] == 6
    assert offered() == ["Zorblat"]
    assert cli("nextword", "block", "me.db", "Zorblat", "--json").json["blocked"] == ["zorblat"]
    assert offered() == []
    cli("nextword", "block", "me.db", "Zorblat", "--undo")
    assert offered() == ["Zorblat"]
    assert cli("nextword", "forget", "me.db", "zorblat", "--json").json["removed"] == 2
    cli("nextword", "words", "me.db", "-o", "words.csv")
    assert read_table("words.csv").texts("word") == ["dog", "my"]
    cli("nextword", "forget", "me.db", "--everything")
    assert cli("nextword", "words", "me.db", "--json").json["words"] == []


def test_export_and_import(cli, trained):
    assert cli("nextword", "export", "m.lect", "-o", "m.arpa").status == 0
    assert cli("nextword", "import", "m.arpa", "-o", "back.lect").status == 0
    assert cli("nextword", "predict", "back.lect", "see you ", "-n", 2).out == "soon\nin\n"


def test_compare_writes_a_table_and_plots(cli, trained):
    flags = ("--test", "text.txt", "--orders", "2,3", "--samples", "1", "-o", "c.csv")
    found = cli("nextword", "compare", "text.txt", *flags, "--report", "c.html", "--json").json
    assert {row["varied"] for row in found["models"]} == {"order", "sample size", "model size"}
    assert len(read_table("c.csv")) == len(found["models"])
    assert "<svg" in Path("c.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train empty.txt -o out", "empty"),
        ("train -o out", "at least one file"),
        ("train missing.txt -o out", "no file"),
        ("train text.txt -o text.txt", "overwrite"),
        ("train text.txt -o out --order 9", "from 2 to 6"),
        ("import text.txt -o out", "not an ARPA file"),
        ("predict text.txt hello", "not a lect model"),
        ("predict m.lect hello --profile out", "no file"),
        ("learn m.lect text.txt", "not a lect profile"),
        ("learn out missing.txt", "no file"),
        ("learn out empty.txt", "empty"),
        ("forget out word", "no file"),
        ("compare text.txt --orders two", "takes numbers"),
        ("compare empty.txt -o out", "which format"),
        ("compare text.txt", "too little text"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_output(cli, trained, arguments, message):
    Path("empty.txt").touch()
    outcome = cli("nextword", *arguments.split())
    assert outcome.status == 2
    assert message in outcome.err
    assert not Path("out").exists()


def test_a_damaged_pdf_is_named_as_such(cli):
    Path("x.pdf").write_bytes(b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n")
    assert "not a PDF" in cli("nextword", "train", "x.pdf", "-o", "m.lect").err


def test_entries_and_completions_with_spans(cli, trained):
    added = cli("nextword", "add", "me.db", "12 Mill Lane", "--shortcut", "addr", "--json").json
    assert added["entries"] == [{"text": "12 Mill Lane", "shortcut": "addr"}]
    arguments = ("m.lect", "at addr", "--after", "s now", "--profile", "me.db", "--json")
    best = cli("nextword", "complete", *arguments).json["suggestions"][0]
    assert (best["text"], best["start"], best["end"]) == ("12 Mill Lane", 3, 8)
    assert cli("nextword", "add", "me.db", "addr", "--undo", "--json").json["entries"] == []
    assert cli("nextword", "add", "new.db", "a", "--shortcut", "b c").status == 2
    assert not Path("new.db").exists()


def test_harmful_completions_need_a_switch(cli):
    Path("t.txt").write_text("I want to die\n")
    cli("nextword", "train", "t.txt", "-o", "m.lect")
    assert "die" not in cli("nextword", "predict", "m.lect", "I want to ").out
    assert "die" in cli("nextword", "predict", "m.lect", "I want to ", "--allow-offensive").out
    assert "--pretrained" in cli("nextword", "train", "-o", "none.lect").err
