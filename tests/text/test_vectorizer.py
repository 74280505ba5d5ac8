import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import lect
from lect import TextVectorizer

random = np.random.default_rng(0)
WORDS = ["".join(random.choice(list("abcdé"), random.integers(1, 7))) for _ in range(300)]
TEXTS = [" ".join(random.choice(WORDS, random.integers(1, 150))) for _ in range(900)]


def sorted_columns(vectorizer, matrix, rename=str):
    names = [rename(name) for name in vectorizer.get_feature_names_out()]
    return sorted(names), matrix.tocsc()[:, np.argsort(names)]


def assert_same(ours, theirs):
    assert ours[0] == theirs[0]
    assert abs(ours[1] - theirs[1]).max() < 1e-6


def test_word_tfidf_equals_scikit_learn():
    ours = TextVectorizer(chars=None, min_df=2).fit(TEXTS[:800])
    theirs = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", sublinear_tf=True, min_df=2)
    theirs.fit(TEXTS[:800])
    assert_same(*(sorted_columns(v, v.transform(TEXTS)) for v in (ours, theirs)))


def test_character_counts_equal_scikit_learn():
    ours, theirs = (
        TextVectorizer(None, weighting="count"),
        CountVectorizer(analyzer="char", ngram_range=(2, 5)),
    )
    assert_same(
        sorted_columns(ours, ours.fit_transform(TEXTS), lambda name: name[1:-1]),
        sorted_columns(theirs, theirs.fit_transform([f" {text} " for text in TEXTS])),
    )


def test_row_order_threads_and_batches_change_nothing():
    vectorizer = TextVectorizer()
    matrix = vectorizer.fit_transform(TEXTS)
    with lect.using(jobs=1):
        assert (TextVectorizer().fit_transform(TEXTS[::-1])[::-1] != matrix).nnz == 0
    assert (vectorizer.transform(TEXTS[7:8]) != matrix[7]).nnz == 0
    assert np.allclose(matrix.power(2).sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "the cats ran 12 ! https://a.org"),
        ({"lowercase": False, "urls": "keep"}, "The cats ran 12 ! https://a.org/x"),
        ({"numbers": False, "punctuation": False, "urls": "drop"}, "the cats ran"),
        ({"stop_words": ["THE", "ran"], "stem": "english"}, "cat 12 ! https://a.org"),
        ({"stop_words": "en", "urls": "drop"}, "cats 12 !"),
    ],
)
def test_options(options, words):
    vectorizer = TextVectorizer((1, 1), None, **options).fit(["The cats ran 12! https://a.org/x"])
    assert set(vectorizer.get_feature_names_out()) == set(words.split())


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pl.Series])
def test_any_column_with_gaps(make):
    matrix = TextVectorizer(weighting="binary").fit_transform(make(["aa aa", None]))
    assert (matrix[0].max(), matrix[1].nnz) == (1, 0)


def test_grid_search():
    search = GridSearchCV(
        make_pipeline(TextVectorizer(), MultinomialNB()),
        {"textvectorizer__chars": [None, (2, 3)]},
        cv=2,
    )
    assert search.fit(["good fun", "bad dull"] * 4, [1, 0] * 4).best_score_ == 1


@pytest.mark.parametrize(
    ("options", "texts", "message"),
    [
        ({}, "one text", "list"),
        ({}, [""], "no features"),
        ({}, ["x" * 10_000_001], "limit"),
        ({"words": (2, 1)}, ["a"], "shortest"),
        ({"stem": "elvish"}, ["a"], "stemmer"),
    ],
)
def test_mistakes(options, texts, message):
    with pytest.raises(lect.LectError, match=message):
        TextVectorizer(**options).fit(texts)
