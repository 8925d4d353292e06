"""Many classes as pairs of classes, solved side by side: one fit, or a whole grid of them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise, product
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from firedamp._numba import kernel
from firedamp._threads import slices, thread_count, thread_map
from firedamp.svm import pair, rbf, smo, votes
from firedamp.svm.row_cache import RowCache, Source, make_cache
from firedamp.svm.rows import Rows

_MAX_ROWS_WITH_SHARED_DISTANCES = 6000
_MAX_PENDING_DECISIONS = 2**23
# From this many columns on, all distances in cached tiles are quicker than the needed ones a row at a time.
_WIDE = 48


class Solver(NamedTuple):
    tol: float = 1e-3
    max_steps: int = 10_000_000
    cache_size: float = 400
    n_jobs: int | None = None


@dataclass(frozen=True)
class Machine:
    """Fitted pairs in libsvm's layout: a support vector has a coefficient against each other class."""

    gamma: float
    vectors: np.ndarray
    class_starts: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    slopes: np.ndarray

    @cached_property
    def _by_class(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each class's packed vectors, their coefficients, and the pairs that they count in."""
        blocks = [slice(*span) for span in pairwise(self.class_starts)]
        return [
            (rbf.pack(self.vectors[block]), self.coefficients[:, block].copy(), votes.pairs_with(own, len(blocks)))
            for own, block in enumerate(blocks)
        ]

    def decisions(self, table: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Shaped (row, pair)."""
        out = self.intercepts[None].repeat(len(table), axis=0)
        for panels, coefficients, pairs in self._by_class:
            _add_columns(rbf.expansion(table, panels, self.gamma, coefficients, n_jobs), pairs, out)
        return out

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        """Shaped (row, class)."""
        return votes.class_probabilities(decisions, self.slopes, len(self.class_starts) - 1)


@dataclass(frozen=True)
class OffsetMachine(Machine):
    """Class weights move the decision boundaries away from even odds. ``offsets`` are the log odds on them."""

    offsets: np.ndarray

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        log_odds = decisions * self.slopes + self.offsets
        return votes.class_probabilities(log_odds, np.ones(len(self.slopes)), len(self.class_starts) - 1)


@kernel
def _add_columns(part: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        for place in range(len(columns)):
            out[row, columns[place]] += part[row, place]


def _map_pairs(
    work: Callable[[RowCache, smo.Control], tuple[bool, Any]],
    source: Source,
    labels: np.ndarray,
    classes: int,
    gammas: Sequence[float],
    solver: Solver,
) -> list[Any]:
    """Run ``work`` for each gamma and pair. It returns whether it converged, and its result."""
    starts = np.searchsorted(labels, np.arange(classes + 1))
    spans = np.stack([starts[:-1], starts[1:]], axis=1)
    tasks = list(product(gammas, combinations(range(classes), 2)))
    cache_bytes = int(solver.cache_size * 2**20) // min(len(tasks), thread_count(solver.n_jobs))
    stop = np.zeros(1, np.bool_)

    def run(task: tuple[float, tuple[int, int]]) -> tuple[bool, Any]:
        gamma, sides = task
        cache = make_cache(source, gamma, spans[list(sides)], cache_bytes)
        return work(cache, smo.make_control(solver.max_steps, stop, len(cache.members)))

    converged, results = zip(*thread_map(run, tasks, solver.n_jobs, stop=lambda: stop.fill(True)), strict=True)
    if not all(converged):
        message = "The SVM did not converge. Lower C, scale the columns or raise max_steps."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return list(results)


def _source(rows: Rows, share_distances: bool, n_jobs: int | None) -> Source:
    distances = np.empty((0, 0), np.float32)
    if share_distances and len(rows.points) <= _MAX_ROWS_WITH_SHARED_DISTANCES:
        distances = rbf.squared_distances(rows.points, rows.points, np.float32, n_jobs)
    return Source(rows.points, rbf.pack(rows.points), distances)


def fit(
    rows: Rows,
    weights: np.ndarray,
    frequencies: np.ndarray | None,
    classes: int,
    C: float,
    gamma: float,
    solver: Solver,
) -> tuple[Machine, np.ndarray, np.ndarray]:
    """Return the machine, which of ``rows`` are its support vectors, and the solver's steps for each pair.

    ``weights`` multiply C. Probabilities are calibrated to ``frequencies``, where those differ from the weights.
    """

    def work(cache: RowCache, control: smo.Control) -> tuple[bool, Any]:
        own = weights[cache.members]
        betas, intercepts, converged, solved = pair.solve_path(cache, own, np.array([C]), solver.tol, control)
        steps = control.steps[0]
        if frequencies is None:
            slope, offset = pair.probability_slope(cache, solved, own, control), 0.0
        else:
            slope, offset = pair.platt_scaling(cache, solved, frequencies[cache.members], control)
        return converged, (cache.members, betas[0], intercepts[0], slope, offset, steps)

    results = _map_pairs(
        work, _source(rows, rows.points.shape[1] >= _WIDE, solver.n_jobs), rows.labels, classes, [gamma], solver
    )
    members, betas, intercepts, slopes, offsets, steps = zip(*results, strict=True)
    coefficients = np.zeros((classes - 1, len(weights)))
    for (first, second), own, beta in zip(combinations(range(classes), 2), members, betas, strict=True):
        coefficients[np.where(rows.labels[own] == first, second - 1, first), own] = beta
    support = np.flatnonzero(coefficients.any(axis=0))
    starts = np.searchsorted(rows.labels[support], np.arange(classes + 1))
    fields = gamma, rows.points[support], starts, coefficients[:, support], np.array(intercepts), np.array(slopes)
    machine = Machine(*fields) if frequencies is None else OffsetMachine(*fields, np.array(offsets))
    return machine, support, np.array(steps)


def grid_accuracy(
    rows: Rows,
    weights: np.ndarray,
    classes: int,
    splits: Sequence[tuple[np.ndarray, np.ndarray]],
    Cs: np.ndarray,
    gammas: np.ndarray,
    solver: Solver,
) -> np.ndarray:
    """Weighted accuracy, averaged over ``splits``, shaped (C, gamma). Weights and splits are the table's.

    Distances are computed once. One task owns a gamma and a pair, so its kernel rows serve every fold
    and every C, and each C starts from the solution for the one below.
    """
    train_weights = [rows.total(weights, train) for train, _ in splits]
    test_weights = [rows.total(weights, test) for _, test in splits]
    tested = [np.flatnonzero(fold) for fold in test_weights]
    truth = rows.labels[np.concatenate(tested)]
    credit = np.concatenate([fold[fold > 0] / fold.sum() for fold in test_weights])
    credit /= len(splits)
    rising, place_of_c = np.unique(Cs, return_inverse=True)

    def work(cache: RowCache, control: smo.Control) -> tuple[bool, Any]:
        all_converged, decisions = True, []
        for train, test in zip(train_weights, tested, strict=True):
            betas, intercepts, converged, _ = pair.solve_path(cache, train[cache.members], rising, solver.tol, control)
            all_converged &= converged
            decisions.append(pair.decide(cache, betas, intercepts, test))
        return all_converged, np.concatenate(decisions, axis=1)

    source = _source(rows, True, solver.n_jobs)
    pairs = classes * (classes - 1) // 2
    scores = []
    for group in slices(len(gammas), max(1, _MAX_PENDING_DECISIONS // (pairs * len(rising) * len(truth)))):
        decisions = _map_pairs(work, source, rows.labels, classes, list(gammas[group]), solver)
        for one_gamma in slices(len(decisions), pairs):
            by_pair = np.stack(decisions[one_gamma], axis=-1).reshape(-1, pairs)
            predicted = votes.class_scores(by_pair, classes).argmax(axis=1).reshape(len(rising), -1)
            scores.append(((predicted == truth) * credit).sum(axis=1))
    return np.stack(scores, axis=1)[place_of_c]
