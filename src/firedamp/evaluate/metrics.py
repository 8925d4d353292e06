"""Scores of held-out predictions. A score that is undefined is ``None``."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, roc_curve


class ConfidenceInterval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class ClassScores:
    """One grade against the rest.

    ``balanced_auc`` is the mean of recall and specificity, and ``auc`` the area under the ROC curve. ``pam`` is the
    Polygon Area Metric with kappa as its fifth axis, as in the outburst paper. ``pam_jaccard`` is Aydemir's (2021).
    """

    tp: int
    tn: int
    fp: int
    fn: int
    recall: float | None
    precision: float | None
    f1: float | None
    accuracy: float | None
    specificity: float | None
    balanced_auc: float | None
    kappa: float | None
    jaccard: float | None
    pam: float = field(init=False)
    pam_jaccard: float = field(init=False)
    auc: float | None

    def __post_init__(self) -> None:
        for name, fifth_axis in (("pam", self.kappa), ("pam_jaccard", self.jaccard)):
            radii = self.polygon_radii(fifth_axis)
            # Six triangles, as a share of the full hexagon. The record is frozen, so plain assignment would fail.
            object.__setattr__(self, name, float(radii @ np.roll(radii, 1) / 6))

    def polygon_radii(self, fifth_axis: float | None) -> np.ndarray:
        """Return the polygon's six radii. A negative or undefined score counts as 0."""
        axes = (self.accuracy, self.recall, self.specificity, self.balanced_auc, fifth_axis, self.f1)
        return np.array([max(score or 0, 0) for score in axes])


@dataclass(frozen=True)
class SeverityScores:
    """Rows graded too low and too high, and how many of the most severe grade were found."""

    under_calls: int
    over_calls: int
    severe_rows: int
    severe_missed: int
    severe_recall: float | None
    severe_recall_interval: ConfidenceInterval | None


@dataclass(frozen=True)
class RocCurve:
    false_positive_rate: np.ndarray
    true_positive_rate: np.ndarray


@dataclass(frozen=True)
class GradingScores:
    """``severity`` is there only for ordered grades, and a grade's ``roc`` only if its AUC is defined."""

    rows: int
    accuracy: float
    accuracy_interval: ConfidenceInterval
    balanced_accuracy: float
    log_loss: float
    kappa: float | None
    auc: float | None
    recall: dict[str, float | None]
    confusion_matrix: np.ndarray
    per_class: dict[str, ClassScores]
    severity: SeverityScores | None = field(metadata={"inline": True})
    roc: dict[str, RocCurve]
    predicted: np.ndarray


@dataclass(frozen=True)
class ForecastScores:
    """A relative error is (predicted - true) / |true|, and NaN where the truth is 0. ``mape`` is their mean size."""

    rows: int
    rmse: float
    mae: float
    r2: float | None
    mape: float | None
    predicted: np.ndarray
    relative_errors: np.ndarray


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Count the rows by true class (down) and predicted class (across)."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def kappa(matrix: np.ndarray) -> float | None:
    """Return Cohen's kappa of a confusion matrix."""
    chance = matrix.sum(axis=0) @ matrix.sum(axis=1)
    return _ratio(matrix.sum() * matrix.trace() - chance, matrix.sum() ** 2 - chance)


def wilson_interval(hits: int, trials: int) -> ConfidenceInterval:
    """Return the 95% Wilson score interval of a proportion."""
    interval = binomtest(int(hits), int(trials)).proportion_ci(method="wilson")
    return ConfidenceInterval(float(interval.low), float(interval.high))


def against_the_rest(matrix: np.ndarray, own: int, auc: float | None = None) -> ClassScores:
    """Score the class ``own`` of a confusion matrix, which cannot itself give the ``auc``."""
    tp = int(matrix[own, own])
    fn, fp = int(matrix[own].sum()) - tp, int(matrix[:, own].sum()) - tp
    tn = int(matrix.sum()) - tp - fn - fp
    recall, specificity = _ratio(tp, tp + fn), _ratio(tn, tn + fp)
    return ClassScores(
        tp=tp,
        tn=tn,
        fp=fp,
        fn=fn,
        recall=recall,
        precision=_ratio(tp, tp + fp),
        f1=_ratio(2 * tp, 2 * tp + fp + fn),
        accuracy=_ratio(tp + tn, matrix.sum()),
        specificity=specificity,
        balanced_auc=None if recall is None or specificity is None else (recall + specificity) / 2,
        kappa=kappa(np.array([[tp, fn], [fp, tn]])),
        jaccard=_ratio(tp, tp + fp + fn),
        auc=auc,
    )


def _severity_scores(matrix: np.ndarray) -> SeverityScores:
    found, severe_rows = int(matrix[-1, -1]), int(matrix[-1].sum())
    return SeverityScores(
        under_calls=int(np.tril(matrix, -1).sum()),
        over_calls=int(np.triu(matrix, 1).sum()),
        severe_rows=severe_rows,
        severe_missed=severe_rows - found,
        severe_recall=_ratio(found, severe_rows),
        severe_recall_interval=wilson_interval(found, severe_rows) if severe_rows else None,
    )


def grading_scores(
    truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray, names: Sequence[str], ordered: bool
) -> GradingScores:
    """Score grades, given as places in ``names``. If ``ordered``, those run from the least severe."""
    matrix = confusion_matrix(truth, predicted, len(names))
    areas, curves = {}, {}
    for own, name in enumerate(names):
        if 0 < np.sum(truth == own) < len(truth):
            areas[name] = float(roc_auc_score(truth == own, probabilities[:, own]))
            # Rounding keeps a curve to about a thousand points.
            false_positives, true_positives, _ = roc_curve(truth == own, probabilities[:, own].round(3))
            curves[name] = RocCurve(false_positives, true_positives)
    per_class = {name: against_the_rest(matrix, own, areas.get(name)) for own, name in enumerate(names)}
    recalls = {name: scores.recall for name, scores in per_class.items()}
    return GradingScores(
        rows=len(truth),
        accuracy=float(matrix.trace() / len(truth)),
        accuracy_interval=wilson_interval(matrix.trace(), len(truth)),
        balanced_accuracy=float(np.mean([recall for recall in recalls.values() if recall is not None])),
        log_loss=float(-np.log(np.maximum(probabilities[np.arange(len(truth)), truth], 1e-4)).mean()),
        kappa=kappa(matrix),
        auc=_ratio(sum(areas.values()), len(areas)),
        recall=recalls,
        confusion_matrix=matrix,
        per_class=per_class,
        severity=_severity_scores(matrix) if ordered else None,
        roc=curves,
        predicted=predicted,
    )


def forecast_scores(truth: np.ndarray, predicted: np.ndarray) -> ForecastScores:
    """Score forecasts, pooled over all rows so that R² is defined under leave-one-out."""
    errors = predicted - truth
    relative = errors / np.where(truth == 0, np.nan, np.abs(truth))
    unexplained = _ratio(np.square(errors).mean(), truth.var())
    return ForecastScores(
        rows=len(truth),
        rmse=float(np.sqrt(np.square(errors).mean())),
        mae=float(np.abs(errors).mean()),
        r2=None if unexplained is None else 1 - unexplained,
        mape=_ratio(np.abs(relative[truth != 0]).sum(), int(np.count_nonzero(truth))),
        predicted=predicted,
        relative_errors=relative,
    )
