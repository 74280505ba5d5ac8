"""Every report is one offline page that shows its result's figures, and users' text as text."""

import numpy as np
import polars as pl
import pytest
from lxml import html

import lect
from lect.core.results import format_cell
from lect.report.catalogue import build
from lect.report.text_models.figures import confusion
from lect.stats.metrics import ClusterBootstrap, score_classes

MARKUP = "<script>alert(1)</script>$x^$"


def page(subject, folder):
    lect.write_report(subject, folder / "report.html")
    tree = html.fromstring((folder / "report.html").read_text())
    links = tree.xpath("//@src | //link/@href")
    assert [link for link in links if not link.startswith("data:")] == []
    assert not tree.xpath("//script[contains(., 'alert(1)')]")
    return tree


def shows(tree, *figures):
    return all(format_cell(figure) in tree.text_content() for figure in figures)


def test_a_model_its_saved_copy_and_its_test_have_reports_with_their_scores(task, tmp_path):
    task.model.save(tmp_path / "model.lect")
    loaded, tested = lect.load(tmp_path / "model.lect"), task.model.test(task.new)
    for subject, found in (
        (task.model, loaded.evaluation_),
        (loaded, loaded.evaluation_),
        (tested, tested),
    ):
        overall = found.scores.overall
        name = next((n for n in ("accuracy", "top3") if n in overall), next(iter(overall)))
        assert shows(page(subject, tmp_path), overall[name].value, overall[name].low)


def test_a_comparison_ranks_its_methods_and_escapes_labels(tmp_path):
    texts = [f"{word} {MARKUP} number {at}" for at in range(30) for word in ("up", "down")]
    data = {"text": texts, "label": [MARKUP, "plain"] * 30}
    result = lect.compare_classifiers(data, methods=["svm", "lasso"], group_duplicates=False)
    tree = page(result, tmp_path)
    assert shows(tree, MARKUP, "majority baseline", "The lasso path", "nested 5-fold")
    assert len(tree.xpath("//svg")) >= 6


def test_an_imputation_shows_each_columns_error(tmp_path):
    penguins = lect.datasets.load_penguins().rename({"sex": MARKUP})
    result = lect.NeighborsImputer().impute(penguins)
    assert shows(page(result, tmp_path), MARKUP, *result.to_frame()["error"].drop_nulls())


def test_agreement_and_merged_codes(tmp_path):
    truth = np.random.default_rng(0).choice([MARKUP, "no"], 60)
    codes = pl.DataFrame({"a": truth, "b": np.roll(truth, 1), MARKUP: truth})
    agreement = lect.coder_agreement(codes, coders=codes.columns)
    assert shows(page(agreement, tmp_path), agreement.alpha.value, agreement.alpha.high, MARKUP)
    assert shows(page(lect.merge_codes(codes, coders=codes.columns), tmp_path), MARKUP)


def test_authors_scales_and_shares(tmp_path):
    speeches = lect.datasets.load_state_of_the_union().tail(12)
    known = speeches.with_columns(author=pl.when(pl.int_range(12) != 5).then("president"))
    assert shows(page(lect.attribute_authors(known), tmp_path), speeches["president"][5])
    scaled = lect.scale_texts(speeches)
    assert shows(page(scaled, tmp_path), *scaled.to_frame()["position"])
    texts = [f"{'good' if at % 3 else 'bad'} {at}" for at in range(300)]
    labels = [text.split()[0] if at % 4 == 0 else None for at, text in enumerate(texts)]
    assert shows(page(lect.estimate_shares({"text": texts, "label": labels}), tmp_path), "good")


def test_the_confusion_plot_has_true_classes_as_rows():
    truth, predicted = np.array([0, 0, 0, 1]), np.array([0, 1, 1, 1])
    scores = score_classes(truth, predicted, ["a", "b"], ClusterBootstrap(np.arange(4), 0))
    [axes] = confusion(scores).axes
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    assert cells == {(0, 0): "1", (1, 0): "2", (0, 1): "0", (1, 1): "1"}
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Predicted", "True")


def test_what_has_no_report_is_refused(tmp_path):
    with pytest.raises(lect.LectError, match="A list has no report"):
        lect.write_report([], tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


def test_a_commands_notes_are_in_its_report_once():
    codes = pl.DataFrame({"a": ["x", "y"] * 10, "b": ["x", "y", "y", "y"] * 5})
    agreement = lect.coder_agreement(codes, coders=codes.columns)
    said = html.fromstring(build(agreement).html()).xpath("//p[@class='callout']/text()")
    tree = html.fromstring(build(agreement, [*said, f"Left out {MARKUP}."]).html())
    assert said and tree.xpath("//p[@class='callout']/text()") == [*said, f"Left out {MARKUP}."]
    assert tree.xpath("//a[@href='#notes']") and tree.xpath("//h2[@id='notes']")


def test_a_note_in_the_terminal_is_in_the_report_without_the_files_folder(cli, tmp_path):
    (tmp_path / "codes.csv").write_text("Our codes\n\na,b\n" + "x,x\ny,y\nx,y\n" * 8)
    flags = ("--coders", "a,b", "--report", tmp_path / "report.html")
    assert "title row" in cli("coders", "agree", tmp_path / "codes.csv", *flags).err
    text = html.fromstring((tmp_path / "report.html").read_text()).text_content()
    assert "title row" in text and str(tmp_path) not in text
