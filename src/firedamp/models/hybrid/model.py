"""Transformers whose outputs feed a kernel machine.

The paper fits its SVM on the outputs of one network that has already memorised those rows. Here each network trains
without one fold, and the SVM learns from their out-of-fold outputs with the raw columns beside them. New rows get a
mixture of the SVM's answer and the networks' own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from firedamp.evaluate.splits import as_splits
from firedamp.models.hybrid import heads
from firedamp.models.hybrid.recipes import Candidate, Recipe
from firedamp.models.probabilities import reweighted, softmax
from firedamp.models.scaling import Scaling
from firedamp.models.task import Task
from firedamp.svm import LSSVR, SVC
from firedamp.transformer.jobs import Data, Job
from firedamp.transformer.trained import TrainedNetwork

# On a wider table the most relevant columns get a token.
MAX_TOKENS = 100
# Of the variance of the head's features.
_RAW_SHARE = 0.6
_NETWORK_SHARE = 0.75
# Networks that are trained on few rows differ widely, and averaging more of them pays.
_NETWORKS_PER_FOLD, _MOST_ROWS_FOR_SEVERAL = 2, 2000


@dataclass(frozen=True)
class Inputs:
    """How a table becomes tokens, and what the head sees beside the networks' outputs.

    ``tokens`` are the columns that get one, the most relevant first. ``raw_weights`` has a factor for each column, or
    is empty.
    """

    scaling: Scaling
    tokens: np.ndarray
    raw_weights: np.ndarray

    @classmethod
    def as_published(cls, table: np.ndarray) -> "Inputs":
        """Standard scores, and no raw columns for the head."""
        return cls(Scaling.fit(table, rank_share=0), np.arange(table.shape[1]), np.empty(0))

    @classmethod
    def fit(cls, table: np.ndarray, relevance: np.ndarray, classifies: bool) -> "Inputs":
        """Grades tell little about ``relevance``, so only a forecast's networks start from it."""
        if classifies:
            scaling, raw_weights = Scaling.robust(table), relevance
        else:
            scaling, raw_weights = Scaling.fit(table, rank_share=0.5).stretched(np.sqrt(relevance)), np.sqrt(relevance)
        variance = (scaling(table) * raw_weights).var(axis=0).sum()
        tokens = np.argsort(-relevance, kind="stable")[:MAX_TOKENS]
        return cls(scaling, tokens, raw_weights * np.sqrt(_RAW_SHARE / max(variance, 1e-12)))

    def data(self, table: np.ndarray, task: Task) -> Data:
        return Data.of(self.scaling(table)[:, self.tokens], task.targets, task.weights)

    def learned_weight(self, learned: np.ndarray) -> float:
        share = 1 - _RAW_SHARE if len(self.raw_weights) else 1
        return float(np.sqrt(share / max(learned.var(axis=0).sum(), 1e-12)))


def _head_features(logits: np.ndarray, weight: float, scaled: np.ndarray, raw_weights: np.ndarray) -> np.ndarray:
    learned = weight * softmax(logits.mean(axis=0))
    return np.hstack([learned, scaled * raw_weights]) if len(raw_weights) else learned


def _networks_answer(logits: np.ndarray) -> np.ndarray:
    """The mean of the networks' probabilities or forecasts. The mean of their logits would be overconfident."""
    return softmax(logits.reshape(-1, logits.shape[2])).reshape(logits.shape).mean(axis=0)


@dataclass(frozen=True)
class Hybrid:
    """Maps a table to probabilities of the table's own mix of classes, or to one column of forecasts.

    The networks give ``network_share`` of the answer, and the head the rest. An SVM ignores a class that is very rare,
    so on a lopsided table the head is fitted with the classes balanced. ``unweighting`` has a factor for each output
    that undoes this. The first three fields are those of ``Inputs``.
    """

    scaling: Scaling
    tokens: np.ndarray
    raw_weights: np.ndarray
    networks: list[TrainedNetwork]
    learned_weight: float
    machine: heads.Head
    unweighting: np.ndarray
    network_share: float

    @property
    def head(self) -> SVC | LSSVR:
        """The kernel machine on ``features`` as an estimator, which ``shap_values`` explains exactly."""
        return heads.as_estimator(self.machine)

    def _logits_and_features(self, table: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        scaled = self.scaling(table)
        tokens = scaled.take(self.tokens, axis=1)
        logits = np.stack([network(tokens, n_jobs) for network in self.networks])
        return logits, _head_features(logits, self.learned_weight, scaled, self.raw_weights)

    def features(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """What the head sees: the paper's features, which are the softmax output, then the weighted raw columns."""
        return self._logits_and_features(table, n_jobs)[1]

    def __call__(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        logits, features = self._logits_and_features(table, n_jobs)
        by_head = reweighted(heads.outputs(self.machine, features, n_jobs), self.unweighting)
        return self.network_share * _networks_answer(logits) + (1 - self.network_share) * by_head


def train_networks(data: Data, jobs: Sequence[Job], n_jobs: int | None) -> list[TrainedNetwork]:
    from firedamp.transformer import training  # a model with no network never imports Flax

    return training.train(data, jobs, n_jobs)


def candidates_needed(recipe: Recipe, rows: int) -> int:
    """How many of a search's best candidates ``fit`` should be given."""
    return 1 if recipe.as_published or rows > _MOST_ROWS_FOR_SEVERAL else _NETWORKS_PER_FOLD


def _fit_networks(
    data: Data, task: Task, recipe: Recipe, candidates: Sequence[Candidate], n_jobs: int | None
) -> tuple[list[TrainedNetwork], np.ndarray]:
    """Train each candidate once for each fold. Return the networks, and logits shaped (candidate, row, output)."""
    everything = np.arange(len(data.table))
    splits = [(everything, everything)] if recipe.as_published else as_splits(task.folds)
    pairs = [(index, split) for index in range(len(candidates)) for split in splits]
    jobs = [
        recipe.job(candidates[index], data, recipe.schedule(train, task, seed), seed)
        for seed, (index, (train, _)) in enumerate(pairs, start=task.seed)
    ]
    networks = train_networks(data, jobs, n_jobs)
    if any(network.diverged for network in networks):
        raise ValueError("The best candidates diverged when they were trained again. Try another random_state.")
    logits = np.empty((len(candidates), *task.targets.shape))
    for network, (index, (_, test)) in zip(networks, pairs, strict=True):
        logits[index, test] = network(data.table[test], n_jobs)
    return networks, logits


def fit(
    table: np.ndarray,
    task: Task,
    inputs: Inputs,
    recipe: Recipe,
    candidates: Sequence[Candidate],
    n_jobs: int | None,
) -> tuple[Hybrid, np.ndarray]:
    """The hybrid, and each row's output from its inner fold.

    The head learns from networks that have seen every other fold, so no fold is held out from it: its inner outputs
    find skill in pure noise. Our hybrid's inner outputs are therefore its networks', and their share is fixed.
    """
    unweighting, balanced = 1 / task.balancing, task.balanced()
    data = inputs.data(table, balanced if recipe.as_published else task)
    networks, logits = _fit_networks(data, task, recipe, candidates, n_jobs)

    weight = inputs.learned_weight(softmax(logits.mean(axis=0)))
    features = _head_features(logits, weight, inputs.scaling(table), inputs.raw_weights)
    C, gamma = heads.tune(features, balanced, n_jobs)
    head = heads.fit(features, balanced, C, gamma, n_jobs)
    share = 0.0 if recipe.as_published else _NETWORK_SHARE
    hybrid = Hybrid(inputs.scaling, inputs.tokens, inputs.raw_weights, networks, weight, head, unweighting, share)
    if not recipe.as_published:
        return hybrid, _networks_answer(logits)
    held_out = np.empty(task.targets.shape)
    for train, test in as_splits(task.folds):
        held_out[test] = heads.fold_outputs(features, balanced, train, test, C, gamma, n_jobs)
    return hybrid, reweighted(held_out, unweighting)
