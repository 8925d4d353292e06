"""A study's held-out scores, and its baselines' on the same rows."""

from typing import Any, NamedTuple

import numpy as np

from firedamp.evaluate import metrics
from firedamp.evaluate.metrics import ForecastScores, GradingScores
from firedamp.saved.decision import Decision
from firedamp.saved.model import TableModel
from firedamp.study import skill
from firedamp.study.dataset import Dataset
from firedamp.study.results import Baselines, Validation
from firedamp.study.validation import Plan
from firedamp.tables.columns import Coded


class Validated(NamedTuple):
    """A model for each of the plan's splits, and their pooled answers for ``plan.tested``."""

    plan: Plan
    models: list[TableModel]
    outputs: np.ndarray
    answers: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, plan: Plan, models: list[TableModel]) -> "Validated":
        outputs = [model.outputs(dataset.coded[split.test]) for model, split in zip(models, plan.splits, strict=True)]
        answers = [model.answers(part) for model, part in zip(models, outputs, strict=True)]
        return cls(plan, models, np.concatenate(outputs), np.concatenate(answers))


def _scores(dataset: Dataset, plan: Plan, outputs: np.ndarray, answers: np.ndarray) -> GradingScores | ForecastScores:
    """Score the answers for ``plan.tested``, put back in the order of the file."""
    order = np.argsort(plan.tested)
    truth, outputs, answers = dataset.y[plan.tested[order]], outputs[order], answers[order]
    if dataset.grades is None:
        return metrics.forecast_scores(truth, answers)
    return metrics.grading_scores(truth, answers, outputs, dataset.grades.names, dataset.grades.ordered)


def of_model(dataset: Dataset, validated: Validated) -> Validation[Any]:
    plan, rows = validated.plan, np.sort(validated.plan.tested)
    scores = _scores(dataset, plan, validated.outputs, validated.answers)
    unassessed = [
        model.guarded(Coded.of_numbers(dataset.coded[split.test])).unassessed
        for model, split in zip(validated.models, plan.splits, strict=True)
    ]
    return Validation(
        method=plan.method,
        reason=plan.reason,
        skill=skill.against_trivial(dataset, plan.tested, validated.answers),
        assessed_share=float(1 - np.concatenate(unassessed).mean()),
        repeated_rows_dropped=plan.repeats,
        scores=scores,
        row_numbers=dataset.row_numbers[rows],
        true=dataset.y[rows],
    )


def of_baselines(dataset: Dataset, validated: Validated, seed: int) -> Baselines[Any]:
    """Fit and score the baselines. They answer by the model's own costs, to compare fairly."""
    from firedamp.evaluate.baselines import MAJORITY, baseline_outputs

    failures: dict[str, str] = {}

    def note(name: str, error: Exception) -> None:
        failures[name] = " ".join(str(error).split())[:200]

    by_split = []
    for model, split in zip(validated.models, validated.plan.splits, strict=True):
        train, test = model.encoder(dataset.coded[split.train]), model.encoder(dataset.coded[split.test])
        by_split.append(baseline_outputs(train, dataset.targets[split.train], test, seed, note))
    rule, scores, outcomes = validated.models[0].decision, {}, {}
    for name in by_split[0]:
        if name in failures:
            continue
        outputs = np.concatenate([by_name[name] for by_name in by_split])
        if rule is None:
            answers = outputs[:, 0]
        elif name == MAJORITY:
            answers = outputs.argmax(axis=1)
        else:
            answers = Decision(rule.costs)(outputs)
        scores[name] = _scores(dataset, validated.plan, outputs, answers)
        outcomes[name] = skill.against_rival(dataset, validated.plan.tested, validated.answers, answers)
    return Baselines(scores, outcomes, failures)
