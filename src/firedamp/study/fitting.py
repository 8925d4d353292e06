"""Fit a model on some rows of a dataset."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from firedamp.evaluate.splits import capped_sample, duplicate_groups, stretches
from firedamp.limits.rules import Limits
from firedamp.models import selection
from firedamp.models.blend import Blend
from firedamp.models.hybrid.tuning import Search
from firedamp.models.task import FOLDS, Task
from firedamp.saved.decision import Decision
from firedamp.saved.guard import Guard
from firedamp.saved.model import TableModel, with_absent_grades
from firedamp.saved.novelty import Novelty
from firedamp.study.dataset import Dataset
from firedamp.study.options import Options
from firedamp.tables.encoder import Encoder

BACKGROUND_ROWS = 20
_ROWS_FOR_EFFECTS = 300
# Down to this many cases for each distinct row, near copies are too few to mislead a fit.
_FEW_NEAR_COPIES = 0.95


def search_settings(options: Options, searches: int) -> Search:
    """The default budget is shared by the ``searches`` of nested validation."""
    if options.budget == "paper":
        search = Search("aft", population=30, iterations=350, patience=150 if options.iterations is None else None)
    else:
        search = Search(effort=(1.0 if options.budget == "default" else 0.05) / searches)
    iterations = search.iterations if options.iterations is None else options.iterations
    return replace(search, population=options.population or search.population, iterations=iterations)


def make_task(dataset: Dataset, rows: np.ndarray, seed: int) -> tuple[Encoder, np.ndarray, Task]:
    """The encoder, which grades ``rows`` have, and the task over those."""
    encoder, targets = Encoder.fit(dataset.coded[rows], dataset.columns), dataset.targets[rows]
    present, weights = np.ones(1, bool), np.ones(len(rows))
    if dataset.grades is not None:
        present = targets.any(axis=0)
        targets = targets[:, present]
    return encoder, present, Task.of(encoder(dataset.coded[rows]), targets, weights, _inner_groups(dataset, rows), seed)


def _inner_groups(dataset: Dataset, rows: np.ndarray) -> np.ndarray | None:
    """Rows that are alike stay in one inner fold. Shuffled folds would favour whichever model memorises them."""
    if dataset.groups is not None:
        return dataset.groups[rows]
    if dataset.ordering.times is not None:
        return stretches(dataset.ordering.times[rows], FOLDS)
    distinct = duplicate_groups(dataset.coded[rows]).max() + 1
    return dataset.copies[rows] if len(np.unique(dataset.copies[rows])) < _FEW_NEAR_COPIES * distinct else None


class Fitted(NamedTuple):
    """The model, and how it was chosen."""

    model: TableModel
    selection: selection.Fit


def fit(
    dataset: Dataset, rows: np.ndarray, options: Options, search: Search, kept: selection.Choices | None = None
) -> Fitted:
    """Nothing here sees any row but ``rows``. So the model has no held-out errors yet, and is presumed fit for use."""
    encoder, present, task = make_task(dataset, rows, options.seed)
    coded, y = dataset.coded[rows], dataset.y[rows]
    chosen = selection.fit(encoder(coded), task, options.model, search, None, kept)
    rule = None
    if dataset.grades is not None:
        recall = options.recall if present[-1] else None
        rule = Decision.fit(y, with_absent_grades(chosen.held_out, present), dataset.grades.ordered, recall)
    used = np.isin(np.arange(len(dataset.columns)), encoder.sources[chosen.model.columns])
    sample = coded[capped_sample(dataset.strata[rows], _ROWS_FOR_EFFECTS, options.seed)]
    is_numeric = np.array([column.keys is None for column in dataset.columns])
    novelty = Novelty.fit(coded, used & is_numeric, used & ~is_numeric, dataset.copies[rows], options.seed)
    model = TableModel(
        target=dataset.target,
        grades=dataset.grades,
        columns=dataset.columns,
        ignored=dataset.ignored,
        encoder=encoder,
        blend=chosen.model,
        present=present,
        decision=rule,
        guard=Guard.fit(coded, dataset.columns, used, _effects(chosen.model, encoder, sample, used), dataset.limits),
        novelty=novelty,
        # Naming the safe grades asks for verdicts, even with no limit to check.
        limits=dataset.limits or (None if options.safe is None else Limits("", [])),
        errors=None,
        background=_background(coded, y, options.seed),
        indicators=dataset.indicators,
        simulated=options.is_simulated,
        fit_for_use=True,
    )
    return Fitted(model, chosen)


def _effects(blend: Blend, encoder: Encoder, coded: np.ndarray, used: np.ndarray) -> np.ndarray:
    """How far the output moves, on average, when each column has to be imputed."""
    usual, effects = blend(encoder(coded)), np.zeros(coded.shape[1])
    for column in np.flatnonzero(used):
        blanked = coded.copy()
        blanked[:, column] = np.nan
        effects[column] = np.abs(blend(encoder(blanked)) - usual).mean()
    return effects


def _background(coded: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Evenly through the rows in order of their target, so that few rows stand for the whole table."""
    by_target = np.lexsort([np.random.default_rng(seed).random(len(coded)), y])
    count = min(BACKGROUND_ROWS, len(coded))
    return coded[by_target[((np.arange(count) + 0.5) * len(coded) / count).astype(int)]]
