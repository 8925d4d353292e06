"""Compare labels as labels: 1, 1.0 and "1" are one grade."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from firedamp.errors import quoted


def as_column(values: Any) -> np.ndarray:
    """Return a single column as a flat array, of numbers if it holds nothing else."""
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    return np.asarray(pd.Series(array).infer_objects()) if array.ndim == 1 and array.dtype == object else array


def is_numeric(array: np.ndarray) -> bool:
    return array.dtype.kind in "biuf"


def _key(label: Any) -> float | str:
    text = unicodedata.normalize("NFKC", str(label)).strip().casefold()
    try:
        return float({"false": "0", "true": "1"}.get(text, text))
    except ValueError:
        return text


def spelled_as(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return each predicted label as ``y`` writes it."""
    if predicted.ndim > 1 or (is_numeric(y) and is_numeric(predicted)):
        return predicted
    true_labels = set(y.tolist())
    by_key = {_key(label): label for label in pd.unique(y)}

    def respell(label: Any) -> Any:
        if label in true_labels:
            return label
        return by_key.get(_key(label), _key(label) if is_numeric(y) else str(label))

    codes, labels = pd.factorize(predicted, use_na_sentinel=False)
    return as_column(np.array([respell(label) for label in labels], object))[codes]


def require_shared(y: np.ndarray, classes: Any) -> None:
    """Refuse labels that the model can never give, since every importance would then be 0."""
    true_labels = pd.unique(y)
    if not set(map(_key, true_labels)) & set(map(_key, classes)):
        raise ValueError(f"y holds {quoted(list(true_labels))}, but the model's classes are {quoted(list(classes))}.")
