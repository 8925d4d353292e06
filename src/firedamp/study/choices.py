"""Summarise what a study chose: the model, and the search for its networks."""

import math
from typing import Any

import numpy as np

from firedamp.models.selection import Fit
from firedamp.saved.model import TableModel
from firedamp.study.dataset import Dataset
from firedamp.study.results import ErrorCosts, ForecastInterval, ModelSummary, RecallGoal, SearchSummary


def _kind(asked_for: str, hybrid_share: float) -> str:
    if asked_for == "paper":
        return "paper"
    if hybrid_share == 0:
        return "kernel"
    return "hybrid" if hybrid_share == 1 else "blend"


def recall_goal(dataset: Dataset, goal: float | None) -> RecallGoal | None:
    if goal is None or dataset.grades is None:
        return None
    severe = dataset.own_rows[dataset.y[dataset.own_rows] == len(dataset.grades.names) - 1]
    cases = len(np.unique(dataset.copies[severe]))
    needed = math.ceil(goal / (1 - goal) - 1e-9) if goal < 1 else None
    return RecallGoal(goal, cases, min(goal, cases / (cases + 1)), needed)


def model_summary(model: TableModel, fit: Fit, recall: RecallGoal | None) -> ModelSummary[Any]:
    names, rule = model.feature_names_in_, model.decision
    return ModelSummary(
        kind=_kind(fit.choices.kind, fit.choices.hybrid_share),
        hybrid_share=fit.choices.hybrid_share,
        inner_loss_by_hybrid_share=fit.losses,
        candidates=fit.choices.candidates,
        unused_columns=[name for name, used in zip(names, model.guard.used, strict=True) if not used],
        main_indicators=[name for name, main in zip(names, model.guard.main, strict=True) if main],
        answering=ForecastInterval(*model.interval())
        if rule is None
        else ErrorCosts(rule.costs, rule.threshold, recall),
    )


def search_summary(fit: Fit) -> SearchSummary | None:
    if (search := fit.search) is None:
        return None
    tried = search.trials[~search.trials["cached"]].drop(columns="cached")
    return SearchSummary(
        best=search.x,
        fitness=search.fun,
        candidates_tried=search.nfev,
        failures=search.failures,
        history=search.history,
        trials=tried.to_dict("list"),
    )
