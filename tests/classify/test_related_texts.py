"""Copies, people and coders: rows that are not independent texts."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import lect
from lect.core.messages import collect_notes
from lect.text.duplicates import find_duplicates
from lect.text.ngrams import count_known

WORDS = [f"{a}{b}{c}" for a in "bdfgklmnpr" for b in "aeiou" for c in "dklmnrs"]


def sentences(count, length, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, length)) for _ in range(count)]


def coins(count, seed=7):
    return np.random.default_rng(seed).choice(["heads", "tails"], count).tolist()


@pytest.mark.parametrize(
    "copy",
    [
        lambda text, _: f"RT @someone: {text[:70]}…",
        lambda text, other: f"{other[:40]} > {text}",
        lambda text, other: f"{other[:20]} “{text[40:130]}”",
    ],
    ids=["cut", "prefixed", "quoted"],
)
def test_a_partial_copy_shares_its_originals_fold(copy):
    texts = sentences(100, 40)
    copies = list(map(copy, texts, sentences(100, 40, 1)))
    found = lect.TextClassifier().fit(texts + copies, coins(100) * 2).evaluation_
    assert found.scores.overall["accuracy"].value < 0.62 and "with_repeats" not in found.facts
    assert found.is_noise and "no better than the baseline" in found.summary()[0]


def test_unrelated_texts_are_not_linked():
    found = find_duplicates(sentences(2000, 20))
    assert not len(found.same) + len(found.near) + len(found.contained)


def test_stock_answers_are_scored_as_new_wordings_and_as_they_recur():
    random, answers = np.random.default_rng(0), sentences(40, 1)
    drawn = random.integers(40, size=400)
    model = lect.TextClassifier().fit([answers[at] for at in drawn], np.array(coins(40))[drawn])
    found = model.evaluation_.to_dict()
    assert found["accuracy"] < 0.75 and found["with_repeats"]["accuracy"] > 0.9
    assert "On data like this" in repr(model.evaluation_)


def test_a_repeating_id_groups_the_folds_unless_it_is_the_label():
    habits = sentences(40, 2)
    texts = [f"{habits[at // 6]} {text}" for at, text in enumerate(sentences(240, 8, 1))]
    rows = pl.DataFrame(
        {"user_id": np.arange(240) // 6, "text": texts, "label": np.repeat(coins(40), 6)}
    )
    assert lect.train_text_model(rows).evaluation_.is_noise
    assert not lect.train_text_model(rows, group="none").evaluation_.is_noise
    named = rows.with_columns(label=pl.format("name {}", "user_id"))
    assert lect.train_text_model(named).evaluation_.scores.overall["accuracy"].value > 0.8


def test_several_codes_of_a_text_count_once():
    texts, labels = sentences(120, 10), coins(120)
    other = [{"heads": "tails"}.get(label, "heads") for label in labels]
    wide = pl.DataFrame(
        {"item": range(120), "text": texts, "ann": labels, "bo": labels, "cy": other}
    )
    long = wide.unpivot(index=["item", "text"], variable_name="coder", value_name="label")
    expected = lect.TextClassifier().fit(texts, labels).predict_proba(texts)
    for model in (
        lect.train_text_model(long),
        lect.train_text_model(long.drop("item")),
        lect.train_text_model(wide, label="ann,bo,cy"),
    ):
        assert model.evaluation_.facts["rows"] == 120
        assert model.predict_proba(texts) == pytest.approx(expected)


def test_several_ratings_of_a_text_are_averaged():
    texts, values = sentences(60, 10), np.random.default_rng(0).normal(size=(2, 60))
    wide = pl.DataFrame({"text": texts, "ann": values[0], "bo": values[1]})
    expected = lect.TextRegressor().fit(texts, values.mean(axis=0)).predict(texts)
    assert lect.train_text_model(wide, label="ann,bo").predict(texts) == pytest.approx(expected)


def known(model, text):
    """How many of a text's n-grams someone with the model's file can confirm."""
    featurizer = model.fitted_.featurizer
    options = replace(featurizer.options, mask_identifiers=False)
    return len(count_known([text], options, featurizer.vocabulary).columns)


@pytest.mark.parametrize(
    "secret",
    [
        *("qx.yw_7@zxq.cy", "+44 (0)20 7946 0958", "555-867-5309", "5558675309", "555.867.5309"),
        *("4111 1111 1111 1111", "QX82 5698 7654 32", "०९८७६५४३२१", "06 12 34 56 78"),
    ],
)
def test_an_address_or_long_number_is_never_a_feature(secret):
    texts = sentences(100, 10)
    plain = lect.TextClassifier().fit(texts, coins(100))
    texts[:5] = [f"{text} {secret} {text[:3]}" for text in texts[:5]]
    model = lect.TextClassifier().fit(texts, coins(100))
    assert known(model, secret) <= known(plain, secret) + 3  # a plus sign stays
    assert secret in "".join(piece for piece, _ in model.explain(texts[0]).pieces)


def test_having_a_phone_number_still_counts():
    numbers = np.random.default_rng(0).integers(10**9, 10**10, 100)
    texts = [f"{t} {n}" if n % 2 else t for t, n in zip(sentences(100, 8), numbers, strict=True)]
    model = lect.TextClassifier().fit(texts, numbers % 2)
    assert model.predict([f"{texts[0][:20]} 212-555-0100"]).tolist() == [1]


def test_short_numbers_stay():
    names = lect.TextVectorizer((1, 1), None).fit(["In 2019, 2020 and 1,200 (3.5%)"])
    assert {"2019", "2020", "1,200", "3.5"} <= set(names.get_feature_names_out())


def test_copies_count_once_toward_a_features_support():
    texts = sentences(100, 14)
    plain = lect.TextClassifier().fit(texts, coins(100))
    told = f"{texts[0]} Qxyzzy {texts[1]}"
    model = lect.TextClassifier().fit([told, told, f"RT @me: {told[:90]}…", *texts[3:]], coins(100))
    assert known(model, "Qxyzzy") == known(plain, "Qxyzzy")
    texts[:2] = [f"{text} Qxyzzy" for text in texts[:2]]
    assert known(lect.TextClassifier().fit(texts, coins(100)), "Qxyzzy") > 20


def test_a_lightly_edited_copy_is_found():
    texts = sentences(40, 24)
    edited = [" ".join(w for at, w in enumerate(text.split()) if at % 6 < 5) for text in texts]
    assert {tuple(pair) for pair in find_duplicates(texts + edited).contained} == {
        (at, at + 40) for at in range(40)
    }


@pytest.mark.parametrize(("column", "is_group"), [("mp", True), ("subtopic", False)])
def test_any_column_that_decides_the_label_groups_the_folds(column, is_group):
    people = np.arange(200) // 8
    texts = [f"{text} {WORDS[n] * 2}" for text, n in zip(sentences(200, 6), people, strict=True)]
    rows = {column: people, "text": texts, "label": np.array(coins(25))[people]}
    model = lect.TextClassifier("bayes").fit_table(rows)
    assert model.columns_.get("group") == (column if is_group else None)
    assert model.evaluation_.is_noise == is_group


def test_texts_chosen_for_being_hard_train_but_are_not_scored():
    labels = coins(160)
    texts = [
        f"{text} {label * (n < 80)}"
        for n, (text, label) in enumerate(zip(sentences(160, 4), labels, strict=True))
    ]
    rows = {"text": texts, "label": labels, "selection": ["random"] * 80 + ["uncertain"] * 80}
    found = lect.TextClassifier().fit_table(rows).evaluation_.to_dict()
    assert (found["rows"], found["rows_scored"]) == (160, 80) and found["accuracy"] > 0.95


def test_a_measurement_that_goes_with_the_label_is_no_group():
    rows = pl.DataFrame({"text": sentences(240, 8), "label": np.repeat(coins(40), 6)})
    for divisor, is_group in ((41, False), (1, True)):
        with collect_notes() as notes:
            lect.TextClassifier().fit_table(rows.with_columns(x=np.arange(240) // 6 / divisor))
        assert any("always share" in note for note in notes) == is_group
