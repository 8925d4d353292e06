"""Constrained problems at default settings: the share of seeds that end feasible and within 0.1% of the optimum."""

import argparse
import warnings

import jax.numpy as jnp
import numpy as np
import pandas as pd
from constrained_problems import PROBLEMS
from joblib import Parallel, delayed

from firedamp.optimize import Float, Int, minimize, search


def by_minimize(problem, seed):
    """It has no whole numbers of its own, so the function rounds them."""
    whole = np.isin(np.arange(len(problem.bounds)), problem.whole)

    def part(index):
        return lambda x: problem.outputs(jnp.where(whole, jnp.round(x), x), jnp)[index]

    return minimize(part(0), problem.bounds, constraints=part(1), equalities=part(2), seed=seed)


def by_search(problem, seed):
    space = {f"x{k}": (Int if k in problem.whole else Float)(*ends) for k, ends in enumerate(problem.bounds)}

    def part(index):
        return lambda x: problem.outputs(np.array(list(x.values())) if problem.whole else x, np)[index]

    return search(
        part(0), space if problem.whole else problem.bounds, constraints=part(1), equalities=part(2), seed=seed
    )


def measure(name, solve, seeds):
    warnings.simplefilter("ignore")
    problem = PROBLEMS[name]
    results = [solve(problem, seed) for seed in range(seeds)]
    values = np.array([result.fun if result.success else np.inf for result in results])
    return {
        "problem": name,
        "call": solve.__name__.removeprefix("by_"),
        "median": np.median(values),
        "solved": np.mean(np.abs(values / problem.optimum - 1) <= 1e-3),
        "converged": np.mean([result.converged for result in results]),
        "evaluations": np.median([result.nfev for result in results]),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=25)
    parser.add_argument("--problems", nargs="+", default=list(PROBLEMS))
    options = parser.parse_args()
    jobs = [(name, solve, options.seeds) for name in options.problems for solve in (by_minimize, by_search)]
    rows = pd.DataFrame(Parallel(-1)(delayed(measure)(*job) for job in jobs))
    print(rows.pivot(index="problem", columns="call").to_string(float_format="{:.6g}".format))
