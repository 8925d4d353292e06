"""Trained networks, and their outputs."""

from dataclasses import dataclass

import numpy as np

from firedamp._threads import slices, thread_map
from firedamp.transformer import passes
from firedamp.transformer.weights import Weights

_ROWS_PER_TASK = 256


@dataclass(frozen=True)
class Ensemble:
    members: list[Weights]
    outputs: int

    def only(self, member: int) -> "Ensemble":
        return Ensemble([self.members[member]], self.outputs)

    @property
    def diverged(self) -> bool:
        return not all(np.isfinite(part).all() for weights in self.members for part in weights)

    def __call__(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """The members' mean, shaped (row, output)."""
        table = np.ascontiguousarray(table, np.float64)
        total = np.zeros((len(table), self.outputs))

        def fill(rows: slice) -> None:
            part, out = table[rows], total[rows]
            for weights in self.members:
                passes.add_outputs(weights, part, out)

        thread_map(fill, slices(len(table), _ROWS_PER_TASK), n_jobs)
        return total / len(self.members)
