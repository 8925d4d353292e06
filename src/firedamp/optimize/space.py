"""Typed parameters, and how the optimiser's coordinates map to them."""

import functools
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from firedamp.optimize import settings
from firedamp.optimize.grid import Grid


def _between(low: float, high: float, log: bool, fraction: float) -> float:
    if fraction in (0, 1):
        return high if fraction else low
    if log:
        return math.exp(math.log(low) + fraction * (math.log(high) - math.log(low)))
    return low + fraction * (high - low)


def _share(low: float, high: float, log: bool, value: float) -> float:
    if log:
        low, high, value = math.log(low), math.log(high), math.log(value)
    return (value - low) / (high - low) if high > low else 0.5


@dataclass(frozen=True)
class Float:
    """A real parameter.

    Parameters
    ----------
    low, high : float
        The ends, both included. For ``minimize`` they may be arrays, and the parameter is then one too.
    log : bool, default False
        Make each decade equally likely. ``low`` must then be above 0.

    Examples
    --------
    >>> from firedamp.optimize import search
    >>> search(lambda x: x["rate"], {"rate": Float(1e-6, 1, log=True)}, method="random", iterations=2).fun < 1e-5
    True
    """

    low: float
    high: float
    log: bool = False

    def _check(self, name: str) -> None:
        settings.check_range(name, self.low, self.high)
        if self.log and self.low <= 0:
            raise ValueError(f"{name} is on a log scale, so its lower bound must be above 0, not {self.low}.")

    def _span(self) -> tuple[float, float, bool]:
        return self.low, self.high, self.log

    def _code(self, fraction: float) -> float:
        return float(min(max(_between(*self._span(), fraction), self.low), self.high))

    def _value(self, code: Any) -> Any:
        return code

    def _start(self, name: str, value: Any) -> float:
        if not self.low <= value <= self.high:
            raise ValueError(f"x0 has {name} = {value}, outside its bounds ({self.low}, {self.high}).")
        return self._place(value)

    def _place(self, code: Any) -> float:
        return _share(*self._span(), code)


@dataclass(frozen=True)
class Int(Float):
    """A whole-number parameter.

    Parameters
    ----------
    low, high : int
        The ends, both included and as likely as the numbers between.
    log : bool, default False
        Make each decade equally likely. ``low`` must then be above 0.

    Examples
    --------
    >>> from firedamp.optimize import search
    >>> search(lambda x: -x["holes"], {"holes": Int(1, 5)}, method="random", iterations=2).x
    {'holes': 5}
    """

    def _check(self, name: str) -> None:
        super()._check(name)
        if not isinstance(self.low, Integral) or not isinstance(self.high, Integral):
            raise ValueError(f"{name} needs whole-number bounds, not ({self.low}, {self.high}).")

    def _span(self) -> tuple[float, float, bool]:
        return self.low - 0.5, self.high + 0.5, self.log

    def _code(self, fraction: float) -> int:
        return round(super()._code(fraction))

    def _value(self, code: Any) -> Any:
        return int(code)


@dataclass(frozen=True)
class Choice:
    """A parameter for ``search`` that is one of a list of objects, in no order.

    Parameters
    ----------
    options : sequence
        The objects. The function is given one of them as it is.

    Examples
    --------
    >>> from firedamp.optimize import search
    >>> search(lambda x: len(x["seam"]), {"seam": Choice(["upper", "main"])}, method="random", iterations=2).x
    {'seam': 'main'}
    """

    options: Sequence[Any]

    def _check(self, name: str) -> None:
        if isinstance(self.options, str | set) or not len(self.options):
            raise ValueError(f"{name} needs a non-empty list of options, not {self.options!r}.")

    def _code(self, fraction: float) -> int:
        return min(int(fraction * len(self.options)), len(self.options) - 1)

    def _value(self, code: Any) -> Any:
        return self.options[int(code)]

    def _start(self, name: str, value: Any) -> float:
        if value not in self.options:
            raise ValueError(f"x0 has {name} = {value!r}, which is not among its options.")
        return self._place(list(self.options).index(value))

    def _place(self, code: Any) -> float:
        return (code + 0.5) / len(self.options)

    def _span(self) -> tuple[float, float, bool]:
        return -0.5, len(self.options) - 0.5, False


class Space:
    """Plain bounds are searched as they are; named parameters are searched on the unit cube.

    A point's ``code`` is a row of plain numbers, equal for points that the function cannot tell apart.
    """

    def __init__(self, space: Any) -> None:
        self.parameters: dict[str, Float | Choice] = dict(space) if isinstance(space, Mapping) else {}
        for name, parameter in self.parameters.items():
            if not isinstance(parameter, Float | Choice):
                raise ValueError(f"{name} must be a Float, an Int or a Choice, not {parameter!r}.")
            if isinstance(parameter, Float) and (np.ndim(parameter.low) or np.ndim(parameter.high)):
                raise ValueError(f"{name} must be one number. Only minimize and its relatives take arrays here.")
            parameter._check(name)
        self.box = settings.as_box(
            [(0, 1)] * len(space) if isinstance(space, Mapping) else settings.as_rows(space), np.float64
        )
        self.names = list(self.parameters) or [f"x{index}" for index in range(len(self.box))]

    @functools.cached_property
    def size(self) -> float:
        """How many distinct points there are."""
        if self.discrete < len(self.box):
            return math.inf
        return math.prod(round(p._span()[1] - p._span()[0]) for p in self.parameters.values())

    @property
    def discrete(self) -> int:
        """How many coordinates are whole numbers or choices."""
        return sum(isinstance(p, Int | Choice) for p in self.parameters.values())

    @property
    def options(self) -> tuple[int, ...]:
        """Each coordinate's number of options; empty if none is a choice."""
        counts = tuple(len(p.options) if isinstance(p, Choice) else 0 for p in self.parameters.values())
        return counts if any(counts) else ()

    def grid(self) -> Grid | None:
        if not self.parameters:
            return None
        rows = [(not isinstance(p, Int | Choice), isinstance(p, Choice), *p._span()) for p in self.parameters.values()]
        types = bool, bool, float, float, bool
        return Grid._make(np.array(column, kind) for column, kind in zip(zip(*rows, strict=True), types, strict=True))

    def points(self, codes: np.ndarray) -> np.ndarray:
        """Coordinates that have these codes."""
        return self._each("_place", codes)

    def codes(self, points: np.ndarray) -> np.ndarray:
        return self._each("_code", points)

    def _each(self, conversion: str, rows: np.ndarray) -> np.ndarray:
        if not self.parameters:
            return rows
        converters = [getattr(parameter, conversion) for parameter in self.parameters.values()]
        converted = [list(map(operator.call, converters, row)) for row in rows.tolist()]
        return np.array(converted, np.float64).reshape(rows.shape)

    def code(self, x: list[float]) -> list[float]:
        return self.codes(np.array([x]))[0].tolist()

    def named(self, code: list[float]) -> dict[str, Any]:
        if not self.parameters:
            return dict(zip(self.names, code, strict=True))
        return {name: p._value(part) for (name, p), part in zip(self.parameters.items(), code, strict=True)}

    def arguments(self, codes: np.ndarray) -> Any:
        """What the user's function is given: the rows of a new array, or dicts."""
        return list(map(self.named, codes.tolist())) if self.parameters else codes.copy()

    def coordinates(self, x0: Any) -> np.ndarray:
        if not self.parameters:
            settings.check_start(np.asarray(x0), self.box)
            return np.asarray(x0, np.float64)
        if not isinstance(x0, Mapping) or set(x0) != set(self.parameters):
            raise ValueError(f"x0 must be a dict with exactly the parameters {self.names}.")
        return np.array([p._start(name, x0[name]) for name, p in self.parameters.items()])
