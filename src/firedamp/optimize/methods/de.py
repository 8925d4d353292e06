"""Differential evolution."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context, Generation


class State(NamedTuple):
    x: Array
    cost: Array


def partners(key: Array, size: int) -> tuple[Array, Array, Array]:
    """For each member, three others that all differ. Among fewer than four members, some repeat."""
    first, second, third = (1 + draws.integers(key, k, (size,), max(size - 1 - k, 1)) for k in range(3))
    # Each distance is drawn among those that are left, so it steps over those that are taken.
    second += second >= first
    third += third >= jnp.minimum(first, second)
    third += third >= jnp.maximum(first, second)
    own = jnp.arange(size, dtype=jnp.int32)
    return (own + first) % size, (own + second) % size, (own + third) % size


class DE(NamedTuple):
    """Differential evolution (Storn and Price 1997), with SciPy's default settings: DE/best/1/bin with dither.

    With g the best point, a, b and c three other members, and F drawn within ``mutation`` for each generation::

        mutant = g + F (x_a - x_b)        or x_c + F (x_a - x_b) without ``from_best``, which is DE/rand/1
        trial  = mutant where U < recombination and in one random coordinate, and x elsewhere

    Coordinates that leave the box are drawn again. A trial replaces its member if it is no worse, once the whole
    generation is scored, as under SciPy's ``updating="deferred"``.
    """

    mutation: tuple[float, float] = (0.5, 1.0)
    recombination: float = 0.7
    from_best: bool = True

    def init(self, start: Generation, context: Context) -> State:
        return State(start.x, start.cost)

    def ask(self, state: State, context: Context) -> tuple[Array, State]:
        key, x = context.key, state.x
        size, dimension = x.shape
        a, b, c = (x.at[index].get(mode="promise_in_bounds") for index in partners(key, size))
        least, most = self.mutation
        factor = least + (most - least) * draws.uniform(key, 3, (), x.dtype)
        mutant = jnp.where(self.from_best, x[jnp.argmin(state.cost)][None], c) + factor * (a - b)

        chance, place = draws.unit_pair(draws.words(key, 4, x.shape), x.dtype)
        certain = jnp.arange(dimension)[None] == draws.integers(key, 5, (size, 1), dimension)
        trial = jnp.where((chance < self.recombination) | certain, mutant, x)
        return jnp.where(context.clip(trial) == trial, trial, context.spread(place)), state

    def tell(self, state: State, generation: Generation, context: Context) -> State:
        kept = generation.cost <= state.cost
        return State(jnp.where(kept[:, None], generation.x, state.x), jnp.where(kept, generation.cost, state.cost))
