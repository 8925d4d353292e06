"""Compare two sets of answers on the same rows."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student


@dataclass(frozen=True)
class Difference:
    """A mean gain, and the ends of its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def outcome(self) -> str:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "tie"


def difference(gains: np.ndarray, clusters: np.ndarray) -> Difference:
    """The mean of each row's gain. The rows of one cluster, such as copies or neighbours, count as one witness."""
    _, clusters = np.unique(clusters, return_inverse=True)
    mean, count = float(gains.mean()), clusters.max() + 1
    if count < 2:
        return Difference(mean, -np.inf, np.inf)
    totals = np.bincount(clusters, gains - mean)
    error = np.sqrt(count / (count - 1) * np.square(totals).sum()) / len(gains)
    reach = float(student.ppf(0.975, count - 1) * error)
    return Difference(mean, mean - reach, mean + reach)
