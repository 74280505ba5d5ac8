import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV

import lect
from lect import LectError, TextClassifier, TextRegressor
from lect.classify.features.query_weighting import QueryWeighting
from lect.classify.methods.registry import METHODS
from lect.core.messages import collect_notes
from lect.io.storage.modelfile import read_model, write_model
from lect.text.ngrams import count_and_learn
from lect.text.units import FeatureOptions


def fit(data, **settings):
    return TextClassifier(**settings).fit(data["text"], data["label"])


def accuracy(model):
    return model.evaluation_.scores.overall["accuracy"]


def test_random_labels_score_at_chance_and_say_so(topics):
    data = topics(400, (0.5, 0.5), noise=1)
    model = fit(data)
    assert accuracy(model).low < 0.5 < accuracy(model).high
    assert "no better than the baseline" in str(model.evaluation_)
    assert np.abs(model.predict_proba(topics(200, seed=5)["text"]) - 0.5).mean() < 0.1


def test_a_choice_that_is_not_the_leader_is_explained(topics):
    explained = []
    for seed in range(4):
        found = fit(topics(120, noise=0.5, seed=seed)).evaluation_
        verdicts = {row["method"]: row["verdict"] for row in found.facts["leaderboard"]}
        explained.append("no reason to switch" in str(found))
        assert explained[-1] == (verdicts[found.facts["method"]] == "within noise")
    assert any(explained)


def test_copies_share_a_fold(topics):
    data = topics(150, (0.5, 0.5), noise=1)
    copied = pl.concat([data, data.with_columns(text="RT @fan: " + pl.col("text")), data])
    assert (
        accuracy(fit(copied)).value
        < 0.62
        < 0.8
        < accuracy(fit(copied, group_duplicates=False)).value
    )


def test_groups_stop_a_model_from_scoring_by_speaker(topics):
    data, speakers = topics(300, (0.5, 0.5), noise=1), np.arange(300) % 30
    texts = [
        f"{text} {chr(0x4E00 + speaker) * 3}"
        for text, speaker in zip(data["text"], speakers, strict=True)
    ]
    assert accuracy(TextClassifier().fit(texts, speakers % 2)).value > 0.95
    assert accuracy(TextClassifier().fit(texts, speakers % 2, groups=speakers)).value < 0.65


def test_time_exposes_drift(topics):
    data = topics(500, (0.5, 0.5))
    flipped = np.where(np.arange(500) >= 400, data["label"] != "sport", data["label"] == "sport")
    days = [f"{1500 + row}-01-31" for row in range(500)]
    periods = (
        TextClassifier().fit(data["text"], flipped, times=days).evaluation_.breakdowns["By period"]
    )
    assert periods["macro_f1"][0] > 0.95 and periods["macro_f1"][-1] < 0.1


def test_probabilities_are_calibrated_and_the_score_holds_on_new_texts(topics):
    model, new = fit(topics(1500, noise=0.4)), topics(3000, noise=0.4, seed=9)
    probabilities = model.predict_proba(new["text"])
    correct = model.classes_[probabilities.argmax(axis=1)] == new["label"].to_numpy()
    assert probabilities.max(axis=1).mean() == pytest.approx(correct.mean(), abs=0.03)
    best_possible = 1 - 0.4 * (1 - 0.5**2 - 0.3**2 - 0.2**2)
    assert accuracy(model).low < best_possible < accuracy(model).high
    assert model.score(new["text"], new["label"]) == pytest.approx(best_possible, abs=0.02)


@pytest.mark.parametrize(("goal", "value"), [("precision", 0.7), ("recall", 0.9)])
def test_threshold_for_a_wanted_precision_or_recall(topics, goal, value):
    model = fit(topics(1500, (0.7, 0.3), noise=0.3), **{goal: value})
    scores = model.test(topics(3000, (0.7, 0.3), noise=0.3, seed=9)).to_frame()
    assert scores.filter(label="food")[goal].item() == pytest.approx(value, abs=0.05)


@pytest.mark.parametrize("method", ["auto", *(m for m in METHODS if m != "bart")])
def test_four_texts_and_a_class_of_one_still_train(method):
    texts, labels = ["great fun", "so great", "dull mess", "what a mess", "meh"], list("ppnnx")
    with collect_notes() as notes:
        model = TextClassifier(method, folds=3).fit(texts, labels)
    assert any("'x'" in note for note in notes)
    assert model.predict_proba(["great"]).sum() == pytest.approx(1)
    if method in ("auto", "svm", "bayes", "knn"):
        assert model.predict(["great fun", "dull mess"]).tolist() == ["p", "n"]


@pytest.mark.parametrize("texts", [("很好吃谢谢", "太难吃了慢"), ("อร่อยมากชอบ", "แย่ช้าเกินไป")])
def test_scripts_without_spaces(texts):
    rows = [text[: 3 + row % 3] + chr(0x5000 + row) for row in range(30) for text in texts]
    assert TextClassifier().fit(rows, [1, 0] * 30).predict(texts).tolist() == [1, 0]


@pytest.mark.parametrize("weighting", ["binary", "count"])
def test_other_weightings_predict_as_they_were_scored(topics, weighting):
    model, new = fit(topics(600, noise=0.3), weighting=weighting), topics(900, noise=0.3, seed=3)
    assert model.predict_proba(new["text"]).max(axis=1).mean() == pytest.approx(0.8, abs=0.06)


def test_the_one_standard_error_rule_penalises_more(topics):
    data = topics(200, noise=0.3)
    least, simplest = (
        fit(data, method="lasso", penalty_rule=rule, folds=3) for rule in ("min", "1se")
    )
    assert simplest.summary_["settings"]["penalty"] > least.summary_["settings"]["penalty"]
    assert "penalty" in fit(data, method="ridge", penalty_rule="min", folds=3).summary_["settings"]


def test_leave_one_out_and_repeats(topics):
    data = topics(40, (0.5, 0.5))
    assert fit(data, validation="loo").evaluation_.facts["rows_scored"] == 40
    assert fit(data, repeats=2).evaluation_.facts["rows_scored"] == 80


def test_a_tied_vote_is_flagged_and_an_empty_radius_abstains():
    texts, labels = ["aa bb", "aa cc", "dd ee", "dd ff", "gg"], list("zazaz")
    tied = TextClassifier("knn", k=2, chars=None).fit(texts, labels).predict_frame(["aa"])
    assert (tied["predicted"][0], tied["prediction_note"][0]) == ("z", "tied vote")
    strict = TextClassifier("radius", radius=0.01, chars=None).fit(texts, labels)
    assert strict.predict(["aa", "aa cc"]).tolist() == [None, "a"]
    assert "radius" in strict.predict_frame(["aa"])["prediction_note"][0]


def test_contributions_add_up_to_the_lead(topics):
    model, text = fit(topics(100, (0.5, 0.5))), "Soup, soup and w3x goal!"
    lead = np.diff(model._scores([text, ""])[0], axis=0)[0] @ [1, -1]
    assert abs(sum(weight for _, weight in model.explain(text).pieces)) == pytest.approx(
        abs(lead), rel=0.1
    )


def test_scikit_learn_conventions(topics):
    data = topics(60, (0.5, 0.5)).to_pandas()
    labels = pd.Series(data["label"] == "food", dtype="Int64") * 10 + 2
    search = GridSearchCV(TextClassifier(), {"method": ["svm", "bayes"]}, cv=2, scoring="roc_auc")
    model = search.fit(data["text"], labels).best_estimator_
    assert is_classifier(model) and clone(model).get_params() == model.get_params()
    assert (model.classes_.tolist(), search.best_score_ > 0.95) == ([2, 12], True)
    pickled = pickle.dumps(model)
    assert data["text"][0].encode() not in pickled
    assert pickle.loads(pickled).predict(["soup oven"]).tolist() == [12]


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, ["a", "A ", "", None], "one class"),
        ({}, [None] * 4, "No row has a label"),
        ({}, ["a", "b"], "4 texts but 2 labels"),
        ({"method": "svn"}, list("abab"), "Did you mean 'svm'"),
        ({"method": "knn", "k": 5}, list("abab"), "k must be"),
        ({"precision": 90}, list("abab"), "from 0 to 1"),
    ],
)
def test_mistakes(settings, labels, message):
    with pytest.raises(LectError, match=message):
        TextClassifier(**settings).fit(["a b", "c d", "a e", "c f"], labels)


@pytest.mark.parametrize(
    ("method", "name"), [("svm", "weights"), ("forest", "left"), ("knn", "example_targets")]
)
def test_arrays_that_would_mislead_a_kernel_are_refused(topics, tmp_path, method, name):
    fit(topics(30), method=method, folds=2).save(tmp_path / "m.lect")
    stored = read_model(tmp_path / "m.lect", ["text-classifier"])
    wrong = stored.arrays[name][:-1] if name == "weights" else stored.arrays[name] + 10**6
    write_model(tmp_path / "m.lect", stored.kind, stored.metadata, {**stored.arrays, name: wrong})
    with pytest.raises(LectError, match="damaged"):
        lect.load(tmp_path / "m.lect")


def test_comparison_with_a_dictionary(topics):
    dictionary = lect.Dictionary({"eat": ["soup"], "sport": ["goal"]})
    result = lect.compare_classifiers(
        topics(300, (0.5, 0.5)),
        methods=["svm", "knn"],
        dictionary=dictionary,
        mapping={"eat": "food"},
    )
    verdicts = dict(result.to_frame().select("method", "verdict").rows())
    assert (verdicts["svm"], verdicts["dictionary"], verdicts["majority baseline"]) == (
        "best",
        "worse",
        "worse",
    )
    assert 0.6 < result.to_frame().filter(method="dictionary")["accuracy"].item() < 0.85


@pytest.mark.parametrize("method", ["auto", "ridge", "lasso", "elastic-net"])
def test_regression(topics, tmp_path, method):
    data = topics(200)
    positions = data["label"].replace_strict({"sport": -1.5, "food": 0.0, "money": 4.0}).to_numpy()
    model = TextRegressor(method, folds=3).fit(data["text"], positions)
    scores = model.evaluation_.to_dict()
    assert scores["correlation"] > 0.9 and scores["rmse"] < scores["baseline"]["rmse"] / 2
    model.save(tmp_path / "m.lect")
    loaded = lect.load(tmp_path / "m.lect")
    assert loaded.predict([""])[0] == pytest.approx(positions.mean())
    assert loaded.explain("w1x tax w2x").to_frame()["word"][0] == "tax"


def test_a_voter_does_not_weigh_its_features_by_its_own_label():
    rows, _ = count_and_learn(["a b", "a c", "a b", "c"], FeatureOptions((1, 1), None))
    labels, priors = np.array([0, 1, 0, 1]), np.array([0.5, 0.5])
    left_out = QueryWeighting(rows, labels, priors).apply(rows.take(np.array([0])), labels[:1])
    others = QueryWeighting(rows.take(np.arange(1, 4)), labels[1:], priors)
    assert left_out.values == pytest.approx(others.weights[left_out.columns])
    assert left_out.values == pytest.approx([0.01, 1 / 6 + 0.01])


def test_na_is_a_label_with_a_note_until_it_is_named_missing():
    texts, labels = ["a b", "c d", "a e", "c f", "g"], ["x", "y", "x", "y", "NA"]
    with collect_notes() as notes:
        assert "NA" in TextClassifier().fit(texts, labels).classes_
    assert any("missing=['NA']" in note for note in notes)
    assert TextClassifier(missing=["na"]).fit(texts, labels).classes_.tolist() == ["x", "y"]


def test_the_learning_curve_rises_to_the_cross_validated_score(topics):
    data = topics(500, noise=0.1)
    found = lect.TextClassifier().fit(data["text"], data["label"]).evaluation_
    curve = found.held_out.selection.learning_curve()
    assert curve["rows"].to_list() == pytest.approx([25, 50, 100, 200, 400], abs=2)
    assert curve["macro_f1"][-1] == pytest.approx(found.scores.overall["macro_f1"].value)
    assert curve["macro_f1"][0] < curve["macro_f1"][3]
