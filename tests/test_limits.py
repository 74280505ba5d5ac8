"""The page of limits, and refusals that must come before the work or the memory that they spare."""

import json
import tracemalloc
import zipfile
from importlib import import_module
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from lect import LectError, read_table
from lect.classify import training_set
from lect.classify.targets import OneLabel, SeveralLabels
from lect.io.dictionaries import read_dictionary
from lect.io.tables import layout, records
from lect.io.writing import workbook
from lect.io.writing.output import Output
from lect.io.writing.write import write_outputs
from lect.tabular import NeighborsImputer
from lect.text import ngrams

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "limits.md"
CONSTANTS = {
    "Characters in a line or": "io.tables.delimited.MAX_CELL_CHARS",
    "Columns of a delimited": "io.tables.layout.MAX_COLUMNS",
    "Cells of JSON": "io.tables.records.MAX_SPARSE_CELLS",
    "Cells that a sheet": "io.tables.workbook.MAX_CELLS",
    "A workbook,": "io.tables.workbook.MAX_UNPACKED_BYTES",
    "A Word": "io.tables.documents.MAX_UNPACKED_BYTES",
    "A KML": "geo.features._LARGEST_KML",
    "Size of a number": "io.columns.numbers.LARGEST",
    "Size of a weight": "io.columns.numbers.LARGEST_WEIGHT",
    "Rows of a workbook": "io.writing.workbook._SHEET_ROWS",
    "Columns of a workbook": "io.writing.workbook._SHEET_COLUMNS",
    "Characters in a workbook": "io.writing.workbook._CELL_CHARS",
    "Rows of a table for": "report.paper.tables.MOST_ROWS",
    "Characters in a text": "text.ngrams.MOST_TEXT_CHARS",
    "Classes or labels": "classify.training_set.MOST_CLASSES",
    "Rows or groups": "stats.splits.MOST_LEAVE_ONE_OUT_GROUPS",
    "Dimensions": "pretrained.embeddings.MOST_DIMENSIONS",
    "Groups to": "corpus.words.MOST_GROUPS",
    "Texts to": "authors.attribute.MAX_TEXTS",
    "Characters in a dictionary that": "io.dictionaries.MAX_CHARS",
    "Levels of": "io.dictionaries.entries.MAX_DEPTH",
    "Characters in a dictionary's": "io.dictionaries.entries.MAX_ENTRY_CHARS",
    "Entries in": "nextword.profile.entries.MOST_ENTRIES",
    "Numbers in": "coders.aggregation.dawid_skene.MOST_CELLS",
    "Different sets": "coders.label_sets.MOST_SETS",
    "Variables in": "io.codebook._MOST_VARIABLES",
    "Labels of": "coders.rounds.answers._MOST_LABELS",
    "Columns that a round": "coders.rounds.schema._MOST_COLUMNS",
    "Coders in": "coders.rounds.roster._MOST_CODERS",
    "Columns to impute": "tabular.schema.schema.MOST_COLUMNS",
    "Classes of a table": "tabular.schema.type_inference.MOST_CATEGORIES",
    "Imputations": "tabular.multiple_imputation.models.MOST_DRAWS",
    "Characters in a formula": "stats.regression.formula._LONGEST",
    "Coefficients": "stats.regression.formula.MOST_COEFFICIENTS",
    "Rows × labels": "inference.regression._MOST_CELLS",
    "Answers of": "dialect.survey.respondents._MOST_ANSWERS",
    "Questions in": "dialect.layouts.pivot._MOST_QUESTIONS",
    "Sites in": "dialect.sites._MOST_SITES",
    "Questions of a quiz": "web.quiz.responses._MOST_QUESTIONS",
    "A quiz's logo": "web.quiz.page.look._LARGEST_FILE",
    "Size of one drop": "web.workbench.files.MOST_BYTES",
    "Files in one drop": "web.workbench.files.MOST_FILES",
    "A codebook to": "web.workbench.actions._LARGEST_CODEBOOK",
}
DERIVED = {"Rows of a workbook": lambda rows: rows - 1, "Classes of a table": lambda n: 10 * n}


def never(*arguments, **options):
    raise AssertionError("The work began before the refusal.")


def test_the_page_gives_each_limit_its_value_in_the_code():
    lines = PAGE.read_text("utf-8").splitlines()
    rows = [line.split(" | ") for line in lines if line.startswith("| ") and "**" not in line][1:]
    assert len(rows) == len(CONSTANTS)
    for (what, stated, _), (start, path) in zip(rows, CONSTANTS.items(), strict=True):
        module, _, name = path.rpartition(".")
        value = getattr(import_module(f"lect.{module}"), name)
        number, _, unit = stated.replace(",", "").partition(" ")
        assert what.startswith(f"| {start}")
        expected = DERIVED.get(start, float)(value)
        assert float(number) * {"": 1, "MB": 2**20, "GB": 2**30}[unit] == expected, what


def test_a_stray_cell_far_from_the_table_is_named_as_the_cause(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "d.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "one", "two"])
        sheet.write(1_048_575, 16_383, "stray")
    with pytest.raises(LectError, match=r"100,000,000 cells, the limit\. Delete any stray"):
        read_table(tmp_path / "d.xlsx")


def test_json_whose_keys_vary_is_refused_before_it_is_laid_out(write, monkeypatch):
    def lines(rows):
        return write("".join(f"{json.dumps(row)}\n" for row in rows), "d.jsonl")

    monkeypatch.setattr(records, "MAX_SPARSE_CELLS", 1000)
    assert read_table(lines({f"k{i % 20}": i} for i in range(500))).frame.shape == (500, 20)
    sparse = lines({f"k{i}": i} for i in range(500))
    with pytest.raises(LectError, match=r"few of their 500 keys.* over 1,000 cells"):
        read_table(sparse)
    monkeypatch.setattr(layout, "MAX_COLUMNS", 400)
    with pytest.raises(LectError, match="over 400 columns"):
        read_table(sparse)


def test_a_long_text_is_refused_before_duplicates_are_sought(monkeypatch):
    monkeypatch.setattr(ngrams, "MOST_TEXT_CHARS", 20)
    monkeypatch.setattr(training_set, "find_duplicates", never)
    with pytest.raises(LectError, match="the limit is 20"):
        training_set.make_corpus(["a b", "c " * 20], ["x", "y"], target=OneLabel(), seed=0)


def test_too_many_labels_take_no_matrix_of_numbers():
    labels = [f"label {i};other" for i in range(3000)]
    tracemalloc.start()
    try:
        with pytest.raises(LectError, match="3,001 labels in all"):
            training_set.make_corpus(["a"] * 3000, labels, target=SeveralLabels(), seed=0)
        assert tracemalloc.get_traced_memory()[1] < 6 * 3000**2
    finally:
        tracemalloc.stop()


def test_too_many_rows_for_a_sheet_are_found_before_any_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "_SHEET_ROWS", 6)
    batch = Output.of(pl.DataFrame({"x": [1, 2]}))
    write_outputs([batch, batch, Output.of(batch.frame[:1])], tmp_path / "fits.xlsx")
    monkeypatch.setattr(workbook, "_new", never)
    with pytest.raises(LectError, match="hold 5 rows"):
        write_outputs([batch] * 3, tmp_path / "o.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["fits.xlsx"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["p.xlsx", "--draw-count", "1000"], "1,048,575 rows"),
        (["p.csv", "--draw-count", "1001"], "1,000 draws"),
    ],
)
def test_too_many_draws_are_refused_before_imputing(cli, write, monkeypatch, flags, message):
    data = write("x,y\n" + "".join(f"{i % 7},{i % 5 or ''}\n" for i in range(1100)))
    monkeypatch.setattr(NeighborsImputer, "impute", never)
    ran = cli("table", "impute", data, "-o", "o.csv", "--draws", *flags)
    assert ran.status == 2 and message in ran.err


def test_a_table_too_long_for_a_paper_leaves_no_other_output(cli, write, tmp_path):
    data = write("text\n" + "".join(f"the w{i}x came\n" for i in range(2100)))
    ran = cli(
        "corpus",
        "words",
        data,
        "--top",
        "3000",
        "--min-count",
        "1",
        "-o",
        "o.csv",
        "--tables",
        "o.md",
    )
    assert ran.status == 2 and "2,000 rows" in ran.err
    assert not list(tmp_path.glob("o.*"))


def test_a_dictionary_past_a_limit_is_refused_for_that_limit(write):
    with pytest.raises(LectError, match=r"too large|finite weight"):
        read_dictionary(write("word,category,weight\nx,a,1e200\n"))
    with pytest.raises(LectError, match="more than 20 deep"):
        read_dictionary(write("a: " + "[" * 2000 + "]" * 2000, "d.yml"))


def test_a_word_document_read_in_pieces_keeps_nested_text_once(tmp_path):
    def paragraph(text, inner=""):
        return f"<p><pPr><tabs><tab/></tabs></pPr><r><t>{text}</t></r>{inner}</p>"

    box = f"<Choice>{paragraph('box')}</Choice><Fallback>{paragraph('box')}</Fallback>"
    changes = "<del><r><t>old</t><br/></r></del><moveFrom><t>moved</t></moveFrom><t>end</t>"
    row = f"<tr><tc>{paragraph('a')}{paragraph('b')}</tc><tc>{paragraph('c')}</tc></tr>"
    body = paragraph("start<!-- remark -->", f"<tab/>{box}{changes}") + f"<tbl>{row}{row}</tbl>"
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(tmp_path / "d.docx", "w") as archive:
        archive.writestr("_rels/.rels", '<r><r Type="/officeDocument" Target="d.xml"/></r>')
        archive.writestr(
            "d.xml", f'<document xmlns="{namespace}"><body>{body * 500}</body></document>'
        )
    expected = "start\tbox\nend\n" + "a\nb\nc\n" * 2
    assert read_table(tmp_path / "d.docx").texts("text") == [(expected * 500).strip()]
