"""Sets of test problems: our six functions, and COCO's BBOB from its own package."""

from collections.abc import Iterable
from functools import lru_cache, partial
from numbers import Integral
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from firedamp.benchmark.problem import Problem
from firedamp.errors import InputError, quoted
from firedamp.optimize import functions

CLASSIC = tuple(functions.FUNCTIONS)
BBOB = range(1, 25)
# Up to here a product written as a sum is as quick as the library's, and its run compiles in half the time.
_LARGEST_PLAIN_ROTATION = 64
# COCO's C code ends the process on a larger rotation than it has room for.
_LARGEST_BBOB_DIMENSION = 40

# Every function and method meets the same instances. Only small ones are kept.
_remembered_instance = lru_cache(maxsize=128)(functions.instance)


def any_classic(x: Array, which: Array, optimum: Array, rotation: Array) -> Array:
    """The function is an argument, so that a method is compiled once for all six."""
    if len(x) > _LARGEST_PLAIN_ROTATION:
        z = rotation @ (x - optimum)
    else:
        z = jnp.sum(rotation.T * (x - optimum)[:, None], axis=0)
    return lax.switch(which, list(functions.FUNCTIONS.values()), z)


def _classic_instance(which: int, dimension: int, seed: int) -> tuple[Any, ...]:
    instance = _remembered_instance if dimension <= _LARGEST_PLAIN_ROTATION else functions.instance
    return np.int32(which), *instance(dimension, seed)


def _check_dimension(dimension: Any, most: int) -> None:
    if not isinstance(dimension, Integral) or not 2 <= int(dimension) <= most:
        raise InputError(f"The dimension must be a whole number from 2 to {most:,}, not {dimension!r}.")


def classic(dimension: int = 10, names: Iterable[str] = CLASSIC) -> list[Problem]:
    """Make six classic test functions, shifted and rotated anew for each seed, on [-5, 5] in each coordinate.

    Parameters
    ----------
    dimension : int, default 10
        The number of coordinates.
    names : list of str, optional
        Some of sphere, ellipsoid, rosenbrock, rastrigin, ackley and griewank.

    Returns
    -------
    list of Problem
        Each has an optimum of 0.

    Examples
    --------
    >>> [problem.name for problem in classic(30)][:3]
    ['sphere', 'ellipsoid', 'rosenbrock']
    """
    _check_dimension(dimension, 10_000)
    problems, bounds = [], [(-functions.BOUND, functions.BOUND)] * dimension
    for name in names:
        if name not in CLASSIC:
            raise InputError(f"There is no test function {name!r}. There are: {quoted(CLASSIC)}.")
        instance = partial(_classic_instance, CLASSIC.index(name), dimension)
        problems.append(Problem(name, any_classic, bounds, optimum=0.0, instance=instance, compiled=True))
    return problems


def _bbob_instance(number: int, dimension: int, seed: int) -> tuple[Any, float]:
    import cocoex

    # COCO counts instances from 1, and its generator's seed overflows for large ones.
    function = cocoex.BareProblem("bbob", number, dimension, 1 + seed % 100_000)
    return function, function.best_value()


def _bbob_error(x: np.ndarray, function: Any, least: float) -> float:
    return function(x) - least


def bbob(dimension: int = 10, numbers: Iterable[int] = BBOB) -> list[Problem]:
    """Make COCO's noiseless BBOB functions, from coco-experiment, which the ``bbob`` extra installs.

    Runs with seed k meet instance k + 1. Each instance's own least value is subtracted.

    Parameters
    ----------
    dimension : int, default 10
        From 2 to 40.
    numbers : list of int, optional
        Some of the functions 1 to 24.

    Returns
    -------
    list of Problem
        Named ``f1`` to ``f24``, each with an optimum of 0.

    Examples
    --------
    >>> [problem.name for problem in bbob(5, [1, 8])]
    ['f1', 'f8']
    """
    try:
        import cocoex  # noqa: F401
    except ImportError as error:
        raise InputError("BBOB needs coco-experiment. Install firedamp with its [bbob] extra.") from error
    _check_dimension(dimension, _LARGEST_BBOB_DIMENSION)
    problems, bounds = [], [(-5.0, 5.0)] * dimension
    for number in numbers:
        if number not in BBOB:
            raise InputError(f"BBOB's functions are numbered from 1 to 24, not {number!r}.")
        instance = partial(_bbob_instance, int(number), dimension)
        problems.append(Problem(f"f{number}", _bbob_error, bounds, optimum=0.0, instance=instance, compiled=False))
    return problems
