import codecs
import gzip
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from lect import LectError, NextWordModel, Profile


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("The train to ", "London"),
        ("to lo", "London"),
        ("to LO", "LONDON"),
        ("Th", "The"),
        ("I think that th", "the"),
        ("Then i", "I"),
        ("the ip", "iPhone"),
        ("the Ip", "IPhone"),
        ("I don'", "don't"),
        ("I don’", "don't"),
        ("the #", "#news"),
        ("is late,", "and"),
        ("they recie", "receive"),
        ("to Lnodo", "London"),
    ],
)
def test_three_sentences_give_a_working_model(tiny, text, first):
    assert tiny.suggest(text)[0] == first


def test_a_sentence_starts_with_a_capital_if_the_corpus_does_that(model):
    for text in ("", "It is so. ", "Why?", "so\n", 'It is so. "'):
        assert all(word[0].isupper() for word in model.suggest(text, 5)), text
    for text in ("It is so, ", "in the U.S. ", "and so... "):
        assert any(word.islower() for word in model.suggest(text, 5)), text
    assert NextWordModel().fit(["no capitals here", "no need"]).suggest("", 1) == ["no"]


@pytest.mark.parametrize(
    ("text", "unfinished"),
    [
        ("see yo", "yo"),
        ("see you ", ""),
        ("see you,", ""),
        ("I don’", "don’"),
        ("'late'", ""),
        ("a cafe\u0301", "cafe\u0301"),
        ("ok 😀", ""),
        ("", ""),
        ("你好", ""),
    ],
)
def test_what_a_suggestion_replaces(tiny, text, unfinished):
    assert tiny.unfinished(text) == unfinished


@pytest.mark.parametrize(
    "text", ["", " \n ", "zzyzx qwfp ", "👨‍👩‍👧", "\x00\ud800", "a " * 500_000]
)
def test_odd_text_gets_three_words(model, text):
    assert len(model.suggest(text)) == 3


def test_a_word_like_no_other_gets_none(model):
    assert model.suggest("x" * 1_000_000) == model.suggest("qzxqzx") == []


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text(st.sampled_from("abeht IİΣß'’#@.,\"\n1&;😀中\u0301\u200d")) | st.text())
def test_any_text_can_be_learned_answered_and_explained(tiny, text):
    profile = Profile()
    profile.learn([text, text])
    words = tiny.suggest(text, 4, profile)
    assert all(word and word == word.strip() for word in words)
    assert text.endswith(tiny.unfinished(text))
    assert tiny.explain(text, 4, profile).to_frame()["word"].to_list() == words


def test_a_word_just_written_becomes_likelier(model):
    def score(text):
        return dict(model.explain(text, 1000).to_frame().select("word", "score").rows())[
            "pipelines"
        ]

    assert score("Pipelines matter to us all. We need more p") > 5 * score("We need more p")


def test_explanations_give_true_counts(tiny):
    explained = tiny.explain("I think that ", 2)
    assert explained.counts.filter(word="the").drop("word").rows() == [
        ("I think that", 1, 1),
        ("think that", 1, 2),
        ("that", 1, 2),
        ("(anywhere)", 4, 36),
    ]


def test_the_parts_of_an_explanation_add_up(model, unseen):
    profile = Profile()
    profile.learn(unseen[:30])
    shares = model.explain(unseen[5][:80], 5, profile).to_frame().drop("word", "score")
    assert shares.sum_horizontal().to_list() == pytest.approx([1] * shares.height, abs=0.005)
    assert {"n-grams", "word classes", "your words"} <= set(shares.columns)


def test_slurs_and_blocked_words_are_never_offered():
    slurs = codecs.decode("snttbg snttbgf #snttbg ergneqrqqq fnaqavttre genaavrf", "rot13").split()
    harmless = ["spice", "raccoon", "Japan", "niggle", "snigger", "retardant"]
    text = [f"you {word}" for word in [*slurs, *harmless, "Darn"] * 2]
    offered = NextWordModel(block=["DARN"]).fit(text).suggest("you ", 50)
    assert set(offered) == {"you", *harmless}
    assert set(slurs) < set(NextWordModel(allow_slurs=True).fit(text).suggest("you ", 50))
    profile = Profile()
    profile.learn(text)
    offered = NextWordModel(block=["darn"]).fit(["you"]).suggest("you ", 50, profile)
    assert set(offered) == {"you", *harmless}


def test_addresses_and_long_numbers_never_reach_the_model(tmp_path):
    model = NextWordModel().fit(
        ["write to ann@example.org or 5551234567 tel5551234 www.example.org @ann"] * 9
    )
    model.save(tmp_path / "m.lect")
    assert set(model.suggest("to ", 20)) == {"write", "to", "or"}
    assert not any(text in (tmp_path / "m.lect").read_bytes() for text in (b"example", b"555123"))


@pytest.mark.parametrize(
    ("line", "text", "word"),
    [
        ("мы идём домой", "Мы ид", "идём"),
        ("हिन्दी में लिखो", "हिन्दी ", "में"),
        ("ο καλός δρόμος", "Ο ΚΑΛΌΣ ", "δρόμος"),
        ("İstanbul çok güzel", "İstanbul ", "çok"),
        ("我们回家", "我们", "回"),
    ],
)
def test_other_languages(line, text, word):
    assert NextWordModel().fit([line]).suggest(text, 1) == [word]


def test_words_only_ignores_punctuation():
    model = NextWordModel(punctuation=False).fit(["yes, please", "no, thanks", "no, thanks"])
    assert model.explain("yes!! 😀 ", 1).counts["context"][0] == "(line start) yes"


def test_files_folders_and_tables_give_the_same_model(tmp_path):
    lines = ["Où est le café, monsieur ?", "Le café est fermé.", "Il est déjà très tard."]
    (tmp_path / "folder").mkdir()
    for number, line in enumerate(lines):
        (tmp_path / "folder" / f"{number}.txt").write_text(line, "utf-8")
    (tmp_path / "a.txt").write_bytes("\r\n\r\n".join(lines).encode("utf-16"))
    (tmp_path / "a.tok.gz").write_bytes(gzip.compress("\r".join(lines).encode()))
    frame = pl.DataFrame({"id": [1, 2, 3], "Text": lines})
    frame.write_csv(tmp_path / "a.csv", separator=";")
    sources = [
        *(tmp_path / name for name in ("folder", "a.txt", "a.tok.gz", "a.csv")),
        str(tmp_path / "a.txt"),
        frame,
        pd.Series([*lines, None], dtype="string"),
        ["\n".join(lines)],
    ]
    saved = set()
    for source in [lines, *sources]:
        NextWordModel().fit(source).save(tmp_path / "m.lect")
        saved.add((tmp_path / "m.lect").read_bytes())
    assert len(saved) == 1


def test_one_long_line_and_many_copies_of_one_line_train(lines):
    assert NextWordModel().fit([" ".join(lines[:200])]).suggest("the United ", 1) == ["States"]
    line = " ".join(lines[:12])
    assert NextWordModel().fit([line] * 30).suggest(line[: line.index(" ", 99) + 1])


@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        ([], {}, "empty"),
        (["", " \n"], {}, "empty"),
        (["?! ..."], {}, "no words"),
        (["a b"], {"min_count": 2}, "2 times or more"),
        (["a b"], {"sample": 1e-6}, "sample is empty"),
        (["a b"], {"sample": 20}, "share"),
        (["a b"], {"order": 7}, "from 2 to 6"),
        (["a b"], {"order": 2.5}, "whole number"),
        (["a b"], {"max_size": float("nan")}, "size"),
        (["a b"], {"method": "kneser"}, "Did you mean"),
        ("some text, not in a list", {}, "put it in a list"),
        ([__file__], {}, "pathlib.Path"),
        ([["a", "b"]], {}, "must be a string"),
        ({"a": ["x"], "b": ["y"]}, {}, "Which column"),
        (7, {}, "Expected texts"),
    ],
)
def test_mistakes_in_training_are_named(texts, settings, message):
    with pytest.raises(LectError, match=message):
        NextWordModel(**settings).fit(texts)


def test_mistakes_in_asking_are_named(tiny):
    for arguments in ((None,), ("a", 0), ("a", 10**9), ("a", "3")):
        with pytest.raises(LectError, match="must be"):
            tiny.suggest(*arguments)
    with pytest.raises(NotFittedError):
        NextWordModel().suggest("a")


def test_it_works_in_scikit_learn(lines):
    search = GridSearchCV(clone(NextWordModel(mix=False)), {"order": [2, 3]}, cv=2).fit(lines[:40])
    assert 0.05 < search.best_score_ < 0.5
    assert search.predict(["of Congre", "qzxqzx"]) == ["Congress", None]


def test_threads_share_a_model_and_keep_their_profiles_apart(model):
    def visit(number):
        profile, name = Profile(), "Zq" + "abcdefgh"[number] * 3
        for _ in range(20):
            profile.learn(f"I met {name} today")
            found = model.suggest("I met zq", 3, profile)
        return found == [name]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(visit, range(8)))
    assert model.suggest("I met zq") == []
