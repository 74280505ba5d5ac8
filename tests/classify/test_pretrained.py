"""Classifiers on embeddings, with a tiny encoder that knows which words are alike."""

import pickle
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge as PlainRidge
from sklearn.model_selection import cross_val_score

import lect
from lect.classify.embeddings.ridge import Ridge, linear_scores
from lect.pretrained import encoder as encoders
from tests.pretrained import tiny_bert

TEXTS, LABELS = tiny_bert.sentences(60, words=slice(3))
NEW, TRUTH = tiny_bert.sentences(150, 1, slice(3, None))
CODEBOOK = {topic: " ".join(words[:2]) for topic, words in tiny_bert.TOPICS.items()}


@pytest.fixture(scope="module", autouse=True)
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    tiny_bert.write(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LECT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield folder


def accuracy(model):
    return (model.predict(NEW) == TRUTH).mean()


@pytest.mark.parametrize("rows", [20, 200])
def test_ridge_equals_scikit_learns(rows):
    random = np.random.default_rng(0)
    x, y, weights = (
        random.normal(size=(rows, 40)),
        random.normal(size=(rows, 2)),
        random.random(rows) + 0.5,
    )
    found = linear_scores(Ridge(x.astype(np.float32), weights).fit(y.astype(np.float32), [2]), x)
    spread = weights @ np.square(x - np.average(x, 0, weights)).sum(axis=1) / rows
    assert (
        pytest.approx(PlainRidge(2 * spread).fit(x, y, weights).predict(x), abs=1e-3) == found[0].T
    )


@pytest.mark.parametrize("method", ["auto", "embeddings", "knn"])
def test_words_that_training_never_saw_are_classified_and_explained(encoder, method, tmp_path):
    model = lect.TextClassifier(method, encoder=encoder, keep_examples=True).fit(TEXTS, LABELS)
    assert accuracy(model) > 0.85 > 0.5 > accuracy(lect.TextClassifier().fit(TEXTS, LABELS))
    found = model.explain("we need more gangs now")
    assert found.main_table()["word"][0] == "gangs" and found.examples["label"][0] == "crime"
    model.save(tmp_path / "m.lect")
    together = model.predict_proba(NEW)
    for copy in (lect.load(tmp_path / "m.lect"), pickle.loads(pickle.dumps(model))):
        assert (copy.predict_proba(NEW[:1]) == together[:1]).all()
    assert model.predict_frame([""])["prediction_note"][0] == "no evidence"
    lect.write_report(model, tmp_path / "r.html")
    assert "frozen sentence embeddings from" in (tmp_path / "r.html").read_text()


def test_row_order_and_threads_change_nothing(encoder):
    expected = lect.TextClassifier(encoder=encoder).fit(TEXTS, LABELS).predict_proba(NEW)
    with lect.using(jobs=1):
        model = lect.TextClassifier(encoder=encoder).fit(TEXTS[::-1], LABELS[::-1])
    assert (model.predict_proba(NEW) == expected).all()


def test_a_codebook_carries_a_label_that_no_text_has(encoder):
    seen = pl.DataFrame({"text": TEXTS, "label": LABELS}).filter(pl.col("label") != "crime")
    model = lect.TextClassifier(encoder=encoder, codebook=CODEBOOK).fit_table(seen)
    crime = model.predict_frame(NEW)["p_crime"].to_numpy()
    assert np.median(crime[np.equal(TRUTH, "crime")]) > 3 * np.median(
        crime[np.not_equal(TRUTH, "crime")]
    )


def test_a_misleading_codebook_fades(encoder):
    wrong = dict(zip("abc", np.roll(list(CODEBOOK.values()), 1), strict=True))
    texts, labels = tiny_bert.sentences(300)
    letters = dict(zip(CODEBOOK, "abc", strict=True))
    model = lect.TextClassifier(encoder=encoder, codebook=wrong).fit(
        texts, list(map(letters.get, labels))
    )
    assert (model.predict(NEW) == list(map(letters.get, TRUTH))).mean() > 0.95


def test_with_no_labels_it_classifies_and_says_that_it_is_unvalidated(encoder, cli, write):
    lect.write_table(pl.DataFrame({"text": NEW}), "texts.csv")
    lect.write_table(pl.DataFrame({"text": NEW, "label": TRUTH}), "checked.csv")
    write(
        "Code;Definition;Examples\n"
        + "".join(f"{t};{d};the {t}|more {t}\n" for t, d in CODEBOOK.items()),
        "book.csv",
    )
    flags = ("--encoder", encoder, "--codebook", "book.csv", "--report", "r.html")
    trained = cli("classify", "train", "texts.csv", *flags, "-o", "m.lect")
    assert "unvalidated" in trained.out and "lect classify sample" in trained.out
    assert cli("classify", "test", "m.lect", "checked.csv", "--json").json["accuracy"] > 0.85
    assert cli("inspect", "m.lect", "--json").json["method"] == "codebook"


def test_numbers_are_stacked_too(encoder, tmp_path):
    values = {"economy": 0.5, "health": 2.0, "crime": -1.5}
    model = lect.TextRegressor(encoder=encoder).fit(TEXTS, list(map(values.get, LABELS)))
    model.save(tmp_path / "m.lect")
    found = lect.load(tmp_path / "m.lect").predict(NEW)
    assert np.corrcoef(found, list(map(values.get, TRUTH)))[0, 1] > 0.7
    assert model.evaluation_.scores.overall["correlation"].value > 0.9


def test_compare_and_shares_take_an_encoder(encoder):
    rows = pl.DataFrame({"text": TEXTS, "label": LABELS})
    compared = lect.compare_classifiers(rows, methods=["ensemble"], encoder=encoder)
    assert {"stacked", "embeddings", "ensemble"} < set(compared.to_frame()["method"])
    assert "Over the n-gram ensemble" in repr(compared)
    texts, labels = tiny_bert.sentences(600)
    corpus = pl.DataFrame({"text": texts, "label": labels[:30] + [None] * 570})
    ours, theirs = (lect.estimate_shares(corpus, encoder=given) for given in (encoder, None))
    assert ours.effective_labels > 1.3 * theirs.effective_labels


def test_a_model_refuses_another_encoder_and_follows_its_own(encoder, tmp_path):
    shutil.copytree(encoder, tmp_path / "first")
    model = lect.TextClassifier(encoder=tmp_path / "first").fit(TEXTS, LABELS)
    model.save(tmp_path / "m.lect")
    assert (tmp_path / "m.lect").stat().st_size < (encoder / "model.safetensors").stat().st_size
    shutil.rmtree(tmp_path / "first")
    tiny_bert.write(tmp_path / "first", seed=1)
    encoders._loaded.clear()
    with pytest.raises(lect.LectError, match="not the pretrained model"):
        lect.load(tmp_path / "m.lect").predict(NEW)
    assert accuracy(lect.load(tmp_path / "m.lect").with_encoder(encoder)) > 0.85


def test_your_own_embeddings(cli):
    names = list(tiny_bert.TOPICS)
    for name, texts, labels in (("old", TEXTS, LABELS), ("new", NEW, TRUTH)):
        vectors = np.eye(8)[list(map(names.index, labels))]
        np.save(f"{name}.npy", vectors + np.random.default_rng(0).normal(0, 0.1, vectors.shape))
        lect.write_table(pl.DataFrame({"text": texts, "label": labels}), f"{name}.csv")
    assert not cli(
        "classify",
        "train",
        "old.csv",
        "--embeddings",
        "old.npy",
        "-o",
        "m.lect",
        "--report",
        "r.html",
    ).status
    tested = cli("classify", "test", "m.lect", "new.csv", "--embeddings", "new.npy", "--json")
    assert tested.json["accuracy"] > 0.95
    assert "--embeddings" in cli("classify", "predict", "m.lect", "new.csv", "-o", "o.csv").err
    assert (
        "a row for each"
        in cli("classify", "test", "m.lect", "new.csv", "--embeddings", "old.npy").err
    )
    model = lect.TextClassifier(encoder=lect.Embeddings(TEXTS, "old.npy"))
    assert cross_val_score(model, TEXTS, LABELS, cv=2).min() > 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": None, "codebook": CODEBOOK}, "pretrained=True"),
        ({"encoder": None, "method": "stacked"}, "pretrained=True"),
        ({"method": "lasso"}, "takes no embeddings"),
        ({"codebook": {"war": "armies", "peace": "treaties"}}, "are not those of the texts"),
        ({"encoder": "no such folder"}, "neither a folder"),
    ],
)
def test_mistakes(encoder, settings, message):
    with pytest.raises(lect.LectError, match=message):
        lect.TextClassifier(**{"encoder": encoder, **settings}).fit(TEXTS, LABELS)


def test_without_the_flag_no_pretrained_code_is_loaded():
    script = (
        "import sys, lect; lect.TextClassifier().fit(['a b', 'c d'] * 5, [0, 1] * 5)"
        ".predict(['a']); assert 'lect.pretrained' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_codebooks_example_that_is_a_labelled_text_does_not_leak(encoder):
    labels = np.random.default_rng(0).permutation(LABELS).tolist()
    book = (
        pl.DataFrame({"label": labels, "examples": TEXTS})
        .group_by("label")
        .agg(pl.col("examples").str.join("|"))
    )
    plain, quoting = (
        lect.TextClassifier(encoder=encoder, codebook=b).fit(TEXTS, labels)
        for b in (book.drop("examples"), book)
    )
    assert quoting.evaluation_.scores.overall == plain.evaluation_.scores.overall


@pytest.mark.parametrize("count", [1, 5])
def test_a_handful_of_labels_is_no_worse_than_none(encoder, count):
    none, few = (
        lect.TextClassifier(encoder=encoder, codebook=CODEBOOK).fit(
            TEXTS, [*LABELS[:n], *[None] * (60 - n)]
        )
        for n in (0, count)
    )
    assert accuracy(few) > accuracy(none) - 0.05 > 0.7 and "unvalidated" in str(few.evaluation_)


def test_labels_are_matched_by_their_codes_and_a_near_miss_stops(encoder):
    names = list(CODEBOOK)
    book = {
        "Code": [f"0{at}" for at in range(len(names))],
        "Label": names,
        "Definition": list(CODEBOOK.values()),
    }
    model = lect.TextClassifier(encoder=encoder, codebook=book).fit(
        TEXTS, list(map(names.index, LABELS))
    )
    assert len(model.labels_) == len(names)
    with pytest.raises(lect.LectError, match="Spell them alike or"):
        model.set_params(
            codebook={name + "s" * (name == "crime"): d for name, d in CODEBOOK.items()}
        ).fit(TEXTS, LABELS)
    with pytest.raises(lect.LectError, match="'topic' holds the codebook's labels"):
        model.set_params(codebook=CODEBOOK).fit_table({"text": TEXTS, "topic": LABELS})


def test_a_script_that_the_encoder_lacks_is_no_evidence(encoder):
    model = lect.TextClassifier(encoder=encoder).fit(TEXTS, LABELS)
    notes = model.predict_frame(["ሰላም ለዓለም ሁሉ", NEW[0]])["prediction_note"]
    assert notes.to_list() == ["no evidence", None]


def test_equal_texts_with_different_embeddings_stop():
    with pytest.raises(lect.LectError, match="Rows 1 and 3 have the same text"):
        lect.Embeddings(["yes", "no", "yes"], np.eye(3))


def test_clearing_the_cache_leaves_other_files(cli, write, tmp_path, monkeypatch):
    monkeypatch.setenv("LECT_CACHE", str(tmp_path))
    theirs = [write("x", name) for name in ("embeddings/mine.npy", "converted/a/interview.txt")]
    ours = [
        write("x", name) for name in ("embeddings/embeddings-1.db", f"converted/a-{'0' * 32}/m")
    ]
    assert cli("cache", "--clear").status == 0
    assert [path.exists() for path in (*theirs, *ours)] == [True, True, False, False]


def test_short_answers_get_the_encoder_of_their_language():
    from lect.pretrained.defaults import ENGLISH, MULTILINGUAL, default_encoder

    assert (
        default_encoder(["Arbeitslosigkeit", "Preise", "Inflation", "hohe Mieten"]) == MULTILINGUAL
    )
    assert default_encoder(["unemployment", "prices", "Inflation", "high rents", "NHS"]) == ENGLISH


@pytest.mark.parametrize("rows", [12, 60])
def test_the_discriminant_equals_its_textbook_form(rows):
    from lect.classify.embeddings.ridge import Ridge, linear_scores

    vectors, labels = np.random.default_rng(0).normal(size=(rows, 20)), np.arange(rows) % 5 // 2
    models = Ridge(vectors.astype("f4")).discriminant(np.eye(3, dtype="f4")[labels], 2.0)
    x = (vectors - vectors.mean(axis=0)) / vectors.var(axis=0).sum() ** 0.5
    means = np.array([x[labels == label].mean(axis=0) for label in range(3)])
    within = (x - means[labels]).T @ (x - means[labels]) + 2 * np.eye(20)
    weights = np.linalg.solve(within, means.T) * rows / 3
    expected = x @ weights - np.diag(means @ weights) / 2
    assert linear_scores(models, vectors)[0] == pytest.approx(expected.T, abs=1e-3)
