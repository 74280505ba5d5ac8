"""Classifying texts: which president said this?"""

from pathlib import Path

import polars as pl

from lect.classify.classifier import TextClassifier
from lect.core.results import Result
from lect.datasets.state_of_the_union import load_state_of_the_union
from lect.io import write_table
from lect.report import write_report

_LEAST_CHARS = 300


def run(folder: Path, seed: int) -> tuple[Result, list[Path]]:
    passages = (
        load_state_of_the_union(since=1994)
        .with_columns(pl.col("text").str.split("\n"))
        .explode("text")
        .filter(pl.col("text").str.len_chars() >= _LEAST_CHARS)
    )
    model = TextClassifier(keep_examples=True, seed=seed)
    model.fit_table(passages, "text", "president", group="speech")
    files = [folder / name for name in ("classify.lect", "classify.html", "passages.csv")]
    model.save(files[0])
    write_report(model, files[1])
    write_table(passages, files[2])
    return model.evaluation_, files
