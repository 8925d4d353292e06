"""Our CMA-ES and differential evolution beside pycma and SciPy: expected evaluations to an error of 1e-8 on BBOB.

Each pair has the same population and settings. It exits with 1 if a pair differs by more than a quarter overall.
"""

import argparse
import sys

import cma
import numpy as np
from scipy.optimize import differential_evolution

from firedamp.benchmark import bbob, compare

POPULATION, LARGEST_GAP = 30, 1.25


def pycma(fun, bounds, max_evals, seed):
    """Like ours, it starts at the best of a uniform population, and restarts anywhere with the same population."""
    rng = np.random.default_rng(seed)
    start = min(rng.uniform(*bounds.T, (POPULATION, len(bounds))), key=fun)
    while True:
        options = {"bounds": bounds.T.tolist(), "popsize": POPULATION, "seed": rng.integers(1, 2**31), "verbose": -9}
        strategy = cma.CMAEvolutionStrategy(start, 0.2 * np.ptp(bounds), options)
        while not strategy.stop():
            points = strategy.ask()
            strategy.tell(points, [fun(point) for point in points])
            if strategy.best.f <= 1e-8:
                return
        start = rng.uniform(*bounds.T)


def scipy_de(fun, bounds, max_evals, seed):
    start = np.random.default_rng(seed).uniform(*bounds.T, (POPULATION, len(bounds)))
    options = {"init": start, "maxiter": max_evals, "tol": 0, "atol": -1, "polish": False, "updating": "deferred"}
    differential_evolution(fun, bounds, rng=seed, **options)


# Each pair, and functions that the reference solves in most runs. The minimum of f5 is in a corner of the box.
PAIRS = [("cmaes", pycma, 10, [1, 2, 5, 6, 8, 10, 11, 12, 14]), ("de", scipy_de, 5, [1, 2, 6, 8, 10, 11, 14])]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    runs, agree = parser.parse_args().runs, True
    for ours, theirs, dimension, numbers in PAIRS:
        result = compare([ours, theirs], bbob(dimension, numbers), runs=runs, max_evals=20_000, population=POPULATION)
        table = result.running_times([1e-8]).pivot(index="problem", columns="method", values=["ert", "successes"])
        table["ert", "ratio"] = table["ert", ours] / table["ert", theirs.__name__]
        overall = np.exp(np.log(table["ert", "ratio"].to_numpy()).mean())
        agree &= bool(1 / LARGEST_GAP <= overall <= LARGEST_GAP)
        print(
            f"D = {dimension}\n{table.sort_index(axis=1).round(2)}\nGeometric mean of the ratios: {overall:.2f}\n",
            flush=True,
        )
    sys.exit(not agree)
