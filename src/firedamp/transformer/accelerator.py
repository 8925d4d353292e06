"""Train many networks as one batch, with Flax and Optax.

Each is padded with zeros to one capacity. Their gradients are zero too, so the padded network is exactly the
unpadded one, and a whole search compiles once.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from firedamp.transformer.jobs import Data, Job
from firedamp.transformer.network import Network, folded
from firedamp.transformer.weights import CAPACITY, Weights, fold_scales, padded, round_up

_BATCH = 32


def _fit(data: Data, params: dict[str, Any], scales: Array, rates: Array, schedule: Array) -> Weights:
    network, optimiser = Network(data.targets.shape[1]), optax.adam(lambda step: rates[step])

    def loss(params: dict[str, Any], rows: Array) -> Array:
        outputs, targets = network.apply({"params": params}, data.table[rows], scales), data.targets[rows]
        if network.outputs == 1:
            return jnp.average(jnp.square(outputs - targets)[:, 0], weights=data.weights[rows])
        return jnp.average(optax.softmax_cross_entropy(outputs, targets), weights=data.weights[rows])

    def step(state: Any, rows: Array) -> Any:
        params, moments = state
        updates, moments = optimiser.update(jax.grad(loss)(params, rows), moments)
        return (optax.apply_updates(params, updates), moments), None

    (params, _), _ = jax.lax.scan(step, (params, optimiser.init(params)), schedule)
    return Weights(**params)._replace(attention=folded(params["attention"], scales))


_fit_batch = jax.jit(jax.vmap(_fit, in_axes=(None, 0, 0, 0, 0)))


def _resized(weights: Weights, attention: tuple[int, ...], units: int) -> Weights:
    """Padded or cut to those sizes."""

    def fitted(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return padded(array[tuple(map(slice, shape))], shape)

    output = np.vstack([fitted(weights.output[:-1], (units, weights.output.shape[1])), weights.output[-1:]])
    hidden = fitted(weights.hidden, (len(weights.hidden), units))
    return Weights(weights.embedding.copy(), fitted(weights.attention, attention), hidden, output)


def train(data: Data, jobs: Sequence[Job], firsts: Sequence[Weights]) -> list[Weights]:
    """From the ``firsts`` to folded weights. The jobs have one number of steps."""
    heads, key_dim, units = map(max, zip(CAPACITY, *(job.sizes for job in jobs), strict=True))
    layers, _, _, _, channels, _ = firsts[0].attention.shape
    width = max(job.schedule.shape[1] for job in jobs)
    members = [
        (
            _resized(first, (layers, 2, heads, 2, channels, key_dim), round_up(units))._asdict(),
            fold_scales(job.sizes.key_dim),
            job.rates.astype(np.float32),
            np.pad(job.schedule, [(0, 0), (0, width - job.schedule.shape[1])], constant_values=-1),
        )
        for job, first in zip(jobs, firsts, strict=True)
    ]
    members += members[:1] * (-len(members) % _BATCH)
    batch = jax.device_get(_fit_batch(data, *jax.tree.map(lambda *leaves: np.stack(leaves), *members)))
    return [
        _resized(
            Weights(*(part[index] for part in batch)),
            (layers, 2, job.sizes.num_heads, channels, channels),
            round_up(job.sizes.units_fc1),
        )
        for index, job in enumerate(jobs)
    ]
