import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lect import LectError, NextWordModel, Profile
from lect.nextword.profile import personal


def counts(profile):
    return dict(profile.words().to_frame().rows())


def test_a_new_word_is_offered_once_it_has_been_written_twice(model):
    profile = Profile()
    profile.learn("We love our dog Zorblat")
    assert model.suggest("our dog Zorbl", profile=profile) == []
    profile.learn("Zorblat is a good dog, our dog Zorblat")
    assert model.suggest("our dog ", profile=profile)[0] == "Zorblat"
    assert model.suggest("zorbl", profile=profile) == ["Zorblat"]
    assert "Zorblat" not in model.suggest("our dog a", 50, profile)
    assert model.suggest("zorbl") == []


def test_a_typo_in_a_learned_word_is_tolerated(model):
    profile = Profile()
    profile.learn(["our dog Zorblat"] * 2)
    assert model.suggest("our dog Zrobla", profile=profile) == ["Zorblat"]


def test_typos_addresses_and_numbers_are_not_offered(model, tmp_path):
    with Profile(tmp_path / "p") as profile:
        profile.learn(["mail ann@example.org call 5551234567 see www.example.org"] * 3)
        profile.learn("my gvoernment pin 2009")
        for text in ("mail ", "mail ann", "call ", "call 555", "see ", "my ", "my gvo", "pin "):
            offered = " ".join(model.suggest(text, 10, profile))
            assert not any(part in offered for part in ("example", "555", "gvoe", "2009"))
    assert not any(part in (tmp_path / "p").read_bytes() for part in (b"example", b"5551234"))


def test_a_forgotten_word_leaves_the_file(model, tmp_path):
    with Profile(tmp_path / "p") as profile:
        profile.learn(["We met Zorblat and zorblat's dog at #Zorblat"] * 400)
        assert model.suggest("We met ", 1, profile) == ["Zorblat"]
        assert profile.forget("ZORBLAT") == 1200
        assert model.suggest("We met Zorbl", profile=profile) == []
        assert counts(profile) == dict.fromkeys(["we", "met", "and", "dog", "at"], 400)
        assert [file.name for file in tmp_path.iterdir()] == ["p"]
        assert b"zorblat" not in (tmp_path / "p").read_bytes().lower()


def test_a_blocked_word_is_never_offered_until_it_is_unblocked(model, tmp_path):
    with Profile(tmp_path / "p") as profile:
        profile.learn(["the United Zorblat"] * 3)
        profile.block("states", "Zorblat")
    with Profile(tmp_path / "p") as profile:
        assert not {"States", "Zorblat"} & set(model.suggest("the United ", 1000, profile))
        assert profile.words().to_dict()["blocked"] == ["states", "zorblat"]
        profile.unblock("States", "zorblat")
        assert set(model.suggest("the United ", 2, profile)) == {"States", "Zorblat"}
        with pytest.raises(LectError, match="not one word"):
            profile.block("two words")


def test_erasing_leaves_nothing(model, tmp_path):
    with Profile(tmp_path / "p") as profile:
        profile.learn(["our dog Zorblat"] * 3)
        profile.block("quux")
        profile.erase()
        assert model.suggest("our dog ", 9, profile) == model.suggest("our dog ", 9)
    assert not any(word in (tmp_path / "p").read_bytes() for word in (b"Zorblat", b"quux"))


def test_feeding_word_by_word_or_reopening_changes_nothing(model, addresses, tmp_path):
    lines, typed = addresses[2018][:90], Profile()
    for line in lines:
        for at, word in enumerate(line.split()):
            typed.learn(word, new_line=not at)
        model.suggest("", profile=typed)
    with Profile(tmp_path / "p") as imported:
        assert imported.learn(lines) > personal._RING
    with Profile(tmp_path / "p") as reopened:
        for text in ("", "We have ", "of our gr"):
            assert (
                model.explain(text, 9, typed)
                .to_frame()
                .equals(model.explain(text, 9, reopened).to_frame())
            )


def test_the_weight_rises_for_one_writer_and_falls_for_text_like_no_other(model, addresses):
    def weight(lines):
        profile = Profile()
        profile.learn(lines)
        with profile.view(model.predictor_) as view:
            return 1 - view._weights[0, 0]

    words = np.random.default_rng(0).permutation(model.predictor_.vocabulary.words[200:])
    assert weight([" ".join(words[:1000])]) < 0.01 < 0.1 < weight(addresses[2018])


def test_learning_helps_a_new_writer_and_changes_no_given_profile(model, addresses):
    lines, profile = addresses[2018][:45], Profile()
    learned = model.test(lines, learn=True, profile=profile)
    assert (
        learned.scores.overall["keystroke_savings"].value
        > model.test(lines).scores.overall["keystroke_savings"].value + 0.005
    )
    assert counts(profile) == {}


def test_weights_equal_plain_expectation_maximisation():
    random = np.random.default_rng(0)
    probabilities, prior = random.random((50, 4)), personal._PRIOR
    weights = prior / prior.sum()
    for _ in range(personal._ROUNDS):
        joint = weights * probabilities
        weights = (joint / joint.sum(axis=1, keepdims=True)).sum(axis=0) + prior
        weights /= weights.sum()
    assert personal._fit_weights(probabilities, np.full(50, 4))[4] == pytest.approx(weights)


def test_two_openers_and_many_threads_lose_nothing(tmp_path):
    with Profile(tmp_path / "p") as one, Profile(tmp_path / "p") as other:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda profile: profile.learn("word secret"), [one, other] * 6))
        other.forget("secret")
        assert counts(one) == counts(other) == {"word": 12}


def test_a_kill_loses_nothing_acknowledged(tmp_path):
    script = (
        "import sys, itertools, lect\n"
        "profile = lect.Profile(sys.argv[1])\n"
        "for n in itertools.count(1):\n"
        "    profile.learn('word')\n"
        "    print(n, flush=True)"
    )
    command = [sys.executable, "-c", script, tmp_path / "p"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        first = [writer.stdout.readline() for _ in range(15)]
        writer.kill()
        acknowledged = int([*first, *writer.stdout][-1])
    with Profile(tmp_path / "p") as profile:
        assert counts(profile)["word"] - acknowledged in (0, 1)


def test_other_files_are_refused_and_left_whole(tmp_path):
    (tmp_path / "notes.txt").write_text("My notes.\n" * 50)
    Profile(tmp_path / "newer").close()
    for name, statement in (("other", "CREATE TABLE t (x)"), ("newer", "PRAGMA user_version = 99")):
        database = sqlite3.connect(tmp_path / name)
        database.execute(statement)
        database.close()
    for name, message in (("notes.txt", "not a lect"), ("other", "not a lect"), ("newer", "newer")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(LectError, match=message):
            Profile(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_only_its_owner_can_read_a_profile(tmp_path):
    Profile(tmp_path / "p").close()
    assert (tmp_path / "p").stat().st_mode & 0o077 == 0


GROUPED = "card 4111 2222 3333 4444 or ring (020) 7946 - 0958 by 9/11 in 2009, 20 times"
PUBLIC = {"9", "11", "2009", "20"}


@pytest.mark.parametrize("piecemeal", [False, True])
def test_digit_groups_are_one_long_number_however_they_arrive(tmp_path, piecemeal):
    for at, piece in enumerate(GROUPED.split() if piecemeal else [GROUPED]):
        with Profile(tmp_path / "p") as profile:
            profile.learn(piece, new_line=at == 0)
            learned = counts(profile)
    assert set(filter(str.isdigit, learned)) == PUBLIC
    assert not any(group in (tmp_path / "p").read_bytes() for group in (b"4111", b"020", b"0958"))


def test_numbers_on_separate_lines_are_not_joined():
    profile = Profile()
    profile.learn("in 2009\n2010")
    profile.learn("2011")
    profile.learn("was 2012", new_line=False)
    assert set(counts(profile)) == {"in", "was", "2009", "2010", "2011", "2012"}


def test_a_model_keeps_no_digit_groups():
    model = NextWordModel().fit([GROUPED] * 2)
    assert set(filter(str.isdigit, model.suggest("card 4111 ", 50))) == PUBLIC


def test_inspect_describes_a_profile(cli):
    with Profile("me.profile") as profile:
        profile.learn("our dog, our cat")
        profile.block("rat")
    found = cli("inspect", "me.profile", "--json").json
    assert (found["words_written"], found["distinct_words"], found["blocked_words"]) == (4, 3, 1)
