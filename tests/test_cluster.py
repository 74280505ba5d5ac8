"""A real Dask scheduler and two worker processes, all on loopback."""

import os
import socket
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import lect
from lect.parallel import map_shards


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as connected:
        yield connected


def tasks_seen(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.fixture
def files(cli):
    passages = lect.datasets.load_state_of_the_union(since=2009)
    rows = passages.with_columns(passages["text"].str.split("\n")).explode("text")
    for part in range(3):
        lect.write_table(rows.gather_every(9, part), f"part{part}.csv")
    lect.write_table(lect.datasets.load_penguins(), "penguins.csv")
    cli("classify", "train", "part0.csv", "--label", "party", "-o", "m.lect")


@pytest.mark.parametrize(
    "command",
    [
        "classify predict m.lect part0.csv part1.csv part2.csv -o out.csv",
        "classify predict m.lect part0.csv -o out.csv",
        "classify train part0.csv --label president -o out.lect",
        "dictionary part0.csv part1.csv --text text --dictionary vader -o out.csv",
        "table impute penguins.csv -o out.csv",
        "nextword train part0.csv part1.csv --text text -o out.lect",
    ],
)
def test_results_equal_the_local_ones(cli, client, files, command):
    written, before = [], tasks_seen(client)
    for where in ([], ["--cluster", client.scheduler.address]):
        outcome = cli(*command.split(), *where)
        assert outcome.status == 0, outcome.err
        written.append(Path(command.split()[-1]).read_bytes())
    assert written[0] == written[1]
    assert tasks_seen(client) > before


def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    def square_or_die(marker, number):
        if number == 7 and not marker.exists():
            marker.touch()
            os._exit(1)
        return number**2

    with lect.using(executor=client):
        squares = list(map_shards(square_or_die, tmp_path / "died", range(20)))
    assert (squares, (tmp_path / "died").exists()) == ([n**2 for n in range(20)], True)


def test_an_unreachable_scheduler_is_a_clear_error(cli, monkeypatch):
    monkeypatch.setattr("lect.parallel._CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        outcome = cli("inspect", "any.csv", "--cluster", f"127.0.0.1:{closed.getsockname()[1]}")
    assert outcome.status == 2 and "No Dask scheduler answers" in outcome.err
