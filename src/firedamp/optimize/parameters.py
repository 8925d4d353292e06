"""A pytree of bounds, and how the coordinates of a compiled run map to the parameters in it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.core import Tracer

from firedamp.optimize import settings
from firedamp.optimize.grid import Grid
from firedamp.optimize.space import Choice, Float, Int


class _Leaf(NamedTuple):
    name: str
    shape: tuple[int, ...]
    whole: bool
    log: bool


def _is_array(node: Any) -> bool:
    return isinstance(node, Real) or hasattr(node, "__array__")


def _table_shape(node: Any, of_arrays: bool) -> tuple[int, ...] | None:
    """The shape of an array, or of evenly nested lists of numbers (or ``of_arrays``). None for anything else."""
    if isinstance(node, int | float):
        return ()
    if _is_array(node):
        return np.shape(node) if of_arrays or not np.ndim(node) else None
    if not isinstance(node, list | tuple):
        return None
    inner, *others = {_table_shape(item, of_arrays) for item in node} or {()}
    # The fields of a named tuple are parameters, unless they are a pair's two numbers.
    return None if others or inner is None or (inner and hasattr(node, "_fields")) else (len(node), *inner)


def is_plain_box(bounds: Any, by_row: bool) -> bool:
    shape = _table_shape(bounds, of_arrays=True)
    return shape is not None and (_is_array(bounds) or len(shape) <= 2 or (by_row and shape[2:] == (2,)))


def _is_pair(node: Any) -> bool:
    return type(node) is tuple and len(node) == 2 and all(map(_is_array, node))


def _as_float(name: str, leaf: Any) -> Float:
    if isinstance(leaf, Choice):
        raise ValueError(f"{name} is a Choice, which only search and Optimizer take. An Int can index its options.")
    if isinstance(leaf, Float):
        return leaf
    if settings.is_scipy_bounds(leaf):
        return Float(leaf.lb, leaf.ub)
    if _is_pair(leaf):
        return Float(*leaf)
    rows = settings.as_array(leaf, None)
    if rows.shape[-1:] != (2,):
        raise ValueError(f"{name} needs (low, high), an array of such rows, a Float or an Int, not {leaf!r}.")
    return Float(rows[..., 0], rows[..., 1])


def _numpy_for(*arrays: Any) -> Any:
    """NumPy where it will do, since each of JAX's operations compiles."""
    return jnp if any(isinstance(array, Tracer) for array in arrays) else np


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Parameters:
    """``ends`` has a (low, high) row for each coordinate.

    A real number is its own coordinate. A whole number, or one on a log scale, has a coordinate from 0 to 1.
    """

    ends: Any
    structure: Any = field(metadata={"static": True})
    leaves: tuple[_Leaf, ...] = field(metadata={"static": True})

    @classmethod
    def of(cls, bounds: Any, dtype: Any) -> "Parameters":
        nodes, structure = jax.tree.flatten_with_path(
            bounds, lambda node: node is None or _is_pair(node) or _table_shape(node, of_arrays=False) is not None
        )
        leaves, rows = [], []
        for path, node in nodes:
            name = f"x{jax.tree_util.keystr(path)}"
            given = _as_float(name, node)
            low, high = settings.as_array(given.low, None), settings.as_array(given.high, None)
            xp = _numpy_for(low, high)
            ends = xp.stack(xp.broadcast_arrays(low, high), axis=-1)
            if xp is np:
                for low, high in set(map(tuple, ends.reshape(-1, 2).tolist())):
                    replace(given, low=low, high=high)._check(name)
            leaves.append(_Leaf(name, ends.shape[:-1], isinstance(given, Int), bool(given.log)))
            rows.append(ends.reshape(-1, 2))
        return cls(settings.as_box(_numpy_for(*rows).concatenate(rows or [[]]), dtype), structure, tuple(leaves))

    def _mask(self, quality: str) -> np.ndarray:
        return np.repeat(
            [getattr(leaf, quality) for leaf in self.leaves], [math.prod(one.shape) for one in self.leaves]
        )

    @property
    def discrete(self) -> int:
        return int(self._mask("whole").sum())

    @property
    def box(self) -> Any:
        xp, scaled = _numpy_for(self.ends), self._mask("whole") | self._mask("log")
        unit = xp.stack([np.zeros(len(scaled), bool), self.ends[:, 1] > self.ends[:, 0]], axis=1)
        return xp.where(scaled[:, None], unit, self.ends)

    @property
    def grid(self) -> Grid | None:
        if not self.discrete:
            return None
        whole = self._mask("whole")
        return _grid(whole, self._mask("log") & whole, self.ends)

    def _parts(self, flat: Any) -> Iterator[tuple[_Leaf, Any]]:
        end = 0
        for leaf in self.leaves:
            start, end = end, end + math.prod(leaf.shape)
            yield leaf, flat[start:end].reshape(leaf.shape + flat.shape[1:])

    def values(self, x: Array) -> Any:
        """The tree of parameters at the coordinates ``x``."""
        values = []
        for (leaf, part), (_, ends) in zip(self._parts(x), self._parts(self.ends), strict=True):
            if leaf.whole:
                part = _grid(np.True_, np.bool_(leaf.log), ends).number(part).astype(int)
            elif leaf.log:
                part = _on_log_scale(part, jnp.asarray(ends))
            values.append(part)
        return self.structure.unflatten(values)

    def errors(self, x: Array, errors: Array) -> Any:
        """The tree of standard errors in the parameters' own units. A whole number has none, and gets 0."""
        low, high = jnp.asarray(self.ends).T
        slopes = _on_log_scale(x, jnp.asarray(self.ends)) * (jnp.log(high) - jnp.log(low))
        errors = jnp.where(self._mask("log") & ~self._mask("whole"), slopes * errors, errors)
        return self.structure.unflatten(part for _, part in self._parts(errors))

    def coordinates(self, x0: Any, by_row: bool) -> Any:
        """``by_row`` allows any leaf a leading axis of runs."""
        try:
            starts = [settings.as_array(start, None) for start in self.structure.flatten_up_to(x0)]
        except (ValueError, TypeError) as error:
            names = ", ".join(leaf.name for leaf in self.leaves)
            raise ValueError(f"x0 must have the structure of the bounds, with a value for each of {names}.") from error
        xp, parts = _numpy_for(self.ends, *starts), []
        for start, (leaf, ends) in zip(starts, self._parts(self.ends), strict=True):
            runs = start.shape[: int(by_row and start.ndim > len(leaf.shape))]
            if start.shape != runs + leaf.shape:
                raise ValueError(f"x0 has shape {start.shape} for {leaf.name}, whose bounds have {leaf.shape}.")
            start, low, high = xp.broadcast_arrays(start, ends[..., 0], ends[..., 1])
            if xp is np:
                # A start on a bound may be a rounding outside it.
                slack = 2 * np.finfo(np.result_type(ends)).eps * abs(start)
                if not np.all((low - slack <= start) & (start <= high + slack)):
                    raise ValueError(f"x0 has {leaf.name} = {start}, outside its bounds.")
            if leaf.whole or leaf.log:
                half, stretched = 0.5 * leaf.whole, xp.log if leaf.log else xp.asarray
                start, low, high = stretched(start), stretched(low - half), stretched(high + half)
                start = (start - low) / xp.where(high > low, high - low, 1)
            parts.append(start.reshape(*runs, -1))
        lengths = {part.shape[:-1] for part in parts}
        if len(lengths - {()}) > 1:
            raise ValueError("The leaves of x0 must have the same number of rows, one for each run.")
        return xp.concatenate([xp.broadcast_to(part, max(lengths) + part.shape[-1:]) for part in parts], axis=-1)


def _grid(whole: Any, log: Any, ends: Any) -> Grid:
    return Grid(~whole, whole & False, ends[..., 0] - 0.5, ends[..., 1] + 0.5, log)


def _on_log_scale(share: Array, ends: Array) -> Array:
    low, high = ends[..., 0], ends[..., 1]
    value = jnp.exp((1 - share) * jnp.log(low) + share * jnp.log(high))
    # The ends are met exactly, and keep their slope.
    exact = jnp.where(share <= 0, low, jnp.where(share >= 1, high, jnp.clip(value, low, high)))
    return lax.stop_gradient(exact) + (value - lax.stop_gradient(value))
