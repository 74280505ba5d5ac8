"""Predicting the next word of a State of the Union address."""

from pathlib import Path

import polars as pl

from lect.core.results import Result
from lect.datasets.state_of_the_union import load_state_of_the_union
from lect.io import write_table
from lect.nextword import NextWordModel
from lect.report import write_report

_SINCE, _HELD_PRESIDENT = 1970, "Obama"


def run(folder: Path, seed: int) -> tuple[Result, list[Path]]:
    addresses = load_state_of_the_union(_SINCE)
    # One president is left out, as a writer to test on and to learn from.
    held = pl.col("president").str.contains(_HELD_PRESIDENT)
    names = ("nextword.lect", "nextword.html", "presidents.csv", "obama.csv")
    files = [folder / name for name in names]
    model = NextWordModel(seed=seed).fit(addresses.filter(~held))
    model.save(files[0])
    write_report(model, files[1])
    write_table(addresses.filter(~held), files[2])
    write_table(addresses.filter(held), files[3])
    return model.describe(), files
