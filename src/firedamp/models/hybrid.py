"""Transformers whose outputs feed a kernel machine.

The paper fits its SVM on the outputs of one network that has already memorised those rows. Here the five
best candidates each train without one fold, the SVM learns from their out-of-fold outputs with the raw
columns beside them, and new rows get the networks' mean. ``PAPER`` is the plain recipe.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from firedamp.evaluate.splits import as_splits
from firedamp.models import heads
from firedamp.models.probabilities import softmax
from firedamp.models.scaling import Scaling
from firedamp.models.task import Task
from firedamp.svm import LSSVR, SVC
from firedamp.transformer import training
from firedamp.transformer.ensemble import Ensemble
from firedamp.transformer.jobs import Data, Job, make_schedule
from firedamp.transformer.weights import Sizes

D_MODEL = 8
# Attention's cost is quadratic in tokens. On a wider table the most relevant columns get one.
MAX_TOKENS = 32
# Of the head's features' variance. The networks' outputs all point at the target, so a little goes far.
_RAW_SHARE = 0.95

Candidate = Mapping[str, Any]


class Recipe(NamedTuple):
    """A fixed number of steps keeps a candidate's cost flat as rows grow."""

    plain: bool
    steps: int
    batch_size: int


OURS = Recipe(plain=False, steps=80, batch_size=96)
PAPER = Recipe(plain=True, steps=50, batch_size=400)


@dataclass(frozen=True)
class Inputs:
    """How a table becomes tokens, and what the head sees beside the networks' outputs."""

    scaling: Scaling
    tokens: np.ndarray
    raw_weights: np.ndarray

    @classmethod
    def fit(cls, table: np.ndarray, relevance: np.ndarray | None) -> "Inputs":
        """With no ``relevance``, the paper's: standard scores, and no raw columns for the head."""
        if relevance is None:
            return cls(Scaling.fit(table, rank_share=0), np.arange(table.shape[1]), np.empty(0))
        tokens = np.sort(np.argsort(-relevance, kind="stable")[:MAX_TOKENS])
        return cls(Scaling.fit(table, rank_share=0.5), tokens, relevance * np.sqrt(_RAW_SHARE / len(relevance)))

    def learned_weight(self, learned: np.ndarray) -> float:
        share = 1 - _RAW_SHARE if len(self.raw_weights) else 1
        return float(np.sqrt(share / max(learned.var(axis=0).sum(), 1e-12)))

    def join(self, learned: np.ndarray, scaled: np.ndarray) -> np.ndarray:
        return np.concatenate([learned, scaled[:, : len(self.raw_weights)] * self.raw_weights], axis=1)


def make_job(candidate: Candidate, schedule: np.ndarray, seed: int, plain: bool) -> Job:
    sizes = Sizes(*(candidate[name] for name in Sizes._fields))
    # At a steady rate the last step is a matter of luck, and a search would pick the luckiest.
    fading = np.linspace(1, 1 if plain else 0, len(schedule), endpoint=False)
    return Job(sizes, candidate["learning_rate"] * fading, schedule, seed)


@dataclass(frozen=True)
class Hybrid:
    inputs: Inputs
    networks: Ensemble
    learned_weight: float
    head: SVC | LSSVR

    def features(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """What the head sees: the paper's features, which are the softmax output, then the weighted raw columns."""
        scaled = self.inputs.scaling(table)
        learned = softmax(self.networks(scaled.take(self.inputs.tokens, axis=1), n_jobs))
        return self.inputs.join(learned * self.learned_weight, scaled)

    def __call__(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        return heads.outputs(self.head, self.features(table, n_jobs))


def fit(
    table: np.ndarray,
    task: Task,
    inputs: Inputs,
    recipe: Recipe,
    ranked: Sequence[Candidate],
    n_jobs: int | None,
) -> tuple[Hybrid, np.ndarray]:
    """The hybrid from the best of ``ranked``, and each row's output from its inner fold."""
    scaled, folds, everything = inputs.scaling(table), as_splits(task.folds), np.arange(len(table))
    tokens = scaled[:, inputs.tokens]
    data = Data.of(tokens, task.targets, task.weights)
    members = [(everything, everything)] if recipe.plain else folds
    jobs = [
        make_job(
            ranked[index % len(ranked)],
            make_schedule(rows, recipe.steps, recipe.batch_size, task.seed + index),
            (task.seed + index) % 2**31,
            recipe.plain,
        )
        for index, (rows, _) in enumerate(members)
    ]
    networks = training.train(data, jobs, D_MODEL, n_jobs)
    if networks.diverged:
        raise ValueError("The best candidates diverged when they were trained again. Try another random_state.")
    learned = np.empty(task.targets.shape)
    for index, (_, rows) in enumerate(members):
        learned[rows] = softmax(networks.only(index)(tokens[rows], n_jobs))

    weight = inputs.learned_weight(learned)
    features = inputs.join(learned * weight, scaled)
    C, gamma = heads.tune(features, task, n_jobs)
    held_out = np.empty(task.targets.shape)
    for train, test in folds:
        held_out[test] = heads.fold_outputs(features, task, train, test, C, gamma, n_jobs)
    return Hybrid(inputs, networks, weight, heads.fit(features, task, C, gamma, n_jobs)), held_out
