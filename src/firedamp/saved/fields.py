"""The kinds of field in a model file. Each writes a value, and checks it as it is read.

Compiled kernels trust the shapes of their arrays, so nothing reaches them unchecked. An axis has a name, such as
"inputs". The first field with that axis sets its size, and every later one must agree.
"""

import math
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

Sizes = MutableMapping[str, int]
Axis = str | int


class Field(Protocol):
    def write(self, value: Any) -> Any: ...

    def read(self, stored: Any, sizes: Sizes, where: str) -> Any: ...


def require(condition: Any, where: str, fault: str) -> None:
    if not condition:
        raise ValueError(f"{where} {fault}")


def _check_axis(size: int, axis: Axis, sizes: Sizes, where: str) -> None:
    expected = axis if isinstance(axis, int) else sizes.setdefault(axis, size)
    require(size == expected, where, f"has {size} entries where {expected} belong")


@dataclass(frozen=True)
class Scalar:
    """Text, a flag or a finite number."""

    kind: type
    least: float = -math.inf
    most: float = math.inf

    def write(self, value: Any) -> Any:
        return self.kind(value)

    def read(self, stored: Any, sizes: Sizes, where: str) -> Any:
        allowed = (int, float) if self.kind is float else (self.kind,)
        require(type(stored) in allowed, where, f"is not of type {self.kind.__name__}")
        if self.kind in (int, float):
            require(math.isfinite(stored) and self.least <= stored <= self.most, where, "is out of range")
        return self.kind(stored)


@dataclass(frozen=True)
class Array:
    """Finite, unless it may have ``gaps``. An array of indices has values ``below`` the size of that axis.

    With no ``axes``, its shape is for its record's rules to check.
    """

    axes: Sequence[Axis] | None
    dtype: type = np.float64
    gaps: bool = False
    least: float = -math.inf
    below: str | None = None

    def write(self, value: Any) -> np.ndarray:
        return np.ascontiguousarray(value, self.dtype)

    def read(self, stored: Any, sizes: Sizes, where: str) -> np.ndarray:
        require(isinstance(stored, np.ndarray), where, "is not an array")
        axes = stored.shape if self.axes is None else self.axes
        require(stored.ndim == len(axes), where, "has the wrong dimensions")
        require(stored.dtype.kind == np.dtype(self.dtype).kind, where, f"holds {stored.dtype}")
        for size, axis in zip(stored.shape, axes, strict=True):
            _check_axis(size, axis, sizes, where)
        array = self.write(stored)
        require((np.isfinite(array) | (np.isnan(array) & self.gaps)).all(), where, "holds NaN or infinity")
        require(not (array < self.least).any(), where, "is out of range")
        if self.below is not None:
            require(array.size and array.min() >= 0 and array.max() < sizes[self.below], where, "is out of range")
        return array


@dataclass(frozen=True)
class Maybe:
    present: Field

    def write(self, value: Any) -> Any:
        return None if value is None else self.present.write(value)

    def read(self, stored: Any, sizes: Sizes, where: str) -> Any:
        return None if stored is None else self.present.read(stored, sizes, where)


@dataclass(frozen=True)
class ListOf:
    item: Field
    axis: Axis | None = None

    def write(self, value: Any) -> list[Any]:
        return [self.item.write(item) for item in value]

    def read(self, stored: Any, sizes: Sizes, where: str) -> list[Any]:
        require(isinstance(stored, list), where, "is not a list")
        if self.axis is not None:
            _check_axis(len(stored), self.axis, sizes, where)
        return [self.item.read(item, sizes, f"{where}[{index}]") for index, item in enumerate(stored)]


@dataclass(frozen=True)
class ByName:
    item: Field

    def write(self, value: Any) -> dict[str, Any]:
        return {name: self.item.write(item) for name, item in value.items()}

    def read(self, stored: Any, sizes: Sizes, where: str) -> dict[str, Any]:
        require(isinstance(stored, dict), where, "is not a table")
        return {name: self.item.read(item, sizes, f"{where}.{name}") for name, item in stored.items()}


@dataclass(frozen=True)
class Record:
    """An object, whose ``fields`` are stored under their names here.

    Attributes
    ----------
    build : makes the object from its attributes.
    attributes : for a stored name, the attribute that holds it, if that is called something else.
    own_axes : axes whose size is this object's own, and may differ in the next one.
    rules : what else must hold of the object, each with the fault that it rules out.
    """

    build: Callable[..., Any]
    fields: Mapping[str, Field]
    attributes: Mapping[str, str] = field(default_factory=dict)
    own_axes: Sequence[str] = ()
    rules: Mapping[str, Callable[[Any, Sizes], Any]] = field(default_factory=dict)

    def write(self, value: Any) -> dict[str, Any]:
        return {name: kind.write(getattr(value, self.attributes.get(name, name))) for name, kind in self.fields.items()}

    def read(self, stored: Any, sizes: Sizes, where: str) -> Any:
        require(isinstance(stored, dict) and set(stored) == set(self.fields), where, "has the wrong fields")
        built = self.build(
            **{
                self.attributes.get(name, name): kind.read(stored[name], sizes, f"{where}.{name}")
                for name, kind in self.fields.items()
            }
        )
        for fault, holds in self.rules.items():
            require(holds(built, sizes), where, fault)
        for axis in self.own_axes:
            sizes.pop(axis, None)
        return built


@dataclass(frozen=True)
class OneOf:
    """One of several records, stored under its name."""

    records: Mapping[str, Record]

    def write(self, value: Any) -> dict[str, Any]:
        return {name: record.write(value) for name, record in self.records.items() if type(value) is record.build}

    def read(self, stored: Any, sizes: Sizes, where: str) -> Any:
        ((name, fields),) = stored.items()
        return self.records[name].read(fields, sizes, f"{where}.{name}")


TEXT, FLAG, NUMBER = Scalar(str), Scalar(bool), Scalar(float)
POSITIVE = Scalar(float, least=1e-300)
