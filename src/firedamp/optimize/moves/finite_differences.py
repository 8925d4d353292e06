"""The quasi-Newton descent for a function that gives no derivatives. Each gradient is one parallel generation."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize.algorithm import Context
from firedamp.optimize.moves import common, linear_algebra, quasi_newton
from firedamp.optimize.moves.common import BaseMove, Report
from firedamp.optimize.moves.curvature import Dense
from firedamp.optimize.moves.line_search import LineSearch
from firedamp.optimize.strategy import Plan, Run, Scored, Traits, select

# The spacing of probes, next to a coordinate's magnitude: about the square and cube roots of float64's precision.
_FORWARD, _CENTRAL = 3e-8, 3e-6


class State(NamedTuple):
    descent: quasi_newton.State
    central: Array
    finished: Array


class _ExactLines(quasi_newton.QuasiNewton):
    line_accuracy = 1.25  # a trial costs far less than a gradient here


class FiniteDifferences(BaseMove):
    """Forward differences until they stall, and then central ones, which cost twice as much and err far less."""

    def __init__(self, traits: Traits) -> None:
        super().__init__(traits)
        self.descent = _ExactLines(traits)

    def init(self, plan: Plan, run: Run, context: Context) -> State:
        return State(self.descent.init(plan, run, context), jnp.bool_(False), jnp.bool_(False))

    def ask(self, state: State, run: Run, context: Context) -> tuple[Array, State]:
        descent = state.descent
        x, dimension = descent.candidate.x, len(descent.scale)
        spacing = jnp.where(state.central, _CENTRAL * _probe_scale(x, run), self._forward_spacing(descent, run))
        spacing = jnp.minimum(spacing, (run.upper - run.lower) / 4)
        spacing = jnp.where(x + spacing > run.upper, -spacing, spacing)
        # A probe outside the box is not evaluated, which leaves a one-sided difference at a wall.
        ahead = jnp.where(jnp.eye(dimension, dtype=bool), spacing[None], 0)
        offsets = jnp.concatenate([ahead, -ahead])
        wanted = jnp.concatenate([descent.scale > 0, (descent.scale > 0) & state.central])
        probes = jnp.where(wanted[:, None], x[None] + offsets, jnp.nan)
        trial = self.descent.trial(descent, descent.line.length, run)
        lone_trial = jnp.where(jnp.arange(2 * dimension)[:, None] == 0, trial[None], jnp.nan)
        return jnp.where(descent.line.ended, probes, lone_trial), state

    def _forward_spacing(self, descent: quasi_newton.State, run: Run) -> Array:
        """Where the curvature is known to be high, a closer probe balances its error against that of rounding."""
        point = descent.candidate
        usual = _FORWARD * _probe_scale(point.x, run)
        if self.traits.constrained or not isinstance(descent.curvature, Dense):
            return usual
        rounding = jnp.finfo(usual.dtype).eps * (jnp.abs(point.value) + jnp.sum(jnp.abs(point.slopes[0] * point.x)))
        balanced = descent.scale * jnp.sqrt(rounding / jnp.abs(linear_algebra.diagonal(descent.curvature.hessian)))
        return jnp.where((descent.steps > 0) & (balanced < usual), jnp.maximum(balanced, 1e-3 * usual), usual)

    def tell(self, state: State, scored: Scored, run: Run, context: Context) -> State:
        def after_trial() -> State:
            descent = self.descent.after_trial(state.descent, scored, state.descent.here.slopes, run)
            failed = descent.line.ended & ~(descent.line.best_length > 0)
            return self._after_stall(state._replace(descent=descent), failed, run)

        def after_probes() -> State:
            candidate = state.descent.candidate._replace(slopes=_slopes(state.descent.candidate, scored))
            descent = self.descent.turn(state.descent._replace(candidate=candidate), run)
            return self._after_stall(state._replace(descent=descent), descent.finished, run)

        return lax.cond(state.descent.line.ended, after_probes, after_trial)

    def report(self, state: State, plan: Plan) -> Report:
        return self.descent.report(state.descent, plan)

    def _after_stall(self, state: State, stalled: Array, run: Run) -> State:
        """At the first stall, probe the same point again from both sides, unless it trails the incumbent."""
        descent = state.descent
        merit, start = descent.line.merit, descent.start
        worth_refining = jnp.isfinite(merit) & (merit < start.incumbent + 1e3 * start.tolerance) & ~state.central
        worth_refining &= ~(jnp.abs(merit - start.incumbent) <= start.tolerance)
        again = LineSearch.along(merit, descent.line.slope)._replace(
            best_length=jnp.ones_like(merit), ended=jnp.bool_(True)
        )
        line = select(stalled, again, descent.line)
        return State(descent._replace(line=line), state.central | stalled, stalled & ~worth_refining)


def _probe_scale(x: Array, run: Run) -> Array:
    """Between the size that rounding follows and the one over which the function changes, where those differ."""
    return jnp.sqrt(common.magnitude(x, run) * common.extent(x, run))


def _slopes(point: quasi_newton.Point, probes: Scored) -> Array:
    """Differences between the two probes of each coordinate. The point itself stands in for a missing one."""
    known = jnp.isfinite(probes.cost)[:, None]
    own = jnp.concatenate([point.value[None], point.constraints])
    outcomes = jnp.where(known, jnp.concatenate([probes.value[:, None], probes.constraints], axis=1), own[None])
    offsets = jnp.where(known, probes.x - point.x[None], 0).sum(axis=1, keepdims=True)
    (ahead, behind), (forward, backward) = jnp.split(outcomes, 2), jnp.split(offsets, 2)
    return ((ahead - behind) / (forward - backward)).T
