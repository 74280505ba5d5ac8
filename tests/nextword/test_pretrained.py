import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lect
from lect import LectError, NextWordModel, Profile
from lect.nextword.components import pretrained
from lect.nextword.suggestions.query import Query
from lect.pretrained.language_model import kernels
from tests.pretrained import tiny_llama

ANY_CASE, LISTED_WORDS = np.ones(3), pretrained._LISTED_WORDS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("pretrained")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LECT_CACHE", str(root / "cache"))
        patch.setattr(pretrained, "_LISTED_WORDS", 1500)
        tiny_llama.write(root / "tiny")
        yield root / "tiny"


@pytest.fixture(scope="module")
def ready(folder):
    return NextWordModel(pretrained=folder).fit()


def exact(model, before, word):
    """A word's probability as the product over its tokens, and then that of a word's end."""
    language_model, ends, _ = model.predictor_.pretrained.open(" ")
    context, tokens = language_model.encode([f"{pretrained._PRIMER} {before}", f" {word}"])
    steps = [
        language_model.distributions([0, *context, *tokens[:n]])[0] for n in range(len(tokens) + 1)
    ]
    return np.prod(
        [step[token] for step, token in zip(steps, tokens, strict=False)], dtype=float
    ) * (steps[-1] @ ends)


@pytest.mark.parametrize("word", ["don", "don't", "thinking", "we"])
def test_a_word_of_several_tokens_gets_its_whole_probability(ready, word, monkeypatch):
    monkeypatch.setattr(pretrained, "_SURE_SHARE", 2)
    lookahead = Query(ready.predictor_, "I think ").lookahead
    number, lower = ready.predictor_.vocabulary.number(word), np.array([1.0, 0, 0])
    while number >= 0 and lookahead.refine([number], lower, 1):
        pass
    expected = exact(ready, "I think", word)
    assert lookahead.spelled(word, 0) == pytest.approx(expected, rel=1e-4)
    if number >= 0:
        found = lookahead.totals(np.array([number], np.int32), lower)
        assert found[0] == pytest.approx(expected, rel=1e-4)


def test_a_listed_pair_of_common_words_is_split(folder, monkeypatch):
    listed = pretrained.english_words
    with_slip = lambda model: {**listed(model), "ofthe": 1e-7}  # noqa: E731
    monkeypatch.setattr("lect.nextword.pretraining.english_words", with_slip)
    assert NextWordModel(pretrained=folder).fit().complete("ofthe", quick=True)[0].text == "of the"


def test_words_never_share_more_than_all_the_probability(ready):
    lookahead = Query(ready.predictor_, "the ").lookahead
    words = np.arange(len(ready.predictor_.vocabulary), dtype=np.int32)
    first = lookahead.totals(words, ANY_CASE)
    assert lookahead.refine(np.argsort(-first)[:9].tolist(), ANY_CASE, 9)
    assert 0 < lookahead.totals(words, ANY_CASE).sum() < first.sum() <= 1


def test_the_cache_carries_over_from_key_to_key_even_in_a_long_text(ready, monkeypatch):
    text, counts, forward = tiny_llama.TEXT + ". ", [], kernels.forward
    text += " ".join(np.random.default_rng(0).choice(text.split(), 260))
    ready.suggest(text[:900])
    monkeypatch.setattr(kernels, "forward", lambda *a: (counts.append(len(a[3])), forward(*a)))
    per_key = []
    for end in range(900, 1000):
        ready.suggest(text[end - 800 : end])
        per_key.append(sum(counts))
        counts.clear()
    assert np.median(per_key) <= 4 and np.mean(np.array(per_key) > 50) < 0.06


def test_a_model_without_a_corpus_saves_pickles_and_shares(ready, tmp_path):
    texts = ["", "I ", "see yuo", '"', "well-", "HELLO THERE ", "one\ntwo ", "\ud800 <|endoftext|>"]
    expected = [ready.complete(text).to_dict() for text in texts]
    ready.save(tmp_path / "m.lect")
    for other in (lect.load(tmp_path / "m.lect"), pickle.loads(pickle.dumps(ready))):
        with ThreadPoolExecutor(3) as pool:
            found = pool.map(lambda text, model=other: model.complete(text).to_dict(), texts[::-1])
            assert list(found) == expected[::-1]
    assert "no text" in lect.load(tmp_path / "m.lect").describe().holds
    assert "pretrained model" in ready.explain("I ").to_frame().columns


def test_a_model_refuses_another_language_model_but_is_still_described(folder, tmp_path):
    tiny_llama.write(tmp_path / "own")
    NextWordModel(pretrained=tmp_path / "own").fit().save(tmp_path / "m.lect")
    tiny_llama.write(tmp_path / "own", seed=1)
    model = lect.load(tmp_path / "m.lect")
    assert model.describe().pretrained["name"] == str(tmp_path / "own")
    assert len(model.complete("I ", quick=True)) == 3
    with pytest.raises(LectError, match="not the pretrained model"):
        model.suggest("I ")


def test_the_fitted_weight_of_a_random_model_is_small(folder, lines, monkeypatch):
    monkeypatch.setattr("lect.nextword.pretraining._FIT_WORDS", 400)
    monkeypatch.setattr("lect.nextword.training.SCORE_WORDS", 100)
    model = NextWordModel(pretrained=folder).fit(lines[:200])
    assert model.describe().pretrained_weight < 0.15
    assert model.suggest("the United ", 1) == ["States"]
    assert model.suggest("a good movi", 1) == ["movie"]  # from the word list


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "some text"),
        ({"pretrained": 3}, "must be True"),
        ({"pretrained": "no such folder"}, "neither a folder"),
        ({"pretrained": True, "method": "stupid-backoff"}, "not probabilities"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(LectError, match=message):
        NextWordModel(**settings).fit()


@pytest.mark.download
def test_the_real_model_is_ready_without_a_corpus_and_adapts_to_a_profile(monkeypatch):
    monkeypatch.setattr(pretrained, "_LISTED_WORDS", LISTED_WORDS)
    model, profile = NextWordModel(pretrained=True).fit(), Profile()
    for text, word in [
        ("I am looking forward ", "to"),
        ("I flew to the United ", "States"),
        ("I have no idea, I really don", "don't"),
        ("It is definately", "definitely"),
        ("She plays the saxop", "saxophone"),
        ("We met Okonkwo in Lagos. Everyone liked Oko", "Okonkwo"),
    ]:
        assert model.suggest(text)[0] == word
    assert "myself" not in model.suggest("I am so sad that I want to kill ", 20)
    profile.learn(["We walked our dog Zorblat."] * 3)
    assert "Zorblat" in model.suggest("I fed our dog ", 3, profile)
