"""The scoreboard: each test races one path against its peers, on the same work, in the same run."""

import json
import os
import time
from pathlib import Path

import pytest
import scoreboard

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
ROWS = []
SECONDS_PER_ENTRANT = 0.5


def pytest_addoption(parser):
    group = parser.getgroup("scoreboard")
    group.addoption("--write-docs", action="store_true", help="put this run's rows in docs/scoreboard.md")
    group.addoption("--save-run", type=Path, metavar="JSON", help="save this run's rows")
    group.addoption("--against", type=Path, metavar="JSON", help="list the rows that are slower than in a saved run")
    group.addoption("--input-seed", type=int, default=2027, help="draws the inputs")


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.filterwarnings("ignore"))


@pytest.fixture
def seed(request):
    return request.config.getoption("--input-seed")


def _timed(call):
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def _rounds(seconds):
    return max(1, min(200, int(SECONDS_PER_ENTRANT / seconds)))


def _warm(call):
    """The best of half a second's calls. A call of over three seconds is long enough to be its own warm-up."""
    seconds, result = _timed(call)
    if seconds < 3:
        seconds, result = _timed(call)
        seconds = min([seconds, *(_timed(call)[0] for _ in range(_rounds(seconds) - 1))])
    return seconds, result


@pytest.fixture
def race(benchmark):
    """``peers`` are calls, or seconds measured elsewhere. Times are divided by ``per``, the peers' by ``peer_per``
    if that differs. Returns all results."""

    def run(path, size, ours, peers, per=1, peer_per=None):
        with scoreboard.extra_memory() as memory:
            first, result = _timed(ours)
        benchmark.pedantic(ours, rounds=max(2, _rounds(_timed(ours)[0])) if first < 5 else 1)
        raced = {name: _warm(peer) if callable(peer) else (peer, None) for name, peer in peers.items()}
        fastest = min(raced, key=lambda name: raced[name][0])
        times = {
            "first": first,
            "warm": benchmark.stats.stats.min / per,
            "peer_warm": raced[fastest][0] / (peer_per or per),
        }
        ROWS.append({"path": path, "size": size, "peer": fastest, "megabytes": memory[0] / 1e6, **times})
        if times["peer_warm"] < scoreboard.GOAL * times["warm"]:
            ROWS[-1]["profile"] = scoreboard.profile(ours, times["warm"] * per)
        return result, *(result for _, result in raced.values())

    return run


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.write_line(scoreboard.table(ROWS))
    terminalreporter.write_line(f"\nProfiles of the rows under {scoreboard.GOAL}x:\n{scoreboard.profiles(ROWS)}")
    if path := config.getoption("--against"):
        terminalreporter.write_line(scoreboard.regressions(ROWS, json.loads(path.read_text())))
    if path := config.getoption("--save-run"):
        path.write_text(json.dumps(ROWS, indent=1))
    if config.getoption("--write-docs"):
        scoreboard.write_docs(ROWS)
