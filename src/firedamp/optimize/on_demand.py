"""A single run whose reserve moves are compiled only if it reaches them. They are half of the time to compile.

The main program stops at such a move, a program of its own runs that stage, and the main one goes on. The steps are
those of the whole loop, so the result is the same.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from firedamp.optimize import xla
from firedamp.optimize.compiled import Loop, Problem, in_users_terms
from firedamp.optimize.packing import Packed, pack
from firedamp.optimize.result import Result
from firedamp.optimize.strategy import select


def _carry(awaited: Any, progress: Any) -> Packed:
    """What the programs hand each other opens with the reserve move that the run is at, or else 0."""
    return pack((jnp.asarray(awaited, float), progress), jnp)


def _taken_up(loop: Loop, carried: Array) -> tuple[Array, Any]:
    awaited, progress = Packed(carried, _carry(0, loop.start()).layout).unpack()
    return awaited > 0, progress


def _main(problem: Problem, args: tuple[Any, ...], carried: Array) -> tuple[Result, Array]:
    loop = Loop(problem, args)
    resumed, progress = _taken_up(loop, carried)
    progress = loop.run_stages(select(resumed, progress, loop.start()), loop.strategy.reserves, resumed)
    awaited = jnp.where(loop.is_over(progress), 0, progress.plan.move)
    return in_users_terms(problem, loop.result(progress)), _carry(awaited, progress).numbers


def _reserve(index: int, problem: Problem, args: tuple[Any, ...], carried: Array) -> Array:
    loop = Loop(problem, args)
    return _carry(index, loop.stage(index, _taken_up(loop, carried)[1])).numbers


@functools.lru_cache(maxsize=256)
def _blank(signature: xla.Signature) -> np.ndarray:
    shape = jax.eval_shape(lambda *inputs: _carry(0, Loop(*inputs).start()).numbers, *signature.args)
    return np.zeros(shape.shape, shape.dtype)


@functools.lru_cache(maxsize=768)
def _program(signature: xla.Signature, index: int) -> Callable[..., Any]:
    function = functools.partial(_reserve, index) if index else _main
    return xla.compiled(function, signature.device, *signature.args, _blank(signature))


def solve(device: Any, problem: Problem, args: tuple[Any, ...]) -> Result:
    signature = xla.Signature.of(device, problem, args)
    main = _program(signature, 0)
    result, carried = main(problem, args, _blank(signature))
    while index := int(np.asarray(carried)[0]):
        result, carried = main(problem, args, _program(signature, index)(problem, args, carried))
    return result
