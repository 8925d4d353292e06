"""What a network is trained on, and how."""

import math
from typing import NamedTuple

import numpy as np

from firedamp.transformer.architecture import Architecture, round_up

# Batches are cut into blocks of rows, which bounds memory and keeps shapes few. Smaller blocks do not vectorise,
# and larger ones leave a CPU's cache.
_LEAST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 64, 208
NO_ROW = -1


class Data(NamedTuple):
    """Scaled rows, their targets with a column per output, and their weights in the loss."""

    table: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> "Data":
        return cls(*(np.ascontiguousarray(array, np.float32) for array in (table, targets, weights)))

    def batches(self, schedule: np.ndarray, blocks: int) -> "Data":
        """Return a ``schedule``'s rows on its axes, padded to ``blocks``. Each step's weights sum to 1."""
        schedule = np.pad(schedule, [(0, 0), (0, blocks - schedule.shape[1]), (0, 0)], constant_values=NO_ROW)
        weights = np.where(schedule == NO_ROW, np.float32(0), self.weights[schedule])
        weights /= weights.sum(axis=(1, 2), keepdims=True)
        rows = np.where(schedule == NO_ROW, schedule[0, 0, 0], schedule)  # padding is a training row with no weight
        return Data(self.table.take(rows, axis=0), self.targets.take(rows, axis=0), weights)


class Job(NamedTuple):
    """One network to train. Each step has an entry in ``schedule`` and in ``learning_rates``.

    ``dropout`` is the share of the dense layer's units that each row loses, or None.
    """

    architecture: Architecture
    learning_rates: np.ndarray
    schedule: np.ndarray
    seed: int
    weight_decay: float = 0
    dropout: float | None = None


def make_schedule(rows: np.ndarray, steps: int, batch_size: int, seed: int) -> np.ndarray:
    """Return which of ``rows`` each step sees, over reshuffled epochs, as (step, block, row) padded with ``NO_ROW``."""
    steps_per_epoch = math.ceil(len(rows) / batch_size)
    # A small batch keeps its full width, so that a table of another length needs no compilation.
    width = batch_size if batch_size <= _MOST_BLOCK_ROWS else math.ceil(len(rows) / steps_per_epoch)
    blocks = math.ceil(width / _MOST_BLOCK_ROWS)
    block_rows = max(_LEAST_BLOCK_ROWS, round_up(math.ceil(width / blocks), 16))
    schedule = np.full((steps, blocks * block_rows), NO_ROW, np.int32)
    rng = np.random.default_rng(seed)
    for step in range(steps):
        if step % steps_per_epoch == 0:
            epoch = np.array_split(rng.permutation(rows), steps_per_epoch)
        batch = epoch[step % steps_per_epoch]
        schedule[step, : len(batch)] = batch
    return schedule.reshape(steps, blocks, block_rows)
