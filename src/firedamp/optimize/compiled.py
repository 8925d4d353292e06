"""A whole run as one compiled loop."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize import driver, methods, xla
from firedamp.optimize.moves.common import is_continuous
from firedamp.optimize.moves.fit_statistics import standard_errors
from firedamp.optimize.objective import Objective
from firedamp.optimize.parameters import Parameters
from firedamp.optimize.result import Result
from firedamp.optimize.settings import Budget
from firedamp.optimize.strategy import Move, Plan, Run, Strategy, Tally, Traits
from firedamp.optimize.tracing import TracedFunction


@jax.tree_util.register_static
@dataclass(frozen=True)
class Flags:
    sign: int
    gives_residuals: bool
    noisy: bool
    keep_history: bool


class Problem(NamedTuple):
    """Everything but the function's arguments. Only the values of its arrays can change without compiling again."""

    function: TracedFunction
    method: Any
    run: Run
    budget: Budget
    flags: Flags
    parameters: Parameters | None


class _Progress(NamedTuple):
    plan: Plan
    tally: Tally
    history: Array


def solve(problem: Problem, args: tuple[Any, ...]) -> Result:
    return in_users_terms(problem, solve_in_coordinates(problem, args))


def in_users_terms(problem: Problem, result: Result) -> Result:
    if problem.parameters is None:
        return result
    stderr = None if result.stderr is None else problem.parameters.errors(result.x, result.stderr)
    return replace(result, x=problem.parameters.values(result.x), stderr=stderr)


def objective_of(problem: Problem, args: tuple[Any, ...], point: Array) -> Objective:
    run = jax.tree.map(jnp.asarray, problem.run)
    return Objective(problem.function, args, problem.flags.gives_residuals, problem.flags.sign, run, point)


def solve_in_coordinates(problem: Problem, args: tuple[Any, ...]) -> Result:
    loop = Loop(problem, args)
    return loop.result(loop.run_stages(loop.start()))


class Loop:
    """The parts of a run, to be traced."""

    def __init__(self, problem: Problem, args: tuple[Any, ...]) -> None:
        self.problem, self.objective = problem, objective_of(problem, args, problem.run.lower)
        self.run, (outputs, inequalities, equalities) = self.objective.run, self.objective.sizes
        traits = Traits(
            dimension=len(self.run.lower),
            population=problem.budget.population,
            derivatives=self.objective.derivatives,
            noisy=problem.flags.noisy,
            inequalities=inequalities,
            equalities=equalities,
            residuals=outputs * problem.flags.gives_residuals,
            discrete=0 if problem.parameters is None else problem.parameters.discrete,
        )
        self.strategy = methods.strategy_for(problem.method, traits)

    def start(self) -> _Progress:
        length = self.problem.budget.iterations + 1 if self.problem.flags.keep_history else 0
        history = jnp.full(length, jnp.nan, self.run.lower.dtype)
        return _Progress(self.strategy.first_plan(self.run), driver.first_tally(self.run), history)

    def is_over(self, progress: _Progress) -> Array:
        return driver.run_is_over(progress.plan, self.run, progress.tally)

    def stage(self, index: int, progress: _Progress) -> _Progress:
        chosen = progress.plan.move == index
        return _run_stage(self.strategy, self.strategy.moves[index], self.objective, chosen, progress)

    def run_stages(self, progress: _Progress, left_out: tuple[int, ...] = (), resumed: Any = False) -> _Progress:
        """To the end of the run, or to a move that is ``left_out``. It is ``resumed`` once that stage has been run."""

        def goes_on(carry: tuple[_Progress, Any]) -> Array:
            progress, resumed = carry
            return resumed | ~reduce(or_, [progress.plan.move == k for k in left_out], self.is_over(progress))

        def next_stage(carry: tuple[_Progress, Any]) -> tuple[_Progress, Any]:
            stages = [
                (lambda same: same) if k in left_out else partial(xla.one_kernel, partial(self.stage, k))
                for k in range(len(self.strategy.moves))
            ]
            plan, tally, history = lax.switch(carry[0].plan.move, stages, carry[0])
            plan = xla.one_kernel(partial(driver.next_plan, self.strategy), plan, self.run, tally)
            return _Progress(plan, tally, history), False

        return lax.while_loop(goes_on, next_stage, (progress, resumed))[0]

    def result(self, progress: _Progress) -> Result:
        (plan, tally, history), flags = progress, self.problem.flags
        best, status = driver.conclude(self.strategy, plan, self.run, tally)
        iteration = self.strategy.iteration(tally)
        history = jnp.where(jnp.arange(len(history)) >= jnp.minimum(iteration, len(history) - 1), best.value, history)
        stderr = _standard_errors(self.objective, best.x, best.value) if flags.gives_residuals else None
        value, history = flags.sign * best.value, flags.sign * history
        return Result(best.x, value, tally.nfev, iteration, history, tally.failures, status, best.violation, stderr)


def _run_stage(strategy: Strategy, move: Move, objective: Objective, chosen: Array, progress: _Progress) -> _Progress:
    """Under ``vmap`` every stage is entered, so one that is not ``chosen`` must end at once."""
    plan, run = progress.plan, objective.run

    def goes_on(carry: tuple[Any, Tally, Array]) -> Array:
        state, tally, _ = carry
        return chosen & ~driver.stage_is_over(move, state, plan, run, tally)

    def generation(carry: tuple[Any, Tally, Array]) -> tuple[Any, Tally, Array]:
        state, tally, history = carry
        x, inside, state, tally = driver.propose(move, run, state, tally)
        scored = objective.score(x, inside, move.derivatives)
        state, tally = driver.record(move, run, state, tally, scored, inside.sum(dtype=jnp.int32))
        if len(history):
            place = strategy.iteration(tally)  # past the end, the last entry is written again
            history = lax.dynamic_update_index_in_dim(history, tally.best.value, place, 0, allow_negative_indices=False)
        return state, tally, history

    first = *driver.begin_stage(move, plan, run, progress.tally), progress.history
    state, tally, history = lax.while_loop(goes_on, generation, first)
    return _Progress(plan._replace(report=move.report(state, plan)), tally, history)


def _standard_errors(objective: Objective, x: Array, sum_of_squares: Array) -> Array:
    if objective.mode is None:
        return jnp.full_like(x, jnp.nan)
    model = objective.gauss_newton(x)
    errors = standard_errors(model.hessian, model.residuals, is_continuous(objective.run))
    return jnp.where(jnp.isfinite(sum_of_squares), errors, jnp.nan)
