"""The order of moves on a noisy function: one long pursuit, whose averaged centre is then evaluated afresh.

Descents and restarts would compare single values, and the best single value is mostly luck.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from firedamp.optimize.algorithm import Context, Generation
from firedamp.optimize.driver import no_point
from firedamp.optimize.moves import common
from firedamp.optimize.moves.pursuit import NoisyPursuit
from firedamp.optimize.moves.remeasure import Remeasure
from firedamp.optimize.moves.wander import Wander
from firedamp.optimize.result import Status
from firedamp.optimize.strategy import Best, Move, Plan, Run, Tally, Traits, select

_WANDER, _PURSUE, _REMEASURE = range(3)


@jax.tree_util.register_static
@dataclass(frozen=True)
class NoisySchedule:
    """A plan's report is the estimated minimum."""

    traits: Traits

    @property
    def moves(self) -> tuple[Move, ...]:
        return Wander(self.traits), NoisyPursuit(self.traits), Remeasure(self.traits)

    @property
    def reserves(self) -> tuple[int, ...]:
        return ()

    def first_plan(self, run: Run) -> Plan:
        start = common.first_start(run)
        return Plan(jnp.int32(_WANDER), run.max_evals, start, no_point(run)._replace(x=start.x))

    def next_plan(self, plan: Plan, run: Run, tally: Tally, context: Context) -> Plan:
        # A pursuit's last generation may run past its deadline, and a tenth of the budget must be left after that.
        deadline = run.max_evals - run.max_evals // 10 - self.traits.population
        pursues = tally.nfev < deadline
        x = jnp.where((plan.move == _WANDER) & (run.x0 is not None), plan.start.x, tally.best.x)
        report = select(plan.move == _WANDER, plan.report._replace(x=x), plan.report)
        move = jnp.where(pursues, jnp.int32(_PURSUE), _REMEASURE)
        return Plan(move, jnp.where(pursues, deadline, run.max_evals), plan.start._replace(x=x), report)

    def resumed_plan(self, earlier: Generation, run: Run, tally: Tally, context: Context) -> Plan:
        return self.next_plan(self.first_plan(run), run._replace(x0=None), tally, context)

    def iteration(self, tally: Tally) -> Array:
        return common.populations_spent(tally, self.traits)

    def answer(self, plan: Plan, tally: Tally) -> tuple[Best, Array]:
        return select(jnp.isfinite(plan.report.cost), plan.report, tally.best), jnp.int32(Status.BUDGET_SPENT)
