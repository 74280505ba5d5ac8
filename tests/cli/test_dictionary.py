from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def files(cli):
    Path("mood.yml").write_text("good: [win*]\nbad: [not win]\n")
    Path("a.csv").write_text('id,Text\n007,"Win, winner"\n008,not win\n009,\n')


def test_adds_a_column_per_category(cli):
    found = cli(
        "dictionary",
        "a.csv",
        "--text",
        "text",
        "--dictionary",
        "mood.yml",
        "-o",
        "out.csv",
        "--json",
    ).json
    assert Path("out.csv").read_text().splitlines() == [
        "id,Text,good,bad",
        '007,"Win, winner",2,0',
        "008,not win,0,1",
        "009,,0,0",
    ]
    assert (found["texts"], found["texts_without_match"]) == (3, 1)


def test_many_files_and_blocks_give_one_table(cli, monkeypatch):
    monkeypatch.setattr("lect.io.tables.delimited.BLOCK_CHARS", 64)
    Path("b.csv").write_text("id,Text\n" + "1,a great day\n" * 50)
    found = cli(
        "dictionary", "a.csv", "b.csv", "--dictionary", "vader", "-o", "out.csv", "--json"
    ).json
    lines = Path("out.csv").read_text().splitlines()
    assert len(lines) == 1 + found["texts"] == 54
    assert lines[-1] == "1,a great day,3.1,0.0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv --dictionary gone.dic -o out.csv", "no file gone.dic"),
        ("a.csv other.csv --dictionary mood.yml -o out.csv", "one at a time"),
        ("a.csv --dictionary other.csv -o other.csv", "overwrite"),
    ],
)
def test_mistakes_leave_no_output(cli, arguments, message):
    Path("other.csv").write_text("text,x\nwin,1\n")
    outcome = cli("dictionary", *arguments.split())
    assert outcome.status == 2 and message in outcome.err
    assert not Path("out.csv").exists()


def test_one_of_a_thing_is_singular(cli):
    Path("one.txt").write_text("winner\n")
    printed = cli("dictionary", "a.csv", "--dictionary", "one.txt").out
    assert "Looked for 1 entry in 3 texts" in printed and "1 text has a match" in printed
