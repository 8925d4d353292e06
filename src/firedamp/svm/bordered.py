"""Solve the LS-SVM's bordered system. With A = K + diag(1 / (C w))::

    [0  1^T] [  b  ]   [0]
    [1   A ] [alpha] = [y]        b = 1^T inv(A) y / 1^T inv(A) 1        alpha = inv(A) (y - b)

``solve`` answers for one y and one C, ``Inverse`` for every y, and ``spectra`` for every C.
"""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from firedamp._blas import single_threaded_blas
from firedamp._numba import kernel
from firedamp.svm import low_rank, rbf
from firedamp.svm.rows import Rows

MAX_DENSE_ROWS = 10_000
_ROWS_WORTH_BLAS_THREADS = 1500


def ridge(C: np.ndarray | float, weights: np.ndarray) -> np.ndarray:
    """1 / C, but no smaller than the rounding in the kernel's eigenvalues."""
    return np.maximum(1 / C, 8 * np.finfo(np.float64).eps * weights.sum())


def solve(
    table: np.ndarray, targets: np.ndarray, weights: np.ndarray, C: float, gamma: float, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centres, their coefficients (output, centre) and intercepts, for ``targets`` of (row, output)."""
    # Repeated rows become one row at their mean, which is exact and removes a source of singularity.
    rows = Rows.distinct(table)
    offset, total = targets[0], rows.total(weights)
    merged = np.stack([rows.total(weights * column) / total for column in (targets - offset).T], axis=1)
    penalty = float(ridge(C, total))
    with single_threaded_blas() if len(total) < _ROWS_WORTH_BLAS_THREADS else nullcontext():
        method = _dense if len(total) <= MAX_DENSE_ROWS else low_rank.solve
        centres, coefficients, intercepts = method(rows.points, merged, total, penalty, gamma, n_jobs)
    return centres, np.ascontiguousarray(coefficients.T), intercepts + offset


def _dense(
    points: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    gamma: float,
    n_jobs: int | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    system = rbf.matrix(points, points, gamma, n_jobs)
    system.flat[:: len(system) + 1] += penalty / weights
    sides = np.column_stack([np.ones(len(points)), targets])
    # The transpose is the same matrix in the order that LAPACK factors in place.
    _, solved, failed = lapack.dposv(system.T, sides, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The kernel system is singular. Lower C or scale the columns.")
    return points, *_eliminate_border(solved[:, 0], solved[:, 1:])


def _eliminate_border(for_ones: np.ndarray, for_targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return alpha and b, given inv(A) 1 and inv(A) y. Alpha overwrites the latter."""
    intercepts = for_targets.sum(axis=0) / for_ones.sum()
    for_targets -= np.outer(for_ones, intercepts)
    return for_targets, intercepts


class Inverse(NamedTuple):
    """The solution for any y: alpha is ``matrix @ y``, and b is ``mean @ y``."""

    matrix: np.ndarray
    mean: np.ndarray
    log_determinant: float

    @classmethod
    def of(cls, gram: np.ndarray, ridges: np.ndarray | float) -> "Inverse":
        system = gram.copy()
        system.flat[:: len(system) + 1] += ridges
        root = _inverse_cholesky(system)
        inverse = np.matmul(root.T, root, out=system)
        for_ones = inverse.sum(axis=1)
        log_determinant = np.log(for_ones.sum()) - 2 * np.log(root.diagonal()).sum()
        return cls(*_eliminate_border(for_ones, inverse), log_determinant)


def _inverse_cholesky(system: np.ndarray) -> np.ndarray:
    """SciPy's ``dpotri`` holds the GIL. By halves, the work is NumPy's matrix products, which release it."""
    half = len(system) // 2
    if half < 32:
        return np.linalg.inv(np.linalg.cholesky(system))
    root = np.zeros(system.shape)
    root[:half, :half] = top = _inverse_cholesky(system[:half, :half])
    below = system[half:, :half] @ top.T
    root[half:, half:] = bottom = _inverse_cholesky(system[half:, half:] - below @ below.T)
    root[half:, :half] = -bottom @ (below @ top)
    return root


def spectra(
    distances: np.ndarray, weights: np.ndarray, ridges: np.ndarray, gammas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return V, shaped (gamma, row, k), and d, shaped (gamma, ridge, k), for a column of ``ridges``.

    With rows scaled by the root of their weights, the training residuals are ``V diag(d) V^T y``. Here the border goes
    by centring the kernel, which loses no digits however large C is.
    """
    values, vectors = np.linalg.eigh(_centred_kernels(distances, gammas, weights))
    scales = ridges / (np.maximum(values, 0)[:, None] + ridges)
    scales[:, :, 0] = 0  # the intercept's direction is fitted exactly
    return vectors, scales


@kernel
def _centred_kernels(distances: np.ndarray, gammas: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted and centred, with the intercept's direction moved to eigenvalue -1 so that it sorts first."""
    size, total, root = len(weights), weights.sum(), np.sqrt(weights)
    out, means = np.empty((len(gammas), size, size)), np.empty(size)
    for g in range(len(gammas)):
        for i in range(size):
            rbf.exponentiate(distances[i], gammas[g], out[g, i])
            means[i] = rbf.dot(out[g, i], weights) / total
        shift = (rbf.dot(means, weights) - 1) / total
        for i in range(size):
            for j in range(size):
                out[g, i, j] = (out[g, i, j] - means[i] - means[j] + shift) * root[i] * root[j]
    return out
