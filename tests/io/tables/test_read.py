import gzip
import json

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from lect.core.errors import LectError
from lect.io import (
    ReadOptions,
    as_table,
    read_batches,
    read_table,
    read_tables,
)
from lect.io.exports.base import Header
from lect.io.tables import delimited, records
from lect.io.tables.layout import DelimitedLayout

ROWS = [
    ("1", "Größe, café; naïve", "Yes"),
    ("2", 'She said "no"\nthen left', "No"),
    ("3", "x", None),
]
CLEAN = 'id,text,label\n1,"Größe, café; naïve",Yes\n2,"She said ""no""\nthen left",No\n3,x,\n'


def with_separator(sep):
    return pl.DataFrame(ROWS, ["id", "text", "label"], orient="row").write_csv(separator=sep)


VARIANTS = {
    "clean": CLEAN,
    "semicolons": with_separator(";"),
    "tabs": with_separator("\t"),
    "pipes": with_separator("|"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey of 2024,,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + with_separator(";"),
    "empty rows": CLEAN.replace("\n3", "\n\n,,\n   \n3") + ",,\n\n",
    "no last newline": CLEAN.rstrip("\n"),
    "space after": 'id, text, label\n1, "Größe, café; naïve", Yes\n2, "She said ""no""\nthen left", No\n3, x, \n',  # noqa: E501
    "totals": CLEAN + "Total,,\n",
}


@pytest.mark.parametrize("columns", [(), ("TEXT", "label")])
@pytest.mark.parametrize("name", VARIANTS)
def test_saved_forms_read_like_the_clean_file(write, name, columns):
    frame = read_table(write(VARIANTS[name]), columns).frame
    assert (frame.columns, frame.rows()) == (["id", "text", "label"], ROWS)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_line_ends_gzip_and_trailing_separator(write, ending):
    path = write(gzip.compress(ending.join(["a,b,", "1,2,", "3,4,"]).encode()), "data.CSV.gz")
    assert read_table(path).frame.rows() == [("1", "2"), ("3", "4")]


def test_cells_stay_as_typed(write):
    table = read_table(write("zip,id,label\n02134,1234567890123456789,NA\n"))
    assert table.frame.row(0) == ("02134", "1234567890123456789", "NA")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nfine,a\none, too many,b\nfine,a\n", "Line 3 .* 3 cells"),
        ("text,label\nfine,a\nhello, world,\n", "Line 3 .* 3 cells"),
        ("a,text,c\n1,2,3,4\n1,2\n", "Line 2 .* 4 cells"),
        ('text,label\n"two\nlines",a\nshort\n', "Line 4 .* 1 cell"),
        ('text,label\nfine,a\n"unclosed,b\nfine,a\n', "Line 3 .* quote"),
        ('text,label\n"unclosed,b\n"fine",a\n', "Line 2 .* quote"),
        ("", "empty"),
        ("text,label\n", "no rows"),
    ],
)
def test_broken_files_name_their_line(write, content, message):
    with pytest.raises(LectError, match=message):
        read_table(write(content), ["text"])


def test_blocks_join_up_and_keep_counting_lines(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 50)
    rows = [(str(n), "a\nb\nc" if n % 7 == 0 else "plain") for n in range(200)]
    text = pl.DataFrame(rows, ["id", "text"], orient="row").write_csv()
    assert len(list(read_batches(write(text), ["text"]))) > 10
    assert read_table(write(text), ["text"]).frame.rows() == rows
    with pytest.raises(LectError, match=f"Line {text.count(chr(10)) + 1} "):
        read_table(write(text + "1,2,3\n"), ["text"])


def test_ambiguous_separator_asks(write):
    path = write("a,b;c\n1,2;3\n")
    with pytest.raises(LectError, match="sep="):
        read_table(path)
    assert read_table(path, options=ReadOptions(sep=";")).frame.columns == ["a,b", "c"]


def test_wrong_encoding_names_the_flag(write):
    with pytest.raises(LectError, match="encoding="):
        read_table(write(CLEAN.encode("cp1252")), options=ReadOptions(encoding="utf-8"))


def test_unquoted_tabs_keep_their_quotation_marks(write):
    path = write('text\tlabel\n"Sad" he said\ta\n"Open\tb\nclosed"\tc\n', "data.tsv")
    assert read_table(path).texts("text") == ['"Sad" he said', '"Open', 'closed"']


def test_one_column_keeps_commas_and_empty_texts(write):
    assert read_table(write('text\nhi, you\n""\n\n"a,b"\n'), ["text"]).texts("text") == [
        "hi, you",
        "",
        "",
        "a,b",
    ]


def test_column_names_match_loosely_and_suggest(write):
    table = read_table(write("Tweet Text ,Input.topic,Answer.label\na,b,c\n"))
    assert [table.find(name) for name in ("tweet_text", "topic", "LABEL")] == table.frame.columns
    with pytest.raises(LectError, match="Did you mean 'Tweet Text'"):
        table.find("twet text")


def test_qualtrics_header_rows(write):
    table = read_table(
        write(
            "StartDate,ResponseId,Q1\nStart Date,Response ID,What do you call it?\n"
            '"{""ImportId"":""startDate""}","{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"\n'
            "2024-01-01,R_1,pop\n"
        )
    )
    assert table.frame.rows() == [("2024-01-01", "R_1", "pop")]
    assert table.find("what do you call it?") == "Q1"


def test_workbook_with_title_late_text_and_a_second_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Read me").write(0, 0, "Notes")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 0, "A title")
        sheet.write_row(3, 0, ["text", "label"])
        for row in range(1500):
            sheet.write_row(4 + row, 0, [f"text {row}", row % 2 if row < 1499 else "late"])
    for options in (None, ReadOptions(sheet="data", header_row=4)):
        labels = read_table(tmp_path / "book.xlsx", ["text", "label"], options).column("label")
        assert (len(labels), labels[1], labels[-1]) == (1500, "1", "late")


def test_json_lines_keep_digits_and_late_keys(write):
    path = write(
        '{"id": 12345678901234567890, "text": "a"}\n\n{"text": "b", "x": 1.50}\n', "d.jsonl"
    )
    assert read_table(path).frame.rows() == [
        ("12345678901234567890", "a", None),
        (None, "b", 1.5),
    ]
    with pytest.raises(LectError, match="Line 2"):
        read_table(write('{"a": 1}\n{"a": \n', "d.jsonl"))
    with pytest.raises(LectError, match="nested"):
        read_table(write("[" * 200_000, "d.json"))


def test_folder_with_a_subfolder_per_label(write, tmp_path):
    for name in ("pos/1.txt", "neg/2.TXT", "neg/.DS_Store", "neg/photo.png"):
        write(f"in {name}", f"texts/{name}")
    table = read_tables([tmp_path / "texts"], "text", "label")
    assert table.frame.select("label", "text").rows() == [
        ("neg", "in neg/2.TXT"),
        ("pos", "in pos/1.txt"),
    ]


def test_files_with_their_own_labels(write):
    mine, others = write("a, b\n\nc\n", "mine.txt"), write("id\tTweet\n1\td\n", "others.tsv")
    table = read_tables([f"{mine}=me", f"{others}=other"], "tweet", "who")
    assert table.frame.select("tweet", "who").rows() == [
        ("a, b", "me"),
        ("c", "me"),
        ("d", "other"),
    ]
    with pytest.raises(LectError, match="=LABEL"):
        read_tables([mine], "text", "label")


def test_txt_that_is_a_table(write):
    path = write(with_separator("\t").encode("utf-16"), "export.txt")
    assert read_table(path, ["text", "label"]).frame.rows() == ROWS


@pytest.mark.parametrize("name", ["d.xlsx", "d.parquet", "d.sav", "d.rds", "d.csv.gz"])
def test_damaged_binary_files(write, name):
    with pytest.raises(LectError, match=name):
        read_table(write(b"not what it says", name))


@pytest.mark.parametrize(
    "make", [dict, pd.DataFrame, pl.DataFrame, lambda d: pl.DataFrame(d).to_dicts()]
)
def test_frames_of_every_library(make):
    table = as_table(make({"text": ["a", None], "n": [1.5, float("nan")]}))
    assert table.frame.rows() == [("a", 1.5), (None, None)]


@pytest.mark.parametrize(
    "answer", ["Größe", "Don’t know", "Genève", "Tromsø", "weiß nicht", "Sí", "5 €"]
)
def test_a_coded_survey_with_one_accented_answer(write, answer):
    text = "id;answer\n" + "".join(f"{n};{answer if n % 3 else 'yes'}\n" for n in range(300))
    assert read_table(write(text.encode("cp1252"))).frame["answer"][1] == answer


def test_a_last_text_that_looks_like_a_remark_stays(write):
    assert len(read_table(write("text,label\nx,a\ny,b\nz,a\nNote: a tweet,\n"))) == 4


def test_doubtful_files_are_refused(write):
    with pytest.raises(LectError, match="more than one column 'text'"):
        read_table(write("text,text\na,b\n"), ["text"])
    with pytest.raises(LectError, match=r"Line 2 .* quote"):
        read_table(write('id,text\n1,"Sad he said\n2,fine\n3,it is 12"\n'), ["text"])


CELL = st.sampled_from(
    ["", "a", " ", "é", '""', '"a,b"', '"a\r\nb"', '"\n"', '"x""y"', '"', 'a"b', "\r", "#"]
)


@settings(max_examples=600, deadline=None, derandomize=True, database=None)
@given(
    st.integers(1, 3),
    st.lists(st.lists(CELL, min_size=1, max_size=3), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_fast_parser_agrees_with_the_careful_one_or_declines(width, rows, ending):
    block = "".join(",".join(row) + ending for row in rows)
    layout = DelimitedLayout(",", Header(list("abc"[:width])))
    parser = delimited._Parser(layout, "f", 1, ReadOptions())
    if (fast := parser._regular(block)) is not None:
        [(frame, starts, lines)] = parser._by_row(block, iter([]))
        assert fast[0].equals(frame) and fast[1].tolist() == starts.tolist() and fast[2] == lines


@pytest.mark.parametrize("stray", [False, True])
def test_cells_that_span_blocks_are_whole_and_batches_stay_small(write, monkeypatch, stray):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 40)
    texts = ["one\ntwo, \n" * (number % 13) + "end" for number in range(200)]
    rows = "".join(f'r{number},"{text}"\n' for number, text in enumerate(texts))
    path = write("id,text\n" + 'x,a 12" record\n' * stray + rows)
    batches = [batch.texts("text") for batch in read_batches(path, ["text"])]
    assert [text for batch in batches for text in batch] == ['a 12" record'] * stray + texts
    assert max(map(len, batches)) < 15
    with pytest.raises(LectError, match=f"Line {rows.count(chr(10)) + 2:,} .* 3 cells"):
        read_table(write(f"id,text\n{rows}a,b,c\n"), ["text"])


@pytest.mark.parametrize("name", ["d.csv", "d.txt", "d.jsonl"])
def test_an_endless_line_is_refused(write, monkeypatch, name):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 50)
    monkeypatch.setattr(delimited, "MAX_CELL_CHARS", 100)
    with pytest.raises(LectError, match="line of over 100 characters"):
        read_table(write("text\n" + "a" * 1000, name), ["text"])


def test_json_lines_are_each_one_record(write):
    assert read_table(write('{"a":1}\n\ufeff{"a":2}\n', "d.jsonl")).texts("a") == ["1", "2"]
    for broken in ('{"a":"one\ntwo"}\n{"a":1},{"a":2}\n', '{"a":[1\n2]}\n{"a":1},{"a":2}\n'):
        with pytest.raises(LectError, match=r"Line 1 .* not valid JSON"):
            read_table(write(broken, "d.jsonl"))


JSON_VALUES = st.sampled_from(
    [
        st.text(
            st.characters(exclude_categories=()) | st.sampled_from('"\\\n😀\ud83d'), max_size=4
        ),
        st.integers() | st.integers(2**62, 2**63 + 9),
        st.floats() | st.integers(),
        st.floats(-1e9, 1e9),
        st.booleans(),
        st.integers(0, 3) | st.sampled_from(["a", [1], True]),
    ]
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.data(), JSON_VALUES, JSON_VALUES, st.sampled_from([(",", ":"), (", ", ": ")]))
def test_json_lines_read_the_same_by_the_fast_path(tmp_path_factory, data, one, two, separators):
    record = st.tuples(one | st.none(), two).map(lambda pair: {"é.*": pair[0], "b": pair[1]})
    rows = data.draw(st.lists(record, min_size=2, max_size=6))
    path = tmp_path_factory.mktemp("json") / "d.jsonl"
    path.write_text("".join(json.dumps(row, separators=separators) + "\n" for row in rows))
    careful = read_table(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARS", 30)
        patch.setattr(records, "_FAST_CHARS", 0)
        patch.setattr(records, "_HELD_BYTES", 20)
        fast = read_table(path)
    assert fast.frame.schema == careful.frame.schema and fast.frame.equals(careful.frame)
    assert (fast.variables, fast.details) == (careful.variables, careful.details)
