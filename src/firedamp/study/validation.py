"""Which rows are held out. Copies and near copies of a row never sit on both sides."""

from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from firedamp.errors import InputError
from firedamp.evaluate import splits
from firedamp.study.dataset import Dataset
from firedamp.study.options import Options

HELD_OUT_SHARE = 0.3
FOLDS = 5
# For grades and for a quantity. Up to the first, each row is held out in turn; up to the second, each fold.
_ROWS_FOR_LEAVE_ONE_OUT = {True: 30, False: 50}
_ROWS_FOR_FOLDS = {True: 300, False: 2000}
# A short sequence is tested in steps, each on the rows that follow those trained on. These are the steps' edges.
_ROWS_FOR_STEPS, _STEPS = 200, (0.4, 0.55, 0.7, 0.85, 1)
_LEAST_TRAINING_ROWS = 5


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


class Plan(NamedTuple):
    """``method`` and ``reason`` are in words. ``repeats`` counts held-out rows dropped as copies of training rows."""

    method: str
    reason: str
    splits: list[Split]
    repeats: int

    @property
    def tested(self) -> np.ndarray:
        return np.concatenate([split.test for split in self.splits])


class _Scheme(NamedTuple):
    """The method in words, and masks of the training and held-out rows for each split."""

    method: str
    masks: list[Split]


def _holding_out(method: str, held: list[np.ndarray]) -> _Scheme:
    return _Scheme(method, [Split(~mask, mask) for mask in held])


def _at_random(dataset: Dataset, options: Options) -> _Scheme:
    rows, classifies = len(dataset.y), dataset.grades is not None
    groups = dataset.copies if dataset.groups is None else dataset.groups
    by_group = "" if dataset.groups is None else f", by whole values of {options.group}"
    if rows > _ROWS_FOR_FOLDS[classifies]:
        held = splits.hold_out(dataset.strata, groups, HELD_OUT_SHARE, options.seed)
        kind = "stratified" if classifies else "random"
        return _holding_out(f"a {kind} {HELD_OUT_SHARE:.0%} of the rows{by_group}", [held])
    one_by_one = rows <= _ROWS_FOR_LEAVE_ONE_OUT[classifies]
    numbers = splits.fold_numbers(dataset.strata, groups, rows if one_by_one else FOLDS, options.seed)
    name = "nested leave-one-out" if one_by_one else f"nested {numbers.max() + 1}-fold validation"
    return _holding_out(name + by_group, [numbers == fold for fold in range(numbers.max() + 1)])


def _in_sequence(dataset: Dataset, options: Options, times: np.ndarray) -> list[_Scheme]:
    """The schemes to try in turn. Only a sequence that was detected has more than one."""
    if dataset.groups is not None:  # a group belongs to the time at which it starts
        starts = np.full(dataset.groups.max() + 1, np.inf)
        np.minimum.at(starts, dataset.groups, times)
        times = starts[dataset.groups]

    def time_at(share: float) -> float:
        return np.sort(times)[round(len(times) * share) - 1]

    cut = min(time_at(1 - HELD_OUT_SHARE), times[times < times.max()].max(initial=-1))
    is_file_order = np.array_equal(times, np.arange(len(times)))
    latest = _holding_out(
        f"the {'last' if is_file_order else 'latest'} {HELD_OUT_SHARE:.0%} of the rows", [times > cut]
    )
    if options.time or options.split == "order":
        return [latest]
    edges = pairwise(map(time_at, _STEPS))
    steps = [Split(times <= start, (times > start) & (times <= end)) for start, end in edges]
    # If a grade first appears late, no earlier rows can teach it.
    stretches = splits.stretches(times, FOLDS)
    return [
        _Scheme("each later stretch of rows, from the rows before it", steps)
        if len(times) <= _ROWS_FOR_STEPS
        else latest,
        _holding_out("each stretch of rows, from the others", [stretches == one for one in np.unique(stretches)]),
    ]


def _checked(dataset: Dataset, scheme: _Scheme) -> Plan:
    """Leave out the splits that cannot be trained, and the held-out rows that repeat a training row."""
    usable, repeats, method = [], 0, scheme.method
    fault = f"Every row of {method} repeats a training row, so nothing can be validated."
    for train, held in scheme.masks:
        fresh = held & ~np.isin(dataset.copies, dataset.copies[train])
        if len(np.unique(dataset.copies[train])) < 2 or train.sum() < _LEAST_TRAINING_ROWS:
            fault = f"Too few different rows are left to train on under {method}."
        elif dataset.grades is not None and len(np.unique(dataset.y[train])) < 2:
            fault = f"With {method} held out, the training rows have one class. Is the table sorted by grade?"
        else:
            repeats += int(held.sum() - fresh.sum())
            usable += [Split(np.flatnonzero(train), np.flatnonzero(fresh))] if fresh.any() else []
    if not usable:
        raise InputError(fault)
    return Plan(method, dataset.ordering.reason, usable, repeats)


def plan(dataset: Dataset, options: Options) -> Plan:
    if dataset.external:
        schemes = [_holding_out("a separate table", [np.arange(len(dataset.y)) >= len(dataset.own_rows)])]
    elif dataset.ordering.times is None:
        schemes = [_at_random(dataset, options)]
    else:
        schemes = _in_sequence(dataset, options, dataset.ordering.times)
    for scheme in schemes[:-1]:
        with suppress(InputError):
            return _checked(dataset, scheme)
    return _checked(dataset, schemes[-1])
