"""Small dense problems: a positive definite system, and a quadratic's minimum over a box."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import cho_factor, cho_solve

# Below these sizes a library call costs more than the arithmetic, and keeps a loop from being one kernel.
_LARGEST_ELIMINATION = 40
_LARGEST_PLAIN_PRODUCT = 64


def times(matrix: Array, vector: Array) -> Array:
    return jnp.sum(matrix * vector[None], axis=1)


def diagonal(matrix: Array) -> Array:
    """``jnp.diagonal`` gathers, which is slower on a small matrix."""
    return jnp.sum(jnp.where(jnp.eye(len(matrix), dtype=bool), matrix, 0), axis=1)


def gram(left: Array, right: Array) -> Array:
    """``left @ right.T``."""
    if len(left) * len(right) <= _LARGEST_PLAIN_PRODUCT:
        return jnp.sum(left[:, None] * right[None], axis=2)
    return jnp.matmul(left, right.T, precision="highest")


def solve(matrix: Array, right: Array) -> Array:
    """``inverse(matrix) @ right``, for a positive definite matrix and one or more columns."""
    size = len(matrix)
    if size > _LARGEST_ELIMINATION:
        return cho_solve(cho_factor(matrix, lower=True), right)

    def eliminate(index: Array, rows: Array) -> Array:
        pivot_row = lax.dynamic_index_in_dim(rows, index, 0, allow_negative_indices=False)
        column = lax.dynamic_index_in_dim(rows, index, 1, allow_negative_indices=False)
        pivot_row = pivot_row / lax.dynamic_index_in_dim(column, index, 0, allow_negative_indices=False)
        return jnp.where(jnp.arange(size)[:, None] == index, pivot_row, rows - column * pivot_row)

    rows = jnp.concatenate([matrix, right.reshape(size, -1)], axis=1)
    return lax.fori_loop(0, size, eliminate, rows)[:, size:].reshape(right.shape)


class _ActiveSet(NamedTuple):
    step: Array
    gradient: Array
    free: Array
    passes: Array
    done: Array


def minimize_quadratic(hessian: Array, gradient: Array, lower: Array, upper: Array) -> Array:
    """The step p with the least ``gradient @ p + p @ hessian @ p / 2`` in a box that holds 0.

    A primal active-set method. Each pass solves for the free coordinates and goes as far as the first wall, which
    then holds that coordinate. If no wall is met, the held coordinate that is pulled inwards hardest is set free.
    """
    size = len(gradient)
    identity = jnp.eye(size, dtype=hessian.dtype)

    def inward_pull(step: Array, gradient: Array) -> Array:
        return jnp.where(jnp.where(gradient > 0, step > lower, step < upper), jnp.abs(gradient), 0)

    def one_pass(state: _ActiveSet) -> _ActiveSet:
        reduced = jnp.where(state.free[:, None] & state.free[None], hessian, identity)
        newton = -solve(reduced, jnp.where(state.free, state.gradient, 0))
        whole = state.step + newton

        def meet_walls() -> _ActiveSet:
            wall = jnp.where(newton > 0, upper, lower)
            room = jnp.where(state.free & (newton != 0), (wall - state.step) / newton, jnp.inf)
            length = jnp.minimum(room.min(), 1)
            blocked = room <= length
            step = jnp.where(blocked, wall, jnp.clip(state.step + length * newton, lower, upper))
            new_gradient = gradient + times(hessian, step)
            pull = jnp.where(state.free | blocked.any(), 0, inward_pull(step, new_gradient))
            released = (pull > 0) & (pull == pull.max())
            free = (state.free & ~blocked) | released
            return _ActiveSet(step, new_gradient, free, state.passes + 1, jnp.all(free == state.free))

        unhindered = jnp.all(state.free & (whole >= lower) & (whole <= upper))
        return lax.cond(unhindered, lambda: state._replace(step=whole, done=jnp.bool_(True)), meet_walls)

    zero = jnp.zeros_like(gradient)
    free = ((lower < 0) & (upper > 0)) | (inward_pull(zero, gradient) > 0)
    first = _ActiveSet(zero, gradient, free, jnp.int32(0), jnp.bool_(False))
    return lax.while_loop(lambda state: ~state.done & (state.passes < 3 * size + 5), one_pass, first).step
