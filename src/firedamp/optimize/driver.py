"""The steps of any run. Bounds, the budget, failures and the best so far are handled here, once.

``minimize`` takes these steps inside a compiled loop; an ``Optimizer`` takes them from Python.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context
from firedamp.optimize.result import Status
from firedamp.optimize.strategy import NO_MOVE, Best, Move, Plan, Run, Scored, Strategy, Tally, select

# Under constraints, feasible costs are capped here, and infeasible ones start above it.
WORST_FEASIBLE = 1e28


def score(x: Array, inside: Array, value: Array, inequalities: Array, equalities: Array, run: Run) -> Scored:
    """Give each point one cost that orders them: feasible by value, then infeasible by violation, then failures."""
    constraints = jnp.concatenate([inequalities, equalities], axis=1)
    succeeded = inside & jnp.isfinite(value)
    cost, violation = value, jnp.zeros_like(value)
    if constraints.size:
        broken = jnp.concatenate([jnp.maximum(inequalities, 0), jnp.abs(equalities)], axis=1)
        allowed = jnp.where(jnp.arange(broken.shape[1]) < inequalities.shape[1], 0, run.equality_tol)
        excess, violation = jnp.maximum(broken - allowed[None], 0).sum(axis=1), broken.max(axis=1)
        # The eighth root packs float32's whole range into the decades above the cap.
        infeasible = 1e33 * jnp.sqrt(jnp.sqrt(jnp.sqrt(jnp.clip(excess, 1e-37, 1e38))))
        cost = jnp.where(excess > 0, infeasible, jnp.minimum(value, WORST_FEASIBLE))
        succeeded &= ~jnp.isnan(constraints).any(axis=1)
    return Scored(x, jnp.where(succeeded, cost, jnp.inf), inside, value, violation, constraints)


def is_feasible(best: Best) -> Array:
    return jnp.isfinite(best.cost) & ((best.violation == 0) | (best.cost <= WORST_FEASIBLE))


def context_of(run: Run, tally: Tally) -> Context:
    key = draws.key_for(run.seed, tally.generation)
    # Where discarded proposals stretch a run past its plan, schedules stay at their end.
    iteration = jnp.minimum(tally.generation, run.iterations)
    return Context(key, run.lower, run.upper, iteration, run.iterations, tally.best.x, tally.best.cost)


def no_point(run: Run) -> Best:
    nothing = jnp.full((), jnp.nan, run.lower.dtype)
    return Best(run.lower, jnp.full_like(nothing, jnp.inf), nothing, nothing)


def first_tally(run: Run) -> Tally:
    return Tally(jnp.int32(-1), jnp.int32(0), jnp.int32(0), no_point(run), no_point(run))


def begin_stage(move: Move, plan: Plan, run: Run, tally: Tally) -> tuple[Any, Tally]:
    return move.init(plan, run, context_of(run, tally)), tally._replace(stage_best=no_point(run))


class _RemembersClip(Context):
    """Proposals that come straight from ``clip`` need no check, which is a quarter of a cheap generation."""

    clipped: Array | None = None

    def clip(self, x: Array) -> Array:
        self.clipped = super().clip(x)
        return self.clipped


def propose(move: Move, run: Run, state: Any, tally: Tally) -> tuple[Array, Array, Any, Tally]:
    """The next points, all within the box; which were proposed there and fit the budget; the state; the tally."""
    tally = tally._replace(generation=tally.generation + 1)
    context, left = _RemembersClip(*context_of(run, tally)), run.max_evals - tally.nfev
    proposals, state = move.ask(state, run, context)
    if proposals is context.clipped:
        x, inside = proposals.astype(run.lower.dtype), jnp.ones(len(proposals), bool)
    else:
        x = context.clip(proposals.astype(run.lower.dtype))
        inside = (x == proposals.astype(x.dtype)).all(axis=1)
    if len(x) > 1:
        inside = lax.cond(left < len(x), lambda: inside & (jnp.cumsum(inside, dtype=jnp.int32) <= left), lambda: inside)
    return x, inside, state, tally


def count(tally: Tally, scored: Scored, evaluations: Array) -> Tally:
    """Add scored points to the tally. The earliest of equal bests is kept."""
    points = Best(scored.x, scored.cost, scored.value, scored.violation)
    index = jnp.argmin(scored.cost) if len(scored.x) > 1 else 0
    leader = Best(*(field[index] for field in points))
    return Tally(
        tally.generation,
        tally.nfev + evaluations,
        tally.failures + jnp.sum(scored.inside & jnp.isinf(scored.cost), dtype=jnp.int32),
        select(leader.cost < tally.best.cost, leader, tally.best),
        select(leader.cost < tally.stage_best.cost, leader, tally.stage_best),
    )


def record(move: Move, run: Run, state: Any, tally: Tally, scored: Scored, evaluations: Array) -> tuple[Any, Tally]:
    tally = count(tally, scored, evaluations)
    return move.tell(state, scored, run, context_of(run, tally)), tally


def _reached(best: Best, run: Run) -> Array:
    return jnp.bool_(False) if run.target is None else is_feasible(best) & (best.cost <= run.target)


def _exhausted(run: Run, tally: Tally) -> Array | bool:
    return run.distinct_points is not None and tally.nfev >= run.distinct_points


def run_is_over(plan: Plan, run: Run, tally: Tally) -> Array:
    spent = (tally.nfev >= run.max_evals) | (tally.generation >= run.max_iterations)
    return spent | (plan.move == NO_MOVE) | _reached(tally.best, run) | _exhausted(run, tally)


def stage_is_over(move: Move, state: Any, plan: Plan, run: Run, tally: Tally) -> Array:
    return move.finished(state) | (tally.nfev >= plan.deadline) | run_is_over(plan, run, tally)


def next_plan(strategy: Strategy, plan: Plan, run: Run, tally: Tally) -> Plan:
    return strategy.next_plan(plan, run, tally, context_of(run, tally))


def conclude(strategy: Strategy, plan: Plan, run: Run, tally: Tally) -> tuple[Best, Array]:
    """The answer, and the status that says why the run ended."""
    best, status = strategy.answer(plan, tally)
    width = run.upper - run.lower
    # Each reason overrides those before it.
    for holds, reason in (
        (~run_is_over(plan, run, tally), Status.STOPPED),
        (_exhausted(run, tally), Status.EXHAUSTED),
        (run.target is not None, Status.TARGET_MISSED),
        (_reached(best, run), Status.TARGET_REACHED),
        (~is_feasible(best), Status.INFEASIBLE),
        (~jnp.isfinite(best.cost), Status.NO_FINITE_VALUE),
        (~jnp.all(jnp.isfinite(width) & (width >= 0)), Status.BAD_BOUNDS),
    ):
        status = jnp.where(holds, jnp.int32(reason), status)
    return best, status
