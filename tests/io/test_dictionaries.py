import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lect import Dictionary, LectError
from lect.core.messages import collect_notes

XML = """<?xml version="1.0" encoding="UTF-8"?>
<dictionary>{}<cnode name="good"><pnode name="win*"/><pnode name="no"/></cnode>
<cnode name="bad"><pnode name="not win"/><pnode name="défaite"/></cnode>{}</dictionary>"""
SAME = {
    "a.dic": "%\n01\tgood\n2 bad\n%\n\nwin*\t1\nno    01\nnot win\t\t02\ndéfaite 2\n",
    "a.cat": "good\n\tWIN* (1)\n\tNO (1)\nbad\n\tNOT_WIN (1)\n\tDÉFAITE (1)\n",
    "a.lc3": "+good#00AA00\n win* \n no\n+bad\n not win\n défaite\n",
    "a.lcd": XML.format("", ""),
    "a.ykd": XML.format('<cnode name="Title">', "</cnode>"),
    "a.yml": "good: [win*, no]\nbad:\n  - not win\n  - défaite\n",
    "a.csv": "word,category\nwin*,good\nno,Good \nnot win,bad\ndéfaite,bad\nno,good\n",
    "b.csv": "My list\n\nTopic;Term\ngood;win*\ngood;no\nbad;not win\nbad;défaite\n",
    "c.csv": "win*,good\nno,good\nnot win,bad\ndéfaite,bad\n",
    "a.tsv": "win*\tgood\t1\nwin*\tbad\t0\nno\tgood\t1\nnot win\tbad\t1\ndéfaite\tbad\t1\n",
}


@pytest.fixture
def load(tmp_path):
    def loaded(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return Dictionary.load(tmp_path / name)

    return loaded


def found(dictionary, text):
    counts = dictionary.count([text])[0]
    return {name: n for name, n in zip(dictionary.categories, counts, strict=True) if n}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize(
    ("end", "encoding"), [("\n", "utf-8"), ("\r", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_every_format_spells_the_same_dictionary(load, name, end, encoding):
    dictionary = load(name, SAME[name].replace("\n", end), encoding)
    assert found(dictionary, "No winner, no. We did not win: défaite") == {"good": 3, "bad": 2}


def test_liwc_conditions(load):
    dictionary = load(
        "a.dic",
        "%\n1 self\n2 affect\n3 filler\n4 hedge\n%\ni 1\nkind\t<of>4/2\nlike\t(01 99)2/3\n",
    )
    assert found(dictionary, "kind of") == {"hedge": 1}
    assert found(dictionary, "so kind") == {"affect": 1}
    assert found(dictionary, "I like") == {"self": 1, "affect": 1}
    assert found(dictionary, "I was, like") == {"self": 1, "filler": 1}
    assert dictionary.count(["I", "like"]).tolist() == [[1, 0, 0, 0], [0, 0, 1, 0]]


def test_liwc_nesting_mixed_spacing_and_unlisted_numbers(load):
    with collect_notes() as notes:
        dictionary = load(
            "a.dic", "%\n1 affect\n\t2 joy\nother\n\t3 x\n%\nglad 1\t2\ncatch 22\t3 7\n"
        )
    assert found(dictionary, "glad catch 22") == {
        "affect": 1,
        "affect.joy": 1,
        "other": 1,
        "other.x": 1,
    }
    assert "line 8" in notes[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cat", "a\n\tb\n\t\tX (2,5)\n\tY (1)\n"),
        ("a.yaml", "a:\n  b: {x: 2.5}\n  y: 1\n"),
        ("a.csv", "word;category;weight\nx;a > b;2,5\ny;a;\n"),
    ],
)
def test_weights_and_nesting(load, name, text):
    assert found(load(name, text), "x y") == {"a": 3.5, "a.b": 2.5}


@pytest.mark.parametrize("header", ["", "word\tscore\n", "word\tsentiment\n"])
def test_signed_scores_are_positive_or_negative(load, header):
    dictionary = load("a.txt", header + "good\t3\nbad\t-2\nword\t0\n")
    assert found(dictionary, "good bad bad") == {"positive": 3, "negative": 4}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.dic", "\n1 a\nx 1\n", "Line 2 of"),
        ("a.dic", "%\n1 a\n%\nx 1\n\nlost\n", "Line 6 of"),
        ("a.dic", "%\n1 a\n%\nx\t1 b\n", "Line 4 of"),
        ("a.dic", "%\n1 a\n01 b\n%\nx 1\n", "Line 3 of"),
        ("a.cat", "a\n\tX (1)\nY (1)\n", "Line 3 of"),
        ("a.cat", "a\n\tX (1\n", "Line 2 of"),
        ("a.cat", "a\n\tX (1)\n\tY\n\tZ (1)\n", "Line 3 of"),
        ("a.cat", "a\n\tX (1)\n\tx (2)\n", "Line 3 of.*second weight"),
        ("a.cat", "a\n\t@R [X NEAR Y /A /S5] (1)\n", "Line 2 of.*proximity"),
        ("a.cat", "".join("\t" * n + "a\n" for n in range(30)), "Line 21 of.*deep"),
        ("a.lc3", "x\n+a\n", "Line 1 of"),
        ("a.ykd", '<d>\n<cnode name="a">\n</d>', "Line 3 of"),
        ("a.ykd", '<d>\n<pnode name="a"/></d>', "Line 2 of"),
        ("a.ykd", '<!DOCTYPE d [\n<!ENTITY a "b">]><d/>', "Line 2 of.*entity"),
        ("a.yml", "a: [x]\nb: [y\n", "Line 2 of"),
        ("a.yml", "a:\n - x\n - *ing\n", "Line 3 of.*quotes"),
        ("a.yml", "- x\n", "Line 1 of"),
        ("a.yml", "a: " + "[" * 5000, "Line 1 of"),
        ("a.yml", "", "no entries"),
        ("a.csv", "word,category\nx,a\ny,\n", "row 2 of"),
        ("a.csv", "good,bad\nwin,lose\n", "'word' and 'category'"),
    ],
)
def test_a_malformed_dictionary_names_its_line(load, name, text, message):
    with pytest.raises(LectError, match=message):
        load(name, text)


@settings(
    deadline=None,
    derandomize=True,
    max_examples=400,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from(list(SAME)),
    st.integers(0, 200),
    st.integers(0, 6),
    st.text("%*?()<>/[]{}:,;-+&!\"'\\\t\n 01aé好\x01\u200d", max_size=5),
)
def test_a_damaged_file_loads_or_gets_a_message(load, name, at, cut, inserted):
    text = SAME[name]
    at %= len(text)
    try:
        dictionary = load(name, text[:at] + inserted + text[at + cut :])
    except LectError as error:
        assert name in str(error) or "Column" in str(error)
    else:
        assert dictionary.count(["we did not win"]).shape == (1, len(dictionary.categories))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'word,category\n"win, café",positive\n'),
        ("a.csv", 'word,score\n"win,café,",1\n'),
        ("a.yml", "positive: win, café\n"),
        ("a.yml", "positive:\n - win, café\n"),
    ],
)
def test_commas_part_entries(load, name, text):
    with collect_notes() as notes:
        assert found(load(name, text), "café to win") == {"positive": 2}
    assert "Commas part" in notes[-1]


def test_commas_that_belong_to_an_entry():
    dictionary = Dictionary({"a": ["1,000", ":,(", r"no\, thanks"]})
    assert len(dictionary) == 3
    assert found(dictionary, "1,000 :,( no, thanks but no") == {"a": 3}


@pytest.mark.parametrize(
    ("name", "text"), [("game.txt", "win\n\nlose*\n"), ("game.csv", "Word\nwin\nlose*\n")]
)
def test_a_plain_list_is_one_category(load, name, text):
    assert found(load(name, text), "win a word, loser") == {"game": 2}


def test_a_list_of_pairs_is_no_plain_list(load):
    with pytest.raises(LectError, match="'word' and 'category'"):
        load("a.txt", "good 3\nnot bad 1\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.dicx", "DicTerm,emotion,sad,glad\ngloom*,X,X,\nparty,X,,X\n"),
        (
            "b.csv",
            "Word,Seq_num,Word Count,sad,glad,emotion,Source\n"
            "GLOOMY,1,40,2009,-2020,2011,a\nPARTY,2,1,0,2009,2009,b\n",
        ),
        ("c.csv", "word,sad,glad,emotion\ngloomy,1,0,1\nparty,0,1,1\nchair,0,0,0\n"),
        ("d.csv", "sad,glad,emotion\ngloomy,party,party\ndoom,,gloomy\n"),
    ],
)
def test_a_column_per_category(load, name, text):
    assert found(load(name, text), "a gloomy party, a party chair") == {
        "sad": 1,
        "glad": 2,
        "emotion": 3,
    }


def test_comments_in_a_word_list_are_no_entries(load):
    dictionary = load("mood.txt", ";;;;\n; \n; A list: of words\n;\n# more\n\ngloom\n;)\n#sad\n")
    assert len(dictionary) == 3 and found(dictionary, "we came; we saw ; of words") == {}


def test_quantedas_yaml_has_entries_under_an_empty_name(load):
    dictionary = load("a.yml", "CULTURE:\n  SPORT: angler*\n  '':\n    - people\n")
    assert found(dictionary, "people and anglers") == {"CULTURE": 2, "CULTURE.SPORT": 1}


@pytest.mark.parametrize(
    ("entry", "text", "count"),
    [
        ("europe", "L'Europe et d’Europe, dell'Europe", 3),
        ("l'europ*", "l’Europe", 1),
        ("n'", "il n'est pas", 1),
        ("hui", "aujourd'hui", 0),
        ("all", "y'all", 0),
        ("刚果（金）", "访问刚果（金）的人和刚果(金)", 2),
        ("EU", "ＥＵの会議", 1),
        ("U.S.", "(U.S.) or the U.S.", 2),
    ],
)
def test_elisions_brackets_and_full_width_letters(entry, text, count):
    assert Dictionary({"x": [entry]}).count([text])[0, 0] == count
