"""A run is a series of stages. In each, one move proposes points until it is finished.

A strategy has a few moves, and after each stage it plans the next. "aft+" has several. Any other ``Algorithm`` runs
as two: the starting population, then its own iterations.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from firedamp.optimize.algorithm import Context, Generation

# What a move is told of each point besides its value, or how a strategy may get its slopes.
Derivatives = Literal["none", "gradient", "gauss-newton", "differences"]

# The move of a plan that has nothing left to do.
NO_MOVE = -1


@jax.tree_util.register_static
@dataclass(frozen=True)
class Traits:
    """What a strategy is built for.

    ``residuals`` is 0 unless the function is a sum of squares. ``discrete`` counts the whole numbers and choices,
    and ``options`` each coordinate's options; it is empty if none is a choice.
    """

    dimension: int
    population: int
    derivatives: Derivatives
    noisy: bool = False
    guided: bool = False
    inequalities: int = 0
    equalities: int = 0
    residuals: int = 0
    discrete: int = 0
    options: tuple[int, ...] = ()

    @property
    def constrained(self) -> bool:
        return self.inequalities + self.equalities > 0


class Run(NamedTuple):
    """What is fixed for a run. ``target`` is a cost, and ``grid`` says which coordinates are discrete.

    ``distinct_points`` is the size of a discrete space, where each of its points costs one evaluation at most.
    """

    seed: Array
    lower: Array
    upper: Array
    iterations: Array
    max_iterations: Array
    max_evals: Array
    tol: Array
    equality_tol: Array
    x0: Array | None = None
    step: Array | None = None
    target: Array | None = None
    grid: Any = None
    distinct_points: Any = None


class Scored(NamedTuple):
    """A generation with all that is known of it, a row for each point.

    ``value`` is signed so that lower is better, and ``constraints`` has the inequalities and then the equalities.
    """

    x: Array
    cost: Array
    inside: Array
    value: Array
    violation: Array
    constraints: Array
    slopes: Any = None

    @property
    def generation(self) -> Generation:
        return Generation(self.x, self.cost, self.inside)


class Best(NamedTuple):
    x: Array
    cost: Array
    value: Array
    violation: Array


class Tally(NamedTuple):
    """The run so far. ``generation`` counts from 0, and ``stage_best`` is the best point of the present stage."""

    generation: Array
    nfev: Array
    failures: Array
    best: Best
    stage_best: Best


class Plan(NamedTuple):
    """The next stage: its move, the count of evaluations at which it must end, and what it starts from.

    ``report`` is what the last move had to say, and ``memory`` is the strategy's own.
    """

    move: Array
    deadline: Array
    start: Any
    report: Any
    memory: Any = None


class Move(Protocol):
    """Like an ``Algorithm``, but it ends, and it may leave rows as NaN to propose fewer points."""

    @property
    def derivatives(self) -> Derivatives: ...

    def init(self, plan: Plan, run: Run, context: Context) -> Any: ...

    def ask(self, state: Any, run: Run, context: Context) -> tuple[Array, Any]: ...

    def tell(self, state: Any, scored: Scored, run: Run, context: Context) -> Any: ...

    def finished(self, state: Any) -> Array: ...

    def report(self, state: Any, plan: Plan) -> Any:
        """The plan's ``report`` at the end of this stage."""


class Strategy(Protocol):
    @property
    def moves(self) -> tuple[Move, ...]: ...

    @property
    def reserves(self) -> tuple[int, ...]:
        """The moves that a run on an easy function never reaches."""

    def first_plan(self, run: Run) -> Plan: ...

    def next_plan(self, plan: Plan, run: Run, tally: Tally, context: Context) -> Plan: ...

    def resumed_plan(self, earlier: Generation, run: Run, tally: Tally, context: Context) -> Plan:
        """Go on from a population's worth of the best points of an earlier run."""

    def iteration(self, tally: Tally) -> Array:
        """The place in ``history`` that the run has reached."""

    def answer(self, plan: Plan, tally: Tally) -> tuple[Best, Array]:
        """The result, and a ``Status`` that says how it has converged, or else ``BUDGET_SPENT``."""


def select(condition: Array, if_true: Any, if_false: Any) -> Any:
    """``jnp.where`` over two pytrees of the same structure."""
    return jax.tree.map(lambda first, second: jnp.where(condition, first, second), if_true, if_false)
