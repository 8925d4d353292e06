"""Kernel SHAP: Shapley values as a weighted regression on sampled coalitions.

Coalitions come in complementary pairs, which cancels every pairwise interaction, and are drawn without
replacement, evenly over their sizes (leverage-score sampling, arXiv:2410.01917). The values are constrained
to sum exactly, and no player is dropped. Each background row sees the players in its own random order, so
for the same number of model calls the rows' errors are independent and average out.
"""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from firedamp._numba import kernel
from firedamp._threads import slices
from firedamp.explain.enumeration import CELLS_PER_CALL, differs
from firedamp.explain.players import Players


def least_evals(players: int) -> int:
    return min(2**players, 4 * players)


class Design(NamedTuple):
    """``solver`` maps the pairs' half-differences to values; ``noise`` maps squared residuals to variances."""

    coalitions: np.ndarray
    signs: np.ndarray
    solver: np.ndarray
    noise: np.ndarray

    @classmethod
    def draw(cls, players: int, max_evals: int, rng: np.random.Generator) -> "Design":
        sizes = np.arange(1, players // 2 + 1)
        middle = np.where(2 * sizes == players, 0.5, 1.0)  # that size is its own complement
        available = [math.comb(players, size) // (2 if 2 * size == players else 1) for size in sizes.tolist()]
        counts = _allocate(max_evals // 2 - 1, available, middle)
        coalitions = np.concatenate(
            [_pairs(players, *stratum, rng) for stratum in zip(sizes.tolist(), counts, available, strict=True)]
        )
        weights = np.repeat(middle / (sizes * (players - sizes)) / counts, counts)
        unsampled = np.repeat([1 - count / total for count, total in zip(counts, available, strict=True)], counts)

        signs = coalitions - 0.5
        centred = signs - signs.mean(axis=1, keepdims=True)
        weighted = centred.T * weights
        # The values' sum is fixed apart, so that direction is filled in only to make the matrix invertible.
        solver = np.linalg.solve(weighted @ centred + 1 / players, weighted)
        leverage = np.minimum((centred * solver.T).sum(axis=1), 0.9)
        return cls(coalitions, signs, solver, np.square(solver) * unsampled / (1 - leverage))


def _allocate(pairs: int, available: list[int], shares: np.ndarray) -> list[int]:
    """Every single player; then equal shares, with what a small stratum cannot use passed on."""
    counts = [available[0]]
    for index in range(1, len(available)):
        fair = round((pairs - sum(counts)) * shares[index] / shares[index:].sum())
        counts.append(min(available[index], max(1, fair)))
    return counts


def _pairs(players: int, size: int, count: int, available: int, rng: np.random.Generator) -> np.ndarray:
    """One side of each of ``count`` distinct pairs of coalitions."""
    if available <= 4 * count:
        members = np.array(list(combinations(range(players), size))[:available])[rng.permutation(available)[:count]]
        chosen = np.zeros((count, players), bool)
        np.put_along_axis(chosen, members, True, axis=1)
        return chosen
    found: dict[bytes, np.ndarray] = {}
    while len(found) < count:
        for coalition in rng.permuted(np.tile(np.arange(players) < size, (count - len(found), 1)), axis=1):
            found.setdefault((coalition ^ coalition[0]).tobytes(), coalition)
    return np.stack(list(found.values()))


@kernel
def _fill(
    point: np.ndarray,
    background: np.ndarray,
    places: np.ndarray,
    coalitions: np.ndarray,
    first: int,
    out: np.ndarray,
) -> None:
    """Row 2k is pair k's coalition and row 2k + 1 its complement; pairs run on through the background."""
    for k in range(len(out) // 2):
        other, pair = divmod(first + k, len(coalitions))
        members, place, absent = coalitions[pair], places[other], background[other]
        for column in range(len(point)):
            present = members[place[column]]
            out[2 * k, column] = point[column] if present else absent[column]
            out[2 * k + 1, column] = absent[column] if present else point[column]


def shapley(
    function: Callable[[np.ndarray], np.ndarray],
    points: np.ndarray,
    background: np.ndarray,
    players: Players,
    background_outputs: np.ndarray,
    max_evals: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Values and their standard errors, each shaped (row, player, output)."""
    count, outputs = len(players), background_outputs.shape[1]
    design = Design.draw(count, max_evals, rng)
    places = rng.permuted(np.tile(np.arange(count), (len(background), 1)), axis=1)
    column_places = np.ascontiguousarray(places[:, players.of_column], np.uint32)
    pairs, each = len(design.coalitions), np.arange(len(background))[:, None]
    values, errors = np.empty((2, len(points), count, outputs))
    for index, (point, output) in enumerate(zip(points, function(points), strict=True)):
        halves = np.empty((len(background) * pairs, outputs))
        for part in slices(len(halves), max(1, CELLS_PER_CALL // (2 * len(point)))):
            rows = np.empty((2 * (part.stop - part.start), len(point)))
            _fill(point, background, column_places, design.coalitions, part.start, rows)
            answers = function(rows)
            halves[part] = (answers[::2] - answers[1::2]) / 2
        totals = (output - background_outputs).ravel()
        targets = halves.reshape(len(background), pairs, outputs).swapaxes(0, 1).reshape(pairs, -1)
        by_place = design.solver @ (targets - np.outer(design.signs.mean(axis=1), totals)) + totals / count
        variances = design.noise @ np.square(targets - design.signs @ by_place)
        by_row, variances = (part.reshape(count, -1, outputs)[places, each] for part in (by_place, variances))

        # A player that equals the background row is known to be null; its noise goes back to the others.
        matters = differs(point, background, players)[:, :, None]
        stray = (by_row * ~matters).sum(axis=1, keepdims=True) / np.maximum(matters.sum(axis=1, keepdims=True), 1)
        values[index] = ((by_row + stray) * matters).mean(axis=0)
        errors[index] = np.sqrt((variances * matters).sum(axis=0)) / len(background)
    return values, errors
