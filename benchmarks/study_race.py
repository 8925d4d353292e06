"""A whole study, 6 functions x 30 runs at D = 30, as a process with its imports and compilation, against mealpy's.

Both sides meet the same instances with 30 members and 10,530 evaluations. Ours also computes the summary with its
tests. It exits with 1 if any of our methods finds clearly worse values than mealpy's of the same name.
"""

import argparse
import io
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from firedamp.optimize import functions

RUNS, DIMENSION, MAX_EVALS = 30, 30, 10_530
# mealpy's CMA-ES decomposes a matrix for every sample. It would dwarf the rest, so it is raced only when asked for.
METHODS = ["aft", "pso", "sparrow", "cuckoo", "de"]
# The most that our median errors may be of mealpy's, as a geometric mean over the functions.
WORST_RATIO = 2
OURS = f"""
import sys
from firedamp.benchmark import classic, compare
result = compare(sys.argv[1:], classic({DIMENSION}), runs={RUNS}, max_evals={MAX_EVALS}, population=30)
assert len(result.summary) == 6 * len(sys.argv[1:])
result.runs.to_csv(sys.stdout)
"""


def timed(command, given=None, **environment):
    """The output, the seconds, and the CPU seconds."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.check_output(command, input=given, text=True, env=os.environ | environment)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def mealpy_tasks(methods, runs):
    for seed in range(runs):
        optimum, rotation = functions.instance(DIMENSION, seed)
        instance = {"seed": seed, "optimum": optimum.tolist(), "rotation": rotation.tolist(), "max_evals": MAX_EVALS}
        for name, function in functions.FUNCTIONS.items():
            with jax.enable_x64(True):
                value = float(function(rotation @ -optimum))
            yield from ({**instance, "problem": name, "method": one, "value_at_origin": value} for one in methods)


def median_errors(runs):
    assert (runs["proposals"] == MAX_EVALS).all(), runs.groupby("method")["proposals"].min()
    return runs.groupby(["method", "problem"])["best"].median().clip(lower=1e-8).unstack()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter of an environment that has mealpy")
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=[*METHODS, "cmaes"])
    parser.add_argument(
        "--mealpy-runs", type=int, default=RUNS, choices=range(1, RUNS + 1), metavar="N", help="of 30; it is scaled up"
    )
    options = parser.parse_args()

    output, our_seconds, our_cpu = timed(
        [sys.executable, "-c", OURS, *options.methods], JAX_ENABLE_COMPILATION_CACHE="false"
    )
    ours = pd.read_csv(io.StringIO(output))
    output, seconds, cpu = timed(
        [options.python, Path(__file__).with_name("mealpy_study.py")],
        json.dumps(list(mealpy_tasks(options.methods, options.mealpy_runs))),
        OMP_NUM_THREADS="1",
        OPENBLAS_NUM_THREADS="1",
    )
    reply = json.loads(output)
    theirs, scale = pd.DataFrame(reply["runs"]), RUNS / options.mealpy_runs
    # Its start counts once, and its runs are taken to share the two processes perfectly.
    their_seconds = seconds - reply["seconds_in_pool"] + scale * theirs["seconds"].sum() / 2
    their_cpu = cpu + (scale - 1) * theirs["cpu"].sum()

    ratios = median_errors(ours[ours["seed"] < options.mealpy_runs]) / median_errors(theirs)
    ratios["geometric mean"] = np.exp(np.log(ratios).mean(axis=1))
    ratios["mealpy, CPU s/run"] = theirs.groupby("method")["cpu"].mean()
    print(f"Our median error over mealpy's, on the same seeds:\n{ratios.to_string(float_format='{:.2g}'.format)}\n")
    print(f"firedamp: {our_seconds:.1f} s, {our_cpu:.1f} s of CPU")
    print(f"mealpy:   {their_seconds:.1f} s, {their_cpu:.1f} s of CPU, from {options.mealpy_runs} of {RUNS} runs")
    print(f"{their_seconds / our_seconds:.1f}x, and {their_cpu / our_cpu:.1f}x by CPU time")
    if len(worse := ratios.index[~(ratios["geometric mean"] <= WORST_RATIO)]):
        sys.exit(f"The results are not comparable: ours are worse for {', '.join(worse)}.")
