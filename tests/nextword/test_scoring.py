import numpy as np
import pytest

from lect import LectError, NextWordModel, compare_next_word_models, write_report
from lect.nextword.evaluation import type_lines


def test_scores_follow_their_definitions():
    asked = []

    def suggest(text):
        asked.append(text)
        return ["Elephant"] if text.endswith("el") else ["The", "big", "won't"]

    scores = type_lines(["the big elephant won’t go", "#a-b!"], suggest, ["big"])
    # "go" has nothing after it. The elephant costs two letters and a key; the last two, full price.
    assert asked[:5] == ["", "the ", "the big ", "the big e", "the big el"]
    assert scores.words == 6
    assert (scores.top1.value, scores.top3.value) == pytest.approx((1 / 6, 3 / 6))
    assert scores.score.value == pytest.approx((3 + 2 + 1) / 18)
    assert scores.baseline_top3.value == pytest.approx(1 / 6)
    keys, pressed = 4 + 4 + 9 + 6 + 3 + 2, 1 + 1 + 3 + 1 + 3 + 2
    assert scores.keystroke_savings.value == pytest.approx(1 - pressed / keys)


def test_a_word_is_scored_before_it_is_learned():
    events = []

    def suggest(text):
        events.append(text)
        return []

    lines = ["one two-three four.", "five six"]
    type_lines(lines, suggest, (), lambda piece, new: events.append((piece, new)), False)
    assert events == [
        *("", ("one", True), "one ", "one two-", (" two-three", False)),
        *("one two-three ", (" four.", False), "", ("five six", True)),
    ]


def test_intervals_widen_when_a_line_goes_all_right_or_all_wrong():
    def width(lines):
        top3 = type_lines(lines, lambda text: ["a"], (), keystrokes=False).top3
        return top3.high - top3.low

    assert width(["a a a a a a.", "b b b b b b."] * 30) > 2 * width(["a b a b a b."] * 60)


def test_the_score_from_training_is_honest(model, lines, unseen):
    held = model.describe().estimate("top3").value
    assert held == pytest.approx(model.score(unseen), abs=0.05)
    assert model.describe().estimate("baseline_top3").value < held < model.score(lines[:30]) - 0.3


def test_only_kneser_ney_has_a_perplexity(lines, unseen):
    scores = NextWordModel("stupid-backoff").fit(lines[:50]).test(unseen[:3])
    assert scores.facts["perplexity"] is None
    assert scores.to_dict()["top3"] == scores.scores.overall["top3"].value


def test_nothing_to_score_is_an_error(tiny):
    with pytest.raises(LectError, match="no word"):
        tiny.test(["word", "?"])


def test_a_comparison_varies_one_setting_at_a_time(lines, tmp_path):
    settings = {"orders": [2, 4], "samples": [0.1, 1.0], "sizes": [0.1]}
    comparison = compare_next_word_models(iter(lines[:400]), methods=["kneser-ney"], **settings)
    _, fourth, sampled, whole, small = comparison.to_frame().drop("varied").to_dicts()
    assert fourth == whole
    assert sampled["tokens"] < 0.2 * whole["tokens"]
    assert sampled["top3"] < whole["top3"] < 0.4
    assert small["model_mb"] < 0.1 < whole["model_mb"]
    write_report(comparison, tmp_path / "r.html")
    assert "Megabytes" in (tmp_path / "r.html").read_text("utf-8")


def test_text_without_spaces_is_scored_by_the_character():
    lines = [f"{who}{what}很好吃。" for who in "我你他她它" for what in "鱼肉饭面汤菜"]
    scores = NextWordModel().fit(lines).test(["他们的饭很好吃。"])
    assert scores.facts["words"] == 7
    assert scores.scores.overall["top1"].value >= 3 / 7


def test_top3_with_case_counts_only_the_right_capitals():
    scores = type_lines(["The the THE x"], lambda text: ["the"], (), keystrokes=False)
    assert (scores.top3.value, scores.top3_cased.value) == pytest.approx((1, 1 / 3))


def test_shuffled_words_are_called_noise_first(model, lines):
    words = np.random.default_rng(0).permutation(" ".join(lines).split())
    noise = NextWordModel().fit(" ".join(line) for line in np.array_split(words, 2000))
    assert noise.evaluation_.is_noise and not model.evaluation_.is_noise
    assert "no better than the baseline" in noise.describe().summary()[0]
