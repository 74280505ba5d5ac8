"""Dialect maps and the locator, on the Harvard survey and a simulated one of the whole world."""

import gzip
from functools import partial
from importlib import import_module

from harness import START_UP, case, command, made, script

import lect

QUESTIONS, CHOICES = 40, 6
SURVEY = "1,000 simulated people world-wide, 40 questions"
SHEETS = "1,000 simulated sheets, world-wide"
WORLD = "a model of 5,000 simulated people world-wide"
BY_HAND = "NumPy and SciPy"
MORE = (
    "A dialect model also gets outlines and town names, regions calibrated for each quiz length, "
    "a ranking of questions and, from 2,000 people, a network; the script has none of these."
)
SMALL = "Each adaptive step is many NumPy calls on small arrays, which hold the GIL between them."
ATLAS = "An atlas has every answer, regions and outlines; the script draws one answer a question."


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


@made(".csv")
def harvard(bench, path):
    """The first tenth of the rows, or all of them."""
    lines = gzip.decompress((bench.data / "dialect/harvard/train.csv.gz").read_bytes()).splitlines()
    path.write_bytes(b"\n".join(lines[: 1 + 3807 * bench.scale]))


def train_harvard(bench):
    questions = bench.data / "dialect/harvard/questions.csv"
    return command(
        "dialect", "train", harvard(bench), "--questions", questions, "-o", bench.output("us")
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


case("lect dialect train", "3,807 rows of the Harvard survey", train_harvard)
case(
    "lect dialect train",
    SURVEY,
    lambda b: command("dialect", "train", survey(b), "-o", b.output("world.lect")),
    limit=MORE,
).peer(BY_HAND, lambda b: script(peer().train, survey(b), b.output("world.npz")))
case(
    "lect dialect predict",
    SHEETS,
    lambda b: command("dialect", "predict", model(b), sheets(b), "-o", b.output("out.csv")),
    limit=START_UP,
).peer(BY_HAND, lambda b: script(peer().predict_file, arrays(b), sheets(b), b.output("out.csv")))
case(
    "DialectModel.predict",
    "300 simulated sheets, 25 adaptive questions",
    ours("predict", 300, ask=25),
    limit=SMALL,
).peer(BY_HAND, theirs("predict", 300, ask=25))


case(
    "lect dialect publish",
    WORLD,
    lambda b: command("dialect", "publish", model(b), "-o", b.folder / "quiz"),
)
case(
    "lect dialect atlas",
    WORLD,
    lambda b: command("dialect", "atlas", trained(b), "-o", b.output("atlas.html")),
    limit=ATLAS,
).peer(
    "matplotlib", lambda b: script(peer().draw, trained_by_hand(b), b.output("all.png"), QUESTIONS)
)
