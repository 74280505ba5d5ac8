"""Agreement and merging. All codes are simulated."""

from functools import partial
from importlib import import_module

from harness import case, command, made, script

import lect

DESIGNS = {
    "crowd": {"items": 20_000, "coders": 1000, "per_item": 5, "labels": 5},
    "topics": {"items": 2000, "coders": 40, "per_item": 3, "labels": 300},
}
CROWD, TOPICS = "100,000 simulated codes by 1,000 coders", "6,000 simulated codes, 300 labels"
STEPS = "Each step has three short threaded passes, and one thread fits the prior between them."
MORE = (
    "lect also checks the ids and repeats, and draws 1,000 bootstrap samples; krippendorff gives "
    "one number."
)


def peers():
    return import_module("peers.coders")


@made(".csv")
def codes(bench, path, design):
    from coders import simulated

    sizes = DESIGNS[design] | {"items": DESIGNS[design]["items"] * bench.scale}
    simulated(**sizes, seed=9).write_csv(path)


def ours(work, design, **settings):
    def side(bench):
        import polars as pl

        return partial(work, pl.read_csv(codes(bench, design)), **settings)

    return side


def theirs(name, design, *arguments):
    def side(bench):
        import pandas as pd

        return partial(getattr(peers(), name), pd.read_csv(codes(bench, design)), *arguments)

    return side


case(
    "lect coders agree",
    CROWD,
    lambda b: command("coders", "agree", codes(b, "crowd")),
    limit=f"{MORE} The command adds tables by label, coder and pair.",
).peer("krippendorff", lambda bench: script(peers().alpha_file, codes(bench, "crowd")))
case(
    "lect coders merge",
    CROWD,
    lambda bench: command("coders", "merge", codes(bench, "crowd"), "-o", bench.output("one.csv")),
).peer("crowd-kit", lambda b: script(peers().merge_file, codes(b, "crowd"), b.output("one.csv")))
case("merge_codes", TOPICS, ours(lect.merge_codes, "topics", level="nominal"), limit=STEPS).peer(
    "crowd-kit", theirs("merge", "topics")
)
