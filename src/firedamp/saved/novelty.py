"""Tell a row whose readings are each in range, but which together are unlike any training row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firedamp._threads import slices
from firedamp.evaluate.splits import as_splits, capped_sample
from firedamp.models.scaling import Scaling

_REFERENCE_ROWS, _SCORED_ROWS = 256, 2000
_FOLDS = 10
_RARE_SHARE = 0.15
# Added to each column's variance of 1, so that columns which nearly repeat each other leave some room.
_RIDGE = 0.02
# A row is unlike the training rows once a measure is this many times what 99% of them stay under, each held out.
_SLACK = 1.4
# Two standard errors, and a quarter of a standard deviation, are usual however orderly the training rows are.
_LEAST_USUAL = (2, 0.25)


class Strangeness(NamedTuple):
    """``ratio`` is above 1 for a row that is unlike the training rows. ``column`` fits its other readings least."""

    ratio: np.ndarray
    column: np.ndarray


@dataclass(frozen=True)
class Novelty:
    """Two measures of a row, over its ``columns`` after ``scaling``.

    Where ``labels`` is not NaN, the reading is whether the column has that label.

    The first is the largest surprise of one reading, in standard errors of its regression on the others, which the
    ``precision`` matrix gives. The second is the distance to the nearest of the ``reference`` rows, which sees curved
    and clustered data. ``thresholds`` has the most that each may be.
    """

    columns: np.ndarray
    labels: np.ndarray
    scaling: Scaling
    precision: np.ndarray
    reference: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def fit(
        cls, coded: np.ndarray, numeric: np.ndarray, text: np.ndarray, groups: np.ndarray, seed: int
    ) -> "Novelty | None":
        """``numeric`` and ``text`` are masks of the columns to look at; there is nothing to fit to fewer than two.

        Rows that share one of ``groups`` are alike for a reason that new rows will not share.
        """
        readings = [(column, np.nan) for column in np.flatnonzero(numeric)]
        for column in np.flatnonzero(text):
            known, counts = np.unique(coded[~np.isnan(coded[:, column]), column], return_counts=True)
            # A rare label would always be a surprise.
            readings += [(column, label) for label in known[np.abs(counts / len(coded) - 0.5) < 0.5 - _RARE_SHARE]]
        if len(readings) < 2 or not numeric.any():
            return None
        columns, labels = np.array([column for column, _ in readings]), np.array([label for _, label in readings])
        rows = capped_sample(np.zeros(len(coded), int), _SCORED_ROWS, seed)
        table, groups = _readings(coded[rows], columns, labels), np.unique(groups[rows], return_inverse=True)[1]
        rng = np.random.default_rng(seed)

        def fitted(table: np.ndarray, thresholds: np.ndarray) -> "Novelty":
            typical = np.ma.median(np.ma.masked_invalid(table), axis=0).filled(0)
            scaling = Scaling.fit(np.where(np.isnan(table), typical, table), rank_share=0.5)
            points = _scaled(scaling, table)
            filled = np.nan_to_num(points)
            precision = np.linalg.inv(filled.T @ filled / len(points) + _RIDGE * np.eye(len(columns)))
            reference = _completed(points[rng.permutation(len(points))[:_REFERENCE_ROWS]], precision)
            return cls(columns, labels, scaling, precision, reference, thresholds)

        folds = as_splits(rng.permutation(groups.max() + 1)[groups] % _FOLDS)
        held_out = [fitted(table[train], np.ones(2))._measures(table[test])[0] for train, test in folds if len(train)]
        usual = np.quantile(np.concatenate(held_out), 0.99, axis=0) if held_out else np.full(2, 1e9)
        return fitted(table, _SLACK * np.maximum(usual, _LEAST_USUAL))

    def __call__(self, coded: np.ndarray) -> Strangeness:
        measures, worst = self._measures(_readings(coded, self.columns, self.labels))
        return Strangeness((measures / self.thresholds).max(axis=1), self.columns[worst])

    def _measures(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both measures, shaped (row, 2), and the place of each row's most surprising reading."""
        points, measures = _completed(_scaled(self.scaling, table), self.precision), np.empty((len(table), 2))
        surprise = np.abs(points @ self.precision) / np.sqrt(self.precision.diagonal())
        measures[:, 0] = surprise.max(axis=1)
        sizes = np.square(self.reference).sum(axis=1)
        for part in slices(len(points), 1024):
            squares = (sizes - 2 * points[part] @ self.reference.T).min(axis=1) + np.square(points[part]).sum(axis=1)
            measures[part, 1] = np.sqrt(np.maximum(squares, 0) / points.shape[1])
        return measures, surprise.argmax(axis=1)


def _readings(coded: np.ndarray, columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
    values = coded.take(columns, axis=1)
    return np.where(np.isnan(labels) | np.isnan(values), values, values == labels)


def _scaled(scaling: Scaling, table: np.ndarray) -> np.ndarray:
    gaps = np.isnan(table)
    return np.where(gaps, np.nan, np.clip(scaling(np.where(gaps, 0, table)), -1e6, 1e6))


def _completed(points: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Give each gap the value that the row's other readings suggest, so that a gap is no surprise."""
    gaps = np.isnan(points)
    if not gaps.any():
        return points
    filled, rows = np.nan_to_num(points), np.flatnonzero(gaps.any(axis=1))
    for row in rows:
        missing = gaps[row]
        filled[row, missing] = -np.linalg.solve(precision[np.ix_(missing, missing)], precision[missing] @ filled[row])
    return filled
