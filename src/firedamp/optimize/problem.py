"""From the arguments of ``minimize`` and its relatives to a ``Problem``, in the precision that they call for."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from firedamp.optimize import methods, objective, settings, xla
from firedamp.optimize.compiled import Flags, Problem

# Setting the x64 flag would change what these do: random draws differ under it, and the thread that runs callbacks
# does not see it. A function that has them, or reads a value that is being traced, keeps the caller's mode.
_TIED_TO_THE_CALLERS_MODE = {"random_bits", "pure_callback", "io_callback"}
# A fit stops early, so a large budget costs only the hard ones.
_FIT_BUDGET, _FIT_POPULATION, _FIT_TOL = 40_000, 20, 1e-7


def least_squares_options(given: dict[str, Any]) -> dict[str, Any]:
    for name in given.keys() & {"constraints", "equalities", "equality_tol", "maximize", "noisy"}:
        raise TypeError(f"A least-squares fit takes no {name}. Give minimize the sum of squares instead.")
    budget = {} if given.get("iterations") is not None else {"max_evals": _FIT_BUDGET, "population": _FIT_POPULATION}
    return {**budget, "tol": _FIT_TOL, "keep_history": False, **given, "gives_residuals": True}


def _precisions(bounds: Any, others: Any, gives_residuals: bool, traced: bool) -> list[Any]:
    """The float types to try, in order. Only a function that cannot be traced in the first gets the second."""
    if getattr(bounds, "dtype", None) == np.float32:
        return [np.float32]
    if traced or xla.x64_is_on():
        return [jax.dtypes.canonicalize_dtype(np.float64).type]
    given = {str(leaf.dtype) for leaf in jax.tree.leaves((bounds, others)) if hasattr(leaf, "dtype")}
    # Accelerators are built for float32, so there only a float64 array asks for more.
    single = "float32" in given or jax.default_backend() != "cpu"
    return [np.float32] if single and "float64" not in given and not gives_residuals else [np.float64, np.float32]


def prepare(
    fun: Callable[..., Any],
    bounds: Any,
    args: tuple[Any, ...],
    *,
    traced: bool,
    by_row: bool = False,
    gives_residuals: bool = False,
    method: str | methods.Method = "aft+",
    population: int | None = None,
    iterations: int | None = None,
    max_evals: int | None = None,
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
) -> tuple[Problem, bool]:
    """The problem for one run's ``args``, and JAX's x64 flag to run it under.

    ``traced`` says that the caller's seed is being traced. With ``by_row``, bounds, ``x0`` and ``step`` may have a
    leading axis of runs.
    """
    settings.check_functions(fun, constraints, equalities)
    method, sign = methods.resolve(method), -1 if maximize else 1
    traced = traced or xla.is_traced(bounds, args, x0, step, target)
    *preferred, last = _precisions(bounds, (x0, args), gives_residuals, traced)

    def in_precision(dtype: Any) -> tuple[Problem, bool]:
        box = settings.as_box(bounds, dtype, by_row=by_row)
        if x0 is not None:
            settings.check_start(x0, bounds, by_row=by_row)
        budget = settings.plan_budget(method, box.shape[-2], population, iterations, max_evals, noisy)
        run = settings.make_run(
            budget,
            box[..., 0],
            box[..., 1],
            tol=tol,
            equality_tol=equality_tol,
            x0=x0,
            step=step,
            target=target,
            maximize=maximize,
        )
        x64 = dtype == np.float64 or xla.x64_is_on()
        with jax.enable_x64(x64):
            point = jax.ShapeDtypeStruct(box.shape[-2:-1], dtype)
            function = objective.trace(fun, constraints, equalities, gives_residuals, point, args)
        if x64 != xla.x64_is_on() and (xla.is_traced(function) or function.primitives & _TIED_TO_THE_CALLERS_MODE):
            return in_precision(np.float32)
        flags = Flags(sign, gives_residuals, bool(noisy), bool(keep_history))
        return Problem(function, methods.as_pytree(method), run, budget, flags), x64

    for dtype in preferred:
        try:
            return in_precision(dtype)
        except TypeError:
            pass  # as from a scan whose carry is float32; any other cause comes up again below
    return in_precision(last)
