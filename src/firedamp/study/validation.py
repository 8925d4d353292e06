"""Which rows are held out. Identical rows never sit on both sides."""

from typing import NamedTuple

import numpy as np

from firedamp.errors import InputError
from firedamp.evaluate import splits
from firedamp.study.dataset import Dataset
from firedamp.study.options import Options

HELD_OUT_SHARE = 0.3
FOLDS = 5
MAX_ROWS_FOR_LEAVE_ONE_OUT = 50
_LEAST_TRAINING_ROWS = 5


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


class Plan(NamedTuple):
    """``method`` is in words. ``repeats`` counts held-out rows dropped as copies of training rows."""

    method: str
    splits: list[Split]
    repeats: int

    @property
    def tested(self) -> np.ndarray:
        return np.concatenate([split.test for split in self.splits])


class _HeldOut(NamedTuple):
    """The method in words, and a mask of the held-out rows for each split."""

    method: str
    masks: list[np.ndarray]


def _held_out(dataset: Dataset, options: Options, copies: np.ndarray) -> _HeldOut:
    rows, share = np.arange(len(dataset.y)), f"{HELD_OUT_SHARE:.0%}"
    if dataset.external:
        return _HeldOut("a separate table", [rows >= len(dataset.own_rows)])
    if (times := dataset.times) is not None:
        if dataset.groups is not None:  # a group belongs to the time at which it starts
            starts = np.full(dataset.groups.max() + 1, np.inf)
            np.minimum.at(starts, dataset.groups, times)
            times = starts[dataset.groups]
        cut = min(
            np.sort(times)[round(len(rows) * (1 - HELD_OUT_SHARE)) - 1],
            times[times < times.max()].max(initial=-1),
        )
        return _HeldOut(f"the {'latest' if options.time else 'last'} {share} of the rows", [times > cut])

    groups = copies if dataset.groups is None else dataset.groups
    by_group = "" if dataset.groups is None else f", by whole values of {options.group}"
    if dataset.grades is not None:
        held = splits.hold_out(dataset.y, groups, HELD_OUT_SHARE, options.seed)
        return _HeldOut(f"a stratified {share} of the rows{by_group}", [held])
    one_by_one = len(rows) <= MAX_ROWS_FOR_LEAVE_ONE_OUT
    numbers = splits.fold_numbers(dataset.strata, groups, len(rows) if one_by_one else FOLDS, options.seed)
    name = "nested leave-one-out" if one_by_one else f"nested {numbers.max() + 1}-fold validation"
    return _HeldOut(name + by_group, [numbers == fold for fold in range(numbers.max() + 1)])


def plan(dataset: Dataset, options: Options) -> Plan:
    copies = splits.duplicate_groups(dataset.coded)
    method, masks = _held_out(dataset, options, copies)
    pairs, repeats = [], 0
    for held in masks:
        train, fresh = np.flatnonzero(~held), held & ~np.isin(copies, copies[~held])
        if len(np.unique(copies[train])) < 2 or len(train) < _LEAST_TRAINING_ROWS:
            raise InputError(f"Too few different rows are left to train on under {method}.")
        if dataset.grades is not None and len(np.unique(dataset.y[train])) < 2:
            raise InputError(f"With {method} held out, the training rows have one class. Is the table sorted by grade?")
        repeats += int(held.sum() - fresh.sum())
        if fresh.any():
            pairs.append(Split(train, np.flatnonzero(fresh)))
    if not pairs:
        raise InputError(f"Every row of {method} repeats a training row, so nothing can be validated.")
    return Plan(method, pairs, repeats)
