"""The kernel exp(-gamma |x - z|^2), shared by every kernel machine.

With ``laplacian`` the squares become absolute values. Either way it is a product over the features.

Distances are sums of float64 differences. The quicker |x|^2 + |z|^2 - 2 x.z cancels badly for
readings far from zero, and leaves a diagonal that is not exactly 1.

``panels`` are centres in blocks of eight, (block, feature, lane), so that each lane is a centre.
"""

from typing import Any

import numpy as np

from firedamp._lanes import LANES, absolute, full, load, store
from firedamp._numba import exp64, inlined, inner_kernel, kernel, summing_kernel
from firedamp._threads import slices, thread_map

# Tiles of these sizes stay in the first-level cache.
TILE, _POINTS, _FEATURES = 256, 8, 64
_BLOCKS = 4
_WORK_PER_TASK = 20_000_000
_EXP_IN_FEATURES = 24


@kernel
def _pack(centres: np.ndarray) -> np.ndarray:
    panels = np.zeros((-(-len(centres) // (_BLOCKS * LANES)) * _BLOCKS, centres.shape[1], LANES))
    for row in range(len(centres)):
        for feature in range(centres.shape[1]):
            panels[row // LANES, feature, row % LANES] = centres[row, feature]
    return panels


def pack(centres: np.ndarray) -> np.ndarray:
    return _pack(writable(centres))


@inlined
def _add_features(
    points: np.ndarray, i: int, tile: np.ndarray, block: int, first: int, laplacian: bool, totals: Any
) -> Any:
    a, b, c, d = totals
    for feature in range(first, min(first + _FEATURES, points.shape[1])):
        value = load(points, i, feature)
        e, f = value - load(tile, block, feature), value - load(tile, block + 1, feature)
        g, h = value - load(tile, block + 2, feature), value - load(tile, block + 3, feature)
        if laplacian:
            a, b, c, d = a + absolute(e), b + absolute(f), c + absolute(g), d + absolute(h)
        else:
            a, b, c, d = a + e * e, b + f * f, c + g * g, d + h * h
    return a, b, c, d


@inner_kernel
def tile_distances(points: np.ndarray, panels: np.ndarray, start: int, laplacian: bool, out: np.ndarray) -> None:
    """From ``points`` to the tile of centres that begins at ``start``; ``out`` is (point, block, lane)."""
    tile, zero = panels[start // LANES : (start + TILE) // LANES], full(0.0)
    for block in range(0, len(tile), _BLOCKS):
        for first in range(0, points.shape[1], _FEATURES):
            for i in range(len(points)):
                totals = zero, zero, zero, zero
                if first:
                    totals = (
                        load(out, i, block),
                        load(out, i, block + 1),
                        load(out, i, block + 2),
                        load(out, i, block + 3),
                    )
                totals = _add_features(points, i, tile, block, first, laplacian, totals)
                for offset in range(_BLOCKS):
                    store(out, i, block + offset, totals[offset])


@kernel
def exponentiate(distances: np.ndarray, gamma: float, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = exp64(-gamma * distances[k])


@summing_kernel
def dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@kernel
def _fill(points: np.ndarray, panels: np.ndarray, gamma: float, laplacian: bool, out: np.ndarray) -> None:
    """The kernel, or with no ``gamma`` the distances."""
    tile = np.empty((_POINTS, TILE // LANES, LANES))
    distances = tile.reshape(_POINTS, TILE)
    for start in range(0, out.shape[1], TILE):
        for first in range(0, len(points), _POINTS):
            tile_distances(points[first : first + _POINTS], panels, start, laplacian, tile)
            for i in range(min(_POINTS, len(points) - first)):
                row = out[first + i][start : start + TILE]
                for k in range(len(row)):
                    row[k] = exp64(-gamma * distances[i, k]) if gamma else distances[i, k]


@kernel
def _add_expansions(
    points: np.ndarray, panels: np.ndarray, gamma: float, laplacian: bool, coefficients: np.ndarray, out: np.ndarray
) -> None:
    tile, values = np.empty((_POINTS, TILE // LANES, LANES)), np.empty(TILE)
    distances = tile.reshape(_POINTS, TILE)
    for start in range(0, coefficients.shape[1], TILE):
        count = min(TILE, coefficients.shape[1] - start)
        for first in range(0, len(points), _POINTS):
            tile_distances(points[first : first + _POINTS], panels, start, laplacian, tile)
            for i in range(min(_POINTS, len(points) - first)):
                for k in range(count):
                    values[k] = exp64(-gamma * distances[i, k])
                for output in range(len(coefficients)):
                    out[first + i, output] += _dot_from(values, coefficients, output, start, count)


@summing_kernel
def _dot_from(values: np.ndarray, coefficients: np.ndarray, output: int, start: int, count: int) -> float:
    """``dot`` without slices, whose reference counts every thread would write to."""
    total = 0.0
    for k in range(count):
        total += values[k] * coefficients[output, np.uintp(start + k)]
    return total


def _by_rows(
    fill: Any, points: np.ndarray, panels: np.ndarray, out: np.ndarray, n_jobs: int | None, *rest: Any
) -> None:
    work = max(1, len(panels)) * LANES * (panels.shape[1] + _EXP_IN_FEATURES)
    size = max(4 * _POINTS, _WORK_PER_TASK // work)
    if len(points) <= size:
        fill(points, panels, *rest, out)
    else:
        thread_map(lambda rows: fill(points[rows], panels, *rest, out[rows]), slices(len(points), size), n_jobs)


def writable(array: np.ndarray) -> np.ndarray:
    """numba would compile each kernel again for a read-only or strided array."""
    ready = array.flags.carray and array.dtype == np.float64
    return array if ready else np.array(array, np.float64, order="C")


def squared_distances(
    points: np.ndarray, centres: np.ndarray, dtype: type = np.float64, n_jobs: int | None = None
) -> np.ndarray:
    return matrix(points, centres, 0.0, n_jobs, dtype=dtype)


def matrix(
    points: np.ndarray,
    centres: np.ndarray,
    gamma: float,
    n_jobs: int | None = None,
    laplacian: bool = False,
    dtype: type = np.float64,
) -> np.ndarray:
    points, panels = writable(points), pack(centres)
    out: np.ndarray = np.empty((len(points), len(centres)), dtype)
    _by_rows(_fill, points, panels, out, n_jobs, float(gamma), laplacian)
    return out


def expansion(
    points: np.ndarray,
    panels: np.ndarray,
    gamma: float,
    coefficients: np.ndarray,
    n_jobs: int | None = None,
    laplacian: bool = False,
) -> np.ndarray:
    """``kernel(points, centres) @ coefficients.T`` without the kernel matrix, for centres that are packed."""
    out = np.zeros((len(points), len(coefficients)))
    _by_rows(_add_expansions, writable(points), panels, out, n_jobs, float(gamma), laplacian, writable(coefficients))
    return out


def scale_gamma(points: np.ndarray, weights: np.ndarray) -> float:
    """scikit-learn's ``gamma="scale"``, with rows counted by weight."""
    mean = np.average(points.mean(axis=1), weights=weights)
    variance = np.average(np.square(points - mean).mean(axis=1), weights=weights)
    return float(1 / (points.shape[1] * variance)) if variance > 0 else 1.0
