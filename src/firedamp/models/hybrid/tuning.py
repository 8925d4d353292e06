"""Search the Transformer's settings for those under which the head errs least on validation rows."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from firedamp._threads import thread_map, thread_pool
from firedamp.models.hybrid import heads
from firedamp.models.hybrid import model as hybrid
from firedamp.models.hybrid.model import Candidate, Inputs, Recipe
from firedamp.models.probabilities import softmax
from firedamp.models.task import Task
from firedamp.optimize import AFTPlus, Float, Int, Progress, Result, search
from firedamp.transformer import xla
from firedamp.transformer.jobs import Data, make_schedule
from firedamp.transformer.trained import TrainedNetwork

SPACE = {
    "num_heads": Int(1, 8, log=True),  # time grows with the heads, and fitness hardly does
    "key_dim": Int(8, 128),
    "units_fc1": Int(8, 128),
    "learning_rate": Float(3e-4, 5e-2, log=True),
}

# On a table of up to 13 tokens. More candidates have not given better models.
_DEFAULT_CANDIDATES = 300
_TRAINING_ROWS = 8000
_HEAD_ROWS = 400
_VALIDATION_ROWS = 768
# 1 - accuracy moves in steps, on which a search stays at its first hit. This much loss gives it a slope.
_LOSS_SHARE = 0.25
# Fitness is rough at any scale, so descents and tricks would only train near copies of one network. The guide's
# Gaussian process takes longer to compile than the candidates that it would save take to train.
_AFT_PLUS = AFTPlus(descend=False, trick=False, guide=False)


@dataclass(frozen=True)
class Search:
    """How to search. ``iterations=None`` tries about 300 candidates times ``effort``, and fewer if they are slow."""

    method: Any = "aft+"
    population: int = 30
    iterations: int | None = None
    effort: float = 1.0
    progress: Callable[[Progress], object] | None = None
    executor: Any = None
    checkpoint: Path | None = None

    def iterations_for(self, tokens: int, recipe: Recipe) -> int:
        if self.iterations is not None:
            return self.iterations
        relative_cost = max(1, tokens / 13) ** 2 * (2.5 if recipe.as_published else 1)
        return max(1, round(_DEFAULT_CANDIDATES * self.effort / relative_cost / self.population) - 1)


@dataclass(frozen=True)
class Objective:
    """What every candidate is trained and scored on. Neither network nor head is fitted on validation rows.

    The network trains on ``data``. ``scaled`` and ``task`` hold the head's ``n_train`` training rows, and then the
    validation rows.
    """

    data: Data
    schedule: np.ndarray
    inputs: Inputs
    recipe: Recipe
    scaled: np.ndarray
    task: Task
    n_train: int

    @classmethod
    def of(cls, table: np.ndarray, task: Task, inputs: Inputs, recipe: Recipe) -> "Objective":
        task = task.balanced()  # as the hybrid will be fitted
        is_validation = task.folds < math.ceil(task.folds.max() / 2)

        def at_most(limit: int, rows: np.ndarray) -> np.ndarray:
            return rows[task.take(rows).sample(limit)]

        train = at_most(_TRAINING_ROWS, np.flatnonzero(~is_validation))
        head_train = at_most(_HEAD_ROWS, train)
        scored = np.concatenate([head_train, at_most(_VALIDATION_ROWS, np.flatnonzero(is_validation))])
        return cls(
            data=Data.of(inputs.scaling(table[train])[:, inputs.tokens], task.targets[train], task.weights[train]),
            schedule=make_schedule(np.arange(len(train)), recipe.steps, recipe.batch_size, task.seed),
            inputs=inputs,
            recipe=recipe,
            scaled=inputs.scaling(table[scored]),
            task=task.take(scored),
            n_train=len(head_train),
        )

    def train(self, candidates: Sequence[Candidate]) -> list[TrainedNetwork]:
        jobs = [self.recipe.job(candidate, self.data, self.schedule, self.task.seed) for candidate in candidates]
        return hybrid.train_networks(self.data, jobs, n_jobs=1)

    def score(self, network: TrainedNetwork) -> float:
        """The head's error rate or mean squared error. NaN, which loses, if the network diverged."""
        outputs = network(self.scaled[:, self.inputs.tokens], n_jobs=1)
        if network.diverged or not np.isfinite(outputs).all():
            return math.nan
        train, test = np.arange(self.n_train), np.arange(self.n_train, len(outputs))
        learned = softmax(outputs)
        weighted = learned * self.inputs.learned_weight(learned[train])
        features = hybrid.head_features(weighted, self.scaled, self.inputs.raw_weights)
        answers = heads.fold_outputs(features, self.task, train, test, C=3.0, gamma=0.5, n_jobs=1)
        validation = self.task.take(test)
        if validation.classifies:
            error = float(np.average(answers.argmax(axis=1) != validation.y, weights=validation.weights))
        else:
            error = validation.loss(answers)
        return error if self.recipe.as_published else error + _LOSS_SHARE * validation.loss(learned[test])


def fitness(candidate: Candidate, objective: Objective) -> float:
    (network,) = objective.train([candidate])
    return objective.score(network)


def generation_fitness(candidates: list[Candidate], objective: Objective) -> list[float]:
    """A whole generation at once, as an accelerator trains it."""
    return thread_map(objective.score, objective.train(candidates))


def tune(objective: Objective, settings: Search, seed: int, n_jobs: int | None) -> Result:
    batched = settings.executor is None and xla.on_accelerator()
    with thread_pool(n_jobs) if settings.executor is None and not batched else nullcontext(settings.executor) as pool:
        result = search(
            generation_fitness if batched else fitness,
            SPACE,
            method=_AFT_PLUS if settings.method == "aft+" else settings.method,
            tol=0,
            population=settings.population,
            iterations=settings.iterations_for(len(objective.inputs.tokens), objective.recipe),
            seed=seed,
            args=(objective,),
            batched=batched,
            progress=settings.progress,
            executor=pool,
            checkpoint=settings.checkpoint,
        )
    if not result.success:
        raise ValueError(f"No candidate network could be trained: {result.trials['error'].iloc[0]}")
    return result


def best_candidates(result: Result, count: int) -> list[Candidate]:
    trials = result.trials
    ranked = trials[~trials["cached"] & (trials["error"] == "")].sort_values("value", kind="stable")
    return ranked[list(SPACE)].head(count).to_dict("records")
