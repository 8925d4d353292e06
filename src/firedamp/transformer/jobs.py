"""What a network is trained on, and how."""

from typing import NamedTuple

import numpy as np

from firedamp.transformer.weights import Sizes, padded, round_up


class Data(NamedTuple):
    """The last row is padding and has no weight, so a schedule's -1 is no row."""

    table: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> "Data":
        """``targets`` has a column per output."""
        return cls(*(padded(array, (len(table) + 1, *array.shape[1:])) for array in (table, targets, weights)))


class Job(NamedTuple):
    """One network, with a step for each row of ``schedule`` and each of the learning ``rates``."""

    sizes: Sizes
    rates: np.ndarray
    schedule: np.ndarray
    seed: int


def make_schedule(rows: np.ndarray, steps: int, batch_size: int, seed: int) -> np.ndarray:
    """Which of ``rows`` each step sees, over reshuffled epochs."""
    per_epoch = -(-len(rows) // batch_size)
    rng = np.random.default_rng(seed)
    schedule = np.full((steps, round_up(-(-len(rows) // per_epoch))), -1, np.int32)
    for step in range(steps):
        if step % per_epoch == 0:
            epoch = np.array_split(rng.permutation(rows), per_epoch)
        batch = epoch[step % per_epoch]
        schedule[step, : len(batch)] = batch
    return schedule
