"""Compile the network with the XLA options that suit it. Each is only for speed, and is dropped if XLA refuses it."""

import functools
from collections.abc import Callable
from typing import Any

import jax

_CPU_OPTIONS: dict[str, Any] = {
    # Only matrix products go to XLA's library. Given the attention's sums too, it is up to ten times slower.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
    # The arrays are too small for the first three to pay. The last would remove the network's barriers too early.
    "xla_disable_hlo_passes": "transpose-folding,tree_reduction_rewriter,cpu-parallel-task-assigner,"
    "cse_barrier_expander",
    "xla_cpu_prefer_vector_width": 512,
}


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


@functools.cache
def _accepted_options() -> dict[str, Any]:
    def accepted(name: str) -> bool:
        try:
            jax.jit(jax.lax.optimization_barrier).lower(0.0).compile({name: _CPU_OPTIONS[name]})
        except jax.errors.JaxRuntimeError:
            return False
        return True

    return {} if on_accelerator() else {name: value for name, value in _CPU_OPTIONS.items() if accepted(name)}


@functools.lru_cache(maxsize=256)
def compiled(function: Callable[..., Any], *static: Any) -> Callable[..., Any]:
    """Return ``function`` jitted, with its first arguments fixed to ``static``."""
    return jax.jit(functools.partial(function, *static), compiler_options=_accepted_options())
