"""The Transformer as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target

from firedamp import _validation as check
from firedamp.transformer.architecture import Architecture
from firedamp.transformer.jobs import Data, Job, make_schedule

_SIZES = ("num_heads", "key_dim", "units_fc1", "d_model")


class TransformerFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    r"""Train the outburst paper's Transformer on ``y``, and give its outputs as features.

    That is one logit per class, or one standardised forecast for a numeric target. Columns are standardised inside.
    The defaults are the paper's winner.

    Parameters
    ----------
    num_heads : int, default=4
        Attention heads in each of the two layers.
    key_dim : int, default=98
        The width of a head's queries, keys and values.
    units_fc1 : int, default=64
        Units of the dense layer.
    learning_rate : float, default=0.009449
        Adam's learning rate.
    d_model : int, default=8
        The width of a column's token.
    epochs : int, default=50
        Passes over the rows.
    batch_size : int, optional
        Rows per step. By default, all of them.
    random_state : int or RandomState, optional
        Seeds the weights and the batches.
    task : {"auto", "classify", "regress"}, default="auto"
        ``"auto"`` regresses on fractions or on over 20 distinct numbers. Say ``"classify"`` for grades such as 0.1,
        0.6 and 1.

    Attributes
    ----------
    network_ : TrainedNetwork
        The ``architecture`` and ``params`` of the Flax module ``firedamp.transformer.network.Transformer``.
    mean_, scale_ : ndarray of shape (n_features,)
        What standardises each column.

    Notes
    -----
    Column :math:`i` of a row becomes a token, which is row :math:`i` of a matrix :math:`X`:

    .. math:: X_i = x_i \, d_i + p_i

    with a learned direction :math:`d_i` and position :math:`p_i`. Each of two layers then adds its heads' attention:

    .. math:: X \leftarrow X + \sum_h \mathrm{softmax}\left(
        \frac{X W^Q_h (X W^K_h)^T}{\sqrt{\mathrm{key\_dim}}} \right) X W^V_h (W^O_h)^T

    The outputs are :math:`z = \mathrm{ReLU}(\mathrm{flatten}(X) \, W_1 + b_1) \, W_2 + b_2`.
    Adam minimises the cross-entropy of :math:`\mathrm{softmax}(z)`, or the squared error of :math:`z`. The first fit
    of each size of network and batch compiles it, which takes a second or two.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> logits = TransformerFeatures(random_state=0).fit_transform(X, y)
    >>> logits.shape, bool((logits.argmax(axis=1) == y).mean() > 0.95)
    ((150, 3), True)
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
        """Train the network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training rows.
        y : array-like of shape (n_samples,)
            Classes or values.

        Returns
        -------
        TransformerFeatures
            This estimator, fitted.
        """
        from firedamp.transformer import training  # importing this package must not import JAX

        sizes = {name: check.count(name, getattr(self, name)) for name in _SIZES}
        learning_rate = check.positive("learning_rate", self.learning_rate)
        table, y = check.training_data(self, X, y)
        rows, seed = len(table), check.draw_seed(self.random_state)
        batch_size = rows if self.batch_size is None else check.count("batch_size", self.batch_size)
        steps = check.count("epochs", self.epochs) * -(-rows // batch_size)
        scaler = StandardScaler().fit(table)
        self.mean_, self.scale_ = scaler.mean_, scaler.scale_
        data = Data.of(self._scaled(table), self._targets(y), np.ones(rows))
        architecture = Architecture(columns=table.shape[1], outputs=data.targets.shape[1], **sizes)
        schedule = make_schedule(np.arange(rows), steps, min(batch_size, rows), seed)
        network = training.train_alone(data, Job(architecture, np.full(steps, learning_rate), schedule, seed))
        if network.diverged:
            raise ValueError(f"Training diverged at learning_rate={learning_rate}. Lower it.")
        self.network_ = network
        self._n_features_out = data.targets.shape[1]
        return self

    def _scaled(self, table: np.ndarray) -> np.ndarray:
        return (table - self.mean_) / self.scale_

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the network's outputs.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to transform.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            A logit for each class, in sorted order, or one standardised forecast.
        """
        table = check.fitted_table(self, X)
        return self.network_(self._scaled(table))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
