"""A run that is stepped from Python: its moves are compiled one by one as it reaches them, the evaluations are not."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from firedamp.optimize import driver, methods
from firedamp.optimize.outcomes import Outcome
from firedamp.optimize.packing import Packed, Program, pack, program
from firedamp.optimize.result import Status
from firedamp.optimize.strategy import Plan, Run, Scored, Strategy, Tally, Traits

_NEWS = 5  # the length of both kinds


class _Stage(NamedTuple):
    """What is fixed for a stage, and the tally at its start.

    Python reads the first two. ``news`` is whether the run is over, the best value, the iteration and the move.
    """

    news: Array
    best_x: Array
    method: Any
    run: Run
    plan: Plan
    tally: Tally


class _Proposal(NamedTuple):
    """Points with the state and tally that go with them, and the move's report should its stage be over.

    Python reads the first four. ``news`` is whether the stage is over, the best value, the iteration, and how many
    points there are in all and inside.
    """

    news: Array
    best_x: Array
    inside: Array
    x: Array
    state: Any
    tally: Tally
    report: Any


def _planned(strategy: Strategy, method: Any, run: Run, plan: Plan, tally: Tally, over: Any = False) -> _Stage:
    news = [over | driver.run_is_over(plan, run, tally), tally.best.value, strategy.iteration(tally), plan.move]
    return _Stage(jnp.stack([*news, 0]), tally.best.x, method, run, plan, tally)


def _proposed(strategy: Strategy, index: int, stage: _Stage, state: Any, tally: Tally) -> _Proposal:
    move = strategy.moves[index]
    over = driver.stage_is_over(move, state, stage.plan, stage.run, tally)
    x, inside, asked, counted = driver.propose(move, stage.run, state, tally)
    news = jnp.stack([over, tally.best.value, strategy.iteration(tally), len(x), inside.sum()])
    return _Proposal(news, tally.best.x, inside, x, asked, counted, move.report(state, stage.plan))


def _scored(traits: Traits, run: Run, x: Array, inside: Array, table: Array) -> tuple[Scored, Array]:
    """The points with their outcomes, and the count of calls. See ``Stepper._fill`` for the table."""
    value, inequalities, equalities = jnp.split(table[1:], [1, 1 + traits.inequalities], axis=1)
    return driver.score(x, inside, value[:, 0], inequalities, equalities, run), table[0, 0].astype(jnp.int32)


def _first(traits: Traits, given: tuple[Any, Run]) -> _Stage:
    (method, run), strategy = given, methods.strategy_for(given[0], traits)
    return _planned(strategy, method, run, strategy.first_plan(run), driver.first_tally(run))


def _begin(traits: Traits, index: int, stage: _Stage) -> _Proposal:
    strategy = methods.strategy_for(stage.method, traits)
    state, tally = driver.begin_stage(strategy.moves[index], stage.plan, stage.run, stage.tally)
    return _proposed(strategy, index, stage, state, tally)


def _advance(traits: Traits, index: int, stage: _Stage, last: _Proposal, table: Array) -> _Proposal:
    """Record one generation and propose the next, in a single dispatch."""
    strategy, scores = (
        methods.strategy_for(stage.method, traits),
        _scored(traits, stage.run, last.x, last.inside, table),
    )
    state, tally = driver.record(strategy.moves[index], stage.run, last.state, last.tally, *scores)
    return _proposed(strategy, index, stage, state, tally)


def _end_stage(traits: Traits, stage: _Stage, last: tuple[Tally, Any]) -> _Stage:
    (tally, report), strategy = last, methods.strategy_for(stage.method, traits)
    tally = tally._replace(generation=tally.generation - 1)  # its last proposal is dropped
    plan = driver.next_plan(strategy, stage.plan._replace(report=report), stage.run, tally)
    return _planned(strategy, stage.method, stage.run, plan, tally)


def _inherit(traits: Traits, was_over: bool, stage: _Stage, x: Array, table: Array) -> _Stage:
    strategy, run = methods.strategy_for(stage.method, traits), stage.run
    scored, calls = _scored(traits, run, x, jnp.ones(len(x), bool), table)
    tally = driver.count(stage.tally, scored, calls)
    tally = tally._replace(generation=jnp.maximum(tally.generation, (tally.nfev - 1) // traits.population))
    fittest = jnp.resize(jnp.argsort(scored.cost), (traits.population,))
    earlier = jax.tree.map(lambda field: field[fittest], scored.generation)
    plan = stage.plan if was_over else strategy.resumed_plan(earlier, run, tally, driver.context_of(run, tally))
    return _planned(strategy, stage.method, run, plan, tally, was_over)


def _conclude(traits: Traits, stage: _Stage) -> tuple[Any, ...]:
    strategy = methods.strategy_for(stage.method, traits)
    return *driver.conclude(strategy, stage.plan, stage.run, stage.tally), stage.tally.failures


class Stepper:
    """Evaluate ``points`` and ``tell`` their outcomes, until ``done``. All that it pickles is NumPy's.

    ``value`` is the best so far, and ``iteration`` is its place in the history.
    """

    points: np.ndarray
    _step: Program | None

    def __init__(self, method: methods.Method, traits: Traits, run: Run, sign: int) -> None:
        self.traits, self._sign, self._width = traits, sign, 0  # of an outcome, unknown until one succeeds
        self._enter(self._call(_first, (), pack((methods.as_pytree(method), run))))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_step": None}

    @property
    def best_x(self) -> np.ndarray:
        return (self._stage if self.done else self._proposal).numbers[_NEWS : _NEWS + self.traits.dimension]

    def _call(self, function: Callable[..., Any], settings: tuple[Any, ...], *inputs: Packed) -> Packed:
        compiled = program(function, (self.traits, *settings), *inputs, seldom_run=True)
        return compiled(*[one.numbers for one in inputs])

    def _enter(self, stage: Packed) -> None:
        over, value, iteration, index = stage.numbers[:4].tolist()
        self.done, self.value, self.iteration = bool(over), self._sign * value, max(int(iteration), 0)
        self._stage, self._index, self._step = stage, int(index), None
        if not over:
            self._take(self._call(_begin, (self._index,), stage))

    def _take(self, proposal: Packed) -> None:
        self._proposal, numbers = proposal, proposal.numbers
        over, value, iteration, rows, inside = numbers[:_NEWS].tolist()
        if over:
            return self._enter(self._call(_end_stage, (), self._stage, proposal.last(2)))
        self.value, self.iteration = self._sign * value, int(iteration) if iteration > 0 else 0
        self._rows = rows = int(rows)
        start = _NEWS + self.traits.dimension
        x = numbers[start + rows : start + rows * (1 + self.traits.dimension)].reshape(rows, -1)
        self._inside = None if inside == rows else numbers[start : start + rows].nonzero()[0]
        # Either way a copy, so that the log does not keep the whole state alive.
        self.points = x.copy() if self._inside is None else x.take(self._inside, 0)

    def count_constraints(self, outcomes: list[Outcome]) -> None:
        """The first outcome that succeeds shows how many there are."""
        sizes = {(len(inequalities), len(equalities)) for _, error, inequalities, equalities in outcomes if not error}
        if len(sizes) == 1 and not self._width:
            ((inequalities, equalities),) = sizes
            self.traits = replace(self.traits, inequalities=inequalities, equalities=equalities)
            self._width, self._step = 1 + inequalities + equalities, None
        if sizes - {(self.traits.inequalities, self.traits.equalities)}:
            raise ValueError("constraints and equalities must each have the same number of values at every point.")

    def _fill(self, outcomes: list[Outcome], calls: int, rows: int, places: np.ndarray | None) -> np.ndarray:
        """A table that opens with ``calls``, and then has a row of value and constraints for each point."""
        if self._width != 1:
            self.count_constraints(outcomes)
        width = self._width or 1
        table, where = np.zeros((1 + rows, width)), slice(None) if places is None else places
        if width == 1:
            table[1:, 0][where] = [outcome[0] for outcome in outcomes]
        elif outcomes:
            failed = (math.nan,) * width
            table[1:][where] = [failed if error else (value, *g, *h) for value, error, g, h in outcomes]
        if self._sign < 0:
            table[:, 0] *= -1
        table[0, 0] = calls
        return table

    def tell(self, outcomes: list[Outcome], calls: int) -> None:
        """``calls`` is how many of them were not cached repeats."""
        table, last = self._fill(outcomes, calls, self._rows, self._inside), self._proposal
        if self._step is None:
            self._step = program(_advance, (self.traits, self._index), self._stage, last, Packed(table))
        proposal = self._step(self._stage.numbers, last.numbers, table)
        if proposal.layout is not last.layout:
            self._step = None  # an algorithm's state has changed its types
        self._take(proposal)

    def inherit(self, x: np.ndarray, outcomes: list[Outcome], calls: int) -> None:
        """Take in an earlier run's trials, ``calls`` of which are not counted yet, and go on from their best."""
        table = self._fill(outcomes, calls, len(x), None)
        self._enter(self._call(_inherit, (self.done,), self._latest(), Packed(x), Packed(table)))

    def conclude(self) -> tuple[np.ndarray, float, float, Status, int]:
        """The answer with its value and violation, the status and the count of failures."""
        best, status, failures = self._call(_conclude, (), self._latest()).unpack()
        return best.x, self._sign * best.value.item(), best.violation.item(), Status(int(status)), int(failures)

    def _latest(self) -> Packed:
        """The stage, with the tally as it is now."""
        if self.done:
            return self._stage
        tally, _ = self._proposal.last(2).unpack()
        return pack(self._stage.unpack()._replace(tally=tally._replace(generation=tally.generation - np.int32(1))))
