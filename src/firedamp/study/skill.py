"""Whether held-out answers beat the trivial answer, or another model's, by more than chance."""

import numpy as np

from firedamp.evaluate import paired, splits
from firedamp.study.dataset import Dataset
from firedamp.study.results import Skill

# Where one grade has this share of the rows, accuracy says little about the others.
_MOST_FOR_ACCURACY = 2 / 3
# Few enough for a stretch of a sequence to be long, and so nearly independent of the next.
_STRETCHES = 8


def _witnesses(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Rows that err together count as one witness: a stretch of time, a group, or copies."""
    if dataset.external:
        return dataset.copies[rows]
    if dataset.ordering.times is not None:
        return splits.stretches(dataset.ordering.times[rows], _STRETCHES)
    if dataset.groups is not None and len(np.unique(dataset.groups[rows])) >= _STRETCHES / 2:
        return dataset.groups[rows]
    return dataset.copies[rows]


def _is_balanced(truth: np.ndarray) -> bool:
    return bool(np.bincount(truth).max() >= _MOST_FOR_ACCURACY * len(truth))


def _credits(truth: np.ndarray, right: np.ndarray | float) -> np.ndarray:
    """Each row's part in the accuracy, or in the balanced accuracy, which is their mean."""
    counts = np.bincount(truth)
    weights = len(truth) / (np.count_nonzero(counts) * counts[truth]) if _is_balanced(truth) else np.ones(len(truth))
    return weights * right


def against_trivial(dataset: Dataset, rows: np.ndarray, answers: np.ndarray) -> Skill:
    """The trivial answer is the best single one for these very rows, which favours it a little."""
    truth, witnesses = dataset.y[rows], _witnesses(dataset, rows)
    if dataset.grades is None:
        own, trivial = np.abs(answers - truth), np.abs(np.median(truth) - truth)
        gain = paired.difference(trivial - own, witnesses)
        explains_any = np.square(answers - truth).mean() < truth.var()
        return Skill(bool(gain.low > 0 and explains_any), "MAE", float(own.mean()), float(trivial.mean()), gain)
    # Any single answer has a balanced accuracy of one in the number of grades.
    is_balanced = _is_balanced(truth)
    trivially_right = 1 / len(np.unique(truth)) if is_balanced else truth == np.bincount(truth).argmax()
    own, trivial = _credits(truth, answers == truth), _credits(truth, trivially_right)
    gain, measure = paired.difference(own - trivial, witnesses), "balanced accuracy" if is_balanced else "accuracy"
    return Skill(gain.low > 0, measure, float(own.mean()), float(trivial.mean()), gain)


def against_rival(dataset: Dataset, rows: np.ndarray, answers: np.ndarray, rivals: np.ndarray) -> str:
    """``"better"``, ``"worse"`` or ``"tie"``: by squared error, or by the measure of ``against_trivial``."""
    truth = dataset.y[rows]
    if dataset.grades is None:
        gains = np.square(rivals - truth) - np.square(answers - truth)
    else:
        gains = _credits(truth, answers == truth) - _credits(truth, rivals == truth)
    return paired.difference(gains, _witnesses(dataset, rows)).outcome
