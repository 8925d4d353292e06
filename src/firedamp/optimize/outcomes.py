"""What an evaluation gave."""

import math
from typing import Any

import numpy as np

# The value, the error or else "", the inequalities and the equalities. With an error, the value is not finite.
# A named tuple would take as long to make as a cheap function takes to run.
Outcome = tuple[float, str, tuple[float, ...], tuple[float, ...]]

_RETURNED = "returned "


def outcome_of(value: Any, inequalities: Any = None, equalities: Any = None) -> Outcome:
    value = float(value if isinstance(value, float) or not hasattr(value, "item") else value.item())
    error = "" if math.isfinite(value) else f"{_RETURNED}{value}"
    if inequalities is None and equalities is None:
        return value, error, (), ()
    inequalities, equalities = _numbers(inequalities), _numbers(equalities)
    if any(map(math.isnan, inequalities + equalities)):
        value, error = math.nan, f"{_RETURNED}nan for a constraint"
    return value, error, inequalities, equalities


def _numbers(row: Any) -> tuple[float, ...]:
    return () if row is None else tuple(np.hstack([row]).astype(float).ravel().tolist())


def failure(error: BaseException) -> Outcome:
    return math.nan, f"{type(error).__name__}: {error}", (), ()


def raised(error: str) -> bool:
    return bool(error) and not error.startswith(_RETURNED)
