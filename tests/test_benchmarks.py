"""The benchmark suite leaves nothing out, and its table in the docs has every case."""

import shutil
import sys
from pathlib import Path

import pytest
from starlette.routing import Route

import lect
from lect.cli import COMMANDS, app
from lect.web.app import create_app
from lect.web.settings import Settings

TESTS = Path(__file__).parent
SERVED = {
    "classifier": "classify/stored/linear-v1.lect",
    "table": "tabular/stored/regressor.lect",
    "typing": "nextword/stored/model-1.lect",
    "quiz": "dialect/stored/dialect-1.lect",
    "coding": "coders/stored/round-1.db",
}


@pytest.fixture(scope="module")
def suite():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(TESTS.parent / "benchmarks")
        __import__("cases").load()
        yield sys.modules["harness"].CASES, __import__("ranking")


def test_every_command_and_public_name_has_a_case(suite):
    timed = {case.name.partition(".")[0] for case in suite[0].values()}
    commands = {
        f"lect {name} {verb}".strip()
        for name in COMMANDS
        for verb in [verb for verb in app[name] if not verb.startswith("-")] or [""]
    }
    no_work = {"LectError", "ReadOptions", "using"}
    assert {*commands, *lect.__all__} - no_work - timed == set()


def test_every_route_has_a_case(suite, tmp_path):
    sources = [
        shutil.copy(TESTS / stored, tmp_path / f"{name}{Path(stored).suffix}")
        for name, stored in SERVED.items()
    ]
    site = create_app(sources, Settings(collect=tmp_path / "answers.db", learn=tmp_path / "people"))
    routes = [("", route) for route in site.routes if isinstance(route, Route)]
    for mounted in site.state.mounted:
        routes += [(mounted.site.name, route) for route in mounted.page.routes]
        mounted.page.close()
    names = {f"{min(route.methods)} {page}{route.path}" for page, route in routes}
    assert len(names) > 25 and names - {case.name for case in suite[0].values()} == set()


def test_the_docs_have_a_row_for_every_case(suite):
    page = (TESTS.parent / "docs" / "figures" / "speed.md").read_text()
    rows = [f"| `{case.name}` | {case.input} |" for case in suite[0].values()]
    assert [row for row in rows if row not in page] == []


def test_a_row_names_each_aim_that_it_misses(suite):
    cases, ranking = suite

    def sizes(usual, tenfold):
        return {"1": {"seconds": usual, "megabytes": 1}, "10": {"seconds": tenfold, "megabytes": 1}}

    case = next(case for case in cases.values() if list(case.peers) == ["scikit-learn"])
    slow = ranking.Row(
        case, {"lect": {**sizes(1, 24), "threads": 1.0}, "scikit-learn": sizes(9, 12)}
    )
    fast = ranking.Row(
        case, {"lect": {**sizes(1, 12), "threads": 1.7}, "scikit-learn": sizes(2, 24)}
    )
    assert [factor for factor, _ in slow.misses()] == [4, 2, 1.7] and fast.misses() == []
