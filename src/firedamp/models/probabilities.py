"""Rows of probabilities, compiled: on one row, NumPy's overhead would be a large part of a prediction."""

import numpy as np

from firedamp._numba import kernel


@kernel
def reweighted(outputs: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Each class's share times its factor, scaled to sum to 1. A forecast is taken as it is."""
    if outputs.shape[1] == 1:
        return outputs
    shares = np.empty(outputs.shape)
    for row in range(len(outputs)):
        total = 0.0
        for k in range(len(factors)):
            total += outputs[row, k] * factors[k]
        for k in range(len(factors)):
            shares[row, k] = outputs[row, k] * factors[k] / total
    return shares


@kernel
def softmax(logits: np.ndarray) -> np.ndarray:
    """A forecast is taken as it is."""
    if logits.shape[1] == 1:
        return logits
    powers = np.empty(logits.shape)
    for row in range(len(logits)):
        top = logits[row].max()
        for k in range(logits.shape[1]):
            powers[row, k] = np.exp(logits[row, k] - top)
    return reweighted(powers, np.ones(logits.shape[1]))
