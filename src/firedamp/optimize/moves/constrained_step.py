"""The step of sequential quadratic programming: a quadratic's minimum under linearised constraints."""

import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize.moves import linear_algebra

# Where the linearised constraints conflict, multipliers stop at this multiple of the objective's slope. The step
# then reduces the violation as far as it can.
_LARGEST_MULTIPLIER = 1e4


def constrained_step(
    hessian: Array,
    gradient: Array,
    constraints: Array,
    jacobian: Array,
    inequalities: int,
    limits: tuple[Array, Array],
    first_slope: Array,
) -> tuple[Array, Array]:
    """The step p, and a Lagrange multiplier for each constraint.

    p minimises ``g p + p B p / 2`` within ``limits``, where ``c + J p`` is at most 0 in its first ``inequalities``
    rows and equal to 0 in the others. With the limits as further rows of A and b, the dual is a quadratic over a
    box, in the multipliers m::

        minimise  m (A B^-1 A^T) m / 2 - m (b - A B^-1 g),   then  p = -B^-1 (g + A^T m)
    """
    (count, dimension), dtype = jacobian.shape, jacobian.dtype
    lengths = jnp.linalg.norm(jacobian, axis=1)
    scale = jnp.where(lengths > 0, 1 / lengths, 0)
    is_equality = jnp.arange(count) >= inequalities
    # At most `dimension` constraints bind at once, so of very many only the nearest take part.
    chosen = None
    if count > 4 * dimension + 16:
        nearness = jnp.where(lengths > 0, jnp.where(is_equality, jnp.inf, constraints * scale), -jnp.inf)
        chosen = lax.top_k(nearness, 4 * dimension + 16)[1]
        constraints, jacobian, scale, is_equality = (a[chosen] for a in (constraints, jacobian, scale, is_equality))

    identity, walls = jnp.eye(dimension, dtype=dtype), jnp.zeros(2 * dimension, dtype)
    rows = jnp.concatenate([jacobian * scale[:, None], -identity, identity])
    offsets = jnp.concatenate([constraints * scale, limits[0], -limits[1]])
    cap = _LARGEST_MULTIPLIER * (jnp.linalg.norm(gradient) + first_slope)
    least = jnp.concatenate([jnp.where(is_equality, -cap, 0), walls])
    most = jnp.concatenate([jnp.full_like(scale, cap), walls + jnp.inf])

    solved = linear_algebra.solve(hessian, jnp.concatenate([gradient[None], rows]).T)
    responses = solved[:, 1:]
    dual = linear_algebra.gram(rows, responses.T)
    # The rows outnumber the coordinates, so the dual is singular without a ridge.
    dual = jnp.where(jnp.eye(len(dual), dtype=bool), dual * (1 + 1e3 * jnp.finfo(dtype).eps) + (dual <= 0), dual)

    def refine(_: int, found: tuple[Array, Array]) -> tuple[Array, Array]:
        step, multipliers = found
        excess = offsets + linear_algebra.times(rows, step)
        change = linear_algebra.minimize_quadratic(dual, -excess, least - multipliers, most - multipliers)
        return step - linear_algebra.times(responses, change), jnp.clip(multipliers + change, least, most)

    # The second round removes the error that the ridge and rounding left.
    step, multipliers = lax.fori_loop(0, 2, refine, (-solved[:, 0], jnp.zeros_like(offsets)))
    at_lower, at_upper = jnp.split(multipliers[len(scale) :] > 0, 2)
    step = jnp.where(at_lower, limits[0], jnp.where(at_upper, limits[1], jnp.clip(step, *limits)))
    multipliers = multipliers[: len(scale)] * scale
    return step, multipliers if chosen is None else jnp.zeros(count, dtype).at[chosen].set(multipliers)
