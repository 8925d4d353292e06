"""The network's forward and backward pass on a CPU, fused over eight rows at a time so that all stays in cache.

Every activation has a last axis of lanes, one for each row. So a row's result does not depend on its neighbours.
``network.py`` is the same function in Flax.
"""

from typing import NamedTuple

import numpy as np

from firedamp._lanes import LANES, full, load, maximum, store
from firedamp._numba import inner_kernel, kernel
from firedamp.transformer.products import (
    add_outer,
    match,
    multiply,
    multiply_transposed,
    softmax,
    softmax_backward,
    transposed_multiply,
)
from firedamp.transformer.weights import LAYERS, Weights

# In standard deviations. It keeps float32 finite for any reading.
_FARTHEST = 1e3
# Not literals, for each of which numba would compile a product again.
_SET, _ADD = np.False_, np.True_


class Activations(NamedTuple):
    """``tokens`` enter each layer and leave the last, of which ``flat`` is a view.

    ``queries``, ``shares`` and ``mixed`` are kept for each layer and head. ``flat`` and ``hidden`` end in a
    constant 1, which carries the bias.
    """

    values: np.ndarray
    tokens: np.ndarray
    queries: np.ndarray
    shares: np.ndarray
    mixed: np.ndarray
    flat: np.ndarray
    hidden: np.ndarray
    outputs: np.ndarray


@kernel
def lanes(count: int) -> np.ndarray:
    return np.zeros(count * LANES, np.float32)


@kernel
def make_activations(weights: Weights) -> Activations:
    _, tokens, channels = weights.embedding.shape
    heads, size = weights.attention.shape[2], tokens * channels
    stacked, hidden = lanes((LAYERS + 1) * size + 1), lanes(len(weights.output))
    for lane in range(1, LANES + 1):
        stacked[-lane] = hidden[-lane] = 1
    by_head = np.empty((2, LAYERS, heads, tokens, channels, LANES), np.float32)
    return Activations(
        lanes(tokens).reshape(1, tokens, LANES),
        stacked[:-LANES].reshape(LAYERS + 1, tokens, channels, LANES),
        by_head[0],
        np.empty((LAYERS, heads, tokens, tokens, LANES), np.float32),
        by_head[1],
        stacked[LAYERS * size * LANES :].reshape(1, -1, LANES),
        hidden.reshape(1, -1, LANES),
        lanes(weights.output.shape[1]).reshape(1, -1, LANES),
    )


@inner_kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        for j in range(source.shape[1]):
            store(target, i, j, load(source, i, j))


@inner_kernel
def forward(weights: Weights, seen: Activations) -> None:
    """From ``seen.values`` to ``seen.outputs``."""
    direction, position, embedded = weights.embedding[0], weights.embedding[1], seen.tokens[0]
    for i in range(len(embedded)):
        for j in range(embedded.shape[1]):
            store(embedded, i, j, load(seen.values, 0, i) * load(direction, i, j) + load(position, i, j))
    for layer in range(LAYERS):
        tokens, out = seen.tokens[layer], seen.tokens[layer + 1]
        _copy(tokens, out)
        for head in range(weights.attention.shape[2]):
            queries, shares, mixed = seen.queries[layer, head], seen.shares[layer, head], seen.mixed[layer, head]
            multiply(tokens, weights.attention[layer, 0, head], queries, _SET)
            match(queries, tokens, shares)
            softmax(shares)
            multiply(shares, tokens, mixed, _SET)
            multiply(mixed, weights.attention[layer, 1, head], out, _ADD)
    multiply(seen.flat, weights.hidden, seen.hidden, _SET)
    for unit in range(weights.hidden.shape[1]):
        store(seen.hidden, 0, unit, maximum(full(np.float32(0)), load(seen.hidden, 0, unit)))
    multiply(seen.hidden, weights.output, seen.outputs, _SET)


@kernel
def add_outputs(weights: Weights, table: np.ndarray, out: np.ndarray) -> None:
    seen = make_activations(weights)
    for first in range(0, len(table), LANES):
        count = min(LANES, len(table) - first)
        for lane in range(count):
            for column in range(table.shape[1]):
                seen.values[0, column, lane] = min(max(table[first + lane, column], -_FARTHEST), _FARTHEST)
        forward(weights, seen)
        for lane in range(count):
            for output in range(out.shape[1]):
                out[first + lane, output] += seen.outputs[0, output, lane]


@inner_kernel
def backward(weights: Weights, seen: Activations, d: Activations, sums: Weights) -> None:
    """From the gradient in ``d.outputs``, add to ``sums``. Their embedding and attention keep a sum for each lane."""
    add_outer(seen.hidden[0], d.outputs[0], d.mixed[0, 0], sums.output)
    multiply_transposed(d.outputs, weights.output[:-1], d.hidden, _SET)
    for unit in range(weights.hidden.shape[1]):
        for lane in range(LANES):
            d.hidden[0, unit, lane] *= seen.hidden[0, unit, lane] > 0
    add_outer(seen.flat[0], d.hidden[0], d.mixed[0, 0], sums.hidden)
    multiply_transposed(d.hidden, weights.hidden[:-1], d.flat, _SET)

    d_queries, d_scores, d_mixed = d.queries[0, 0], d.shares[0, 0], d.mixed[0, 0]
    for layer in range(LAYERS - 1, -1, -1):
        tokens, d_tokens, d_out = seen.tokens[layer], d.tokens[layer], d.tokens[layer + 1]
        _copy(d_out, d_tokens)
        for head in range(weights.attention.shape[2]):
            shares = seen.shares[layer, head]
            transposed_multiply(seen.mixed[layer, head], d_out, sums.attention[layer, 1, head], _ADD)
            multiply_transposed(d_out, weights.attention[layer, 1, head], d_mixed, _SET)
            transposed_multiply(shares, d_mixed, d_tokens, _ADD)
            match(d_mixed, tokens, d_scores)
            softmax_backward(shares, d_scores)
            transposed_multiply(d_scores, seen.queries[layer, head], d_tokens, _ADD)
            multiply(d_scores, tokens, d_queries, _SET)
            transposed_multiply(tokens, d_queries, sums.attention[layer, 0, head], _ADD)
            multiply_transposed(d_queries, weights.attention[layer, 0, head], d_tokens, _ADD)

    d_direction, d_position, d_embedded = sums.embedding[0], sums.embedding[1], d.tokens[0]
    for i in range(len(d_embedded)):
        for j in range(d_embedded.shape[1]):
            store(d_direction, i, j, load(d_direction, i, j) + load(seen.values, 0, i) * load(d_embedded, i, j))
            store(d_position, i, j, load(d_position, i, j) + load(d_embedded, i, j))
