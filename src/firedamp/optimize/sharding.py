"""Runs inside ``shard_map``, where the type of a value says along which axes of the mesh it varies."""

from collections.abc import Callable
from typing import Any

import jax
from jax import lax
from jax.core import Tracer


def varying_axes(*trees: Any) -> frozenset[Any]:
    traced = (jax.typeof(leaf) for leaf in jax.tree.leaves(trees) if isinstance(leaf, Tracer))
    return frozenset().union(*(kind.manual_axis_type.varying for kind in traced))


def vary(tree: Any, axes: frozenset[Any]) -> Any:
    return jax.tree.map(lambda leaf: lax.pcast(leaf, tuple(axes - varying_axes(leaf)), to="varying"), tree)


def on_each_shard(function: Callable[..., Any], *args: Any) -> Any:
    """``function(*args)``, where it has no collective operation of its own.

    JAX refuses a loop whose state starts alike on all shards and then varies, as that of any algorithm does. So its
    check is off inside, and all outputs are declared to vary.
    """
    if not (axes := varying_axes(args)):
        return function(*args)
    from jax._src.config import _check_vma

    with _check_vma(False):
        # An operation under no check drops the axes from its result's type.
        outputs = function(*jax.tree.map(lambda leaf: leaf[None][0] if varying_axes(leaf) else leaf, args))
    return vary(outputs, axes)
