"""Tell an input that is the target in disguise: renamed or rescaled, perhaps with a few cells changed."""

import bisect

import numpy as np
from scipy.stats import siegelslopes

from firedamp.evaluate.splits import capped_sample

_CHANGED_SHARE = 0.1
# Of the target's standard deviation, for rounding.
_TOLERANCE = 0.02
_LEAST_LEVELS = 25
_LEAST_ROWS, _LEAST_ROWS_FOR_A_CURVE, _SAMPLED_ROWS = 10, 20, 300


def is_target_in_disguise(values: np.ndarray, y: np.ndarray, classifies: bool) -> bool:
    """``y`` is class numbers if it ``classifies``. NaN in ``values`` is a gap."""
    known = ~np.isnan(values)
    # A column that is filled for some grades only, such as the measure taken, gives them away too.
    if classifies and not known.all() and _renames_the_classes(np.where(known, values, -np.inf), y):
        return True
    if known.sum() < _LEAST_ROWS or np.ptp(values[known]) == 0 or np.ptp(y[known]) == 0:
        return False
    return (_renames_the_classes if classifies else _rescales_the_quantity)(values[known], y[known])


def _renames_the_classes(values: np.ndarray, y: np.ndarray) -> bool:
    """Each class has a value of its own, which nearly all of its rows have and few others."""
    classes, counts = np.unique(y, return_counts=True)
    codes = np.unique(values, return_inverse=True)[1]
    usual = np.array([np.bincount(codes[y == label]).argmax() for label in classes])
    as_named = codes == usual[np.searchsorted(classes, y)]
    allowed = int(_CHANGED_SHARE / 2 * len(y))
    keeps_each_class = all(
        min(as_named[y == label].mean(), (y[codes == code] == label).mean()) > 0.6
        for label, code, count in zip(classes, usual, counts, strict=True)
        if count >= 5
    )
    return len(set(usual)) == len(classes) and int((~as_named).sum()) <= allowed and keeps_each_class


def _rescales_the_quantity(values: np.ndarray, y: np.ndarray) -> bool:
    """Nearly all rows lie on one line, or on one rising or falling curve."""
    # Rows that share the target's commonest value, such as zero, would agree with anything.
    levels, counts = np.unique(y, return_counts=True)
    telling = (y != levels[counts.argmax()]) | (counts.max() < len(y) / 4)
    values, y = values[telling], y[telling]
    rows = capped_sample(np.zeros(len(y), int), _SAMPLED_ROWS, seed=0)
    values, y = values[rows], y[rows]
    if len(y) < _LEAST_ROWS or np.ptp(values) == 0 or np.ptp(y) == 0:
        return False
    # A column of a few levels rises with the target if it only grades it.
    is_fine = len(np.unique(values)) >= min(_LEAST_LEVELS, 0.8 * len(np.unique(y)))
    in_order = max(_longest_rise(sign * y[np.lexsort([sign * y, values])]) for sign in (1, -1)) / len(y)
    if in_order < 0.4:
        return False
    if len(y) >= _LEAST_ROWS_FOR_A_CURVE and is_fine and in_order >= 1 - _CHANGED_SHARE:
        return True
    slope, intercept = siegelslopes(y, values)
    spread = np.subtract(*np.quantile(y, [0.84, 0.16])) / 2
    return bool(np.mean(np.abs(y - slope * values - intercept) <= _TOLERANCE * spread) >= 1 - _CHANGED_SHARE)


def _longest_rise(values: np.ndarray) -> int:
    """The length of the longest subsequence that never falls."""
    ends: list[float] = []
    for value in values.tolist():
        place = bisect.bisect_right(ends, value)
        ends[place : place + 1] = [value]
    return len(ends)
