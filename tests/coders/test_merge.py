import numpy as np
import polars as pl
import pytest

from lect import LectError, merge_codes, using
from lect.coders.aggregation.dawid_skene import dawid_skene
from lect.coders.codes import read_all_codes

METHODS = ["blend", "majority", "dawid-skene"]


def crowd(items=600, per_item=5, labels=3, misleading=0.0, seed=0):
    """Simulated coders of unequal care. A misleading item draws half its codes to one label."""
    random = np.random.default_rng(seed)
    care, truth = np.linspace(0.05, 0.9, 12), random.integers(labels, size=items)
    item = np.repeat(np.arange(items), per_item)
    coder = np.argsort(random.random((items, 12)))[:, :per_item].ravel()
    lure = np.where(random.random(items) < misleading, (truth + 1) % labels, truth)
    seen = np.where(random.random(len(item)) < 0.5, lure[item], truth[item])
    guess = random.integers(labels, size=len(item))
    label = np.where(random.random(len(item)) < care[coder], seen, guess)
    return pl.DataFrame({"item": item, "coder": coder, "label": label, "truth": truth[item]})


def accuracy(result):
    return (result.items["label"] == result.items["truth"]).mean()


def test_dawid_skene_equals_a_plain_implementation():
    frame = crowd(items=80)
    given = np.zeros((80, 12, 3))
    given[frame["item"], frame["coder"], frame["label"]] = 1
    belief = given.sum(axis=1) / 5
    for _ in range(300):
        tables = np.einsum("ijl,ik->jkl", given, belief) + (1 + np.eye(3)) / 4
        tables /= tables.sum(axis=2, keepdims=True)
        belief = (belief.sum(axis=0) + 1) * np.exp(np.einsum("ijl,jkl->ik", given, np.log(tables)))
        belief /= belief.sum(axis=1, keepdims=True)
    assert (
        pytest.approx(belief, abs=5e-3) == dawid_skene(read_all_codes(frame)["label"]).probabilities
    )


def test_the_default_beats_the_vote_and_its_confidence_is_its_accuracy():
    frame = crowd(items=2000)
    result = merge_codes(frame)
    assert accuracy(result) > accuracy(merge_codes(frame, method="majority")) + 0.04
    assert accuracy(result) > accuracy(merge_codes(frame, method="dawid-skene")) - 0.01
    assert result.items["confidence"].mean() == pytest.approx(accuracy(result), abs=0.03)
    quality = result.by_coder.sort(pl.col("coder").cast(int))["quality"].to_numpy()
    assert quality == pytest.approx(np.linspace(0.05, 0.9, 12) * 2 / 3 + 1 / 3, abs=0.05)


def test_shared_mistakes_make_dawid_skene_overconfident_but_not_the_default():
    frame = crowd(items=1000, per_item=12, misleading=0.4)
    classic, default = merge_codes(frame, method="dawid-skene"), merge_codes(frame)
    gaps = [r.items["confidence"].mean() - accuracy(r) for r in (classic, default)]
    assert gaps[0] > 0.1
    assert abs(gaps[1]) < gaps[0] - 0.04


@pytest.mark.parametrize("method", [*METHODS, "mean"])
def test_row_order_changes_nothing(method):
    frame = crowd(items=100, per_item=4)
    one, other = (
        merge_codes(f, method=method)
        for f in (frame, frame.sample(fraction=1, shuffle=True, seed=1))
    )
    assert one.items.equals(other.items)
    assert one.to_dict() == other.to_dict()


@pytest.mark.parametrize("method", METHODS)
def test_five_to_five_is_tied_and_spelling_does_not_decide_it(method):
    winners = []
    for common, rare in ("az", "za"):
        labels = [common] * 5 + [rare] * 5 + [common] * 20 + [rare] * 10
        frame = pl.DataFrame(
            {"item": np.arange(40) // 10, "coder": np.arange(40) % 10, "label": labels}
        )
        items = merge_codes(frame, method=method).items
        assert items["tied"].to_list() == [True, False, False, False]
        winners.append((items["label"] == common).to_list())
    assert winners[0] == winners[1]


@pytest.mark.parametrize("method", [None, "majority"])
@pytest.mark.parametrize("people", [2, 6])
def test_ties_go_equally_to_a_rare_and_a_common_label(method, people):
    pairs = [("joy", "joy")] * 70 + [("joy", "none")] * 38 + [("none", "joy")] * 22
    pairs += [("none", "none")] * 370
    rows = [
        (item, (item // 2 * 2 + turn) % people, pair[turn])
        for item, pair in enumerate(pairs)
        for turn in (0, 1)
    ]
    codes = pl.DataFrame(rows, ["item", "coder", "label"], orient="row")
    items = merge_codes(codes, method=method).items
    assert (items["label"] == "joy").sum() == 100
    assert items["p_joy"].sum() == pytest.approx(100, abs=5)
    assert (items["p_joy"] + items["p_none"]).to_numpy() == pytest.approx(1)


def test_a_tie_goes_to_the_coder_who_is_plainly_better():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=600)
    codes = {
        name: np.where(random.random(600) < care, truth, random.integers(3, size=600))
        for name, care in (("ann", 0.95), ("bo", 0.9), ("cy", 0.2))
    }
    frame = pl.DataFrame(codes).with_columns(
        pl.when(pl.int_range(600) >= 200).then("bo").name.keep()
    )
    tied = merge_codes(frame).items.with_columns(ann=codes["ann"]).head(200).filter("tied")
    assert tied.height > 50 and (tied["label"] == tied["ann"]).mean() > 0.9


def test_coders_who_guess_are_called_chance_and_give_no_confidence():
    guesses = np.random.default_rng(1).choice(["a", "b"], (3, 100), p=[0.8, 0.2])
    result = merge_codes(dict(zip("pqr", guesses, strict=True)))
    assert result.is_noise and "can't be told from chance" in result.summary()[0]
    assert set(result.items["confidence"]) == set(result.items["p_b"]) == {0.5}


def test_gold_answers_are_kept_and_scored_while_hidden():
    frame = crowd()
    gold = dict(frame.filter(pl.col("item") < 100).select("item", "truth").rows())
    result, blind = merge_codes(frame, gold=gold), merge_codes(frame).items.head(100)
    assert result.items.head(100).select("label", "confidence").rows() == [
        (gold[i], 1) for i in range(100)
    ]
    assert result.gold_accuracy.value == pytest.approx((blind["label"] == blind["truth"]).mean())


def test_a_minimum_quality_leaves_out_coders_but_no_item():
    frame = crowd(per_item=3)
    result = merge_codes(frame, method="majority", min_quality=0.7)
    weak = result.by_coder.filter("left_out")["coder"].cast(int).to_list()
    assert 0 in weak and 11 not in weak
    assert result.items.height == 600
    assert result.items["codes"].sum() == frame.filter(~pl.col("coder").is_in(weak)).height
    assert (result.items["label"].is_null() == (result.items["codes"] == 0)).all()
    with pytest.raises(LectError, match="leaves no item"):
        merge_codes(frame, min_quality=0.999)


def test_a_lone_code_stands_and_item_columns_carry_through():
    frame = crowd(items=200, per_item=3).filter(
        (pl.col("item") < 50) | (pl.int_range(600) % 3 == 0)
    )
    frame = frame.with_columns(
        text="text " + pl.col("item").cast(str), seconds=pl.int_range(pl.len())
    )
    items = merge_codes(frame).items
    assert items.columns == [
        *("item", "label", "confidence", "tied", "codes"),
        *("p_0", "p_1", "p_2", "truth", "text"),
    ]
    assert items["label"][50:].to_list() == frame["label"][150:].to_list()
    assert items["confidence"][50:].mean() < 0.8
    assert items["text"][199] == "text 199"


def test_means_take_off_each_coders_bias_and_state_their_error():
    random = np.random.default_rng(0)
    frame = crowd(items=500, per_item=3)
    truth, bias = random.normal(50, 10, 500), np.linspace(-12, 12, 12)
    ratings = truth[frame["item"]] + bias[frame["coder"]] + random.normal(0, 4, 1500)
    result = merge_codes(frame.with_columns(label=ratings))
    misses = result.items["label"].to_numpy() - truth
    assert misses.std() < 0.6 * (ratings.reshape(-1, 3).mean(axis=1) - truth).std()
    assert (abs(misses) < 1.96 * result.items["se"].to_numpy()).mean() == pytest.approx(
        0.95, abs=0.03
    )
    found = result.by_coder.sort(pl.col("coder").cast(int))["bias"].to_numpy()
    assert found == pytest.approx(bias, abs=1.2)


def test_the_crowd_curve_projected_from_three_coders_foresees_what_twelve_show():
    few, many = (merge_codes(crowd(3000, size)).crowd for size in (3, 12))
    assert few["observed"].count() == 1
    assert few["projected"][:3].to_list() == pytest.approx(many["observed"][:3].to_list(), abs=0.06)
    assert few["projected"].is_sorted()


@pytest.mark.parametrize("method", [*METHODS, "mean"])
def test_unanimous_coders_with_one_label(method):
    result = merge_codes({"ann": [4, 4], "bo": [4, 4]}, coders=["ann", "bo"], method=method)
    assert result.items["label"].to_list() == [4, 4]
    assert "Merged 4 codes" in str(result)


@pytest.mark.parametrize(("items", "labels"), [(300, 3), (400, 20), (800, 60)])
def test_confidence_stays_honest_with_three_coders_and_many_labels(items, labels):
    result = merge_codes(crowd(items, per_item=3, labels=labels), level="nominal")
    assert result.items["confidence"].mean() == pytest.approx(accuracy(result), abs=0.08)


def test_blocks_and_threads_change_no_merge(monkeypatch):
    frame, gold = crowd(items=120, labels=4, misleading=0.3), {5: 1, 100: 2}
    whole = merge_codes(frame, gold=gold).items
    monkeypatch.setattr("lect.coders.aggregation.dawid_skene._BLOCK_CELLS", 100)
    with using(jobs=1):
        alone = merge_codes(frame, gold=gold).items
    assert merge_codes(frame, gold=gold).items.equals(alone)
    np.testing.assert_allclose(alone["confidence"], whole["confidence"])
