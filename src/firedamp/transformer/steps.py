"""The loss and Adam's steps, as pure JAX functions of one network's parameters."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from firedamp.transformer.architecture import Architecture, Params
from firedamp.transformer.jobs import Data, Job
from firedamp.transformer.network import Transformer


class Settings(NamedTuple):
    """The numbers that differ between jobs of one compiled program."""

    key_dim: Any
    weight_decay: Any
    dropout: Any

    @classmethod
    def of(cls, job: Job) -> "Settings":
        return cls(*np.array([job.architecture.key_dim, job.weight_decay, job.dropout or 0], np.float32))


class State(NamedTuple):
    params: Any
    moments: optax.OptState


def initial_state(params: Params) -> State:
    """Adam starts at zero. The zeros are NumPy's, since JAX would compile a program for each shape of them."""
    moments = jax.eval_shape(optax.scale_by_adam().init, params)
    return State(params, jax.tree.map(lambda moment: np.zeros(moment.shape, moment.dtype), moments))


def gradient(
    architecture: Architecture, params: Params, settings: Settings, blocks: Data, noise: Array | None = None
) -> Params:
    """Return the gradient of the weighted loss, summed over blocks of rows that are held in memory one at a time.

    ``noise`` has a random byte for each row and dense unit, which decides whether it is dropped.
    """

    def loss(params: Params, block: Data, noise: Array | None) -> Array:
        dropout = None if noise is None else (noise >= 256 * settings.dropout) / (1 - settings.dropout)
        outputs: Any = Transformer(architecture).apply({"params": params}, block.table, settings.key_dim, dropout)
        if architecture.outputs == 1:
            return jnp.sum(block.weights * optax.squared_error(outputs, block.targets)[:, 0])
        return jnp.sum(block.weights * optax.softmax_cross_entropy(outputs, block.targets))

    def add_block(total: Params, block: tuple[Data, Array | None]) -> tuple[Params, None]:
        return optax.tree.add(total, jax.grad(loss)(params, *block)), None

    return jax.lax.scan(add_block, optax.tree.zeros_like(params), (blocks, noise))[0]


def update(
    architecture: Architecture, state: State, settings: Settings, gradients: Sequence[Params], learning_rate: Array
) -> State:
    """Take AdamW's step on the sum of ``gradients``."""
    # A short memory of gradients suits a short training. The paper's network has Adam's default.
    adam = optax.scale_by_adam(b2=0.95 if architecture.waves else 0.999)
    directions: Any
    directions, moments = adam.update(functools.reduce(optax.tree.add, gradients), state.moments)
    updates = {
        name: -learning_rate * (one.pace * directions[name] + one.decays * settings.weight_decay * state.params[name])
        for name, one in architecture.parameters().items()
    }
    return State(optax.apply_updates(state.params, updates), moments)


def run(
    architecture: Architecture,
    state: State,
    settings: Settings,
    batches: Data,
    noise: Array | None,
    rates: Array,
    count: int,
) -> State:
    """Take a step on each of the first ``count`` batches."""

    def step(index: Array, state: State) -> State:
        batch = jax.tree.map(lambda array: array[index], (batches, noise))
        gradients = [gradient(architecture, state.params, settings, *batch)]
        return update(architecture, state, settings, gradients, rates[index])

    return jax.lax.fori_loop(0, count, step, state)


def run_many(architecture: Architecture, *arguments: Any) -> State:
    """``run``, with a leading axis of networks on every argument but ``count``."""
    return jax.vmap(functools.partial(run, architecture), in_axes=(0, 0, 0, 0, 0, None))(*arguments)
