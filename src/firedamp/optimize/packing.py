"""A pytree as one array of floats, and compiled functions from such arrays to another.

A compiled call costs about a microsecond for each array that it is given or returns, and a move's state has dozens of
small ones.
"""

import functools
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from firedamp.optimize import xla


@dataclass(frozen=True, eq=False)
class Layout:
    """A tree's structure, and the type and shape of each leaf. Equal layouts are one object, so they compare fast."""

    structure: Any
    leaves: tuple[tuple[Any, tuple[int, ...]], ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return _layout, (self.structure, self.leaves)


@functools.cache
def _layout(structure: Any, leaves: tuple[tuple[Any, tuple[int, ...]], ...]) -> Layout:
    return Layout(structure, leaves)


class Packed(NamedTuple):
    """``numbers`` has the leaves in their order. Without a layout, it stands for itself."""

    numbers: Any
    layout: Layout | None = None

    def unpack(self) -> Any:
        if self.layout is None:
            return self.numbers
        leaves, end = [], 0
        for kind, shape in self.layout.leaves:
            dtype = np.dtype(np.uint32) if isinstance(kind, str) else kind
            start, end = end, end + _length(kind, shape)
            part = self.numbers[start:end]
            leaf = (part.view(dtype) if _is_wide(dtype, part.dtype) else part.astype(dtype)).reshape(shape)
            leaves.append(jax.random.wrap_key_data(leaf, impl=kind) if isinstance(kind, str) else leaf)
        return self.layout.structure.unflatten(leaves)

    def last(self, count: int) -> "Packed":
        """The tuple of the tree's last fields."""
        length, layout = _last_fields(self.layout, count)
        return Packed(self.numbers[len(self.numbers) - length :], layout)


@functools.cache
def _last_fields(layout: Layout, count: int) -> tuple[int, Layout]:
    structure: Any = jax.tree_util.treedef_tuple(layout.structure.children()[-count:])
    leaves = layout.leaves[len(layout.leaves) - structure.num_leaves :]
    return sum(_length(*leaf) for leaf in leaves), _layout(structure, leaves)


def _length(kind: Any, shape: tuple[int, ...]) -> int:
    return math.prod(shape) * (2 if str(kind) == "complex128" else 1)


def _is_wide(dtype: Any, carrier: Any) -> bool:
    """Whether the carrier cannot hold every value of this type, so that its bits are kept instead."""
    return dtype.itemsize >= carrier.itemsize and dtype != carrier


def pack(tree: Any, array_module: Any = np) -> Packed:
    """A random key is stored as its words, with the name of its generator for a type."""
    leaves, structure = jax.tree.flatten(tree)
    parts, described, carrier = [], [], array_module.result_type(float)
    for leaf in leaves:
        is_key = isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
        array = array_module.asarray(jax.random.key_data(leaf) if is_key else leaf)
        flat = array.reshape(-1)
        parts.append(flat.view(carrier) if _is_wide(flat.dtype, carrier) else flat.astype(carrier))
        described.append((str(jax.random.key_impl(leaf)) if is_key else array.dtype, array.shape))
    return Packed(array_module.concatenate(parts), _layout(structure, tuple(described)))


class Program:
    """``function(*settings, *trees)`` on packed trees like ``examples``, in float64 whatever JAX's mode."""

    layout: Layout | None

    def __init__(self, function: Callable[..., Any], settings: Any, examples: list[Any], seldom_run: bool) -> None:
        def on_numbers(*arrays: Any) -> Any:
            trees = (Packed(array, layout).unpack() for array, (_, layout) in zip(arrays, examples, strict=True))
            numbers, self.layout = pack(function(*settings, *trees), jnp)
            return numbers

        shapes = (jax.ShapeDtypeStruct(shape, np.float64) for shape, _ in examples)
        with jax.enable_x64(True):
            self._compiled = xla.compiled_step(on_numbers, *shapes, seldom_run=seldom_run)

    def __call__(self, *arrays: np.ndarray) -> Packed:
        # The flag is set only around our own steps, so that the user's function runs under the user's.
        with jax.enable_x64(True):
            return Packed(np.asarray(self._compiled(*arrays)), self.layout)


def program(function: Callable[..., Any], settings: Hashable, *inputs: Packed, seldom_run: bool = False) -> Program:
    return _program(function, settings, seldom_run, *[(one.numbers.shape, one.layout) for one in inputs])


@functools.lru_cache(maxsize=1024)
def _program(function: Callable[..., Any], settings: Hashable, seldom_run: bool, *examples: Any) -> Program:
    return Program(function, settings, list(examples), seldom_run)
