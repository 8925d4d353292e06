"""Cuckoo search."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context, Generation

_MANTEGNA_SIGMA = 0.6965745


class State(NamedTuple):
    x: Array
    cost: Array


class Cuckoo(NamedTuple):
    """Cuckoo search (Yang and Deb 2009).

    It stands in for the paper's "ACS", whose adaptive rule is unknown::

        flight      x + step S Z (x - g)       S = 0.6965745 Z / |Z|^(2/3)
        discovery   x + r M (x_a - x_b)        a, b random permutations; M = 1 where U > ``discovery``

    Each move is clipped and kept if no worse. The two phases take turns as iterations, so that one costs N
    evaluations.
    """

    step: float = 0.01
    discovery: float = 0.25

    def init(self, start: Generation, context: Context) -> State:
        return State(start.x, start.cost)

    def ask(self, state: State, context: Context) -> tuple[Array, State]:
        key, x = context.key, state.x

        def fly() -> Array:
            first, second, third = (draws.normal(key, stream, x.shape, x.dtype) for stream in range(3))
            levy = _MANTEGNA_SIGMA * first * jnp.exp(-2 / 3 * jnp.log(jnp.abs(second)))
            return x + self.step * levy * third * (x - context.best_x[None])

        def discover() -> Array:
            difference = x[draws.permutation(key, 3, len(x))] - x[draws.permutation(key, 4, len(x))]
            moves = draws.uniform(key, 5, x.shape, x.dtype) > self.discovery
            return x + jnp.where(moves, draws.uniform(key, 6, (), x.dtype) * difference, 0)

        return context.clip(lax.cond(context.iteration % 2 == 1, fly, discover)), state

    def tell(self, state: State, generation: Generation, context: Context) -> State:
        kept = generation.cost <= state.cost
        return State(jnp.where(kept[:, None], generation.x, state.x), jnp.where(kept, generation.cost, state.cost))
