"""Checks of the settings that every optimiser call shares, and the budget and population that follow from them."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import jax
import numpy as np
from jax.core import Tracer

from firedamp.optimize import methods
from firedamp.optimize.methods.aft_plus import AFTPlus
from firedamp.optimize.strategy import Run

USUAL_TOL = 1e-9
# The outburst paper's.
USUAL_POPULATION, _USUAL_ITERATIONS = 30, 350
_LARGEST_COUNT = 2**31 - 1
# Proposals that are discarded or cached cost no evaluation, so a budget may take this many times its iterations.
_STRETCH = 50


@jax.tree_util.register_static
@dataclass(frozen=True)
class Budget:
    """``iterations`` is the length of schedules and of ``history``; ``max_generations`` ends a run in any case."""

    population: int
    iterations: int
    max_evals: int
    max_generations: int


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options that every optimiser call shares, as ``minimize`` describes them."""

    method: Any = "aft+"
    population: int | None = None
    iterations: int | None = None
    max_evals: int | None = None
    x0: Any = None
    step: Any = None
    tol: float = USUAL_TOL
    target: Any = None
    maximize: bool = False
    noisy: bool = False
    constraints: Callable[..., Any] | None = None
    equalities: Callable[..., Any] | None = None
    equality_tol: float | None = None
    keep_history: bool = True

    def __post_init__(self) -> None:
        for name, least in (("population", 2), ("iterations", 0), ("max_evals", 1)):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, Integral) or not least <= int(value) <= _LARGEST_COUNT):
                raise ValueError(f"{name} must be a whole number from {least} to 2**31 - 1, not {value!r}.")
        for name, value in (("tol", self.tol), ("equality_tol", 0 if self.equality_tol is None else self.equality_tol)):
            if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
                raise ValueError(f"{name} must be a number of at least 0, not {value!r}.")
        for name, value, feasible in (("constraints", self.constraints, "<= 0"), ("equalities", self.equalities, "0")):
            if value is not None and not callable(value):
                raise ValueError(
                    f"{name} must be one function that returns an array, feasible where all are {feasible}."
                )
        if not isinstance(self.algorithm, AFTPlus) and self.noisy:
            raise ValueError('noisy=True needs the method "aft+".')

    @functools.cached_property
    def algorithm(self) -> methods.Method:
        return methods.resolve(self.method)

    @property
    def sign(self) -> int:
        return -1 if self.maximize else 1

    def budget(self, dimension: int) -> Budget:
        iterations, max_evals, adapts = self.iterations, self.max_evals, isinstance(self.algorithm, AFTPlus)
        size = USUAL_POPULATION if self.population is None else int(self.population)
        evaluations = size * (1 + (_USUAL_ITERATIONS if iterations is None else int(iterations)))
        if max_evals is not None:
            evaluations = int(max_evals) if iterations is None else min(evaluations, int(max_evals))
        evaluations = min(evaluations, _LARGEST_COUNT)
        if adapts and self.population is None and iterations is None:
            size = _population_for(evaluations, dimension, self.noisy)
        planned = math.ceil(evaluations / size) - 1
        if adapts:
            most = evaluations + _STRETCH * (planned + 1)
        elif iterations is None and max_evals is not None:
            most = _STRETCH * (planned + 1)
        else:
            most = planned if iterations is None else int(iterations)
        return Budget(size, planned, evaluations, min(most, _LARGEST_COUNT))

    def run(self, budget: Budget, box: Any, x0: Any) -> Run:
        """The run from the coordinates ``x0``, with a seed of 0. ``box`` and ``x0`` may have a row for each run."""
        dtype, equality_tol = box.dtype, self.equality_tol
        if equality_tol is None:
            equality_tol = 1e-6 if dtype == np.float64 else 1e-4
        x0, step, target = (
            value if value is None else as_array(value, dtype) for value in (x0, self.step, self.target)
        )
        if step is not None:
            if x0 is None:
                raise ValueError("step is the first move from x0, so it needs an x0.")
            if step.shape not in ((), x0.shape[-1:], x0.shape) or not (isinstance(step, Tracer) or np.all(step > 0)):
                raise ValueError(f"step must be a positive number, or one for each coordinate, not {step!r}.")
            step = step + np.zeros(x0.shape[-1:], dtype)[(None,) * (step.ndim - 1)]
        counts = np.array([max(budget.iterations, 1), budget.max_generations, budget.max_evals], np.int32)
        tolerances = np.array([self.tol, equality_tol], dtype)
        target = -target if self.maximize and target is not None else target
        return Run._make([np.uint32(0), box[..., 0], box[..., 1], *counts, *tolerances, x0, step, target, None, None])


def options_among(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a function's ``locals()`` that are ``Settings``."""
    return {field.name: arguments[field.name] for field in fields(Settings) if field.name in arguments}


def _population_for(evaluations: int, dimension: int, noisy: bool) -> int:
    """A larger population copes with more ripples and noise, but needs more evaluations to converge."""
    if noisy:
        return min(max(4, round(0.7 * evaluations**0.5)), 200)
    fewest = 4 + int(2 * math.log(dimension))
    # Past ten dimensions a pursuit cannot close in at all within usual budgets, and a descent finishes for it.
    return min(max(fewest, 2 * round(0.45 * (evaluations / min(dimension, 10)) ** 0.5)), USUAL_POPULATION)


def check_function(fun: Any) -> None:
    if not callable(fun):
        raise ValueError(f"The first argument must be a function, not {fun!r}.")


def as_arguments(args: Any) -> tuple[Any, ...]:
    """With pandas columns and the like as NumPy arrays, which JAX can take.

    Each is a new view, since JAX may remember the array itself in the other precision.
    """

    def converted(leaf: Any) -> Any:
        return np.asarray(leaf).view() if hasattr(leaf, "__array__") and not isinstance(leaf, jax.Array) else leaf

    return jax.tree.map(converted, tuple(args))


def as_array(value: Any, dtype: Any) -> Any:
    """A NumPy array, unless it is being traced."""
    traced = not isinstance(value, np.ndarray) and any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(value))
    return jax.numpy.asarray(value, dtype) if traced else np.asarray(value, dtype).view()


def as_seeds(seeds: Any) -> Any:
    if isinstance(seeds, Tracer):
        return seeds
    seeds = np.asarray(seeds)
    if seeds.dtype.kind not in "iu" or not seeds.size or seeds.min() < 0 or seeds.max() >= 2**32:
        raise ValueError("A seed must be a whole number from 0 to 2**32 - 1.")
    return seeds.astype(np.uint32)


def one_seed(seed: Any) -> Any:
    seed = as_seeds(seed)
    if seed.ndim:
        raise ValueError("seed must be one whole number. For many, use minimize_batch or least_squares_batch.")
    return seed


def check_range(name: str, low: float, high: float) -> None:
    if not np.isfinite(float(high) - float(low)):
        raise ValueError(f"{name} needs finite bounds, not ({low}, {high}).")
    if low > high:
        raise ValueError(f"{name} has its lower bound {low} above its upper bound {high}.")


def is_scipy_bounds(bounds: Any) -> bool:
    return hasattr(bounds, "lb") and hasattr(bounds, "ub")


def as_rows(bounds: Any) -> Any:
    """SciPy's ``Bounds`` as (low, high) rows, and anything else as it is."""
    return np.stack(np.broadcast_arrays(bounds.lb, bounds.ub), axis=-1) if is_scipy_bounds(bounds) else bounds


def as_box(bounds: Any, dtype: Any, *, by_row: bool = False) -> Any:
    """Checked bounds in ``dtype``, rounded inwards so that no point can fall outside the given ones."""
    exact = as_array(bounds, jax.dtypes.canonicalize_dtype(np.float64) if isinstance(bounds, Tracer) else None)
    if exact.ndim not in (2, 2 + by_row) or exact.shape[-1] != 2 or not exact.size:
        shapes = "(D, 2) or (runs, D, 2)" if by_row else "(D, 2)"
        raise ValueError(f"bounds needs a (low, high) row per coordinate, shape {shapes}, not {exact.shape}.")
    if isinstance(exact, Tracer):
        return exact.astype(dtype)
    exact = exact.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        box = exact.astype(dtype)
        width = box[..., 1] - box[..., 0]
    for index in np.argwhere(~np.isfinite(width) | (exact[..., 0] > exact[..., 1])).tolist():
        check_range(f"x{index}", *exact[*index])
        raise ValueError(f"x{index} has bounds too wide for {box.dtype}.")
    outside = (box - exact) * [1, -1] < 0
    return np.where(outside, np.nextafter(box, box[..., ::-1]), box)


def check_start(x0: Any, bounds: Any, *, by_row: bool = False) -> None:
    x0, bounds = as_array(x0, None), as_array(bounds, None)
    if x0.ndim not in (1, 1 + by_row) or x0.shape[-1] != bounds.shape[-2]:
        raise ValueError(f"x0 has shape {x0.shape}, but there are {bounds.shape[-2]} coordinates.")
    if isinstance(x0, Tracer) or isinstance(bounds, Tracer):
        return
    if x0.ndim == 2 and bounds.ndim == 3 and len(x0) != len(bounds):
        raise ValueError(f"x0 has {len(x0)} rows and bounds has {len(bounds)}. Give one row for each run.")
    # In x0's own precision, where a start on a bound may be a rounding outside it.
    bounds = bounds.astype(np.result_type(x0, np.float32))
    x0, lower, upper = np.broadcast_arrays(x0, bounds[..., 0], bounds[..., 1])
    for index in np.argwhere(~((lower <= x0) & (x0 <= upper))).tolist():
        raise ValueError(f"x0{index} = {x0[*index]} is outside its bounds ({lower[*index]}, {upper[*index]}).")
