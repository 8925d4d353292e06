"""The kernel machine on top of the Transformer: an SVM for grades, an LS-SVM for quantities."""

from typing import Any, NamedTuple

import numpy as np

from firedamp.evaluate.splits import as_splits
from firedamp.models.task import Task
from firedamp.svm import LSSVR, LSSVRCV, SVC, SVCCV, rbf
from firedamp.svm.one_vs_one import Machine

_ROWS_FOR_GRID = {True: 3000, False: 1000}
_ROWS_FOR_FIT = {True: 10_000, False: 4000}


class Regression(NamedTuple):
    """A fitted LS-SVM: ``exp(-gamma |x - centres|^2) @ coefficients.T + intercepts``."""

    gamma: float
    centres: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray


Head = Machine | Regression


def fit(features: np.ndarray, task: Task, C: float, gamma: float, n_jobs: int | None) -> Head:
    rows = task.sample(_ROWS_FOR_FIT[task.classifies])
    data = features[rows], task.y[rows], task.weights[rows]
    if task.classifies:
        return SVC(C, gamma, n_jobs=n_jobs).fit(*data).machine_
    fitted = LSSVR(C, gamma, n_jobs=n_jobs).fit(*data)
    return Regression(gamma, fitted.support_vectors_, fitted.dual_coef_, fitted.intercept_)


def as_estimator(head: Head) -> SVC | LSSVR:
    if isinstance(head, Machine):
        svc = SVC(gamma=head.gamma)
        svc.machine_, svc.classes_ = head, np.arange(len(head.class_starts) - 1)
        svc.gamma_, svc.n_features_in_ = head.gamma, head.vectors.shape[1]
        return svc
    lssvr = LSSVR(gamma=head.gamma)
    lssvr.gamma_, lssvr.support_vectors_, lssvr.dual_coef_, lssvr.intercept_ = head
    lssvr.n_features_in_ = head.centres.shape[1]
    return lssvr


def outputs(head: Head, features: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
    """Return a probability for each class, or one column of forecasts."""
    if isinstance(head, Machine):
        return head.probabilities(head.decisions(features, n_jobs))
    return rbf.expansion(features, rbf.pack(head.centres), head.gamma, head.coefficients, n_jobs) + head.intercepts


def fold_outputs(
    features: np.ndarray,
    task: Task,
    train: np.ndarray,
    test: np.ndarray,
    C: float,
    gamma: float,
    n_jobs: int | None,
) -> np.ndarray:
    """Outputs for ``test`` from a head fitted on ``train``, which may lack some classes."""
    present = np.unique(task.strata[train])
    out = np.zeros((len(test), task.targets.shape[1]))
    if task.classifies and len(present) == 1:
        out[:, present] = 1
    else:
        out[:, present] = outputs(fit(features[train], task.take(train), C, gamma, n_jobs), features[test], n_jobs)
    return out


def tune(features: np.ndarray, task: Task, n_jobs: int | None) -> tuple[float, float]:
    """C and gamma by the inner folds, for features whose total variance is 1."""
    rows = task.sample(_ROWS_FOR_GRID[task.classifies])
    sample = task.take(rows)
    options: dict[str, Any] = {"cv": as_splits(sample.folds), "n_jobs": n_jobs}
    if task.classifies:
        grid: SVCCV | LSSVRCV = SVCCV(np.logspace(0, 1.5, 4), np.logspace(-1, 0.5, 4), **options)
    else:
        grid = LSSVRCV(np.logspace(-2, 4, 7), np.logspace(-1.5, 1.5, 7), **options)
    grid.fit(features[rows], sample.y, sample.weights)
    return grid.C_, grid.gamma_
