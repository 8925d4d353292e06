"""The papers' rivals and some plain ones, at their libraries' usual settings."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from threadpoolctl import ThreadpoolController

from firedamp._blas import single_threaded_blas
from firedamp._threads import thread_map
from firedamp.evaluate.splits import capped_sample
from firedamp.factors.correlation import significant
from firedamp.svm import LSSVRCV, rbf

MAJORITY = "majority class"
_MAX_ROWS = 20_000
_FEWER_ROWS = {"SVR": 4000, "BP network": 4000, "plain LS-SVM": 1000}

OnFailure = Callable[[str, Exception], object]


class _RadialBasis(TransformerMixin, BaseEstimator):
    """The hidden layer of an RBF network: Gaussian units at k-means centres."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        units = min(60, max(2, len(np.unique(X, axis=0)) // 3))
        self.centres_ = KMeans(units, n_init=1, random_state=self.seed).fit(X).cluster_centers_
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return 5.5 * rbf.matrix(X, self.centres_, 1 / X.shape[1])  # the gain lightens the output layer's penalty


class _PearsonScreen(TransformerMixin, BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.kept_ = significant(X, y)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.kept_]


def _scaled(*steps: Any) -> Any:
    return make_pipeline(StandardScaler(), *steps)


def _boosted_trees(seed: int, on_failure: OnFailure) -> dict[str, Any]:
    """XGBoost, the paper's rival, where it is installed and loads. Otherwise scikit-learn's trees stand in."""
    settings = {"learning_rate": 0.08, "max_depth": 4, "random_state": seed}
    try:
        from xgboost import XGBClassifier

        return {"XGBoost": XGBClassifier(n_estimators=200, subsample=0.8, n_jobs=1, **settings)}
    except ModuleNotFoundError:
        pass
    except Exception as error:  # as on macOS without libomp
        on_failure("XGBoost", error)
    trees = HistGradientBoostingClassifier(max_iter=200, min_samples_leaf=5, early_stopping=False, **settings)
    return {"gradient boosting": trees}


def _classifiers(rows: int, seed: int, on_failure: OnFailure) -> dict[str, Any]:
    return {
        **_boosted_trees(seed, on_failure),
        "random forest": RandomForestClassifier(200, random_state=seed),
        "KNN": _scaled(KNeighborsClassifier(min(7, rows), weights="distance")),
        "RBF network": _scaled(_RadialBasis(seed), LogisticRegression(max_iter=500)),
        "naive Bayes": _scaled(GaussianNB(var_smoothing=1e-3)),
        "logistic regression": _scaled(LogisticRegression(max_iter=500)),
        MAJORITY: DummyClassifier(),
    }


def _regressors(seed: int) -> dict[str, Any]:
    def standardised(model: Any) -> Any:
        return TransformedTargetRegressor(_scaled(model), transformer=StandardScaler(), check_inverse=False)

    paper_grid = LSSVRCV(np.geomspace(0.01, 200, 10), 1 / (2 * np.geomspace(0.01, 300, 10)))
    return {
        "random forest": RandomForestRegressor(100, random_state=seed),
        "BP network": standardised(MLPRegressor(hidden_layer_sizes=(100,), max_iter=200, random_state=seed)),
        "SVR": standardised(SVR()),
        "plain LS-SVM": _scaled(_PearsonScreen(), paper_grid),
        "ridge": _scaled(RidgeCV(np.logspace(-3, 3, 13))),
    }


def _warn(name: str, error: Exception) -> None:
    warnings.warn(f"The baseline {name} is left out: {error}", RuntimeWarning, stacklevel=2)


def baseline_outputs(
    train: np.ndarray, targets: np.ndarray, test: np.ndarray, seed: int, on_failure: OnFailure = _warn
) -> dict[str, np.ndarray]:
    """Return each rival's outputs for ``test``, with the columns of ``targets``: one-hot, or one of values.

    A rival that fails is left out, and ``on_failure`` gets its name and its error.
    """
    classifies, strata = targets.shape[1] > 1, targets.argmax(axis=1)
    present, labels = np.unique(strata, return_inverse=True)
    models = _classifiers(len(train), seed, on_failure) if classifies else _regressors(seed)
    openmp = ThreadpoolController().select(user_api="openmp")

    def outputs(name: str) -> np.ndarray | Exception:
        rows = capped_sample(strata, _FEWER_ROWS.get(name, _MAX_ROWS), seed)
        out = np.zeros((len(test), targets.shape[1]))
        try:
            with openmp.limit(limits=1):  # the rivals already run side by side
                model = models[name].fit(train[rows], labels[rows] if classifies else targets[rows, 0])
                out[:, present] = model.predict_proba(test) if classifies else model.predict(test)[:, None]
        except Exception as error:
            return error
        return out if np.isfinite(out).all() else ValueError("It gave NaN or infinity.")

    # OpenMP's limit is for the whole process on Windows, where only this outer one is sure to restore it.
    with warnings.catch_warnings(), single_threaded_blas(), openmp.limit(limits=1):
        warnings.simplefilter("ignore", ConvergenceWarning)  # the paper's BP network stops at 200 epochs
        results = dict(zip(models, thread_map(outputs, models), strict=True))
    for name, result in results.items():
        if isinstance(result, Exception):
            on_failure(name, result)
    return {name: result for name, result in results.items() if not isinstance(result, Exception)}
