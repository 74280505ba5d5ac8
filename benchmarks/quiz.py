"""Where the Harvard survey's held-out people end up, when they take the quiz over loopback."""

import json
import logging
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import parser
from visitors import serving, started, visit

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
        step = json.loads(await visitor.send(f"{API}/step", {"answers": answers, "seed": seed}))
        if step["question"] is None:
            return answers, step
        name = step["question"]["id"]
        answers.append({"question": name, "codes": sheet.get(name, [])})


def places(path, model, people):
    """Held-out people take the quiz. The outlined area should hold four in five."""
    sheets, ends = sheets_of(people, model), {}

    async def behave(visitor):
        for row in range(visitor.number, len(sheets), 4):
            answers, step = await take(visitor, sheets[row], row)
            if step["guess"]:
                ends[row] = (
                    answers,
                    step["guess"]["place"],
                    step["guess"]["lat"],
                    step["guess"]["lon"],
                )

    with started(serving(path)) as (port, _):
        visit(port, 4, behave)
    rows = sorted(ends)
    answers, named, lat, lon = zip(*(ends[row] for row in rows), strict=True)
    home = [people[name].cast(float).to_numpy()[rows] for name in ("lat", "lon")]
    cells = model.grid.cells_at(*home)[0]
    errors = distance_km(unit_vectors(*home), unit_vectors(np.array(lat), np.array(lon)))
    maps, held = Maps(model), []
    for given, cell in zip(answers, cells, strict=True):
        height, edge = maps.smoothed(model.locate({a["question"]: a["codes"] for a in given}))
        held.append(height[cell] >= edge[cell])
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


def harvard_and_takers(about, takers):
    """From the command line, the model and a sample of the held-out people."""
    options = parser(about)
    options.add_argument("--model", type=Path, help="a model of harvard/train, to skip training")
    options.add_argument("--takers", type=int, default=takers, help="held-out people to use")
    arguments = options.parse_args()
    logging.getLogger("lect").setLevel(logging.ERROR)
    survey = arguments.data / "dialect" / "harvard"
    people = lect.read_table(survey / "test.csv.gz").frame
    people = people.sample(min(arguments.takers, len(people)), seed=0)
    if arguments.model:
        return lect.load(arguments.model), people
    model = lect.DialectModel().fit(survey / "train.csv.gz", questions=survey / "questions.csv")
    return model, people


if __name__ == "__main__":
    harvard, held_out = harvard_and_takers(__doc__, 1000)
    with tempfile.TemporaryDirectory() as scratch:
        harvard.save(saved := Path(scratch, "harvard.lect"))
        places(saved, harvard, held_out)
