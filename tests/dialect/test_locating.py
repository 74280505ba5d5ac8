import numpy as np
import polars as pl
import pytest

from lect import LectError
from lect.core.messages import collect_notes
from lect.geo.sphere import distance_km, unit_vectors

BOSTON = {
    "fountain": "bubbler",
    "circle": "rotary",
    "very": "wicked",
    "cart": "carriage",
    "shoes": "sneakers",
}


def at(model, values, lat, lon):
    return values[model.grid.cells_at(np.array([lat]), np.array([lon]))[0][0]]


def test_surfaces_show_where_words_are_said(us_model):
    pop, yall = us_model.surface("drink", "pop"), us_model.surface("plural_you", "yall")
    assert at(us_model, pop, 42.3, -83.0) > 0.4 > 0.15 > at(us_model, pop, 40.7, -74.0)
    assert at(us_model, yall, 33.7, -84.4) > 0.5 > 0.25 > at(us_model, yall, 47.6, -122.3)
    np.testing.assert_allclose(us_model.shares("drink").sum(axis=0), 1)
    opacity = us_model.opacity("drink")
    assert at(us_model, opacity, 40.7, -74.0) > 2 * at(us_model, opacity, 68.0, -150.0)


def test_a_bostonian_is_placed_in_boston_with_the_reasons(us_model):
    found = us_model.locate(BOSTON)
    assert distance_km(unit_vectors(found.lat, found.lon), unit_vectors(42.36, -71.06)) < 80
    assert found.most_likely[0].name == "Boston, MA"
    assert found.most_similar[0].similarity > 3 * found.least_similar[0].similarity
    clue = found.most_likely[0].clue
    assert BOSTON[clue.question_id] == clue.answer
    assert clue.share_there > 3 * clue.share_overall
    assert found.posterior.sum() == pytest.approx(1)
    assert found.posterior[found.region].min() > 0
    assert 0.6 < found.levels.min() < found.posterior[found.region].sum() < 0.97
    assert "Simulated" in repr(found)


@pytest.mark.parametrize("answers", [BOSTON, {"sandals": "slippers"}, {}])
@pytest.mark.parametrize("prior", ["respondents", "flat"])
def test_the_region_is_the_densest_cells_up_to_its_level(us_model, answers, prior):
    found, area = us_model.locate(answers, prior=prior), us_model.grid.area_km2
    assert len(set(area)) > 1  # the insets have larger cells
    density = found.posterior / area
    order = np.argsort(-density)
    assert len(set(found.levels)) > 1
    edges = density[order[np.searchsorted(found.posterior[order].cumsum(), found.levels)]]
    edge = edges[us_model.fitted.regions.of_cell]
    assert found.region[density > edge * 1.0001].all()
    assert not found.region[density < edge * 0.9999].any()


def test_similarity_is_the_chance_that_a_local_answers_alike(us_model):
    found = us_model.locate({"drink": ["pop", "soda"], "cart": "buggy", "sale": None})
    drink = (us_model.surface("drink", "pop") + us_model.surface("drink", "soda")) / 2
    expected = (drink + us_model.surface("cart", "buggy")) / 2
    np.testing.assert_allclose(found.similarity, expected, rtol=1e-5)


@pytest.mark.parametrize("prior", ["respondents", "population", "flat"])
def test_the_posterior_is_the_prior_times_the_tempered_likelihood(us_model, prior):
    before, after = (us_model.locate(a, prior=prior).posterior for a in ({}, {"drink": "pop"}))
    slope, _ = line = np.polyfit(
        logs := np.log(us_model.surface("drink", "pop")), np.log(after / before), 1
    )
    np.testing.assert_allclose(np.polyval(line, logs), np.log(after / before), atol=1e-5)
    assert 0.5 < slope <= 1.5
    crowding = at(us_model, before, 40.7, -74.0) / at(us_model, before, 44.0, -107.0)
    assert crowding == pytest.approx(1) if prior == "flat" else crowding > 50


def test_an_unknown_answer_is_skipped_and_an_unknown_question_refused(us_model):
    with collect_notes() as notes:
        found = us_model.locate({**BOSTON, "drink": "phosphate"})
    np.testing.assert_array_equal(found.posterior, us_model.locate(BOSTON).posterior)
    assert "'drink: phosphate'" in notes[0]
    with pytest.raises(LectError, match=r"no question 'drnk'. Did you mean 'drink'"):
        us_model.locate({"drnk": "pop"})
    with pytest.raises(LectError, match=r"no answer 'popp'.*Did you mean 'pop'"):
        us_model.surface("drink", "popp")


@pytest.mark.parametrize("ask", [4, 12, None])
def test_the_region_holds_four_in_five_newcomers(us_model, newcomers, ask):
    score = us_model.test(newcomers, ask=ask)
    assert 0.74 < score.scores.overall["coverage_80"].value < 0.86
    assert score.scores.overall["median_km"].value < score.baseline["median_km"] / (
        1.8 if ask == 4 else 3
    )
    assert sum(row["respondents"] for row in score.facts["regions"]) == 800


def test_scores_agree_with_single_speakers(us_model, newcomers):
    rows, errors, inside = newcomers.head(40), [], []
    for row in rows.to_dicts():
        found = us_model.locate({q.id: row[q.id] for q in us_model.questions}, age=row["age"])
        errors.append(
            distance_km(unit_vectors(found.lat, found.lon), unit_vectors(row["lat"], row["lon"]))
        )
        inside.append(at(us_model, found.region, row["lat"], row["lon"]))
    score = us_model.test(rows)
    assert score.scores.overall["mean_km"].value == pytest.approx(np.mean(errors), abs=0.02)
    assert score.scores.overall["coverage_80"].value == np.mean(inside)


def test_the_next_question_has_the_greatest_mutual_information(us_model):
    locator = us_model.fitted.locator
    beliefs = locator.surfaces.zones.total(locator.prior_shares)
    gains = {}
    for position, question in enumerate(us_model.questions):
        joint = locator.surfaces.zone_shares[us_model.questions.span(position)] * beliefs
        gains[question.id] = (joint * np.log(joint / np.outer(joint.sum(axis=1), beliefs))).sum()
    np.testing.assert_allclose(locator.surfaces.information, list(gains.values()), atol=1e-5)
    first, second = sorted(gains, key=gains.get, reverse=True)[:2]
    assert us_model.next_question({}).id == first
    assert us_model.next_question({first: None}).id == second


def quiz(model, sheet, length=99, **options):
    answers = {}
    while len(answers) < length and (question := model.next_question(answers, **options)):
        answers[question.id] = sheet.get(question.id)
    return answers


def test_ask_replays_the_quiz(us_model, newcomers):
    rows = newcomers.drop_nulls().head(5)
    predicted = us_model.predict(rows, ask=6)
    for row, guess in zip(rows.to_dicts(), predicted.to_dicts(), strict=True):
        found = us_model.locate(quiz(us_model, row, 6, age=row["age"]), age=row["age"])
        assert (found.lat, found.lon, found.place, pytest.approx(found.region_km2), 6) == (
            *guess.values(),
        )


def test_the_order_varies_a_little_between_takers(us_model):
    orders = [tuple(quiz(us_model, BOSTON, 8, seed=seed)) for seed in (1, 1, 2, 3, 4, -5, 2**70)]
    assert orders[0] == orders[1]
    assert len(set(orders)) > 3
    assert all(len(set(order) & set(orders[0])) >= 4 for order in orders)


def test_the_quiz_stops_when_sure_or_out_of_questions(us_model):
    assert len(quiz(us_model, BOSTON)) == 30
    assert len(quiz(us_model, BOSTON, stop_at=0.6)) < 30


def test_the_ranking_makes_a_pool(us_model, newcomers):
    ranking = us_model.rank_questions(5)
    assert {"drink", "sandwich"} <= set(ranking.kept)
    assert us_model.rank_questions().kept.index("sandals") > 10
    pooled = us_model.with_pool(ranking.kept)
    assert set(quiz(pooled, BOSTON)) == set(ranking.kept)
    assert len(us_model.pool_) == 30
    curve = us_model.rank_questions(5, newcomers.head(300)).to_frame()["median_km"]
    assert curve[4] == pytest.approx(
        pooled.test(newcomers.head(300), ask=25).scores.overall["median_km"].value
    )
    assert curve[4] < curve[0]


def test_rows_are_located_alike_alone_in_batches_and_in_any_order(us_model, newcomers):
    rows = newcomers.head(200)
    together = us_model.predict(rows, ask=10)
    assert us_model.predict(rows.reverse(), ask=10).reverse().equals(together)
    assert pl.concat(us_model.predict(rows[i], ask=10) for i in range(3)).equals(together.head(3))
    assert us_model.predict(rows.to_pandas(), ask=10).equals(together.to_pandas())


def test_a_row_with_no_answers_gets_no_guess(us_model):
    predicted = us_model.predict({"drink": ["pop", None]})
    assert predicted["predicted_place"].is_null().to_list() == [False, True]
    with pytest.raises(LectError, match="none of the model's questions"):
        us_model.predict({"x": [1]})


def test_each_dialect_region_gets_the_level_that_covers_its_own_speakers():
    from lect.dialect.locate.calibration import _levels

    random = np.random.default_rng(0)
    region = np.repeat([0, 1, 2], [6000, 2000, 3])
    masses = random.random(len(region)) ** np.where(region == 1, 0.4, 1.3)
    levels = _levels(masses, region, np.arange(3))
    for index in (0, 1):
        assert np.mean(masses[region == index] <= levels[index]) == pytest.approx(0.8, abs=0.01)
    assert levels[2] == pytest.approx(np.quantile(masses, 0.8), abs=0.05)


def test_cities_have_clues_of_their_own_and_regions_the_names_of_their_cores(us_model):
    found = us_model.locate({"drink": "coke", "plural_you": "y'all", "shoes": "tennis shoes"})
    assert len({city.clue.answer for city in found.most_similar}) == 3
    grid, regions = us_model.grid, us_model.fitted.regions
    towns = {"Chicago, IL": (41.95, -87.7), "Detroit, MI": (42.37, -83.3)}
    for name, (lat, lon) in towns.items():
        assert grid.places[grid.cells_at(np.array([lat]), np.array([lon]))[0][0]] == name
    for index, name in enumerate(regions.names):
        inside = {grid.places[cell] for cell in np.flatnonzero(regions.of_cell == index)}
        assert set(name.split(" and ")) <= inside
    seattle = grid.cells_at(np.array([47.6]), np.array([-122.3]))[0][0]
    assert not regions.names[regions.of_cell[seattle]].startswith("Miami")
