"""Each input cell is in the output, with its value and type, in every format that can hold it."""

import csv
import errno
import json
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lect import LectError, ReadOptions, read_table, write_table
from lect.io.tables import delimited

TEXTS = [
    "=1+1",
    "'=1+1",
    "-2*3",
    "@ann hi",
    "02134",
    "12",
    "NA",
    "a\tb",
    'é "😀",\n;',
    "_x0041_",
    "\x0b",
]
SECOND = timedelta(seconds=1)
CELLS = {
    "text": st.sampled_from(TEXTS),
    "whole": st.integers(-(10**14), 10**14),
    "id": st.integers(2**60, 2**62),
    "real": st.floats(-1e30, 1e30).map(
        lambda x: float(f"{x:.15g}") + 0.5 * (abs(x) < 1e9 and x % 1 == 0)
    ),
    "flag": st.booleans(),
    "date": st.dates(date(1901, 1, 1), date(2200, 1, 1)),
    "moment": st.integers(0, 10**9).map(lambda n: datetime(1980, 1, 1, 0, 0, 1) + n * 2 * SECOND),
    "clock": st.integers(0, 86_399).map(lambda n: (datetime.min + n * SECOND).time()),
    "span": st.integers(86_400, 10**7).map(SECOND.__mul__),
    "nested": st.fixed_dictionaries(
        {"likes": st.integers(0, 9), "spans": st.lists(st.integers(0, 9), min_size=1)}
    ),
}
HOLDS = {
    ".parquet": list(CELLS),
    ".xlsx": [name for name in CELLS if name not in ("id", "nested")],
    ".jsonl": ["text", "whole", "id", "real", "flag", "nested"],
    ".sav": ["text", "whole", "real", "date", "moment", "clock", "span"],
    ".dta": ["text", "whole", "real", "date", "moment", "clock"],
    ".csv": ["text"],
    ".tsv": ["text"],
}


def cells_of(path):
    table = read_table(path, options=ReadOptions(header_row=1))
    records = table.frame.to_dicts()
    if table.variable("nested").stored_as == "json":
        records = [{**r, "nested": r["nested"] and json.loads(r["nested"])} for r in records]
    return table, records


@pytest.mark.parametrize("source", HOLDS)
@settings(
    max_examples=12,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data())
def test_every_cell_survives_every_pair_of_formats(tmp_path, source, data):
    def row(blank):
        return st.fixed_dictionaries({name: CELLS[name] | blank for name in HOLDS[source]})

    rows = [data.draw(row(st.nothing())), *data.draw(st.lists(row(st.none()), max_size=3))]
    rows = [{"key": f"k{number}", **cells} for number, cells in enumerate(rows)]
    write_table(pl.DataFrame(rows), tmp_path / f"in{source}")
    table, records = cells_of(tmp_path / f"in{source}")
    assert records == rows
    for target, held in HOLDS.items():
        # Text from a format with no types becomes a number, and JSON is text outside JSON.
        is_untyped = table.conventions.untyped and target in (".xlsx", ".sav", ".dta")
        shared = [name for name in HOLDS[source] if name in held and not is_untyped]
        shared = [name for name in shared if name != "nested" or source in (target, ".parquet")]
        write_table(
            table.adding(pl.DataFrame({"new": range(len(rows))})), tmp_path / f"out{target}", table
        )
        found = cells_of(tmp_path / f"out{target}")[1]
        assert [[r[name] for name in shared] for r in found] == [
            [r[name] for name in shared] for r in rows
        ]


def test_what_a_format_cannot_hold_keeps_every_digit_as_text(tmp_path):
    frame = pl.DataFrame(
        {
            "id": [2**62 + 1],
            "old": [date(1600, 1, 1)],
            "span": [timedelta(hours=-30.5)],
            "list": [[1, 2]],
        }
    )
    for name in ("o.xlsx", "o.csv"):
        write_table(frame.drop("span") if name == "o.xlsx" else frame, tmp_path / name)
        row = read_table(tmp_path / name).frame.row(0, named=True)
        assert [row[key] for key in ("id", "old", "list")] == [
            str(2**62 + 1),
            "1600-01-01",
            "[1, 2]",
        ]
    assert row["span"] == "-30:30:00"


def test_a_text_files_numbers_become_numbers_but_its_codes_stay_text(write, tmp_path):
    table = read_table(write("zip;n;ticks\n02134;1,5;1,2,3\n60614;NA;1\n"))
    write_table(table, tmp_path / "o.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "o.xlsx").active.values)
    assert rows[1:] == [("02134", 1.5, "1,2,3"), ("60614", "NA", "1")]


@pytest.fixture
def book(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as made:
        made.add_worksheet("About").write(0, 0, "Read me")
        sheet, bold = made.add_worksheet("Data"), made.add_format({"bold": True})
        sheet.write(0, 0, "A title")
        sheet.write_row(2, 0, ["text", "share", "day", "zip", "twice", "mixed"], bold)
        for n in range(12):
            row = 3 + n + (n > 5)
            sheet.write(row, 0, ["good", "bad"][n % 2])
            if n != 2:
                sheet.write(row, 1, n / 20, made.add_format({"num_format": "0%"}))
                sheet.write(row, 2, date(2024, 1, n + 1), made.add_format({"num_format": "d.m.yy"}))
                sheet.write(row, 3, 2134 + n % 2, made.add_format({"num_format": "00000"}))
            sheet.write_formula(row, 4, f"=B{row + 1}*2", value=n / 10)
            sheet.write(row, 5, "NA" if n == 4 else n * 3)
        sheet.write_row(16, 0, ["Total (n=12)", 3.2])
        chart = made.add_chart({"type": "line"})
        chart.add_series({"values": "=Data!$B$4:$B$16"})
        sheet.insert_chart("L2", chart)
    return tmp_path / "in.xlsx"


def cells(path, **options):
    sheets = openpyxl.load_workbook(path, **options)
    every = (cell for sheet in sheets for row in sheet.iter_rows() for cell in row)
    return {
        (c.parent.title, c.coordinate): (c.value, c.number_format, c.font.b)
        for c in every
        if c.value is not None
    }


def test_a_workbook_comes_back_whole_with_new_columns(cli, book):
    assert cli("dictionary", book, "--dictionary", "vader", "-o", "out.xlsx").status == 0
    for data_only in (False, True):
        before, after = cells(book, data_only=data_only), cells("out.xlsx", data_only=data_only)
        assert before.items() <= after.items()
    added = {address[1]: cell for address, cell in after.items() if address not in before}
    assert added["G3"] == ("positive", "General", True) and added["G4"][0] > 0 == added["G5"][0]
    assert len(added) == 26 and not {"G10", "G17"} & added.keys()
    source, output = zipfile.ZipFile(book), zipfile.ZipFile("out.xlsx")
    assert source.read("xl/charts/chart1.xml") == output.read("xl/charts/chart1.xml")


def test_fills_take_their_columns_type_and_format(cli, book):
    outcome = cli("table", "impute", book, "-k", 1, "-o", "out.xlsx", "--mask", "mask.csv")
    assert outcome.status == 0
    before, after = cells(book), cells("out.xlsx")
    changed = {
        address[1]: cell[:2] for address, cell in after.items() if before.get(address) != cell
    }
    assert {address: (type(value), code) for address, (value, code) in changed.items()} == {
        "B6": (type(changed["B6"][0] + 0), "0%"),
        "C6": (datetime, "d.m.yy"),
        "D6": (int, "00000"),
        "F8": (int, "General"),
    }
    assert len(Path("mask.csv").read_text().splitlines()) == 15


def test_filling_the_first_cell_of_a_shared_formula_keeps_the_others(tmp_path):
    made = openpyxl.Workbook()
    for row in (["x", "y"], [1, "#N/A"], [2, 4], [3, 6]):
        made.active.append(row)
    made.save(tmp_path / "plain.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "plain.xlsx") as plain,
        zipfile.ZipFile(tmp_path / "in.xlsx", "w") as shared,
    ):
        for name in plain.namelist():
            xml = plain.read(name).replace(
                b"<v>#N/A", b'<f t="shared" ref="B2:B4" si="0">A2*2</f><v>#N/A'
            )
            for value in (b"<v>4", b"<v>6"):
                xml = xml.replace(value, b'<f t="shared" si="0"/>' + value)
            shared.writestr(name, xml)
    table = read_table(tmp_path / "in.xlsx")
    write_table(table.frame.with_columns(y=pl.Series(["2", "4", "6"])), tmp_path / "o.xlsx", table)
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "o.xlsx").active["B"]] == [
        "y",
        2,
        "=A3*2",
        "=A4*2",
    ]


def test_a_failed_workbook_write_gives_one_clear_error(cli, write, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write("text\ngood\n", "in.csv")
    for owner, name in ((Path, "write_bytes"), (xlsxwriter.Workbook, "_store_workbook")):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, full)
            outcome = cli("dictionary", "in.csv", "--dictionary", "vader", "-o", "out.xlsx")
        assert (outcome.status, outcome.err.count("\n")) == (
            2,
            1,
        ) and "No space left" in outcome.err
        assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_labels_missing_values_and_levels_reach_spss_and_stata(cli):
    frame = pd.DataFrame({"text": ["good", "bad", "so"], "q": [1.0, 9, 2], "pay": [-1.0, 5, 7]})
    labels = {"q": {1: "low", 2: "high", 9: "No reply"}, "pay": {-1: "Hidden"}}
    missing = {"q": [9], "pay": [-1]}
    pyreadstat.write_sav(
        frame, "in.sav", column_labels={"q": "How much?"}, variable_value_labels=labels,
        missing_ranges=missing, variable_measure={"q": "ordinal"},
    )  # fmt: skip
    Path("d.yml").write_text("Good mood: [good]")
    for name in ("o.sav", "o.dta", "o.csv"):
        assert cli("dictionary", "in.sav", "--dictionary", "d.yml", "-o", name).status == 0
    data, meta = pyreadstat.read_sav("o.sav", user_missing=True)
    assert data[list(frame)].equals(frame) and meta.variable_value_labels == labels
    assert (meta.missing_ranges["q"], meta.variable_measure["q"]) == (
        [{"lo": 9, "hi": 9}],
        "ordinal",
    )
    assert [meta.column_names_to_labels[name] for name in ("q", "Good_mood")] == [
        "How much?",
        "Good mood",
    ]
    data, meta = pyreadstat.read_dta("o.dta", user_missing=True)
    assert (data["q"].tolist(), meta.variable_value_labels["q"]["a"]) == ([1, "a", 2], "No reply")
    assert Path("o.csv").read_text().splitlines()[1:3] == ["good,low,Hidden,1", "bad,No reply,5,0"]


CALCULATED = [
    "=1+1",
    " =A1",
    '=HYPERLINK("x")',
    "@SUM(1)",
    "+cmd|' /C'!A0",
    "-2+3",
    "+A1*2",
    "-A1",
    "'=1",
]
AS_TYPED = [
    "-2.5",
    "+3",
    "-1.5e-3",
    "@user hello (really)",
    "-ing",
    "-so bad",
    "a=b",
    "'tis",
    "+49 30 1234",
]


def test_only_what_a_spreadsheet_would_calculate_gets_an_apostrophe(cli):
    frame = pl.DataFrame({"text": CALCULATED + AS_TYPED, "=x": "y"})
    write_table(frame, "in.csv")
    expected = [["text", "'=x"]] + [
        ["'" * (text in CALCULATED) + text, "y"] for text in frame["text"]
    ]
    assert list(csv.reader(Path("in.csv").read_text().splitlines())) == expected
    assert read_table("in.csv").frame.equals(frame)
    write_table(frame, "raw.csv", verbatim=True)
    cli("dictionary", "raw.csv", "--dictionary", "vader", "--verbatim", "-o", "o.csv")
    assert [row[0] for row in csv.reader(Path("o.csv").read_text().splitlines())][
        1:
    ] == CALCULATED + AS_TYPED


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("text;n\ngood;1,5\n", b"text;n;positive;negative\ngood;1,5;1,9;0,0\n"),
        ("text;n\ngood;1.5\n", b"text;n;positive;negative\ngood;1.5;1.9;0.0\n"),
        ("text\tn\ngood\t1\n", b"text\tn\tpositive\tnegative\ngood\t1\t1.9\t0.0\n"),
        ("text\ngood é\n", "\ufefftext,positive,negative\ngood é,1.9,0.0\n".encode()),
        ("\ufefftext\ngood\n", "\ufefftext,positive,negative\ngood,1.9,0.0\n".encode()),
    ],
)
def test_output_follows_its_input_and_opens_in_excel(cli, write, text, written):
    cli("dictionary", write(text), "--dictionary", "vader", "-o", "o.csv")
    assert Path("o.csv").read_bytes() == written


def test_an_accent_in_a_late_batch_still_gets_its_byte_order_mark(cli, write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 100)
    cli(
        "dictionary",
        write("text\n" + "plain\n" * 200 + "café\n"),
        "--dictionary",
        "vader",
        "-o",
        "o.csv",
    )
    assert (
        Path("o.csv").read_bytes().startswith(b"\xef\xbb\xbftext,")
        and len(read_table("o.csv")) == 201
    )


def test_results_follow_the_inputs_separator_too(cli, write):
    path = write(
        "item;coder;label\n"
        + "".join(f"{n // 2};{'ab'[n % 2]};{'xy'[n // 3 % 2]}\n" for n in range(12))
    )
    cli("coders", "merge", path, "--method", "majority", "-o", "o.csv")
    assert Path("o.csv").read_text().splitlines()[1].startswith("0;x;1,0")


def test_a_report_never_takes_another_formats_name(cli, write):
    outcome = cli("table", "impute", write("a,b\n1,2\n"), "-o", "o.csv", "--report", "r.pdf")
    assert outcome.status == 2 and ".html" in outcome.err and not Path("o.csv").exists()
    with pytest.raises(LectError, match="Can't tell which format"):
        write_table(pl.DataFrame({"a": [time(1)]}), "o.sav.gz")
