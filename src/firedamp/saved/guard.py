"""Tell when a row is not one that the model can speak for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firedamp.limits.rules import Limits, add_note
from firedamp.tables.columns import UNSEEN, Coded, Column
from firedamp.tables.numbers import AT_LEAST, AT_MOST

# Past the training range by this share of its width, a reading is far outside it.
_MARGIN = 0.25
# A column is a main indicator if imputing it moves the output this much, next to the one that moves it most.
_MAIN_EFFECT = 0.3
# A bound such as <0.1 is as good as a number if it lies within this share of the range's end.
_NEAR_THE_END = 0.1
# At most this share of a column's distinct values, at each end, can be odd ones.
_ODD_SHARE = 0.05


class Findings(NamedTuple):
    """Masks of rows. One that is ``incomplete`` lacks something that the model needs, or is in doubt."""

    outside: np.ndarray
    far: np.ndarray
    incomplete: np.ndarray


class _Faults(NamedTuple):
    """Masks of cells, shaped (row, column)."""

    outside: np.ndarray
    far: np.ndarray
    unseen: np.ndarray
    missing: np.ndarray
    indefinite: np.ndarray


def usual_range(readings: np.ndarray) -> tuple[float, float]:
    """The range of a column's readings, less odd ones such as -999 or a misplaced decimal point.

    From the middle outwards, a value is odd if a gap wider than all the others' range sets it apart, or if it is under
    a tenth of the next one up. A value that many rows have is odd only beyond ten times that gap.
    """
    values, counts = np.unique(readings, return_counts=True)
    if len(values) < 3:
        return values[0], values[-1]
    is_common = counts >= max(3, _ODD_SHARE * len(readings))
    doubtful = max(1, int(_ODD_SHARE * len(values))) if len(values) > 4 else 0
    low, high = doubtful, len(values) - 1 - doubtful
    if not doubtful:  # too few to trim blindly, as in a column of 0, 1 and -999
        low += values[1] - values[0] > 100 * (values[-1] - values[1])
        high -= values[-1] - values[-2] > 100 * (values[-2] - values[0])
        return values[low], values[high]
    while True:
        width, before = values[high] - values[low], (low, high)
        if low > 0:
            is_near = values[low] - values[low - 1] <= width * (10 if is_common[low - 1] else 1)
            is_speck = values[low - 1] < values[low] / 10 and values[low] > _NEAR_THE_END * width
            low -= int(is_near and (is_common[low - 1] or not is_speck))
        if high < len(values) - 1:
            high += int(values[high + 1] - values[high] <= width * (10 if is_common[high + 1] else 1))
        if (low, high) == before:
            return values[low], values[high]


def _least_positive(readings: np.ndarray, low: float, high: float, is_main: bool) -> float:
    """A reading in a unit 1,000 times too large is near zero, which a margin alone may let through."""
    positive = readings[(readings > 0) & (readings >= low)]
    if not len(positive) or len(np.unique(readings[(readings < 0) & (readings >= low)])) > 1:
        return 0.0
    # A few true readings near zero must not open that door, at least for a main indicator.
    return max(low / 10, min(np.quantile(positive, 0.05) / 10, high / 500) if is_main else 0.0)


def dangerous_sides(columns: Sequence[Column], limits: Limits | None) -> np.ndarray:
    """For each column: 1 if it has only an upper limit; -1 if only a lower one, or is a zone's distance; else 0."""
    sides = {
        column.name: (rule.limit is not None) - (rule.lower_limit is not None)
        for rule in (limits.rules if limits else ())
        for column in rule.columns
    }
    if limits and limits.zone_column:
        sides.setdefault(limits.zone_column.name, -1)
    return np.array([sides.get(column.name, 0) for column in columns])


@dataclass(frozen=True)
class Guard:
    """What the training rows looked like. Each array has an entry per column.

    Attributes
    ----------
    low, high : the usual range.
    least_positive : a positive reading below this is taken for one in the wrong unit.
    used, main : the columns that reach the model, whose range is checked; and those that it cannot do without.
    dangerous_side : as ``dangerous_sides`` gives it.
    """

    low: np.ndarray
    high: np.ndarray
    least_positive: np.ndarray
    used: np.ndarray
    main: np.ndarray
    dangerous_side: np.ndarray

    @classmethod
    def fit(
        cls, coded: np.ndarray, columns: Sequence[Column], used: np.ndarray, effects: np.ndarray, limits: Limits | None
    ) -> "Guard":
        """``effects`` are how far the model's output moves when each column is imputed."""
        limited = [column.name for rule in (limits.rules if limits else ()) for column in rule.columns]
        main = used & (
            np.isin([column.name for column in columns], limited) | (effects >= _MAIN_EFFECT * effects.max())
        )
        low, high, least_positive = np.zeros((3, len(columns)))
        for index, column in enumerate(columns):
            if len(readings := coded[~np.isnan(coded[:, index]), index]) and column.keys is None:
                low[index], high[index] = usual_range(readings)
                least_positive[index] = _least_positive(readings, low[index], high[index], main[index])
            elif column.keys is not None:
                high[index] = len(column.keys) - 1
        return cls(low, high, least_positive, used, main, dangerous_sides(columns, limits))

    def _faults(self, coded: Coded, columns: Sequence[Column]) -> _Faults:
        values, width = coded.values, self.high - self.low
        numeric = np.array([column.keys is None for column in columns])
        far = (values < self.low - _MARGIN * width) | (values > self.high + _MARGIN * width)
        far |= np.where(values > 0, values < self.least_positive, (values < self.low) & (self.least_positive > 0))
        far |= (values < 0) & (self.low >= 0)
        outside = far | (values > self.high) | (values < self.low)
        # A bound will do where it is the worst case, or where little of the range lies beyond it.
        at_most_will_do = (self.dangerous_side > 0) | (values <= self.low + _NEAR_THE_END * width)
        at_least_will_do = (self.dangerous_side < 0) | (~self.main & (values >= self.high - _NEAR_THE_END * width))
        vague = ((coded.bounds == AT_MOST) & ~at_most_will_do) | ((coded.bounds == AT_LEAST) & ~at_least_will_do)
        return _Faults(
            outside=outside & self.used & numeric,
            far=far & self.used & numeric,
            unseen=(values == UNSEEN) & self.used & ~numeric,
            missing=np.isnan(values) & ~coded.unreadable & self.used,
            # A word may report a danger, even in a column that the model has no use for.
            indefinite=coded.unreadable | (vague & self.used),
        )

    def _mostly_missing(self, faults: _Faults) -> np.ndarray:
        return 2 * faults.missing.sum(axis=1) > self.used.sum()

    def check(self, coded: Coded, columns: Sequence[Column]) -> Findings:
        values = coded.values
        is_tiny = (values > 0) & (values < self.least_positive)
        if not coded.doubts and ((self.low <= values) & (values <= self.high) & ~is_tiny & (coded.bounds == 0)).all():
            return Findings(*np.zeros((3, len(values)), bool))
        faults = self._faults(coded, columns)
        incomplete = (faults.unseen | faults.indefinite | (faults.missing & self.main)).any(axis=1)
        incomplete |= self._mostly_missing(faults)
        for doubt in coded.doubts:
            incomplete |= doubt.rows
        return Findings(np.any(faults.outside, axis=1), np.any(faults.far, axis=1), incomplete)

    def reasons(self, coded: Coded, columns: Sequence[Column]) -> np.ndarray:
        faults, notes = self._faults(coded, columns), np.full(len(coded.values), "", object)
        for index in np.flatnonzero(np.any(faults, axis=(0, 1))).tolist():
            name, rows = columns[index].name, faults.outside[:, index]
            readings = zip(coded.values[rows, index].tolist(), faults.far[rows, index].tolist(), strict=True)
            add_note(
                notes, rows, [f"{name} is {value:g}, {self._how_far(index, value, far)}" for value, far in readings]
            )
            add_note(notes, faults.unseen[:, index], f"{name} has a category that training rows did not have")
            outcome = "and it is a main indicator" if self.main[index] else "so a typical value was used"
            add_note(notes, faults.missing[:, index], f"{name} is missing, {outcome}")
            add_note(notes, faults.indefinite[:, index], f"{name} is not a definite number")
        add_note(notes, self._mostly_missing(faults), "most readings are missing")
        for doubt in coded.doubts:
            add_note(notes, doubt.rows, doubt.reason)
        return notes

    def _how_far(self, index: int, value: float, far: bool) -> str:
        low, high = self.low[index], self.high[index]
        if low <= value <= high:
            return "so near zero that it may be in another unit"
        return f"{'far' if far else 'just'} outside the training range {low:g} to {high:g}"
