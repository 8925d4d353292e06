"""mealpy's side of study_race.py, on two processes. It runs in mealpy's own environment."""

import contextlib
import json
import math
import multiprocessing
import sys
import time

import numpy as np
from mealpy import AFT, CSA, DE, ES, PSO, SSA, FloatVar

POPULATION = 30
# Each model, its evaluations in an epoch, and the settings that bring it nearest to ours.
MODELS = {
    "aft": (AFT.OriginalAFT, 30, {}),
    "pso": (PSO.OriginalPSO, 30, {"w": 0.7298, "c1": 1.49618, "c2": 1.49618}),
    "sparrow": (SSA.OriginalSSA, 57, {}),
    "cuckoo": (CSA.OriginalCSA, 39, {}),
    "de": (DE.OriginalDE, 30, {"strategy": 1, "wf": 0.75, "cr": 0.7}),
    "cmaes": (ES.CMA_ES, 30, {}),
}


def functions(dimension):
    """firedamp's six, each as whole-array NumPy operations with its constants made beforehand."""
    weights, scales = np.logspace(0, 6, dimension), 120 / np.sqrt(np.arange(1, dimension + 1))

    def ackley(z):
        ripple = np.cos(12.8 * np.pi * z).sum() / dimension
        return -20 * math.expm1(-1.28 * math.sqrt(z @ z / dimension)) - math.e * math.expm1(ripple - 1)

    return {
        "sphere": lambda z: z @ z,
        "ellipsoid": lambda z: weights @ (z * z),
        "rosenbrock": lambda z: (100 * (z[1:] - z[:-1] * (z[:-1] + 2)) ** 2 + z[:-1] ** 2).sum(),
        "rastrigin": lambda z: z @ z + 20 * (np.sin(np.pi * z) ** 2).sum(),
        "ackley": ackley,
        "griewank": lambda z: 3.6 * (z @ z) + 1 - np.cos(z * scales).prod(),
    }


class BudgetSpent(BaseException):
    pass


def run(task):
    started, cpu_started, values = time.perf_counter(), time.process_time(), []
    optimum, rotation, budget = np.array(task["optimum"]), np.array(task["rotation"]), task["max_evals"]
    function = functions(len(optimum))[task["problem"]]
    assert math.isclose(function(rotation @ -optimum), task["value_at_origin"], rel_tol=1e-9), "another function"

    def objective(x):
        if len(values) == budget:
            raise BudgetSpent
        values.append(function(rotation @ (x - optimum)))
        return values[-1]

    model, per_epoch, settings = MODELS[task["method"]]
    bounds = FloatVar([-5.0] * len(optimum), [5.0] * len(optimum))
    problem = {"obj_func": objective, "bounds": bounds, "minmax": "min", "log_to": None}
    epochs = math.ceil((budget - POPULATION) / per_epoch)
    with contextlib.suppress(BudgetSpent), np.errstate(all="ignore"):
        model(epoch=epochs, pop_size=POPULATION, **settings).solve(problem, seed=task["seed"])
    names = {name: task[name] for name in ("problem", "method", "seed")}
    times = {"seconds": time.perf_counter() - started, "cpu": time.process_time() - cpu_started}
    return {**names, **times, "best": float(min(values)), "proposals": len(values)}


if __name__ == "__main__":
    tasks, started = json.load(sys.stdin), time.perf_counter()
    with multiprocessing.Pool(2) as pool:
        runs = pool.map(run, tasks, chunksize=1)
    json.dump({"runs": runs, "seconds_in_pool": time.perf_counter() - started}, sys.stdout)
