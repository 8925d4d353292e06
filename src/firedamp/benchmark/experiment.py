"""Compare optimisers: check what is asked for, and pair each method with each problem."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from firedamp._files import PathLike
from firedamp.benchmark import suites
from firedamp.benchmark.comparison import Comparison, Optimum
from firedamp.benchmark.problem import Problem, can_compile
from firedamp.benchmark.runs import Pairing, check_generation_size, is_ours
from firedamp.benchmark.schedule import Cell, OnProgress, run_cells
from firedamp.errors import InputError, quoted
from firedamp.optimize import METHODS, AFTPlus

USUAL_POPULATION = 30
# Compiled runs are too quick to be worth sending or saving one at a time. A JAX function that is called from Python
# is compiled for each task.
_COMPILED_RUNS_PER_TASK, _JITTED_RUNS_PER_TASK = 32, 5


def _count(name: str, value: Any, least: int, most: int = 2**31 - 1) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def _check_names(names: list[str], what: str) -> None:
    if not names:
        raise InputError(f"Give at least one {what}.")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"More than one {what} is named {name!r}. Pass a dict, whose keys are their names.")


def _method(given: Any) -> Any:
    if isinstance(given, str):
        if given not in METHODS:
            raise InputError(f"There is no method {given!r}. There are: {quoted(list(METHODS))}.")
        return METHODS[given]
    if isinstance(given, type):
        raise InputError(f"{given.__name__} is a class. Pass an object of it, as {given.__name__}().")
    if not (is_ours(given) or callable(given)):
        raise InputError(
            f"{given!r} is no method. Pass a name, an object with init, ask and tell, "
            "or a function of (fun, bounds, max_evals, seed)."
        )
    return given


def named_methods(methods: Any) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        names, given = list(map(str, methods)), list(methods.values())
    else:
        alone = isinstance(methods, str) or is_ours(methods) or not isinstance(methods, Iterable)
        given = [methods] if alone else list(methods)
        names = [one if isinstance(one, str) else getattr(one, "__name__", type(one).__name__) for one in given]
    _check_names(names, "method")
    return dict(zip(names, map(_method, given), strict=True))


def _problem(given: Any, dimension: int, name: str | None = None) -> Problem:
    if isinstance(given, str):
        (given,) = suites.classic(dimension, [given])
    if isinstance(given, tuple) and len(given) == 2 and callable(given[0]):
        given = Problem(getattr(given[0], "__name__", type(given[0]).__name__), *given)
    if not isinstance(given, Problem):
        raise InputError(f"{given!r} is no problem. Pass Problem(name, fun, bounds), or a test function's name.")
    return given if name is None else replace(given, name=name)


def _named_problems(problems: Any, dimension: int) -> list[Problem]:
    if isinstance(problems, Mapping):
        found = [_problem(given, dimension, str(name)) for name, given in problems.items()]
    else:
        alone = isinstance(problems, str) or not isinstance(problems, Iterable)
        found = [_problem(given, dimension) for given in ([problems] if alone else problems)]
    _check_names([problem.name for problem in found], "problem")
    return found


def _populations(population: Any, methods: dict[str, Any]) -> dict[str, int | None]:
    ours = [name for name, method in methods.items() if is_ours(method)]
    given = population if isinstance(population, Mapping) else dict.fromkeys(ours, population)
    for name in given.keys() - ours:
        raise InputError(f"population names {name!r}, but it can be set only for {quoted(ours) or 'our methods'}.")
    sizes: dict[str, int | None] = dict.fromkeys(methods)
    for name in ours:
        if given.get(name) is not None:
            sizes[name] = _count("population", given[name], 2)
        elif not isinstance(methods[name], AFTPlus):
            sizes[name] = USUAL_POPULATION
    return sizes


def _cell(name: str, pairing: Pairing) -> Cell:
    is_built_in = type(pairing.method) in map(type, METHODS.values())
    if pairing.population is not None and not is_built_in:
        check_generation_size(pairing.method, pairing.population, pairing.problem.box)
    if not pairing.is_compiled:
        return Cell(pairing.problem.name, name, pairing, _JITTED_RUNS_PER_TASK if pairing.problem.compiled else 1)
    # Others' JAX code may call LAPACK in batches, which can deadlock when several threads do.
    known = pairing.problem.fun is suites.any_classic and is_built_in
    return Cell(pairing.problem.name, name, pairing, _COMPILED_RUNS_PER_TASK, thread_safe=known)


def compare(
    methods: Any,
    problems: Any,
    *,
    runs: int,
    max_evals: int,
    population: int | Mapping[str, int] | None = None,
    dimension: int = 10,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    executor: Any = None,
    progress: OnProgress | None = None,
) -> Comparison:
    """Run every method on every problem, several times and at equal evaluations.

    Runs are in float64. No method is given derivatives, and a proposal outside the box costs an evaluation and loses.

    Parameters
    ----------
    methods : list, or dict by name
        Each is a name from ``firedamp.optimize.METHODS``, an ``Algorithm``, or an outside optimiser: a function of
        ``(fun, bounds, max_evals, seed)`` that calls ``fun`` on one point at a time. Those calls are counted, the
        one past the budget ends the run, and what the optimiser returns is not used.
    problems : list, or dict by name
        Each is a ``Problem``, a pair ``(fun, bounds)``, or the name of a ``classic`` function.
    runs : int
        For each method and problem.
    max_evals : int
        Evaluations for each run.
    population : int or dict, optional
        For all methods but outside ones, or by name. By default it is 30, and "aft+" chooses its own.
    dimension : int, default 10
        Of the functions that are given by name.
    seed : int, default 0
        Run k of every method has the seed ``seed + k``, and meets that seed's instance.
    checkpoint : path, optional
        A folder that keeps finished runs. They are used again only while the problem, the method and the budget
        are the same, down to their code and the values that it refers to.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where whole runs are made. It does not change the result.
    progress : callable, optional
        Called with the names of what has just finished, and the share of all runs that is done.

    Returns
    -------
    Comparison
        With ``runs`` and ``summary``, and methods for further tables and for figures.

    Examples
    --------
    >>> result = compare(["de", "random"], ["sphere"], runs=8, max_evals=900, dimension=2)
    >>> result.summary[["method", "mean_rank", "p_against_best"]].round(4)
       method  mean_rank  p_against_best
    0      de        1.0             NaN
    1  random        2.0          0.0078
    """
    runs, max_evals = _count("runs", runs, 1), _count("max_evals", max_evals, 1)
    seed = _count("seed", seed, 0, 2**32 - runs)
    methods, problems = named_methods(methods), _named_problems(problems, dimension)
    populations = _populations(population, methods)
    problems = [replace(problem, compiled=can_compile(problem, seed)) for problem in problems]
    cells = [
        _cell(name, Pairing(problem, method, populations[name], max_evals))
        for problem in problems
        for name, method in methods.items()
    ]
    folder = None if checkpoint is None else Path(checkpoint)
    results = run_cells(cells, range(seed, seed + runs), executor, folder, progress)
    optima = {problem.name: Optimum(problem.optimum, problem.instance is not None) for problem in problems}
    return Comparison(results, optima, max_evals)
