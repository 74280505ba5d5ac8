import json
import re
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lect
from lect import LectError, ReadOptions, coder_agreement, merge_codes
from lect.coders.levels import LEVELS
from lect.core.results import jsonable
from lect.report.coders import agreement_report

WIDE = pl.DataFrame(
    {
        "id": ["s1", "s2", "s3", "s4", "s5", "s6"],
        "ann": ["low", "mid", "high", "high", "low", None],
        "bo": ["low", "mid", "mid", "high", "mid", "low"],
        "cy": ["low", None, "high", "high", "low", "low"],
    }
)
LONG = WIDE.unpivot(index="id", variable_name="coder", value_name="label").rename({"id": "item"})


def test_every_layout_gives_the_same_figures_and_intervals(tmp_path):
    files = []
    for name in ("ann", "bo", "cy"):
        files.append(tmp_path / f"{name}.csv")
        WIDE.select("id", code=name).write_csv(files[-1])
    WIDE.write_csv(tmp_path / "from_r.csv", null_value="NA")
    expected = coder_agreement(LONG).coefficients
    shouted = LONG.with_columns(pl.col("label").str.to_uppercase() + " ").head(3)
    for data in (
        WIDE,
        WIDE.drop("id").reverse(),
        WIDE.to_pandas(),
        files,
        tmp_path / "from_r.csv",
        LONG.drop_nulls().reverse(),
        pl.concat([shouted, LONG[3:]]),
    ):
        found = coder_agreement(data, order=None).coefficients
        assert {n: e.value for n, e in found.items()} == pytest.approx(
            {n: e.value for n, e in expected.items()}
        )
    assert coder_agreement(files).coefficients == coder_agreement(WIDE.reverse()).coefficients


def test_order_comes_from_the_user_or_the_file_and_never_the_alphabet():
    with pytest.raises(LectError, match=r"order=\[.low"):
        coder_agreement(LONG, level="ordinal")
    with pytest.raises(LectError, match="leaves out 'high'"):
        coder_agreement(LONG, order="low,mid")
    given = coder_agreement(LONG, order="Low, mid, high")
    typed = coder_agreement(LONG.cast({"label": pl.Enum(["low", "mid", "high"])}))
    numbered = LONG.with_columns(pl.col("label").replace({"low": "2", "mid": "9", "high": "10"}))
    assert given.level == typed.level == "ordinal"
    assert given.alpha == typed.alpha == coder_agreement(numbered, level="ordinal").alpha


@pytest.mark.parametrize(
    ("labels", "level"),
    [
        (["1", "2", "3"], "nominal"),
        (["0,5", "1,5", "2"], "interval"),
        (["1", "NA", "2"], "nominal"),
    ],
)
def test_the_assumed_level_of_numbers(labels, level):
    frame = LONG.with_columns(pl.col("label").replace(["low", "mid", "high"], labels))
    result = coder_agreement(frame)
    assert result.level == level
    assert "NA" not in result.codes.scale.names
    assert f"read as {level}, because" in str(result)


def test_na_among_words_stops_until_it_is_settled():
    frame = LONG.fill_null("NA")
    with pytest.raises(LectError, match=r"'NA' in 2 rows.*missing=.*keep="):
        coder_agreement(frame)
    for remedy in ({"options": ReadOptions(keep=["NA"])}, {"missing": ""}):
        assert "NA" in coder_agreement(frame, **remedy).by_category["label"]
    assert coder_agreement(frame, missing=["na"]).alpha == coder_agreement(LONG).alpha


def test_repeats_follow_one_rule_whatever_the_row_order_and_are_counted():
    again = [
        ("s1", "ann", "high"),
        ("s1", "ann", "high"),
        ("s2", "bo", "low"),
        ("s3", "cy", "high"),
    ]
    frame = pl.concat([LONG, pl.DataFrame(again, LONG.columns, orient="row")])
    result = coder_agreement(frame)
    assert result.to_dict()["repeats"] == {"rule": "commonest", "count": 4, "conflicts": 2}
    assert result.disputed.filter(item="s1")["codes"].item() == "low ×2, high ×1"
    for seed in range(4):
        shuffled = frame.sample(fraction=1, shuffle=True, seed=seed)
        assert coder_agreement(shuffled).to_dict() == result.to_dict()
    assert coder_agreement(frame, repeats="first").alpha == coder_agreement(LONG).alpha
    assert coder_agreement(frame.reverse(), repeats="last").alpha == coder_agreement(LONG).alpha


@pytest.mark.parametrize("call", [coder_agreement, merge_codes])
@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (LONG.filter(coder="ann"), {}, "by one coder, 'ann'"),
        (LONG.with_columns(item=pl.int_range(18)), {}, "No item was coded by two"),
        (LONG, {"level": "interval"}, "needs numbers, but the labels include 'high'"),
        (LONG, {"level": "nominl"}, "Did you mean 'nominal'"),
        (LONG.with_columns(label=pl.int_range(-3, 15)), {"level": "ratio"}, "starts at zero"),
        (LONG.with_columns(label=None), {}, "Every code is blank"),
        (LONG.with_columns(pl.col("coder").replace("bo", "")), {}, "row 7 has no coder"),
        (LONG.drop("coder"), {}, "Name it with `coder`"),
        (LONG, {"exclude": "coder=dee"}, "matches no row"),
        (LONG, {"gold": {"s1": "top"}}, "No coder used the gold answers 'top'"),
        (LONG.with_columns(gold="label"), {"gold": "gold"}, "has two gold answers"),
        (WIDE.with_columns(year=pl.lit(2020)), {}, "give coders="),
        (LONG.with_columns(label=pl.Series([*map(str, range(17)), "ca. 5"])), {}, "except for"),
        (LONG.clear(), {}, "no rows"),
    ],
)
def test_mistakes_name_their_cause(call, data, options, message):
    with pytest.raises(LectError, match=message):
        call(data, **options)


def test_an_id_that_a_spreadsheet_respelled_is_the_same_item():
    frame = {"item": ["007", "7.0", "8", "08"], "coder": list("abab"), "label": list("xxyy")}
    assert merge_codes(frame).items.select("item", "codes").rows() == [("7", 2), ("8", 2)]


@pytest.mark.filterwarnings("error")
@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(*[st.integers(0, 3)] * 2, st.sampled_from([None, 0, 1, 2.5])), min_size=2),
    st.sampled_from([None, *LEVELS]),
    st.sampled_from([None, "majority", "dawid-skene"]),
    st.sampled_from([{}, {"gold": {0: 1}}, {"max_codes": 2}]),
)
def test_any_small_table_gives_a_result_or_a_clear_error(rows, level, method, options):
    frame = pl.DataFrame(rows, {"item": int, "coder": int, "label": float}, orient="row")
    for call in (coder_agreement, partial(merge_codes, method=method)):
        with suppress(LectError):
            result = call(frame, level=level, **options)
            assert not re.search(r"\b(nan|inf|None)\b", str(result))
            json.dumps(jsonable(result), allow_nan=False)


def test_gold_ids_match_without_their_leading_zeros():
    codes = {"item": ["007", "010", "100"], "ann": ["a", "b", "a"], "bo": ["a", "b", "a"]}
    found = coder_agreement(codes, coders=["ann", "bo"], gold={7: "b", 10: "b", 100: "a"})
    assert found.gold_accuracy.value == pytest.approx(2 / 3)


ANN, BO = [0, 1, 2, 1, 0, 2, 1, 0, 2, 1, 0, 0], [0, 1, 2, 0, 0, 2, 1, 1, 2, 1, 0, 0]


@pytest.mark.parametrize(
    "extra",
    [
        {"Agree?": np.equal(ANN, BO).astype(int)},
        {"ok": np.equal(ANN, BO).astype(int)},
        {"final code": BO},
        {"consensus": ANN, "diff": np.subtract(ANN, BO)},
    ],
)
def test_columns_derived_from_the_codes_are_no_coders(extra):
    plain = {"ann": ANN, "bo": BO}
    assert lect.coder_agreement(plain | extra).alpha == lect.coder_agreement(plain).alpha


@pytest.mark.parametrize(
    "names",
    [
        ("tone", "frame", "actor"),
        ("q1", "q2", "q3"),
        ("coder1", "coder2", "salience"),
    ],
)
def test_columns_that_may_be_variables_stop(names):
    with pytest.raises(lect.LectError, match="coders, or different variables"):
        lect.coder_agreement(dict(zip(names, [ANN, BO, BO, ANN], strict=False)))


def test_a_table_of_counts_gives_the_codes_alpha():
    codes = np.array([ANN, BO, ANN[::-1]])
    counts = {name: (codes == at).sum(axis=0) for at, name in enumerate(("pos", "neg", "neu"))}
    found = lect.coder_agreement(counts)
    expected = lect.coder_agreement(dict(zip("abc", codes, strict=True)))
    assert found.alpha.value == pytest.approx(expected.alpha.value)
    assert "cohen_kappa" not in found.coefficients and found.by_coder.is_empty()
    assert "Coefficients" in agreement_report(found).html()


def test_spellings_of_yes_are_one_label_and_a_hash_is_no_code():
    same = {"a": ["TRUE", "FALSE"] * 4, "b": ["1", "0"] * 4, "c": ["yes", "no"] * 4}
    assert lect.coder_agreement(same).alpha.value == 1
    hashed = lect.coder_agreement({"a": ANN, "b": ["#", *map(str, BO[1:])]})
    assert hashed.alpha.value == lect.coder_agreement({"a": ANN[1:], "b": BO[1:]}).alpha.value


def test_dotted_codes_stop_and_half_points_do_not():
    dotted, halves = np.array([103.1, 103.2, 601.1]), np.array([1, 1.5, 2])
    with pytest.raises(lect.LectError, match="numbers of categories"):
        lect.coder_agreement({"a": dotted[ANN], "b": dotted[BO]})
    assert lect.coder_agreement({"a": halves[ANN], "b": halves[BO]}).level == "interval"
