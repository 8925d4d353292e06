"""Train one network on a CPU, with Adam."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from firedamp._lanes import LANES
from firedamp._numba import kernel, summing_kernel
from firedamp.transformer.gradient import gradient
from firedamp.transformer.jobs import Data, Job
from firedamp.transformer.weights import Weights, fold_scales

# A batch is summed in parts of about this many rows, whatever the number of threads that share them.
_ROWS_PER_PART, _MOST_PARTS = 200, 16
# Optax's defaults.
_DECAY, _SQUARE_DECAY, _EPSILON = np.float32(0.9), np.float32(0.999), np.float32(1e-8)
# A dead unit's moments would decay into subnormal numbers, which some processors are slow at.
_NEGLIGIBLE = np.float32(1e-15)


class _State(NamedTuple):
    """``flat`` is the folded weights end to end; the attention begins at ``start``.

    ``factors`` is (matrix, 2, channel, key_dim), and ``scales`` multiply their products.
    """

    flat: np.ndarray
    start: int
    factors: np.ndarray
    scales: np.ndarray
    flat_moments: np.ndarray
    factor_moments: np.ndarray


@summing_kernel
def _fold(factors: np.ndarray, scales: np.ndarray, out: np.ndarray) -> None:
    channels = factors.shape[2]
    for matrix in range(len(factors)):
        for i in range(channels):
            for j in range(channels):
                total = np.float32(0)
                for k in range(factors.shape[3]):
                    total += factors[matrix, 0, i, k] * factors[matrix, 1, j, k]
                out[(matrix * channels + i) * channels + j] = scales[matrix] * total


@kernel
def _fold_backward(factors: np.ndarray, scales: np.ndarray, d_folded: np.ndarray) -> np.ndarray:
    channels, out = factors.shape[2], np.zeros(factors.shape, np.float32)
    for matrix in range(len(factors)):
        for i in range(channels):
            for j in range(channels):
                d = scales[matrix] * d_folded[(matrix * channels + i) * channels + j]
                for k in range(factors.shape[3]):
                    out[matrix, 0, i, k] += d * factors[matrix, 1, j, k]
                for k in range(factors.shape[3]):
                    out[matrix, 1, j, k] += d * factors[matrix, 0, i, k]
    return out.reshape(-1)


@kernel
def _adam(values: np.ndarray, slopes: np.ndarray, moments: np.ndarray, rate: float, step: int) -> None:
    unbias, square_unbias = np.float32(rate / (1 - _DECAY**step)), np.float32(1 / (1 - _SQUARE_DECAY**step))
    means, squares, one = moments[0], moments[1], np.float32(1)
    for k in range(len(values)):
        mean = _DECAY * means[k] + (one - _DECAY) * slopes[k]
        mean = np.float32(0) if abs(mean) < _NEGLIGIBLE else mean
        square = max(_SQUARE_DECAY * squares[k] + (one - _SQUARE_DECAY) * slopes[k] ** 2, _NEGLIGIBLE**2)
        means[k], squares[k] = mean, square
        values[k] -= unbias * mean / (np.sqrt(square * square_unbias) + _EPSILON)


@kernel
def _update(state: _State, parts: np.ndarray, rate: float, step: int) -> None:
    """Adam also moves the folded attention, which is then overwritten from its factors."""
    slopes = parts[0]
    for part in range(1, len(parts)):
        for k in range(len(slopes)):
            slopes[k] += parts[part, k]
    d_factors = _fold_backward(state.factors, state.scales, slopes[state.start :])
    _adam(state.flat, slopes, state.flat_moments, rate, step)
    _adam(state.factors.reshape(-1), d_factors, state.factor_moments, rate, step)
    _fold(state.factors, state.scales, state.flat[state.start :])


def train(data: Data, job: Job, first: Weights, map_: Callable[..., Iterable[Any]] = map) -> Weights:
    """From the ``first`` weights to folded ones. ``map_`` runs the parts of a batch."""
    *matrices, _, channels, key_dim = first.attention.shape
    shaped = first._replace(attention=np.zeros((*matrices, channels, channels), np.float32))
    flat = np.concatenate([part.ravel() for part in shaped])
    views = np.split(flat, np.cumsum([part.size for part in shaped])[:-1])
    weights = Weights(*(view.reshape(part.shape) for view, part in zip(views, shaped, strict=True)))
    factors = first.attention.reshape(-1, 2, channels, key_dim).copy()
    scales = np.broadcast_to(fold_scales(job.sizes.key_dim)[None, :, None], matrices).astype(np.float32).ravel()
    moments = (np.zeros((2, part.size), np.float32) for part in (flat, factors))
    state = _State(flat, first.embedding.size, factors, scales, *moments)
    _fold(factors, scales, flat[state.start :])

    blocks = job.schedule.shape[1] // LANES
    count = min(_MOST_PARTS, max(1, round(blocks * LANES / _ROWS_PER_PART)))
    spans = [slice(blocks * part // count * LANES, blocks * (part + 1) // count * LANES) for part in range(count)]
    parts = np.empty((count, flat.size), np.float32)
    for step, (batch, rate) in enumerate(zip(job.schedule, job.rates.tolist(), strict=True), 1):
        list(map_(lambda span, out, batch=batch: gradient(weights, data, batch[span], batch, out), spans, parts))
        _update(state, parts, rate, step)
    return weights
