import pickle
from fnmatch import fnmatchcase

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lect
from lect import Dictionary, LectError


def counts(categories, text):
    dictionary = Dictionary(categories)
    return dict(zip(dictionary.categories, dictionary.count([text])[0].tolist(), strict=True))


def test_only_the_longer_entry_counts():
    assert counts({"a": ["win"], "b": ["not win"]}, "not win") == {"a": 0, "b": 1}
    assert counts({"a": ["win"], "b": ["not win"]}, "Why not? Win, not  WIN") == {"a": 1, "b": 1}


@pytest.mark.parametrize(
    ("entry", "text", "expected"),
    [
        ("tax*", "Tax taxes syntax", 2),
        ("*ing", "sing a singer's songs", 1),
        ("wom?n", "woman women womn", 2),
        ("co-operat*", "Co-operation, co - operate", 1),
        ("not * good", "not very good; not, good; not good", 1),
        ("won't", "Won’t", 1),
        ("café", "CAFE\u0301", 1),
        ("οδος", "ΟΔΟΣ", 1),
        ("#tag", "#Tag tag", 1),
        ("很好*", "味道很好吃", 1),
        ("):", "sad ): but (this): no", 1),
        (":*", "kiss :* or : this", 1),
        (r"f\*\*k", "f**k folk", 1),
        ("?", "Why? a", 1),
        ("*", "Two words!", 2),
        ("😀", "😀😀", 2),
    ],
)
def test_entries(entry, text, expected):
    assert counts({"c": [entry]}, text) == {"c": expected}


def test_a_category_includes_those_inside_it_once():
    nested = {"all": {"a": ["tax", "tax*"], "b": ["tax", "fee"]}}
    assert counts(nested, "tax fee") == {"all": 2, "all.a": 1, "all.b": 2}


def test_the_most_exact_entry_sets_the_weight():
    assert counts({"c": {"k*": 1, "kind*": 10, "kind": 100}}, "kin kinder kind") == {"c": 111}


def test_no_phrase_runs_from_one_text_into_the_next():
    assert Dictionary({"c": ["not win"]}).count(["not", "win", "", None]).sum() == 0
    assert Dictionary({"c": ["a"]}).count([]).shape == (0, 1)


def plain_count(categories, text):
    words, found, at = text.split(), np.zeros(len(categories)), 0
    while at < len(words):
        fitting = [
            (len(parts), number)
            for number, entries in enumerate(categories.values())
            for parts in map(str.split, entries)
            if len(parts) <= len(words) - at and all(map(fnmatchcase, words[at:], parts))
        ]
        longest = max((length for length, _ in fitting), default=1)
        found[list({number for length, number in fitting if length == longest})] += 1
        at += longest
    return found


piece = st.from_regex(r"[*?]?[ab][ab*?]{0,2}|\*", fullmatch=True)
entries = st.lists(st.lists(piece, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=4)
texts = st.lists(st.text("ab", min_size=1, max_size=3), max_size=12).map(" ".join)


@settings(deadline=None, derandomize=True, max_examples=150)
@given(st.dictionaries(st.sampled_from("xyz"), entries, min_size=1), st.lists(texts, max_size=3))
def test_counts_equal_a_plain_search(categories, texts):
    expected = [plain_count(categories, text).tolist() for text in texts]
    assert Dictionary(categories).count(texts).tolist() == expected


def test_vader_has_the_lexicons_valences():
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    lexicon = SentimentIntensityAnalyzer().lexicon
    words = [word for word in lexicon if word == word.lower()]
    vader = Dictionary.load("vader")
    assert vader.categories == ["positive", "negative"]
    assert vader.count(words) @ [1, -1] == pytest.approx([lexicon[word] for word in words])


def test_order_threads_and_pickling_change_nothing():
    dictionary = Dictionary({"a": {"w1*": 0.1, "w2 w3": 2}, "b": ["*7"]})
    numbers = np.random.default_rng(0).integers(30, size=(3000, 100))
    texts = [" ".join(f"w{number}" for number in row) for row in numbers]
    with lect.using(jobs=1):
        alone = dictionary.count(texts)
    with lect.using(jobs=3):
        assert (pickle.loads(pickle.dumps(dictionary)).count(texts[::-1])[::-1] == alone).all()
    assert (dictionary.count(texts[5:6]) == alone[5]).all()


def test_apply_adds_columns_and_names_the_evidence():
    dictionary = Dictionary({"tax": ["tax*"], "war": ["war"]})
    data = pl.DataFrame({"text": ["Taxes, taxes and war", "peace"]})
    result = dictionary.apply(data)
    assert result.to_frame().rows() == [("Taxes, taxes and war", 2, 1), ("peace", 0, 0)]
    assert "tax* (2)" in repr(result)
    assert dictionary.apply(data, rates=True).to_frame()["tax"].to_list() == [0.5, 0]
    assert dictionary.explain("war, tax, war").rows() == [
        ("war", "war", 1, 2),
        ("tax*", "tax", 1, 1),
    ]


@pytest.mark.parametrize(
    ("categories", "message"),
    [
        ({"a": []}, "no entries"),
        ("mine.dic", "Dictionary.load"),
        ({"a": {"b": ["x"]}, "a.b": ["y"]}, "two categories"),
    ],
)
def test_mistakes(categories, message):
    with pytest.raises(LectError, match=message):
        Dictionary(categories)
