"""Deal rows into parts, in proportion by class, with each group kept whole."""

import numpy as np

from firedamp.svm.rows import Rows


def duplicate_groups(table: np.ndarray) -> np.ndarray:
    return Rows.distinct(table).of_table_row


def positions(strata: np.ndarray, groups: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group's place in (0, 1) within its stratum, in random order; and that stratum.

    A group belongs to the rarest stratum among its rows, which spreads rare grades most evenly.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    by_rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    stratum = np.full(len(sizes), by_rarity.max())
    np.minimum.at(stratum, groups, by_rarity[strata])
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    places = np.empty(len(sizes))
    for one in np.unique(stratum):
        members = shuffled[stratum[shuffled] == one]
        places[members] = (np.cumsum(sizes[members]) - sizes[members] / 2) / sizes[members].sum()
    return places[groups], stratum[groups]


def fold_numbers(strata: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """From 0, with no fold empty. With too few groups, each is a fold."""
    places, stratum = positions(strata, groups, seed)
    numbers = ((places * folds).astype(int) + stratum) % folds
    distinct = len(np.unique(groups))
    if distinct <= folds or len(np.unique(numbers)) < folds:
        numbers = np.unique(groups, return_inverse=True)[1] % folds
    return numbers


def as_splits(numbers: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(np.flatnonzero(numbers != fold), np.flatnonzero(numbers == fold)) for fold in np.unique(numbers)]


def hold_out(strata: np.ndarray, groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of about ``share`` of the rows."""
    places, _ = positions(strata, groups, seed)
    held = places < share
    return held if held.any() else groups == groups[places.argmin()]


def capped_sample(strata: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """At most about ``limit`` rows, in proportion, but keeping up to 20 of any stratum."""
    if len(strata) <= limit:
        return np.arange(len(strata))
    places, _ = positions(strata, np.arange(len(strata)), seed)
    return np.flatnonzero(places < np.maximum(limit / len(strata), 20 / np.bincount(strata)[strata]))


def stretches(times: np.ndarray, count: int) -> np.ndarray:
    """Number the rows by ``count`` consecutive stretches of about equal length, with equal times in one."""
    return np.searchsorted(np.sort(times), times) * count // len(times)
