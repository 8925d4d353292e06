"""Tell when a row is not one that the model can speak for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firedamp.limits.rules import Limits, add_note
from firedamp.tables.columns import UNSEEN, Coded, Column
from firedamp.tables.numbers import AT_LEAST, AT_MOST

# Past the training range by this share of its width, a reading is far outside it, however many rows there were.
_LEAST_MARGIN = 0.25
# The share of new rows, like the training rows, that may fall far outside the range by chance.
_FAR_BY_CHANCE = 0.025
# A gap is usual in a column if this share of training rows had one, and at least two did.
_USUAL_GAPS = 0.01
# A column is a main indicator if imputing it moves the output this much, next to the one that moves it most.
_MAIN_EFFECT = 0.3
# A bound such as <0.1 is as good as a number if it lies within this share of the range's end.
_NEAR_THE_END = 0.1
# At most this share of a column's distinct values, at each end, can be odd ones, at this many widths from the rest.
_ODD_SHARE, _ODD_GAP = 0.05, 4
# A tail gets up to this many times the margin.
_LONGEST_TAIL = 6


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
    """The range of a column's readings, less odd ones such as -1 for a gap, or a misplaced decimal point.

    From the middle outwards, a value is odd if a gap of several times the others' range sets it apart, or if it is
    under a tenth of a range that starts well above zero. A common value is odd only if it alone is negative.
    """
    values, counts = np.unique(readings, return_counts=True)
    is_common = counts >= max(2, _ODD_SHARE * len(readings))
    if len(values) > 2 and values[0] < 0 <= values[1] and values[1] - values[0] > 2 * np.diff(values[1:]).max():
        values, is_common = values[1:], is_common[1:]
    if len(values) < 5:
        return values[0], values[-1]
    low = max(1, int(_ODD_SHARE * len(values)))
    high = len(values) - 1 - low
    while True:
        width, before = values[high] - values[low], (low, high)
        if low > 0:
            is_speck = values[low - 1] < values[low] / 10 and values[low] > _NEAR_THE_END * width
            gap, usual_gap = values[low] - values[low - 1], width / (high - low)
            is_near = gap <= (2 * usual_gap if is_speck else _ODD_GAP * width)
            low -= int(is_near or is_common[:low].any())
        if high < len(values) - 1:
            high += int(values[high + 1] - values[high] <= _ODD_GAP * width or is_common[high + 1 :].any())
        if (low, high) == before:
            return values[low], values[high]


def _fences(readings: np.ndarray, low: float, high: float, margin: float) -> tuple[float, float]:
    """The readings past which one is far outside the range. A side with a long tail gets more room."""
    middle, width = np.median(np.unique(readings)), high - low
    halves = np.maximum([middle - low, high - middle], width / 100) + 1e-300
    below, above = margin * width * np.clip(halves / halves[::-1], 1, _LONGEST_TAIL)
    return max(low - below, 0) if low >= 0 else low - below, high + above


def _least_positive(readings: np.ndarray, low: float, high: float, is_main: bool) -> float:
    """A reading in a unit 1,000 times too large is near zero, which a margin alone may let through."""
    positive = readings[(readings > 0) & (readings >= low)]
    if not len(positive) or len(np.unique(readings[(readings < 0) & (readings >= low)])) > 1:
        return 0.0
    # Where the range reaches down towards zero, the next reading may well be a tenth of the least so far.
    clear_of_zero = low / 10 if low > _NEAR_THE_END * (high - low) else 0.0
    return max(clear_of_zero, min(np.quantile(positive, 0.05) / 10, high / 500) if is_main else low / 100)


def _margin(rows: int, columns: int) -> float:
    """Few rows show only part of a column's range.

    With an exponential tail, a new reading passes the largest of n by m times their range once in n^(1 + m) times.
    """
    return max(_LEAST_MARGIN, float(np.log(columns / _FAR_BY_CHANCE) / np.log(rows)) - 1)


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
    far_below, far_above : past these, a reading is far outside it.
    least_positive : a positive reading below this is taken for one in the wrong unit.
    used, main : the columns that reach the model, whose range is checked; and those that it cannot do without.
    usually_missing : the columns whose gaps the model has learned to do without.
    dangerous_side : as ``dangerous_sides`` gives it.
    """

    low: np.ndarray
    high: np.ndarray
    far_below: np.ndarray
    far_above: np.ndarray
    least_positive: np.ndarray
    used: np.ndarray
    main: np.ndarray
    usually_missing: np.ndarray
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
        low, high, far_below, far_above, least_positive = np.zeros((5, len(columns)))
        margin = _margin(len(coded), int(used.sum()))
        for index, column in enumerate(columns):
            if len(readings := coded[~np.isnan(coded[:, index]), index]) and column.keys is None:
                low[index], high[index] = usual_range(readings)
                far_below[index], far_above[index] = _fences(readings, low[index], high[index], margin)
                least_positive[index] = _least_positive(readings, low[index], high[index], main[index])
            elif column.keys is not None:
                high[index] = len(column.keys) - 1
        usually_missing = np.isnan(coded).sum(axis=0) >= max(2, _USUAL_GAPS * len(coded))
        return cls(
            low,
            high,
            far_below,
            far_above,
            least_positive,
            used,
            main,
            usually_missing,
            dangerous_sides(columns, limits),
        )

    @property
    def _needed(self) -> np.ndarray:
        return self.main & ~self.usually_missing

    def _faults(self, coded: Coded, columns: Sequence[Column]) -> _Faults:
        values, width = coded.values, self.high - self.low
        numeric = np.array([column.keys is None for column in columns])
        far = (values < self.far_below) | (values > self.far_above)
        far |= np.where(values > 0, values < self.least_positive, (values < self.low) & (self.least_positive > 0))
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
        return faults.missing.all(axis=1, where=self.used) | (
            2 * (faults.missing & ~self.usually_missing).sum(axis=1) > self.used.sum()
        )

    def check(self, coded: Coded, columns: Sequence[Column]) -> Findings:
        values = coded.values
        is_tiny = (values > 0) & (values < self.least_positive)
        if not coded.doubts and ((self.low <= values) & (values <= self.high) & ~is_tiny & (coded.bounds == 0)).all():
            return Findings(*np.zeros((3, len(values)), bool))
        faults = self._faults(coded, columns)
        incomplete = (faults.unseen | faults.indefinite | (faults.missing & self._needed)).any(axis=1)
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
            outcome = "and it is a main indicator" if self._needed[index] else "so a typical value was used"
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
