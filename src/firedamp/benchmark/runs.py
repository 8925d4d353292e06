"""Run one method on one problem, and count its evaluations."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from firedamp.benchmark.problem import Problem, arguments, as_python
from firedamp.benchmark.suites import any_classic
from firedamp.errors import InputError
from firedamp.optimize import AFTPlus, Algorithm, Context, Generation, Progress, minimize_batch, search


class Run(NamedTuple):
    """The best value fell to each of ``values`` at those ``evaluations``. It ended at ``x``, having used ``spent``."""

    seed: int
    evaluations: np.ndarray
    values: np.ndarray
    spent: int
    x: np.ndarray

    @classmethod
    def of_history(cls, seed: int, history: np.ndarray, population: int, max_evals: int, x: Any = ()) -> "Run":
        """From the best value after each generation. An improvement is dated to its generation's end."""
        best = np.concatenate([[np.inf], np.where(np.isfinite(history), history, np.inf)])
        improved = np.flatnonzero(best[1:] < best[:-1])
        evaluations = np.minimum(population * (improved + 1), max_evals)
        return cls(seed, evaluations, best[improved + 1], max_evals, np.asarray(x, np.float64))

    def best_after(self, evaluations: Any) -> Any:
        """Infinite before the first finite value."""
        return np.concatenate([[np.inf], self.values])[np.searchsorted(self.evaluations, evaluations, side="right")]

    def time_to(self, targets: np.ndarray) -> np.ndarray:
        """The evaluations until each target was reached; infinite if it never was."""
        return np.concatenate([self.evaluations, [np.inf]])[np.searchsorted(-self.values, -targets)]


class _BudgetSpent(BaseException):
    """No ``Exception``, so that an optimiser that shields itself from its function's errors is still stopped."""


class _Counter:
    """The function as an optimiser sees it: it counts calls, keeps each improvement, and enforces the budget."""

    def __init__(self, fun: Callable[[np.ndarray], float], box: np.ndarray, max_evals: int) -> None:
        self.fun, self.max_evals, (self.lower, self.upper) = fun, max_evals, box.T
        self.calls, self.discarded, self.best, self.x = 0, 0, math.inf, np.zeros(0)
        self.evaluations: list[int] = []
        self.values: list[float] = []
        self.error: Exception | None = None

    @property
    def spent(self) -> int:
        return min(self.calls + self.discarded, self.max_evals)

    def __call__(self, x: Any) -> float:
        if self.calls >= self.max_evals or self.error is not None:
            raise _BudgetSpent
        try:
            return self._evaluate(np.array(x, np.float64))
        except Exception as error:
            self.error = error  # the optimiser may swallow it
            raise

    def __reduce__(self) -> Any:
        raise TypeError("Evaluations in other processes cannot be counted. Give compare an executor instead.")

    def __deepcopy__(self, memo: Any) -> "_Counter":
        """Some optimisers copy their problem. The copy must count here too."""
        return self

    def _evaluate(self, x: np.ndarray) -> float:
        if x.shape != self.lower.shape:
            raise ValueError(f"Call fun with one point of shape {self.lower.shape}, not with shape {x.shape}.")
        self.calls += 1
        value = self.fun(x.copy()) if ((self.lower <= x) & (x <= self.upper)).all() else math.inf
        if value < self.best:
            self.best, self.x = value, x
            self.evaluations.append(self.spent)
            self.values.append(value)
        return value


@dataclass(frozen=True, eq=False)
class Pairing:
    """One method on one problem. ``population`` is ``None`` where the method chooses its own."""

    problem: Problem
    method: Any
    population: int | None
    max_evals: int

    @property
    def is_compiled(self) -> bool:
        """Compiled, "aft+" would get derivatives for nothing. Stepped from Python, it pays for each difference."""
        return bool(self.problem.compiled) and self._has_even_generations

    @property
    def _has_even_generations(self) -> bool:
        return isinstance(self.method, Algorithm) and not isinstance(self.method, AFTPlus)

    def _settings(self) -> dict[str, Any]:
        settings = {"method": self.method, "population": self.population, "max_evals": self.max_evals, "tol": 0}
        if self._has_even_generations and self.population is not None:
            # With a fixed number of generations, a proposal outside the box costs an evaluation, as it does for others.
            settings["iterations"] = math.ceil(self.max_evals / self.population) - 1
        return settings

    def run(self, seeds: Sequence[int]) -> list[Run]:
        with jax.enable_x64(True):
            if self.is_compiled:
                return self._run_compiled(seeds)
            function_for = as_python(self.problem)
            return [self._run_counted(function_for(seed), seed) for seed in seeds]

    def still_hold(self, runs: Sequence[Run]) -> bool:
        """Whether the function still gives these runs' values, which it may not if it reads a file that changed."""
        if self.problem.fun is any_classic:
            return True
        with jax.enable_x64(True):
            function_for = as_python(self.problem)
            # Compiled sums round differently inside a run.
            slack = {"rel_tol": 1e-6, "abs_tol": 1e-12} if self.problem.compiled else {"rel_tol": 1e-12}
            ended_well = [run for run in runs if len(run.values)]
            return bool(ended_well) and all(
                math.isclose(function_for(run.seed)(run.x.copy()), run.values[-1], **slack) for run in ended_well
            )

    def _run_compiled(self, seeds: Sequence[int]) -> list[Run]:
        args = jax.tree.map(lambda *rows: np.stack(rows), *(arguments(self.problem, seed) for seed in seeds))
        result = minimize_batch(self.problem.fun, self.problem.box, seeds=seeds, args=args, **self._settings())
        assert self.population is not None
        return [
            Run.of_history(seed, history, self.population, self.max_evals, x)
            for seed, history, x in zip(seeds, result.history, result.x, strict=True)
        ]

    def _run_counted(self, fun: Callable[[np.ndarray], float], seed: int) -> Run:
        counter = _Counter(fun, self.problem.box, self.max_evals)

        def charge_discarded(progress: Progress) -> None:
            if self._has_even_generations and self.population is not None:
                counter.discarded = self.population * (progress.iteration + 1) - counter.calls

        with contextlib.suppress(_BudgetSpent):
            if is_ours(self.method):
                search(counter, self.problem.box, seed=seed, cache=False, progress=charge_discarded, **self._settings())
            else:
                self.method(counter, self.problem.box, self.max_evals, seed)
        if counter.error is not None:
            raise counter.error
        if not counter.spent:
            raise ValueError("The optimiser never called the function that it was given.")
        return Run(seed, np.array(counter.evaluations, int), np.array(counter.values), counter.spent, counter.x)


def check_generation_size(algorithm: Algorithm, population: int, box: np.ndarray) -> None:
    """Evaluations are dated by generations, so an algorithm that proposed more points would seem quicker."""

    def propose(x: Any, cost: Any, box: Any, key: Any, count: Any) -> Any:
        context = Context(key, box[:, 0], box[:, 1], count, count, x[0], cost[0])
        return algorithm.ask(algorithm.init(Generation(x, cost, cost < 0), context), context)[0]

    x = np.zeros((population, len(box)))
    with jax.enable_x64(True):
        shape = jax.eval_shape(propose, x, x[:, 0], box, np.zeros(2, np.uint32), np.int32(1)).shape
    if shape != x.shape:
        raise InputError(
            f"{type(algorithm).__name__}.ask must propose a point for each member, shape {x.shape}, not {shape}. "
            "Set its population to the number that it proposes."
        )


def is_ours(method: Any) -> bool:
    """Whether our driver runs it. Anything else is an outside optimiser."""
    return isinstance(method, AFTPlus | Algorithm)
