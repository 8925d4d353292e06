"""A trained network's outputs for any number of rows, from one compiled program."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from firedamp._threads import slices, thread_map
from firedamp.transformer import xla
from firedamp.transformer.architecture import Architecture, Params
from firedamp.transformer.network import Transformer

# Every call has this shape, and skips the blocks that it does not need. So a new length of table compiles nothing,
# and a row meets the same arithmetic whatever its neighbours are.
_BLOCKS_PER_CALL, _BLOCK_ROWS = 16, 64
_ROWS_PER_CALL = _BLOCKS_PER_CALL * _BLOCK_ROWS
# In standard deviations. It keeps float32 finite for any reading.
_FARTHEST = 1e3


def _apply(capacity: Architecture, params: Params, key_dim: Array, blocks: Array, count: int) -> Array:
    def answer_block(index: Array, outputs: Array) -> Array:
        answers: Any = Transformer(capacity).apply({"params": params}, blocks[index], key_dim)
        return outputs.at[index].set(answers)

    return jax.lax.fori_loop(0, count, answer_block, jnp.zeros((*blocks.shape[:2], capacity.outputs), jnp.float32))


def forward_function(architecture: Architecture, params: Params) -> Callable[[np.ndarray, int | None], np.ndarray]:
    """Return a function from scaled rows and ``n_jobs`` to outputs in float64. It keeps the weights on the device."""
    capacity = architecture.capacity()
    apply = xla.compiled(_apply, capacity)
    padded, key_dim = jax.device_put((capacity.resize(params), np.float32(architecture.key_dim)))

    def one_call(rows: np.ndarray) -> np.ndarray:
        filled = np.zeros((_ROWS_PER_CALL, architecture.columns), np.float32)
        filled[: len(rows)] = np.clip(rows, -_FARTHEST, _FARTHEST)
        blocks = filled.reshape(_BLOCKS_PER_CALL, _BLOCK_ROWS, -1)
        outputs = apply(padded, key_dim, blocks, math.ceil(len(rows) / _BLOCK_ROWS))
        return np.asarray(outputs).reshape(_ROWS_PER_CALL, -1)[: len(rows)]

    def forward(table: np.ndarray, n_jobs: int | None) -> np.ndarray:
        parts = [table[span] for span in slices(len(table), _ROWS_PER_CALL)]
        no_rows = np.empty((0, architecture.outputs))
        return np.concatenate([no_rows, *thread_map(one_call, parts, n_jobs)])

    return forward
