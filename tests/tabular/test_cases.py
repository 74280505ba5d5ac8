"""Cases that other nearest-neighbour tools get wrong."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import lect
from lect import LectError, NeighborsClassifier, NeighborsImputer, NeighborsRegressor
from lect.tabular.knn import predictions

NAN = np.nan
RENAMED = {"desk": "z", "field": "b", "shop": "a"}


@pytest.mark.parametrize("settings", [{}, {"plain": True}, {"k": 4, "max_donors": 100}])
def test_order_names_threads_and_blocks_change_nothing(survey, settings, monkeypatch):
    gappy = survey(300)[1]
    expected = NeighborsImputer(**settings).impute(gappy)
    order = np.random.default_rng(0).permutation(300)
    changed = gappy[order].with_columns(pl.col("job").replace(RENAMED))[:, ::-1]
    changed = changed.rename({"age": "zz"})
    monkeypatch.setattr(predictions, "block_size", lambda pool, k: 7)
    with ThreadPoolExecutor(3) as executor, lect.using(jobs=1, executor=executor):
        found = NeighborsImputer(**settings).impute(changed)
    back = found.frame[np.argsort(order)].rename({"zz": "age"})[gappy.columns]
    assert_frame_equal(back, expected.frame.with_columns(pl.col("job").replace(RENAMED)))
    errors = [r.to_frame()["error"].sort() for r in (found, expected)]
    np.testing.assert_allclose(*errors)


def test_a_row_alone_gets_what_it_gets_in_a_batch(survey):
    gappy = survey(300)[1]
    model = NeighborsRegressor().fit(gappy, "steps")
    alone = [model.predict(gappy[row])[0] for row in range(5)]
    np.testing.assert_allclose(alone, model.predict(gappy)[:5], rtol=1e-12)


def test_rows_tied_at_the_kth_distance_share_the_remaining_weight():
    model = NeighborsRegressor(2).fit([[0], [1], [-1], [1], [9]], [12, 3, 6, 9, 100])
    assert model.predict([[0]]) == pytest.approx([12 / 2 + (3 + 6 + 9) / 6])


@pytest.mark.parametrize("labels", ["ab", "ba"])
def test_a_tied_vote_goes_by_distance_then_frequency_and_is_flagged(labels):
    first, second = labels
    model = NeighborsClassifier(2).fit([[1], [-2], [50]], [first, second, second])
    assert model.predict_frame([[0]]).select("predicted", "remark").row(0) == (
        first,
        "the vote was tied",
    )
    assert model.predict([[-0.5]]).tolist() == [second]
    assert model.classes_[model.predict_proba([[0]]).argmax()] == first


@pytest.mark.parametrize("k", [1, 2, 3])
def test_exact_matches_share_distance_weights(k):
    model = NeighborsRegressor(k, weights="distance").fit([[0], [0], [0], [1]], [0, 10, 50, 5])
    assert model.predict([[0]]) == pytest.approx([20])


def test_leave_one_out_leaves_out_the_row_and_not_its_twin():
    twins = {"x": np.repeat(np.arange(10.0), 2), "y": np.tile([0.0, 1.0], 10)}
    curve = NeighborsRegressor().fit(twins, "y").error_curve()
    assert curve.row(0, named=True) == {"k": 1, "donors_alone": 1.0, "error": 1.0}


@pytest.mark.parametrize("metric", [None, "gower", "euclidean"])
@pytest.mark.parametrize("others", [0, 40])
def test_large_values_do_not_cancel(metric, others):
    rows = [[1.7e9 + 9, 1], [1.7e9 + 1, 2], [1.7e9, NAN], *([n, n] for n in range(others))]
    assert NeighborsImputer(1, metric=metric).fit_transform(rows)[2, 1] == 2


@pytest.mark.parametrize("metric", [None, "gower", "euclidean"])
@pytest.mark.parametrize("others", [3, 60])
def test_a_donor_does_not_become_close_by_being_empty(metric, others):
    far = np.random.default_rng(0).uniform(20, 30, (others, 4)).tolist()
    rows = [[1, 1, 1, NAN], [1.01, 1.01, 1.01, 10], [1, NAN, NAN, 999], *far]
    assert NeighborsImputer(1, metric=metric).fit_transform(rows)[0, 3] == 10


def test_an_empty_column_stays_and_a_fallback_is_marked(caplog):
    table = {"a": [1, 2, 6, None], "b": ["x", "x", "y", None], "c": [None] * 4}
    result = NeighborsImputer().impute(table)
    assert result.frame.row(3) == (3, "x", None)
    assert result.mask().row(3) == ("fallback", "fallback", None)
    assert "'c' has no values" in caplog.text
    assert result.to_frame().row(2)[:2] == ("c", "left out: empty")


def test_a_lone_column_gets_its_mean():
    assert NeighborsImputer().fit_transform([[1.0], [5], [NAN]]).tolist() == [[1], [5], [3]]


@pytest.mark.parametrize(
    ("codes", "settings"),
    [
        (pd.Categorical([0, 2, None]), {}),
        ([0, 2, None], {"types": {"code": "category"}}),
        ([0, 2, 0, 2, 0, 2, None], {}),
    ],
)
def test_codes_are_never_averaged(codes, settings):
    table = pd.DataFrame({"x": [1.0] * len(codes), "z": [1, 3] * (len(codes) // 2) + [2]})
    filled = NeighborsImputer(2, **settings).fit_transform(table.assign(code=codes))
    assert filled["code"].iloc[-1] in (0, 2)


@pytest.mark.parametrize("plain", [False, True])
def test_an_unseen_category_is_a_mismatch(survey, plain, caplog):
    model = NeighborsRegressor(plain=plain).fit(survey(200)[0], "steps")
    explained = model.explain({"age": 20, "job": "astronaut", "pace": 105})
    assert 9000 < explained.predicted < 12_000
    assert explained.donors["distance"].min() > 0
    assert "'astronaut', which training never saw" in caplog.text


def test_no_neighbour_in_the_radius_gives_no_prediction_and_the_reason():
    x, settings = [[0], [1], [2]], {"radius": 1, "metric": "euclidean"}
    frame = NeighborsRegressor(**settings).fit(x, [1, 2, 6]).predict_frame([[0], [9]])
    assert frame.rows() == [(1.5, None), (None, "no donor lies within the radius")]
    assert NeighborsClassifier(**settings).fit(x, list("aab")).predict([[0], [9]]).tolist() == [
        "a",
        None,
    ]
    result = NeighborsImputer(**settings).impute({"x": [0, 1, 9], "y": [1, 2, None]})
    assert (result.frame["y"][2], result.mask()["y"][2]) == (None, "no donor")


def test_k_above_the_row_count_is_an_error():
    with pytest.raises(LectError, match="k is 4, but only 3 of the rows can be donors for 'y'"):
        NeighborsRegressor(4).fit({"x": [1, 2, 3], "y": [1, 2, 3]}, "y")


@pytest.mark.parametrize("elsewhere", [[], [-170.0], list(np.arange(-179.89, 179.9, 0.1).round(2))])
def test_longitudes_average_across_the_date_line(elsewhere):
    count = len(elsewhere)
    table = {
        "lat": [0.0] * (3 + count),
        "lon": [179.9, -179.9, None, *elsewhere],
        "x": [1, 1, 1, *[9] * count],
    }
    filled = NeighborsImputer(2, plain=True).fit_transform(table)
    assert abs(filled["lon"][2]) == pytest.approx(180)


def test_paris_is_343_km_from_london():
    towns = {"lat": [51.5074, 40.7], "lon": [-0.1278, -74.0], "town": ["London", "New York"]}
    model = NeighborsClassifier(1, metric="euclidean").fit(towns, "town")
    donor = model.explain({"lat": 48.8566, "lon": 2.3522}).donors.row(0, named=True)
    assert (donor["town"], donor["distance"]) == ("London", pytest.approx(343.5, abs=0.5))


def test_swapped_coordinates_are_an_error():
    table = {"a": [37.8, 34.0], "b": [-122.2, -118.2], "y": [1, None]}
    with pytest.raises(LectError, match=r"-122.2 in row 1.*latitude and longitude swapped"):
        NeighborsImputer(lat="b", lon="a").fit(table)


@pytest.mark.parametrize("form", ["polars", "pandas", "numpy"])
def test_observed_cells_and_the_input_are_unchanged(survey, form):
    def convert(frame):
        if form == "numpy":
            return frame.drop("job").to_numpy()
        return (
            pd.DataFrame(frame.to_dict(as_series=False), range(5, 65))
            if form == "pandas"
            else frame
        )

    gappy = survey(60)[1]
    given = convert(gappy)
    filled = NeighborsImputer().fit_transform(given)
    assert type(filled) is type(given)
    before, after, again = (np.asarray(t, object) for t in (convert(gappy), filled, given))
    observed = ~pd.isna(before)
    assert (after[observed] == before[observed]).all() and not pd.isna(after).any()
    assert (again[observed] == before[observed]).all() and pd.isna(again[~observed]).all()
    if form == "pandas":
        assert filled.index.equals(given.index) and filled.dtypes.equals(given.dtypes)
