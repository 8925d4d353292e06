import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from test_search import SPACE, objective, same

from firedamp.optimize import CheckpointError, Int, search

DATA = Path(__file__).parents[1] / "data"


def test_a_killed_run_resumes_to_the_identical_result(tmp_path):
    script = f"""
import itertools, os, signal
from test_search import SPACE, objective, search
calls = itertools.count()
def dying(x):
    if next(calls) == 310:
        os.kill(os.getpid(), signal.SIGKILL)
    return objective(x)
search(dying, SPACE, iterations=20, checkpoint={str(tmp_path / "run")!r})
"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=False)
    assert killed.returncode == -signal.SIGKILL
    calls = []
    resumed = search(lambda x: calls.append(x) or objective(x), SPACE, iterations=20, checkpoint=tmp_path / "run")
    assert same(resumed, search(objective, SPACE, iterations=20))
    assert len(calls) <= resumed.nfev - 280


@pytest.mark.parametrize("method", ["aft", "sparrow", "aft+"])
def test_under_a_new_budget_no_trial_is_lost_or_made_again(tmp_path, method):
    def run(iterations):
        calls, options = [], {"method": method, "iterations": iterations, "checkpoint": tmp_path / "run", "tol": 0}
        return search(lambda x: calls.append(x) or objective(x), SPACE, **options), len(calls)

    (short, _), (longer, more_calls), (shorter, no_calls) = run(14), run(20), run(9)
    assert longer.fun <= short.fun
    assert short.nfev < longer.nfev == short.nfev + more_calls - 1 <= 30 * 21
    assert set(short.trials["value"]) <= set(longer.trials["value"])
    assert (shorter.fun, shorter.nfev, no_calls) == (longer.fun, longer.nfev, 1)


def test_failed_trials_are_tried_again(tmp_path):
    options = {"iterations": 20, "checkpoint": tmp_path / "run"}
    with pytest.raises(KeyError, match="dept"):
        search(lambda x: x["dept"], SPACE, **options)
    assert same(search(objective, SPACE, **options), search(objective, SPACE, iterations=20))


def test_constraints_are_stored_and_checked(tmp_path):
    calls, options = [], {"iterations": 20, "checkpoint": tmp_path / "run"}
    first = search(objective, SPACE, constraints=lambda x: x["depth"] - 4, **options)
    again = search(objective, SPACE, constraints=lambda x: calls.append(x) or x["depth"] - 4, **options)
    assert same(first, again)
    assert (len(calls), again.x["depth"]) == (1, 4)
    with pytest.raises(CheckpointError, match="another problem"):
        search(objective, SPACE, constraints=lambda x: x["depth"] - 5, **options)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"method": "pso"},
        {"space": {**SPACE, "depth": Int(1, 8)}},
        {"fun": lambda x: objective(x) + 1},
        {"args": (1,)},
    ],
)
def test_a_checkpoint_of_another_problem_is_refused_and_kept(tmp_path, change):
    usual = {"fun": objective, "space": SPACE, "iterations": 1, "checkpoint": tmp_path / "run"}
    search(**usual)
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(CheckpointError, match="another problem"):
        search(**usual | change)
    assert (tmp_path / "run").read_bytes() == before


def test_a_foreign_file_is_no_checkpoint(tmp_path):
    (tmp_path / "notes").write_text("my notes " * 50)
    with pytest.raises(CheckpointError):
        search(objective, SPACE, checkpoint=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "my notes " * 50


@pytest.mark.parametrize(
    "tear",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:50],
        lambda data: data[:4096] + bytes(len(data) - 4096),
        lambda data: data.replace(b"[[], []]", bytes(8), 1),
    ],
)
def test_a_torn_checkpoint_names_its_remedy(tmp_path, tear):
    path, options = tmp_path / "run", {"method": "random", "iterations": 3}
    search(objective, SPACE, checkpoint=path, **options)
    path.write_bytes(tear(path.read_bytes()))
    with pytest.raises(CheckpointError, match=r"run is damaged.*Delete it"):
        search(objective, SPACE, checkpoint=path, **options)


def test_a_full_disk_is_a_failure_of_the_system_and_the_run_resumes(tmp_path, monkeypatch):
    def connect_to_a_small_disk(path, connect=sqlite3.connect):
        database = connect(path)
        database.execute("PRAGMA max_page_count = 4")
        return database

    options = {"method": "random", "iterations": 20}
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_to_a_small_disk)
        with pytest.raises(OSError, match="disk is full"):
            search(objective, SPACE, checkpoint=tmp_path / "run", **options)
    resumed = search(objective, SPACE, checkpoint=tmp_path / "run", **options)
    assert resumed.trials.equals(search(objective, SPACE, **options).trials)


def test_a_checkpoint_of_format_1_still_resumes(tmp_path):
    shutil.copy(DATA / "checkpoint-v1.sqlite", tmp_path / "run")
    calls = []
    result = search(
        lambda x: calls.append(x) or objective(x), SPACE, method="aft", iterations=0, checkpoint=tmp_path / "run"
    )
    assert (len(calls), result.nfev) == (1, 30)


def test_the_default_methods_checkpoint_of_format_1_is_kept_whole_and_extended(tmp_path):
    """Its trials lie on a path that "aft+" no longer takes."""
    path = shutil.copy(DATA / "checkpoint-v1-default.sqlite", tmp_path / "run")
    with closing(sqlite3.connect(path)) as database:
        stored = [value for (value,) in database.execute("SELECT value FROM trial")]
    for _ in range(2):  # the second time, the file has been migrated
        calls = []
        result = search(lambda x, calls=calls: calls.append(x) or objective(x), SPACE, iterations=20, checkpoint=path)
        assert np.isin(stored, result.trials["value"]).all()
        assert result.fun < min(stored)
        assert len(calls) - 1 <= result.nfev - len(stored)
    assert len(calls) == 1
