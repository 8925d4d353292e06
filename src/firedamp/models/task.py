"""What a model is asked to learn, in one form for grades and for quantities."""

from dataclasses import dataclass, replace

import numpy as np

from firedamp.evaluate import splits

FOLDS = 5
# Where one grade has this share of the rows, always answering it would look like a good model.
LOPSIDED = 0.8


def class_weights(counts: np.ndarray) -> np.ndarray:
    """Equal, unless the table is lopsided; then each grade counts as much in total as any other."""
    if counts.max() < LOPSIDED * counts.sum():
        return np.ones(len(counts))
    return counts.sum() / (len(counts) * np.maximum(counts, 1))


@dataclass(frozen=True)
class Task:
    """``targets`` has a one-hot column per class, or one column of values. Models' outputs have its shape.

    ``weights`` are the user's for each row, with a mean of 1. Class weights are not among them.

    ``folds`` numbers the inner folds on which everything is tuned and chosen. ``grouped`` says that they
    follow the user's groups, so that leaving out single rows would flatter a model.
    """

    targets: np.ndarray
    weights: np.ndarray
    folds: np.ndarray
    grouped: bool
    seed: int

    @classmethod
    def of(
        cls, table: np.ndarray, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray | None, seed: int
    ) -> "Task":
        grouped = groups is not None and len(np.unique(groups)) > 1
        kept_whole = groups if groups is not None and grouped else splits.duplicate_groups(table)
        if len(np.unique(kept_whole)) < 2:
            raise ValueError("At least 2 different rows are needed, but there is 1 sample, or copies of one.")
        folds = splits.fold_numbers(targets.argmax(axis=1), kept_whole, FOLDS, seed)
        return cls(targets, weights / weights.mean(), folds, grouped, seed)

    @property
    def classifies(self) -> bool:
        return self.targets.shape[1] > 1

    @property
    def strata(self) -> np.ndarray:
        return self.targets.argmax(axis=1)

    @property
    def y(self) -> np.ndarray:
        return self.strata if self.classifies else self.targets[:, 0]

    @property
    def balancing(self) -> np.ndarray:
        """A factor for each output that evens out a lopsided mix of classes. Otherwise, ones."""
        return class_weights(self.weights @ self.targets) if self.classifies else np.ones(1)

    def balanced(self) -> "Task":
        return replace(self, weights=self.weights * self.balancing[self.strata])

    def take(self, rows: np.ndarray) -> "Task":
        return replace(self, targets=self.targets[rows], weights=self.weights[rows], folds=self.folds[rows])

    def sample(self, limit: int) -> np.ndarray:
        return splits.capped_sample(self.strata, limit, self.seed)

    def loss(self, outputs: np.ndarray) -> float:
        """Weighted log loss, or mean squared error."""
        if self.classifies:
            row_loss = -np.log(np.maximum((outputs * self.targets).sum(axis=1), 1e-4))
        else:
            row_loss = np.square(outputs - self.targets)[:, 0]
        return float(np.average(row_loss, weights=self.weights))
