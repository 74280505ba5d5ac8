"""A project's steps: each command does what its Python does, and its results are kept whole."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import lect
from lect.cli.commands.workbench import declared_options
from lect.workflows.active_learning import _greedy, fitted, learning_curve, most_informative
from lect.workflows.project import coding, results
from lect.workflows.project.calls import Call
from lect.workflows.project.folder import ROUND, Project, slug
from lect.workflows.project.steps import STEPS
from tests.classify.test_related_texts import coins, sentences

STORED = Path(__file__).parent / "stored" / "project-1"


def test_every_field_is_an_option_of_its_command():
    for step in STEPS.values():
        assert {*step.main_fields, *step.more_fields, *step.outputs} <= set(
            declared_options(step.command)
        )


def speeches():
    rows = lect.datasets.load_state_of_the_union(2009).select("year", "president", "text")
    return rows.with_columns(
        pl.col("text").str.slice(0, 6000), author=pl.when(pl.col("year") != 2012).then("president")
    )


def survey():
    return lect.datasets.load_simulated_dialect_survey(300).responses[:, :12]


@pytest.mark.parametrize(
    ("name", "rows", "values"),
    [
        ("split", speeches, {"into": "sentence", "min_words": 5}),
        ("words", speeches, {"by": "president", "stop_words": "en"}),
        ("authors", speeches, {"label": "author"}),
        ("scale", speeches, {"name": "year"}),
        ("dictionary", speeches, {"dictionary": "vader", "rates": True}),
        ("typing", speeches, {"text": "text"}),
        ("impute", lect.datasets.load_penguins, {"ignore": ["island"], "type": ["year=category"]}),
        ("agree", lect.datasets.load_simulated_codes, {"level": "nominal"}),
        ("dialect", survey, {}),
    ],
)
def test_the_python_shown_does_what_the_command_does(name, rows, values, cli):
    rows().write_csv("1 'odd'.csv", separator="\t")
    calls = [Call(name, {"data": "1 'odd'.csv", **values}, {"sep": "tab"})]
    if name == "dialect":
        model = {"model": calls[0].outputs["output"], "title": "--Ours"}
        calls += [Call(follower, model, {}) for follower in ("publish", "atlas")]
    for call in calls:
        Path(call.folder).mkdir(parents=True)
        exec(call.python, {"lect": lect})
        tables = {path: path.read_bytes() for path in Path(call.folder).rglob("*.csv")}
        names = sorted(Path(call.folder).iterdir())
        shutil.rmtree(call.folder)
        Path(call.folder).mkdir()
        assert cli(*call.arguments).status == 0
        assert sorted(Path(call.folder).iterdir()) == names
        for path, content in tables.items():
            ours = lect.read_table(path).frame
            path.write_bytes(content)
            assert lect.read_table(path).frame.equals(ours)


def test_a_result_is_replaced_whole_or_not_at_all(tmp_path):
    project, call = Project(tmp_path), Call("words", {"by": "party"}, {})

    def work(text, fails=False):
        def execute(_):
            project.path(call.outputs["output"]).write_text(text)
            if fails:
                raise OSError
            return {"shown": {}, "figures": {"text": text}}

        return execute

    results.produce(project, call, work("first"))
    with pytest.raises(OSError):
        results.produce(project, call, work("half", fails=True))
    assert project.path(call.outputs["output"]).read_text() == "first"
    results.produce(project, call, work("second"))
    assert [r.figures for r in results.records(project).values()] == [{"text": "second"}]


def test_results_that_differ_have_folders_that_differ():
    values = ["a b", "a-b", "A b", "é", "è", "../a", "x" * 300, "x" * 301]
    names = [slug("shares", value) for value in values]
    assert len(set(names)) == len(values) and all(name.replace("-", "").isalnum() for name in names)


def test_a_project_of_format_1_opens(tmp_path):
    project = Project(shutil.copytree(STORED, tmp_path / "study"))
    [record] = results.records(project).values()
    assert project.settings == json.loads((STORED / "lect-project.json").read_text())
    assert record.call.command.startswith("lect corpus words data/posts.csv --by party")
    assert record.stamps == {"data/posts.csv": project.stamp("data/posts.csv")}


def test_renamed_labels_keep_their_codes_and_a_round_can_be_brought_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project, rows = Project("."), [{"variable": "tone", "label": name} for name in ("good", "bad")]
    pl.DataFrame({"post": sentences(30, 3)}).write_csv("posts.csv")
    coding.save_codebook(project, rows)
    coding.start_round(project, {"corpus": "posts.csv", "text": "post", "reading": {}}, 0)
    with closing(lect.CodingRound(ROUND)) as opened:
        for label in ("good", "bad", "bad", "good"):
            opened.code(ann := opened.join("ann"), opened.current(ann)["item"], label)
    before = project.stamp(ROUND)
    for refused in (
        [rows[0], rows[1] | {"label": "angry"}],
        [*rows, {"variable": "n", "kind": "number"}],
    ):
        with pytest.raises(lect.LectError, match="The round"):
            coding.save_codebook(project, refused)
        assert project.stamp(ROUND) == before
    coding.save_codebook(project, [rows[0], rows[1] | {"label": "angry", "was": "bad"}])
    coding.set_round_aside(project)
    coding.save_codebook(project, [{"variable": "n", "kind": "number"}])
    coding.bring_back(project, *coding.earlier_rounds(project))
    codes = lect.read_table(ROUND).frame
    assert (
        codes["tone"].to_list() == ["good", "angry", "angry", "good"]
        and project.stamp(ROUND) != before
    )
    labelled = lect.label_texts(
        lect.train_text_model(ROUND, label="tone"), "posts.csv", ROUND, "post"
    )
    theirs = labelled.filter(labelled_by="coder")["post", "final_label"].rows()
    assert (
        set(theirs) == set(codes["text", "tone"].rows()) and labelled["final_label"].count() == 30
    )


def test_the_texts_offered_cover_what_the_model_lacks_and_are_each_offered_once():
    labels = pl.Series(coins(60))
    coded = [f"{text} {label}" for text, label in zip(sentences(60, 1), labels, strict=True)]
    pool = ["heads", "tails"] * 10 + [
        f"{topic} {n}" for topic in ("zebra", "quiz") for n in range(9)
    ]
    model = fitted(lect.TextClassifier(), coded, labels)
    assert {pool[at][0] for at in most_informative(model, coded, pool, 2)} == {"z", "q"}
    assert len(set(most_informative(model, coded, pool, 50))) == 20


def test_greedy_choice_equals_a_plain_search():
    rows = np.random.default_rng(0).normal(size=(30, 8)).astype(np.float32)
    left, expected = rows @ rows.T, []
    found = _greedy(left, np.ones(30), 0.5, 5)
    for _ in range(5):
        after = [left - np.outer(left[at], left[at]) / (left[at, at] + 0.5) for at in range(30)]
        expected.append(min(set(range(30)) - set(expected), key=lambda at: after[at].trace()))
        left = after[expected[-1]]
    assert found.tolist() == expected


@pytest.mark.parametrize(
    ("words", "advice"), [(2, "levelled off: you can stop"), (80, "still improve")]
)
def test_the_advice_follows_the_learning_curve(words, advice):
    cues = np.random.default_rng(0).integers(words, size=200)
    texts = [
        f"{text} {sentences(words, 1, 1)[cue] * 2}"
        for text, cue in zip(sentences(200, 2), cues, strict=True)
    ]
    curve = learning_curve(
        lect.TextClassifier("bayes"), texts, pl.Series(cues % 2).cast(str), np.ones(200, bool)
    )
    assert curve.sizes == [50, 100, 200] and advice in curve.advice()
