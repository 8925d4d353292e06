"""The columns that are added to a user's table: the answer, how far it can be trusted, and the verdict."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from firedamp.limits.rules import NOT_ASSESSED, Judgement, add_note
from firedamp.saved import verdict
from firedamp.saved.verdict import Forecast
from firedamp.tables.cells import Cells
from firedamp.tables.columns import ASIDE, Coded
from firedamp.tables.grades import Grades

if TYPE_CHECKING:
    from firedamp.saved.model import Guarded, TableModel

ASSESSED, EXTRAPOLATED = "assessed", "extrapolated"
NO_SKILL = "the model did no better than the trivial answer when it was validated"


class _Answer(NamedTuple):
    """The columns for a task; the limits' judgement; and the rows for which the model alarms, if it ever can."""

    columns: dict[str, Any]
    judgement: Judgement | None
    alarms: np.ndarray | None


def assess(model: "TableModel", cells: Cells, coded: Coded, level: float | None = None) -> pd.DataFrame:
    guarded, limits = model.guarded(coded), model.limits
    reasons = _reasons(model, coded, guarded)
    judgement = limits.judge(cells, [*model.feature_names_in_, *model.ignored]) if limits else None
    if model.grades is None or level is not None:
        columns, judgement, alarms = _forecast(model, guarded, judgement, level)
    else:
        columns, judgement, alarms = _grade(model, model.grades, guarded, judgement, reasons)
    doubt = _doubt_in_the_model(model)
    if doubt:
        add_note(reasons, np.ones(len(cells), bool), doubt)
    status = np.where(guarded.unassessed, NOT_ASSESSED, np.where(guarded.findings.outside, EXTRAPOLATED, ASSESSED))
    columns = {"prediction": model.named_answers(guarded.outputs), **columns}
    columns |= {"status": status, "reason": np.where(cells.aside, ASIDE, reasons)}
    if limits and limits.columns and judgement:
        columns["limits"] = np.where(cells.aside, NOT_ASSESSED, judgement.outcome)
        columns["limits detail"] = np.where(cells.aside, "", judgement.detail)
    if judgement:
        columns["verdict"] = verdict.verdicts(judgement, guarded.unassessed | bool(doubt), alarms)
    if model.simulated:
        columns["trained on"] = "simulated data"
    return pd.DataFrame(columns, cells.frame.index)


def _reasons(model: "TableModel", coded: Coded, guarded: "Guarded") -> np.ndarray:
    reasons = model.guard.reasons(coded, model.columns)
    is_unlike = (guarded.strangeness.ratio > 1) & ~guarded.findings.far
    names = [model.feature_names_in_[column] for column in guarded.strangeness.column[is_unlike]]
    add_note(reasons, is_unlike, [f"together the readings are unlike any training row, {name} most" for name in names])
    return reasons


def _doubt_in_the_model(model: "TableModel") -> str:
    if not model.fit_for_use:
        return NO_SKILL
    grades = model.grades
    if model.limits and grades and grades.in_sequence and grades.safe is None:  # only in a file of version 1
        return "it is not known which end of the grades is safe, so train again"
    return ""


def _forecast(model: "TableModel", guarded: "Guarded", judgement: Judgement | None, level: float | None) -> _Answer:
    level, half_width = model.interval(level)
    ratio, value = guarded.strangeness.ratio, guarded.outputs[:, 0]
    widening = np.where(ratio > 1, 1 + ratio, 1)
    # Held-out errors say nothing about a reading far outside the training range.
    reach = np.where(guarded.findings.far, np.nan, half_width * widening)
    forecast = Forecast(value, value - reach, value + reach, widening)
    columns = {"lower": forecast.lower, "upper": forecast.upper, "level": round(level, 4)}
    rule = model.limits.forecast if model.limits else None
    if rule is None or judgement is None or model.errors is None:
        return _Answer(columns, judgement, None)
    columns["chance of limit"] = verdict.chance_of_limit(rule, forecast, model.errors, judgement.in_zone).round(4)
    return _Answer(columns, verdict.with_forecast(judgement, rule, forecast), np.zeros(len(value), bool))


def _grade(
    model: "TableModel", grades: Grades, guarded: "Guarded", judgement: Judgement | None, reasons: np.ndarray
) -> _Answer:
    """Also adds to ``reasons`` wherever the answer or the alarm is not what the likeliest grade would give."""
    probabilities = guarded.outputs
    answers, likeliest = model.answers(probabilities), probabilities.argmax(axis=1)
    by_cost = ~np.isnan(probabilities[:, 0]) & (answers != likeliest)
    notes = [
        f"{name} is the most probable grade, but missing this one costs more"
        for name in model.classes_[likeliest[by_cost]]
    ]
    add_note(reasons, by_cost, notes)
    columns = {f"probability {name}": probabilities[:, k].round(6) for k, name in enumerate(grades.names)}
    if judgement is None or grades.safe is None:
        return _Answer(columns, judgement, None)
    alarms = verdict.graded_dangerous(grades, probabilities, answers)
    add_note(reasons, alarms & ~grades.dangerous[answers], "the dangerous grades are together more probable")
    return _Answer(columns, judgement, alarms)
