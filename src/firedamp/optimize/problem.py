"""From the arguments of ``minimize`` and its relatives to a ``Problem``, in the precision that they call for."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from firedamp.optimize import methods, objective, settings, sharding, xla
from firedamp.optimize.compiled import Flags, Problem
from firedamp.optimize.parameters import Parameters, is_plain_box
from firedamp.optimize.settings import Budget, Settings
from firedamp.optimize.space import Float
from firedamp.optimize.strategy import Run

# Setting the x64 flag would change what these do: random draws differ under it, and the thread that runs callbacks
# does not see it. A function that has them, or reads a value that is being traced, keeps the caller's mode.
_TIED_TO_THE_CALLERS_MODE = {"random_bits", "pure_callback", "io_callback"}
# A fit stops early, so a large budget costs only the hard ones.
_FIT_BUDGET, _FIT_POPULATION, _FIT_TOL = 40_000, 20, 1e-7


def least_squares_settings(**given: Any) -> Settings:
    for name in given.keys() & {"constraints", "equalities", "equality_tol", "maximize", "noisy"}:
        raise TypeError(f"A least-squares fit takes no {name}. Give minimize the sum of squares instead.")
    budget = {} if given.get("iterations") is not None else {"max_evals": _FIT_BUDGET, "population": _FIT_POPULATION}
    return Settings(**{**budget, "tol": _FIT_TOL, "keep_history": False, **given})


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


def _coordinates(bounds: Any, given: Settings, dtype: Any, by_row: bool) -> tuple[Budget, Run, Parameters | None]:
    """The run in the optimiser's own coordinates, and how those map to the parameters if they are not the same."""
    if is_plain_box(bounds, by_row):
        box = settings.as_box(bounds, dtype, by_row=by_row)
        if given.x0 is not None:
            settings.check_start(given.x0, bounds, by_row=by_row)
        budget = given.budget(box.shape[-2])
        return budget, given.run(budget, box, given.x0), None
    parameters = Parameters.of(bounds, dtype)
    budget, box = given.budget(len(parameters.ends)), parameters.box
    run = given.run(budget, box, None if given.x0 is None else parameters.coordinates(given.x0, by_row))
    step = None if run.step is None else run.step * (run.upper - run.lower)[(None,) * (run.step.ndim - 1)]
    return budget, run._replace(step=step, grid=parameters.grid), parameters


def prepare(
    fun: Callable[..., Any],
    bounds: Any,
    args: tuple[Any, ...],
    seed: Any,
    given: Settings,
    *,
    gives_residuals: bool,
    by_row: bool = False,
) -> tuple[Problem, bool]:
    """The problem for one run's ``args``, and JAX's x64 flag to run it under. It is left to the caller to set ``seed``.

    With ``by_row``, bounds, ``x0`` and ``step`` may have a leading axis of runs.
    """
    settings.check_function(fun)
    bounds = settings.as_rows(bounds)
    ends = [vars(leaf) if isinstance(leaf, Float) else leaf for leaf in jax.tree.leaves(bounds)]
    traced = xla.is_traced(seed, ends, args, given.x0, given.step, given.target)
    *preferred, last = _precisions(bounds, (given.x0, args), gives_residuals, traced)

    def in_precision(dtype: Any) -> tuple[Problem, bool]:
        budget, run, parameters = _coordinates(bounds, given, dtype, by_row)
        x64, functions = dtype == np.float64 or xla.x64_is_on(), (fun, given.constraints, given.equalities)
        with jax.enable_x64(x64):
            point = jax.ShapeDtypeStruct(run.lower.shape[-1:], dtype)
            function = objective.trace(functions, gives_residuals, parameters, point, args)
            if traced and (axes := sharding.varying_axes(seed, run, function, args)):
                point = sharding.vary(jax.numpy.zeros(point.shape, dtype), axes)
                function = objective.trace(functions, gives_residuals, parameters, point, args)
        if x64 != xla.x64_is_on() and (xla.is_traced(function) or function.primitives & _TIED_TO_THE_CALLERS_MODE):
            return in_precision(np.float32)
        flags = Flags(given.sign, gives_residuals, bool(given.noisy), bool(given.keep_history))
        return Problem(function, methods.as_pytree(given.algorithm), run, budget, flags, parameters), x64

    for dtype in preferred:
        try:
            return in_precision(dtype)
        except TypeError:
            pass  # as from a scan whose carry is float32; any other cause comes up again below
    return in_precision(last)
