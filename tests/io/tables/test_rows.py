"""Every row of a sheet is data, or is reported by its line; and none leaves an output."""

import csv
import io

import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lect import LectError, ReadOptions, read_table, write_table
from lect.core.messages import collect_notes
from lect.io.tables import delimited

PROPERTY = settings(
    max_examples=120,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
CELLS = {
    "count": st.integers(0, 500),
    "score": st.integers(-999, 999).map(lambda n: n / 4),
    "word": st.sampled_from(["mean", "total", "text", "count", "pear", "all", "score"]),
    "answer": st.sampled_from(["I liked it, mostly", "Note: a text", "two\nlines", "so so"]),
}
TITLES = [["Survey of 2024"], ["Source: ONS"], ["Exported:", "2024-01-31"]]


@st.composite
def sheets(draw):
    """Rows as people lay them out, each with what it is."""
    names = draw(st.permutations(list(CELLS)))[: draw(st.integers(3, 4))]
    height = draw(st.integers(6, 25))
    body = [[draw(CELLS[name]) for name in names] for _ in range(height)]
    for row in body[1:-1]:
        if draw(st.integers(0, 4)) == 0:
            row[draw(st.integers(0, len(names) - 1))] = None
    if draw(st.booleans()):
        body[draw(st.integers(0, height - 1))] += [None, "check this", "JS 3 May"]
    rows = [("title", title) for title in TITLES[: draw(st.integers(0, 3))]]
    rows += [("above", [])] * (bool(rows) and draw(st.booleans())) + [("header", names)]
    for row in body:
        rows += [("empty", [])] * (draw(st.integers(0, 9)) == 0) + [("data", row)]
    if draw(st.booleans()):
        rows.append(("footer", ["Total (n=60)", *[7] * (len(names) - 1)]))
        rows += [("footer", ["Source: made up"])] * draw(st.booleans())
    width = max(len(row) for _, row in rows)
    return [(kind, row + [None] * (width - len(row))) for kind, row in rows]


def saved(rows, path):
    """Write the rows, and give the line on which each starts."""
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        return list(range(1, len(rows) + 1))
    stream, starts = io.StringIO(), []
    for row in rows:
        starts.append(stream.getvalue().count("\n") + 1)
        csv.writer(stream, delimiter="\t" if path.suffix == ".tsv" else ",").writerow(row)
    path.write_bytes(stream.getvalue().encode())
    return starts


def reported(ranges):
    spans = [[int(end) for end in span.split("-")] for span in ranges.split(", ") if span]
    return [line for span in spans for line in range(span[0], span[-1] + 1)]


def comparable(rows):
    cells = [
        [str(cell).removesuffix(".0") for cell in row if cell not in (None, "")] for row in rows
    ]
    return [[cell.replace("\r\n", "\n") for cell in row] for row in cells]


@PROPERTY
@given(
    sheets(), st.sampled_from([".csv", ".tsv", ".xlsx"]), st.sampled_from([[], ["text"], ["count"]])
)
def test_each_row_is_data_or_reported_and_stays_in_the_output(tmp_path, rows, suffix, named):
    starts = saved([row for _, row in rows], tmp_path / f"in{suffix}")
    table = read_table(tmp_path / f"in{suffix}", named)

    def lines(kind):
        return [start for start, (found, _) in zip(starts, rows, strict=True) if found == kind]

    assert (table.lines.tolist(), [table.details["header_row"]]) == (lines("data"), lines("header"))
    for kind in ("title", "footer", "empty"):
        assert reported(table.details.get(f"{kind}_rows", "")) == lines(kind)
    write_table(table, tmp_path / "out.csv")
    written = list(csv.reader((tmp_path / "out.csv").open(encoding="utf-8-sig", newline="")))
    below = [row for kind, row in rows if kind in ("data", "empty", "footer")]
    assert comparable(written[1:]) == comparable(below)


FIRMS = "firm,staff,sales\nAcme,10,3\nBolt,20,9\nCog,7,4\nDyn,12,6\n"


@pytest.mark.parametrize(
    ("below", "rows"),
    [
        ("Total,49,22\n", 4),
        ("Total (n=60),60,1\n", 4),
        ("Overall,12.25,5.5\n", 4),
        ("Mean,12.3,5.5\nSD,5.6,2.6\n\nNote: provisional\n", 4),
        (",,\nOverall,11,5\n", 4),
        ("Source: ONS, 2024\n", 4),
        ("Total,15,4\n", 5),
        ("mean,1,1\n", 5),
        ("total,0,3\n", 5),
        ("Echo,,\n", 5),
        ("firm,staff,sales\nEcho,4,1\n", 5),
    ],
)
def test_summaries_below_the_data_are_told_from_its_last_rows(write, below, rows):
    assert len(read_table(write(FIRMS + below))) == rows


@pytest.mark.parametrize("below", ["Overall,11,5\n", "Total,70,30\n"])
def test_a_last_row_that_could_be_either_stops(write, below):
    path = write(FIRMS + below)
    with pytest.raises(LectError, match=r"Line 6 .*footer_rows=1.*footer_rows=0"):
        read_table(path)
    assert [len(read_table(path, options=ReadOptions(footer_rows=n))) for n in (1, 0)] == [4, 5]


def test_a_total_is_checked_against_every_batch(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 300)
    rows = "firm,staff\n" + "".join(f"f{n},{n}\n" for n in range(500))
    assert len(read_table(write(f"{rows}Total,{sum(range(500))}\n"))) == 500
    assert len(read_table(write(f"{rows}Total,30\n"))) == 501


def test_a_short_line_is_a_footnote_only_at_the_end(write):
    with pytest.raises(LectError, match=r"Line 6 .* 1 cell"):
        read_table(write(FIRMS + "Note: moved\nEcho,4,1\n"))


def test_loose_words_below_a_table_are_its_footer(write):
    rows = "".join(f"p{n},actor,{40 + n},2016-01-1{n},yes\n" for n in range(8))
    text = f"name,job,age,died,kids\n{rows}Some,,,,\n,people write,,,\n,,below,the table,\n"
    assert read_table(write(text)).details["footer_rows"] == "10-12"


@pytest.mark.parametrize("units", ["(text),(kg),(cm)", ",kg,cm", ",-,-"])
def test_a_row_of_units_belongs_to_the_header(write, units):
    table = read_table(write(f"name,mass,height\n{units}\na,1,2\nb,3,4\nc,5,9\n"))
    assert (table.frame.columns, table.lines.tolist()) == (["name", "mass", "height"], [3, 4, 5])


def test_a_first_row_of_data_is_never_a_header(write):
    with collect_notes() as notes:
        table = read_table(write("5.1,3.5,setosa\n4.9,3.0,setosa\n7.0,3.2,other\n"))
    assert table.frame.shape == (3, 3) and "starts with data" in notes[0]
    path = write("so good,pos\nso bad,neg\nfine,pos\nnice,pos\nawful,neg\n")
    with pytest.raises(LectError, match=r"could be column names or data.*header_row=0"):
        read_table(path)
    assert [len(read_table(path, options=ReadOptions(header_row=n))) for n in (0, 1)] == [5, 4]


@pytest.mark.parametrize("header", ["land,2019,2020", "land,2020,x", ",0,1", "land,,gdp"])
def test_years_numbers_and_blanks_can_be_names(write, header):
    table = read_table(write(f"{header}\nPeru,3.5,4.1\nChad,1.5,2.2\nFiji,7.25,3.0\n"))
    assert (table.details["header_row"], len(table)) == (1, 3)


def test_a_blank_answer_in_a_lone_column_keeps_its_row(cli, write):
    write("text\ngood\n\nbad\n\n\n", "in.csv")
    with xlsxwriter.Workbook("in.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", "good", None, "bad"])
    for source in ("in.csv", "in.xlsx"):
        assert cli("dictionary", source, "--dictionary", "vader", "-o", "out.csv").status == 0
        assert read_table("out.csv").texts("text") == ["good", "", "bad"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.tsv", '"text"\t"label"\n"1"\t"say \\"hi\\""\t"x"\n"2"\t"b, c"\t"y"\n'),
        ("r.txt", '"text" "label"\n"1" "say \\"hi\\"" "x"\n"2" "b, c" "y"\n'),
        ("r.csv", '"text","label"\n"say \\"hi\\"","x"\n"b, c","y"\n'),
        ("e.csv", 'text,label\n"say ""hi""",x,\n"b, c",y,\n'),
    ],
)
def test_what_programs_do_to_every_row(write, name, text):
    frame = read_table(write(text, name), ["text"]).frame
    assert frame.select("text", "label").rows() == [('say "hi"', "x"), ("b, c", "y")]


def test_a_backslash_before_a_closing_quote_is_no_escape(write):
    frame = read_table(write('path,n\n"C:\\a, b\\",1\n"say \\""hi",2\n')).frame
    assert frame["path"].to_list() == ["C:\\a, b\\", 'say \\"hi']


@pytest.mark.parametrize("name", ["lines.txt", "texts"])
def test_a_named_column_is_used_or_refused(cli, write, name):
    write("a good day\n", "lines.txt")
    write("a good day\n", "texts/one.txt")
    assert cli("dictionary", name, "--dictionary", "vader", "--json").json["texts"] == 1
    assert (
        "no column 'body'" in cli("dictionary", name, "--dictionary", "vader", "--text", "body").err
    )
    assert (
        "no column 'body'" in cli("nextword", "train", name, "--text", "body", "-o", "m.lect").err
    )


def test_every_legacy_encoding_is_named(write):
    sentence = "Naša država želi boljšo prihodnost. Vsak človek išče srečo in mirno življenje."
    for encoding in ("iso-8859-2", "cp1250"):
        with collect_notes() as notes:
            table = read_table(write(f"text\n{sentence}\n".encode(encoding)))
        assert table.texts("text") == [sentence] and "encoding=" in notes[0]
    with collect_notes() as notes:
        read_table(write(f"text\n{sentence}\n"))
    assert notes == []
