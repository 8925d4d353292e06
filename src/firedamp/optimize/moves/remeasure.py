"""The last stage on a noisy function: fresh evaluations of the answer, since its best earlier value was luck."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context
from firedamp.optimize.moves import common
from firedamp.optimize.moves.common import BaseMove
from firedamp.optimize.strategy import Best, Plan, Run, Scored, select


class State(NamedTuple):
    mean: Best
    measured: Array
    finished: Array


class Remeasure(BaseMove):
    def init(self, plan: Plan, run: Run, context: Context) -> State:
        x = context.clip(plan.report.x[None])[0]
        zero = jnp.zeros((), x.dtype)
        return State(Best(x, zero, zero, zero), zero, jnp.bool_(False))

    def ask(self, state: State, run: Run, context: Context) -> tuple[Array, State]:
        # A JAX function can draw its noise only from x, so the repeats differ in digits that do not matter.
        x = state.mean.x
        jitter = draws.uniform(context.key, 0, (self.traits.population, len(x)), x.dtype) - 0.5
        return context.clip(x[None] + 1e-5 * jitter * common.extent(x, run)[None]), state

    def tell(self, state: State, scored: Scored, run: Run, context: Context) -> State:
        measured = jnp.isfinite(scored.cost)
        count = state.measured + measured.sum(dtype=state.measured.dtype)

        def updated(mean: Array, values: Array) -> Array:
            return mean + jnp.sum(jnp.where(measured, values - mean, 0)) / jnp.maximum(count, 1)

        mean = state.mean
        outcomes = updated(mean.cost, scored.cost), updated(mean.value, scored.value)
        return state._replace(mean=Best(mean.x, *outcomes, updated(mean.violation, scored.violation)), measured=count)

    def report(self, state: State, plan: Plan) -> Best:
        return select(state.measured > 0, state.mean, plan.report)
