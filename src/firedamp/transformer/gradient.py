"""The loss's gradient on a CPU: cross-entropy, or squared error where there is one output."""

import numpy as np

from firedamp._lanes import LANES
from firedamp._numba import exp32, inner_kernel, kernel
from firedamp.transformer.jobs import Data
from firedamp.transformer.passes import backward, forward, lanes, make_activations
from firedamp.transformer.weights import Weights


@inner_kernel
def _loss_gradient(outputs: np.ndarray, targets: np.ndarray, weight: float, out: np.ndarray) -> None:
    if len(targets) == 1:
        out[0] = 2 * weight * (outputs[0] - targets[0])
        return
    top, total = outputs[0], np.float32(0)
    for k in range(len(targets)):
        top = max(top, outputs[k])
    for k in range(len(targets)):
        out[k] = exp32(outputs[k] - top)
        total += out[k]
    for k in range(len(targets)):
        out[k] = weight * (out[k] / total - targets[k])


@kernel
def gradient(weights: Weights, data: Data, rows: np.ndarray, batch: np.ndarray, out: np.ndarray) -> None:
    """Of the part of the mean loss over ``batch`` that ``rows`` give, into ``out``: each field in turn."""
    total_weight = np.float32(0)
    for row in batch:
        total_weight += data.weights[row]
    seen, d = make_activations(weights), make_activations(weights)
    size, (layers, pair, heads, channels, _) = weights.embedding.size, weights.attention.shape
    by_lane = lanes(size + weights.attention.size)
    out[:] = 0
    dense = out[size + weights.attention.size :]
    sums = Weights(
        by_lane[: size * LANES].reshape(2, -1, channels, LANES),
        by_lane[size * LANES :].reshape(layers, pair, heads, channels, channels, LANES),
        dense[: weights.hidden.size].reshape(len(weights.hidden), -1, LANES),
        dense[weights.hidden.size :].reshape(len(weights.output), -1, LANES),
    )
    for first in range(0, len(rows), LANES):
        for lane in range(LANES):
            for column in range(data.table.shape[1]):
                seen.values[0, column, lane] = data.table[rows[first + lane], column]
        forward(weights, seen)
        for lane in range(LANES):
            row = rows[first + lane]
            weight = data.weights[row] / total_weight
            _loss_gradient(seen.outputs[0, :, lane], data.targets[row], weight, d.outputs[0, :, lane])
        backward(weights, seen, d, sums)
    for k in range(len(by_lane) // LANES):
        for lane in range(LANES):
            out[k] += by_lane[k * LANES + lane]
