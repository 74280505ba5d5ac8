import base64
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lect.core.errors import LectError
from lect.dialect import Question, Questionnaire
from lect.web.quiz.links import Links


def links_for(**questions):
    return Links(Questionnaire([Question(q, q, list(a), list(a)) for q, a in questions.items()]))


LINKS = links_for(drink=["soda", "pop", "coke"], you=["y'all", "yinz"], twice=["ä", "ä"])
PICKS = st.fixed_dictionaries(
    {},
    optional={
        name: st.sets(st.integers(0, count - 1), min_size=1).map(sorted)
        for name, count in (("drink", 3), ("you", 2), ("twice", 2))
    },
)
quickly = settings(derandomize=True, deadline=None, database=None)


@quickly
@given(PICKS)
def test_a_link_gives_back_its_answers_whatever_their_order(picks):
    code = LINKS.encode(picks)
    assert LINKS.decode(code) == (picks, 0)
    assert LINKS.encode(dict(reversed(picks.items()))) == code


@quickly
@given(PICKS, st.data())
def test_a_cut_or_altered_link_is_refused_and_never_misread(picks, data):
    code = LINKS.encode(picks)
    at = data.draw(st.integers(0, len(code) - 1))
    letter = data.draw(st.sampled_from("AQgw09-_.=%é \n").filter(code[at].__ne__))
    for damaged in (code[:at], code[:at] + letter + code[at + 1 :], code[:at] + code[at + 1 :]):
        with pytest.raises(LectError, match="damaged or cut short"):
            LINKS.decode(damaged)


@quickly
@given(st.text() | st.from_regex(r"[A-Za-z0-9_-]{0,40}", fullmatch=True))
def test_any_other_text_is_refused(text):
    with pytest.raises(LectError):
        LINKS.decode(text)


@quickly
@given(st.binary(max_size=30) | st.binary(max_size=30).map(b"\1".__add__))
def test_forged_content_with_a_right_checksum_names_no_answer(content):
    checked = content + zlib.crc32(content).to_bytes(4)
    try:
        decoded = LINKS.decode(base64.urlsafe_b64encode(checked).decode().rstrip("="))
    except LectError:
        return
    assert (content, decoded) == (b"\1", ({}, 0))


def test_a_link_outlasts_retraining_and_counts_what_is_gone():
    code = LINKS.encode({"drink": [1], "you": [1]})
    assert links_for(new=["x"], drink=["tonic", "coke", "pop"]).decode(code) == ({"drink": [2]}, 1)
    with pytest.raises(LectError, match="another quiz"):
        links_for(bread=["bap"]).decode(code)


def test_links_that_people_have_shared_keep_opening():
    assert LINKS.decode("AQt8JAcRZsRgbZDQfjx5WNE") == ({"drink": [1], "you": [0, 1]}, 0)
