"""Ali Baba and the Forty Thieves, as published."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context, Generation, keep_better


class State(NamedTuple):
    latest: Array
    best: Array
    best_cost: Array


def tracking_distance(progress: Array) -> Array:
    return 2 * jnp.exp(-2 * progress**2)


def perception_potential(progress: Array) -> Array:
    return 0.1 * jnp.log(2.75 * progress**0.1)


def stride(state: State, memory: Array, r1: Array, r2: Array) -> Array:
    """The bracket of equations 1 and 3, before it is scaled and signed."""
    return r1 * (state.best - state.latest) + r2 * (state.latest - memory)


class AFT(NamedTuple):
    """Ali Baba and the Forty Thieves, as its authors' code runs it.

    By Braik, Ryalat and Al-Zoubi (2022), doi:10.1007/s00521-021-06392-x.
    With y a thief's latest position in the box, p its best, g the best of all, s the share of the run
    done, a a random thief other than the last, and a fair sign on d::

        Td = 2 exp(-2 s^2)    Pp = 0.1 ln(2.75 s^0.1)    d = Td [r1 (p - y) + r2 (y - p_a)]

        pursue   (1 - Pp)/2   g + d                r1, r2 and the sign drawn once for the vector
        wander   Pp/2         Td (l + U (u - l))   U drawn for each coordinate
        trick    1/2          g - d                r1, r2 and the sign drawn for each coordinate

    A proposal outside the box is discarded whole. The draws for each coordinate are not in the paper's
    equations, and without them the search fails away from the diagonal.
    """

    def init(self, start: Generation, context: Context) -> State:
        return State(start.x, start.x, start.cost)

    def ask(self, state: State, context: Context) -> tuple[Array, State]:
        key, shape, dtype = context.key, state.best.shape, state.best.dtype
        population = shape[0]
        move = draws.uniform(key, 0, (population, 1), dtype)
        memory = state.best.at[draws.integers(key, 1, (population,), population - 1)].get(mode="promise_in_bounds")
        per_coordinate = draws.words(key, 2, shape)
        tricks = move < 0.5
        word = jnp.where(tricks, per_coordinate, draws.words(key, 3, (population, 1)))

        distance = tracking_distance(context.progress)
        step = distance * stride(state, memory, *draws.unit_pair(word, dtype))
        chase = context.best_x[None] + jnp.where(draws.coin(word) ^ tricks, step, -step)
        wander = distance * context.spread(draws.unit(per_coordinate, dtype))
        return jnp.where(move > 1 - perception_potential(context.progress) / 2, wander, chase), state

    def tell(self, state: State, generation: Generation, context: Context) -> State:
        latest = jnp.where(generation.inside[:, None], generation.x, state.latest)
        return State(latest, *keep_better(state.best, state.best_cost, generation))
