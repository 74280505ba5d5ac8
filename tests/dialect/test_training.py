import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import lect
from lect import DialectModel, LectError
from lect.io.storage.modelfile import read_model, write_model

STORED = Path(__file__).parent / "stored" / "dialect-1.lect"


def test_row_order_threads_and_saving_change_nothing(small_survey, tmp_path):
    frame = small_survey(80)
    with lect.using(jobs=1):
        DialectModel().fit(frame).save(tmp_path / "a.lect")
    with lect.using(jobs=3):
        model = DialectModel().fit(frame.sample(fraction=1, shuffle=True, seed=1))
    model.save(tmp_path / "b.lect")
    assert (tmp_path / "a.lect").read_bytes() == (tmp_path / "b.lect").read_bytes()
    loaded = lect.load(tmp_path / "a.lect")
    assert loaded.predict(frame, ask=3).equals(model.predict(frame, ask=3))
    assert repr(loaded.account_) == repr(model.account_)
    assert model.fitted.locator.network is None
    assert model.grid.cell_km < 1.5
    assert model.fitted.search.best.sigma_km < 15


def test_a_planted_age_effect_is_recovered_and_gender_is_not_invented(small_survey):
    random = np.random.default_rng(1)
    frame = small_survey(700).with_columns(
        age=random.integers(18, 80, 700), sex=random.choice(["F", "female", "M", ""], 700)
    )
    switched = (pl.col("age") >= 48) & pl.Series(random.random(700) < 0.8)
    frame = frame.with_columns(pl.when(switched).then(pl.lit("yes")).otherwise("q0").alias("q0"))
    model = DialectModel().fit(frame, age="age", gender="sex")
    assert model.groups["gender"] == ["female", "male"]
    assert [effect.used for effect in model.fitted.effects] == [True, False]
    density = model.fitted.locator.surfaces.density
    for age, members in ((20, pl.col("age") < 33), (75, pl.col("age") > 65)):
        planted = (frame.filter(members)["q0"] == "yes").mean()
        assert model.surface("q0", "yes", age=age) @ density == pytest.approx(planted, abs=0.08)
    # The old say yes everywhere, so it places only the young in the north.
    young, old = (
        model.locate({"q0": "yes"}, age=age).posterior @ model.grid.lat for age in (20, 75)
    )
    assert young > old + 0.008
    with pytest.raises(LectError, match="no gender group 'x'"):
        model.surface("q0", "yes", gender="x")


def test_the_network_learns_what_single_answers_hide_and_twins_add_nothing(small_survey, tmp_path):
    random = np.random.default_rng(2)
    frame = small_survey(700, 2, noise=0.05)
    coin = pl.Series(random.random(700) < 0.5)
    frame = frame.with_columns(coin=coin, hidden=coin ^ (pl.col("q0") == "yes"), twin="q1").drop(
        "q0"
    )
    model = DialectModel(k=60, sigma_km=5, alpha=2, network=True).fit(frame)
    model.save(tmp_path / "model.lect")
    for one in (model, lect.load(tmp_path / "model.lect")):
        north, south = (
            one.locate({"coin": False, "hidden": h, "q1": "no", "twin": "no"}).posterior
            for h in (True, False)
        )
        assert north @ one.grid.lat > south @ one.grid.lat + 0.03
    ranking = model.rank_questions()
    assert ranking.kept[0] in ("q1", "twin")
    assert ranking.gains[1] < ranking.gains[0] / 5


def test_unusable_rows_are_counted_and_listed(small_survey):
    frame = small_survey(30, 2)
    extra = {"lat": [None, 49.7, 35.7], "lon": [6.0, 6.1, 139.7], "q0": ["yes", None, "no"]}
    model = DialectModel().fit(pl.concat([frame, pl.DataFrame(extra)], how="diagonal"))
    assert model.set_aside_.rows() == [(31, "no place"), (32, "no answers"), (33, "off the map")]
    assert model.account_.respondents == 30


def test_it_follows_scikit_learns_conventions(small_survey):
    frame = small_survey(60)
    answers, places = frame.drop("lat", "lon").to_numpy(), frame.select("lat", "lon").to_numpy()
    model = clone(DialectModel(k=9, prior="flat")).fit(answers, places)
    assert model.fitted.search.best.k == 9
    assert -8 < model.score(answers, places) < 0


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f.head(5), {}, "needs 20 respondents"),
        (lambda f: f.with_columns(lat=50.0, lon=6.0), {}, "This survey has 150, in 1"),
        (lambda f: f.with_columns(lat=None), {}, "No respondent in the data could be located"),
        (lambda f: f.with_columns(lat=120.0), {}, "out of the range -90 to 90"),
        (lambda f: f.drop("lat"), {}, "Can't tell where"),
        (lambda f: f, {"lat": "lat"}, "need both"),
        (lambda f: f.select("lat", "lon"), {}, "no column of answers"),
        (lambda f: f, {"ignore": ["q9"]}, "no column 'q9'"),
        (lambda f: f, {"questions": {"question_id": ["x"]}}, "None of the questions"),
    ],
)
def test_bad_surveys_get_a_clear_error(small_survey, change, options, message):
    with pytest.raises(LectError, match=message):
        DialectModel().fit(change(small_survey()), **options)


@pytest.mark.parametrize("setting", [{"k": 0}, {"sigma_km": -1}, {"alpha": np.nan}, {"prior": "x"}])
def test_bad_settings_get_a_clear_error(small_survey, setting):
    with pytest.raises(LectError, match=r"must be|no prior"):
        DialectModel(**setting).fit(small_survey())


def test_a_stored_model_opens_and_locates_without_heavy_imports():
    script = (
        "import json, lect, sys; model = lect.load(sys.argv[1]);"
        "found = model.locate({'drink': 'coke', 'plural_you': 'yall'}, age=70);"
        "model.predict({'drink': ['pop']}); print(json.dumps([found.lat, found.lon, *sys.modules]))"
    )
    lat, lon, *modules = json.loads(subprocess.check_output([sys.executable, "-c", script, STORED]))
    assert 29 < lat < 37
    assert -100 < lon < -80
    assert not {"sklearn", "matplotlib", "numba", "shapely", "pyproj"} & set(modules)


def test_a_damaged_model_is_refused(tmp_path):
    stored, path = read_model(STORED, ["dialect"]), tmp_path / "damaged.lect"
    damage = [{name: array[1:]} for name, array in stored.arrays.items() if len(array)]
    damage += [{n: a + 10**6} for n, a in stored.arrays.items() if a.dtype == np.int32]
    for change in damage:
        write_model(path, "dialect", stored.metadata, stored.arrays | change)
        with pytest.raises(LectError, match="damaged"):
            lect.load(path)
    for key in stored.metadata.keys() - {"country"}:
        write_model(path, "dialect", stored.metadata | {key: 7}, stored.arrays)
        with pytest.raises(LectError, match="damaged"):
            lect.load(path)


def test_swapped_coordinates_are_refused_even_in_range(small_survey):
    survey = small_survey()
    boston = survey.with_columns(lat=pl.col("lon") - 77.3, lon=pl.col("lat") - 7.3)
    for frame, named in ((survey, {"lat": "lon", "lon": "lat"}), (boston, {})):
        with pytest.raises(LectError, match="look swapped"):
            DialectModel().fit(frame, **named)


def test_wrong_headers_can_be_crossed_and_the_summary_says_where(small_survey):
    survey = small_survey()
    mislabelled = survey.rename({"lat": "lon", "lon": "lat"})
    model = DialectModel().fit(mislabelled, lat="lon", lon="lat")
    assert any("densest near" in s and "latitude 49." in s for s in model.account_.summary())
    with pytest.raises(LectError, match=r"look swapped.*on the model's map"):
        model.test(mislabelled, lat="lat", lon="lon")


def test_the_error_curve_has_no_unexplained_blank(small_survey, us_model):
    short = DialectModel().fit(small_survey()).rank_questions()
    assert short.to_frame()["median_km"].null_count() == 0
    assert any("wasn't measured" in line for line in us_model.rank_questions().summary())


def test_noise_is_called_noise_first_and_a_pattern_is_not(small_survey, us_model, tmp_path):
    DialectModel().fit(small_survey(noise=0.5)).save(tmp_path / "noise.lect")
    model = lect.load(tmp_path / "noise.lect")
    assert model.evaluation_.is_noise and model.account_.to_dict()["is_noise"]
    assert "no relation to place" in model.account_.summary()[0]
    assert model.test(small_survey(seed=1, noise=0.5)).is_noise
    lect.write_map(model, tmp_path / "map.svg", "q0")
    assert "no relation to place" in (tmp_path / "map.svg").read_text()
    assert not us_model.evaluation_.is_noise


def test_a_stored_model_saves_again_and_predicts_the_same(tmp_path):
    stored, sheets = lect.load(STORED), {"drink": ["pop", "coke", "soda"]}
    stored.save(tmp_path / "again.lect")
    again = lect.load(tmp_path / "again.lect")
    assert again.predict(sheets).equals(stored.predict(sheets))
    assert again.grid.places == stored.grid.places


def test_a_stored_model_of_format_2_opens_whole():
    """Trained on a simulated survey of five states, with ages, a transcription and a rating."""
    model = lect.load(STORED.with_name("dialect-2.lect"))
    kinds = [(question.id, question.transcribed, question.ordered) for question in model.questions]
    assert kinds == [("drink", False, False), ("pen", True, False), ("rating", False, True)]
    found = model.locate({"drink": "pop", "pen": "pɛn", "rating": "1"}, age=30)
    assert (found.lat, found.lon) == pytest.approx((37.38, -105.88), abs=0.01)
    assert found.region_km2 == pytest.approx(21_044, rel=0.05)
    table = model.area_shares("states", "drink").drop_nulls("pop")
    expected = {"CO": 0.851, "LA": 0.101, "NM": 0.865, "OK": 0.3, "TX": 0.057}
    assert dict(table.select("code", "pop").rows()) == pytest.approx(expected, abs=0.001)
    assert model.source == "Simulated survey, not real answers"
