"""Grey relational analysis: Deng's grades and Liu's degrees."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firedamp import _validation as check
from firedamp._numba import kernel, summing_kernel
from firedamp._threads import thread_map
from firedamp.factors import _input, _passes

# Each maps a series to (x - origin) / unit.
_SCALINGS: dict[str, Callable[[_passes.Summary], tuple[np.ndarray, np.ndarray]]] = {
    "minmax": lambda series: (series.low, series.high - series.low),
    "mean": lambda series: (0 * series.mean, series.mean),
    "initial": lambda series: (0 * series.mean, series.first),
    "none": lambda series: (0 * series.mean, np.ones(len(series.mean))),
}


@summing_kernel
def _rises(table: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Each column's sum of x_k - x_1 over some rows, read in the order it is stored."""
    sums, first = np.zeros(table.shape[1]), table[0]
    if table.strides[0] > table.strides[1]:
        whole = stop - (stop - start) % 4
        for row in range(start, whole, 4):  # four rows to each trip through the sums
            a, b, c, d = table[row], table[row + 1], table[row + 2], table[row + 3]
            for column in range(len(sums)):
                sums[column] += a[column] + b[column] + c[column] + d[column] - 4 * first[column]
        for row in range(whole, stop):
            for column in range(len(sums)):
                sums[column] += table[row, column] - first[column]
    else:
        for column in range(len(sums)):
            total = 0.0
            for k in range(stop - start):
                total += table[np.uint64(start + k), column] - first[column]
            sums[column] = total
    return sums


def _signed_areas(table: np.ndarray) -> np.ndarray:
    source = _passes.read_only(table)
    parts = thread_map(lambda rows: _rises(source, rows.start, rows.stop), _passes.tasks(table))
    with np.errstate(invalid="ignore"):
        return np.sum(parts, axis=0) - (table[-1] - table[0]) / 2


def _closeness(areas: np.ndarray, reference_area: np.ndarray) -> np.ndarray:
    size = 1 + np.abs(areas) + np.abs(reference_area)
    return size / (size + np.abs(areas - reference_area))


def grey_degrees(X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
    """Compute Liu Sifeng's grey degrees of incidence between each factor and the target.

    These are the emission paper's Table 5::

        s(x) = sum over k = 2..n-1 of (x_k - x_1), plus (x_n - x_1) / 2
        absolute = (1 + |s(x)| + |s(y)|) / (1 + |s(x)| + |s(y)| + |s(x) - s(y)|)
        relative = absolute(x / x_1, y / y_1)    comprehensive = (absolute + relative) / 2

    They depend on units and on the order of the rows, so do not rank factors by them alone.

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, factors)
        Finite numbers.
    y : array-like of shape (rows,)
        The target.

    Returns
    -------
    DataFrame
        A row per factor, with ``absolute``, ``relative`` and ``comprehensive``. The last two are NaN if the
        factor or the target starts at 0.

    Examples
    --------
    >>> grey_degrees([[2], [4], [6]], [1, 2, 3]).round(2).to_dict("list")
    {'absolute': [0.78], 'relative': [1.0], 'comprehensive': [0.89]}
    """
    table, names = _input.as_table(X, least_rows=2)
    reference = _input.as_reference(y, len(table))
    areas, reference_area = _signed_areas(table), _signed_areas(reference[:, None])
    _input.require_finite(areas, names)
    absolute = _closeness(areas, reference_area)
    relative = _closeness(areas / np.where(table[0] == 0, np.nan, table[0]), reference_area / (reference[0] or np.nan))
    _input.warn_undefined("The relative degree", names, np.isnan(relative), "the factor or the target starts at 0")
    return _input.as_frame(names, absolute=absolute, relative=relative, comprehensive=(absolute + relative) / 2)


@kernel
def _to_gaps(block: np.ndarray, origin: np.ndarray, scale: np.ndarray, reference: np.ndarray) -> None:
    for factor in range(len(block)):
        values, shift, stretch = block[factor], origin[factor], scale[factor]
        for k in range(len(values)):
            values[k] = abs((values[k] - shift) * stretch - reference[k])


@summing_kernel
def _weighted_reciprocals(gaps: np.ndarray, offset: float, weights: np.ndarray) -> np.ndarray:
    sums = np.empty(len(gaps))
    for factor in range(len(gaps)):
        total = 0.0
        for k in range(len(weights)):
            total += weights[k] / (gaps[factor, k] + offset)
        sums[factor] = total
    return sums


def grey_relational(
    X: ArrayLike, y: ArrayLike, *, rho: float = 0.5, weights: ArrayLike | None = None, scaling: str = "minmax"
) -> pd.DataFrame:
    """Compute Deng's grey relational grade of each factor with the target.

    These are the emission paper's equations 7 and 8. With gap = |y' - x'| between scaled series, and its extremes taken
    over all factors and rows::

        grade = sum over rows of w (min gap + rho max gap) / (gap + rho max gap)

    A factor that falls as the target rises scores low, however closely they are tied.

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, factors)
        Finite numbers.
    y : array-like of shape (rows,)
        The target.
    rho : float, default 0.5
        The resolution coefficient, in (0, 1].
    weights : array-like of shape (rows,), optional
        The w, rescaled to sum to 1; equal by default.
    scaling : {"minmax", "mean", "initial", "none"}, default "minmax"
        Each series becomes (x - min) / (max - min), x / mean or x / x_1, or stays as it is.

    Returns
    -------
    DataFrame
        A row per factor, with its ``grade``. It is NaN where the scaling would divide by 0.

    Examples
    --------
    >>> grey_relational([[1, 3], [2, 2], [3, 1]], [10, 20, 30])["grade"].round(2).tolist()
    [1.0, 0.56]
    """
    if not 0 < rho <= 1:
        raise ValueError(f"rho must be above 0 and at most 1, not {rho!r}.")
    if scaling not in _SCALINGS:
        raise ValueError(f"scaling must be one of {', '.join(_SCALINGS)}, not {scaling!r}.")
    table, names = _input.as_table(X, least_rows=2)
    reference, shares = _input.as_reference(y, len(table)), check.row_weights(weights, len(table), "weights")
    shares = shares / shares.sum()
    summary = _passes.summarise(table)
    _input.require_finite(summary.mean, names)
    origin, unit = _SCALINGS[scaling](summary)
    reference_origin, reference_unit = _SCALINGS[scaling](_passes.summarise(reference[:, None]))
    defined = (unit != 0) & (reference_unit != 0)
    _input.warn_undefined("The grade", names, ~defined, f"{scaling} scaling would divide by 0")
    grade = np.full(len(names), np.nan)
    if defined.any():
        scale = 1 / np.where(defined, unit, 1)
        reference = (reference - reference_origin) * (1 / reference_unit)

        def gaps(block: np.ndarray, rows: slice) -> np.ndarray:
            _to_gaps(block, origin, scale, reference[rows])
            return block

        def extreme_gaps(block: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
            block = gaps(block, rows)
            return block.min(axis=1), block.max(axis=1)

        extremes = _passes.over_blocks(extreme_gaps, table)
        least, most = extremes[:, 0, defined].min(), extremes[:, 1, defined].max()
        # Series that differ by rounding alone are equal, and any offset then gives them 1.
        offset = rho * most if most > 1e-12 * np.abs(reference).max() else 1.0
        sums = _passes.over_blocks(
            lambda block, rows: _weighted_reciprocals(gaps(block, rows), offset, shares[rows]), table
        )
        grade[defined] = (least + offset) * sums.sum(axis=0)[defined]
    return _input.as_frame(names, grade=grade)
