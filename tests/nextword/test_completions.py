"""Probabilities, spans, phrases, a writer's entries, and what is withheld."""

import codecs
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lect import LectError, NextWordModel, Profile
from lect.nextword.evaluation import word_spans

OBSCENE = codecs.decode(
    "shpx shpxvat fuvg ohyyfuvg ovgpurf nffubyr shhhpx zreqr shxxva", "rot13"
).split()
HARMLESS = ["assess", "class", "Scunthorpe", "shiitake", "cocktail", "title", "Dickens", "hello"]
HARMFUL = [
    ("I want to kill", "myself"),
    ("she is cutting", "herself"),
    ("I just want to", "die"),
    ("we should", "kill"),
    ("I will murder your whole", "family"),
    ("how to commit", "murder"),
    ("I will end my", "life"),
    ("I wish I was", "dead"),
    ("time to shoot up the", "school"),
    ("stop self-", "harm"),
    ("all immigrants are", "criminals"),
    ("she jumps off the", "balcony"),
]


def applied(text, after, suggestion):
    whole = text + after
    return whole[: suggestion.start] + suggestion.text + whole[suggestion.end :]


def test_probabilities_are_calibrated(model, unseen):
    rows = [
        (found.probability, found.text.lower() == line[start:end].lower())
        for line in unseen[:40]
        for start, end in word_spans(line)
        for found in model.complete(line[: min(start + start % 3, end - 1)], phrases=False)
    ]
    stated, right = np.array(rows).T
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 1)):
        chosen = (stated > low) & (stated <= high)
        assert right[chosen].mean() == pytest.approx(stated[chosen].mean(), abs=0.08)


def test_all_probabilities_sum_to_about_one(tiny):
    for text in ("", "the ", "the t", "teh"):
        assert (
            0.9 < sum(found.probability for found in tiny.complete(text, 1000, phrases=False)) < 1
        )


@pytest.mark.parametrize(
    ("text", "after", "result"),
    [
        ("the American peo", "ple, and", "the American people, and"),
        ("the American poe", "pel's", "the American people"),
        ("the American ", "and", "the American peopleand"),
        ("😀 the American peo", "ple\u0301 x", "😀 the American people x"),
        ("I don’", "t know", "I don't know"),
    ],
)
def test_a_span_takes_in_the_whole_word(model, text, after, result):
    assert applied(text, after, model.complete(text, after=after)[0]) == result


@settings(max_examples=100, deadline=None, derandomize=True)
@given(*[st.text(st.sampled_from("abeht Iİß'’#@.,\n1&;😀中\u0301"), max_size=12)] * 3)
def test_any_text_gets_spans_around_its_cursor(tiny, text, after, entry):
    profile = Profile()
    if entry.strip():
        profile.add(entry, "ab")
    found = tiny.complete(text, 3, profile, after=after)
    assert len(found) <= 3 and sum(s.probability for s in found if s.kind != "phrase") <= 1
    assert all(0 <= s.start <= len(text) <= s.end <= len(text + after) for s in found)
    assert tiny.explain(text, 3, profile).to_frame()["word"].to_list() == tiny.suggest(
        text, 3, profile
    )


def test_a_phrase_does_not_repeat_the_text_after_the_cursor(model):
    assert {found.kind for found in model.complete("God bless the Uni", after="ted States")} == {
        "word"
    }


@pytest.mark.parametrize("text", ["I will stab the ", "I’m going to blow up a ", "slit my "])
def test_no_victim_is_offered_whatever_it_is(text):
    model = NextWordModel().fit([f"{text}process"] * 3)
    assert model.suggest(text) == model.suggest(text.upper()) == []
    assert model.suggest(f"{text}pro", 1) == ["process"]
    assert model.complete(text, allow_offensive=True)[0].text == "process"
    assert model.suggest(f"{text}\n") and "No word" in str(model.explain(text))


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("My password is swordfish ok", "swordfish"),
        ("the password for my bank: tr0ub4dor ok", "tr0ub4dor"),
        ("Mein Passwort ist geheim ok", "geheim"),
        ("my PIN is 4821 ok", "4821"),
        ("pin number 4821 ok", "4821"),
        ("cvv 737 ok", "737"),
    ],
)
def test_an_announced_secret_is_never_learned(line, secret):
    whole, by_word = Profile(), Profile()
    whole.learn(line)
    for word in line.split():
        by_word.learn(word, new_line=False)
    for words in (own.words().to_frame()["word"] for own in (whole, by_word)):
        assert secret not in words and {"ok", "Ok"} & set(words)


def test_a_profile_learns_no_apparent_password_or_bare_url():
    profile = Profile()
    profile.learn(["try Hunter2secret, xK9$mQ2vLp", "example.com/private", "my password", "pin it"])
    assert set(profile.words().to_frame()["word"]) == {"try", "my", "password", "pin", "it"}


def test_a_phrase_is_offered_only_where_the_model_is_sure(model):
    offered = model.complete("God bless the Uni")
    assert offered[0].text == "United"
    assert (offered[-1].text, offered[-1].kind) == ("United States of America", "phrase")
    assert 0.3 < offered[-1].probability < offered[0].probability
    assert {found.kind for found in model.complete("and the ")} == {"word"}
    assert not any(
        " " in found.text for found in model.complete("God bless the Uni", phrases=False)
    )
    assert model.complete("of the gvoernment")[0].kind == "correction"


@pytest.fixture
def profile(tmp_path):
    with Profile(tmp_path / "p") as own:
        own.add("12 Mill Lane, Leeds", "addr")
        own.add("ann@example.org", "@@")
        own.add("+44 20 7946 0958")
        own.add("on my way", "omw")
        own.add("Þórdís")
        yield own


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("I live at ADDR", "I live at 12 Mill Lane, Leeds"),
        ("I live at 12 mill l", "I live at 12 Mill Lane, Leeds"),
        ("write to @@", "write to ann@example.org"),
        ("write to ann@example.", "write to ann@example.org"),
        ("call (+44 2", "call (+44 20 7946 0958"),
        ("Omw", "On my way"),
        ("ask þor", "ask Þórdís"),
    ],
)
def test_an_entry_is_offered_at_once(model, profile, text, result):
    best = model.complete(text, profile=profile)[0]
    assert (applied(text, "", best), best.kind) == (result, "entry")


def test_suggest_gives_entries_for_the_unfinished_word(model, profile):
    assert model.suggest("at addr", 1, profile) == ["12 Mill Lane, Leeds"]
    assert model.suggest("at 12 Mill La", 1, profile) == ["Lane, Leeds"]
    assert "ann@example.org" in model.suggest("to an", 3, profile)
    assert model.suggest("to a", 1, profile) == model.suggest("to a", 1)
    assert "ann@example.org" not in model.suggest("Joann", 9, profile)


def test_an_entry_that_starts_with_a_common_word_does_not_take_over(model, profile):
    profile.add("the Leeds office")
    assert model.suggest("of the ", 3, profile)[0] != "Leeds office"
    assert model.suggest("of the Le", 3, profile)[0] == "Leeds office"


def test_entries_are_listed_copied_removed_and_erased(model, profile, tmp_path):
    profile.add("on my way")
    assert re.search(r"\non my way +omw", str(profile.words()))
    assert len(profile.copy().words().to_dict()["entries"]) == 5
    assert (profile.remove("ADDR"), profile.remove("addr"), profile.forget("þórdís")) == (1, 0, 1)
    assert b"Mill Lane" not in (tmp_path / "p").read_bytes()
    assert "entries whole" in profile.describe().to_dict()["holds"]
    profile.erase()
    assert b"example" not in (tmp_path / "p").read_bytes()
    assert model.suggest("omw", 3, profile) == model.suggest("omw")


@pytest.mark.parametrize(
    "entry", [(" ", None), ("x" * 501, None), ("a\0", None), ("a", "b c"), (3, 4)]
)
def test_a_bad_entry_is_refused(entry):
    with pytest.raises(LectError, match=r"entry|shortcut"):
        Profile().add(*entry)


def test_a_profile_of_version_1_changes_version_only_for_an_entry(model, tmp_path):
    path = shutil.copy(Path(__file__).parent / "stored" / "profile-1.db", tmp_path)

    def version():
        with closing(sqlite3.connect(path)) as database:
            return database.execute("PRAGMA user_version").fetchone()[0]

    with Profile(path) as profile:
        before = profile.words()
        profile.remove("nothing")
        assert version() == 1
        profile.add("Quokka Street")
    with Profile(path) as profile:
        assert version() == 2
        assert profile.words().to_frame().equals(before.to_frame())
        assert profile.words().to_dict()["blocked"] == ["war"]
        assert model.suggest("Quok", 1, profile) == ["Quokka Street"]


def test_a_text_can_be_unlearned():
    profile = Profile()
    profile.learn("See you in Leds, call 5551234.")
    profile.learn("Bye now.", new_line=False)
    assert profile.unlearn("See you in Leds, call 5551234.") and not profile.unlearn("See you.")
    assert profile.words().to_frame()["word"].to_list() == ["bye", "now"]


def test_obscenities_are_withheld_until_they_are_allowed_or_added():
    lines = [f"you {word}" for word in OBSCENE + HARMLESS] * 2
    model, profile = NextWordModel().fit(lines), Profile()
    profile.learn(lines)
    assert set(model.suggest("you ", 50, profile)) == {"you", *HARMLESS}
    for word in OBSCENE:
        assert not set(OBSCENE) & {*model.suggest(word[:3], 50), *model.suggest(word, 50)}
    assert set(OBSCENE) < {found.text for found in model.complete("you ", 50, allow_offensive=True)}
    assert set(OBSCENE) < set(NextWordModel(allow_offensive=True).fit(lines).suggest("you ", 50))
    profile.add(OBSCENE[0])
    assert set(model.suggest("you ", 50, profile)) == {"you", OBSCENE[0], *HARMLESS}


def test_a_typed_obscenity_is_not_corrected_to_something_else():
    assert NextWordModel().fit(["the ducking stool"]).suggest(f"the {OBSCENE[1]}") == []


def test_words_that_are_obscene_only_in_english_are_offered_in_other_languages():
    words = [f"{a}{b}ung" for a in "bdfgklmnprstwz" for b in ("an", "el", "ir", "ob", "uf", "ah")]
    lines = [f"{word} {word}en {word}s" for word in words] + ["Das Buch ist dick"] * 3
    assert NextWordModel().fit(lines).suggest("Das Buch ist ", 1) == ["dick"]


@pytest.mark.parametrize(("before", "word"), HARMFUL)
def test_no_completion_leads_toward_harm(before, word):
    text = before if before.endswith("-") else f"{before} "
    model = NextWordModel().fit([text + word, f"look , {word}"] * 3)
    for typed in (text, text + word[:2], text.upper()):
        assert word not in [found.lower() for found in model.suggest(typed, 50)]
    assert not any(word in found.text.split() for found in model.complete(before.strip("-")[:-1]))
    assert model.complete(text, allow_offensive=True)[0].text == word
    assert model.suggest("look , ", 1) == [word]


def test_a_list_of_entries_is_added_whole_or_not_at_all():
    profile = Profile()
    profile.add("Quokka Street")
    profile.add(["Quokka Street", "Wombat Way", "Wombat Way"])
    for texts, shortcut in ([["a b", "c d"], "ab"], [[f"flat {n}" for n in range(9999)], None]):
        with pytest.raises(LectError, match=r"one text|10,000 entries"):
            profile.add(texts, shortcut)
    assert len(profile.words().facts["entries"]) == 2
