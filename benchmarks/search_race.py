"""How fast a search reaches a validation fitness, on the simulated demo table's training rows.

The goal for each seed is the fitness that the plain search (published AFT, no cache) ends at.
The others get the same objective and the plain search's wall time. The best of many noisy trainings is partly
luck, so each winner is also scored again from other starting weights, as the delivered networks have.
"""

import argparse
import time
from contextlib import suppress
from dataclasses import replace
from unittest import mock

import numpy as np
import optuna
import pandas as pd

from firedamp._blas import single_threaded_blas
from firedamp._threads import thread_count, thread_pool
from firedamp.demo.simulator import TARGET, simulate
from firedamp.models import selection
from firedamp.models.hybrid import tuning
from firedamp.models.hybrid.tuning import fitness
from firedamp.models.kernel import machine as kernel_machine
from firedamp.models.task import Task
from firedamp.optimize import Int, search


class Clock:
    """The objective, keeping (fitness, seconds, candidate) for each call that ends before the deadline."""

    def __init__(self, deadline=np.inf):
        self.started, self.deadline, self.calls = time.perf_counter(), deadline, []

    @property
    def seconds(self):
        return time.perf_counter() - self.started

    def __call__(self, candidate, objective):
        value = fitness(candidate, objective)
        if self.seconds <= self.deadline and np.isfinite(value):
            self.calls.append((value, self.seconds, candidate))
        return value

    def check(self, _):
        if self.seconds > self.deadline:
            raise TimeoutError

    def best(self, seconds):
        return min(call for call in self.calls if call[1] <= seconds)


def plain(objective, seed, iterations):
    clock = Clock()
    with thread_pool() as pool:
        options = {"method": "aft", "iterations": iterations, "seed": seed, "cache": False, "executor": pool}
        search(clock, tuning.SPACE, args=(objective,), **options)
    return clock


def default(objective, seed, deadline):
    clock = Clock(deadline)
    with suppress(TimeoutError), mock.patch.object(tuning, "fitness", clock):
        tuning.tune(objective, tuning.Search(iterations=999, progress=clock.check), seed, None)
    return clock


def tpe(objective, seed, deadline):
    def suggest_and_score(suggestion):
        def draw(name, span):
            suggest = suggestion.suggest_int if isinstance(span, Int) else suggestion.suggest_float
            return suggest(name, span.low, span.high, log=span.log)

        return clock({name: draw(name, span) for name, span in tuning.SPACE.items()}, objective)

    clock, study = Clock(deadline), optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(suggest_and_score, timeout=deadline, n_jobs=thread_count())
    return clock


def retrained(candidate, objective):
    return np.mean(
        [fitness(candidate, replace(objective, task=replace(objective.task, seed=1000 + k))) for k in range(8)]
    )


@single_threaded_blas()
def race(seed, iterations):
    table = simulate().sample(398, random_state=seed)
    X, targets = table.drop(columns=TARGET).to_numpy(float), pd.get_dummies(table[TARGET]).to_numpy(float)
    task = Task.of(X, targets, np.ones(len(X)), None, seed)
    inputs, recipe = selection.prepare_hybrid(X, kernel_machine.fit(X, task, None)[0], "hybrid")
    objective = tuning.Objective.of(X, task, inputs, recipe)
    tuning.tune(objective, tuning.Search(iterations=1), seed, None)  # compiles
    clocks = {"plain": plain(objective, seed, iterations)}
    deadline, goal = clocks["plain"].calls[-1][1], clocks["plain"].best(np.inf)[0]
    clocks |= {"default": default(objective, seed, deadline), "Optuna TPE": tpe(objective, seed, deadline)}
    for name, clock in clocks.items():
        for label, share in (("a third", 1 / 3), ("the end", 1)):
            value, _, candidate = clock.best(share * deadline)
            figures = {"fitness": value, "goal reached": value <= goal, "retrained": retrained(candidate, objective)}
            yield {"search": name, "at": label, "seed": seed, "seconds": share * deadline, **figures}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--iterations", type=int, default=19)
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    found = pd.DataFrame(row for seed in range(arguments.seeds) for row in race(seed, arguments.iterations))
    summary = found.drop(columns="seed").groupby(["search", "at"], sort=False).mean()
    print(found.round(4).to_string(), summary.round(4).to_string(), sep="\n\n")
