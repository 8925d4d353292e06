"""All that depends on XLA's own options. Each is only for speed, and is dropped if this XLA refuses it.

On a CPU, XLA runs a loop as a series of small kernels, and on the arrays of an optimiser their dispatch costs more
than their arithmetic. It can also compile a whole loop into one kernel, which here is about three times as fast to
run and to compile. By itself it does so only for loops of about a kilobyte, so ``one_kernel`` asks for it.
"""

import contextvars
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import lax
from jax.core import Tracer
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend import core

from firedamp.optimize.tracing import TracedFunction, operations

# On arrays this small, XLA's library calls, tree reductions and threads cost more than they save.
_CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_disable_hlo_passes": "tree_reduction_rewriter,cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
    "xla_backend_optimization_level": 2,
}

# Operations that need nothing from XLA's runtime. Sorting, scattering, LAPACK and callbacks do.
_SELF_CONTAINED = frozenset(
    """abs acos acosh add add_any and argmax argmin asin asinh atan atan2 atanh bitcast_convert_type broadcast_in_dim
    cbrt ceil clamp closed_call concatenate cond convert_element_type copy cos cosh cumsum custom_jvp_call
    custom_vjp_call div dot_general dynamic_slice dynamic_update_slice eq erf erf_inv erfc exp exp2 expm1 floor gather
    ge gt integer_pow iota is_finite jit le lgamma log log1p logistic lt max min mul ne neg not or pad pow reduce_and
    reduce_max reduce_min reduce_or reduce_prod reduce_sum rem reshape rev round rsqrt scan select_n shift_left
    shift_right_logical sign sin sinh slice split sqrt square squeeze stack stop_gradient sub tan tanh tile transpose
    unstack while xla_metadata_value xor""".split()  # noqa: SIM905
)
_LAPACK = frozenset({"cholesky", "eig", "eigh", "lu", "qr", "schur", "svd", "triangular_solve", "tridiagonal_solve"})
# Larger products are quicker in a library, which a single kernel cannot call.
_MOST_MULTIPLICATIONS = 8192
# A call of several kernels also wakes XLA's threads, which a short step from Python feels more.
_MOST_MULTIPLICATIONS_IN_A_STEP = 131072

# Asking for one kernel is no public feature of XLA, so a newer JAX goes without until the tests have passed on it.
_FIRST_UNTESTED_JAX = (0, 13)

_merging = contextvars.ContextVar("merging", default=0)
_probe = jax.jit(lambda: 0)


def x64_is_on() -> bool:
    return jax.config.jax_enable_x64  # type: ignore[attr-defined]


def is_traced(*trees: Any) -> bool:
    """Whether these are, or the caller is, inside a JAX transformation."""
    return isinstance(_probe(), Tracer) or any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(trees))


def _is_self_contained(operation: core.JaxprEqn) -> bool:
    if operation.primitive.name == "dot_general":
        (contracted, _), _ = operation.params["dimension_numbers"]
        left, product = operation.invars[0].aval, operation.outvars[0].aval
        terms = math.prod(left.shape[axis] for axis in contracted)  # type: ignore[attr-defined]
        return terms * product.size <= _merging.get()  # type: ignore[attr-defined]
    return operation.primitive.name in _SELF_CONTAINED


def calls_lapack(function: TracedFunction) -> bool:
    """Batched LAPACK waits for XLA's thread pool from inside it, so calls from several threads can deadlock."""
    return bool(function.primitives & _LAPACK)


def with_merging(most_multiplications: int, function: Callable[..., Any], *args: Any) -> Any:
    """``function(*args)``, with ``one_kernel`` taking in products up to this size. 0 switches it off."""
    token = _merging.set(most_multiplications)
    try:
        return function(*args)
    finally:
        _merging.reset(token)


def one_kernel(function: Callable[..., Any], *args: Any) -> Any:
    """``function(*args)``, as a single kernel if ``compiled`` is tracing it. If it cannot be one, its parts may."""
    if not _merging.get():
        return function(*args)
    closed, shapes = jax.make_jaxpr(functools.partial(with_merging, 0, function), return_shape=True)(*args)
    if not all(map(_is_self_contained, operations(closed.jaxpr))):
        return function(*args)
    inputs, constants = [*closed.consts, *jax.tree.leaves(args)], len(closed.consts)

    # XLA aborts the process if such a kernel has a parameter that it never reads. So empty arrays stay outside,
    # and every other parameter is also an output, held there by the barriers.
    @jax.jit
    def kernel(given: list[Any]) -> tuple[list[Any], list[Any]]:
        values = [_empty_like(old) if new is None else new for old, new in zip(inputs, given, strict=True)]
        outputs = jax.core.eval_jaxpr(closed.jaxpr, values[:constants], *values[constants:])
        return lax.optimization_barrier((outputs, given))

    (first, *others), given = kernel([one if jax.typeof(one).size else None for one in inputs])
    first = set_xla_metadata(first, xla_cpu_small_call="true", inlineable="false")
    outputs, _ = lax.optimization_barrier(([first, *others], given))
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs)


def _empty_like(array: Any) -> Any:
    return jax.numpy.zeros(array.shape, array.dtype)


class Signature(NamedTuple):
    """All that compiled code depends on, besides its function."""

    device: Any
    structure: Any
    types: tuple[Any, ...]
    settings: tuple[Any, ...]

    @classmethod
    def of(cls, device: Any, *args: Any) -> "Signature":
        leaves, structure = jax.tree.flatten(args)
        settings = x64_is_on(), jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]
        return cls(device, structure, tuple(map(jax.typeof, leaves)), settings)

    @property
    def args(self) -> tuple[Any, ...]:
        shapes = (jax.ShapeDtypeStruct(one.shape, one.dtype, weak_type=one.weak_type) for one in self.types)
        return self.structure.unflatten(shapes)


def compiled(function: Callable[..., Any], device: Any, *args: Any) -> Callable[..., Any]:
    """``function`` compiled for arguments like ``args`` under this thread's JAX settings, for any thread to call."""
    return _compile(function, Signature.of(device, *args))


@functools.lru_cache(maxsize=256)
def _compile(function: Callable[..., Any], signature: Signature) -> Any:
    return _lower_and_compile(function, signature.device, signature.args, _CPU_OPTIONS, _MOST_MULTIPLICATIONS)


def compiled_step(function: Callable[..., Any], *args: Any, seldom_run: bool) -> Any:
    """``function`` compiled for short calls from Python.

    What is ``seldom_run`` is left unoptimised, which compiles in a third of the time and takes three times as long.
    """
    options = {**_CPU_OPTIONS, "xla_backend_optimization_level": 0} if seldom_run else _CPU_OPTIONS
    return _lower_and_compile(function, _host_device(), args, options, _MOST_MULTIPLICATIONS_IN_A_STEP)


def _lower_and_compile(function: Callable[..., Any], device: Any, args: Any, options: Any, merging: int) -> Any:
    def attempt(options: dict[str, Any], merging: int) -> Any:
        # The new lambda keeps a second attempt from getting the first one's trace.
        jitted = jax.jit(functools.partial(one_kernel, lambda *given: function(*given)))
        with jax.default_device(device):
            return with_merging(merging, jitted.lower, *args).compile(options)

    if device.platform == "cpu":
        try:
            return attempt(options, merging if jax.__version_info__ < _FIRST_UNTESTED_JAX else 0)
        except jax.errors.JaxRuntimeError:
            pass
    return attempt({}, 0)


@functools.cache
def _host_device() -> Any:
    """A CPU device that runs each call in the caller's thread.

    JAX's own hands all but the smallest calls to another thread, which takes 30 microseconds instead of 5.
    """
    try:
        from jaxlib.xla_client import make_cpu_client

        client: Any = make_cpu_client(asynchronous=False)
        return client.local_devices()[0]
    except (ImportError, TypeError):
        return devices()[0]


def devices() -> list[Any]:
    """Those that runs go to: the caller's ``jax.default_device``, or else all."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return jax.local_devices(backend=chosen) if chosen is None or isinstance(chosen, str) else [chosen]
