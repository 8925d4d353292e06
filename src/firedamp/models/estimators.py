"""The hybrids as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor

from firedamp import _validation as check
from firedamp.explain.coded import CodedModel
from firedamp.models import explained, selection
from firedamp.models.hybrid import tuning
from firedamp.models.probabilities import reweighted
from firedamp.models.task import Task


class _BaseHybrid(BaseEstimator):
    def __init__(
        self,
        population: int | None = None,
        iterations: int | None = None,
        method: Any = "aft+",
        random_state: Any = None,
        *,
        model: str = "hybrid",
        n_jobs: int | None = None,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.method = method
        self.random_state = random_state
        self.model = model
        self.n_jobs = n_jobs

    def _targets(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return ``y`` with a column for each of the model's outputs."""
        return y.astype(np.float64)[:, None]

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Search for the networks, then fit them and the head.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training rows.
        y : array-like of shape (n_samples,)
            Their classes or values.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight in the losses, relative to the others. A row of weight 0 is left out.
        groups : array-like of shape (n_samples,), optional
            Rows that share a value stay together in the inner folds.

        Returns
        -------
        Self
            This estimator, fitted.
        """
        if self.model not in selection.KINDS:
            raise ValueError(f"model must be one of {', '.join(selection.KINDS)}, not {self.model!r}.")
        table, y = check.training_data(self, X, y, y_numeric=is_regressor(self))
        weights = check.row_weights(sample_weight, len(table))
        if groups is not None and np.shape(groups) != (len(table),):
            raise ValueError(f"groups has shape {np.shape(groups)}, expected {(len(table),)}.")
        kept = weights > 0
        table, y, weights = table[kept], y[kept], weights[kept]
        groups = None if groups is None else np.asarray(groups)[kept]

        task = Task.of(table, self._targets(y, weights), weights, groups, check.draw_seed(self.random_state))
        population = None if self.population is None else check.count("population", self.population, 2)
        search = tuning.Search(self.method, population, self.iterations)
        fit = selection.fit(table, task, self.model, search, self.n_jobs)
        self.model_, self.search_ = fit.model, fit.search
        self.best_params_ = dict(fit.choices.candidates[0]) if fit.choices.candidates else {}
        return self

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        table = check.fitted_table(self, X)
        return self.model_(table, self.n_jobs)

    def _coded_model(self, *tables: Any) -> CodedModel:
        return explained.of_estimator(self, *tables)


class AFTTransformerSVC(ClassifierMixin, _BaseHybrid):
    """Classify with an RBF SVM on the outputs of Transformers that an optimiser has tuned.

    Columns are scaled inside. The best candidates each train once without each of five inner folds. The SVM learns
    from their out-of-fold probabilities, with the columns beside them, and its answer is averaged with theirs.
    ``TransformerFeatures`` gives the network's equations.

    Parameters
    ----------
    population : int, optional
        Candidates in each generation of the search. By default 6, or 30 for ``model="paper"``.
    iterations : int, optional
        Generations after the first; the paper has 350. By default the search tries up to 18 candidates, fewer on a
        wide table, and stops when they no longer help.
    method : str or algorithm, default="aft+"
        The optimiser: a name from ``firedamp.optimize.METHODS``, or an algorithm.
    random_state : int or RandomState, optional
        One seed gives one model, whatever ``n_jobs`` is.
    model : {"hybrid", "paper", "kernel", "blend", "auto"}, default="hybrid"
        ``"paper"`` is the hybrid as published, ``"kernel"`` the kernel machine with no network, and ``"blend"`` a mix
        of hybrid and kernel machine. ``"auto"`` also lets either have the whole answer, as the commands do.
    class_weight : dict or "balanced", optional
        Each class's probability is multiplied by its weight, and the row is scaled to sum to 1 again. The fitted model
        does not depend on it.
    n_jobs : int, optional
        Threads. By default, one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    class_weight_ : ndarray of shape (n_classes,)
        Their weights.
    best_params_ : dict
        The best candidate's ``num_heads``, ``key_dim``, ``units_fc1`` and ``learning_rate``, and unless the model is
        the paper's, its ``weight_decay`` and ``dropout``. Empty if none was tried.
    search_ : firedamp.optimize.Result or None
        The search's history and trials.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = AFTTransformerSVC(population=2, iterations=0, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        population: int | None = None,
        iterations: int | None = None,
        method: Any = "aft+",
        random_state: Any = None,
        *,
        model: str = "hybrid",
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(population, iterations, method, random_state, model=model, n_jobs=n_jobs)
        self.class_weight = class_weight

    def _targets(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        self.classes_, labels, weighted = check.weighted_classes(y, weights, self.class_weight)
        if not weighted.all():
            raise ValueError("class_weight must be above 0 for every class. Leave a class's rows out instead.")
        self.class_weight_ = np.bincount(labels, weighted) / np.bincount(labels, weights)
        return np.eye(len(self.classes_))[labels]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each class's probability, under ``class_weight`` if there is one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to answer.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        return reweighted(self._outputs(X), self.class_weight_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's most probable class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to answer.

        Returns
        -------
        ndarray of shape (n_samples,)
            Values from ``classes_``.
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


class AFTTransformerLSSVR(RegressorMixin, _BaseHybrid):
    """Forecast with an LS-SVM on the outputs of Transformers that an optimiser has tuned, over a linear trend.

    The search and the networks are ``AFTTransformerSVC``'s, and learn what a ridge regression leaves. Past the
    training range a forecast follows that trend; it does not fall back to the mean.

    Parameters
    ----------
    population : int, optional
        Candidates in each generation of the search. By default 6, or 30 for ``model="paper"``.
    iterations : int, optional
        Generations after the first; the paper has 350. By default the search tries 6 candidates, or fewer on a
        wide table.
    method : str or algorithm, default="aft+"
        The optimiser: a name from ``firedamp.optimize.METHODS``, or an algorithm.
    random_state : int or RandomState, optional
        One seed gives one model, whatever ``n_jobs`` is.
    model : {"hybrid", "paper", "kernel", "blend", "auto"}, default="hybrid"
        ``"paper"`` is the hybrid as published, ``"kernel"`` the kernel machine with no network, and ``"blend"`` a mix
        of hybrid and kernel machine. ``"auto"`` also lets either have the whole answer, as the commands do.
    n_jobs : int, optional
        Threads. By default, one for each core.

    Attributes
    ----------
    best_params_ : dict
        The best candidate's ``num_heads``, ``key_dim``, ``units_fc1`` and ``learning_rate``, and unless the model is
        the paper's, its ``weight_decay`` and ``dropout``. Empty if none was tried.
    search_ : firedamp.optimize.Result or None
        The search's history and trials.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(size=(100, 4))
    >>> model = AFTTransformerLSSVR(population=2, iterations=0, random_state=0).fit(X, 4 * X[:, 0] ** 2)
    >>> model.predict([[0.5, 0.5, 0.5, 0.5]]).round(1)
    array([1.])
    """

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's forecast.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to answer.

        Returns
        -------
        ndarray of shape (n_samples,)
            In the units of ``y``.
        """
        return self._outputs(X)[:, 0]
