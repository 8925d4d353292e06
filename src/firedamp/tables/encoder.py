"""From coded cells to a model's inputs. Everything here is learned from training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from firedamp.errors import InputError
from firedamp.tables.columns import Column

MAX_INPUTS = 300
_MAX_CATEGORIES = 20


@dataclass(frozen=True)
class Encoder:
    """Input k is column ``sources[k]``: its number, or whether its label is ``labels[k]`` if that is not NaN.

    A gap takes ``fills``, the column's median or commonest label.
    """

    fills: np.ndarray
    sources: np.ndarray
    labels: np.ndarray

    @classmethod
    def fit(cls, coded: np.ndarray, columns: Sequence[Column]) -> "Encoder":
        fills, inputs = np.zeros(len(columns)), list[tuple[int, float]]()
        for index, column in enumerate(columns):
            known = coded[~np.isnan(coded[:, index]), index]
            if not len(known) or known.min() == known.max():
                continue
            if column.keys is None:
                fills[index] = np.median(known)
                inputs.append((index, np.nan))
            else:
                labels, counts = np.unique(known, return_counts=True)
                commonest = labels[np.argsort(-counts, kind="stable")]
                fills[index] = commonest[0]
                inputs += [(index, label) for label in commonest[len(labels) == 2 : _MAX_CATEGORIES]]
        if not inputs:
            raise InputError("No column varies among the training rows, so there is nothing to learn from.")
        if len(inputs) > MAX_INPUTS:
            raise InputError(
                f"The columns and their categories make {len(inputs):,} inputs; the limit is {MAX_INPUTS}. "
                "Leave some out with --ignore."
            )
        sources, labels = np.array(inputs).T
        return cls(fills, sources.astype(np.int64), labels)

    def __call__(self, coded: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(coded), self.fills, coded).take(self.sources, axis=1)
        return np.where(np.isnan(self.labels), filled, filled == self.labels)
