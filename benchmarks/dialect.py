"""The dialect model's accuracy and speed, beside the Times' rule and a SciPy search.

The default parts take under three minutes on two cores. `--only scale` takes about seven.
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import cKDTree
from timing import parser, print_ratio, run_python, timed

import lect
from lect.dialect import read_questions, smoothing
from lect.dialect.answers import question_cells, read_sheets
from lect.dialect.survey import read_survey
from lect.geo.sphere import chord_to_km, distance_km, unit_vectors
from lect.geo.towns import towns
from lect.messages import muted

SEARCHED = 1000
ONE_ANSWER = "import lect, sys; print(lect.load(sys.argv[1]).locate({'Q105': 'pop'}).place)"


def command(task, *arguments):
    seconds, megabytes, output = run_python("-m", "lect", "dialect", *arguments, "--json")
    print(f"{task:<46} {seconds:8.2f} s {megabytes:7,.0f} MB", flush=True)
    return json.loads(output)


def harvard_model(data, scratch):
    model = scratch / "harvard.lect"
    if not model.exists():
        files = (data / "harvard/train.csv.gz", "--questions", data / "harvard/questions.csv")
        command("train on Harvard, 38,065 rows", "train", *files, "-o", model)
    return model


def show(task, score, times_rule):
    median = score.median_km
    print(
        f"{task:<26} median {median:.1f} km, mean {score.mean_km.value:.0f} km, coverage "
        f"{score.coverage_80.value:.1%}; the Times' rule {times_rule:.1f} km",
        flush=True,
    )


def times_rule(model, frame, keep=None):
    """The median error of the cell whose locals most often answer alike, on the best fixed set."""
    table, kept = lect.io.as_table(frame), model.rank_questions(keep).kept
    cells = [question_cells(table, q.id) if q.id in kept else None for q in model.questions]
    with muted():
        sheets = read_sheets(model.questions, cells, len(table))
    best = (sheets @ np.exp(model.fitted.locator.surfaces.log_shares)).argmax(axis=1)
    truth = unit_vectors(frame["lat"].cast(float), frame["lon"].cast(float))
    return np.median(distance_km(model.grid.vectors[best], truth))


def harvard(data, scratch):
    path, test = harvard_model(data, scratch), data / "harvard/test.csv.gz"
    model, frame = lect.load(path), lect.read_table(test).frame
    for ask in (12, 25, None):
        score = model.test(frame, ask=ask)
        show(f"Harvard, {ask or 'all'} questions", score, times_rule(model, frame, ask))
    print(score)
    for copies in (1, 10):
        many, rows = pl.concat([frame] * copies), f"{copies * frame.height:,} rows"
        many.write_csv(scratch / "many.csv")
        seconds = timed(lambda many=many: model.predict(many))[0]
        print(f"{'predict ' + rows + ', Python':<46} {seconds:8.2f} s")
        command(f"predict {rows}", "predict", path, scratch / "many.csv", "-o", scratch / "out.csv")
    command("map", "map", path, "Q105", "-o", scratch / "map.png")
    command("atlas", "atlas", path, "-o", scratch / "atlas.html")
    print(f"{'load and locate once':<46} {run_python('-c', ONE_ANSWER, path)[0]:8.2f} s")


def europe(data, scratch):
    for country in ("finland", "luxembourg"):
        frame = lect.read_table(data / country / "responses.csv.gz").frame
        held_out = pl.col("id").cast(int) % 5 == 0
        test = frame.filter(held_out)
        if country == "luxembourg":
            test = test.filter(
                pl.sum_horizontal(pl.col(r"^L\d+$").is_not_null()) >= 30,
                pl.col("lat").cast(float).is_between(49.4, 50.2),
                pl.col("lon").cast(float).is_between(5.7, 6.6),
            )
        model, start = lect.DialectModel(), time.perf_counter()
        model.fit(frame.filter(~held_out), questions=data / country / "questions.csv")
        print(
            f"{'train on ' + country.title() + ', Python':<46} {time.perf_counter() - start:8.2f} s"
        )
        model.save(scratch / f"{country}.lect")
        with muted():
            show(
                f"{country.title()}, {test.height} held out",
                model.test(test),
                times_rule(model, test),
            )


def step(data, scratch):
    model = lect.load(harvard_model(data, scratch))
    choosing, both = [], []
    for taker, sheet in enumerate(
        lect.read_table(data / "harvard/test.csv.gz").frame.head(40).to_dicts()
    ):
        answers = {}
        for _ in range(25):
            start = time.perf_counter()
            question = model.next_question(answers, seed=taker)
            choosing.append(time.perf_counter() - start)
            assert model.locate(answers).posterior.sum() > 0.99
            both.append(time.perf_counter() - start)
            answers[question.id] = sheet[question.id]
    for task, times in (("quiz step", choosing), ("quiz step with the full posterior", both)):
        median, slow = 1000 * np.quantile(times, [0.5, 0.99])
        print(f"{task:<46} {median:8.2f} ms, 99th percentile {slow:.2f} ms")


def scipy_search(questionnaire, sheets, vectors, rows, ks, sigmas, alphas):
    """The same search: one tree query, then sparse products that add neighbours band by band.

    Respondents tied at the k-th distance are taken in the tree's order.
    """
    from scipy import sparse

    chords, near = cKDTree(vectors).query(vectors[rows], ks[-1] + 1, workers=-1)
    itself = near == rows[:, None]
    itself[~itself.any(axis=1), -1] = True
    near, km = (values[~itself].reshape(len(rows), -1) for values in (near, chord_to_km(chords)))
    own = sheets[rows].tocoo()
    question = questionnaire.question_of[own.col]
    totals = sheets.sum(axis=0) + 0.5
    overall = (totals[own.col] - own.data) / (questionnaire.per_question(totals)[question] - 1)
    dense, losses = sheets.toarray(), np.empty((len(ks), len(sigmas), len(alphas)))
    for s, sigma in enumerate(sigmas):
        weights = np.exp(-0.5 * np.minimum(km / sigma, 9) ** 2).astype(np.float32)
        sums = np.zeros((len(rows), sheets.shape[1]), np.float32)
        for index, (start, stop) in enumerate(zip([0, *ks], ks, strict=False)):
            bounds = np.arange(len(rows) + 1) * (stop - start)
            band = (weights[:, start:stop].ravel(), near[:, start:stop].ravel(), bounds)
            sums += sparse.csr_array(band, shape=(len(rows), len(vectors))) @ dense
            gave, asked = (
                sums[own.row, own.col],
                questionnaire.per_question(sums)[own.row, question],
            )
            for a, alpha in enumerate(alphas):
                losses[index, s, a] = -own.data @ np.log((gave + alpha * overall) / (asked + alpha))
    return losses / own.data.sum()


def search(data, scratch):
    table = lect.read_table(data / "harvard/train.csv.gz")
    listing = read_questions(data / "harvard/questions.csv")
    survey = read_survey(table, {"lat": "lat", "lon": "lon"}, listing, (), None, False)
    people = survey.everyone[survey.places.found & survey.answered & ~survey.copies]
    given = (survey.questionnaire, people.sheets, people.vectors)
    rows = np.random.default_rng(0).permutation(len(people))[:SEARCHED]
    options = smoothing.candidates(len(people), 5800)
    ours, found = timed(lambda: smoothing.Smoother.of(*given).search(rows, *options), 3)
    theirs, losses = timed(lambda: scipy_search(*given, rows, *options))
    print_ratio(
        f"search {losses.size:,} settings on {SEARCHED:,} rows", ours, "incremental SciPy", theirs
    )
    print(f"  best log loss: lect {found.losses.min():.5f}, SciPy {losses.min():.5f}")


def generated_survey(respondents, questions=142, answers=7):
    """Simulated: each respondent has coordinates of their own, and each answer a smooth map."""
    random = np.random.default_rng(0)
    known = towns().filter(pl.col("country") == "US", pl.col("population") > 0)
    sizes = known["population"].to_numpy().astype(float)
    homes = known[random.choice(known.height, respondents, p=sizes / sizes.sum())]
    lat, lon = (
        homes[name].to_numpy() + random.normal(0, 0.08, respondents) for name in ("lat", "lon")
    )
    columns = {"id": np.arange(respondents), "lat": lat.round(4), "lon": lon.round(4)}
    for question in range(questions):
        waves = np.sin(
            np.c_[lat, lon] @ random.normal(0, 0.15, (2, answers)) + random.normal(0, 9, answers)
        )
        liking = 0.6 * waves - 0.5 * np.arange(answers) + random.gumbel(size=waves.shape)
        columns[f"Q{question + 1:03}"] = (liking.argmax(axis=1) + 1).astype(np.int8)
    return pl.DataFrame(columns)


def scale(data, scratch):
    for respondents in (35_000, 350_000):
        generated_survey(respondents).write_csv(scratch / "generated.csv")
        task = f"train on {respondents:,} generated by 142"
        found = command(task, "train", scratch / "generated.csv", "-o", scratch / "generated.lect")
        print(f"  k = {found['k']}, held-out median {found['median_km']:.0f} km")


PARTS = {part.__name__: part for part in (harvard, step, europe, search, scale)}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=PARTS, action="append")
    arguments.add_argument("--keep", type=Path, help="a folder to keep and reuse the models in")
    chosen = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen.only or [name for name in PARTS if name != "scale"]:
            PARTS[name](chosen.data / "dialect", chosen.keep or Path(folder))
