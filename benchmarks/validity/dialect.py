"""Dialect surveys: simulated people in Germany, whose answers have smooth, made-up maps."""

import numpy as np
import polars as pl

import lect
from benchmarks.validity import CI95, NOISE, SIGNAL, design, holds, region
from lect.geo.sphere import unit_vectors
from lect.geo.towns import towns

CHOICES, BATCH = 4, 200
FIGURES = {"median_km": "median error", "mean_km": "mean error", "coverage_80": "share in region"}


def survey(random, people, questions, strength):
    """Large towns give more respondents, and one in ten talks like a place that they have left."""
    known = towns().filter(country="DE")
    sizes = np.sqrt(known["population"].to_numpy())
    homes = known[random.choice(known.height, people, p=sizes / sizes.sum())]
    lat, lon = homes.select("lat", "lon").to_numpy().T
    raised = np.where(random.random(people) < 0.1, random.permutation(people), np.arange(people))
    vectors, columns = unit_vectors(lat, lon)[raised], {"lat": lat, "lon": lon}
    for question in range(questions):
        waves = np.sin(vectors @ random.normal(0, 30, (3, CHOICES)) + random.normal(0, 9, CHOICES))
        liking = strength * waves - 0.5 * np.arange(CHOICES) + random.gumbel(size=waves.shape)
        columns[f"q{question}"] = np.array(list("abcd"))[liking.argmax(axis=1)]
    return pl.DataFrame(columns)


def study(random, people, questions, strength, for_truth, batches):
    """The truth is the score on many fresh people, and `test` gets batches of others."""
    everyone = survey(random, people + for_truth + batches * BATCH, questions, strength)
    model = lect.DialectModel().fit(everyone.head(people))
    fresh, others = everyone.slice(people, for_truth), everyone.tail(batches * BATCH)
    truth, reported = model.test(fresh), model.evaluation_.scores.overall
    tested = [model.test(batch).scores.overall for batch in others.iter_slices(BATCH)]
    regions = truth.main_table()
    regions = regions.filter(pl.col("region") != "off the map")
    found = {
        "called noise": model.evaluation_.is_noise,
        "region": truth.scores.overall["coverage_80"].value,
        "region, after 5 questions": model.test(fresh.head(300), ask=5)
        .scores.overall["coverage_80"]
        .value,
        "region, largest dialect": regions["coverage_80"][0],
        "region, smallest dialect": regions["coverage_80"][-1],
    }
    for name, figure in FIGURES.items():
        found[figure] = holds(reported[name], truth.scores.overall[name].value)
        found[f"{figure} of test"] = np.mean(
            [holds(t[name], truth.scores.overall[name].value) for t in tested]
        )
    return found


REGIONS = dict.fromkeys(
    ("region", "region, after 5 questions", "region, largest dialect", "region, smallest dialect"),
    region(0.8),
)
INTERVALS = dict.fromkeys(FIGURES.values(), CI95)
TESTED = {f"{figure} of test": CI95 for figure in FIGURES.values()}


@design("dialect train", "500 people, 12 questions", REGIONS | INTERVALS | TESTED, short_runs=3)
def crowd(random):
    return study(random, 500, 12, 1.0, 4000, 3)


@design("dialect train", "80 sites, 30 questions", REGIONS | INTERVALS | {"called noise": SIGNAL})
def atlas(random):
    return study(random, 80, 30, 1.0, 1500, 1)


@design("dialect train", "noise: 200 people, 10 questions", {"called noise": NOISE}, short_runs=6)
def noise(random):
    model = lect.DialectModel().fit(survey(random, 200, 10, 0))
    return {"called noise": model.evaluation_.is_noise}
