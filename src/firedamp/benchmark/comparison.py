"""Optimisers side by side, over repeated runs at equal evaluations."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy import stats

from firedamp._blas import single_threaded_blas
from firedamp._files import protect_inputs, replacing
from firedamp._threads import thread_map
from firedamp.optimize import METHODS, functions, minimize_batch
from firedamp.report import search_figures
from firedamp.tables.names import find_name
from firedamp.tables.writer import write_table

if TYPE_CHECKING:
    from firedamp.study.options import OnProgress, Options

FILES = ("summary.csv", "runs.csv", "convergence.png")
# As in the CEC competitions, a smaller error counts as none, so that ranks do not turn on rounding.
SOLVED = 1e-8

# By problem and method: each run's best value after each iteration.
Histories = dict[str, dict[str, np.ndarray]]


class Budget(NamedTuple):
    methods: list[str]
    seeds: range
    population: int
    iterations: int

    @classmethod
    def of(
        cls, methods: list[str], runs: int, population: int | None, iterations: int | None, seed: int, on_table: bool
    ) -> Budget:
        """Fill in the defaults. They are small on a table, where each evaluation trains a network."""
        if population is None:
            population = 10 if on_table else 30
        if iterations is None:
            iterations = 5 if on_table else 350
        return cls(_chosen(methods, list(METHODS), "method"), range(seed, seed + runs), population, iterations)

    @property
    def proposals(self) -> int:
        return self.population * (self.iterations + 1)


class Comparison(NamedTuple):
    summary: pd.DataFrame
    ranking: str
    budget: Budget
    simulated: bool


def _chosen(wanted: list[str], names: list[str], what: str) -> list[str]:
    return list(dict.fromkeys(find_name(name, names, what) for name in wanted or names))


def _function_runs(name: str, method: str, dimension: int, budget: Budget) -> np.ndarray:
    """Run k of every method meets instance k, in float64."""
    with jax.enable_x64(True):
        optima, rotations = zip(*(functions.instance(dimension, seed) for seed in budget.seeds), strict=True)
        history = minimize_batch(
            partial(functions.moved, name=name),
            [(-functions.BOUND, functions.BOUND)] * dimension,
            seeds=budget.seeds,
            args=(np.stack(optima), np.stack(rotations)),
            method=method,
            population=budget.population,
            iterations=budget.iterations,
            tol=0,
        ).history
    return np.where(history < SOLVED, 0, history)


def on_functions(
    names: list[str], dimension: int, budget: Budget, out: Path, executor: Any, tell: OnProgress
) -> Comparison:
    names = _chosen(names, list(functions.FUNCTIONS), "test function")
    protect_inputs([out / name for name in FILES])
    out.mkdir(parents=True, exist_ok=True)
    pairs, done = [(name, method) for name in names for method in budget.methods], list[Any]()

    def run(pair: tuple[str, str]) -> np.ndarray:
        task = partial(_function_runs, *pair, dimension, budget)
        runs = task() if executor is None else executor.submit(task).result()
        done.append(pair)
        tell("Optimising", len(done) / len(pairs))
        return runs

    found = dict(zip(pairs, thread_map(run, pairs, None if executor is None else len(pairs)), strict=True))
    histories = {name: {method: found[name, method] for method in budget.methods} for name in names}
    return _finish(histories, budget, out, simulated=False)


@single_threaded_blas()
def on_table(options: Options, budget: Budget, out: Path, executor: Any, tell: OnProgress) -> Comparison:
    """Every run searches the same objective, so that only the optimiser's seed differs."""
    from firedamp.models import selection
    from firedamp.models.hybrid import tuning
    from firedamp.models.kernel import machine as kernel_machine
    from firedamp.study import fitting
    from firedamp.study.dataset import prepare

    protect_inputs([out / name for name in FILES], [options.table.path])
    dataset = prepare(options)
    out.mkdir(parents=True, exist_ok=True)
    encoder, _, task = fitting.make_task(dataset, dataset.own_rows, options.seed)
    table = encoder(dataset.coded)
    inputs, recipe = selection.prepare_hybrid(table, kernel_machine.fit(table, task, None)[0], "hybrid")
    objective, histories = tuning.Objective.of(table, task, inputs, recipe), dict[str, list[np.ndarray]]()
    pairs = [(method, seed) for method in budget.methods for seed in budget.seeds]
    for index, (method, seed) in enumerate(pairs):
        tell(f"Searching with {method}", index / len(pairs))
        search = tuning.Search(method, budget.population, budget.iterations, executor=executor)
        histories.setdefault(method, []).append(tuning.tune(objective, search, seed, None).history)
    problem = "simulated table" if options.is_simulated else "table"
    by_method = {method: np.stack(runs) for method, runs in histories.items()}
    return _finish({problem: by_method}, budget, out, options.is_simulated)


def _summary(problem: str, finals: pd.DataFrame) -> pd.DataFrame:
    """The outburst paper's Table 2, with Wilcoxon's signed-rank test against the best method, Holm-corrected."""
    mean_rank = finals.rank(axis=1).mean()
    differences = finals.drop(columns=mean_rank.idxmin()).sub(finals[mean_rank.idxmin()], axis=0)
    p = pd.Series(
        {name: stats.wilcoxon(one).pvalue if one.any() else 1.0 for name, one in differences.items()},
        dtype=float,
    ).sort_values()
    statistics = {
        "minimum": finals.min(),
        "median": finals.median(),
        "mean": finals.mean(),
        "maximum": finals.max(),
        "range": finals.max() - finals.min(),
        "variance": finals.var(),
        "standard_deviation": finals.std(),
        "mean_rank": mean_rank,
        "p_against_best": (p * np.arange(len(p), 0, -1)).cummax().clip(upper=1),
    }
    summary = pd.DataFrame(statistics).sort_values("mean_rank").rename_axis("method").reset_index()
    return summary.assign(problem=problem)[["problem", *summary.columns]]


def _ranking(finals: pd.DataFrame) -> str:
    ranks = finals.rank(axis=1)
    listed = ", ".join(f"{name} {rank:.2f}" for name, rank in ranks.mean().sort_values().items())
    line = f"Mean rank over all runs: {listed}."
    if finals.shape[1] < 3 or ranks.nunique(axis=1).max() == 1:
        return line
    return f"{line} Friedman's test: p = {stats.friedmanchisquare(*finals.to_numpy().T).pvalue:.2g}."


def _finish(histories: Histories, budget: Budget, out: Path, simulated: bool) -> Comparison:
    seeds = pd.Index(budget.seeds, name="seed")
    finals = {
        problem: pd.DataFrame({method: runs[:, -1] for method, runs in by_method.items()}, seeds)
        for problem, by_method in histories.items()
    }
    summary = pd.concat([_summary(problem, values) for problem, values in finals.items()])
    everything = pd.concat(finals, names=["problem"])
    runs = everything.reset_index().melt(["problem", "seed"], var_name="method", value_name="best")
    with replacing(*(out / name for name in FILES)) as (summary_draft, runs_draft, figure_draft):
        write_table([summary], summary_draft)
        write_table([runs.assign(proposals=budget.proposals)], runs_draft)
        search_figures.compared(histories, budget.population).savefig(figure_draft, format="png", dpi=130)
    return Comparison(summary, _ranking(everything), budget, simulated)
