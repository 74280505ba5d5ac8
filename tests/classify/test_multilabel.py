"""Texts with any number of labels."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

import lect
from lect.core.results import jsonable

NAMES = ["crime", "economy", "health"]
WORDS = ["police prison court", "tax jobs prices", "doctor clinic nurse"]


def simulated(rows, seed):
    random = np.random.default_rng(seed)
    ticks = random.random((rows, 3)) < [0.15, 0.5, 0.3]
    shown = ticks != (random.random(ticks.shape) < 0.06)
    filler = [" ".join(random.choice(list("abcdefghij"), 15)) for _ in ticks]
    texts = [
        " ".join([*(random.choice(w.split()) for w in np.array(WORDS)[row]), words])
        for row, words in zip(shown, filler, strict=True)
    ]
    return texts, ticks, [np.array(NAMES)[row].tolist() for row in ticks]


TEXTS, TICKS, SETS = simulated(300, 0)
JOINED = {"text": TEXTS, "label": [";".join(labels) or "(none)" for labels in SETS]}


@pytest.fixture(scope="module")
def model():
    return lect.MultilabelClassifier().fit_table(JOINED)


def test_scores_are_those_of_scikit_learn_and_probabilities_are_calibrated(model):
    texts, ticks, sets = simulated(2000, 1)
    found = model.test({"text": texts, "label": sets}).scores.overall
    for average in ("macro", "micro"):
        expected = f1_score(ticks, model.predict(texts), average=average)
        assert found[f"{average}_f1"].value == pytest.approx(expected) and expected > 0.8
    assert model.score(texts, sets) == pytest.approx(found["macro_f1"].value)
    assert model.predict_proba(texts).mean(axis=0) == pytest.approx(ticks.mean(axis=0), abs=0.04)


def columns(yes, no):
    return {f"topic_{n}": np.where(c, yes, no) for n, c in zip(NAMES, TICKS.T, strict=True)}


@pytest.mark.parametrize(
    ("data", "label"),
    [
        ({"label": SETS}, "label"),
        ({"label": [str(labels) for labels in SETS]}, "label"),
        ({"label": [" | ".join(labels[::-1]) or "(none)" for labels in SETS]}, "label"),
        ({"label": [", ".join(labels) or "(none)" for labels in SETS]}, "label"),
        (columns(1, 0), "topic_*"),
        (columns("Yes", "no"), "topic_*"),
        (None, "label"),
    ],
)
def test_every_layout_gives_the_same_model(model, data, label):
    if data is None:
        data = pl.DataFrame({"text": TEXTS, "label": [s or ["(none)"] for s in SETS]})
        data = data.explode("label")
    else:
        data = {"text": TEXTS, **data}
    found = lect.MultilabelClassifier().fit_table(data, label=label)
    assert found.labels_ == NAMES
    assert jsonable(found.evaluation_.scores) == jsonable(model.evaluation_.scores)


def test_joined_labels_never_become_classes_in_silence(cli, tmp_path):
    pl.DataFrame(JOINED).write_csv(tmp_path / "a.csv")
    for command in (["train", "a.csv", "-o", "m.lect"], ["shares", "a.csv"]):
        outcome = cli("classify", *command)
        assert outcome.status == 2 and "--multilabel" in outcome.err
    forced = cli("classify", "train", "a.csv", "-o", "m.lect", "--no-multilabel")
    assert forced.status == 0 and len(lect.load(tmp_path / "m.lect").labels_) > 3


def test_the_commands_go_through_every_label(cli, tmp_path):
    pl.DataFrame(JOINED).write_csv(tmp_path / "a.csv")
    trained = cli(
        "classify", "train", "a.csv", "--multilabel", "-o", "m.lect", "--report", "r.html"
    )
    assert trained.status == 0 and "threshold" in trained.out
    assert cli("classify", "test", "m.lect", "a.csv", "--json").json["micro_f1"] > 0.8
    cli("classify", "predict", "m.lect", "a.csv", "-o", "p.csv")
    predicted = pl.read_csv(tmp_path / "p.csv")
    assert {"crime|economy", "(none)"} < set(predicted["predicted"]) and "p_health" in predicted
    explained = cli("classify", "explain", "m.lect", "clinic and tax", "--json").json
    assert set(explained["labels"]) == {"economy", "health"}


def test_each_label_has_its_own_share():
    texts, ticks, sets = simulated(1200, 2)
    labels = [labels if at % 5 == 0 else None for at, labels in enumerate(sets)]
    found = lect.estimate_shares({"text": texts, "label": labels}, multilabel=True).overall
    assert found["label"].to_list() == NAMES
    assert ((found["estimate"] - ticks.mean(axis=0)).abs() < 3 * found["se"]).all()
    assert (found["high"] - found["low"] < found["labelled_high"] - found["labelled_low"]).all()


def test_the_most_disputed_rows_are_the_mislabelled_ones():
    texts = [f"{WORDS[n % 2]} {TEXTS[n][-29:]}" for n in range(120)]
    labels = [NAMES[(n + (n in (7, 40))) % 2] for n in range(120)]
    for kind in (lect.TextClassifier, lect.MultilabelClassifier):
        found = kind().fit(texts, labels).disputed()
        assert set(found["text"][:2]) == {texts[7], texts[40]}


def test_free_text_given_as_labels_is_refused_before_it_is_laid_out():
    labels = [f"a{row}|b{row}" for row in range(8000)]
    with pytest.raises(lect.LectError, match="16,000 different labels, and the limit is 2,000"):
        lect.MultilabelClassifier().fit(labels, labels)
