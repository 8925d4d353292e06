"""Each member changes one coordinate of the best point, which escapes the local minima of separable functions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context
from firedamp.optimize.moves.common import BaseMove
from firedamp.optimize.strategy import Plan, Run, Scored

# As shares of the box's width: the standard deviation of a change, and the least that may reach another minimum.
_SIZE, _LEAST_ESCAPE = 0.11, 0.02
# Tries of each coordinate without a gain: at first, once tricks have helped, and where the function is separable.
_PATIENCE, _PATIENCE_AFTER_GAIN, _PATIENCE_IF_SEPARABLE = 12, 40, 120


class State(NamedTuple):
    """``combined`` joins changes of the last generation, and would cost ``expected`` if their effects added up.

    ``separable`` is whether they have so far, and ``stalled_for`` counts the evaluations since the last gain.
    """

    combined: Array
    expected: Array
    separable: Array
    thorough: Array
    best_x: Array
    best_cost: Array
    first_cost: Array
    generations: Array
    stalled_for: Array
    finished: Array


class Trick(BaseMove):
    """The members take the coordinates in turn, and the first of them tries the last changes together.

    That gathers several gains at once, and shows whether the function is separable. If it is, tricks can find its
    global minimum and go on for long. If not, they stop at once unless the stage is to be thorough.
    """

    def init(self, plan: Plan, run: Run, context: Context) -> State:
        x, cost, zero, yes = context.best_x, context.best_cost, jnp.int32(0), jnp.bool_(True)
        return State(x + jnp.nan, cost + jnp.nan, yes, plan.start.thorough, x, cost, cost, zero, zero, ~yes)

    def _turns(self, state: State) -> tuple[Array, Array]:
        """Which coordinate each member changes, as a mask, and how often that coordinate has had its turn."""
        member = jnp.arange(self.traits.population, dtype=jnp.int32)[:, None]
        turn, coordinate = jnp.divmod(state.generations * (len(member) - 1) + member, self.traits.dimension)
        return (member > 0) & (coordinate == jnp.arange(self.traits.dimension, dtype=jnp.int32)[None]), turn[:, 0]

    def ask(self, state: State, run: Run, context: Context) -> tuple[Array, State]:
        changes, turns = self._turns(state)
        best, width = state.best_x[None], (run.upper - run.lower)[None]
        jump = _SIZE * width * draws.normal(context.key, 0, changes.shape, best.dtype)
        x = context.clip(best + jump)
        x = jnp.where(x == best, context.clip(best - jump), x)  # from a wall, only a jump inwards is a change
        if run.grid is not None:
            x = jax.vmap(run.grid.changed, (None, 0, 0))(state.best_x, x, turns)
        return jnp.where(jnp.arange(len(x))[:, None] == 0, state.combined[None], jnp.where(changes, x, best)), state

    def tell(self, state: State, scored: Scored, run: Run, context: Context) -> State:
        changes, _ = self._turns(state)
        effects = jnp.where(changes, (scored.cost - state.best_cost)[:, None], jnp.inf)
        effect = effects.min(axis=0)
        change = jnp.take_along_axis(scored.x, effects.argmin(axis=0)[None], axis=0, mode="clip")[0]
        # With fewer than two gains to gather, joining all the changes still tests for separability.
        joined = jnp.where(jnp.sum(effect < 0) > 1, effect < 0, jnp.isfinite(effect))
        combined = jnp.where(joined.sum() > 1, jnp.where(joined, change, state.best_x), jnp.nan)
        expected = jnp.where(joined.sum() > 1, state.best_cost + jnp.sum(jnp.where(joined, effect, 0)), jnp.nan)
        rounding = jnp.finfo(effect.dtype).eps ** 0.6 * (jnp.abs(state.expected) + jnp.abs(state.first_cost))
        separable = state.separable & ~(jnp.abs(scored.cost[0] - state.expected) > rounding)

        # A small change that helps only polishes the present minimum, which a descent does better.
        escaped = jnp.any(jnp.abs(context.best_x - state.best_x) > _LEAST_ESCAPE * (run.upper - run.lower))
        stalled_for = jnp.where(escaped, 0, state.stalled_for + len(scored.x) - 1)
        patience = jnp.where(context.best_cost < state.first_cost, _PATIENCE_AFTER_GAIN, _PATIENCE)
        patience = jnp.where(separable & (run.grid is None), _PATIENCE_IF_SEPARABLE, patience) * self.traits.dimension
        finished = (stalled_for > jnp.maximum(patience, sum(self.traits.options))) | ~(separable | state.thorough)
        return state._replace(
            combined=combined,
            expected=expected,
            separable=separable,
            best_x=context.best_x,
            best_cost=context.best_cost,
            generations=state.generations + 1,
            stalled_for=stalled_for,
            finished=finished,
        )
