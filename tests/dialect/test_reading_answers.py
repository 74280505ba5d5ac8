import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lect import LectError
from lect.core.messages import collect_notes
from lect.dialect import Question, Questionnaire, read_questions
from lect.dialect.survey.answers import read_sheets
from lect.dialect.survey.places import place_columns
from lect.dialect.survey.respondents import Reading, read_survey
from lect.dialect.survey.transcriptions import looks_transcribed
from lect.dialect.survey.variants import learn_question, read_groupings, variant_table
from lect.io import as_table

YOU = Question("you", "You?", ["you guys", "yous, youse", "y'all", "other"], ["1", "2", "3", "4"])
UNLISTED = Question("q", "q", [], [])


def survey_of(frame, listing=None, ignore=()):
    table = as_table(frame)
    return read_survey(table, place_columns(table, {}), Reading(listing, ignore))


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("3", [2]),
        ("3.0", [2]),
        ("1|3", [0, 2]),
        ("1,3", [0, 2]),
        (" Y’ALL ", [2]),
        ("yall", [2]),
        ("yous, youse", [1]),
        ("you guys, yous, youse, y'all", [0, 1, 2]),
        ("you guys;y'all", [0, 2]),
        ("Other: ya'll", [2]),
        ("NA", []),
        ("", []),
    ],
)
def test_a_cell_is_read_however_it_is_typed(cell, expected):
    assert YOU.read([cell]) == (expected, [])


def test_frequent_write_ins_become_answers_and_rare_ones_are_pooled():
    cells = ["1"] * 20 + [
        "Yinz",
        "yinz",
        "yinz!",
        "4|yinz",
        "you guyss",
        "folks",
        "all, of you",
        "99",
    ]
    learned = learn_question(YOU, pl.Series(cells))
    assert learned.answers == [*YOU.answers, "yinz"]
    read = [learned.read([cell])[0] for cell in cells[20:]]
    assert read == [[4], [4], [4], [4], [0], [3], [3], []]
    assert "folks" not in repr(vars(learned))
    assert learned.read(["never seen"]) == ([], ["never seen"])


def test_answers_are_found_without_a_list():
    cells = ["pop"] * 9 + ["Soda", "soda", "soda "] * 2 + ["pop, soda"] * 4 + ["no, never"] * 3
    learned = learn_question(UNLISTED, pl.Series([*cells, "no", "no", "no", "tonic", None]))
    assert learned.answers == ["pop", "soda", "no", "no, never", "other"]
    assert learned.read(["pop, soda"])[0] == [0, 1]


def test_nan_is_a_grandmother_and_accents_are_dialect():
    cells = ["Nan", "gran", "NaN", "däerfen", "daerfen"] * 3
    learned = learn_question(UNLISTED, pl.Series(cells))
    assert sorted(learned.answers) == ["Nan", "daerfen", "däerfen", "gran"]
    assert learned.read(["NaN"]) == ([], [])


def test_wordings_that_look_like_codes():
    syllables = Question("s", "s", ["2", "3"], ["1", "2"])
    assert learn_question(syllables, pl.Series(["2", "3", "3"])).read(["2"])[0] == [0]
    assert learn_question(syllables, pl.Series(["1", "2", "1"])).read(["2"])[0] == [1]


def test_several_answers_share_a_weight_and_unknown_ones_are_noted():
    with collect_notes() as notes:
        sheets = read_sheets(Questionnaire([YOU]), [pl.Series(["1|3", None, "ye", "2"])], 4)
    assert sheets.toarray().tolist() == [[0.5, 0, 0.5, 0], [0] * 4, [0] * 4, [0, 1, 0, 0]]
    assert "'you: ye'" in notes[0]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text("ab1 ,;|'.\n0É", max_size=9) | st.text(max_size=5), min_size=1, max_size=8))
def test_any_cells_give_whole_sheets_and_codes_that_read_back(cells):
    column = pl.Series(cells * 3 + cells[:1])
    for listed in (YOU, UNLISTED):
        learned = learn_question(listed, column)
        assert [learned.find(code) for code in learned.codes] == list(range(len(learned.codes)))
        totals = read_sheets(Questionnaire([learned]), [column], len(column)).sum(axis=1)
        assert set(np.round(totals, 4)) <= {0, 1}


def test_a_questions_file_as_people_fill_it_in(tmp_path):
    path = tmp_path / "questions.csv"
    path.write_text("My quiz\nQuestion ID;Question;Answer\ndrink;Fizzy?;pop\n;;soda\nyou;You?;\n")
    listing = read_questions(path)
    assert [(q.id, q.text, q.answers) for q in listing] == [
        ("drink", "Fizzy?", ["pop", "soda"]),
        ("you", "You?", []),
    ]
    assert listing["fizzy?"].id == listing["DRINK"].id == "drink"


def test_faulty_questions_files_are_refused():
    with pytest.raises(LectError, match="needs 'question_id'"):
        read_questions({"a": [1], "b": [2]})
    with pytest.raises(LectError, match="stands for both 'pop' and 'soda'"):
        read_questions(
            {"question_id": ["q", "q"], "answer_code": [1, 1], "answer": ["pop", "soda"]}
        )


def test_ids_timestamps_and_places_are_never_questions(simulated):
    frame = simulated.responses.head(600).select(
        "lat", "lon", "drink", "cart", "shoes", "truck", "town", "state"
    )
    rows = np.arange(600)
    frame = frame.rename({"town": "Wohnort", "state": "raised in"}).with_columns(
        ResponseId=pl.lit("R_") + pl.Series(rows).cast(str),
        serial=rows + 10**18,
        Zeitstempel=pl.Series([f"{row % 28 + 1}/3/2024 10:00" for row in rows]),
        plz=rows % 90 * 1000 + 17,
        band=pl.col("lat").floordiv(5).cast(int),
        Age=rows % 5,
        remark=rows % 2,
        cart_5_TEXT=pl.Series(["trolley", None, None] * 200),
    )
    survey = survey_of(frame, ignore=["remark"])
    assert survey.roles.questions == ["drink", "cart", "shoes", "truck"]
    assert survey.roles.others["Zeitstempel"] == "timestamp"
    assert survey.roles.others["raised in"] == survey.roles.others["band"] == "place"
    assert "trolley" in survey.questionnaire["cart"].answers


def test_a_zip_code_stands_in_for_missing_coordinates():
    table = as_table(
        {"lat": [40.0, None], "lon": [-80.0, None], "zip": ["99501", "2134"], "q": ["a", "b"]}
    )
    named = {"lat": "lat", "lon": "lon", "zip": "zip"}
    found = read_survey(table, named, Reading()).places
    np.testing.assert_allclose(found.lat, [40, 42.36], atol=0.05)


def test_copies_under_other_places_are_set_aside_and_the_first_is_kept(small_survey):
    frame = small_survey(600, 50, noise=0.3)
    origin = np.arange(600)
    origin[[11, 12, 13, 301]], origin[400:500] = [10, 10, 10, 300], 399
    sheets = frame.drop("lat", "lon")[origin]
    survey = survey_of(sheets.hstack(frame.select("lat", "lon")))
    assert survey.copies.tolist() == (origin != np.arange(600)).tolist()


def test_a_double_submission_is_set_aside(small_survey):
    frame = small_survey(300, 50, noise=0.3)[[*range(300), 7]]
    assert np.flatnonzero(survey_of(frame).copies).tolist() == [300]


@pytest.mark.parametrize("questions", [2, 6, 12, 20])
def test_a_short_survey_keeps_its_chance_repeats(small_survey, questions):
    frame = small_survey(1500, questions, noise=0.08)
    assert frame.drop("lat", "lon").is_duplicated().sum() > 100
    assert not survey_of(frame).copies.any()


@pytest.mark.parametrize("noise", [0, 0.004])
def test_an_atlas_keeps_neighbours_who_answer_alike(small_survey, noise):
    frame = small_survey(400, 90, noise=noise)
    assert frame.drop("lat", "lon").is_duplicated().sum() > 20
    assert not survey_of(frame).copies.any()


def test_two_ticked_options_stay_two_though_one_has_a_comma():
    cells = ["soda", "pop", "I have no word, really", "soda, I have no word, really", "soda, pop"]
    learned = learn_question(UNLISTED, pl.Series(cells * 5))
    assert sorted(learned.answers) == ["I have no word, really", "pop", "soda"]
    assert len(learned.read([cells[3]])[0]) == 2
    slashed = learn_question(UNLISTED, pl.Series(["a", "b", "a / b", "tea / dinner"] * 5))
    assert sorted(slashed.answers) == ["a", "b", "tea / dinner"]


@pytest.mark.parametrize(
    ("forms", "expected"),
    [
        (["tve:", "tvE"], True),
        (["kɪpə", "hɪn̩ː", "kip"], True),
        (["iPhone", "PlayStation", "McDonald's"], False),
        (["däerfen", "Brötchen", "y’all", "you_guys"], False),
        (["Other: fizz", "soda"], False),
    ],
)
def test_transcriptions_are_told_from_words(forms, expected):
    assert looks_transcribed(pl.Series(forms)) == expected


def test_transcriptions_stay_exact_and_rare_ones_join_the_nearest_unless_told_otherwise():
    phonetic = Question("hen", "hen", [], [], transcribed=True)
    rare = ["kɪpən", "hɔˑndər", "hundər", "ho̝ːndər", "pul"]
    cells = pl.Series(["kɪpə"] * 6 + ["Kɪpə", "kɪpəː", "[kɪpə]"] * 3 + rare)
    learned = learn_question(phonetic, cells)
    assert learned.answers[:3] == ["kɪpə", "Kɪpə", "kɪpəː"] and len(learned.answers) == 5
    assert [learned.find(form) for form in rare] == [0, 3, 3, 3, learned.other]
    assert learned.find("hondərs") == 3 and learned.find("tyt") is None
    assert learned.read(["kɪpə / kɪpə / hundər"])[0] == [0, 0, 3]

    table = variant_table([(learned, cells)])
    assert ("hen", "kɪpən", 1, "kɪpə") in table.rows()
    edits = {"Kɪpə": "kɪpə", "pul": "poule", "hundər": "other"}
    edited = table.with_columns(
        answer=pl.col("form").replace_strict(edits, default=pl.col("answer"))
    )
    regrouped = learn_question(phonetic, cells, read_groupings(edited)["hen"])
    assert {form: regrouped.answers[regrouped.find(form)] for form in edits} == edits
    assert "Kɪpə" not in regrouped.answers


def test_an_id_for_two_questions_is_refused():
    with pytest.raises(LectError, match="its own id"):
        read_questions({"question_id": ["q", "q"], "question": ["Bread?", "Shoes?"]})


def test_an_address_or_phone_number_is_other_and_leaves_no_trace():
    private = ["ann@example.org", "call 555-867-5309"]
    learned = learn_question(UNLISTED, pl.Series(["pop", "soda", *private] * 4))
    assert (learned.answers, learned.variants) == (["pop", "soda", "other"], {})
    assert learned.read(private) == ([2], [])
