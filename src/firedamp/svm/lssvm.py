"""Least-squares support vector machines (Suykens and Vandewalle 1999) as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import LeaveOneOut, check_cv

from firedamp import _validation as check
from firedamp.svm import bordered, held_out, rbf
from firedamp.svm.grid_results import GridResults
from firedamp.svm.held_out import Folds


class _BaseLSSVM(BaseEstimator):
    n_jobs: int | None

    def _fit(self, table: np.ndarray, targets: np.ndarray, weights: np.ndarray, C: Any, gamma: Any) -> Self:
        used = weights > 0
        table, targets, weights = table[used], targets[used], weights[used]
        self.gamma_ = check.positive("gamma", rbf.scale_gamma(table, weights) if gamma == "scale" else gamma)
        self.support_vectors_, self.dual_coef_, self.intercept_ = bordered.solve(
            table, targets, weights, check.positive("C", C), self.gamma_, self.n_jobs
        )
        return self

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        table = check.fitted_table(self, X)
        panels = rbf.pack(self.support_vectors_)
        return rbf.expansion(table, panels, self.gamma_, self.dual_coef_, self.n_jobs) + self.intercept_


class _BaseLSSVR(RegressorMixin, _BaseLSSVM):
    def _read(self, X: ArrayLike, y: ArrayLike, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        table, targets = check.training_data(self, X, y, y_numeric=True)
        return table, targets.astype(np.float64), check.row_weights(sample_weight, len(table))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict a value for each row.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to answer for.

        Returns
        -------
        ndarray of shape (rows,)
            The kernel expansion plus the intercept.
        """
        return self._outputs(X)[:, 0]


class LSSVR(_BaseLSSVR):
    """Least-squares support vector regression with an RBF kernel and an unpenalised intercept.

    With the kernel matrix K and row weights w, it solves::

        [0   1^T                ] [b]   [0]        f(x) = sum_i a_i k(x_i, x) + b
        [1   K + diag(1 / (C w))] [a] = [y]        k(x, z) = exp(-gamma |x - z|^2)

    Up to 10,000 distinct rows the system is solved exactly; past that, on at most 2,000 centres. Far from its data it
    predicts b.

    Parameters
    ----------
    C : float, default 10
        The cost of a squared error, which is the inverse of the ridge.
    gamma : float or "scale", default "scale"
        The kernel's inverse squared width; ``"scale"`` is 1 / (features x the weighted variance of ``X``).
    n_jobs : int, optional
        Threads; ``None`` is every core, or a joblib worker's share of them.

    Attributes
    ----------
    support_vectors_ : ndarray of shape (centres, features)
        The x_i.
    dual_coef_ : ndarray of shape (1, centres)
        The a_i.
    intercept_ : ndarray of shape (1,)
        b.
    gamma_ : float
        The value that was used.

    Examples
    --------
    >>> LSSVR(C=1e6, gamma=0.5).fit([[0], [1], [2]], [0, 1, 4]).predict([[1]]).round(3)
    array([1.])
    """

    def __init__(self, C: float = 10.0, gamma: float | str = "scale", *, n_jobs: int | None = None) -> None:
        self.C = C
        self.gamma = gamma
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the linear system.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows, scaled.
        y : array-like of shape (rows,)
            The values to learn.
        sample_weight : array-like of shape (rows,), optional
            Multiplies ``C`` for each row. A weight of 2 is that row twice.

        Returns
        -------
        self
            The fitted estimator.
        """
        table, targets, weights = self._read(X, y, sample_weight)
        return self._fit(table, targets[:, None], weights, self.C, self.gamma)


class LSSVRCV(GridResults, _BaseLSSVR):
    """``LSSVR`` with ``C`` and ``gamma`` chosen by cross-validation in closed form, with no refitting.

    Where M maps y to the training residuals, leaving out the rows F gives them the residuals::

        inverse(M[F, F]) (M y)[F]

    One eigendecomposition for each gamma gives M for every C. Scores are exact up to 4,000 rows, and those of a
    low-rank model past that.

    Parameters
    ----------
    Cs : array-like, optional
        Values to try; by default ten from 0.1 to 100,000.
    gammas : array-like, optional
        Values to try; by default ten from 0.001 to 30 times ``LSSVR``'s ``"scale"``.
    cv : int, splitter or iterable, optional
        A number of folds, a scikit-learn splitter, or (train, test) index pairs; by default leave-one-out.
    scoring : {"neg_mean_squared_error", "neg_mean_absolute_error", "r2"}
        By default the first. Held-out predictions are pooled and scored once, so R² is defined under
        leave-one-out.
    n_jobs : int, optional
        Threads; ``None`` is every core, or a joblib worker's share of them.

    Attributes
    ----------
    cv_scores_ : ndarray of shape (len(Cs), len(gammas))
        Higher is better.
    C_, gamma_ : float
        The best cell.
    best_params_, best_score_, cv_results_
        The same under ``GridSearchCV``'s names. There are no scores for single folds.
    cv_predictions_ : ndarray of shape (rows,)
        Each row's held-out prediction in that cell; NaN for a row that was never tested.

    Examples
    --------
    >>> X = np.linspace(0, 6, 30)[:, None]
    >>> LSSVRCV().fit(X, np.sin(X[:, 0])).predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    def __init__(
        self,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        cv: Any = None,
        *,
        scoring: str = "neg_mean_squared_error",
        n_jobs: int | None = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Score every ``C`` and ``gamma``, then fit the best on all rows.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows, scaled.
        y : array-like of shape (rows,)
            The values to learn.
        sample_weight : array-like of shape (rows,), optional
            Multiplies ``C`` for each row. A weight of 2 is that row twice.
        groups : array-like of shape (rows,), optional
            For a ``cv`` that splits by group.

        Returns
        -------
        self
            The fitted estimator.
        """
        if self.scoring not in _SCORINGS:
            raise ValueError(f"scoring must be one of {', '.join(_SCORINGS)}, not {self.scoring!r}.")
        table, targets, weights = self._read(X, y, sample_weight)
        used = weights > 0
        if used.sum() < 2:
            raise ValueError("Cross-validation needs at least 2 rows, but got 1 sample.")
        if self.cv is None or isinstance(self.cv, LeaveOneOut):
            folds = Folds.single_rows(used.sum())
        else:
            folds = Folds.of_splits(
                check.splits_among(used, check_cv(self.cv).split(table, targets, groups)), used.sum()
            )
        self.Cs_ = check.grid("Cs", np.logspace(-1, 5, 10) if self.Cs is None else self.Cs)
        gammas = rbf.scale_gamma(table, weights) * np.logspace(-3, 1.5, 10) if self.gammas is None else self.gammas
        self.gammas_ = check.grid("gammas", gammas)

        errors = held_out.residuals(
            table[used], targets[used], weights[used], folds, self.Cs_, self.gammas_, self.n_jobs
        )[..., folds.tested]
        tested = np.flatnonzero(used)[folds.rows[folds.tested]]
        self.cv_scores_ = _score(self.scoring, errors, targets[tested], weights[tested] / weights[tested].sum())
        best = np.unravel_index(np.nan_to_num(self.cv_scores_, nan=-np.inf).argmax(), self.cv_scores_.shape)
        self.C_ = float(self.Cs_[best[0]])
        self.cv_predictions_ = np.full(len(table), np.nan)
        self.cv_predictions_[tested] = targets[tested] - errors[best]
        return self._fit(table, targets[:, None], weights, self.C_, self.gammas_[best[1]])


_SCORINGS = ("neg_mean_squared_error", "neg_mean_absolute_error", "r2")


def _score(scoring: str, errors: np.ndarray, truth: np.ndarray, shares: np.ndarray) -> np.ndarray:
    if scoring == "neg_mean_absolute_error":
        return -np.abs(errors) @ shares
    squared = np.square(errors) @ shares
    if scoring == "neg_mean_squared_error":
        return -squared
    return 1 - squared / (np.square(truth - truth @ shares) @ shares or 1.0)


class LSSVC(ClassifierMixin, _BaseLSSVM):
    """Least-squares support vector classifier with an RBF kernel, each class against the rest.

    It solves ``LSSVR``'s system for all classes in one factorisation::

        f_c = LSSVR fitted to +1 for class c and -1 for the others        prediction = argmax over c of f_c(x)

    Parameters
    ----------
    C : float, default 10
        The cost of a squared error, which is the inverse of the ridge.
    gamma : float or "scale", default "scale"
        The kernel's inverse squared width; ``"scale"`` is 1 / (features x the weighted variance of ``X``).
    class_weight : dict or "balanced", optional
        Multiplies ``C`` for each class.
    n_jobs : int, optional
        Threads; ``None`` is every core, or a joblib worker's share of them.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted.
    support_vectors_, dual_coef_, intercept_, gamma_
        As for ``LSSVR``, with a row of coefficients for each decision value.

    Examples
    --------
    >>> LSSVC(gamma=1).fit([[0], [1], [2], [3]], ["low", "low", "high", "high"]).predict([[2.5]]).tolist()
    ['high']
    """

    def __init__(
        self,
        C: float = 10.0,
        gamma: float | str = "scale",
        *,
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the linear system for every class.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows, scaled.
        y : array-like of shape (rows,)
            Class labels.
        sample_weight : array-like of shape (rows,), optional
            Multiplies ``C`` for each row. A weight of 2 is that row twice.

        Returns
        -------
        self
            The fitted estimator.
        """
        table, targets = check.training_data(self, X, y)
        weights = check.row_weights(sample_weight, len(table))
        self.classes_, labels, weights = check.weighted_classes(targets, weights, self.class_weight)
        signs = np.where(labels[:, None] == np.arange(len(self.classes_)), 1.0, -1.0)
        return self._fit(table, signs[:, 1:] if len(self.classes_) == 2 else signs, weights, self.C, self.gamma)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute each class's decision value.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to answer for.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            For two classes, one value that is positive for the second.
        """
        outputs = self._outputs(X)
        return outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class with the largest decision value.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to answer for.

        Returns
        -------
        ndarray of shape (rows,)
            Labels from ``classes_``.
        """
        decisions = self.decision_function(X)
        return self.classes_[decisions.argmax(axis=1) if decisions.ndim == 2 else (decisions > 0).astype(int)]
