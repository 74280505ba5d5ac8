"""Corrections, misspellings in the corpus, case and elision."""

from functools import cache

import numpy as np
import pytest
from rapidfuzz.distance import OSA

from lect import NextWordModel, Profile
from lect.nextword.spelling import case, errors
from lect.nextword.spelling.speller import Speller

SLOPPY = [
    *["I definitely don't know why you're here, because the receipt is separate."] * 60,
    *["It is a lot."] * 60,
    "It is alot.",
    *["I definately dont know why youre here, becuase teh receipt is seperate."] * 2,
    *["The manager is at the dairy daily.", "We know the manager."] * 40,
    "There was a manger in the barn.",
]


@pytest.fixture(scope="module")
def sloppy():
    return NextWordModel().fit(SLOPPY)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("enviroment", "environment"),
        ("peopel", "people"),
        ("famlies", "families"),
        ("committment", "commitment"),
        ("tomorow", "tomorrow"),
        ("ecomony", "economy"),
        ("educashun", "education"),
        ("fotographs", "photographs"),
        ("nucular", "nuclear"),
        ("ameircans", "Americans"),
        ("wouldnt", "wouldn't"),
        ("oppurtunitty", "opportunity"),
        ("hte", "the"),
        ("ofthe", "of the"),
        ("Wehn", "When"),
        ("WROK", "WORK"),
    ],
)
def test_each_kind_of_slip_is_corrected(lines, typed, meant):
    assert with_photographs(tuple(lines)).suggest(f"and {typed}")[0] == meant


@cache
def with_photographs(lines):
    return NextWordModel().fit([*lines, "Our photographs"])


def test_the_context_chooses_among_corrections(model):
    assert model.suggest("the middle clsas", 1) == ["class"]
    assert model.suggest("around the wrld", 1) == ["world"]
    assert model.suggest("a lot of hard wor", 1) == ["work"]
    assert model.suggest("the minimum wge", 1) == ["wage"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("definately", "definitely"),
        ("becuase", "because"),
        ("teh", "the"),
        ("dont", "don't"),
        ("youre", "you're"),
        ("seperate", "separate"),
    ],
)
def test_a_misspelling_in_the_corpus_does_not_vouch_for_itself(sloppy, typed, meant):
    assert sloppy.suggest(typed)[0] == sloppy.suggest(f"barn {typed}")[0] == meant


def test_nor_does_a_pair_of_words_run_together(sloppy):
    assert sloppy.suggest("It is alot")[0] == "a lot"


def test_without_a_dictionary_the_counts_decide():
    model = NextWordModel().fit(
        ["kwaheri rafiki"] * 2000 + ["kwahrei rafiki"] + ["rafika yetu"] * 9
    )
    assert model.predictor_.misspellings.language is None
    assert model.suggest("kwahrei")[0] == "kwaheri"
    assert model.suggest("rafika")[0] == "rafika"


def test_a_rare_right_word_and_the_writers_own_are_not_corrected_away(sloppy):
    assert sloppy.suggest("We know the manger")[0] == "manger"
    assert sloppy.suggest("at the dairy daily dairy")[0] == "dairy"
    profile = Profile()
    profile.learn(["Ask teh Managr"] * 2)
    profile.add("Recipt")
    for text, word in (("the Managr", "Managr"), ("the recipt", "Recipt"), ("at teh", "teh")):
        assert sloppy.suggest(text, profile=profile)[0] == word


@pytest.mark.parametrize("word", ["prefers", "unfriendly", "centres", "favour", "realise", "pls"])
def test_a_right_word_that_the_corpus_lacks_is_not_corrected_away(model, word):
    assert model.predictor_.vocabulary.number(word) < 0
    assert model.suggest(f"and {word}")[:1] in ([word], [])


def test_nor_is_a_name_an_elided_form_or_a_word_of_a_language_without_a_dictionary(model):
    assert model.suggest("we met Marcella")[:1] in (["Marcella"], [])
    assert model.explain("and prefers").to_frame().row(0, named=True)["as typed"] == 1
    french = NextWordModel().fit(["Il attend le train et j'aime l'hiver dans la ville."] * 3)
    assert french.predictor_.misspellings.is_listed("j'attends")
    stems, endings = ("gel", "ver", "iste", "bil", "sev"), ("mek", "meden", "mesi", "diler")
    words = [stem + ending for stem in stems for ending in endings]
    turkish = NextWordModel().fit([word for word in words if word != "vermeden"])
    assert turkish.suggest("vermeden")[0] == "vermeden"
    assert turkish.suggest("gelmedne")[0] == "gelmeden"


def test_a_correction_moves_no_capital_to_another_letter():
    assert case.keep_capitals("touch", "iTouch") == "touch"
    assert case.keep_capitals("mcdonald", "McD") == "McDonald"


def table_cost(typed, word):
    """Fewest edits and then least cost, by the whole table, for letters without rules or marks."""
    costs, extra = errors.substitutions(), errors.FIRST_LETTER

    @cache
    def best(i, j):
        ways = [] if i or j else [(0, 0)]

        def step(start, cost, first):
            halves = 1 if cost in (errors.DOUBLED, errors.UNDOUBLED) else 2 * bool(cost)
            first = first and cost and cost != errors.UNDOUBLED
            ways.append((best(*start)[0] + halves, best(*start)[1] + cost + extra * bool(first)))

        if i:
            step((i - 1, j), errors.insertion(typed, i - 1), i == 1 and j == 0)
        if j:
            cost = errors.OMITTED_VOWEL if word[j - 1] in errors.VOWELS else errors.OMITTED
            step(
                (i, j - 1), errors.UNDOUBLED if word[j - 2 : j - 1] == word[j - 1] else cost, j == 1
            )
        if i and j:
            keys = errors.KEYS.index(word[j - 1]), errors.KEYS.index(typed[i - 1])
            step((i - 1, j - 1), (keys[0] != keys[1]) * costs[keys], j == 1)
        if i > 1 and j > 1 and typed[i - 2 : i] == word[j - 2 : j][::-1]:
            step((i - 2, j - 2), errors.SWAPPED, j == 2)
        return min(ways)

    return [best(len(typed), j) for j in range(1, len(word) + 1)]


def test_the_trie_search_equals_the_whole_table_for_every_word():
    random = np.random.default_rng(0)

    def strings(count, shortest):
        return [
            "".join(random.choice([*"abnrs"], random.integers(shortest, 8))) for _ in range(count)
        ]

    words = sorted(set(strings(250, 1)))
    speller, compared = Speller(words), 0
    for typed in strings(25, 3):
        most, expected = 3 if len(typed) < 5 else 5, {}
        for number, word in enumerate(words):
            ends = [cost if halves <= most else np.inf for halves, cost in table_cost(typed, word)]
            cost = min(ends[-1], min(ends) + errors.UNFINISHED)
            if min(ends) > 0 and cost <= 30:
                expected[number] = cost
        assert dict(zip(*map(list, speller.near(typed)), strict=True)) == pytest.approx(expected)
        whole = set(speller.near(typed, whole=True)[0].tolist())
        edits = 1 if len(typed) < 5 else 2
        assert whole >= {
            n for n, word in enumerate(words) if 0 < OSA.distance(typed, word) <= edits
        }
        compared += len(expected)
    assert compared > 500


def test_near_keys_are_likelier_slips_than_far_ones():
    model = NextWordModel().fit(["a bolt", "a boat", "a boot"])
    assert [model.suggest(f"a {typed}")[0] for typed in ("bokt", "bost")] == ["bolt", "boat"]


@pytest.mark.parametrize(
    ("line", "text", "word"),
    [
        ("Der Wagen steht, und wir wagen es.", "Der wa", "Wagen"),
        ("Der Wagen steht, und wir wagen es.", "und wir wa", "wagen"),
        ("Die Straße ist schön.", "Die strasse", "Straße"),
        ("Die Straße ist schön.", "ist schoen", "schön"),
        ("Bu ince bir iş.", "İn", "İnce"),
        ("Bu ince bir iş.", "BU İN", "İNCE"),
        ("Bu ince bir iş.", "In", "İnce"),
        ("It is in there.", "İzmir. ", "In"),
        ("Bu ılık bir iş.", "Il", "Ilık"),
        ("İnce bir iş. Işık yok.", "", "İnce"),
        ("İnce bir iş. Işık yok.", "iş. ", "Işık"),
        ("İnce bir iş. Işık yok.", "yok İNCE BİR ", "İŞ"),
        ("Мы видим Орёл, а там орёл летит.", "Мы видим ор", "Орёл"),
        ("Мы видим Орёл, а там орёл летит.", "а там орел", "орёл"),
        ("Ο καλός δρόμος", "Ο καλός δρομος", "δρόμος"),
        ("Il est déjà là. J'aime l'hiver et cette histoire.", "est deja", "déjà"),
        ("Il est déjà là. J'aime l'hiver et cette histoire.", "J'aime l'his", "l'histoire"),
        ("Il est déjà là. J'aime l'hiver et cette histoire.", "D’his", "D'histoire"),
        ("Il est déjà là. J'aime l'hiver et cette histoire.", "jaime", "j'aime"),
    ],
)
def test_case_accents_and_elision_in_other_languages(line, text, word):
    assert NextWordModel().fit([line] * 3).suggest(text)[0] == word


def test_case_follows_the_context(model):
    assert model.suggest("a trip to the United ", 1) == ["States"]
    assert model.suggest("we will stand uni", 1) == ["united"]
    assert model.suggest("here in the White ", 1) == ["House"]
    assert model.suggest("THE STATE OF OUR ", 1) == ["UNION"]
    assert model.suggest("THE STATE OF OUR un", 1)[0].lower() == "union" != "UNION"
    assert model.suggest("we thank NATO ", 1)[0].islower()
    assert not any("'" in word[:2] for word in model.suggest("he said l'ame"))


def test_a_typed_capital_favours_names(model):
    assert "America" in model.suggest("and so we told A")
    assert "America" not in model.suggest("and so we had a")


def test_a_name_in_the_text_is_completed_and_a_slip_is_not(model):
    assert model.suggest("We met Okonkwo there, and Oko")[0] == "Okonkwo"
    assert "govenrment" not in model.suggest("The govenrment is our gove", 20)


def test_shapes_are_read_from_the_first_letters():
    words = ["the", "The", "NATO", "I", "iPhone", "O'Brien", "I'M", "ΟΔΟΣ", "Ως", "9", "中"]
    assert case.shapes_of(words).tolist() == [0, 1, 2, 1, 0, 1, 2, 2, 1, 3, 3]


def test_rare_capitals_leave_no_trace_under_a_least_count():
    lines = ["we saw the big cat", "we saw the big dog"] * 5
    tables = [
        NextWordModel(min_count=3).fit([*lines, f"we saw the {word} cat"]).predictor_.case.table
        for word in ("big", "BIG")
    ]
    assert (tables[0] != 0).any(axis=1).sum() + 4 >= (tables[1] != 0).any(axis=1).sum()
