"""Word counts, keywords in context and passages."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

import lect

# The example in quanteda's manual for keyness.
PAIR = {"text": ["a a a b b c c c c c c d e f g h h", "a a b c c d d d d e f h"], "by": ["1", "2"]}


def test_the_likelihood_ratio_is_the_g_test_and_ranks_words_as_quanteda_does():
    found = lect.count_words(PAIR, by="by").keyness.filter(group="1")
    assert "".join(found.sort("g2", "word", descending=[True, False])["word"]) == "cgbhaefd"
    for row in found.iter_rows(named=True):
        a, b = row["count"], row["count_elsewhere"]
        test = chi2_contingency([[a, 17 - a], [b, 12 - b]], False, "log-likelihood")
        assert abs(row["g2"]) == pytest.approx(test.statistic)


def test_log_odds_follow_the_formula_of_monroe_and_others():
    row = lect.count_words(PAIR, by="by").keyness.filter(group="1", word="c").row(0, named=True)
    prior = 500 * 8 / 29
    ratio = np.log((6 + prior) / (517 - 6 - prior)) - np.log((2 + prior) / (512 - 2 - prior))
    z = ratio / np.sqrt(1 / (6 + prior) + 1 / (2 + prior))
    assert (row["log_odds"], row["z"]) == pytest.approx((ratio, z))


@given(st.lists(st.lists(st.sampled_from(["Tax", "tax", "war", "é", "42", "!"])), min_size=1))
@settings(max_examples=30, deadline=None, derandomize=True)
def test_counts_and_contexts_agree_with_a_plain_count(texts):
    texts = [*texts, ["war"]]
    plain = Counter(word.lower() for text in texts for word in text if word.isalpha())
    data = {"text": [" ".join(text) for text in texts]}
    assert dict(lect.count_words(data).frequencies["word", "count"].rows()) == plain
    assert lect.find_contexts(data, "TAX").matches.height == plain["tax"]


def test_one_documents_pet_word_is_no_difference_between_groups():
    rows = pl.DataFrame({"document": np.arange(400) // 10, "by": np.arange(400) // 10 % 2})
    rows = rows.with_columns(
        text=pl.when(document=0).then(pl.lit("we say zebra zebra")).otherwise(pl.lit("we say so"))
    )
    assert lect.count_words(rows, by="by").is_noise
    assert not lect.count_words(rows, by="by", group="none").is_noise


def test_a_context_keeps_its_spelling_and_its_row_and_stays_in_its_text():
    data = {"text": ["No new\nTaxes!", "new", "taxes, (new taxation)", None], "row": list("abcd")}
    found = lect.find_contexts(data, "new tax*", window=1).to_frame()
    assert found.rows() == [(1, "No", "new Taxes", "!", "a"), (3, "(", "new taxation", ")", "c")]
    assert lect.find_contexts(data, "(.+").matches.is_empty()
    assert lect.find_contexts({"text": ["我们很喜欢这家店"]}, "喜欢").matches["match"][0] == "喜欢"


def passages(text, into, **settings):
    return lect.split_texts({"text": [text]}, into=into, **settings)["text"].to_list()


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mr. J. Smith of the U.S. Senate paid $3.50.", "“Why?” he asked.", "See No. 5!"],
        ["1. Das gilt z.B. für Dr. Weiß.", "Wirklich?"],
        ["He said “stop.”", "Then… he left."],
    ],
)
def test_sentences(sentences):
    assert passages(" ".join(sentences), "sentence") == sentences


def test_paragraphs_are_the_same_wrapped_or_not():
    import textwrap

    paragraphs = [f"Paragraph {n} has " + "several plain words " * 12 + "to it." for n in range(4)]
    wrapped = [textwrap.fill(paragraph, 70) for paragraph in paragraphs]
    for parts in (paragraphs, wrapped):
        for gap in ("\n", "\n\n", "\r\n \r\n"):
            assert passages(gap.join(parts), "paragraph") == paragraphs


@given(
    st.lists(st.sampled_from(["Aa", "b", ". ", "? ", " ", "\n", "\n\n", "Dr.", "7", "。", "”"])),
    st.sampled_from(["paragraph", "sentence", "window"]),
    st.integers(1, 4),
)
@settings(max_examples=150, deadline=None, derandomize=True)
def test_no_character_is_lost_or_repeated(pieces, into, size):
    text = "".join(["A ", *pieces])
    found = passages(text, into, size=size, min_words=size)
    assert "".join("".join(found).split()) == "".join(text.split()) and all(found)


def test_a_folder_is_split_with_its_sources(cli, write, tmp_path):
    write("One. Two.\n\nThree.", "speeches/left/a.txt")
    write("Four.", "speeches/right/b.txt")
    assert cli("corpus", "split", "speeches", "-o", "parts.csv", "--json").json["passages"] == 3
    cli("corpus", "split", "parts.csv", "--into", "sentence", "-o", "again.csv")
    first, again = (pl.read_csv(tmp_path / name) for name in ("parts.csv", "again.csv"))
    assert first["part", "text", "label"].rows() == [
        (1, "One. Two.", "left"),
        (2, "Three.", "left"),
        (1, "Four.", "right"),
    ]
    assert again["document"].to_list() == first["document"].gather([0, 0, 1, 2]).to_list()
    words = cli("corpus", "words", "parts.csv", "--by", "label", "--report", "r.html", "--json")
    assert words.json["tokens"] == 4
    assert cli("corpus", "context", "parts.csv", "t*", "--json").json["count"] == 2


def test_phrases_without_stop_words_are_ones_that_a_text_has():
    data = {"text": ["The weapons of mass destruction"]}
    for length, phrases in ((2, ["mass destruction"]), (3, ["weapons of mass"])):
        found = lect.count_words(data, length=length, stop_words=["the", "of"])
        assert found.frequencies["word"].to_list() == phrases


def test_a_phrase_never_spans_a_number_a_link_or_punctuation():
    data = {"text": ["We cut 300 jobs. Taxes rose, however.", "See http://a.org/b taxes rose"]}
    found = lect.count_words(data, length=2).frequencies
    assert found["word", "count"].rows() == [("taxes rose", 2), ("we cut", 1)]
