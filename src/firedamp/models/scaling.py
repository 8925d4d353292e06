"""Column scaling that tames skew without losing the spacing of readings."""

from dataclasses import dataclass

import numpy as np

from firedamp._numba import kernel
from firedamp.svm import rbf

KNOTS = 128
_HALVINGS = tuple(KNOTS >> shift for shift in range(1, KNOTS.bit_length()))


@kernel
def _apply(table: np.ndarray, knots: np.ndarray, levels: np.ndarray, slope: np.ndarray) -> np.ndarray:
    out, last = np.empty(table.shape), knots.shape[1] - 1
    for row in range(len(table)):
        for column in range(table.shape[1]):
            value = table[row, column]
            inside = min(max(value, knots[column, 0]), knots[column, last])
            low = np.uintp(0)
            for step in _HALVINGS:
                low += np.uintp(step * (knots[column, low + np.uintp(step)] < inside))
            level, width = levels[column, low], knots[column, min(np.intp(low) + 1, last)] - knots[column, low]
            if width > 0:
                level += (levels[column, np.intp(low) + 1] - level) * (inside - knots[column, low]) / width
            out[row, column] = level + slope[column] * (value - inside)
    return out


def _knots(table: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.quantile(table, np.linspace(0, 1, KNOTS), axis=0).T)


@dataclass(frozen=True)
class Scaling:
    """A rising piecewise-linear map for each column."""

    knots: np.ndarray
    levels: np.ndarray
    slope: np.ndarray

    @classmethod
    def fit(cls, table: np.ndarray, rank_share: float) -> "Scaling":
        """To zero mean and unit variance. ``rank_share`` 0 is the standard score; 0.5 averages that with the rank."""
        knots = _knots(table)
        ranks = np.stack([own.searchsorted(own, "left") + own.searchsorted(own, "right") for own in knots]) * 1.0
        linear = cls(knots, knots, np.ones(len(knots)))._standardised(table)
        ranked = cls(knots, ranks, np.zeros(len(knots)))._standardised(table)
        levels = (1 - rank_share) * linear.levels + rank_share * ranked.levels
        return cls(knots, levels, (1 - rank_share) * linear.slope)._standardised(table)

    @classmethod
    def robust(cls, table: np.ndarray) -> "Scaling":
        """To zero mean, in interquartile ranges, with the distance from the median squeezed smoothly to under 3.

        A rare label stays small, where its standard score would be huge.
        """
        knots = _knots(table)
        low, first, median, third, high = np.quantile(table, [0, 0.25, 0.5, 0.75, 1], axis=0)[:, :, None]
        spread = np.where(third > first, third - first, np.where(high > low, (high - low) / 2, np.inf))
        levels, slope = 3 * (knots - median) / np.hypot(3 * spread, knots - median), np.zeros(len(knots))
        return cls(knots, levels - cls(knots, levels, slope)(table).mean(axis=0)[:, None], slope)

    def _standardised(self, table: np.ndarray) -> "Scaling":
        scaled = self(table)
        spread = np.where(self.knots[:, -1] > self.knots[:, 0], scaled.std(axis=0), np.inf)
        return Scaling(self.knots, (self.levels - scaled.mean(axis=0)[:, None]) / spread[:, None], self.slope / spread)

    def stretched(self, factors: np.ndarray) -> "Scaling":
        return Scaling(self.knots, self.levels * factors[:, None], self.slope * factors)

    def __call__(self, table: np.ndarray) -> np.ndarray:
        if table.shape[1:] != self.slope.shape:  # the compiled loop would read past its arrays
            raise ValueError(f"The table has shape {table.shape}, but {len(self.slope)} columns were fitted.")
        return _apply(rbf.writable(table), self.knots, self.levels, self.slope)
