"""An LS-SVM's held-out residuals for every C and fold, from one eigendecomposition per gamma.

With rows scaled by the root of their weights, training residuals are ``M y`` for
``M = c I + V diag(d) V^T``, where only ``d`` depends on C. Leaving out the rows F turns theirs into
``inv(M_FF) (M y)_F``. A full kernel has c = 0 and d = 1 / (1 + C s) for its centred eigenvalues s.
A low-rank one has c = 1 and d = -C s / (1 + C s).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firedamp._blas import single_threaded_blas
from firedamp._numba import kernel
from firedamp._threads import slices, thread_count, thread_map
from firedamp.svm import bordered, low_rank, rbf

MAX_DENSE_ROWS = 4000
_DENSE_BYTES_IN_FLIGHT = 2**31
_CELLS_PER_TASK = 50_000
_SMALL_FOLD = 24


class Folds(NamedTuple):
    """Fold k leaves out ``rows[starts[k]:starts[k + 1]]``. Only the ``tested`` of them are scored."""

    rows: np.ndarray
    starts: np.ndarray
    tested: np.ndarray

    @classmethod
    def single_rows(cls, size: int) -> "Folds":
        return cls(np.arange(size), np.arange(size + 1), np.ones(size, bool))

    @classmethod
    def of_splits(cls, splits: Sequence[tuple[np.ndarray, np.ndarray]], size: int) -> "Folds":
        rows, tested = [], []
        for train, test in splits:
            left_out = np.ones(size, bool)
            left_out[train] = False
            if not left_out[test].all():
                raise ValueError("cv gave a split whose test rows are among its training rows.")
            left_out[test] = False
            rows += [test, np.flatnonzero(left_out)]
            tested += [np.ones(len(test), bool), np.zeros(len(rows[-1]), bool)]
        starts = np.cumsum([0, *map(len, rows)])[::2].copy()
        return cls(np.concatenate(rows), starts, np.concatenate(tested))


@kernel
def _small_folds(
    vectors: np.ndarray,
    scales: np.ndarray,
    identity: float,
    fitted: np.ndarray,
    folds: Folds,
    out: np.ndarray,
) -> None:
    """Folds too small to repay a BLAS call, by elimination; ``M_FF`` is definite, so it needs no pivots."""
    block, scaled = np.empty((_SMALL_FOLD, _SMALL_FOLD)), np.empty(vectors.shape[1])
    for fold in range(len(folds.starts) - 1):
        start, size = folds.starts[fold], folds.starts[fold + 1] - folds.starts[fold]
        if size > _SMALL_FOLD:
            continue
        rows = folds.rows[start : start + size]
        for c in range(len(scales)):
            solution = out[c][start : start + size]
            for i in range(size):
                for k in range(len(scaled)):
                    scaled[k] = vectors[rows[i], k] * scales[c, k]
                for j in range(i, size):
                    block[i, j] = rbf.dot(scaled, vectors[rows[j]])
                block[i, i] += identity
                solution[i] = fitted[c, rows[i]]
            for i in range(size):
                for j in range(i + 1, size):
                    ratio = block[i, j] / block[i, i]
                    solution[j] -= ratio * solution[i]
                    for k in range(j, size):
                        block[j, k] -= ratio * block[i, k]
            for i in range(size - 1, -1, -1):
                for j in range(i + 1, size):
                    solution[i] -= block[i, j] * solution[j]
                solution[i] /= block[i, i]


def _large_fold(vectors: np.ndarray, scales: np.ndarray, identity: float, fitted: np.ndarray) -> np.ndarray:
    """One fold's residuals for each C, from the fold's own rows of ``vectors`` and ``fitted``."""
    out = np.empty_like(fitted)
    if identity and len(vectors) > vectors.shape[1]:
        gram, projected = vectors.T @ vectors, fitted @ vectors
        for c, scale in enumerate(scales):  # Woodbury's identity, to solve at the size of the rank
            inner = np.eye(len(gram)) + scale[:, None] * gram
            out[c] = fitted[c] - vectors @ np.linalg.solve(inner, scale * projected[c])
        return out
    for c, scale in enumerate(scales):
        half = vectors * np.sqrt(np.abs(scale))
        block = half @ half.T
        out[c] = np.linalg.solve(np.eye(len(block)) - block if identity else block, fitted[c])
    return out


def _from_spectrum(vectors: np.ndarray, scales: np.ndarray, identity: float, y: np.ndarray, folds: Folds) -> np.ndarray:
    fitted = identity * y + (scales * (y @ vectors)) @ vectors.T
    out = np.empty((len(scales), len(folds.rows)))
    _small_folds(vectors, scales, identity, fitted, folds, out)
    for fold in np.flatnonzero(folds.starts[1:] - folds.starts[:-1] > _SMALL_FOLD):
        span = slice(*folds.starts[fold : fold + 2])
        out[:, span] = _large_fold(vectors[folds.rows[span]], scales, identity, fitted[:, folds.rows[span]])
    return out


def residuals(
    points: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    folds: Folds,
    Cs: np.ndarray,
    gammas: np.ndarray,
    n_jobs: int | None,
) -> np.ndarray:
    """Truth minus held-out prediction, shaped (C, gamma, entry of ``folds.rows``)."""
    size, root = len(points), np.sqrt(weights)
    y, ridges = root * (targets - targets[0]), bordered.ridge(Cs, weights)[:, None]
    out = np.empty((len(Cs), len(gammas), len(folds.rows)))
    if size > MAX_DENSE_ROWS:
        for g, gamma in enumerate(gammas):
            values, vectors = low_rank.spectrum(points, weights, gamma, n_jobs)
            out[:, g] = _from_spectrum(vectors, -1 / (1 + ridges / values), 1.0, y, folds)
            del vectors
        return out / root[folds.rows]

    distances = rbf.squared_distances(points, points, n_jobs=n_jobs)

    def score(group: slice) -> None:
        vectors, scales = bordered.spectra(distances, weights, ridges, gammas[group])
        for g in range(len(vectors)):
            out[:, group.start + g] = _from_spectrum(vectors[g], scales[g], 0.0, y, folds)

    threads = min(thread_count(n_jobs), max(1, _DENSE_BYTES_IN_FLIGHT // (40 * size**2)))
    with single_threaded_blas():
        thread_map(score, slices(len(gammas), max(1, _CELLS_PER_TASK // size**2)), threads)
    return out / root[folds.rows]
