"""Several variables, sets of labels and rulings."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import lect
from lect.io.codebook import read_codebook

RANDOM = np.random.default_rng(0)
TRUE = {name: RANDOM.integers(3, size=60) for name in ("tone", "frame")}
CODES = {
    (name, coder): np.where(RANDOM.random(60) < 0.85, truth, RANDOM.integers(3, size=60))
    for name, truth in TRUE.items()
    for coder in ("1", "2")
}
ALPHAS = [
    lect.coder_agreement({"a": CODES[name, "1"], "b": CODES[name, "2"]}).alpha.value
    for name in TRUE
]
LONG = pl.concat(
    pl.DataFrame({"item": range(60), "coder": coder} | {name: CODES[name, coder] for name in TRUE})
    for coder in "12"
)
BOOK = """variable,kind,label,description,when
,,,Read it all.,
,,,Then decide.,
relevant,one of,yes,,
,,no,,
topics,tick all that apply,,What is it about?,relevant=yes
,,economy,Jobs,
,,health,,
tone,ordinal,low,,topics = economy|health
,,mid,,
,,high,,
words,number,,,
remark,free note,,,
"""


def alphas(result):
    return result.to_frame()["alpha"].to_list()


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        ({f"{name}_coder{coder}": c for (name, coder), c in CODES.items()}, {}),
        ({f"Rater {coder}: {name}": c for (name, coder), c in CODES.items()}, {}),
        ({f"{name}{coder}": c for (name, coder), c in CODES.items()}, {"variables": "tone,frame"}),
        ({f"column_{at + 1}": c for at, c in enumerate(CODES.values())}, {}),
        (LONG, {"variables": ["tone", "frame"]}),
        (LONG.unpivot(index=["item", "coder"], value_name="label"), {"variables": "tone,frame"}),
    ],
)
def test_each_variable_gets_its_own_alpha_in_any_layout(frame, settings, tmp_path):
    result = lect.coder_agreement(frame, **settings)
    assert alphas(result) == pytest.approx(ALPHAS)
    assert [
        v["krippendorff_alpha"]["value"] for v in result.to_dict()["variables"].values()
    ] == alphas(result)
    merged = lect.merge_codes(frame, **settings)
    assert merged.items.height == 60 and len(merged.parts) == 2
    for found in (result, merged):
        lect.write_report(found, tmp_path / "report.html")


def test_coders_who_join_labels_in_another_order_are_found_and_agree():
    codes = {
        "anna": ["econ#health", "econ", "health"] * 9,
        "boris": ["health#econ", "econ", "health"] * 9,
    }
    assert lect.coder_agreement(codes).alpha.value == 1


def test_four_unnamed_columns_that_all_agree_are_coders():
    columns = [CODES["tone", coder] for coder in "1212"]
    assert (
        lect.coder_agreement({f"column_{at + 1}": c for at, c in enumerate(columns)}).to_dict()[
            "coders"
        ]
        == 4
    )


def test_coders_in_rows_or_on_sheets(tmp_path):
    rows = [[coder, *CODES["tone", coder].tolist()] for coder in "12"]
    across = pl.DataFrame(rows, ["rater", *(f"text {n}" for n in range(60))], orient="row")
    with xlsxwriter.Workbook(tmp_path / "codes.xlsx") as book:
        for coder in "12":
            LONG.filter(coder=coder).select("item", label="tone").write_excel(
                book, f"Coder {coder}"
            )
    for source in (across, tmp_path / "codes.xlsx"):
        assert lect.coder_agreement(source).alpha.value == pytest.approx(ALPHAS[0])


def masi_alpha(items):
    def distance(a, b):
        factor = 1 if a == b else 2 / 3 if a <= b or b <= a else 1 / 3
        return 1 - factor * (len(a & b) / len(a | b) if a | b else 1)

    every = [code for item in items for code in item]
    observed = sum(
        distance(*pair) / (len(item) - 1) for item in items for pair in permutations(item, 2)
    )
    return 1 - (len(every) - 1) * observed / sum(distance(*pair) for pair in permutations(every, 2))


NAMES = np.array(["crime", "economy", "health"])
TICKS = (RANDOM.random((40, 1, 3)) < 0.4) ^ (RANDOM.random((40, 3, 3)) < 0.1)
TICKS[:, :, 0] |= ~TICKS.any(axis=2)
SETS = [[set(NAMES[ticks].tolist()) for ticks in item] for item in TICKS]


@pytest.mark.parametrize("layout", ["|", "; ", ", ", "#", "lists", "rows"])
def test_sets_of_labels_agree_in_any_order_and_spelling(layout):
    cells = {
        c: [RANDOM.permutation(sorted(item[at])).tolist() for item in SETS]
        for at, c in enumerate("abc")
    }
    if layout == "rows":
        frame = (
            pl.DataFrame(cells)
            .with_row_index("item")
            .unpivot(index="item", variable_name="coder", value_name="label")
            .explode("label")
        )
    else:
        frame = {
            c: list(map(str if layout == "lists" else layout.join, own)) for c, own in cells.items()
        }
    result = lect.coder_agreement(frame)
    assert result.alpha.value == pytest.approx(masi_alpha(SETS))
    each = [
        lect.coder_agreement(dict(zip("abc", TICKS[:, :, at].T, strict=True))).alpha.value
        for at in range(3)
    ]
    assert result.by_category["alpha"].to_list() == pytest.approx(each)
    without = result.by_coder.sort("coder")["alpha_without"][0]
    assert without == pytest.approx(masi_alpha([item[1:] for item in SETS]))
    merged = lect.merge_codes(frame, method="majority").items
    assert merged["label"].to_list() == [
        "|".join(NAMES[t]) or "(none)" for t in TICKS.sum(axis=1) > 1
    ]
    assert merged["p_health"].to_numpy() == pytest.approx(TICKS[:, :, 2].mean(axis=1))


def test_a_codebook_has_variables_kinds_conditions_and_all_instructions(write):
    book = read_codebook(write(BOOK))
    assert book.instructions == "Read it all.\n\nThen decide."
    assert [q.kind for q in book.questions] == ["one of", "any of", "ordinal", "number", "note"]
    assert book.questions[2].when == ["topics", "economy", "health"]
    for old, new, message in (
        ("relevant=yes", "relevant=maybe", "maybe"),
        ("relevant=yes", "tone=low", "earlier variable"),
        ("ordinal", "ranking", "kind"),
        (",,no,,\n", "", "two or more labels"),
    ):
        with pytest.raises(lect.LectError, match=message):
            read_codebook(write(BOOK.replace(old, new)))


def answers(number, slip=False):
    topics = [["economy"], ["economy", "health"], []][number % 3]
    tone = ["low", "mid", "high"][(number // 3 + slip) % 3]
    relevant = "yes" if number % 5 else "no"
    return {"relevant": relevant, "topics": topics, "tone": tone, "words": number, "remark": "hm"}


def test_a_round_with_a_codebook_goes_through_rulings_to_the_merge(write, tmp_path):
    path, texts = tmp_path / "round.db", {"text": [f"text {n}" for n in range(45)], "tone": "old"}
    coding = lect.CodingRound.start(
        path, pl.DataFrame(texts), "text", codebook=write(BOOK), overlap=1
    )
    slips = {1, 3, 7}
    for name in ("ann", "bo"):
        state = coding.current(coder := coding.join(name))
        while state["item"]:
            number = int(state["text"][5:])
            state = coding.code(
                coder, state["item"], answers(number, name == "bo" and number in slips)
            )
    before = lect.coder_agreement(path)
    assert before.to_frame()["level"].to_list() == ["nominal", "sets", "ordinal", "interval"]
    assert [alpha == 1 for alpha in alphas(before)] == [True, True, False, True]
    assert coding.disputes() == 3 and coding.current(coder, ruling=True)["item"] is None

    judge = coding.join("cy")
    state = coding.current(judge, ruling=True)
    with pytest.raises(lect.LectError, match="'tone' needs an answer"):
        coding.code(judge, state["item"], {"relevant": "yes", "topics": ["health"]})
    while state["item"]:
        assert len({code["tone"] for code in state["codes"]}) == 2
        state = coding.code(judge, state["item"], answers(int(state["text"][5:]), 2))
    assert coding.undo(judge, ruling=True)["disputes"] == 1
    state = coding.current(judge, ruling=True)
    coding.code(judge, state["item"], answers(int(state["text"][5:]), 2))

    assert alphas(lect.coder_agreement(path)) == alphas(before)
    merged = lect.merge_codes(path).items
    expected = [
        answers(n, 2 * (n in slips))["tone"] if n % 5 and n % 3 < 2 else "(not applicable)"
        for n in range(45)
    ]
    assert merged["tone"].to_list() == expected and merged["tone_ruled"].sum() == 3
    assert merged["topics"][:3].to_list() == ["(not applicable)", "economy|health", "(none)"]
    assert {"text", "data_tone"} <= set(merged.columns)
    with pytest.raises(lect.LectError, match="variables can't change"):
        lect.CodingRound.start(path, pl.DataFrame(texts), "text", ["a", "b"])


def test_a_ruling_beside_the_coders_columns_is_the_label_that_was_chosen():
    first, second = (np.array(["no", "yes", "no"])[CODES["tone", coder]] for coder in "12")
    ruling = np.where(first != second, ["yes", "no"] * 30, "")
    wide = pl.DataFrame({"id": range(60), "a": first, "b": second, "ruling": ruling})
    final = np.where(first == second, first, ruling)
    assert lect.merge_codes(wide, coders="a,b").items["label"].to_list() == final.tolist()
    plain = lect.coder_agreement(wide.drop("ruling"), coders="a,b")
    assert lect.coder_agreement(wide, coders="a,b").alpha.value == plain.alpha.value
    shares = lect.estimate_shares(wide.with_columns(guess="a"), label="a,b", predicted="guess")
    assert shares.overall["estimate"][1] == pytest.approx((final == "yes").mean())
    with pytest.raises(lect.LectError, match="should hold the label"):
        lect.merge_codes(wide.with_columns(ruling=pl.lit("done")), coders="a,b")


def test_what_was_typed_where_a_variable_does_not_apply_is_left_out():
    book = {"variable": ["tone", "", "", "frame", "", ""], "label": list("012012")}
    book["when"] = ["", "", "", "tone=1|2", "", ""]
    blanked = LONG.with_columns(pl.when(pl.col("tone") > 0).then("frame"))
    typed = blanked.fill_null(0)
    assert alphas(lect.coder_agreement(typed, codebook=book)) == alphas(
        lect.coder_agreement(blanked, codebook=book)
    )
    merged = lect.merge_codes(typed, codebook=book).items
    assert ((merged["frame"] == "(not applicable)") == (merged["tone"] == 0)).all()


@pytest.mark.parametrize("coder", ["annotator_id", "who"])
def test_coders_rows_with_a_column_per_label_are_merged_by_majority(coder):
    items, people = np.divmod(np.arange(90), 3)
    rows = pl.DataFrame(
        {"item": items, coder: people, "type.a": people == 0, "type.b": items % 2 == 0}
    )
    rows = rows.with_columns(pl.col("type.a") | (pl.col("item") < 3))
    corpus = {"id": range(30), "p_a": [0.5] * 30, "p_b": [0.5] * 30}
    found = lect.estimate_shares(
        corpus, label="type.*", labels=rows, predicted="p_*", multilabel=True
    )
    assert found.overall["estimate"].to_list() == pytest.approx([0.1, 0.5])
    agreement = lect.coder_agreement(rows, coder=coder, label="type.*")
    assert agreement.by_category.filter(label="b")["alpha"].item() == 1


def test_a_codebooks_kinds_and_columns_as_people_write_them():
    book = {
        "Variable": ["a", "", "b", ""],
        "Response format": ["select one", "", "Select all that apply", ""],
    }
    book |= {"Category": list("wxyz"), "Filter": ["", "", "a = w", ""]}
    assert [(q.kind, q.when) for q in read_codebook(book).questions] == [
        ("one of", []),
        ("any of", ["a", "w"]),
    ]
    with pytest.raises(lect.LectError, match="one label or several"):
        read_codebook({"kind": ["multiple choice", ""], "label": ["x", "y"]})
