"""Tell whether a table's rows come in sequence, from the likeness of neighbours."""

import numpy as np
from scipy.stats import rankdata

# Neighbours are alike in a column if their correlation reaches this, and is this many standard errors from zero.
_LEAST_CORRELATION, _STANDARD_ERRORS = 0.3, 3.5
_CLEAR_CORRELATION, _SHARE_OF_COLUMNS = 0.5, 0.25
_MOST_GROUPS = 50


def _sorting_terms(column: np.ndarray) -> np.ndarray | None:
    """If the rows are sorted by this column, regressors for what that explains: a level for each group, or a drift."""
    _, codes = np.unique(column, return_inverse=True)
    steps, groups, rows = np.diff(codes), codes.max() + 1, len(column)
    if 1 < groups <= min(_MOST_GROUPS, rows / 4) and np.count_nonzero(steps) < 1.1 * groups:
        return np.eye(groups)[codes]
    if (
        groups > _MOST_GROUPS / 5
        and max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.98
        and np.mean(steps != 0) > 0.05
    ):
        return np.polynomial.legendre.legvander(np.linspace(-1, 1, rows), 5)
    return None


def neighbours_are_alike(features: np.ndarray, target: np.ndarray) -> bool:
    """Whether features resemble the row above by more than sorting explains: a quarter, or one if the target does too.

    A model can then find a row's neighbours and copy their target. A table that is merely sorted by its target, by
    depth or by mine is no sequence.
    """
    table = np.column_stack([target, features])
    ranks = rankdata(table, axis=0, nan_policy="omit")
    ranks = np.where(np.isnan(ranks), (np.isfinite(ranks).sum(axis=0) + 1) / 2, ranks)
    sortings = [_sorting_terms(column) for column in ranks.T]
    if sortings[0] is not None:
        return False
    terms = np.hstack([np.ones((len(table), 1)), *[terms for terms in sortings if terms is not None][:3]])
    rest = ranks - terms @ np.linalg.lstsq(terms, ranks)[0]
    # What is left of the sorted column itself is smooth, but small.
    varies = rest.var(axis=0) > 0.05 * ranks.var(axis=0) + 1e-9
    correlation = (rest[1:] * rest[:-1]).sum(axis=0) / (np.square(rest).sum(axis=0) + 1e-300)
    alike = varies & (correlation > max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(len(table))))
    enough = 1 if correlation[0] > _CLEAR_CORRELATION else max(2, _SHARE_OF_COLUMNS * varies[1:].sum())
    return bool(alike[1:].sum() >= enough)
