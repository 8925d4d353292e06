"""Pearson's correlation of each factor with the target."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betainc

from firedamp.factors import _input, _passes


def _r_and_p(table: np.ndarray, reference: np.ndarray, summary: _passes.Summary) -> tuple[np.ndarray, np.ndarray]:
    """NaN where either side is constant."""
    # Scaled first, so that squares neither overflow nor vanish.
    span = np.where(summary.high > summary.low, summary.high - summary.low, np.nan)
    centred = (reference - reference.mean()) / (np.ptp(reference) or np.nan)

    def sums(block: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        block -= summary.mean[:, None]
        block /= span[:, None]
        return np.einsum("ij,j->i", block, centred[rows]), np.einsum("ij,ij->i", block, block)

    products, squares = _passes.over_blocks(sums, table).sum(axis=0)
    r = np.clip(products / np.sqrt(squares * np.square(centred).sum()), -1, 1)
    return r, betainc((len(table) - 2) / 2, 0.5, (1 - r) * (1 + r))


def significant(table: np.ndarray, reference: np.ndarray, level: float = 0.01) -> np.ndarray:
    """The emission paper's screening: the columns with p under ``level``, or all if there are none."""
    if len(table) > 2 and len(kept := np.flatnonzero(_r_and_p(table, reference, _passes.summarise(table))[1] < level)):
        return kept
    return np.arange(table.shape[1])


def pearson(X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
    """Correlate each factor with the target, and test the correlation.

    With x and y measured from their means, over n rows::

        r = sum(x y) / sqrt(sum(x^2) sum(y^2))        t = r sqrt((n - 2) / (1 - r^2))

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, factors)
        Finite numbers.
    y : array-like of shape (rows,)
        The target.

    Returns
    -------
    DataFrame
        A row per factor, with ``r`` and the two-sided t test's ``p``. Both are NaN if either side is constant.

    Examples
    --------
    >>> pearson([[1], [2], [3], [4]], [1, 3, 2, 4]).round(2).to_dict("list")
    {'r': [0.8], 'p': [0.2]}
    """
    table, names = _input.as_table(X, least_rows=3)
    reference, summary = _input.as_reference(y, len(table)), _passes.summarise(table)
    _input.require_finite(summary.mean, names)
    r, p = _r_and_p(table, reference, summary)
    _input.warn_undefined("Pearson's r", names, np.isnan(r), "the factor or the target is constant")
    return _input.as_frame(names, r=r, p=p)
