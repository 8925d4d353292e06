"""Products of small matrices whose entries are lanes, one lane for each of eight table rows.

Eight running totals stay in registers, so the axis that they lie along must be a multiple of eight.
"""

from typing import Any

import numpy as np

from firedamp._lanes import full, load, maximum, store
from firedamp._numba import exp32, inlined, inner_kernel

# Lower weights change nothing, and their products would be subnormal, which some processors are slow at.
_LEAST_SCORE = np.float32(-20)


@inlined
def _eight(array: np.ndarray, i: int, j: int, down: int) -> Any:
    """The entries from (i, j) on: along the row, or ``down`` the column."""
    along = 1 - down
    return (
        load(array, i, j),
        load(array, i + down, j + along),
        load(array, i + 2 * down, j + 2 * along),
        load(array, i + 3 * down, j + 3 * along),
        load(array, i + 4 * down, j + 4 * along),
        load(array, i + 5 * down, j + 5 * along),
        load(array, i + 6 * down, j + 6 * along),
        load(array, i + 7 * down, j + 7 * along),
    )


def _product(flip_left: bool, flip_right: bool) -> Any:
    @inner_kernel
    def product(left: np.ndarray, right: np.ndarray, out: np.ndarray, add: bool) -> None:
        """Set ``out`` to ``left @ right``, or ``add`` that. A ``right`` with no lanes is the same for every row."""
        zero = full(np.float32(0))
        depth, width = right.shape[int(flip_right)], right.shape[1 - flip_right]
        for j in range(0, width, 8):
            for i in range(len(out)):
                a, b, c, d, e, f, g, h = (
                    _eight(out, i, j, 0) if add else (zero, zero, zero, zero, zero, zero, zero, zero)
                )
                for k in range(depth):
                    x = load(left, k, i) if flip_left else load(left, i, k)
                    y = _eight(right, j, k, 1) if flip_right else _eight(right, k, j, 0)
                    a, b, c, d = a + x * y[0], b + x * y[1], c + x * y[2], d + x * y[3]
                    e, f, g, h = e + x * y[4], f + x * y[5], g + x * y[6], h + x * y[7]
                totals = a, b, c, d, e, f, g, h
                for offset in range(8):
                    store(out, i, j + offset, totals[offset])

    return product


multiply, multiply_transposed, transposed_multiply = (
    _product(False, False),
    _product(False, True),
    _product(True, False),
)


@inner_kernel
def add_outer(inputs: np.ndarray, d_outputs: np.ndarray, turned: np.ndarray, gradient: np.ndarray) -> None:
    """Add ``inputs @ d_outputs.T``, which sums over the rows. So here the lanes run along a layer's outputs."""
    for block in range(gradient.shape[1]):
        for row in range(8):
            for lane in range(8):
                turned[0, row, lane] = d_outputs[8 * block + lane, row]
        y = _eight(turned, 0, 0, 0)
        for i in range(len(gradient)):
            store(gradient, i, block, load(gradient, i, block) + _inner(_eight(inputs, i, 0, 0), y))


@inlined
def _inner(x: Any, y: Any) -> Any:
    half = x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3]
    return half + (x[4] * y[4] + x[5] * y[5] + x[6] * y[6] + x[7] * y[7])


@inner_kernel
def match(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """``left @ right.T``."""
    for first in range(0, left.shape[1], 8):
        for i in range(len(left)):
            x = _eight(left, i, first, 0)
            for j in range(len(right)):
                total = _inner(x, _eight(right, j, first, 0))
                store(out, i, j, total + load(out, i, j) if first else total)


@inner_kernel
def softmax(scores: np.ndarray) -> None:
    """In place, along the second axis."""
    for i in range(len(scores)):
        top = load(scores, i, 0)
        for j in range(1, scores.shape[1]):
            top = maximum(top, load(scores, i, j))
        for j in range(scores.shape[1]):
            store(scores, i, j, maximum(full(_LEAST_SCORE), load(scores, i, j) - top))
    flat = scores.flat
    for k in range(scores.size):
        flat[k] = exp32(flat[k])
    for i in range(len(scores)):
        total = load(scores, i, 0)
        for j in range(1, scores.shape[1]):
            total = total + load(scores, i, j)
        share = full(np.float32(1)) / total
        for j in range(scores.shape[1]):
            store(scores, i, j, share * load(scores, i, j))


@inner_kernel
def softmax_backward(shares: np.ndarray, gradient: np.ndarray) -> None:
    """In place, from the gradient in a softmax's ``shares`` to that in its scores."""
    for i in range(len(shares)):
        mean = full(np.float32(0))
        for j in range(shares.shape[1]):
            mean = mean + load(shares, i, j) * load(gradient, i, j)
        for j in range(shares.shape[1]):
            store(gradient, i, j, load(shares, i, j) * (load(gradient, i, j) - mean))
