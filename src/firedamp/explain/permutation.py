"""Permutation importance: how much a score falls when one player's values are shuffled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor

from firedamp import _validation as check
from firedamp._threads import slices
from firedamp.evaluate import splits
from firedamp.explain import labels
from firedamp.explain.coded import Function, coded_model
from firedamp.explain.enumeration import CELLS_PER_CALL
from firedamp.explain.players import Players

Score = Callable[[np.ndarray, np.ndarray], float]


@dataclass(frozen=True)
class Importance:
    """The falls in score that ``permutation_importance`` found.

    Attributes
    ----------
    importances : ndarray of shape (players, repeats)
        ``baseline`` minus the score after each shuffle.
    baseline : float
        The score with nothing shuffled.
    feature_names : list of str
        The players' names.

    Examples
    --------
    >>> Importance(np.array([[0.25, 0.75]]), 0.9, ["gas"]).importances_mean
    array([0.5])
    """

    importances: np.ndarray
    baseline: float
    feature_names: list[str]

    @property
    def importances_mean(self) -> np.ndarray:
        """Each player's mean fall in score."""
        return self.importances.mean(axis=1)

    @property
    def importances_std(self) -> np.ndarray:
        """The standard deviation of each player's falls."""
        return self.importances.std(axis=1)


def _accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(y == predicted))


def _r2(y: np.ndarray, predicted: np.ndarray) -> float:
    y = y.astype(np.float64)
    return float(1 - np.square(y - predicted.reshape(y.shape)).mean() / (y.var() or 1))


def _gives_labels(model: Any, y: np.ndarray, predicted: np.ndarray) -> bool:
    if hasattr(model, "__sklearn_tags__") and (is_classifier(model) or is_regressor(model)):
        return is_classifier(model)
    if hasattr(model, "classes_") or predicted.dtype.kind != "f":
        return True
    return not labels.is_numeric(y) and bool((predicted == predicted.round()).all())


def _shuffled(table: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = table.copy()
    shuffled[:, columns] = table[:, columns][rng.permutation(len(table))]
    return shuffled


def _predict_shuffled(
    predict: Function, table: np.ndarray, shuffles: list[np.ndarray], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield the predictions after each shuffle. Several shuffles share one call of the model."""
    for batch in slices(len(shuffles), max(1, CELLS_PER_CALL // table.size)):
        stacked = np.concatenate([_shuffled(table, columns, rng) for columns in shuffles[batch]])
        yield from np.split(predict(stacked), len(shuffles[batch]))


def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_repeats: int = 10,
    refit: bool = False,
    groups: Any = None,
    seed: int = 0,
    train: tuple[Any, Any] | None = None,
    score: Score | None = None,
) -> Importance:
    """Measure how far a model's score falls when one player's values are shuffled.

    A player is a column or a group of columns. These are the outburst paper's equations 18 and 19::

        importance_j = mean over repeats of (score(X) - score(X with player j shuffled))

    Parameters
    ----------
    model : estimator, loaded model or callable
        A function is given DataFrames if ``X`` has names, and otherwise 2-D arrays.
    X : DataFrame or array-like
        Rows that the model has not seen.
    y : array-like
        Their true labels or values. Labels are compared as labels, so 1, 1.0 and "1" are one grade.
    n_repeats : int, default 10
        Shuffles of each player.
    refit : bool, default False
        Fit a clone after each shuffle, as the paper's text does. That measures what a player adds to the
        others, where shuffling alone measures how much this model relies on it.
    groups : dict or list of lists, optional
        ``{name: columns}``, or lists of columns, by name or position. Each group counts as one player.
    seed : int, default 0
        For the shuffles and the split.
    train : tuple, optional
        ``(X, y)`` to refit on. Without it, clones are fitted on 70% of ``X`` and scored on the rest.
    score : callable, optional
        ``score(y, predicted)``, higher for better; by default accuracy, or R² for a quantity.

    Returns
    -------
    Importance
        The fall after each shuffle.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> importance = permutation_importance(lambda X: X[:, 0] > 0, X, X[:, 0] > 0)
    >>> importance.baseline, importance.importances_mean.round(1)
    (1.0, array([0.5, 0. ]))
    """
    coded = coded_model(model, X, train[0]) if train else coded_model(model, X)
    tables, y = coded.tables, labels.as_column(y)
    table, players = tables.arrays[0], Players.of(groups, tables.names)
    if len(y) != len(table):
        raise ValueError(f"X has {len(table)} rows but y has {len(y)}.")
    rng, repeats = np.random.default_rng(seed), check.count("n_repeats", n_repeats)
    shuffles = [players.columns(player) for player in range(len(players)) for _ in range(repeats)]

    if refit:
        if not hasattr(model, "fit"):
            raise TypeError("refit=True needs an estimator that can be cloned and fitted.")
        if train:
            fit_table, fit_y = tables.arrays[1], labels.as_column(train[1])
        else:
            strata = pd.factorize(y)[0] if is_classifier(model) else np.zeros(len(y), int)
            held = splits.hold_out(strata, splits.duplicate_groups(table), 0.3, seed)
            fit_table, fit_y, table, y = table[~held], y[~held], table[held], y[held]

        def refitted(columns: np.ndarray) -> np.ndarray:
            fresh = clone(model).fit(tables.restore(_shuffled(fit_table, columns, rng)), fit_y)
            return fresh.predict(tables.restore(_shuffled(table, columns, rng)))

        unshuffled = refitted(np.empty(0, int))
        answers: Iterator[np.ndarray] = map(refitted, shuffles)
    else:
        if y.ndim == 1 and hasattr(model, "classes_"):
            labels.require_shared(y, model.classes_)
        unshuffled, answers = coded.predictions(table), _predict_shuffled(coded.predictions, table, shuffles, rng)

    if score is None and np.size(unshuffled) != y.size:
        raise ValueError("The model gives several numbers for a row. Pass score=, or predict one label or value.")
    gives_labels = _gives_labels(model, y, labels.as_column(unshuffled))
    metric = score or (_accuracy if gives_labels else _r2)

    def scored(predicted: np.ndarray) -> float:
        predicted = labels.as_column(predicted)
        return float(metric(y, labels.spelled_as(y, predicted) if gives_labels else predicted))

    baseline = scored(unshuffled)
    falls = baseline - np.array([scored(predicted) for predicted in answers])
    return Importance(falls.reshape(len(players), repeats), baseline, players.names)
