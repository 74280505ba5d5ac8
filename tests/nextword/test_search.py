"""The search and the mixture's kernels, against scans and plain NumPy."""

from collections import Counter

import numpy as np
import pytest

from lect import NextWordModel, Profile
from lect.nextword import search
from lect.nextword.components import mixture, network, network_training
from lect.nextword.components.classes import cluster_words
from lect.nextword.cursor import read_cursor
from lect.nextword.ngrams.vocabulary import BREAK
from lect.nextword.suggestions.query import Query
from lect.nextword.suggestions.ranking import rank


def scan_all(predictor, found):
    """The score of every word, the profile's own included."""
    situation, index, tables = found.situation, predictor.index, predictor.tables
    ngrams = np.zeros(len(predictor.vocabulary))
    for start, stop, weight, _, _ in situation.runs[::-1]:
        ngrams[index.words[start:stop]] = 10 ** ((index.values[start:stop] + weight) / 2048)
    scores = np.zeros(len(ngrams) + 5000)
    by_class = situation.odds[tables.classes] * tables.shares
    scores[: len(ngrams)] = situation.weights[:2] @ [ngrams, by_class]

    def add(recalled, weights):
        np.add.at(
            scores, recalled.words, recalled.shares * np.repeat(weights, np.diff(recalled.bounds))
        )

    add(situation.recent, situation.weights[2:])
    if found.evidence:
        scores *= found.evidence.weights[0]
        add(found.evidence.recalled, found.evidence.weights[1:])
    return scores


def cuts(lines, step):
    return [line[:end] for line in lines for end in range(0, len(line), step)]


@pytest.mark.parametrize("kind", ["mixed", "personal", "stupid-backoff"])
def test_the_best_words_equal_a_scan_of_the_vocabulary(model, lines, unseen, addresses, kind):
    model = NextWordModel(kind).fit(lines[:200]) if kind == "stupid-backoff" else model
    predictor, profile, random = model.predictor_, Profile(), np.random.default_rng(0)
    profile.learn(addresses[2018])
    offered = predictor.tables.offered
    for at, text in enumerate(cuts(unseen[:25], 13)):
        n = (1, 3, 20)[at % 3]
        with profile.view(predictor) as personal:
            query = Query(predictor, text, personal if kind == "personal" else None)
        scores, (numbers, best) = scan_all(predictor, query), query.best(n)
        scores[: len(offered)] *= offered
        assert best == pytest.approx(-np.sort(-scores)[:n], rel=1e-6)
        assert best == pytest.approx(scores[numbers], rel=1e-6)
        assert len(set(numbers)) == n
        some = np.flatnonzero(random.random(len(scores)) < (1, 0.3, 0.01)[at % 3]).astype(np.int32)
        assert np.allclose(query.probabilities(some), scores[some], rtol=1e-6, atol=0)


def test_asking_for_more_words_keeps_the_first(model, unseen):
    for text in cuts(unseen[:12], 11):
        assert rank(Query(model.predictor_, text), 9).words[:2] == model.suggest(text, 2)


def test_the_top_places_equal_a_sort():
    scores = np.random.default_rng(0).integers(-3, 20, 200).astype(float)
    for wanted in (1, 7, 500):
        expected = np.argsort(-scores, kind="stable")[: min(wanted, (scores > 0).sum())]
        assert search.top_places(scores, wanted).tolist() == expected.tolist()


def test_a_tie_goes_to_the_commoner_word_and_then_the_earlier():
    model = NextWordModel("stupid-backoff").fit(["go west", "go east", "go north", "north north"])
    assert model.suggest("go ") == ["north", "east", "west"]


def test_the_mixture_sums_to_one(model, unseen):
    for text in cuts(unseen[:8], 70):
        found = Query(model.predictor_, text)
        assert scan_all(model.predictor_, found).sum() == pytest.approx(1, abs=0.003)


def test_the_mixture_beats_the_ngrams_alone(model, lines, unseen):
    mixed, alone = model.test(unseen[:40]), NextWordModel(mix=False).fit(lines).test(unseen[:40])
    assert mixed.facts["perplexity"] < 0.97 * alone.facts["perplexity"]
    assert (
        mixed.scores.overall["keystroke_savings"].value
        > alone.scores.overall["keystroke_savings"].value
    )


def test_the_network_equals_numpy(model, unseen):
    predictor = model.predictor_
    classes, ranks, own, inputs, outputs = weights = predictor.network.weights
    count = outputs.shape[1]
    for text in ("", "We", "An old line\nWe will ", unseen[3][:200]):
        history = read_cursor(text, predictor.vocabulary, True).history
        line = history[np.flatnonzero(history == BREAK)[-1] :][::-1]
        back = np.r_[line, [BREAK] * 5][:5]
        rows = np.arange(5) * count + classes[back]
        words, pairs = 5 * count, 5 * count + 3 * own
        pair = pairs + (rows[0] * 7919 + rows[1] * 104729) % (len(inputs) - pairs)
        total = inputs[[*rows, words + ranks[back[0]], words + own + ranks[back[1]], pair]].sum(0)
        total += 0.93 ** np.arange(len(line)) @ inputs[words + 2 * own + ranks[line].astype(int)]
        odds = np.exp(np.r_[1, np.maximum(total[1:], 0)] @ outputs)
        found = network.class_probabilities(weights, history)
        assert found == pytest.approx(odds / odds.sum(), rel=1e-3)


def test_a_descent_step_equals_numpy():
    slopes = np.random.default_rng(0).normal(size=(3, 64)).astype(np.float32)
    rows = np.c_[np.arange(27).reshape(3, 9), [1, 0, 1]].astype(np.int32)
    inputs, history = np.zeros((27, 64), np.float32), np.ones(27, np.float32)
    network_training._descend(inputs, history, rows, slopes, 1.0)
    fading = slopes.copy()
    fading[0] += 0.93 * slopes[1]
    for found, slope, rate in ((rows[:, 0], slopes, 0.5), (rows[:, 8], fading, 0.13)):
        expected = -rate * slope / np.sqrt(1 + (slope**2).sum(axis=1, keepdims=True))
        assert inputs[found] == pytest.approx(expected, rel=1e-4, abs=1e-7)


def test_the_sampled_softmax_has_numpys_gradients():
    random = np.random.default_rng(0)
    hidden = np.maximum(random.normal(size=(64, 64)), 0).astype(np.float32)
    outputs = random.normal(0, 0.2, (10, 64)).astype(np.float32)
    targets = random.integers(0, 10, 64, np.int16)
    slopes, change, expected = np.empty_like(hidden), np.zeros_like(outputs), np.zeros((10, 64))
    network_training._contrast(hidden, targets, outputs, slopes, change)
    for rows in (slice(0, None, 2), slice(1, None, 2)):
        vectors = outputs[targets[rows]]
        odds = np.exp(hidden[rows] @ vectors.T)
        errors = odds / odds.sum(axis=1, keepdims=True) - np.eye(32)
        by_unit = (errors @ vectors) * (hidden[rows] > 0)
        assert slopes[rows, 1:] == pytest.approx(by_unit[:, 1:], abs=2e-3)
        np.add.at(expected, targets[rows], errors.T @ hidden[rows])
    assert change == pytest.approx(expected, abs=0.02)
    assert not slopes[:, 0].any()


def test_words_that_keep_the_same_company_share_a_class():
    random = np.random.default_rng(0)
    nouns, verbs = random.integers(4, 14, 500), random.integers(14, 24, 500)
    ones = np.ones(500, int)
    stream = np.c_[2 * ones, nouns, 3 * ones, verbs, ones].ravel().astype(np.int32)
    classes = cluster_words(stream, np.r_[0:5, 14, 5:14, 15:24].astype(np.int32), 4, 2)
    assert len(set(classes[4:14])) == len(set(classes[14:])) == 1
    assert len(set(classes)) == 6


def test_recent_text_gives_words_pairs_and_phrases():
    history = np.array([BREAK, 5, 6, 7, 4, 6, 8, 0, 5, 6], np.int32)
    classes = np.array([0] * 8 + [1], np.int16)
    odds, priors = np.array([0.5, 0.5], np.float32), np.array([0.5, 0.125])
    _, *found = mixture.recall_recent(odds, priors, classes, history)
    words = Counter({4: 1, 5: 2, 6: 2, 7: 1, 8: 4})
    for word in range(9):
        expected = [words[word] / 10, 0.5 * (word in (7, 8)), float(word == 7)]
        assert mixture.shares_of(word, *found) == pytest.approx(expected)


def test_the_gate_finds_weights_that_depend_on_the_situation():
    random = np.random.default_rng(0)
    features = np.zeros((4000, mixture.FEATURES))
    features[:, 0], features[:, 1] = 1, random.integers(2, size=4000)
    first_is_right = random.random(4000) < np.where(features[:, 1], 0.9, 0.3)
    probabilities = np.c_[first_is_right, ~first_is_right, np.zeros((4000, 3))]
    gate, _ = mixture.fit_gate(features, np.tile(np.arange(5) < 2, (4000, 1)), probabilities)
    odds, nothing = np.zeros(1, np.float32), np.zeros(4, np.int64)
    for runs, expected in (([[5, 6, 0, 1, 2], [0, 5, 0, 0, -1]], 0.9), ([[0, 5, 0, 0, -1]], 0.3)):
        weights = mixture.gate_weights(gate, np.array(runs), odds, nothing)[1]
        assert weights == pytest.approx([expected, 1 - expected, 0, 0, 0], abs=0.03)
