"""How fast a search reaches a validation fitness, on the simulated demo table's training rows.

The goal for each seed is the fitness that the plain search (published AFT, no cache, no previews) ends at.
The others get the same objective and the plain search's wall time.
"""

import argparse
import time
from contextlib import suppress

import numpy as np
import optuna
import pandas as pd

from firedamp._blas import single_threaded_blas
from firedamp._threads import thread_count, thread_pool
from firedamp.models import kernel_machine, selection, tuning
from firedamp.models.task import Task
from firedamp.optimize import Int, search
from firedamp.study.simulator import TARGET, simulate


class Clock:
    """Keeps (seconds, best fitness), and ends a search at its deadline."""

    def __init__(self, deadline=np.inf):
        self.started, self.deadline, self.curve = time.perf_counter(), deadline, []

    def note(self, fitness):
        seconds = time.perf_counter() - self.started
        if seconds > self.deadline:
            raise TimeoutError
        self.curve.append((seconds, fitness))

    def reached(self, goal):
        return min((seconds for seconds, fitness in self.curve if fitness <= goal), default=np.inf)


def plain(trial, seed, iterations):
    clock = Clock()
    with thread_pool() as pool:
        options = {"method": "aft", "iterations": iterations, "seed": seed, "cache": False, "executor": pool}
        search(tuning.fitness, tuning.SPACE, args=(trial,), progress=lambda state: clock.note(state.fun), **options)
    return clock


def default(trial, recipe, seed, deadline):
    clock = Clock(deadline)
    with suppress(TimeoutError):
        tuning.tune(
            trial, recipe, tuning.Search(iterations=999, progress=lambda state: clock.note(state.fun)), seed, None
        )
    return clock


def tpe(trial, seed, deadline):
    def objective(suggestion):
        def draw(name, span):
            return (suggestion.suggest_int if isinstance(span, Int) else suggestion.suggest_float)(
                name, span.low, span.high, log=span.log
            )

        fitness = tuning.fitness({name: draw(name, span) for name, span in tuning.SPACE.items()}, trial)
        with suppress(TimeoutError):
            clock.note(fitness)
        return fitness

    clock = Clock(deadline)
    optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)).optimize(
        objective, timeout=deadline, n_jobs=thread_count()
    )
    return clock


@single_threaded_blas()
def race(seed, iterations):
    table = simulate().sample(398, random_state=seed)
    X, targets = table.drop(columns=TARGET).to_numpy(float), pd.get_dummies(table[TARGET]).to_numpy(float)
    task = Task.of(X, targets, np.ones(len(X)), None, seed)
    inputs, recipe = selection.prepare_hybrid(X, kernel_machine.fit(X, task, None)[0], "hybrid")
    trial = tuning.Trial.of(X, task, inputs, recipe)
    tuning.tune(trial, recipe, tuning.Search(iterations=0), seed, None)  # compiles
    clocks = {"plain": plain(trial, seed, iterations)}
    deadline, goal = clocks["plain"].curve[-1]
    clocks |= {"default": default(trial, recipe, seed, deadline), "Optuna TPE": tpe(trial, seed, deadline)}
    for name, clock in clocks.items():
        fitness = {
            f"fitness at {label}": min(
                value for seconds, value in clock.curve if seconds <= max(share * deadline, clock.curve[0][0])
            )
            for label, share in (("a third", 1 / 3), ("the end", 1))
        }
        yield {
            "search": name,
            "seed": seed,
            "plain's seconds": deadline,
            "reached the goal in a third": clock.reached(goal) <= deadline / 3,
            "reached the goal": clock.reached(goal) <= deadline,
            **fitness,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--iterations", type=int, default=19)
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    found = pd.DataFrame(row for seed in range(arguments.seeds) for row in race(seed, arguments.iterations))
    summary = found.drop(columns="seed").groupby("search", sort=False).mean()
    print(found.round(4).to_string(), summary.round(4).to_string(), sep="\n\n")
