"""Any ``Algorithm`` as a strategy of two stages: a uniform population, then its iterations to the end of the run."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Algorithm, Context, Generation
from firedamp.optimize.result import Status
from firedamp.optimize.strategy import Best, Derivatives, Move, Plan, Run, Scored, Tally, Traits


class _Populate:
    """Its state is the scored population, and whether that has been scored yet."""

    derivatives: Derivatives = "none"

    def init(self, plan: Plan, run: Run, context: Context) -> tuple[Generation, Array]:
        return plan.report, jnp.bool_(False)

    def ask(self, state: tuple[Generation, Array], run: Run, context: Context) -> tuple[Array, Any]:
        x = context.spread(draws.uniform(context.key, 255, state[0].x.shape, run.lower.dtype))
        if run.x0 is not None:
            x = context.clip(jnp.concatenate([run.x0[None], x[1:]]))
        return x, state

    def tell(self, state: Any, scored: Scored, run: Run, context: Context) -> tuple[Generation, Array]:
        return scored.generation, jnp.bool_(True)

    def finished(self, state: tuple[Generation, Array]) -> Array:
        return state[1]

    def report(self, state: tuple[Generation, Array], plan: Plan) -> Generation:
        return state[0]


class _Iterate:
    derivatives: Derivatives = "none"

    def __init__(self, algorithm: Algorithm) -> None:
        self.algorithm = algorithm

    def init(self, plan: Plan, run: Run, context: Context) -> Any:
        return self.algorithm.init(plan.report, context)

    def ask(self, state: Any, run: Run, context: Context) -> tuple[Array, Any]:
        return self.algorithm.ask(state, context)

    def tell(self, state: Any, scored: Scored, run: Run, context: Context) -> Any:
        return self.algorithm.tell(state, scored.generation, context)

    def finished(self, state: Any) -> Array:
        return jnp.bool_(False)

    def report(self, state: Any, plan: Plan) -> Generation:
        return plan.report


class SingleAlgorithm(NamedTuple):
    algorithm: Algorithm
    traits: Traits

    @property
    def moves(self) -> tuple[Move, ...]:
        return _Populate(), _Iterate(self.algorithm)

    @property
    def reserves(self) -> tuple[int, ...]:
        return ()

    def first_plan(self, run: Run) -> Plan:
        x = jnp.zeros((self.traits.population, self.traits.dimension), run.lower.dtype)
        return Plan(jnp.int32(0), run.max_evals, None, Generation(x, x[:, 0], jnp.ones(len(x), bool)))

    def next_plan(self, plan: Plan, run: Run, tally: Tally, context: Context) -> Plan:
        return plan._replace(move=jnp.int32(1))

    def resumed_plan(self, earlier: Generation, run: Run, tally: Tally, context: Context) -> Plan:
        return Plan(jnp.int32(1), run.max_evals, None, earlier)

    def iteration(self, tally: Tally) -> Array:
        return tally.generation

    def answer(self, plan: Plan, tally: Tally) -> tuple[Best, Array]:
        return tally.best, jnp.int32(Status.BUDGET_SPENT)
