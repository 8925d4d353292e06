"""Checks of estimators' settings and weights, made once at the public boundary."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


def _is_clean(array: Any, dimensions: int, types: tuple[type, ...] = (np.float64,)) -> bool:
    """Needs nothing from scikit-learn's checks, which on a small table take longer than the work."""
    plain = type(array) is np.ndarray and array.dtype in types and array.ndim == dimensions
    return plain and array.size > 0 and bool(np.isfinite(array).all())


def training_data(estimator: Any, X: Any, y: Any, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    unnamed = not hasattr(estimator, "feature_names_in_")
    if _is_clean(X, 2) and _is_clean(y, 1, (np.float64, np.int64)) and len(X) == len(y) > 1 and unnamed:
        estimator.n_features_in_ = X.shape[1]
        return X, y
    return validate_data(estimator, X, y, dtype=np.float64, **options)


def fitted_table(estimator: Any, X: Any) -> np.ndarray:
    unnamed = not hasattr(estimator, "feature_names_in_")
    if unnamed and _is_clean(X, 2) and X.shape[1] == getattr(estimator, "n_features_in_", None):
        return X
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)


def positive(name: str, value: Any) -> float:
    if isinstance(value, str) or np.ndim(value) or value is None or not 0 < value < np.inf:
        raise ValueError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def grid(name: str, values: Any) -> np.ndarray:
    if np.ndim(values) != 1 or not len(values):
        raise ValueError(f"{name} must be a non-empty list of positive numbers, not {values!r}.")
    array = np.array(values, np.float64)
    for extreme in (array.min(), array.max()):
        positive(f"Each of {name}", float(extreme))
    return array


def draw_seed(random_state: Any) -> int:
    """``None`` takes fresh entropy, and so leaves NumPy's global generator alone."""
    generator = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(generator.randint(2**31 - 1))


def row_weights(sample_weight: Any, rows: int, name: str = "sample_weight") -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name=name)
    if weights.shape != (rows,):
        raise ValueError(f"{name} has shape {weights.shape}, expected {(rows,)}.")
    if weights.min() < 0 or not weights.any():
        raise ValueError(f"{name} must not be negative, and at least one weight must be non-zero.")
    return weights


def weighted_classes(
    y: np.ndarray, weights: np.ndarray, class_weight: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes that have any weight, each row's index among them, and its weight times its class's."""
    if y.dtype.kind != "i":
        check_classification_targets(y)
    if class_weight is not None:
        used = weights > 0
        classes, labels = np.unique(y[used], return_inverse=True)
        factors = compute_class_weight(class_weight, classes=classes, y=y[used], sample_weight=weights[used])
        if not np.isfinite(factors).all() or factors.min() < 0:
            raise ValueError(f"class_weight must be finite and not negative, not {class_weight!r}.")
        weights = weights.copy()
        weights[used] *= factors[labels]
    classes = np.unique(y[weights > 0])
    if len(classes) < 2:
        raise ValueError(f"At least 2 classes are needed, but the rows that have weight hold {len(classes)} class.")
    return classes, np.searchsorted(classes, y), weights


def splits_among(used: np.ndarray, splits: Iterable[tuple[Any, Any]]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Renumber (train, test) indices to count only the ``used`` rows."""
    place = np.cumsum(used) - 1
    kept = [(place[train][used[train]], place[test][used[test]]) for train, test in splits]
    kept = [(train, test) for train, test in kept if len(train) and len(test)]
    if not kept:
        raise ValueError("cv gave no split with rows on both sides.")
    return kept
