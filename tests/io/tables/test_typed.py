"""Workbooks, statistics packages, R and Parquet keep their values, types and declared meaning."""

import struct
from datetime import UTC, date, datetime, time, timedelta

import docx
import matplotlib.figure
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from lect import LectError, NeighborsImputer, ReadOptions, coder_agreement, read_table, write_table
from lect.io import as_table

LIKERT = {1: "never", 2: "rarely", 3: "often", 4: "always"}


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name == "hidden":
                sheet.hide()
                book.add_worksheet("empty").activate()
    return path


def test_a_workbooks_cells_keep_their_values_and_types(tmp_path):
    row = [3.2e-12, 1234567890123, date(2024, 1, 15), time(8, 30), timedelta(hours=30), True, 2134]
    formats = ["General", "0", "d.m.yy", "h:mm", "[h]:mm", "General", "00000"]
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["p", "big", "day", "clock", "span", "flag", "zip"])
        for column, (value, code) in enumerate(zip(row, formats, strict=True)):
            sheet.write_column(1, column, [value] * 3, book.add_format({"num_format": code}))
        sheet.write_row(4, 0, ["Total", 1])
    frame = read_table(tmp_path / "b.xlsx").frame
    assert frame.rows() == [(*row[:-1], "02134")] * 3 and frame["big"].dtype == pl.Int64


def test_a_cell_merged_downwards_holds_for_each_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["item", "coder"])
        sheet.write_column(1, 1, ["ann", "bo", "ann"])
        sheet.merge_range("A2:A3", "first")
    assert read_table(tmp_path / "b.xlsx").frame["item"].to_list() == ["first", "first", None]


def test_hidden_sheets_are_read_only_by_name(tmp_path):
    path = workbook(tmp_path / "b.xlsx", hidden=[["text"], ["old"]], data=[["text"], ["new"]])
    assert read_table(path, ["text"]).texts("text") == ["new"]
    assert read_table(path, options=ReadOptions(sheet="hidden")).texts("text") == ["old"]


@pytest.mark.parametrize("named", [["text"], []])
def test_two_sheets_with_the_columns_stop_or_are_read_together(tmp_path, named):
    first, second = [["text", "n"], ["a", 1], ["b", 2]], [["N", "Text"], [3, "c"]]
    path = workbook(tmp_path / "b.xlsx", notes=[["Read me"]], may=first, june=second)
    with pytest.raises(LectError, match=r"'may', 'june'.*sheet=.*sheet='all'"):
        read_table(path, named)
    table = read_table(path, named, ReadOptions(sheet="all"))
    assert table.frame.rows() == [("a", 1, "may"), ("b", 2, "may"), ("c", 3, "june")]
    write_table(table.adding(pl.DataFrame({"new": [7, 8, 9]})), tmp_path / "o.xlsx", table)
    june = read_table(tmp_path / "o.xlsx", options=ReadOptions(sheet="june")).frame
    assert june.to_dicts() == [{"N": 3, "Text": "c", "new": 9}]


def sav(path, columns, labels, **settings):
    write = pyreadstat.write_dta if path.suffix == ".dta" else pyreadstat.write_sav
    write(pd.DataFrame(columns), str(path), variable_value_labels=labels, **settings)
    return path


@pytest.mark.parametrize(
    ("measure", "level"), [("ordinal",) * 2, ("nominal",) * 2, ("scale", "nominal")]
)
def test_labels_have_an_order_only_where_the_file_declares_one(tmp_path, measure, level):
    codes = {"ann": [1, 2, 3, 4, 1, 4], "bo": [2, 2, 4, 3, 1, 4]}
    labels, measures = dict.fromkeys(codes, LIKERT), dict.fromkeys(codes, measure)
    path = sav(tmp_path / "d.sav", codes, labels, variable_measure=measures)
    for asked in (None, "ordinal"):
        expected = coder_agreement(codes, coders=list(codes), level=asked or level).alpha.value
        assert coder_agreement(path, coders=list(codes), level=asked).alpha.value == pytest.approx(
            expected
        )


def test_blank_and_repeated_labels_stay_apart(tmp_path):
    labels = {
        "q": {1: "Left", 2: ".", 3: ".", 4: "", 5: "Other", 6: "other", 7: "NA"},
        "n": {0: "low"},
    }
    table = read_table(sav(tmp_path / "d.sav", {"q": range(1, 8), "n": range(7)}, labels))
    assert table.labels("q").to_list() == ["Left", "2", "3", "4", "Other (5)", "other (6)", "NA"]
    assert table.frame["n"].to_list() == list(range(7))


@pytest.mark.parametrize("name", ["d.sav", "d.dta"])
def test_codes_for_no_answer_are_missing_even_if_undeclared(tmp_path, name):
    columns = {
        "income": [-9, 30, 50, -2],
        "often": [1, 9, 4, 2],
        "vote": [1, 2, 3, 1],
        "age": [97, 20, 30, 40],
    }
    labels = {
        "income": {-9: "Refused", -2: "Does not apply"},
        "often": {**LIKERT, 9: "Refused"},
        "vote": {1: "Yes", 2: "No", 3: "Don't know"},
        "age": {97: "97 or older"},
    }
    path = sav(tmp_path / name, columns, labels)
    assert read_table(path).frame.rows() == [
        (None, "never", "Yes", 97),
        (30, None, "No", 20),
        (50, "always", "Don't know", 30),
        (None, "rarely", "Yes", 40),
    ]
    assert read_table(path, options=ReadOptions(keep=["Refused"])).frame["often"][1] == "Refused"
    assert NeighborsImputer(1).impute(path).frame["income"].min() == 30


def test_sas_and_times_of_over_a_day(tmp_path):
    frame = pd.DataFrame({"text": ["a", "b"], "span": [108_000.0, 5]})
    pyreadstat.write_xport(frame, str(tmp_path / "d.xpt"), column_labels={"text": "Your view?"})
    assert read_table(tmp_path / "d.xpt").texts("your view?") == ["a", "b"]
    path = sav(tmp_path / "d.sav", frame, {}, variable_format={"span": "TIME8"})
    assert read_table(path).frame["span"].to_list() == [timedelta(hours=30), timedelta(seconds=5)]


def r_object(values, **attributes):
    """A vector or list in R's serialization format. An underscore in a name is a dot."""

    def string(text):
        return struct.pack(">ii", 9 | 8 << 12, len(text.encode())) + text.encode()

    kind, pack = {
        str: (16, string),
        int: (13, struct.Struct(">i").pack),
        float: (14, struct.Struct(">d").pack),
        bytes: (19, bytes),
    }[type(values[0])]
    body = struct.pack(">ii", kind | bool(attributes) << 9, len(values)) + b"".join(
        map(pack, values)
    )
    return body + (r_pairs(attributes) if attributes else b"")


def r_pairs(items):
    def symbol(name):
        name = {"class_": "class", "row_names": "row.names"}.get(name, name).encode()
        return struct.pack(">iii", 1, 9 | 64 << 12, len(name)) + name

    pairs = (struct.pack(">i", 2 | 1 << 10) + symbol(name) + item for name, item in items.items())
    return b"".join(pairs) + struct.pack(">i", 254)


def test_r_frames_keep_their_classes_names_and_labels(write):
    big = struct.unpack(">d", struct.pack(">q", 1_700_000_000_000_000_001))[0]
    labels = r_object([1.0, 2.0, 8.0], names=r_object(["low", "high", "unsure"]))
    columns = {
        "day": r_object([19737.0, 0.0], class_=r_object(["Date"])),
        "when": r_object([1705312800.0, 0.5], class_=r_object(["POSIXct", "POSIXt"])),
        "id": r_object([big, -0.0], class_=r_object(["integer64"])),
        "q": r_object([8.0, 2.0], labels=labels, na_values=r_object([8.0])),
        "size": r_object(
            [2, 1], levels=r_object(["s", "L"]), class_=r_object(["ordered", "factor"])
        ),
    }
    frame = r_object(
        list(columns.values()),
        names=r_object(list(columns)),
        class_=r_object(["data.frame"]),
        row_names=r_object(["Zoë", "Bo"]),
    )
    start = b"X\n" + struct.pack(">iii", 2, 0x40000, 0x20300)
    function = struct.pack(">iiii", 3 | 1 << 10, 253, 254, 254)
    together = b"RDX2\n" + start + r_pairs({"f": function, "d": frame})
    for path in (write(start + frame, "d.rds"), write(together, "d.RData")):
        table = read_table(path)
        when = datetime(2024, 1, 15, 10, tzinfo=UTC)
        assert table.frame.row(0) == (
            "Zoë",
            date(2024, 1, 15),
            when,
            1_700_000_000_000_000_001,
            None,
            "L",
        )
        assert table.frame.select("id", "q").row(1) == (None, "high")
        assert (table.variable("size").level, table.variable("size").categories) == (
            "ordinal",
            ("s", "L"),
        )


def test_pandas_own_types_and_a_parquet_folder(tmp_path):
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2020-01", periods=2, freq="M"),
            "band": pd.interval_range(0, 2),
            "wait": pd.to_timedelta([1, 30], "h"),
        }
    )
    frame.to_parquet(tmp_path / "d.parquet")
    expected = [
        ("2020-01", "(0, 1]", timedelta(hours=1)),
        ("2020-02", "(1, 2]", timedelta(hours=30)),
    ]
    table = read_table(tmp_path / "d.parquet")
    assert table.frame.rows() == as_table(frame).frame.rows() == expected
    write_table(table, tmp_path / "o.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "o.parquet"), frame)
    parts = pl.DataFrame({"year": [2023, 2024], "text": ["a", "b"]})
    parts.to_pandas().to_parquet(tmp_path / "parts", partition_cols=["year"])
    assert read_table(tmp_path / "parts").frame.select("year", "text").equals(parts)


def test_documents_alone_and_in_folders(tmp_path):
    (tmp_path / "left").mkdir()
    document = docx.Document()
    document.add_paragraph("First words.")
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.add_paragraph("Café").add_run(" closed").bold = True
    document.save(tmp_path / "left" / "a.docx")
    for name, text in (("left/b.pdf", "Printed words"), ("scan.pdf", "")):
        figure = matplotlib.figure.Figure()
        figure.text(0.1, 0.5, text)
        figure.savefig(tmp_path / name)
    assert read_table(tmp_path).frame.rows() == [
        ("left/a.docx", "left", "First words.\nIn a table\nCafé closed"),
        ("left/b.pdf", "left", "Printed words"),
        ("scan.pdf", None, ""),
    ]
    assert read_table(tmp_path / "left" / "b.pdf").frame.row(0) == ("b.pdf", "Printed words")
    with pytest.raises(LectError, match="OCR"):
        read_table(tmp_path / "scan.pdf")
