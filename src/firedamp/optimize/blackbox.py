"""Optimise any Python function."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from firedamp.optimize import methods, settings
from firedamp.optimize.checkpoint import Checkpoint
from firedamp.optimize.methods.aft_plus import AFTPlus, guides
from firedamp.optimize.result import Result, Status
from firedamp.optimize.space import Space
from firedamp.optimize.stepper import Stepper
from firedamp.optimize.strategy import Traits
from firedamp.optimize.trials import Evaluator, Log, Objective


class Progress(NamedTuple):
    """How far a ``search`` has come, as its ``progress`` function is told after each generation.

    Attributes
    ----------
    iteration : int
        Iterations done after the starting population.
    iterations : int
        Iterations planned.
    nfev : int
        Evaluations so far.
    fun : float
        The best value so far.

    Examples
    --------
    >>> result = search(sum, [(0, 1)], method="random", iterations=2, progress=lambda now: print(now.nfev))
    30
    60
    90
    """

    iteration: int
    iterations: int
    nfev: int
    fun: float


def _resume(path: str | os.PathLike[str], evaluator: Evaluator, sign: float, **problem: Any) -> Checkpoint:
    import joblib

    checkpoint = Checkpoint(path, {part: joblib.hash(_plain(value)) for part, value in problem.items()})
    evaluator.restore(checkpoint.load())
    # No name or hash tells whether two functions are the same, but their values do.
    if evaluator.known and evaluator.cache:
        (code, _), then = min(evaluator.known.items(), key=lambda trial: sign * trial[1].value)
        before, now = ([one.value, *one.inequalities, *one.equalities] for one in (then, *evaluator.call([code])))
        if len(before) != len(now) or not np.allclose(now, before, rtol=1e-6, atol=0):
            raise checkpoint.mismatch("function values; pass noisy=True or cache=False if the function is noisy")
    return checkpoint


def _plain(tree: Any) -> Any:
    """Functions and classes by name, since a lambda cannot be pickled for hashing."""
    return jax.tree.map(lambda leaf: getattr(leaf, "__qualname__", leaf), tree)


def search(
    fun: Callable[..., Any],
    space: Any,
    *,
    method: str | methods.Method = "aft+",
    population: int | None = None,
    iterations: int | None = None,
    max_evals: int | None = None,
    seed: int = 0,
    args: tuple[Any, ...] = (),
    x0: Any = None,
    step: Any = None,
    tol: float = settings.USUAL_TOL,
    target: float | None = None,
    maximize: bool = False,
    noisy: bool = False,
    constraints: Callable[..., Any] | None = None,
    equalities: Callable[..., Any] | None = None,
    equality_tol: float | None = None,
    cache: bool = True,
    batched: bool = False,
    progress: Callable[[Progress], object] | None = None,
    executor: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Result:
    """Find the global minimum of any Python function ``fun(x, *args)``.

    A call that raises, or returns NaN or infinity, is recorded in ``Result.trials`` and loses. If every call at the
    start raises, so does the search. It runs in float64, whatever JAX's mode, and every call counts against the
    budget, finite differences included.

    Parameters
    ----------
    fun : callable
        Returns one number for one point.
    space : array-like of shape (D, 2), or dict
        A (low, high) row per coordinate, and ``x`` is an array; or ``{name: Float | Int | Choice}``, and ``x``
        is a dict.
    method, population, iterations, max_evals, seed, args
        As for ``minimize``.
    x0 : array-like or dict, optional
        A start, in the form of ``x``.
    step : float or array-like, optional
        The first move from ``x0``, in the coordinates' own units; for named parameters, as a share of each
        one's range.
    tol, target, maximize, noisy
        As for ``minimize``.
    constraints, equalities : callable, optional
        As for ``minimize``. They are called like ``fun``, which is also called where they are not met.
    equality_tol : float, default 1e-6
        How far from 0 the equalities may be.
    cache : bool, default True
        Call ``fun`` once for each distinct point. ``noisy=True`` turns it off.
    batched : bool, default False
        ``fun`` takes a generation's new points, as the rows of an array or as a list of dicts, and returns
        their values. So do the constraints.
    progress : callable, optional
        Called with a ``Progress`` after each generation.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where ``fun`` runs. It does not change the result.
    checkpoint : path, optional
        A file that keeps each generation's outcomes. Run again with it to resume; the result is that of an
        uninterrupted run. Failed trials are tried again, and under a new budget no trial is lost. ``fun`` is
        called once more, to check that it is the same function.

    Returns
    -------
    Result
        With ``trials``.

    Raises
    ------
    CheckpointError
        If the checkpoint is damaged or belongs to another problem.
    OSError
        If it cannot be saved, as on a full disk.

    Examples
    --------
    >>> from firedamp.optimize import Int
    >>> search(lambda x: (3 * x["n"] - 2) ** 2, {"n": Int(-100, 100)}, max_evals=50).x
    {'n': 1}
    """
    settings.check_functions(fun, constraints, equalities)
    chosen, space, sign, cache = methods.resolve(method), Space(space), -1 if maximize else 1, cache and not noisy
    budget = settings.plan_budget(chosen, len(space.box), population, iterations, max_evals, noisy)
    run = settings.make_run(
        budget,
        *space.box.T,
        tol=tol,
        equality_tol=equality_tol,
        x0=None if x0 is None else space.coordinates(x0),
        step=step,
        target=target,
        maximize=maximize,
    )._replace(seed=settings.one_seed(seed), grid=space.grid())
    traits = Traits(
        dimension=len(space.box),
        population=budget.population,
        derivatives="differences",
        noisy=bool(noisy),
        guided=isinstance(chosen, AFTPlus)
        and guides(chosen, budget.max_evals, len(space.box), x0 is not None and not space.discrete),
        discrete=space.discrete,
        options=space.options,
    )
    evaluator = Evaluator(Objective(fun, constraints, equalities, tuple(args), batched), space, executor, cache)
    store = None
    if checkpoint is not None:
        described = {name: (type(p), vars(p)) for name, p in space.parameters.items()}
        store = _resume(
            checkpoint,
            evaluator,
            sign,
            space=(space.box, list(described.items())),
            method=method if isinstance(method, str) else "aft+" if isinstance(method, AFTPlus) else type(method),
            population=int(population or settings.USUAL_POPULATION),
            seed=int(seed),
            args=tuple(args),
            maximize=bool(maximize),
            cache=bool(cache),
        )

    log = Log(space, constraints is not None or equalities is not None)
    return _run(Stepper(chosen, traits, run, sign), evaluator, store, log, budget, progress)


def _run(
    stepper: Stepper,
    evaluator: Evaluator,
    store: Checkpoint | None,
    log: Log,
    budget: settings.Budget,
    progress: Callable[[Progress], object] | None,
) -> Result:
    space, history, reached = evaluator.space, np.full(budget.iterations + 1, np.nan), 0
    while (not stepper.done or evaluator.unvisited) and not evaluator.has_tried_everything:
        codes = [] if stepper.done else [space.code(point) for point in stepper.points.tolist()]
        inherits = stepper.done or evaluator.has_left_the_stored_path(codes)
        if inherits:
            codes = [code for code, _ in evaluator.unvisited]
        outcomes, repeats, new = evaluator.evaluate(codes)
        if store is not None:
            store.add(new)
        if inherits:
            evaluator.unvisited.clear()
            points = np.array([space.point(code) for code, _ in evaluator.known])
            stepper.inherit(points, list(evaluator.known.values()), repeats.count(False))
        else:
            stepper.tell(outcomes, repeats.count(False))
        evaluator.raise_if_broken(stepper.done or evaluator.has_tried_everything)

        log.generations.append((stepper.iteration, codes, outcomes, repeats))
        place = min(stepper.iteration, budget.iterations)
        history[reached + 1 : place], history[place], reached = history[reached], stepper.value, place
        if progress is not None:
            progress(Progress(place, budget.iterations, evaluator.calls, stepper.value))

    x, value, violation, status, failures = stepper.conclude()
    if status == Status.BUDGET_SPENT and evaluator.has_tried_everything:
        status = Status.EXHAUSTED
    history[reached:] = value
    best = space.argument(space.code(x))
    return Result(best, value, evaluator.calls, stepper.iteration, history, failures, status, violation, _trials=log)
