"""Check a table of factors without copying it."""

import functools
import warnings
from typing import Any

import numpy as np
import pandas as pd

from firedamp.errors import quoted


class UndefinedFactorWarning(RuntimeWarning):
    """A measure is NaN for the factors that the message names; the others are computed.

    Examples
    --------
    >>> from firedamp.factors import pearson
    >>> with warnings.catch_warnings(action="ignore", category=UndefinedFactorWarning):
    ...     pearson([[1, 5], [2, 5], [3, 5]], [2, 4, 6])["r"].round(2).tolist()
    [1.0, nan]
    """


def as_table(X: Any, least_rows: int) -> tuple[np.ndarray, pd.Index]:
    """The values, in whichever memory order they came, and the factors' names."""
    try:
        table = np.asarray(X, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Factors must be numbers: {error}.") from error
    if table.ndim != 2 or not table.shape[1] or len(table) < least_rows:
        raise ValueError(f"X needs at least {least_rows} rows and a column per factor, not shape {table.shape}.")
    return table, X.columns if isinstance(X, pd.DataFrame) else _numbered(table.shape[1])


@functools.lru_cache(maxsize=8)
def _numbered(count: int) -> pd.Index:
    return pd.Index([f"X{k + 1}" for k in range(count)])


_headings = functools.cache(pd.Index)


def as_frame(names: pd.Index, **measures: np.ndarray) -> pd.DataFrame:
    """From one array and ready-made labels; from a dict, pandas takes longer than a small table's measures."""
    values = np.array(list(measures.values())).T
    return pd.DataFrame(values, names.rename("factor"), _headings(tuple(measures)).view(), copy=False)


def as_reference(y: Any, rows: int) -> np.ndarray:
    reference = np.asarray(y, np.float64)
    if reference.shape != (rows,):
        raise ValueError(f"y needs one value for each of the {rows} rows, not shape {reference.shape}.")
    if not np.isfinite(np.einsum("i->", reference)):
        raise ValueError("y has a missing or infinite value. Drop that row first.")
    return reference


def require_finite(sums: np.ndarray, names: pd.Index) -> None:
    """A column's sum shows a NaN or an infinity anywhere in it, without another pass."""
    if not np.isfinite(sums).all():
        raise ValueError(f"{quoted(names[~np.isfinite(sums)])}: missing or infinite values. Fill or drop them first.")


def warn_undefined(what: str, names: pd.Index, undefined: np.ndarray, reason: str) -> None:
    if undefined.any():
        message = f"{what} is undefined for {quoted(names[undefined])}: {reason}."
        warnings.warn(message, UndefinedFactorWarning, stacklevel=3)
