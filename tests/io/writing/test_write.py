import errno
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import polars as pl
import pytest

from lect import using
from lect.core.errors import LectError
from lect.io import atomic_path, read_table, write_table
from lect.io.stream import extend_files
from lect.io.writing.output import Output
from lect.io.writing.write import write_outputs

FRAME = pl.DataFrame({"zip": ["02134", "12"], "text": ['=SUM(A1) "x",\n<b>', None]})


@pytest.mark.parametrize("name", ["o.csv", "o.TSV", "o.csv.gz", "o.xlsx", "o.parquet", "o.jsonl"])
def test_every_format_keeps_cells_as_typed(tmp_path, name):
    write_outputs([Output.of(FRAME)] * 2, tmp_path / name)
    assert read_table(tmp_path / name).frame.equals(pl.concat([FRAME, FRAME]))
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_formula_stays_text_in_a_workbook(tmp_path):
    write_table(FRAME, tmp_path / "o.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "o.xlsx").active
    assert [sheet[cell].data_type for cell in ("A2", "B2", "A3")] == ["s", "s", "s"]


def test_a_text_too_long_for_a_workbook_is_refused_not_cut(tmp_path):
    with pytest.raises(LectError, match="longer than"):
        write_table(pl.DataFrame({"text": ["x" * 40_000]}), tmp_path / "o.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), LectError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_whole(tmp_path, failure, raised):
    target = tmp_path / "o.csv"
    target.write_text("old")
    with pytest.raises(raised), atomic_path(target, is_table=True) as partial:
        partial.write_text("half")
        raise failure
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("o.csv", "old")]


def lengths(name, batch):
    return pl.DataFrame({name: [len(text) for text in batch.texts("text")]})


def test_extending_files_never_overwrites_a_column_or_an_input(tmp_path):
    sources = [tmp_path / "a.csv", tmp_path / "b.csv"]
    sources[0].write_text("text,n\nabc,x\n")
    sources[1].write_text("n;text\ny;de\n")
    with ThreadPoolExecutor(2) as pool:
        for executor in (None, pool):
            with using(executor=executor):
                assert extend_files(sources, tmp_path / "o.csv", lengths, "n", ["text"]) == 2
            assert (tmp_path / "o.csv").read_text() == "text,n,n_2\nabc,x,3\nde,y,2\n"
    with pytest.raises(LectError, match="overwrite"):
        extend_files(sources, sources[1], lengths, "n", ["text"])


@pytest.mark.parametrize(("name", "content"), [("data.csv", b"a,b"), ("me", b"SQLite format 3\0")])
def test_a_model_or_report_never_replaces_data(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LectError, match="holds data"), atomic_path(tmp_path / name):
        pass
    assert (tmp_path / name).read_bytes() == content
