"""The verdict on a row. A calm one is given only when neither the limits nor the model leave any doubt."""

from typing import NamedTuple

import numpy as np

from firedamp.limits.rules import NOT_ASSESSED, NOT_REACHED, REACHED, Judgement, Rule, add_note
from firedamp.tables.grades import Grades

ALARM, NO_ALARM = "alarm", "no alarm raised"
MAY_BE_REACHED = "limit may be reached"


class Forecast(NamedTuple):
    """``lower`` and ``upper`` are NaN for a row that has no interval. ``widening`` multiplies its errors."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    widening: np.ndarray


def graded_dangerous(grades: Grades, probabilities: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The answered grade is dangerous, or the dangerous grades are together more probable than the safe ones."""
    answered = ~np.isnan(probabilities[:, 0])
    return answered & (grades.dangerous[answers] | (probabilities @ grades.dangerous > 0.5))


def with_forecast(judgement: Judgement, rule: Rule, forecast: Forecast) -> Judgement:
    """Add the rows whose interval reaches the limit, or whose forecast does if there is no interval."""
    least, most = (
        rule.in_own_unit(np.where(np.isnan(end), forecast.value, end)) for end in (forecast.lower, forecast.upper)
    )
    notes = rule.breaches(f"{rule.columns[0].name} may reach", least, most, judgement.in_zone)
    detail, reaches = judgement.detail.copy(), notes != ""
    add_note(detail, reaches, list(notes[reaches]))
    outcome = np.where(reaches & (judgement.outcome != REACHED), MAY_BE_REACHED, judgement.outcome)
    return judgement._replace(outcome=outcome, detail=detail)


def chance_of_limit(rule: Rule, forecast: Forecast, errors: np.ndarray, in_zone: np.ndarray) -> np.ndarray:
    """The share of held-out errors, each taken both ways, that would carry the forecast to a limit.

    One error more is counted on each side, so that few rows never give a chance of 0 or 1.
    """
    lower, upper = ((rule.in_column_unit(bound) - forecast.value) / forecast.widening for bound in rule.bounds(in_zone))
    signed = np.concatenate([-errors[::-1], errors])
    reaching = len(signed) - np.searchsorted(signed, upper, "left") + np.searchsorted(signed, lower, "right")
    return np.where(np.isnan(forecast.upper), np.nan, (reaching + 1) / (len(signed) + 2))


def verdicts(judgement: Judgement, unassessed: np.ndarray, model_alarms: np.ndarray | None) -> np.ndarray:
    """``model_alarms`` is ``None`` for a model that can raise none, whose silence then means nothing."""
    alarm = np.isin(judgement.outcome, [REACHED, MAY_BE_REACHED])
    if model_alarms is not None:
        alarm |= model_alarms
    calm = NOT_REACHED if model_alarms is None else NO_ALARM
    return np.where(alarm, ALARM, np.where(unassessed | (judgement.outcome == NOT_ASSESSED), NOT_ASSESSED, calm))
