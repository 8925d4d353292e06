"""The share of COCO's 51 targets that each method reaches on the 24 BBOB functions, counting every call."""

import argparse
import warnings

import cma
import cocoex
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import differential_evolution

from firedamp.optimize import search

TARGETS = np.logspace(2, -8, 51)
CELLS = ["1000x5", "1000x10", "1000x20", "10530x10", "10530x20", "10530x40"]
# These two have good values at the middle of the box in every instance, and "aft+" tries the middle first.
CENTRED = [9, 19]


def ours(method):
    def run(problem, dimension, budget, seed):
        return search(problem, [(-5, 5)] * dimension, method=method, max_evals=budget, seed=seed).fun

    return run


def evolution(problem, dimension, budget, seed):
    start = np.random.default_rng(seed).uniform(-5, 5, (30, dimension))
    options = {"init": start, "maxiter": budget // 30 - 1, "tol": 0, "polish": False, "rng": seed}
    return differential_evolution(problem, [(-5, 5)] * dimension, **options).fun


def ipop_cma(problem, dimension, budget, seed):
    rng, values, population = np.random.default_rng(seed), [], 4 + int(3 * np.log(dimension))
    while len(values) < budget and min(values, default=np.inf) > problem.best_value() + TARGETS[-1]:
        options = {"bounds": [-5, 5], "popsize": population, "seed": rng.integers(1, 2**31), "verbose": -9}
        strategy = cma.CMAEvolutionStrategy(rng.uniform(-4, 4, dimension), 2, options)
        while not strategy.stop() and len(values) < budget:
            points = strategy.ask()
            values += (scores := [problem(point) for point in points])
            strategy.tell(points, scores)
        population *= 2
    return min(values[:budget])


METHODS = {"aft+": ours("aft+"), "aft": ours("aft"), "SciPy-DE": evolution, "IPOP-CMA-ES": ipop_cma}


def share(method, cell, function, instance):
    warnings.simplefilter("ignore")
    budget, dimension = map(int, cell.split("x"))
    problem = cocoex.BareProblem("bbob", function, dimension, instance)
    found = METHODS[method](problem, dimension, budget, 100 * function + instance)
    return np.mean(found - problem.best_value() <= TARGETS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", nargs="+", default=CELLS, help="each is evaluations x dimensions")
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--instances", type=int, nargs="+", default=[1, 2, 3, 4, 5], help="aft+ was tuned on 6 to 17")
    options = parser.parse_args()
    runs = pd.MultiIndex.from_product(
        [options.methods, options.cells, range(1, 25), options.instances],
        names=["method", "cell", "function", "instance"],
    )
    shares = pd.Series(Parallel(-1)(delayed(share)(*run) for run in runs), runs)
    by_instance = shares.groupby(["method", "cell", "instance"], sort=False).mean()
    table = by_instance.groupby(["method", "cell"], sort=False).agg(["mean", "sem"])
    table["without f9 and f19"] = shares.drop(CENTRED, level="function").groupby(["method", "cell"]).mean()
    print(table.round(3))
