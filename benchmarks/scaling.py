"""Wall time and peak memory of whole commands as simulated tables grow. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from firedamp.demo.simulator import ROWS, TARGET, simulate

LIBRARY_CASES = {
    "`SVC.fit`, 50,000 x 13": "from firedamp.svm import *; from inputs import *; SVC(10).fit(*classes(50_000, 13, 1))",
    "`LSSVR.fit`, 100,000 x 9": (
        "from firedamp.svm import *; from inputs import *\nLSSVR().fit(*values(100_000, 9, 1))"
    ),
    "`minimize_batch`, 100,000 runs of aft, D = 10": (
        "from firedamp.optimize import *; "
        "minimize_batch(lambda x: ((x - 1) ** 2).sum(), [(-5, 5)] * 10, seeds=range(100_000), method='aft')"
    ),
}


def measure(label, *arguments, results=None, environment=None):
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], cwd=Path(__file__).parent, env=environment, **quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"{label} failed")
    report = f"{json.loads((results / 'results.json').read_text())['seconds']['report']:.0f}" if results else ""
    print(
        f"| {label} | {time.perf_counter() - started:.0f} | {report} | {usage.ru_maxrss * 1024 / 1e6:,.0f} |",
        flush=True,
    )


def main(folder):
    command, demo, table, out = ["-m", "firedamp"], folder / "demo", folder / "simulated.csv", folder / "out"
    print("| Run | Seconds | Of which the report | Peak MB |\n|---|--:|--:|--:|")
    measure("`demo`", *command, "demo", "--out", demo, results=demo)
    measure("`demo --budget paper --no-report`", *command, "demo", "--budget", "paper", "--no-report", "--out", out)
    header, rows = simulate(50_000, seed=2).to_csv(index=False).split("\n", 1)
    table.write_text(f"{header}\n{rows * 20}")
    measure("`predict`, 1,000,000 rows", *command, "predict", demo, table, "--out", folder / "answers.csv")
    for task, target, times in (("classify", TARGET, 100), ("classify", TARGET, 10), ("regress", "k1_hole1", 100)):
        simulate(times * ROWS, seed=times).to_csv(table, index=False)
        measure(
            f"`{task}`, {times * ROWS:,} rows", *command, task, table, "--target", target, "--out", out, results=out
        )
    for label, script in LIBRARY_CASES.items():
        measure(label, "-c", script)
    empty = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "numba"), "JAX_COMPILATION_CACHE_DIR": str(folder / "jax")}
    measure("`demo`, nothing compiled yet", *command, "demo", "--out", demo, results=demo, environment=empty)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
