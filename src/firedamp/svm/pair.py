"""What is solved for one pair of classes: a path up the values of C, and a probability scale.

The first class is the positive one. ``weights`` multiply C, so a row with no weight is held out.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from firedamp._numba import kernel
from firedamp.svm import smo
from firedamp.svm.rbf import dot
from firedamp.svm.row_cache import RowCache, compute_row

_KERNEL_ROUNDING = 2.0**-25
_CALIBRATION_ROWS = 500
_RARER_ROWS = 100
_CALIBRATION_TOL = 0.25


@kernel
def _labels(cache: RowCache) -> np.ndarray:
    labels = np.empty(len(cache.members))
    for k in range(len(labels)):
        labels[k] = 1.0 if k < cache.spans[0, 1] - cache.spans[0, 0] else -1.0
    return labels


@kernel
def _raise_c(problem: smo.Problem, labels: np.ndarray, weights: np.ndarray, old: float, new: float) -> None:
    """Widen the box. Coefficients grow with it if most sit on its edge, as they then tend to stay."""
    lower, upper, beta, residual = problem
    bounded = support = 0
    for k in range(len(beta)):
        support += beta[k] != 0
        bounded += (beta[k] != 0) & (abs(beta[k]) == old * weights[k])
    grow = 2 * bounded > support
    for k in range(len(beta)):
        edge = labels[k] * new * weights[k]
        lower[k], upper[k] = min(edge, 0.0), max(edge, 0.0)
        if grow:
            grown = min(max(beta[k] * (new / old), lower[k]), upper[k])
            beta[k] = edge if abs(beta[k]) == old * weights[k] else grown
            residual[k] = labels[k] - (new / old) * (labels[k] - residual[k])


@kernel
def solve_path(
    cache: RowCache, weights: np.ndarray, Cs: np.ndarray, tol: float, control: smo.Control
) -> tuple[np.ndarray, np.ndarray, bool, smo.Problem]:
    """Coefficients and intercepts for rising ``Cs``, whether all converged, and the last problem."""
    size, labels = len(weights), _labels(cache)
    problem = smo.Problem(np.zeros(size), np.zeros(size), np.zeros(size), _labels(cache))
    betas, intercepts = np.empty((len(Cs), size)), np.empty(len(Cs))
    converged = True
    for step in range(len(Cs)):
        _raise_c(problem, labels, weights, Cs[max(step - 1, 0)], Cs[step])
        converged &= smo.solve(cache, problem, tol, control)
        # Coefficients so large that the kernel's rounding spans the margin solve nothing.
        converged &= _KERNEL_ROUNDING * np.sqrt(dot(problem.beta, problem.beta)) < 1
        intercepts[step] = smo.intercept(problem)
        for k in range(size):
            betas[step, k] = problem.beta[k]
    return betas, intercepts, converged, problem


@kernel
def decide(cache: RowCache, betas: np.ndarray, intercepts: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Decision values along a path for rows of the source, shaped (C, point)."""
    row, wide = np.empty(betas.shape[1], np.float32), np.empty(betas.shape[1])
    out = np.empty((len(betas), len(points)))
    for p in range(len(points)):
        compute_row(cache.source, cache.gamma, cache.spans, points[p], row)
        for k in range(len(row)):
            wide[k] = row[k]
        for step in range(len(betas)):
            out[step, p] = dot(betas[step], wide) + intercepts[step]
    return out


@kernel
def _without(cache: RowCache, solved: smo.Problem, first: int, stride: int) -> smo.Problem:
    """A feasible start near ``solved`` that holds out every ``stride``-th row."""
    problem = smo.Problem(solved.lower.copy(), solved.upper.copy(), solved.beta.copy(), solved.residual.copy())
    beta, surplus = problem.beta, 0.0
    for k in range(first, len(beta), stride):
        problem.lower[k] = problem.upper[k] = 0.0
        if beta[k] != 0:
            surplus -= beta[k]
            smo.assign(cache, problem, np.uint32(k), 0.0)
    for k in range(len(beta)):
        if beta[k] * surplus > 0:
            cut = beta[k] if abs(beta[k]) < abs(surplus) else surplus
            surplus -= cut
            smo.assign(cache, problem, np.uint32(k), beta[k] - cut)
    return problem


@kernel
def _logistic_slope(margins: np.ndarray, weights: np.ndarray) -> float:
    """Newton's method from zero, which cannot overshoot. As in Platt's fit, certainty is capped."""
    target = (len(margins) + 1) / (len(margins) + 2)
    slope = 0.0
    for _ in range(50):
        gradient, curvature = 0.0, 1e-300
        for k in range(len(margins)):
            right = 1 / (1 + np.exp(-slope * margins[k]))
            gradient += weights[k] * margins[k] * (target - right)
            curvature += weights[k] * margins[k] ** 2 * right * (1 - right)
        slope += gradient / curvature
        if slope <= 0 or gradient / curvature < 1e-4 * slope:
            break
    return max(slope, 1e-3)


@kernel
def _held_out_margins(
    cache: RowCache, solved: smo.Problem, enough: int, control: smo.Control
) -> tuple[np.ndarray, np.ndarray]:
    """Return some rows, and the margin of each in a fit without it.

    Each fold starts from the full solution, and folds stop once ``enough`` rows are scored, so this costs less than
    the fit on a large table.
    """
    labels = _labels(cache)
    size, stride = len(labels), max(5, len(labels) // enough)
    rows, margins, scored = np.empty(size, np.int64), np.empty(size), 0
    for first in range(min(stride, size)):
        if scored >= enough:
            break
        problem = _without(cache, solved, first, stride)
        smo.solve(cache, problem, _CALIBRATION_TOL, control)
        intercept = smo.intercept(problem)
        for k in range(first, size, stride):
            rows[scored], margins[scored] = k, labels[k] * (labels[k] - problem.residual[k] + intercept)
            scored += 1
    return rows[:scored], margins[:scored]


def probability_slope(cache: RowCache, solved: smo.Problem, weights: np.ndarray, control: smo.Control) -> float:
    """Return the log odds per unit of decision value. With no offset, even odds fall on the decision boundary."""
    rows, margins = _held_out_margins(cache, solved, _CALIBRATION_ROWS, control)
    return _logistic_slope(margins, weights[rows])


def platt_scaling(
    cache: RowCache, solved: smo.Problem, weights: np.ndarray, control: smo.Control
) -> tuple[float, float]:
    """Return the slope and offset of Platt's (1999) fit: log odds = slope * decision value + offset."""
    labels = _labels(cache)
    rarer_share = min(np.mean(labels > 0), np.mean(labels < 0))
    rows, margins = _held_out_margins(cache, solved, max(_CALIBRATION_ROWS, int(_RARER_ROWS / rarer_share)), control)
    decisions, positive, shares = margins * labels[rows], labels[rows] > 0, weights[rows] / weights[rows].sum()
    targets = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    mean, std = decisions.mean(), decisions.std() or 1.0
    design = np.column_stack([(decisions - mean) / std, np.ones(len(rows))])

    def log_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = design @ parameters
        loss = shares @ (np.logaddexp(0, log_odds) - targets * log_odds)
        return loss, (shares * (expit(log_odds) - targets)) @ design

    slope, offset = minimize(log_loss, [0.0, 0.0], jac=True, bounds=[(0, None), (None, None)], tol=1e-10).x
    return slope / std, offset - slope * mean / std
