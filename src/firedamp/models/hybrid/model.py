"""Transformers whose outputs feed a kernel machine.

The paper fits its SVM on the outputs of one network that has already memorised those rows. Here the five
best candidates each train without one fold, the SVM learns from their out-of-fold outputs with the raw
columns beside them, and new rows get the networks' mean. ``PAPER`` is the recipe as published.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from firedamp.evaluate.splits import as_splits
from firedamp.models.hybrid import heads
from firedamp.models.probabilities import reweighted, softmax
from firedamp.models.scaling import Scaling
from firedamp.models.task import Task
from firedamp.transformer.architecture import Architecture
from firedamp.transformer.jobs import Data, Job, make_schedule
from firedamp.transformer.trained import TrainedNetwork

# Attention's cost is quadratic in tokens. On a wider table the most relevant columns get one.
MAX_TOKENS = 32
# Of the head's features' variance. The networks' outputs all point at the target, so a little goes far.
_RAW_SHARE = 0.95

Candidate = Mapping[str, Any]


class Recipe(NamedTuple):
    """How a candidate is trained. A fixed number of steps keeps its cost flat as rows grow."""

    as_published: bool
    steps: int
    batch_size: int

    def job(self, candidate: Candidate, data: Data, schedule: np.ndarray, seed: int) -> Job:
        architecture = Architecture(
            columns=data.table.shape[1],
            outputs=data.targets.shape[1],
            num_heads=candidate["num_heads"],
            key_dim=candidate["key_dim"],
            units_fc1=candidate["units_fc1"],
        )
        # At a steady rate the last step is a matter of luck, and a search would pick the luckiest.
        decay = np.ones(self.steps) if self.as_published else np.linspace(1, 0, self.steps, endpoint=False)
        return Job(architecture, candidate["learning_rate"] * decay, schedule, seed)


OURS = Recipe(as_published=False, steps=80, batch_size=96)
PAPER = Recipe(as_published=True, steps=50, batch_size=400)


@dataclass(frozen=True)
class Inputs:
    """How a table becomes tokens, and what the head sees beside the networks' outputs.

    ``tokens`` are the columns that get one. ``raw_weights`` has a factor for each column, or is empty.
    """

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


def head_features(learned: np.ndarray, scaled: np.ndarray, raw_weights: np.ndarray) -> np.ndarray:
    return np.hstack([learned, scaled * raw_weights]) if len(raw_weights) else learned


@dataclass(frozen=True)
class Hybrid:
    """Maps a table to probabilities of the table's own mix of classes, or to one column of forecasts.

    An SVM ignores a class that is very rare, so a lopsided table is fitted with its classes balanced. ``unweighting``
    has a factor for each output that undoes this. The first three fields are those of ``Inputs``.
    """

    scaling: Scaling
    tokens: np.ndarray
    raw_weights: np.ndarray
    networks: list[TrainedNetwork]
    learned_weight: float
    head: heads.Head
    unweighting: np.ndarray

    def features(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """What the head sees: the paper's features, which are the softmax output, then the weighted raw columns."""
        scaled = self.scaling(table)
        tokens = scaled.take(self.tokens, axis=1)
        learned = softmax(np.mean([network(tokens, n_jobs) for network in self.networks], axis=0))
        return head_features(learned * self.learned_weight, scaled, self.raw_weights)

    def __call__(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        return reweighted(heads.outputs(self.head, self.features(table, n_jobs), n_jobs), self.unweighting)


def train_networks(data: Data, jobs: Sequence[Job], n_jobs: int | None) -> list[TrainedNetwork]:
    from firedamp.transformer import training  # a model with no network never imports Flax

    return training.train(data, jobs, n_jobs)


def fit(
    table: np.ndarray,
    task: Task,
    inputs: Inputs,
    recipe: Recipe,
    ranked: Sequence[Candidate],
    n_jobs: int | None,
) -> tuple[Hybrid, np.ndarray]:
    """The hybrid from the best of ``ranked``, and each row's output from its inner fold."""
    unweighting, task = 1 / task.balancing, task.balanced()
    scaled, folds, everything = inputs.scaling(table), as_splits(task.folds), np.arange(len(table))
    tokens = scaled[:, inputs.tokens]
    data = Data.of(tokens, task.targets, task.weights)
    splits = [(everything, everything)] if recipe.as_published else folds
    jobs = []
    for index, (train, _) in enumerate(splits):
        schedule = make_schedule(train, recipe.steps, recipe.batch_size, task.seed + index)
        jobs.append(recipe.job(ranked[index % len(ranked)], data, schedule, task.seed + index))
    networks = train_networks(data, jobs, n_jobs)
    if any(network.diverged for network in networks):
        raise ValueError("The best candidates diverged when they were trained again. Try another random_state.")
    learned = np.empty(task.targets.shape)
    for network, (_, test) in zip(networks, splits, strict=True):
        learned[test] = softmax(network(tokens[test], n_jobs))

    weight = inputs.learned_weight(learned)
    features = head_features(learned * weight, scaled, inputs.raw_weights)
    C, gamma = heads.tune(features, task, n_jobs)
    held_out = np.empty(task.targets.shape)
    for train, test in folds:
        held_out[test] = heads.fold_outputs(features, task, train, test, C, gamma, n_jobs)
    head = heads.fit(features, task, C, gamma, n_jobs)
    hybrid = Hybrid(inputs.scaling, inputs.tokens, inputs.raw_weights, networks, weight, head, unweighting)
    return hybrid, reweighted(held_out, unweighting)
