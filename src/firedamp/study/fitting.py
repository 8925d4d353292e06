"""Fit a predictor on some rows of a dataset, and build the model that is saved."""

from dataclasses import replace

import numpy as np

from firedamp.evaluate.splits import capped_sample
from firedamp.models import selection
from firedamp.models.decision import Decision
from firedamp.models.hybrid.tuning import Search
from firedamp.models.task import FOLDS, Task
from firedamp.study.dataset import Dataset
from firedamp.study.guard import Guard
from firedamp.study.options import Options
from firedamp.study.predictor import Predictor, widened
from firedamp.study.table_model import TableModel
from firedamp.tables.encoder import Encoder

BACKGROUND_ROWS = 20
_ROWS_FOR_EFFECTS = 300


def search_settings(options: Options, searches: int) -> Search:
    """The default budget is shared by the ``searches`` of nested validation."""
    if options.budget == "paper":
        search = Search("aft", population=30, iterations=350)
    else:
        effort = (1.0 if options.budget == "default" else 0.05) / searches
        search = Search(population=30 if effort > 0.5 else 10, effort=effort)
    iterations = search.iterations if options.iterations is None else options.iterations
    return replace(search, population=options.population or search.population, iterations=iterations)


def make_task(dataset: Dataset, rows: np.ndarray, seed: int) -> tuple[Encoder, np.ndarray, Task]:
    """The encoder, which grades ``rows`` have, and the task over those."""
    encoder, targets = Encoder.fit(dataset.coded[rows], dataset.columns), dataset.targets[rows]
    present, weights = np.ones(1, bool), np.ones(len(rows))
    if dataset.grades is not None:
        present = targets.any(axis=0)
        targets = targets[:, present]
    groups = None if dataset.groups is None else dataset.groups[rows]
    if groups is None and dataset.times is not None:
        # Neighbours in time are alike, so shuffled inner folds would favour whichever model memorises them.
        groups = np.searchsorted(np.sort(dataset.times[rows]), dataset.times[rows]) * FOLDS // len(rows)
    return encoder, present, Task.of(encoder(dataset.coded[rows]), targets, weights, groups, seed)


def fit(
    dataset: Dataset, rows: np.ndarray, options: Options, search: Search, kept: selection.Choices | None = None
) -> tuple[Predictor, selection.Fit]:
    """Nothing here sees any row but ``rows``."""
    encoder, present, task = make_task(dataset, rows, options.seed)
    fitted = selection.fit(encoder(dataset.coded[rows]), task, options.model, search, None, kept)
    rule = None
    if dataset.grades is not None:
        recall = options.recall if present[-1] else None
        rule = Decision.fit(dataset.y[rows], widened(fitted.held_out, present), dataset.grades.ordered, recall)
    return Predictor(encoder, fitted.model, present, rule), fitted


def _effects(predictor: Predictor, coded: np.ndarray) -> np.ndarray:
    """How far the output moves, on average, when each column has to be imputed."""
    usual, effects = predictor.outputs(coded), np.zeros(coded.shape[1])
    for column in np.flatnonzero(predictor.used):
        blanked = np.where(np.arange(coded.shape[1]) == column, np.nan, coded)
        effects[column] = np.abs(predictor.outputs(blanked) - usual).mean()
    return effects


def deliver(
    dataset: Dataset, predictor: Predictor, errors: np.ndarray | None, simulated: bool, seed: int
) -> TableModel:
    """``predictor`` was fitted on all the dataset's own rows; ``errors`` are held-out ones, for intervals."""
    coded, rng = dataset.coded[dataset.own_rows], np.random.default_rng(seed)
    effects = _effects(predictor, coded[capped_sample(dataset.strata[dataset.own_rows], _ROWS_FOR_EFFECTS, seed)])
    limited = [] if dataset.limits is None else [name for rule in dataset.limits.rules for name in rule.columns]
    # Evenly through the rows in order of their target, so that few rows stand for the whole table.
    by_target = np.lexsort([rng.random(len(coded)), dataset.y[dataset.own_rows]])
    count = min(BACKGROUND_ROWS, len(coded))
    return TableModel(
        target=dataset.target,
        grades=dataset.grades,
        columns=dataset.columns,
        predictor=predictor,
        guard=Guard.fit(coded, predictor.used, effects, np.isin(dataset.names, limited)),
        limits=dataset.limits,
        errors=None if errors is None else np.sort(np.abs(errors)),
        background=coded[by_target[((np.arange(count) + 0.5) * len(coded) / count).astype(int)]],
        indicators=dataset.indicators,
        simulated=simulated,
    )
