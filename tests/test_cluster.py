"""Real Dask clusters, on loopback."""

import os
import shutil
import signal

import numpy as np
import pytest
from distributed import Client, KilledWorker, LocalCluster

from firedamp.cli import cluster as connection
from firedamp.optimize import AFTPlus, search

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as connected:
        yield connected


def test_commands_give_the_single_process_results(client, study, outburst, command, tmp_path):
    address, search_options = client.scheduler.address, ["--model", "hybrid", "--population", 4, "--iterations", 1]
    there = study("classify", outburst, "outburst_risk", *search_options, "--scheduler", address, out="there")
    here = study("classify", outburst, "outburst_risk", *search_options, out="here")
    assert there["search"] == here["search"]
    assert (tmp_path / "there/model.firedamp").read_bytes() == (tmp_path / "here/model.firedamp").read_bytes()
    compare = [
        "compare",
        "--methods",
        "pso",
        "--functions",
        "sphere",
        "--runs",
        2,
        "--iterations",
        5,
        "--out",
        tmp_path,
    ]
    there = command(*compare, "--scheduler", address).out
    shutil.rmtree(tmp_path / "checkpoint")
    assert there == command(*compare).out != ""


def test_the_table_travels_once_and_a_killed_worker_changes_nothing(client, tmp_path):
    arrivals = tmp_path / "arrivals"

    class Table:
        def __init__(self):
            self.centre = np.array([0.2, 0.7])

        def __setstate__(self, state):
            vars(self).update(state)
            with open(arrivals, "a") as log:
                print(os.getpid(), file=log)

    def fun(x, table):
        return ((x - table.centre) ** 2).sum()

    workers = list(client.run(os.getpid).values())

    def kill_one(progress):
        if progress.iteration == 3:
            os.kill(workers[0], signal.SIGKILL)

    options = {"args": (Table(),), "iterations": 8, "method": AFTPlus(descend=False, trick=False, guide=False)}
    # This run comes first so that the next does not pause to compile: Dask drops copies that lie idle for seconds.
    alone = search(fun, [(0, 1)] * 2, **options)
    result = search(fun, [(0, 1)] * 2, executor=client, progress=kill_one, **options)
    assert result.trials.equals(alone.trials)
    assert 0 < max(arrivals.read_text().split().count(str(pid)) for pid in workers) <= 2


@pytest.fixture
def empty_cluster(monkeypatch):
    monkeypatch.setattr(connection, "_SECONDS_TO_CONNECT", 2)
    monkeypatch.setattr(connection, "_SECONDS_WITHOUT_WORKERS", 0.2)
    monkeypatch.setattr(connection, "_SECONDS_BETWEEN_CHECKS", 0.1)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_a_scheduler_with_no_workers_is_refused(empty_cluster, command, tmp_path):
    ran = command("compare", "--out", tmp_path, "--scheduler", empty_cluster.scheduler_address)
    assert ran.refused("no workers", "dask worker")


@pytest.mark.parametrize("lose", [lambda cluster: cluster.scale(0), LocalCluster.close], ids=["workers", "scheduler"])
def test_a_cluster_that_goes_away_ends_the_wait(empty_cluster, lose):
    def work():
        with connection.cluster(empty_cluster.scheduler_address) as client:
            never_placed = client.submit(abs, -1, resources={"absent": 1})
            lose(empty_cluster)
            never_placed.result()

    empty_cluster.scale(1)
    with pytest.raises(OSError, match="lost its workers or its scheduler"):
        work()


def test_workers_that_keep_dying_are_a_failure_of_the_system(client):
    with pytest.raises(OSError, match="kept dying"), connection.cluster(client.scheduler.address):
        raise KilledWorker("task", None, 3)
