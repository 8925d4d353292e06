"""Support vector classifiers as scikit-learn estimators."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import check_cv

from firedamp import _validation as check
from firedamp.svm import one_vs_one, rbf, votes
from firedamp.svm.grid_results import GridResults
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
    break_ties = True
    # The machine keeps its vectors in an order that does not depend on the table's. Users see the table's.
    _table_order: np.ndarray | slice = slice(None)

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
        self.machine_, support, self.n_iter_ = one_vs_one.fit(
            rows, rows.total(training.weights), frequencies, len(self.classes_), C, gamma, self._solver()
        )
        self._table_order = np.lexsort((rows.first_seen[support], rows.labels[support]))
        self.support_ = np.flatnonzero(training.used)[rows.first_seen[support]][self._table_order]
        self.gamma_ = gamma
        return self

    @property
    def support_vectors_(self) -> np.ndarray:
        """The rows that the decision values depend on, sorted by class."""
        return self.machine_.vectors[self._table_order]

    @property
    def n_support_(self) -> np.ndarray:
        """The number of support vectors in each class."""
        return np.diff(self.machine_.class_starts).astype(np.int32)

    @property
    def _sign(self) -> int:
        """With two classes, scikit-learn's decision value favours the second, and libsvm's the first."""
        return -1 if len(self.classes_) == 2 else 1

    @property
    def dual_coef_(self) -> np.ndarray:
        """Each support vector's a_i y_i against each other class, in scikit-learn's layout and signs."""
        return self._sign * self.machine_.coefficients[:, self._table_order]

    @property
    def intercept_(self) -> np.ndarray:
        """Each pair's b."""
        return self._sign * self.machine_.intercepts

    def _pair_decisions(self, X: ArrayLike) -> np.ndarray:
        table = check.fitted_table(self, X)
        return self.machine_.decisions(table, self.n_jobs)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute decision values, with the shapes and signs of scikit-learn's ``SVC``.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to answer for.

        Returns
        -------
        ndarray of shape (rows,), (rows, classes) or (rows, pairs)
            For two classes, one value that is positive for the second. Otherwise by ``decision_function_shape``.
        """
        decisions = self._pair_decisions(X)
        if len(self.classes_) == 2:
            return -decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        return votes.class_scores(decisions, len(self.classes_))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class with the most votes.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to answer for.

        Returns
        -------
        ndarray of shape (rows,)
            Labels from ``classes_``. A tie goes to the larger sum of decision values, unless ``break_ties`` is off.
        """
        scores = votes.class_scores(self._pair_decisions(X), len(self.classes_))
        return self.classes_[(scores if self.break_ties else scores.round()).argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Estimate each class's probability, from a sigmoid of each pair's held-out decision values.

        By default the most probable class is always the predicted one. With ``class_weight``, probabilities are
        still those of the table's own mix of classes, so a rare class may be predicted where it is not the likeliest.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to answer for.

        Returns
        -------
        ndarray of shape (rows, classes)
            A column for each of ``classes_``.
        """
        decisions = self._pair_decisions(X)
        return self.machine_.probabilities(decisions)


class SVC(_BaseSVC):
    """Support vector classifier with an RBF kernel, one class against one.

    For each pair of classes, with y = +1 or -1 and row weights w, sequential minimal optimisation solves::

        maximise    sum_i a_i - 1/2 sum_ij a_i a_j y_i y_j k(x_i, x_j)      k(x, z) = exp(-gamma |x - z|^2)
        subject to  0 <= a_i <= C w_i  and  sum_i a_i y_i = 0

    The pair's decision value is ``sum_i a_i y_i k(x_i, x) + b``, and the class with the most votes is predicted.

    Parameters
    ----------
    C : float, default 1
        The cost of a margin error.
    gamma : float, "scale" or "auto", default "scale"
        The kernel's inverse squared width; ``"scale"`` is 1 / (features x the weighted variance of ``X``), and
        ``"auto"`` is 1 / features.
    class_weight : dict or "balanced", optional
        Multiplies ``C`` for each class. That moves ``predict``, while ``predict_proba`` keeps to the table's
        own mix of classes, as scikit-learn's does.
    tol : float, default 0.001
        The largest violation of the optimality conditions, as in libsvm.
    max_steps : int, default 10,000,000
        Solver steps per pair of classes before a ``ConvergenceWarning``.
    cache_size : float, default 400
        Megabytes of kernel rows, over all threads. It changes the speed, never the result.
    decision_function_shape : {"ovr", "ovo"}, default "ovr"
        A column per class, or one per pair.
    n_jobs : int, optional
        Threads; ``None`` is every core, or a joblib worker's share of them.
    kernel : {"rbf"}
        Any other is refused.
    max_iter : int, default -1
        scikit-learn's name for ``max_steps``; the lower of the two holds, and -1 sets no limit. It is checked after
        each working set, so a few more steps may be taken.
    break_ties : bool, default True
        Settle a tied vote by the summed decision values. ``False``, which is scikit-learn's default, takes the
        first class, and that may not be the most probable one.
    degree, coef0, shrinking, probability, verbose, random_state
        Taken so that a call written for scikit-learn works. None can change the result: the first two belong to other
        kernels, probabilities are always there, and nothing is drawn at random or printed.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted.
    support_ : ndarray
        Which rows of ``X`` are support vectors, by class and then in the table's order. Of equal rows only the first
        is listed, with the coefficient of them all.
    n_iter_ : ndarray of shape (pairs,)
        The solver's steps.
    gamma_ : float
        The value that was used.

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
        kernel: str = "rbf",
        max_iter: int = -1,
        break_ties: bool = True,
        degree: int = 3,
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = True,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.class_weight = class_weight
        self.tol = tol
        self.max_steps = max_steps
        self.cache_size = cache_size
        self.decision_function_shape = decision_function_shape
        self.n_jobs = n_jobs
        self.kernel = kernel
        self.max_iter = max_iter
        self.break_ties = break_ties
        self.degree = degree
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.verbose = verbose
        self.random_state = random_state

    def _solver(self) -> Solver:
        solver = super()._solver()
        if self.max_iter == -1:
            return solver
        return solver._replace(max_steps=min(solver.max_steps, check.count("max_iter", self.max_iter)))

    def _gamma_for(self, training: _Training) -> float:
        if self.gamma == "scale":
            return training.scale_gamma()
        return 1 / self.n_features_in_ if self.gamma == "auto" else check.positive("gamma", self.gamma)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit a machine for each pair of classes.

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
        if self.kernel != "rbf":
            raise ValueError(f"Only kernel='rbf' is supported. For {self.kernel!r}, use sklearn.svm.SVC.")
        C = check.positive("C", self.C)
        training = self._read(X, y, sample_weight)
        return self._fit(training, C, self._gamma_for(training))


class SVCCV(GridResults, _BaseSVC):
    """``SVC`` with ``C`` and ``gamma`` chosen by cross-validation, then refitted on all rows.

    Parameters
    ----------
    Cs : array-like, optional
        Values to try; by default nine from 0.1 to 1,000.
    gammas : array-like, optional
        Values to try; by default nine from 0.01 to 100 times ``SVC``'s ``"scale"``.
    cv : int, splitter or iterable, default 5
        A number of stratified folds, a scikit-learn splitter, or (train, test) index pairs.
    class_weight, tol, max_steps, cache_size, decision_function_shape, n_jobs
        As for ``SVC``.

    Attributes
    ----------
    cv_scores_ : ndarray of shape (len(Cs), len(gammas))
        Mean accuracy over the folds. Rows count by their sample and class weights, so
        ``class_weight="balanced"`` chooses by balanced accuracy.
    C_, gamma_ : float
        The best cell; of equals, the first.
    best_params_, best_score_, cv_results_
        The same under ``GridSearchCV``'s names. There are no scores for single folds.

    Examples
    --------
    >>> X = np.linspace(0, 1, 40)[:, None]
    >>> model = SVCCV(Cs=[10], gammas=[0.001, 30]).fit(X, abs(X[:, 0] - 0.5) < 0.2)
    >>> model.gamma_, model.predict([[0.1], [0.5]]).tolist()
    (30.0, [False, True])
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
        """Score every ``C`` and ``gamma``, then fit the best on all rows.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows, scaled.
        y : array-like of shape (rows,)
            Class labels.
        sample_weight : array-like of shape (rows,), optional
            Multiplies ``C`` for each row. A weight of 2 is that row twice.
        groups : array-like of shape (rows,), optional
            For a ``cv`` that splits by group.

        Returns
        -------
        self
            The fitted estimator.
        """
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
