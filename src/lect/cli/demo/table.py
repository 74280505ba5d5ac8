"""Fill the missing values in a table of penguins, and tell their species from their neighbours"""

from pathlib import Path

from lect.core.results import Result
from lect.datasets.penguins import load_penguins
from lect.io import write_table
from lect.report import write_report
from lect.tabular import NeighborsClassifier, NeighborsImputer


def run(folder: Path, seed: int) -> tuple[Result, list[Path]]:
    names = (
        "penguins.csv",
        "penguins-filled.csv",
        "penguins-filled.html",
        "table.lect",
        "table.html",
    )
    data, filled, filled_report, saved, report = files = [folder / name for name in names]
    penguins = load_penguins()
    write_table(penguins, data)
    result = NeighborsImputer(seed=seed).impute(penguins)
    write_table(result.frame, filled)
    write_report(result, filled_report)
    model = NeighborsClassifier(seed=seed).fit(penguins, "species")
    model.save(saved)
    write_report(model, report)
    return result, files
