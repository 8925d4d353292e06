"""A real Dask cluster of two worker processes, on loopback."""

import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster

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
    assert command(*compare, "--scheduler", address).out == command(*compare).out != ""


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
