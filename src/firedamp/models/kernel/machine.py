"""Two LS-SVMs with a learned scale for each column, averaged by their held-out error.

A Laplacian kernel on half-ranked columns follows thresholds as a forest does; an RBF kernel on standard
scores follows smooth and oblique trends.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from firedamp._numba import kernel
from firedamp._threads import thread_map
from firedamp.evaluate.splits import as_splits
from firedamp.models.kernel import relevance
from firedamp.models.probabilities import softmax
from firedamp.models.scaling import Scaling
from firedamp.models.task import Task
from firedamp.svm import bordered, rbf
from firedamp.svm.rows import Rows

_ROWS_FOR_SCALES = 1200
# Beyond this the rows are dealt into parts whose machines are averaged, so cost grows linearly.
_ROWS_PER_PART = 3000
# Scales flatter the rows that they were learned on. With more rows than this, too little to pay for five more sets.
_ROWS_FOR_NESTED_SCALES = 500


@dataclass(frozen=True)
class Expansion:
    """``kernel(scaling(x), centres) @ coefficients.T + intercepts``, with gamma 1."""

    scaling: Scaling
    laplacian: bool
    centres: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    @cached_property
    def _panels(self) -> np.ndarray:
        return rbf.pack(self.centres)

    def __call__(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        points = self.scaling(table)
        return rbf.expansion(points, self._panels, 1.0, self.coefficients, n_jobs, self.laplacian) + self.intercepts


@kernel
def _link(scores: np.ndarray, link: np.ndarray) -> np.ndarray:
    """Scores estimate probabilities already, but can be negative: p is proportional to softplus(score)^k."""
    return softmax(link[0] * np.log(np.logaddexp(0.0, scores / link[1]) + 1e-300))


def _fit_link(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    smoothed = weights[:, None] * (targets * len(targets) + 1 / targets.shape[1]) / (len(targets) + 1)
    usual = np.array([0.3, -2.5])

    def cost(logs: np.ndarray) -> float:
        return -(smoothed * np.log(_link(scores, np.exp(logs)) + 1e-300)).sum() + np.square(logs - usual).sum() / 2

    return np.exp(minimize(cost, usual, method="L-BFGS-B", bounds=[(-5, 3), (-6, 1)]).x)


@dataclass(frozen=True)
class KernelMachine:
    """``link`` turns a classifier's scores into probabilities. ``relevance`` has a mean square of 1."""

    expansions: list[Expansion]
    link: np.ndarray | None
    relevance: np.ndarray

    def __call__(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        scores = self.expansions[0](table, n_jobs) + self.expansions[1](table, n_jobs)
        return scores if self.link is None else _link(scores, self.link)


def fit(table: np.ndarray, task: Task, n_jobs: int | None, nested: bool = False) -> tuple[KernelMachine, np.ndarray]:
    """The machine, and each row's output from a fit without that row and its copies.

    If ``nested``, a small table's held-out outputs also come from scales that were learned without the row's fold.
    """
    nested = nested and len(table) <= _ROWS_FOR_NESTED_SCALES
    fits = thread_map(lambda laplacian: _fit_one(table, task, laplacian, nested), [True, False], n_jobs)
    (first, first_scores, first_scales), (second, second_scores, second_scales) = fits
    # Least squares, drawn towards an even share where there are few rows or little difference.
    root_weights = np.sqrt(task.weights)[:, None]
    difference, error = root_weights * (first_scores - second_scores), root_weights * (task.targets - second_scores)
    pull = 2 * np.square(error).sum() / len(table) + 1e-300
    share = float(np.clip(((difference * error).sum() + pull / 2) / (np.square(difference).sum() + pull), 0, 1))

    expansions = [
        Expansion(one.scaling, one.laplacian, one.centres, part * one.coefficients, part * one.intercepts)
        for one, part in ((first, share), (second, 1 - share))
    ]
    scores = share * first_scores + (1 - share) * second_scores
    sample = task.sample(5000)
    link = _fit_link(scores[sample], task.targets[sample], task.weights[sample]) if task.classifies else None
    scales = np.sqrt(first_scales * second_scales)
    machine = KernelMachine(expansions, link, scales / np.sqrt(np.square(scales).mean()))
    return machine, scores if link is None else _link(scores, link)


def _fit_one(table: np.ndarray, task: Task, laplacian: bool, nested: bool) -> tuple[Expansion, np.ndarray, np.ndarray]:
    rows = Rows.distinct(table)
    counts = rows.total(task.weights)
    targets = np.stack([rows.total(task.weights * column) / counts for column in task.targets.T], axis=1)
    scaling = Scaling.fit(table, rank_share=0.5 if laplacian else 0)
    distinct = replace(task.take(rows.first_seen), targets=targets, weights=counts)

    def fit_with_scales_from(chosen: np.ndarray) -> tuple[Expansion, np.ndarray, np.ndarray]:
        # Merged rows do not show how much their copies disagree, so each counts once here.
        scales, ridge = relevance.learn(scaling(rows.points[chosen]), targets[chosen], laplacian)
        return *_solve(rows.points, distinct, scaling.stretched(scales), ridge, laplacian), scales

    expansion, held_out, scales = fit_with_scales_from(task.take(rows.first_seen).sample(_ROWS_FOR_SCALES))
    for train, test in as_splits(distinct.folds) if nested else []:
        if len(train) > 1:
            held_out[test] = fit_with_scales_from(train)[1][test]
    return expansion, held_out[rows.of_table_row], scales


def _solve(
    points: np.ndarray, task: Task, scaling: Scaling, ridge: float, laplacian: bool
) -> tuple[Expansion, np.ndarray]:
    """Fit distinct ``points``, and return each one's score without it, or without its fold if rows are grouped."""
    centres, targets = scaling(points), task.targets
    coefficients, held_out, intercepts = np.empty_like(targets), np.empty_like(targets), []
    shuffled = np.random.default_rng(task.seed).permutation(len(centres))
    parts = np.array_split(shuffled, -(-len(centres) // _ROWS_PER_PART))
    for part in parts:
        matrix = rbf.matrix(centres[part], centres[part], 1.0, 1, laplacian)
        inverse = bordered.Inverse.of(matrix, ridge / task.weights[part])
        coefficients[part] = own = inverse.matrix @ targets[part]
        intercepts.append(inverse.mean @ targets[part])
        errors = own / inverse.matrix.diagonal()[:, None]
        folds = task.folds[part]
        if task.grouped and np.ptp(folds):
            for fold in (np.flatnonzero(folds == number) for number in np.unique(folds)):
                errors[fold] = np.linalg.solve(inverse.matrix[np.ix_(fold, fold)], own[fold])
        held_out[part] = targets[part] - errors
    fitted = np.ascontiguousarray(coefficients.T) / len(parts), np.mean(intercepts, axis=0)
    return Expansion(scaling, laplacian, centres, *fitted), held_out
