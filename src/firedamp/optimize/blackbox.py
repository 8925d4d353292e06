"""Optimise any Python function."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from firedamp.optimize import methods, settings
from firedamp.optimize.checkpoint import Checkpoint
from firedamp.optimize.evaluator import Evaluator, Functions
from firedamp.optimize.methods.aft_plus import AFTPlus
from firedamp.optimize.optimizer import Optimizer
from firedamp.optimize.result import Result
from firedamp.optimize.space import Space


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
    x : ndarray or dict
        The point that has it.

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
    x: Any = None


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
    space : array-like of shape (D, 2), scipy.optimize.Bounds, or dict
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
        Called with a ``Progress`` after each generation that had new points. If it raises ``StopIteration``, the
        search returns the best so far. What it returns is ignored.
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
    options = settings.options_among(locals())
    settings.check_function(fun)
    optimizer = Optimizer(space, seed=seed, cache=cache, **options)
    evaluator = Evaluator(Functions(fun, constraints, equalities, tuple(args), batched), executor)
    if checkpoint is not None:
        problem = {
            "method": method if isinstance(method, str) else "aft+" if isinstance(method, AFTPlus) else type(method),
            "population": int(population or settings.USUAL_POPULATION),
            "seed": int(seed),
            "args": tuple(args),
            "maximize": bool(maximize),
            "cache": bool(cache and not noisy),
        }
        _resume(optimizer, evaluator, checkpoint, Space(space), problem)

    stopped = bool(optimizer._trials.calls) and _report(optimizer, progress)
    while not (optimizer.done or stopped):
        optimizer._record(evaluator.evaluate(optimizer.ask()))
        stopped = progress is not None and _report(optimizer, progress)
    evaluator.raise_if_broken(at_end=True)
    return optimizer.result()


def _report(optimizer: Optimizer, progress: Callable[[Progress], object] | None) -> bool:
    """Whether ``progress``, once told, stops the run."""
    try:
        if progress is not None:
            progress(Progress(*optimizer._progress()))
    except StopIteration:
        return True
    return False


def _resume(
    optimizer: Optimizer, evaluator: Evaluator, path: str | os.PathLike[str], space: Space, problem: dict[str, Any]
) -> None:
    parameters = [(name, (type(parameter), vars(parameter))) for name, parameter in space.parameters.items()]
    checkpoint = Checkpoint(path, {"space": (space.box, parameters), **problem})
    stored = checkpoint.load()
    known = {code: (value, *g, *h) for (code, _), (value, error, g, h) in stored.items() if not error}
    evaluator.has_returned = bool(known)
    # No name or hash tells whether two functions are the same, but their values do.
    if known and problem["cache"]:
        code = (max if problem["maximize"] else min)(known, key=lambda code: known[code][0])
        ((value, _, g, h),) = evaluator.evaluate(space.arguments(np.frombuffer(code)[None]))
        if len(known[code]) != 1 + len(g + h) or not np.allclose([value, *g, *h], known[code], rtol=1e-6, atol=0):
            raise checkpoint.mismatch("function values; pass noisy=True or cache=False if the function is noisy")
    optimizer._resume(stored, checkpoint.add)
