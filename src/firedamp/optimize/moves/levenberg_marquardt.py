"""The descent for a sum of squares."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize.algorithm import Context
from firedamp.optimize.moves import common, fit_statistics, linear_algebra
from firedamp.optimize.moves.common import BaseMove, Report, Start
from firedamp.optimize.strategy import Derivatives, Plan, Run, Scored

_FIRST_DAMPING = 0.03
# A descent ends when it can gain less than this share of the sum, which is within 1e-5 standard errors or so.
_LEAST_GAIN = 1e-12
# It is given up once it trails the incumbent by this many times its recent gain.
_PATIENCE = 100.0


class GaussNewton(NamedTuple):
    """With residuals r and their Jacobian J: ``gradient`` is J^T r and ``hessian`` is J^T J."""

    residuals: Array
    gradient: Array
    hessian: Array


class State(NamedTuple):
    """``model`` is at ``x``, the best point so far, and ``weights`` is the recent peak of its Hessian's diagonal."""

    start: Start
    x: Array
    cost: Array
    model: GaussNewton
    first_residuals: Array
    trial: Array
    predicted_gain: Array
    recent_gain: Array
    damping: Array
    damping_growth: Array
    weights: Array
    steps_at_bound: Array
    finished: Array


class LevenbergMarquardt(BaseMove):
    """Each step p minimises ``|r + J p|^2 + damping |D p|^2`` within the box.

    The damping follows the ratio of the real gain to the predicted one, by Nielsen's rule. D^2 is the geometric mean
    of Marquardt's diagonal of J^T J, which copes with a generous box, and Levenberg's even one, which keeps a
    parameter with little effect from leaping away.
    """

    derivatives: Derivatives = "gauss-newton"

    def init(self, plan: Plan, run: Run, context: Context) -> State:
        x = plan.start.x
        zeros, one = jnp.zeros_like(x), jnp.ones((), x.dtype)
        residuals = jnp.zeros(self.traits.residuals, x.dtype)
        return State(
            start=plan.start,
            x=x,
            cost=jnp.inf * one,
            model=GaussNewton(residuals, zeros, jnp.outer(zeros, zeros)),
            first_residuals=residuals,
            trial=x,
            predicted_gain=one,
            recent_gain=jnp.zeros_like(one),
            damping=_FIRST_DAMPING * one,
            damping_growth=2 * one,
            weights=zeros,
            steps_at_bound=zeros.astype(jnp.int32),
            finished=jnp.bool_(False),
        )

    def ask(self, state: State, run: Run, context: Context) -> tuple[Array, State]:
        return state.trial[None], state

    def tell(self, state: State, scored: Scored, run: Run, context: Context) -> State:
        cost, model = scored.cost[0], GaussNewton(*(field[0] for field in scored.slopes))
        first, gain = jnp.isinf(state.cost), state.cost - cost
        improved = (gain > 0) & jnp.isfinite(jnp.sum(model.hessian))

        def accept() -> State:
            damping_factor = jnp.maximum(1 - (2 * gain / state.predicted_gain - 1) ** 3, 0.1)
            box = common.reachable_box(state.x, state.steps_at_bound, run)
            return state._replace(
                x=state.trial,
                cost=cost,
                model=model,
                first_residuals=jnp.where(first, model.residuals, state.first_residuals),
                recent_gain=jnp.where(first, cost, jnp.maximum(gain, 0.3 * state.recent_gain)),
                damping=jnp.where(first, state.damping, jnp.maximum(state.damping * damping_factor, 1e-30)),
                damping_growth=jnp.full_like(cost, 2),
                weights=jnp.maximum(state.weights / 2, linear_algebra.diagonal(model.hessian)),
                steps_at_bound=common.count_steps_at_bound(state.steps_at_bound, state.trial, box),
            )

        def reject() -> State:
            damping = jnp.maximum(state.damping, 1e-12) * state.damping_growth
            return state._replace(damping=damping, damping_growth=2 * state.damping_growth)

        return self._aim(lax.cond(improved, accept, reject), run)

    def _aim(self, state: State, run: Run) -> State:
        """Choose the next trial, and finish if it promises too little."""
        eps, model = jnp.finfo(state.x.dtype).eps, state.model
        scale = jnp.where(common.is_continuous(run), state.start.step, 0)
        hessian, gradient = model.hessian * jnp.outer(scale, scale), model.gradient * scale
        own = state.weights * scale**2
        weights = jnp.sqrt(own * own.mean())
        ridge = state.damping * weights + 4 * eps * own + (own == 0)
        box = common.reachable_box(state.x, state.steps_at_bound, run)
        damped = jnp.where(jnp.eye(len(scale), dtype=bool), hessian + ridge[None], hessian)
        step = linear_algebra.minimize_quadratic(damped, gradient, *common.step_within(state.x, scale, box))
        trial = common.take_step(state.x, step, scale, box)
        predicted = -jnp.sum(step * (2 * gradient + linear_algebra.times(hessian, step)))

        # Heavy damping predicts little gain even far from a minimum. Then only rounding ends the descent.
        reliable = jnp.sum(ridge * step**2) < 0.1 * predicted
        enough = jnp.where(reliable, jnp.maximum(_LEAST_GAIN, eps), eps) * state.cost
        stuck = ~(predicted > enough) | jnp.all(jnp.abs(trial - state.x) <= 4 * eps * jnp.abs(state.x))
        behind = state.cost - state.start.incumbent
        confirms = reliable & (jnp.abs(behind) + predicted <= 2 * state.start.tolerance) & (behind >= 0)
        hopeless = _PATIENCE * jnp.maximum(state.recent_gain, predicted) < behind - state.start.tolerance
        return state._replace(trial=trial, predicted_gain=predicted, finished=stuck | confirms | hopeless)

    def report(self, state: State, plan: Plan) -> Report:
        residuals = state.model.residuals
        errors = fit_statistics.standard_errors(state.model.hessian, residuals, state.start.step > 0)
        isolated = jnp.isfinite(errors).all()
        needed = fit_statistics.restarts_needed(state.x, errors, state.model.hessian, residuals, state.first_residuals)
        return Report(stationary=isolated, isolated=isolated, restarts_needed=needed)
