"""Median regret after 100 and 300 trials of a tuning problem, beside Optuna's TPE and Gaussian process samplers."""

import argparse
import time
import warnings

import numpy as np
import optuna
import pandas as pd
from joblib import Parallel, delayed
from tuning_problems import TUNED_ON, UNSEEN

from firedamp.optimize import Choice, Int, search

# No tuner cares about less, and without a floor one exact answer would decide a geometric mean.
LEAST_REGRET = 1e-3


def ours(problem, budgets, seed):
    return [search(problem.fun, problem.space, max_evals=budget, seed=seed).x for budget in budgets]


def with_optuna(sampler):
    def suggest(trial, name, parameter):
        if isinstance(parameter, Choice):
            return trial.suggest_categorical(name, list(parameter.options))
        ask = trial.suggest_int if isinstance(parameter, Int) else trial.suggest_float
        return ask(name, parameter.low, parameter.high, log=parameter.log)

    def run(problem, budgets, seed):
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(sampler=sampler(seed=seed))
        study.optimize(
            lambda trial: problem.fun({name: suggest(trial, name, one) for name, one in problem.space.items()}),
            n_trials=max(budgets),
        )
        return [min(study.trials[:budget], key=lambda trial: trial.value).params for budget in budgets]

    return run


METHODS = {"aft+": ours, "TPE": with_optuna(optuna.samplers.TPESampler), "GP": with_optuna(optuna.samplers.GPSampler)}


def measure(make, method, budgets, seed):
    warnings.simplefilter("ignore")
    problem, started = make(seed), time.perf_counter()
    points = METHODS[method](problem, budgets, seed)
    seconds, truth = time.perf_counter() - started, getattr(problem.fun, "truth", problem.fun)
    common = {"problem": make.__name__, "unseen": make in UNSEEN, "method": method, "seconds": seconds}
    return [
        {**common, "trials": budget, "value": truth(x), "least": problem.least}
        for budget, x in zip(budgets, points, strict=True)
    ]


def report(rows):
    found = rows.groupby("problem")["value"].transform("min")
    rows["regret"] = (rows["value"] - rows["least"].astype(float).fillna(found)).clip(lower=LEAST_REGRET)
    medians = rows.pivot_table("regret", ["unseen", "problem"], ["trials", "method"], "median")
    print(medians.to_string(float_format="{:.2g}".format))
    by_budget = np.log(medians).stack("trials")
    ratios = by_budget.sub(by_budget["TPE"], axis=0)
    print("Geometric mean of the ratio to TPE:", np.exp(ratios.groupby("trials").mean()).round(2), sep="\n")
    print(np.exp(ratios.groupby(["unseen", "trials"]).mean()).round(2))
    print("Median seconds:", rows.groupby("method")["seconds"].median().round(2).to_dict())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--first-seed", type=int, default=100, help="aft+ was tuned on seeds under 100")
    parser.add_argument("--trials", type=int, nargs="+", default=[100, 300])
    parser.add_argument("--methods", nargs="+", default=["aft+", "TPE"], choices=METHODS, help="GP needs PyTorch")
    options = parser.parse_args()
    jobs = [
        (make, method, options.trials, seed)
        for make in TUNED_ON + UNSEEN
        for method in options.methods
        for seed in range(options.first_seed, options.first_seed + options.seeds)
    ]
    report(pd.DataFrame([row for rows in Parallel(-1)(delayed(measure)(*job) for job in jobs) for row in rows]))
