"""Dialect maps and the locator, on a simulated survey of the whole world."""

from functools import partial
from importlib import import_module

from harness import START_UP, case, command, made, script

import lect

QUESTIONS, CHOICES = 40, 6
SURVEY = "1,000 simulated people world-wide, 40 questions"
SHEETS = "1,000 simulated sheets, world-wide"
WORLD = "a model of 5,000 simulated people world-wide"
BY_HAND = "NumPy and SciPy"
TWELVE = {f"Q{number:03}": "1" for number in range(1, 13)}
MORE = (
    "A dialect model also gets outlines and town names (on one thread), a network, regions "
    "calibrated for each quiz length and a ranking of questions; the script has none of these."
)
ONE = (
    "For one speaker both sides make a few dozen small NumPy calls, and lect also reads the "
    "answers' wording and runs its network."
)
SMALL = "Each adaptive step is many NumPy calls on small arrays, which hold the GIL between them."
ATLAS = "An atlas has every answer, regions and outlines; the script draws one answer a question."


AFTER, PICTURE = f"12 answers, {WORLD}", f"a PNG, from {WORLD}"


def peer():
    return import_module("peers.dialect")


def simulated_survey(respondents, questions=QUESTIONS, choices=CHOICES, country=None):
    """People near real towns, on both sides of the date line. Each answer has a smooth map."""
    import numpy as np
    import polars as pl

    from lect.geo.sphere import unit_vectors
    from lect.geo.towns import towns

    random, people = np.random.default_rng(0), pl.col("population").cast(float)
    known = towns().filter(people > 0, pl.col("country") == country if country else True)
    # Small countries get more than their share, so that islands have respondents.
    sizes = known.select(people / people.sum().over("country").sqrt()).to_series().to_numpy()
    homes = known[random.choice(known.height, respondents, p=sizes / sizes.sum())]
    lat, lon = homes.select("lat", "lon").to_numpy().T + random.normal(0, 0.08, (2, respondents))
    lat, lon = lat.round(4), ((lon + 180) % 360 - 180).round(4)
    columns, vectors = (
        {"id": np.arange(respondents), "lat": lat, "lon": lon},
        unit_vectors(lat, lon),
    )
    for question in range(questions):
        directions = random.normal(0, 9 if country else 3, (3, choices))
        waves = np.sin(vectors @ directions + random.normal(0, 9, choices))
        liking = 0.6 * waves - 0.5 * np.arange(choices) + random.gumbel(size=waves.shape)
        columns[f"Q{question + 1:03}"] = (liking.argmax(axis=1) + 1).astype(np.int8)
    return pl.DataFrame(columns)


@made(".csv")
def people(bench, path, start, count):
    simulated_survey(50_000).slice(start, count * bench.scale).write_csv(path)


def survey(bench):
    return people(bench, 0, 1000)


def sheets(bench, count=1000):
    return people(bench, 10_000, count)


@made(".lect")
def trained(bench, path):
    lect.DialectModel(network=True).fit(people(bench, 0, 5000)).save(path)


@made(".npz")
def trained_by_hand(bench, path):
    """lect's own surfaces and cells, so that both sides work on one map."""
    import numpy as np

    loaded = lect.load(trained(bench))
    grid, surfaces = loaded.grid, loaded.fitted.locator.surfaces
    order = [
        loaded.questions.span(position).start + question.index(str(code))
        for position, question in enumerate(loaded.questions)
        for code in range(1, CHOICES + 1)
    ]
    np.savez(
        path,
        logs=surfaces.log_shares[order],
        prior=np.log(surfaces.density).astype("f4"),
        spots=grid.row * grid.width + grid.column,
        shape=grid.nearest.shape,
        places=np.c_[grid.lat, grid.lon],
        choices=CHOICES,
        weight=0.8,
    )


def model(bench):
    return trained(bench.at(1))


def arrays(bench):
    return trained_by_hand(bench.at(1))


def ours(method, count=1000, **options):
    def side(bench):
        table = lect.read_table(sheets(bench, count))
        return partial(getattr(lect.load(model(bench)), method), data=table, **options)

    return side


def theirs(name, count=1000, **options):
    def side(bench):
        given = peer().load(arrays(bench)), peer().read(sheets(bench, count))
        return partial(getattr(peer(), name), *given, **options)

    return side


case(
    "lect dialect train",
    SURVEY,
    lambda b: command("dialect", "train", survey(b), "-o", b.output("world.lect")),
    limit=MORE,
).peer(BY_HAND, lambda b: script(peer().train, survey(b), b.output("world.npz")))
case(
    "DialectModel.fit",
    SURVEY,
    lambda bench: partial(lect.DialectModel().fit, lect.read_table(survey(bench))),
    threads=True,
    limit=MORE,
).peer(BY_HAND, lambda bench: partial(peer().fit, peer().read(survey(bench))))


def searching(search):
    def side(bench):
        import numpy as np

        from lect.dialect.surfaces import smoothing
        from lect.dialect.survey.respondents import read_survey

        folder = bench.data / "dialect/harvard"
        table, places = lect.read_table(folder / "train.csv.gz"), {"lat": "lat", "lon": "lon"}
        listing = lect.read_questions(folder / "questions.csv")
        found = read_survey(table, places, listing, (), None, False)
        kept = found.everyone[found.places.found & found.answered & ~found.copies]
        rows = np.random.default_rng(0).permutation(len(kept))[: 250 * bench.scale]
        options = (rows, *smoothing.candidates(len(kept), 5800))
        return search(found.questionnaire, kept.sheets, kept.vectors, options)

    return side


def our_search(questionnaire, answers, vectors, options):
    from lect.dialect.surfaces.smoothing import Smoother

    return lambda: Smoother.of(questionnaire, answers, vectors).search(*options)


def scipy_search(questionnaire, answers, vectors, options):
    return partial(peer().search, answers.toarray(), questionnaire.starts[:-1], vectors, *options)


case(
    "DialectModel.fit",
    "its search of 1,408 settings alone, on 250 Harvard rows",
    searching(our_search),
    threads=True,
).peer("incremental SciPy", searching(scipy_search))

case(
    "lect dialect predict",
    SHEETS,
    lambda b: command("dialect", "predict", model(b), sheets(b), "-o", b.output("out.csv")),
    limit=START_UP,
).peer(BY_HAND, lambda b: script(peer().predict_file, arrays(b), sheets(b), b.output("out.csv")))
case("DialectModel.predict", SHEETS, ours("predict"), threads=True).peer(BY_HAND, theirs("predict"))
case(
    "DialectModel.predict",
    "300 simulated sheets, 25 adaptive questions",
    ours("predict", 300, ask=25),
    threads=True,
    limit=SMALL,
).peer(BY_HAND, theirs("predict", 300, ask=25))
case(
    "DialectModel.predict_files",
    SHEETS,
    lambda b: partial(lect.load(model(b)).predict_files, [sheets(b)], b.output("out.csv")),
).peer(BY_HAND, lambda b: partial(peer().predict_file, arrays(b), sheets(b), b.output("out.csv")))
case(
    "lect dialect test",
    SHEETS,
    lambda bench: command("dialect", "test", model(bench), sheets(bench)),
    limit=START_UP,
).peer(BY_HAND, lambda bench: script(peer().test_file, arrays(bench), sheets(bench)))
case("DialectModel.test", SHEETS, ours("test")).peer(BY_HAND, theirs("median_error"))
CURVE = "the error with 1 to 10 questions, for 200 simulated sheets"
case(
    "lect dialect questions",
    CURVE,
    lambda b: command("dialect", "questions", model(b), sheets(b, 200), "--keep=10"),
    limit=START_UP,
).peer(BY_HAND, lambda b: script(peer().error_curve_file, arrays(b), sheets(b, 200), 10))
case("DialectModel.rank_questions", CURVE, ours("rank_questions", 200, keep=10)).peer(
    BY_HAND, theirs("error_curve", 200, keep=10)
)


def loading(work):
    """A side from `work(the loaded model, bench)`."""
    return lambda bench: work(lect.load(trained(bench)), bench)


def by_hand(work):
    return lambda bench: work(peer().load(trained_by_hand(bench)), bench)


def locate(loaded, _):
    def work():
        found = loaded.locate(TWELVE)
        return found.place, found.region_km2

    return work


case(
    "lect dialect explain",
    AFTER,
    lambda b: command("dialect", "explain", trained(b), *map("=".join, TWELVE.items())),
    limit=START_UP,
).peer(BY_HAND, lambda bench: script(peer().explain, trained_by_hand(bench), 12))
case("DialectModel.locate", AFTER, loading(locate), limit=ONE).peer(
    BY_HAND, by_hand(lambda m, _: partial(peer().locate, m, peer().first_answers(m, 12)))
)
case(
    "DialectModel.next_question",
    AFTER,
    loading(lambda loaded, _: partial(loaded.next_question, TWELVE)),
    limit=ONE,
).peer(BY_HAND, by_hand(lambda m, _: partial(peer().asker(m), peer().first_answers(m, 12))))
BARE_MAP = "a bare heat map"
case(
    "lect dialect map",
    PICTURE,
    lambda b: command("dialect", "map", trained(b), "Q001", "1", "-o", b.output("map.png")),
).floor(
    BARE_MAP, lambda bench: script(peer().draw, trained_by_hand(bench), bench.output("map.png"))
)
case(
    "write_map",
    PICTURE,
    loading(lambda loaded, b: partial(lect.write_map, loaded, b.output("map.png"), "Q001", "1")),
).floor(BARE_MAP, by_hand(lambda m, bench: partial(peer().draw, m, bench.output("map.png"))))
case(
    "lect dialect atlas",
    WORLD,
    lambda b: command("dialect", "atlas", trained(b), "-o", b.output("atlas.html")),
    limit=ATLAS,
).peer(
    "matplotlib", lambda b: script(peer().draw, trained_by_hand(b), b.output("all.png"), QUESTIONS)
)
case(
    "write_atlas",
    WORLD,
    loading(lambda loaded, bench: partial(lect.write_atlas, loaded, bench.output("atlas.html"))),
    limit=ATLAS,
).peer("matplotlib", by_hand(lambda m, b: partial(peer().draw, m, b.output("all.png"), QUESTIONS)))


def reporting(result):
    return loading(lambda m, b: partial(lect.write_report, result(m, b), b.output("report.html")))


for subject, result in {
    WORLD: lambda loaded, _: loaded,
    "a dialect test": lambda loaded, bench: loaded.test(sheets(bench, 200)),
    "a ranking of 40 questions": lambda loaded, _: loaded.rank_questions(),
    "a speaker's location": lambda loaded, _: loaded.locate(TWELVE),
}.items():
    case("write_report", subject, reporting(result)).floor(
        BARE_MAP, by_hand(lambda m, bench: partial(peer().draw, m, bench.output("map.svg")))
    )

case(
    "DialectModel.save",
    WORLD,
    loading(lambda loaded, bench: partial(loaded.save, bench.output("saved.lect"))),
).floor(
    "its surfaces as .npz",
    by_hand(lambda m, bench: partial(peer().np.savez, bench.output("saved.npz"), **m)),
)
case("load", WORLD, lambda bench: partial(lect.load, trained(bench))).floor(
    "its surfaces as .npz", lambda bench: partial(peer().load, trained_by_hand(bench))
)


def listing(bench):
    return bench.data / "dialect/luxembourg/questions.csv"


case(
    "read_questions",
    "Luxembourg's, 200 KB",
    lambda bench: partial(lect.read_questions, listing(bench)),
    grows=False,
).floor("pandas' read_csv", lambda bench: partial(peer().read, listing(bench)))
case(
    "datasets.load_simulated_dialect_survey",
    "4,000 people",
    lambda bench: partial(lect.datasets.load_simulated_dialect_survey, 4000 * bench.scale),
).floor(
    "its random numbers",
    lambda b: partial(peer().np.random.default_rng(0).exponential, size=(300, 4000 * b.scale)),
)
