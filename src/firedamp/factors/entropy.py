"""Entropy weights: how unevenly each factor is spread, whatever the target."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firedamp.factors import _input, _passes

# The emission paper omits this shift, but its Table 2 needs it. It also keeps the logarithm finite.
_SHIFT = 0.01


def entropy_weights(X: ArrayLike) -> pd.DataFrame:
    """Weigh each factor by how unevenly it is spread over the rows.

    For each factor x, over n rows::

        z = (x - min) / (max - min) + 0.01    p = z / sum(z)    entropy = -sum(p ln p) / ln(n)
        utility = 1 - entropy                 weight = utility / sum(utility)

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, factors)
        Finite numbers.

    Returns
    -------
    DataFrame
        A row per factor, with ``entropy``, ``utility`` and ``weight``. A constant factor has no weight.

    Examples
    --------
    >>> entropy_weights([[0, 0], [0, 1], [0, 2], [9, 3]])["weight"].round(2).tolist()
    [0.78, 0.22]
    """
    table, names = _input.as_table(X, least_rows=2)
    low, high, mean, _ = _passes.summarise(table)
    _input.require_finite(mean, names)
    varies = high > low

    def sums(block: np.ndarray, _: slice) -> tuple[np.ndarray, np.ndarray]:
        block -= low[:, None]
        block /= np.where(varies, high - low, 1)[:, None]
        block += _SHIFT
        return block.sum(axis=1), np.einsum("ij,ij->i", block, np.log(block))

    total, z_log_z = _passes.over_blocks(sums, table).sum(axis=0)
    entropy = np.where(varies, (np.log(total) - z_log_z / total) / np.log(len(table)), 1)
    utility = 1 - entropy
    if not varies.any():
        _input.warn_undefined("The weight", names, ~varies, "every factor is constant")
    weight = utility / (utility.sum() or np.nan)
    return _input.as_frame(names, entropy=entropy, utility=utility, weight=weight)
