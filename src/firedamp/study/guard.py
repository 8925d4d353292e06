"""Tell when a row is not one that the model can speak for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from firedamp.limits.rules import add_note
from firedamp.tables.columns import UNSEEN, Coded, Column

# Past the training range by this share of its width, a reading is far outside it.
_MARGIN = 0.25
# A column is a main indicator if imputing it moves the output this much, next to the one that moves it most.
_MAIN_EFFECT = 0.3


class Findings(NamedTuple):
    """Masks of rows. One that is ``blind`` lacks something that the model needs."""

    outside: np.ndarray
    far: np.ndarray
    blind: np.ndarray


@dataclass(frozen=True)
class Guard:
    """Each array has an entry per column. Only ``used`` columns are checked."""

    low: np.ndarray
    high: np.ndarray
    used: np.ndarray
    main: np.ndarray

    @classmethod
    def fit(cls, coded: np.ndarray, used: np.ndarray, effects: np.ndarray, limited: np.ndarray) -> "Guard":
        main = used & (limited | (effects >= _MAIN_EFFECT * effects.max()))
        return cls(np.fmin.reduce(coded), np.fmax.reduce(coded), used, main)

    @cached_property
    def _fences(self) -> tuple[np.ndarray, np.ndarray]:
        width = self.high - self.low
        # A reading in a unit 1,000 times too large is near zero, which a margin alone may let through.
        floor = np.where(self.low > 0.02 * width, self.low / 10, np.where(self.low >= 0, 0, -np.inf))
        return np.maximum(self.low - _MARGIN * width, floor), self.high + _MARGIN * width

    def _masks(self, coded: Coded, columns: Sequence[Column]) -> tuple[np.ndarray, ...]:
        values, numeric = coded.values, np.array([column.keys is None for column in columns])
        far = (values < self._fences[0]) | (values > self._fences[1])
        outside = (values > self.high) | (values < self.low)
        checked, gaps = self.used & numeric, (np.isnan(values) | coded.unsure) & self.used
        return outside & checked, far & checked, (values == UNSEEN) & self.used & ~numeric, gaps

    def check(self, coded: Coded, columns: Sequence[Column]) -> Findings:
        if ((self.low <= coded.values) & (coded.values <= self.high) & ~coded.unsure).all():
            return Findings(*[np.zeros(len(coded.values), bool)] * 3)
        outside, far, unseen, gaps = self._masks(coded, columns)
        blind = (unseen | (gaps & self.main)).any(axis=1) | (2 * gaps.sum(axis=1) > self.used.sum())
        return Findings(np.any(outside, axis=1), np.any(far, axis=1), blind)

    def reasons(self, coded: Coded, columns: Sequence[Column]) -> np.ndarray:
        outside, far, unseen, gaps = self._masks(coded, columns)
        notes = np.full(len(gaps), "", object)
        for index in np.flatnonzero((outside | unseen | gaps).any(axis=0)).tolist():
            name, rows = columns[index].name, outside[:, index]
            span = f"outside the training range {self.low[index]:g} to {self.high[index]:g}"
            readings = zip(coded.values[rows, index].tolist(), far[rows, index].tolist(), strict=True)
            add_note(
                notes,
                rows,
                [f"{name} is {value:g}, {'far' if is_far else 'just'} {span}" for value, is_far in readings],
            )
            add_note(notes, unseen[:, index], f"{name} has a category that training rows did not have")
            outcome = ", and it is a main indicator" if self.main[index] else ""
            add_note(
                notes,
                gaps[:, index] & ~coded.unsure[:, index],
                f"{name} is missing{outcome or ', so a typical value was used'}",
            )
            add_note(notes, gaps[:, index] & coded.unsure[:, index], f"{name} is not a definite number{outcome}")
        add_note(notes, 2 * gaps.sum(axis=1) > self.used.sum(), "most readings are missing")
        return notes
