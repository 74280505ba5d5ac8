"""The dialect model's accuracy beside its peers', and the time to train on large surveys.

`scale` runs only when it is named with --only.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from cases.dialect import simulated_survey
from peers.dialect import logistic_guesses
from timing import parser, run_python

import lect
from lect.core.messages import muted
from lect.dialect.survey.answers import question_cells, read_sheets
from lect.geo.sphere import distance_km, unit_vectors


def command(task, *arguments):
    seconds, megabytes, output = run_python("-m", "lect", "dialect", *arguments, "--json")
    print(f"{task:<46} {seconds:8.2f} s {megabytes:7,.0f} MB", flush=True)
    return json.loads(output)


def show(task, model, train, test, ask=None):
    """lect's figures, and the median errors of its peers on the best fixed set of questions."""
    kept = model.rank_questions(ask).kept

    def read(frame):
        table = lect.io.as_table(frame)
        cells = [question_cells(table, q.id) if q.id in kept else None for q in model.questions]
        homes = unit_vectors(frame["lat"].cast(float), frame["lon"].cast(float))
        return read_sheets(model.questions, cells, len(table)), homes

    used = train.with_row_index("row", 1).join(model.set_aside_, "row", how="anti")
    with muted():
        median, mean, coverage = (score := model.test(test, ask=ask)).scores.overall.values()
        (sheets, truth), (known, homes) = read(test), read(used.drop_nulls(["lat", "lon"]))
    # The Times' rule takes the cell whose locals most often answer alike.
    alike = sheets @ np.exp(model.fitted.locator.surfaces.log_shares)
    asked = np.unique(known.indices)
    peers = {
        "the Times' rule": model.grid.vectors[alike.argmax(axis=1)],
        "scikit-learn": logistic_guesses(
            known[:, asked].toarray(), homes, sheets[:, asked].toarray()
        ),
    }
    errors = (f"{name} {np.median(distance_km(at, truth)):.1f} km" for name, at in peers.items())
    print(
        f"{task:<26} median {median:.1f} km, mean {mean.value:.0f} km, coverage "
        f"{coverage.value:.1%}; {', '.join(errors)}",
        flush=True,
    )
    return score


def harvard(data, scratch):
    train, test = (lect.read_table(data / f"harvard/{n}.csv.gz").frame for n in ("train", "test"))
    model = lect.DialectModel().fit(train, questions=data / "harvard/questions.csv")
    model.save(scratch / "harvard.lect")
    bayes = lect.DialectModel(network=False).fit(train, questions=data / "harvard/questions.csv")
    for ask in (12, 25, None):
        score = show(f"Harvard, {ask or 'all'} questions", model, train, test, ask)
        print(
            f"  naive Bayes alone: {bayes.test(test, ask=ask).scores.overall['median_km']:.1f} km"
        )
        print(score)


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
        model = lect.DialectModel()
        model.fit(frame.filter(~held_out), questions=data / country / "questions.csv")
        model.save(scratch / f"{country}.lect")
        show(f"{country.title()}, {test.height} held out", model, frame.filter(~held_out), test)


def atlases(data, scratch):
    """Each from its files as they come, with the figures that training itself holds out."""
    for name, files in {
        "dutch": ("dutch/Nederlands-ipa.txt", "dutch/Nederlands.kml"),
        "pennsylvania": (
            "pennsylvania/Demo-Pennsylvania.txt",
            "pennsylvania/Demo-Pennsylvania.kml",
        ),
        "ewave": ("ewave/values.csv",),
    }.items():
        sites = ("--sites", data / files[1]) if files[1:] else ()
        found = command(
            f"train on {name}", "train", data / files[0], *sites, "-o", scratch / f"{name}.lect"
        )
        low, high = found["intervals"]["median_km"]
        print(
            f"  {found['respondents']} sites, {len(found['questions'])} questions, "
            f"{found['held_out']} held out: median {found['median_km']:.1f} km ({low:.1f} to "
            f"{high:.1f}), coverage {found['coverage_80']:.1%}; "
            f"one guess {found['baseline_km']:.0f} km"
        )


def world(data, scratch):
    people = simulated_survey(7000)
    model, test = lect.DialectModel().fit(people.head(5000)), people.tail(2000)
    show("The world, simulated", model, people.head(5000), test)
    lect.write_map(model, scratch / "world.png", "Q001")


def scale(data, scratch):
    for respondents in (35_000, 350_000):
        simulated_survey(respondents, 142, 7, "US").write_csv(scratch / "generated.csv")
        task = f"train on {respondents:,} simulated by 142"
        found = command(task, "train", scratch / "generated.csv", "-o", scratch / "generated.lect")
        print(f"  k = {found['k']}, held-out median {found['median_km']:.0f} km")


PARTS = {part.__name__: part for part in (harvard, europe, atlases, world, scale)}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=PARTS, action="append")
    arguments.add_argument("--keep", type=Path, help="a folder to keep the models in")
    chosen = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen.only or [name for name in PARTS if name != "scale"]:
            PARTS[name](chosen.data / "dialect", chosen.keep or Path(folder))
