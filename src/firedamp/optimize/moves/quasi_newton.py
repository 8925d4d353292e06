"""The descent for any smooth function: BFGS within the box, or sequential quadratic programming under constraints."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize.algorithm import Context
from firedamp.optimize.moves import common, curvature, linear_algebra
from firedamp.optimize.moves.common import BaseMove, Report, Start
from firedamp.optimize.moves.constrained_step import constrained_step
from firedamp.optimize.moves.line_search import LineSearch
from firedamp.optimize.strategy import Derivatives, Plan, Run, Scored, select

_WIDEST_DENSE = 100
# The first guess at the curvature, next to the one that would make the first step a unit long. BFGS mends too low a
# guess at once and too high a one slowly, so it is very low and a radius limits the steps. Constraints need a fair one.
_FIRST_CURVATURE, _FIRST_CONSTRAINED_CURVATURE = 1e-6, 0.3
# A descent is given up once it trails the incumbent by this many times its recent gain.
_PATIENCE = 100.0


class Point(NamedTuple):
    """``slopes`` has the gradient of the value in its first row, and those of the constraints below."""

    x: Array
    value: Array
    constraints: Array
    slopes: Array


class State(NamedTuple):
    """Directions and curvatures are in units of ``scale``. ``candidate`` is the line search's best point so far."""

    start: Start
    scale: Array
    here: Point
    candidate: Point
    curvature: curvature.Dense | curvature.LimitedMemory
    direction: Array
    line: LineSearch
    multipliers: Array
    penalties: Array
    first_slope: Array
    radius: Array
    recent_gain: Array
    steps_at_bound: Array
    steps: Array
    finished: Array


class QuasiNewton(BaseMove):
    """Each step minimises a quadratic model within the box, and a line search sets its length.

    Under constraints the model is of the Lagrangian, and lengths are judged by Powell's merit: the value plus each
    violation times a penalty above its multiplier. It finishes when rounding stops it, when it has confirmed the
    incumbent, or when its recent gains would never take it there.
    """

    derivatives: Derivatives = "gradient"
    line_accuracy = 2.5  # a length within this factor of the best will do

    def init(self, plan: Plan, run: Run, context: Context) -> State:
        x, traits = plan.start.x, self.traits
        zero, each = jnp.zeros((), x.dtype), jnp.zeros(traits.inequalities + traits.equalities, x.dtype)
        point = Point(x, zero + jnp.inf, each, jnp.zeros((1 + len(each), len(x)), x.dtype))
        dense = traits.constrained or len(x) <= _WIDEST_DENSE
        return State(
            start=plan.start,
            scale=jnp.where(common.is_continuous(run), plan.start.step, 0),
            here=point,
            candidate=point,
            curvature=(curvature.Dense if dense else curvature.LimitedMemory).uniform(zero + 1, x),
            direction=jnp.zeros_like(x),
            line=LineSearch.along(point.value, zero),
            multipliers=each,
            penalties=each,
            first_slope=zero,
            radius=zero,
            recent_gain=zero,
            steps_at_bound=jnp.zeros(len(x), jnp.int32),
            steps=jnp.int32(0),
            finished=jnp.bool_(False),
        )

    def ask(self, state: State, run: Run, context: Context) -> tuple[Array, State]:
        return self.trial(state, state.line.length, run)[None], state

    def tell(self, state: State, scored: Scored, run: Run, context: Context) -> State:
        state = self.after_trial(state, scored, scored.slopes[0], run)
        return lax.cond(state.line.ended, lambda: self.turn(state, run), lambda: state)

    def _box(self, state: State, run: Run) -> tuple[Array, Array]:
        if self.traits.constrained:
            return run.lower, run.upper
        return common.reachable_box(state.here.x, state.steps_at_bound, run)

    def trial(self, state: State, length: Array, run: Run) -> Array:
        return common.take_step(state.here.x, length * state.direction, state.scale, self._box(state, run))

    def _violations(self, constraints: Array, here: Point, run: Run) -> Array:
        tightened = self._tightened(constraints, here, run)
        is_inequality = jnp.arange(len(constraints)) < self.traits.inequalities
        return jnp.where(is_inequality, jnp.maximum(tightened, 0), jnp.abs(tightened))

    def _tightened(self, constraints: Array, here: Point, run: Run) -> Array:
        """Steps approach an inequality from outside, so they aim a few roundings inside it."""
        sizes = jnp.where(common.is_continuous(run), common.magnitude(here.x, run), 0)
        margin = jnp.finfo(sizes.dtype).eps ** 0.75 * linear_algebra.times(jnp.abs(here.slopes[1:]), sizes)
        return constraints + jnp.where(jnp.arange(len(constraints)) < self.traits.inequalities, margin, 0)

    def _merit(self, point: Point, state: State, run: Run) -> Array:
        return point.value + jnp.sum(state.penalties * self._violations(point.constraints, state.here, run))

    def after_trial(self, state: State, scored: Scored, slopes: Array, run: Run) -> State:
        """Advance the line search by the first point of ``scored``."""
        point = Point(scored.x[0], scored.value[0], scored.constraints[0], slopes)
        merit = jnp.where(jnp.isfinite(scored.cost[0]), self._merit(point, state, run), jnp.inf)
        has_room = jnp.any(self.trial(state, 2 * state.line.length, run) != point.x)
        line, better = state.line.after(merit, self.line_accuracy, has_room & (not self.traits.constrained))
        return state._replace(line=line, candidate=select(better, point, state.candidate))

    def turn(self, state: State, run: Run) -> State:
        """Move to the line search's best point, learn from its slopes, and choose the next direction."""
        old, first, eps = state.here, state.steps == 0, jnp.finfo(state.scale.dtype).eps
        here = state.candidate._replace(slopes=jnp.nan_to_num(state.candidate.slopes, nan=0, posinf=0, neginf=0))
        slopes = here.slopes * state.scale[None]
        slope = jnp.linalg.norm(slopes[0])
        first_slope = jnp.where(first, jnp.where(slope > 0, slope, 1), state.first_slope)

        s = jnp.where(state.scale > 0, (here.x - old.x) / state.scale, 0)
        change = slopes - old.slopes * state.scale[None]
        y = change[0] + linear_algebra.times(change[1:].T, state.multipliers)
        guess = first_slope * (_FIRST_CONSTRAINED_CURVATURE if self.traits.constrained else _FIRST_CURVATURE)
        learned = select(first, state.curvature.uniform(guess, s), state.curvature.update(s, y))
        gain = jnp.where(first, jnp.abs(here.value) + slope, state.line.merit - state.line.best_merit)
        stuck = ~(state.line.best_length > 0)
        state = state._replace(
            here=here,
            curvature=learned,
            first_slope=first_slope,
            radius=jnp.where(first, len(s) ** 0.5, jnp.maximum(5 * jnp.linalg.norm(s), 0.3 * state.radius)),
            recent_gain=jnp.maximum(gain, 0.7 * state.recent_gain),
            steps_at_bound=common.count_steps_at_bound(state.steps_at_bound, here.x, self._box(state, run)),
            steps=state.steps + 1,
        )
        state = self._aim(state, slopes, run)

        promised, merit = -state.line.slope, state.line.merit
        negligible = jnp.abs(state.direction * state.scale) <= 4 * eps * common.magnitude(here.x, run)
        stuck |= ~(promised > 4 * eps * jnp.abs(merit)) | negligible.all()
        behind = merit - state.start.incumbent
        confirms = (behind >= 0) & (behind + promised <= 0.5 * state.start.tolerance) & (not self.traits.constrained)
        hopeless = _PATIENCE * jnp.maximum(state.recent_gain, promised) < behind - state.start.tolerance
        return state._replace(finished=stuck | confirms | hopeless)

    def _aim(self, state: State, slopes: Array, run: Run) -> State:
        here, limits = state.here, common.step_within(state.here.x, state.scale, self._box(state, run))
        if not self.traits.constrained:
            direction = _step_within_radius(state.curvature, slopes[0], state.radius, limits)
            return state._replace(
                direction=direction, line=LineSearch.along(here.value, jnp.sum(slopes[0] * direction))
            )

        assert isinstance(state.curvature, curvature.Dense)
        direction, multipliers = constrained_step(
            state.curvature.hessian,
            slopes[0],
            self._tightened(here.constraints, here, run),
            slopes[1:],
            self.traits.inequalities,
            limits,
            state.first_slope,
        )
        needed = 1.5 * jnp.abs(multipliers)
        state = state._replace(multipliers=multipliers, penalties=jnp.maximum(needed, (needed + state.penalties) / 2))
        change = linear_algebra.times(slopes, direction)
        before, after = (
            self._violations(values, here, run) for values in (here.constraints, here.constraints + change[1:])
        )
        slope = change[0] + jnp.sum(state.penalties * (after - before))
        return state._replace(direction=direction, line=LineSearch.along(self._merit(here, state, run), slope))

    def report(self, state: State, plan: Plan) -> Report:
        slopes = state.here.slopes * state.scale[None]
        slope = slopes[0] + linear_algebra.times(slopes[1:].T, state.multipliers)
        remaining = jnp.linalg.norm(jnp.where(state.direction == 0, 0, slope))  # a wall takes up the rest
        return plan.report._replace(stationary=(state.steps > 1) & (remaining <= 1e-3 * state.first_slope))


def _step_within_radius(
    model: curvature.Dense | curvature.LimitedMemory, gradient: Array, radius: Array, limits: tuple[Array, Array]
) -> Array:
    """The model's step, shortened to ``radius`` before distant walls can bend it."""
    lower, upper = limits

    def attempt(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        _, share, attempts = carry
        walls = (
            jnp.where((attempts > 0) | (lower == 0), lower, -jnp.inf),
            jnp.where((attempts > 0) | (upper == 0), upper, jnp.inf),
        )
        step = model.step(share * gradient, *walls)
        shortening = jnp.minimum(radius / jnp.linalg.norm(step), 1)
        return shortening * step, shortening, attempts + 1

    def is_needed(carry: tuple[Array, Array, Array]) -> Array:
        step, _, attempts = carry
        return (attempts == 0) | ((attempts == 1) & jnp.any((step < lower) | (step > upper)))

    return lax.while_loop(is_needed, attempt, (jnp.zeros_like(gradient), jnp.ones_like(radius), jnp.int32(0)))[0]
