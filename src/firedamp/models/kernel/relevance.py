"""Learn a kernel's scale for each column, and its ridge.

An LS-SVM is the mean of a Gaussian process, so that process's restricted likelihood, the evidence, ranks its
settings and has a gradient. A prior keeps each column's log scale near the common one.

Grades are far from Gaussian: where one is rare, the evidence is highest for memorising every row. So for grades
the leave-one-out squared error takes its place, which assumes nothing about the noise.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from firedamp._numba import summing_kernel
from firedamp.svm import rbf
from firedamp.svm.bordered import Inverse

_EVALUATIONS = 25
_LOG_RIDGE_RANGE = (-14.0, 4.0)
# The prior's standard deviation of a log scale. Grades carry less information than measured values.
_SPREAD = {True: 0.5, False: 1.5}


class Settings(NamedTuple):
    scales: np.ndarray
    ridge: float


@summing_kernel
def _scale_gradient(sensitivity: np.ndarray, kernel: np.ndarray, columns: np.ndarray, laplacian: bool) -> np.ndarray:
    """The sum over entries of ``sensitivity`` times the kernel's derivative in each column's log scale."""
    gradient, product = np.zeros(len(columns)), np.empty(len(kernel))
    for i in range(len(kernel)):
        for j in range(i):
            product[j] = sensitivity[i, j] * kernel[i, j]
        for feature in range(len(columns)):
            column, total = columns[feature], 0.0
            for j in range(i):
                gap = column[i] - column[j]
                total += product[j] * (abs(gap) if laplacian else 2 * gap * gap)
            gradient[feature] -= 2 * total
    return gradient


def _evidence(inverse: Inverse, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Twice the negative log likelihood, and its derivative in each entry of the system."""
    freedom, coefficients = len(targets) - 1, inverse.matrix @ targets
    misfit = max((coefficients * targets).sum(), 1e-30)
    sensitivity = inverse.matrix - coefficients @ (coefficients.T * (freedom / misfit))
    return freedom * np.log(misfit) + inverse.log_determinant, sensitivity


def _leave_one_out(inverse: Inverse, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """The log of the squared error, weighted against the prior, and its derivative in each entry of the system."""
    coefficients, diagonal = inverse.matrix @ targets, inverse.matrix.diagonal()[:, None]
    errors = coefficients / diagonal
    squares = np.square(errors).sum(axis=1)
    total = max(squares.sum(), 1e-30)
    root, cross = inverse.matrix * np.sqrt(2 * squares / diagonal[:, 0]), inverse.matrix @ (errors / diagonal)
    sensitivity = root @ root.T - np.hstack([cross, coefficients]) @ np.hstack([coefficients, cross]).T
    return len(targets) / 2 * np.log(total), sensitivity * (len(targets) / 2 / total)


def learn(points: np.ndarray, targets: np.ndarray, laplacian: bool) -> Settings:
    """``points`` are distinct and standardised; ``targets`` is one column of values, or one for each grade."""
    columns, classifies = points.shape[1], targets.shape[1] > 1
    criterion, spread = _leave_one_out if classifies else _evidence, _SPREAD[classifies]

    def unpack(vector: np.ndarray) -> Settings:
        return Settings(np.exp(vector[0] + spread * vector[2:]), float(np.exp(vector[1])))

    def cost(vector: np.ndarray) -> tuple[float, np.ndarray]:
        scales, ridge = unpack(vector)
        scaled = points * scales
        kernel = rbf.matrix(scaled, scaled, 1.0, 1, laplacian)
        value, sensitivity = criterion(Inverse.of(kernel, ridge), targets)
        by_scale = _scale_gradient(sensitivity, kernel, scaled.T.copy(), laplacian) / 2
        by_ridge = ridge * sensitivity.trace() / 2
        value = (value + vector[2:] @ vector[2:]) / 2
        return value, np.concatenate([[by_scale.sum(), by_ridge], spread * by_scale + vector[2:]])

    common = np.log(1 / columns if laplacian else 0.7 / np.sqrt(columns))
    start = np.concatenate([[common, -2], np.zeros(columns)])
    bounds = [(common - 4, common + 3), _LOG_RIDGE_RANGE, *[(-6, 6)] * columns]
    options = {"maxfun": _EVALUATIONS, "ftol": 1e-5}
    return unpack(minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x)
