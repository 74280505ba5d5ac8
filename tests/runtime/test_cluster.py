"""A real Dask scheduler and two worker processes, all on loopback."""

import os
import shutil
import socket
import time
from pathlib import Path

import polars as pl
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import lect
from lect.runtime.parallel import map_shards


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as connected:
        yield connected


def tasks_seen(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    passages = lect.datasets.load_state_of_the_union(since=2009)
    rows = passages.with_columns(passages["text"].str.split("\n")).explode("text")
    for part in range(3):
        lect.write_table(rows.gather_every(9, part), folder / f"part{part}.csv")
    lect.write_table(rows.head(50).with_columns(predicted=1), folder / "again.csv")
    lect.write_table(lect.datasets.load_penguins(), folder / "penguins.csv")
    lect.TextClassifier().fit_table(folder / "part0.csv", label="party").save(folder / "m.lect")
    lect.NeighborsRegressor().fit(folder / "penguins.csv", "body_mass_g").save(
        folder / "table.lect"
    )
    dialect = shutil.copy(
        Path(__file__).parents[1] / "dialect/stored/dialect-1.lect", folder / "dialect.lect"
    )
    sheets = {question.id: question.codes[:2] for question in lect.load(dialect).questions}
    lect.write_table(pl.DataFrame(sheets), folder / "sheets.csv")
    return folder


def outcome_of(cli, command, *flags):
    return cli(*command.split(), "--json", *flags).json, Path(command.split()[-1]).read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        "classify predict m.lect again.csv -o out.csv",
        "classify train part0.csv --label president -o out.lect",
        "classify train part0.csv --label party --method knn -o out.lect",
        "classify train part0.csv --label party --method lasso -o out.lect",
        "dictionary part0.csv part1.csv --text text --dictionary vader -o out.csv",
        "table predict table.lect penguins.csv penguins.csv -o out.csv",
        "dialect predict dialect.lect sheets.csv sheets.csv --ask 3 -o out.csv",
    ],
)
def test_results_and_notes_equal_the_local_ones(cli, client, folder, monkeypatch, command):
    monkeypatch.chdir(folder)
    before = tasks_seen(client)
    shared = outcome_of(cli, command, "--cluster", client.scheduler.address)
    assert shared == outcome_of(cli, command) and tasks_seen(client) > before


def test_python_calls_use_the_executor(client, folder):
    model, vader = lect.load(folder / "m.lect"), lect.Dictionary.load("vader")
    texts = lect.read_table(folder / "part1.csv").texts("text") * 10
    for call in (model.predict_proba, vader.count):
        before = tasks_seen(client)
        with lect.using(executor=client):
            shared = call(texts)
        assert (shared == call(texts)).all() and tasks_seen(client) > before


def test_a_model_travels_once_to_each_worker_and_both_work(client, tmp_path):
    class Model:
        def __init__(self):
            self.weights = bytes(12_000_000)

        def __setstate__(self, state):
            vars(self).update(state)
            with (tmp_path / str(os.getpid())).open("a") as arrivals:
                arrivals.write("x")

    def slowly():
        for item in range(40):
            if item % 10 == 9:  # idle workers are asked to drop spare copies
                time.sleep(0.3)
                client.amm.run_once()
                time.sleep(0.1)
            yield item

    with lect.using(executor=client):
        workers = set(map_shards(lambda model, _: os.getpid(), Model(), slowly()))
    assert [(tmp_path / str(worker)).read_text() for worker in workers] == ["x", "x"]


@pytest.mark.parametrize(
    "command",
    [
        "classify predict m.lect part0.csv part1.csv part2.csv -o out.csv",
        "table impute penguins.csv -o out.csv",
        "nextword train part0.csv part1.csv --text text -o out.lect",
    ],
)
def test_a_worker_killed_midway_changes_nothing(
    cli, client, folder, monkeypatch, tmp_path, command
):
    class DieOnce(WorkerPlugin):
        """Kills the worker that starts the command's second part."""

        def transition(self, key, start, finish, **_):
            if finish == "executing" and "work" in key:
                for marker in ("first", "died"):
                    try:
                        (tmp_path / marker).touch(exist_ok=False)
                    except FileExistsError:
                        continue
                    return os._exit(1) if marker == "died" else None
            return None

    monkeypatch.chdir(folder)
    client.wait_for_workers(2)
    client.register_plugin(DieOnce(), name="die")
    shared = outcome_of(cli, command, "--cluster", client.scheduler.address)
    assert (tmp_path / "died").exists() and shared[1] == outcome_of(cli, command)[1]


def test_an_unreachable_scheduler_is_a_clear_error(cli, monkeypatch):
    monkeypatch.setattr("lect.runtime.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        outcome = cli("inspect", "any.csv", "--cluster", f"127.0.0.1:{closed.getsockname()[1]}")
    assert outcome.status == 2 and "No Dask scheduler answers" in outcome.err
