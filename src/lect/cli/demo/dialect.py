"""Dialect maps and a locator, from a simulated survey of the US"""

from pathlib import Path

from lect.core.results import Result
from lect.datasets.simulated_dialect_survey import load_simulated_dialect_survey
from lect.dialect import DialectModel
from lect.io import write_table
from lect.report import write_report
from lect.report.dialect import write_atlas

_RESPONDENTS, _FOR_TESTING = 2500, 500


def run(folder: Path, seed: int) -> tuple[Result, list[Path]]:
    data = load_simulated_dialect_survey(_RESPONDENTS + _FOR_TESTING, seed)
    survey = data.responses.head(_RESPONDENTS)
    tables = {
        folder / "simulated-survey.csv": survey,
        folder / "simulated-newcomers.csv": data.responses.tail(_FOR_TESTING),
        folder / "simulated-questions.csv": data.questions,
    }
    for path, frame in tables.items():
        write_table(frame, path)
    model = DialectModel(network=False, seed=seed)
    model.fit(survey, questions=data.questions, age="age", gender="gender")
    saved, report, atlas = (folder / f"dialect{end}" for end in (".lect", ".html", "-atlas.html"))
    model.save(saved)
    write_report(model, report)
    write_atlas(model, atlas, title="A simulated atlas of American words")
    return model.account_, [saved, report, atlas, *tables]
