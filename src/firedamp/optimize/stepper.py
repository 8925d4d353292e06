"""A run that is stepped from Python: its moves are compiled one by one as it reaches them, the evaluations are not."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from firedamp.optimize import driver, methods, xla
from firedamp.optimize.packing import Packed, pack
from firedamp.optimize.result import Status
from firedamp.optimize.strategy import Plan, Run, Scored, Strategy, Tally, Traits
from firedamp.optimize.trials import Outcome


class _Stage(NamedTuple):
    """What is fixed for a stage."""

    strategy: Strategy
    plan: Plan
    run: Run


class _Carried(NamedTuple):
    """A proposal with the state and tally that go with it, and the move's report should its stage be over."""

    x: Array
    inside: Array
    state: Any
    tally: Tally
    report: Any


def _proposal(index: int, stage: _Stage, state: Any, tally: Tally) -> tuple[Array, Packed]:
    """What Python needs, as one array since each one read back costs as much as the step; and what it carries."""
    (strategy, plan, run), move = stage, stage.strategy.moves[index]
    over = driver.stage_is_over(move, state, plan, run, tally)
    x, inside, asked, counted = driver.propose(move, run, state, tally)
    header = jnp.stack([over, tally.best.value, strategy.iteration(tally), len(x)])
    return jnp.concatenate([header, inside, x.ravel()]), pack(
        _Carried(x, inside, asked, counted, move.report(state, plan))
    )


@functools.partial(jax.jit, static_argnames="index")
def _begin(index: int, stage: _Stage, tally: Tally) -> tuple[Packed, Array, Packed]:
    state, tally = driver.begin_stage(stage.strategy.moves[index], stage.plan, stage.run, tally)
    return pack(stage), *_proposal(index, stage, state, tally)


def _score(x: Array, inside: Array, table: Array, inequalities: int, run: Run) -> Scored:
    return driver.score(x, inside, table[:, 0], table[:, 1 : 1 + inequalities], table[:, 1 + inequalities :], run)


@functools.cache
def _advance(index: int, inequalities: int) -> Callable[..., tuple[Array, Packed]]:
    """Record one generation and propose the next, in a single dispatch."""

    def advance(fixed: Packed, carried: Packed, table: Array, calls: Array) -> tuple[Array, Packed]:
        stage, (x, inside, state, tally, _) = fixed.unpack(), carried.unpack()
        scored = _score(x, inside, table, inequalities, stage.run)
        return _proposal(
            index, stage, *driver.record(stage.strategy.moves[index], stage.run, state, tally, scored, calls)
        )

    return advance


@jax.jit
def _end_stage(strategy: Strategy, plan: Plan, run: Run, carried: Packed) -> tuple[Plan, Tally, Array]:
    last = carried.unpack()
    tally = last.tally._replace(generation=last.tally.generation - 1)  # its last proposal is dropped
    plan = driver.next_plan(strategy, plan._replace(report=last.report), run, tally)
    return plan, tally, driver.run_is_over(plan, run, tally)


@jax.jit
def _first(strategy: Strategy, run: Run) -> tuple[Plan, Tally, bool]:
    return strategy.first_plan(run), driver.first_tally(run), False


@functools.partial(jax.jit, static_argnames=("inequalities", "population"))
def _inherit(
    strategy: Strategy, inequalities: int, population: int, run: Run, tally: Tally, x: Array, table: Array, calls: Array
) -> tuple[Plan, Tally, Array]:
    scored = _score(x, jnp.ones(len(x), bool), table, inequalities, run)
    tally = driver.count(tally, scored, calls)
    tally = tally._replace(generation=jnp.maximum(tally.generation, (tally.nfev - 1) // population))
    fittest = jnp.resize(jnp.argsort(scored.cost), (population,))
    earlier = jax.tree.map(lambda field: field[fittest], scored.generation)
    plan = strategy.resumed_plan(earlier, run, tally, driver.context_of(run, tally))
    return plan, tally, driver.run_is_over(plan, run, tally)


_conclude = jax.jit(driver.conclude)


def _in_float64(method: Callable[..., Any]) -> Any:
    """The flag is set only around our own steps, so that the user's function runs under the user's."""

    @functools.wraps(method)
    def wrapped(*args: Any) -> Any:
        with jax.enable_x64(True):
            return method(*args)

    return wrapped


class Stepper:
    """Evaluate ``points`` and ``tell`` their outcomes, until ``done``.

    ``value`` is the best so far, and ``iteration`` is its place in the history.
    """

    _carried: Packed

    @_in_float64
    def __init__(self, method: methods.Method, traits: Traits, run: Run, sign: int) -> None:
        self._method, self._traits, self._run, self._sign = method, traits, jax.device_put(run), sign
        self._strategy = jax.device_put(methods.strategy_for(method, traits))
        self._device, self._constraints_are_counted = xla.devices()[0], False
        self.done, self.value, self.iteration = False, np.nan, 0
        self._start_stage(*_first(self._strategy, self._run))

    def _start_stage(self, plan: Plan, tally: Tally, over: Any) -> None:
        self._plan, self._tally, self.done = plan, tally, bool(over)
        if not self.done:
            self._index = int(plan.move)
            self._fixed, *proposal = _begin(self._index, _Stage(self._strategy, plan, self._run), tally)
            self._step: Callable[..., Any] | None = None
            self._take(*proposal)

    def _take(self, news: Array, carried: Packed) -> None:
        if self._step is not None and carried.layout is not self._carried.layout:
            self._step = None  # an algorithm's state has changed its types
        numbers, self._carried = np.asarray(news), carried
        over, value, iteration, rows = numbers[:4].tolist()
        self.value, self.iteration = self._sign * value, max(int(iteration), 0)
        self._inside = numbers[4 : 4 + int(rows)] > 0
        self.points = numbers[4 + int(rows) :].reshape(int(rows), -1)[self._inside]
        if over:
            self._start_stage(*_end_stage(self._strategy, self._plan, self._run, carried))

    def _table(self, outcomes: list[Outcome]) -> np.ndarray:
        """A row of value and constraints for each outcome. The first that succeeds shows how many there are."""
        sizes = {(len(outcome.inequalities), len(outcome.equalities)) for outcome in outcomes if not outcome.error}
        if sizes and not self._constraints_are_counted:
            inequalities, equalities = min(sizes)
            self._traits = replace(self._traits, inequalities=inequalities, equalities=equalities)
            self._strategy = jax.device_put(methods.strategy_for(self._method, self._traits))
            self._constraints_are_counted, self._step = True, None
        if sizes - {(self._traits.inequalities, self._traits.equalities)}:
            raise ValueError("constraints and equalities must each return the same number of values at every point.")
        failed = (np.nan,) * (1 + self._traits.inequalities + self._traits.equalities)
        rows = [
            failed if one.error else (self._sign * one.value, *one.inequalities, *one.equalities) for one in outcomes
        ]
        return np.array(rows).reshape(len(outcomes), len(failed))

    @_in_float64
    def tell(self, outcomes: list[Outcome], calls: int) -> None:
        """``calls`` is how many of them were not cached repeats."""
        rows = self._table(outcomes)
        table = np.full((len(self._inside), rows.shape[1]), np.nan)
        table[self._inside] = rows
        inputs = self._fixed, self._carried, table, np.int32(calls)
        if self._step is None:
            self._step = xla.compiled(_advance(self._index, self._traits.inequalities), self._device, *inputs)
        self._take(*self._step(*inputs))

    @_in_float64
    def inherit(self, x: np.ndarray, outcomes: list[Outcome], calls: int) -> None:
        """Take in an earlier run's trials, ``calls`` of which are not counted yet, and go on from their best."""
        table, tally = self._table(outcomes), self._latest_tally()
        was_done, plan = self.done, self._plan
        sizes = self._traits.inequalities, self._traits.population
        resumed, tally, over = _inherit(self._strategy, *sizes, self._run, tally, x, table, np.int32(calls))
        self._start_stage(plan if was_done else resumed, tally, was_done or over)
        self.value, self.iteration = self._sign * float(tally.best.value), int(self._strategy.iteration(tally))

    @_in_float64
    def conclude(self) -> tuple[list[float], float, float, Status, int]:
        """The answer with its value and violation, the status and the count of failures."""
        tally = self._latest_tally()
        best, status = jax.device_get(_conclude(self._strategy, self._plan, self._run, tally))
        outcome = self._sign * best.value.item(), best.violation.item()
        return best.x.tolist(), *outcome, Status(int(status)), int(tally.failures)

    def _latest_tally(self) -> Tally:
        return self._tally if self.done else self._carried.unpack().tally
