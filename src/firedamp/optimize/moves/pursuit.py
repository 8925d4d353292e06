"""The population closes in on a minimum, guided by ranks alone, so that steps, kinks and ripples do not mislead it."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context
from firedamp.optimize.moves import common, gaussian
from firedamp.optimize.moves.augmented_lagrangian import AugmentedLagrangian
from firedamp.optimize.moves.common import BaseMove
from firedamp.optimize.moves.gaussian import Gaussian
from firedamp.optimize.strategy import Best, Plan, Run, Scored

# A sample one standard deviation outside the box falls back by this share of the population.
_WALL_PENALTY = 0.15
# A pursuit is hopeless once it trails the best point by this many times its own spread of costs.
_HOPELESS = 30.0
# It ends after about this many evaluations for each coordinate without a better median.
_PATIENCE = 37.0
# The weight of each generation in the probabilities of a choice's options.
_CHOICE_RATE = 0.25


class State(NamedTuple):
    """``option_probs`` has a row of probabilities for each choice, and ``average`` is of the recent means.

    ``best_median`` is the best median cost so far, ``best_median_size`` the spread then, and ``stalled_for`` the
    generations since.
    """

    gaussian: Gaussian
    option_probs: Array
    lagrangian: AugmentedLagrangian
    z: Array
    steps: Array
    average: Array
    generations: Array
    best_median: Array
    best_median_size: Array
    stalled_for: Array
    finished: Array


class Pursuit(BaseMove):
    """Samples of an adaptive ``Gaussian``, and for each choice of a distribution over its options.

    A sample outside the box is evaluated at the nearest point inside, so a bound is reached exactly. It also loses
    rank by its distance in standard deviations, which keeps the mean from drifting out at any scale.
    """

    def init(self, plan: Plan, run: Run, context: Context) -> State:
        x, options = plan.start.x, np.array(self.traits.options, int)
        valid = np.arange(options.max(initial=0))[None] < options[:, None]
        option_probs = jnp.asarray(valid / np.maximum(options, 1)[:, None], x.dtype)
        z, each = jnp.zeros((self.traits.population, len(x)), x.dtype), jnp.zeros(self.traits.equalities, x.dtype)
        return State(
            gaussian=Gaussian.around(x, plan.start.step),
            option_probs=option_probs,
            lagrangian=AugmentedLagrangian(each, each),
            z=z,
            steps=z,
            average=x,
            generations=jnp.int32(0),
            best_median=jnp.full((), jnp.inf, x.dtype),
            best_median_size=jnp.zeros((), x.dtype),
            stalled_for=jnp.int32(0),
            finished=jnp.bool_(False),
        )

    def ask(self, state: State, run: Run, context: Context) -> tuple[Array, State]:
        # Mirrored pairs cancel the chance drift of the mean.
        half = draws.normal(context.key, 0, (-(-len(state.z) // 2), self.traits.dimension), state.z.dtype)
        z = jnp.concatenate([half, -half])[: len(state.z)]
        state = state._replace(z=z, steps=state.gaussian.shaped(z))
        x = context.clip(_samples(state))
        if self.traits.options:
            chance = draws.uniform(context.key, 1, (*z.shape, 1), z.dtype)
            option = jnp.sum(jnp.cumsum(state.option_probs, axis=1)[None] < chance, axis=2)
            x = jnp.where(run.grid.choice[None], context.clip(self._place(option)), x)
        return x, state

    def _place(self, option: Array) -> Array:
        return (option + 0.5) / np.maximum(self.traits.options, 1)[None]

    def tell(self, state: State, scored: Scored, run: Run, context: Context) -> State:
        lagrangian, cost = state.lagrangian, scored.cost
        if len(lagrangian.multipliers):
            lagrangian, cost = lagrangian.after(scored)
        outside = (_samples(state) - scored.x) / state.gaussian.std()[None]
        distances = jnp.sum(jnp.where(self._ordered(run)[None], outside, 0) ** 2, axis=1)
        ranks = draws.ranks(_beaten_by(cost) + _WALL_PENALTY * len(cost) * distances)
        adapted, generations = gaussian.adapt(state.gaussian, state.z, state.steps, ranks), state.generations + 1
        state = state._replace(
            gaussian=adapted,
            option_probs=self._learn_choices(state.option_probs, scored.x, ranks),
            lagrangian=lagrangian,
            # This weighs the last third or so of the run.
            average=state.average + 6 / (generations.astype(cost.dtype) + 5) * (adapted.mean - state.average),
            generations=generations,
        )
        return self._judge_progress(state, cost, ranks, distances.max() > 0, run, context)

    def _ordered(self, run: Run) -> Array:
        return (run.upper > run.lower) & (~run.grid.choice if self.traits.options else True)

    def _judge_progress(
        self, state: State, cost: Array, ranks: Array, at_wall: Array, run: Run, context: Context
    ) -> State:
        least, median = cost.min(), jnp.sum(jnp.where(ranks == len(cost) // 2, cost, 0))
        std, width = jnp.where(self._ordered(run), state.gaussian.std(), 0), run.upper - run.lower
        size = jnp.max(jnp.where(width > 0, std / width, 0))
        # Samples moved onto a wall set a record that a minimum close by beats only much later. And a merit shifts.
        contracts = (at_wall | (self.traits.equalities > 0)) & (size < state.best_median_size / 2)
        advances = (median < state.best_median) | contracts
        stalled_for = jnp.where(advances, 0, state.stalled_for + 1)

        eps = float(jnp.finfo(cost.dtype).eps)
        # For the same reason, the costs of a generation at a wall can be alike long before it has closed in.
        flat = (cost.max() - least <= max(4 * eps, 1e-13) * jnp.abs(least)) & (stalled_for > jnp.where(at_wall, 5, 1))
        spread = jnp.abs(jnp.where(at_wall, cost.max(), median) - least)
        hopeless = (size < 0.01) & (spread > 0) & (least - context.best_cost > _HOPELESS * spread)
        mean = state.gaussian.mean
        collapsed = (size > 0) & jnp.all(std <= jnp.maximum(eps * jnp.abs(mean), 1e-12 * common.extent(mean, run)))
        stale = stalled_for > 10 + _PATIENCE * self.traits.dimension / len(cost)
        return state._replace(
            best_median=jnp.where(advances, median, state.best_median),
            best_median_size=jnp.where(advances, size, state.best_median_size),
            stalled_for=stalled_for,
            finished=flat | hopeless | collapsed | stale | ~(size < 10),
        )

    def _learn_choices(self, option_probs: Array, x: Array, ranks: Array) -> Array:
        if not self.traits.options:
            return option_probs
        options, places = np.array(self.traits.options), np.arange(option_probs.shape[1])
        taken = jnp.floor(x * options[None])[:, :, None] == places[None, None]
        weights = jnp.asarray(gaussian.rank_weights(len(x))[0], x.dtype)[ranks]
        learned = option_probs + _CHOICE_RATE * (jnp.sum(weights[:, None, None] * taken, axis=0) - option_probs)
        # Every option keeps a small chance, so that none is ruled out for good.
        floor = 0.1 / (np.count_nonzero(options) * np.maximum(options, 1))
        learned = jnp.where(places[None] < options[:, None], jnp.maximum(learned, floor[:, None]), 0)
        return learned / jnp.maximum(learned.sum(axis=1, keepdims=True), 1e-9)


class NoisyPursuit(Pursuit):
    """It lasts until its deadline, and reports the average of its recent means, in which the noise cancels."""

    def finished(self, state: State) -> Array:
        return jnp.bool_(False)

    def report(self, state: State, plan: Plan) -> Best:
        centre = state.average
        if self.traits.options:
            likeliest = self._place(state.option_probs.argmax(axis=1)[None])[0]
            centre = jnp.where(np.array(self.traits.options) > 0, likeliest, centre)
        return plan.report._replace(x=centre)


def _samples(state: State) -> Array:
    return state.gaussian.mean[None] + state.gaussian.step_size * state.steps


def _beaten_by(cost: Array) -> Array:
    if len(cost) > draws.LARGEST_PAIRWISE_RANKING:
        return jnp.searchsorted(jnp.sort(cost), cost).astype(cost.dtype)
    return jnp.sum(cost[:, None] < cost[None], axis=0, dtype=cost.dtype)
