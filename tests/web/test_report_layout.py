"""A report in a browser: on a phone, and printed."""

import numpy as np
import polars as pl
import pypdfium2
import pytest
from playwright.sync_api import expect

from lect.report.figures import drawing
from lect.report.page import Report

COLUMNS = [f"measurement_{letter}" for letter in "abcdefghijkl"]
CLIPPED = """() => [...document.querySelectorAll("td, caption, figcaption, p")]
  .filter((part) => part.getBoundingClientRect().right > innerWidth).length"""
TEXT_PIXELS = """texts => texts.map((text) => {
  const { a, b } = text.getScreenCTM();
  return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
})"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    report = Report("Layout").template("top_features.html", by_label={"a": [("a", "w", 1, 2, 3)]})
    report.table(pl.DataFrame({name: [1000 + at] for at, name in enumerate(COLUMNS)}), "Wide.")
    for number, rows in enumerate((9, 24, 17, 30, 12, 22)):
        cells = [f"first{number}", *["@somebody_else שלום עולם"] * rows]
        report.table(pl.DataFrame({"text": cells}), f"caption{number} " + "goes on " * 30)
    for panels in (1, 2):
        with drawing(9, 2) as figure:
            for axes in figure.subplots(1, panels, squeeze=False)[0]:
                axes.plot([0, 1])
        report.figure(figure, f"{panels} panels.")
    report.save(path := tmp_path_factory.mktemp("report") / "report.html")
    return path.as_uri()


def test_on_a_phone_no_table_is_clipped_and_plots_can_be_read(visit, report):
    page = visit(report, phone=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate(CLIPPED) == 0
    expect(page.locator("td", has_text="1011")).to_have_attribute("data-column", COLUMNS[11])
    expect(page.locator("td", has_text="שלום").first).to_have_attribute("dir", "rtl")
    assert page.locator("#figure-1 img").bounding_box()["width"] == pytest.approx(350, abs=1)
    assert min(page.locator("#figure-2 text").evaluate_all(TEXT_PIXELS)) > 8.9
    expect(page.locator("#figure-2 .plot")).to_have_attribute("tabindex", "0")


def test_in_print_bars_and_columns_stay_and_a_caption_heads_its_own_table(visit, report):
    with pypdfium2.PdfDocument(visit(report).pdf(format="A4")) as printed:
        pages = [page.get_textpage().get_text_bounded() for page in printed]
        picture = printed[0].render(scale=0.5, rev_byteorder=True).to_numpy()[..., :3].copy()
    assert (np.abs(picture - np.array([0xCF, 0xE4, 0xF3])).max(axis=2) < 3).sum() > 200
    assert all(name in pages[0] for name in COLUMNS)
    for number in range(6):
        [text] = [text for text in pages if f"caption{number}" in text]
        assert text.index(f"caption{number}") < text.index(f"first{number}")
