"""Authorship: which president gave each of these addresses?"""

from pathlib import Path

import polars as pl

from lect.authors import attribute_authors
from lect.core.results import Result
from lect.datasets.state_of_the_union import load_state_of_the_union
from lect.io import write_table
from lect.report import write_report


def run(folder: Path, seed: int) -> tuple[Result, list[Path]]:
    # Four presidents each lose the name on one address. Lincoln's is by none of them.
    year = pl.col("year")
    addresses = load_state_of_the_union(1861).filter(year.is_between(1982, 2016) | (year == 1863))
    addresses = addresses.filter(~year.is_between(1989, 1992)).sort("year")
    hidden = year.is_in([1863, 1985, 1997, 2005, 2013])
    table = addresses.select("speech", pl.when(~hidden).then("president").alias("author"), "text")
    files = [folder / "authors.csv", folder / "authors.html"]
    write_table(table, files[0])
    result = attribute_authors(table)
    write_report(result, files[1])
    return result, files
