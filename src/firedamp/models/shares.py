"""Weigh two models by their held-out outputs, leaning to an even share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firedamp.models.task import Task

# A share that is d from even must gain this times d squared in log likelihood, summed over the rows.
_PULL = 15


class Weighing(NamedTuple):
    """The first model's ``share``, the mixture's ``held_out`` outputs, and the loss at each share that was tried."""

    share: float
    held_out: np.ndarray
    losses: dict[float, float]


def weigh(first: np.ndarray, second: np.ndarray, task: Task, shares: Sequence[float], even: float) -> Weighing:
    """Choose among ``shares``. On a few hundred rows the one with the least loss is mostly luck."""
    mixtures = {share: share * first + (1 - share) * second for share in shares}
    losses = {share: task.loss(mixture) for share, mixture in mixtures.items()}

    def cost(share: float) -> float:
        per_row = losses[share] if task.classifies else np.log(losses[share] + 1e-300) / 2
        return len(first) * per_row + _PULL * (share - even) ** 2

    share = min(shares, key=cost)
    return Weighing(share, mixtures[share], losses)
