"""The contract that every method meets."""

import numpy as np
import pytest

import lect
from lect.classify.methods.registry import METHODS


@pytest.fixture(scope="module", params=["auto", *METHODS])
def trained(request, topics):
    data = topics(
        120,
        (0.6, 0.4) if request.param in ("bart", "boosting", "svm", "lasso") else (0.5, 0.3, 0.2),
    )
    validation = "holdout" if request.param in ("bart", "forest", "boosting") else "auto"
    model = lect.TextClassifier(request.param, validation=validation, folds=3)
    return model.fit(data["text"], data["label"]), data


def test_learns_and_explains(trained):
    model, _ = trained
    assert model.evaluation_.scores.overall["accuracy"].value > 0.8
    explanation = model.explain("w1x soup and butter w2x oven recipe")
    assert explanation.facts["predicted"] == "food"
    assert explanation.to_frame()["word"][0] in ("soup", "butter", "oven", "recipe")
    assert (
        "".join(piece for piece, _ in explanation.pieces) == "w1x soup and butter w2x oven recipe"
    )


def test_batches_and_saving_change_nothing(trained, tmp_path):
    model, data = trained
    probabilities = model.predict_proba(data["text"])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert model.predict_proba([data["text"][5]])[0] == pytest.approx(probabilities[5], abs=1e-12)
    model.save(tmp_path / "m.lect")
    assert (
        lect.load(tmp_path / "m.lect")
        .predict_frame(data["text"])
        .equals(model.predict_frame(data["text"]))
    )


def test_row_order_label_names_and_threads_change_nothing(trained):
    model, data = trained
    shuffled = data.sample(fraction=1, shuffle=True, seed=1)
    with lect.using(jobs=1):
        other = type(model)(**model.get_params()).fit(
            shuffled["text"], shuffled["label"].str.reverse()
        )
    columns = [other.classes_.tolist().index(label[::-1]) for label in model.classes_]
    assert other.predict_proba(data["text"])[:, columns] == pytest.approx(
        model.predict_proba(data["text"]), abs=1e-9
    )
    assert other.evaluation_.scores.overall == model.evaluation_.scores.overall


def test_no_evidence_gives_the_priors(trained):
    model, data = trained
    priors = np.unique(data["label"], return_counts=True)[1] / len(data)
    assert np.allclose(model.predict_proba(["", None, " "]), priors)
    assert model.predict_frame([""]).select("predicted", "prediction_note").row(0) == (
        "sport",
        "no evidence",
    )
    assert "No evidence" in model.explain("").headline


def test_only_voters_store_their_texts(trained, tmp_path):
    model, data = trained
    model.save(tmp_path / "m.lect")
    holds_text = data["text"][0].encode() in (tmp_path / "m.lect").read_bytes()
    assert holds_text == (model.method in ("knn", "radius"))
    assert ("training texts" in model.describe().facts["holds"]) == holds_text
