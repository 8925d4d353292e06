"""What a quasi-Newton descent has learned of the Hessian, from its steps s and the changes y in the gradient."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize.moves import linear_algebra

_PAIRS_KEPT = 12


class Dense(NamedTuple):
    """BFGS, with Powell's damping to keep the matrix positive definite."""

    hessian: Array

    @classmethod
    def uniform(cls, curvature: Array, like: Array) -> "Dense":
        return cls(curvature * jnp.eye(len(like), dtype=like.dtype))

    def update(self, s: Array, y: Array) -> "Dense":
        expected = linear_algebra.times(self.hessian, s)
        modelled, measured = jnp.sum(s * expected), jnp.sum(s * y)
        share = jnp.where(measured < 1e-3 * modelled, 0.8 * modelled / (modelled - measured), 1)
        y = share * y + (1 - share) * expected
        hessian = self.hessian + jnp.outer(y, y) / jnp.sum(s * y) - jnp.outer(expected, expected) / modelled
        return Dense(jnp.where(jnp.isfinite(jnp.sum(hessian)), hessian, self.hessian))

    def step(self, gradient: Array, lower: Array, upper: Array) -> Array:
        return linear_algebra.minimize_quadratic(self.hessian, gradient, lower, upper)


class LimitedMemory(NamedTuple):
    """L-BFGS, for problems too wide for a matrix. The newest pair comes first, and unused rows are zero."""

    s: Array
    y: Array
    curvature: Array

    @classmethod
    def uniform(cls, curvature: Array, like: Array) -> "LimitedMemory":
        empty = jnp.zeros((_PAIRS_KEPT, len(like)), like.dtype)
        return cls(empty, empty, curvature)

    def update(self, s: Array, y: Array) -> "LimitedMemory":
        y = jnp.where(s == 0, 0, y)  # a coordinate that a wall holds says nothing of the free ones
        measured = jnp.sum(s * y)

        def add() -> LimitedMemory:
            pairs = jnp.concatenate([s[None], self.s[:-1]]), jnp.concatenate([y[None], self.y[:-1]])
            return LimitedMemory(*pairs, jnp.sum(y * y) / measured)

        return lax.cond(measured > 0, add, lambda: self)

    def step(self, gradient: Array, lower: Array, upper: Array) -> Array:
        """The two-loop recursion over the coordinates that can move downhill, cut off at the walls."""
        free = jnp.where(gradient > 0, lower < 0, upper > 0)
        products = jnp.sum(self.s * self.y, axis=1)
        inverses = jnp.where(products > 0, 1 / products, 0)

        def remove(vector: Array, pair: tuple[Array, ...]) -> tuple[Array, Array]:
            s, y, inverse = pair
            amount = inverse * jnp.sum(s * vector)
            return vector - amount * y, amount

        def restore(vector: Array, pair: tuple[Array, ...]) -> tuple[Array, None]:
            s, y, inverse, amount = pair
            return vector + (amount - inverse * jnp.sum(y * vector)) * s, None

        vector, amounts = lax.scan(remove, jnp.where(free, -gradient, 0), (self.s, self.y, inverses))
        vector, _ = lax.scan(restore, vector / self.curvature, (self.s, self.y, inverses, amounts), reverse=True)
        step = jnp.clip(jnp.where(free, vector, 0), lower, upper)
        return jnp.where(jnp.sum(step * gradient) < 0, step, jnp.clip(-gradient / self.curvature, lower, upper))
