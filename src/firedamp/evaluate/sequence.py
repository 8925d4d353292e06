"""Tell whether a table's rows come in sequence, from the likeness of neighbours."""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.stats import rankdata

# Neighbours are alike in a column if their correlation reaches this, and is this many standard errors from zero.
_LEAST_CORRELATION, _STANDARD_ERRORS = 0.3, 3.8
_CLEAR_CORRELATION, _STRONG_CORRELATION = 0.5, 0.7
_SHARE_OF_COLUMNS = 0.25
# A log of several faces or sensors has a row's neighbour this many rows up, at most.
_MOST_INTERLEAVED = 8
_MOST_LEVELS, _MOST_SORTED_COLUMNS = 50, 3
_MOST_ROWS = 5000


def neighbours_are_alike(features: np.ndarray, target: np.ndarray) -> bool:
    """Whether a model could find a row's neighbours by its features, and copy their target.

    Only likeness beyond what sorting explains counts. So a table that is merely sorted, whole or in batches, by its
    target, by depth or by mine is no sequence.
    """
    ranks = rankdata(np.column_stack([target, features])[:_MOST_ROWS], axis=0, nan_policy="omit")
    ranks = np.where(np.isnan(ranks), (np.isfinite(ranks).sum(axis=0) + 1) / 2, ranks)
    target, features, rows = ranks[:, 0], ranks[:, 1:], len(ranks)
    drift = legvander(np.linspace(-1, 1, rows), 3)  # as from sorting by something that is not in the table
    keys = [column for column in features.T if _is_sorted(column)][:_MOST_SORTED_COLUMNS]
    of_features = _likeness(features, [drift, _terms(target, 3), *(_terms(key, 3) for key in keys)])
    # The settings of a planned experiment take a few values, each for many rows, and repeat without any sequence.
    of_features = of_features[[_is_measured(column) for column in features.T]]
    if not len(of_features):
        return False
    if _is_sorted(target):
        # Samples of one kind are often taken together, and are a little alike. Wandering readings are far more so.
        return bool(np.median(of_features) > _STRONG_CORRELATION)
    of_target = _likeness(target[:, None], [drift, *(_terms(key, 8) for key in keys)])[0]
    has_clock = any(len(np.unique(key)) > _MOST_LEVELS for key in keys)
    if has_clock and of_target > _CLEAR_CORRELATION:
        return True
    enough = 1 if of_target > _CLEAR_CORRELATION else max(2, _SHARE_OF_COLUMNS * len(of_features))
    return bool(np.sum(of_features > max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(rows))) >= enough)


def _is_measured(column: np.ndarray) -> bool:
    return len(np.unique(column)) > min(_MOST_LEVELS / 2, len(column) / 4) and bool(np.mean(np.diff(column) != 0) > 0.2)


def _has_few_levels(column: np.ndarray) -> bool:
    return len(np.unique(column)) <= min(_MOST_LEVELS, len(column) / 4)


def _is_sorted(column: np.ndarray) -> bool:
    """Its values come in a few long runs, or nearly all of its changes are in one direction."""
    changes = np.sign(np.diff(column))
    changes = changes[changes != 0]
    if _has_few_levels(column) and 0 < len(changes) < min(3 * len(np.unique(column)), len(column) / 6):
        return True
    return len(changes) >= 10 and abs(changes.mean()) > 0.75


def _terms(column: np.ndarray, degree: int) -> np.ndarray:
    """Regressors for any function of a column of ranks: a level for each value, or a polynomial."""
    if _has_few_levels(column):
        return 1.0 * (column[:, None] == np.unique(column))
    return legvander(2 * column / len(column) - 1, degree)


def _likeness(columns: np.ndarray, terms: list[np.ndarray]) -> np.ndarray:
    """For each column, the highest correlation with a row shortly above, of what ``terms`` do not explain."""
    design = np.hstack(terms)
    rest = columns - design @ np.linalg.lstsq(design, columns)[0]
    lags = range(1, 1 + max(1, min(_MOST_INTERLEAVED, len(rest) // 15)))
    products = np.max([(rest[lag:] * rest[:-lag]).sum(axis=0) for lag in lags], axis=0)
    # What is left of a column that is all but explained is smooth, and means nothing.
    is_explained = rest.var(axis=0) <= 0.005 * columns.var(axis=0) + 1e-9
    return np.where(is_explained, 0, products / (np.square(rest).sum(axis=0) + 1e-300))
