"""For a small budget: a model of the trials so far chooses, among many proposals, the few that are evaluated."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.stats import norm

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context
from firedamp.optimize.driver import WORST_FEASIBLE
from firedamp.optimize.moves.common import BaseMove
from firedamp.optimize.moves.gaussian_process import Prediction, Process, Scales
from firedamp.optimize.strategy import Plan, Run, Scored

# Proposals in each round of choosing a generation, and the rounds.
_CANDIDATES, _ROUNDS = 192, 3
# The model's scales take this many steps up the evidence for each generation.
_LEARNING_STEPS, _LEARNING_RATE = 2, 0.15
_REMEMBERED = 128


class State(NamedTuple):
    """The remembered trials in the unit cube, of which an unused one has a NaN cost, and the model's scales with the
    mean squares of their slopes."""

    x: Array
    cost: Array
    scales: Scales
    squared_slopes: Scales
    trials: Array
    finished: Array


class Guided(BaseMove):
    """A Latin hypercube, and then the proposals with the greatest expected improvement under a Gaussian process.

    Proposals are the other moves' usual ones: anywhere in the box, near a good point at any scale, or a good point
    with a few coordinates changed.
    """

    def init(self, plan: Plan, run: Run, context: Context) -> State:
        scales, x = Scales.usual(self.traits.dimension), jnp.zeros((_REMEMBERED, self.traits.dimension))
        return State(x, x[:, 0] + jnp.nan, scales, jax.tree.map(jnp.ones_like, scales), jnp.int32(0), jnp.bool_(False))

    def _snap(self, x: Array, run: Run) -> Array:
        x = jnp.where((run.upper > run.lower)[None], jnp.clip(x, 0, 1), 0)
        return x if run.grid is None else jax.vmap(run.grid.snap)(x)

    def ask(self, state: State, run: Run, context: Context) -> tuple[Array, State]:
        population, dimension = self.traits.population, self.traits.dimension
        design_size = -(-max(10, 2 * dimension, *self.traits.options) // population) * population

        def from_design() -> tuple[Array, State]:
            key = draws.key_for(run.seed, jnp.int32(0))
            strata = jax.vmap(draws.ranks, 1, 1)(draws.words(key, 0, (design_size, dimension)))
            design = (strata + draws.uniform(key, 1, strata.shape, float)) / design_size
            fresh = draws.uniform(context.key, 2, (population, dimension), float)
            planned = lax.dynamic_slice_in_dim(design, state.trials, population)
            return jnp.where(state.trials < design_size, planned, fresh), state

        unready = (state.trials < design_size) | ~(jnp.nanmin(state.cost) < jnp.nanmax(state.cost))
        fractions, state = lax.cond(unready, from_design, lambda: self._from_model(state, run, context))
        x = context.spread(fractions)
        if run.x0 is not None:
            x = jnp.where((state.trials == 0) & (jnp.arange(population) == 0)[:, None], context.clip(run.x0[None]), x)
        return x, state

    def _from_model(self, state: State, run: Run, context: Context) -> tuple[Array, State]:
        used, y = ~jnp.isnan(state.cost), _standardised(state.cost)
        choice = jnp.zeros(self.traits.dimension, bool) if run.grid is None else run.grid.choice

        def learn(step: Array, carry: tuple[Process, Scales]) -> tuple[Process, Scales]:
            process, squares = carry
            slope = jax.tree.map(jnp.nan_to_num, process.evidence_gradient())
            squares = jax.tree.map(lambda old, g: 0.7 * old + 0.3 * g**2, squares, slope)
            scales = jax.tree.map(
                lambda s, g, v: s + _LEARNING_RATE * g / jnp.sqrt(v + 0.1), process.scales, slope, squares
            )
            return Process.fit(scales, state.x, y, used, choice), squares

        first = Process.fit(state.scales, state.x, y, used, choice), state.squared_slopes
        process, squares = lax.fori_loop(0, _LEARNING_STEPS, learn, first)
        order = jnp.argsort(jnp.where(used, y, jnp.inf))
        goal = process.predict(state.x[order[:8]]).mean.min()
        centres = state.x[order[jnp.minimum(jnp.array([0, 0, 0, 0, 1, 2, 4, 7]), used.sum() - 1)]]

        # Each round proposes around the last one's best, which climbs the expected improvement.
        def propose(parents: Array, turn: Array) -> tuple[Array, tuple[Prediction, Array]]:
            x = self._snap(self._proposals(parents, choice, context.key + turn), run)
            prediction = process.predict(x)
            is_new = ~jnp.any(jnp.all(x[:, None] == state.x[None], axis=2) & used[None], axis=1)
            worth = jnp.where(is_new, _log_expected_improvement(goal - prediction.mean, prediction.variance), -jnp.inf)
            return x[lax.top_k(worth, len(parents))[1]], (prediction, is_new)

        _, rounds = lax.scan(propose, centres, jnp.arange(_ROUNDS, dtype=jnp.uint32))
        prediction, is_new = jax.tree.map(lambda field: field.reshape(-1, *field.shape[2:]), rounds)
        chosen = _pick_batch(process, prediction, is_new, goal, self.traits.population)
        return chosen, state._replace(scales=process.scales, squared_slopes=squares)

    def _proposals(self, parents: Array, choice: Array, key: Array) -> Array:
        shape, row = (_CANDIDATES, self.traits.dimension), jnp.arange(_CANDIDATES)[:, None]
        parent = parents[row[:, 0] % len(parents)]
        anywhere = draws.uniform(key, 3, shape, float)
        size = 0.3 * 10 ** (-2.5 * draws.uniform(key, 4, (_CANDIDATES, 1), float) ** 1.5)
        picked = draws.uniform(key, 5, shape, float)
        few = (picked < 1 / shape[1]) | (picked == picked.min(axis=1, keepdims=True))
        nearby = parent + size * draws.normal(key, 6, shape, float)
        nearby = jnp.where(choice[None], jnp.where(picked < size / 2, anywhere, parent), nearby)
        return jnp.where(
            row < _CANDIDATES // 6,
            anywhere,
            jnp.where(row < _CANDIDATES // 2, jnp.where(few, anywhere, parent), nearby),
        )

    def tell(self, state: State, scored: Scored, run: Run, context: Context) -> State:
        """When memory is full, the worst trials make room."""
        width = run.upper - run.lower
        fractions = self._snap((scored.x - run.lower[None]) / jnp.where(width > 0, width, 1)[None], run)
        x = jnp.concatenate([state.x, fractions])
        cost = jnp.concatenate([state.cost, jnp.where(scored.inside, scored.cost, jnp.nan)])
        kept = jnp.argsort(cost)[:_REMEMBERED]
        return state._replace(x=x[kept], cost=cost[kept], trials=state.trials + len(scored.x))


def _standardised(cost: Array) -> Array:
    """Costs with mean 0 and variance 1, after a logarithm has drawn in those far above the median.

    Failed and infeasible trials go a little above the worst of the others, in their order.
    """
    usual = cost < WORST_FEASIBLE
    least, median = jnp.nanmin(cost), jnp.nanmedian(jnp.where(usual, cost, jnp.nan))
    spread = jnp.where(median > least, median - least, jnp.nanmax(jnp.where(usual, cost, jnp.nan)) - least)
    y = jnp.where(usual & (spread > 0), jnp.log1p((cost - least) / spread), 0)
    behind = jnp.sum(~usual[:, None] & (cost[:, None] < cost[None]), axis=0) / jnp.maximum(
        jnp.sum(cost >= WORST_FEASIBLE), 1
    )
    y = jnp.where(jnp.isnan(cost), jnp.nan, jnp.where(usual, y, y.max() + 0.2 + 0.5 * behind))
    return (y - jnp.nanmean(y)) / jnp.nanstd(y)


def _log_expected_improvement(gain: Array, variance: Array) -> Array:
    std = jnp.sqrt(jnp.maximum(variance, 1e-14))
    z = gain / std
    # Far below the goal the exact form cancels, and its limit takes over.
    exact, limit = jnp.log(z * norm.cdf(z) + norm.pdf(z)), norm.logpdf(z) - jnp.log(z**2 + 3)
    return jnp.log(std) + jnp.where(z > -6, exact, limit)


def _pick_batch(process: Process, prediction: Prediction, is_new: Array, goal: Array, count: int) -> Array:
    """The best proposals in turn, each as if those before it had come out as predicted."""
    x, mean = prediction.x, prediction.mean

    def pick(carry: Any, turn: Array) -> tuple[Any, Array]:
        variance, available, goal, taken = carry
        worth = _log_expected_improvement(goal - mean, variance)
        best = jnp.argmax(jnp.where(available, jnp.nan_to_num(worth, nan=-1e300), -jnp.inf))
        covariance = process.covariance_with(prediction, best) - taken[:, best] @ taken
        effect = covariance / jnp.sqrt(jnp.maximum(variance[best], 0) + jnp.exp(process.scales.noise) + 1e-7)
        available &= jnp.any(x != x[best][None], axis=1)
        return (variance - effect**2, available, jnp.minimum(goal, mean[best]), taken.at[turn].set(effect)), x[best]

    return lax.scan(pick, (prediction.variance, is_new, goal, jnp.zeros((count, len(x)))), jnp.arange(count))[1]
