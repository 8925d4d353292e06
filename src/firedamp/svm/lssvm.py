"""Least-squares support vector machines (Suykens and Vandewalle 1999) as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import LeaveOneOut, check_cv

from firedamp import _validation as check
from firedamp.svm import bordered, held_out, rbf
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
        return self._outputs(X)[:, 0]


class LSSVR(_BaseLSSVR):
    """LS-SVM regression with the kernel ``exp(-gamma |x - z|^2)`` and an unpenalised intercept.

    Up to 10,000 distinct rows the system is solved exactly; past that, on at most 2,000 centres. Far
    from its data it predicts ``intercept_``. ``C``, ``gamma`` and ``n_jobs`` are as in ``SVC``.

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
        table, targets, weights = self._read(X, y, sample_weight)
        return self._fit(table, targets[:, None], weights, self.C, self.gamma)


class LSSVRCV(_BaseLSSVR):
    """``LSSVR`` with ``C`` and ``gamma`` chosen by cross-validation in closed form, with no refitting.

    Scores are exact up to 4,000 rows, and those of a low-rank model past that.

    Parameters
    ----------
    Cs : values to try; by default ten from 0.1 to 100,000.
    gammas : values to try; by default ten from 0.001 to 30 times ``"scale"``.
    cv : ``None`` for leave-one-out, a number of folds, a scikit-learn splitter, or index pairs.
    scoring : ``"neg_mean_squared_error"``, ``"neg_mean_absolute_error"`` or ``"r2"``. Held-out
        predictions are pooled and scored once, so R² is defined under leave-one-out.

    Attributes
    ----------
    cv_scores_ : shaped (len(Cs), len(gammas)); higher is better.
    C_, gamma_ : the best cell.
    cv_predictions_ : each row's held-out prediction in that cell; NaN for a row that was never tested.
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
    """LS-SVM classification: ``LSSVR`` on +1 and -1, each class against the rest, in one factorisation."""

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
        table, targets = check.training_data(self, X, y)
        weights = check.row_weights(sample_weight, len(table))
        self.classes_, labels, weights = check.weighted_classes(targets, weights, self.class_weight)
        signs = np.where(labels[:, None] == np.arange(len(self.classes_)), 1.0, -1.0)
        return self._fit(table, signs[:, 1:] if len(self.classes_) == 2 else signs, weights, self.C, self.gamma)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        outputs = self._outputs(X)
        return outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        decisions = self.decision_function(X)
        return self.classes_[decisions.argmax(axis=1) if decisions.ndim == 2 else (decisions > 0).astype(int)]
