import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import lect
from lect.authors import NONE_OF_THESE
from lect.authors.delta import Styles
from lect.report.authors import build

WORDS = np.array([f"w{number}" for number in range(300)])


def simulated(texts_by, seed=0, spread=0.35):
    """Each author bends Zipf's law their own way, and each text bends it a little more."""
    random, rows = np.random.default_rng(seed), []
    for author, count in texts_by.items():
        habit = random.normal(0, spread, len(WORDS)) - np.log(np.arange(2, len(WORDS) + 2))
        for _ in range(count):
            odds = np.exp(habit + random.normal(0, 0.1, len(WORDS)))
            words = random.choice(WORDS, random.integers(800, 2500), p=odds / odds.sum())
            rows.append((f"{author}-{len(rows)}", author, " ".join(words)))
    return pl.DataFrame(rows, ["id", "author", "text"], orient="row")


@pytest.fixture(scope="module")
def corpus():
    frame = simulated({"Ann": 20, "Bo": 6, "Cy": 6, "Stranger": 3})
    hidden = pl.int_range(35).is_in([0, 20, 26, 32, 33, 34])
    return frame.with_columns(pl.when(~hidden).then("author").alias("author"))


@pytest.fixture(scope="module")
def result(corpus):
    return lect.attribute_authors(corpus)


@pytest.mark.parametrize("row", [0, 4, 8, 9])
@pytest.mark.parametrize("works", [np.arange(10), np.array([0, 1, 0, 2, 3, 3, 0, 4, 5, 6])])
def test_distances_equal_a_plain_refit_without_the_work(row, works):
    rates = np.random.default_rng(0).random((10, 30)) / 100
    authors = np.array([0, 1, 0, 0, 1, 1, 0, 0, 2, -1])
    found = Styles(rates, authors, works).distances(np.arange(len(rates)), np.array([7, 30]))[row]
    labels = np.where(works == works[row], -1, authors)
    present = np.unique(labels[labels >= 0])
    centre = np.mean([rates[labels == author].mean(axis=0) for author in present], axis=0)
    scores = (rates - centre) / rates[labels >= 0].std(axis=0, ddof=1)
    for step, size in enumerate([7, 30]):
        for measure, (metric, unit) in enumerate([("cosine", 1), ("cityblock", size)]):
            for author in present:
                text, own = scores[[row], :size], scores[labels == author, :size]
                expected = [cdist(text, [own.mean(axis=0)], metric), cdist(text, own, metric)]
                assert found[measure, :, step, author] == pytest.approx(
                    [distances.min() / unit for distances in expected], abs=1e-5
                )
    assert np.isinf(found[..., 2]).all() == (row == 8)


def test_unknown_texts_go_to_their_author_or_to_none(result):
    unknown = result.unknown()
    assert unknown["predicted"].to_list() == ["Ann", "Bo", "Cy", *[NONE_OF_THESE] * 3]
    assert unknown["text"][0] == "Ann-0" and unknown["steadiness"][0] > 0.9
    assert result.accuracy.value == 1 and result.baseline == 19 / 29


def test_the_fit_is_calibrated_on_texts_it_has_not_seen():
    frame = simulated({"a": 110, "b": 110, "c": 110}, seed=3)
    frame = frame.with_columns(pl.when(pl.int_range(330) % 110 < 15).then("author").alias("author"))
    fit = lect.attribute_authors(frame).unknown()["fit"]
    assert (fit < 0.02).mean() < 0.06 and 0.3 < fit.median() < 0.7


def test_the_deciding_word_is_the_planted_one():
    frame = simulated({"a": 15, "b": 15}, spread=0)
    habit = pl.when(pl.col("author") == "a").then(pl.lit(" upon" * 60)).otherwise(pl.lit(""))
    result = lect.attribute_authors(frame.with_columns(pl.col("text") + habit), sizes=[30])
    pulls = pl.concat(result.explain(row, 30).select("word", "pull") for row in range(30))
    assert pulls.group_by("word").sum().sort("pull")["word"][-1] == "upon"
    assert result.verdicts["deciding_words"][:15].str.contains(r"upon\+").mean() > 0.5
    assert result.verdicts["deciding_words"][15:].str.contains("upon−").mean() > 0.5


def test_order_threads_names_and_other_unknown_texts_change_nothing(corpus, result):
    with lect.using(jobs=1):
        assert lect.attribute_authors(corpus.reverse()).verdicts.reverse().equals(result.verdicts)
    assert lect.attribute_authors(corpus.head(32)).verdicts.equals(result.verdicts.head(32))
    renamed = lect.attribute_authors(corpus.with_columns(pl.col("author").replace("Ann", "Zoe")))
    assert renamed.verdicts["fit"].to_list() == pytest.approx(result.verdicts["fit"], abs=1e-5)


def test_copies_empty_texts_and_lone_texts(corpus):
    extra = pl.DataFrame({"id": ["empty"], "author": ["Ann"], "text": ["..."]})
    lone = corpus.tail(1).with_columns(author=pl.lit("Di"))
    result = lect.attribute_authors(
        pl.concat([corpus.head(32), corpus[1].with_columns(id=pl.lit("copy")), extra, lone])
    )
    assert result.to_dict()["tested"] == 29
    assert result.verdicts["predicted"].tail(3).to_list() == ["Ann", None, None]
    assert len(result.notes) == 3


@pytest.mark.parametrize("named", ["column", "title", "given"])
def test_parts_of_a_book_do_not_vouch_for_each_other(named):
    # Each book has a style of its own, and its author none.
    parts = simulated({f"book{letter}": 4 for letter in "abcdefghijkl"})
    parts = parts.select("id", "text", book="author", author=pl.int_range(48) // 16)
    frame, settings = {
        "column": (parts.drop("id"), {}),
        "title": (parts.drop("book"), {}),
        "given": (parts.drop("id").rename({"book": "tome"}), {"group": "tome"}),
    }[named]
    result = lect.attribute_authors(frame, **settings)
    assert result.accuracy.value < 0.6 and "told from chance" in result.summary()[0]
    alone = lect.attribute_authors(frame, group="none")
    assert alone.accuracy.value > 0.85 and not alone.is_noise


def test_candidates_and_a_closed_set(corpus):
    result = lect.attribute_authors(corpus, candidates=["ann", "bo"])
    assert set(result.verdicts["predicted"][26:32]) == {NONE_OF_THESE}
    closed = lect.attribute_authors(corpus, measure="burrows", rule="nearest", none_below=0)
    assert NONE_OF_THESE not in closed.verdicts["predicted"]


def test_four_known_texts_are_enough():
    result = lect.attribute_authors(simulated({"a": 2, "b": 2}))
    assert result.accuracy.value == 1 and "few known works" in result.notes[0]
    assert "Map of styles" in build(result).html()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"candidates": ["Ann"]}, "at least 2 authors with at least 2"),
        ({"candidates": ["Ann", "Bob"]}, "Did you mean 'Bo'"),
        ({"sizes": [1]}, "from 2"),
        ({"measure": "eder"}, "cosine"),
    ],
)
def test_mistakes(corpus, settings, message):
    with pytest.raises(lect.LectError, match=message):
        lect.attribute_authors(corpus, **settings)


def test_a_text_too_short_to_judge_gets_no_name(corpus, result):
    stranger = corpus["text"][34].split()
    texts = ["w0", "bonjour mes amis", " ".join(stranger[:40]), " ".join(stranger[:400])]
    known = corpus.drop_nulls("author")
    frame = pl.concat([known, pl.DataFrame({"text": texts})], how="diagonal")
    found = lect.attribute_authors(frame)
    shown = found.unknown().select("predicted", "fit", "steadiness").rows()
    assert shown == [("too short", None, None)] * 4
    assert found.verdicts.head(29).equals(result.verdicts.filter(corpus["author"].is_not_null()))
    assert "too few to judge" in found.notes[0] and "words that decide" not in build(found).html()
    assert "too short" not in lect.attribute_authors(frame, none_below=0).verdicts["predicted"]


def test_short_texts_are_judged_among_their_like(corpus):
    cut = corpus.with_columns(pl.col("text").str.split(" ").list.head(300).list.join(" "))
    assert "too short" not in lect.attribute_authors(cut).verdicts["predicted"]
