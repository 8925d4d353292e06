"""A trained network, as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from firedamp.transformer.architecture import Architecture, Params


@dataclass(frozen=True)
class TrainedNetwork:
    """``params`` are the Flax module's, in float32, with the shapes that ``architecture.parameters()`` gives."""

    architecture: Architecture
    params: Params

    @property
    def diverged(self) -> bool:
        return not all(np.isfinite(array).all() for array in self.params.values())

    def __call__(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Return the outputs for scaled rows, shaped (row, output)."""
        return self._forward(table, n_jobs)

    @cached_property
    def _forward(self) -> Callable[[np.ndarray, int | None], np.ndarray]:
        from firedamp.transformer import inference  # a model with no network never imports JAX

        return inference.forward_function(self.architecture, self.params)

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the fields, and not the compiled function."""
        return {"architecture": self.architecture, "params": self.params}
