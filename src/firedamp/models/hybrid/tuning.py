"""Search the Transformer's settings, until the budget is spent or more candidates no longer help."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from firedamp._threads import thread_map, thread_pool
from firedamp.models.hybrid.objectives import Objective
from firedamp.models.hybrid.recipes import Candidate, Recipe
from firedamp.optimize import AFTPlus, Float, Int, Progress, Result, search
from firedamp.transformer import xla

# How hard to regularise differs most between tables.
SPACE = {
    "dropout": Float(0, 0.5),
    "weight_decay": Float(0.01, 3, log=True),
    "learning_rate": Float(0.005, 0.1, log=True),
}
PAPER_SPACE = {
    "num_heads": Int(1, 8, log=True),  # time grows with the heads, and fitness hardly does
    "key_dim": Int(8, 128),
    "units_fc1": Int(8, 128),
    "learning_rate": Float(3e-4, 5e-2, log=True),
}

# The default budgets, for a table of up to 13 tokens. One of our candidates is up to five trainings.
_GRADING_CANDIDATES, _PAPER_CANDIDATES, _USUAL_TOKENS = 18, 120, 13
# More have not given better forecasts.
_FORECAST_CANDIDATES = 6
_POPULATION, _PAPER_POPULATION = 6, 30
_LEAST_CANDIDATES = 4
# A default search stops after this many candidates that have not lowered the best fitness by this share.
_PATIENCE, _LEAST_GAIN = 10, 0.01
# A runner-up is used if its fitness is within this share of the best.
_NEAR = 0.1
# The first move from the usual settings, as a share of each one's range.
_FIRST_STEP = 0.2
# Fitness is rough at any scale, so descents and tricks would only train near copies of one network. The guide's
# Gaussian process takes longer to compile than the candidates that it would save take to train.
_AFT_PLUS = AFTPlus(descend=False, trick=False, guide=False)


@dataclass(frozen=True)
class Search:
    """How to search. With no ``iterations``, the budget is the default one times ``effort``.

    A search of our networks stops early after ``patience`` candidates that gain nothing. If ``iterations`` are given
    and ``patience`` is not, it spends them all. So does any search of the paper's network.
    """

    method: Any = "aft+"
    population: int | None = None
    iterations: int | None = None
    effort: float = 1.0
    patience: int | None = None
    progress: Callable[[Progress], object] | None = None
    executor: Any = None
    checkpoint: Path | None = None

    def budget(self, objective: Objective) -> tuple[int, int, float]:
        """Return the population, the iterations and the patience."""
        width = max(1, objective.data.table.shape[1] / _USUAL_TOKENS)
        if objective.recipe.as_published:
            population = self.population or (_PAPER_POPULATION if self.effort > 0.5 else _PAPER_POPULATION // 3)
            iterations = max(1, round(_PAPER_CANDIDATES * self.effort / width**2 / population) - 1)
            patience = math.inf
        else:
            usual = _GRADING_CANDIDATES if objective.task.classifies else _FORECAST_CANDIDATES
            candidates = max(_LEAST_CANDIDATES, round(usual * self.effort / math.sqrt(width)))
            population = self.population or min(_POPULATION, candidates)
            iterations = max(0, round(candidates / population) - 1)
            patience = self.patience or (_PATIENCE if self.iterations is None else math.inf)
        return population, iterations if self.iterations is None else self.iterations, patience


@dataclass
class _Watch:
    """Passes on a search's progress, and stops it after ``patience`` candidates with no gain."""

    patience: float
    budget: int
    progress: Callable[[Progress], object] | None
    best: float = math.inf
    gained_at: int = 0

    def __call__(self, now: Progress) -> None:
        if self.progress is not None:
            self.progress(now)
        if now.fun < (1 - _LEAST_GAIN) * self.best:
            self.best, self.gained_at = now.fun, now.nfev
        elif self.gained_at + self.patience <= now.nfev < self.budget:
            raise StopIteration


def fitness(candidate: Candidate, objective: Objective) -> float:
    (networks,) = objective.train([candidate])
    return objective.score(networks)


def generation_fitness(candidates: list[Candidate], objective: Objective) -> list[float]:
    """A whole generation at once, as an accelerator trains it."""
    return thread_map(objective.score, objective.train(candidates))


def tune(objective: Objective, settings: Search, seed: int, n_jobs: int | None) -> Result:
    recipe, executor, checkpoint = objective.recipe, settings.executor, settings.checkpoint
    population, iterations, patience = settings.budget(objective)
    budget = population * (iterations + 1)
    batched, start = executor is None and xla.on_accelerator(), recipe.start(objective.task)
    with ExitStack() as stack:
        if executor is None and not batched:
            executor = stack.enter_context(thread_pool(n_jobs))
        result = search(
            generation_fitness if batched else fitness,
            PAPER_SPACE if recipe.as_published else SPACE,
            method=_AFT_PLUS if settings.method == "aft+" else settings.method,
            tol=0,
            population=population,
            seed=seed,
            args=(objective,),
            x0=start,
            step=None if start is None else _FIRST_STEP,
            batched=batched,
            executor=executor,
            checkpoint=checkpoint,
            iterations=iterations,
            progress=_Watch(patience, budget, settings.progress),
        )
    if not math.isfinite(result.fun):
        raise ValueError(f"No candidate network could be trained: {result.trials['error'].iloc[0]}")
    return result


def best_candidates(result: Result, recipe: Recipe, count: int) -> list[Candidate]:
    """Return ``count`` candidates with all their settings. Where a runner-up is clearly worse, the best stands in."""
    trials = result.trials
    ranked = trials[~trials["cached"] & (trials["error"] == "")].sort_values("value", kind="stable")
    near = ranked[ranked["value"] <= (1 + _NEAR) * ranked["value"].iloc[0]][list(result.x)].to_dict("records")
    return [recipe.fixed | near[index % len(near)] for index in range(count)]
