"""The straight line under every forecast.

Far from its data a kernel model returns to its mean, so a record gas content would get an ordinary
forecast. Models therefore learn only what a ridge regression leaves, and see each reading clipped to its
training range. Past that range the forecast leaves its value at the edge along a line.

Among columns that move together, the best-fitting ridge can give one of them no slope, or the wrong sign.
That is harmless within the data and dangerous outside it. So the slopes ``beyond`` the range come from the
strongest ridge that the rows allow, which shares an effect evenly among such columns.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV

_PENALTIES = np.logspace(-3, 4, 29)


@dataclass(frozen=True)
class Trend:
    """``unit`` is the spread of what the line leaves, in which the other models work."""

    slopes: np.ndarray
    beyond: np.ndarray
    intercept: float
    unit: float
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, table: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple["Trend", float]:
        """The trend, and its mean squared error under leave-one-out. ``weights`` have a mean of 1."""
        low, high, mean = table.min(axis=0), table.max(axis=0), np.average(table, axis=0, weights=weights)
        spread = np.where(high > low, table.std(axis=0), np.inf)
        scaled = (table - mean) / spread
        ridge = RidgeCV(_PENALTIES, store_cv_results=True).fit(scaled, y, weights)
        errors = ridge.cv_results_.mean(axis=0)
        allowed = errors <= errors.min() + 2 * ridge.cv_results_[:, errors.argmin()].std() / np.sqrt(len(y))
        strongest = Ridge(min(_PENALTIES[allowed].max(), len(y) / 2), solver="cholesky").fit(scaled, y, weights)
        shrunk = scaled @ strongest.coef_
        covariance, variance = weights @ (shrunk * (y - strongest.intercept_)), weights @ np.square(shrunk)
        beyond = strongest.coef_ * covariance / (variance or 1)  # undoes the overall shrinkage

        slopes = ridge.coef_ / spread
        intercept = float(ridge.intercept_ - mean @ slopes)
        unit = float(np.sqrt(np.average(np.square(y - table @ slopes - intercept), weights=weights))) or 1e-150
        return cls(slopes, beyond / spread, intercept, unit, low, high), float(errors.min())

    def clip(self, table: np.ndarray) -> np.ndarray:
        return np.clip(table, self.low, self.high)

    def by_column(self, table: np.ndarray) -> np.ndarray:
        inside = self.clip(table)
        return inside * self.slopes + (table - inside) * self.beyond

    def line(self, table: np.ndarray) -> np.ndarray:
        return self.by_column(table).sum(axis=1, keepdims=True) + self.intercept
