"""Whole commands, with the report, beside an older release on simulated tables. Linux only.

Each side first runs the command on a small table with a column fewer. So numba's kernels are compiled, as they are
after a first use, but no network is compiled for the table that is timed.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from firedamp.demo.simulator import TARGET, simulate

CASES = {"classify": (600, TARGET), "regress": (6000, "k1_hole1")}
WARM_UP_ROWS = 320


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(source, folder, task, table, target, *options):
    """Return the wall and CPU seconds of one command."""
    table.to_csv(folder / "simulated.csv", index=False)
    environment = {**os.environ, "PYTHONPATH": str(source), "JAX_COMPILATION_CACHE_DIR": str(folder / "jax")}
    command = [sys.executable, "-m", "firedamp", task, "simulated.csv", "--target", target, "--out", "out", *options]
    wall, cpu = time.perf_counter(), cpu_seconds()
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - wall, cpu_seconds() - cpu


def measure(source, task):
    rows, target = CASES[task]
    with tempfile.TemporaryDirectory() as scratch:
        narrower = simulate(WARM_UP_ROWS, seed=1).iloc[:, 1:]
        run(source, Path(scratch), task, narrower, target, "--budget", "quick", "--model", "blend")
        return run(source, Path(scratch), task, simulate(rows, seed=2), target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="the older release's src folder")
    parser.add_argument("--tasks", nargs="+", choices=CASES, default=CASES)
    arguments = parser.parse_args()
    print("| Command | Seconds | Before | Speed-up | CPU seconds | Before |\n|---|--:|--:|--:|--:|--:|")
    for task in arguments.tasks:
        new, new_cpu = measure(Path(__file__).resolve().parents[1] / "src", task)
        old, old_cpu = measure(arguments.old.resolve(), task)
        label = f"`{task}`, {CASES[task][0]:,} rows"
        print(f"| {label} | {new:.0f} | {old:.0f} | {old / new:.1f}x | {new_cpu:.0f} | {old_cpu:.0f} |", flush=True)
