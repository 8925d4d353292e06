"""A user's function as it is at this call: traced afresh, and recognised by what it computes.

``jax.jit`` recognises a function by its identity, so it would keep using the old values of whatever the function
reads from outside. Here arrays from outside become arguments, and the remaining operations are the key under which
compiled code is kept. So a changed function is never mistaken for its old self, and a new lambda of the same
operations does not compile again.
"""

import functools
import weakref
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax.extend import core, linear_util

_UNTRACEABLE = (
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
    jax.errors.NonConcreteBooleanIndexError,
)

_fingerprints: weakref.WeakKeyDictionary[Any, Hashable] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class _Program:
    fingerprint: Hashable
    outputs: Any
    jaxpr: core.Jaxpr = field(compare=False)
    primitives: frozenset[str] = field(compare=False)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TracedFunction:
    """Called like the function, with arguments of the shapes that it was traced for."""

    constants: list[Any]
    program: _Program = field(metadata={"static": True})

    def __call__(self, *args: Any) -> Any:
        outputs = jax.core.eval_jaxpr(self.program.jaxpr, [], *self.constants, *jax.tree.leaves(args))
        return jax.tree.unflatten(self.program.outputs, outputs)

    @property
    def primitives(self) -> frozenset[str]:
        """The names of the kinds of operation in it."""
        return self.program.primitives


def trace(function: Callable[..., Any], *args: Any) -> TracedFunction:
    traced = _trace_once(function, *args)
    try:
        _check_types(traced.program)
    except (TypeError, core.JaxprTypeError):
        del traced
        jax.clear_caches()  # they hold the wrappers of the other precision; see _release_wrappers
        return _trace_once(function, *args)
    return traced


def _trace_once(function: Callable[..., Any], *args: Any) -> TracedFunction:
    try:
        # The new lambda keeps JAX from answering out of its own cache.
        closed, shapes = jax.make_jaxpr(lambda *given: function(*given), return_shape=True)(*args)
    except _UNTRACEABLE as error:
        raise TypeError(
            "JAX cannot trace this function. Write it with jax.numpy and no Python branches on x, "
            "or use firedamp.optimize.search, which takes any Python function."
        ) from error
    steps = list(operations(closed.jaxpr))
    _release_wrappers(closed, steps)
    old, names = closed.jaxpr, closed.jaxpr.debug_info.with_unknown_names()
    jaxpr = core.Jaxpr([], [*old.constvars, *old.invars], old.outvars, old.eqns, old.effects, names)
    primitives = frozenset(step.primitive.name for step in steps)
    program = _Program(_fingerprint(jaxpr), jax.tree.structure(shapes), jaxpr, primitives)
    return TracedFunction(list(closed.consts), program)


def _release_wrappers(closed: core.ClosedJaxpr, steps: list[core.JaxprEqn]) -> None:
    """Put views of the same values in place of JAX's wrappers of NumPy arrays, here and in inner functions.

    While such a wrapper lives, JAX reuses it for its array even in the other precision, and then builds programs
    whose types do not match. One that our float64 trace left in a cache would break the user's own float32 calls.
    """
    inner = (value for step in steps for value in step.params.values())
    for program in (closed, *(value for value in inner if isinstance(value, core.ClosedJaxpr))):
        for index, constant in enumerate(program.consts):
            if not isinstance(constant, jax.Array) and isinstance(program.consts, list):
                program.consts[index] = np.asarray(constant).view(np.ndarray)


@functools.lru_cache(maxsize=256)
def _check_types(program: _Program) -> None:
    core.check_jaxpr(program.jaxpr)
    for step in operations(program.jaxpr):
        for inner in core.jaxprs_in_params(step.params):
            core.check_jaxpr(inner)


def operations(jaxpr: core.Jaxpr) -> Iterator[core.JaxprEqn]:
    """Every operation, with those inside loops, branches and calls."""
    for operation in jaxpr.eqns:
        yield operation
        for inner in core.jaxprs_in_params(operation.params):
            yield from operations(inner)


def _fingerprint(jaxpr: core.Jaxpr) -> Hashable:
    numbers: dict[Any, int] = {}

    def describe(variable: Any) -> Hashable:
        if isinstance(variable, core.Literal):
            return variable.aval, _describe_setting(np.asarray(variable.val))
        return variable.aval, numbers.setdefault(variable, len(numbers))

    inputs = tuple(map(describe, jaxpr.constvars)), tuple(map(describe, jaxpr.invars))
    steps = tuple(
        (step.primitive, _describe_setting(step.params), tuple(map(describe, (*step.invars, *step.outvars))))
        for step in jaxpr.eqns
    )
    return inputs, steps, tuple(map(describe, jaxpr.outvars))


def _describe_setting(setting: Any) -> Hashable:
    if isinstance(setting, core.ClosedJaxpr | core.Jaxpr):
        if setting not in _fingerprints:
            jaxpr, constants = (
                (setting.jaxpr, setting.consts) if isinstance(setting, core.ClosedJaxpr) else (setting, ())
            )
            _fingerprints[setting] = _fingerprint(jaxpr), _describe_setting(constants)
        return _fingerprints[setting]
    if isinstance(setting, dict):
        return tuple((name, _describe_setting(value)) for name, value in setting.items())
    if isinstance(setting, tuple | list):
        return tuple(map(_describe_setting, setting))
    if isinstance(setting, jax.Array) and jax.dtypes.issubdtype(setting.dtype, jax.dtypes.prng_key):
        return _describe_setting(jax.random.key_data(setting))
    if hasattr(setting, "__array__") and not isinstance(setting, type):
        array = np.asarray(setting)
        return array.dtype, array.shape, array.tobytes()
    if isinstance(setting, linear_util.WrappedFun):
        return setting.debug_info.func_src_info  # a custom derivative is wrapped anew at each trace
    return setting
