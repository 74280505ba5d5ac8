import random
import shutil
from pathlib import Path

import polars as pl
import pytest

from lect import CodingRound, LectError, coder_agreement, merge_codes, read_table, write_report
from lect.coders.rounds import turns as rounds
from lect.coders.rounds.answers import shortcut_keys
from lect.coders.rounds.priorities import prioritize, set_random_sample, untouched

DATA = pl.DataFrame(
    {"Body": [f"text {n}" for n in range(50)], "label": "old", 'odd "name': range(50)}
)


@pytest.fixture
def start(tmp_path):
    def run(data=DATA, labels=("a", "b"), name="round.db", **options):
        return CodingRound.start(tmp_path / name, data, "body", labels, **options)

    return run


def work(coding, names, steps=1000):
    """Coders take turns, and all label a text by its last digit."""
    coders = [coding.join(name) for name in names]
    for _ in range(steps):
        states = [(coder, coding.current(coder)) for coder in coders]
        if not any(state["item"] for _, state in states):
            return
        for coder, state in states:
            if state["item"]:
                coding.code(coder, state["item"], "ab"[int(state["text"][-1]) % 2])


def test_a_set_share_goes_to_several_coders_and_the_file_is_a_table_of_codes(start, tmp_path):
    work(start(overlap=0.3, per_item=3), ["ann", "bo", "cy", "dee"])
    path = tmp_path / "round.db"
    assert coder_agreement(path).alpha.value == 1
    merged = merge_codes(path).items
    assert sorted(merged["codes"]) == [1] * 35 + [3] * 15
    assert merged.select("text", "data_label", 'odd "name').row(7) == ("text 7", "old", "7")
    assert set(merged["selection"]) == {"random"}


def test_a_coder_who_comes_late_gets_the_shared_items_first(start):
    coding = start()
    work(coding, ["ann"], 20)
    work(coding, ["bo"], 4)
    codes = coding.to_frame()
    assert set(codes.filter(coder="bo")["item"]) < set(codes.filter(coder="ann")["item"])


def test_the_order_is_random_whatever_the_rows_order_or_else_marked(start):
    rounds = start(), start(DATA.reverse(), name="other.db")
    targeted = start(name="third.db", uncertainty=lambda texts: [int(t[5:]) for t in texts])
    for coding in (*rounds, targeted):
        work(coding, ["ann"], 3)
    one, other = (coding.to_frame()["text"].to_list() for coding in rounds)
    assert one == other != DATA["Body"][:3].to_list()
    assert targeted.to_frame().select("text", "selection").rows() == [
        (f"text {n}", "uncertain") for n in (49, 48, 47)
    ]


def test_skipped_undone_and_abandoned_items_go_back_to_the_round(start, monkeypatch):
    coding = start(overlap=0)
    ann = coding.join("ann")
    first = coding.current(ann)["item"]
    second = coding.code(ann, first, None)["item"]
    assert coding.code(ann, second, "a") == coding.code(ann, second, "a")
    with pytest.raises(LectError, match="already coded"):
        coding.code(ann, second, "b")
    with pytest.raises(LectError, match="no longer, yours"):
        coding.code(ann, 40, "a")
    assert coding.undo(ann)["item"] == second
    work(coding, ["bo"])
    assert coding.to_frame().height == 49
    monkeypatch.setattr(rounds, "_HELD_SECONDS", 0)
    work(coding, ["bo"])
    assert coding.to_frame()["item"].n_unique() == coding.to_frame().height == 50


def test_resuming_keeps_every_code_and_refuses_what_would_spoil_them(start, tmp_path):
    work(start(labels={"a": "even", "b": "odd"}, coders=["Ann"]), ["ann"], 10)
    resumed = start(labels=["a", "b", "c"])
    assert resumed.codebook.labels == {"a": "even", "b": "odd", "c": ""}
    assert resumed.current(resumed.join("ANN"))["coded"] == 10
    (tmp_path / "notes.db").write_text("mine")
    for mistake, message in [
        (lambda: resumed.join("bo"), "not one of this round's coders"),
        (lambda: start(DATA.head(9)), "other texts"),
        (lambda: start(labels=["a", "c"]), "already has codes of 'b'"),
        (lambda: start(labels=["a", "A"]), "one label twice"),
        (lambda: start(overlap=0.5), "set when it began"),
        (lambda: start(name="notes.db"), "not a coding round"),
        (lambda: start(name="round.csv"), "Name it round.db"),
        (lambda: start(name="new.db", item="label"), "blanks or repeats"),
    ]:
        with pytest.raises(LectError, match=message):
            mistake()
    assert (tmp_path / "notes.db").read_text() == "mine"
    assert len(read_table(tmp_path / "round.db")) == 10


def test_a_codebook_table_gives_labels_meanings_and_instructions(start, tmp_path):
    (tmp_path / "book.csv").write_text("Label,Description\n,Read it all.\n0,None\n1,Some\n")
    book = start(labels=None, codebook=tmp_path / "book.csv").codebook
    assert (book.labels, book.instructions) == ({"0": "None", "1": "Some"}, "Read it all.")
    assert shortcut_keys(book.questions[0]) == ["0", "1"]


def test_a_stored_round_of_format_1_opens_whole_and_goes_on(tmp_path):
    path = shutil.copy(Path(__file__).parent / "stored" / "round-1.db", tmp_path)
    codes = read_table(path).frame
    assert codes.columns == ["item", "coder", "label", "text", "selection", "coded_at", "year"]
    assert codes.filter(coder="sim-ada")["label"].to_list() == ["economy", "other", "other"]
    coding = CodingRound(path)
    assert coding.codebook.labels == {"economy": "Jobs and taxes", "other": ""}
    coder = coding.join("sim-ben")
    assert coding.code(coder, coding.current(coder)["item"], "other")["coded"] == 3


def test_labels_and_coders_may_be_one_text_or_numbers(start):
    typed = start(labels="yes, no", coders="ann,bo")
    assert (list(typed.codebook.labels), typed.settings["coders"]) == (["yes", "no"], ["ann", "bo"])
    numbered = start(labels={1: "low", 2: "high"}, name="other.db")
    assert numbered.codebook.labels == {"1": "low", "2": "high"}


def test_a_round_has_no_report(start, tmp_path):
    with pytest.raises(LectError, match="CodingRound has no report"):
        write_report(start(), tmp_path / "round.html")


def test_migrating_a_round_of_format_1_keeps_every_code(tmp_path):
    path = shutil.copy(Path(__file__).parent / "stored" / "round-1.db", tmp_path)
    before = read_table(path).frame
    CodingRound(path).close()
    assert read_table(path).frame.equals(before.with_columns(ruling=pl.lit(None, pl.String)))
    assert CodingRound(path).overlap()[1] == before["item"].n_unique()


def test_texts_with_priority_follow_the_random_sample_and_join_it_when_it_grows(tmp_path):
    path, texts = tmp_path / "r.db", {"text": [f"text {n}" for n in range(20)]}
    coding = CodingRound.start(path, texts, "text", ["a", "b"], overlap=0)
    ann = coding.join("ann")

    def code(count):
        turns = (coding.current(ann)["item"] for _ in range(count))
        return [(place, coding.code(ann, place, "a"))[0] for place in turns]

    set_random_sample(path, 3)
    prioritize(path, [18, 5, 12])
    assert code(5) == [1, 2, 3, 18, 5]
    assert coding.to_frame()["selection"].to_list() == ["random"] * 3 + ["uncertain"] * 2
    assert untouched(path, 3)["place"].to_list() == [20, 19, 17]
    set_random_sample(path, 7)
    assert code(5) == [12, 4, 6, 7, 8]
    assert coding.to_frame()["selection"].to_list() == ["random"] * 8 + ["uncertain"] * 2
    coding.close()


def test_counts_and_vacancies_match_a_plain_tally_after_any_acts(start, monkeypatch):
    coding = start(DATA.head(14), overlap=0.5)
    coders, draw = [coding.join(name) for name in ("ann", "bo", "cy")], random.Random(0)
    wanted = dict(coding._database.rows("SELECT place, vacancies FROM items"))
    seen = set()
    for _ in range(120):
        monkeypatch.setattr(rounds, "_HELD_SECONDS", draw.choice([-1, 1800]))
        state = coding.current(coder := draw.choice(coders))
        act = draw.choice(["a", "a", "b", None, "undo", "leave"])
        if act == "leave":
            coding.sign_out(coder)
        elif act == "undo" and state["last"]:
            state = coding.undo(coder)
        elif act != "undo" and state["item"]:
            state = coding.code(coder, state["item"], act)
        tally, labels = dict.fromkeys(("done", "left", "skipped", "held"), 0), []
        for place, need in wanted.items():
            turns = coding._database.rows(
                "SELECT label, step, coder FROM turns WHERE place=?", place
            )
            labels.append([label for label, _, _ in turns if label])
            held = sum(step is None for _, step, _ in turns)
            waiting = "held" if held else "skipped" if len(turns) > len(labels[-1]) else "left"
            tally["done" if len(labels[-1]) >= need else waiting] += 1
            if state["item"] is None and len(labels[-1]) + held < need:
                assert coder.id in [who for _, _, who in turns]
        assert coding.counts() == tally
        assert coding.overlap() == (sum(len(x) > 1 for x in labels), sum(map(bool, labels)))
        assert coding.disputes() == sum(len(set(x)) > 1 for x in labels)
        seen |= {status for status, count in tally.items() if count}
    assert len(seen) == 4 and coding.disputes()


def test_a_code_after_a_long_pause_is_kept_beside_the_one_that_replaced_it(start, monkeypatch):
    coding = start(DATA.head(2), overlap=0)
    paused = coding.current(ann := coding.join("ann"))["item"]
    monkeypatch.setattr(rounds, "_HELD_SECONDS", -1)
    work(coding, ["bo"])
    state = coding.code(ann, paused, "a")
    assert (state["coded"], state["counts"]["done"], coding.overlap()) == (1, 2, (1, 2))


def test_an_undo_that_names_its_item_acts_once(start):
    work(coding := start(), ["ann"], 3)
    last = coding.current(ann := coding.join("ann"))["last"]["item"]
    assert coding.undo(ann, last) == coding.undo(ann, last)
    with pytest.raises(LectError, match="no longer your last"):
        coding.undo(ann, 1)
    assert coding.to_frame().height == 2


def test_a_name_may_have_joiners_which_make_no_second_coder(start):
    coding, name = start(), "علی\u200cرضا"
    assert coding.join(name).name == coding.join(name.replace("\u200c", "")).name == name
    for blank in ("\u200c", "a\x1b"):
        with pytest.raises(LectError, match="Give a name"):
            coding.join(blank)


def test_a_plan_that_its_coders_cannot_fulfil_is_refused(start, tmp_path):
    with pytest.raises(LectError, match="need 3 coders each"):
        start(coders="a,b,B", per_item=3)
    assert not list(tmp_path.iterdir())
    assert start(coders="a").counts()["left"] == 50


def test_a_stored_round_of_format_2_opens_whole_and_goes_on(tmp_path):
    path = shutil.copy(Path(__file__).parent / "stored" / "round-2.db", tmp_path)
    codes = read_table(path).frame.drop("text", "coded_at")
    assert codes.columns[2:] == ["relevant", "topics", "remark", "selection", "year", "ruling"]
    assert codes.rows() == [
        ("1", "sim-ada", "yes", "economy", "Simulated.", "random", "2000", None),
        ("1", "sim-ben", "yes", "economy|health", None, "random", "2000", None),
        ("1", "sim-cy", "yes", "economy", None, "random", "2000", "yes"),
        ("5", "sim-ada", "no", None, None, "random", "2004", None),
        ("4", "sim-ada", "yes", "economy", None, "random", "2003", None),
        ("4", "sim-ben", "no", None, None, "random", "2003", None),
        ("6", "sim-ada", "no", None, None, "uncertain", "2005", None),
    ]
    coding = CodingRound(path)
    assert coding.counts() == {"done": 4, "left": 2, "skipped": 0, "held": 2}
    assert coding.current(coding.join("sim-cy"), ruling=True)["text"] == "Simulated text 3"
    assert coding.code(coding.join("sim-ben"), 4, {"relevant": "no"})["counts"]["done"] == 5
    with pytest.raises(LectError, match="was removed"):
        coding.join("sim-dee")
    coding.close()
