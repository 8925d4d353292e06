"""Our optimisers as a ``method`` of ``scipy.optimize.minimize``."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from firedamp.optimize import settings
from firedamp.optimize.blackbox import Progress, search

_SCIPY_NAMES = {"maxfev": "max_evals", "maxfun": "max_evals", "maxiter": "iterations"}
_OURS = inspect.signature(search).parameters.keys() - {"fun", "space", "progress"}


def scipy_method(
    fun: Callable[..., Any],
    x0: Any,
    args: tuple[Any, ...] = (),
    *,
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., Any] | None = None,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    disp: bool = False,
    **options: Any,
) -> Any:
    """Run ``search`` from SciPy, as ``scipy.optimize.minimize(fun, x0, bounds=bounds, method=scipy_method)``.

    Parameters
    ----------
    fun, x0, args
        As for SciPy. An ``x0`` outside the bounds is moved onto them.
    bounds : sequence of (low, high), or scipy.optimize.Bounds
        They must be finite, since the search is global.
    constraints : dict, LinearConstraint, NonlinearConstraint, or a list of them
        As for SciPy, where "ineq" means >= 0.
    callback : callable, optional
        ``callback(xk)`` or ``callback(intermediate_result)``, called with the best point after each iteration.
        It may raise ``StopIteration``.
    jac, hess, hessp
        Not used.
    disp : bool, default False
        Print how the run ended.
    **options
        ``tol``, ``maxfev``, ``maxiter``, and those of ``search``, such as ``seed`` and ``method``. Others give
        an ``OptimizeWarning``.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With ``x``, ``fun``, ``success``, ``message``, ``nfev``, ``nit``, ``maxcv`` and ``converged``. ``status`` is
        0 on success, 99 if ``callback`` stopped the run, and else the number of our ``Status``.

    Examples
    --------
    >>> import scipy.optimize
    >>> scipy.optimize.minimize(scipy.optimize.rosen, [0, 0], bounds=[(-2, 2)] * 2, method=scipy_method).x.round(4)
    array([1., 1.])
    """
    from scipy.optimize import OptimizeResult, OptimizeWarning  # its caller has loaded SciPy already

    x0 = np.atleast_1d(np.asarray(x0, np.float64))
    box = _box(bounds, len(x0))
    x0 = np.clip(x0, *box.T)
    options = {_SCIPY_NAMES.get(name, name): value for name, value in options.items() if value is not None}
    if unknown := sorted(options.keys() - _OURS):
        warnings.warn(f"Unknown solver options: {', '.join(unknown)}", OptimizeWarning, stacklevel=3)
    options = {name: options[name] for name in options.keys() & _OURS}
    for name in options.keys() & {"max_evals", "iterations"}:
        options[name] = int(options[name])  # SciPy takes 1e4
    reported, stopped = 0, False

    def report(now: Progress) -> None:
        nonlocal reported, stopped
        if callback is not None and now.iteration > reported:
            reported, stopped = now.iteration, True
            if _wants_result(callback):
                callback(intermediate_result=OptimizeResult(x=now.x, fun=now.fun, nit=now.iteration, nfev=now.nfev))
            else:
                callback(now.x)
            stopped = False

    limits = _Limits(constraints)
    result = search(
        lambda x: fun(x, *args),
        box,
        x0=x0,
        constraints=limits.inequalities if limits.parts else None,
        equalities=limits.equalities if limits.parts else None,
        progress=None if callback is None else report,
        **options,
    )
    success = bool(result.success) and not stopped
    if disp:
        print(f"{result.message} Value: {result.fun:.6g}. Evaluations: {result.nfev}.")
    return OptimizeResult(
        x=result.x,
        fun=result.fun,
        success=success,
        status=0 if success else 99 if stopped else int(result.status),
        message=result.message,
        nfev=result.nfev,
        nit=result.nit,
        maxcv=result.violation,
        converged=bool(result.converged),
    )


def _wants_result(callback: Callable[..., Any]) -> bool:
    try:
        return set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except ValueError:  # some built-in functions have no signature
        return False


def _box(bounds: Any, dimension: int) -> np.ndarray:
    box = np.array(settings.as_rows([(None, None)] if bounds is None else bounds), np.float64)
    if not np.isfinite(box).all():
        raise ValueError("scipy_method searches a whole box, so it needs finite bounds on every coordinate.")
    if box.shape not in ((1, 2), (dimension, 2)):
        raise ValueError(f"bounds needs a (low, high) pair for each of x0's {dimension} coordinates, not {box.shape}.")
    return np.broadcast_to(box, (dimension, 2))


def _as_range(constraint: Any) -> tuple[Callable[..., Any], Any, Any]:
    """Any of SciPy's constraints as a function, and the least and most that it may be."""
    if not isinstance(constraint, dict):
        return (
            (lambda x: constraint.A @ x) if hasattr(constraint, "A") else constraint.fun,
            constraint.lb,
            constraint.ub,
        )
    kind = str(constraint.get("type")).lower()
    if kind not in ("eq", "ineq") or "fun" not in constraint:
        raise ValueError(f"A constraint needs a 'type' of 'eq' or 'ineq', and a 'fun', not {constraint!r}.")
    return lambda x: constraint["fun"](x, *constraint.get("args", ())), 0, 0 if kind == "eq" else np.inf


class _Limits:
    """SciPy's constraints in our two forms. Each of its functions is called once for a point."""

    def __init__(self, constraints: Any) -> None:
        given = [constraints] if isinstance(constraints, dict) or not np.iterable(constraints) else constraints
        self.parts = [_as_range(one) for one in given if one is not None]
        self._last: tuple[bytes, list[Any]] = b"", []

    def _at(self, x: np.ndarray) -> list[Any]:
        last = self._last
        if last[0] != x.tobytes():
            rows = [np.broadcast_arrays(np.ravel(function(x.copy())), low, high) for function, low, high in self.parts]
            self._last = last = x.tobytes(), [np.concatenate(column, dtype=float) for column in zip(*rows, strict=True)]
        return last[1]

    def inequalities(self, x: np.ndarray) -> np.ndarray:
        values, low, high = self._at(x)
        above, below = (low != high) & (high < np.inf), (low != high) & (low > -np.inf)
        return np.concatenate([values[above] - high[above], low[below] - values[below]])

    def equalities(self, x: np.ndarray) -> np.ndarray:
        values, low, high = self._at(x)
        return values[low == high] - low[low == high]
