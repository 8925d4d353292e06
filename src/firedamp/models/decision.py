"""From probabilities to a grade, when missing a danger costs more than a false alarm."""

from dataclasses import dataclass

import numpy as np

# Where one grade has this share of the rows, always answering it would look like a good model.
LOPSIDED = 0.8
UNDER_CALL_COST = 1.5
# Where grades overlap widely, leaning to the severe side moves many answers. It may cost this much accuracy.
MOST_ACCURACY_SPENT = 0.01


def class_weights(counts: np.ndarray) -> np.ndarray:
    """Equal, unless the table is lopsided; then each grade counts as much in total as any other."""
    if counts.max() < LOPSIDED * counts.sum():
        return np.ones(len(counts))
    return counts.sum() / (len(counts) * np.maximum(counts, 1))


def _cheapest(probabilities: np.ndarray, costs: np.ndarray) -> np.ndarray:
    return np.einsum("ij,jk->ik", probabilities, costs).argmin(axis=1)


def _leaning(even: np.ndarray, counts: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """An under-call costs more than the reverse mistake, and more still if the danger is rare.

    The surcharge is eased until the accuracy that it is expected to cost is bearable; last for the most severe grade.
    """
    classes = len(counts)
    dearer = np.maximum(even, even.T * np.maximum(UNDER_CALL_COST, np.sqrt(counts / counts[:, None])))
    surcharge = np.divide(dearer, even, out=np.ones_like(even), where=np.tri(classes, k=-1, dtype=bool))
    expected, easing = held_out @ even, np.where(np.arange(classes) < classes - 1, 2, 1)[:, None]
    for strength in np.linspace(1, 0.05, 20):
        costs = even * surcharge ** (strength**easing)
        answered = expected[np.arange(len(expected)), _cheapest(held_out, costs)]
        if np.mean(answered - expected.min(axis=1)) <= MOST_ACCURACY_SPENT:
            break
    return costs


@dataclass(frozen=True)
class Decision:
    """Answer the grade of least expected cost, or the most severe if it has a probability of ``threshold``.

    ``costs`` is (true, answered).
    """

    costs: np.ndarray
    threshold: float = 2.0

    @classmethod
    def fit(cls, labels: np.ndarray, held_out: np.ndarray, ordered: bool, recall: float | None) -> "Decision":
        """``held_out`` are probabilities for the training rows from fits that did not see them."""
        classes = held_out.shape[1]
        counts = np.maximum(np.bincount(labels, minlength=classes), 1)
        costs = class_weights(counts)[:, None] * (1 - np.eye(classes))
        if ordered:
            costs = _leaning(costs, counts, held_out)
        if recall is None:
            return cls(costs)
        # The conformal rank: a new severe row is at least this likely to reach the threshold.
        severe = np.sort(held_out[labels == classes - 1, -1])
        return cls(costs, float(severe[max(int((1 - recall) * (len(severe) + 1) + 1e-9), 1) - 1]))

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        cheapest = _cheapest(probabilities, self.costs)
        if self.threshold <= 1:
            cheapest[probabilities[:, -1] >= self.threshold] = len(self.costs) - 1
        return cheapest
