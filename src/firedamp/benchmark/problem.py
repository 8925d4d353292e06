"""A function to minimise, with its box and its instances."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from firedamp.errors import InputError


@dataclass(frozen=True, eq=False)
class Problem:
    """A function to minimise within a box, under the name that tables and figures give it.

    Parameters
    ----------
    name : str
        Unique within a comparison.
    fun : callable
        ``fun(x, *args)`` returns one number for one point. NaN and infinity lose, and an exception ends the
        comparison.
    bounds : array-like of shape (D, 2)
        A (low, high) row per coordinate.
    optimum : float, optional
        The least value, if it is known. Results are then errors above it, and one under 1e-8 counts as 0.
    instance : callable, optional
        ``instance(seed)`` returns the tuple ``args`` for the runs with that seed, so that every method meets the
        same shifts or data.
    compiled : bool, optional
        Whether whole runs are compiled around ``fun``. By default they are if it can be traced, returns a JAX
        array, and gives one value twice for one point.

    Examples
    --------
    >>> Problem("taxicab", lambda x: abs(x - 1).sum(), [(-5, 5)] * 3, optimum=0).box.shape
    (3, 2)
    """

    name: str
    fun: Callable[..., Any]
    bounds: Any
    _: KW_ONLY
    optimum: float | None = None
    instance: Callable[[int], tuple[Any, ...]] | None = None
    compiled: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not callable(self.fun):
            raise InputError("A Problem takes a name, a function and its bounds, in that order.")
        box = self.box
        if box.shape[1:] != (2,) or not box.size or not np.isfinite(box).all() or (box[:, 0] > box[:, 1]).any():
            raise InputError(f"The bounds of {self.name!r} need a finite (low, high) row for each coordinate.")
        if self.optimum is not None and not math.isfinite(self.optimum):
            raise InputError(f"The optimum of {self.name!r} must be a finite number, or None if it is unknown.")

    @property
    def box(self) -> np.ndarray:
        """A copy of the bounds, in float64."""
        return np.array(self.bounds, np.float64)


def arguments(problem: Problem, seed: int) -> tuple[Any, ...]:
    args = () if problem.instance is None else problem.instance(seed)
    if not isinstance(args, tuple):
        raise InputError(f"The instance function of {problem.name!r} must return a tuple of arguments.")
    return args


def can_compile(problem: Problem, seed: int) -> bool:
    """Tracing alone does not tell: it accepts many NumPy functions too, and would freeze the noise that they draw."""
    if problem.compiled is not None:
        return problem.compiled
    with jax.enable_x64(True):
        centre, args = problem.box.mean(axis=1), arguments(problem, seed)
        first = problem.fun(centre.copy(), *args)
        if not isinstance(first, jax.Array):
            return False
        if not np.array_equal(first, problem.fun(centre.copy(), *args), equal_nan=True):
            return False
        try:
            jax.eval_shape(lambda *given: problem.fun(*given), centre, *args)
        except TypeError:
            return False
        return True


def as_python(problem: Problem) -> Callable[[int], Callable[[np.ndarray], float]]:
    """For each seed, a function from a NumPy point to a number, infinite for a failure. Use them in x64 mode."""
    # The new lambda keeps JAX from answering with a trace from before the function changed.
    fun = jax.jit(lambda *given: problem.fun(*given)) if problem.compiled else problem.fun

    def value_at(args: tuple[Any, ...], x: np.ndarray) -> float:
        answer = np.asarray(fun(x, *args))
        if answer.size != 1 or answer.dtype.kind not in "biuf":
            raise InputError(f"{problem.name!r} must return one real number for one point, not {answer!r}.")
        value = float(answer.item())
        return value if math.isfinite(value) else math.inf

    def of_seed(seed: int) -> Callable[[np.ndarray], float]:
        args = arguments(problem, seed)
        return partial(value_at, jax.device_put(args) if problem.compiled else args)

    return of_seed
