import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import lect
from lect.cli import main
from lect.core.parameters import mentioned


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file in the test's temporary folder."""

    def make(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return make


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `lect` in this process, with the test's temporary folder as the working folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        outcome = Outcome(status, *capsys.readouterr())
        assert not mentioned(outcome.out + outcome.err)
        return outcome

    return run


@dataclass(frozen=True)
class Task:
    """A model, with what it takes to put it through the contract."""

    model: object
    train: pl.DataFrame
    new: pl.DataFrame
    fit: Callable
    inputs: Callable = lambda rows: rows
    explained: tuple = ()


def _task(kind):
    if kind == "dialect":
        rows = lect.datasets.load_simulated_dialect_survey().responses.head(460)
        model, fit = lect.DialectModel(network=False), lambda model, rows: model.fit(rows)
        return Task(model, rows[60:], rows[:60], fit, explained=({"drink": "soda"},))
    if kind.startswith("table"):
        rows = lect.datasets.load_penguins().sample(fraction=1, shuffle=True, seed=0)
        model, target, *column = {
            "table-classifier": (lect.NeighborsClassifier(), "species"),
            "table-regressor": (lect.NeighborsRegressor(), "body_mass_g"),
            "table-imputer": (lect.NeighborsImputer(), None, "sex"),
        }[kind]
        explained = ({"bill_length_mm": 45}, *column)
        return Task(model, rows[60:], rows[:60], lambda m, r: m.fit(r, target), explained=explained)
    random, words = np.random.default_rng(0), ["tax cut jobs", "care for all", "war and peace"]
    topics = random.integers(3, size=2060)
    rows = pl.DataFrame(
        {
            "text": [
                f"{words[t]} {' '.join(random.choice(list('abcdefgh'), 6))} ." for t in topics
            ],
            "label": topics + random.normal(0, 0.2, 2060) if kind == "text-regressor" else topics,
        }
    )
    if kind == "text-multilabel":
        rows = rows.with_columns(label=pl.Series(["tax", "care|tax", "war"]).gather(topics))
    rows = rows if kind == "next-word" else rows.head(260)
    model, fit = {
        "text-classifier": (lect.TextClassifier(), lambda model, rows: model.fit_table(rows)),
        "text-regressor": (lect.TextRegressor(), lambda model, rows: model.fit_table(rows)),
        "text-multilabel": (lect.MultilabelClassifier(), lambda model, rows: model.fit_table(rows)),
        "next-word": (lect.NextWordModel(), lambda model, rows: model.fit(rows)),
    }[kind]
    return Task(model, rows[60:], rows[:60], fit, lambda rows: list(rows["text"]), ("tax cut ",))


@pytest.fixture(
    scope="session",
    params=[
        *("text-classifier", "text-regressor", "table-classifier", "table-regressor"),
        *("text-multilabel", "table-imputer", "dialect", "next-word"),
    ],
)
def task(request):
    """Each kind of model, fitted."""
    found = _task(request.param)
    found.fit(found.model, found.train)
    return found
