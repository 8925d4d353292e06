"""The findings in plain words, for the page and the terminal alike."""

from collections.abc import Mapping
from typing import Any

Results = dict[str, Any]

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


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def number(value: float | None) -> str:
    return "n/a" if value is None else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _span(interval: list[float]) -> str:
    return f"95% interval {interval[0]:.0%} to {interval[1]:.0%}"


def quality(results: Results) -> str:
    scores = results["validation"]
    where = f"On {counted(scores['rows'], 'held-out row')} ({scores['method']})"
    if results["grades"]:
        return f"{where}, accuracy was {percent(scores['accuracy'])} ({_span(scores['accuracy_interval'])})."
    return (
        f"{where}, RMSE was {number(scores['rmse'])}, MAE {number(scores['mae'])}, "
        f"R² {number(scores['r2'])} and MAPE {percent(scores['mape'])}."
    )


def dangers(results: Results) -> str:
    scores, grades, model = results["validation"], results["grades"], results["model"]
    if not grades:
        shortfall = max(true - predicted for true, predicted in zip(scores["true"], scores["predicted"], strict=True))
        return (
            f"Each forecast comes with a {model['interval_level']:.0%} interval "
            f"of ± {number(model['interval_half_width'])}. "
            f"The worst held-out forecast was {number(max(shortfall, 0))} too low."
        )
    if not grades["ordered"]:
        return (
            "It is not known which grade is the most severe, so no mistake counts as worse than another. "
            "If there is one, list the grades from the least severe with --order."
        )
    severe = f"No held-out row had the most severe grade, {grades['names'][-1]}, so its recall is unknown."
    if scores["severe_rows"]:
        severe = (
            f"It missed {scores['severe_missed']:,} of {counted(scores['severe_rows'], 'row')} "
            f"of the most severe grade, {grades['names'][-1]} "
            f"(recall {percent(scores['severe_recall'])}, {_span(scores['severe_recall_interval'])})."
        )
    under, over = counted(scores["under_calls"], "row"), scores["over_calls"]
    return f"{severe} In all it graded {under} too low and {over:,} too high."


def rivals(results: Results) -> str:
    own, baselines = results["validation"], results["baselines"]
    if not results["grades"]:
        key, measure, shown, sign = "rmse", "RMSE", number, -1
    elif max(map(sum, own["confusion_matrix"])) >= 0.8 * own["rows"]:
        key, measure, shown, sign = "balanced_accuracy", "balanced accuracy", percent, 1
    else:
        key, measure, shown, sign = "accuracy", "accuracy", percent, 1
    ranked = sorted(baselines, key=lambda name: -sign * baselines[name][key])
    level = [name for name in ranked if sign * baselines[name][key] >= sign * own[key]]
    listed = ", ".join(f"{name} ({shown(baselines[name][key])})" for name in level or ranked[:1])
    lead = f"Against the model's {measure} of {shown(own[key])}"
    return (
        f"{lead}, these baselines did as well or better: {listed}."
        if level
        else f"{lead}, no baseline did as well. The best was {listed}."
    )


def findings(results: Results) -> list[str]:
    lines = [quality(results), dangers(results)]
    if "baselines" in results:
        lines += [
            rivals(results),
            f"The factors that matter most are {', '.join(results['explanation']['ranking'][:3])}.",
        ]
    if failed := results.get("baselines_left_out"):
        reasons = "; ".join(f"{name} ({why})" for name, why in failed.items())
        lines.append(f"Baselines that could not be fitted: {reasons}.")
    if comparison := (results["limits"] or {}).get("comparison"):
        alone, both = comparison["limits alone"], comparison["limits and model"]
        lines.append(
            f"Of {counted(alone['dangers'], 'dangerous row')}, the limits alone missed {alone['dangers_missed']:,} "
            f"and raised {counted(alone['false_alarms'], 'false alarm')}. Limits and model together missed "
            f"{both['dangers_missed']:,} and raised {both['false_alarms']:,}."
        )
    return lines


def delivered(results: Results) -> str:
    rows = counted(results["data"]["rows"], "row")
    return f"The saved model is {_KINDS[results['model']['kind']]}, fitted on all {rows}."


def data_notes(results: Results) -> list[str]:
    """What was left out of the table, or filled in."""
    data, lines = results["data"], []

    def by_column(counts: dict[str, Any]) -> str:
        return ", ".join(f"{name} ({note})" for name, note in counts.items())

    if data["encoding"]:
        lines.append(read_as(data["encoding"]))
    if grades := results.get("grades"):
        if grades["in_sequence"]:
            order = "least severe first" if grades["ordered"] else "in sequence, with neither end taken for the worse"
            lines.append(f"Grades, {order}: {' < '.join(grades['names'])}.")
        if grades["safe"] is not None and "validation" in results:
            safe = ", ".join(grades["safe"])
            lines.append(
                f"Grades that raise no alarm: {safe}."
                if safe
                else "No grade is safe, so every graded row is dangerous. If one is, name it with --safe."
            )
    if data["left_out_columns"]:
        lines.append(f"Columns left out: {by_column(data['left_out_columns'])}.")
    if unused := results.get("model", {}).get("unused_columns"):
        lines.append(f"Columns dropped by screening: {', '.join(unused)}.")
    if data["rows_without_target"]:
        lines.append(f"Left out for having no target: {counted(data['rows_without_target'], 'row')}.")
    if data["skipped_rows"]:
        lines.append(skipped(data["skipped_rows"]))
    if data["imputed_cells"]:
        lines.append(f"Cells imputed from training rows: {by_column(data['imputed_cells'])}.")
    if data["stray_cells"]:
        lines.append(f"Of those, words or codes such as -999 among numbers: {by_column(data['stray_cells'])}.")
    if repeats := results.get("validation", {}).get("repeated_rows_dropped"):
        lines.append(f"Not scored, being identical to a training row: {counted(repeats, 'held-out row')}.")
    return lines


def read_as(encoding: str) -> str:
    return f"The file was read as {encoding}. If its words look wrong, name its --encoding."


def tallies(statuses: Mapping[str, int], verdicts: Mapping[str, int], encoding: str) -> list[str]:
    """The summary of a file's answers."""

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
