"""Support vector classifiers as scikit-learn estimators."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import check_cv

from firedamp import _validation as check
from firedamp.svm import one_vs_one, rbf, votes
from firedamp.svm.one_vs_one import Solver
from firedamp.svm.rows import Rows


class _Training(NamedTuple):
    """The distinct rows among the ``used`` ones of ``X``. Only ``weights`` include the class weights."""

    rows: Rows
    used: np.ndarray
    weights: np.ndarray
    sample_weight: np.ndarray

    def scale_gamma(self) -> float:
        return rbf.scale_gamma(self.rows.points, self.rows.total(self.weights))


class _BaseSVC(ClassifierMixin, BaseEstimator):
    class_weight: Any
    tol: float
    max_steps: int
    cache_size: float
    decision_function_shape: str
    n_jobs: int | None

    def _solver(self) -> Solver:
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise ValueError(f"decision_function_shape must be 'ovr' or 'ovo', not {self.decision_function_shape!r}.")
        tol, cache_size = check.positive("tol", self.tol), check.positive("cache_size", self.cache_size)
        return Solver(tol, check.count("max_steps", self.max_steps), cache_size, self.n_jobs)

    def _read(self, X: ArrayLike, y: ArrayLike, sample_weight: Any) -> _Training:
        table, targets = check.training_data(self, X, y)
        sample_weight = check.row_weights(sample_weight, len(table))
        self.classes_, labels, weights = check.weighted_classes(targets, sample_weight, self.class_weight)
        used = weights > 0
        return _Training(Rows.distinct(table[used], labels[used]), used, weights[used], sample_weight[used])

    def _fit(self, training: _Training, C: float, gamma: float) -> Self:
        rows = training.rows
        frequencies = None if self.class_weight is None else rows.total(training.sample_weight)
        self.machine_, support = one_vs_one.fit(
            rows, rows.total(training.weights), frequencies, len(self.classes_), C, gamma, self._solver()
        )
        self.support_ = np.flatnonzero(training.used)[rows.first_seen[support]]
        self.gamma_ = gamma
        return self

    @property
    def support_vectors_(self) -> np.ndarray:
        return self.machine_.vectors

    def _pair_decisions(self, X: ArrayLike) -> np.ndarray:
        table = check.fitted_table(self, X)
        return self.machine_.decisions(table, self.n_jobs)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Decision values, with the shapes and signs of scikit-learn's ``SVC``."""
        decisions = self._pair_decisions(X)
        if len(self.classes_) == 2:
            return -decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        return votes.class_scores(decisions, len(self.classes_))

    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = votes.class_scores(self._pair_decisions(X), len(self.classes_)).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Probabilities under the class weights. The largest is always that of the predicted class."""
        decisions = self._pair_decisions(X)
        return self.machine_.probabilities(decisions)


class SVC(_BaseSVC):
    """Support vector classifier with the kernel ``exp(-gamma |x - z|^2)``, one class against one.

    Parameters
    ----------
    C : the cost of a margin error.
    gamma : a positive number, or ``"scale"`` for 1 / (features x the weighted variance of ``X``).
    class_weight : ``None``, ``"balanced"`` or a dict; multiplies ``C`` as ``sample_weight`` does.
    tol : the largest violation of the optimality conditions, as in libsvm.
    max_steps : SMO steps per pair of classes before a ``ConvergenceWarning``.
    cache_size : megabytes of kernel rows, over all threads. It changes the speed, never the result.
    decision_function_shape : ``"ovr"`` for a column per class, ``"ovo"`` for one per pair.
    n_jobs : threads; ``None`` is every core.

    Examples
    --------
    >>> SVC(C=10, gamma=1).fit([[0], [1], [2], [3]], ["low", "low", "high", "high"]).predict([[2.5]]).tolist()
    ['high']
    """

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        *,
        class_weight: Any = None,
        tol: float = 1e-3,
        max_steps: int = 10_000_000,
        cache_size: float = 400,
        decision_function_shape: str = "ovr",
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.class_weight = class_weight
        self.tol = tol
        self.max_steps = max_steps
        self.cache_size = cache_size
        self.decision_function_shape = decision_function_shape
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        C = check.positive("C", self.C)
        training = self._read(X, y, sample_weight)
        gamma = training.scale_gamma() if self.gamma == "scale" else self.gamma
        return self._fit(training, C, check.positive("gamma", gamma))


class SVCCV(_BaseSVC):
    """``SVC`` with ``C`` and ``gamma`` chosen by cross-validation, then refitted on all rows.

    Parameters
    ----------
    Cs : values to try; by default nine from 0.1 to 1,000.
    gammas : values to try; by default nine from 0.01 to 100 times ``SVC``'s ``"scale"``.
    cv : a number of stratified folds, a scikit-learn splitter, or (train, test) index pairs.

    The others are ``SVC``'s.

    Attributes
    ----------
    cv_scores_ : mean accuracy over the folds, shaped (len(Cs), len(gammas)). Rows count by their
        sample and class weights, so ``class_weight="balanced"`` chooses by balanced accuracy.
    C_, gamma_ : the best cell; of equals, the first.
    """

    def __init__(
        self,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        cv: Any = 5,
        *,
        class_weight: Any = None,
        tol: float = 1e-3,
        max_steps: int = 10_000_000,
        cache_size: float = 400,
        decision_function_shape: str = "ovr",
        n_jobs: int | None = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.class_weight = class_weight
        self.tol = tol
        self.max_steps = max_steps
        self.cache_size = cache_size
        self.decision_function_shape = decision_function_shape
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        training = self._read(X, y, sample_weight)
        scale = training.scale_gamma()
        self.Cs_ = check.grid("Cs", np.logspace(-1, 3, 9) if self.Cs is None else self.Cs)
        self.gammas_ = check.grid("gammas", scale * np.logspace(-2, 2, 9) if self.gammas is None else self.gammas)
        splits = check.splits_among(training.used, check_cv(self.cv, y, classifier=True).split(X, y, groups))
        self.cv_scores_ = one_vs_one.grid_accuracy(
            training.rows, training.weights, len(self.classes_), splits, self.Cs_, self.gammas_, self._solver()
        )
        # Rounded, so that equal scores summed in another order still tie.
        best_c, best_gamma = np.unravel_index(self.cv_scores_.round(12).argmax(), self.cv_scores_.shape)
        self.C_ = float(self.Cs_[best_c])
        return self._fit(training, self.C_, float(self.gammas_[best_gamma]))
