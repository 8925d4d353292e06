"""The order of the moves of "aft+": what finishes a restart, which restart comes next, and when to stop."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context, Generation
from firedamp.optimize.driver import no_point
from firedamp.optimize.methods.aft_plus import AFTPlus, moves_for
from firedamp.optimize.methods.agreement import BY_DESCENT, BY_PURSUIT, Agreement
from firedamp.optimize.moves import common
from firedamp.optimize.moves.common import RESTART_STEP, Report
from firedamp.optimize.result import Status
from firedamp.optimize.strategy import NO_MOVE, Best, Move, Plan, Run, Tally, Traits, select

# The first step of a pursuit that only refines a point, as a share of the box's width.
_REFINING_STEP = 0.002
# Shares of the budget: for the descents that open a run, and for a model before a descent finishes its answer.
_OPENING_SHARE, _GUIDED_SHARE = 0.22, 0.75
_MOST_GUIDED = 300
# Descents stop opening the run after this many rival minima, or this many equal values on a plateau.
_OPENING_MISSES, _OPENING_HITS = 3, 60
# The share of evaluations for descents, while one of them has found the best point and while a pursuit has.
_LEADING_SHARE, _TRAILING_SHARE = 0.6, 0.15


class Restart(NamedTuple):
    """The restart under way. It is not ``independent`` if it began from the best point of the others."""

    kind: Array
    independent: Array
    best: Best
    may_refine: Array


class Memory(NamedTuple):
    """``spent`` counts the evaluations of each kind of restart, ``best_kind`` is the kind that found the best point,
    and ``cost_at_last_trick`` is the best cost when tricks were last tried."""

    agreement: Agreement
    restart: Restart
    spent: Array
    best_kind: Array
    cost_at_last_trick: Array


@jax.tree_util.register_static
@dataclass(frozen=True)
class Schedule:
    method: AFTPlus
    traits: Traits

    @cached_property
    def _moves(self) -> dict[str, Move]:
        return moves_for(self.method, self.traits)

    @property
    def moves(self) -> tuple[Move, ...]:
        return tuple(self._moves.values())

    @property
    def reserves(self) -> tuple[int, ...]:
        names = ("pursue", "trick") if "descend" in self._moves else ()
        return tuple(index for index, name in enumerate(self._moves) if name in names)

    def _index(self, name: str) -> Array:
        """A move that this run lacks gets a number that no plan has."""
        return jnp.int32([*self._moves, name].index(name))

    @property
    def _descents_are_cheap(self) -> bool:
        """With exact derivatives they are. Under constraints they are at least cheaper than a pursuit."""
        return self.traits.derivatives != "differences" or self.traits.constrained

    def first_plan(self, run: Run) -> Plan:
        nothing, descent = no_point(run), jnp.int32(BY_DESCENT)
        restart = Restart(descent, jnp.bool_(True), nothing, may_refine=jnp.bool_("guide" in self._moves))
        memory = Memory(Agreement.before(nothing), restart, jnp.zeros(2, jnp.int32), descent, nothing.cost)
        plan = Plan(self._index("wander"), run.max_evals, common.first_start(run), Report.blank(), memory)
        if "guide" in self._moves:
            share = _GUIDED_SHARE if "descend" in self._moves else 1.0
            deadline = jnp.clip((share * run.max_evals).astype(jnp.int32), 1, _MOST_GUIDED)
            return plan._replace(move=self._index("guide"), deadline=deadline)
        if run.x0 is not None and "descend" in self._moves and self.traits.derivatives != "differences":
            return plan._replace(move=self._index("descend"))
        return plan

    def resumed_plan(self, earlier: Generation, run: Run, tally: Tally, context: Context) -> Plan:
        plan = self.first_plan(run)
        spread = jnp.maximum(jnp.std(earlier.x, axis=0), _REFINING_STEP * (run.upper - run.lower))
        restart = plan.memory.restart._replace(kind=jnp.int32(BY_PURSUIT), best=tally.best)
        start, memory = plan.start._replace(x=tally.best.x, step=spread), plan.memory._replace(restart=restart)
        return self._with_deadline(Plan(self._index("pursue"), run.max_evals, start, plan.report, memory), run, tally)

    def _with_deadline(self, plan: Plan, run: Run, tally: Tally) -> Plan:
        """Pursuits and tricks leave the end of the budget to a descent, enough for about twenty steps."""
        step_cost = self.traits.dimension + 2 if self.traits.derivatives == "differences" else 4
        early = run.max_evals - jnp.minimum(20 * step_cost, run.max_evals // 10) * ("descend" in self._moves)
        stops_early = ((plan.move == self._index("pursue")) | (plan.move == self._index("trick"))) & (
            tally.nfev < early
        )
        return plan._replace(deadline=jnp.where(stops_early, early, run.max_evals))

    def next_plan(self, plan: Plan, run: Run, tally: Tally, context: Context) -> Plan:
        """Go on with the present restart if its best point can be improved, or else begin another."""
        wandered, descended, pursued, tricked, guided = (
            plan.move == self._index(name) for name in ("wander", "descend", "pursue", "trick", "guide")
        )
        memory, end = plan.memory, tally.stage_best
        restart = memory.restart._replace(best=select(end.cost < memory.restart.best.cost, end, memory.restart.best))
        agreement = select(wandered, memory.agreement.started_from(end.cost), memory.agreement)
        incumbent = agreement.best.cost
        tolerance = agreement.tolerance(incumbent, run, self.traits)
        gained = restart.best.cost < incumbent - tolerance

        if "descend" in self._moves:
            worth_finishing = wandered | ((pursued | guided) & self._descents_are_cheap) | (~descended & gained)
            descends, rough = worth_finishing & jnp.isfinite(restart.best.cost), descended & ~plan.report.stationary
        else:
            descends, rough = jnp.bool_(False), tricked
        refines = restart.may_refine & rough & gained
        spent = memory.spent + jnp.where(
            jnp.arange(2) == restart.kind, tally.nfev - memory.spent.sum(dtype=jnp.int32), 0
        )
        restart = restart._replace(may_refine=restart.may_refine & ~refines)
        plan = plan._replace(memory=memory._replace(agreement=agreement, restart=restart, spent=spent))

        def go_on() -> Plan:
            share = jnp.where(refines, _REFINING_STEP * (10 if self.traits.guided else 1), RESTART_STEP)
            from_x0 = (tally.nfev == 1) & (run.x0 is not None)
            step = jnp.where(from_x0, plan.start.step, share * (run.upper - run.lower))
            start = plan.start._replace(x=restart.best.x, step=step, incumbent=incumbent, tolerance=tolerance)
            return plan._replace(move=jnp.where(descends, self._index("descend"), self._index("pursue")), start=start)

        plan = lax.cond(descends | refines, go_on, lambda: self._restart(self._counted(plan, run), run, tally, context))
        return self._with_deadline(plan, run, tally)

    def _counted(self, plan: Plan, run: Run) -> Plan:
        """The plan, with the restart that has just ended entered in its memory."""
        memory, restart = plan.memory, plan.memory.restart
        agreement = memory.agreement.after(
            restart.best, restart.kind, restart.independent, plan.report, run, self.traits
        )
        incumbent = agreement.best.cost
        tolerance = agreement.tolerance(incumbent, run, self.traits)
        leads = restart.independent & (incumbent < memory.agreement.best.cost - tolerance)
        return plan._replace(
            start=plan.start._replace(incumbent=incumbent, tolerance=tolerance),
            report=Report.blank(),
            memory=memory._replace(agreement=agreement, best_kind=jnp.where(leads, restart.kind, memory.best_kind)),
        )

    def _descends_next(self, memory: Memory, run: Run, tally: Tally) -> Array:
        """Descents open the run for as long as they tend to agree. After that, the kind that leads gets more."""
        if "descend" not in self._moves:
            return jnp.bool_(False)
        if self.method.descent_share is not None:
            return memory.spent[BY_DESCENT] <= self.method.descent_share * tally.nfev.astype(run.lower.dtype)
        hits, misses = memory.agreement.hits[BY_DESCENT], memory.agreement.misses[BY_DESCENT]
        early = tally.nfev < _OPENING_SHARE * run.max_evals
        promising = ((hits > misses) & (hits > 1)) | (early & (misses < _OPENING_MISSES))
        if self.traits.residuals or self.traits.constrained:  # here a pursuit seldom wins
            promising |= tally.nfev < run.max_evals // 2
        share = jnp.where(memory.best_kind == BY_DESCENT, _LEADING_SHARE, _TRAILING_SHARE)
        opening = memory.spent[BY_PURSUIT] == 0
        return jnp.where(opening, promising & (hits < _OPENING_HITS), memory.spent[BY_DESCENT] < share * tally.nfev)

    def _restart(self, plan: Plan, run: Run, tally: Tally, context: Context) -> Plan:
        memory, incumbent, width = plan.memory, plan.start.incumbent, run.upper - run.lower
        misses = memory.agreement.misses[BY_DESCENT]
        has_pursued, settled = memory.spent[BY_PURSUIT] > 0, memory.agreement.is_settled(tally.nfev, run, self.traits)
        by_descent = self._descends_next(memory, run, tally)

        # Tricks get one early look as soon as there are signs of several minima, and then follow each new best point.
        improved = memory.restart.independent & (incumbent < memory.cost_at_last_trick - 1e-6 * jnp.abs(incumbent))
        first_look = jnp.isinf(memory.cost_at_last_trick) & ((misses > 0) | ~by_descent) & jnp.isfinite(incumbent)
        tricks = (first_look | (has_pursued & improved)) & ("trick" in self._moves)
        cost_at_last_trick = jnp.where(tricks | ~memory.restart.independent, incumbent, memory.cost_at_last_trick)
        stops = settled & ~tricks & (run.tol > 0) & (run.target is None)

        # Where wandering keeps finding rival minima, descents also start anywhere, and next to the best point.
        varies = by_descent & (misses >= _OPENING_MISSES) & (self._descents_are_cheap or self.traits.discrete > 0)
        origin = draws.integers(context.key, 8, (), 4)
        hops, drops = varies & (origin >= 2), varies & (origin == 1)
        if self.traits.constrained:
            # Wandering favours the part of the box that is easily feasible, so its restarts alone agree too readily.
            drops |= by_descent & ~varies & (memory.agreement.hits[BY_DESCENT] % 2 == 1)
        anywhere = context.spread(0.1 + 0.8 * draws.uniform(context.key, 9, (1, len(width)), width.dtype))[0]
        x, step = jnp.where(hops, _neighbour(run, context), anywhere), RESTART_STEP * width
        first = common.first_start(run)
        x, step = select(~has_pursued & ~by_descent, (first.x, first.step), (x, step))

        move = jnp.where(
            by_descent, jnp.where(hops | drops, self._index("descend"), self._index("wander")), self._index("pursue")
        )
        kind = jnp.where(tricks, memory.restart.kind, jnp.where(by_descent, BY_DESCENT, BY_PURSUIT))
        restart = Restart(kind, ~tricks & ~hops, no_point(run), may_refine=tricks)
        return plan._replace(
            move=jnp.where(stops, NO_MOVE, jnp.where(tricks, self._index("trick"), move)),
            start=plan.start._replace(x=x, step=step, thorough=has_pursued | (self.traits.discrete > 0)),
            memory=memory._replace(restart=restart, cost_at_last_trick=cost_at_last_trick),
        )

    def iteration(self, tally: Tally) -> Array:
        return common.populations_spent(tally, self.traits)

    def answer(self, plan: Plan, tally: Tally) -> tuple[Best, Array]:
        reason = jnp.where(
            plan.memory.agreement.hits.sum() == 1, jnp.int32(Status.ONLY_NOISE_LEFT), Status.CONVERGED.value
        )
        return tally.best, jnp.where(plan.move == NO_MOVE, reason, Status.BUDGET_SPENT.value)


def _neighbour(run: Run, context: Context) -> Array:
    """The best point with one coordinate changed: by anything from a hundredth of the box to all of it, or for a
    whole number, which no descent moves, by one."""
    x = context.best_x
    priority, size = draws.unit_pair(draws.words(context.key, 10, x.shape), x.dtype)
    jump = (run.upper - run.lower) * 0.01 ** (size**2) * draws.normal(context.key, 11, x.shape, x.dtype)
    changed = context.clip((x + jump)[None])[0]
    changed = jnp.where(changed == x, context.clip((x - jump)[None])[0], changed)
    if run.grid is not None:
        nudged = jnp.where(run.grid.continuous, changed, x + 1e-9 * jump)
        changed = run.grid.changed(x, nudged, draws.integers(context.key, 12, (), 1 << 20))
        priority = jnp.where(run.grid.continuous, priority, priority**0.25)
    return jnp.where(jnp.arange(len(x)) == jnp.argmax(priority), changed, x)
