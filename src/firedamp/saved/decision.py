"""From probabilities to a grade, when missing a danger costs more than a false alarm.

Costs are matrices of (true grade, answered grade), with the grades from the least severe.
"""

from dataclasses import dataclass

import numpy as np

from firedamp.models.task import class_weights

UNDER_CALL_COST = 1.5
# Where grades overlap widely, leaning to the severe side moves many answers. It may cost this much accuracy.
MOST_ACCURACY_SPENT = 0.01


def _cheapest(probabilities: np.ndarray, costs: np.ndarray) -> np.ndarray:
    return np.einsum("ij,jk->ik", probabilities, costs).argmin(axis=1)


def _asymmetric_costs(base_costs: np.ndarray, counts: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Make each under-call cost more than the reverse mistake.

    For a true grade t answered as a lower grade a, with n rows of each::

        cost[t, a] = max(base[t, a], base[a, t] * max(1.5, sqrt(n[a] / n[t])))

    Where that is expected to cost too much accuracy, its ratio to the base cost is raised to a power under 1: s for
    the most severe grade, and s squared for the others, with s lowered until the loss is bearable.
    """
    grades = len(counts)
    rarity = np.sqrt(counts[None, :] / counts[:, None])
    full_costs = np.maximum(base_costs, base_costs.T * np.maximum(UNDER_CALL_COST, rarity))
    is_under_call = np.tri(grades, k=-1, dtype=bool)
    ratios = np.divide(full_costs, base_costs, out=np.ones_like(base_costs), where=is_under_call)
    expected_errors = held_out @ base_costs
    for strength in np.linspace(1, 0.05, 20):
        powers = np.array([strength**2] * (grades - 1) + [strength])
        costs = base_costs * ratios ** powers[:, None]
        errors_made = expected_errors[np.arange(len(held_out)), _cheapest(held_out, costs)]
        if np.mean(errors_made - expected_errors.min(axis=1)) <= MOST_ACCURACY_SPENT:
            break
    return costs


@dataclass(frozen=True)
class Decision:
    """Answer the grade of least expected cost, or the most severe if its probability reaches ``threshold``."""

    costs: np.ndarray
    threshold: float | None = None

    @classmethod
    def fit(cls, labels: np.ndarray, held_out: np.ndarray, ordered: bool, recall: float | None) -> "Decision":
        """``held_out`` are probabilities for the training rows from fits that did not see them."""
        grades = held_out.shape[1]
        counts = np.maximum(np.bincount(labels, minlength=grades), 1)
        costs = class_weights(counts)[:, None] * (1 - np.eye(grades))
        if ordered:
            costs = _asymmetric_costs(costs, counts, held_out)
        if recall is None:
            return cls(costs)
        # The conformal rank: a new severe row is at least this likely to reach the threshold.
        severe = np.sort(held_out[labels == grades - 1, -1])
        rank = max(1, int((1 - recall) * (len(severe) + 1) + 1e-9))
        return cls(costs, float(severe[rank - 1]))

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        cheapest = _cheapest(probabilities, self.costs)
        if self.threshold is not None:
            cheapest[probabilities[:, -1] >= self.threshold] = len(self.costs) - 1
        return cheapest
