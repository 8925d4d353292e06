"""The Transformer as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target

from firedamp import _validation as check
from firedamp.transformer import training
from firedamp.transformer.jobs import Data, Job, make_schedule
from firedamp.transformer.weights import Sizes


class TransformerFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Train the outburst paper's Transformer on ``y``, and give its outputs as features.

    That is one logit per class, or one standardised forecast for a numeric target. Columns are
    standardised inside. The defaults are the paper's winner.

    Parameters
    ----------
    num_heads, key_dim, units_fc1 : the sizes of the attention and of the dense layer.
    learning_rate : Adam's.
    d_model : the width of a column's token.
    epochs, batch_size : passes over the rows, and rows per step; ``None`` is the full batch.
    random_state : seeds the weights and the batches.
    task : ``"classify"``, ``"regress"``, or ``"auto"``, which regresses on fractions or on over 20 distinct
        numbers. Say ``"classify"`` for grades such as 0.1, 0.6 and 1.
    """

    def __init__(
        self,
        num_heads: int = 4,
        key_dim: int = 98,
        units_fc1: int = 64,
        learning_rate: float = 0.009449,
        d_model: int = 8,
        epochs: int = 50,
        batch_size: int | None = None,
        random_state: Any = None,
        *,
        task: str = "auto",
    ) -> None:
        self.num_heads = num_heads
        self.key_dim = key_dim
        self.units_fc1 = units_fc1
        self.learning_rate = learning_rate
        self.d_model = d_model
        self.epochs = epochs
        self.batch_size = batch_size
        self.random_state = random_state
        self.task = task

    def _targets(self, y: np.ndarray) -> np.ndarray:
        if self.task not in ("auto", "classify", "regress"):
            raise ValueError(f"task must be 'auto', 'classify' or 'regress', not {self.task!r}.")
        labels = np.unique(y, return_inverse=True)[1]
        measured = self.task == "auto" and (
            type_of_target(y, raise_unknown=True) == "continuous" or (y.dtype.kind in "if" and labels.max() >= 20)
        )
        if self.task == "regress" or measured:
            return StandardScaler().fit_transform(y.astype(np.float64)[:, None])
        if not labels.any():
            raise ValueError("At least 2 classes are needed, but y has 1 class.")
        return np.eye(labels.max() + 1)[labels]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        sizes = Sizes(*(check.count(name, getattr(self, name)) for name in Sizes._fields))
        learning_rate = check.positive("learning_rate", self.learning_rate)
        table, y = check.training_data(self, X, y)
        rows, seed = len(table), check.draw_seed(self.random_state)
        batch_size = rows if self.batch_size is None else check.count("batch_size", self.batch_size)
        steps = check.count("epochs", self.epochs) * -(-rows // batch_size)
        scaler = StandardScaler().fit(table)
        self.mean_, self.scale_ = scaler.mean_, scaler.scale_
        data = Data.of(self._scaled(table), self._targets(y), np.ones(rows))
        schedule = make_schedule(np.arange(rows), steps, min(batch_size, rows), seed)
        job = Job(sizes, np.full(steps, learning_rate), schedule, seed)
        network = training.train(data, [job], check.count("d_model", self.d_model))
        if network.diverged:
            raise ValueError(f"Training diverged at learning_rate={learning_rate}. Lower it.")
        self.network_ = network
        self._n_features_out = data.targets.shape[1]
        return self

    def _scaled(self, table: np.ndarray) -> np.ndarray:
        return (table - self.mean_) / self.scale_

    def transform(self, X: ArrayLike) -> np.ndarray:
        table = check.fitted_table(self, X)
        return self.network_(self._scaled(table))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
