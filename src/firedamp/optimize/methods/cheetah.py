"""The cheetah optimiser."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context, Generation, keep_better


class State(NamedTuple):
    x: Array
    cost: Array
    home: Generation
    leader: Array
    leader_cost: Array
    clock: Array
    cost_at_start: Array


class Cheetah(NamedTuple):
    """The cheetah optimiser (Akbari et al. 2022).

    With hunt clock t, hunt length H = 60 ceil(D / 10), leader L (the best of this
    hunt), prey B (the best ever) and a random neighbour a, each coordinate of member b does one of::

        wait     b                                        if U > 0.25 + U
        search   b + alpha / Z                            else if exp(2 - 2t/H) |2U - 1| > 3U
        attack   B + |z|^exp(z/2) sin(2 pi z) (a - b)     otherwise

        alpha = 1e-4 (t/H) |L - b| + 1e-3 [U > 0.9], and 1e-4 (t/H) (u - l) for the first member

    Coordinates that leave the box are drawn again. After H rounds that gain under ``least_gain``, a third
    of the members go back to their starting points and a tenth of the leader's coordinates are redrawn.

    Made synchronous: every member moves in each round, where the original moves two of six in turn.
    """

    least_gain: float = 0.01

    def init(self, start: Generation, context: Context) -> State:
        clock = jnp.zeros((), start.x.dtype)
        return State(start.x, start.cost, start, context.best_x, context.best_cost, clock, context.best_cost)

    def ask(self, state: State, context: Context) -> tuple[Array, State]:
        key, b = context.key, state.x
        time = (state.clock + 1) / _hunt_length(b)
        (u1, u2), (u3, u4), (u5, u6) = (
            draws.unit_pair(draws.words(key, stream, b.shape), b.dtype) for stream in range(3)
        )
        z = draws.normal(key, 3, b.shape, b.dtype)  # a coordinate searches or attacks, so one draw serves
        neighbour = b[(jnp.arange(len(b)) + 1 + draws.integers(key, 4, (len(b),), len(b) - 1)) % len(b)]

        alpha = 1e-4 * time * jnp.abs(state.leader[None] - b) + jnp.where(u1 > 0.9, 1e-3, 0).astype(b.dtype)
        alpha = alpha.at[0].set(1e-4 * time * (context.upper - context.lower))
        turn = jnp.exp(jnp.exp(z / 2) * jnp.log(jnp.abs(z))) * jnp.sin(2 * jnp.pi * z)
        searches = jnp.exp(2 - 2 * time) * jnp.abs(2 * u2 - 1) > 3 * u3
        x = jnp.where(searches, b + alpha / z, context.best_x[None] + turn * (neighbour - b))
        x = jnp.where(u4 > 0.25 + u5, b, x)
        return jnp.where(context.clip(x) == x, x, context.spread(u6)), state

    def tell(self, state: State, generation: Generation, context: Context) -> State:
        key = context.key
        x, cost = keep_better(state.x, state.cost, generation)
        best = jnp.argmin(generation.cost)
        leader = jnp.where(generation.cost[best] < state.leader_cost, generation.x[best], state.leader)
        leader_cost = jnp.minimum(generation.cost[best], state.leader_cost)

        over = state.clock + 1 >= _hunt_length(x)
        gives_up = over & (state.cost_at_start - leader_cost <= self.least_gain * jnp.abs(leader_cost))
        go_home = gives_up & (draws.uniform(key, 5, cost.shape, x.dtype) < 1 / 3)
        chance, place = draws.unit_pair(draws.words(key, 6, (1, len(leader))), x.dtype)
        shaken = jnp.where(chance < 0.1, context.spread(place), context.best_x[None])[0]
        return State(
            jnp.where(go_home[:, None], state.home.x, x),
            jnp.where(go_home, state.home.cost, cost),
            state.home,
            jnp.where(gives_up, shaken, leader),
            jnp.where(gives_up, jnp.inf, leader_cost),
            jnp.where(over, 0, state.clock + 1),
            jnp.where(over, leader_cost, state.cost_at_start),
        )


def _hunt_length(members: Array) -> int:
    return 60 * -(-members.shape[1] // 10)
