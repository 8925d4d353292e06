"""Count the alarms of the limits alone, the model alone and both, on the held-out rows."""

from typing import NamedTuple

import numpy as np

from firedamp.limits import rules
from firedamp.saved import verdict
from firedamp.saved.model import TableModel
from firedamp.study import results
from firedamp.study.dataset import Dataset
from firedamp.study.results import AlarmCounts, LimitsSummary, StructuralZone
from firedamp.study.scores import Validated


class _Dangers(NamedTuple):
    """Masks of the held-out rows."""

    dangerous: np.ndarray
    severe: np.ndarray
    model_alarms: np.ndarray

    def counts(self, alarms: np.ndarray) -> AlarmCounts:
        return AlarmCounts(
            dangers=int(self.dangerous.sum()),
            dangers_missed=int(np.sum(self.dangerous & ~alarms)),
            severe_missed=int(np.sum(self.severe & ~alarms)),
            false_alarms=int(np.sum(~self.dangerous & alarms)),
        )


def _dangers(dataset: Dataset, validated: Validated, model: TableModel, in_zone: np.ndarray) -> _Dangers | None:
    """Return ``None`` if nothing says what a danger is: neither safe grades nor a limit on the target."""
    truth, grades = dataset.y[validated.plan.tested], dataset.grades
    if grades is not None and grades.safe is not None:
        dangerous = grades.dangerous[truth]
        severe = truth == len(grades.names) - 1 if grades.ordered else dangerous
        return _Dangers(dangerous, severe, verdict.graded_dangerous(grades, validated.outputs, validated.answers))
    if dataset.limits is None or (rule := dataset.limits.forecast) is None:
        return None

    def reaches(centre: np.ndarray, half_width: float) -> np.ndarray:
        least, most = rule.in_own_unit(centre - half_width), rule.in_own_unit(centre + half_width)
        return rule.breaches("", least, most, in_zone) != ""

    dangerous = reaches(truth, 0)
    return _Dangers(dangerous, severe=dangerous, model_alarms=reaches(validated.answers, model.interval().half_width))


def limits_summary(dataset: Dataset, validated: Validated, model: TableModel) -> LimitsSummary | None:
    limits, judgement, tested = dataset.limits, dataset.judgement, validated.plan.tested
    if limits is None or judgement is None:
        return None
    reached, comparison = judgement.outcome[tested] == rules.REACHED, {}
    if (dangers := _dangers(dataset, validated, model, judgement.in_zone[tested])) is not None:
        comparison = {
            results.LIMITS_ALONE: dangers.counts(reached),
            results.MODEL_ALONE: dangers.counts(dangers.model_alarms),
            results.LIMITS_AND_MODEL: dangers.counts(reached | dangers.model_alarms),
        }
    return LimitsSummary(
        edition=limits.edition,
        rules=limits.rules if limits.forecast is None else [*limits.rules, limits.forecast],
        zone=StructuralZone(limits.zone_column, limits.zone_distance),
        reached=int(reached.sum()),
        not_assessed=int(np.sum(judgement.outcome[tested] == rules.NOT_ASSESSED)),
        comparison=comparison,
    )
