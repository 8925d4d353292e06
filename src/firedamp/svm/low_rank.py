"""The LS-SVM on tables too large for a kernel matrix: ridge regression on Nystrom features.

Pivoted Cholesky picks the centres from a fixed sample of the rows, and stops early where the kernel's
numerical rank is lower than the limit. Features are made a chunk of rows at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from firedamp._threads import slices
from firedamp.svm import rbf

MAX_RANK = 2000
_CHUNK = 4096
_SPECTRUM_CELLS = 10**8


@dataclass(frozen=True)
class Features:
    """``kernel(x, centres) @ whitener.T``, whose inner products approximate the kernel."""

    centres: np.ndarray
    whitener: np.ndarray
    gamma: float
    n_jobs: int | None

    @classmethod
    def choose(cls, points: np.ndarray, gamma: float, rank: int, n_jobs: int | None) -> "Features":
        sample = points[np.random.default_rng(0).permutation(len(points))[: rank * 3 // 2]]
        kernel = rbf.matrix(sample, sample, gamma, n_jobs)
        factor, pivots, found, _ = lapack.dpstrf(kernel.T, tol=1e-11, lower=True, overwrite_a=True)
        rank = min(rank, found)
        whitener, _ = lapack.dtrtri(np.tril(factor[:rank, :rank]), lower=True)
        return cls(sample[pivots[:rank] - 1], whitener, gamma, n_jobs)

    def chunks(self, points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for rows in slices(len(points), _CHUNK):
            kernel = rbf.matrix(points[rows], self.centres, self.gamma, self.n_jobs)
            yield rows, blas.dtrmm(1.0, self.whitener, kernel.T, lower=True, overwrite_b=True).T

    def moments(
        self, points: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features' weighted mean, and about it their scatter (lower half) and products with ``targets``."""
        rank = len(self.centres)
        total, scatter = np.zeros(rank), np.zeros((rank, rank), order="F")
        products = np.zeros((rank, targets.shape[1]))
        root = np.sqrt(weights)[:, None]
        centred = root * (targets - np.average(targets, axis=0, weights=weights))
        for rows, features in self.chunks(points):
            features *= root[rows]
            total += np.einsum("ij,i->j", features, root[rows, 0])
            products += blas.dgemm(1.0, features.T, centred[rows])
            scatter = blas.dsyrk(1.0, features.T, beta=1.0, c=scatter, lower=True, overwrite_c=True)
        mean = total / weights.sum()
        return mean, scatter - np.outer(total, mean), products


def solve(
    points: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    gamma: float,
    n_jobs: int | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    features = Features.choose(points, gamma, MAX_RANK, n_jobs)
    mean, scatter, products = features.moments(points, targets, weights)
    values, vectors = np.linalg.eigh(scatter)
    slopes = vectors @ (vectors.T @ products / (np.maximum(values, 0) + penalty)[:, None])
    intercepts = np.average(targets, axis=0, weights=weights) - mean @ slopes
    return features.centres, features.whitener.T @ slopes, intercepts


def spectrum(
    points: np.ndarray, weights: np.ndarray, gamma: float, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and orthonormal vectors; the first is the intercept's, which no ridge shrinks."""
    rank = int(np.clip(_SPECTRUM_CELLS // len(points), 100, MAX_RANK))
    features = Features.choose(points, gamma, rank, n_jobs)
    mean, scatter, _ = features.moments(points, np.zeros((len(points), 1)), weights)
    values, rotation = np.linalg.eigh(scatter)
    kept = values > 1e-13 * weights.sum()
    values, rotation = values[kept], rotation[:, kept] / np.sqrt(values[kept])
    vectors = np.full((len(points), 1 + len(values)), weights.sum() ** -0.5)
    for rows, chunk in features.chunks(points):
        vectors[rows, 1:] = (chunk - mean) @ rotation
    vectors *= np.sqrt(weights)[:, None]
    return np.concatenate([[np.inf], values]), vectors
