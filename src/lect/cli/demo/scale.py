"""Scaling: where do the addresses since 2001 lie on one scale?"""

from pathlib import Path

import polars as pl

from lect.core.results import Result
from lect.datasets.state_of_the_union import load_state_of_the_union
from lect.io import write_table
from lect.report import write_report
from lect.scale import scale_texts


def run(folder: Path, seed: int) -> tuple[Result, list[Path]]:
    addresses = load_state_of_the_union(2001).filter(pl.col("year") <= 2016).sort("year")
    # Two addresses by each president are reference texts for Wordscores.
    reference = pl.col("year").replace_strict({2002: 1, 2006: 1, 2010: -1, 2014: -1}, default=None)
    table = addresses.select("speech", "party", reference.alias("reference"), "text")
    files = [folder / "scale.csv", folder / "scale.html"]
    write_table(table, files[0])
    result = scale_texts(table, by="party", high=table["speech"][2])
    write_report(result, files[1])
    return result, files
