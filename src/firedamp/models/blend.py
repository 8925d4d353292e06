"""The model that is delivered: the hybrid, the kernel machine or a blend of them."""

from dataclasses import dataclass

import numpy as np

from firedamp.models.hybrid.model import Hybrid
from firedamp.models.kernel.machine import KernelMachine
from firedamp.models.trend import Trend


@dataclass(frozen=True)
class Blend:
    """Maps a table to probabilities, or to one column of forecasts. It uses only ``columns``.

    The hybrid gives ``hybrid_share`` of the answer. Probabilities are those of the table's own mix of grades: class
    weights belong to whoever turns them into an answer.
    """

    columns: np.ndarray
    trend: Trend | None
    kernel: KernelMachine | None
    hybrid: Hybrid | None
    hybrid_share: float

    def inner(self, table: np.ndarray) -> np.ndarray:
        """The table as the kernel machine and the hybrid see it."""
        inner = table.take(self.columns, axis=1)
        return inner if self.trend is None else self.trend.clip(inner)

    def __call__(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        inner, parts = self.inner(table), []
        if self.kernel is not None:
            parts.append((1 - self.hybrid_share) * self.kernel(inner, n_jobs))
        if self.hybrid is not None:
            parts.append(self.hybrid_share * self.hybrid(inner, n_jobs))
        return self.finish(table, sum(parts[1:], parts[0]))

    def finish(self, table: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return outputs if self.trend is None else self.trend.line(table[:, self.columns]) + self.trend.unit * outputs
