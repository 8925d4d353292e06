"""A study's held-out scores, and its rivals' on the same rows."""

from typing import Any, NamedTuple

import numpy as np

from firedamp.evaluate import metrics
from firedamp.limits import rules
from firedamp.models.selection import Fit
from firedamp.models.tuning import DROPPED
from firedamp.saved import verdict
from firedamp.saved.decision import Decision
from firedamp.saved.model import TableModel
from firedamp.study.dataset import Dataset
from firedamp.study.fitting import Fitted
from firedamp.study.validation import Plan


class Validated(NamedTuple):
    """A model for each of the plan's splits, and their pooled answers for ``plan.tested``."""

    plan: Plan
    models: list[TableModel]
    outputs: np.ndarray
    answers: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, plan: Plan, fitted: list[Fitted]) -> "Validated":
        models = [one.model for one in fitted]
        outputs = [one.outputs(dataset.coded[test]) for one, (_, test) in zip(models, plan.splits, strict=True)]
        answers = [one.answers(part) for one, part in zip(models, outputs, strict=True)]
        return cls(plan, models, np.concatenate(outputs), np.concatenate(answers))


def _scores(dataset: Dataset, rows: np.ndarray, outputs: np.ndarray, answers: np.ndarray) -> dict[str, Any]:
    """Per-row figures are in the order of the file."""
    order = np.argsort(rows)
    truth, outputs, answers = dataset.y[rows[order]], outputs[order], answers[order]
    if dataset.grades is None:
        per_row = {"predicted": answers, "relative_errors": metrics.relative_errors(truth, answers)}
        return metrics.forecast_scores(truth, answers) | per_row
    curves = metrics.roc_curves(truth, outputs, dataset.grades.names)
    return metrics.grading_scores(truth, answers, outputs, dataset.grades.names, dataset.grades.ordered) | {
        "roc": curves,
        "predicted": answers,
    }


def validation_section(dataset: Dataset, validated: Validated) -> dict[str, Any]:
    plan = validated.plan
    rows = np.sort(plan.tested)
    return {
        "method": plan.method,
        "repeated_rows_dropped": plan.repeats,
        **_scores(dataset, plan.tested, validated.outputs, validated.answers),
        "row_numbers": dataset.row_numbers[rows],
        "true": dataset.y[rows],
    }


def baseline_section(dataset: Dataset, validated: Validated, seed: int) -> tuple[dict[str, Any], dict[str, str]]:
    """The rivals' scores, and why any is left out. They answer by the model's own costs, to compare fairly."""
    from firedamp.evaluate.baselines import MAJORITY, baseline_outputs

    failures: dict[str, str] = {}

    def note(name: str, error: Exception) -> None:
        failures[name] = " ".join(str(error).split())[:200]

    by_split = [
        baseline_outputs(
            one.encoder(dataset.coded[train]), dataset.targets[train], one.encoder(dataset.coded[test]), seed, note
        )
        for one, (train, test) in zip(validated.models, validated.plan.splits, strict=True)
    ]
    rule, section = validated.models[0].decision, {}
    for name in [name for name in by_split[0] if name not in failures]:
        outputs = np.concatenate([split[name] for split in by_split])
        if rule is None:
            answers = outputs[:, 0]
        else:
            answers = outputs.argmax(axis=1) if name == MAJORITY else Decision(rule.costs)(outputs)
        section[name] = _scores(dataset, validated.plan.tested, outputs, answers)
    return section, failures


def _alarms(dataset: Dataset, validated: Validated, model: TableModel, in_zone: np.ndarray) -> tuple[np.ndarray, ...]:
    """Masks of the held-out rows: dangerous, severe, and those for which the model alarms. None if it never can."""
    truth, rule = dataset.y[validated.plan.tested], dataset.limits.forecast if dataset.limits else None
    if (grades := dataset.grades) is not None and grades.safe is not None:
        severe = truth == len(grades.names) - 1 if grades.ordered else grades.dangerous[truth]
        return grades.dangerous[truth], severe, verdict.graded_dangerous(grades, validated.outputs, validated.answers)
    if rule is None:
        return ()

    def reaches(centre: np.ndarray, half_width: float) -> np.ndarray:
        least, most = rule.in_own_unit(centre - half_width), rule.in_own_unit(centre + half_width)
        return rule.breaches("", least, most, in_zone) != ""

    return reaches(truth, 0), reaches(truth, 0), reaches(validated.answers, model.interval().half_width)


def limits_section(dataset: Dataset, validated: Validated, model: TableModel) -> dict[str, Any] | None:
    """The limits alone, the model alone and both, on the held-out rows."""
    if (limits := dataset.limits) is None or dataset.judgement is None:
        return None
    outcome, _, in_zone = (part[validated.plan.tested] for part in dataset.judgement)
    reached = outcome == rules.REACHED
    section: dict[str, Any] = {
        "edition": limits.edition,
        "rules": [
            vars(rule) | {"columns": [column.name for column in rule.columns]}
            for rule in [*limits.rules, *filter(None, [limits.forecast])]
        ],
        "zone": {"column": limits.zone_column and limits.zone_column.name, "within": limits.zone_distance},
        "reached": int(reached.sum()),
        "not_assessed": int(np.sum(outcome == rules.NOT_ASSESSED)),
        "comparison": {},
    }
    if masks := _alarms(dataset, validated, model, in_zone):
        dangerous, severe, called = masks
        for name, alarm in {
            "limits alone": reached,
            "model alone": called,
            "limits and model": reached | called,
        }.items():
            section["comparison"][name] = {
                "dangers": int(dangerous.sum()),
                "dangers_missed": int(np.sum(dangerous & ~alarm)),
                "severe_missed": int(np.sum(severe & ~alarm)),
                "false_alarms": int(np.sum(~dangerous & alarm)),
            }
    return section


def search_section(fit: Fit) -> dict[str, Any] | None:
    if fit.search is None:
        return None
    trials = fit.search.trials
    tried = trials[~trials["cached"]].drop(columns="cached")
    dropped = tried["value"] >= DROPPED
    return {
        "best": fit.search.x,
        "fitness": fit.search.fun,
        "candidates_tried": fit.search.nfev,
        "failures": fit.search.failures,
        "dropped": dropped.sum(),
        "history": np.where(fit.search.history < DROPPED, fit.search.history, np.nan),
        "trials": tried[~dropped].to_dict("list"),
    }
