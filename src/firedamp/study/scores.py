"""A study's held-out scores, and its rivals' on the same rows."""

from typing import Any, NamedTuple

import numpy as np

from firedamp.evaluate import metrics
from firedamp.limits import rules
from firedamp.models.decision import Decision
from firedamp.models.selection import Fit
from firedamp.study.dataset import Dataset
from firedamp.study.predictor import Predictor
from firedamp.study.validation import Plan


class Validated(NamedTuple):
    """A predictor for each of the plan's splits, and their pooled answers for ``plan.tested``."""

    plan: Plan
    predictors: list[Predictor]
    fits: list[Fit]
    outputs: np.ndarray
    answers: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, plan: Plan, fitted: list[tuple[Predictor, Fit]]) -> "Validated":
        predictors = [predictor for predictor, _ in fitted]
        outputs = [one.outputs(dataset.coded[test]) for one, (_, test) in zip(predictors, plan.splits, strict=True)]
        answers = [one.answers(part) for one, part in zip(predictors, outputs, strict=True)]
        return cls(plan, predictors, [fit for _, fit in fitted], np.concatenate(outputs), np.concatenate(answers))


def _scores(dataset: Dataset, rows: np.ndarray, outputs: np.ndarray, answers: np.ndarray) -> dict[str, Any]:
    """Per-row figures are in the order of the file."""
    order = np.argsort(rows)
    truth, outputs, answers = dataset.y[rows[order]], outputs[order], answers[order]
    if dataset.grades is None:
        per_row = {"predicted": answers, "relative_errors": metrics.relative_errors(truth, answers)}
        return metrics.forecast_scores(truth, answers) | per_row
    curves = metrics.roc_curves(truth, outputs, dataset.grades.names)
    return metrics.grading_scores(truth, answers, outputs, *dataset.grades) | {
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


def baseline_section(dataset: Dataset, validated: Validated, seed: int) -> dict[str, Any]:
    """Rivals answer by the model's own costs, so that missed dangers compare fairly."""
    from firedamp.evaluate.baselines import MAJORITY, baseline_outputs

    by_split = [
        baseline_outputs(
            one.encoder(dataset.coded[train]), dataset.targets[train], one.encoder(dataset.coded[test]), seed
        )
        for one, (train, test) in zip(validated.predictors, validated.plan.splits, strict=True)
    ]
    rule, section = validated.predictors[0].decision, {}
    for name in by_split[0]:
        outputs = np.concatenate([split[name] for split in by_split])
        if rule is None:
            answers = outputs[:, 0]
        else:
            answers = outputs.argmax(axis=1) if name == MAJORITY else Decision(rule.costs)(outputs)
        section[name] = _scores(dataset, validated.plan.tested, outputs, answers)
    return section


def limits_section(dataset: Dataset, validated: Validated) -> dict[str, Any] | None:
    """The limits alone, the model alone and both, on the held-out rows. Any grade but the lowest is a danger."""
    if dataset.limits is None or dataset.limit_verdicts is None:
        return None
    verdicts, truth = dataset.limit_verdicts[validated.plan.tested], dataset.y[validated.plan.tested]
    reached = verdicts == rules.REACHED
    section: dict[str, Any] = {
        "edition": dataset.limits.edition,
        "rules": [vars(rule) for rule in dataset.limits.rules],
        "zone": {"column": dataset.limits.zone_column, "within": dataset.limits.zone_distance},
        "reached": int(reached.sum()),
        "not_assessed": int(np.sum(verdicts == rules.NOT_ASSESSED)),
        "comparison": {},
    }
    if dataset.grades is not None and dataset.grades.ordered:
        called, severe = validated.answers > 0, truth == len(dataset.grades.names) - 1
        for name, alarm in (
            ("limits alone", reached),
            ("model alone", called),
            ("limits and model", reached | called),
        ):
            section["comparison"][name] = {
                "dangers": int(np.sum(truth > 0)),
                "dangers_missed": int(np.sum((truth > 0) & ~alarm)),
                "severe_missed": int(np.sum(severe & ~alarm)),
                "false_alarms": int(np.sum((truth == 0) & alarm)),
            }
    return section


def search_section(fit: Fit) -> dict[str, Any] | None:
    if fit.search is None:
        return None
    trials = fit.search.trials
    tried = trials[~trials["cached"]].drop(columns="cached")
    return {
        "best": fit.search.x,
        "fitness": fit.search.fun,
        "candidates_tried": fit.search.nfev,
        "failures": fit.search.failures,
        "dropped": 0,
        "history": fit.search.history,
        "trials": tried.to_dict("list"),
    }
