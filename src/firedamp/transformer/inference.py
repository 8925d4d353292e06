"""A trained network's outputs for any number of rows, from one compiled program."""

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
# In standard deviations. It keeps float32 finite for any reading.
_FARTHEST = 1e3


def _apply(capacity: Architecture, params: Params, key_dim: Array, blocks: Array, count: int) -> Array:
    def answer_block(index: Array, outputs: Array) -> Array:
        answers: Any = Transformer(capacity).apply({"params": params}, blocks[index], key_dim)
        return outputs.at[index].set(answers)

    return jax.lax.fori_loop(0, count, answer_block, jnp.zeros((*blocks.shape[:2], capacity.outputs), jnp.float32))


def outputs(architecture: Architecture, params: Params, table: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Return the outputs for the scaled rows of ``table``, in float64."""
    capacity = architecture.capacity()
    apply, padded = xla.compiled(_apply, capacity), capacity.resize(params)
    answers = np.empty((len(table), architecture.outputs))

    def answer(span: slice) -> None:
        rows = span.stop - span.start
        filled = np.zeros((_BLOCKS_PER_CALL * _BLOCK_ROWS, architecture.columns), np.float32)
        filled[:rows] = np.clip(table[span], -_FARTHEST, _FARTHEST)
        blocks = filled.reshape(_BLOCKS_PER_CALL, _BLOCK_ROWS, -1)
        found = apply(padded, np.float32(architecture.key_dim), blocks, -(-rows // _BLOCK_ROWS))
        answers[span] = np.asarray(found).reshape(len(filled), -1)[:rows]

    thread_map(answer, slices(len(table), _BLOCKS_PER_CALL * _BLOCK_ROWS), n_jobs)
    return answers
