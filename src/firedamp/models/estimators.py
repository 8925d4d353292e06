"""The hybrids as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from firedamp import _validation as check
from firedamp.explain.coded import CodedModel
from firedamp.models import explained, selection, tuning
from firedamp.models.probabilities import reweighted
from firedamp.models.task import Task


class _BaseHybrid(BaseEstimator):
    population: int
    iterations: int | None
    method: Any
    random_state: Any
    model: str
    n_jobs: int | None

    def _fit(self, table: np.ndarray, targets: np.ndarray, weights: np.ndarray, groups: Any) -> Self:
        if self.model not in selection.KINDS:
            raise ValueError(f"model must be one of {', '.join(selection.KINDS)}, not {self.model!r}.")
        if groups is not None and np.shape(groups) != (len(table),):
            raise ValueError(f"groups has shape {np.shape(groups)}, expected {(len(table),)}.")
        groups = None if groups is None else np.asarray(groups)
        task = Task.of(table, targets, weights, groups, check.draw_seed(self.random_state))
        search = tuning.Search(self.method, check.count("population", self.population, 2), self.iterations)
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
    """An optimiser tunes a Transformer whose outputs feed an RBF SVM. Columns are scaled inside.

    Parameters
    ----------
    population, iterations : the search's budget. The paper's is 30 and 350; ``None`` is about fifteen
        seconds on two cores.
    method : a name from ``firedamp.optimize.METHODS``, or an algorithm.
    random_state : one seed gives one model, whatever ``n_jobs`` is.
    model : ``"hybrid"``; ``"paper"`` for the paper's plain recipe; ``"kernel"`` for the kernel machine
        with no network; ``"blend"`` of hybrid and kernel machine; or ``"auto"``, the best of those three,
        as the commands deliver.
    class_weight : ``None``, ``"balanced"`` or a dict. Probabilities are then under those weights.
    n_jobs : threads; ``None`` is every core.

    Attributes
    ----------
    best_params_ : the best candidate's ``num_heads``, ``key_dim``, ``units_fc1`` and ``learning_rate``.
    search_ : the optimiser's ``Result``.
    """

    def __init__(
        self,
        population: int = 30,
        iterations: int | None = None,
        method: Any = "aft+",
        random_state: Any = None,
        *,
        model: str = "hybrid",
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.method = method
        self.random_state = random_state
        self.model = model
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows that share a value of ``groups`` stay together in the inner folds."""
        table, y = check.training_data(self, X, y)
        self.classes_, labels, weights = check.weighted_classes(y, np.ones(len(y)), self.class_weight)
        if not weights.all():
            raise ValueError("class_weight must be above 0 for every class. Leave a class's rows out instead.")
        return self._fit(table, np.eye(len(self.classes_))[labels], weights, groups)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return reweighted(self._outputs(X), 1 / self.model_.unweighting)

    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


class AFTTransformerLSSVR(RegressorMixin, _BaseHybrid):
    """``AFTTransformerSVC``'s search and Transformer with an LS-SVM head, over a linear trend.

    Past the training range a forecast follows that trend; it does not fall back to the mean.
    """

    def __init__(
        self,
        population: int = 30,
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

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        table, y = check.training_data(self, X, y, y_numeric=True)
        return self._fit(table, y.astype(np.float64)[:, None], np.ones(len(y)), groups)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._outputs(X)[:, 0]
