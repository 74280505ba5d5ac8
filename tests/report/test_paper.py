"""Tables and figures for a paper, and the record of what made them."""

import hashlib
from base64 import b64decode

import docx
import polars as pl
import pytest
from lxml import html
from markdown_it import MarkdownIt

import lect
from lect.report.paper import tables

AWKWARD = ["50% & $5_a #1 {x}", r"\input{a} ~^ <b>|*c*", "[1] `d` é", "=1+1"]
FRAME = pl.DataFrame({"the_label": AWKWARD, "share": [-0.25, 1.0, None, 1234.5]})


def test_users_text_stays_text_in_each_format(tmp_path):
    tree = html.fromstring(
        MarkdownIt().enable("table").render(tables.markdown([("<i>", FRAME)]).decode())
    )
    assert [cell.text_content() for cell in tree.xpath("//td[1]")] == AWKWARD
    assert not tree.xpath("//i | //b | //em")
    (tmp_path / "t.docx").write_bytes(tables.word([("A\0", FRAME)]))
    [table] = docx.Document(tmp_path / "t.docx").tables
    assert [cell.text for cell in table.columns[0].cells] == ["the label", *AWKWARD]
    latex = tables.latex([("100%", FRAME)]).decode()
    assert r"50\% \& \$5\_a \#1 \{x\} & $-$0.250 \\" in latex and r"\caption{100\%}" in latex
    assert r"\input" not in latex and "\n[" not in latex and "{tabular}{lr}" in latex
    assert b"'=1+1" in tables.csv(FRAME)


@pytest.mark.parametrize("ending", ["tex", "md", "docx"])
def test_every_model_has_tables(task, ending, tmp_path):
    lect.write_tables(task.model, path := tmp_path / f"tables.{ending}")
    if ending == "docx":
        text = " ".join(c.text for t in docx.Document(path).tables for r in t.rows for c in r.cells)
    else:
        text = path.read_text()
    first = next(iter(task.model.evaluation_.scores.overall.values()))
    assert f"{first.value:,.3f}" in text


@pytest.mark.parametrize(
    ("kind", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89P")]
)
def test_a_figure_comes_with_the_numbers_that_it_shows(kind, start, tmp_path):
    rows = {"label": ["a", "b", "b", None] * 30, "guess": ["a", "b", "a", "b"] * 30}
    result = lect.estimate_shares(rows, predicted="guess")
    first, *_ = lect.write_figures(result, tmp_path / "figures", kind)
    assert first.read_bytes().startswith(start)
    drawn = pl.read_csv(first.with_suffix(".csv")).select(pl.col("x").round(6))["x"]
    assert result.overall["estimate"].round(6).is_in(drawn.to_list()).any()
    assert first.name in (tmp_path / "figures" / "captions.md").read_text()


def test_a_report_and_a_model_record_what_made_them(cli, write, tmp_path):
    data = write("text,label\n" + "".join(f"up {n},a\ndown {n},b\n" for n in range(20)))
    arguments = ["classify", "train", data, "-o", "m.lect", "--seed", "7", "--report", "r.html"]
    assert cli(*arguments, "--jobs", "1").status == 0
    digest = hashlib.sha256(data.read_bytes()).hexdigest()
    command = "lect classify train data.csv -o m.lect --seed 7 --report r.html"
    tree = html.parse(tmp_path / "r.html")
    for shown in (tree.xpath("//footer")[0].text_content(), cli("inspect", "m.lect").out):
        assert command in " ".join(shown.split()) and digest in shown
        assert str(tmp_path) not in shown and lect.__version__ in shown
    link = tree.xpath("//a[.='LaTeX']/@href")[0]
    assert b"\\toprule" in b64decode(link.partition(",")[2])


def test_a_word_file_is_written_again_unless_someone_has_saved_it(tmp_path):
    result, path = lect.count_words({"text": ["a b"]}), tmp_path / "tables.docx"
    for _ in range(2):
        lect.write_tables(result, path)
    document = docx.Document(path)
    document.core_properties.last_modified_by = "Someone"
    document.save(path)
    with pytest.raises(lect.LectError, match="would overwrite"):
        lect.write_tables(result, path)


def test_a_wrong_ending_is_refused_before_any_work(cli):
    outcome = cli("corpus", "words", "absent.csv", "--tables", "tables.pdf")
    assert outcome.status == 2 and ".tex, .docx or .md" in outcome.err
