"""Search the Transformer's settings for those under which the head errs least on validation rows."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import qmc

from firedamp._threads import thread_map, thread_pool
from firedamp.models import heads, hybrid
from firedamp.models.hybrid import Candidate, Inputs, Recipe
from firedamp.models.probabilities import softmax
from firedamp.models.task import Task
from firedamp.optimize import AFTPlus, Float, Int, Progress, Result, search
from firedamp.optimize.space import Space
from firedamp.transformer import training
from firedamp.transformer.ensemble import Ensemble
from firedamp.transformer.jobs import Data, make_schedule

SPACE = {
    "num_heads": Int(1, 8, log=True),  # time grows with the heads, and fitness hardly does
    "key_dim": Int(8, 128),
    "units_fc1": Int(8, 128),
    "learning_rate": Float(3e-4, 5e-2, log=True),
}

_TRAINING_ROWS = 8000
_HEAD_ROWS = 400
_VALIDATION_ROWS = 768
# 1 - accuracy moves in steps, on which a search stays at its first hit. This much loss gives it a slope.
_LOSS_SHARE = 0.25

# A dropped candidate's fitness is this plus its preview's loss, so it loses but still points the way.
DROPPED = 1000.0
_PILOTS, _PILOTS_KEPT = 24, 0.1
_LEAST_PROPOSALS_TO_SCREEN = 100


@dataclass(frozen=True)
class Search:
    """How to search. ``iterations=None`` is about fifteen seconds' worth on two cores, times ``effort``.

    With ``screen``, a candidate of several heads is trained only if a preview with one head is as good as the best
    tenth of some random ones. A preview of fewer steps would be cheaper, but misjudges the learning rate. The bar
    is fixed beforehand, so fitness does not depend on the order of evaluation.
    """

    method: Any = "aft+"
    population: int = 30
    iterations: int | None = None
    effort: float = 1.0
    screen: bool = True
    progress: Callable[[Progress], object] | None = None
    executor: Any = None
    checkpoint: Path | None = None

    def iterations_for(self, tokens: int, recipe: Recipe) -> int:
        if self.iterations is not None:
            return self.iterations
        relative_cost = max(1, 0.2 + 0.35 * tokens / 13 + 0.45 * (tokens / 13) ** 2) * (2.5 if recipe.plain else 1)
        return max(1, round(1200 * self.effort / relative_cost / self.population) - 1)


@dataclass(frozen=True)
class Trial:
    """What every candidate is trained and judged on. Neither network nor head is fitted on validation rows.

    ``scaled`` and ``task`` hold the head's training rows, the first ``fitted``, and then the validation rows.
    """

    data: Data
    schedule: np.ndarray
    inputs: Inputs
    scaled: np.ndarray
    task: Task
    fitted: int
    plain: bool
    bar: float = math.inf

    @classmethod
    def of(cls, table: np.ndarray, task: Task, inputs: Inputs, recipe: Recipe) -> "Trial":
        held = task.folds < math.ceil(task.folds.max() / 2)
        train, validation = np.flatnonzero(~held), np.flatnonzero(held)
        train = train[task.take(train).sample(_TRAINING_ROWS)]
        for_head = train[task.take(train).sample(_HEAD_ROWS)]
        judged = np.concatenate([for_head, validation[task.take(validation).sample(_VALIDATION_ROWS)]])
        tokens = inputs.scaling(table[train])[:, inputs.tokens]
        data = Data.of(tokens, task.targets[train], task.weights[train])
        schedule = make_schedule(np.arange(len(train)), recipe.steps, recipe.batch_size, task.seed)
        return cls(
            data,
            schedule,
            inputs,
            inputs.scaling(table[judged]),
            task.take(judged),
            len(for_head),
            recipe.plain,
        )

    def train(self, candidates: Sequence[Candidate]) -> Ensemble:
        jobs = [hybrid.make_job(candidate, self.schedule, self.task.seed, self.plain) for candidate in candidates]
        return training.train(self.data, jobs, hybrid.D_MODEL, n_jobs=1)

    def preview(self, candidate: Candidate) -> float:
        """The validation loss of the candidate cut down to one head."""
        rows, network = np.arange(self.fitted, len(self.scaled)), self.train([{**candidate, "num_heads": 1}])
        outputs = network(self.scaled[rows][:, self.inputs.tokens], n_jobs=1)
        return self.task.take(rows).loss(softmax(outputs)) if np.isfinite(outputs).all() else math.inf

    def with_bar(self, n_jobs: int | None) -> "Trial":
        space = Space(SPACE)
        points = qmc.LatinHypercube(len(SPACE), rng=self.task.seed).random(_PILOTS).tolist()
        losses = thread_map(lambda point: self.preview(space.named(space.code(point))), points, n_jobs)
        return replace(self, bar=float(np.quantile(losses, _PILOTS_KEPT, method="lower")))

    def judge(self, network: Ensemble) -> float:
        """The head's error rate or mean squared error. NaN, which loses, if the network diverged."""
        outputs = network(self.scaled[:, self.inputs.tokens], n_jobs=1)
        if network.diverged or not np.isfinite(outputs).all():
            return math.nan
        learned = softmax(outputs)
        features = self.inputs.join(learned * self.inputs.learned_weight(learned[: self.fitted]), self.scaled)
        train, test = np.split(np.arange(len(features)), [self.fitted])
        answers = heads.fold_outputs(features, self.task, train, test, C=3.0, gamma=0.5, n_jobs=1)
        validation = self.task.take(test)
        if validation.classifies:
            error = float(np.average(answers.argmax(axis=1) != validation.y, weights=validation.weights))
        else:
            error = validation.loss(answers)
        return error if self.plain else error + _LOSS_SHARE * validation.loss(learned[test])


def fitness(candidate: Candidate, trial: Trial) -> float:
    if trial.bar < math.inf and candidate["num_heads"] > 1 and (loss := trial.preview(candidate)) > trial.bar:
        return DROPPED + loss
    return trial.judge(trial.train([candidate]))


def generation_fitness(candidates: list[Candidate], trial: Trial) -> list[float]:
    """A whole generation, trained as one batch."""
    networks = trial.train(candidates)
    return thread_map(lambda index: trial.judge(networks.only(index)), range(len(candidates)))


def tune(trial: Trial, recipe: Recipe, settings: Search, seed: int, n_jobs: int | None) -> Result:
    batched = settings.executor is None and training.on_accelerator()
    iterations = settings.iterations_for(len(trial.inputs.tokens), recipe)
    if (
        settings.screen
        and not (batched or trial.plain)
        and settings.population * iterations >= _LEAST_PROPOSALS_TO_SCREEN
    ):
        trial = trial.with_bar(n_jobs)
    with thread_pool(n_jobs) if settings.executor is None and not batched else nullcontext(settings.executor) as pool:
        result = search(
            generation_fitness if batched else fitness,
            SPACE,
            # Fitness is rough at any scale, so descents and tricks would only train near copies of one network.
            method=AFTPlus(descend=False, trick=False) if settings.method == "aft+" else settings.method,
            tol=0,
            population=settings.population,
            iterations=iterations,
            seed=seed,
            args=(trial,),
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
    if ranked["value"].iloc[0] < DROPPED:
        ranked = ranked[ranked["value"] < DROPPED]
    return ranked[list(SPACE)].head(count).to_dict("records")
