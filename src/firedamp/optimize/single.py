"""One compiled run: ``minimize`` and ``least_squares``."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from firedamp.optimize import compiled, implicit, on_demand, settings, xla
from firedamp.optimize.methods import Method
from firedamp.optimize.methods.aft_plus import AFTPlus
from firedamp.optimize.problem import least_squares_settings, prepare
from firedamp.optimize.result import Result
from firedamp.optimize.settings import Settings


def _run(fun: Callable[..., Any], bounds: Any, seed: Any, args: Any, given: Settings, gives_residuals: bool) -> Result:
    seed, args = settings.one_seed(seed), settings.as_arguments(args)
    problem, x64 = prepare(fun, bounds, args, seed, given, gives_residuals=gives_residuals)
    problem = problem._replace(run=problem.run._replace(seed=seed))
    with jax.enable_x64(x64):
        if xla.is_traced(problem, args):
            return implicit.solve(problem, args)
        device = xla.devices()[0]
        inputs = jax.tree.map(
            lambda leaf: jax.device_put(leaf, device) if isinstance(leaf, jax.Array) else leaf, (problem, args)
        )
        if isinstance(given.algorithm, AFTPlus) and given.tol > 0:
            result = on_demand.solve(device, *inputs)
        else:
            result = xla.compiled(compiled.solve, device, *inputs)(*inputs)
        # NumPy keeps float64 whatever JAX's mode.
        return jax.tree.map(lambda leaf: np.array(leaf)[()], result)


def minimize(
    fun: Callable[..., Any],
    bounds: Any,
    *,
    method: str | Method = "aft+",
    population: int | None = None,
    iterations: int | None = None,
    max_evals: int | None = None,
    seed: Any = 0,
    args: tuple[Any, ...] = (),
    x0: Any = None,
    step: Any = None,
    tol: float = settings.USUAL_TOL,
    target: Any = None,
    maximize: bool = False,
    noisy: bool = False,
    constraints: Callable[..., Any] | None = None,
    equalities: Callable[..., Any] | None = None,
    equality_tol: float | None = None,
    keep_history: bool = True,
) -> Result:
    """Find the global minimum of a JAX function ``fun(x, *args)`` over a box, in one compiled loop.

    It works inside ``jit``, ``vmap``, ``scan`` and ``shard_map``. New values of ``bounds``, ``seed``, ``args``, ``x0``,
    ``target`` or of arrays that ``fun`` reads do not recompile. ``fun`` is never called outside the box, and a NaN or
    infinite value loses to every finite one.

    ``Result.x`` and ``Result.fun`` can be differentiated with respect to ``args``, the bounds and whatever the
    functions close over. Where the solution has no derivative that raises ``ValueError``, or under ``jit`` or ``vmap``
    gives NaN.

    Parameters
    ----------
    fun : callable
        Returns one number for one point.
    bounds : array-like of shape (D, 2), scipy.optimize.Bounds, or pytree
        A (low, high) row per coordinate, and ``x`` is an array. Or a dict or other pytree of ``(low, high)``,
        ``Float`` and ``Int``, whose ends may be arrays, and ``x`` is such a tree.
        The run is in float64, unless this is a float32 array or the arrays in
        ``args`` and ``x0`` are all float32. Inside a JAX transformation it follows JAX's own mode.
    method : str, AFTPlus or Algorithm, default "aft+"
        A name from ``METHODS``, or an object.
    population : int, optional
        Points in a generation. By default "aft+" suits it to the budget and dimension; others take 30.
    iterations : int, optional
        The budget as generations after the first.
    max_evals : int, optional
        The budget as evaluations. Of two budgets the smaller holds, and with neither it is 10,530.
    seed : int, default 0
        The same one gives the same run.
    args : tuple
        Passed to ``fun`` and the constraints after ``x``.
    x0 : like ``x``, optional
        A start. "aft+" descends from it first; other methods put it in their starting population.
    step : float or array-like of shape (D,), optional
        The size of the first move from ``x0``; for a pytree of bounds, as a share of each range.
    tol : float, default 1e-9
        "aft+" stops when independent restarts agree to this relative difference in value. 0 spends the budget.
    target : float, optional
        Stop once a value is at least this good, and not before.
    maximize : bool, default False
        Find the greatest value instead.
    noisy : bool, default False
        The function's values are noisy. ``x`` is then the centre that the population settles on, and ``fun``
        the mean of fresh evaluations there, which take the last tenth of the budget.
    constraints : callable, optional
        ``g(x, *args)``, an array that is all <= 0 where ``x`` is feasible. A feasible point beats any other;
        the others rank by their summed violation.
    equalities : callable, optional
        ``h(x, *args)``, an array that is all 0 where ``x`` is feasible.
    equality_tol : float, optional
        How far from 0 those may be: 1e-6 by default, or 1e-4 in float32.
    keep_history : bool, default True
        ``False`` leaves ``history`` empty, to save memory in a large batch.

    Returns
    -------
    Result
        Of NumPy arrays, or of JAX's inside a transformation.

    Examples
    --------
    >>> result = minimize(lambda x: ((x - 3) ** 2).sum(), [(0, 10_000)] * 2)
    >>> result.x.round(6), bool(result.converged)
    (array([3., 3.]), True)
    """
    return _run(fun, bounds, seed, args, Settings(**settings.options_among(locals())), gives_residuals=False)


def least_squares(
    residuals: Callable[..., Any],
    bounds: Any,
    *,
    args: tuple[Any, ...] = (),
    x0: Any = None,
    seed: Any = 0,
    **options: Any,
) -> Result:
    """Fit parameters within a box, so that the squares of ``residuals(x, *args)`` have the least sum.

    It needs no guess: Levenberg-Marquardt descends from the best of some random points, until the restarts agree or a
    fit clearly leaves only noise. With n residuals r, p free parameters, the Jacobian J and a diagonal damping L::

        step = -inverse(J^T J + L) J^T r        stderr = sqrt(diagonal(r^T r / (n - p) inverse(J^T J)))

    It runs in float64, unless ``bounds`` is a float32 array or the call is inside a JAX transformation in 32-bit mode.

    Parameters
    ----------
    residuals : callable
        A JAX function that returns model minus data, as an array of any shape. To weigh points, divide each by
        its standard deviation.
    bounds : array-like of shape (D, 2), scipy.optimize.Bounds, or pytree
        As for ``minimize``. Equal ends hold a parameter fixed.
    args : tuple
        Passed to ``residuals`` after ``x``.
    x0 : like ``x``, optional
        A guess. It saves time, and a poor one does no harm.
    seed : int, default 0
        The same one gives the same run.
    **options
        As for ``minimize``: ``max_evals`` (40,000), ``tol`` (1e-7), ``keep_history`` (False), ``step``,
        ``target``, ``population``, ``iterations`` and ``method``.

    Returns
    -------
    Result
        ``fun`` is the sum of squares. ``stderr`` is infinite for a parameter that the data do not determine,
        NaN if the function has no derivative, and only a rough guide for a parameter on a bound.

    Examples
    --------
    >>> pressure = np.array([0.5, 1, 2, 3, 4, 6])
    >>> volume = np.array([7.6, 11.9, 17.2, 19.9, 21.9, 24.0])
    >>> fit = least_squares(lambda x: x[0] * pressure / (x[1] + pressure) - volume, [(0, 100), (0, 20)])
    >>> fit.x.round(2), fit.stderr.round(2)
    (array([30.01,  1.5 ]), array([0.18,  0.03]))
    """
    return _run(residuals, bounds, seed, args, least_squares_settings(x0=x0, **options), gives_residuals=True)
