"""What a search minimises. Nothing that is scored on a row was fitted on it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from firedamp.evaluate.splits import as_splits
from firedamp.models.hybrid import heads
from firedamp.models.hybrid.model import Inputs, train_networks
from firedamp.models.hybrid.recipes import Candidate, Recipe
from firedamp.models.probabilities import softmax
from firedamp.models.task import Task
from firedamp.transformer.jobs import Data
from firedamp.transformer.trained import TrainedNetwork

# Folds are scored until they hold this many rows, but at least two, so that no one training decides.
_ENOUGH_VALIDATION_ROWS, _LEAST_FOLDS = 1000, 2
# The delivered networks start from other weights than the searched ones, so that their held-out outputs keep no luck.
_SEARCH_SEEDS = 1000
_PAPER_TRAINING_ROWS, _PAPER_HEAD_ROWS, _PAPER_VALIDATION_ROWS = 8000, 400, 768


@dataclass(frozen=True)
class Objective(ABC):
    """A candidate trains a network on each of the ``schedules``, from the same ``seeds`` as every other candidate.

    The networks are scored on ``scored``, which are rows of ``data`` and of ``task``.
    """

    data: Data
    task: Task
    recipe: Recipe
    schedules: list[np.ndarray]
    seeds: list[int]
    scored: list[np.ndarray]

    @staticmethod
    def of(table: np.ndarray, task: Task, inputs: Inputs, recipe: Recipe) -> "Objective":
        return (_head_error if recipe.as_published else _cross_validation)(table, task, inputs, recipe)

    def train(self, candidates: Sequence[Candidate]) -> list[list[TrainedNetwork]]:
        """Return each candidate's networks."""
        runs = list(zip(self.schedules, self.seeds, strict=True))
        jobs = [self.recipe.job(candidate, self.data, *run) for candidate in candidates for run in runs]
        networks = train_networks(self.data, jobs, n_jobs=1)
        return [networks[start : start + len(runs)] for start in range(0, len(jobs), len(runs))]

    def score(self, networks: Sequence[TrainedNetwork]) -> float:
        """NaN, which loses, if a network diverged."""
        pairs = zip(networks, self.scored, strict=True)
        logits = np.concatenate([network(self.data.table[rows], n_jobs=1) for network, rows in pairs])
        if any(network.diverged for network in networks) or not np.isfinite(logits).all():
            return math.nan
        return self.error(softmax(logits), self.task.take(np.concatenate(self.scored)))

    @abstractmethod
    def error(self, learned: np.ndarray, task: Task) -> float:
        """Score the networks' probabilities or forecasts for the rows of ``task``."""


@dataclass(frozen=True)
class CrossValidation(Objective):
    """The networks' log loss or squared error, each on the inner fold that it did not see."""

    def error(self, learned: np.ndarray, task: Task) -> float:
        return task.loss(learned)


@dataclass(frozen=True)
class HeadError(Objective):
    """The paper's: the error rate or squared error of a head that is fitted on the first ``n_train`` scored rows."""

    inputs: Inputs
    n_train: int

    def error(self, learned: np.ndarray, task: Task) -> float:
        train, test = np.arange(self.n_train), np.arange(self.n_train, len(learned))
        features = learned * self.inputs.learned_weight(learned[train])
        answers = heads.fold_outputs(features, task, train, test, C=3.0, gamma=0.5, n_jobs=1)
        validation = task.take(test)
        if validation.classifies:
            return float(np.average(answers.argmax(axis=1) != validation.y, weights=validation.weights))
        return validation.loss(answers)


def _cross_validation(table: np.ndarray, task: Task, inputs: Inputs, recipe: Recipe) -> CrossValidation:
    splits = as_splits(task.folds)
    splits = splits[: max(_LEAST_FOLDS, math.ceil(_ENOUGH_VALIDATION_ROWS * len(splits) / len(table)))]
    seeds = [task.seed + _SEARCH_SEEDS + index for index in range(len(splits))]
    schedules = [recipe.schedule(train, task, seed) for (train, _), seed in zip(splits, seeds, strict=True)]
    return CrossValidation(inputs.data(table, task), task, recipe, schedules, seeds, [test for _, test in splits])


def _head_error(table: np.ndarray, task: Task, inputs: Inputs, recipe: Recipe) -> HeadError:
    task = task.balanced()  # as the hybrid will be fitted
    is_validation = task.folds < math.ceil(task.folds.max() / 2)

    def at_most(limit: int, rows: np.ndarray) -> np.ndarray:
        return rows[task.take(rows).sample(limit)]

    train = at_most(_PAPER_TRAINING_ROWS, np.flatnonzero(~is_validation))
    head_train = at_most(_PAPER_HEAD_ROWS, train)
    scored = np.concatenate([head_train, at_most(_PAPER_VALIDATION_ROWS, np.flatnonzero(is_validation))])
    schedule = recipe.schedule(train, task, task.seed)
    return HeadError(inputs.data(table, task), task, recipe, [schedule], [task.seed], [scored], inputs, len(head_train))
