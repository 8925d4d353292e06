"""Points are scattered over the whole box, and the next descent starts from the best of them."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context
from firedamp.optimize.moves.common import BaseMove
from firedamp.optimize.strategy import Plan, Run, Scored

# The share of points that are drawn towards zero, and by how many powers of ten at most.
_SHARE, _DECADES = 0.4, 4.0
# A range around zero is taken for a generous one if it is wider than this.
_GENEROUS_WIDTH = 100


class State(NamedTuple):
    finished: Array


class Wander(BaseMove):
    """Generations of random points, until one of them has a finite value. A given start is tried first, alone.

    Most are uniform. A generous box, such as 0 to 10,000 for a rate near 1, gives uniform points no chance, so the
    others are drawn towards the box's point nearest zero by a factor that is even on a log scale.
    """

    def init(self, plan: Plan, run: Run, context: Context) -> State:
        return State(jnp.bool_(False))

    def ask(self, state: State, run: Run, context: Context) -> tuple[Array, State]:
        shape, dtype = (self.traits.population, self.traits.dimension), run.lower.dtype
        place, own_depth = draws.unit_pair(draws.words(context.key, 0, shape), dtype)
        x = context.spread(place)
        if run.grid is None:
            rows = jnp.arange(len(x), dtype=dtype)[:, None]
            deepest = jnp.maximum((rows + 1) / len(x) - (1 - _SHARE), 0) / _SHARE * _DECADES * jnp.log(10)
            smallest = jnp.clip(0, run.lower, run.upper)[None]
            may_be_generous = ((run.lower >= 0) | (run.upper <= 0) | (run.upper - run.lower > _GENEROUS_WIDTH))[None]
            drawn_in = smallest + (x - smallest) * jnp.exp(-deepest * own_depth)
            x = context.clip(jnp.where(may_be_generous | (self.traits.residuals > 0), drawn_in, x))
        if run.x0 is None and not self.traits.residuals:
            middle = (run.lower + run.upper) / 2  # in many dimensions it is nearer any optimum than a random point is
            x = jnp.where((context.iteration == 0) & (jnp.arange(len(x)) == 0)[:, None], middle[None], x)
        if run.x0 is not None and self.traits.derivatives in ("none", "differences"):
            alone = jnp.where(jnp.arange(len(x))[:, None] == 0, context.clip(run.x0[None]), jnp.nan)
            x = jnp.where(context.iteration == 0, alone, x)
        return x, state

    def tell(self, state: State, scored: Scored, run: Run, context: Context) -> State:
        return State(jnp.isfinite(scored.cost.min()))
