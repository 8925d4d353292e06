"""Particle swarm optimisation."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context, Generation, keep_better


class State(NamedTuple):
    x: Array
    velocity: Array
    best: Array
    best_cost: Array


class PSO(NamedTuple):
    """Particle swarm optimisation (Kennedy and Eberhart 1995), with Clerc's constriction values.

    With p a particle's best point and g the best of all::

        v = inertia v + pull U (p - x) + pull U (g - x)        x = x + v

    U is drawn for each coordinate. At a bound a particle stops, and that velocity is zeroed.
    """

    inertia: float = 0.7298
    pull: float = 1.49618

    def init(self, start: Generation, context: Context) -> State:
        return State(start.x, jnp.zeros_like(start.x), start.x, start.cost)

    def ask(self, state: State, context: Context) -> tuple[Array, State]:
        own, social = draws.unit_pair(draws.words(context.key, 0, state.x.shape), state.x.dtype)
        attraction = own * (state.best - state.x) + social * (context.best_x[None] - state.x)
        return context.clip(state.x + self.inertia * state.velocity + self.pull * attraction), state

    def tell(self, state: State, generation: Generation, context: Context) -> State:
        x = generation.x
        velocity = jnp.where((x > context.lower[None]) & (x < context.upper[None]), x - state.x, 0)
        return State(x, velocity, *keep_better(state.best, state.best_cost, generation))
