"""The kernel machine on top of the Transformer: an SVM for grades, an LS-SVM for quantities."""

from typing import Any

import numpy as np

from firedamp.evaluate.splits import as_splits
from firedamp.models.task import Task
from firedamp.svm import LSSVR, LSSVRCV, SVC, SVCCV

_ROWS_FOR_GRID = {True: 3000, False: 1000}
_ROWS_FOR_FIT = {True: 10_000, False: 4000}


def fit(features: np.ndarray, task: Task, C: float, gamma: float, n_jobs: int | None) -> SVC | LSSVR:
    rows = task.sample(_ROWS_FOR_FIT[task.classifies])
    head = SVC(C, gamma, n_jobs=n_jobs) if task.classifies else LSSVR(C, gamma, n_jobs=n_jobs)
    return head.fit(features[rows], task.y[rows], task.weights[rows])


def outputs(head: SVC | LSSVR, features: np.ndarray) -> np.ndarray:
    return head.predict_proba(features) if isinstance(head, SVC) else head.predict(features)[:, None]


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
        out[:, present] = outputs(fit(features[train], task.take(train), C, gamma, n_jobs), features[test])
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
