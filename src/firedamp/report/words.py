"""The findings in plain words, for the page and the terminal alike."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from firedamp.study.results import (
    LIMITS_ALONE,
    LIMITS_AND_MODEL,
    FactorResults,
    ForecastResults,
    GradingResults,
    RecallGoal,
    Results,
    Scores,
    StudyResults,
)

if TYPE_CHECKING:
    from firedamp.evaluate.metrics import ConfidenceInterval

OURS = "this model"
SIMULATED = "SIMULATED data. These scores are not field accuracy."
FACTOR_CAVEAT = (
    "Entropy weights ignore the target. Liu's degrees change with units and row order, "
    "and both grey measures score a falling factor low."
)
_KINDS = {
    "kernel": "a kernel machine (two LS-SVMs with a learned scale for each column)",
    "hybrid": "the Transformer hybrid",
    "blend": "a blend of the kernel machine and the Transformer hybrid",
    "paper": "the outburst paper's plain Transformer hybrid",
}


def models(results: StudyResults[Scores, Any]) -> dict[str, Scores]:
    """Return the model's scores and then each baseline's, by name."""
    baselines = {} if results.rivals is None else results.rivals.baselines
    return {OURS: results.validation.scores, **baselines}


def formatted(value: float | None, spec: str) -> str:
    return "n/a" if value is None or not math.isfinite(value) else format(value, spec)


def percent(value: float | None) -> str:
    return formatted(value, ".1%")


def number(value: float | None) -> str:
    return formatted(value, ",.0f" if abs(value or 0) >= 1000 else ".3g")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _span(interval: "ConfidenceInterval") -> str:
    return f"95% interval {interval.low:.0%} to {interval.high:.0%}"


def _each_with_its(notes: Mapping[str, object]) -> str:
    return ", ".join(f"{name} ({note})" for name, note in notes.items())


def _quality(results: Results) -> str:
    where = f"On {counted(results.validation.scores.rows, 'held-out row')} ({results.validation.method})"
    if isinstance(results, GradingResults):
        grading = results.validation.scores
        return f"{where}, accuracy was {percent(grading.accuracy)} ({_span(grading.accuracy_interval)})."
    scores = results.validation.scores
    return (
        f"{where}, RMSE was {number(scores.rmse)}, MAE {number(scores.mae)}, "
        f"R² {number(scores.r2)} and MAPE {percent(scores.mape)}."
    )


def _forecast_errors(results: ForecastResults) -> str:
    interval = results.model.answering
    shortfall = (results.validation.true - results.validation.scores.predicted).max()
    return (
        f"Each forecast comes with a {interval.interval_level:.0%} interval "
        f"of ± {number(interval.interval_half_width)}. "
        f"The worst held-out forecast was {number(max(shortfall, 0))} too low."
    )


def _grading_errors(results: GradingResults) -> str:
    severity, worst = results.validation.scores.severity, results.grades.names[-1]
    if severity is None:
        return (
            "It is not known which grade is the most severe, so no mistake counts as worse than another. "
            "If there is one, list the grades from the least severe with --order."
        )
    if severity.severe_recall_interval is None:
        missed = f"No held-out row had the most severe grade, {worst}, so its recall is unknown."
    else:
        missed = (
            f"It missed {severity.severe_missed:,} of {counted(severity.severe_rows, 'row')} "
            f"of the most severe grade, {worst} "
            f"(recall {percent(severity.severe_recall)}, {_span(severity.severe_recall_interval)})."
        )
    too_low = counted(severity.under_calls, "row")
    return f"{missed} In all it graded {too_low} too low and {severity.over_calls:,} too high."


def _fitness(results: Results) -> str:
    skill = results.validation.skill
    shown = percent if isinstance(results, GradingResults) else number
    trivial = "always giving one grade" if isinstance(results, GradingResults) else "always forecasting the median"
    mean, low, high = (shown(end).rstrip("%") for end in (skill.gain.mean, skill.gain.low, skill.gain.high))
    if isinstance(results, GradingResults):
        mean += " points"
    compared = (
        f"{skill.measure} {shown(skill.model)}, against {shown(skill.trivial)} for {trivial} "
        f"(a gain of {mean}; 95% interval {low} to {high})"
    )
    if skill.fit_for_use:
        return f"Fit for use: it beats the trivial answer beyond chance, with {compared}."
    return f"NOT FIT FOR USE: it does not clearly beat the trivial answer, with {compared}. It gives no calm verdict."


def _recall(goal: RecallGoal, worst: str) -> str:
    rows = f"{counted(goal.severe_rows, 'row')} of grade {worst}"
    if goal.supported >= goal.goal:
        return f"The {rows} support the recall of {goal.goal:.0%} that was asked for, on average over new rows."
    remedy = f"{goal.goal:.0%} needs {goal.rows_needed:,} such rows" if goal.rows_needed else "no number supports 100%"
    return f"With {rows}, expect a recall of about {goal.supported:.0%} on new rows; {remedy}."


def _against_baselines(results: Results, outcomes: Mapping[str, str]) -> str:
    if isinstance(results, ForecastResults):
        measure, shown = "RMSE", {name: number(scores.rmse) for name, scores in models(results).items()}
    else:
        measure = results.validation.skill.measure
        shown = {
            name: percent(scores.accuracy if measure == "accuracy" else scores.balanced_accuracy)
            for name, scores in models(results).items()
        }
    phrases = {"worse": "is behind", "tie": "ties, within chance, with", "better": "is ahead of"}
    clauses = [
        f"{phrase} {_each_with_its({name: shown[name] for name in outcomes if outcomes[name] == outcome})}"
        for outcome, phrase in phrases.items()
        if outcome in outcomes.values()
    ]
    return f"Against the baselines, the model's {measure} of {shown[OURS]} {'; it '.join(clauses)}."


def findings(results: Results) -> list[str]:
    errors = _grading_errors(results) if isinstance(results, GradingResults) else _forecast_errors(results)
    lines = [_fitness(results), _quality(results), errors]
    if isinstance(results, GradingResults) and results.model.answering.recall:
        lines.append(_recall(results.model.answering.recall, results.grades.names[-1]))
    lines.append(
        f"The rows were split that way because {results.validation.reason}. "
        f"Of the held-out ones, {results.validation.assessed_share:.0%} would have been assessed."
    )
    if results.rivals and results.rivals.against_baselines:
        lines.append(_against_baselines(results, results.rivals.against_baselines))
    if results.insight:
        lines.append(f"The factors that matter most are {', '.join(results.insight.explanation.ranking[:3])}.")
    if results.rivals and results.rivals.baselines_left_out:
        reasons = "; ".join(f"{name} ({why})" for name, why in results.rivals.baselines_left_out.items())
        lines.append(f"Baselines that could not be fitted: {reasons}.")
    if results.limits and results.limits.comparison:
        alone, both = results.limits.comparison[LIMITS_ALONE], results.limits.comparison[LIMITS_AND_MODEL]
        lines.append(
            f"Of {counted(alone.dangers, 'dangerous row')}, the limits alone missed {alone.dangers_missed:,} "
            f"and raised {counted(alone.false_alarms, 'false alarm')}. Limits and model together missed "
            f"{both.dangers_missed:,} and raised {both.false_alarms:,}."
        )
    return lines


def delivered(results: Results) -> str:
    return f"The saved model is {_KINDS[results.model.kind]}, fitted on all {counted(results.data.rows, 'row')}."


def data_notes(results: Results | FactorResults) -> list[str]:
    """Say how the table was read, and what was left out of it or imputed."""
    data, grades, lines = results.data, results.grades, []
    study = None if isinstance(results, FactorResults) else results
    if data.encoding:
        lines.append(read_as(data.encoding))
    if grades and grades.in_sequence:
        order = "least severe first" if grades.ordered else "in sequence, with neither end taken for the worse"
        lines.append(f"Grades, {order}: {' < '.join(grades.names)}.")
    if study and grades and grades.safe:
        lines.append(f"Grades that raise no alarm: {', '.join(grades.safe)}.")
    if study and grades and grades.safe == []:
        lines.append("No grade is safe, so every graded row is dangerous. If one is, name it with --safe.")
    if data.left_out_columns:
        lines.append(f"Columns left out: {_each_with_its(data.left_out_columns)}.")
    if study and study.model.unused_columns:
        lines.append(f"Columns dropped by screening: {', '.join(study.model.unused_columns)}.")
    if data.rows_without_target:
        lines.append(f"Left out for having no target: {counted(data.rows_without_target, 'row')}.")
    if data.skipped_rows:
        lines.append(skipped(data.skipped_rows))
    if data.imputed_cells:
        lines.append(f"Cells imputed from training rows: {_each_with_its(data.imputed_cells)}.")
    if data.stray_cells:
        lines.append(f"Of those, words or codes such as -999: {_each_with_its(data.stray_cells)}.")
    if study and (repeats := study.validation.repeated_rows_dropped):
        lines.append(f"Not scored, being a copy or near copy of a training row: {counted(repeats, 'held-out row')}.")
    return lines


def read_as(encoding: str) -> str:
    return f"The file was read as {encoding}. If its words look wrong, name its --encoding."


def tallies(statuses: Mapping[str, int], verdicts: Mapping[str, int], encoding: str) -> list[str]:
    """Count a file's answers by status and by verdict."""

    def listed(counts: Mapping[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in counts.items())

    lines = [read_as(encoding)] if encoding else []
    lines.append(f"Rows: {listed(statuses)}.")
    if verdicts:
        lines.append(f"Verdicts: {listed({'alarm': 0, 'not assessed': 0, **verdicts})}.")
    return lines


def skipped(rows: list[int]) -> str:
    listed = ", ".join(map(str, rows[:20])) + (" and more" if len(rows) > 20 else "")
    return f"Rows skipped as titles, totals or notes: {listed}."
