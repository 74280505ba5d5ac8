"""The work of a project that is no command. A worker does it, in the project's folder."""

from collections.abc import Callable

import polars as pl

from lect import datasets
from lect.io import write_table
from lect.io.paths import scratch_folder
from lect.workflows.project.coding import review, start_round
from lect.workflows.project.folder import CACHE, Project
from lect.workflows.project.previews import make_preview

EXAMPLE_CORPUS = "state-of-the-union.xlsx"


def add_examples(project: Project) -> None:
    passages = datasets.load_state_of_the_union(since=1980).select(
        "year", "president", "party", pl.col("text").str.split("\n")
    )
    speeches, survey = (
        datasets.load_state_of_the_union(2001),
        datasets.load_simulated_dialect_survey(),
    )
    tables = {
        EXAMPLE_CORPUS: passages.explode("text").filter(pl.col("text").str.len_chars() >= 200),
        "speeches.csv": speeches.select("year", "president", "text"),
        "penguins.csv": datasets.load_penguins(),
        "simulated-codes.csv": datasets.load_simulated_codes(),
        "simulated-survey.csv": survey.responses,
        "simulated-questions.csv": survey.questions,
    }
    with scratch_folder(project.path(CACHE)) as folder:
        for name in (name for name in tables if f"data/{name}" not in project.files()):
            write_table(tables[name], folder / name)
            project.add(folder / name)


CHORES: dict[str, Callable[..., None]] = {
    chore.__name__: chore for chore in (add_examples, make_preview, review, start_round)
}
