import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lect import tokenize
from lect.text.duplicates import find_duplicates, linked_groups
from lect.text.keys import KeyIndex
from lect.text.ngrams import text_shards
from lect.text.tokens import normalize, scan, word_keys


@pytest.mark.parametrize(
    "token",
    [
        "👨‍👩‍👧‍👦",
        "🇩🇪",
        "👍🏽",
        "#tag",
        "@name",
        "https://a.org/b?c=1&d=2",
        "www.a.org",
        "jo.e+x@mail.co.uk",
        "1,200.50",
        "won't",
        "हिन्दी",
        "می\u200cروم",
        "...",
    ],
)
def test_one_token(token):
    assert tokenize(f"( {token})") == ["(", token, ")"]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("हिन्दी में", ["हिन्दी", "में"]),
        ("won’t cafe\u0301 &amp; R&D", ["won't", "café", "&", "r", "&", "d"]),
        ("🇩🇪🇫🇷😀😀", ["🇩🇪", "🇫🇷", "😀", "😀"]),
        ("你好ok", ["你", "好", "ok"]),
        ("'tis the dogs' co\xadop\xa0a\u200bb", ["'", "tis", "the", "dogs", "'", "coop", "a", "b"]),
        ("See http://a.org.", ["see", "http://a.org", "."]),
        ("", []),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens


def test_keys_are_fixed_because_stored_models_hold_them():
    assert word_keys(["Word", "ΟΔΟΣ"]).tolist() == word_keys(["word", "οδος"]).tolist()
    assert scan(["word"]).keys().tolist() == word_keys(["word"]).tolist() == [4721055965470914370]


@settings(deadline=None, derandomize=True, database=None)
@given(st.lists(st.text("ab1 .,'@#:/hwtp\n你😀\u0301🇩"), max_size=4))
def test_tokens_cover_each_text_alone_or_in_a_batch(texts):
    tokens = scan(texts)
    for at, text in enumerate(texts):
        found = tokens.strings(slice(*tokens.bounds[at : at + 2]))
        assert found == tokenize(text, lowercase=False)
        assert "".join(found) == "".join(normalize(text).split())


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(st.sampled_from([*"e &’ʼ\xad\u0301\u0323Åᄀ\u1161क़", "&lt;", "&#39;"]))))
def test_scanning_normalizes_each_text_as_normalize_does(pieces):
    texts = ["".join(text) for text in pieces]
    assert scan(texts).text == "".join(map(normalize, texts))


def test_key_index_numbers_by_first_appearance():
    random = np.random.default_rng(0)
    keys = random.choice(random.integers(2**64, size=9000, dtype=np.uint64), 30_000)
    expected = {}
    index = KeyIndex()
    numbers, first = index.add(keys)
    assert numbers.tolist() == [expected.setdefault(key, len(expected)) for key in keys.tolist()]
    assert keys[first].tolist() == list(expected)
    assert index.find(np.array([keys[5], 7], np.uint64)).tolist() == [numbers[5], -1]


def test_retweets_and_near_copies_link_up():
    tweet = (
        "we will build the best roads and bridges that this great country has ever seen in my time"
    )
    texts = [
        tweet,
        f"RT @fan: {tweet.upper()}! https://t.co/x",
        tweet + " folks",
        "good food",
        "bad food",
        "",
        "",
    ]
    found = find_duplicates(texts)
    assert linked_groups(7, np.concatenate([found.same, found.near])).tolist() == [
        0,
        0,
        0,
        3,
        4,
        5,
        6,
    ]


@settings(deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([0, 1, 30, 149, 150, 2000]), max_size=60))
def test_shards_hold_every_text_and_are_small_or_single(lengths):
    texts = ["a" * length for length in lengths]
    shards = list(text_shards(texts, 100))
    assert shards and [text for shard in shards for text in shard] == texts
    assert all(len(shard) == 1 or len("".join(shard)) < 150 for shard in shards)
