"""The quiz over loopback: steps a second, delays, and where the Harvard survey's people end up.

The baseline is a bare Starlette route that does no work, under the same load.
"""

import json
import logging
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from serve import BARE, load, sending, serving, started
from timing import parser

import lect
from lect.geo.sphere import distance_km, unit_vectors
from lect.web.quiz.maps import Maps

NEW_ENGLAND = {"CT", "MA", "ME", "NH", "RI", "VT"}
SOUTH = {"AL", "AR", "FL", "GA", "KY", "LA", "MS", "NC", "OK", "SC", "TN", "TX", "VA", "WV"}
API = "/harvard/api"


def sheets_of(people, model):
    """Each person's code for each question that they answered."""
    codes = {question.id: question.codes for question in model.questions}
    return [{q: [row[q]] for q in codes if row[q] in codes[q]} for row in people.to_dicts()]


async def take(visitor, sheet, seed):
    """Go through the quiz as the page does. Gives the answers and the last step."""
    answers = []
    while True:
        step = json.loads(await visitor.post(f"{API}/step", {"answers": answers, "seed": seed}))
        if step["question"] is None:
            return answers, step
        name = step["question"]["id"]
        answers.append({"question": name, "codes": sheet.get(name, [])})


def speed(path, model, people):
    sheets, finished = sheets_of(people.head(1000), model), []

    def taking(rounds):
        async def behave(visitor, number):
            for turn in range(number * rounds, (number + 1) * rounds):
                finished.append(await take(visitor, sheets[turn % len(sheets)], turn))

        return behave

    with serving(path, "--collect", path.with_suffix(".db")) as server:
        load("quiz steps", server, 1, taking(10))
        load("quiz steps", server, 100, taking(3))
        load("quiz steps", server, 500, taking(1))
        links = [{"link": step["link"]} for _, step in finished]
        load("results", server, 100, sending(f"{API}/result", links, 10))
        details = {"consent": True, "place": "Austin, TX"}
        responses = [{"answers": answers, **details} for answers, _ in finished]
        load("stored responses", server, 10, sending(f"{API}/respond", responses, 20))
    with started("-c", BARE) as server:
        load("a bare route", server, 100, sending("/", responses, 78))


def places(path, model, people):
    """Held-out people take the quiz. The outlined area should hold four in five."""
    sheets, ends = sheets_of(people, model), {}

    async def behave(visitor, number):
        for row in range(number, len(sheets), 4):
            answers, step = await take(visitor, sheets[row], row)
            if step["guess"]:
                ends[row] = (
                    answers,
                    step["guess"]["place"],
                    step["guess"]["lat"],
                    step["guess"]["lon"],
                )

    with serving(path) as server:
        load("quiz steps", server, 4, behave)
    rows = sorted(ends)
    answers, named, lat, lon = zip(*(ends[row] for row in rows), strict=True)
    home = [people[name].cast(float).to_numpy()[rows] for name in ("lat", "lon")]
    cells = model.grid.cells_at(*home)[0]
    errors = distance_km(unit_vectors(*home), unit_vectors(np.array(lat), np.array(lon)))
    maps, held = Maps(model), []
    for given, cell in zip(answers, cells, strict=True):
        height, edge = maps.smoothed(model.locate({a["question"]: a["codes"] for a in given}))
        held.append(height[cell] >= edge)
    print(
        f"{len(rows):,} takers: median error {np.median(errors):.0f} km, and the outlined area "
        f"holds {np.mean(held):.1%}"
    )
    states = pl.DataFrame({"home": people["state"][rows], "end": [name[-2:] for name in named]})
    for who, homes, where, wanted in (
        ("New Englanders", NEW_ENGLAND, "New England", NEW_ENGLAND),
        ("Texans", {"TX"}, "the South", SOUTH),
    ):
        right = states.filter(pl.col("home").is_in(homes))["end"].is_in(wanted)
        print(f"{right.mean():.1%} of {len(right):,} {who} end in {where}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, places)}
    options = parser(__doc__)
    options.add_argument("--only", choices=parts)
    options.add_argument("--model", type=Path, help="a model of harvard/train, to skip training")
    options.add_argument("--takers", type=int, default=1000, help="held-out people to use")
    arguments = options.parse_args()
    logging.getLogger("lect").setLevel(logging.ERROR)
    survey = arguments.data / "dialect" / "harvard"
    if arguments.model:
        harvard = lect.load(arguments.model)
    else:
        harvard = lect.DialectModel().fit(
            survey / "train.csv.gz", questions=survey / "questions.csv"
        )
    held_out = lect.read_table(survey / "test.csv.gz").frame
    held_out = held_out.sample(min(arguments.takers, len(held_out)), seed=0)
    with tempfile.TemporaryDirectory() as scratch:
        harvard.save(saved := Path(scratch, "harvard.lect"))
        for part in [parts[arguments.only]] if arguments.only else parts.values():
            part(saved, harvard, held_out)
