"""Compare optimisers on a table's search for the settings of the Transformer-SVM."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from firedamp._blas import single_threaded_blas
from firedamp.benchmark.comparison import Comparison, Optimum
from firedamp.benchmark.experiment import named_methods
from firedamp.benchmark.runs import Run, is_ours
from firedamp.benchmark.schedule import Cell, OnProgress, run_cells
from firedamp.errors import InputError
from firedamp.models import selection
from firedamp.models.hybrid import tuning
from firedamp.models.kernel import machine as kernel_machine
from firedamp.optimize import METHODS
from firedamp.study import fitting
from firedamp.study.dataset import prepare
from firedamp.study.options import Options


@dataclass(frozen=True)
class _Searches:
    tune: Any
    method: Any
    population: int
    iterations: int
    executor: Any

    def __getstate__(self) -> dict[str, Any]:
        """Where candidates are trained is no part of the fingerprint."""
        return {**vars(self), "executor": None}

    def run(self, seeds: Sequence[int]) -> list[Run]:
        search = tuning.Search(self.method, self.population, self.iterations, executor=self.executor)
        budget = self.population * (self.iterations + 1)
        return [Run.of_history(seed, self.tune(search, seed, None).history, self.population, budget) for seed in seeds]

    def still_hold(self, runs: Sequence[Run]) -> bool:
        """The table itself is in the fingerprint."""
        return True


@single_threaded_blas()
def compare_on_table(
    methods: dict[str, Any],
    options: Options,
    *,
    runs: int,
    population: int,
    iterations: int,
    checkpoint: Path,
    executor: Any,
    progress: OnProgress,
) -> Comparison:
    """Every run searches the same objective, so that only the optimiser's seed differs."""
    for name, method in named_methods(methods).items():
        if not is_ours(method):
            raise InputError(f"On a table a method needs init, ask and tell, and {name!r} is an outside optimiser.")
    dataset = prepare(options)
    encoder, _, task = fitting.make_task(dataset, dataset.own_rows, options.seed)
    table = encoder(dataset.coded)
    inputs, recipe = selection.prepare_hybrid(table, kernel_machine.fit(table, task, None)[0], "hybrid")
    tune = partial(tuning.tune, tuning.Objective.of(table, task, inputs, recipe))

    problem = "simulated table" if options.is_simulated else "table"
    # Ours go by name, since the search suits "aft+" to networks.
    cells = [
        Cell(problem, name, _Searches(tune, name if name in METHODS else method, population, iterations, executor))
        for name, method in methods.items()
    ]
    results = run_cells(cells, range(options.seed, options.seed + runs), None, checkpoint, progress)
    return Comparison(results, {problem: Optimum(None)}, population * (iterations + 1))
