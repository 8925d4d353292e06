"""A trained network, as plain arrays."""

from dataclasses import dataclass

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
        from firedamp.transformer import inference  # a model with no network never imports JAX

        return inference.outputs(self.architecture, self.params, table, n_jobs)
