"""A pytree as one flat array for each type. A jitted call costs about a microsecond for each array that it is given
or returns, and a move's state has dozens of small ones."""

import functools
import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array


@functools.cache
def _layout(structure: Any, leaves: tuple[tuple[str, tuple[int, ...]], ...]) -> tuple[Any, ...]:
    """Equal layouts are one object, which jit compares at once."""
    return structure, leaves


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Packed:
    buffers: dict[str, Array]
    layout: tuple[Any, ...] = field(metadata={"static": True})

    def unpack(self) -> Any:
        (structure, described), leaves = self.layout, []
        used: dict[str, int] = defaultdict(int)
        for kind, shape in described:
            start, used[kind] = used[kind], used[kind] + math.prod(shape)
            leaves.append(self.buffers[kind][start : used[kind]].reshape(shape))
        return structure.unflatten(leaves)


def pack(tree: Any) -> Packed:
    leaves, structure = jax.tree.flatten(jax.tree.map(jnp.asarray, tree))
    parts = defaultdict(list)
    for leaf in leaves:
        parts[str(leaf.dtype)].append(leaf.reshape(-1))
    layout = _layout(structure, tuple((str(leaf.dtype), leaf.shape) for leaf in leaves))
    return Packed({kind: jnp.concatenate(arrays) for kind, arrays in parts.items()}, layout)
