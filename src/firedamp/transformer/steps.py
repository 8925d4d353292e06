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
from firedamp.transformer.jobs import Data
from firedamp.transformer.network import Transformer

_ADAM = optax.scale_by_adam()


class State(NamedTuple):
    params: Any
    moments: optax.OptState


def initial_state(params: Params) -> State:
    """Adam starts at zero. The zeros are NumPy's, since JAX would compile a program for each shape of them."""
    moments = jax.eval_shape(_ADAM.init, params)
    return State(params, jax.tree.map(lambda moment: np.zeros(moment.shape, moment.dtype), moments))


def gradient(architecture: Architecture, params: Params, key_dim: Array, blocks: Data) -> Params:
    """Return the gradient of the weighted loss, summed over blocks of rows that are held in memory one at a time."""

    def loss(params: Params, block: Data) -> Array:
        outputs: Any = Transformer(architecture).apply({"params": params}, block.table, key_dim)
        if architecture.outputs == 1:
            return jnp.sum(block.weights * optax.squared_error(outputs, block.targets)[:, 0])
        return jnp.sum(block.weights * optax.softmax_cross_entropy(outputs, block.targets))

    def add_block(total: Params, block: Data) -> tuple[Params, None]:
        return optax.tree.add(total, jax.grad(loss)(params, block)), None

    return jax.lax.scan(add_block, optax.tree.zeros_like(params), blocks)[0]


def update(state: State, gradients: Sequence[Params], learning_rate: Array) -> State:
    """Take Adam's step on the sum of ``gradients``."""
    direction, moments = _ADAM.update(functools.reduce(optax.tree.add, gradients), state.moments)
    return State(optax.apply_updates(state.params, optax.tree.scale(-learning_rate, direction)), moments)


def run(architecture: Architecture, state: State, key_dim: Array, batches: Data, rates: Array, count: int) -> State:
    """Take a step on each of the first ``count`` batches."""

    def step(index: Array, state: State) -> State:
        batch = Data(*(array[index] for array in batches))
        return update(state, [gradient(architecture, state.params, key_dim, batch)], rates[index])

    return jax.lax.fori_loop(0, count, step, state)


def run_many(architecture: Architecture, *arguments: Any) -> State:
    """``run``, with a leading axis of networks on every argument but ``count``."""
    return jax.vmap(functools.partial(run, architecture), in_axes=(0, 0, 0, 0, None))(*arguments)
